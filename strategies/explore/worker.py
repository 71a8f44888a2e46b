"""A process that makes one call at a time for `pool`, and drops it when told to.

Calls arrive pickled on standard input, and `None` there cancels the present one. Each call gets one
reply on standard output. The process ends when its input does, so it never outlives the server.
"""

from __future__ import annotations

import _thread
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any, BinaryIO

from strategies.errors import InputError
from strategies.explore import scratch

_NOT_INTERRUPTED = ("importlib", "_frozen_importlib", "numba", "llvmlite")
"""Importing and compiling leave half-made state behind if they are interrupted."""
_RETRY_S = 0.01


class _Cancelled(BaseException):
    """Unwinds a call. It is no `Exception`, so that nothing on the way handles it."""


@dataclass
class _Call:
    pickled: bytes
    cancelled: bool = False
    over: bool = False


def main() -> None:
    requests, replies = _take_streams()
    calls: queue.SimpleQueue[_Call] = queue.SimpleQueue()
    call = _Call(b"", over=True)

    def interrupt(_: int, frame: FrameType | None) -> None:
        if call.cancelled and not call.over and _may_interrupt(frame):
            call.over = True
            raise _Cancelled

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=_listen, args=[requests, calls], daemon=True).start()
    while True:
        call = calls.get()
        try:
            reply = _reply(call)
            call.over = True
        except _Cancelled:
            reply = None
        with suppress(OSError):  # The server has gone, and `_listen` is ending the process.
            pickle.dump(reply, replies)
            replies.flush()


def _take_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep the pipes to ourselves: a library may print, or on Windows wait for standard input."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return requests, replies


def _reply(call: _Call) -> Any:
    try:
        function: Callable[[], Any] = pickle.loads(call.pickled)
        return function()
    except InputError as error:
        return error
    except Exception as error:
        traceback.print_exc(file=sys.stderr)
        return InputError(
            f"The calculation failed with {type(error).__name__}; the terminal has the details."
        )


def _may_interrupt(frame: FrameType | None) -> bool:
    modules = (str(each.f_globals.get("__name__")) for each, _ in traceback.walk_stack(frame))
    return not any(name.startswith(_NOT_INTERRUPTED) for name in modules)


def _listen(requests: BinaryIO, calls: queue.SimpleQueue[_Call]) -> None:
    call = _Call(b"", over=True)
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (pickled := pickle.load(requests)) is None:
                _cancel(call)
            else:
                calls.put(call := _Call(pickled))
    scratch.remove_all()
    os._exit(0)


def _cancel(call: _Call) -> None:
    def insist() -> None:
        while not call.over:
            _thread.interrupt_main()
            time.sleep(_RETRY_S)

    call.cancelled = True
    threading.Thread(target=insist, daemon=True).start()


if __name__ == "__main__":
    main()

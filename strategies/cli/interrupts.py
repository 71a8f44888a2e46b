"""Ctrl-C that stops a command at once, with exit code 130.

Python handles a signal only between the instructions of its main thread. Compiled code can keep
that thread busy for a long time, and the compiler can swallow a `KeyboardInterrupt`. A second
thread therefore waits for the signal and ends the process. Only while a command has a partial
result to report is `KeyboardInterrupt` raised instead.
"""

from __future__ import annotations

import math
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from strategies.files import DRAFT_LOCK

EXIT_CODE = 130

has_partial_result = threading.Event()
"""A command sets this for as long as it would turn a `KeyboardInterrupt` into a result."""

_REPEAT_S = 3.0
"""A second Ctrl-C this soon, such as one that a wrapper passes on, spares the partial result."""
_SHOW_CURSOR = b"\x1b[?25h\n"
_raised_at = -math.inf


def watch() -> None:
    """Take charge of Ctrl-C for the rest of the process, unless the caller chose to ignore it."""
    if threading.current_thread() is not threading.main_thread():
        return
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    # Python writes each signal's number to this pair as it arrives, whatever the main thread does.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    signal.signal(signal.SIGINT, _raise_for_partial_result)
    threading.Thread(target=_wait_for_signal, args=[reader], daemon=True).start()


def _raise_for_partial_result(*_: object) -> None:
    global _raised_at
    if has_partial_result.is_set():
        _raised_at = time.monotonic()
        has_partial_result.clear()
        raise KeyboardInterrupt


def _wait_for_signal(reader: socket.socket) -> None:
    while received := reader.recv(1):
        reporting = has_partial_result.is_set() or time.monotonic() - _raised_at < _REPEAT_S
        if received[0] == signal.SIGINT and not reporting:
            with suppress(OSError):
                if sys.stderr.isatty():  # A progress bar hides the cursor.
                    os.write(sys.stderr.fileno(), _SHOW_CURSOR)
            exit_now(EXIT_CODE)


def exit_now(code: int) -> NoReturn:
    """End the process without waiting for its threads, but leave no file half written."""
    DRAFT_LOCK.acquire(timeout=5)
    os._exit(code)

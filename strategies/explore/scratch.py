"""Temporary folders that a worker can remove even if it must end in the middle of a call."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_in_use: set[Path] = set()
_lock = threading.Lock()


@contextmanager
def folder() -> Iterator[Path]:
    with _lock:
        _in_use.add(path := Path(tempfile.mkdtemp()))
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
        _in_use.remove(path)


def remove_all() -> None:
    """For a process that is about to end. No folder can be made after this."""
    _lock.acquire()
    for path in list(_in_use):
        shutil.rmtree(path, ignore_errors=True)

"""Standard output and standard error that lose no text, and that fail with one clear error."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_ASCII = {"─": "-", "−": "-", "–": "-", "×": "x", "±": "+/-", "≥": ">=", "≤": "<=", "…": "..."}


class OutputError(Exception):
    """A standard stream cannot be written. The cause, if any, is the system's `OSError`."""


class _Stream(io.TextIOWrapper):
    """A text stream whose failures can be told from those of any other file."""

    title = ""

    def write(self, text: str, /) -> int:
        with self._failures_named():
            return super().write(text)

    def flush(self) -> None:
        with self._failures_named():
            super().flush()

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"cannot write to {self.title}: {error.strerror}") from error


def prepare() -> None:
    """Replace `sys.stdout` and `sys.stderr` for the rest of the process."""
    codecs.register_error("spell_out", _spell_out)
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    sys.stderr = _replacement(sys.stderr, "standard error")
    if sys.stdout is None:
        raise OutputError("cannot write to standard output: it is closed")
    sys.stdout = _replacement(sys.stdout, "standard output")


def can_show(text: str) -> bool:
    """Whether the encoding of standard output has every character of the text."""
    try:
        text.encode(sys.stdout.encoding or "utf-8")
    except UnicodeError:
        return False
    return True


def _replacement(stream: TextIO, title: str) -> TextIO:
    """A file or a pipe gets Unicode. A terminal keeps its encoding, since it can read no other."""
    if stream not in (sys.__stdout__, sys.__stderr__):
        return stream
    keep = stream.isatty() or codecs.lookup(stream.encoding).name.startswith("utf")
    replacement = _Stream(
        open(stream.fileno(), "wb", closefd=False),  # noqa: SIM115
        encoding=stream.encoding if keep else "utf-8",
        errors="spell_out",
        line_buffering=True,
    )
    replacement.title = title
    return replacement


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Write a character that the encoding lacks as its like in ASCII, or else by its name."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end]
    spelt = (_ASCII.get(c) or c.encode("ascii", "namereplace").decode() for c in lacking)
    return "".join(spelt), error.end

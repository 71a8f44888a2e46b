"""Reading text however an editor saved it, and writing files whole or not at all."""

from __future__ import annotations

import codecs
import os
import threading
from pathlib import Path

from strategies.errors import InputError

PathLike = str | os.PathLike[str]

DRAFT_LOCK = threading.Lock()
"""Held while a draft is on disk. A thread that ends the process takes it first, to leave none."""

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, *, limit: int) -> bytes:
    """The file's content, refused unread if it is larger than `limit` bytes."""
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                data = file.read(limit + 1)
            if len(data) <= limit:
                return data
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}; check the path") from None
    raise InputError(
        f"{path}: larger than the limit of {limit // 10**6:,} MB; is it the right file?"
    )


def decode(data: bytes, path: Path) -> str:
    """Text with plain newlines, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    # UTF-16 with no byte order mark shows as a zero in every other byte of Latin text.
    if not encodings and b"\0" in (head := data[:200]):
        encodings = ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    raise InputError(f"{path}: this is not text in a known encoding; save it as UTF-8")


def check_writable(path: PathLike) -> None:
    """Refuse a destination before any time is spent on what goes there."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target}: this is a folder; name a file")
    if not target.parent.is_dir():
        raise InputError(f"{target}: the folder {target.parent} does not exist; create it first")


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Replace a file in one step, so that a failure leaves what was there."""
    check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device.
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.part")
        with DRAFT_LOCK:
            try:
                draft.write_bytes(data)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None

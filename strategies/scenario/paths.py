"""Dotted keys such as `repair.mttr` or `failures.domain[0].mtbf`, as paths into nested tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

Path = Sequence[str | int]


@lru_cache(maxsize=4096)
def split(key: str) -> tuple[str | int, ...]:
    """The names and positions that a key is made of."""
    parts = re.sub(r"\[([^\]]*)\]", r".\1", key.strip()).split(".")
    return tuple(int(part) if re.fullmatch("[0-9]{1,9}", part) else part for part in parts)


def join(path: Path) -> str:
    """The key that `split` would take apart into this path."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")

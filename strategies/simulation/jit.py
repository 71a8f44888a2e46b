"""How the simulator is compiled."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

Records = Any
"""A structured array, whose entries compiled code reads by attribute."""

# numba notices a change only in a function's own file, though it compiles in what that calls. A
# digest of the whole package in the cache's name keeps old machine code from outliving its source.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def entry_point(function: F) -> F:
    """Compile a function that Python calls; it is cached, and runs without the GIL."""
    function.__qualname__ += f"_{_DIGEST}"
    return _compile(function, cache=True, nogil=True)


def inner(function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It counts no references to its arrays. An entry point must, or it would leak its arguments.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return _compile(function, _nrt=False, **options)


def _compile(function: F, **options: Any) -> F:
    return cast(F, njit(error_model="numpy", **options)(function))


def records(count: int, *, floats: str = "", ints: str = "") -> Records:
    """Zeroed records with the fields named."""
    layout = [(name, "f8") for name in floats.split()] + [(name, "i4") for name in ints.split()]
    return np.zeros(count, dtype=np.dtype(layout, align=True))

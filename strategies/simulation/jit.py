"""How the simulator is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

from strategies.jit import compiled

F = TypeVar("F", bound=Callable[..., Any])

Records = Any
"""A structured array, whose entries compiled code reads by attribute."""


def _known_to_numba(**options: bool) -> dict[str, bool]:
    """Those of the options that the installed numba accepts."""
    target = getattr(njit(lambda: None), "targetdescr", None)
    accepted = getattr(target, "options", None)
    return {name: value for name, value in options.items() if hasattr(accepted, name)}


# These options change speed and never results. Some are private to numba, so any that a release
# drops is left out. `_nrt=False` turns off reference counting of arrays, which is otherwise most of
# the cost of a call.
_INNER_OPTIONS = _known_to_numba(
    _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)


def entry_point(function: F) -> F:
    """Compile a function that Python calls; it is cached, and runs without the GIL."""
    return compiled(nogil=True)(function)


def inner(function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It skips the reference counting of its arrays. An entry point cannot, because it would then
    never release the arguments that Python gave it.
    """
    return compiled(cache=False, **_INNER_OPTIONS)(function)


def records(count: int, *, floats: str = "", ints: str = "") -> Records:
    """Zeroed records with the fields named."""
    layout = [(name, "f8") for name in floats.split()] + [(name, "i4") for name in ints.split()]
    return np.zeros(count, dtype=np.dtype(layout, align=True))

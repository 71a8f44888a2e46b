"""How the simulator is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from strategies.arrays import Ints
from strategies.jit import compiled, inner

__all__ = ["Records", "entry_point", "inner", "records", "starts"]

F = TypeVar("F", bound=Callable[..., Any])

Records = Any
"""A structured array, whose entries compiled code reads by attribute."""


def entry_point(function: F) -> F:
    """Compile a function that Python calls; it is cached, and runs without the GIL."""
    return compiled(nogil=True)(function)


def records(count: int, *, floats: str = "", ints: str = "") -> Records:
    """Zeroed records with the fields named."""
    layout = [(name, "f8") for name in floats.split()] + [(name, "i4") for name in ints.split()]
    return np.zeros(count, dtype=np.dtype(layout, align=True))


def starts(sizes: Ints) -> Ints:
    """Where each of some stretches begins, when they are laid end to end in one array."""
    return np.cumsum(sizes) - sizes

"""The one way in which this project compiles a function with numba."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache as memoize
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(*, cache: bool = True, **options: Any) -> Callable[[F], F]:
    """A decorator to use in place of `numba.njit`, with a cache that is never stale or fatal.

    numba recompiles a function only when its own file changes, although the machine code includes
    everything that the function calls. The cache's name therefore holds a digest of the function's
    whole subpackage, such as `strategies/model`. Compiled code must not call into, or read
    constants from, another subpackage.

    Where no folder can hold the cache, as on a read-only or a full disk, the function is compiled
    afresh in each process.

    Parameters
    ----------
    cache
        Whether to keep the machine code on disk. A function that only compiled code calls needs no
        cache of its own, since it is part of its caller's.
    **options
        Options of `numba.njit`. `error_model` defaults to "numpy", in which division by zero gives
        infinity or NaN and does not raise.
    """
    options = {"error_model": "numpy"} | options

    def decorate(function: F) -> F:
        if cache:
            function.__qualname__ += f"_{_digest(_subpackage(function))}"
            # numba raises RuntimeError if it finds no folder that it may write to.
            with suppress(RuntimeError, OSError):
                return cast(F, _ignoring_disk_errors(njit(cache=True, **options)(function)))
        return cast(F, njit(**options)(function))

    return decorate


def _subpackage(function: Callable[..., Any]) -> Path:
    """The folder `a/b` for a function of the module `a.b.c.d`; otherwise the function's folder."""
    source = Path(inspect.getfile(function))
    depth = function.__module__.count(".") + (source.name == "__init__.py")
    return source.parents[max(depth - 2, 0)]


@memoize
def _digest(folder: Path) -> str:
    """A short hash of the Python sources under a folder, and of the defaults in this file."""
    sources = [Path(__file__), *sorted(folder.rglob("*.py"))]
    contents = b"".join(path.read_bytes() for path in sources if path.is_file())
    return hashlib.sha256(contents).hexdigest()[:12]


def _ignoring_disk_errors(dispatcher: Any) -> Any:
    """Let a call succeed although its cache cannot be read or saved.

    numba has no public option for this. If a release renames these methods, nothing is changed.
    """
    store = getattr(dispatcher, "_cache", None)
    for name in ("load_overload", "save_overload"):
        if method := getattr(store, name, None):
            setattr(store, name, _none_on_disk_error(method))
    return dispatcher


def _none_on_disk_error(method: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*arguments: Any) -> Any:
        with suppress(OSError):
            return method(*arguments)
        return None

    return attempt

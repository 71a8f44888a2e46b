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


def inner(function: F, **options: Any) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It skips the reference counting of its arrays. An entry point cannot, because it would then
    never release the arguments that Python gave it.
    """
    return compiled(cache=False, **_INNER_OPTIONS | options)(function)


def inner_loops(function: F) -> F:
    """`inner` for a long function of sums, which is not inlined and may add in any order."""
    return inner(
        function, fastmath={"contract", "reassoc", "arcp"}, **_known_to_numba(forceinline=False)
    )


def inner_rows(function: F) -> F:
    """`inner_loops` for a function whose loops need no reordering, as they treat each entry alone.

    Without that freedom, it rounds alike whether it has just been compiled or comes from the cache.
    """
    return inner(function, fastmath={"contract"}, **_known_to_numba(forceinline=False))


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

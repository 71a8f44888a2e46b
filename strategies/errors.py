"""The one error that users are meant to see."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, a key or an argument cannot be used. The message says which, and what to do.

    Examples
    --------
    >>> import strategies
    >>> try:
    ...     strategies.load_scenario("papr")
    ... except strategies.InputError as error:
    ...     print(error)
    papr: no such file or preset; did you mean paper?
    """


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the nearest choice, or else all of them."""
    known = list(choices)
    near = get_close_matches(word.lower(), known, n=1, cutoff=0.6)
    return f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"

"""What every result has in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from strategies.findings import Finding

NOT_IN_JSON = {"json": False}
"""Field metadata for bulky or internal data."""
IN_JSON_IF_USED = {"json_if_used": True}
"""Field metadata for a value that is 0 or empty unless its feature is in use."""


class Result:
    """A frozen answer that prints as text and shows in Jupyter as tables."""

    _view: ClassVar[str]
    """The name of the view that presents it."""
    _presenter: ClassVar[Callable[[], Any]]
    """Loads the code that words and lays out results. The package sets this on import, so that
    presentation depends on results and never the other way round."""

    def __str__(self) -> str:
        return str(Result._presenter().describe(self).text())

    def _repr_html_(self) -> str:
        return str(Result._presenter().describe(self).html())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, kw_only=True)
class Diagnosed(Result):
    """A result with findings. It also holds them as sentences, and what its numbers rest on."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, worded in Result._presenter().remarks(self).items():
            if not getattr(self, name):
                object.__setattr__(self, name, tuple(worded))

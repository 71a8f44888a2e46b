"""What every result has in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from strategies.findings import Finding

NOT_IN_JSON = {"json": False}
"""Field metadata for bulky or internal data."""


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
    """A result with findings, which it also gives as sentences."""

    findings: tuple[Finding, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """The findings about the design and its inputs, in words."""
        return tuple(Result._presenter().sentences(self.findings, "note"))

    @property
    def warnings(self) -> tuple[str, ...]:
        """The findings that cast doubt on a number, in words."""
        return tuple(Result._presenter().sentences(self.findings, "warning"))

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the numbers rest on."""
        return tuple(Result._presenter().assumptions(self))

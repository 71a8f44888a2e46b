"""What every result has in common."""

from __future__ import annotations

from importlib import import_module
from typing import Any, ClassVar

NOT_IN_JSON = {"json": False}
"""Field metadata for bulky or internal data."""


class Result:
    """A frozen answer that prints as text and shows in Jupyter as tables."""

    _view: ClassVar[str]
    """The module of `strategies.report.views` that presents it."""

    def _document(self) -> Any:
        # Looked up late: presentation depends on results, never the other way round.
        return import_module("strategies.report.present").describe(self)

    def __str__(self) -> str:
        return str(self._document().text())

    def _repr_html_(self) -> str:
        return str(self._document().html())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

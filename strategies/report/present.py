"""Any result as text, data or a figure.

Each result names a module of `views`, which has these functions of it:

- `describe`, a headline and tables for people to read;
- `records`, the rows of its CSV;
- `draw`, its figure, for which alone matplotlib is loaded;
- `data`, its JSON, if that is not simply its fields;
- `assumptions`, if it has any to state.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, get_args

from strategies.errors import InputError, suggestion
from strategies.files import PathLike, check_writable, write_whole
from strategies.report import export
from strategies.report.document import Document
from strategies.report.findings import sentences as sentences
from strategies.result import Diagnosed, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["table", "json", "csv", "markdown"]


def describe(result: Result) -> Document:
    document: Document = _view(result).describe(result)
    if isinstance(result, Diagnosed):  # A note that the headline already makes is not repeated.
        notes = [note for note in result.notes if note not in document.headline]
        return replace(
            document, notes=notes, warnings=result.warnings, assumptions=result.assumptions
        )
    return document


def remarks(result: Diagnosed) -> dict[str, list[str]]:
    """A result's notes, warnings and assumptions, in words."""
    stated = getattr(_view(result), "assumptions", None) if hasattr(result, "_view") else None
    return {
        "notes": sentences(result.findings, "note"),
        "warnings": sentences(result.findings, "warning"),
        "assumptions": stated(result) if stated else [],
    }


def to_dict(result: Result) -> dict[str, Any]:
    """What `--format json` prints, as a dictionary.

    Parameters
    ----------
    result
        What a function such as `optimize` or `simulate` returned.

    Examples
    --------
    >>> import strategies
    >>> data = strategies.to_dict(strategies.optimize("paper"))
    >>> data["cluster_gpus"], data["ranking"][0]["reserved_blocks"]
    (73728, 4)
    """
    return export.versioned(getattr(_view(result), "data", export.plain)(result))


def to_text(result: Result, format: Format = "table") -> str:
    """What the command prints in a format, with any warnings included.

    Parameters
    ----------
    result
        What a function such as `optimize` or `simulate` returned.
    format
        "table", "json", "csv" or "markdown".

    Examples
    --------
    >>> import strategies
    >>> text = strategies.to_text(strategies.optimize("paper"), "csv")
    >>> text.splitlines()[0].split(",")[:2]
    ['block_gpus', 'spare_gpus']
    """
    return formatted(result, format)


def plot(result: Result, out: PathLike | None = None) -> Figure:
    """Draw a result, and return the matplotlib `Figure`.

    Parameters
    ----------
    result
        What a function such as `optimize` or `map_regions` returned.
    out
        A PNG, SVG or PDF file to save the figure in. By default nothing is written.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import strategies
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     figure = strategies.plot(strategies.optimize("paper"), Path(folder, "ranking.svg"))
    ...     print([path.name for path in Path(folder).iterdir()])
    ['ranking.svg']
    """
    kind = None if out is None else figure_format(out)
    figure: Figure = _view(result).draw(result)
    if out is not None and kind:
        from figures.style import render

        write_whole(out, render(figure, kind))
    return figure


def formatted(
    result: Result,
    format: str,
    *,
    width: int | None = 100,
    warnings: bool = True,
    can_show: Callable[[str], bool] | None = None,
) -> str:
    """A formula is given as LaTeX where `can_show` says that the terminal cannot lay it out."""
    if format == "json":
        return json.dumps(to_dict(result), indent=2, allow_nan=False) + "\n"
    if format == "csv":
        return export.records_csv(_view(result).records(result))
    if format == "markdown":
        return describe(result).markdown(warnings=warnings)
    if format == "table":
        return describe(result).text(width, warnings=warnings, can_show=can_show)
    raise InputError(f"format = {format!r}: {suggestion(format, get_args(Format))}")


def figure_format(path: PathLike) -> str:
    """The kind of figure that a path asks for, checked before any work is done."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    check_writable(path)
    return kind


def _view(result: Result) -> ModuleType:
    return import_module(f"strategies.report.views.{result._view}")

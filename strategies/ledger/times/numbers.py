"""Plain numbers, with either decimal mark."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from strategies.errors import InputError

NUMBER = re.compile(
    r"[-+−]?(\d+(?:[.,]\d*)?|[.,]\d+|\d{1,3}(?:[., \xa0\u202f']\d{3})+(?:[.,]\d+)?)(e[-+]?\d+)?",
    re.I,
)


def number(text: str, decimal: str | None) -> float:
    """The value of a number whose decimal mark is a `comma` or else a point."""
    marks = r"[. \xa0\u202f']" if decimal == "comma" else r"[, \xa0\u202f']"
    if re.search(marks + r"(?!\d{3}(?!\d))", text):
        raise InputError("its decimal mark is not that of the other numbers")
    value = float(re.sub(marks, "", text).replace(",", ".").replace("−", "-"))
    if not abs(value) < 1e20:
        raise InputError("it is too large")
    return value


def decimal_mark(cells: Iterable[tuple[int, str]], place: Callable[[int], str]) -> str:
    """The mark that some number proves; a point, unless a comma leaves it in doubt."""
    unsure = None
    for index, cell in cells:
        if ("." in cell or "," in cell) and NUMBER.fullmatch(cell):
            marks = re.findall("[.,]", cell)
            grouped = re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) and len(set(marks)) == 1
            if not grouped or len(marks) > 1:
                return "comma" if (marks[-1] == ",") != bool(grouped) else "point"
            unsure = unsure or ((index, cell) if marks == [","] else None)
    if unsure:
        raise InputError(
            f"{place(unsure[0])}: the comma in {unsure[1]!r} could mark decimals or thousands; "
            "pass --decimal comma or point"
        )
    return "point"

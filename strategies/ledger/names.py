"""The names of units: made from their columns, taken out of lists, and numbered."""

from __future__ import annotations

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from strategies.arrays import Ints
from strategies.errors import InputError
from strategies.ledger import hostlists
from strategies.ledger.blanks import is_blank
from strategies.ledger.cells import Cells
from strategies.ledger.columns.candidates import Candidates
from strategies.ledger.columns.contents import Kind
from strategies.ledger.formats.table import MAX_ROWS, too_many_rows
from strategies.ledger.vocabulary import listed

_LIST_MARKS = re.compile(r"[\[,; ]")
_RANGE = re.compile(r"\[\d+[-,\]]")
_NAMELESS = "no unit"
_PLACES = {"location", "env", "environment", "tenant"}
"""A machine may move between these, so a host's name under several only raises a warning."""
# Under the title `system`, these name the part that failed, not a set of machines.
_SUBSYSTEMS = {"cooling", "power", "network", "memory", "disk", "software", "hardware"}


def numbered(texts: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """A number for each text, alphabetically and whatever its case or form; −1 if it is blank."""
    spellings = {
        text: normalize("NFKC", text).casefold().rstrip(".") or text for text in set(texts)
    }
    shown = {spellings[text]: text for text in sorted(spellings, reverse=True) if text}
    numbers = {key: n for n, key in enumerate(sorted(shown))} | {"": -1}
    coded = {text: numbers[key] for text, key in spellings.items()}
    codes = np.fromiter(map(coded.__getitem__, texts), np.int64, len(texts))
    return codes, tuple(shown[key] for key in sorted(shown))


def put_names(cells: Cells, lists: str | None) -> None:
    """Add the column `name`, with a row of its own for each unit of a list.

    `lists` is `expand` or `keep`; if None, a cell that may or may not be a list is a question.
    """
    *outer, own = [*cells.roles.get("system", []), *cells.roles["unit"]]
    texts = cells.columns[own]
    distinct = set(texts)
    odd = {text for text in distinct if text and (is_blank(text) or _LIST_MARKS.search(text))}
    if odd:
        listings = cells.each(texts, lambda text: _units_in(text, lists) if text in odd else [text])
        if (total := sum(map(len, listings))) > MAX_ROWS:
            raise too_many_rows()
        if total > len(texts):
            cells.reorder([row for row, units in enumerate(listings) for _ in units])
        texts = [unit for units in listings for unit in units]
    if outer:
        prefixes = cells.joined(outer, "/")
        texts = [
            f"{p}/{text}" if p and text else text for p, text in zip(prefixes, texts, strict=True)
        ]
    cells.put("name", texts)


def _units_in(text: str, lists: str | None) -> list[str]:
    if is_blank(text):
        return [""]
    items = hostlists.items(text)
    if lists == "keep" or not items or (len(items) == 1 and not _RANGE.search(text)):
        return [text]
    stems = {re.sub(r"\[.*?\]|\d+", "", item) for item in items}
    alike = len(stems) == 1 and stems != {""} and all(re.search(r"\d", item) for item in items)
    if lists == "expand" or alike or _RANGE.search(text):
        return hostlists.expand(text)
    if re.search(r"[,;] ?[\w.-]*\d$", text):
        raise InputError(
            f"{text[:60]!r} could be a list of units or the name of one; pass --unit-lists expand "
            "or keep"
        )
    return [text]


def racks_of(cells: Cells) -> list[str]:
    racks = cells.of("rack")
    blanks = {text for text in set(racks) if text and is_blank(text)}
    return ["" if text in blanks else text for text in racks] if blanks else racks


def owners(cells: Cells) -> Ints:
    """A number for the unit of each row. A bare number, or no name at all, goes with its rack."""
    texts = cells.of("name")
    if "rack" in cells.roles:
        rows = zip(texts, racks_of(cells), strict=True)
        texts = [f"{rack}/{name}" if not name or name.isdigit() else name for name, rack in rows]
    return numbered(texts)[0]


def drop_nameless(cells: Cells) -> list[str]:
    """Leave out the rows with neither a unit nor a rack, and return a warning if there are any."""
    if all(texts := cells.of("name")):
        return []
    named = [bool(name or rack) for name, rack in zip(texts, racks_of(cells), strict=True)]
    if not any(named):
        raise InputError(f"no row has a unit under {cells.title('unit')!r}; pass --unit-column")
    if all(named):
        return []
    first = cells.place(named.index(False))
    cells.keep(named, _NAMELESS)
    return [
        f"{named.count(False):,} of {len(named):,} rows, such as {first}, name no unit and are "
        "left out. If they are failures of this fleet, the MTBF is too high."
    ]


def check_systems(candidates: Candidates) -> list[str]:
    """Ask if the same name stands in several systems, since those may be different machines.

    If the user chose the unit's column and the names are more than numbers, this only warns.
    """
    cells, warnings = candidates.cells, []
    chosen = any(column.named for column in candidates.with_role("unit"))
    groups = candidates.with_role("system") + candidates.with_role("model")
    if "cmdb" not in cells.title("unit").casefold():  # ServiceNow's location is the caller's.
        groups += [column for column in candidates.all if column.title.casefold() in _PLACES]
    for column in sorted(groups, key=lambda column: (column.role != "system", column.title)):
        is_subsystem = {value.casefold() for value in column.sample} & _SUBSYSTEMS
        if (
            column.kind not in (Kind.TEXT, Kind.NUMBER)
            or column.position in cells.roles["unit"]
            or is_subsystem
        ):
            continue
        systems, units = numbered(cells.columns[column.position])[0], owners(cells)
        known = (systems >= 0) & np.array(list(map(bool, cells.of("name"))), bool)
        width = systems.max(initial=0) + 1
        homes = np.unique(units[known] * width + systems[known]) // width
        if not (repeated := np.unique(homes[1:][homes[1:] == homes[:-1]])).size:
            continue
        rows = np.flatnonzero(known & (units == repeated[0])).tolist()
        name, unit = cells.of("name")[rows[0]], cells.title("unit")
        if column.role == "model" and not name.isdigit():  # A host may be in two partitions.
            continue
        places = sorted({cells.columns[column.position][row] for row in rows})
        problem = (
            f"{len(repeated):,} of {len(np.unique(homes)):,} names recur under more than one "
            f"{column.title!r}, as {name!r} does under {listed(places, 3, ' and ')}"
        )
        remedy = (
            f"pass --unit-column '{column.title}' --unit-column '{unit}' if they are different "
            f"machines, or --ignore-column '{column.title}' if they are the same"
        )
        if name.isdigit() or (column.role == "system" and not chosen):
            raise InputError(f"{problem}; {remedy}")
        warnings.append(f"{problem}, and each counts as one unit; {remedy}.")
    return warnings

"""Tables in JSON. A nested key becomes a column whose title joins the keys with dots."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from strategies.errors import InputError, suggestion
from strategies.ledger.columns.titles import hint
from strategies.ledger.formats import headers
from strategies.ledger.formats.table import MAX_ROWS, MOST_COLUMNS, RawTable, too_many_rows
from strategies.ledger.vocabulary import listed

_SPACE = re.compile(r"[\s,]*")
_LISTED_OBJECTS = 2
"""How many entries of a list inside a record become columns."""


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{|\[\s*([{\]]|\[\s*["\d]))', text))


def documents(text: str) -> list[Any]:
    """Each JSON value of a text: one, one on each line, or several in a row. Numbers stay text."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    found, position = [], 0
    try:
        while (gap := _SPACE.match(text, position)) and gap.end() < len(text):
            value, position = decoder.raw_decode(text, gap.end())
            found.append(value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    return found


def read_json(found: list[Any], key: str | None) -> RawTable:
    """`key` names the list that holds the records, where that is in doubt."""
    items = [item for value in found for item in (value if isinstance(value, list) else [value])]
    if items and all(isinstance(item, list) for item in items):
        return _rows_as_lists(items)
    if not all(isinstance(item, dict) for item in items):
        raise InputError("the JSON must be a list of objects, one for each outage or event")
    try:
        while path := _inner_list(items, key):
            items = [record for item in items for record in _entries(item, path, len(items) > 1)]
            key = None
        if len(items) > MAX_ROWS:
            raise too_many_rows()
        for index, item in enumerate(items):
            items[index] = dict(_flattened(item))
    except RecursionError:
        raise InputError("the JSON is nested too deeply; flatten it, as with `jq`") from None
    header = sorted({title for record in items for title in record})
    if not header:
        raise InputError("the JSON holds no records; it needs an object for each outage or event")
    if len(header) > MOST_COLUMNS:
        raise InputError(f"the records have {len(header):,} fields; the limit is {MOST_COLUMNS}")
    rows = ((n, [record.get(title, "") for title in header]) for n, record in enumerate(items, 1))
    return RawTable(header, rows, "record")


def _rows_as_lists(items: list[list[Any]]) -> RawTable:
    rows = [(n, [_text(value) for value in item]) for n, item in enumerate(items, 1)]
    if headers.is_data(rows[0][1], ()):
        return RawTable(headers.numbered(len(items[0])), iter(rows), "record", numbered=True)
    return RawTable(rows[0][1], iter(rows[1:]), "record")


def _inner_list(items: list[Any], key: str | None) -> tuple[str, ...] | None:
    """The keys that lead to a list of records inside each item; None if the items are the records.

    A response wraps its records in an object, and some exports give each unit a list of its own.
    """
    lists = {path: found for item in items[:1000] for path, found in _lists_of_objects(item)}
    names = {".".join(path): path for path in lists}
    if key is not None:
        if key not in names:
            others = suggestion(key, names) if names else "leave it out"
            raise InputError(f"--records {key}: no list of objects has that key; {others}")
        return names[key]
    timed = [name for name, path in names.items() if _has_times(lists[path][0])]
    wrapper = len(items) == 1 and not {"unit"} <= _roles(items[0])
    if not wrapper and any(map(_has_times, items[:1000])):
        return None
    likely = timed or (list(names) if wrapper else [])
    if len(likely) > 1:
        raise InputError(
            f"the records could be {listed(likely, joiner=' or ')}; choose with --records"
        )
    if (
        likely
        and wrapper
        and not timed
        and _has_times(items[0])
        and len(lists[names[likely[0]]]) < 2
    ):
        return None
    return names[likely[0]] if likely else None


def _lists_of_objects(item: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from (((key, *path), found) for path, found in _lists_of_objects(value))
        elif value and isinstance(value, list) and all(isinstance(v, dict) for v in value):
            yield (key,), value


def _roles(item: dict[str, Any]) -> set[str]:
    return {found.role for title, _ in _flattened(item, False) if (found := hint(title))}


def _has_times(item: dict[str, Any]) -> bool:
    return bool(_roles(item) & {"start", "time", "installed"})


def _entries(item: Any, path: tuple[str, ...], one_of_many: bool) -> list[dict[str, Any]]:
    """The records in an item's list. They inherit its other keys, unless it only wraps them."""
    inherits = one_of_many or "unit" in _roles(item)
    outer = dict(_flattened(item, False)) if inherits else {}
    for key in path:
        item = item.get(key) if isinstance(item, dict) else None
    return (
        [outer | entry for entry in item if isinstance(entry, dict)]
        if isinstance(item, list)
        else []
    )


def _flattened(
    item: dict[str, Any], lists: bool = True, prefix: str = ""
) -> Iterator[tuple[str, str]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _flattened(value, lists, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, _text(value)
        elif not any(isinstance(entry, dict | list) for entry in value):
            yield prefix + key, ",".join(map(_text, value))
        elif lists and key != "managedFields":  # Kubernetes' own bookkeeping has hundreds of keys.
            for n, entry in enumerate(value[:_LISTED_OBJECTS]):
                yield from _flattened({f"{key}.{n}": entry}, False, prefix)


def _text(value: object) -> str:
    return "" if value is None else str(value)

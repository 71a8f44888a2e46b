"""What the schema says of each key, as far as a form needs to know."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from strategies.scenario import keys, paths
from strategies.scenario.schema import SCHEMES, Scenario, Span

Role = Literal["value", "table", "list", "entry"]
"""A key holds one value as it is typed, a table, a list of tables, or an entry of such a list."""

_NOT_INPUTS = ("version", "placeholders", "ranges")


def role(key: str) -> Role | None:
    """None for a key that is no input."""
    return _roles().get(re.sub(r"\[[0-9]{1,9}\]", "[0]", key))


def children(key: str) -> list[str]:
    """The keys of a table or an entry; those at the top of a scenario if `key` is empty."""
    table = keys.table_at(paths.split(key)) if key else Scenario
    assert table
    names = (f"{key}.{name}".lstrip(".") for name in table.model_fields)
    return [name for name in names if name not in _NOT_INPUTS]


def field(key: str) -> FieldInfo:
    """The declaration of a key, or of the list that it is an item of."""
    *parents, last = (part for part in paths.split(key) if isinstance(part, str))
    table = keys.table_at(parents)
    assert table
    return table.model_fields[last]


def choices(key: str) -> list[str]:
    """The words that a key must be one of; empty if it takes anything else."""
    if key == "recovery.scheme":
        return list(SCHEMES)
    annotation = field(key).annotation
    return list(get_args(annotation)) if get_origin(annotation) is Literal else []


def is_text(key: str) -> bool:
    """Whether a key takes any text as it stands, as a name does."""
    annotation: Any = field(key).annotation
    return annotation in (str, str | None)


def limits(key: str) -> tuple[float, float]:
    """The least and the most that a numeric key declares for itself."""
    declared = field(key).metadata
    return (
        max((rule.ge for rule in declared if hasattr(rule, "ge")), default=0),
        min((rule.le for rule in declared if hasattr(rule, "le")), default=float("inf")),
    )


@cache
def _roles() -> dict[str, Role]:
    def walk(parent: str) -> Iterator[tuple[str, Role]]:
        for key in children(parent):
            if keys.table_at(paths.split(key)) in (None, Span):  # A span may also be a plain list.
                yield key, "value"
            elif keys.is_list(paths.split(key)):
                yield from ((key, "list"), (f"{key}[0]", "entry"))
                yield from walk(f"{key}[0]")
            else:
                yield key, "table"
                yield from walk(key)

    return dict(walk(""))

"""Which inputs are still guesses, once a user has edited a file or overridden a key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from strategies.errors import InputError
from strategies.scenario import keys, paths


def resolve(tables: dict[str, Any]) -> None:
    """Turn a `[placeholders]` table of guessed values into a list of the keys that hold them."""
    if isinstance(guesses := tables.get("placeholders"), Mapping):
        tables["placeholders"] = [
            key for key, guess in _flat(guesses) if _written(tables, key) == guess
        ]


def recorded(tables: Mapping[str, Any]) -> dict[str, Any]:
    """The tables as a file to edit: the inverse of `resolve`, if each guess is a written key."""
    try:
        guesses = {key: _written(tables, key) for key in tables.get("placeholders", ())}
    except InputError:
        return dict(tables)
    if not guesses or any(
        guess is None or isinstance(guess, Mapping) for guess in guesses.values()
    ):
        return dict(tables)
    return {**{k: v for k, v in tables.items() if k != "placeholders"}, "placeholders": guesses}


def strike(tables: dict[str, Any], key: str) -> None:
    """Take an overridden key off the list, and with it any key inside a table that it replaces."""
    if key != "placeholders" and isinstance(marked := tables.get("placeholders"), list):
        path = paths.split(key)
        marked[:] = [name for name in marked if paths.split(str(name))[: len(path)] != path]


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `a.b = 1` as nested tables; make it one key again."""
    for name, value in table.items():
        if isinstance(value, Mapping) and keys.table_at(paths.split(f"{prefix}{name}")):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _written(tables: Mapping[str, Any], key: str) -> Any:
    """A key's value as the file has it, or None if it is not there."""
    path = paths.split(key)
    table = keys.table_at(path[:-1])
    if table is None or path[-1] not in table.model_fields:
        raise InputError(f"placeholders.{key}: a scenario has no such key; correct or remove it")
    node: Any = tables
    try:
        for part in path:
            node = node[part]
    except (LookupError, TypeError):
        return None
    return node

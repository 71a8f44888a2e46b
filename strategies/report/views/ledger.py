"""What was read from a ledger: the preview, and the sentences that `fit` and `replay` share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from strategies.errors import InputError
from strategies.ledger.preview import Fault, Preview
from strategies.ledger.records import Reading
from strategies.report import export, words
from strategies.report.document import Document, Table, clean
from strategies.scenario.units import short_duration

_ROW_IS = {
    "outages": "an outage",
    "events": "the start or end of a fault",
    "states": "a unit's state from then on",
    "lives": "a time in service",
    "failures": "a failure with no repair time",
}


def account(reading: Reading) -> str:
    """What was read, and what became of every row."""
    skipped = "; ".join(f"{count:,} ({why})" for why, count in reading.skipped.items())
    return (
        f"{clean(reading.source)}: {words.count(reading.units, 'unit')} from {reading.start} to "
        f"{reading.end}. {words.count(reading.rows, 'row')} gave "
        f"{words.count(reading.faults, 'fault')}, "
        f"of which {reading.merged:,} merged into another. Skipped: {skipped or 'none'}."
    )


def caption(reading: Reading, warnings: Sequence[str]) -> str:
    """The text under a figure's title. A figure travels alone, so it carries the warnings."""
    return " ".join([*(f"Warning: {clean(warning)}" for warning in warnings), account(reading)])


def columns_used(reading: Reading | Preview) -> str:
    columns = ", ".join(f"{role} = {name}" for role, name in reading.columns.items())
    return f"Each row is {_ROW_IS[reading.layout]}. Columns: {columns}."


def with_warnings(document: Document, warnings: Sequence[str]) -> Document:
    """Put doubts about the reading before the finding, since they may make it worthless."""
    if not warnings:
        return document
    first, *others = (f"Warning: {warning}" for warning in warnings)
    blocks = [*others, document.headline, *document.blocks]
    return replace(document, headline=first, blocks=blocks, warnings=warnings)


def describe(result: Preview) -> Document:
    def row(fault: Fault) -> list[str]:
        no_end = "not recorded" if result.layout == "failures" else "still down"
        return [
            fault.place,
            fault.unit or f"all of rack {fault.rack}",
            fault.start or "before the record",
            fault.end or no_end,
            "–" if fault.hours is None else short_duration(fault.hours),
            "planned" if fault.planned else "fault",
            fault.cause[:40],
        ]

    skipped = "; ".join(f"{count:,} ({why})" for why, count in result.skipped.items())
    header = ["From", "Unit", "Start", "End", "Length", "Kind", "Cause"]
    document = Document(
        headline=(
            f"{clean(result.source)}: the first {len(result.faults):,} of {result.total:,} faults "
            f"and planned stops, read from {words.count(result.rows, 'row')}."
        ),
        blocks=[
            f"{columns_used(result)} Skipped: {skipped or 'none'}.",
            Table("", header, [row(fault) for fault in result.faults]),
        ],
        notes=result.notes,
    )
    return with_warnings(document, result.warnings)


def records(result: Preview) -> list[dict[str, Any]]:
    return [export.flat(fault) for fault in result.faults]


def draw(result: Preview) -> NoReturn:
    raise InputError("a preview has no figure; plot the result of `fit` or `replay`")

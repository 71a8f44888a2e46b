"""What was read from a ledger."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from strategies.ledger.records import Reading
from strategies.report import words
from strategies.report.document import Document, clean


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


def columns_used(reading: Reading) -> str:
    return (
        "Columns: " + ", ".join(f"{role} = {name}" for role, name in reading.columns.items()) + "."
    )


def with_warnings(document: Document, warnings: Sequence[str]) -> Document:
    """Put doubts about the reading before the finding, since they may make it worthless."""
    if not warnings:
        return document
    first, *others = (f"Warning: {warning}" for warning in warnings)
    blocks = [*others, document.headline, *document.blocks]
    return replace(document, headline=first, blocks=blocks, warnings=warnings)

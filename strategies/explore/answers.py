"""The ranking of a scenario as data for the page, in the words of the commands."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import strategies
from strategies.findings import Finding, Note
from strategies.report import words
from strategies.report.document import Block, Table, clean
from strategies.report.findings import sentences
from strategies.report.plain_words import placeholders
from strategies.report.present import describe

Tables = dict[str, Any]


def warm_up(for_maps: bool = True) -> None:
    """Load what a worker needs, before anyone waits for it."""
    slow = ("strategies.explore.maps", "strategies.jit", "figures.regions")
    for module in ("strategies.report.views.ranking", *slow * for_maps):
        import_module(module)


def optimized(tables: Tables) -> strategies.Ranking:
    return _optimized(json.dumps(tables))


@lru_cache(maxsize=4)
def _optimized(tables: str) -> strategies.Ranking:
    return strategies.optimize(json.loads(tables))


def unlisted(notes: Sequence[str], findings: Sequence[Finding]) -> list[str]:
    """The notes, less the list of the placeholders' keys. The form marks each of those."""
    listing = sentences([f for f in findings if f.cause is Note.PLACEHOLDERS], "note")
    return [clean(note) for note in notes if note not in listing]


def ranking(tables: Tables) -> dict[str, Any]:
    """What `sparing optimize` prints, with the best design's losses and its figures to compare."""
    result = optimized(tables)
    document, best = describe(result), result.best
    amounts = {"Goodput (GPUs)": best.goodput_gpus}
    if best.value_gpus != best.goodput_gpus:
        amounts["Value with backfill (GPUs)"] = best.value_gpus
    shares = {"Kept work (CETT)": best.cett}
    shares |= {words.loss_name(name): share for name, share in best.losses.items()}
    return {
        "headline": clean(document.headline),
        "design": words.design_phrase(best, result.scenario),
        "brief": f"{best.label} with {words.spares_of(best)}: goodput {best.goodput_gpus:,.0f}",
        "notation": words.NOTATION,
        "blocks": [_block(block) for block in document.blocks],
        "amounts": [{"name": n, "value": v, "text": f"{v:,.0f}"} for n, v in amounts.items()],
        "shares": [{"name": n, "value": v, "text": words.share(v)} for n, v in shares.items()],
        "warnings": [*map(clean, document.warnings)],
        "notes": [*unlisted(document.notes, result.findings), *placeholders(result.scenario)],
        "assumptions": [*map(clean, document.assumptions)],
    }


def _block(block: Block) -> str | dict[str, Any]:
    if not isinstance(block, Table):
        return clean(str(block))
    return {
        "title": clean(block.title),
        "header": block.header,
        "rows": [[*map(clean, row)] for row in block.rows],
        "numeric": [block.numeric(column) for column in range(len(block.header))],
    }

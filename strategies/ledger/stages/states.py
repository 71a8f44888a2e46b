"""Stages that a ledger gives as states, such as `waiting for parts`, `in repair` and `burn-in`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.ledger import names
from strategies.ledger.cells import Cells
from strategies.ledger.intervals import Spans
from strategies.ledger.layouts.downtime import Downtime
from strategies.ledger.stages.names import LENGTHS, MOMENTS, Stage, usual_stage
from strategies.ledger.stages.spans import StageSpans
from strategies.ledger.vocabulary import Meaning, words_of

_NONE = -1
_MOST_STATES = 50
_TOUCHING_S = 61


def _stages_of(values: Iterable[str], told: Mapping[str, str]) -> dict[str, int]:
    words = {v: told.get(v.casefold()) or usual_stage(words_of(v[:80])) for v in values}
    begins = MOMENTS | LENGTHS
    return {value: begins[word] for value, word in words.items() if word in begins}


def in_log(
    texts: list[str], owners: Ints, times: Floats, meaning: Ints, told: Mapping[str, str]
) -> tuple[np.ndarray, StageSpans] | None:
    """The rows that only move an outage on to its next stage, and the stages of each owner.

    A stage lasts until its unit's next row. None if the log shows no stages.
    """
    values = set(texts)
    stage_of = _stages_of(values, told)
    if not any(stage != Stage.TESTS for stage in stage_of.values()) and not _has_tests(
        stage_of, texts, meaning
    ):
        return None
    stage = np.array([stage_of.get(text, _NONE) for text in texts])
    in_turn = np.array([2, 4, 5, 3, 0])[stage]  # At one instant, stages come in their usual order.
    order = np.lexsort((np.where(meaning == Meaning.UP, 6 + (stage < 0), in_turn), times, owners))
    stage, up, time = stage[order], meaning[order] == Meaning.UP, times[order]
    follows = np.append(False, np.diff(owners[order]) == 0)
    has_next = np.roll(follows, -1)

    # `repaired` ends an outage, unless tests or a return to service come next as a rule.
    finished = up & (stage == Stage.TESTS)
    goes_on = has_next & np.roll(~finished & (up | (stage == Stage.TESTS)), -1)
    if (finished & goes_on).sum() >= 0.8 * finished.sum():
        up = up & ~(finished & goes_on)
    stage = np.where(up, _NONE, stage)

    rows = np.arange(len(order))
    last_up = np.maximum.accumulate(np.where(up, rows, np.where(follows, -1, rows - 1)))
    is_fault = ~up & (meaning[order] == Meaning.DOWN)
    last_fault = np.append(-1, np.maximum.accumulate(np.where(is_fault, rows, -1))[:-1])
    continues = (stage != _NONE) & (last_fault > last_up)
    if not (continues & (stage != np.roll(stage, 1))).any():
        return None
    end = np.where(has_next, np.roll(time, -1), math.inf)
    spans = Spans(owners[order], time, end, stage)[continues | (is_fault & (stage != _NONE))]
    moves_on = np.zeros(len(order), bool)
    moves_on[order] = continues
    return moves_on, StageSpans(spans, frozenset(map(Stage, np.unique(spans.cause).tolist())))


def _has_tests(stage_of: dict[str, int], texts: list[str], meaning: Ints) -> bool:
    """Whether some state is a test, and not only a word such as `repaired` for a return."""
    return any(meaning[texts.index(value)] != Meaning.UP for value in stage_of)


def in_rows(
    cells: Cells, positions: Iterable[int], found: Downtime, told: Mapping[str, str]
) -> StageSpans | None:
    """The stages of a table whose rows lie end to end, each a span in one state.

    A ticket's status today, such as `waiting for parts`, says nothing of how long it has held.
    """
    for position in positions:
        texts = cells.columns[position]
        if len(values := set(texts)) > _MOST_STATES:
            continue
        ongoing = {v for v in values if usual_stage(words_of(v[:80])) not in MOMENTS}
        if not (stage_of := _stages_of(ongoing, told)):
            continue
        stage, owner = np.array([stage_of.get(t, _NONE) for t in texts]), names.owners(cells)
        order = np.lexsort((found.start, owner))
        gaps = np.abs(found.start[order][1:] - found.end[order][:-1])
        touches = (np.diff(owner[order]) == 0) & (gaps <= _TOUCHING_S)
        is_joined = np.append(touches, False) | np.append(False, touches)
        if is_joined[stage[order] != _NONE].mean() > 0.5:
            cells.roles["stage"] = [position]
            spans = Spans(np.arange(len(stage)), found.start, found.end, stage)[stage != _NONE]
            return StageSpans(spans, frozenset(map(Stage, stage_of.values())))
    return None

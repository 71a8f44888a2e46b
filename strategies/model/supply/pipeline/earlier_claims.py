"""The error of taking a block's earlier claims for parts as spread evenly ahead of its last one.

`queue_places` does so. But a block that still runs had few failures before its latest ones, so its
earlier claims are younger than that, and with a visit for each tray it goes out more often. At a
constant wait `late_trays` has the true answer. The chain of `claims` is solved here at constant
waits too, and the ratio of the two corrects `one_block`. `late_parts` explains the units.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from strategies.arrays import Bools, Floats
from strategies.model.supply.pipeline import claims, late_parts
from strategies.model.supply.pipeline.late_batch import Block

_WAITS = np.array([0.06, 0.15, 0.3, 0.5, 0.75, 1.1, 1.6, 2.5])
"""As claims made within a wait, for each tray that a block must lose to go out."""
_STEPS = 24
"""The steps in which a wait is followed."""
_SPACING = 0.5
"""Errors are found at these steps of the visit's logarithm, so that many cells share them."""
_QUICK = 1e-6
"""The length of an automatic visit, as a share of a ticket's. `late_trays` is exact only for quick
ones, and their length hardly changes the error."""


def errors(block: Block, visit: float) -> Floats:
    """For a ticket that takes `visit` once it has its part, with a column for each of some waits.

    The rows are the backorders for each block, a factor on the odds of being out, and one on the
    share of a running block's trays that can fail.
    """
    steps, part = divmod(math.log(visit) / _SPACING, 1)
    plain = block._replace(automatic=0.0)
    shorter, longer = (_errors(plain, math.exp(_SPACING * (steps + n))) for n in (0, 1))
    return np.column_stack([[0.0, 1.0, 1.0], shorter + part * (longer - shorter)])


@lru_cache(maxsize=256)
def _errors(block: Block, visit: float) -> Floats:
    waits = _WAITS * (block.spares + 1) / block.needing
    true = late_parts.outcomes(block, np.full((2, 1, len(waits)), visit), np.array([waits, waits]))
    out, failures = true[late_parts.OUT, 0], true[late_parts.FAILURES, 0]
    chain = claims.claim_chain(block, claims.Visits(1.0, 0.0, _QUICK))
    chances, runs = with_even_spread(block, visit, waits), chain.failed <= block.spares
    running = chances @ runs
    sound = chances @ (runs * (1 - chain.failed / block.trays))
    odds = out / (1 - out) * running / (chances @ ~runs)
    return np.array(
        [block.needing * waits * failures, odds, failures / (1 - out) * running / sound]
    )


def with_even_spread(block: Block, visit: float, waits: Floats) -> Floats:
    """The chance of each state of the chain of `claims`, in a row for each constant wait.

    A state with late claims is followed from its last claim until that one's part comes, another
    claim is made, or none is left. Those spans are the steps of an embedded Markov chain.
    """
    from scipy.linalg import expm

    late, failing, mending, claiming, last_part, thinning = _moves(block)
    moves, count = failing + mending / visit, int(late.sum())
    leaving = (moves + claiming).sum(axis=1)
    within = (moves - np.diag(leaving))[np.ix_(late, late)]

    # The corner of this exponential is the time spent in each state within half a step.
    rates = np.block([[within, np.eye(count)], [np.zeros((count, 2 * count))]])
    both = expm(waits[:, None, None] / (2 * _STEPS) * rates)
    half, spent = both[:, :count, :count], both[:, :count, count:]
    left, starts = np.tile(np.eye(count), (len(waits), 1, 1)), np.zeros(half.shape)
    for met in thinning:
        middle = left @ half @ met
        left, starts = middle @ half, starts + left + middle

    times = np.tile(np.diag(1 / np.where(late, 1, leaving)), (len(waits), 1, 1))
    times[:, late[:, None] & late] = (starts @ spent).reshape(len(waits), -1)
    steps = times @ (moves * ~late + claiming)
    steps[:, late] += left @ last_part[late]
    # The visits to every state are counted between two to state 0, which has no failed tray.
    others = np.eye(len(late) - 1) - steps[:, 1:, 1:].transpose(0, 2, 1)
    entries = np.linalg.solve(others, steps[:, 0, 1:, None])[..., 0]
    chances = times[:, 0] + np.einsum("wi,wij->wj", entries, times[:, 1:])
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


@lru_cache(maxsize=16)
def _moves(block: Block) -> tuple[Bools, Floats, Floats, Floats, Floats, Floats]:
    """Which states have late claims, and matrices of the moves for a visit of length 1.

    They are failures that need no part, repairs, claims, the last part's coming, and for each step
    of a wait the coming of earlier parts.
    """
    from scipy.linalg import expm

    chain = claims.claim_chain(block, claims.Visits(1.0, 0.0, _QUICK))
    late = chain.late > 0
    rates = np.zeros((claims.LAST_PART + 1, len(late), len(late)))
    np.add.at(rates, (chain.driver, chain.source, chain.target), chain.rate)
    earlier = (rates[claims.EARLIER_PART] * (chain.late - 1)[:, None])[np.ix_(late, late)]
    kept = np.maximum(1 - 1 / np.arange(_STEPS, 0, -1), 1e-12)
    return (
        late,
        rates[claims.FAILURE] / block.trays,
        rates[claims.URGENT : claims.AUTOMATIC + 1].sum(axis=0),
        rates[claims.CLAIM] * late / block.trays,
        rates[claims.LAST_PART],
        expm(-np.log(kept)[:, None, None] * (earlier - np.diag(earlier.sum(axis=1)))),
    )

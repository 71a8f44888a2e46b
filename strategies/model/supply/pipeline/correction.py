"""A cell's backlog: the constant waits of `stock`, corrected by what `one_block` finds.

With no spare trays each backorder is a block, and only `repair_lag` is needed. Otherwise it costs
several times as much as the waits do, so it fades out where it would change little. It also fades
out where late parts keep most blocks out, since the chain does not settle there.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from strategies.arrays import Floats
from strategies.model.supply.pipeline import (
    late_parts,
    one_block,
    outages,
    repair_lag,
    stock,
)
from strategies.model.supply.pipeline.late_batch import BATCH
from strategies.model.supply.pipeline.lengths import chance_out, length_for
from strategies.model.supply.pipeline.one_block import OUT, SOUND, WAITING
from strategies.model.supply.pipeline.orders import Shelf, steady_orders
from strategies.model.supply.pipeline.surroundings import Stretch
from strategies.model.supply.pipeline.waits import RAREST

_SLIGHT_BLOCKS, _SLIGHT_SHARE = 0.001, 0.005
"""Late parts hardly matter if they add less than this to the site's mean blocks out, or less than
this share."""
_LEFT_OUT = 5e-4
"""The share of the late outages that may come with a longer queue than is followed."""
_FADES_FROM, _FADED_BY = 0.4, 0.7
"""The correction fades out between these shares of running blocks that late parts keep out."""
MOST_SPARES = 8
"""With more, the chain has too many states."""
_FEW_SPARES = 2.5
_FEW_SOUND = 0.01
"""Where fewer trays than this can fail, the demand is left alone: waits are read from that end."""


def corrected_backlog(
    shelf: Shelf,
    table: Floats,
    stretch: Callable[[], Stretch] = Stretch,
    at_full_load: Floats | None = None,
    unqueued: Floats | None = None,
) -> stock.Backlog:
    """For a `table` of outages with parts at hand. `stretch` is called only if it is needed.

    Where the table's crews have only the work that late parts leave them, `at_full_load` is the
    table in which they have all of it. `unqueued` is that for unlimited crews.
    """
    steady = stock.constant_waits(shelf, table)
    if not shelf.block.spares:
        return stock.backlog_of(shelf, steady, lagging_sound(shelf, table, steady))
    # No more trays are sound than with parts at hand, however much work late parts take from crews.
    full = table if at_full_load is None else at_full_load
    most_sound = stock.sound_with_parts_at_hand(shelf, full)
    guess = np.minimum(steady.sound, most_sound[:, None])
    if shelf.block.spares > MOST_SPARES:
        return stock.backlog_of(shelf, steady, guess)
    orders, prompt = steady_orders(shelf, steady.sound), stock.regime_means(full)[outages.OUT]
    strength, longest = _need(shelf, steady, orders, table[outages.OUT] @ table[outages.WEIGHT])
    # A long wait is a constant one unless storms move it. Where there are storms, `late_week` is
    # not used, so working hours still need the correction.
    shaping, varying = strength, max(2 - longest / one_block.MOST_PLACES, shelf.storminess)
    shaping = min(shaping, varying)
    if varying < strength and not (shelf.storm_share and stretch() != Stretch()):
        strength = min(strength, max(varying, 2 - longest / _long_queue(shelf)))
    if strength <= 0:
        return stock.backlog_of(shelf, steady, guess)
    if (guess < steady.sound).any():
        orders = steady_orders(shelf, guess)
    hours = stretch()
    followed = one_block.follow(shelf, hours, guess, orders, longest)
    sound, late, at_hand, backorders, out = followed
    if np.isnan(late).any():  # Its chances underflow if a wait lasts for thousands of failures.
        return stock.backlog_of(shelf, steady, guess)

    # The table knows more of the queue for crews than the chain does. What it adds to the chain's
    # figures with parts at hand is kept, as far as late parts leave any of that queue.
    slight = _SLIGHT_SHARE * (1 - at_hand[SOUND]) + 1e-100
    left = np.minimum((late[WAITING] + slight) / (at_hand[WAITING] + slight), 1)
    sound *= ((most_sound / at_hand[SOUND]) ** left)[:, None]
    change = (sound + _FEW_SOUND) / (guess + _FEW_SOUND)
    change = 1 + shaping * (change - 1)
    backlog = stock.backlog_of(shelf, steady, guess * change)
    if not shelf.storm_share:
        likely = np.flatnonzero(orders.sum(axis=0) > RAREST)
        backlog = backlog._replace(lag=np.array([likely, change[0, likely]]))
    mean = late[OUT] + left * (prompt - at_hand[OUT])
    if unqueued is not None:
        known = (stock.regime_means(each)[outages.OUT] for each in (unqueued, table, full))
        mean = _with_missed_queue(shelf, followed, left, hours != Stretch(), *known)
    added = out[0] - left[:, None] * out[1]
    target = stock.Target(mean, left, backorders, added, out[1], strength, shaping)
    return backlog._replace(target=target)


def _long_queue(shelf: Shelf) -> float:
    """The backorders from which on constant waits give the right mean.

    A `batch` visit strings several waits together, and the block's own claims lengthen them all.
    That adds about a thirtieth of a block to the site's mean for each spare tray, at any size.
    """
    spares = shelf.block.spares * (shelf.block.discipline == BATCH)
    return one_block.MOST_PLACES * max(spares / _FEW_SPARES, 1) ** 2


def _with_missed_queue(
    shelf: Shelf,
    followed: one_block.Followed,
    left: Floats,
    keeps_hours: bool,
    unqueued: Floats,
    relieved: Floats,
    prompt: Floats,
) -> Floats:
    """Each regime's chance of being out, with the part of the crews' queue that the chain misses.

    That part comes after the wait for parts, so it adds to the length of a repair. Of a queue that
    storms cause, late parts leave the share `left`. One that builds up overnight forms whenever the
    parts come, and shrinks only as far as they take work from the crews.

    With parts at hand, outages come from a queue's rare long delays. Behind a long wait only its
    mean delay counts, which the chain has, so the part that it misses fades as the wait grows. The
    last three arguments are the chances with parts at hand: with no queue, with that lesser work,
    and with all of it.
    """
    late, at_hand = followed.means[OUT], followed.means_at_hand[OUT]
    seen = np.minimum(np.maximum(at_hand, unqueued), prompt)
    chances = np.array([late + left * (seen - at_hand), seen, unqueued, relieved, prompt])
    slow, found, least, shorter, whole = length_for(chances, shelf.block.spares)
    overnight = keeps_hours * np.clip((shorter - least) / np.maximum(whole - least, 1e-100), 0, 1)
    kept = (left + (1 - left) * overnight) * np.minimum(found / slow, 1)
    return chance_out(slow + kept * (whole - found), shelf.block.spares)


def lagging_sound(shelf: Shelf, table: Floats, steady: stock.ConstantWaits) -> Floats:
    """For blocks with no spare trays, the share that can fail at each number of orders."""
    if not shelf.storm_share:
        return steady.sound
    return repair_lag.with_lag(shelf, steady.sound, stock.regime_means(table)[outages.OUT])


def _need(
    shelf: Shelf, steady: stock.ConstantWaits, orders: Floats, prompt: float
) -> tuple[float, float]:
    """How far the correction is to be heeded, and the longest queue that it must follow.

    `prompt` is a block's mean chance of being out with its parts at hand.
    """
    queue, out = orders[:, shelf.trays_held :].sum(axis=0), steady.outcomes[late_parts.OUT, 0]
    sizes = np.arange(len(queue))
    added = np.cumsum(queue * np.interp(sizes, steady.backorders[0], out - out[0]))
    slight = max(_SLIGHT_BLOCKS / shelf.site_blocks, _SLIGHT_SHARE * prompt)
    if len(added) < 4 or added[-1] <= slight:
        return 0.0, 0.0
    kept_out = added[-1] / max(1 - out[0], 1e-12)
    strength = min(added[-1] / slight - 1, 1, (_FADED_BY - kept_out) / (_FADED_BY - _FADES_FROM))
    # The grid must end two short of the orders, since `surroundings` reads beyond its last point.
    longest = min(1.2 * np.interp(1 - _LEFT_OUT, added / added[-1], sizes) + 4, sizes[-1] - 2)
    return float(strength), float(longest)

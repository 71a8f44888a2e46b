"""Errors in following the repair pipeline: in its queue for crews, and in its late parts.

Each is a share of what that wait costs in missing blocks. The shares are fitted to the simulator.
"""

from __future__ import annotations

import math
from dataclasses import replace

from strategies.model.zone import Zone
from strategies.scenario.reserves import in_each_zone, reserve_from
from strategies.search.design import Design, layout_of, reserve_of
from strategies.search.estimates.storms import has_exact_queue, shortage

_NEGLIGIBLE = 1e-4
_MEAN_ERROR, _TRAY_BY_TRAY_ERROR = 0.01, 0.02
"""The relative error in the mean blocks out, at one backorder for each block; and the same where
each tray has its own visit, since the ages of their claims are then only approximate."""
_UNFINISHED = 5e-4
"""A course that still changed by this share in its last period was cut short."""


def followed_queue(design: Design) -> float:
    """The queue is known by its mean and variance alone, unless `zone_queue` has followed it."""
    layout, reserved = layout_of(design), reserve_of(design)
    zone = layout.zone
    if not (zone.follows_history and zone.tickets_may_wait) or has_exact_queue(zone):
        return 0.0
    if (short := shortage(layout, reserved)) < _NEGLIGIBLE:
        return 0.0
    from strategies.model.supply.pipeline import cell, courses

    course = courses.course_of(*cell.repairs_of(zone))
    waiting = abs(short - shortage(layout.with_inputs(zone.inputs.with_crews(None)), reserved))
    share = 0.02
    if course.stretches is not None:  # What is left is in how far the zones move together.
        share = 0.12
    elif (
        course.shapes is None
    ):  # A busy queue's own tail matters, unless storms cause the shortage.
        even = layout.with_inputs(replace(zone.inputs, storm=None))
        own = min(shortage(even, reserved) / short, 1) if zone.inputs.storm else 1
        share = 0.15 + 0.5 * own * (design.crew_utilisation or 0) ** 2
        share += 0.08 * own * bool(zone.spare_trays) / (zone.inputs.crews or 1)
    if zone.inputs.storm:  # The more zones there are, the further out in the tail one is short.
        share *= 1 + 0.15 * math.log(zone.zones)
    left = course.unsettled * (20 if course.shapes is None else 200)
    return (share + min(left, 1)) * math.sqrt(waiting * short)


def unfinished_backlog(design: Design) -> float:
    """A storm's backlog that was not followed to its end may block the job for all of the storm.

    That takes repairs of seconds in storms of months. The model may then see no shortage at all.
    """
    zone = layout_of(design).zone
    if zone.inputs.week or not (zone.inputs.storm and zone.tickets_may_wait):
        return 0.0
    from strategies.model.supply.pipeline import cell, courses

    (repairs,) = cell.repairs_of(zone)
    if not courses.storm_backlog(repairs):
        return 0.0
    return repairs.storm_share * (courses.course_of(repairs).unsettled > _UNFINISHED)


def late_parts(design: Design) -> float:
    """Each wait for parts is taken to last long beside a repair, and beside itself."""
    layout, reserved, repair = layout_of(design), reserve_of(design), design.repair
    zone, stock = layout.zone, layout.zone.inputs.stock
    if stock is None or repair is None or (short := shortage(layout, reserved)) < _NEGLIGIBLE:
        return 0.0
    ample = layout.with_inputs(replace(zone.inputs, stock=None))
    brief = min((repair.total_h - repair.part_h) / stock.lead_h.item() / 2, 0.2)
    share, deep = 0.02 + brief, 0.0
    if zone.spare_trays:  # The spell of a batch visit is exact, if the weather does not change.
        exact = not (zone.inputs.storm or zone.visits_each_tray)
        share += (0.06 if exact else 0.2 if zone.inputs.storm else 0.1) + (
            0.2 + 0.2 * zone.spare_trays
        ) / (1 + zone.site_blocks)
        share += _strained_wait(zone, repair.mean_backorders or 0, zone.in_largest(reserved))
        if not exact:  # A backlog that reaches most blocks errs even if the job is seldom blocked.
            deep = 0.004 * min((repair.mean_backorders or 0) / zone.site_blocks, 3)
        deep += _steep_cliff(design, short)
    without = shortage(ample, reserved)
    return share * abs(short - without) + _shared_queue(zone) * min(without, short) + deep


def helpful_queue(design: Design) -> float:
    """What the model gains from a limit on crews, where storms also empty the shelf.

    Blocks that queue ask for no parts. That can be a true gain, but the model overstates it, and
    may then see no shortage at all.
    """
    layout, reserved = layout_of(design), reserve_of(design)
    inputs = layout.zone.inputs
    if not (inputs.stock and inputs.storm and layout.zone.tickets_may_wait):
        return 0.0
    unlimited = layout.with_inputs(inputs.with_crews(None))
    return 0.6 * max(shortage(unlimited, reserved) - shortage(layout, reserved), 0.0)


def _steep_cliff(design: Design, short: float) -> float:
    """What it costs if a deep backlog keeps a few more blocks out than the model has.

    Where hundreds are out, their number varies so little that one in a hundred matters.
    """
    layout = layout_of(design)
    assert design.repair is not None
    depth = min((design.repair.mean_backorders or 0) / layout.zone.site_blocks, 2)
    reserves = in_each_zone(reserve_of(design), layout.zone.zones)
    error = _TRAY_BY_TRAY_ERROR if layout.zone.visits_each_tray else _MEAN_ERROR
    fewer = tuple(n - int(error * depth * n) for n in reserves)
    return 0.0 if fewer == reserves else abs(shortage(layout, reserve_from(fewer)) - short)


def _strained_wait(zone: Zone, backorders: float, reserved: int) -> float:
    """A further share for blocks with spare trays, in two places where waits are far from constant.

    One is where most blocks are out for parts. The other is where a rest in the working hours is as
    long as the lead time, so that a late part costs either nothing or the whole rest. Most of
    that doubt is gone where the block is followed round the week. What is left is in the demand for
    parts, which errs with the share of blocks that can be out.
    """
    from strategies.model.supply.pipeline import cell, late_week, timetable

    stock = zone.inputs.stock
    assert stock is not None
    filled = backorders / (zone.site_blocks * (zone.spare_trays + 1))
    rests = timetable.longest_rest_h(zone.inputs.week) / stock.lead_h.item()
    (repairs,), (shelf,) = cell.with_parts_at_hand(zone), cell.shelves_of(zone)
    resting = 0.5 * min(rests, 2) ** 2
    if late_week.applies(repairs, shelf.block):
        resting = resting / 10 + 0.5 * reserved / zone.blocks
    return float(1.5 * max(filled - 0.5, 0) + resting)


def _shared_queue(zone: Zone) -> float:
    """The share of a storm's shortage that is in doubt where late parts relieve a queue.

    It grows with the smaller of the tickets that wait for parts and for crews.
    """
    if zone.spare_trays or not (zone.inputs.storm and zone.tickets_may_wait):
        return 0.0
    from strategies.model.supply.pipeline import cell, courses, outages

    (repairs,), (shelf,) = cell.repairs_of(zone), cell.shelves_of(zone)
    table = courses.table_of(repairs)
    surge = table[outages.WEIGHT] @ table[outages.SURGE] * zone.site_blocks
    backorders = cell.backlog_of(repairs, shelf).backorders
    shared = min(backorders / surge, 1) if surge > 0 else 0.0
    return float(0.12 * shared * min(surge / zone.zones, 1))

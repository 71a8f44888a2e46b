"""How much work a cell is, so that a study of slow repairs can default to fewer cells.

The work is judged from the scenario and is never timed, so that a result is the same on every
machine. Its unit is about a millisecond on one core, for zones of a few hundred blocks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from strategies.findings import Finding, Note, found
from strategies.model.supply.blocks import conditions_per_cell
from strategies.model.workloads import steady_workload
from strategies.model.zone import Zone
from strategies.scenario.candidates import candidates
from strategies.scenario.cells import Cells
from strategies.scenario.inputs import Inputs

Progress = Callable[[str, int, int], None]
"""Takes the name of a step, how much of it is done, and its total."""
Tell = Callable[[int, int], None]
"""The same, within one step."""

_AFFORDABLE = 30_000
_SEARCH, _CONDITIONS_PER_SEARCH, _IN_GROUPS = 0.05, 20, 20
_STORMS, _STORMY_QUEUE, _WEEK, _STAGES, _STOCK = 14.0, 14.0, 3.5, 0.5, 1.2
_WEEKLY_QUEUE, _LATE_QUEUE, _LATE_WEEKLY_QUEUE = 10.0, 10.0, 30.0
_SPELLS, _CLAIMS = {"single": 0.35, "independent": 0.06}, 1.5


def effort(cells: Cells) -> float:
    """The work of following the repairs of every strategy in one cell; 0 with closed forms."""
    first = Cells(cells.scenario, {key: array.flat[:1] for key, array in cells.values.items()})
    inputs = Inputs.of(first)
    if "repair.crews" in cells.values:
        inputs = inputs.with_crews(1)
    return sum(
        _of_zone(Zone.of(steady, strategy.id))
        for steady in [inputs.in_phase(phase) for phase in inputs.phases] or [inputs]
        for strategy in candidates(cells.scenario)
    )


def _of_zone(zone: Zone) -> float:
    inputs = zone.inputs
    history = _STORMS if inputs.storm else _WEEK if inputs.week else _STAGES
    if inputs.storm and inputs.week and zone.tickets_may_wait and not zone.spare_trays:
        history += _STORMY_QUEUE
    if inputs.week and zone.tickets_may_wait and not (inputs.storm or zone.spare_trays):
        history += _WEEKLY_QUEUE
    sizes = len(set(inputs.cluster.zone_racks)) if zone.unequal else 1
    queues = sizes if zone.tickets_may_wait else 1
    return (
        (history * zone.follows_history * _chain(zone) + _late_queue(zone)) * queues
        + _STOCK * (inputs.stock is not None) * sizes
        + _late_trays(zone)
        + _search(zone)
    )


def _chain(zone: Zone) -> float:
    """A factor for `independent` repair, whose chain counts the failed trays at each stage."""
    inputs = zone.inputs
    if inputs.discipline != "independent":
        return 1.0
    two_stages = inputs.hands_on_h is not None or inputs.automatic_share.any()
    return max((zone.spare_trays / 4) ** 2 if two_stages else zone.spare_trays / 8, 1.0)


def _late_queue(zone: Zone) -> float:
    """The work of following the crews' queue again, with the load that late parts leave it."""
    inputs = zone.inputs
    if not (inputs.stock and zone.tickets_may_wait and (zone.spare_trays or zone.follows_history)):
        return 0.0
    if inputs.storm:
        return _LATE_QUEUE
    by_tray = inputs.discipline != "batch"  # The chain then grows with the square of the spares.
    states = max(by_tray * min(zone.spare_trays, 8) ** 2 / 4, 1)
    return states * (_LATE_WEEKLY_QUEUE if inputs.week else _LATE_QUEUE)


def _late_trays(zone: Zone) -> float:
    """The work that late parts add where each tray has a visit, which may be automatic.

    A block's spells are then solved afresh for each tray MTBF. In storms, the chain of its claims
    also counts the automatic visits of `independent` repair.
    """
    inputs, spares = zone.inputs, zone.spare_trays
    if not (inputs.stock and inputs.discipline != "batch" and inputs.automatic_share.any()):
        return 0.0
    from strategies.model.supply.pipeline import correction, late_trays

    counted = inputs.storm is not None and inputs.discipline == "independent"
    claims = _CLAIMS * (counted and spares <= correction.MOST_SPARES)
    return spares**3 * (_SPELLS[inputs.discipline] * (spares <= late_trays.MOST_SPARES) + claims)


def _search(zone: Zone) -> float:
    """The work of choosing a reserve for each of some unequal zones."""
    if not zone.unequal:
        return 0.0
    conditions = 1 + conditions_per_cell(zone) / _CONDITIONS_PER_SEARCH
    return (
        _SEARCH * zone.zones * conditions * (1 if steady_workload(zone).separable else _IN_GROUPS)
    )


def affordable(choices: Sequence[int], work: Callable[[int], float]) -> int:
    """The first of some falling choices whose `work` takes about half a minute; else the last."""
    return next((choice for choice in choices if work(choice) <= _AFFORDABLE), choices[-1])


def fewer_than_usual(used: int, usual: int, what: str, command: str) -> list[Finding]:
    """A note that a default was lowered, if it was. `command` ends in the flag that sets it."""
    note = found(Note.FEWER_POINTS, used=used, usual=usual, what=what, command=command)
    return [note] if used < usual else []


def step_of(progress: Progress | None, what: str) -> Tell | None:
    """A callback that reports one named step."""
    return (lambda done, total: progress(what, done, total)) if progress else None

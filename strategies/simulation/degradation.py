"""The speed that a job would have if it restarted now, without its blocks' failed trays."""

from __future__ import annotations

from strategies.simulation import placement
from strategies.simulation.jit import Records, inner, records
from strategies.simulation.placement import DEGRADED, WHOLE_SPEED, Placement
from strategies.simulation.process import Process


def new_degradation(process: Process) -> Records:
    state = records(1, floats="overhead trays", ints="in_use reported")
    state[0] = (process.inputs.degraded_overhead.item(), process.trays, process.degraded, 0)
    return state


@inner
def set_failed(state: Records, p: Placement, block: int, failed: int) -> None:
    """Note how many of a block's trays have failed."""
    speed = (1 - failed / state.trays) * (1 - state.overhead * (failed > 0))
    placement.set_slowing(p, block, round((1 - speed) * WHOLE_SPEED))


@inner
def report_speed(state: Records, p: Placement, now: float) -> None:
    """Tell the job if there is any change in the mean speed of the blocks that it holds."""
    held = p.state[0].present * p.state[0].group_blocks
    slowing = int(p.state[0].slowing / max(held, 1))
    if slowing != state.reported:
        state.reported = slowing
        placement.report(p, now, DEGRADED, slowing)

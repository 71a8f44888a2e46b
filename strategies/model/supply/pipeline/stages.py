"""The chain of one block: its failed trays, and the stages of their repair.

Waiting for a crew is no state of its own. A ticket is at the stage `work` from the time that it has
its parts, and leaves it at the hands-on rate times its chance of having a crew.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.scenario.schema import Discipline

FAILURE, CLOCK, URGENT_WORK, ROUTINE_WORK = range(4)
"""What drives a transition: the trays' failure rate; time alone; or a crew, at a block that is out
or at one that still runs."""

MAX_INDEPENDENT_SPARES = 64
MOST_SPARES_APART = 8
"""With `independent` repair and more spares, tests and automatic repairs share one stage."""
_WIDEST_RATIO = 30


class StageTimes(NamedTuple):
    """Mean hours in each stage, and the share of visits that are automatic."""

    work_h: float
    tests_h: float
    automatic_h: float
    automatic_share: float
    shortest_tests_h: float
    """Shorter tests are taken as rarer ones of this length, which keeps the chain from being stiff
    and leaves their mean as it is."""


class BlockChain(NamedTuple):
    """Arrays over the transitions, in order of their sources, and then arrays over the states."""

    source: Ints
    target: Ints
    driver: Ints
    rate: Floats
    """Per hour, and per unit of the driver."""
    failed: Floats
    out: Floats
    """1 if the block is out, and otherwise 0."""
    queued: Floats
    """The block's tickets that need a crew."""
    in_tests: Floats
    seniority: Ints
    """The trays that failed while the block's one ticket was open, its first included. The more
    there are, the older the ticket is likely to be. It is 1 if each tray has its own ticket."""


class _State(NamedTuple):
    failed: int
    work: int = 0
    tests: int = 0
    automatic: int = 0


_Move = tuple[_State, _State, int, float]


@lru_cache(maxsize=256)
def block_chain(trays: int, spares: int, discipline: Discipline, times: StageTimes) -> BlockChain:
    """State 0 is a block with no failed tray, and failures lead to later states."""
    per_tray = discipline == "independent" and spares > 1
    if per_tray and spares > MAX_INDEPENDENT_SPARES:
        raise InputError(
            f'repair.discipline = "independent": with repair.hours, repair.hands_on, or crews in a '
            f"storm, a block may have at most {MAX_INDEPENDENT_SPARES} spare trays, and one has "
            f'{spares}; use fewer, or use "batch"'
        )
    moves: list[_Move] = []
    reached, waiting = {_State(0)}, [_State(0)]
    while waiting:
        state = waiting.pop()
        if per_tray and state.failed <= spares:
            found = _tray_by_tray(state, trays, spares, times)
        else:
            found = _one_visit(state, trays, spares, discipline, times)
        for target, driver, rate in found:
            if rate > 0:
                moves.append((state, target, driver, rate))
                waiting += [] if target in reached else [target]
                reached.add(target)

    states = sorted(reached, key=lambda state: (state.failed, -state.work, state))
    number = {state: index for index, state in enumerate(states)}
    moves.sort(key=lambda move: number[move[0]])
    failed, work, tests, _ = np.array(states, dtype=np.float64).T.copy()
    return BlockChain(
        source=np.array([number[move[0]] for move in moves]),
        target=np.array([number[move[1]] for move in moves]),
        driver=np.array([move[2] for move in moves]),
        rate=np.array([move[3] for move in moves]),
        failed=failed,
        out=(failed > spares).astype(np.float64),
        queued=work,
        in_tests=tests,
        seniority=np.ones(len(states), np.int64) if per_tray else failed.astype(np.int64),
    )


def _new_visit(failed: int, times: StageTimes) -> list[tuple[_State, float]]:
    """The states in which a visit to this many failed trays starts, each with its chance."""
    if not failed:
        return [(_State(0), 1.0)]
    share = times.automatic_share
    return [(_State(failed, work=1), 1 - share), (_State(failed, automatic=1), share)]


def _one_visit(
    state: _State, trays: int, spares: int, discipline: Discipline, times: StageTimes
) -> Iterator[tuple[_State, int, float]]:
    """The transitions of a block that has at most one visit open."""
    failed, out = state.failed, state.failed > spares
    if 0 < failed < spares:
        yield state._replace(failed=failed + 1), FAILURE, trays - failed
    elif not out:
        for target, chance in _new_visit(failed + 1, times):
            yield target, FAILURE, (trays - failed) * chance

    tests_h = max(times.tests_h, times.shortest_tests_h)
    if state.work:
        driver, tested = URGENT_WORK if out else ROUTINE_WORK, times.tests_h / tests_h
        yield _State(failed, tests=1), driver, tested / times.work_h
        ending = (1 - tested) / times.work_h
    else:
        driver, ending = CLOCK, state.tests / tests_h + state.automatic / times.automatic_h
    for target, chance in _new_visit(0 if out or discipline == "batch" else failed - 1, times):
        yield target, driver, ending * chance * bool(failed)


def _tray_by_tray(
    state: _State, trays: int, spares: int, times: StageTimes
) -> Iterator[tuple[_State, int, float]]:
    """The transitions of a running block that has a visit for each failed tray.

    Of tests and automatic repairs, the far quicker one is taken as longer and entered less often,
    which keeps its mean time. With many spares the two share one stage, so that the states number
    only the square of the spares.
    """
    failed, work, tests, automatic = state
    automatic_h = times.automatic_h if times.automatic_share else 0.0
    tests_h = quick_h = max(times.tests_h, automatic_h, times.shortest_tests_h)
    repairing = _State(failed + 1, work, tests + 1)
    if spares <= MOST_SPARES_APART and times.tests_h and automatic_h:
        least_h = tests_h / _WIDEST_RATIO
        tests_h = max(times.tests_h, times.shortest_tests_h, least_h)
        quick_h, repairing = (
            max(automatic_h, least_h),
            _State(failed + 1, work, tests, automatic + 1),
        )
    if failed == spares:
        for target, chance in _new_visit(failed + 1, times):
            yield target, FAILURE, (trays - failed) * chance
    else:
        ticketed, away = 1 - times.automatic_share, times.automatic_share * automatic_h / quick_h
        yield state._replace(failed=failed + 1, work=work + 1), FAILURE, (trays - failed) * ticketed
        yield repairing, FAILURE, (trays - failed) * away
    tested, mended = times.tests_h / tests_h, state._replace(failed=failed - 1)
    yield state._replace(work=work - 1, tests=tests + 1), ROUTINE_WORK, work * tested / times.work_h
    yield mended._replace(work=work - 1), ROUTINE_WORK, work * (1 - tested) / times.work_h
    yield mended._replace(tests=tests - 1), CLOCK, tests / tests_h
    yield mended._replace(automatic=automatic - 1), CLOCK, automatic / quick_h

"""The chain of one block: its failed trays, and the stages of their repair.

Waiting for a crew is no state of its own. A ticket is at the stage `work` from the time that it has
its parts, and leaves it at the hands-on rate times its chance of having a crew. Parts are at hand
unless the chain is given their `Lateness`.
"""

from __future__ import annotations

import math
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
_WIDEST_RATIO, _BESIDE_WORK, _BESIDE_WORK_IF_MANY = 30, 10, 3
"""How many times shorter than the other stage tests or automatic repairs may be; and with no tests,
how many times shorter than the work an automatic repair may be, with few spares and with many."""


class StageTimes(NamedTuple):
    """Mean hours in each stage, and the share of visits that are automatic."""

    work_h: float
    tests_h: float
    automatic_h: float
    automatic_share: float
    shortest_tests_h: float
    """Shorter tests are taken as rarer ones of this length, which keeps the chain from being stiff
    and leaves their mean as it is."""
    most_automatic: float = math.inf
    """With `independent` repair and no tests, the most automatic repairs in a block at once."""


class Lateness(NamedTuple):
    """Parts that all come late by the same time."""

    wait_h: float
    needing: float
    """The share of tray failures that need a part."""
    tray_rate: float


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
    stalled: Floats
    """Those that lack a part."""
    seniority: Floats
    """The trays that failed since the block's one ticket joined the queue, its first included. The
    more there are, the longer it has waited. It is 1 if each tray has its own ticket."""


class _State(NamedTuple):
    failed: int
    work: int = 0
    tests: int = 0
    automatic: int = 0
    late: int = 0
    """The parts that it waits for. Where one visit needs them all, only the last is counted."""


_Move = tuple[_State, _State, int, float]
_Moves = Iterator[tuple[_State, int, float]]


@lru_cache(maxsize=256)
def block_chain(
    trays: int, spares: int, discipline: Discipline, times: StageTimes, late: Lateness | None = None
) -> BlockChain:
    """State 0 is a block with no failed tray, and failures lead to later states."""
    per_tray = discipline == "independent" and spares > 1
    if per_tray and times.tests_h and spares > MAX_INDEPENDENT_SPARES:
        raise InputError(
            f'repair.discipline = "independent": with repair.hands_on, a block may have at most '
            f'{MAX_INDEPENDENT_SPARES} spare trays, and one has {spares}; use fewer, or "batch"'
        )
    moves: list[_Move] = []
    reached, waiting = {_State(0)}, [_State(0)]
    while waiting:
        state = waiting.pop()
        if per_tray and state.failed <= spares:
            found = _tray_by_tray(state, trays, spares, times)
        else:
            found = _one_visit(state, trays, spares, discipline, times)
        if late:
            found = _with_late_parts(found, state, trays, spares, discipline, times, late)
        for target, driver, rate in found:
            if rate > 0:
                moves.append((state, target, driver, rate))
                waiting += [] if target in reached else [target]
                reached.add(target)

    states = sorted(reached, key=lambda state: (state.failed, -state.late, -state.work, state))
    number = {state: index for index, state in enumerate(states)}
    moves.sort(key=lambda move: number[move[0]])
    failed, work, tests, _, awaited = np.array(states, dtype=np.float64).T.copy()
    stopped = np.array([_is_stopped(state, spares, discipline) for state in states])
    seniority = np.ones(len(states)) if per_tray else failed
    if late and discipline == "batch":  # A late part sends a ticket to the back of the queue.
        seniority = np.array([sum((1 - late.needing) ** np.arange(n)) for n in failed], np.float64)
    return BlockChain(
        source=np.array([number[move[0]] for move in moves]),
        target=np.array([number[move[1]] for move in moves]),
        driver=np.array([move[2] for move in moves]),
        rate=np.array([move[3] for move in moves]),
        failed=failed,
        out=(failed > spares).astype(np.float64),
        queued=work * ~stopped,
        in_tests=tests * ~stopped,
        stalled=np.where(stopped, 1.0, awaited * per_tray),
        seniority=seniority,
    )


def _new_visit(failed: int, times: StageTimes) -> list[tuple[_State, float]]:
    """The states in which a visit to this many failed trays starts, each with its chance."""
    if not failed:
        return [(_State(0), 1.0)]
    share = times.automatic_share
    return [(_State(failed, work=1), 1 - share), (_State(failed, automatic=1), share)]


def _one_visit(
    state: _State, trays: int, spares: int, discipline: Discipline, times: StageTimes
) -> _Moves:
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


def _tray_by_tray(state: _State, trays: int, spares: int, times: StageTimes) -> _Moves:
    """The transitions of a running block that has a visit for each failed tray.

    Of tests and automatic repairs, the far quicker one is taken as longer and entered less often,
    which keeps its mean time. With many spares the two share one stage, so that the states number
    only the square of the spares. With no tests, automatic repairs are lengthened in the same way
    towards the work, since the cost of a step grows with the quickest stage.
    """
    failed, work, tests, automatic, _ = state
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
    elif automatic_h and not times.tests_h:
        tests_h = quick_h = max(quick_h, least_automatic_h(times.work_h, spares))
    if failed == spares:
        for target, chance in _new_visit(failed + 1, times):
            yield target, FAILURE, (trays - failed) * chance
    else:
        ticketed, away = 1 - times.automatic_share, times.automatic_share * automatic_h / quick_h
        yield state._replace(failed=failed + 1, work=work + 1), FAILURE, (trays - failed) * ticketed
        yield repairing, FAILURE, (trays - failed) * away * (tests < times.most_automatic)
    tested, mended = times.tests_h / tests_h, state._replace(failed=failed - 1)
    yield state._replace(work=work - 1, tests=tests + 1), ROUTINE_WORK, work * tested / times.work_h
    yield mended._replace(work=work - 1), ROUTINE_WORK, work * (1 - tested) / times.work_h
    yield mended._replace(tests=tests - 1), CLOCK, tests / tests_h
    yield mended._replace(automatic=automatic - 1), CLOCK, automatic / quick_h


def least_automatic_h(work_h: float, spares: int) -> float:
    """The shortest that `independent` automatic repairs are taken to be, if there are no tests."""
    return work_h / (_BESIDE_WORK if spares <= MOST_SPARES_APART else _BESIDE_WORK_IF_MANY)


def most_automatic(mean: float) -> float:
    """A number that a Poisson count with this mean is all but sure not to pass.

    It is a power of two, so that many cells share one chain.
    """
    return float(2 ** math.ceil(math.log2(mean + 6 * math.sqrt(mean) + 5)))


def _needs_every_part(state: _State, spares: int, discipline: Discipline) -> bool:
    return discipline == "batch" or spares == 1 or state.failed > spares


def _is_stopped(state: _State, spares: int, discipline: Discipline) -> bool:
    """Whether the block's one ticket lacks a part. A `single` visit takes the first that came."""
    if _needs_every_part(state, spares, discipline):
        return state.late > 0
    return discipline == "single" and state.late == state.failed and state.work > 0


def _with_late_parts(
    moves: _Moves,
    state: _State,
    trays: int,
    spares: int,
    discipline: Discipline,
    times: StageTimes,
    late: Lateness,
) -> _Moves:
    """A state's transitions where parts are late, from its `moves` with parts at hand."""
    of_tickets = min(late.needing / max(1 - times.automatic_share, 1e-6), 1.0)
    for target, driver, rate in moves:
        whole = _needs_every_part(target, spares, discipline)
        awaited = min(state.late, 1 - target.automatic if whole else target.failed)
        target = target._replace(late=awaited)
        if driver != FAILURE:
            yield target, driver, rate * (not _is_stopped(state, spares, discipline))
            continue
        if discipline == "independent" and not whole:
            chance = of_tickets * (target.work > state.work)
            waiting = state._replace(failed=target.failed, late=awaited + 1)
        else:
            opens = target.failed in (1, spares + 1)
            chance = of_tickets if opens else late.needing
            chance *= not (target.automatic and (opens or whole))
            waiting = target._replace(late=1 if whole else awaited + 1)
        if target.failed > spares and awaited:  # Only part of the earlier failure's wait is left.
            chance += (1 - chance) * _share_left(late.wait_h * late.tray_rate * (trays - spares))
            target = target._replace(late=0)
        yield waiting, FAILURE, rate * chance
        yield target, FAILURE, rate * (1 - chance)
    if state.late:
        whole = _needs_every_part(state, spares, discipline)
        own_ticket = discipline == "independent" and not whole
        target = state._replace(late=state.late - 1, work=state.work + own_ticket)
        ending = (trays - state.failed) * late.tray_rate * (state.failed <= spares)
        restarts, room = late.needing * whole, max(spares + 1 - state.failed, 1)
        ending *= restarts + (1 - restarts) / room
        yield target, CLOCK, state.late * _coming_rate(late.wait_h, ending)


def _share_left(failures: float) -> float:
    """What is left of a wait at its first failure, on average, if it expects this many."""
    return 1 / -math.expm1(-failures) - 1 / failures if failures > 1e-4 else 0.5


def _coming_rate(wait_h: float, ending: float) -> float:
    """The rate of an exponential wait that stands for a constant one.

    Further failures end a wait at the rate `ending`, by starting a new one or by taking the block
    out. Both kinds of wait then have the same mean length, and the same chance of being seen
    through. For `batch` visits in which each tray needs a part, that makes the steady state exact.
    """
    ended = min(ending * wait_h, 30.0)
    return (ended / math.expm1(ended) if ended > 1e-9 else 1.0) / wait_h

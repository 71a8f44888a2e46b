import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.stats import binom, poisson

import ctmc
from ctmc import Chain, ChainError, radau, squaring, uniformization

UNIT = Chain([("up", "down", 1 / 1000), ("down", "up", 1 / 10)])


def fleet(units, fail, repair):
    """Independent units, counted by how many are down."""
    down = np.arange(units)
    return Chain.birth_death((units - down) * fail, (down + 1) * repair)


def chance_down(fail, repair, t):
    return -fail / (fail + repair) * np.expm1(-(fail + repair) * t)


def generator(chain):
    rates = chain.rate_matrix().toarray()
    return rates - np.diag(rates.sum(axis=1))


def test_one_unit_follows_its_closed_form():
    times = np.array([[1e300, 10, 0], [1e-200, 10, 3e4]])
    found = ctmc.transient(UNIT, "up", times)
    assert found.shape == (2, 3, 2)
    assert found[..., 1] == pytest.approx(chance_down(0.001, 0.1, times), rel=1e-13, abs=0)
    assert ctmc.transient_mean(UNIT, "up", 10)[0] == pytest.approx(0.996331546127, abs=5e-13)
    later = (1 - (math.exp(-0.404) - math.exp(-1.01)) / 0.606) / 101
    assert ctmc.transient_mean(UNIT, "up", [10, 4], since=4)[:, 1] == pytest.approx(
        [later, chance_down(0.001, 0.1, 4)], rel=1e-13
    )


def test_a_start_is_a_state_a_dictionary_or_a_list():
    mixed = 0.25 * ctmc.transient(UNIT, "up", 3) + 0.75 * ctmc.transient(UNIT, "down", 3)
    for start in ({"down": 0.75, "up": 0.25}, [0.25, 0.75], np.array([0.25, 0.75])):
        assert ctmc.transient(UNIT, start, 3) == pytest.approx(mixed, rel=1e-14)
    assert ctmc.transient(Chain([((0, 1), (1, 0), 1)]), (0, 1), 0).tolist() == [1, 0]
    assert ctmc.transient(Chain([], states="ab"), "b", 5).tolist() == [0, 1]
    assert ctmc.transient(UNIT, "up", []).shape == (0, 2)


@st.composite
def stiff_chains(draw):
    size = draw(st.integers(2, 5))
    pair = st.permutations(range(size)).map(lambda p: p[:2])
    pairs = draw(st.lists(pair, min_size=1, max_size=10))
    rates = [(a, b, 10.0 ** draw(st.integers(-12, 9))) for a, b in pairs]
    return Chain(rates, states=range(size))


@given(stiff_chains(), st.floats(-6, 14))
def test_stiff_chains_agree_with_arithmetic_of_150_digits(chain, log_time):
    size, time = len(chain), 10**log_time
    with mpmath.workdps(150):
        # The exponential of [[Q t, I], [0, 0]] holds exp(Q t) and its mean side by side.
        block = mpmath.zeros(2 * size)
        for source, target, rate in chain.transitions():
            block[source, target] += mpmath.mpf(rate) * time
            block[source, source] -= mpmath.mpf(rate) * time
        for state in range(size):
            block[state, size + state] = 1
        exact = [float(share) for share in mpmath.expm(block)[0, :]]
    found = np.r_[ctmc.transient(chain, 0, time), ctmc.transient_mean(chain, 0, time)]
    assert found == pytest.approx(exact, rel=1e-11, abs=1e-120)


@pytest.mark.parametrize("time", [1e-3, 5, 1e12])
def test_far_tails_keep_their_relative_accuracy(time):
    expected = binom.pmf(np.arange(201), 200, chance_down(0.002, 0.1, time))
    found = ctmc.transient(fleet(200, 0.002, 0.1), 0, time)
    assert found == pytest.approx(expected, rel=1e-11, abs=1e-280)


@pytest.mark.parametrize("times", [[0.5, 3], [2, 40, 1e5, 1e40]])
def test_a_large_fleet_is_binomial_at_every_time(times):
    units, times = 3000, np.array(times)
    chain, down = fleet(units, 0.002, 0.1), np.arange(units + 1)
    expected = binom.pmf(down, units, chance_down(0.002, 0.1, times)[:, None])
    assert np.abs(ctmc.transient(chain, 0, times) - expected).sum(axis=1).max() < 1e-10
    mean = (0.002 - chance_down(0.002, 0.1, times) / times) / 0.102
    assert ctmc.transient_mean(chain, 0, times) @ down / units == pytest.approx(mean, rel=1e-9)


def test_a_slow_count_is_not_lost_among_cycles_a_trillion_times_faster():
    levels, states = 200, np.arange(600)
    around = states - states % 3 + (states + 1) % 3
    chain = Chain.from_arrays(
        range(600),
        np.r_[states, states[:-3]],
        np.r_[around, states[3:]],
        np.r_[1e6 * (1 + states % 3) / 7, np.full(597, 1e-6)],
    )
    found = ctmc.transient(chain, 0, 3e7).reshape(levels, 3).sum(axis=1)
    assert np.abs(found - poisson.pmf(np.arange(levels), 30)).sum() < 1e-10


@pytest.mark.parametrize("method", [squaring, uniformization, radau], ids=lambda m: m.__name__)
@pytest.mark.parametrize("seed", range(3))
def test_each_method_agrees_with_scipy(method, seed):
    random = np.random.default_rng(seed)
    ends = random.integers(30, size=(2, 70))
    chain = Chain.from_arrays(range(30), *ends, 10 ** random.uniform(-2, 1, 70))
    start, times = random.dirichlet(np.ones(30)), np.array([0.01, 1.7, 60])
    block = np.block([[generator(chain), np.eye(30)], [np.zeros((30, 60))]])
    at, mean = method.solve(chain.rate_matrix(), start, times)
    for row, time in enumerate(times):
        expected = start @ expm(block * time)[:30]
        assert np.abs(at[row] - expected[:30]).sum() < 1e-11
        assert np.abs(mean[row] - expected[30:] / time).sum() < 1e-11


def test_a_chain_that_no_method_can_follow_is_refused():
    states = np.arange(2**14)
    flips = np.concatenate([states ^ (1 << bit) for bit in range(14)])
    cube = Chain.from_arrays(range(2**14), np.tile(states, 14), flips, np.ones(len(flips)))
    assert ctmc.transient(cube, 0, 1)[0] == pytest.approx(((1 + math.exp(-2)) / 2) ** 14)
    with pytest.raises(ChainError, match="earlier time"):
        ctmc.transient(cube, 0, 1e9)


@pytest.mark.parametrize(
    ("units", "fail", "repair", "close"),
    [
        (40, 1e-4, 0.5, {"rel": 1e-11, "abs": 0}),
        (40, 1e-13, 1e-11, {"rel": 1e-11, "abs": 0}),
        (520, 1e-3, 0.1, {"abs": 1e-10}),
        (520, 1e-6, 1e-4, {"abs": 1e-10}),
    ],
)
def test_a_fleet_repaired_only_by_day_is_binomial_at_every_hour(units, fail, repair, close):
    day, night = fleet(units, fail, repair), fleet(units, fail, 0)
    cycle = ctmc.periodic_steady_state([(day, 8), (night, 0), (night, 16)])
    # One unit's chance of being down is a linear function of its chance when the turn began.
    by_day, by_night = chance_down(fail, repair, 8), chance_down(fail, 0, 16)
    dawn = (by_night + by_day * (1 - by_night)) / -math.expm1(-24 * fail - 8 * repair)
    dusk = by_day + dawn * math.exp(-8 * (fail + repair))
    noon = chance_down(fail, repair, 3) + dawn * math.exp(-3 * (fail + repair))
    late = dusk + (1 - dusk) * chance_down(fail, 0, 5)
    expected = binom.pmf(np.arange(units + 1), units, [[dawn], [dusk], [dusk], [noon], [late]])
    assert cycle.starts == pytest.approx(expected[:3], **close)
    assert cycle.at([48, 8, 32, 3, 13]) == pytest.approx(expected, **close)
    # Over a period, as many units are repaired as fail.
    down = np.arange(units + 1)
    repaired = 8 * repair * cycle.means[0] @ down
    assert repaired == pytest.approx(24 * fail * cycle.mean @ (units - down), rel=1e-8, abs=0)


def test_turns_may_order_their_states_differently_and_each_be_reducible():
    chains = [
        Chain([("a", "b", 1), ("new", "a", 1)], states=["a", "b", "c", "new"]),
        Chain([("b", "c", 2)], states=["new", "c", "b", "a"]),
        Chain([("c", "a", 0.3)], states=["b", "a", "new", "c"]),
    ]
    period = np.eye(4)
    for chain, duration in zip(chains, (1, 2, 3), strict=True):
        period = period @ expm(
            duration * generator(Chain(chain.transitions(), states=chains[0].states))
        )
    cycle = ctmc.periodic_steady_state(zip(chains, (1, 2, 3), strict=True))
    assert cycle.at(0) == pytest.approx(np.linalg.matrix_power(period, 200)[3], abs=1e-13)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ctmc.transient(UNIT, "on", 1), "'on' is not a state"),
        (lambda: ctmc.transient(UNIT, [0.5, 0.4], 1), "sum to 0.9"),
        (lambda: ctmc.transient(UNIT, [1.5, -0.5], 1), "negative"),
        (lambda: ctmc.transient(UNIT, [1], 1), "each of the 2 states"),
        (lambda: ctmc.transient(UNIT, "up", [1, -2]), "t = -2"),
        (lambda: ctmc.transient(UNIT, "up", math.inf), "finite"),
        (lambda: ctmc.transient(UNIT, "up", "1 h"), "give a number"),
        (lambda: ctmc.transient_mean(UNIT, "up", 1, since=2), "since = 2"),
        (lambda: ctmc.periodic_steady_state([]), "pairs"),
        (lambda: ctmc.periodic_steady_state([UNIT]), "pairs"),
        (lambda: ctmc.periodic_steady_state([(UNIT, 0)]), "above zero"),
        (lambda: ctmc.periodic_steady_state([(UNIT, 1), (fleet(1, 1, 1), 1)]), "same states"),
        (lambda: ctmc.periodic_steady_state([(Chain([], states="ab"), 1)]), "where it starts"),
    ],
)
def test_a_bad_question_is_refused(call, words):
    with pytest.raises(ChainError, match=words):
        call()

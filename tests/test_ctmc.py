import inspect
import math
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from reference_chains import CASES, build

import ctmc
from ctmc import Chain, ChainError

STEADY = [case for case in CASES if "L" in case["inputs"] and case["id"] != "N4"]


@pytest.mark.parametrize("method", ["auto", "gth"])
@pytest.mark.parametrize("case", STEADY, ids=lambda case: case["id"])
def test_tails_keep_their_relative_accuracy(case, method):
    chain, down = build(case["kind"], case["inputs"])
    blocked = down > case["inputs"]["R"]
    shares = ctmc.steady_state(chain, method=method)
    found = shares[~blocked if case["kind"] == "zone_up" else blocked].sum()
    assert found == pytest.approx(float(case["value"]), rel=case["rtol"], abs=0)


@pytest.mark.parametrize("case", STEADY, ids=lambda case: case["id"])
def test_lu_alone_is_refused_only_on_the_chain_with_two_wells(case):
    chain, _ = build(case["kind"], case["inputs"])
    if case["kind"] == "two_well_blocked":
        with pytest.raises(ChainError, match="unsafe"):
            ctmc.steady_state(chain, method="lu")
    else:
        assert ctmc.steady_state(chain, method="lu").sum() == pytest.approx(1)


def test_a_well_beyond_a_valley_deeper_than_floats_is_found():
    up, down = [1e-5] * 100 + [1.0] * 100, [1.0] * 100 + [1e-5] * 100
    shares = ctmc.steady_state(Chain.birth_death(up, down))
    assert shares[0] == pytest.approx(shares[-1], rel=1e-12)
    assert shares[0] == pytest.approx((1 - 1e-5) / 2, rel=1e-12)


@st.composite
def stiff_chains(draw):
    size = draw(st.integers(2, 7))
    pairs = [(n, (n + 1) % size) for n in range(size)]
    pairs += draw(st.lists(st.permutations(range(size)).map(lambda p: p[:2]), max_size=12))
    return [(a, b, Fraction(10) ** draw(st.integers(-12, 12))) for a, b in pairs]


@given(stiff_chains())
def test_floats_agree_with_exact_arithmetic(transitions):
    chain = Chain(transitions)
    exact = [float(share) for share in ctmc.symbolic_steady_state(chain).values()]
    assert ctmc.steady_state(chain) == pytest.approx(exact, rel=1e-11, abs=0)

    last = len(chain) - 1
    generator = sp.zeros(len(chain))
    for a, b, rate in transitions:
        generator[a, b] += sp.Rational(rate)
        generator[a, a] -= sp.Rational(rate)
    passage = generator[:last, :last].solve(-sp.ones(last, 1))[0]
    assert sp.nsimplify(ctmc.symbolic_first_passage(chain, 0, last) - passage) == 0
    assert ctmc.mean_first_passage(chain, 0, last) == pytest.approx(float(passage), rel=1e-13)


def test_a_reducible_chain_is_explained():
    chain = Chain([("new", "good", 1), ("new", "bad", 1), ("good", "fine", 1), ("fine", "good", 1)])
    assert ctmc.structure(chain).transient_states == ("new",)
    for solve in (ctmc.steady_state, ctmc.symbolic_steady_state):
        with pytest.raises(ChainError, match=r"\{'good', 'fine'\} or \{'bad'\}.*where it starts"):
            solve(chain)
    assert ctmc.mean_first_passage(chain, "new", "bad") == math.inf
    assert ctmc.mean_first_passage(chain, "new", "bad", "fine") == pytest.approx(1.0)
    assert ctmc.mean_first_passage(chain, "bad", "bad") == 0
    assert ctmc.mean_first_passage(chain, "bad", "good") == math.inf


@pytest.mark.parametrize("rate", [-1, math.nan, math.inf, "fast", 1j, None])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(ChainError, match="rate"):
        Chain([("a", "b", rate), ("b", "a", 1)])


def test_symbols_need_values_before_a_numeric_solve():
    x = sp.Symbol("x")
    chain = Chain([(0, 1, x), (1, 0, 1)])
    with pytest.raises(ChainError, match="subs"):
        ctmc.steady_state(chain)
    assert np.allclose(ctmc.steady_state(chain.subs({x: 3})), [0.25, 0.75])


@given(stiff_chains(), st.integers(1, 3))
def test_transient_states_and_self_loops_change_no_long_run_probability(transitions, count):
    entrance = [(f"new {n}", n % 2, 1) for n in range(count)] + [(1, 1, 7), ("new 0", "new 0", 1)]
    plain, wider = Chain(transitions), Chain(entrance + transitions)
    exact = ctmc.symbolic_steady_state(plain)
    expected = [float(exact.get(state, 0)) for state in wider.states]
    assert ctmc.steady_state(wider) == pytest.approx(expected, rel=1e-11, abs=0)
    found = ctmc.symbolic_steady_state(wider)
    assert list(found.items()) == [(state, exact.get(state, 0)) for state in wider.states]


def test_an_absorbing_state_takes_everything_whatever_loops_on_the_way():
    chain = Chain([("up", "up", 5), ("up", "dead", 0.5), ("dead", "dead", 1)])
    assert ctmc.steady_state(chain).tolist() == [0, 1]
    assert ctmc.mean_first_passage(chain, "up", "dead") == pytest.approx(2)


@pytest.mark.parametrize("name", ctmc.__all__)
def test_each_export_documents_itself_with_an_example(name):
    export = getattr(ctmc, name)
    assert re.search(r"(Parameters|Attributes)\n +-----.*Examples\n.*>>> ", export.__doc__, re.S)
    for parameter in inspect.signature(export).parameters if inspect.isfunction(export) else ():
        assert re.search(rf"^ +(\w+, \*?)*{parameter}(, .*)?$", export.__doc__, re.M)

"""The derived form, the fast numeric form and the sparse solve are one answer."""

import numpy as np
import pytest
import sympy as sp
from reference_chains import CASES

import ctmc
from strategies import InputError, derive, load_scenario
from strategies.model import paper, refined
from strategies.model.supply import product_form
from strategies.model.supply.chains import OUT, spare_block_chain, spare_tray_chain
from strategies.model.supply.levels import Level, Levels
from strategies.scenario.inputs import Inputs
from strategies.scenario.parts import first_passage_h


def at(expression, **values):
    exact = {
        s: sp.Rational(values[s.name.replace("lambda", "lam")]) for s in expression.free_symbols
    }
    return float(expression.subs(exact).doit().evalf(40))


def costs(**keys):
    scenario = load_scenario("paper", {f"recovery.{key}": value for key, value in keys.items()})
    return Inputs.of(scenario).checkpoints


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
@pytest.mark.parametrize("spares", [0, 1, 4, 8])
def test_spare_tray_passage(spares, discipline):
    formula = derive("spare-tray", spare_trays=spares, discipline=discipline)["T"]
    exact = at(formula, K=36, lam=1 / 20_000, mu=1 / 2)
    fast = first_passage_h(36, spares, np.array(1 / 20_000), np.array(2.0), discipline)
    chain = spare_tray_chain(36, spares, 1 / 20_000, 1 / 2, discipline)
    assert fast == pytest.approx(exact, rel=1e-13)
    assert ctmc.mean_first_passage(chain, 0, OUT) == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize("case", [c for c in CASES if c["kind"] == "first_passage"], ids=str)
def test_reference_passage_times(case):
    p = case["inputs"]
    discipline = p["repair"].replace("indep", "independent")
    rate, expected = 1 / p["mtbf_tray"], pytest.approx(float(case["value"]), rel=case["rtol"])
    assert (
        first_passage_h(p["K"], p["I"], np.array(rate), np.array(p["mttr"]), discipline) == expected
    )
    chain = spare_tray_chain(p["K"], p["I"], rate, 1 / p["mttr"], discipline)
    assert ctmc.mean_first_passage(chain, 0, OUT) == expected


def test_spare_block_steady_state():
    derived, values = derive("spare-block", blocks=6), {"lam": 1 / 500, "mu": 1 / 24, "L": 6}
    exact = [at(derived[f"pi_{n}"], **values) for n in range(7)]
    level = Level(count=6, rate=np.array([1 / 500]), mttr_h=np.array([24.0]))
    for found in (
        [at(derived["pi_n"], n=n, **values) for n in range(7)],
        product_form.distributions(Levels(chains=(level,)), 1)[0],
        ctmc.steady_state(spare_block_chain(6, 1 / 500, 1 / 24)),
    ):
        assert found == pytest.approx(exact, rel=1e-13, abs=0)
    assert at(derived["U"], R=2, **values) == pytest.approx(sum(exact[:3]), rel=1e-13)


@pytest.mark.parametrize("case", [c for c in CASES if c["kind"].startswith("zone")], ids=str)
def test_reference_tails_in_closed_form(case):
    p = case["inputs"]
    level = Level(count=p["L"], rate=np.array([1 / p["mtbf_block"]]), mttr_h=np.array([p["mttr"]]))
    below, above = np.split(product_form.distributions(Levels(chains=(level,)), 1)[0], [p["R"] + 1])
    found = (below if case["kind"] == "zone_up" else above).sum()
    assert found == pytest.approx(float(case["value"]), rel=case["rtol"], abs=0)


@pytest.mark.parametrize(("name", "model"), [("paper", paper), ("refined", refined)])
def test_checkpoint_efficiency_and_best_period(name, model):
    derived = derive("checkpoint", model=name)
    for rate in (1e-7, 1e-3, 0.05, 1.7, 40.0):
        values = {"lam": rate, "T_s": 0.01, "D": 7 / 60}
        fast = np.exp(model.log_efficiency(costs(checkpoint_save="0.01 h"), np.array([rate])))
        assert fast == pytest.approx(at(derived["eta"], T_c=250 / 3600, **values), rel=1e-13)
        free = costs(checkpoint_save="0.01 h", checkpoint_period="optimal")
        best = model.period_h(free, np.array([rate])).item()
        sides = [at(derived["F"], T_c=best * (1 + side * 1e-9), **values) for side in (-1, 1)]
        assert sides[0] * sides[1] < 0


@pytest.mark.parametrize("case", [c for c in CASES if c["kind"].startswith("log")], ids=str)
def test_reference_efficiencies(case):
    rate = np.array([case["inputs"]["rate_per_s"] * 3600])
    found = paper.log_efficiency(costs(), rate).item()
    assert found == pytest.approx(float(case["value"]), rel=case["rtol"])


def test_an_option_of_another_topic_is_refused():
    with pytest.raises(InputError, match="blocks: no part of checkpoint"):
        derive("checkpoint", blocks=3)

"""The derived form, the fast numeric form and the sparse solve are one answer."""

import re
from functools import cache
from itertools import combinations, pairwise

import mpmath
import numpy as np
import pytest
import sympy as sp
from matplotlib.backends.backend_agg import FigureCanvasAgg
from reference_chains import CASES
from scipy import integrate, stats

import ctmc
from strategies import InputError, derive, evaluate, load_scenario, plot
from strategies.model import paper, refined
from strategies.model.supply import product_form
from strategies.model.supply.chains import OUT, spare_block_chain, spare_tray_chain, storm_chain
from strategies.model.supply.levels import Level, Levels
from strategies.scenario.inputs import Inputs
from strategies.scenario.parts import first_passage_h
from strategies.studies.derivations.storm_density import X, beta_parameters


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


storm = cache(lambda: derive("storm", blocks=3))
BLOCKS, TRAYS, TRAY_MTBF, MTTR = 8, 18, 5000, 24
STORMS = [  # Share, hours and factor: from ten minutes to six months.
    (0.02, 1 / 6, 40),
    (0.05, 6, 10),
    (0.1, 48, 6),
    (0.2, 720, 3),
    (0.3, 4380, 8),
]


def storm_rates(share, hours, factor):
    calm = TRAYS / TRAY_MTBF / (1 - share + share * factor)
    return (calm, calm * factor), 1 / MTTR, (share / (1 - share) / hours, 1 / hours)


def joint_shares(zones, *case):
    chain = storm_chain(BLOCKS, *storm_rates(*case), zones=zones)
    return dict(zip(chain.states, ctmc.steady_state(chain), strict=True))


def derived_mean(expression, *case):
    """Integrate an expression in the derived names over x, with the derived formulas alone."""
    (calm, stormy), repair, (onset, end) = storm_rates(*case)
    values = {"lambda_0": calm, "lambda_1": stormy, "mu": repair, "q_0": onset, "q_1": end}
    for _ in range(3):  # Formulas refer to one another by name.
        names = expression.free_symbols - {X}
        expression = expression.xreplace(
            {
                s: sp.Float(values[s.name], 30) if s.name in values else storm()[s.name]
                for s in names
            }
        )
    # Long storms put poles at both ends, so x = 1/(1 + e^−t), with x and 1 − x each kept exact.
    rest = sp.Symbol("rest")
    density = sp.lambdify((X, rest), expression.xreplace({1 - X: rest}), "mpmath")

    def stretched(t):
        x, rest = 1 / (1 + mpmath.exp(-t)), 1 / (1 + mpmath.exp(t))
        return float(density(x, rest) * x * rest)

    ends = [-1e6, -1e4, -300, -30, -6, -3, 0, 3, 30, 300, 1e4, 1e6]
    return sum(integrate.quad(stretched, *e, epsabs=1e-15, epsrel=1e-10)[0] for e in pairwise(ends))


def test_the_derived_densities_are_two_beta_laws():
    for name, a, b in (("g_0", 0.3, 3.5), ("g_1", 1.3, 2.5)):
        found = at(storm()[name], alpha=0.3, beta=2.5, x=0.2)
        assert found == pytest.approx(stats.beta.pdf(0.2, a, b), rel=1e-13)
    assert "in calm is Beta(α, β + 1)" in str(storm())
    assert "storm it is Beta(α + 1, β)" in str(storm())
    with pytest.raises(ValueError, match="not the density of a Beta law"):
        beta_parameters(5 * X * (1 - X))


@pytest.mark.parametrize("case", STORMS, ids=str)
def test_the_derived_density_gives_each_state_of_the_joint_chain(case):
    shares, u = joint_shares(1, *case), sp.Symbol("u")
    for index, regime in enumerate(("calm", "storm")):
        density = sp.Symbol(f"w_{index}") * sp.Symbol(f"g_{index}")
        for down in (0, 2, 5):
            binomial = sp.binomial(BLOCKS, down) * u**down * (1 - u) ** (BLOCKS - down)
            found = derived_mean(density * binomial, *case)
            assert found == pytest.approx(shares[regime, down], rel=1e-9, abs=0)


@pytest.mark.parametrize("zones", [1, 2])
@pytest.mark.parametrize("case", STORMS, ids=str)
def test_blocking_in_storms_equals_that_of_the_joint_chain(case, zones):
    shares, (share, hours, factor) = joint_shares(zones, *case), case
    exact = [sum(p for state, p in shares.items() if max(state[1:]) > r) for r in range(5)]

    def sized(expression):
        sizes = {"L": BLOCKS, "R": 2, "B": zones}
        return expression.subs({s: sizes.get(s.name, s) for s in expression.free_symbols})

    blocked = sized(storm()["P_blocked"].function).subs(sp.Symbol("U"), sized(storm()["U"]).doit())
    assert derived_mean(blocked, *case) == pytest.approx(exact[2], rel=1e-9, abs=0)

    keys = {"cluster.zones": zones, "cluster.racks_per_zone": BLOCKS, "repair.mttr": f"{MTTR} h"}
    keys |= {"cluster.trays_per_rack": TRAYS, "cluster.gpus_per_tray": 4}
    keys |= {"failures.tray_mtbf": f"{TRAY_MTBF} h", "failures.rack_mtbf": "never"}
    keys |= {"failures.storm": {"share": share, "lasts": f"{hours} h", "factor": factor}}
    keys |= {"placement": None, "strategy": [{"block_gpus": 72}]}
    scenario = load_scenario("paper", keys, model="refined")
    found = [evaluate(scenario, reserved_blocks=r).design.blocking_probability for r in range(5)]
    assert found == pytest.approx(exact, rel=1e-9, abs=0)


def test_the_storm_figure_labels_every_state_and_rate_without_overlap():
    figure = plot(storm())
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    texts = figure.axes[0].texts
    assert len(texts) == 2 + 8 + 2 * 6 + 2 * 4  # Regimes, states, steps in a row, and switches.
    boxes = [text.get_window_extent(renderer) for text in [*texts, *figure.texts]]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_page_shows_the_derivative_of_the_whole_flow():
    text = re.sub("<[^>]*>|[\u2061\u2062]", "", storm()._repr_html_())
    assert "∂∂x(-x(λ0+μ)p0(x))=" in text


def test_a_storm_takes_a_limited_number_of_blocks():
    with pytest.raises(InputError, match="blocks = 17: use 1 to 16"):
        derive("storm", blocks=17)

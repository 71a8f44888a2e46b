"""Each phase's shelf and simulated figures, against that phase as a scenario of its own."""

import csv
import io
import math
import re
from html import unescape

import pytest

from strategies import evaluate, load_scenario, simulate, to_dict, to_text, write_report

FACTORS = {"early": 3, "late": 1}
SITE = {
    "model": "refined",
    "placement": None,
    "cluster.zones": 2,
    "cluster.racks_per_zone": 24,
    "strategy": [{"block_gpus": 72}],
    "failures.tray_mtbf": "18000 h",
    "failures.phase": [
        {"name": "early", "lasts": "1 year", "factor": FACTORS["early"]},
        {"name": "late", "lasts": "4 years"},
    ],
    "repair.stock": {"trays": 14, "lead_time": "4 d"},
}


def life(keys=None):
    return load_scenario("paper", SITE | (keys or {}))


def alone(name, keys=None):
    steady = {"failures.phase": None, "failures.tray_mtbf": f"{18000 / FACTORS[name]} h"}
    return life(steady | (keys or {}))


def words(result):
    return " ".join(str(result).split())


def margin(run):
    return run.cett_interval[1] - run.cett


def shelf_row(name):
    repair = evaluate(alone(name)).design.repair
    return (
        f"{name} {repair.empty_shelf_probability:.2%} {repair.mean_on_order:.1f} "
        f"{repair.mean_backorders:.1f}"
    )


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"repair.stock": None},
        {
            "cluster.racks_per_zone": [24, 16],
            "failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 3},
        },
        {"maintenance": {"racks": 1, "lasts": "12 h"}},
    ],
    ids=["stock", "no stock", "storms and unequal zones", "drain"],
)
def test_a_phase_is_simulated_as_it_would_be_alone(keys):
    whole = simulate(life(keys), hours=1e6, seed=3)
    assert [phase.name for phase in whole.phases] == list(FACTORS)
    for index, (phase, hours) in enumerate(zip(whole.phases, (2e5, 8e5), strict=True)):
        own = simulate(alone(phase.name, keys), hours=hours, seed=3 + (index << 32))  # Its stream.
        assert phase.cett == pytest.approx(own.cett)
        assert phase.cett_interval == pytest.approx(own.cett_interval)
        assert phase.blocking_probability == pytest.approx(own.blocking_probability)
        assert phase.analytic_cett == pytest.approx(own.analytic_cett)
        assert phase.analytic_blocking_probability == pytest.approx(own.design.blocking_probability)
        shelves = (phase.empty_shelf_probability, phase.analytic_empty_shelf_probability)
        if own.repair is None:
            assert shelves == (None, None)
            assert "shelf" not in words(whole)
        else:
            expected = [each.empty_shelf_probability for each in (own.repair, own.design.repair)]
            assert shelves == pytest.approx(expected)


def test_the_phases_agree_with_the_model_and_add_up_to_the_life():
    whole = simulate(life(), hours=1e7)
    early, late = whole.phases
    for phase in whole.phases:
        assert abs(phase.cett - phase.analytic_cett) < 2 * margin(phase)
        modelled = phase.analytic_empty_shelf_probability
        assert phase.empty_shelf_probability == pytest.approx(modelled, abs=0.01)
    assert early.empty_shelf_probability > 5 * late.empty_shelf_probability > 0
    assert whole.cett == pytest.approx(0.2 * early.cett + 0.8 * late.cett)
    assert margin(whole) == pytest.approx(math.hypot(0.2 * margin(early), 0.8 * margin(late)))
    blocked = 0.2 * early.blocking_probability + 0.8 * late.blocking_probability
    assert whole.blocking_probability == pytest.approx(blocked)


def test_every_format_has_the_phases_and_none_does_without_them():
    whole = simulate(life(), hours=2e5)
    (record,) = csv.DictReader(io.StringIO(to_text(whole, "csv")))
    for n, (p, data) in enumerate(zip(whole.phases, to_dict(whole)["phases"], strict=True)):
        assert (
            f"{p.name} Kept work (CETT) {p.cett:.2%} ± {margin(p):.2%} {p.analytic_cett:.2%} "
            f"Time the job is blocked {p.blocking_probability:.2%} "
            f"{p.analytic_blocking_probability:.2%} Time the shelf is empty "
            f"{p.empty_shelf_probability:.2%} {p.analytic_empty_shelf_probability:.2%}"
        ) in words(whole)
        assert data["cett_interval"] == list(p.cett_interval)
        assert float(record[f"phases.{n}.empty_shelf_probability"]) == p.empty_shelf_probability
    steady = simulate(alone("late"), hours=2e5)
    assert steady.phases == ()
    assert "phases" not in to_dict(steady)
    assert "phase" not in (str(steady) + to_text(steady, "csv")).lower()


def test_evaluate_shows_the_shelf_of_each_phase():
    said = words(evaluate(life()))
    assert "The shelf in each phase, with a stock of 14 trays" in said
    assert all(shelf_row(name) in said for name in FACTORS)
    assert "Trays on order, on average" not in said
    assert "Trays on order, on average" in words(evaluate(alone("late")))
    assert "each phase" not in words(evaluate(alone("late")))
    assert "shelf" not in words(evaluate(life({"repair.stock": None})))


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    """The words of a report's first page, of the rest as it opens, and of its folded tables."""
    monkeypatch.setattr("strategies.studies.review_maps.MAP_POINTS", 6)
    monkeypatch.setattr("strategies.studies.witness.SIMULATED_FAILURES", 2e5)

    def parts(scenario):
        write_report(scenario, path := tmp_path / "report.html")
        html = re.sub(r"(?s)<(style|script|pre).*?</\1>", "", path.read_text(encoding="utf-8"))
        folds = r"(?s)<details>.*?</details>"
        each = [*re.sub(folds, "", html).split("</header>"), "".join(re.findall(folds, html))]
        return [" ".join(unescape(re.sub("<[^>]+>", " ", part)).split()) for part in each]

    return parts


def test_a_report_shows_the_shelf_of_each_phase_and_no_empty_column(page_of):
    first, rest, folded = page_of(life())
    early = evaluate(alone("early")).design.repair
    assert (
        f"The stock is drawn on most in the early phase, when {early.mean_on_order:.1f} trays are "
        f"on order on average and the shelf is empty {early.empty_shelf_probability:.2%} of"
    ) in first
    assert all(shelf_row(name) in rest for name in FACTORS)
    assert "Each phase, with the 95% interval of its CETT" in folded
    assert "Input Range Held, low" in folded
    assert "Elasticity" not in folded


def test_a_report_with_no_stock_has_no_shelf_and_keeps_its_elasticities(page_of):
    first, rest, folded = page_of(life({"repair.stock": None}))
    assert "shelf" not in first + rest + folded
    assert "Input Elasticity Range Held, low" in folded


def test_the_json_of_a_design_has_each_phase_s_repairs():
    for phase in to_dict(evaluate(life()))["phases"]:
        assert phase["repair"] == pytest.approx(to_dict(evaluate(alone(phase["name"])))["repair"])
    assert "repair" not in to_dict(evaluate(life({"repair.stock": None})))["phases"][0]

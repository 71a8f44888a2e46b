"""What a report recommends, the risks that it names, and what it says of the models."""

import re
from html import unescape

import numpy as np
import pytest
from checks import first_of

import strategies
from strategies import InputError, evaluate, load_scenario, optimize, uncertainty, write_report
from strategies.report import words
from strategies.report.findings import sentences
from strategies.report.page import evidence, summary, trust
from strategies.search.design import schedule_of
from strategies.studies.decision import decide
from strategies.studies.risks import risks
from strategies.studies.sensitivity import for_review
from strategies.studies.witness import witness

SMALL = {"cluster.racks_per_zone": 24, "cluster.zones": 2, "upgrade": None}
SMALL |= {"search": {"block_gpus": [72, 36], "spare_gpus": [0, 4]}}
RANGES = {"failures.tray_mtbf": "3000h..30000h", "repair.mttr": "12h..72h"}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("strategies.studies.review_maps.MAP_POINTS", 8)
    monkeypatch.setattr("strategies.studies.witness.SIMULATED_FAILURES", 2e5)
    monkeypatch.setattr("strategies.studies.uncertainty._DEFAULT_SAMPLES", (128,))


def text_of(path):
    """The words of the first page, and of all the rest."""
    html = re.sub(r"(?s)<(style|script|pre).*?</\1>", "", path.read_text(encoding="utf-8"))
    parts = (unescape(re.sub("<[^>]+>", " ", part)) for part in html.split("</header>"))
    return [" ".join(part.split()) for part in parts]


@pytest.mark.parametrize("seed", first_of(range(120), 5))
def test_the_summary_names_no_design_that_the_evidence_ranks_lower(seed, quick):
    rng = np.random.default_rng(seed)
    low, keys = 10 ** rng.uniform(3, 4.3), dict(SMALL)
    choose = [None, None, "expected", "p5", "regret"][seed % 5]
    keys["failures.tray_mtbf"] = f"{low}h..{low * rng.uniform(2, 10)}h" if seed % 5 else f"{low}h"
    optional = {
        "failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6},
        "failures.phase": [{"lasts": "6 months", "factor": 3}, {"lasts": "4 years"}],
        "spares.backfill_value": 0.2,
        "placement.group_gpus": 288,
        "cluster.racks_per_zone": [24, 13],
    }
    keys |= {key: value for key, value in optional.items() if rng.random() < 0.25}
    scenario = load_scenario("gb200-nvl72", keys)
    decision = decide(optimize(scenario, solver="closed-form"), {}, choose, 0)

    if scenario.ranges:
        ranked = [p.design for p in uncertainty(scenario, choose=choose or "expected").ranking]
    else:
        ranked = optimize(scenario, solver="closed-form").ranking
    assert summary.phrase(ranked[0], scenario) in summary.recommendation(decision, scenario)
    assert summary.phrase(ranked[1], scenario) in summary.rival(decision, scenario)
    assert "better" not in summary.rival(decision, scenario)
    rows = evidence.ranking_table(decision).rows
    assert [row[0] for row in rows[:2]] == [f"1. {ranked[0].label} ★", f"2. {ranked[1].label}"]
    column = {"p5": 2, "regret": 3}.get(choose, 1)
    scores = [float(re.sub("[,%<]", "", row[column])) for row in rows]
    assert scores == sorted(scores, reverse=choose != "regret")


def test_the_reserves_of_zones_and_phases_are_spelt_out():
    life = [{"name": "early", "lasts": "1 y", "factor": 8}, {"name": "late", "lasts": "4 y"}]
    keys = {"cluster.racks_per_zone": [60, 13], "failures.phase": life, "search.spare_gpus": 0}
    result = optimize(load_scenario("gb200-nvl72", SMALL | keys), solver="closed-form")
    (a, b), (c, d) = schedule_of(result.best)
    assert summary.phrase(result.best, result.scenario).endswith(
        f"{a} and {b} spare blocks in the 2 zones in the early phase, then {c} and {d} in the late "
        "phase"
    )


def test_with_ranges_the_whole_page_is_about_the_robust_design(quick, run, tmp_path):
    scenario = load_scenario("gb200-nvl72", SMALL | RANGES)
    robust = uncertainty(scenario, choose="p5").best
    assert schedule_of(robust.design) != schedule_of(optimize(scenario).best)
    (tmp_path / "own.json").write_text(strategies.to_text(optimize(scenario), "json"))
    printed = " ".join(run("report own.json --choose p5").stdout.split())
    first, rest = text_of(tmp_path / "report.html")
    for text in (printed, first):
        assert words.design_phrase(robust.design, scenario) in text
        assert f"{robust.p5_goodput_gpus:,.0f}" in text
    assert f"{robust.design.label} keeps {robust.design.cett:.1%}" in rest
    assert f"the refined model gives {robust.design.cett:.2%}" in rest
    assert "--choose p5 --seed 0" in rest


def test_a_design_that_the_user_names_is_presented_beside_the_best(quick, run, tmp_path):
    run("report paper --block-gpus 72 --spare-gpus 0 --reserved-blocks 19")
    first, rest = text_of(tmp_path / "report.html")
    own = evaluate("paper", block_gpus=72, spare_gpus=0, reserved_blocks=19).design
    assert "You chose 72-GPU blocks with no spare trays and 19 spare blocks" in first
    assert f"a goodput of {own.goodput_gpus:,.0f} GPUs" in first
    lead = optimize("paper").best.goodput_gpus / own.goodput_gpus - 1
    assert f"4 spare blocks per zone: it gives {lead:.1%} more goodput" in first
    assert "breaks the placement rule" in first
    assert "could not be worked out" not in first + rest
    assert "no input is uncertain" in run("report paper --choose p5", code=2).stderr


def test_a_named_design_that_ties_or_breaks_the_rule_is_not_misdescribed():
    def said(groups, **named):
        keys = {"placement.group_gpus": groups, "search": {"block_gpus": 72, "spare_gpus": [0, 4]}}
        result = optimize(load_scenario("gb200-nvl72", SMALL | keys))
        decision = decide(result, named, None, 0)
        rival = summary.rival(decision, result.scenario, len(result.excluded))
        return rival, evidence.ranking_table(decision)

    rival, table = said([288, 144], group_gpus=144, reserved_blocks=4)
    assert table.rows[0][1] == table.rows[1][1]
    assert {row[-1] for row in table.rows} == {"144", "288"}
    assert rival.startswith("An equally good design is")
    assert said(864, reserved_blocks=3)[0].startswith("The best design within the placement rule")
    assert said(288)[0].startswith("Every other strategy was left out")


def test_many_phases_are_given_as_a_span_and_unnamed_ones_by_number():
    def said(*factors):
        life = [{"lasts": "1 y", "factor": factor} for factor in factors]
        keys = {"failures.phase": life, "search": {"block_gpus": 72, "spare_gpus": 0}}
        result = optimize(load_scenario("gb200-nvl72", SMALL | keys), solver="closed-form")
        return summary.phrase(result.best, result.scenario), schedule_of(result.best)

    phrase, (first, last) = said(8, 1)
    assert phrase.endswith(f"{first} spare blocks per zone in phase 1, then {last} in phase 2")
    phrase, (first, *_, last) = said(8, 4, 2, 1)
    assert phrase.endswith(f"{last} to {first} spare blocks per zone, depending on the phase")


def test_a_job_that_keeps_next_to_nothing_is_flagged_and_an_untried_strategy_is_not():
    keys = {"failures.tray_mtbf": "1 h", "search": {"block_gpus": 72, "spare_gpus": [0, 4]}}
    result = evaluate(load_scenario("gb200-nvl72", SMALL | keys), block_gpus=36, spare_gpus=4)
    assert 1e-6 < result.design.cett < 1e-3
    up_front = " ".join(sentences(filter(summary.is_up_front, result.findings), "note"))
    assert "can hardly run" in up_front
    assert "that were tried" not in up_front
    decision = decide(optimize(result.scenario), {}, None, 0)
    assert summary.recommendation(decision, result.scenario).startswith("Even the best hardly runs")
    assert words.money(2.5e200, result.scenario) == "$2.5e+200"
    assert words.money(999.9e6, result.scenario) == "$1.00B"


def test_what_the_user_leaves_out_is_chosen_over_the_ranges(quick):
    scenario = load_scenario("gb200-nvl72", SMALL | RANGES)
    decision = decide(optimize(scenario), {"block_gpus": 36, "spare_gpus": 0}, None, 0)
    (own,) = (p for p in uncertainty(scenario).ranking if p.design.label == "36 (0)")
    assert decision.design == own.design
    fixed = {"block_gpus": 36, "spare_gpus": 0, "reserved_blocks": own.design.reserved_blocks + 1}
    assert decide(optimize(scenario), fixed, None, 0).presented.score < own.expected_goodput_gpus


def test_risks_are_ranked_by_what_evaluate_says_that_they_cost():
    scenario = load_scenario("nvl576")
    design = optimize(scenario).best
    found = risks(for_review(scenario, design, is_best=False))
    changes = {
        "hardware": {
            f"failures.{unit}_mtbf": f"{getattr(scenario.failures, f'{unit}_mtbf') / 2} h"
            for unit in ("tray", "rack")
        },
        "storm": {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}},
    }
    for risk in found:
        there = load_scenario(scenario, changes.get(risk.kind) or {risk.key: f"{risk.value} h"})
        held = evaluate(there, **design.strategy.fields, reserved_blocks=design.reserved_blocks)
        assert risk.lost_gpus == pytest.approx(design.goodput_gpus - held.design.goodput_gpus)
    assert [risk.lost_gpus for risk in found] == sorted((r.lost_gpus for r in found), reverse=True)
    assert found[0].kind == "hardware"
    best_then = optimize(load_scenario(scenario, changes["hardware"])).best
    assert found[0].best_gpus == pytest.approx(best_then.goodput_gpus)


def test_the_closer_model_and_the_reason_for_a_gap_are_computed(monkeypatch):
    monkeypatch.setattr("strategies.studies.witness.SIMULATED_FAILURES", 2e6)

    def judged(scenario):
        found = witness(scenario, optimize(scenario).best, seed=0)
        errors = {name: abs(c - found.simulation.cett) for name, c in found.cett_by_model.items()}
        closer = "paper's" if errors["paper"] < errors["refined"] else "refined"
        assert f"the {closer} model is the closer" in trust.verdict(found)
        return " ".join(trust.disagreement(found))

    assert "shortcuts of the paper's model" in judged(load_scenario("paper"))
    assert judged(load_scenario("paper", model="refined")) == ""
    shapes = {"repair_time": {"shape": "lognormal", "sigma": 1.5}}
    shapes["tray_lifetime"] = {"shape": "weibull", "k": 0.7}
    keys = {"simulation": shapes, "search": {"block_gpus": 72, "spare_gpus": 4}}
    assert "spread of lifetimes and repair times" in judged(load_scenario("gb200-nvl72", keys))


def test_warnings_and_placeholders_are_on_the_first_page_in_words(quick, tmp_path):
    scenario = load_scenario("gb200-nvl72", SMALL | {"repair.crews": 1})
    write_report(scenario, tmp_path / "report.html")
    first, rest = text_of(tmp_path / "report.html")
    assert "inputs are placeholders, for failure rates, repairs, recovery times" in first
    assert "Raise the crews per zone" in first
    assert "The price of a crew is missing or zero" in first
    assert not re.search(r"[a-z]\.[a-z]+_?[a-z]|`", first)
    assert "These are placeholders: tray MTBF" in rest


def test_a_part_that_is_refused_gives_its_reason(tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise InputError("too <large>")

    for study in ("review_maps", "for_review", "witness"):
        monkeypatch.setattr(f"strategies.studies.review.{study}", refuse)
    write_report("paper", tmp_path / "report.html")
    first, rest = text_of(tmp_path / "report.html")
    assert [part.count("could not be worked out: too <large>.") for part in (first, rest)] == [1, 3]
    assert "placeholder" not in first + rest


@pytest.mark.long
def test_a_scenario_beyond_the_paper_has_one_model_and_its_own_formulas(quick, tmp_path):
    keys = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 288}
    keys |= {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}}
    small = {key: value for key, value in SMALL.items() if key != "upgrade"}
    write_report(load_scenario("gb200-nvl72", small | keys), tmp_path / "report.html")
    first, rest = text_of(tmp_path / "report.html")
    assert "on average over storms" in first
    assert "closer" not in rest
    assert "Redundant rack cooling" in rest
    assert "in calm is Beta(α, β + 1)" in rest

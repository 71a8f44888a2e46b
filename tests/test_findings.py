"""Every sentence is a claim: a cause that is named must be the one that takes the goodput."""

import math
import re
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import oracle
import pytest
from checks import first_of
from scipy.stats import binom

import strategies
from strategies import evaluate, load_scenario, optimize, sensitivity, to_text
from strategies.findings import Doubt, Note
from strategies.report import findings as wording
from strategies.studies.simulate import loss_shares

FAULTS = Path(__file__).parent / "reference" / "faults"
SCHEMES = ("synchronous", "elastic", "replica")
DRAWS = 45
BOTH_MTBFS = ("failures.tray_mtbf", "failures.rack_mtbf")


def causes(result):
    return {finding.cause for finding in result.findings}


def draw(scheme, seed):
    """A small cluster with one strategy. Between them, the draws meet every cause."""
    rng = np.random.default_rng([SCHEMES.index(scheme), seed])

    def hours(low, high):
        return f"{math.exp(rng.uniform(math.log(low), math.log(high))):.4g} h"

    def one_of(*options):
        return options[rng.integers(len(options))]

    block, spare = one_of((32, 0), (32, 0), (32, 4), (16, 0), (16, 4))
    racks, slow = int(rng.integers(12, 48)), rng.random() < 0.35
    tables = {
        "cluster": {
            "zones": one_of(1, 2, 4),
            "racks_per_zone": racks,
            "trays_per_rack": 8,
            "gpus_per_tray": 4,
        },
        "failures": {
            "tray_mtbf": hours(300, 2000) if slow else hours(1000, 2e4),
            "rack_mtbf": hours(2000, 5e4),
        },
        "repair": {"mttr": hours(1, 20) if slow else hours(8, 120)},
        "recovery": {
            "checkpoint_period": hours(0.3, 2) if slow else hours(0.05, 0.5),
            "checkpoint_save": hours(1e-4, 0.01),
            "detect": hours(0.005, 0.05),
            "restart": hours(0.5, 2) if slow else hours(0.02, 0.3),
            "scheme": scheme,
        },
        "strategy": [{"block_gpus": block, "spare_gpus": spare, "llm_scale": 1.1}],
    }
    if scheme != "synchronous" or rng.random() < 0.6:
        tables["placement"] = {"group_gpus": (block - spare) * one_of(1, 2, 4, 6)}
    if scheme == "elastic":
        tables["recovery"]["least_share"] = one_of(0.5, 0.9, 0.98)
    if scheme == "replica":
        tables["recovery"] |= {"loss_limit": one_of(0, 1, 3), "stall": hours(0.001, 0.05)}
    if rng.random() < 0.35:
        tables["repair"]["crews"] = one_of(1, 2, 4)
    return load_scenario(tables)


def with_the_same_job(scenario, design, changes):
    """The design's job, neither larger nor smaller, on a cluster with some keys changed."""
    changed = load_scenario(scenario, changes)
    blocks = changed.cluster.racks_per_zone * changed.cluster.rack_gpus // design.block_gpus
    reserved = blocks - (design.blocks_per_zone - design.reserved_blocks)
    return evaluate(changed, **design.strategy._asdict(), reserved_blocks=reserved).design


def gain_from_more_racks(scenario, design, changes=()):
    """The most that buying spare racks adds. Too many scatter the job over more racks."""
    racks = scenario.cluster.racks_per_zone
    larger = [{"cluster.racks_per_zone": math.ceil(racks * factor)} for factor in (1.1, 2)]
    more = [with_the_same_job(scenario, design, keys | dict(changes)) for keys in larger]
    return max(d.goodput_gpus for d in more) - with_the_same_job(scenario, design, {}).goodput_gpus


def scaled(scenario, keys, factor):
    def value(key):
        table, name = key.split(".")
        return getattr(getattr(scenario, table), name)

    return load_scenario(scenario, {key: f"{value(key) * factor!r} h" for key in keys})


def removing_a_shortage_at_half_the_mtbf(scenario, design, finding):
    worse = scaled(scenario, BOTH_MTBFS, 0.5)
    held = with_the_same_job(worse, design, {}).goodput_gpus
    assert finding.evidence["held_goodput_gpus"] == pytest.approx(held, rel=1e-6)
    from_racks = gain_from_more_racks(worse, design)
    if not finding.evidence["limited_by_crews"]:
        return from_racks
    assert from_racks < finding.goodput_gpus / 2
    return gain_from_more_racks(worse, design, {"repair.crews": None})


def removing_a_shortage(scenario, design, finding):
    if scenario.recovery.scheme == "synchronous" and finding.evidence["by_placement"]:
        free = evaluate(load_scenario(scenario, {"placement": None})).design
        assert free.goodput_gpus - design.goodput_gpus > finding.goodput_gpus / 2
    return gain_from_more_racks(scenario, design)


def removing_the_crew_limit(scenario, design, finding):
    unlimited = evaluate(load_scenario(scenario, {"repair.crews": None})).design
    return unlimited.goodput_gpus - design.goodput_gpus


def removing_the_cost_of_interruptions(scenario, design, finding):
    """The goodput, at the design's own rate, of the blocks that free recovery puts to work."""
    free = {f"recovery.{key}": "0 s" for key in ("detect", "restart", "checkpoint_save")}
    free["recovery.checkpoint_period"] = "1 s"
    if scenario.recovery.scheme == "replica":
        free["recovery.stall"] = "0 s"
    result = evaluate(load_scenario(scenario, free))
    assert Note.JOB_TOO_LARGE not in causes(result)
    put_to_work = design.spares_needed - result.design.spares_needed
    return design.goodput_gpus * put_to_work / (design.blocks_per_zone - design.spares_needed)


GAIN_FROM = {
    Note.SPARES_RUN_OUT: removing_a_shortage_at_half_the_mtbf,
    Note.TOO_FEW_SPARES: removing_a_shortage,
    Note.TOO_FEW_CREWS: removing_the_crew_limit,
    Note.JOB_TOO_LARGE: removing_the_cost_of_interruptions,
}


@pytest.mark.parametrize("scheme", first_of(SCHEMES, 1))
def test_removing_a_named_cause_removes_most_of_the_loss(scheme):
    met = Counter()
    for seed in range(DRAWS):
        scenario = draw(scheme, seed)
        result = evaluate(scenario)
        for finding in (f for f in result.findings if f.cause in GAIN_FROM):
            gain = GAIN_FROM[finding.cause](scenario, result.design, finding)
            assert gain > finding.goodput_gpus / 2 > 0, (seed, result.notes)
            met[finding.cause] += 1
    assert all(met[cause] >= 2 for cause in GAIN_FROM), met


def assert_more_racks_undo_every_edge(scenario, result):
    for edge in result.cliff_edges:
        there = scaled(scenario, BOTH_MTBFS if edge.value is None else [edge.key], edge.factor)
        held = with_the_same_job(there, result.design, {}).goodput_gpus
        # At the edge the design keeps 80% of what spares restore, so they would add a quarter.
        crews = {"repair.crews": None} if edge.limited_by_crews else {}
        gain = gain_from_more_racks(there, result.design, crews)
        assert gain > held / 4 / 2, edge


@pytest.mark.parametrize("scheme", first_of(SCHEMES, 1))
def test_more_racks_undo_most_of_the_fall_at_a_cliff_edge(scheme):
    edges = 0
    for seed in range(4):
        result = sensitivity(scenario := draw(scheme, seed))
        assert_more_racks_undo_every_edge(scenario, result)
        edges += len(result.cliff_edges)
    assert edges >= 4


def test_every_cause_has_one_wording():
    worded = Counter([*wording.TEMPLATES, *wording._COMPOSED, *wording.OUTSIDE_THE_RANGE])
    worded.update([Note.TOO_FEW_SPARES, Doubt.STRAINED_PIPELINE])  # Strategies share a sentence.
    assert worded == Counter([*Note, *Doubt])


def test_a_cliff_that_spare_racks_would_not_mend_is_blamed_on_the_crews():
    scenario = load_scenario("paper", {"repair.crews": 14, "placement": None}, model="refined")
    result = evaluate(scenario, block_gpus=72, spare_gpus=0)
    assert "its crews cannot keep up" in result.notes[0]
    assert "spare blocks run out" not in result.notes[0]
    # At half the MTBF the job's own trays fail faster than 14 crews can repair them.
    assert result.design.job_gpus / 4 / 2 / 10_000 > 14 / 24


def test_placement_is_not_blamed_for_a_reserve_that_the_user_chose():
    result = evaluate("paper", block_gpus=72, spare_gpus=0, reserved_blocks=0)
    assert "This design has fewer spare blocks than needed: 72 (0) has 0 of 22." in result.notes


def test_spares_are_not_said_to_run_out_where_the_job_is_never_blocked():
    scenario = load_scenario("paper", {"failures.tray_mtbf": "1500 h", "placement": None})
    result = sensitivity(scenario)
    block_mtbf = 1 / (1 / oracle.passage(36, 4, 750, 24, "batch") + 1 / 5000)
    assert binom.sf(result.design.reserved_blocks, 256, 24 / (block_mtbf + 24)) < 1e-30
    assert result.cliff is None
    assert result.cliff_edges
    assert not any(1 / 5 < edge.factor < 5 for edge in result.cliff_edges)
    assert_more_racks_undo_every_edge(scenario, result)


def test_an_elastic_job_that_is_never_blocked_is_told_of_its_interruptions():
    result = evaluate(FAULTS / "elastic_false_cliff.toml")
    assert result.design.blocking_probability < 1e-9
    assert Note.JOB_TOO_LARGE in causes(result)
    assert not causes(result) & {Note.SPARES_RUN_OUT, Note.TOO_FEW_SPARES}


@pytest.mark.parametrize("mtbf", ["300 h", "1000 h", "20000 h"])
def test_nothing_is_said_to_fall_or_rise_by_a_negative_amount(mtbf):
    result = sensitivity(load_scenario("paper", {"failures.tray_mtbf": mtbf}))
    assert not re.search(r"by\s+[-−]", to_text(result))
    assert all(edge.factor < 1 for edge in result.cliff_edges if "mtbf" in edge.key.lower())


def test_an_input_left_at_its_default_has_a_row():
    tutorial = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    tables = tomllib.loads(re.search(r"```toml\n(.*?)```", tutorial, re.S)[1])
    assert "alpha" not in tables["performance"]["llm"]
    result = sensitivity(tables)
    working, alpha = result.design.block_gpus - result.design.spare_gpus, 0.205
    slope = alpha * (15 / (1 + 15 * alpha) - (working - 1) / (1 + (working - 1) * alpha))
    assert next(iter(result.elasticities)) == "performance.llm.alpha"
    assert result.elasticities["performance.llm.alpha"] == pytest.approx(slope, rel=1e-6)
    assert "performance.llm.alpha" in [swing.key for swing in result.tornado]


def test_the_spares_needed_are_those_of_the_scenarios_own_scheme():
    path = FAULTS / "replica_spares_needed.toml"
    cetts = [evaluate(path, reserved_blocks=reserved).design.cett for reserved in range(12)]
    assert optimize(path).best.spares_needed == np.argmax(cetts) == 4


def test_uncertainty_gives_each_strategys_chance_once_resized():
    rivals = [
        {"block_gpus": 72, "spare_gpus": 0, "hardware_scale": 1, "llm_scale": 1.18},
        {"block_gpus": 72, "spare_gpus": 8, "hardware_scale": 1.034, "llm_scale": 1.17},
    ]
    fixed = load_scenario("paper", {"strategy": rivals, "placement": None})
    wins = [
        np.argmax(
            [
                oracle.cett_by_reserve(there, 72, s["spare_gpus"]).max()
                * s["hardware_scale"]
                * s["llm_scale"]
                for s in rivals
            ]
        )
        for level in (np.arange(100) + 0.5) / 100
        for there in [load_scenario(fixed, {"failures.tray_mtbf": f"{4000 * 20**level} h"})]
    ]
    uncertain = load_scenario(fixed, {"failures.tray_mtbf": "4000 h .. 80000 h"})
    result = strategies.uncertainty(uncertain, samples=512)
    chances = {p.design.spare_gpus: p.strategy_chance_best for p in result.ranking}
    assert 0.3 < np.mean(wins) < 0.7
    assert chances == pytest.approx({8: np.mean(wins), 0: 1 - np.mean(wins)}, abs=0.01)
    text = " ".join(to_text(result).split())
    assert "Best as sized is" in text
    assert "Best if resized is" in text


@pytest.mark.parametrize(("crews", "costly"), [(12, False), (8, False), (2, True)])
def test_crews_are_blamed_by_their_effect_and_not_for_being_busy(crews, costly):
    keys = {"strategy": [{"block_gpus": 72, "spare_gpus": 8}], "repair.crews": crews}
    limited = optimize(load_scenario("paper", keys, model="refined"))
    unlimited = optimize(load_scenario(limited.scenario, {"repair.crews": None}))
    assert limited.best.crew_utilisation > 0.8
    assert (limited.best.goodput_gpus < 0.99 * unlimited.best.goodput_gpus) == costly
    assert (Note.TOO_FEW_CREWS in causes(limited)) == costly


@pytest.mark.long
def test_the_report_of_the_starter_says_that_its_inputs_are_placeholders(tmp_path):
    few = {"cluster.racks_per_zone": 8, "search": None, "strategy": [{"block_gpus": 72}]}
    strategies.write_report(load_scenario("starter", few), tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert re.search(r"\bplaceholders\b(?! =)", page)


def test_cost_gives_the_price_of_a_real_gpu_hour_beside_that_of_goodput():
    keys = {"cost.gpu_price": 43_800, "cost.lifetime": "5 years", "cluster.gpu_speed": 3}
    result = strategies.cost(load_scenario("paper", keys))  # Any GPU-hour costs exactly 1.
    assert result.cost_per_goodput_gpu_hour < 1
    assert result.cost_per_kept_gpu_hour == pytest.approx(1 / result.design.cett)
    text = " ".join(to_text(result).split())
    assert f"kept work costs ${1 / result.design.cett:.2f}" in text
    assert f"scales multiply to {3 * 1.034 * 1.17:.3f}" in text


@pytest.mark.parametrize(("k", "said"), [(0.5, True), (1.5, False)])
def test_a_falling_hazard_is_not_taken_for_infant_mortality(k, said):
    keys = {"simulation.tray_lifetime": {"shape": "weibull", "k": k}}
    result = strategies.simulate(load_scenario("paper", keys), hours=2000)
    assert any("failures.phase" in note for note in result.notes) == said


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_simulated_loss_is_copied_from_the_model(scheme):
    result = strategies.simulate(draw(scheme, 1), hours=20_000)
    counted = {"spare_trays", "spare_blocks", "stranded_blocks"}
    timed = {name: share for name, share in result.losses.items() if name not in counted and share}
    assert len(timed) >= 3
    assert all(share != result.design.losses[name] for name, share in timed.items())
    assert loss_shares(result.design, {"kept": 0.5, "blocked": 0.1}).keys() <= {
        *counted,
        "blocked",
        "lost_work",
    }

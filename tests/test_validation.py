import json
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from checks import first_of

import strategies
from ctmc import Chain, steady_state
from strategies import (
    InputError,
    evaluate,
    load_scenario,
    optimize,
    presets,
    simulate,
    to_dict,
    validate,
)
from strategies.model.supply.levels import Level
from strategies.model.workloads.synchronous import Synchronous
from strategies.scenario.inputs import StormInputs
from strategies.search import validity
from strategies.search.estimates import storms, strikes
from strategies.studies.validation import draws
from strategies.studies.validation.cases import CASES, Case
from strategies.studies.validation.checks import check

# These are blocked so often, or queue so long, that a short simulation could not fail them.
SLOW = ("few spares", "too few spares", "2 crews", "10 crews", "70% automatic repairs")
SLOW += ("elastic to 97%, groups of 576", "rack MTBF 300 h")
OUTSIDE = (
    "rack MTBF 1,000 h",
    "a storm and the whole pipeline, no spare trays",
    "replicas, 2 lost at most",
    "replicas, 3 lost at most, rack MTBF 1,000 h",
)
INSIDE = [case for case in CASES if case.change not in SLOW + OUTSIDE]
DRAWN = 30


def refined(keys):
    return load_scenario("paper", keys, model="refined")


def small(zones, racks):
    return {"cluster.zones": zones, "cluster.racks_per_zone": racks, "placement": None}


def assert_within_tolerance(result):
    """With no warning to excuse it, and from a simulation that is sharp enough to tell."""
    assert result.doubts == ()
    assert result.sampling_allowance < 2 * result.tolerance
    assert abs(result.refined_error) <= result.tolerance + result.sampling_allowance
    assert result.passed


@pytest.mark.parametrize(
    "case",
    first_of(INSIDE[::6] + [c for c in INSIDE if c not in INSIDE[::6]], len(INSIDE[::6])),
    ids=lambda c: f"{c.change} {c.block_gpus}",
)
def test_the_chosen_designs_are_within_their_tolerance(case):
    assert_within_tolerance(check(case.trial(), seed=0, failures=2e6))


@pytest.mark.parametrize("name", OUTSIDE)
def test_the_chosen_designs_that_warn_are_within_twice_the_size_that_they_state(name):
    (case,) = (case for case in CASES if case.change == name)
    result = check(case.trial(), seed=0, failures=2e6)
    assert result.doubts
    assert abs(result.refined_error) <= 2 * result.estimated_error


@pytest.mark.parametrize("index", first_of(range(DRAWN), 10))
def test_drawn_designs_are_within_their_tolerance_or_the_size_that_they_warn_of(index):
    result = check(draws.draw(0, index), seed=0, failures=3e6, among=DRAWN)
    if result.doubts == ("strained_pipeline",):  # It states no size, so the tolerance still holds.
        assert abs(result.refined_error) <= result.tolerance + result.sampling_allowance
    elif result.doubts:
        assert abs(result.refined_error) <= 2 * result.estimated_error + result.sampling_allowance
        assert result.sampling_allowance < 2 * result.estimated_error
    else:
        assert_within_tolerance(result)


STORM = {"share": 0.1, "lasts": "48 h", "factor": 6}
BRIEF_STORM = {"share": 0.1, "lasts": "30 min", "factor": 20}
QUICK = {"share": 0.6, "mttr": "10 min"}
WORN = small(1, 8) | {"failures.tray_mtbf": "3000 h", "repair.mttr": "48 h"}
WORN |= {"repair.discipline": "single"}
BACKLOG = small(8, 48) | {"failures.storm": STORM | {"lasts": "150 h", "factor": 8}}
BACKLOG |= {"failures.tray_mtbf": "100000 h", "failures.rack_mtbf": "never", "repair.crews": 1}
BRIEF = small(4, 256) | {"failures.storm": BRIEF_STORM, "recovery.restart": "15 min"}
FEW_REPLICAS = {"recovery.scheme": "replica", "recovery.loss_limit": 3, "recovery.stall": "5 s"}
FEW_REPLICAS |= {"failures.rack_mtbf": "1000 h"}
ONE_CAUSE = {
    "domain_clustering": Case("racks", 18, 0, 128, {"failures.rack_mtbf": "1000 h"}),
    "group_recovery": Case("spread", 18, 0, 128, FEW_REPLICAS),
    "storm_repairs": Case("backlog", 72, 0, 3, BACKLOG | small(32, 24)),
    "short_storms": Case("brief", 72, 0, 40, BRIEF),
}


@pytest.mark.parametrize("cause", ONE_CAUSE)
def test_a_warning_names_the_cause_and_the_size_of_the_error(cause):
    result = check(ONE_CAUSE[cause].trial(), seed=0, failures=2e6)
    assert result.doubts == (cause,)
    assert abs(result.refined_error) > result.tolerance
    assert 0.5 < result.estimated_error / abs(result.refined_error) < 2


def test_single_visits_with_automatic_repairs_are_within_tolerance():
    case = Case("mix", 72, 4, 0, WORN | {"repair.automatic": QUICK})
    assert_within_tolerance(check(case.trial(), seed=0, failures=2e6))


def test_a_backlog_that_outlasts_a_storm_is_within_tolerance_with_a_larger_reserve():
    result = check(Case("backlog", 72, 0, 8, BACKLOG).trial(), seed=0, failures=2e6)
    assert abs(result.refined_error) + result.half_width < result.tolerance


def test_a_warning_states_its_size():
    result = evaluate(refined({"failures.rack_mtbf": "300 h"}), block_gpus=18, spare_gpus=0)
    (finding,) = (f for f in result.findings if f.severity == "warning")
    error = finding.evidence["estimated_error"]
    assert finding.goodput_gpus == pytest.approx(error * result.design.goodput_gpus)
    assert f"{error:.1%} ({finding.goodput_gpus:,.0f} GPUs) for 18 (0)" in result.warnings[0]


@pytest.mark.parametrize(("rack_mtbf", "simulated"), [("1000 h", 0.0065), ("300 h", 0.0431)])
def test_the_clustering_estimate_matches_long_simulations(rack_mtbf, simulated):
    named = {"block_gpus": 18, "spare_gpus": 0, "reserved_blocks": 128}
    design = evaluate(refined({"failures.rack_mtbf": rack_mtbf}), **named).design
    assert validity.estimated_error(design) == pytest.approx(simulated, rel=0.15)


@pytest.mark.parametrize(
    "keys",
    [
        {"repair.crews": 10},
        {"repair.crews": 4, "repair.automatic": QUICK},
        {"failures.rack_mtbf": "300 h"},
        {"failures.domain": [{"racks": "zone", "mtbf": "100 h", "mttr": "10 h"}]},
    ],
)
@pytest.mark.parametrize("reserved", [8, 64])
def test_an_exact_design_has_no_estimated_error(keys, reserved):
    named = {"block_gpus": 72, "spare_gpus": 0, "reserved_blocks": reserved}
    result = evaluate(refined(keys | {"placement": None}), **named)
    assert (validity.estimated_error(result.design), result.warnings) == (0, ())


@pytest.mark.parametrize("preset", presets())
def test_the_presets_are_inside_the_range(preset):
    assert validity.doubts(optimize(preset).ranking) == []


def test_the_papers_model_warns_by_its_gap_to_the_refined_one():
    keys, named = {"failures.rack_mtbf": "1000 h"}, {"block_gpus": 18, "spare_gpus": 0}
    paper = evaluate(load_scenario("paper", keys), **named, reserved_blocks=128)
    better = evaluate(refined(keys), **named, reserved_blocks=128).design
    (finding,) = validity.doubts([paper.design])
    assert finding.goodput_gpus == pytest.approx(better.goodput_gpus - paper.design.goodput_gpus)


def test_the_queue_of_tickets_in_storms_matches_its_full_chain():
    blocks, crews, mttr, rates, leaving = 12, 2, 10.0, (0.005, 0.06), (1 / 120, 1 / 30)
    moves = [((r, n), (1 - r, n), leaving[r]) for r in (0, 1) for n in range(blocks + 1)]
    for r, n in np.ndindex(2, blocks):
        moves += [((r, n), (r, n + 1), (blocks - n) * rates[r])]
        moves += [((r, n + 1), (r, n), min(n + 1, crews) / mttr)]
    exact = steady_state(Chain(moves, states=list(np.ndindex(2, blocks + 1))))
    calm, stormy = (
        Level(count=blocks, rate=np.array([r]), mttr_h=np.array([mttr]), crews=crews) for r in rates
    )
    storm = StormInputs(share=np.array([0.2]), lasts_h=np.array([30.0]), factor=np.array([12.0]))
    joint = exact.reshape(2, -1)
    assert storms._tickets(calm, stormy, storm) == pytest.approx(joint / joint.sum(axis=1)[:, None])


def test_a_backlog_that_outlasts_its_storm_is_within_one_percent():
    """It matters when the job is blocked as well as how long, since calm hours are worth more."""
    keys = {
        "cluster": {"zones": 1, "racks_per_zone": 960, "trays_per_rack": 4, "gpus_per_tray": 8},
        "failures.tray_mtbf": "5560 h",
        "failures.storm": {"share": 0.063, "lasts": "54 h", "factor": 15},
        "repair": {"mttr": "40 min", "crews": 1},
        "recovery.restart": "30 min",
        "strategy": [{"block_gpus": 8}],
        "placement": None,
    }
    scenario = strategies.load_scenario("paper", keys, model="refined")
    run = strategies.simulate(scenario, reserved_blocks=210, hours=1e6)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.01)


def test_the_groups_that_a_domain_strikes_match_every_choice_of_its_blocks():
    owners = [0, 0, 0, 1, 1, 1, 2, 2, 2, None, None]
    struck = np.array([len(set(some) - {None}) for some in combinations(owners, 4)])
    expected = [(struck > n).mean() for n in range(3)]
    assert strikes._more_struck_than(4, 11, 3, 3) == pytest.approx(expected)


def test_warnings_load_no_slow_library():
    keys = {"failures.rack_mtbf": "900 h", "repair.discipline": "single"}
    keys |= {"repair.automatic": QUICK, "failures.storm": STORM}
    code = (
        f"import sys, strategies as s; r = s.optimize(s.load_scenario('paper', {keys}, "
        "model='refined')); print(bool(r.warnings), {'numba', 'scipy.stats'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "True set()\n"


def test_a_model_that_is_two_percent_out_fails(monkeypatch):
    right = Synchronous.operate

    def wrong(*arguments):
        budget = right(*arguments)
        return replace(budget, kept=0.98 * budget.kept)

    monkeypatch.setattr(Synchronous, "operate", wrong)
    result = validate(random=8, failures=5e5)
    assert not result.passed
    assert "past its tolerance" in str(result)
    assert "gave no warning" in str(result)


@pytest.mark.long
def test_the_draw_reaches_every_feature_and_size():
    trials = [draws.draw(1, index) for index in range(50)]
    names = {feature.__name__.replace("_", " ") for feature in draws._FEATURES}
    assert {feature for trial in trials for feature in trial.features} == names
    gpus = [trial.scenario.cluster.gpus for trial in trials]
    assert 16 <= min(gpus) < 100 and 100_000 < max(gpus) <= 150_000


def test_a_new_feature_changes_only_the_scenarios_that_it_joins(monkeypatch):
    def faster_gpus(scenario, rng):
        return {"cluster.gpu_speed": rng.uniform(1, 2)}

    before = [draws.draw(2, index) for index in range(8)]
    monkeypatch.setattr(draws, "_FEATURES", {faster_gpus: 0.5, **draws._FEATURES})
    after = [draws.draw(2, index).scenario for index in range(8)]
    assert 0 < sum(scenario.cluster.gpu_speed is None for scenario in after) < 8
    without = [load_scenario(scenario, {"cluster.gpu_speed": None}) for scenario in after]
    assert without == [trial.scenario for trial in before]


def test_a_check_can_be_repeated_from_its_json(run_json, tmp_path):
    data = run_json("validate --random 3 --failures 1e5 --seed 4 --workers 1")
    assert data == json.loads(
        json.dumps(to_dict(validate(random=3, failures=1e5, seed=4, workers=2)))
    )
    for entry in data["checks"]:
        (file := tmp_path / "check.json").write_text(json.dumps(entry))
        run = {key: entry[key] for key in ("reserved_blocks", "seed", "hours")}
        assert simulate(file, **run).cett == entry["simulated_cett"]


@pytest.mark.parametrize(
    "options", [{"random": 0}, {"random": 2.5}, {"seed": -1}, {"workers": 0}, {"failures": 1}]
)
def test_bad_requests_name_the_argument(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} = "):
        validate(**options)

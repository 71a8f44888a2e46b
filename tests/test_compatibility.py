"""What has been released keeps working. Add to these lists; never take from them."""

import dataclasses
import json
from pathlib import Path

import ctmc
import strategies
from strategies.report.export import flat

SAVED = Path(__file__).parent / "reference"
EXPORTS = {
    strategies: """
        Comparison Costs Derivation Design Evaluation Finding Fit InputError Ledger Plan Ranking
        RegionMap Replay Scenario Sensitivity Simulation Sizing SpareCount Sweep Uncertainty
        Validation compare cost derive evaluate fewest_spares fit init_scenario load_scenario
        map_regions optimize plan plot presets read_ledger replay sensitivity simulate size sweep
        to_dict to_text uncertainty validate write_fitted_scenario write_report
        write_simulated_ledger""",
    ctmc: """
        Chain ChainError Structure mean_first_passage steady_state structure
        symbolic_first_passage symbolic_steady_state
        PeriodicState periodic_steady_state transient transient_mean""",
}


def test_the_exports_are_those_that_were_meant():
    for package, names in EXPORTS.items():
        assert sorted(package.__all__) == sorted(names.split())
        assert all(getattr(package, name).__doc__ for name in package.__all__)


def test_files_of_format_version_1_open_whole_and_give_the_same_keys():
    saved = json.loads((SAVED / "result_v1.json").read_text())
    for name in ("scenario_v1.toml", "result_v1.json"):
        today = strategies.to_dict(strategies.optimize(SAVED / name))
        assert flat(saved["scenario"]).items() <= flat(today["scenario"]).items()
        assert saved.keys() <= today.keys()
        assert flat(saved["ranking"][0]).keys() <= flat(today["ranking"][0]).keys()


def test_notes_and_warnings_are_still_fields_of_a_result():
    result = strategies.optimize(strategies.load_scenario("paper", {"placement": None}))
    saved = dataclasses.asdict(result)
    assert saved["notes"] == (saved["cliff"]["sentence"],)
    assert (saved["warnings"], saved["assumptions"]) == ((), result.assumptions)
    assert dataclasses.replace(result, notes=("mine",)).notes == ("mine",)

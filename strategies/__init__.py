"""Decide how to spare an AI training cluster.

>>> import strategies
>>> best = strategies.optimize("paper").best
>>> best.label, best.reserved_blocks, round(best.goodput_gpus)
('72 (8)', 4, 61136)

The names here are the whole public interface. Each is imported on first use, so that a command
loads only the libraries that it needs.
"""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from strategies.result import Result as _Result
from strategies.version import VERSION

__version__ = VERSION
_Result._presenter = partial(import_module, "strategies.report.present")

_EXPORTS = {
    "errors": ("InputError",),
    "findings": ("Finding",),
    "ledger.reading": ("read_ledger",),
    "ledger.records": ("Ledger",),
    "report.page": ("write_report",),
    "report.present": ("plot", "to_dict", "to_text"),
    "scenario.loading": ("init_scenario", "load_scenario", "presets"),
    "scenario.schema": ("Scenario",),
    "search.design": ("Design",),
    "search.optimize": ("Evaluation", "Ranking", "evaluate", "optimize"),
    "search.regions": ("RegionMap", "map_regions"),
    "studies.compare": ("Comparison", "compare"),
    "studies.cost": ("Costs", "cost"),
    "studies.derivations.derive": ("Derivation", "derive"),
    "studies.fewest_spares": ("SpareCount", "fewest_spares"),
    "studies.plan": ("Plan", "plan"),
    "studies.records.fit": ("Fit", "fit"),
    "studies.records.fitted_scenario": ("write_fitted_scenario",),
    "studies.records.replay": ("Replay", "replay"),
    "studies.sensitivity": ("Sensitivity", "sensitivity"),
    "studies.simulate": ("Simulation", "simulate"),
    "studies.simulated_history": ("write_simulated_ledger",),
    "studies.size": ("Sizing", "size"),
    "studies.sweep": ("Sweep", "sweep"),
    "studies.uncertainty": ("Uncertainty", "uncertainty"),
    "studies.validation": ("Validation", "validate"),
}

if TYPE_CHECKING:
    from strategies.errors import InputError as InputError
    from strategies.findings import Finding as Finding
    from strategies.ledger.reading import read_ledger as read_ledger
    from strategies.ledger.records import Ledger as Ledger
    from strategies.report.page import write_report as write_report
    from strategies.report.present import plot as plot
    from strategies.report.present import to_dict as to_dict
    from strategies.report.present import to_text as to_text
    from strategies.scenario.loading import init_scenario as init_scenario
    from strategies.scenario.loading import load_scenario as load_scenario
    from strategies.scenario.loading import presets as presets
    from strategies.scenario.schema import Scenario as Scenario
    from strategies.search.design import Design as Design
    from strategies.search.optimize import Evaluation as Evaluation
    from strategies.search.optimize import Ranking as Ranking
    from strategies.search.optimize import evaluate as evaluate
    from strategies.search.optimize import optimize as optimize
    from strategies.search.regions import RegionMap as RegionMap
    from strategies.search.regions import map_regions as map_regions
    from strategies.studies.compare import Comparison as Comparison
    from strategies.studies.compare import compare as compare
    from strategies.studies.cost import Costs as Costs
    from strategies.studies.cost import cost as cost
    from strategies.studies.derivations.derive import Derivation as Derivation
    from strategies.studies.derivations.derive import derive as derive
    from strategies.studies.fewest_spares import SpareCount as SpareCount
    from strategies.studies.fewest_spares import fewest_spares as fewest_spares
    from strategies.studies.plan import Plan as Plan
    from strategies.studies.plan import plan as plan
    from strategies.studies.records.fit import Fit as Fit
    from strategies.studies.records.fit import fit as fit
    from strategies.studies.records.fitted_scenario import (
        write_fitted_scenario as write_fitted_scenario,
    )
    from strategies.studies.records.replay import Replay as Replay
    from strategies.studies.records.replay import replay as replay
    from strategies.studies.sensitivity import Sensitivity as Sensitivity
    from strategies.studies.sensitivity import sensitivity as sensitivity
    from strategies.studies.simulate import Simulation as Simulation
    from strategies.studies.simulate import simulate as simulate
    from strategies.studies.simulated_history import (
        write_simulated_ledger as write_simulated_ledger,
    )
    from strategies.studies.size import Sizing as Sizing
    from strategies.studies.size import size as size
    from strategies.studies.sweep import Sweep as Sweep
    from strategies.studies.sweep import sweep as sweep
    from strategies.studies.uncertainty import Uncertainty as Uncertainty
    from strategies.studies.uncertainty import uncertainty as uncertainty
    from strategies.studies.validation import Validation as Validation
    from strategies.studies.validation import validate as validate
else:
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

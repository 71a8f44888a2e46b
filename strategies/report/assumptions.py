"""What the numbers of a scenario rest on, in words."""

from __future__ import annotations

from strategies.model.workloads import workload_named
from strategies.scenario.schema import Scenario

_MODELS = {
    "paper": (
        "The paper's model: blocks fail independently even within a rack, and nothing fails "
        "during a save or a recovery. `--model refined` drops these shortcuts."
    ),
    "refined": "The refined model: a rack fails as a whole, and failures strike at any moment.",
}


def of_scenario(scenario: Scenario) -> list[str]:
    crews = scenario.repair.crews
    queue = f"tray tickets queue for {crews:,} crews a zone" if crews else "no repair waits"
    found = [
        _MODELS[scenario.model],
        f"Failures are independent and at constant rates, idle spares fail too, and {queue}.",
        workload_named(scenario.recovery.scheme).assumption,
    ]
    if scenario.repair.automatic and scenario.repair.rack_mttr is None:
        found.append("Racks are never repaired automatically: they take repair.mttr, a ticket's.")
    if scenario.simulation:
        found.append("Times are exponential here; only `sparing simulate` uses [simulation].")
    formulas = scenario.performance
    if formulas and formulas.llm and formulas.llm.measured:
        found.append("LLM scales between measured sizes are interpolated in the log of the size.")
    if formulas and (formulas.hardware or (formulas.llm and not formulas.llm.measured)):
        found.append(
            "The [performance] formulas and their default constants are our fit to the published "
            "example, not measurements of your model."
        )
    return found

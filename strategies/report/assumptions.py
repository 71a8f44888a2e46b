"""What the numbers of a scenario rest on, in words."""

from __future__ import annotations

from strategies.model.workloads import workload_named
from strategies.scenario.schema import Scenario
from strategies.scenario.units import short_duration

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
    storm, phases = scenario.failures.storm, scenario.failures.phase
    rates = "rates that change only as said below" if storm or phases else "constant rates"
    found = [
        _MODELS[scenario.model],
        f"Failures are independent and at {rates}, idle spares fail too, and {queue}.",
        workload_named(scenario.recovery.scheme).assumption,
    ]
    if storm:
        found.append(
            f"For {100 * storm.share:.3g}% of the time, in storms "
            f"of {short_duration(storm.lasts)} "
            f"on average, trays in every zone fail {storm.factor:,.4g} times as often as in calm. "
            "The tray MTBF is the mean over both, and the job keeps its size through a storm."
        )
    if phases:
        found.append(
            "Each phase is a steady state, with the tray MTBF divided by its factor. "
            "The strategy and the group size are for life, and each "
            "phase has its own reserve unless one is given. CETT, blocking, losses and goodput are "
            "means over the life; other figures are for the longest phase."
        )
    if scenario.repair.automatic and scenario.repair.rack_mttr is None:
        found.append("Racks are never repaired automatically: they take repair.mttr, a ticket's.")
    if scenario.simulation and scenario.simulation.given:
        found.append("Times are exponential here; only `sparing simulate` uses [simulation].")
    if scenario.simulation and scenario.simulation.resize:
        found.append(
            "The model's job has a fixed size; only `sparing simulate` and `sparing replay` use "
            "[simulation.resize]."
        )
    formulas = scenario.performance
    if formulas and formulas.llm and formulas.llm.measured:
        found.append("LLM scales between measured sizes are interpolated in the log of the size.")
    if formulas and (formulas.hardware or (formulas.llm and not formulas.llm.measured)):
        found.append(
            "The [performance] formulas and their default constants are our fit to the published "
            "example, not measurements of your model."
        )
    return found

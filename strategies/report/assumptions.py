"""What the numbers of a scenario rest on, in words."""

from __future__ import annotations

from strategies.model.workloads import workload_named
from strategies.report import words
from strategies.report.document import clean
from strategies.scenario.candidates import has_degraded
from strategies.scenario.fields import Kind
from strategies.scenario.hours import ALWAYS, parse_week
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
    storm, phases = scenario.failures.storm, scenario.failures.phase
    rates = "rates that change only as said below" if storm or phases else "constant rates"
    found = [
        _MODELS[scenario.model],
        f"Failures are independent and at {rates}, idle spares fail too, and {_waits(scenario)}.",
        workload_named(scenario.recovery.scheme).assumption,
        *_of_repairs(scenario),
        *_of_restarts(scenario),
        *_of_latent_faults(scenario),
        *_of_degraded_blocks(scenario),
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


def _of_restarts(scenario: Scenario) -> list[str]:
    recovery, found = scenario.recovery, []
    if isinstance(recovery.restart, dict):
        size = "the job's full size" if recovery.needs.rolls_back else "the size of one replica"
        found.append(f"The restart is that of {size}, interpolated in the logarithm of its GPUs.")
    if scenario.backfill_value:
        found.append(
            "Other work runs on every reserved block that is up, and each of its working GPUs is "
            f"worth {scenario.backfill_value:g} of a GPU of goodput. Designs are chosen by their "
            "value, which is goodput plus that."
        )
    if scenario.spares and scenario.spares.swap_time:
        found.append(
            f"A restart takes {short_duration(scenario.spares.swap_time)} longer whenever the job "
            "loses a block or takes one in, but not after a software fault or for a spare tray."
        )
    return found


def _of_latent_faults(scenario: Scenario) -> list[str]:
    failures, found = scenario.failures, []
    if slow := failures.slow:
        found.append(
            f"A slow tray holds the whole job to {100 * slow.speed:.3g}% of its speed until it is "
            f"found, after {short_duration(slow.found_after)} on average. It is then a failed tray."
        )
    if silent := failures.silent:
        found.append(
            f"A silently corrupt tray is found after {short_duration(silent.found_after)} on "
            "average, and is then a failed tray. The job goes back to its last clean checkpoint, "
            "which is taken to be still there."
        )
    if found and (failures.storm or failures.phase):
        found.append("The rates of those trays change over time as that of all other trays does.")
    return found


def _of_degraded_blocks(scenario: Scenario) -> list[str]:
    if not has_degraded(scenario):
        return []
    overhead = scenario.performance and scenario.performance.degraded_overhead
    less = f"less {100 * overhead:.3g}% while" if overhead else "with no overhead even while"
    return [
        f"A degraded block works in proportion to its sound trays, {less} any is missing, and "
        "does not hold up the others. A repaired tray rejoins at the next restart."
    ]


def _hours(scenario: Scenario) -> str | None:
    """The working hours as they were written, unless crews always work."""
    hours = scenario.repair.hours
    return clean(hours) if isinstance(hours, str) and parse_week(hours) != ALWAYS else None


def _waits(scenario: Scenario) -> str:
    crews, hours = scenario.repair.crews, _hours(scenario)
    awaited = ["parts"] * bool(scenario.repair.stock) + ["working hours"] * bool(hours)
    clauses = [f"wait for {' and '.join(awaited)}"] if awaited else []
    if isinstance(crews, int):
        by_phase = [phase.crews or crews for phase in scenario.failures.phase] or [crews]
        any_size = ", whatever its size" * scenario.cluster.unequal
        clauses.append(f"queue for {words.in_turn(by_phase, 'crew')} a zone{any_size}")
    if not clauses:
        return "no repair waits"
    return f"tray tickets {' and '.join(clauses)}" + ("" if crews else " but never for a crew")


def _of_repairs(scenario: Scenario) -> list[str]:
    """The repair pipeline and the maintenance drain, as far as they are in use."""
    repair, maintenance, found = scenario.repair, scenario.maintenance, []
    if repair.hands_on is not None and repair.hands_on < repair.mttr:
        found.append(
            f"A ticket needs a crew for {short_duration(repair.hands_on)} on average, and then "
            f"spends {short_duration(repair.mttr - repair.hands_on)} in tests, at any hour."
        )
    if hours := _hours(scenario):
        found.append(
            f"Crews work {hours} in every zone, with no holidays, and hands-on work stands still "
            "at other times. Racks and domains are repaired at any hour."
        )
    if repair.stock and isinstance(repair.stock.trays, int):
        needing = "Every tray that needs a ticket takes a part"
        if repair.stock.share < 1:
            needing = f"Of trays that need a ticket, {100 * repair.stock.share:.3g}% take a part"
        found.append(
            f"{needing} from the site's one stock of {repair.stock.trays:,}, and each part is "
            "reordered at once. Orders arrive independently, after "
            f"{Kind.DAYS.show(repair.stock.lead_time)} on average, however many there are."
        )
    parts = (*scenario.failures.tray_part, *scenario.failures.rack_part)
    has_spare_parts = any((part.needed or part.count) < part.count for part in parts)
    if has_spare_parts and (repair.crews or hours or repair.stock):
        found.append("Redundant parts are swapped at any hour, and take no crew and no stock.")
    if maintenance and maintenance.racks:
        found.append(
            f"Each zone always has {words.count(maintenance.racks, 'rack')} drained, counted among "
            f"its reserved blocks. The drain moves on every {short_duration(maintenance.lasts)}, "
            "which costs the job a save and a restart."
        )
    return found

"""Wording and colours that several views share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from strategies.report.document import Table, clean
from strategies.scenario import paths
from strategies.scenario.candidates import candidates, has_degraded
from strategies.scenario.fields import Kind
from strategies.scenario.reserves import Reserve, reserve_from
from strategies.scenario.schema import Scenario
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.scenario.units import HOURS_PER_YEAR, short_duration

if TYPE_CHECKING:
    from strategies.search.design import Design, PhaseDesign
    from strategies.search.ranking import Excluded

_MOST_ZONES_LISTED = 6
NOTATION = "N (S) is a block of N GPUs, S of them spare."

_KEYS = {
    "failures.tray_mtbf": "Tray MTBF",
    "failures.rack_mtbf": "Rack MTBF",
    "failures.job_mtbf": "Software MTBF",
    "failures.storm.share": "Storms' share of time",
    "failures.storm.lasts": "Storm length",
    "failures.storm.factor": "Storm factor",
    "repair.mttr": "MTTR",
    "repair.rack_mttr": "Rack MTTR",
    "repair.crews": "Crews per zone",
    "repair.hands_on": "Hands-on time",
    "repair.automatic.share": "Share of automatic repairs",
    "repair.automatic.mttr": "Automatic repair time",
    "repair.stock.trays": "Stock of trays",
    "repair.stock.lead_time": "Lead time",
    "repair.stock.share": "Share of tickets needing a part",
    "maintenance.racks": "Drain size in racks",
    "maintenance.lasts": "Time between drain moves",
    "recovery.checkpoint_period": "Checkpoint period",
    "recovery.checkpoint_save": "Checkpoint save",
    "recovery.checkpoint_period_floor": "Shortest checkpoint period",
    "recovery.checkpoint_staging": "Checkpoint staging time",
    "recovery.checkpoint_bandwidth": "Checkpoint bandwidth",
    "recovery.model_parameters": "Model's parameter count",
    "recovery.bytes_per_parameter": "Bytes per parameter",
    "recovery.step_time": "Step time",
    "recovery.least_share": "Least share of the job that runs",
    "recovery.loss_limit": "Replica loss limit",
    "recovery.detect": "Detect time",
    "recovery.restart": "Restart time",
    "recovery.restart_factor": "Factor on restart times",
    "spares.backfill_value": "Backfill value",
    "spares.swap_time": "Swap time",
    "failures.slow.mtbf": "Slow-tray MTBF",
    "failures.slow.speed": "Speed with a slow tray",
    "failures.slow.found_after": "Time to find a slow tray",
    "failures.silent.mtbf": "Silent-corruption MTBF",
    "failures.silent.found_after": "Time to find corruption",
    "job.working_gpus_per_block": "Working GPUs needed in a block",
    "recovery.capacity_gpus": "Serving capacity",
    "recovery.stall": "Stall",
    "performance.degraded_overhead": "Overhead of a degraded block",
    "performance.llm.alpha": "LLM serial share (alpha)",
    "performance.hardware.exposed_share": "Exposed communication",
    "performance.hardware.exponent": "Power exponent",
    "performance.hardware.power_cap": "Power cap",
    "repair.hours": "Working hours",
    "search.spare_gpus": "Search's limit on spare GPUs",
    "cluster.trays_per_rack": "Trays per rack",
    "cluster.gpus_per_tray": "GPUs per tray",
    "cluster.gpu_speed": "GPU speed",
    "performance.llm.baseline_gpus": "LLM baseline size",
    "cost.gpu_price": "Price of a GPU",
    "cost.rack_price": "Price of a rack",
    "cost.tray_price": "Price of a tray",
    "cost.crew_price": "Price of a crew",
    "cost.energy_price": "Price of energy",
    "cost.lifetime": "Hardware's lifetime",
    "cost.gpu_kw": "Power of a GPU",
    "cost.rack_kw": "Power of a rack",
    "cluster.zones": "Zones",
    "cluster.racks_per_zone": "Racks per zone",
}


def key_name(key: str, scenario: Scenario | None = None) -> str:
    """A key in words where it has some; entries of lists go by their names in the scenario."""
    path = paths.split(key)
    if scenario and path[0] == "upgrade" and len(path) == 3:
        return f"Price of {clean(scenario.upgrade[int(path[1])].name)[:40]}"
    if scenario and path[0] == "strategy" and str(path[-1]).endswith("scale"):
        strategy = scenario.strategy[int(path[1])]
        scale = "LLM scale" if path[2] == "llm_scale" else "Hardware scale"
        return f"{scale} of {id_of(strategy).label}"
    if scenario and path[0] == "failures" and len(path) == 4:
        entry = getattr(scenario.failures, str(path[1]))[path[2]]
        what = str(path[3]).upper() if path[3] in ("mtbf", "mttr") else str(path[3]).capitalize()
        what = {"Lasts": "Length", "Factor": "Failure-rate factor"}.get(what, what)
        return f"{what} of {clean(entry.name)[:40]}"
    if tuple(path[:2]) == ("cluster", "racks_per_zone") and len(path) == 3:
        return f"Racks in zone {int(path[2]) + 1}"
    return _KEYS.get(key, key)


def mid_sentence(name: str) -> str:
    return name if name[:2].isupper() else name[:1].lower() + name[1:]


def money(amount: float, scenario: Scenario) -> str:
    sign, unit = "-" * (amount < 0), clean(scenario.cost.currency) if scenario.cost else "$"
    multiples = ((1e9, "B"), (1e6, "M"))  # What would round to "$1,000M" is "$1.00B".
    size, suffix = next(((n, s) for n, s in multiples if abs(amount) >= 0.9995 * n), (1, ""))
    shown = abs(amount) / size * (abs(amount) > 1e-9)
    digits = f"{shown:,.0f}" if shown >= 100 else f"{shown:.2f}" if shown >= 0.1 else f"{shown:.2g}"
    if shown >= 1e6:  # The price of goodput, where there is next to none.
        digits, suffix = f"{abs(amount):.1e}", ""
    return f"{sign}${digits}{suffix}" if unit == "$" else f"{sign}{digits}{suffix} {unit}"


def power(kilowatts: float) -> str:
    return f"{kilowatts / 1000:,.1f} MW" if kilowatts >= 1000 else f"{kilowatts:,.0f} kW"


def left_out(excluded: Sequence[Excluded]) -> list[Table]:
    """A table of the strategies that were left out, if any were."""
    rows = [[id_of(e).label, e.reason] for e in excluded]
    return [Table("Left out", ["Block (spare)", "Why"], rows)] if rows else []


def axis_label(key: str, kind: Kind, high: float) -> tuple[str, float]:
    """A label with its unit, and the factor from stored values to that unit."""
    if kind is Kind.BANDWIDTH:
        return f"{key_name(key)} (GB/s)", 1e-9
    if not kind.is_time:
        return key_name(key), 1.0
    if kind is Kind.DAYS and high > 72:
        return f"{key_name(key)} (days)", 1 / 24
    unit, factor = ("h", 1.0) if high > 3 else ("min", 60.0) if high > 0.2 else ("s", 3600.0)
    return f"{key_name(key)} ({unit})", factor


def loss_name(name: str) -> str:
    return "Maintenance drain" if name == "maintenance" else name.replace("_", " ").capitalize()


def waiting(waits_for: Sequence[str]) -> str:
    """A clause that names the waits behind a shortage of blocks."""
    return f"repairs wait for {' and '.join(waits_for)}"


def share(value: float) -> str:
    """A percentage that does not round a small share to nothing."""
    return "<0.01%" if 0 < value < 5e-5 else f"{value:.2%}"


def lead(best: float, other: float) -> str:
    ratio = best / other - 1 if other else math.inf
    return "over 1,000%" if ratio > 10 else share(ratio) if ratio < 0.001 else f"{ratio:.1%}"


def count(number: int | Sequence[int], noun: str) -> str:
    return f"{by_zone(number)} {noun}{'' if number == 1 else 's'}"


def by_zone(counts: int | Sequence[int]) -> str:
    """A count, or one for each zone: "32/32/22". Of many zones, only the range is given."""
    if not isinstance(counts, Sequence):
        return f"{counts:,}"
    if len(counts) > _MOST_ZONES_LISTED:
        return f"{min(counts):,} to {max(counts):,}"
    return "/".join(f"{number:,}" for number in counts)


def racks(scenario: Scenario) -> str:
    return f"{count(scenario.cluster.racks_per_zone, 'rack')} per zone"


def spare_blocks(schedule: Sequence[Reserve]) -> str:
    """A reserve, or those of a cluster's phases in turn: "59, then 22 spare blocks"."""
    return in_turn(schedule, "spare block")


def in_turn(schedule: Sequence[Reserve], noun: str) -> str:
    """A count, or those of a cluster's phases in turn: "5, then 2 crews"."""
    *earlier, last = schedule if len(set(schedule)) > 1 else schedule[:1]
    return "".join(f"{by_zone(number)}, then " for number in earlier) + count(last, noun)


def resize_rule(rule: Mapping[str, float]) -> str:
    """The keys of `[simulation.resize]`, as a clause."""
    after, takes, review = (short_duration(rule[key]) for key in ("after", "takes", "review"))
    return (
        f"once blocked for {after} it shrinks to leave {count(int(rule['headroom']), 'up block')} "
        f"idle in each zone, it may grow again {review} after a resize, and each resize takes "
        f"{takes}"
    )


def reserves(design: Design) -> str:
    """A table's cell for the reserve, or for that of each phase."""
    return " → ".join(map(by_zone, _schedule(design)))


def spares_of(design: Design) -> str:
    return spare_blocks(_schedule(design))


def _schedule(design: Design) -> list[Reserve]:
    return [in_zones(phase, "reserved_blocks") for phase in design.phases or [design]]


def in_zones(design: Design | PhaseDesign, name: str) -> Reserve:
    """One of a design's counts of blocks, for each zone if they differ."""
    return reserve_from(getattr(each, name) for each in design.zones or [design])


def design_phrase(design: Design, scenario: Scenario) -> str:
    trays = design.spare_gpus // scenario.cluster.gpus_per_tray
    spare = (
        f"{count(trays, 'spare tray')} ({design.spare_gpus} GPUs) each"
        if trays
        else "no spare trays"
    )
    words = f"{design.block_gpus}-GPU blocks with {spare} and "
    if missing := design.degraded_gpus:
        words = (
            f"{design.block_gpus}-GPU blocks that run on without up to {missing} GPUs each, and "
        )
    words += f"{spares_of(design)} per zone"
    if scenario.placement and len(scenario.placement.group_gpus) > 1 and design.group_gpus:
        words += f", in groups of {design.group_gpus:,} GPUs"
    return words


def shortfall(design: Design, scenario: Scenario) -> str:
    """A sentence on the time short of any serving capacity, with its leading space."""
    if (capacity := scenario.recovery.capacity_gpus) is None:
        return ""
    return f" Fewer than {capacity:,} GPUs serve for {hours_blocked(design)} hours a year."


def hours_blocked(design: Design) -> str:
    """In a year."""
    hours = HOURS_PER_YEAR * design.blocking_probability
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.3g}" if hours >= 1e-3 else "under 0.001"


def with_backfill(design: Design) -> str:
    """A clause to follow a design's goodput, with its comma; empty if backfill adds nothing."""
    if design.value_gpus == design.goodput_gpus:
        return ""
    return f", and a value of {design.value_gpus:,.0f} with backfill"


def context(scenario: Scenario) -> str:
    """The scenario in a line."""
    cluster = scenario.cluster
    size = f"{cluster.gpus:,} GPUs in {count(cluster.zones, 'zone')}"
    size += f" of {count(cluster.racks_per_zone, 'rack')}" if cluster.unequal else ""
    size += f", {scenario.model} model"
    if scenario.recovery.needs.runs_in_groups:
        size += f", {scenario.recovery.scheme}" + " recovery" * scenario.recovery.needs.trains
    size += ", storms" if scenario.failures.storm else ""
    size += ", over its life" if scenario.failures.phase else ""
    size += ", with placeholder inputs" if scenario.placeholders else ""
    size += ". N (-D) runs on without up to D of its N GPUs" if has_degraded(scenario) else ""
    return f"{clean(scenario.name)[:120]}: {size}." if scenario.name else f"{size}."


def colour(scenario: Scenario, strategy: StrategyId) -> str:
    """A strategy's colour.

    Among a few strategies, each has its own. Among many, those of one block size share a hue, which
    is darker with more spares.
    """
    from figures.style import PALETTE, tint

    known = list(dict.fromkeys([*(s.id for s in candidates(scenario)), strategy]))
    if len(known) <= len(PALETTE):
        return PALETTE[known.index(strategy)]
    sizes = list(dict.fromkeys((s.block_gpus, s.degraded_gpus > 0) for s in known))
    kind = strategy.block_gpus, strategy.degraded_gpus > 0
    alike = sorted(s for s in known if (s.block_gpus, s.degraded_gpus > 0) == kind)
    shade = 0.6 - 1.25 * alike.index(strategy) / (len(alike) - 1) if len(alike) > 1 else 0
    return tint(PALETTE[sizes.index(kind) % len(PALETTE)], shade)

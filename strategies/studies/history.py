"""A design's CETT when the simulator is driven by recorded outages."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats, Ints
from strategies.errors import InputError
from strategies.ledger.intervals import Spans
from strategies.ledger.rates import rates
from strategies.ledger.records import Fleet, Ledger
from strategies.result import Diagnosed
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Cluster, Scenario
from strategies.search.design import Design
from strategies.search.ranking import pick
from strategies.simulation import campaign
from strategies.simulation.recorded import recorded_run
from strategies.studies.simulate import held_share, loss_shares, process_of

LAYOUTS = 16
MAX_OUTAGES = 5_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    """`design` has the model's figures at the record's own mean rates.

    The interval covers the chance placement of units in the cluster, not that of another year.
    """

    scenario: Scenario
    design: Design
    cett: float
    cett_interval: tuple[float, float]
    blocking_probability: float
    losses: Mapping[str, float]
    copies: int
    """How many time-shifted copies of the record it took to fill the cluster."""


def drive(
    ledger: Ledger,
    scenario: Scenario,
    named: tuple[int | None, int | None, int | None, int | None],
    seed: int,
) -> tuple[History, list[str]]:
    """Run the job over the record, in several random layouts; also return what was assumed."""
    scenario, cluster = _at_recorded_rates(ledger, scenario), scenario.cluster
    design, cautions = pick(scenario, *named)
    notes = list(Diagnosed(findings=tuple(cautions)).warnings)
    whole_racks = ledger.trays.units // cluster.trays_per_rack
    if not whole_racks:
        raise InputError(
            f"the ledger has {ledger.trays.units} units, fewer than a rack's "
            f"{cluster.trays_per_rack} "
            "trays; lower cluster.trays_per_rack"
        )
    copies, process = math.ceil(cluster.racks / whole_racks), process_of(scenario, design)
    campaign.check_size(process, 0, "")
    if copies * max(len(ledger.trays.outages), ledger.trays.units) > MAX_OUTAGES:
        raise InputError(
            f"filling the cluster takes over {MAX_OUTAGES:,} outages; use a smaller one"
        )
    found = campaign.Estimate(ledger.trays.hours)
    for layout in range(LAYOUTS):
        rng = np.random.default_rng([seed, layout])
        parts = [_copy(ledger, cluster, n * whole_racks, whole_racks, rng) for n in range(copies)]
        target, start, end = (np.concatenate(column) for column in zip(*parts, strict=True))
        found.add(recorded_run(process, target, start, end, ledger.trays.hours, rng))

    notes.append(
        "The recorded outages take the place of the scenario's [failures] "
        "and [repair]. A unit is a "
        "tray, and planned time is not replayed."
    )
    if copies > 1:
        notes.append(
            f"The cluster is larger than the record, so it holds {copies:,} "
            "copies shifted in time. "
            "A burst then strikes only one copy, and one across the whole cluster would cost more."
        )
    cett, spread = (held_share(design) * v for v in (found.means["kept"], found.half_width))
    history = History(
        scenario=scenario,
        design=design,
        cett=cett,
        cett_interval=(max(cett - spread, 0.0), cett + spread),
        blocking_probability=found.means["blocked"],
        losses=loss_shares(design, found.means),
        copies=copies,
    )
    return history, notes


def _at_recorded_rates(ledger: Ledger, scenario: Scenario) -> Scenario:
    def means(fleet: Fleet | None) -> tuple[str, str]:
        found = fleet and rates(fleet.failures, fleet.up_hours().item(), fleet.hours)
        if not fleet or not found or not found.mtbf_h:
            return "never", "1 h"
        return (
            f"{found.mtbf_h!r} h",
            f"{max(found.mttr_h or fleet.hours * bool(found.open_repairs), 1e-6)!r} h",
        )

    (tray_mtbf, mttr), (rack_mtbf, rack_mttr) = means(ledger.trays), means(ledger.racks)
    repair = {"mttr": mttr, "discipline": "independent"}
    if rack_mtbf != "never" and scenario.model != "paper":
        repair["rack_mttr"] = rack_mttr
    failures = {"tray_mtbf": tray_mtbf, "rack_mtbf": rack_mtbf}
    return load_scenario(scenario, {"failures": failures, "repair": repair, "simulation": None})


def _copy(
    ledger: Ledger, cluster: Cluster, first_rack: int, racks: int, rng: Generator
) -> tuple[Ints, Floats, Floats]:
    """One copy of the record on a run of racks. Units that shared a rack still do, if they fit."""
    size, hours = cluster.trays_per_rack, ledger.trays.hours
    known = max(
        int(ledger.rack_of.max(initial=-1)) + 1, len(ledger.racks.names) if ledger.racks else 0
    )
    rack_at = rng.permutation(max(known, racks))
    slot = np.full(ledger.trays.units, -1)
    order = rng.permutation(np.flatnonzero(ledger.rack_of >= 0))
    order = order[np.argsort(ledger.rack_of[order], kind="stable")]
    rack = ledger.rack_of[order]
    seat = np.arange(len(order)) - np.searchsorted(rack, rack)
    fits = (seat < size) & (rack_at[rack] < racks)
    slot[order[fits]] = (
        rack_at[rack[fits]] * size + rng.permutation(size)[seat[fits]] if known else 0
    )
    free = rng.permutation(np.setdiff1d(np.arange(racks * size), slot))
    slot[rng.permutation(np.flatnonzero(slot < 0))[: len(free)]] = free

    shift, used = (
        rng.uniform(0, hours) if first_rack else 0.0,
        min(racks, cluster.racks - first_rack),
    )
    parts = [(ledger.trays.outages, slot, used * size, first_rack * size)]
    if ledger.racks:
        parts.append((ledger.racks.outages, rack_at, used, cluster.racks * size + first_rack))
    placed = []
    for outages, place, limit, offset in parts:
        at = place[outages.unit]
        spans = Spans(at + offset, outages.start, outages.end, outages.cause)[
            (at >= 0) & (at < limit)
        ]
        start, end = (np.clip(t, 0, hours) + shift for t in (spans.start, spans.end))
        # What runs past the end of the window comes round to its beginning.
        wraps = end > hours
        again = (spans.unit[wraps], np.maximum(start[wraps] - hours, 0), end[wraps] - hours)
        unit, start, end = (
            np.r_[a, b] for a, b in zip((spans.unit, start, end), again, strict=True)
        )
        placed.append(Spans(unit, start, end, unit).merged())
    return (
        np.concatenate([spans.unit for spans in placed]),
        np.concatenate([spans.start for spans in placed]),
        np.concatenate([spans.end for spans in placed]),
    )

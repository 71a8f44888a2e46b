"""The part of a fit's view that is about the stages of repairs, and working hours."""

from __future__ import annotations

import math

from strategies.ledger.pipeline_fit import Pipeline
from strategies.ledger.repair_time import MeanTime, RepairTime
from strategies.ledger.working_hours import WorkingHours
from strategies.report import words
from strategies.report.document import Block, Listing, Table
from strategies.scenario.units import short_duration
from strategies.studies.records.fit import Fit

_STAGES = {
    "parts": "Waiting for a part",
    "off_hours": "Waiting for working hours",
    "waiting": "Other waiting before work starts",
    "hands_on": "Hands on",
    "tests": "Tests and the return to service",
    "automatic": "Quick repairs with no work on record",
    "other": "In no recorded stage",
}


def headline(result: Fit) -> str:
    """A sentence to follow the rates, with its leading space; empty with no working hours."""
    if not result.pipeline or not (hours := result.pipeline.measured.working_hours):
        return ""
    only = "only" if hours.inside_share == 1 else "almost only"
    return f" {_subject(hours)} end {only} in {hours.hours} ({hours.timezone or 'from time 0'})."


def _subject(hours: WorkingHours) -> str:
    if hours.of_hands_on:
        return "Hands-on repairs"
    longer = f" of over {short_duration(hours.longer_than_h)}" if hours.longer_than_h else ""
    return f"Repairs{longer}"


def blocks(result: Fit) -> list[Block]:
    if (pipeline := result.pipeline) is None:
        return []
    return [*_stages(pipeline.measured), *_hours(pipeline), *_keys(pipeline), *_parts(pipeline)]


def _between(time: MeanTime) -> str:
    return " to ".join(map(short_duration, time.interval_h))


def _stages(measured: RepairTime) -> list[Block]:
    if set(measured.stages) <= {"other"}:
        return []
    total_h = sum(time.mean_h for time in measured.stages.values())
    rows = [
        [_STAGES[name], short_duration(t.mean_h), _between(t), f"{t.mean_h / total_h:.0%}"]
        for name, t in measured.stages.items()
    ]
    title = "Where the mean repair's time goes. Open tickets count as they do in the MTTR."
    return [Table(title, ["Stage", "Mean", "95% interval", "Share"], rows)]


def _hours(pipeline: Pipeline) -> list[Block]:
    if (hours := pipeline.measured.working_hours) is None:
        return []
    zone = {
        None: ", if the ledger's time 0 is Monday at 00:00",
        "UTC": " UTC (--timezone names the site's own clock)",
    }.get(hours.timezone, f" in {hours.timezone}")
    said = (
        f"Of {hours.repairs:,} {_subject(hours).lower()}, {hours.inside_share:.1%} ended in "
        f"{hours.hours}{zone}, where chance would put {hours.expected_share:.0%} "
        f"(p ≤ {10.0 ** math.ceil(math.log10(max(hours.p_value, 1e-9))):g})."
    )
    if not hours.of_hands_on:
        said += " If tests follow the work, the crews' own hours end earlier."
    if (blocking := pipeline.blocking) is None:
        return [
            f"{said} The repairs are too quick for failures that come at all hours, so "
            "repair.hours is not fitted. Failures may be recorded only once someone is there."
        ]
    if blocking.with_hours > 1.1 * blocking.averaged:
        said += (
            " Failed units pile up outside those hours, so one averaged MTTR understates blocking: "
            f"with {blocking.spares:,} spare, and no storm, it gives "
            f"{100 * blocking.averaged:.2g}% of the time, and these hours give "
            f"{100 * blocking.with_hours:.2g}%."
        )
    return [said]


def _keys(pipeline: Pipeline) -> list[Block]:
    keys, measured = pipeline.keys, pipeline.measured
    if not (keys.hours or keys.hands_on_h or measured.automatic_share):
        return []
    lines = ["[repair]", f'mttr = "{keys.mttr_h:.4g} h"']
    lines += [f'hands_on = "{keys.hands_on_h:.4g} h"'] if keys.hands_on_h else []
    lines += [f'hours = "{keys.hours}"'] if keys.hours else []
    if share := measured.automatic_share:
        mttr = f'"{measured.automatic_mttr_h:.3g} h"'
        lines.append(f"automatic = {{ share = {share:.3g}, mttr = {mttr} }}")
    caption = "These keys keep a unit down for as long as the record did, on average."
    if keys.hours:
        caption += " Their mttr leaves out the wait for working hours, and holds every other wait."
    if work := measured.hands_on:
        caption += (
            f" Hands-on work took {short_duration(work.mean_h)} (95%: {_between(work)}) in the "
            f"{work.count:,} tickets that record it."
        )
        if forgotten := measured.forgotten_tickets:
            caption += (
                f" That leaves out {words.count(forgotten, 'open ticket')} whose work has gone on "
                "for over twice as long as any other; that downtime is in mttr."
            )
        if not measured.working_hours:
            caption += (
                " No working hours were found, so if crews do go home, any night or day off "
                "between the start and the end of their work is in that time, and overstates it."
            )
    if stocked := pipeline.keys_with_stock:
        no_hours = " and no hours" if keys.hours and not stocked.hours else ""
        caption += (
            f' Beside a [repair.stock], use mttr = "{stocked.mttr_h:.4g} h"{no_hours} instead, '
            "which leaves out the wait for parts."
        )
    caption += (
        " A ledger cannot tell the number of crews, and any wait for them is already in these "
        "times, so --write leaves repair.crews out."
    )
    if (unqueued_h := pipeline.unqueued_mttr_h) is None:
        caption += " If you add it, take that wait out of mttr."
    else:
        both = " and a stock" if "parts" in measured.stages else ""
        caption += (
            f' If you add it{both}, use mttr = "{unqueued_h:.4g} h", which holds no wait, plus any '
            "time that tickets spent in triage or approval. The record does not tell that from "
            "waiting for a crew, and more crews do not shorten it."
        )
    if pipeline.storm_is_backlog:
        caption += (
            " The record's storm stands for slow repairs that came together, and not for bursts of "
            "failures. If crews or a stock caused those, remove the storm when you add them."
        )
    return [Listing(caption, "\n".join(lines))]


def _parts(pipeline: Pipeline) -> list[Block]:
    measured = pipeline.measured
    if not (wait := measured.part_wait) or not measured.part_share_interval:
        return []
    low, high = measured.part_share_interval
    return [
        f"{measured.part_share:.0%} of tickets ({low:.0%} to {high:.0%}) waited for a part, for "
        f"{short_duration(wait.mean_h)} on average (95%: {_between(wait)}). If the site kept no "
        "parts, those are repair.stock.share and lead_time, and --write with --no-shelf writes "
        "them. If it had a shelf, the ledger tells neither its size nor the lead time, so give "
        "[repair.stock] in --scenario. Either way, the written mttr then leaves this wait out."
    ]

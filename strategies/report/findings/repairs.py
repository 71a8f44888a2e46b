"""The wording of findings about crews, stock, the drain and the plan that buys them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from strategies.findings import Finding
from strategies.report import words
from strategies.report.plain_words import listed

_AS_PLANNED = "For its own design, `sparing plan` finds that buying more does not pay."
_AMPLE = {
    "repair.stock.trays": "an ample stock",
    "repair.crews": "unlimited crews",
    "repair.hours": "the longest hours on offer",
}
_SELDOM_IDLE = 0.95
"""Crews that are less busy do keep up, since a visit that waited mends more or its block is out."""


def _basis(evidence: Mapping[str, Any]) -> str:
    reserves = ", with the best reserve in each case" * evidence["at_best_reserves"]
    return f"{', counting backfill' * ('with_backfill' in evidence)}{reserves}"


def too_few_crews(finding: Finding) -> str:
    e = finding.evidence
    cost = (
        f"costs {finding.strategy} {finding.goodput_gpus:,.0f} GPUs of goodput, "
        f"{e['share_of_goodput']:.0%} of what unlimited crews would give{_basis(e)}. "
    ) + (_AS_PLANNED if e.get("planned") else f"Raise {e.get('key', 'repair.crews')}.")
    if e["crews_wanted"] < e["crews"] or e["crew_utilisation"] < _SELDOM_IDLE:
        return f"Waiting for crews {cost}"
    on_duty = " on duty in working hours" * ("working_share" in e)
    return (
        f"The crews cannot keep up: failures bring work for {e['crews_wanted']:,.1f} crews a "
        f"zone{on_duty}, and a zone has {e['crews']:,}. That {cost}"
    )


def too_little_stock(finding: Finding) -> str:
    e = finding.evidence
    empty = f"the shelf is empty {words.share(e['empty_shelf_probability'])} of the time"
    cost = (
        f"costs {finding.strategy} {finding.goodput_gpus:,.0f} GPUs of goodput, "
        f"{e['share_of_goodput']:.0%} of what an ample stock would give{_basis(e)}"
    )
    remedy = "Raise repair.stock.trays, or shorten repair.stock.lead_time."
    remedy = _AS_PLANNED if e.get("planned") else remedy
    if e["mean_on_order"] < e["stock_trays"]:
        return f"Waiting for parts {cost}: {empty}. {remedy}"
    return (
        f"The stock cannot keep up: {e['mean_on_order']:,.1f} trays are on order on average, "
        f"against a stock of {e['stock_trays']:,}, and {empty}. That {cost}. {remedy}"
    )


def short_in_the_ranges(finding: Finding) -> str:
    e = finding.evidence
    lack, relief, key = {
        "parts": ("The stock is too small", "an ample stock", "repair.stock.trays"),
        "crews": ("There are too few crews", "unlimited crews", "repair.crews"),
    }[e["wait"]]
    gain = float(f"{finding.goodput_gpus:.2g}")  # It rests on only some of the draws.
    return (
        f"{lack} for part of the ranges. With {relief}, {finding.strategy} would have the most "
        f"expected goodput, about {gain:,.0f} GPUs more than any design has now. "
        f"So waiting for {e['wait']} costs about {e['share_of_goodput']:.0%}, against "
        f"{e['central_share']:.0%} at the central values. "
    ) + (_larger_purchase(e["cheaper"]) if "cheaper" in e else f"Try raising {key}.")


def _larger_purchase(cheaper: Mapping[str, Any] | None) -> str:
    if cheaper is None:
        return "At these prices, no larger purchase was found to pay."
    settings = listed([f"{key} to {number:,}" for key, number in cheaper["counts"].items()])
    if kept := [f"{key} at {number:,}" for key, number in cheaper["kept"].items()]:
        settings += f", with {listed(kept)},"
    return (
        f"Raising {settings} adds {words.share(cheaper['added_share_of_bill'])} to the bill, and "
        f"makes expected goodput about {100 * cheaper['saving']:.2g}% cheaper, with "
        f"{cheaper['strategy']}."
    )


def drain_exceeds_reserve(finding: Finding) -> str:
    e = finding.evidence
    reserved = words.by_zone(e["reserved_blocks"])
    effect = "never runs" if e["never_runs"] else "never has all of its blocks"
    remedy = "Reserve more blocks, or lower maintenance.racks."
    if e["is_best_reserve"]:
        remedy = "No larger reserve that is allowed does better; try lowering maintenance.racks."
    return (
        f"The maintenance drain takes {words.count(e['drained_blocks'], 'block')} of each zone, "
        f"and {finding.strategy} reserves {reserved}, so the job {effect}. {remedy}"
    )


def hands_on_clipped(finding: Finding) -> str:
    e = finding.evidence
    where = f"In {words.share(e['share'])} of the {e['among']}, " if e["among"] else ""
    return (
        f"{where}repair.hands_on would be longer than repair.mttr. It is cut to the MTTR, which "
        "leaves no time in tests."
    )


def placeholder_prices(finding: Finding) -> str:
    return f"The plan rests on placeholder prices: {', '.join(finding.evidence['keys'])}."


def _bought(key: str, evidence: Mapping[str, Any]) -> str:
    """What a purchase has at one of the keys that a plan can choose."""
    if key == "repair.stock.trays":
        return f"{words.count(evidence['stock_trays'], 'tray')} in stock"
    if key == "repair.crews":
        return f"{words.in_turn(evidence['crews'], 'crew')} a zone"
    return f"the hours {evidence['hours']}"


def given_not_cheapest(finding: Finding) -> str:
    e = finding.evidence
    also = ", and remove the phases' own crews," * e["phases_have_own"]
    return (
        f"{e['key']} stays as given, but {_bought(e['key'], e)} would make this strategy's goodput "
        f'{e["saving"]:.2%} cheaper; set it to "optimal"{also} to have it chosen.'
    )


def bought_for_the_job(finding: Finding) -> str:
    e, outcome = finding.evidence, "for each size that was tried, the target cannot be met"
    if plan := e["with_the_plan"]:
        outcome = (
            f"the job would take {words.count(plan['racks_per_zone'], 'rack')} a zone and cost "
            f"{plan['dearer']:.2%} more a year"
        )
    return (
        f"This uses enough for the job: {'; '.join(_bought(key, e) for key in e['keys'])}. "
        f"`sparing plan` is free to shrink its job, and with what it chooses {outcome}."
    )


def bought_for_the_goal(finding: Finding) -> str:
    e = finding.evidence
    chosen = listed([_bought(key, e["plan"]) for key in e["unlike"]])
    return (
        f"This uses enough for the goal: {'; '.join(_bought(key, e) for key in e['keys'])}. At "
        f"this size `sparing plan` would choose {chosen}, which falls short of it."
    )


def planned_afresh(finding: Finding) -> str:
    e = finding.evidence
    return (
        "The what-if is planned afresh, with no regard to the target. Even with no change, that "
        f"would choose {listed([_bought(key, e) for key in e['keys']])}, and move goodput by "
        f"{e['added_gpus']:+,.0f} GPUs."
    )


def one_purchase_for_all(finding: Finding) -> str:
    e = finding.evidence
    now = f"and not {words.by_zone(racks)}" if (racks := e["racks_per_zone"]) else "and be ranked"
    return (
        "Every strategy is sized with that one purchase, which can hold some of them back. With "
        f"{listed([_AMPLE[key] for key in e['keys']])}, {finding.strategy} would take "
        f"{words.count(e['ample_racks_per_zone'], 'rack')} a zone, {now}."
    )


def planned(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"This uses what `sparing plan` chooses for {words.count(e['racks_per_zone'], 'rack')} a "
        f"zone: {'; '.join(_bought(key, e) for key in e['keys'])}."
    )

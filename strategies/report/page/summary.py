"""The first page of a report: the decision, in words that a reader from finance can follow."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

from strategies.findings import Doubt, Finding, Note
from strategies.report import words
from strategies.report.document import Table, clean
from strategies.report.findings import sentences
from strategies.report.page import trust
from strategies.report.plain_words import keys_in_words, listed, placeholders
from strategies.report.views.repairs import shelves
from strategies.scenario import bills, keys, paths
from strategies.scenario.schema import Scenario
from strategies.search.design import Design, held_by, layout_of, schedule_of
from strategies.search.diagnostics import LEAST_USEFUL_CETT
from strategies.search.typical_storm import TYPICAL
from strategies.studies.decision import Contender, Decision
from strategies.studies.plan import people_for
from strategies.studies.review import Review, Skipped
from strategies.studies.risks import Risk

_MOST_RISKS, _SLIGHT = 4, 0.01
_MOST_PHASES_NAMED, _LONGEST_LIST = 3, 30
_NEAR_TIE = 0.005
_UP_FRONT = (
    Note.JOB_HARDLY_RUNS,
    Note.JOB_TOO_LARGE,
    Note.BACKFILL_SHRINKS_JOB,
    Note.CAPACITY_OUT_OF_REACH,
    Note.DRAIN_EXCEEDS_RESERVE,
    Note.TOO_FEW_CREWS,
    Note.TOO_LITTLE_STOCK,
    Note.SHORT_IN_THE_RANGES,
    Note.SEARCH_TOO_NARROW,
    Note.NO_SCALES,
    Note.NO_LLM_SCALE,
    Note.PRICE_MISSING,
    Note.CREWS_NOT_CHARGED,
)
"""Notes that bear on the decision as much as a warning does."""


class Summary(NamedTuple):
    """Its text is plain, except that commands stand between backticks."""

    recommendation: str
    outcome: str
    rival: str
    purchase: Table
    risks: Table | str
    cautions: list[str]


def summarise(found: Review) -> Summary:
    scenario, decision = found.ranking.scenario, found.decision
    return Summary(
        recommendation=recommendation(decision, scenario),
        outcome=outcome(decision, scenario),
        rival=rival(decision, scenario, left_out=len(found.ranking.excluded)),
        purchase=_purchase(decision, scenario),
        risks=_risks(found),
        cautions=_cautions(found),
    )


def recommendation(decision: Decision, scenario: Scenario) -> str:
    usual = "Use" if decision.design.cett >= LEAST_USEFUL_CETT else "Even the best hardly runs:"
    return f"{'You chose' if decision.is_named else usual} {phrase(decision.design, scenario)}."


def phrase(design: Design, scenario: Scenario) -> str:
    """`words.design_phrase`, with the reserves of any zones and phases spelt out."""
    schedule, usual = schedule_of(design), words.design_phrase(design, scenario)
    reserves = [
        listed([f"{n:,}" for n in each]) if isinstance(each, tuple) else f"{each:,}"
        for each in schedule
    ]
    by_zone = any(isinstance(each, tuple) for each in schedule)
    if len(schedule) > _MOST_PHASES_NAMED and len(set(schedule)) > 1:
        counts = [n for each in schedule for n in (each if isinstance(each, tuple) else [each])]
        span = f"{min(counts):,} to {max(counts):,} spare blocks per zone, depending on the phase"
        return usual.replace(f"{words.spares_of(design)} per zone", span + " and zone" * by_zone)
    if max(map(len, reserves)) > _LONGEST_LIST:
        return usual
    where = f"in the {scenario.cluster.zones} zones" if by_zone else "per zone"
    spelt = f"{reserves[0]} spare block{'s' * (schedule[0] != 1)} {where}"
    if len(set(schedule)) > 1:
        first, *later = (_in_phase(phase.name) for phase in design.phases)
        spelt += f" {first}"
        spelt += "".join(f", then {n} {when}" for n, when in zip(reserves[1:], later, strict=True))
    return usual.replace(f"{words.spares_of(design)} per zone", spelt)


def _in_phase(name: str) -> str:
    name = clean(name)[:40]
    return f"in {name}" if "phase" in name.lower() else f"in the {name} phase"


def outcome(decision: Decision, scenario: Scenario) -> str:
    """What the design gives, and what was taken into account in choosing it."""
    own, failures = decision.presented, scenario.failures
    said = f"It gives a goodput of {own.goodput_gpus:,.0f} GPUs"
    said += ", backfill included," * bool(scenario.backfill_value)
    said += f" from the cluster's {scenario.cluster.gpus:,}"
    weighed = ["storms"] * bool(failures.storm) + ["its whole life"] * bool(failures.phase)
    weighed += ["the inputs' ranges"] * bool(decision.ranged)
    said += f", on average over {listed(weighed)}" if weighed else ""
    if own.p5_goodput_gpus is not None:
        said += f", and at least {own.p5_goodput_gpus:,.0f} in 19 cases of 20"
    if own.goodput_gpus > scenario.cluster.gpus:
        scale = decision.design.hardware_scale * decision.design.llm_scale
        said += f"; a working GPU counts as {scale:.2f} standard ones"
    if scenario.recovery.needs.runs_in_groups:
        said += ". Work can go on with fewer GPUs while blocks are down"
    return f"{said}.{words.shortfall(decision.design, scenario)}"


def rival(decision: Decision, scenario: Scenario, left_out: int = 0) -> str:
    """`left_out` counts the strategies that have no design."""
    if (other := decision.rival) is None:
        if left_out:
            return "Every other strategy was left out; the ranking says why."
        return "No other strategy was weighed."
    design, own = phrase(other.design, scenario), decision.presented
    if math.isclose(other.score, own.score):
        return f"An equally good design is {design}."
    if not decision.is_best:
        return f"A better design is {design}: it {_against(other, own, decision)}."
    if any(each.cause is Doubt.BREAKS_PLACEMENT for each in decision.cautions):
        return (
            f"The best design within the placement rule is {design}: it "
            f"{_against(other, own, decision)}."
        )
    tie = " So close a result can go either way." * (other.score > (1 - _NEAR_TIE) * own.score)
    held = ["stock"] * bool(scenario.repair.stock) + ["crews"] * bool(scenario.repair.crews)
    same = f", with the same {listed(held)}," if held else ""
    return f"The runner-up{same} is {design}: it {_against(other, own, decision)}.{tie}"


def _against(one: Contender, other: Contender, decision: Decision) -> str:
    choose = decision.ranged.choose if decision.ranged else None
    if choose == "regret":
        return f"has a worst regret of {1 - one.score:.1%}, against {1 - other.score:.1%}"
    what = {None: "goodput", "expected": "goodput on average", "p5": "goodput at P5"}[choose]
    if one.score > other.score:
        return f"gives {words.lead(one.score, other.score)} more {what}"
    return f"gives {_percent(1 - one.score / other.score)} less {what}"


def _percent(share: float) -> str:
    return words.share(share) if share < 0.001 else f"{share:.1%}"


def _purchase(decision: Decision, scenario: Scenario) -> Table:
    """What to buy, with each price that the scenario gives."""
    cluster, design, parts = scenario.cluster, decision.design, bills.yearly_costs(scenario)
    money = partial(words.money, scenario=scenario)
    hardware, job = bills.hardware_price(scenario), held_by(design).blocks.item()
    idle = 1 - job * design.strategy.working_gpus / cluster.gpus
    lines = [
        (
            f"{words.count(cluster.racks, 'rack')}, {cluster.gpus:,} GPUs",
            hardware,
            parts.get("hardware", 0),
        )
    ]
    when = " in the longest phase" * bool(design.phases)
    of_which = f"of which {_percent(idle) if idle else 'none'} are spare{when}"
    lines.append((of_which, idle * hardware, idle * parts.get("hardware", 0)))
    if stock := scenario.repair.stock:
        trays = words.count(int(stock.trays), "tray")
        lines.append((f"{trays} in stock", bills.stock_price(scenario), parts.get("stock", 0)))
    if layout_of(design).zone.inputs.crews:
        hours = scenario.repair.hours
        assert not isinstance(hours, tuple)
        people = [people_for(scenario, n, hours) or 0 for _, n in bills.crews_by_phase(scenario)]
        staff = f"{words.in_turn(people, 'technician')}, {hours or 'round the clock'}"
        lines.append((staff, 0, parts.get("crews", 0)))
    if power := bills.power_kw(scenario):
        lines.append((f"{words.power(power)} of power", 0, parts["energy"]))
    shelf = _busiest_shelf(decision, scenario)
    if not (yearly := sum(parts.values())):
        title = f"The scenario puts no price on these. {shelf}".strip()
        return Table(title, [""], [[what] for what, _, _ in lines])
    lines.append(("Total", bills.purchase_price(scenario) or bills.stock_price(scenario), yearly))
    goodput, over = decision.presented.goodput_gpus, ", over the ranges" * bool(decision.ranged)
    price = (
        f"A GPU-hour of goodput costs {money(bills.per_gpu_hour(yearly, goodput))}{over}."
        if goodput
        else ""
    )
    return Table(
        f"{price} {shelf}".strip(),
        ["", "To buy", "Per year"],
        [[what, *(money(price) if price else "–" for price in prices)] for what, *prices in lines],
    )


def _busiest_shelf(decision: Decision, scenario: Scenario) -> str:
    """The phase that draws most on the stock, which need not be the longest."""
    phases, stock = shelves(decision.design), scenario.repair.stock
    if len({repair.mean_on_order for _, repair in phases}) < 2 or not (stock and stock.trays):
        return ""
    name, repair = max(phases, key=lambda phase: phase[1].mean_on_order or 0)
    return (
        f"{'At the central values, the' if decision.ranged else 'The'} stock is drawn on most "
        f"{_in_phase(name)}, when {repair.mean_on_order:,.1f} trays are on order on average and "
        f"the shelf is empty {words.share(repair.empty_shelf_probability or 0)} of the time."
    )


def _risks(found: Review) -> Table | str:
    if isinstance(found.risks, Skipped):
        return trust.why_skipped(found.risks)
    scenario, value = found.ranking.scenario, found.decision.design.value_gpus
    if not found.risks:
        return "None of the changes that were tried lowers its goodput."
    shown = [risk for risk in found.risks[:_MOST_RISKS] if risk.lost_gpus >= _SLIGHT * value]
    yearly, most = bills.yearly_total(scenario), max(found.ranking.best.value_gpus, value)
    rows = [
        [
            event(risk, scenario),
            _percent(risk.lost_gpus / value),
            *([words.money(yearly * risk.lost_gpus / value, scenario)] if yearly else []),
            _percent(min(1 - risk.best_gpus / most, risk.lost_gpus / value))
            if risk.best_gpus < most
            else "0.0%",
        ]
        for risk in shown or found.risks[:1]
    ]
    start = "Each from the central values, and ranked" if found.decision.ranged else "Ranked"
    return Table(
        f"{start} by cost, not by chance. The last column is the part of that loss that "
        "the best spares would not avoid.",
        ["If", "Goodput\nlost", *["Per\nyear"] * bool(yearly), "If\nforeseen"],
        rows,
    )


def event(risk: Risk, scenario: Scenario) -> str:
    if risk.kind == "hardware":
        return "Trays and racks fail twice as often"
    if risk.kind == "storm":
        return (
            f"The same failures come in storms, {TYPICAL['factor']} times as fast "
            f"for {TYPICAL['share']:.0%} of the time"
        )
    assert risk.key is not None and risk.value is not None
    key, path = keys.numeric_key(scenario, risk.key), paths.split(risk.key)
    if path[1] == "phase" and path[-1] == "factor" and risk.value == 2 * (key.value or 0):
        return f"Trays fail twice as often {_in_phase(scenario.failures.phase_names[int(path[2])])}"
    usual = "the end of its range" if risk.stated else f"not {key.kind.show(key.value or 0)}"
    return f"{words.key_name(risk.key, scenario)} is {key.kind.show(risk.value)}, {usual}"


def _cautions(found: Review) -> list[str]:
    scenario, findings = found.ranking.scenario, found.findings
    said = sentences(findings, "warning") + sentences(filter(is_up_front, findings), "note")
    if not isinstance(found.witness, Skipped):
        said += trust.disagreement(found.witness)
    ranked, shown = (
        found.decision.ranged or found.ranking,
        {f.strategy for f in findings if f.severity == "warning"},
    )
    others = {f.strategy for f in ranked.findings if f.severity == "warning"} - shown - {None}
    if others:
        which = "1 other strategy" if len(others) == 1 else f"{len(others)} other strategies"
        said.append(f"The model is not validated for {which}; the ranking has the details.")
    caveats = set(scenario.caveats)  # These are the user's own words.
    worded = [each if each in caveats else keys_in_words(each, scenario) for each in said]
    return list(dict.fromkeys([*placeholders(scenario), *worded]))


def is_up_front(finding: Finding) -> bool:
    return finding.severity == "warning" or finding.cause in _UP_FRONT

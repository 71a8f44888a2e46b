"""The sections of a report that follow the decision, each about the design that it presents."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import tomli_w
from markupsafe import Markup

from strategies.findings import Doubt, Note
from strategies.report import words
from strategies.report.document import Block, Document, Table, clean
from strategies.report.page import summary, trust
from strategies.report.page.maps import maps
from strategies.report.page.parts import Picture, as_html, blocks_html, picture
from strategies.report.present import describe, plot, sentences
from strategies.report.views import costs, ranking, repairs, schedule, sensitivity
from strategies.studies.decision import Contender, Decision
from strategies.studies.review import Review, Skipped
from strategies.studies.review_maps import MAP_POINTS
from strategies.studies.sensitivity import is_quick

_MOST_ROWS = 8
_ELSEWHERE = (Note.PLACEHOLDERS, Note.CENTRAL_VALUES, Note.TYPICAL_STORM)
_CRITERIA = {
    None: "goodput",
    "expected": "goodput on average over the ranges",
    "p5": "goodput at P5 over the ranges",
    "regret": "worst regret over the ranges",
}


@dataclass(frozen=True, kw_only=True)
class Section:
    """A finding, its evidence, and more that the screen shows on request and print leaves out."""

    name: str
    title: str
    finding: str
    body: Markup = field(default_factory=Markup)
    picture: Picture | None = None
    brief: Markup = field(default_factory=Markup)
    """The picture's main figures, for a screen that is too narrow to show it whole."""
    maps: dict[str, Any] | None = None
    more: dict[str, Markup] = field(default_factory=dict)


def sections(found: Review, seed: int, flags: str) -> list[Section]:
    """`flags` are those with which `sparing report` would present the same design."""
    context = words.context(found.ranking.scenario)
    every = (
        _ranking(found, context),
        _losses(found, context),
        _maps(found),
        _sensitivity(found, context),
        _money(found, context),
        _trust(found, context),
        _inputs(found, seed, flags),
    )
    return [section for section in every if section]


def ranking_table(decision: Decision) -> Table:
    """The designs in the order of the criterion that chose the one on the first page."""
    ranged, top = decision.ranged, decision.contenders[0]
    regret = ranged is not None and ranged.choose == "regret"
    groups = len({each.design.group_gpus for each in decision.contenders}) > 1

    def row(place: int, each: Contender) -> list[str]:
        behind = 1 - each.score / (1 if regret else top.score or 1)
        return [
            f"{place}. {each.design.label}" + " ★" * (each is decision.presented),
            f"{each.goodput_gpus:,.0f}",
            *([f"{each.p5_goodput_gpus:,.0f}"] if ranged else []),
            words.share(behind) if regret or each is not top else "–",
            words.reserves(each.design),
            *([f"{each.design.group_gpus or 0:,}"] if groups else []),
        ]

    places = enumerate(decision.contenders, 1)
    rows = [row(n, each) for n, each in places if n <= _MOST_ROWS or each is decision.presented]
    header = [
        "Block\n(spare)",
        "Average\ngoodput" if ranged else "Goodput\n(GPUs)",
        *["P5"] * bool(ranged),
    ]
    header += ["Worst\nregret" if regret else "Behind\nthe best", "Spare blocks\nper zone"]
    header += ["In groups of\n(GPUs)"] * groups
    rest = len(decision.contenders) - len(rows)
    title = "Each strategy has its best spare blocks, and ★ is the design of this report."
    title += " Goodput includes the worth of backfill." * any(
        each.design.value_gpus != each.design.goodput_gpus for each in decision.contenders
    )
    title += f" {rest} more {'is' if rest == 1 else 'are'} not shown." * bool(rest)
    return Table(title, header, rows)


def _ranking(found: Review, context: str) -> Section:
    decision, central = found.decision, found.ranking
    ranged, top = decision.ranged, decision.contenders[0].design
    criterion = _CRITERIA[ranged.choose if ranged else None]
    criterion += ", backfill included" * bool(central.scenario.backfill_value)
    finding = f"By {criterion}, {top.label} with {words.spares_of(top)} per zone ranks first."
    if decision.is_best and any(f.cause is Doubt.BREAKS_PLACEMENT for f in decision.cautions):
        finding += " Unlike the rest, it breaks the placement rule."
    blocks: list[Block] = [ranking_table(decision), *words.left_out(central.excluded)]
    if not ranged and top == central.best:
        finding += f" {ranking.lead(central)}"
    more = {}
    if ranged:
        details = replace(describe(ranged), headline="", notes=(), assumptions=())
        more["Regret, and the inputs that the spread comes from"] = as_html(details, context)
        if ranged.nominal.design != top:
            blocks.append(
                f"At the central values alone, {central.best.label} with "
                f"{words.spares_of(central.best)} would be the best. Over the ranges it gives "
                f"{ranged.nominal.expected_goodput_gpus:,.0f} on average and "
                f"{ranged.nominal.p5_goodput_gpus:,.0f} at P5, with a worst regret of "
                f"{ranged.nominal.worst_regret:.1%}."
            )
    table = Document(
        headline="", blocks=[ranking.ranking_table(central)], warnings=central.warnings
    )
    more["Every strategy in detail" + ", at the central values" * bool(ranged)] = as_html(
        table, context
    )
    return Section(
        name="ranking",
        title="The designs, ranked",
        finding=finding,
        body=blocks_html(*blocks),
        picture=picture(plot(ranged)) if ranged else None,
        more=more,
    )


def _losses(found: Review, context: str) -> Section:
    design, at = found.decision.design, "At the central values, " if found.decision.ranged else ""
    largest = max(design.losses, key=design.losses.__getitem__)
    left = [f for f in found.findings if not summary.is_up_front(f) and f.cause not in _ELSEWHERE]
    details, by_size = (
        describe(found.evaluation),
        sorted(design.losses.items(), key=lambda p: -p[1]),
    )
    losses = [[words.loss_name(name), words.share(share)] for name, share in by_size if share]
    by_phase = [*schedule.tables(design), *repairs.shelf_tables(design, found.evaluation.scenario)]
    return Section(
        name="losses",
        title="Where the GPU time goes",
        finding=f"{at}{design.label} keeps {design.cett:.1%} of all GPU time as work, which is its "
        f"CETT. Its largest loss, “{words.loss_name(largest)}”, takes "
        f"{design.losses[largest]:.1%}.",
        picture=picture(plot(found.evaluation)),
        brief=blocks_html(Table("", ["Loss", "Share of GPU time"], losses)),
        body=as_html(Document(headline="", blocks=by_phase, notes=sentences(left, "note"))),
        more={"The design in figures": blocks_html(*details.blocks, context=context)},
    )


def _maps(found: Review) -> Section:
    name, title = "maps", "Where the answer holds"
    if isinstance(found.maps, Skipped):
        return Section(name=name, title=title, finding=trust.why_skipped(found.maps))
    result = found.maps.regions
    own = (Note.HANDS_ON_CLIPPED, Note.AXIS_REPLACES_PARTS)
    notes = sentences([f for f in result.findings if f.cause in own], "note")
    if (points := len(result.stages[-1].cells.winner)) < MAP_POINTS:
        notes.append(
            f"This scenario is slow to solve, so the maps have only {points} points along each "
            "axis and can miss a narrow region. `sparing map --points` draws finer ones."
        )
    if (central := found.ranking.best) != found.decision.design:
        notes.insert(
            0,
            f"The star is at the {'central' if found.decision.ranged else 'given'} values. "
            f"If they are the true ones, {central.label} with "
            f"{words.spares_of(central)} is the best.",
        )
    warnings = sentences([f for f in result.findings if f.where], "warning")
    return Section(
        name=name,
        title=title,
        finding="The first map has the best strategy if the tray MTBF and the MTTR were known "
        "to be other values. The second has what this design would then give up.",
        maps=maps(found.maps),
        body=as_html(Document(headline="", notes=notes, warnings=warnings)),
    )


def _sensitivity(found: Review, context: str) -> Section:
    name, title, moved = "sensitivity", "What matters most", found.sensitivity
    if isinstance(moved, Skipped):
        return Section(name=name, title=title, finding=trust.why_skipped(moved))
    more = {"Each input in figures": blocks_html(sensitivity.swing_table(moved), context=context)}
    worst = [
        [
            words.key_name(s.key, moved.scenario),
            f"{min(s.held_goodput_gpus) / moved.design.value_gpus - 1:+z.1%}",
        ]
        for s in moved.tornado[:_MOST_ROWS]
    ]
    if not is_quick(moved.scenario):
        finding = "Of the rates, times and counts, these can cost this design the most."
        rest: list[Block] = [
            "`sparing sensitivity` also finds where the winner changes, which is slow here."
        ]
    else:
        finding, rest = f"{sensitivity.what_matters(moved)}.", [*sensitivity.edge_tables(moved)]
        if moved.design == found.ranking.best:
            more["Where the winner changes"] = blocks_html(sensitivity.break_even(moved))
    return Section(
        name=name,
        title=title,
        finding=finding,
        picture=picture(plot(moved)),
        brief=blocks_html(Table("", ["Input, at its worse end", "Goodput"], worst)),
        body=blocks_html(*rest),
        more=more,
    )


def _money(found: Review, context: str) -> Section | None:
    name, title, priced, upgrades = "money", "Money", found.costs, found.upgrades
    if priced is None:
        return None
    if isinstance(priced, Skipped):
        return Section(name=name, title=title, finding=trust.why_skipped(priced))
    document, blocks = describe(priced), list[Block]()
    if isinstance(upgrades, Skipped):
        blocks.append(trust.why_skipped(upgrades))
    elif upgrades:
        on = (
            ""
            if upgrades.design == priced.design
            else f" They are priced on {upgrades.design.label} with "
            f"{words.spares_of(upgrades.design)}."
        )
        blocks += [f"{costs.upgrade_finding(upgrades)}.{on}", describe(upgrades).blocks[-1]]
    said = clean(document.headline)
    return Section(
        name=name,
        title=title,
        finding=f"At the central values, {said[:1].lower()}{said[1:]}"
        if found.decision.ranged
        else said,
        body=blocks_html(*blocks, " ".join(document.assumptions)),
        more={"The price of each loss": blocks_html(*document.blocks, context=context)},
    )


def _trust(found: Review, context: str) -> Section:
    witness, more, warnings = found.witness, {}, []
    if not isinstance(witness, Skipped):
        up_front = sentences(found.findings, "warning")
        warnings = [each for each in witness.simulation.warnings if each not in up_front]
        more["The simulation in figures"] = blocks_html(
            *describe(witness.simulation).blocks, context=context
        )
    more["The formulas"] = _formulas(found)
    ranged = found.decision.ranged
    assumed = (ranged or found.ranking).assumptions
    choices = trust.choices(found.ranking, found.other_model)
    return Section(
        name="trust",
        title="How far to trust it",
        finding=trust.why_skipped(witness)
        if isinstance(witness, Skipped)
        else trust.verdict(witness),
        body=as_html(Document(headline="", blocks=choices, warnings=warnings, assumptions=assumed)),
        more=more,
    )


def _formulas(found: Review) -> Markup:
    parts = [
        blocks_html(
            "Derived by sympy from the chains, for synchronous recovery with one kind of repair "
            "that never waits."
        )
    ]
    for each in found.derivations:
        shown = replace(each, formulas=each.formulas[-2:]) if each.topic == "spare-block" else each
        parts.append(
            as_html(replace(describe(shown), headline=each.topic.replace("-", " ").capitalize()))
        )
    return Markup(re.sub(r"\b(\w)_(\w+)\b", r"\1<sub>\2</sub>", "\n".join(parts)))


def _inputs(found: Review, seed: int, flags: str) -> Section:
    scenario = found.ranking.scenario
    names = ", ".join(
        words.mid_sentence(words.key_name(key, scenario)) for key in scenario.placeholders
    )
    text = Markup('<pre id="inputs">{}</pre>').format(tomli_w.dumps(scenario.to_dict()))
    return Section(
        name="redo",
        title="The inputs",
        finding=f"To make this page again, save the scenario below as scenario.toml and run "
        f"`sparing report scenario.toml{flags} --seed {seed}`.",
        body=blocks_html(f"These are placeholders: {names}.") if names else Markup(),
        more={"The scenario": text},
    )

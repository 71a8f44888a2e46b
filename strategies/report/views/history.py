"""The part of a replay that tests a scenario's designs on the record."""

from __future__ import annotations

from typing import TYPE_CHECKING

from strategies.report import words
from strategies.report.document import Block, Table, clean
from strategies.report.views.simulation import beside_model
from strategies.search.design import Design, layout_of
from strategies.studies.records.history import History, Outcomes, cett_by_reserve

if TYPE_CHECKING:
    from figures.curves import Chart


def _named(design: Design) -> str:
    spares = words.spare_blocks([words.in_zones(design, "reserved_blocks")])
    return f"{design.label} with {spares}"


def _model(history: History) -> str:
    return "the model with the fitted storm" if history.scenario.failures.storm else "the model"


def title(history: History) -> str:
    cett = f"{history.cett:.1%}"
    if history.in_step:
        cett += " with copies of the record shifted in time"
        cett += f" and {history.in_step.planned.cett:.1%} in step"
    return (
        f"Over this history, {_named(history.design)} has a CETT of {cett}; {_model(history)} "
        f"gives {history.design.cett:.1%}"
    )


def finding(history: History) -> str:
    if not history.in_step:
        return f"{title(history)}. In hindsight, {_hindsight(history.outcomes)}."
    outside = "below both" if history.design.cett < history.cett else "above both"
    said = f"{title(history)}, {'between the two' if history.model_between_bounds else outside}."
    return (
        f"{said} In hindsight, with copies shifted {_hindsight(history.outcomes)}; in step, "
        f"{_hindsight(history.in_step)}."
    )


def _hindsight(outcomes: Outcomes) -> str:
    best, planned = outcomes.best, outcomes.planned
    if best.goodput_gpus <= planned.goodput_gpus:
        return "no design was found to do better"
    lead = words.lead(best.goodput_gpus, planned.goodput_gpus)
    return f"the best was {_named(best.design)}, with {lead} more goodput"


def blocks(history: History) -> list[Block]:
    tables = [_table(history, history.outcomes, "Over the record")]
    if history.in_step:
        tables = [
            _table(history, outcomes, f"Over {history.copies:,} copies of the record, {how}")
            for how, outcomes in (
                ("shifted in time", history.outcomes),
                ("in step", history.in_step),
            )
        ]
    rows = beside_model(history.design, history.cett, history.losses)
    replayed = "Replayed,\nshifted" if history.in_step else "Replayed"
    losses = Table(words.context(history.scenario), ["", replayed, "Model"], rows)
    return [*tables, *_as_written(history), _settings(history), losses]


def _as_written(history: History) -> list[str]:
    if not (outcome := history.outcomes.as_written):
        return []
    rates = "the scenario's own rates"
    if phase := history.as_written_phase:
        rates += f" in its longest phase, {clean(phase)}"
    return [
        f"At {rates}, `sparing optimize` recommends {_named(outcome.design)}, and "
        f"promises a CETT of {history.as_written_model_cett:.1%}."
    ]


def _table(history: History, outcomes: Outcomes, caption: str) -> Table:
    recovery = history.scenario.recovery
    ways = {
        "At a fixed size": outcomes.fixed,
        "Resized by operators": outcomes.resized,
        "Elastic": outcomes.elastic,
        "Elastic, on all groups": outcomes.elastic_without_spares,
    }
    if outcomes.planned not in ways.values():
        ways = {recovery.scheme.capitalize(): outcomes.planned, **ways}
    ways["Best at the scenario's own rates"] = outcomes.as_written
    ways["Best in hindsight"] = outcomes.best
    grouped = history.scenario.placement and len(history.scenario.placement.group_gpus) > 1
    rows = [
        [
            name,
            o.design.label,
            *([f"{o.design.group_gpus:,}" if o.design.group_gpus else "–"] if grouped else []),
            words.reserves(o.design),
            words.share(o.blocking_probability),
            f"{o.cett:.2%}",
            f"{o.goodput_gpus:,.0f}",
        ]
        for name, o in ways.items()
        if o
    ]
    group = ["Group\nGPUs"] if grouped else []
    return Table(
        caption, ["", "Strategy", *group, "Spare\nblocks", "Blocked", "CETT", "Goodput"], rows
    )


def _settings(history: History) -> str:
    """How the resized and the elastic jobs were run, and which of that was only assumed."""
    scenario, zone = history.scenario, layout_of(history.design).zone
    given = scenario.simulation and scenario.simulation.resize
    source = "by [simulation.resize]" if given else "by the defaults of [simulation.resize]"
    resized = (
        f"The resized job starts with the design's spares and goes {source}: "
        f"{words.resize_rule(history.resize)}."
        if history.outcomes.resized
        else f"A zone of {words.count(int(zone.blocks_by_zone.min()), 'block')} is too small to "
        f"resize {source}; set a smaller headroom."
    )
    if (
        history.outcomes.resized
        and history.outcomes.resized.cett < history.outcomes.fixed.cett - 0.01
    ):
        resized += " That rule did worse here than a fixed size; try another headroom."
    default = "" if scenario.recovery.least_share else ", by default"
    return (
        f"{resized} The elastic job sheds groups of {words.count(zone.group_blocks, 'block')} "
        f"down to {100 * history.least_share:g}% of its size{default}. Each best design is under "
        f"{scenario.recovery.scheme} recovery, with no resizing."
    )


def chart(history: History) -> Chart:
    """CETT against the reserve, for the design's strategy."""
    from figures import style
    from figures.curves import Chart, Series

    reserves, modelled, curves = cett_by_reserve(history)
    names = ["Copies shifted", "Copies in step"] if history.in_step else ["Recorded"]
    series = [
        Series(label=name, x=reserves, y=curve, colour=colour)
        for name, curve, colour in zip(names, curves, style.PALETTE[::2], strict=False)
    ]
    name = "Fitted storm" if history.scenario.failures.storm else "Model"
    series.append(
        Series(label=name, x=reserves, y=modelled, colour=style.PALETTE[1], look="dashed")
    )
    own, peaks = history.design.reserved_blocks, [curve.max() for curve in (*curves, modelled)]
    return Chart(
        series,
        f"Spare blocks in {'the largest' if history.design.zones else 'each'} zone",
        "CETT",
        f"{history.design.label} over the record",
        y_ticks=style.percent,
        y_limits=(max(min(*peaks, *(c[reserves >= own][0] for c in curves)) - 0.15, 0), None),
        x_rules=[(own, f"Tested: {own:,}")],
        whole_x=True,
    )

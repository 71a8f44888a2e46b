"""The ranking of strategies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from strategies.report import export, words
from strategies.report.assumptions import of_scenario
from strategies.report.document import Block, Document, Table
from strategies.report.views import schedule
from strategies.scenario.units import short_duration
from strategies.search.design import Design
from strategies.search.optimize import Ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 12


def recommendation(result: Ranking) -> str:
    best = result.best
    return (
        f"Use {words.design_phrase(best, result.scenario)}: a goodput of "
        f"{best.goodput_gpus:,.0f} GPUs at {best.cett:.1%} CETT{words.with_backfill(best)}."
    )


def lead(result: Ranking) -> str:
    if len(result.ranking) == 1:
        return "It is the only strategy that was ranked."
    best, second = result.ranking[:2]
    factors = {
        "CETT": (best.cett, second.cett),
        "LLM scale": (best.llm_scale, second.llm_scale),
        "hardware scale": (best.hardware_scale, second.hardware_scale),
    }
    if best.value_gpus <= second.value_gpus:
        return f"It ties with {second.label}."
    why = max(factors, key=lambda name: factors[name][0] / max(factors[name][1], 1e-300))
    margin = words.lead(best.value_gpus, second.value_gpus)
    why = f"mostly through its {why}"
    more_stranded = second.losses["stranded_blocks"] - best.losses["stranded_blocks"]
    if best.value_gpus - second.value_gpus > 2 * (best.goodput_gpus - second.goodput_gpus):
        why = "mostly through its backfill"
    elif more_stranded > 0.01 and not result.scenario.backfill_value:
        stranded = words.count(words.in_zones(second, "stranded_blocks"), "block")
        why += f" and because placement strands {stranded} of {second.label} in each zone"
    return f"It leads the next strategy, {second.label}, by {margin}, {why}."


def ranking_table(result: Ranking) -> Table:
    groups = result.scenario.placement and len(result.scenario.placement.group_gpus) > 1
    header = [
        "Block\n(spare)",
        *(["Group"] if groups else []),
        "Reserved\nblocks",
        "Spares\nneeded",
    ]
    header += ["Stranded\nblocks", "Inter-\nblock", "Job\nblocked", "CETT"]
    header += ["HW\nscale", "LLM\nscale", "Goodput\n(GPUs)"]
    backfill = result.scenario.backfill_value is not None
    header += ["Backfill\n(GPUs)", "Value\n(GPUs)"] * backfill
    rows = [
        [
            d.label,
            *([f"{d.group_gpus:,}"] if groups else []),
            words.reserves(d),
            *(words.by_zone(words.in_zones(d, n)) for n in ("spares_needed", "stranded_blocks")),
            f"{d.inter_block_spare_share:.1%}",
            words.share(d.blocking_probability),
            f"{d.cett:.2%}",
            f"{d.hardware_scale:.3f}",
            f"{d.llm_scale:.3f}",
            f"{d.goodput_gpus:,.0f}",
            *([f"{d.backfill_gpus:,.0f}", f"{d.value_gpus:,.0f}"] if backfill else []),
        ]
        for d in result.ranking
    ]
    return Table(
        (
            f"{words.context(result.scenario)} Block counts are per zone; inter-block is the "
            "spares needed as a share of GPUs."
        ),
        header,
        rows,
    )


def assumptions(result: Ranking) -> list[str]:
    return of_scenario(result.scenario)


def describe(result: Ranking) -> Document:
    blocks: list[Block] = [ranking_table(result), *schedule.tables(result.best)]
    blocks += words.left_out(result.excluded)
    lost = sorted(result.best.losses.items(), key=lambda loss: -loss[1])[:3]
    where = ", ".join(f"{words.loss_name(name).lower()} {share:.1%}" for name, share in lost)
    blocks.append(
        f"The largest losses of {result.best.label}, as shares of all GPU time: {where}. The job's "
        f"MTBF is {short_duration(result.best.job_mtbf_h)}, and its chance of running a day "
        f"undisturbed is {words.share(result.best.undisturbed_day_probability)}."
    )
    return Document(
        headline=f"{recommendation(result)} {lead(result)}"
        + words.shortfall(result.best, result.scenario),
        blocks=blocks,
    )


def records(result: Ranking) -> list[dict[str, Any]]:
    return [export.flat(design) for design in result.ranking]


def _aim(result: Ranking) -> str:
    return "value with backfill" if result.scenario.backfill_value else "goodput"


def draw(result: Ranking) -> Figure:
    if result.best.phases:
        from figures.curves import curve_figure

        return curve_figure(
            schedule.charts(list(result.ranking[:3]), result.scenario),
            title=f"{result.best.label} with {words.spares_of(result.best)} per zone gives the "
            f"most {_aim(result)} over the cluster's life",
            subtitle=f"{words.context(result.scenario)} {words.NOTATION} The leading strategies "
            "are shown, each with its best reserve in each phase.",
        )
    shown = result.ranking[:MOST_BARS]
    rest = f" The best {len(shown)} are shown." if len(shown) < len(result.ranking) else ""
    return losses_figure(
        [design.label for design in shown],
        shown,
        title=f"{result.best.label} gives the most {_aim(result)}, at {result.best.cett:.1%} CETT",
        subtitle=f"{words.context(result.scenario)} {words.NOTATION} Goodput is GPUs × CETT × "
        f"throughput scales.{rest}",
    )


def losses_figure(
    names: Sequence[str], designs: Sequence[Design], *, title: str, subtitle: str
) -> Figure:
    from figures.bars import stacked_figure

    kinds = dict.fromkeys(name for design in designs for name in design.losses)
    parts = {words.loss_name(k): [design.losses.get(k, 0.0) for design in designs] for k in kinds}
    return stacked_figure(
        names,
        {"Kept work (CETT)": [design.cett for design in designs], **parts},
        totals=[f"{design.value_gpus:,.0f}" for design in designs],
        totals_label="Value" if any(d.value_gpus != d.goodput_gpus for d in designs) else "Goodput",
        x_label="Share of all GPU time",
        title=title,
        subtitle=subtitle,
    )

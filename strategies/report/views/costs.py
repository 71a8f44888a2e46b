"""The price of losses, and upgrades."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from strategies.report import words
from strategies.report.document import Block, Document, Table, clean
from strategies.report.views.ranking import losses_figure
from strategies.scenario import bills
from strategies.scenario.units import HOURS_PER_YEAR
from strategies.studies.cost import Costs, Step

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _finding(result: Costs) -> str:
    money = partial(words.money, scenario=result.scenario)
    return (
        f"A GPU-hour of kept work costs {money(result.cost_per_kept_gpu_hour)} and one of goodput "
        f"{money(result.cost_per_goodput_gpu_hour)}; losses take "
        f"{money(sum(result.yearly_losses.values()))} of the "
        f"{money(result.yearly_cost)} spent each year"
    )


def upgrade_finding(result: Costs) -> str:
    paying = [step for step in result.upgrades if step.pays]
    if not paying:
        return "No upgrade buys goodput more cheaply than the cluster itself"
    gain = sum(step.added_goodput_gpus for step in paying) / result.design.value_gpus
    effect = f"adding {gain:.1%} goodput" if gain >= 0 else f"giving up {-gain:.2%} of goodput"
    if (spent := sum(step.yearly_cost for step in paying)) < 0:
        also = f" and {effect}" * (gain <= -5e-5 or gain >= 5e-4)  # Less would be shown as 0.
        effect = f"saving {words.money(-spent, result.scenario)} a year{also}"
    return (
        f"{len(paying)} of {words.count(len(result.upgrades), 'upgrade')} "
        f"pay{'s' * (len(paying) == 1)}, {effect}; {_best_buy(result)}"
    )


def _best_buy(result: Costs) -> str:
    """The first upgrade gives the most for its price, but a dearer one can be worth more."""

    def worth(step: Step) -> float:
        hourly = result.cost_per_goodput_gpu_hour
        return bills.yearly_worth(step.added_goodput_gpus, hourly, step.yearly_cost)

    first, most = result.upgrades[0], max(result.upgrades, key=worth)
    if most is first:
        return f"the best buy is {clean(first.name)[:60]}"
    return (
        f"the best buy for its price is {clean(first.name)[:60]}, and {clean(most.name)[:60]} is "
        f"worth the most, at {words.money(worth(most), result.scenario)} a year net"
    )


def assumptions(result: Costs) -> list[str]:
    assert result.scenario.cost
    years = result.scenario.cost.lifetime / HOURS_PER_YEAR
    return [
        f"Purchases are spread evenly over {years:.3g} years, with no discounting.",
        "Every GPU is powered and paid for, idle or not.",
    ]


def _per_added_hour(step: Step, result: Costs) -> str:
    if (price := step.cost_per_added_gpu_hour) is None:
        return "–"
    return "saves money" if price < 0 else words.money(price, result.scenario)


def describe(result: Costs) -> Document:
    money, design = partial(words.money, scenario=result.scenario), result.design
    slight = 1e-12 * result.yearly_cost
    losses = [
        [words.loss_name(name), words.share(design.losses[name]), money(price * (price > slight))]
        for name, price in sorted(result.yearly_losses.items(), key=lambda loss: -loss[1])
    ]
    parts = ", ".join(f"{name} {money(p)}" for name, p in result.yearly_cost_parts.items() if p)
    title = f"{words.context(result.scenario)} Design {design.label}. Each year: {parts}."
    blocks: list[Block] = [
        Table(title, ["Loss", "Share", "Per year"], losses),
        (
            "Goodput counts GPUs whose throughput scales are 1. This design's scales multiply to "
            f"{design.hardware_scale * design.llm_scale:.3f}, so each GPU-hour of kept work counts "
            "as that many of goodput."
        ),
    ]
    if credit := design.value_gpus - design.goodput_gpus:
        worth = credit * HOURS_PER_YEAR * result.cost_per_goodput_gpu_hour
        blocks.append(
            f"Backfill runs on {design.backfill_gpus:,.0f} idle GPUs, and counts as {credit:,.0f} "
            f"of goodput. At the price above, that is a credit of {money(worth)} a year."
        )
    if result.upgrades:
        rows = [
            [
                step.name,
                money(step.yearly_cost),
                f"{step.added_goodput_gpus:+,.0f}",
                _per_added_hour(step, result),
                "yes" if step.pays else "no",
                step.design.label,
            ]
            for step in result.upgrades
        ]
        header = ["Upgrade", "Per year", "Added\ngoodput", "Per added\nGPU-hour", "Pays", "Design"]
        blocks.append(Table("Upgrades, each on top of those above it", header, rows))
    return Document(
        headline=f"{_finding(result)}.{words.shortfall(design, result.scenario)}"
        + (f" {upgrade_finding(result)}." if result.upgrades else ""),
        blocks=blocks,
    )


def records(result: Costs) -> list[dict[str, Any]]:
    return [
        {"loss": name, "share": result.design.losses[name], "yearly_price": price}
        for name, price in result.yearly_losses.items()
    ] + [
        {
            "upgrade": s.name,
            "yearly_price": s.yearly_cost,
            "added_goodput_gpus": s.added_goodput_gpus,
        }
        for s in result.upgrades
    ]


def draw(result: Costs) -> Figure:
    from figures import style
    from figures.curves import Chart, Series, curve_figure

    context, base = words.context(result.scenario), result.design.value_gpus
    steps = [s for s in result.upgrades if s.cost_per_added_gpu_hour is not None or s.pays]
    if not steps:
        return losses_figure(
            [result.design.label], [result.design], title=_finding(result), subtitle=context
        )
    spent = list(accumulate((step.yearly_cost for step in steps), initial=0.0))
    gained = list(accumulate((step.added_goodput_gpus for step in steps), initial=base))
    series = [
        Series(
            label=f"{n}. {clean(step.name)[:40]}",
            x=spent[n - 1 : n + 1],
            y=gained[n - 1 : n + 1],
            colour=style.PALETTE[(n - 1) % len(style.PALETTE)],
            look="segment",
        )
        for n, step in enumerate(steps, 1)
    ]
    slope = base / result.yearly_cost
    ends = [min(spent), min(max(spent), (max(gained) - base) / slope)]
    saving = ", or runs to the left and falls less steeply" * any(s.yearly_cost < 0 for s in steps)
    if unshown := len(result.upgrades) - len(steps):
        context += f" Left out, for adding no goodput: {words.count(unshown, 'upgrade')}."
    series.append(
        Series(
            label="At the cluster's own price",
            x=ends,
            y=[base + end * slope for end in ends],
            colour=style.MUTED,
            look="dashed",
        )
    )
    return curve_figure(
        [Chart(series, f"Spent on upgrades ({clean(result.currency)} a year)", "Goodput (GPUs)")],
        title=upgrade_finding(result),
        subtitle=(
            f"{context} Each is priced on top of those before it, and pays if it is "
            f"steeper than the dashed line{saving}."
        ),
    )

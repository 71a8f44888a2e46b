"""How far a report's numbers can be trusted: the models against the simulator, in words."""

from __future__ import annotations

from strategies.report import words
from strategies.report.document import Block, Table, clean
from strategies.search.optimize import Ranking
from strategies.studies.review import Skipped
from strategies.studies.simulate import Simulation
from strategies.studies.witness import Witness

_MATTERS = 0.01
_MODELS = {"paper": "the paper's model", "refined": "the refined model"}


def why_skipped(part: Skipped) -> str:
    return clean(f"This could not be worked out: {part.error}.")


def _margin(run: Simulation) -> float:
    return run.cett_interval[1] - run.cett


def _differs(cett: float, run: Simulation) -> bool:
    return abs(cett - run.cett) > _margin(run)


def disagreement(found: Witness) -> list[str]:
    """A warning for the first page, if the simulation is clearly over 1% from the model."""
    run = found.simulation
    if abs(run.analytic_cett - run.cett) - _margin(run) <= _MATTERS * run.analytic_cett:
        return []
    gap = run.cett / run.analytic_cett - 1
    than = "the model, at the central values" if run.scenario.ranges else "the figures on this page"
    return [
        f"A simulation of this design gives {abs(gap):.1%} {'more' if gap > 0 else 'less'} goodput "
        f"than {than}. {_reason(found)}".strip()
    ]


def verdict(found: Witness) -> str:
    """Which model is nearer to the simulation, as far as its interval can tell, and why."""
    run, by_model = found.simulation, found.cett_by_model
    given = ", and ".join(f"{_MODELS[name]} gives {cett:.2%}" for name, cett in by_model.items())
    interval = f"{run.cett:.2%} ± {100 * _margin(run):.2f} points"
    this = "At the central values, this" if run.scenario.ranges else "This"
    said = f"{this} design's simulated CETT is {interval}; {given}."
    if len({f"{cett:.2%}" for cett in by_model.values()}) == 2:
        nearer = min(by_model, key=lambda name: abs(by_model[name] - run.cett))
        if _differs(sum(by_model.values()) / 2, run):
            said += f" Of the two, {_MODELS[nearer]} is the closer."
        else:
            said += " The simulation cannot tell which is the closer."
    return f"{said} {_reason(found)}".strip()


def _reason(found: Witness) -> str:
    """The cause of a gap between the simulation and the scenario's model, where one is shown."""
    run, plain, refined = found.simulation, found.as_modelled, found.cett_by_model["refined"]
    own, gap = run.analytic_cett, abs(run.analytic_cett - run.cett)
    if not _differs(own, run):
        return ""
    if plain and abs(own - plain.cett) < gap / 2:
        cause = "resizing" if "resizing" in run.losses else "spread of lifetimes and repair times"
        return (
            f"The gap is mostly due to the scenario's {cause}, which only the simulator follows: "
            f"without that, the gap is {abs(plain.cett / own - 1):.1%}."
        )
    if abs(refined - run.cett) < gap / 2:
        return (
            "The gap is mostly due to the shortcuts of the paper's model: with `--model refined` "
            f"the gap is {abs(run.cett / refined - 1):.1%}."
        )
    return ""


def choices(own: Ranking, other: Ranking | None) -> list[Block]:
    """Whether the two models would choose alike."""
    if other is None:
        return []
    rows = [
        [
            _MODELS[each.model].capitalize(),
            each.best.label,
            words.reserves(each.best),
            f"{each.best.value_gpus:,.0f}",
        ]
        for each in (own, other)
    ]
    verdict = "the same strategy" if own.best.strategy == other.best.strategy else "differently"
    at = " at the central values" * bool(own.scenario.ranges)
    header = ["", "Block\n(spare)", "Spare blocks\nper zone", "Goodput\n(GPUs)"]
    return [Table(f"The two models choose {verdict}{at}.", header, rows)]

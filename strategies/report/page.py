"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from figures.style import render
from strategies.errors import InputError
from strategies.files import PathLike, check_writable, write_whole
from strategies.findings import Note
from strategies.report import export, words
from strategies.report.document import Document, Table, clean
from strategies.report.present import describe, plot, sentences
from strategies.report.views import ranking, regions, sensitivity
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.search.optimize import Ranking
from strategies.search.regions import RegionMap
from strategies.studies.review import Review, Skipped, review
from strategies.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEPS = 7
_MOST_COMPARED = 10
_LARGEST_SVG = 250_000
_ON_METHOD = (Note.FEWER_POINTS, Note.COARSE_SCAN, Note.HANDS_ON_CLIPPED)


def write_report(
    scenario: ScenarioSource,
    path: PathLike,
    *,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
) -> Ranking:
    """Write a page for a design review, and return the `Ranking` that it rests on.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    path
        The HTML file to write. It holds its own figures, and needs no network.
    seed
        Seeds the simulation and the sampling of any ranges.
    progress
        Called as the work advances, with the step's name, the number done and the total.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import strategies
    >>> changes = {"cluster.racks_per_zone": 8, "placement": None, "strategy": [{"block_gpus": 72}]}
    >>> small = strategies.load_scenario("paper", changes)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ranking = strategies.write_report(small, Path(folder, "review.html"))
    >>> ranking.best.label
    '72 (0)'
    """
    scenario, done = load_scenario(scenario), count()
    if not str(path).lower().endswith((".html", ".htm")):
        raise InputError(f"{path}: a report's name must end in .html")
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")
    check_writable(path)

    def begin(what: str) -> None:
        if progress:
            progress(what, next(done), _STEPS)

    found = review(scenario, seed, begin)
    begin("Drawing")
    write_whole(path, _page(found, seed))
    return found.ranking


def _page(found: Review, seed: int) -> str:
    result, scenario = found.ranking, found.ranking.scenario
    moved = found.sensitivity
    risk = _why_skipped(moved) if isinstance(moved, Skipped) else sensitivity.main_risk(moved)
    formulas = [
        replace(d, formulas=d.formulas[-2:]) if d.topic == "spare-block" else d
        for d in found.derivations
    ]
    environment = Environment(
        loader=PackageLoader("strategies.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("page.html").render(
        name=clean(scenario.name or "Sparing design"),
        context=words.context(scenario.model_copy(update={"name": None})),
        summary=[ranking.recommendation(result), ranking.lead(result), risk],
        placeholders=sentences(
            [f for f in result.findings if f.cause is Note.PLACEHOLDERS], "note"
        ),
        notation=words.NOTATION,
        ranking=_html(
            replace(describe(result), headline="", assumptions=()), words.context(scenario)
        ),
        losses=_section(found.evaluation),
        maps=_maps(found.maps),
        sensitivity=_section(moved),
        uncertainty=found.uncertainty and _section(found.uncertainty),
        costs=found.costs and _section(found.costs, own_assumptions=True),
        models=_html(_models(result, found.other_model)),
        simulation=_section(found.simulation),
        formulas=[
            _html(replace(describe(d), headline=d.topic.replace("-", " ").capitalize()))
            for d in formulas
        ],
        assumptions=_html(Document(headline="", assumptions=result.assumptions)),
        inputs=tomli_w.dumps(scenario.to_dict()),
        version=VERSION,
        seed=seed,
    )


def _why_skipped(part: Skipped) -> str:
    if part.beyond_paper:
        return f"The paper's model cannot express {', '.join(part.beyond_paper)}."
    return clean(f"This could not be worked out: {part.error}.")


def _html(document: Document, context: str = "") -> Markup:
    """A document as HTML. The page names the scenario once, so table titles lose `context`."""
    blocks = [
        replace(block, title=block.title.removeprefix(context).strip())
        if isinstance(block, Table)
        else block
        for block in document.blocks
    ]
    return Markup(replace(document, blocks=blocks).html())


def _section(result: Any, own_assumptions: bool = False) -> dict[str, Any]:
    """A finding, its figure and its tables, less the notes that the ranking has already given."""
    if isinstance(result, Skipped):
        return {"finding": _why_skipped(result), "image": None, "tables": ""}
    document = describe(result)
    assumptions = document.assumptions if own_assumptions else ()
    return {
        "finding": clean(document.headline),
        "image": _image(plot(result)),
        "tables": _html(
            replace(document, headline="", notes=_own_notes(result), assumptions=assumptions),
            words.context(result.scenario),
        ),
    }


def _own_notes(result: Any) -> list[str]:
    """The notes on how a study was made, which the ranking cannot have given."""
    return sentences([f for f in result.findings if f.cause in _ON_METHOD], "note")


def _image(figure: Figure) -> str:
    """A figure as a `data:` URI. An SVG that is shown as an image cannot run or fetch anything."""
    data, kind = render(figure, "svg"), "svg+xml"
    if len(data) > _LARGEST_SVG:
        data, kind = render(figure, "png", dpi=110), "png"
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _maps(result: RegionMap | Skipped) -> dict[str, Any]:
    if isinstance(result, Skipped):
        return {"skipped": _why_skipped(result)}
    stages, cells = [], []
    for stage in result.stages:
        figure = regions.draw(replace(result, stages=(stage,)), bare=True)
        image, box = _image(figure), figure.axes[0].get_position()
        stages.append(
            {
                "name": stage.stage,
                "objective": regions.objective(result, stage),
                "finding": regions.finding(stage),
                "image": image,
                "box": [f"{share:.3%}" for share in (box.x0, 1 - box.y1, box.width, box.height)],
            }
        )
        c = stage.cells
        cells.append(
            {
                "names": [strategy.label for strategy in c.strategies],
                "winner": c.winner.ravel(),
                "reserved": c.reserved_blocks.ravel(),
                "goodput": c.goodput_gpus.ravel().round().astype(np.int64),
                "lead": np.round(np.minimum(c.margin.ravel(), 1e6) * 1e4).astype(np.int64),
            }
        )
    axes = [
        {
            "name": words.key_name(axis.key),
            "values": values,
            "texts": [axis.kind.show(value) for value in values],
            "own": np.abs(np.log(values / (axis.current or values[0]))).argmin(),
        }
        for axis, values in ((result.x, result.x_values), (result.y, result.y_values))
    ]
    data = export.plain({"x": axes[0], "y": axes[1], "stages": cells})
    remarks = {"notes": _own_notes(result), "warnings": result.warnings}
    return {"skipped": None, "stages": stages, "data": data, **remarks}


def _models(own: Ranking, other: Ranking | Skipped) -> Document:
    if isinstance(other, Skipped):
        return Document(headline=_why_skipped(other))
    paper, refined = (own, other) if own.model == "paper" else (other, own)
    designs = [{design.label: design for design in r.ranking} for r in (paper, refined)]
    rows = [
        [name]
        + [
            cell
            for d in (by[name] for by in designs)
            for cell in (
                words.by_zone(words.in_zones(d, "reserved_blocks")),
                f"{d.cett:.2%}",
                f"{d.goodput_gpus:,.0f}",
            )
        ]
        for name in dict.fromkeys(
            [d.label for d in own.ranking[:_MOST_COMPARED]] + [other.best.label]
        )
    ]
    if paper.best.label == refined.best.label:
        verdict = f"Both models choose {paper.best.label}."
    else:
        verdict = (
            f"The paper's model chooses {paper.best.label}, and the refined "
            f"one {refined.best.label}."
        )
    header = [
        f"{model}:\n{what}"
        for model in ("Paper", "Refined")
        for what in ("spare blocks", "CETT", "goodput")
    ]
    return Document(
        headline=(
            f"{verdict} The best goodput is {paper.best.goodput_gpus:,.0f} by the paper's and "
            f"{refined.best.goodput_gpus:,.0f} by the refined one."
        ),
        blocks=[Table("", ["Block (spare)", *header], rows)],
    )

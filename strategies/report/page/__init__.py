"""The report: one HTML file that needs nothing else.

`summary` words its first page and `evidence` the sections that follow, with `maps` and `trust`.
`terms` has the glossary.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from strategies.errors import InputError
from strategies.files import PathLike, check_writable, write_whole
from strategies.report import words
from strategies.report.document import clean, with_code
from strategies.report.page import terms
from strategies.report.page.evidence import Section, sections
from strategies.report.page.parts import blocks_html
from strategies.report.page.summary import summarise
from strategies.scenario.loading import ScenarioSource, load_scenario
from strategies.search.optimize import Ranking
from strategies.studies.review import STEPS, Review, review
from strategies.studies.uncertainty import Criterion
from strategies.version import VERSION


def write_report(
    scenario: ScenarioSource,
    path: PathLike,
    *,
    block_gpus: int | None = None,
    spare_gpus: int | None = None,
    degraded_gpus: int | None = None,
    reserved_blocks: int | Sequence[int] | None = None,
    group_gpus: int | None = None,
    choose: Criterion | None = None,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
) -> Ranking:
    """Write a page for a design review, and return the `Ranking` at the central values.

    The page presents one design: that of `optimize`, or that of `uncertainty` if any input has a
    range, unless the arguments name another.

    Parameters
    ----------
    scenario
        A `Scenario`, a file's path, a preset's name or a dictionary of tables.
    path
        The HTML file to write. It holds its own figures, and needs no network.
    block_gpus, spare_gpus, degraded_gpus, reserved_blocks, group_gpus
        A design to present, as for `evaluate`. Whatever is left out is chosen.
    choose
        The criterion over the ranges, as for `uncertainty`. The default is "expected".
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
    design = {"block_gpus": block_gpus, "spare_gpus": spare_gpus, "degraded_gpus": degraded_gpus}
    named = {**design, "reserved_blocks": reserved_blocks, "group_gpus": group_gpus}
    return write_review(scenario, path, named, choose, seed, progress).ranking


def write_review(
    scenario: ScenarioSource,
    path: PathLike,
    named: Mapping[str, Any],
    choose: Criterion | None,
    seed: int,
    progress: Callable[[str, int, int], None] | None,
) -> Review:
    """`write_report`, which returns all that the page rests on."""
    scenario, done = load_scenario(scenario), count()
    if not str(path).lower().endswith((".html", ".htm")):
        raise InputError(f"{path}: a report's name must end in .html")
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")
    check_writable(path)

    def begin(what: str) -> None:
        if progress:
            progress(what, next(done), STEPS + 1)

    named = {name: value for name, value in named.items() if value is not None}
    found = review(scenario, named, choose, seed, begin)
    begin("Drawing")
    write_whole(path, _page(found, seed, _flags(named | ({"choose": choose} if choose else {}))))
    return found


def _flags(arguments: Mapping[str, Any]) -> str:
    return "".join(
        f" --{name.replace('_', '-')} "
        + (",".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
        for name, value in arguments.items()
    )


def _page(found: Review, seed: int, flags: str) -> str:
    scenario, first, rest = found.ranking.scenario, summarise(found), sections(found, seed, flags)
    decision = {
        "purchase": blocks_html(first.purchase),
        "risks": blocks_html(first.risks),
        **{
            name: getattr(first, name)
            for name in ("recommendation", "outcome", "rival", "cautions")
        },
    }
    # What print leaves out has terms of its own, so that the printed page explains all of its own.
    shown = [Markup(" ".join(map(str, decision.values()))).striptags(), *map(_words_of, rest)]
    used = list(terms.first_uses(shown))
    folded = [
        [
            list(terms.first_uses([" ".join(shown[: n + 2]), f"{title} {html.striptags()}"]))[1]
            for title, html in section.more.items()
        ]
        for n, section in enumerate(rest)
    ]
    environment = Environment(
        loader=PackageLoader("strategies.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters["prose"] = lambda text: Markup(with_code(text))
    cluster = scenario.cluster
    return environment.get_template("page.html").render(
        name=clean(scenario.name or "Sparing design"),
        context=f"{cluster.gpus:,} GPUs in {words.count(cluster.zones, 'zone')}",
        decision=decision,
        is_named=found.decision.is_named,
        first_terms=used[0],
        sections=list(zip(rest, used[1:], folded, strict=True)),
        version=VERSION,
    )


def _words_of(section: Section) -> str:
    panels = [*section.maps["stages"], section.maps["held"]] if section.maps else []
    pictures = [section.picture, *(panel["picture"] for panel in panels)]
    said = (f"{panel['finding']} {panel.get('tab', '')}" for panel in panels)
    drawn = (picture.text for picture in pictures if picture)
    return " ".join([section.finding, section.body.striptags(), *section.more, *said, *drawn])

"""The files that the page offers, as bytes."""

from __future__ import annotations

from typing import Literal

import tomli_w

import strategies
from strategies.explore import scratch
from strategies.explore.answers import Tables, optimized
from strategies.explore.maps import MapOf
from strategies.report.views import regions
from strategies.scenario import placeholders

Figure = Literal["ranking", "losses", "map"]


def scenario(tables: Tables) -> bytes:
    """A file that loads to the same scenario, with its guesses still on record."""
    return tomli_w.dumps(placeholders.recorded(tables)).encode()


def figure(name: Figure, kind: str, wanted: MapOf) -> bytes:
    """The figure of `sparing optimize`, `sparing evaluate` or `sparing map`."""
    from figures.style import render

    if name == "map":
        draw = regions.draw_given_up if wanted.held else regions.draw
        return render(draw(wanted.result()), kind)
    result = optimized(wanted.tables) if name == "ranking" else strategies.evaluate(wanted.tables)
    return render(strategies.plot(result), kind)


def report(tables: Tables) -> bytes:
    with scratch.folder() as folder:
        strategies.write_report(tables, path := folder / "report.html")
        return path.read_bytes()

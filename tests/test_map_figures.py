"""A map can be read: its regions are named, its fills differ, and nothing overlaps."""

from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.text import Text

from figures import style
from figures.fills import distinct_fills
from figures.regions import Panel, Scale, region_figure
from strategies import load_scenario, map_regions, optimize
from strategies.report.views import regions as view
from strategies.search.ranking import best_design


def assert_legible(figure):
    """No label touches another or the star, leaves the plot, or is under 10 points."""
    canvas, axes = FigureCanvasAgg(figure), figure.axes[0]
    canvas.draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in axes.texts]
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())
    (star,) = [line for line in axes.lines if line.get_marker() == "*"]
    boxes += [star.get_window_extent(), figure.legends[0].get_window_extent()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 10
    assert figure.get_figwidth() == 5.5


def test_every_strategy_of_a_crowded_map_is_named_on_its_own_region():
    result = map_regions("nvl576", points=40, tolerance=0)
    (stage,), figure = result.stages, view.draw(result, bare=True)
    assert_legible(figure)
    names = [text for text in figure.axes[0].texts if text.get_weight() == "bold"]
    for text in names:
        column, row = np.round(np.array(text.xy) * 39).astype(int)
        there = stage.cells.strategies[stage.cells.winner[row, column]]
        assert text.get_text() in (there.label, f"{stage.own_winner.label} at this point")
    winners = {stage.cells.strategies[n].label for n in np.unique(stage.cells.winner)}
    assert len(winners) > 6
    assert winners <= {text.get_text() for text in names}


def test_each_contour_of_what_a_design_gives_up_is_labelled_at_its_level():
    design = best_design(load_scenario("nvl576"), solver="closed-form")
    result = map_regions("nvl576", points=40, design=design)
    figure = view.draw_given_up(result, bare=True)
    assert_legible(figure)
    labels = figure.axes[0].texts
    assert {text.get_text() for text in labels} == {"1%", "2%", "5%", "10%", "20%", "50%"}
    for text in labels:
        column, row = np.round(np.array(text.xy) * 39).astype(int)
        around = result.given_up[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        assert around.min() < float(text.get_text()[:-1]) / 100 < around.max()


def test_a_star_in_a_corner_is_whole_and_names_a_winner_that_its_cell_does_not_show():
    scale = Scale(label="x", values=np.array([0.0, 1.0]), log=False, mark=1.0)
    winner = np.array([[0, -1], [1, 0]])
    panel = Panel(title="", winner=winner, height=np.ones((2, 2)), height_label=str, at_mark=1)
    look = {"names": "AB", "colours": style.PALETTE, "title": "", "subtitle": "", "keys": "hs"}
    figure = region_figure([panel], scale, scale, **look)
    assert_legible(figure)
    assert "B at this point" in [text.get_text() for text in figure.axes[0].texts]


def test_distinct_colours_are_kept_and_shades_of_one_are_replaced():
    kept = [fill.colour for fill in distinct_fills(style.PALETTE[:3])]
    assert kept == [style.tint(colour, 0.3) for colour in style.PALETTE[:3]]
    fills = distinct_fills([style.tint(style.PALETTE[0], t) for t in np.linspace(-0.6, 0.6, 30)])
    assert len(set(fills)) == 30
    plain = [np.array(to_rgb(fill.colour)) for fill in fills if not fill.pattern]
    assert len(plain) >= 5
    # Viénot's simulation of deuteranopia, which is not the one that chose the colours.
    seen = np.array([[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]])
    for a, b in combinations([np.abs(seen @ c**2.2) ** (1 / 2.2) for c in plain], 2):
        assert np.linalg.norm(a - b) > 0.1


def test_a_design_adds_a_panel_and_its_finding_to_the_full_figure():
    design = optimize("paper", solver="closed-form").best
    result = map_regions("paper", points=4, design=design)
    figure = view.draw(result)
    assert figure.axes[1].get_title("left") == "2. What one design gives up"
    assert figure.texts[0].get_text().replace("\n", " ") == view.given_up_finding(result)

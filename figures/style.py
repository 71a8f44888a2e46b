"""The look that all figures share, and saving them."""

from __future__ import annotations

import io
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from figures import fonts

INK, MUTED, FAINT = "#1c2430", "#5b6572", "#dde1e6"
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#777777"),
)
"""Colours of Okabe and Ito, then of Paul Tol, which colour-blind readers can tell apart."""
FORMATS = ("png", "svg", "pdf")

_RC: Any = {
    "font.size": 10,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": FAINT,
    "legend.frameon": False,
    "hatch.linewidth": 0.5,
    "hatch.color": INK,
    "svg.hashsalt": "figures",
}
_UNDATED: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}

P = ParamSpec("P")


class Sheet(Figure):
    """A figure that shows itself in Jupyter without pyplot."""

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=100)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in our style, leaving the user's matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_RC), fonts.any_weight():
            figure = draw(*args, **kwargs)
            fonts.add_fallbacks(figure)
            return figure

    return wrapper


def sheet(title: str, subtitle: str, width: float, height: float) -> Figure:
    """A figure with a finding for a title, and `height` inches left below it."""
    heading = _balanced(title, int(width * 8.8))
    small = _wrap(subtitle, int(width * 13.5))
    above = 0.12 + 0.24 * len(heading)
    head = above + 0.17 * len(small) + 0.08 if title else 0
    total = height + head
    figure = Sheet(figsize=(width, total), facecolor="white")
    figure.set_layout_engine("constrained", rect=(0.005, 0.005, 0.985, height / total))
    left = 0.12 / width
    figure.text(left, 1 - 0.12 / total, "\n".join(heading), va="top", size=12.5, weight="bold")
    figure.text(left, 1 - (above + 0.02) / total, "\n".join(small), va="top", size=9.5, color=MUTED)
    return figure


def _balanced(text: str, most: int) -> list[str]:
    """Lines of about equal length, so that no word is left alone on the last."""
    lines = max(len(_wrap(text, most)), 1)
    return _wrap(text, min(most, len(_padded(text)) // lines + 12))


def _wrap(text: str, most: int) -> list[str]:
    """A strategy's name, such as "72 (8)", stays on one line."""
    joined = re.sub(r"(?<=\d) (?=\(\d+\))", "\1", _padded(text))
    return [line.replace("\0", "").replace("\1", " ") for line in textwrap.wrap(joined, most)]


def _padded(text: str) -> str:
    """The text with a filler after each character that is twice as wide as a Latin one."""
    return "".join(c + "\0" * (unicodedata.east_asian_width(c) in "WF") for c in text)


def render(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    """The bytes of a PNG, SVG or PDF file; the same figure gives the same bytes.

    It gives one warning for all the characters that no installed font has.
    """
    buffer = io.BytesIO()
    with mpl.rc_context(_RC), fonts.any_weight(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        missing = fonts.add_fallbacks(figure)
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    if missing:
        warnings.warn(
            f"No installed font has the characters {missing}, so figures show boxes for them. "
            "Install a font that does, such as one of the Noto family.",
            stacklevel=1,
        )
    return buffer.getvalue()


def tint(colour: str, amount: float) -> str:
    """The colour moved towards white, or towards black if `amount` is negative."""
    red, green, blue = (c + abs(amount) * ((amount > 0) - c) for c in to_rgb(colour))
    return to_hex((red, green, blue))


def number(value: float) -> str:
    """A tick label."""
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    if abs(value) >= 1e6:
        return f"{value / 1e6:,.6g}M"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.5g}"


def percent(value: float) -> str:
    return f"{100 * value:.4g}%"


def ticks(axis: Axis, label: Callable[[float], str] = number) -> None:
    """Label an axis in plain numbers, at round values if it is logarithmic."""
    if axis.get_scale() == "log":
        decades = np.ptp(np.log10(axis.get_view_interval()))
        if decades < 0.8:
            axis.set_major_locator(MaxNLocator(6))
        else:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.8 else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))

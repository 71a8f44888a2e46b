"""Fills for neighbouring areas, which readers with any common colour vision can tell apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from figures import style

_TINT = 0.3
_DARKEST = 52.0
"""The least lightness of a fill, so that dark lines can be seen on it."""
_OTHERS = ("#F0E442", "#EE8866", "#44BB99", "#AA4499", "#FFAABB", "#BBCC33", "#117733", "#BBBBBB")
"""More colours of Okabe and Ito and of Paul Tol, to stand in for one that is too like another."""
_PATTERNS = ("///", "\\\\\\", "xxx", "---", "|||", "+++", "..")
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ]
)
"""Full colour vision, protanopia and deuteranopia in linear RGB (Machado and others, 2009)."""
_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
"""From linear RGB to CIE XYZ, relative to daylight."""
_LEAST_DIFFERENCE = 12.0
"""In CIELAB, for each kind of vision. About 2 is the least that can be noticed."""
_LEAST_IN_HUE = 20.0
"""In CIELAB without its lightness, so that two shades of one colour do not count as distinct."""


class Fill(NamedTuple):
    colour: str
    pattern: str = ""


def distinct_fills(preferred: Sequence[str]) -> list[Fill]:
    """A fill for each colour: a tint of it, unless that is too dark or too like an earlier one.

    It then gets the colour that is furthest from those in use. If that leaves some with none, later
    colours give way where that makes room for more. The rest use a colour again under a pattern.
    """
    kept: dict[int, str] = {}
    for n, colour in enumerate(style.tint(colour, _TINT) for colour in preferred):
        if _room(colour, list(kept.values())) >= 1:
            kept[n] = colour
    plain: dict[int, str] = {}
    for count in range(len(kept), min(len(kept), 1) - 1, -1):
        if len(plain) < len(preferred):
            trial = _filled_up(dict(islice(kept.items(), count)), len(preferred))
            plain = max(plain, trial, key=len)
    fills, used = {n: Fill(colour) for n, colour in plain.items()}, list(plain.values())
    waiting = [n for n in range(len(preferred)) if n not in fills]
    light = sorted(used, key=lambda colour: -_lab(colour)[0, 0])
    patterned = [
        Fill(colour, _PATTERNS[(turn + n) % len(_PATTERNS)])
        for turn in range(len(_PATTERNS))
        for n, colour in enumerate(light)
    ]
    fills.update(zip(waiting, islice(cycle(patterned), len(waiting)), strict=True))
    return [fills[n] for n in range(len(preferred))]


def _filled_up(given: dict[int, str], count: int) -> dict[int, str]:
    """Some colours by position, with others at the first free positions while any is distinct."""
    spare = [style.tint(c, tint) for c in (*style.PALETTE, *_OTHERS) for tint in (_TINT, 0.55)]
    colours = dict(given)
    for n in (n for n in range(count) if n not in given):
        room = {colour: _room(colour, list(colours.values())) for colour in spare}
        if not (spare := [colour for colour in spare if room[colour] >= 1]):
            break
        colours[n] = max(spare, key=room.__getitem__)
    return colours


def _room(colour: str, used: Sequence[str]) -> float:
    """How far a colour is from white and from the nearest in use; 1 is far enough."""
    if _lab(colour)[0, 0] < _DARKEST:
        return 0.0
    gaps = np.array([_lab(colour) - _lab(other) for other in ("white", *used)])
    in_hue = np.linalg.norm(gaps[1:, 0, 1:], axis=-1).min(initial=np.inf)
    overall = np.linalg.norm(gaps, axis=-1).min()
    return float(min(overall / _LEAST_DIFFERENCE, in_hue / _LEAST_IN_HUE))


@cache
def _lab(colour: str) -> NDArray[np.float64]:
    """The colour in CIELAB, with a row for each kind of vision."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.clip(_VISIONS @ linear, 0, 1) @ _TO_XYZ.T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)

"""The values at which a slider or the point on a map can stop, each as a user would type it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from strategies.errors import InputError
from strategies.explore import outline
from strategies.scenario.fields import Kind
from strategies.scenario.keys import NumericKey
from strategies.search.axes import Axis, around

_ON_A_SLIDER = 61
_FROM_ZERO = {Kind.COUNT: 16.0, Kind.DURATION: 0.5}
"""The end of a slider whose value is zero, and so gives no scale. Other kinds end at 1."""


class Stop(NamedTuple):
    value: float
    text: str


@lru_cache(maxsize=1024)
def along(axis: Axis, count: int) -> list[Stop]:
    """About `count` rising values, each rounded for reading and exactly what its text says."""
    kind = axis.kind
    texts = (_text(kind, value) for value in axis.values(count).tolist())
    return sorted({Stop(kind.parse(text), text) for text in texts})


def for_slider(key: NumericKey) -> list[Stop]:
    """Stops around a key's value, over the range that a map would give it."""
    try:
        low, high = around(key, key.value)
    except InputError:
        low, high = 0.0, _FROM_ZERO.get(key.kind, 1.0)
    least, most = outline.limits(key.name)
    low, high = max(low, least), min(high, most)
    if low >= high:
        return []
    if key.kind is Kind.COUNT and "_gpus" in key.name and (gpus := int(key.value or 0)):
        # Blocks and groups must divide each other, which few other numbers would.
        near = {gpus * up // down for up in range(1, 5) for down in range(1, 9) if not gpus % down}
        return [Stop(number, str(number)) for number in sorted(near)]
    axis = Axis(key="", low=low, high=high, log=low > 0, current=None, kind=key.kind)
    return along(axis, _ON_A_SLIDER if low else 101)


def _text(kind: Kind, value: float) -> str:
    if kind is Kind.COUNT:
        return str(round(value))
    return kind.show(float(f"{value:.3g}") if value >= 1000 else value)

"""Distributions of repair times and lifetimes, each scaled to a mean of exactly 1."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator

from strategies.arrays import Floats
from strategies.scenario.schema import Shape
from strategies.simulation.jit import Records, inner, records

_NAMES = ("exponential", "fixed", "lognormal", "weibull", "mixed-exponential")
_EXPONENTIAL, _FIXED, _LOGNORMAL, _WEIBULL = range(4)
_UNSETTLED = 1e-4


def pack(shape: Shape | None) -> Records:
    """One record for each part of a mixture, or just one."""
    shape = shape or Shape(shape="exponential")
    packed = records(len(shape.shares or [1]), floats="spread scale below", ints="kind")
    packed["kind"], packed["scale"] = _NAMES.index(shape.shape), 1
    if shape.sigma is not None:
        packed["spread"], packed["scale"] = shape.sigma, math.exp(-(shape.sigma**2) / 2)
    elif shape.k is not None:
        packed["spread"], packed["scale"] = 1 / shape.k, 1 / math.gamma(1 + 1 / shape.k)
    elif shape.shares and shape.relative_means:
        shares, means = np.array(shape.shares) / sum(shape.shares), np.array(shape.relative_means)
        packed["below"], packed["scale"] = np.cumsum(shares), means / (shares @ means)
    return packed


@inner
def draw(shape: Records, rng: Generator) -> float:
    part = shape[0]
    if part.kind == _EXPONENTIAL:
        return rng.standard_exponential()
    if part.kind == _FIXED:
        return 1.0
    if part.kind == _LOGNORMAL:
        return float(part.scale * math.exp(part.spread * rng.standard_normal()))
    if part.kind == _WEIBULL:
        return float(part.scale * rng.standard_exponential() ** part.spread)
    pick, index = rng.random(), 0
    while index < len(shape) - 1 and pick >= shape[index].below:
        index += 1
    return float(shape[index].scale * rng.standard_exponential())


def residual_lives(weibull: Records, count: int, rng: Generator) -> Floats:
    """What is left of lifetimes that have been renewed for a long time."""
    spread = weibull["spread"][0]
    lives: Floats = weibull["scale"][0] * rng.standard_gamma(spread, count) ** spread
    return lives


def settling_time(shape: Shape | None) -> float:
    """Mean repair times after which all but 0.01% of steady-state downtime has built up."""
    from scipy.special import gammainccinv, ndtri

    packed = pack(shape)
    kind, spread, scale = packed["kind"][0], packed["spread"][0], packed["scale"].max()
    if kind == _LOGNORMAL:
        scale *= math.exp(spread**2 - spread * ndtri(_UNSETTLED))
    elif kind == _WEIBULL:
        scale *= gammainccinv(spread, _UNSETTLED) ** spread
    else:
        scale *= -math.log(_UNSETTLED)
    return max(float(scale), 20.0)

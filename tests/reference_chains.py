"""Chains on which the obvious numerical methods fail, for the tests and the benchmark."""

import json
from pathlib import Path

import numpy as np

from ctmc import Chain

CASES = json.loads((Path(__file__).parent / "reference" / "chains.json").read_text())["cases"]


def build(kind, p):
    """The chain of a case, and the blocks down in each of its states."""
    size = p["L"]
    if kind.startswith("two_class"):
        return _two_class(kind, p)
    n = np.arange(size)
    up = (size - n) / p["mtbf_block"]
    down = np.minimum(n + 1, p.get("crews", size)) / p["mttr"]
    if kind == "two_well_blocked":
        down = np.where(n + 1 > p["slow_above"], down / p["slow_factor"], down)
    if kind != "burst_blocked":
        return Chain.birth_death(up, down), np.arange(size + 1)
    burst = (size - n) / (p["g"] * p["mtbf_rack"])
    targets = np.r_[n + 1, n, np.minimum(n + p["g"], size)]
    chain = Chain.from_arrays(range(size + 1), np.r_[n, n + 1, n], targets, np.r_[up, down, burst])
    return chain, np.arange(size + 1)


def _two_class(kind, p):
    size, crews = p["L"], p["crews"]
    n, i = np.tril_indices(size + 1)
    j, state = n - i, np.arange(len(n))
    if kind == "two_class_priority_blocked":
        first = np.minimum(i, crews)
        second = np.minimum(j, crews - first)
    else:
        share = np.minimum(n, crews) / np.maximum(n, 1)
        first, second = i * share, j * share
    moves = [
        (state + n + 2, (size - n) / p["mtbf1"]),
        (state + n + 1, (size - n) / p["mtbf2"]),
        (state - n - 1, first / p["mttr1"]),
        (state - n, second / p["mttr2"]),
    ]
    targets, rates = (np.concatenate(column) for column in zip(*moves, strict=True))
    live = rates > 0
    return Chain.from_arrays(range(len(n)), np.tile(state, 4)[live], targets[live], rates[live]), n

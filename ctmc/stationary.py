"""The long-run share of time in each state."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ctmc import gth, lu
from ctmc.chain import Chain, ChainError
from ctmc.structure import require_irreducible


def steady_state(
    chain: Chain, *, method: Literal["auto", "lu", "gth"] = "auto", rtol: float = 1e-11
) -> NDArray[np.float64]:
    """The probability of each of `chain.states`, each to `rtol` down to about 1e-290.

    `auto` uses sparse LU, and subtraction-free elimination (GTH) where LU's error estimate exceeds
    `rtol`. A reducible chain, or one that no method can solve that well, raises `ChainError`.
    """
    if method not in ("auto", "lu", "gth"):
        raise ChainError(f"unknown method {method!r}; use 'auto', 'lu' or 'gth'")
    rates = chain.rate_matrix()
    require_irreducible(chain)
    if len(chain) == 1:
        return np.ones(1)
    if method == "gth":
        return gth.solve(rates)
    shares, error = lu.solve(rates)
    if error <= rtol:
        return shares
    unsafe = f"sparse LU is unsafe on this chain (relative error {error:.0e}, wanted {rtol:.0e})"
    if method == "lu":
        raise ChainError(f"{unsafe}; use method='auto' or 'gth'")
    try:
        return gth.solve(rates)
    except ChainError as problem:
        raise ChainError(f"{unsafe}, and {problem}") from None

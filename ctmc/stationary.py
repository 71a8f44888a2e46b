"""The long-run share of time in each state."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ctmc import gth, lu
from ctmc.chain import Chain, ChainError, Rates
from ctmc.structure import closed_class


def steady_state(
    chain: Chain, *, method: Literal["auto", "lu", "gth"] = "auto", rtol: float = 1e-11
) -> NDArray[np.float64]:
    """The long-run probability of each state.

    Parameters
    ----------
    chain
        A chain with numeric rates and one closed class. Transient states get a probability of 0.
    method
        "lu" is sparse LU factorisation. "gth" is the slower, subtraction-free elimination of
        Grassmann, Taksar and Heyman. "auto" uses LU, and GTH where LU's estimate of its own error
        exceeds `rtol`.
    rtol
        The relative error allowed in each probability, down to probabilities of about 1e-290.

    Returns
    -------
    numpy.ndarray
        Probabilities in the order of `chain.states`.

    Raises
    ------
    ChainError
        If the answer depends on where the chain starts, or the method cannot reach `rtol`.

    Examples
    --------
    >>> from ctmc import Chain, steady_state
    >>> unit = Chain([("new", "up", 1), ("up", "down", 1), ("down", "up", 3)])
    >>> steady_state(unit).tolist()
    [0.0, 0.75, 0.25]
    """
    if method not in ("auto", "lu", "gth"):
        raise ChainError(f"unknown method {method!r}; use 'auto', 'lu' or 'gth'")
    members, recurrent = closed_class(chain)
    shares = np.zeros(len(chain))
    shares[members] = _solve_irreducible(recurrent.rate_matrix(), method, rtol)
    return shares


def _solve_irreducible(rates: Rates, method: str, rtol: float) -> NDArray[np.float64]:
    if rates.shape[0] == 1:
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

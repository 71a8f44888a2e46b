"""Continuous-time Markov chains: define one once, then solve it in numbers or in symbols.

>>> from ctmc import Chain, steady_state
>>> lamp = Chain([("on", "off", 1.0), ("off", "on", 3.0)])
>>> steady_state(lamp).tolist()
[0.75, 0.25]
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ctmc.chain import Chain, ChainError
from ctmc.passage import mean_first_passage
from ctmc.stationary import steady_state
from ctmc.structure import Structure, structure
from ctmc.symbolic import symbolic_first_passage, symbolic_steady_state

if TYPE_CHECKING:
    from ctmc.evolution import transient, transient_mean
    from ctmc.periodic import PeriodicState, periodic_steady_state
else:
    # The solvers over time load on first use, so that a steady state does not wait for them.
    _HOMES = {
        "transient": "evolution",
        "transient_mean": "evolution",
        "PeriodicState": "periodic",
        "periodic_steady_state": "periodic",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})


__all__ = [
    "Chain",
    "ChainError",
    "PeriodicState",
    "Structure",
    "mean_first_passage",
    "periodic_steady_state",
    "steady_state",
    "structure",
    "symbolic_first_passage",
    "symbolic_steady_state",
    "transient",
    "transient_mean",
]

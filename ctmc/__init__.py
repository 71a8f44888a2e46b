"""Continuous-time Markov chains: define one once, then solve it in numbers or in symbols.

>>> from ctmc import Chain, steady_state
>>> lamp = Chain([("on", "off", 1.0), ("off", "on", 3.0)])
>>> steady_state(lamp).tolist()
[0.75, 0.25]
"""

from ctmc.chain import Chain, ChainError
from ctmc.evolution import transient, transient_mean
from ctmc.passage import mean_first_passage
from ctmc.periodic import PeriodicState, periodic_steady_state
from ctmc.stationary import steady_state
from ctmc.structure import Structure, structure
from ctmc.symbolic import symbolic_first_passage, symbolic_steady_state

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

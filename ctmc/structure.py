"""Which states can reach which, and what that means for the steady state."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from ctmc.chain import Chain, ChainError


@dataclass(frozen=True, slots=True, kw_only=True)
class Structure:
    """Where a chain can end up, as `structure` finds it.

    Attributes
    ----------
    closed_classes
        Each set of states that can all reach each other, and that is never left once entered.
    transient_states
        The other states, which the chain sooner or later leaves for good.
    irreducible
        Whether every state can reach every other.

    Examples
    --------
    >>> from ctmc import Chain, structure
    >>> found = structure(Chain([("working", "scrapped", 0.01)]))
    >>> print(found.explain())
    The chain is reducible: once in {'scrapped'} it never leaves. It leaves {'working'} for good.
    """

    closed_classes: tuple[tuple[Hashable, ...], ...]
    transient_states: tuple[Hashable, ...]

    @property
    def irreducible(self) -> bool:
        """Whether every state can reach every other."""
        return len(self.closed_classes) == 1 and not self.transient_states

    def explain(self) -> str:
        """The structure in words."""
        if self.irreducible:
            return "Every state can reach every other."
        closed = " or ".join(_listed(states) for states in self.closed_classes[:4])
        more = " or others" if len(self.closed_classes) > 4 else ""
        words = f"The chain is reducible: once in {closed}{more} it never leaves."
        if self.transient_states:
            words += f" It leaves {_listed(self.transient_states)} for good."
        if len(self.closed_classes) > 1:
            words += " Where it ends up depends on where it starts."
        return words


def structure(chain: Chain) -> Structure:
    """Split the states into closed classes and transient states.

    Parameters
    ----------
    chain
        A chain with numeric or symbolic rates. Symbols count as positive.

    Returns
    -------
    Structure
        The classes and the transient states, in the order of `chain.states`.

    Examples
    --------
    >>> from ctmc import Chain, structure
    >>> structure(Chain([("new", "up", 1), ("up", "down", 1), ("down", "up", 9)]))
    Structure(closed_classes=(('up', 'down'),), transient_states=('new',))
    """
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(chain)))
    graph.add_edges_from(zip(chain.sources.tolist(), chain.targets.tolist(), strict=True))
    closed = sorted(sorted(members) for members in nx.attracting_components(graph))
    transient = sorted(set(graph).difference(*closed))
    return Structure(
        closed_classes=tuple(tuple(chain.states[i] for i in members) for members in closed),
        transient_states=tuple(chain.states[i] for i in transient),
    )


def closed_class(chain: Chain) -> tuple[NDArray[np.intp], Chain]:
    """The positions of the states in the chain's only closed class, and the chain among them.

    All other states are transient, and have no probability in the long run. A chain with several
    closed classes has no single steady state, and is refused with the reason.
    """
    count, labels = connected_components(chain.adjacency(), connection="strong")
    if count == 1:
        return np.arange(len(chain)), chain
    origins = labels[chain.sources]
    closed = np.setdiff1d(np.arange(count), origins[origins != labels[chain.targets]])
    if len(closed) > 1:
        raise ChainError(
            f"{structure(chain).explain()} Add the missing transitions, or solve one closed "
            "class on its own."
        )
    members, inside = np.flatnonzero(labels == closed[0]), origins == closed[0]
    return members, Chain.from_arrays(
        range(len(members)),
        np.searchsorted(members, chain.sources[inside]),
        np.searchsorted(members, chain.targets[inside]),
        chain.rates[inside],
    )


def _listed(states: Sequence[Hashable]) -> str:
    more = f", and {len(states) - 5:,} more" if len(states) > 5 else ""
    return "{" + ", ".join(map(repr, states[:5])) + more + "}"

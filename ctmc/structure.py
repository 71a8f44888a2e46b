"""Which states can reach which, and what that means for the steady state."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from scipy.sparse.csgraph import connected_components

from ctmc.chain import Chain, ChainError


@dataclass(frozen=True, slots=True, kw_only=True)
class Structure:
    """Closed classes are never left once entered; transient states are left for good."""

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
    """Split the states into closed classes and transient states."""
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


def require_irreducible(chain: Chain) -> None:
    """Refuse a reducible chain, with the reason. Only a failure pays for the full analysis."""
    classes, _ = connected_components(chain.adjacency(), connection="strong")
    if classes > 1:
        raise ChainError(
            f"{structure(chain).explain()} Add the missing transitions, or solve one closed "
            "class on its own."
        )


def _listed(states: Sequence[Hashable]) -> str:
    more = f", and {len(states) - 5:,} more" if len(states) > 5 else ""
    return "{" + ", ".join(map(repr, states[:5])) + more + "}"

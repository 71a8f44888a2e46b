"""What tells one strategy from another."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class StrategyId(NamedTuple):
    """The GPUs in a compute block, and how many of them are spare."""

    block_gpus: int
    spare_gpus: int

    @property
    def degraded_gpus(self) -> int:
        """The most GPUs that the block runs on without."""
        return 0

    @property
    def label(self) -> str:
        """The strategy's short name, such as `72 (8)`, or `72 (-8)` for a degraded block."""
        return f"{self.block_gpus} ({self.spare_gpus or -self.degraded_gpus})"

    @property
    def working_gpus(self) -> int:
        return self.block_gpus - self.spare_gpus

    @property
    def fields(self) -> dict[str, int]:
        """The same as the keys of a result."""
        return {name: getattr(self, name) for name in ("block_gpus", "spare_gpus", "degraded_gpus")}


class _DegradedId(StrategyId):
    """A third number tells it apart. Other strategies stay pairs, which programs unpack."""

    def __new__(cls, *numbers: int) -> _DegradedId:
        return tuple.__new__(cls, numbers)

    @property
    def degraded_gpus(self) -> int:
        return self[-1]

    def __repr__(self) -> str:
        return f"StrategyId(block_gpus={self.block_gpus}, degraded_gpus={self.degraded_gpus})"


class _Named(Protocol):
    @property
    def block_gpus(self) -> int: ...
    @property
    def spare_gpus(self) -> int: ...
    @property
    def degraded_gpus(self) -> int: ...


def id_of(named: _Named) -> StrategyId:
    """The strategy of a table or a result that has its three numbers."""
    if named.degraded_gpus:
        return _DegradedId(named.block_gpus, named.spare_gpus, named.degraded_gpus)
    return StrategyId(named.block_gpus, named.spare_gpus)

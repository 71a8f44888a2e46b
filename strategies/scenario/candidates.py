"""The strategies that a scenario asks to have weighed."""

from __future__ import annotations

from strategies.errors import InputError
from strategies.scenario.schema import MAX_CANDIDATES, Cluster, Scenario, Search, Span, Strategy
from strategies.scenario.strategy_id import StrategyId

MAX_BLOCKS_PER_ZONE = 20_000_000


def candidates(scenario: Scenario) -> tuple[Strategy, ...]:
    """The listed strategies, or else those that `[search]` or the default search generates."""
    if scenario.strategy and scenario.search:
        raise InputError("[[strategy]] and [search]: give only one")
    if not scenario.strategy:
        found = _generate(scenario.cluster, scenario.search or Search())
        return tuple(s for s in found if not too_small(scenario, s.id)) or found
    seen = set()
    for index, strategy in enumerate(scenario.strategy):
        check_strategy(scenario.cluster, strategy, f"strategy[{index}].")
        if (name := strategy.id.label) in seen:
            raise InputError(f"strategy[{index}]: {name} is listed twice; remove one")
        seen.add(name)
    return scenario.strategy


def has_degraded(scenario: Scenario) -> bool:
    """Whether any strategy has blocks that run on without their failed trays."""
    return any(strategy.degraded_gpus for strategy in candidates(scenario))


def too_small(scenario: Scenario, strategy: StrategyId) -> str | None:
    """Why the strategy's blocks are too small for the job, if they are."""
    least = strategy.working_gpus - strategy.degraded_gpus
    if scenario.job and (needed := scenario.job.working_gpus_per_block) > least:
        has = "may have" if strategy.degraded_gpus else "has"
        return f"the job needs {needed:,} working GPUs in a block, and it {has} {least:,}"
    return None


def check_strategy(cluster: Cluster, strategy: Strategy, prefix: str = "") -> None:
    """Refuse a block that is not whole trays dividing the rack, or that has nothing working."""
    block, spare, tray = strategy.block_gpus, strategy.spare_gpus, cluster.gpus_per_tray
    if block not in (sizes := _block_sizes(cluster)):
        cap = ", within cluster.scale_up_gpus" if cluster.scale_up_gpus else ""
        raise InputError(
            f"{prefix}block_gpus = {block}: a block is whole trays that divide the rack{cap}; "
            f"choose from {', '.join(map(str, sizes))}"
        )
    if spare % tray or not 0 <= spare < block:
        raise InputError(
            f"{prefix}spare_gpus = {spare}: spares are whole trays inside the block; use a "
            f"multiple of {tray} from 0 to {block - tray}"
        )
    if (degraded := strategy.degraded_gpus) and spare:
        raise InputError(f"{prefix}spare_gpus and {prefix}degraded_gpus: give only one")
    if degraded % tray or not 0 <= degraded < block:
        raise InputError(
            f"{prefix}degraded_gpus = {degraded}: a block runs on without whole trays; use a "
            f"multiple of {tray} from 0 to {block - tray}"
        )
    if (blocks := cluster.most_racks * cluster.rack_gpus // block) > MAX_BLOCKS_PER_ZONE:
        raise InputError(
            f"cluster.racks_per_zone = {cluster.most_racks}: that makes {blocks:,} blocks of "
            f"{block} GPUs in a zone, and the limit is {MAX_BLOCKS_PER_ZONE:,}; use more zones "
            "or larger blocks"
        )


def _block_sizes(cluster: Cluster) -> list[int]:
    cap, tray = cluster.scale_up_gpus or cluster.rack_gpus, cluster.gpus_per_tray
    if not tray <= cap <= cluster.rack_gpus:
        raise InputError(
            f"cluster.scale_up_gpus = {cap}: must be from one tray ({tray}) to one rack "
            f"({cluster.rack_gpus}); enter a scale-up domain of several racks as one rack"
        )
    return [k * tray for k in range(cap // tray, 0, -1) if cluster.trays_per_rack % k == 0]


def _generate(cluster: Cluster, search: Search) -> tuple[Strategy, ...]:
    """The strategies of a `[search]`.

    Values of a `{ min, max }` range that do not fit the rack are skipped. A value that the user
    listed and that does not fit is an error.
    """
    tray = cluster.gpus_per_tray
    found: list[Strategy] = []
    for block in _chosen(search.block_gpus, _block_sizes(cluster), "block_gpus"):
        degraded = _chosen(search.degraded_gpus or (), list(range(0, block, tray)), "degraded_gpus")
        if search.spare_gpus is None and search.degraded_gpus is not None:
            spares = [0] * (0 in degraded)
        elif search.spare_gpus is None:  # Up to a quarter of the trays are spare, or one.
            spares = [n * tray for n in range(max(block // tray // 4, int(block > tray)) + 1)]
        else:
            spares = _chosen(search.spare_gpus, list(range(0, block, tray)), "spare_gpus")
        found += [Strategy(block_gpus=block, spare_gpus=n) for n in spares if n < block]
        found += [Strategy(block_gpus=block, degraded_gpus=n) for n in degraded if 0 < n < block]
        if len(found) > MAX_CANDIDATES:
            raise InputError(
                f"search: more than {MAX_CANDIDATES:,} strategies; narrow search.spare_gpus"
            )
    for strategy in found:
        check_strategy(cluster, strategy, "search.")
    for key in ("block_gpus", "spare_gpus", "degraded_gpus"):
        listed = getattr(search, key)
        used = {getattr(strategy, key) for strategy in found}
        if isinstance(listed, tuple) and (unused := sorted(set(listed) - used)):
            raise InputError(f"search.{key} = {unused[0]}: it fits no strategy; remove it")
    if not found:
        raise InputError("search: no strategy fits; widen search.block_gpus or search.spare_gpus")
    return tuple(found)


def _chosen(asked: tuple[int, ...] | Span | None, possible: list[int], key: str) -> list[int]:
    if isinstance(asked, Span):
        if asked.min > asked.max:
            raise InputError(f"search.{key}: min {asked.min} exceeds max {asked.max}; swap them")
        return [n for n in possible if n in range(asked.min, asked.max + 1, asked.step)]
    return possible if asked is None else list(dict.fromkeys(asked))

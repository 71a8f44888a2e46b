"""The tables and keys of a scenario. Rules that span keys are in `rules`; docs/scenario.md has
the meaning of each key."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from strategies.errors import InputError
from strategies.scenario import paths
from strategies.scenario.fields import (
    ANY_CASE,
    Bandwidth,
    ChosenCount,
    ChosenCountOrZero,
    Count,
    CountOrZero,
    Days,
    Duration,
    Hours,
    Kind,
    Mtbf,
    NotNegative,
    Period,
    PhaseCrews,
    Positive,
    PositiveDuration,
    Restart,
    Share,
    Table,
    Threshold,
    ZoneSizes,
    as_list,
)
from strategies.scenario.strategy_id import StrategyId, id_of
from strategies.scenario.units import HOURS_PER_YEAR

FORMAT_VERSION = 1
MAX_CANDIDATES = 2000


class Scheme(NamedTuple):
    """What a recovery scheme needs of a scenario. Code asks this, and never the scheme's name."""

    keys: tuple[str, ...] = ()
    """The keys of `[recovery]` that belong to this scheme alone."""
    runs_in_groups: bool = True
    """Whether the job can go on without some placement groups, and so needs a placement rule."""
    rolls_back: bool = True
    """Whether a fault loses the work since the last checkpoint."""
    trains: bool = True
    """Whether the groups work in step and save checkpoints. If not, each serves alone, and the job
    is held to a `capacity_gpus`."""
    optional_keys: tuple[str, ...] = ()
    """Those of `keys` that may be left out."""


SCHEMES = {
    "synchronous": Scheme(runs_in_groups=False),
    "elastic": Scheme(keys=("least_share",)),
    "replica": Scheme(keys=("stall", "loss_limit"), rolls_back=False),
    "serving": Scheme(
        keys=("capacity_gpus",), optional_keys=("capacity_gpus",), rolls_back=False, trains=False
    ),
}
"""A scheme's name is also that of its module in `model.workloads` and in `simulation.schemes`."""

Discipline = Literal["batch", "single", "independent"]
Distribution = Literal["log-uniform", "uniform", "triangular", "lognormal"]
ModelName = Literal["paper", "refined"]


class Cluster(Table):
    zones: Count
    racks_per_zone: ZoneSizes
    trays_per_rack: Count
    gpus_per_tray: Count
    scale_up_gpus: Count | None = None
    gpu_speed: Positive | None = None

    @property
    def rack_gpus(self) -> int:
        return self.trays_per_rack * self.gpus_per_tray

    @property
    def unequal(self) -> bool:
        """Whether the zones differ in size."""
        return isinstance(self.racks_per_zone, tuple)

    @property
    def zone_racks(self) -> tuple[int, ...]:
        """The racks of each zone."""
        racks = self.racks_per_zone
        return racks if isinstance(racks, tuple) else (racks,) * self.zones

    @property
    def most_racks(self) -> int:
        """The racks of the largest zone."""
        return int(max(as_list(self.racks_per_zone)))

    @property
    def least_racks(self) -> int:
        """The racks of the smallest zone."""
        return int(min(as_list(self.racks_per_zone)))

    @property
    def racks(self) -> int:
        racks = self.racks_per_zone
        return sum(racks) if isinstance(racks, tuple) else self.zones * racks

    @property
    def gpus(self) -> int:
        return self.racks * self.rack_gpus


def _racks(value: Any) -> Any:
    if value in ("zone", "site") or (type(value) is int and value >= 1):
        return value
    raise InputError('must be a whole number of racks, "zone" or "site"')


class Domain(Table):
    name: str = "domain"
    racks: Annotated[int | Literal["zone", "site"], BeforeValidator(_racks)]
    mtbf: Mtbf
    mttr: PositiveDuration

    def size(self, cluster: Cluster) -> int:
        """Racks under one such domain, or under the largest if they differ."""
        if isinstance(self.racks, int):
            return self.racks
        return cluster.most_racks if self.racks == "zone" else cluster.racks


class Part(Table):
    name: str = "part"
    count: Count = 1
    mtbf: Mtbf
    needed: Count | None = None
    mttr: PositiveDuration | None = None

    @property
    def stops_its_rack(self) -> bool:
        """For a rack's part: whether one failure takes the rack down, for the part's own MTTR."""
        return self.mttr is not None and self.needed in (None, self.count)


class Storm(Table):
    share: Share
    lasts: PositiveDuration
    factor: Positive = Field(le=1e6)


class Phase(Table):
    name: str = "phase"
    lasts: PositiveDuration
    factor: Positive = Field(default=1.0, le=1e6)
    crews: PhaseCrews | None = None


class SilentTrays(Table):
    mtbf: Mtbf
    found_after: PositiveDuration


class SlowTrays(SilentTrays):
    speed: Share


class Failures(Table):
    tray_mtbf: Mtbf | None = None
    rack_mtbf: Mtbf | None = None
    job_mtbf: Mtbf = math.inf
    domain: tuple[Domain, ...] = Field(default=(), max_length=16)
    tray_part: tuple[Part, ...] = ()
    rack_part: tuple[Part, ...] = ()
    storm: Storm | None = None
    phase: tuple[Phase, ...] = Field(default=(), max_length=24)
    slow: SlowTrays | None = None
    silent: SilentTrays | None = None

    @property
    def phase_names(self) -> list[str]:
        """A phase with no name of its own goes by its number."""
        return [f"phase {n}" if p.name == "phase" else p.name for n, p in enumerate(self.phase, 1)]


class Automatic(Table):
    share: Share
    mttr: PositiveDuration


class Stock(Table):
    trays: ChosenCountOrZero
    lead_time: Days
    share: Share = 1.0


class Repair(Table):
    mttr: PositiveDuration
    rack_mttr: PositiveDuration | None = None
    discipline: Annotated[Discipline, ANY_CASE] = "batch"
    crews: ChosenCount | None = None
    automatic: Automatic | None = None
    hands_on: PositiveDuration | None = None
    hours: Hours | None = None
    stock: Stock | None = None

    @property
    def left_to_plan(self) -> list[str]:
        """The keys whose values `plan` must choose before anything else can use them."""
        asked = {
            "repair.stock.trays": self.stock is not None and self.stock.trays == "optimal",
            "repair.crews": self.crews == "optimal",
            "repair.hours": isinstance(self.hours, tuple),
        }
        return [key for key, is_asked in asked.items() if is_asked]


class Maintenance(Table):
    racks: CountOrZero
    lasts: PositiveDuration


class Job(Table):
    working_gpus_per_block: Count


class Spares(Table):
    backfill_value: NotNegative | None = Field(default=None, le=1000)
    swap_time: Duration = 0.0


class Recovery(Table):
    checkpoint_period: Period | None = None
    checkpoint_period_floor: PositiveDuration | None = None
    checkpoint_save: Duration | None = None
    model_parameters: Positive | None = None
    bytes_per_parameter: Positive | None = None
    checkpoint_bandwidth: Bandwidth | None = None
    checkpoint_mode: Annotated[Literal["blocking", "asynchronous", "just-in-time"], ANY_CASE] = (
        "blocking"
    )
    checkpoint_staging: Duration | None = None
    step_time: PositiveDuration | None = None
    detect: Duration
    restart: Restart
    restart_factor: Positive | None = None
    scheme: Annotated[str, ANY_CASE] = "synchronous"
    least_share: Threshold | None = None
    stall: Duration | None = None
    loss_limit: CountOrZero | None = None
    capacity_gpus: Count | None = None

    def in_force(self, name: str) -> Any:
        if name == "restart_factor" and isinstance(self.restart, dict):
            return self.restart_factor or 1.0
        return getattr(self, name)

    @property
    def needs(self) -> Scheme:
        return SCHEMES[self.scheme]

    @property
    def least_restart_h(self) -> float:
        """The restart of the smallest job."""
        if isinstance(self.restart, dict):
            return min(self.restart.values()) * (self.restart_factor or 1.0)
        return self.restart

    @property
    def write_h(self) -> float:
        """Hours to write one checkpoint, as given or from its size."""
        if self.checkpoint_save is not None:
            return self.checkpoint_save
        assert self.model_parameters is not None
        assert self.bytes_per_parameter is not None
        assert self.checkpoint_bandwidth is not None
        return self.model_parameters * self.bytes_per_parameter / self.checkpoint_bandwidth / 3600


class Placement(Table):
    group_gpus: Annotated[
        tuple[Count, ...], BeforeValidator(as_list), Field(min_length=1, max_length=100)
    ]
    llm_scale: Annotated[tuple[Positive, ...], BeforeValidator(as_list)] | None = None


class Strategy(Table):
    block_gpus: Count
    spare_gpus: CountOrZero = 0
    degraded_gpus: CountOrZero = 0
    hardware_scale: Positive | None = None
    llm_scale: Positive | None = None

    @property
    def id(self) -> StrategyId:
        return id_of(self)


def _counts(value: Any) -> Any:
    return value if isinstance(value, dict) else as_list(value)


class Span(Table):
    min: CountOrZero = 0
    max: CountOrZero
    step: Count = 1


class Search(Table):
    block_gpus: Annotated[tuple[Count, ...] | Span, BeforeValidator(_counts)] | None = None
    spare_gpus: Annotated[tuple[CountOrZero, ...] | Span, BeforeValidator(_counts)] | None = None
    degraded_gpus: Annotated[tuple[CountOrZero, ...] | Span, BeforeValidator(_counts)] | None = None


class LlmScale(Table):
    alpha: Share | None = None
    baseline_gpus: Count | None = None
    measured: dict[Count, Positive] | None = Field(default=None, min_length=1)

    def in_force(self, name: str) -> Any:
        defaults = {} if self.measured else {"alpha": 0.205, "baseline_gpus": 16}
        return defaults.get(name) if getattr(self, name) is None else getattr(self, name)


class HardwareScale(Table):
    exposed_share: Share = 0.6
    exponent: NotNegative = Field(default=1.0, le=10)
    power_cap: Positive = Field(default=1.09, ge=1)


class Performance(Table):
    llm: LlmScale | None = None
    hardware: HardwareScale | None = None
    degraded_overhead: Share | None = None


class Shape(Table):
    shape: Annotated[
        Literal["exponential", "fixed", "lognormal", "weibull", "mixed-exponential"], ANY_CASE
    ]
    sigma: Positive | None = Field(default=None, le=4)
    k: Positive | None = Field(default=None, ge=0.15, le=100)
    shares: tuple[Positive, ...] | None = Field(default=None, min_length=1, max_length=16)
    relative_means: tuple[Positive, ...] | None = None


def _named_shape(value: Any) -> Any:
    return {"shape": value} if isinstance(value, str) else value


class Resize(Table):
    after: Duration = 4.0
    takes: Duration = 4.0
    headroom: CountOrZero = 6
    review: PositiveDuration = 168.0


class Shapes(Table):
    repair_time: Annotated[Shape, BeforeValidator(_named_shape)] | None = None
    tray_lifetime: Shape | None = None
    resize: Resize | None = None

    @property
    def given(self) -> dict[str, Shape]:
        """The distributions that take the place of exponential ones, by key."""
        return {name: value for name, value in self if isinstance(value, Shape)}


class Cost(Table):
    currency: str = Field(default="$", max_length=8)
    gpu_price: NotNegative = 0
    rack_price: NotNegative = 0
    lifetime: PositiveDuration = 5 * HOURS_PER_YEAR
    gpu_kw: NotNegative = 0
    rack_kw: NotNegative = 0
    energy_price: NotNegative = 0
    crew_price: NotNegative = 0
    tray_price: NotNegative | None = None


def _dotted(changes: Any) -> Any:
    """TOML reads an unquoted `a.b = 1` as nested tables; make it one key again."""
    if not isinstance(changes, dict):
        return changes
    flat = {}
    for key, value in changes.items():
        inner = _dotted(value) if isinstance(value, dict) else None
        flat.update({f"{key}.{k}": v for k, v in inner.items()} if inner else {key: value})
    return flat


class Upgrade(Table):
    name: str
    price: NotNegative = 0
    yearly_price: NotNegative = 0
    set: Annotated[dict[str, Any], BeforeValidator(_dotted), Field(min_length=1)]


class Range(Table):
    """The ends of an uncertain input, in hours for a time. Its central value stands at its key."""

    low: float
    high: float
    distribution: Distribution
    kind: Kind


class Scenario(Table):
    """A cluster, its failures and repairs, and the strategies to weigh. Times are in hours.

    Make one with `load_scenario`, which also checks the rules that span keys. Each table has its
    keys as attributes, and docs/scenario.md describes them.

    Attributes
    ----------
    version, name, model
        The file's format, a title to show, and the model to use: "paper" or "refined".
    cluster, failures, repair, recovery
        The hardware, how often it fails, how it is repaired, and how the job recovers.
    maintenance
        The racks that are drained for planned work, or None if there are none.
    job, spares
        What the job needs of a block, and what reserved blocks do meanwhile; each may be None.
    placement
        The sizes of the groups in which the job must take its GPUs, or None for no such rule.
    strategy, search
        The strategies to weigh: listed one by one, or as a grid of block sizes and spares.
    performance, simulation
        Formulas for the throughput scales, and what only the simulator uses.
    cost, upgrade
        Prices and power, and the changes that `cost` ranks.
    placeholders
        The keys or tables whose values are guesses.
    caveats
        Sentences that every result repeats as warnings.
    ranges
        The ends and distribution of each key that was written as a range.

    Examples
    --------
    >>> import strategies
    >>> scenario = strategies.load_scenario("paper")
    >>> scenario.cluster.gpus, scenario.recovery.restart
    (73728, 0.1)
    """

    version: Literal[1] = 1
    name: str | None = None
    model: Annotated[ModelName, ANY_CASE] = "refined"
    cluster: Cluster
    failures: Failures
    repair: Repair
    recovery: Recovery
    maintenance: Maintenance | None = None
    job: Job | None = None
    spares: Spares | None = None
    placement: Placement | None = None
    strategy: tuple[Strategy, ...] = Field(default=(), max_length=MAX_CANDIDATES)
    search: Search | None = None
    performance: Performance | None = None
    simulation: Shapes | None = None
    cost: Cost | None = None
    upgrade: tuple[Upgrade, ...] = Field(default=(), max_length=40)
    placeholders: tuple[str, ...] = ()
    caveats: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    ranges: dict[str, Range] = Field(default_factory=dict, exclude=True)

    @property
    def backfill_value(self) -> float | None:
        """The goodput that an idle GPU is worth, or None if the scenario does not say."""
        return self.spares.backfill_value if self.spares else None

    def to_dict(self) -> dict[str, Any]:
        """The scenario as a file would hold it; `load_scenario` takes it back unchanged."""
        tables = self.model_dump(mode="json", exclude_none=True)
        for table in (tables, tables["failures"]):
            for key in [key for key, value in table.items() if value == []]:
                del table[key]
        for strategy in tables.get("strategy", ()):
            if not strategy["degraded_gpus"]:
                del strategy["degraded_gpus"]
        for key, span in self.ranges.items():
            *parents, last = paths.split(key)
            node: Any = tables
            for part in parents:
                node = node[part]
            ends = {"low": span.kind.write(span.low), "high": span.kind.write(span.high)}
            node[last] = {"value": node[last], **ends, "distribution": span.distribution}
        return tables

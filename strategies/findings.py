"""What a reader must be told beside the numbers, as data. `report.findings` puts it into words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal


class Note(StrEnum):
    """Causes of findings about a design or its inputs."""

    SPARES_RUN_OUT = "spares_run_out"
    TYPICAL_STORM = "typical_storm"
    JOB_HARDLY_RUNS = "job_hardly_runs"
    JOB_TOO_LARGE = "job_too_large"
    BACKFILL_SHRINKS_JOB = "backfill_shrinks_job"
    BACKFILL_LEFT_OUT = "backfill_left_out"
    CAPACITY_OUT_OF_REACH = "capacity_out_of_reach"
    BACKFILL_COUNTED = "backfill_counted"
    TOO_FEW_SPARES = "too_few_spares"
    TOO_FEW_CREWS = "too_few_crews"
    TOO_LITTLE_STOCK = "too_little_stock"
    SHORT_IN_THE_RANGES = "short_in_the_ranges"
    DRAIN_EXCEEDS_RESERVE = "drain_exceeds_reserve"
    HANDS_ON_CLIPPED = "hands_on_clipped"
    FEWER_POINTS = "fewer_points"
    COARSE_SCAN = "coarse_scan"
    SEARCH_TOO_NARROW = "search_too_narrow"
    LOCAL_SEARCH = "local_search"
    NO_SCALES = "no_scales"
    NO_LLM_SCALE = "no_llm_scale"
    UNUSED_FORMULA = "unused_formula"
    UNUSED_RACK_MTTR = "unused_rack_mttr"
    PHASES_KEEP_CREWS = "phases_keep_crews"
    IDLE_CREWS = "idle_crews"
    UNUSED_CREWS = "unused_crews"
    PLACEHOLDERS = "placeholders"
    CENTRAL_VALUES = "central_values"
    AXIS_REPLACES_PARTS = "axis_replaces_parts"
    NOTHING_RUNS = "nothing_runs"
    NOTHING_VARIES = "nothing_varies"
    GOODPUT_LEVELS_OFF = "goodput_levels_off"
    RACK_MULTIPLES = "rack_multiples"
    MORE_GOODPUT_PER_RACK = "more_goodput_per_rack"
    PHASE_MISSES_TARGET = "phase_misses_target"
    JOB_ROUNDED_UP = "job_rounded_up"
    UPGRADES_OVERLAP = "upgrades_overlap"
    LIVES_DIFFER = "lives_differ"
    CREWS_NOT_CHARGED = "crews_not_charged"
    NO_GPU_SPEED = "no_gpu_speed"
    SHAPES_NOT_MODELLED = "shapes_not_modelled"
    FEWER_INTERRUPTIONS = "fewer_interruptions"
    RESIZED = "resized"
    FALLING_HAZARD = "falling_hazard"
    LONGEST_PHASE_ONLY = "longest_phase_only"
    PLANNED = "planned"
    PLANNED_FOR_ONE_SIZE = "planned_for_one_size"
    PLANNED_AFRESH = "planned_afresh"
    BOUGHT_FOR_THE_GOAL = "bought_for_the_goal"
    STOCK_CUT_TO_BUDGET = "stock_cut_to_budget"
    SIZES_NOT_PLANNED = "sizes_not_planned"
    BOUGHT_FOR_THE_JOB = "bought_for_the_job"
    ONE_PURCHASE_FOR_ALL = "one_purchase_for_all"
    PRICE_MISSING = "price_missing"
    PLACEHOLDER_PRICES = "placeholder_prices"
    GIVEN_NOT_CHEAPEST = "given_not_cheapest"


class Doubt(StrEnum):
    """Causes of warnings: reasons why a number may not be trustworthy."""

    PAPER_SHORTCUTS = "paper_shortcuts"
    DOMAIN_CLUSTERING = "domain_clustering"
    BUSY_CREWS = "busy_crews"
    VISIT_PER_TRAY = "visit_per_tray"
    GROUP_RECOVERY = "group_recovery"
    SHORT_STORMS = "short_storms"
    STORM_REPAIRS = "storm_repairs"
    RESTART_EXTENDED = "restart_extended"
    MISSING_TRAYS = "missing_trays"
    UNCOUNTED_SWAPS = "uncounted_swaps"
    BLOCKING_MOVES = "blocking_moves"
    SHORTFALL_TOO_LOW = "shortfall_too_low"
    LATE_PARTS = "late_parts"
    STRAINED_PIPELINE = "strained_pipeline"
    CLOSE_CALL = "close_call"
    UNLISTED_STRATEGY = "unlisted_strategy"
    BREAKS_PLACEMENT = "breaks_placement"
    CAVEAT = "caveat"
    SHORT_PHASE = "short_phase"
    DIFFERENT_MODELS = "different_models"
    MFU_TOO_HIGH = "mfu_too_high"
    STOPPED_EARLY = "stopped_early"
    RARE_DOMAIN_FAILURES = "rare_domain_failures"
    MODEL_MISSES_RECORD = "model_misses_record"
    FEW_RESIZES = "few_resizes"
    FEW_STORMS = "few_storms"
    FEW_LEAD_TIMES = "few_lead_times"
    FEW_FAILURES = "few_failures"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One diagnosis. A result lists its own as `findings`, and words them as notes and warnings.

    Attributes
    ----------
    cause
        A short, stable name for what was found, such as "spares_run_out".
    severity
        "warning" if a number may not be trustworthy, and otherwise "note".
    strategy
        The label of the strategy that it is about, if it is about one.
    goodput_gpus
        Its size: the goodput that the cause takes or, for a warning, the goodput that is in doubt.
        It is None where there is nothing to measure, as for a missing input.
    evidence
        The numbers that it rests on. Their names depend on the cause.
    where
        The scenario or the part of a map that it is about, in a result that has several.

    Examples
    --------
    >>> import strategies
    >>> scenario = strategies.load_scenario("paper", {"placement": None})
    >>> finding = strategies.optimize(scenario).findings[0]
    >>> print(finding.cause, finding.strategy, round(finding.evidence["held_goodput_gpus"]))
    spares_run_out 72 (0) 6847
    """

    cause: Note | Doubt
    severity: Literal["note", "warning"]
    strategy: str | None = None
    goodput_gpus: float | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict, hash=False)
    where: str | None = None


def found(
    cause: Note | Doubt, strategy: str | None = None, size: float | None = None, **evidence: Any
) -> Finding:
    """A finding whose severity follows from its cause. `size` is in GPUs of goodput."""
    return Finding(
        cause=cause,
        severity="warning" if isinstance(cause, Doubt) else "note",
        strategy=strategy,
        goodput_gpus=size,
        evidence=evidence,
    )


def placed(finding: Finding, where: str) -> Finding:
    """A finding as part of a larger result. It keeps any place of its own, such as a phase."""
    own = finding.where
    return replace(finding, where=f"{where}, {own[0].lower()}{own[1:]}" if own else where)

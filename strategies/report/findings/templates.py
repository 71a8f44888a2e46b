"""The wording of findings whose sentence is always the same, apart from its numbers."""

from __future__ import annotations

from strategies.findings import Doubt, Note

OUTSIDE_THE_RANGE = {
    Doubt.PAPER_SHORTCUTS: (
        "the paper's model takes a rack's blocks to fail separately, and nothing to fail in a "
        "recovery (`--model refined` does neither)"
    ),
    Doubt.DOMAIN_CLUSTERING: (
        "idle blocks gather in whole racks, so the job is interrupted less than the model says"
    ),
    Doubt.BUSY_CREWS: "the wait for crews is only roughly modelled",
    Doubt.MISSING_TRAYS: "the trays that degraded blocks lack are only roughly counted",
    Doubt.UNCOUNTED_SWAPS: "swaps are counted as if outages were no commoner during blocking",
    Doubt.BLOCKING_MOVES: "a recovery is left out when a move of the drain blocks the job",
    Doubt.LATE_PARTS: "the wait for parts is only roughly modelled",
    Doubt.VISIT_PER_TRAY: (
        "automatic repairs are only roughly modelled where each tray has its own visit"
    ),
    Doubt.GROUP_RECOVERY: "the loss and return of groups is only roughly modelled",
    Doubt.SHORT_STORMS: (
        "storms do not last much longer than a recovery and a checkpoint period, or than it takes "
        "to find any slow or silent tray"
    ),
    Doubt.STORM_REPAIRS: "the backlog of repairs from a storm is only roughly modelled",
}
"""Clauses for the reasons in `search.validity`. One sentence names all the designs with one."""


TEMPLATES: dict[Note | Doubt, str] = {
    Doubt.CLOSE_CALL: (
        "{rival} is only {shortfall:.2%} behind {strategy}, and their estimated errors add up to "
        "{estimated_error:.1%}, so either may be the better. Simulate both."
    ),
    Note.JOB_HARDLY_RUNS: (
        "The job can hardly run at all: check the units of the MTBFs and the times."
    ),
    Note.JOB_TOO_LARGE: (
        "A smaller job does more: a larger one would lose more to its extra interruptions than it "
        "gains. {strategy} does best with {idle_blocks:,} of a zone's {blocks_per_zone:,} blocks "
        "idle, more than failures alone call for."
    ),
    Note.BACKFILL_SHRINKS_JOB: (
        "Backfill is worth so much that a smaller job is best: {strategy} runs on {job_gpus:,} "
        "GPUs and not {larger_job_gpus:,}, and gives up {given_up_gpus:,.0f} GPUs of its own "
        "goodput. If the job's progress is what matters, lower spares.backfill_value."
    ),
    Note.BACKFILL_COUNTED: (
        "{what} here includes backfill, at spares.backfill_value for each idle working GPU."
    ),
    Note.BACKFILL_LEFT_OUT: (
        "This size and its design are for the job's own goodput. `sparing optimize` also counts "
        "backfill, and may choose another design for the same racks."
    ),
    Note.CAPACITY_OUT_OF_REACH: (
        "The capacity of {capacity_gpus:,} GPUs is never met, since {strategy} has only "
        "{job_gpus:,} that can serve; lower recovery.capacity_gpus, or find the racks with "
        "`sparing size --job-gpus`."
    ),
    Doubt.SHORTFALL_TOO_LOW: (
        "When a rack or a row fails, it can restart many of the groups of {strategy} at once. The "
        "model understates that, so the time short of the capacity may be up to about "
        "{most_h:,.1f} hours a year; check with `sparing simulate`."
    ),
    Note.SEARCH_TOO_NARROW: (
        "{strategy} has the most spare trays that were tried; raise search.spare_gpus to try more."
    ),
    Note.LOCAL_SEARCH: (
        "The zones' reserves come from a local search here: no step in one zone, in all zones or "
        "between two does better, but not every combination was weighed."
    ),
    Note.NO_SCALES: (
        "No throughput scales were given, so every strategy's is 1. That favours small blocks; set "
        "llm_scale and hardware_scale, or [performance]."
    ),
    Note.UNUSED_FORMULA: "[{table}] is not used, since every strategy gives its own scale.",
    Note.UNUSED_RACK_MTTR: "repair.rack_mttr is not used, since every rack part has its own mttr.",
    Note.PHASES_KEEP_CREWS: "repair.crews does not change a phase's own crews. Set {key} too.",
    Note.IDLE_CREWS: "Crews have no work, as every repair is automatic; remove repair.crews.",
    Note.UNUSED_CREWS: "repair.crews is not used, since every phase has crews of its own.",
    Note.CENTRAL_VALUES: (
        "Ranges are taken at their central values; `optimize --choose` weighs all of each range."
    ),
    Note.AXIS_REPLACES_PARTS: "The {key} axis takes the place of {parts}.",
    Note.FEWER_POINTS: (
        "This scenario is slow to solve, so this has {used:,} {what} and not the usual {usual:,}; "
        "`sparing {command}` takes more."
    ),
    Note.COARSE_SCAN: (
        "This scenario is slow to solve, so each input is scanned in steps of up to {step:.3g} "
        "times. A change that comes and goes within one step can be missed, and those that are "
        "found are placed to within {precision:.2%}."
    ),
    Note.NOTHING_RUNS: "Nothing can run in {share_of_cells:.0%} of the cells.",
    Note.NOTHING_VARIES: "Goodput does not vary over these ranges, so no input is ranked.",
    Note.RACK_MULTIPLES: (
        "Sizes are multiples of {racks} racks, so that the failure domains nest. A domain whose "
        'racks are "zone" would grow with it.'
    ),
    Note.PHASE_MISSES_TARGET: (
        "The target is met on average over the cluster's life. In {phase}, the job is blocked "
        "{blocking_probability:.1%} of the time."
    ),
    Note.JOB_ROUNDED_UP: (
        "The job is rounded up to {job_gpus:,} GPUs, to fill whole blocks and groups in every zone."
    ),
    Note.UPGRADES_OVERLAP: (
        '"{upgrades[0]}" and "{upgrades[1]}" both set {key}; only one of them need be bought.'
    ),
    Note.LIVES_DIFFER: (
        "The phases last {phases_years:.3g} years in all, but purchases are spread over "
        "{lifetime_years:.3g}. The phases' mean goodput is taken to hold throughout; set "
        "cost.lifetime to match."
    ),
    Note.CREWS_NOT_CHARGED: "cost.crew_price is not charged while repair.crews is unlimited.",
    Note.PRICE_MISSING: "{key} is missing or zero, so the bill leaves out the {item}.",
    Note.PLANNED_FOR_ONE_SIZE: (
        "The goodput shown for other sizes is with this plan's choices, in proportion to the "
        "racks, and not with a plan of their own."
    ),
    Note.GOODPUT_LEVELS_OFF: (
        "Goodput levels off well before this size: {in_words} give {share:.1%} of it."
    ),
    Note.STOCK_CUT_TO_BUDGET: (
        "The budget leaves a stock of {stock_trays:,}. With no budget, `sparing plan` would stock "
        "{wanted_trays:,} at this size."
    ),
    Note.SIZES_NOT_PLANNED: (
        "Only the {plans} most promising sizes got a plan of their own. No plan for another size "
        "could give over {share:.2%} more goodput."
    ),
    Note.NO_GPU_SPEED: "Every kind of GPU counts as 1 unless cluster.gpu_speed says otherwise.",
    Note.SHAPES_NOT_MODELLED: (
        "The analytic figures take exponential times in place of the [simulation] shapes."
    ),
    Note.FALLING_HAZARD: (
        "A tray_lifetime with k = {k:g} makes each tray likelier to fail soon after its own "
        "repair, at the same mean rate. It is not a young cluster's higher failure rate: for "
        "that, give the cluster's life as [[failures.phase]] tables."
    ),
    Note.FEWER_INTERRUPTIONS: (
        "The running job was interrupted {recorded_per_h:.3g} times an hour, against the model's "
        "{model_per_h:.3g}. The model counts each failure apart, but in a record units that fail "
        "together interrupt only once, and one that fails again soon may still be a spare."
    ),
    Note.LONGEST_PHASE_ONLY: (
        "Each phase is simulated as a steady state. Timed jobs, the figure and a written ledger "
        "are for the longest, {phase}."
    ),
    Doubt.CAVEAT: "{text}",
    Doubt.RESTART_EXTENDED: (
        "recovery.restart goes up to {table_gpus:,} GPUs. Its last slope is extended, which gives "
        "{minutes:.3g} min for {gpus:,} GPUs; add a time for a job of that size if you have one."
    ),
    Doubt.FEW_RESIZES: (
        "Each replication starts at the design's size, and is resized only {resizes:.2g} times in "
        "its {hours:,.0f} h. The figures therefore hold for about that long, and not for the long "
        "run. Simulate more hours; if the job never grows back, lower simulation.resize.headroom."
    ),
    Doubt.FEW_LEAD_TIMES: (
        "The simulation covers only about {lead_times:.3g} lead times, and a shortage of parts "
        "comes and goes that slowly, so the interval may be too narrow; simulate more hours."
    ),
    Doubt.FEW_STORMS: (
        "Only about {expected_storms:.2g} storms were simulated, so the interval may be too "
        "narrow; simulate more hours."
    ),
    Doubt.UNLISTED_STRATEGY: (
        "{strategy} is not a listed strategy, so its scales come from [performance], or are 1; its "
        "goodput may not compare with theirs."
    ),
    Doubt.BREAKS_PLACEMENT: (
        "This design breaks the placement rule, and is evaluated as given: {reason}."
    ),
    Doubt.DIFFERENT_MODELS: (
        "The scenarios use different models; `--model refined` makes them alike."
    ),
    Doubt.MFU_TOO_HIGH: "The MFU times the throughput scales exceeds 100%; lower the MFU.",
    Doubt.STOPPED_EARLY: "Stopped early; this is what {replications:,} replications show.",
    Doubt.RARE_DOMAIN_FAILURES: (
        "A failure domain fails only about {expected_failures:.1f} times in this run, so the "
        "interval may be too narrow; simulate more hours."
    ),
    Doubt.FEW_FAILURES: (
        "Fewer than 1,000 failures were simulated, so the interval may be too narrow."
    ),
}
"""Sentences that are filled in with a finding's strategy and evidence."""

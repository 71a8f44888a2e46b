"""Findings in words. Nothing below `report` composes a note or a warning."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from strategies.findings import Doubt, Finding, Note
from strategies.report import words
from strategies.search.validity import MOST_BLOCKED, MOST_BUSY

_UNVALIDATED = "The model is not validated there; check with `sparing simulate`."
_MOST_NAMED = 4

_OUTSIDE_THE_RANGE = {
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
    Doubt.LATE_PARTS: "the wait for parts is only roughly modelled",
    Doubt.VISIT_PER_TRAY: (
        "a visit for each tray is only roughly modelled with crews or automatic repairs"
    ),
    Doubt.GROUP_RECOVERY: "the loss and return of groups is only roughly modelled",
    Doubt.SHORT_STORMS: (
        "storms do not last much longer than a recovery and a checkpoint period, or than it takes "
        "to find any slow or silent tray"
    ),
    Doubt.STORM_REPAIRS: "the backlog of repairs from a storm is only roughly modelled",
}
"""Clauses for the reasons in `search.validity`. One sentence names all the designs with one."""

_TEMPLATES: dict[Note | Doubt, str] = {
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
    Note.CENTRAL_VALUES: (
        "Ranges are taken at their central values; `--choose` weighs all of each range."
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
    Doubt.CREW_LOAD_OVERSTATED: (
        "Late parts leave {strategy} with about {fewer_visits:.0%} fewer visits than the crews' "
        "figures assume, so fewer crews may do. Give repair.hands_on, with which the model allows "
        "for that, or check with `sparing simulate`."
    ),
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


def sentences(findings: Iterable[Finding], severity: str) -> list[str]:
    """The notes or the warnings among some findings. Alike findings share a sentence."""
    alike: dict[tuple[Note | Doubt, str | None], list[Finding]] = {}
    for finding in findings:
        if finding.severity == severity:
            alike.setdefault((finding.cause, finding.where), []).append(finding)
    said = (
        f"{where}: {sentence}" if where else sentence
        for (_, where), group in alike.items()
        for sentence in _worded(group)
    )
    return list(dict.fromkeys(said))


def _worded(group: Sequence[Finding]) -> list[str]:
    cause = group[0].cause
    if isinstance(cause, Doubt) and cause in _OUTSIDE_THE_RANGE:
        return [_outside_the_range(group, _OUTSIDE_THE_RANGE[cause])]
    if cause is Doubt.STRAINED_PIPELINE:
        return [_strained_pipeline(group)]
    if cause is Note.TOO_FEW_SPARES:
        return [_too_few_spares(group)]
    if cause in _COMPOSED:
        return [_COMPOSED[cause](finding) for finding in group]
    return [_TEMPLATES[cause].format(strategy=f.strategy, **f.evidence) for f in group]


def _some(phrases: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(phrases))
    rest = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _outside_the_range(group: Sequence[Finding], reason: str) -> str:
    """A strategy that wins in several corners of a map is named once, with its largest error."""
    in_order = dict.fromkeys(finding.strategy for finding in group)
    by_error = sorted(group, key=lambda finding: finding.evidence["estimated_error"])
    largest = {finding.strategy: finding for finding in by_error}
    sizes = _some(
        f"{error:.1%}{' or more' * (error >= 1)} ({f.goodput_gpus:,.0f} GPUs) for {f.strategy}"
        for f in (largest[strategy] for strategy in in_order)
        for error in [f.evidence["estimated_error"]]
    )
    return (
        f"The error in goodput is estimated at {sizes}, mainly because {reason}; it can be a few "
        f"times that. {_UNVALIDATED}"
    )


def _strained_pipeline(group: Sequence[Finding]) -> str:
    def strain(finding: Finding) -> str:
        if blocked := finding.evidence["blocking_probability"]:
            return f"{finding.strategy} is blocked {words.share(blocked)} of the time"
        busy = words.share(finding.evidence["crew_utilisation"])
        return f"{finding.strategy} keeps its crews {busy} busy"

    return (
        f"The repair pipeline's model is checked for jobs blocked up to {MOST_BLOCKED:.0%} of the "
        f"time and crews up to {MOST_BUSY:.0%} busy, but {_some(map(strain, group))}. "
        f"{_UNVALIDATED}"
    )


def _too_few_spares(group: Sequence[Finding]) -> str:
    """A shortage that waiting brings about is laid at the wait, and not at the reserve."""
    by_waits: dict[tuple[str, ...], list[Finding]] = {}
    for finding in group:
        by_waits.setdefault(tuple(finding.evidence["waits_for"]), []).append(finding)
    said = []
    for waits_for, some in by_waits.items():
        counts = _some(
            f"{f.strategy} has "
            + " of ".join(
                words.by_zone(f.evidence[key]) for key in ("reserved_blocks", "spares_needed")
            )
            for f in some
        )
        cause = "Placement leaves" if some[0].evidence["by_placement"] else "This design has"
        said.append(
            f"Blocks run short mostly because {words.waiting(waits_for)}. Of the spare blocks that "
            f"it would take to ride that out, {counts}."
            if waits_for
            else f"{cause} fewer spare blocks than needed: {counts}."
        )
    return " ".join(said)


_RELIEFS = {"parts": "an ample stock", "crews": "unlimited crews"}


def _cliff(finding: Finding) -> str:
    """Spares are named as the cause of the whole fall only if they are behind most of it."""
    e, size = finding.evidence, finding.goodput_gpus or 0
    count = e["reserved_blocks"]
    few = {0: "it has no spare block", 1: "its 1 spare block is used up"}
    runs_out = few.get(count) or f"its {words.by_zone(count)} spare blocks run out"
    if count and (drained := e["drained_blocks"]):
        taken = min(drained, max(count) if isinstance(count, tuple) else count)
        runs_out = f"its reserve of {words.by_zone(count)}, of which the drain takes {taken:,}, "
        runs_out += "runs out"
    if e["waits_for"]:
        runs_out = f"{words.waiting(e['waits_for'])} until {runs_out}"
    if e["limited_by_crews"]:
        runs_out = "its crews cannot keep up, which spare racks would do little to mend"
        runs_out += ", and repairs also wait for parts" * ("parts" in e["waits_for"])
    if size > (e["goodput_gpus"] - e["held_goodput_gpus"]) / 2:
        cause = f", mostly because {runs_out}"
    else:
        cause = f". Of that fall, {size:,.0f} is because {runs_out}"
    if e["safer_strategy"]:
        remedy = f"{e['safer_strategy']} falls only to {e['safer_goodput_gpus']:,.0f}"
    else:
        change = "a smaller job" if e["limited_by_crews"] else "more spares"
        remedy = f"{change} would keep at least {e['restored_goodput_gpus']:,.0f}"
    if e["waits_for"] and not e["limited_by_crews"]:
        relief = " and ".join(_RELIEFS[name] for name in e["waits_for"])
        remedy = f"with {relief} it would keep {e['relieved_goodput_gpus']:,.0f}, and {remedy}"
    return (
        "Cliff: if tray and rack MTBF are half as long and the job keeps its size, "
        f"{finding.strategy} falls from {e['goodput_gpus']:,.0f} to {e['held_goodput_gpus']:,.0f} "
        f"goodput{cause}; {remedy}."
    )


def _typical_storm(finding: Finding) -> str:
    e, storm = finding.evidence, finding.evidence["storm"]
    change = e["held_goodput_gpus"] / e["goodput_gpus"] - 1
    effect = f"{'cost' if change < 0 else 'gain'} this design {abs(change):.1%} of its goodput"
    rival = f"{e['best_strategy']} with {words.spare_blocks(e['best_reserved_blocks'])}"
    rival += f" in groups of {e['best_group_gpus']:,} GPUs" if e["best_group_gpus"] else ""
    verdict = (
        "it would still be the best"
        if e["is_best"]
        else f"{rival} would then do best, with {e['best_goodput_gpus']:,.0f} against "
        f"{e['held_goodput_gpus']:,.0f}"
    )
    return (
        f"At the same MTBF, a typical [failures.storm] ({storm['factor']} times the calm rate, for "
        f"{storm['lasts']} at a time and {storm['share']:.0%} of the time) would {effect}; "
        f"{verdict}."
    )


def _too_few_crews(finding: Finding) -> str:
    e = finding.evidence
    cost = (
        f"costs {finding.strategy} {finding.goodput_gpus:,.0f} GPUs of goodput, "
        f"{e['share_of_goodput']:.0%} of what unlimited crews would give. Raise repair.crews."
    )
    if e["crews_wanted"] < e["crews"]:
        return f"Waiting for crews {cost}"
    on_duty = " on duty in working hours" * ("working_share" in e)
    return (
        f"The crews cannot keep up: failures bring work for {e['crews_wanted']:,.1f} crews a "
        f"zone{on_duty}, and a zone has {e['crews']:,}. That {cost}"
    )


def _too_little_stock(finding: Finding) -> str:
    e = finding.evidence
    empty = f"the shelf is empty {words.share(e['empty_shelf_probability'])} of the time"
    cost = (
        f"costs {finding.strategy} {finding.goodput_gpus:,.0f} GPUs of goodput, "
        f"{e['share_of_goodput']:.0%} of what an ample stock would give"
    )
    remedy = "Raise repair.stock.trays, or shorten repair.stock.lead_time."
    if e["mean_on_order"] < e["stock_trays"]:
        return f"Waiting for parts {cost}: {empty}. {remedy}"
    return (
        f"The stock cannot keep up: {e['mean_on_order']:,.1f} trays are on order on average, "
        f"against a stock of {e['stock_trays']:,}, and {empty}. That {cost}. {remedy}"
    )


def _drain_exceeds_reserve(finding: Finding) -> str:
    e = finding.evidence
    reserved = words.by_zone(e["reserved_blocks"])
    effect = "never runs" if e["never_runs"] else "never has all of its blocks"
    return (
        f"The maintenance drain takes {words.count(e['drained_blocks'], 'block')} of each zone, "
        f"and {finding.strategy} reserves {reserved}, so the job {effect}. Reserve "
        "more blocks, or lower maintenance.racks."
    )


def _hands_on_clipped(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"In {words.share(e['share'])} of the {e['among']}, repair.hands_on would be longer than "
        "repair.mttr. It is cut to the MTTR there, which leaves no time in tests."
    )


def _short_phase(finding: Finding) -> str:
    e = finding.evidence
    length = f"{e['repairs']:.2g} times the MTTR"
    if "lead_times" in e:
        length = f"{e['lead_times']:.2g} times the stock's lead time"
    return (
        f"The phase {e['phase']} lasts only {length}, yet is taken as a steady state, so its "
        "blocking may be far off. Merge it with a neighbour, or if such spells recur, give them as "
        "[failures.storm]."
    )


def _resized(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"Operators resize this job: {words.resize_rule(e['rule'])}. It starts with "
        f"{e['job_gpus']:,} GPUs, averages {e['mean_job_gpus']:,.0f}, and is resized "
        f"{e['resizes_per_year']:,.1f} times a year. The analytic figures are for a fixed size."
    )


def _misses_record(finding: Finding) -> str:
    gap, bound = (
        finding.evidence["cett_gap"],
        " at the nearer bound" * (finding.evidence["bounds"] > 1),
    )
    return (
        f"The model promises {100 * abs(gap):.1f} points {'more' if gap > 0 else 'less'} CETT than "
        f"this design got{bound} on the record that it was fitted to. Weigh its choice against the "
        "best in hindsight."
    )


def _no_llm_scale(finding: Finding) -> str:
    every = finding.evidence["missing"] == finding.evidence["strategies"]
    which = "any strategy" if every else "some strategies"
    return f"No LLM scale was given for {which}, so 1 is used there."


def _placeholders(finding: Finding) -> str:
    return f"These hold placeholders, not data: {', '.join(finding.evidence['keys'])}."


def _placeholder_prices(finding: Finding) -> str:
    return f"The plan rests on placeholder prices: {', '.join(finding.evidence['keys'])}."


def _more_goodput_per_rack(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"{finding.strategy} takes {words.count(e['racks_per_zone'], 'rack')} but gives the most "
        f"goodput for each: {e['goodput_gpus']:,.0f} in all, against "
        f"{e['chosen_goodput_gpus']:,.0f}."
    )


def _bought(key: str, evidence: Mapping[str, Any]) -> str:
    """What a purchase has at one of the keys that a plan can choose."""
    if key == "repair.stock.trays":
        return f"{words.count(evidence['stock_trays'], 'tray')} in stock"
    if key == "repair.crews":
        return f"{words.in_turn(evidence['crews'], 'crew')} a zone"
    return f"the hours {evidence['hours']}"


def _given_not_cheapest(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"{e['key']} stays as given, but {_bought(e['key'], e)} would make this strategy's goodput "
        f'{e["saving"]:.2%} cheaper; set it to "optimal" to have it chosen.'
    )


def _planned(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"This uses what `sparing plan` chooses for {words.count(e['racks_per_zone'], 'rack')} a "
        f"zone: {'; '.join(_bought(key, e) for key in e['keys'])}."
    )


_COMPOSED: dict[Note | Doubt, Callable[[Finding], str]] = {
    Note.SPARES_RUN_OUT: _cliff,
    Note.TYPICAL_STORM: _typical_storm,
    Note.TOO_FEW_CREWS: _too_few_crews,
    Note.TOO_LITTLE_STOCK: _too_little_stock,
    Note.DRAIN_EXCEEDS_RESERVE: _drain_exceeds_reserve,
    Note.HANDS_ON_CLIPPED: _hands_on_clipped,
    Doubt.SHORT_PHASE: _short_phase,
    Note.RESIZED: _resized,
    Doubt.MODEL_MISSES_RECORD: _misses_record,
    Note.NO_LLM_SCALE: _no_llm_scale,
    Note.PLACEHOLDERS: _placeholders,
    Note.PLACEHOLDER_PRICES: _placeholder_prices,
    Note.PLANNED: _planned,
    Note.GIVEN_NOT_CHEAPEST: _given_not_cheapest,
    Note.MORE_GOODPUT_PER_RACK: _more_goodput_per_rack,
}

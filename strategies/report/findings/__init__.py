"""Findings in words. Nothing below `report` composes a note or a warning."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from strategies.findings import Doubt, Finding, Note
from strategies.report import words
from strategies.report.findings import repairs
from strategies.report.findings.templates import OUTSIDE_THE_RANGE, TEMPLATES
from strategies.report.plain_words import listed
from strategies.search.validity import MOST_BLOCKED, MOST_BUSY

_UNVALIDATED = "The model is not validated there; check with `sparing simulate`."
_MOST_NAMED = 4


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
    if isinstance(cause, Doubt) and cause in OUTSIDE_THE_RANGE:
        return [_outside_the_range(group, OUTSIDE_THE_RANGE[cause])]
    if cause is Doubt.STRAINED_PIPELINE:
        return [_strained_pipeline(group)]
    if cause is Note.TOO_FEW_SPARES:
        return [_too_few_spares(group)]
    if cause in _COMPOSED:
        return [_COMPOSED[cause](finding) for finding in group]
    return [TEMPLATES[cause].format(strategy=f.strategy, **f.evidence) for f in group]


def _some(phrases: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(phrases))
    rest = len(distinct) - _MOST_NAMED
    return listed(distinct[:_MOST_NAMED] + [f"{rest} more"] * (rest > 0))


def _size_of_error(finding: Finding) -> str:
    """It is given in GPUs too, unless a job that hardly runs makes that round to none."""
    error, gpus = finding.evidence["estimated_error"], round(finding.goodput_gpus or 0)
    in_gpus = f" ({gpus:,} GPUs)" if gpus else ""
    return f"{error:.1%}{' or more' * (error >= 1)}{in_gpus} for {finding.strategy}"


def _outside_the_range(group: Sequence[Finding], reason: str) -> str:
    """A strategy that wins in several corners of a map is named once, with its largest error."""
    in_order = dict.fromkeys(finding.strategy for finding in group)
    by_error = sorted(group, key=lambda finding: finding.evidence["estimated_error"])
    largest = {finding.strategy: finding for finding in by_error}
    sizes = _some(_size_of_error(largest[strategy]) for strategy in in_order)
    return (
        f"The error in goodput is estimated at {sizes}, mainly because {reason}; it can be far "
        f"less, or a few times that. {_UNVALIDATED}"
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
            f"Blocks run short mostly because {words.waiting(waits_for)}. Of the spares needed "
            f"with that wait, {counts}."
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
        runs_out = "its crews cannot keep up, which buying more racks would do little to mend"
        if "parts" in e["waits_for"] or e["restocked_goodput_gpus"]:
            runs_out = f"repairs wait for parts and {runs_out}"
    if e["waits_for"] and not e["limited_by_crews"]:
        size = max(size, e["relieved_goodput_gpus"] - e["held_goodput_gpus"])
    if size > (e["goodput_gpus"] - e["held_goodput_gpus"]) / 2:
        cause = f", mostly because {runs_out}"
    else:
        cause = f". Of that fall, {size:,.0f} is because {runs_out}"
    if e["safer_strategy"]:
        remedy = f"{e['safer_strategy']} falls only to {e['safer_goodput_gpus']:,.0f}"
    else:
        change = "a smaller job" if e["limited_by_crews"] else "more spares"
        change += " alone" * bool(e["waits_for"] and not e["limited_by_crews"])
        remedy = f"{change} would keep at least {e['restored_goodput_gpus']:,.0f}"
    if e["waits_for"] and not e["limited_by_crews"]:
        relief = " and ".join(_RELIEFS[name] for name in e["waits_for"])
        remedy = f"with {relief} it would keep {e['relieved_goodput_gpus']:,.0f}, and {remedy}"
    restocked = e["restocked_goodput_gpus"]
    if restocked and not e["safer_strategy"] and f"keep {restocked:,.0f}," not in remedy:
        remedy += f". An ample stock and the best reserve would keep at least {restocked:,.0f}"
    return (
        "Cliff: if tray and rack MTBF are half as long and the job keeps its size, "
        f"{finding.strategy} falls from {e['goodput_gpus']:,.0f} to {e['held_goodput_gpus']:,.0f} "
        f"goodput{cause}; {remedy}."
    ) + "".join(map(_other_cliff, e.get("other_phases", ())))


def _other_cliff(fall: Mapping[str, Any]) -> str:
    waits = f", and {words.waiting(fall['waits_for'])}" if fall["waits_for"] else ""
    return (
        f" In {fall['phase']} it falls from {fall['goodput_gpus']:,.0f} to "
        f"{fall['held_goodput_gpus']:,.0f}{waits}."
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


def _more_goodput_per_rack(finding: Finding) -> str:
    e = finding.evidence
    return (
        f"{finding.strategy} takes {words.count(e['racks_per_zone'], 'rack')} but gives the most "
        f"goodput for each: {e['goodput_gpus']:,.0f} in all, against "
        f"{e['chosen_goodput_gpus']:,.0f}."
    )


_COMPOSED: dict[Note | Doubt, Callable[[Finding], str]] = {
    Note.SPARES_RUN_OUT: _cliff,
    Note.TYPICAL_STORM: _typical_storm,
    Note.TOO_FEW_CREWS: repairs.too_few_crews,
    Note.TOO_LITTLE_STOCK: repairs.too_little_stock,
    Note.DRAIN_EXCEEDS_RESERVE: repairs.drain_exceeds_reserve,
    Note.HANDS_ON_CLIPPED: repairs.hands_on_clipped,
    Doubt.SHORT_PHASE: _short_phase,
    Note.RESIZED: _resized,
    Doubt.MODEL_MISSES_RECORD: _misses_record,
    Note.NO_LLM_SCALE: _no_llm_scale,
    Note.PLACEHOLDERS: _placeholders,
    Note.PLACEHOLDER_PRICES: repairs.placeholder_prices,
    Note.PLANNED: repairs.planned,
    Note.SHORT_IN_THE_RANGES: repairs.short_in_the_ranges,
    Note.ONE_PURCHASE_FOR_ALL: repairs.one_purchase_for_all,
    Note.BOUGHT_FOR_THE_JOB: repairs.bought_for_the_job,
    Note.BOUGHT_FOR_THE_GOAL: repairs.bought_for_the_goal,
    Note.PLANNED_AFRESH: repairs.planned_afresh,
    Note.GIVEN_NOT_CHEAPEST: repairs.given_not_cheapest,
    Note.MORE_GOODPUT_PER_RACK: _more_goodput_per_rack,
}

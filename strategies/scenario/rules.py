"""Rules that span keys. A key that would have no effect is refused by name."""

from __future__ import annotations

import math
from itertools import chain, pairwise

from strategies.errors import InputError, suggestion
from strategies.scenario import job_rules, repair_rules
from strategies.scenario.candidates import has_degraded
from strategies.scenario.fields import Table
from strategies.scenario.schema import SCHEMES, Recovery, Scenario
from strategies.scenario.units import short_duration

MAX_ZONES = 100_000
MAX_TRAYS_PER_RACK = 10_000
MAX_REDUNDANT_PARTS = 1000


def check(scenario: Scenario) -> None:
    """Raise `InputError` for the first rule that the scenario breaks."""
    for key, most in (("zones", MAX_ZONES), ("trays_per_rack", MAX_TRAYS_PER_RACK)):
        if (count := getattr(scenario.cluster, key)) > most:
            raise InputError(f"cluster.{key} = {count}: the limit is {most:,}")
    _check_failures(scenario)
    _check_changing_rates(scenario)
    _check_domains(scenario)
    _check_scheme(scenario)
    _check_scales(scenario)
    _check_shapes(scenario)
    repair_rules.check(scenario)
    job_rules.check(scenario)
    if scenario.model == "paper" and (beyond := beyond_paper(scenario)):
        raise InputError(
            f'{", ".join(beyond)}: model = "paper" cannot honour this; remove it, or use '
            'model = "refined"'
        )


def beyond_paper(scenario: Scenario) -> list[str]:
    """The keys of this scenario that the paper's model cannot express."""
    repair, recovery = scenario.repair, scenario.recovery
    used = {
        "cluster.racks_per_zone, as a list": scenario.cluster.unequal,
        "failures.domain": bool(scenario.failures.domain),
        "failures.storm": scenario.failures.storm is not None,
        "failures.phase": bool(scenario.failures.phase),
        "degraded_gpus": has_degraded(scenario),
        "failures.slow": scenario.failures.slow is not None,
        "failures.silent": scenario.failures.silent is not None,
        "spares.swap_time": bool(scenario.spares and scenario.spares.swap_time),
        "recovery.restart, as a table": isinstance(recovery.restart, dict),
        "repair.rack_mttr": repair.rack_mttr not in (None, repair.mttr),
        "repair.crews": repair.crews is not None,
        "repair.automatic": repair.automatic is not None,
        "repair.hands_on": repair.hands_on is not None,
        "repair.hours": repair.hours is not None,
        "repair.stock": repair.stock is not None,
        "maintenance": scenario.maintenance is not None,
        "failures.rack_part.mttr": any(p.stops_its_rack for p in scenario.failures.rack_part),
        "recovery.scheme": recovery.needs.runs_in_groups,
        "recovery.checkpoint_mode": recovery.checkpoint_mode != "blocking",
        "simulation.resize": bool(scenario.simulation and scenario.simulation.resize),
    }
    return [key for key, is_used in used.items() if is_used]


def _check_failures(scenario: Scenario) -> None:
    for unit in ("tray", "rack"):
        mtbf = getattr(scenario.failures, f"{unit}_mtbf")
        parts = getattr(scenario.failures, f"{unit}_part")
        if mtbf is None and not parts:
            raise InputError(
                f'failures.{unit}_mtbf is missing; add a time such as "20000 h", or "never", or '
                f"list [[failures.{unit}_part]] tables"
            )
        if mtbf is not None and parts:
            raise InputError(f"failures.{unit}_mtbf and failures.{unit}_part: give only one")
        for index, part in enumerate(parts):
            key = f"failures.{unit}_part[{index}]"
            redundant = part.count - (part.needed or part.count)
            if not 0 <= redundant <= MAX_REDUNDANT_PARTS:
                raise InputError(
                    f"{key}.needed = {part.needed}: must be at most its count, {part.count}, and "
                    f"within {MAX_REDUNDANT_PARTS:,} of it"
                )
            if part.mttr is not None and not redundant and unit == "tray":
                raise InputError(
                    f"{key}.mttr: a part that stops its tray is repaired in repair.mttr; remove "
                    "it, or set needed below count if the part is redundant"
                )


def _check_changing_rates(scenario: Scenario) -> None:
    failures, storm = scenario.failures, scenario.failures.storm
    latent = failures.slow or failures.silent
    for key in ("storm", "phase"):
        if getattr(failures, key) and failures.tray_mtbf == math.inf and not latent:
            raise InputError(
                f'failures.{key} has no effect with tray_mtbf = "never", since it multiplies the '
                "trays' failure rate; remove it, or give trays an MTBF"
            )
    if storm and storm.share == 1:
        raise InputError(
            "failures.storm.share = 1: a storm that never ends is a constant rate; use a share "
            'below 100%, such as "10%", or remove the storm and lower failures.tray_mtbf'
        )
    if storm and storm.factor < 1:
        raise InputError(
            f"failures.storm.factor = {storm.factor:g}: it is how many times as often trays fail "
            "in a storm as in calm; use 1 or more"
        )
    names = failures.phase_names
    for index, name in enumerate(names):
        if name in names[:index]:
            raise InputError(f'failures.phase[{index}].name = "{name}": give each its own name')


def _check_domains(scenario: Scenario) -> None:
    """Domains must nest in each other. Those inside a zone need not divide it."""
    cluster = scenario.cluster
    numbered = sorted(
        (domain.racks, f"failures.domain[{index}].racks")
        for index, domain in enumerate(scenario.failures.domain)
        if isinstance(domain.racks, int)
    )
    inside = [size for size in numbered if size[0] < cluster.most_racks]
    spanning = numbered[len(inside) :]
    for racks, key in spanning:
        if racks > cluster.racks:
            raise InputError(f"{key} = {racks}: the cluster has only {cluster.racks} racks")
        if cluster.unequal:
            raise InputError(
                f"{key} = {racks}: the zones differ in size, so a number must be below the largest "
                f'zone\'s {cluster.most_racks} racks; write "zone" or "site" for whole zones'
            )
    whole = [(cluster.most_racks, "a zone"), *spanning, (cluster.racks, "the cluster")]
    for (small, inner), (large, outer) in chain(pairwise(inside), pairwise(whole * bool(spanning))):
        if large % small:
            raise InputError(
                f"{inner} ({small} racks) does not divide {outer} ({large} racks); sizes must nest"
            )


def _check_checkpoints(recovery: Recovery) -> None:
    mode = f'checkpoint_mode = "{recovery.checkpoint_mode}"'
    just_in_time = recovery.checkpoint_mode == "just-in-time"
    _wanted(recovery, "checkpoint_period", not just_in_time, mode)
    _wanted(recovery, "step_time", just_in_time, mode)
    _wanted(recovery, "checkpoint_staging", recovery.checkpoint_mode == "asynchronous", mode)
    size = ("model_parameters", "bytes_per_parameter", "checkpoint_bandwidth")
    sized = any(getattr(recovery, key) is not None for key in size)
    cost = "a checkpoint cost given " + ("by size" if sized else "as a time")
    _wanted(recovery, "checkpoint_save", not sized, cost)
    for key in size:
        _wanted(recovery, key, sized, cost)

    period, staging = recovery.checkpoint_period, recovery.checkpoint_staging
    if period != "optimal":
        _wanted(recovery, "checkpoint_period_floor", False, 'a period that is not "optimal"')
    elif recovery.write_h + (staging or 0) == 0 and recovery.checkpoint_period_floor is None:
        raise InputError(
            'recovery.checkpoint_period = "optimal": free saves would be taken without pause; '
            "set recovery.checkpoint_period_floor"
        )
    if staging is not None and isinstance(period, float) and period < recovery.write_h:
        raise InputError(
            f"recovery.checkpoint_period = {short_duration(period)}: an asynchronous save takes "
            f"{short_duration(recovery.write_h)} to become durable; use at least that"
        )


def _check_scheme(scenario: Scenario) -> None:
    recovery = scenario.recovery
    scheme = f'scheme = "{recovery.scheme}"'
    if recovery.scheme not in SCHEMES:
        raise InputError(f"recovery.{scheme}: unknown; {suggestion(recovery.scheme, SCHEMES)}")
    if recovery.needs.trains:
        _check_checkpoints(recovery)
    else:
        _check_no_training(scenario, scheme)
    for key in (key for known in SCHEMES.values() for key in known.keys):
        if key not in recovery.needs.optional_keys:
            _wanted(recovery, key, key in recovery.needs.keys, scheme)
    if recovery.needs.runs_in_groups and scenario.placement is None:
        raise InputError(f"recovery.{scheme}: works in placement groups; set placement.group_gpus")
    if recovery.needs.runs_in_groups and scenario.simulation and scenario.simulation.resize:
        raise InputError(
            f"simulation.resize has no effect with {scheme}, which changes size by itself; remove "
            'it, or use scheme = "synchronous"'
        )
    if not recovery.needs.rolls_back and (
        recovery.checkpoint_period == "optimal" or recovery.checkpoint_mode == "just-in-time"
    ):
        raise InputError(
            f"recovery.{scheme}: a fault loses no work, so there is no optimal period and no save "
            "just in time; give recovery.checkpoint_period as a time"
        )


def _check_no_training(scenario: Scenario, scheme: str) -> None:
    recovery = scenario.recovery
    of_saves = ("checkpoint", "model_parameters", "bytes_per_parameter", "step_time")
    for key, field in Recovery.model_fields.items():
        if key.startswith(of_saves) and getattr(recovery, key) != field.default:
            raise InputError(f"recovery.{key} has no effect with {scheme}; remove it")
    for key, given in (
        ("maintenance", scenario.maintenance),
        ("failures.slow", scenario.failures.slow),
    ):
        if given:
            raise InputError(
                f"{key} acts on the whole job, but with {scheme} each group works alone; remove it"
            )


def _wanted(table: Table, key: str, wanted: bool, because: str, name: str = "recovery") -> None:
    given = getattr(table, key) is not None
    if wanted and not given:
        raise InputError(f"{name}.{key} is missing; add it, since {because} needs it")
    if given and not wanted:
        raise InputError(f"{name}.{key} has no effect with {because}; remove it")


def _check_scales(scenario: Scenario) -> None:
    placement, performance = scenario.placement, scenario.performance
    if placement and placement.llm_scale is not None:
        scales, groups = len(placement.llm_scale), len(placement.group_gpus)
        if scales != groups:
            raise InputError(
                f"placement.llm_scale has {scales} values for {groups} group sizes; give one each"
            )
    if placement and len(set(placement.group_gpus)) < len(placement.group_gpus):
        raise InputError(f"placement.group_gpus = {list(placement.group_gpus)}: list each once")
    if performance and all(value is None for _, value in performance):
        raise InputError("[performance] is empty; add [performance.llm] or [performance.hardware]")
    llm = performance.llm if performance else None
    if llm and llm.measured and (llm.alpha is not None or llm.baseline_gpus is not None):
        raise InputError("performance.llm: give measured, or alpha and baseline_gpus, not both")


def _check_shapes(scenario: Scenario) -> None:
    owners = {"sigma": "lognormal", "k": "weibull"}
    owners |= dict.fromkeys(("shares", "relative_means"), "mixed-exponential")
    for name, shape in scenario.simulation.given.items() if scenario.simulation else ():
        if name == "tray_lifetime" and shape.shape != "weibull":
            raise InputError(
                f'simulation.{name}.shape = "{shape.shape}": use "weibull", or remove it'
            )
        for key, owner in owners.items():
            _wanted(
                shape, key, shape.shape == owner, f'shape = "{shape.shape}"', f"simulation.{name}"
            )
        if shape.shares and (
            len(shape.shares) != len(shape.relative_means or ())
            or abs(sum(shape.shares) - 1) > 0.011
        ):
            raise InputError(
                f"simulation.{name}.shares = {list(shape.shares)}: give one for each of "
                "relative_means, summing to 1"
            )

"""What a change to a scenario is worth, on the same racks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from strategies.errors import InputError
from strategies.findings import Finding, Note, found
from strategies.scenario import bills, keys
from strategies.scenario.cells import following_mttr
from strategies.scenario.loading import load_scenario
from strategies.scenario.schema import Scenario
from strategies.search.axes import current_value
from strategies.search.design import Design
from strategies.search.diagnostics import hands_on_cut, unused_keys
from strategies.search.plans.purchase import Purchase
from strategies.search.plans.settle import marked_as_planned, settled
from strategies.search.ranking import best_design
from strategies.search.validity import doubts
from strategies.search.waits import long_waits
from strategies.studies.cost import missing_prices
from strategies.studies.size import for_goodput

_FACTOR = re.compile(r"[x×*] ?(\d*\.?\d+)|(\d*\.?\d+) ?[x×]")


@dataclass(frozen=True, slots=True, kw_only=True)
class WhatIf:
    """The same racks with some keys changed, and the design re-optimised.

    Attributes
    ----------
    design, added_goodput_gpus
        The best `Design` after the changes, and the goodput that they add.
    yearly_worth
        The added goodput at this cluster's own price, less any rise in its bills; None without
        prices.
    racks_per_zone
        At equal goodput, the racks that would then be enough, if any number is.
    scenario
        The changed `Scenario`. Any stock, crews or hours that were left open are chosen afresh.
    """

    design: Design
    added_goodput_gpus: float
    yearly_worth: float | None
    racks_per_zone: int | None
    scenario: Scenario


def price_change(
    asked: Scenario, before: Scenario, changes: Mapping[str, object], goal: float | None
) -> WhatIf:
    """The changes are made to `asked`, whose open keys are planned afresh."""
    changed = _changed(asked, _new_values(before, changes))
    design = best_design(before)
    try:
        better = best_design(after := settled(changed))
    except InputError as error:
        raise InputError(f"with the what-if, {error}") from None
    added, yearly = better.value_gpus - design.value_gpus, bills.yearly_total(before)
    hourly = design.value_gpus and bills.per_gpu_hour(yearly, design.value_gpus)
    dearer, racks = bills.yearly_total(after) - yearly, None
    with suppress(InputError):
        racks = for_goodput(changed, goal).asked.cluster.most_racks if goal else None
    return WhatIf(
        design=better,
        added_goodput_gpus=added,
        yearly_worth=bills.yearly_worth(added, hourly, dearer) if hourly else None,
        racks_per_zone=racks,
        scenario=after,
    )


def what_if_findings(
    asked: Scenario, shown: Design, bought: Scenario, w: WhatIf, changes: Mapping[str, object]
) -> list[Finding]:
    """`shown` and `bought` are the design and the scenario that stand beside the what-if."""
    values, planned = _new_values(bought, changes), settled(asked)
    changed = _changed(asked, values)
    findings = marked_as_planned(changed, long_waits(w.design))
    plan = Purchase.of(planned)
    unlike = plan.keys_unlike(Purchase.of(bought))
    if set(unlike) & set(changed.repair.left_to_plan):
        added = best_design(planned).value_gpus - shown.value_gpus
        findings.append(found(Note.PLANNED_AFRESH, keys=unlike, **plan.evidence, added_gpus=added))
    unpriced = missing_prices(bought)
    findings += [each for each in missing_prices(w.scenario) if each not in unpriced]
    findings += [each for each in unused_keys(w.scenario) if each not in unused_keys(bought)]
    if "repair.crews" in values:
        own = (n for n, phase in enumerate(changed.failures.phase) if phase.crews)
        kept = (key for n in own if (key := f"failures.phase[{n}].crews") not in values)
        findings += [found(Note.PHASES_KEEP_CREWS, key=key) for key in kept]
    findings += doubts([w.design])
    lifts_crews = shown.crew_utilisation is not None and w.design.crew_utilisation is None
    if bought.cost and bought.cost.crew_price and lifts_crews:
        findings.append(found(Note.CREWS_NOT_CHARGED))
    return findings + hands_on_cut(asked, values)


def _changed(scenario: Scenario, values: Mapping[str, object]) -> Scenario:
    return load_scenario(scenario, following_mttr(scenario, values))


def _new_values(scenario: Scenario, changes: Mapping[str, object]) -> dict[str, object]:
    """A factor on `repair.crews` is also one on the crews that any phase has of its own."""
    if _FACTOR.fullmatch(str(factor := changes.get("repair.crews"))):
        own = (n for n, phase in enumerate(scenario.failures.phase) if phase.crews)
        changes = {**{f"failures.phase[{n}].crews": factor for n in own}, **changes}
    return {key: _scaled(scenario, key, value) for key, value in changes.items()}


def _scaled(scenario: Scenario, name: str, value: object) -> object:
    """A what-if's new value. A factor such as `x0.5` multiplies the scenario's own value."""
    factor = _FACTOR.fullmatch(str(value))
    if factor is None:
        return value
    times = float(factor[1] or factor[2])
    if price := _price(scenario, name):
        return price * times
    key = keys.numeric_key(scenario, name)
    if (current := current_value(scenario, key)) is None:
        raise InputError(f"{name} has no value to multiply; give the new value itself")
    return key.kind.write(current * times)


def _price(scenario: Scenario, name: str) -> float | None:
    """The value of a key under `[cost]`; None for a key of another table."""
    table, _, key = name.partition(".")
    if table != "cost":
        return None
    price = dict(scenario.cost or {}).get(key)
    if not (price and isinstance(price, int | float)) or key == "lifetime":
        raise InputError(f"{name} has no price or power to multiply; give the new value itself")
    return float(price)

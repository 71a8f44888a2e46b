"""Signs that a simulation was too short for its confidence interval to be trusted."""

from __future__ import annotations

from strategies.findings import Doubt, Finding, found
from strategies.simulation.campaign import Estimate
from strategies.simulation.process import Process

LEAST_LEAD_TIMES = 300


def thin_evidence(process: Process, estimate: Estimate) -> list[Finding]:
    hours, said = estimate.count * estimate.run_h, []
    if estimate.interrupted:
        said.append(found(Doubt.STOPPED_EARLY, replications=estimate.count))
    rare = [
        count
        for domain in process.inputs.domains[1:]
        if 0 < (count := process.domain_count(domain) * domain.rate.item() * hours) < 30
    ]
    if rare:
        said.append(found(Doubt.RARE_DOMAIN_FAILURES, expected_failures=min(rare)))
    if process.storm_cycle_h and (storms := hours / process.storm_cycle_h) < 30:
        said.append(found(Doubt.FEW_STORMS, expected_storms=storms))
    if process.lead_h and (lead_times := hours / process.lead_h) < LEAST_LEAD_TIMES:
        said.append(found(Doubt.FEW_LEAD_TIMES, lead_times=lead_times))
    if process.failures_per_h and (failures := estimate.means["failures"] * hours) < 1000:
        said.append(found(Doubt.FEW_FAILURES, failures=round(failures)))
    span_h = process.warm_up_h + estimate.run_h
    if 0 < (resizes := estimate.means.get("resizes", 0) * span_h) < 2:
        said.append(found(Doubt.FEW_RESIZES, resizes=resizes, hours=span_h))
    return said

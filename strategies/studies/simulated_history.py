"""One further replication of a simulation, event by event: as a timeline, or as a ledger."""

from __future__ import annotations

import math

import numpy as np

from strategies.arrays import Floats
from strategies.errors import InputError
from strategies.files import PathLike, write_whole
from strategies.scenario.hours import WEEK_H
from strategies.simulation import runs
from strategies.studies.simulate import Simulation

MAX_LEDGER_ROWS = 2_000_000


def timeline_of(result: Simulation, points: int = 3000) -> tuple[Floats, runs.Timeline]:
    """Some hours in a stretch of a further replication, and the cluster's state at each."""
    process = result._process
    slowest_h = max(process.storm_cycle_h, process.lead_h, WEEK_H if process.inputs.week else 0)
    times = np.linspace(0, max(60 * result.scenario.repair.mttr, 4 * slowest_h), points)
    return times, runs.timeline(process, times, result.seed)


def write_simulated_ledger(result: Simulation, path: PathLike, *, hours: float = 8760) -> None:
    """Write a further replication's outages as a ledger, with times in hours from 0.

    A unit is a block that is out for its trays, so it is a tray where a block has only one. Rows
    with no unit are racks. Larger domains and the maintenance drain are left out. With working
    hours, time 0 is a Monday at 00:00.

    Parameters
    ----------
    result, path, hours
        What `simulate` returned, the CSV file to write, and the time that the ledger covers.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import strategies
    >>> result = strategies.simulate("paper", hours=2000)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     strategies.write_simulated_ledger(result, Path(folder, "ledger.csv"), hours=100)
    ...     print(Path(folder, "ledger.csv").read_text().splitlines()[1])
    unit,rack,start_h,end_h
    """
    process = result._process
    if not 0 < hours * max(process.failures_per_h, 1e-9) <= MAX_LEDGER_ROWS:
        raise InputError(
            f"a ledger of {hours:g} h: use a time that holds up to {MAX_LEDGER_ROWS:,} failures"
        )
    racks, domains = process.inputs.cluster.racks, result.scenario.failures.domain
    rack_levels = len(process.inputs.domains) - len(domains)  # Racks, and their own parts.
    lines = [
        (
            f"# SYNTHETIC: read with --units {process.blocks} --racks {racks} "
            f"--start 0 --end {hours:.10g}"
        ),
        "unit,rack,start_h,end_h",
    ]
    for level, unit, start, end in runs.outages(process, hours, result.seed):
        names = (
            f",rack-{unit}"
            if level >= 0
            else f"block-{unit},rack-{unit // process.blocks_per_rack}"
        )
        if level < rack_levels:
            lines.append(f"{names},{start!r},{'' if end == math.inf else repr(end)}")
    write_whole(path, "\n".join(lines) + "\n")

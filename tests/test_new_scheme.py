"""A recovery scheme takes one file for the model, one for the simulator and a line of schema."""

import pytest

from strategies import load_scenario, map_regions, optimize, sensitivity, simulate, to_text
from strategies.model import workloads
from strategies.scenario.schema import SCHEMES, Scheme
from strategies.simulation import schemes as simulated_schemes

MODEL = """
import numpy as np
from strategies.model.workloads.base import TimeBudget, Workload
from strategies.model.workloads.groups import job_groups, missing_states

class Instant(Workload):
    assumption = "Every group that has its blocks works, and faults cost nothing."

    def operate(self, supply, reserved):
        reserves = np.array([reserved])
        groups, _ = job_groups(supply, reserves)
        states = missing_states(supply, reserves, most=groups - 1)
        working = states.chance * (1 - states.missing / groups)
        kept = np.bincount(states.cell, working, len(states.beyond))[:, None]
        shrunk = 1 - kept - states.beyond
        return TimeBudget(kept=kept, blocked=states.beyond, losses={"shrunk": shrunk})

WORKLOAD = Instant()
"""
SIMULATOR = """
from strategies.simulation.placement import JOINED, LOST
from strategies.simulation.schemes.base import Job

class InstantJob(Job):
    losses = "shrunk"

    def play(self, reports, until):
        tally = self.tally[0]
        for time, kind, _ in [*reports.tolist(), (until, None, None)]:
            speed, hours = tally["present"] / tally["groups"], time - tally["clock"]
            tally["kept"] += speed * hours
            tally["shrunk"] += (1 - speed) * hours
            tally["present"] += (kind == JOINED) - (kind == LOST)
            tally["clock"] = time

JOB = InstantJob
"""


def test_a_new_scheme_reaches_the_search_the_studies_and_the_simulator(tmp_path, monkeypatch):
    for package, source in ((workloads, MODEL), (simulated_schemes, SIMULATOR)):
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "instant.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setitem(SCHEMES, "instant", Scheme())

    scenario = load_scenario("paper", {"recovery.scheme": "instant"}, model="refined")
    ranking = optimize(scenario)
    assert "faults cost nothing" in to_text(ranking)
    assert map_regions(scenario, points=3).regions
    assert sensitivity(scenario).elasticities["recovery.restart"] == 0
    result = simulate(scenario, hours=20_000)
    assert result.cett == pytest.approx(ranking.best.cett, abs=0.002)
    assert result.losses.keys() == ranking.best.losses.keys()
    storm = {"share": 0.1, "lasts": "2 d", "factor": 6}
    stormy = simulate(load_scenario(scenario, {"failures.storm": storm}), hours=200_000)
    assert stormy.cett == pytest.approx(stormy.analytic_cett, abs=0.002)

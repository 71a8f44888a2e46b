"""Failures simulated per CPU second, against a bare heapq loop and a SimPy model."""

import heapq
import random
import tracemalloc
from dataclasses import replace
from functools import partial

import simpy
from measure import cpu_seconds, report

from strategies import load_scenario, optimize
from strategies.scenario.inputs import Inputs
from strategies.simulation.runs import steady_run
from strategies.studies.simulate import process_of

TRAYS, MTBF, MTTR = 36_864, 20_000, 24


def bare_heapq(failures):
    """Trays fail and are repaired, and nothing else happens."""
    draw, replace = random.Random(0).expovariate, heapq.heapreplace
    heap = sorted((draw(1 / MTBF), tray, True) for tray in range(TRAYS))
    while failures:
        now, tray, up = heap[0]
        replace(heap, (now + draw(1 / MTTR if up else 1 / MTBF), tray, not up))
        failures -= up


class SimpyCluster:
    """The published example's best design: 4 zones of 256 blocks, 4 spare trays, 4 spare blocks."""

    def __init__(self):
        self.env, self.random = simpy.Environment(), random.Random(0)
        self.failures, self.kept, self.causes = 0, 0.0, [0] * 1024
        self.idle = [set(range(zone * 256, zone * 256 + 4)) for zone in range(4)]
        self.short, self.whole = [0] * 4, self.env.event()
        self.job = self.env.process(self.train())
        for block in range(1024):
            self.env.process(self.trays(block))
            self.env.process(self.rack(block))

    def wait(self, mean):
        return self.env.timeout(self.random.expovariate(1 / mean))

    def held(self, block):
        return not self.causes[block] and block not in self.idle[block // 256]

    def outage(self, block):
        zone = block // 256
        if self.held(block):
            self.job.interrupt()
            if self.idle[zone]:
                self.idle[zone].pop()
            else:
                self.short[zone] += 1
        self.idle[zone].discard(block)
        self.causes[block] += 1
        yield self.wait(MTTR)
        self.causes[block] -= 1
        if not self.causes[block] and self.short[zone]:
            self.short[zone] -= 1
            self.whole.succeed()
            self.whole = self.env.event()
        elif not self.causes[block]:
            self.idle[zone].add(block)

    def trays(self, block):
        failed = 0
        while True:
            rate = (36 - failed) / MTBF + bool(failed) / MTTR
            yield self.wait(1 / rate)
            if self.random.random() * rate > (36 - failed) / MTBF:
                failed = 0
                continue
            self.failures, failed = self.failures + 1, failed + 1
            if failed > 4:
                yield from self.outage(block)
                failed = 0
            elif self.held(block) and self.random.random() * (37 - failed) < 32:
                self.job.interrupt()

    def rack(self, block):
        while True:
            yield self.wait(10_000)
            self.failures += 1
            yield from self.outage(block)

    def train(self):
        while True:
            began = None
            try:
                while any(self.short):
                    yield self.whole
                yield self.env.timeout(7 / 60)
                began = self.env.now
                yield self.env.event()
            except simpy.Interrupt:
                if began is not None:
                    self.kept += (self.env.now - began) // (250.05 / 3600) * 250 / 3600


def published(zones=4, racks=256):
    keys = {"cluster.zones": zones, "cluster.racks_per_zone": racks}
    keys["strategy"] = [{"block_gpus": 72, "spare_gpus": 8}]
    scenario = load_scenario(
        "paper",
        keys | {"placement": None, "recovery.restart": "30 s"} if racks != 256 else keys,
        model="refined",
    )
    return process_of(scenario, optimize(scenario).best)


def with_operations(process, drained=5):
    """The same cluster with hands-on time, working hours, crews, a stock and a drain."""
    keys = {
        "repair.hands_on": "1.5 h",
        "repair.hours": "Mon-Fri 08:00-18:00",
        "repair.crews": 4,
        "repair.stock": {"trays": 1250, "lead_time": "4 weeks"},
        "maintenance": {"racks": drained, "lasts": "4 h"},
    }
    inputs = Inputs.of(load_scenario("paper", keys, model="refined"))
    return replace(process, inputs=inputs, reserved_blocks=process.reserved_blocks + 8)


def failures_per_second(*processes, failures=5e6, rounds=3):
    """The speed of each. They take turns, so that a busy spell of the machine slows them alike."""
    runs, counted = [], []
    for process in processes:
        hours = failures / process.failures_per_h
        runs.append(partial(steady_run, process, hours, 0, 0))
        counted.append(runs[-1]()["failures"] * hours)
    seconds = [[cpu_seconds(run, repeats=1) for run in runs] for _ in range(rounds)]
    return [count / min(times) for count, *times in zip(counted, *seconds, strict=True)]


if __name__ == "__main__":
    baseline = 1e6 / cpu_seconds(partial(bare_heapq, 10**6))
    report("Bare heapq loop, failures per second", f"{baseline:,.0f}")
    model = SimpyCluster()
    rate = 1 / cpu_seconds(partial(model.env.run, 100_000), repeats=1) * model.failures
    report(
        f"SimPy model (CETT {model.kept / 1e5 * 0.875:.4f})", f"{rate:,.0f}, {rate / baseline:.2f}×"
    )
    plain = published()
    rate, *staged = failures_per_second(plain, with_operations(plain, 0), with_operations(plain, 5))
    report("The simulator, published cluster", f"{rate:,.0f}, {rate / baseline:.1f}×", "≥ 5×")
    for name, speed in zip(("the repair pipeline", "a drain too"), staged, strict=True):
        report(f"With {name}, over with neither", f"{speed:,.0f}, {speed / rate:.2f}×", "≥ 0.5×")
    small, large = failures_per_second(published(1, 140), published(14, 1000))
    report("Cost per failure, 1,008,000 GPUs over 10,080", f"{small / large:.2f}×", "≤ 3×")
    for hours in (1e4, 1e7):
        process = published()
        tracemalloc.start()
        steady_run(process, hours, 0, 0)
        report(
            f"Peak memory of a run of {hours:,.0f} h",
            f"{tracemalloc.get_traced_memory()[1] / 2**20:.2f} MB",
        )
        tracemalloc.stop()

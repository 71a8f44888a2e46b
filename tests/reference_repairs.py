"""The repair pipeline of docs/repairs.md for one zone, written slowly and plainly.

It shares no code and no method with the simulator. It has no timers: every stage is exponential, so
before each event it works out afresh what every ticket is doing, and draws from all the rates.
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field


@dataclass(eq=False)
class Tray:
    has_part: bool = True


@dataclass(eq=False)
class Visit:
    tray: Tray
    automatic: bool
    in_tests: bool = False
    place_in_queue: int | None = None


@dataclass(eq=False)
class Block:
    failed: list = field(default_factory=list)
    visits: list = field(default_factory=list)


@dataclass(kw_only=True)
class Zone:
    blocks: int
    trays: int
    spares: int
    reserved: int
    discipline: str
    tray_mtbf: float
    hands_on: float
    tests: float
    automatic_share: float
    automatic_mttr: float
    crews: int
    stock: int
    lead: float
    share: float
    opens: int
    closes: int
    """Crews work between these hours, from Monday to Friday."""

    def run(self, hours, batches, seed):
        """Totals per hour in each of some batches, after one more that is a warm-up."""
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.all = [Block() for _ in range(self.blocks)]
        self.shelf, self.on_order, self.backorders, self.now = self.stock, 0, [], 0.0
        found = []
        for batch in range(batches + 1):
            self.tally = Counter()
            while self.now < (batch + 1) * hours:
                self.step((batch + 1) * hours)
            found.append({name: total / hours for name, total in self.tally.items()})
        return found[1:]

    def is_out(self, block):
        return len(block.failed) > self.spares

    def mended_by(self, block, visit):
        return block.failed if self.discipline == "batch" or self.is_out(block) else [visit.tray]

    def step(self, until):
        day, hour = divmod(self.now, 24)
        on_duty = day % 7 < 5 and self.opens <= hour < self.closes
        until = min(until, 24 * day + min(h for h in (self.opens, self.closes, 24) if h > hour))
        events, queue, counts = [(self.on_order / self.lead, self.deliver)], [], Counter()
        for block in self.all:
            if not self.is_out(block):
                events.append(((self.trays - len(block.failed)) / self.tray_mtbf, self.fail, block))
            for visit in block.visits:
                if visit.automatic:
                    events.append((1 / self.automatic_mttr, self.finish, block, visit))
                elif not all(tray.has_part for tray in self.mended_by(block, visit)):
                    visit.place_in_queue = None
                    counts["part_h"] += 1
                elif visit.in_tests:
                    events.append((1 / self.tests, self.finish, block, visit))
                    counts["tests_h"] += 1
                else:
                    if visit.place_in_queue is None:
                        visit.place_in_queue = next(self.numbers)
                    queue.append((not self.is_out(block), visit.place_in_queue, visit))
        served = sorted(queue)[: self.crews * on_duty]
        events += [(1 / self.hands_on, self.start_tests, visit) for *_, visit in served]
        counts["hands_on_h"] = counts["crew_hours"] = len(served)
        counts["crew_h" if on_duty else "hours_h"] = len(queue) - len(served)
        counts["blocked"] = sum(map(self.is_out, self.all)) > self.reserved
        counts["empty_hours"], counts["backorder_hours"] = not self.shelf, len(self.backorders)

        rates = [event[0] for event in events]
        due = self.now + self.random.expovariate(sum(rates) or 1e-300)
        for name, count in counts.items():
            self.tally[name] += count * (min(due, until) - self.now)
        self.now = min(due, until)
        if due < until:
            _, action, *arguments = self.random.choices(events, rates)[0]
            action(*arguments)

    def fail(self, block):
        self.tally["failures"] += 1
        block.failed.append(tray := Tray())
        if self.is_out(block):
            block.visits = []
        automatic = self.random.random() < self.automatic_share
        if not block.visits or self.discipline == "independent":
            block.visits.append(Visit(tray, automatic))
        if not automatic and self.random.random() < self.share:
            self.on_order += 1
            if self.shelf:
                self.shelf -= 1
            else:
                tray.has_part = False
                self.backorders.append(tray)

    def deliver(self):
        self.on_order -= 1
        if self.backorders:
            self.backorders.pop(0).has_part = True
        else:
            self.shelf += 1

    def start_tests(self, visit):
        visit.in_tests = True

    def finish(self, block, visit):
        self.tally["tickets"] += not visit.automatic
        mended = self.mended_by(block, visit)
        block.failed = [tray for tray in block.failed if tray not in mended]
        block.visits.remove(visit)
        if block.failed and not block.visits:
            block.visits.append(Visit(block.failed[0], self.random.random() < self.automatic_share))

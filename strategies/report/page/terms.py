"""The glossary, and the terms that each part of a page is the first to use.

docs/glossary.md holds the same definitions, and a test keeps the two alike.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    meaning: str
    pattern: str
    """Finds a use of the term, in any case."""


TERMS = (
    Term("Tray", "The unit of a few GPUs that fails and is replaced as one.", r"\btrays?\b"),
    Term(
        "Block",
        "Trays in one rack that work as a unit. 72 (8) is a block of 72 GPUs, 8 of them spare.",
        r"\bblocks?\b|\d \(-?\d+\)",
    ),
    Term(
        "Zone",
        "A part of the cluster, such as a hall, whose spare blocks serve only itself.",
        r"\bzones?\b",
    ),
    Term(
        "Spare tray",
        "An idle tray inside a block, which takes over from a failed one.",
        r"spare (tray|GPU)",
    ),
    Term(
        "Spare block",
        "A whole block that the job leaves idle, to take over from one that is down. It is also "
        "called reserved.",
        r"spare block|reserve",
    ),
    Term(
        "Goodput",
        "Useful work, as the number of standard GPUs that would do as much if nothing ever failed.",
        "goodput",
    ),
    Term(
        "Degraded block",
        "A block that runs on without its failed trays. 72 (-8) can do without 8 of its 72 GPUs.",
        r"degraded|\(-\d|run on without",
    ),
    Term(
        "Backfill",
        "Other work that runs on idle spare blocks. A design's value is its goodput plus the "
        "worth of that work.",
        "backfill",
    ),
    Term(
        "MTBF",
        "Mean time between failures, of one tray or one rack unless it is the job's.",
        "MTBF",
    ),
    Term(
        "MTTR",
        "Mean time to repair, not counting any time spent waiting.",
        "MTTR",
    ),
    Term(
        "Restart time",
        "How long the job takes to start again after a failure has been detected.",
        "restart time",
    ),
    Term("Detect time", "How long it takes to notice a failure.", "detect time"),
    Term("Storm", "A spell in which trays fail faster all over the cluster.", r"\bstorm"),
    Term("Phase", "A stretch of the cluster's life with a failure rate of its own.", r"\bphase"),
    Term(
        "Stock",
        "Replacement trays on a shelf, which repairs use up. They are not in a rack.",
        r"\bstock",
    ),
    Term("Lead time", "How long the supplier takes to deliver a tray.", "lead time"),
    Term("Crew", "One technician's post. It works on one repair at a time.", r"\bcrew"),
    Term("Placeholder", "An input that is a guess, and not data.", "placeholder"),
    Term(
        "Central values",
        "The one value that stands for each input that was given as a range.",
        "central (value|goodput)",
    ),
    Term(
        "P5",
        "The 5th percentile: goodput is lower than this in one case of twenty over the ranges.",
        r"\bP5\b",
    ),
    Term(
        "Regret",
        "The share of goodput given up against the design that would have been best, had the "
        "inputs been known.",
        "regret",
    ),
    Term(
        "Strategy",
        "A block size with its spare trays. A design is a strategy with its spare blocks.",
        "strateg",
    ),
    Term(
        "CETT",
        "Cluster effective training time: the share of all GPU time, spares included, that ends "
        "up as kept work.",
        "CETT",
    ),
    Term(
        "Hardware scale",
        "A working GPU's speed against the standard one, from its kind and its power.",
        "(hardware|HW) scale|throughput scale",
    ),
    Term(
        "LLM scale",
        "The factor by which a block's size speeds up training a large language model. Goodput is"
        " GPUs × CETT × hardware scale × LLM scale.",
        "LLM|throughput scale",
    ),
    Term(
        "Placement",
        "The rule that the job takes its GPUs in whole groups of one size, in each zone.",
        r"\bplacement|groups of",
    ),
    Term(
        "Inputs of the scales",
        "Serial share is the work that a larger block does not speed up. The power cap "
        "and exponent say how much faster GPUs run on the power that spare trays leave, "
        "and exposed communication is the time that does not gain.",
        "serial share|power cap|power exponent|exposed comm",
    ),
    Term("Blocked", "Stopped, for want of blocks that are up.", "blocked"),
    Term(
        "Spares needed",
        "The spare blocks that would be best with no placement rule. Inter-block is their share "
        "of all GPUs.",
        "spares needed|inter-",
    ),
    Term(
        "Stranded block",
        "A spare block beyond those needed, usually left idle because it makes no whole group.",
        "strand",
    ),
    Term(
        "Checkpoint",
        "A saved copy of the job's progress. A failure loses the work since the last one.",
        "checkpoint|lost work",
    ),
    Term(
        "ETTR",
        "Effective training time ratio: kept work as a share of the job's own GPU time, leaving "
        "spares out.",
        "ETTR",
    ),
    Term(
        "Shrunk",
        "GPU time lost while the job runs on with fewer groups than it should have.",
        "shrunk",
    ),
    Term("Stall", "The pause of a job's other replicas when one of them fails.", r"\bstall"),
    Term("Straggler", "A tray that slows the whole job until it is found.", "straggler"),
    Term("Drain", "Racks that are taken out in turn for planned maintenance.", r"\bdrain"),
    Term("Ticket", "A request for one repair visit.", r"\bticket"),
    Term(
        "Backorder",
        "A failed tray that waits for a part because the stock has run out.",
        "backorder",
    ),
    Term("Domain", "Racks that fail together, such as a cooling row.", r"\bdomain"),
    Term(
        "Cliff",
        "The point past which spare blocks run out so often that a fifth of the goodput goes.",
        "cliff",
    ),
    Term(
        "Elasticity",
        "The percentage by which goodput changes when an input rises by 1%.",
        "elasticit",
    ),
    Term("Sobol index", "The share of goodput's variance that is due to one input.", "Sobol"),
    Term(
        "Refined model",
        "This tool's own formulas, in which a rack fails as a whole and failures strike at any "
        "moment. The paper's model is the simpler one of Quirk et al. (MLSys 2026).",
        "refined|paper's model|paper model",
    ),
)


def first_uses(texts: Iterable[str]) -> Iterator[list[Term]]:
    """For each text in turn, the terms that no earlier one used, and any that explain those."""
    left = list(TERMS)
    for text in texts:
        used: list[Term] = []
        while new := [term for term in left if re.search(term.pattern, text, re.IGNORECASE)]:
            used, left = used + new, [term for term in left if term not in new]
            text = " ".join(term.meaning for term in new)
        yield sorted(used, key=TERMS.index)

"""Blocks out where repairs have stages, keep working hours, or wait for parts.

docs/repairs.md describes the process and the method. In the order in which they are used:

- `stages`: the chain of one block, through its failed trays and the stages of their repair.
- `timetable`: the moments of the week at which that chain is looked at.
- `history`: the chain followed through weeks and storms, as the weighted `scenarios`.
- `crew_shares`: the crews that each of those gives its tickets, by the closure in `queueing`.
- `zone_queue`: the queue's whole distribution instead, with no storms and no spare trays.
- `storm_queue`: the true shape of that queue in storms, which corrects what `history` finds.
- `stock`: the site's backorders, and the waits for parts that lie behind them.
- `joining`: those waits combined with the conditions that hold with parts at hand.
- `late_parts`: what such a wait does to a block, by `late_batch` or `late_trays`.
- `modulated`: a birth-death chain in calm and storms, for both the queue and the stock.
- `outages`: the table of weighted conditions that these pass along, and `merging` to keep it short.
- `cell`: those steps for one cell, remembered.
- `solve`: all of them for a zone, and the levels that a `Supply` is made from.
- `damage`: the failed trays of the blocks that run.
"""

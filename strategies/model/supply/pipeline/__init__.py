"""Blocks out where repairs have stages, keep working hours, or wait for parts.

docs/repairs.md describes the process and the method. In the order in which they are used:

- `stages`: the chain of one block, through its failed trays and the stages of their repair.
- `timetable`: the moments of the week at which that chain is looked at.
- `history`: the chain followed through weeks and storms, as the weighted `scenarios`.
- `settling`: where that starts, and how it gets to the week that repeats.
- `crew_shares`: the crews that each of those gives its tickets, by the closure in `queueing`.
- `spread`: a correction to the variance that this gives to blocks with spare trays.
- `zone_queue`: the queue's whole distribution instead, with no storms and no spare trays.
- `storm_queue`: the true shape of that queue in storms, which corrects what `history` finds.
- `courses`: the steps so far for one cell, which all assume that parts are at hand.
- `orders`: the site's shelf, and the chain of the orders that are outstanding.
- `stock`: the site's backorders, and the constant `waits` for parts that lie behind them.
- `repair_lag`: how blocks with no spare trays ask for parts, as their repairs lag behind storms.
- `series`: how much of a storm's queue for crews their wait for parts takes the place of.
- `late_queue`: their queue for crews at each wait, with no storms or working hours.
- `late_parts`: what such a wait does to a block, by `late_batch` or `late_trays`.
- `tray_sweeps`: how `late_trays` solves its chain, whose rates are in `tray_rates`.
- `late_week`: the same round the week, for `batch` visits with working hours and no storms.
- `passage`: one step of time for one state, in both `late_trays` and `late_week`.
- `correction`: those waits put right for blocks with spare trays, by what `one_block` finds.
- `wandering`: that correction as a factor on the waits of `late_week`.
- `one_block`: a block and its `claims` for parts, followed in its `surroundings` through its
  `queue_places`, with the crews that `block_crews` gives it.
- `earlier_claims`: a correction to that for blocks with a visit for each tray.
- `lengths`: a chance of being out as the length of a repair, in which waits add up.
- `joining`: the waits combined with the conditions that hold with parts at hand, paired by `ranks`.
- `echoes`: the true spread of the result behind a deep backlog, where there are no storms.
- `swings`: the spread of the result over the week and in storms, behind a deep backlog.
- `late_crews`: the queue for crews at each wait, for blocks with spare trays and no storms.
- `swamped`: where that does not apply, a bound for crews that cannot keep up even with late parts.
- `modulated`: a birth-death chain in calm and storms, for both the queue and the orders.
- `outages`: the table of weighted conditions that these pass along, and `merging` to keep it short.
- `cell`: all of those steps for one cell, remembered.
- `steady`: what takes the place of `courses` where no history need be followed.
- `solve`: all of them for a zone, and the levels that a `Supply` is made from.
- `damage`: the failed trays of the blocks that run.
"""

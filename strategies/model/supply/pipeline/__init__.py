"""Blocks out where repairs have stages, keep working hours, or wait for parts.

docs/repairs.md describes the process and the method. In the order in which they are used:

- `stages`: the chain of one block, through its failed trays and the stages of their repair.
- `timetable`: the moments of the week at which that chain is looked at.
- `history`: the chain followed through weeks and storms, with `queueing` for the crews.
- `zone_queue`: the queue's whole distribution instead, with no storms and no spare trays.
- `stock`: the site's backorders from its `orders`, and what those `late_parts` add.
- `outages`: the table of weighted conditions that these pass along, and `merging` to keep it short.
- `cell`: those steps for one cell, remembered.
- `solve`: all of them for a zone, and the levels that a `Supply` is made from.
"""

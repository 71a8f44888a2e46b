"""How far each approximation of the refined model may put a design's CETT out.

Every estimate takes the design of one steady state and returns a relative error, which is zero
where the approximation is exact or unused. None runs the simulator. `search.validity` adds them up,
and docs/validation.md shows how well they match simulation.
"""

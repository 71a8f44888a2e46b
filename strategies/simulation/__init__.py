"""The discrete-event simulator, which imports no analytic model: it is the independent witness.

`hardware` fails and repairs trays and domains; `placement` seats blocks in the job's groups and
reports what happens to each group; a scheme turns those reports into work and lost time.
"""

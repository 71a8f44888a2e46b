"""Calms and storms, which take turns for exponential spells.

Trays always fail at the calm rate, or wear as if they did. A storm adds failures of its own.
"""

from __future__ import annotations

from numpy.random import Generator

from strategies.simulation.jit import Records, inner, records
from strategies.simulation.process import Process


def new_weather(process: Process, rng: Generator) -> Records:
    """The regime at time 0, drawn by its share of time.

    `leaving` is the rate at which the present regime ends, and `extra_ticks` that of the tray
    failures which it adds. The other regime's rates wait in the two fields named `other_`.
    """
    inputs, storm = process.inputs, process.inputs.storm
    floats = "calm_rate leaving extra_ticks other_leaving other_extra_ticks storm_hours"
    weather = records(1, floats=floats, ints="stormy")
    weather["calm_rate"] = inputs.tray_rate
    if storm:
        calm, stormy = storm.tray_rates(inputs.tray_rate)
        leaving = (storm.share / (1 - storm.share) / storm.lasts_h, 1 / storm.lasts_h)
        extra = (0, process.blocks * process.trays * (stormy - calm))
        now = int(rng.random() < storm.share.item())
        weather["calm_rate"], weather["stormy"] = calm, now
        weather["leaving"], weather["other_leaving"] = leaving[now], leaving[1 - now]
        weather["extra_ticks"], weather["other_extra_ticks"] = extra[now], extra[1 - now]
    return weather


def storm_hours(weather: Records, now: float) -> float:
    """Hours of storm so far: each start was taken off the total, and each end added."""
    return float(weather["storm_hours"][0] + now * weather["stormy"][0])


@inner
def change(weather: Records, now: float) -> None:
    weather.storm_hours += now if weather.stormy else -now
    weather.stormy = 1 - weather.stormy
    weather.leaving, weather.other_leaving = weather.other_leaving, weather.leaving
    weather.extra_ticks, weather.other_extra_ticks = weather.other_extra_ticks, weather.extra_ticks

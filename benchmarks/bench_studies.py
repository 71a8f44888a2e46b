"""Sensitivity and uncertainty in units of a 512 × 512 refined map."""

from functools import partial

from measure import MAP, cpu_seconds, report

from strategies import load_scenario, map_regions, sensitivity, uncertainty

RANGES = {
    "failures.tray_mtbf": "10000 h .. 40000 h",
    "failures.rack_mtbf": "5000 h .. 20000 h",
    "repair.mttr": "12 h .. 48 h",
    "recovery.restart": "3 min .. 12 min",
}


def studies():
    refined = load_scenario("paper", model="refined")
    unit = cpu_seconds(partial(map_regions, refined, points=512, **MAP))
    report("One 512 × 512 refined map", f"{unit:.2f} s")
    for name, keys in (("with placement", {}), ("no placement rule", {"placement": None})):
        for what, work in (
            ("Sensitivity", partial(sensitivity, load_scenario(refined, keys))),
            (
                "10,000 samples",
                partial(uncertainty, load_scenario(refined, keys | RANGES), samples=10_000),
            ),
        ):
            seconds = cpu_seconds(work)
            report(f"{what}, {name}", f"{seconds:.2f} s, {seconds / unit:.2f} maps", "≤ 2 maps")


if __name__ == "__main__":
    studies()

"""Random small scenarios for property tests."""

from hypothesis import strategies as st

from strategies import load_scenario


def hours(low, high):
    return st.floats(0, 1).map(lambda share: f"{low * (high / low) ** share!r} h")


@st.composite
def scenarios(draw, *, extras=False):
    """With `extras`, also the keys that the plain oracle does not cover."""
    model = draw(st.sampled_from(["paper", "refined"]))
    tables = {
        "model": model,
        "cluster": {
            "zones": draw(st.integers(1, 5)),
            "racks_per_zone": 4 * draw(st.integers(1, 10)),
            "trays_per_rack": 12,
            "gpus_per_tray": 2,
        },
        "failures": {"tray_mtbf": draw(hours(200, 1e6)), "rack_mtbf": draw(hours(200, 1e6))},
        "repair": {
            "mttr": draw(hours(0.1, 200)),
            "discipline": draw(st.sampled_from(["batch", "single", "independent"])),
        },
        "recovery": {
            "checkpoint_period": draw(hours(0.01, 1)),
            "checkpoint_save": draw(hours(1e-5, 0.02)),
            "detect": draw(hours(1e-3, 0.1)),
            "restart": draw(hours(1e-3, 0.5)),
        },
        "strategy": [
            {"block_gpus": block, "spare_gpus": spare, "llm_scale": scale}
            for block, spare, scale in [(24, 0, 1.1), (24, 6, 1.2), (12, 0, 1.05), (6, 2, 1.3)]
        ],
    }
    if draw(st.booleans()):
        tables["failures"]["job_mtbf"] = draw(hours(5, 500))
    if draw(st.booleans()):
        tables["placement"] = {"group_gpus": draw(st.sampled_from([72, [72, 48], 24]))}
    if extras and draw(st.booleans()):
        tables["recovery"]["checkpoint_period"] = "optimal"
    if extras and model == "refined":
        tables["failures"]["domain"] = [
            {"racks": racks, "mtbf": draw(hours(500, 1e5)), "mttr": draw(hours(1, 50))}
            for racks in draw(st.sets(st.sampled_from([2, 4, "zone", "site"])).map(_in_order))
        ]
        if draw(st.booleans()):
            tables["repair"]["crews"] = draw(st.integers(1, 6))
        if draw(st.booleans()):
            tables["repair"]["automatic"] = {"share": 0.6, "mttr": draw(hours(0.05, 2))}
    return load_scenario(tables)


def _in_order(sizes):
    return sorted(sizes, key=str)

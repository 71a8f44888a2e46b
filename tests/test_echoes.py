"""The swings of a deep backlog with no storms, against the simulator and against a limit."""

import numpy as np
import pytest

from strategies import evaluate, load_scenario, simulate
from strategies.model.supply.pipeline import echoes
from strategies.search.design import layout_of

BLOCKS = 200


def site(spares, stock, lead_h, discipline="batch", blocks=BLOCKS):
    """Each block has a failed tray every 1,000 h."""
    return load_scenario(
        {
            "cluster": {
                "zones": 1,
                "racks_per_zone": blocks,
                "trays_per_rack": 18,
                "gpus_per_tray": 4,
            },
            "failures": {"tray_mtbf": "18000 h", "rack_mtbf": "never"},
            "repair": {
                "mttr": "1 h",
                "discipline": discipline,
                "stock": {"trays": stock, "lead_time": f"{lead_h} h"},
            },
            "recovery": {
                "checkpoint_period": "10 min",
                "checkpoint_save": "5 s",
                "detect": "10 s",
                "restart": "1 min",
            },
            "strategy": [{"block_gpus": 72, "spare_gpus": 4 * spares}],
        }
    )


@pytest.mark.parametrize(
    ("scenario", "reserved"),
    [
        pytest.param(site(5, 600, 7500), 55, id="batch"),
        pytest.param(site(8, 330, 12_000, blocks=50), 8, id="many spare trays on a small site"),
        pytest.param(site(3, 2400, 19_000), 57, id="a long lead time", marks=pytest.mark.long),
        pytest.param(site(4, 2400, 19_000, "single"), 42, id="single", marks=pytest.mark.long),
    ],
)
def test_a_job_that_a_deep_backlog_often_blocks_is_within_one_percent(scenario, reserved):
    design = evaluate(scenario, reserved_blocks=reserved).design
    assert 0.08 < design.blocking_probability < 0.2
    run = simulate(scenario, reserved_blocks=reserved, hours=5e8, seed=1)
    assert design.cett == pytest.approx(run.cett, rel=0.01)


def test_a_storm_of_no_strength_changes_little_where_crews_keep_hours():
    calm = load_scenario(
        site(5, 600, 7500), {"repair.hours": "Mon-Fri 8-18", "repair.hands_on": "0.5 h"}
    )
    faint = load_scenario(
        calm, {"failures.storm": {"share": 0.05, "lasts": "2 d", "factor": 1.001}}
    )
    without, within = (evaluate(each, reserved_blocks=55).design.cett for each in (calm, faint))
    assert within == pytest.approx(without, rel=0.01)


def test_the_mean_is_kept_and_the_variance_grows_by_the_ratio(monkeypatch):
    def moments():
        down = layout_of(evaluate(site(5, 600, 7500)).design).supply.mean_down[0]
        counts = np.arange(len(down))
        mean = down @ counts
        return mean, down @ (counts - mean) ** 2 - mean * (1 - mean / BLOCKS)

    mean, common = moments()
    ratio = echoes.variance_ratio(
        18, 5, mean / BLOCKS, 1 + 600 / evaluate(site(5, 600, 7500)).design.repair.mean_backorders
    )
    monkeypatch.setattr(echoes, "variance_ratio", lambda *_: 1.0)
    plain_mean, plain_common = moments()
    assert mean == pytest.approx(plain_mean, rel=1e-9)
    assert ratio > 1.4 and common / plain_common == pytest.approx(ratio, rel=0.05)


@pytest.mark.parametrize(("wait", "leads"), [(0.3, 1.5), (1.0, 4.0), (3.0, 20.0)])
def test_with_no_spare_trays_the_variance_is_that_of_the_chain_of_orders(wait, leads):
    blocks, out = 100_000, wait / (1 + wait)
    backorders = np.arange(blocks)
    on_order = backorders + 1 + blocks * out * (leads - 1)
    logs = np.r_[0, np.log((blocks - backorders) * leads * wait / on_order).cumsum()]
    chances = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    counts = np.arange(blocks + 1)
    variance = chances @ (counts - chances @ counts) ** 2 / blocks
    found = echoes.common_variance(18, 0, wait, leads) + out * (1 - out)
    assert found == pytest.approx(variance, rel=2e-3)

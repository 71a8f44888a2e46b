"""Figures from the literature, reached through the product. All are second-hand."""

import pytest

import ctmc
from strategies import evaluate, load_scenario

NODE = [
    {"name": "GPU", "count": 8, "mtbf": "20000 FIT"},
    {"name": "NIC", "count": 8, "mtbf": "150000 h"},
    {"name": "power supply", "count": 6, "needed": 4, "mtbf": "100000 h"},
]


def fleet(units, failures, *, trays=1, gpus=8, reserved=0, mttr="24 h"):
    """One zone of `units` blocks, none with spare trays."""
    keys = {
        "cluster": {
            "zones": 1,
            "racks_per_zone": units,
            "trays_per_rack": trays,
            "gpus_per_tray": gpus,
        },
        "failures": {"rack_mtbf": "never", **failures},
        "repair.mttr": mttr,
        "placement": None,
        "strategy": None,
    }
    scenario = load_scenario("paper", keys, model="refined")
    return evaluate(
        scenario, block_gpus=trays * gpus, spare_gpus=0, reserved_blocks=reserved
    ).design


@pytest.mark.parametrize(("nodes", "hours"), [(1, 4687.5), (1250, 3.75), (12_500, 22.5 / 60)])
def test_textbook_node_and_cluster_mtbf(nodes, hours):
    assert fleet(nodes, {"tray_part": NODE}).job_mtbf_h == pytest.approx(hours, rel=1e-6)


@pytest.mark.parametrize(("days", "percent"), [(1, 15.1), (7, 68.2), (30, 99.3)])
def test_textbook_chance_of_a_failure(days, percent):
    calm = fleet(32, {"tray_part": NODE}).undisturbed_day_probability
    assert round(100 * (1 - calm**days), 1) == percent


def test_textbook_components_add_their_rates():
    hours = [50_000, 200_000, 150_000, 100_000, 200_000, 50_000, 300_000]
    design = fleet(1, {"tray_part": [{"mtbf": f"{h} h"} for h in hours]})
    assert design.job_mtbf_h == pytest.approx(600_000 / 42)


@pytest.mark.parametrize(("replicas", "down"), [(2, 1e-4), (3, 1e-6)])
def test_textbook_replicas(replicas, down):
    design = fleet(replicas, {"tray_mtbf": "99 h"}, reserved=replicas - 1, mttr="1 h")
    assert design.blocking_probability == pytest.approx(down, rel=1e-12)


@pytest.mark.parametrize(("gpus", "hours", "digits"), [(16_384, 1.8, 1), (131_072, 0.23, 2)])
def test_kokolis_job_mttf(gpus, hours, digits):
    assert (
        round(fleet(gpus // 8, {"tray_mtbf": "6.50 per 1,000 node-days"}).job_mtbf_h, digits)
        == hours
    )


def test_llama_3_interruptions():
    assert (
        round(fleet(2048, {"tray_mtbf": "never", "job_mtbf": "419 per 54 days"}).job_mtbf_h, 2)
        == 3.09
    )


@pytest.mark.parametrize(("available", "usable"), [(990, 74.2), (995, 75.0)])
def test_tpu_v4_slices(available, usable):
    hosts = [{"racks": 1, "mtbf": f"{available} h", "mttr": f"{1000 - available} h"}] * 16
    design = fleet(64, {"tray_mtbf": "never", "domain": hosts}, trays=16, gpus=4, reserved=16)
    assert round(100 * design.job_gpus / 4096 * (1 - design.blocking_probability), 1) == usable


@pytest.mark.parametrize(
    ("preset", "gpus", "domain"),
    [
        ("paper", 2, 72),
        ("gb200-nvl72", 4, 72),
        ("hgx-h100", 8, 8),
        ("tpu-v5p", 4, 64),
        ("trainium3", 4, 144),
        ("nvl576", 4, 576),
    ],
)
def test_preset_geometries(preset, gpus, domain):
    cluster = load_scenario(preset).cluster
    assert (cluster.gpus_per_tray, cluster.scale_up_gpus or cluster.rack_gpus) == (gpus, domain)


def test_redundant_parts_equal_their_chain():
    part = {"count": 6, "needed": 4, "mtbf": "500 h", "mttr": "10 h"}
    chain = ctmc.Chain.birth_death([6 / 500, 5 / 500, 4 / 500], [1 / 10, 2 / 10, 0])
    assert fleet(1, {"tray_part": [part]}).job_mtbf_h == pytest.approx(
        ctmc.mean_first_passage(chain, 0, 3)
    )

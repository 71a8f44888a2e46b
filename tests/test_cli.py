import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest

from strategies import load_scenario
from strategies.cli import COMMANDS

HOSTILE = "=1+1 <script>[red]$\\frac$|*x*\x1b[31m"


def test_optimize_opens_with_the_recommendation(run):
    result = run("optimize paper")
    assert result.stdout.startswith("Use 72-GPU blocks with 4 spare trays")
    assert result.stderr == ""


def test_json_has_the_promised_keys_and_opens_as_a_scenario(run, run_json):
    data = run_json("optimize paper --set repair.mttr=8h --set cluster.zones=2 --model refined")
    assert {"version", "model", "cluster_gpus", "ranking", "excluded", "scenario"} <= data.keys()
    assert data["scenario"]["repair"]["mttr"] == "8 h"
    Path("saved.json").write_text(run("optimize paper --format json").stdout)
    assert load_scenario("saved.json") == load_scenario("paper")

    design = run_json("evaluate paper --block-gpus 72 --spare-gpus 8 --reserved-blocks 4")
    promised = """block_gpus spare_gpus group_gpus blocks_per_zone reserved_blocks spares_needed
        stranded_blocks blocking_probability interruptions_per_h cett hardware_scale llm_scale
        goodput_gpus losses"""
    assert set(promised.split()) <= design.keys() & data["ranking"][0].keys()


def test_json_stays_strict_when_nothing_fails(run_json):
    never = "--set failures.tray_mtbf=never --set failures.rack_mtbf=never"
    design = run_json(f"evaluate paper {never} --set recovery.checkpoint_period=optimal")
    assert design["job_mtbf_h"] is design["checkpoint_period_h"] is None
    assert design["cett"] == 1


def test_csv_and_markdown_hold_the_ranking(run):
    rows = list(csv.DictReader(io.StringIO(run("optimize paper --format csv").stdout)))
    assert round(float(rows[0]["goodput_gpus"])) == 61_136
    assert "| 72 (8) | 4 | 4 | 0 |" in run("optimize paper --format markdown").stdout


def test_init_then_optimize_and_never_overwrite(run):
    assert "paper" in run("init").stdout
    assert run("optimize scenario.toml").stdout.startswith("Use ")
    Path("scenario.toml").write_text("mine")
    assert "--force" in run("init paper", code=2).stderr
    assert Path("scenario.toml").read_text() == "mine"
    run("init paper --force")
    assert load_scenario("scenario.toml") == load_scenario("paper")


@pytest.mark.parametrize(
    ("kind", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_maps_are_saved_repeatably_with_hostile_names_as_text(run, kind, magic):
    for name in "ab":
        result = run(f"map paper --points 12 --out {name}.{kind} --set 'name={HOSTILE}'")
    assert "[red]" in result.stdout
    assert "\x1b" not in result.stdout
    assert Path(f"a.{kind}").read_bytes().startswith(magic)
    assert Path(f"a.{kind}").read_bytes() == Path(f"b.{kind}").read_bytes()
    assert b"<script>" not in Path(f"a.{kind}").read_bytes()


def test_map_data_and_json_draw_nothing(run_json):
    data = run_json("map paper --points 4 --data cells.csv")
    assert data["regions"] == [{"block_gpus": 72, "spare_gpus": 8, "share": 1.0}]
    header, *rows = Path("cells.csv").read_text().splitlines()
    assert header == "x,y,block_gpus,spare_gpus,reserved_blocks,cett,goodput_gpus,margin"
    assert len(rows) == 16
    assert [path.name for path in Path().iterdir()] == ["cells.csv"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("optimize papr", "did you mean paper"),
        ("optimise paper", "did you mean optimize"),
        ("optimize missing.toml", "missing.toml: cannot read"),
        ("optimize paper --set repair.mttr", "KEY=VALUE"),
        ("optimize paper --set repair.mttr=8", "repair.mttr = 8: needs a unit"),
        ("evaluate paper --block-gpus 70", "choose from 72, 36"),
        ("evaluate paper --block-gpus 72 --reserved-blocks 256", "0 to 255"),
        ("map paper --data cells.csv --out map.bmp", ".png, .svg or .pdf"),
        ("map paper --data cells.csv --out none/map.png", "does not exist"),
        ("map paper --data map.png --out map.png", "already in use"),
        ("derive spare-tray --spare-trays 99", "0 to 12"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, line, words):
    result = run(line, code=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.long] * (n in ("validate", "report"))) for n in COMMANDS],
)
def test_the_examples_in_each_help_work(run, name, monkeypatch):
    if name == "explore":  # It would open a browser, and serve for ever.
        monkeypatch.setattr("webbrowser.open", str)
        monkeypatch.setattr("waitress.server.TcpWSGIServer.run", lambda server: server.close())
    lines = [line.strip() for line in run(f"{name} --help").stdout.splitlines()]
    examples = [line.removeprefix("sparing ") for line in lines if line.startswith("sparing ")]
    assert examples
    for example in examples:
        assert run(example).output


def test_optimize_loads_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "strategies", "optimize", "paper"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "scipy.sparse.linalg" in loaded
    assert not loaded & {"scipy.stats", "matplotlib", "sympy", "numba", "networkx", "flask"}

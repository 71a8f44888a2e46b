"""What the installed product shows of itself, in the form that `test_release.py` compares.

Run as a script, it records the product that is on the path as the one to stay compatible with:

    PYTHONPATH=<a checkout of the release> python tests/release.py

Record only from a release, and never to make a failing test pass.
"""

import csv
import dataclasses
import inspect
import json
import shlex
import shutil
import statistics
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import click
from click.testing import CliRunner

import ctmc
import strategies
from strategies.cli import sparing

HOME = Path(__file__).resolve().parent / "reference" / "release"
RECORD = HOME / "recorded.json"
SEEDS = 30
MOST_ENTRIES = 8

LEDGER = "outages.csv --units 24 --start 2025-01-01 --end 2025-04-01 --period 30d"
DESIGN = "--block-gpus 24 --spare-gpus 4"
GROUPS = "--set placement.group_gpus=240"
ELASTIC = f"{GROUPS} --set recovery.scheme=elastic --set recovery.least_share=0.8"
REPLICA = f"{GROUPS} --set recovery.scheme=replica --set recovery.loss_limit=4"
REPLICA += " --set recovery.stall=20s"
RANGES = "--set failures.tray_mtbf=3000h..20000h --set repair.mttr=15h..60h --samples 256"

# No preset but `paper` is used: the others hold placeholders, which may change.
EXACT = {
    "init": "init paper --out written.toml",
    "optimize": "optimize hall.toml",
    "optimize paper": "optimize paper",
    "optimize free": "optimize paper --model refined --set placement= --solver closed-form",
    "optimize groups": "optimize hall.toml --set placement.group_gpus=[240,384]",
    "optimize search": "optimize hall.toml --set strategy= --set search.block_gpus=[16]",
    "evaluate": f"evaluate hall.toml {DESIGN} --reserved-blocks 5",
    "evaluate crews": "evaluate hall.toml --block-gpus 48 --spare-gpus 0 --set repair.crews=3",
    "evaluate queue": f"evaluate hall.toml {DESIGN} --set repair.crews=3",
    "evaluate single": "evaluate hall.toml --block-gpus 48 --spare-gpus 8 "
    "--set repair.discipline=single",
    "evaluate automatic": f"evaluate hall.toml {DESIGN} --set repair.automatic.share=0.6 "
    "--set repair.automatic.mttr=20min --set recovery.checkpoint_period=optimal",
    "evaluate asynchronous": "evaluate hall.toml --set recovery.checkpoint_mode=asynchronous "
    "--set recovery.checkpoint_staging=1s",
    "evaluate just-in-time": "evaluate hall.toml --set recovery.checkpoint_mode=just-in-time "
    "--set recovery.step_time=20s --set recovery.checkpoint_period=",
    "evaluate elastic": f"evaluate hall.toml {ELASTIC} {DESIGN} --reserved-blocks 8",
    "optimize replica": f"optimize hall.toml {REPLICA}",
    "map": "map hall.toml --points 12 --data cells.csv",
    "map stages": "map paper --points 24 --stage all",
    "derive trays": "derive spare-tray --spare-trays 1",
    "derive blocks": "derive spare-block --blocks 2",
    "derive checkpoint": "derive checkpoint",
    "sensitivity": "sensitivity hall.toml",
    "sweep": "sensitivity hall.toml --sweep repair.mttr=4h:100h --points 5",
    "size goodput": "size hall.toml --goodput 9000",
    "size power": "size hall.toml --power 5MW",
    "size job": "size hall.toml --job-gpus 4000 --blocking 0.001",
    "cost": "cost hall.toml",
    "compare": "compare paper hall.toml --mfu 0.4 --equal gpus --what-if recovery.restart=x0.5",
    "fit": f"fit {LEDGER} --scenario hall.toml --write written.toml",
    "replay": f"replay {LEDGER} --spares 1 --stretch 1.5",
}
# Each job is short of spares often enough for every figure to be near normal from seed to seed.
SAMPLED = {
    "uncertainty": f"uncertainty hall.toml {RANGES}",
    "uncertainty resized": f"uncertainty hall.toml {RANGES} --choose p5 --resize",
    "simulate": f"simulate hall.toml {DESIGN} --reserved-blocks 1 --hours 2e6 --work 2d --runs 400",
    "simulate elastic": f"simulate hall.toml {ELASTIC} --block-gpus 48 --spare-gpus 0 "
    "--reserved-blocks 0 --hours 1e6",
    "simulate replica": f"simulate hall.toml {REPLICA} --block-gpus 48 --spare-gpus 0 "
    "--reserved-blocks 0 --hours 1e6",
    "replay scenario": f"replay {LEDGER} --scenario hall.toml --block-gpus 48 --spare-gpus 8 "
    "--reserved-blocks 3",
}
PROSE = {"version", "notes", "warnings", "assumptions"}
PROSE |= {"sentence", "reason", "title", "meaning", "symbols"}


def interface():
    """The arguments of each exported function, the attributes of each class, and the flags."""
    seen = {}
    for package in (ctmc, strategies):
        for name in package.__all__:
            thing = getattr(package, name)
            members = arguments(thing) if inspect.isfunction(thing) else attributes(thing)
            seen[f"{package.__name__}.{name}"] = members
    context = click.Context(sparing)
    for name in sparing.list_commands(context):
        options = [
            p for p in sparing.get_command(context, name).params if type(p) is not click.Argument
        ]
        seen[f"sparing {name}"] = {
            flag: "flag" for p in options for flag in p.opts + p.secondary_opts
        }
    return seen


def arguments(function):
    """How each argument may be passed, and whether it must be."""
    return {
        p.name: ("keyword" if p.kind is p.KEYWORD_ONLY else f"{p.kind.name.lower()} {position}")
        + (", required" if p.default is p.empty and p.kind is not p.VAR_KEYWORD else "")
        for position, p in enumerate(inspect.signature(function).parameters.values())
    }


def attributes(cls):
    """Properties, and fields that are not marked as left out of the JSON."""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    names = [field.name for field in fields if field.metadata.get("json", True)]
    names += [name for name, value in inspect.getmembers(cls) if isinstance(value, property)]
    names = getattr(cls, "model_fields", names)
    return {name: "attribute" for name in names if not name.startswith("_")}


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in ("hall.toml", "outages.csv"):
            shutil.copy(HOME / name, name)
        yield


def run(line):
    """A command's JSON, with the contents of any file that it wrote."""
    as_json = [] if line.startswith("init") else ["--format", "json"]
    with scratch_folder():
        done = CliRunner().invoke(sparing, shlex.split(line) + as_json, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        data = json.loads(done.stdout) if as_json else {}
        if Path("written.toml").exists():
            data["written.toml"] = strategies.load_scenario("written.toml").to_dict()
        if Path("cells.csv").exists():
            rows = csv.DictReader(Path("cells.csv").read_text().splitlines())
            data["cells.csv"] = [{key: float(text) for key, text in row.items()} for row in rows]
    return data


def observe(line):
    return outline(run(line))


def outline(node):
    """JSON as nested dictionaries, without its prose, and with a sample of each long list.

    Entries that are about a scenario key go by that key, so that a later release may add some.
    """
    if isinstance(node, dict):
        return {key: "prose" if key in PROSE else outline(item) for key, item in node.items()}
    if not isinstance(node, list):
        return float(f"{node:.9g}") if isinstance(node, float) else node
    if node and all(isinstance(item, dict) and "key" in item for item in node):
        return {item["key"] + " down" * (item.get("factor", 1) < 1): outline(item) for item in node}
    kept = range(0, len(node), 1 + (len(node) - 1) // MOST_ENTRIES) if node else ()
    return {"entries": len(node), **{str(index): outline(node[index]) for index in kept}}


def over_seeds(outlines):
    """One outline from several. A number that varies becomes [mean, standard deviation]."""
    if all(isinstance(each, dict) for each in outlines):
        shared = [key for key in outlines[0] if all(key in each for each in outlines)]
        return {key: over_seeds([each[key] for each in outlines]) for key in shared}
    if all(each == outlines[0] for each in outlines):
        return outlines[0]
    return [float(f"{statistics.mean(outlines):.9g}"), float(f"{statistics.stdev(outlines):.3g}")]


def validation(failures):
    """The checks of `validate` by name, each with the CETT that the two models gave it."""
    checks = {}
    for check in run(f"validate --failures {failures:g}")["checks"]:
        for model in ("refined", "paper"):
            error = check[f"{model}_error"]
            check[f"{model}_cett"] = (
                None if error is None else check["simulated_cett"] * (1 + error)
            )
        name = "{change}: {block_gpus} ({spare_gpus}) with {reserved_blocks}".format(**check)
        checks[name] = outline(check)
    return checks


def record():
    seen = {"interface": interface(), "validate": validation(3e5)}
    seen |= {name: observe(line) for name, line in EXACT.items()}
    for name, line in SAMPLED.items():
        runs = [observe(f"{line} --seed {seed}") for seed in range(1, SEEDS + 1)]
        seen[name] = over_seeds([each | {"seed": 0} if "seed" in each else each for each in runs])
    commands = set()
    for name, line in (EXACT | SAMPLED).items():  # A command's echo of its scenario is held once.
        if line.split()[0] in commands and line.split()[0] != "size":
            seen[name].pop("scenario", None)
        commands.add(line.split()[0])
    lines = [f'"{name}":{json.dumps(data, separators=(",", ":"))}' for name, data in seen.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    print(f"Recording {Path(strategies.__file__).parent}")  # noqa: T201
    record()

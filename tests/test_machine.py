"""The product on real machines: full disks, closed pipes, old encodings, Ctrl-C and few fonts."""

import contextlib
import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import click
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

import strategies
from strategies.cli import COMMANDS, sparing

ROOT = Path(__file__).parent.parent
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and signals")


@pytest.fixture
def start(tmp_path):
    """Start Python in an empty folder, with further environment variables."""
    started = []

    def launch(*arguments, stdout=subprocess.PIPE, **variables):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT), **variables},
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
        started.append(process)
        return process

    yield launch
    for process in started:
        process.kill()


def finish(process):
    out, err = process.communicate(timeout=300)
    return process.returncode, (out or b"").decode(), err.decode()


def command(line):
    return ["-m", "strategies", *line.split()]


def options_of(name):
    params = sparing.get_command(click.Context(sparing), name).params
    return [param for param in params if isinstance(param, click.Option)]


@linux
@pytest.mark.parametrize("line", ["--help", "init --list", "optimize paper --format json"])
def test_a_full_disk_gets_one_message_and_a_closed_pipe_none(start, line):
    with Path("/dev/full").open("w") as full:
        code, _, err = finish(start(*command(line), stdout=full))
    assert (code, err) == (2, "Error: cannot write to standard output: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert finish(start(*command(line), stdout=writer)) == (1, "", "")
    os.close(writer)


@pytest.mark.parametrize("line", ["derive spare-tray", "optimize paper --set name=東京λ"])
def test_redirected_output_loses_nothing_to_an_old_encoding(start, run, line):
    assert finish(start(*command(line), PYTHONIOENCODING="cp1252"))[1] == run(line).stdout


@linux
def test_a_terminal_with_an_old_encoding_gets_names_and_latex(start):
    screen, terminal = os.openpty()
    process = start(*command("derive spare-tray"), stdout=terminal, PYTHONIOENCODING="cp1252")
    assert finish(process)[0] == 0
    os.close(terminal)
    shown = ""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 10_000):
            shown += chunk.decode("cp1252")
    os.close(screen)
    assert r"\N{GREEK SMALL LETTER LAMDA}" in shown
    assert r"\frac{" in shown
    assert "?" not in shown


# A test run in the background inherits a Ctrl-C that is ignored.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
ANNOUNCE_COMPILING = f"""{HEED_CTRL_C}
from numba.core import event
from strategies.cli import main

class Announce(event.Listener):
    def on_start(self, event):
        print("compiling", flush=True)
    def on_end(self, event):
        if event.data["dispatcher"].targetoptions.get("nogil"):
            print("compiled", flush=True)

event.register("numba:compile", Announce())
main()
"""


@linux
@pytest.mark.parametrize("line", ["simulate paper", "map paper", "validate"])
def test_ctrl_c_does_not_wait_for_the_compiler(start, tmp_path, line):
    process = start("-c", ANNOUNCE_COMPILING, *line.split(), NUMBA_CACHE_DIR=str(tmp_path))
    assert process.stdout.readline() == b"compiling\n"
    process.send_signal(signal.SIGINT)
    code, out, err = finish(process)
    assert (code, err) == (130, "")
    assert "compiled" not in out


@linux
def test_ctrl_c_twice_still_reports_a_simulation_so_far(start):
    script = f"""{HEED_CTRL_C}
import contextlib, sys
from strategies.cli import common, main
def announce(what, done, total):
    if done == 3:
        print("running", file=sys.stderr, flush=True)
common.progress_bar = lambda: contextlib.nullcontext(announce)
main()
"""
    process = start("-c", script, "simulate", "paper", "--hours", "1e9", "--format", "json")
    assert process.stderr.readline() == b"running\n"
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    code, out, _ = finish(process)
    assert code == 130
    assert json.loads(out)["interrupted"]


@pytest.fixture
def package(tmp_path):
    """A subpackage whose compiled function reads a constant from another of its files."""
    folder = tmp_path / "demo" / "part"
    folder.mkdir(parents=True)
    (folder / "constant.py").write_text("VALUE = 1\n")
    (folder / "code.py").write_text(
        "from demo.part.constant import VALUE\nfrom strategies.jit import compiled\n"
        "@compiled()\ndef value(): return VALUE\n"
        "print(value(), len(value.stats.cache_hits))\n"
    )
    return folder


def test_compiled_code_is_cached_until_any_file_of_its_subpackage_changes(start, package):
    def value_and_hits():
        return finish(start("-c", "import demo.part.code"))[1].split()

    assert [value_and_hits(), value_and_hits()] == [["1", "0"], ["1", "1"]]
    (package / "constant.py").write_text("VALUE = 22\n")
    assert value_and_hits() == ["22", "0"]


@linux
def test_compiled_code_runs_where_no_cache_can_be_written(start, package):
    (package / "__pycache__").touch()  # A file in the folder's place stops even the superuser.
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    assert finish(start("-c", "import demo.part.code", **nowhere)) == (0, "1 0\n", "")


def test_a_figure_warns_once_of_characters_that_no_font_has(run):
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        said = run("optimize paper --set name=\U00030edd --out a.png").stderr
    if "Warning" not in said:
        pytest.skip("this machine has a font for even the rarest Chinese characters")
    assert said.count("Warning: No installed font has the characters \U00030edd,") == 1


@linux
def test_a_figure_uses_an_installed_font_that_has_the_characters(start, tmp_path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((1000, 0))
    pen.closePath()
    font, glyphs = FontBuilder(1000), dict.fromkeys([".notdef", "rare"], pen.glyph())
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({0x30EDD: "rare"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "AAA Sans", "styleName": "Regular", "psName": "AAASans"})
    font.setupOS2()
    font.setupPost()
    (tmp_path / "fonts").mkdir()
    font.save(tmp_path / "fonts" / "rare.ttf")
    line = command("optimize paper --set name=\U00030edd --out a.svg")
    code, _, err = finish(start(*line, XDG_DATA_HOME=str(tmp_path), MPLCONFIGDIR=str(tmp_path)))
    assert (code, err.splitlines()[-1]) == (0, "Wrote a.svg")
    assert "Warning" not in err
    assert "findfont" not in err
    assert 'id="AAASans-' in (tmp_path / "a.svg").read_text(encoding="utf-8")


@pytest.mark.long
def test_the_dask_example_runs_as_a_script(start, tmp_path):
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    (tmp_path / "campaign.py").write_text(re.search(r"(from distributed .*?)```", manual, re.S)[1])
    code, out, err = finish(start("campaign.py"))
    assert code == 0, err
    assert out.strip() == str(strategies.simulate("paper", hours=1e6)).strip()


def test_options_that_numba_does_not_know_are_left_out():
    from strategies.jit import _known_to_numba

    assert _known_to_numba(nogil=True, _withdrawn=False) == {"nogil": True}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_flag_silently_takes_the_last_of_two_values(run, name):
    single = [option for option in options_of(name) if not (option.multiple or option.is_flag)]
    assert single
    for flag in (option.opts[0] for option in single):
        assert f"{flag} is given as 1 and as 2" in run(f"{name} {flag} 1 {flag}=2", code=2).stderr


def test_contradictions_are_refused_or_shown_and_mere_repeats_are_not(run):
    assert "give only one" in run("map paper --log --linear", code=2).stderr
    for line in (
        "compare paper --what-if repair.mttr=x2 --what-if repair.mttr=x3",
        "sensitivity paper --range repair.mttr=1h:2h --range repair.mttr=1h:3h",
    ):
        assert "each key one value" in run(line, code=2).stderr
    twice = run("optimize paper --set repair.mttr=1h --set repair.mttr=8h")
    assert twice.stderr == "Warning: --set repair.mttr=8h replaces --set repair.mttr=1h.\n"
    once = run("optimize paper --set repair.mttr=8h --model paper --model paper")
    assert (once.stdout, once.stderr) == (twice.stdout, "")


@pytest.mark.parametrize(
    ("line", "fraction", "percentage"),
    [
        ("size paper --job-gpus 64512 --blocking", "0.0007", "0.07%"),
        ("compare paper --mfu", "0.4", "40%"),
        ("simulate paper --precision", "0.01", "1%"),
        ("replay example --target", "0.999", "99.9%"),
        ("replay example --split", "0.6", "'60 %'"),
    ],
)
def test_a_share_may_be_a_percentage(run, run_json, line, fraction, percentage):
    assert run_json(f"{line} {percentage}") == run_json(f"{line} {fraction}")
    assert "0.001 or as 0.1%" in run(f"{line} lots%", code=2).stderr


def test_each_of_several_jobs_is_answered(run, run_json):
    line = "size paper --job-gpus 64512 --job-gpus 30000"
    alone = [run_json(f"size paper --job-gpus {gpus}") for gpus in (64512, 30000)]
    both = run_json(line)
    jobs = [{"version": both["version"], **job} for job in both.pop("jobs")]
    assert (jobs, both) == (alone, alone[-1])
    printed = run(f"{line} --out a.svg")
    assert re.findall(r"Keeping a job of (\S+)", printed.stdout) == ["64,512", "30,000"]
    assert "Job of 30,000 GPUs: The job is rounded up" in printed.stdout
    assert "Wrote a.svg" in printed.stderr
    rows = csv.DictReader(io.StringIO(run(f"{line} --format csv").stdout))
    assert [(int(row["job_gpus"]), int(row["racks_per_zone"])) for row in rows] == [
        (job["job_gpus"], provision["racks_per_zone"])
        for job in alone
        for provision in job["ranking"]
    ]

"""Presets take published figures where there are any, and name every guess."""

import re
from itertools import count
from pathlib import Path

import pytest

import strategies
from strategies import InputError, evaluate, init_scenario, load_scenario, optimize, presets

SYSTEMS = sorted(presets().keys() - {"paper", "starter"})
NOTE = "These hold placeholders, not data: "


def written(preset, folder):
    path = Path(folder, "cluster.toml")
    init_scenario(preset, path)
    return path


def comments(text):
    """The comment on each key that holds an input, rather than a choice of what to search."""
    table, found, phases = None, {}, count()
    for line in text.splitlines():
        if header := re.match(r"\[+([\w.]+)\]", line):
            table = header[1] + (f"[{next(phases)}]" if header[1] == "failures.phase" else "")
        elif table not in (None, "search", "upgrade", "placeholders") and (
            key := re.match(r"(\w+) = ", line)
        ):
            found[f"{table}.{key[1]}"] = line.partition("#")[2].strip()
    del found["recovery.checkpoint_period"]
    choices = ("].name", "strategy.block_gpus", "strategy.spare_gpus")
    return {key: mark for key, mark in found.items() if mark or not key.endswith(choices)}


def test_h100_is_interrupted_as_often_as_llama_3_was():
    """419 unplanned interruptions of all causes in 54 days on 16,384 GPUs (arXiv 2407.21783)."""
    llama = load_scenario("hgx-h100", {"cluster.zones": 1, "cluster.racks_per_zone": 512})
    design = evaluate(llama, reserved_blocks=0).design
    assert design.job_gpus == 16_384
    assert design.job_mtbf_h == pytest.approx(54 * 24 / 419, rel=1e-4)


def test_a_tpu_job_fits_one_slice_and_fails_at_the_published_rate():
    result = optimize("tpu-v5p")
    assert result.cluster_gpus == 96 * 64
    for design in result.ranking:
        assert design.job_mtbf_h == pytest.approx(30_000 / (design.job_gpus / 4))


@pytest.mark.parametrize("preset", SYSTEMS)
def test_each_input_has_a_source_or_is_listed_as_a_placeholder(preset, tmp_path):
    marks = comments(written(preset, tmp_path).read_text(encoding="utf-8"))
    guessed = {key for key, mark in marks.items() if mark.startswith("placeholder")}
    listed = load_scenario(preset).placeholders
    assert {key for key in listed if not key.startswith("upgrade")} == guessed
    assert all(marks[key].startswith(("sourced: ", "one slice")) for key in marks.keys() - guessed)


def test_every_input_of_the_starter_is_a_placeholder_and_none_of_the_paper(tmp_path):
    inputs = comments(written("starter", tmp_path).read_text(encoding="utf-8"))
    assert load_scenario("starter").placeholders == tuple(inputs)
    assert load_scenario("paper").placeholders == ()


def test_the_starter_opens_with_a_whole_scenario_of_twenty_lines(tmp_path):
    path = written("starter", tmp_path)
    essentials = path.read_text(encoding="utf-8").partition("# Without throughput scales")[0]
    path.write_text(essentials, encoding="utf-8")
    assert optimize(path).best.cett > 0.5
    assert len(re.findall(r"(?m)^[^#\n]", essentials)) <= 20
    assert not re.search(r"(?m)^# (\w+ =|\[)", essentials)


def test_the_starters_storm_and_phases_load_once_uncommented(tmp_path):
    path = written("starter", tmp_path)
    before, example, after = re.split(
        r"(# \[failures\.storm\].*?)(?=# \[repair\.stock\])",
        path.read_text(encoding="utf-8"),
        flags=re.S,
    )
    path.write_text(before + re.sub("(?m)^# ", "", example) + after, encoding="utf-8")
    failures = load_scenario(path).failures
    assert (failures.storm.share, failures.storm.lasts, failures.storm.factor) == (0.1, 48, 6)
    assert [(phase.lasts / 730, phase.factor) for phase in failures.phase] == [(6, 4), (54, 1)]


@pytest.mark.parametrize(
    "command",
    [
        "optimize starter",
        "evaluate starter",
        "map starter --points 4",
        "sensitivity starter",
        "sensitivity starter --sweep repair.mttr=8h:48h",
        "uncertainty starter --set repair.mttr=8h..48h --samples 64",
        "size starter --goodput 5000",
        "cost starter --set cost.gpu_price=30000",
        "compare starter paper",
        "simulate starter --hours 1000",
        "replay example --scenario starter",
    ],
)
def test_every_command_says_that_the_starter_holds_placeholders(run, command):
    assert "placeholder" in run(command).stdout


def test_an_input_that_is_set_is_no_longer_called_a_placeholder():
    (note,) = (
        note
        for note in optimize(load_scenario("starter", {"recovery.restart": "9 min"})).notes
        if note.startswith(NOTE)
    )
    assert "recovery.detect" in note
    assert "recovery.restart" not in note


def test_editing_a_file_leaves_only_the_untouched_guesses(tmp_path):
    path = written("starter", tmp_path)
    text = path.read_text(encoding="utf-8").replace('\nmttr = "24 h"', '\nmttr = "8 h .. 2 d"')
    text = re.sub(r"\[performance\.hardware\].*?\n\n", "", text, flags=re.S)
    path.write_text(text.replace("\nzones = 2", "\nzones = 3"), encoding="utf-8")
    edited = load_scenario(path)
    assert set(load_scenario("starter").placeholders) - set(edited.placeholders) == {
        "cluster.zones",
        "repair.mttr",
        "performance.hardware.exposed_share",
        "performance.hardware.power_cap",
    }
    assert load_scenario(edited.to_dict()) == edited


def test_a_table_that_is_removed_takes_its_placeholders_with_it():
    left = load_scenario("gb200-nvl72", {"cost": None, "upgrade": None}).placeholders
    assert {key.split(".")[0] for key in left} == {
        *("cluster", "failures", "repair", "recovery", "performance")
    }


def test_a_recorded_guess_may_be_unquoted_but_not_misspelt():
    tables = load_scenario("paper").to_dict()
    marked = load_scenario({**tables, "placeholders": {"cluster": {"zones": 4}}})
    assert marked.placeholders == ("cluster.zones",)
    with pytest.raises(InputError, match=r"placeholders\.cluster\.zone: a scenario has no such"):
        load_scenario({**tables, "placeholders": {"cluster.zone": 4}})


def test_editing_a_guess_in_a_fitted_file_stops_it_being_called_one(run, tmp_path):
    run("fit example --write fitted.toml")
    path = tmp_path / "fitted.toml"
    assert "recovery.restart" in strategies.load_scenario(path).placeholders
    path.write_text(path.read_text().replace('\nrestart = "6 min"', '\nrestart = "3 min"'))
    left = strategies.load_scenario(path).placeholders
    assert "recovery.restart" not in left
    assert "recovery.detect" in left

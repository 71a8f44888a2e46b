"""A program written against the release gets the same names, keys and numbers today.

`release.py` lists the commands, and recorded them from the release. Anything may be added. Prose,
and presets that hold placeholders, are not compared; nor are the wrong values listed below.
"""

import json
import math
import re

import pytest
import release
from click.testing import CliRunner

from strategies.cli import sparing

RECORDED = json.loads(release.RECORD.read_text())
DEVIATIONS = 6
"""The standard deviation comes from 30 seeds, so Student's t passes this once in half a million."""

# Patterns of paths. Each key must still be there, but its value has been corrected.
WRONG_IN_RELEASE = [
    # Cliff edges counted goodput lost to interruptions, which no spare brings back.
    r"/cliff_edges/.*/(value|factor)$",
    # The spares needed were always those of a synchronous job, and they divide the reserve.
    r"(elastic|replica).*/(spares_needed|stranded_blocks|spare_blocks|inter_block_spare_share)$",
    # The elastic model was out by up to 9%. The simulator's own figures are held.
    r"(evaluate elastic|elastic.*/design)/(cett|goodput_gpus)$",
    r"(evaluate elastic|elastic.*/design)/losses/(detect|restart|checkpoint_saves|lost_work)$",
    r"elastic.*/(analytic_cett|refined_cett)$",
    # With crews, a visit for each tray had too few outages, even where no ticket waited. Its
    # crews were 78.71% busy, against 78.84% in the simulator and 78.86% now.
    r"^14 crews, a visit a tray: .*/(blocking_probability|crew_utilisation|refined_cett)$",
    # Replay dropped the scenario's software faults, and its design was not that of the fitted file.
    r"^replay scenario/history/scenario/(failures/(tray|job)_mtbf|repair/mttr)$",
    r"^replay scenario/history/design/(losses/)?(blocking_probability|blocked|cett|goodput_gpus)$",
    r"^replay scenario/history/design/(interruptions_per_h|job_mtbf_h|tray_outage_mtbf_h)$",
    r"^replay scenario/history/design/losses/(detect|restart|checkpoint_saves|lost_work)$",
]
# A fitted scenario kept outages of racks and domains that the record's rates already count, and a
# batch discipline for an MTTR that is each unit's own. These keys may also be gone.
REPLACED_BY_FIT = r"fit/written.toml/(failures/(rack_mtbf|domain)|repair/(rack_mttr|discipline))"
# The release stopped the joint chain of a queue for few crews after 16 sweeps, unconverged.
UNCONVERGED = r"evaluate queue/|.* 1 crew, "


def differences(old, new, path):
    if any(re.search(pattern, path) for pattern in WRONG_IN_RELEASE):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if re.fullmatch(REPLACED_BY_FIT, f"{path}/{key}"):
                continue
            if key in new:
                yield from differences(old[key], new[key], f"{path}/{key}")
            elif not path.endswith("/cliff_edges"):
                yield f"{path}/{key} is gone"
    elif not agrees(old, new, 1e-4 if re.match(UNCONVERGED, path) else 1e-6):
        yield f"{path} was {old}, and is {new}"


def agrees(old, new, tolerance):
    if isinstance(old, list) and isinstance(new, int | float):
        mean, deviation = old
        return abs(new - mean) <= DEVIATIONS * deviation + 1e-6 * abs(mean)
    if isinstance(old, float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=tolerance, abs_tol=1e-14)
    return old == new


def test_every_command_is_covered():
    lines = [*release.EXACT.values(), *release.SAMPLED.values(), "validate", "report"]
    commands = {name for name in RECORDED["interface"] if name.startswith("sparing ")}
    assert commands <= {f"sparing {line.split()[0]}" for line in lines}


def test_names_arguments_attributes_and_flags_stay():
    today, faults = release.interface(), []
    for name, members in RECORDED["interface"].items():
        now = today[name]
        for member, kind in members.items():
            if now.get(member) not in (kind, kind.removesuffix(", required")):
                faults.append(f"{name}: {member} was {kind}, and is {now.get(member)}")
        faults += [f"{name} now needs {m}" for m in now.keys() - members if "required" in now[m]]
    assert not faults


@pytest.mark.parametrize("name", [*release.EXACT, *release.SAMPLED])
def test_a_command_gives_the_same_keys_and_values(name):
    today = release.observe((release.EXACT | release.SAMPLED)[name])
    faults = list(differences(RECORDED[name], today, name))
    assert not faults, "\n".join(faults)


@pytest.mark.long
def test_validate_simulates_the_same_designs_to_the_same_cett():
    today, faults = release.validation(3e4), []
    for name, recorded in RECORDED["validate"].items():
        old, new = dict(recorded), today[name]
        assert old.keys() <= new.keys()
        half_width = math.hypot(*(c["half_width"] * c["simulated_cett"] for c in (old, new)))
        old["simulated_cett"] = [old["simulated_cett"], half_width / 1.96]
        # The errors are held through `refined_cett` and `paper_cett`. The release's allowed error
        # followed a validated range that disagreed with its own warnings.
        for key in ("half_width", "refined_error", "paper_error", "allowed_error"):
            del old[key]
        faults += differences(old, new, name)
    assert not faults, "\n".join(faults)


def test_the_report_shows_the_released_goodput_of_every_strategy(tmp_path):
    page = tmp_path / "review.html"
    line = ["report", str(release.HOME / "hall.toml"), "--out", str(page)]
    assert CliRunner().invoke(sparing, line, catch_exceptions=False).exit_code == 0
    for position in range(RECORDED["optimize"]["ranking"]["entries"]):
        design = RECORDED["optimize"]["ranking"][str(position)]
        assert f"{design['goodput_gpus']:,.0f}" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"cett": 0.5}, {"cett": 0.50001}),
        ({"cett": 0.5}, {"cett": None}),
        ({"cett": [0.5, 0.001]}, {"cett": 0.51}),
        ({"cliff_edges": {}}, {}),
        ({"ranking": [1, 2]}, {"ranking": [1]}),
    ],
)
def test_the_comparison_notices_a_change(old, new):
    old = old if isinstance(old.get("cett"), list) else release.outline(old)
    assert list(differences(old, release.outline(new), "case"))

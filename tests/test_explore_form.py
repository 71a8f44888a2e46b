"""The form of the live page, and the scenario that a user's steps make."""

import tomllib

import pytest
from explorer import typed

from strategies import InputError, load_scenario, map_regions, presets
from strategies.explore import downloads, form
from strategies.explore.answers import unlisted
from strategies.explore.draft import SWITCHES, Draft, Step
from strategies.scenario import keys
from strategies.scenario.cells import with_values

PAPER, SITE = load_scenario("paper"), load_scenario("site")


def draft(scenario, *steps):
    """A step is a pair such as ("on", "storms"), or a dictionary of texts to type."""
    each = (typed(s) if isinstance(s, dict) else [{"do": s[0], "key": s[1]}] for s in steps)
    return Draft(form.as_opened(scenario), [Step(**step) for some in each for step in some])


def fields(drafted):
    def leaves(node):
        return [f for n in node["nodes"] for f in leaves(n)] if "nodes" in node else [node]

    described = form.describe(drafted)
    found = leaves({"nodes": described["essentials"] + described["switches"] + described["rest"]})
    assert len({field["key"] for field in found}) == len(found)
    return {field["key"]: field for field in found}


@pytest.mark.parametrize("name", presets())
def test_a_preset_survives_the_form_and_the_download(name):
    scenario = load_scenario(name)
    assert draft(scenario).scenario() == scenario
    assert load_scenario(tomllib.loads(downloads.scenario(scenario.to_dict()).decode())) == scenario
    shown = fields(draft(scenario))
    retyped = draft(scenario, {key: field["text"] for key, field in shown.items()}).scenario()
    assert retyped.model_copy(update={"placeholders": scenario.placeholders}) == scenario
    for key in keys.numeric_keys(scenario).values():
        if key.value not in (None, float("inf")):
            field = shown.get(key.name) or shown[key.name.removesuffix("[0]")]
            assert field["value"] == key.value
            assert field["stops"][0].value <= key.value <= field["stops"][-1].value


def test_every_numeric_key_has_a_field_whether_or_not_it_is_set():
    everything = draft(SITE, ("add", "failures.domain"))
    assert set(keys.numeric_keys(SITE)) <= set(fields(everything))
    assert {"failures.domain[0].racks", "failures.slow.speed", "search.block_gpus"} <= set(
        fields(everything)
    )


def test_both_ends_of_each_slider_of_a_smooth_key_are_valid():
    for key, field in fields(draft(SITE)).items():
        if field["stops"] and keys.kind_at(key.split(".")) in (keys.Kind.NUMBER, keys.Kind.SHARE):
            for value, text in (field["stops"][0], field["stops"][-1]):
                moved = draft(SITE, {key: text})
                assert moved.scenario()
                assert fields(moved)[key]["value"] == value


def test_values_are_typed_as_in_a_file():
    texts = {
        "name": "2026",
        "failures.tray_mtbf": "12 %/year",
        "cluster.racks_per_zone": "[400, 300, 200]",
        "cluster.racks_per_zone[1]": "310",
        "repair.hours": "Mon-Sat 06:00-22:00",
        "repair.mttr": "4 h .. 16 h",
        "recovery.restart": '{ 2048 = "454 s", 16384 = "768 s" }',
        "maintenance.racks": "",
        "maintenance.lasts": "",
    }
    made = draft(SITE, texts).scenario()
    assert (made.name, made.failures.tray_mtbf) == ("2026", pytest.approx(8760 / 0.12))
    assert (made.cluster.racks_per_zone, made.maintenance) == ((400, 310, 200), None)
    assert (made.repair.mttr, made.repair.hours) == (8, "Mon-Sat 06:00-22:00")
    assert list(made.recovery.restart) == [2048, 16384]
    reopened = fields(draft(made))
    assert reopened["repair.mttr"]["text"] == "4 h .. 16 h"
    assert not reopened["repair.mttr"]["guessed"]
    assert reopened["repair.hands_on"]["guessed"]


def test_switches_keep_the_users_values():
    changes = {"failures.storm.factor": "7", "repair.crews": "9", "failures.phase[0].crews": "12"}
    off = [("off", name) for name in SWITCHES]
    plain = draft(SITE, changes, *off).scenario()
    assert (plain.failures.storm, plain.failures.phase, plain.backfill_value) == (None, (), None)
    assert plain.repair.model_dump(exclude_defaults=True) == {"mttr": "8 h"}
    assert not [key for key in plain.placeholders if "storm" in key or "stock" in key]
    again = draft(SITE, changes, *off, *[("on", name) for name in SWITCHES])
    assert again.scenario() == load_scenario(SITE, changes)
    assert draft(SITE, changes, ("off", "pipeline")).scenario().failures.phase[0].crews is None


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_starts_from_placeholders_and_leaves_the_papers_model_only_if_it_must(name):
    on = draft(PAPER, ("on", name))
    shown, scenario = fields(on), on.scenario()
    new = {key for key, field in shown.items() if field["text"] and not key.endswith("name")}
    new -= set(fields(draft(PAPER)))
    assert new
    assert new == set(scenario.placeholders) == {key for key in shown if shown[key]["guessed"]}
    assert (
        scenario.model == shown["model"]["text"] == ("paper" if name == "backfill" else "refined")
    )
    assert bool(shown["model"]["remark"]) == (name != "backfill")
    assert draft(PAPER, ("on", name), ("off", name)).scenario() == PAPER


def test_a_user_who_insists_on_the_papers_model_gets_its_refusal():
    error = form.describe(draft(PAPER, ("on", "storms"), {"model": "paper"}))["error"]
    assert error.startswith('failures.storm: model = "paper" cannot honour this')


def test_removing_an_entry_moves_the_placeholders_of_later_ones():
    made = draft(SITE, ("remove", "failures.phase[0]")).scenario()
    assert made.failures.phase_names == ["mature"]
    assert [key for key in made.placeholders if "phase" in key] == ["failures.phase[0].lasts"]


def test_an_mtbf_takes_the_place_of_parts_until_it_is_cleared():
    parts = {"failures.tray_mtbf": None, "failures.tray_part": [{"count": 4, "mtbf": "8e4 h"}]}
    built = load_scenario(PAPER, parts)
    assert fields(draft(built))["failures.tray_mtbf"]["value"] == pytest.approx(2e4)
    direct = {"failures.tray_mtbf": "5000 h"}
    assert draft(built, direct).scenario() == with_values(PAPER, {"failures.tray_mtbf": 5000})
    assert draft(built, direct, {"failures.tray_mtbf": ""}).scenario() == built


@pytest.mark.parametrize(
    "step",
    [
        *(
            {key: "1"}
            for key in ("", "7", "placeholders", "repair", "repair.x", "strategy[6].llm_scale")
        ),
        *({key: "1"} for key in ("failures.phase[0].lasts", "strategy[0]", "strategy.llm_scale")),
        ("add", "repair.mttr"),
        ("remove", "strategy[6]"),
        ("on", "weather"),
    ],
)
def test_a_step_that_the_form_could_not_make_is_refused(step):
    with pytest.raises(InputError, match="the form has no such"):
        draft(PAPER, step)


@pytest.mark.parametrize(
    "text", ["[]", "{}", "[[1],2]", "true", "nan", "-1", "08:00:00", "9" * 400]
)
def test_no_text_at_any_field_breaks_the_form(text):
    everywhere = draft(SITE, dict.fromkeys(fields(draft(SITE)), text))
    assert form.describe(everywhere)["error"]
    assert fields(everywhere)["repair.mttr"]["text"].replace(" ", "") == text


def test_the_maps_notes_do_not_list_the_placeholders_that_the_form_marks():
    result = map_regions("gb200-nvl72", points=4)
    assert any("hold placeholders" in note for note in result.notes)
    assert not any("placeholders" in note for note in unlisted(result.notes, result.findings))

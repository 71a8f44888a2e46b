import math
from importlib.resources import files

import pytest
from generators import scenarios
from hypothesis import given
from hypothesis import strategies as st

from strategies import InputError, load_scenario, presets
from strategies.scenario import units

PAPER = (files("strategies.scenario") / "presets" / "paper.toml").read_text()


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        *[(t, 20_000) for t in ("20000h", "20,000 hours", "20k h", "2e4 HR", "20\u202f000 h")],
        ("1.5 d", 36),
        ("1h 30min", 1.5),
        ("50000 FIT", 20_000),
        ("12 %/year", 73_000),
        ("6.5 per 1000 days", 24_000 / 6.5),
        ("6.5 per 1,000 node-days", 24_000 / 6.5),
        ("Never", math.inf),
    ],
)
def test_times_and_rates_as_people_type_them(text, hours):
    assert units.parse_mtbf(text) == pytest.approx(hours)


@pytest.mark.parametrize(
    ("value", "remedy"),
    [
        (24, '"24 h"'),
        ("6 m", '"6 min"'),
        ("1,5 h", '"1.5 h"'),
        ("0,500 h", '"0.500 h"'),
        ("20.000 h", '"20000 h"'),
        ("-3 h", "negative"),
        ("0 h", "never"),
        ("1e999 h", "between"),
        ("12 %", "%/year"),
        ("4-6 weeks", '"4 weeks..6 weeks"'),
        ("4 to 6 weeks", 'the first as "4 weeks"'),
        ("3 fortnights", "weeks, months or years"),
    ],
)
def test_an_ambiguous_time_shows_what_to_write(value, remedy):
    with pytest.raises(InputError, match="failures.tray_mtbf") as error:
        load_scenario("paper", {"failures.tray_mtbf": value})
    assert remedy in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_files_from_windows_editors_read_the_same(tmp_path, encoding):
    path = tmp_path / "saved.toml"
    path.write_bytes(f"# Café\n{PAPER}".replace("\n", "\r\n").encode(encoding))
    assert load_scenario(path) == load_scenario("paper")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"repair.mtr": "1 h"}, "repair.mtr: unknown key; did you mean mttr"),
        ({"repair.mtr": None}, "did you mean mttr"),
        ({"failures.mttr": "1 h"}, "did you mean repair.mttr"),
        ({"repair.mttr": None}, "repair.mttr is missing"),
        ({"version": 2}, "upgrade"),
        ({"cluster.zones": 0}, "cluster.zones = 0"),
        ({"cluster.zones": True}, "must be a number"),
        ({"cluster.racks_per_zone": 10**8}, "the limit is"),
        ({"cluster.scale_up_gpus": 36}, r"strategy\[0\].block_gpus = 72"),
        ({"strategy[1].spare_gpus": 3}, "whole trays"),
        ({"strategy[9].spare_gpus": 2}, "has 6 entries"),
        ({"strategy[1].llm_scale": math.nan}, "finite"),
        ({"search.block_gpus": [72]}, "only one"),
        ({"strategy": None, "search.block_gpus": {"max": "x"}}, "search.block_gpus.max"),
        ({"strategy": None, "search.spare_gpus": [0, 80]}, "fits no strategy"),
        ({"repair.crews": 4}, 'repair.crews: model = "paper" cannot honour'),
        ({"recovery.stall": "5 s"}, "recovery.stall has no effect"),
        ({"recovery.checkpoint_period_floor": "5 s"}, "no effect"),
        (
            {"failures.domain": [{"racks": n, "mtbf": "1 y", "mttr": "1 h"} for n in (7, 8)]},
            "must nest",
        ),
        ({"failures.domain": {"racks": 8}}, r"\[\[failures.domain\]\]"),
        ({"placement.llm_scale": [1, 2]}, "give one each"),
    ],
)
def test_bad_keys_are_named_with_a_remedy(keys, words):
    with pytest.raises(InputError, match=f"^paper: .*{words}"):
        load_scenario("paper", keys)


@pytest.mark.parametrize(
    ("typed", "remedy"), [("24 h", 'write mttr = "24 h"'), ("“24 h”", "curly quotes")]
)
def test_a_syntax_error_shows_its_line(tmp_path, typed, remedy):
    path = tmp_path / "typed.toml"
    path.write_text(PAPER.replace('"24 h"', typed), encoding="utf-8")
    with pytest.raises(InputError, match=f"typed.toml: .*line 18.*{remedy}"):
        load_scenario(path)


@given(scenarios(extras=True))
def test_a_resolved_scenario_loads_back_unchanged(scenario):
    assert load_scenario(scenario.to_dict()) == scenario


@pytest.mark.parametrize("name", presets())
def test_presets_load_back_unchanged(name):
    assert load_scenario(load_scenario(name).to_dict()) == load_scenario(name)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
KEYS = [
    key
    for table, content in load_scenario("starter").to_dict().items()
    for key in [table, *(f"{table}.{k}" for k in (content if isinstance(content, dict) else ()))]
]


@pytest.mark.parametrize("key", KEYS)
@given(value=JUNK)
def test_any_value_loads_or_gets_a_message(key, value):
    try:
        scenario = load_scenario("starter", {key: value})
    except InputError as error:
        message = str(error)
    else:
        message = "starter: loaded"
        assert load_scenario(scenario.to_dict()) == scenario
    assert message.startswith("starter: ")

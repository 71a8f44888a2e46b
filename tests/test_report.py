"""The report's page, in headless Chromium and Firefox. test_decision.py has its contents."""

import base64
import io
import re
import tomllib

import browsers
import pytest
from pypdf import PdfReader

from strategies import evaluate, load_scenario, optimize, presets, write_report
from strategies.report.page.terms import TERMS
from strategies.scenario.cells import with_values

HOSTILE = '</title></script><img src=x onerror="window.hacked=1">{{ 7*7 }} $x^$ &amp;'
KEYS = {"name": HOSTILE, "placement": None, "cost.gpu_price": 40_000, "caveats": HOSTILE}
SCENARIO = load_scenario("paper", KEYS | {"failures.tray_mtbf": "21000 h"})
READOUT, CELLS = "#map-placement .readout", "#map-placement .cells"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path, steps = tmp_path_factory.mktemp("report") / "report.html", []
    write_report(SCENARIO, path, progress=lambda what, done, total: steps.append((done, total)))
    assert steps == [(n, 7) for n in range(7)]
    return path


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request):
    with browsers.launch(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser, report):
    browser.open(report.as_uri())
    yield browser
    assert browser.problems == []


def point(page):
    return page.evaluate("s => ['x', 'y'].map(n => +document.querySelector(s).dataset[n])", READOUT)


def box(page, selector):
    return page.evaluate(
        "s => document.querySelector(s).getBoundingClientRect().toJSON()", selector
    )


def pages_of(page):
    return [
        " ".join(each.extract_text().split()) for each in PdfReader(io.BytesIO(page.pdf())).pages
    ]


def assert_readouts_equal_the_commands(page):
    keys = ("failures.tray_mtbf", "repair.mttr")
    there = with_values(SCENARIO, dict(zip(keys, point(page), strict=True)))
    best, own = optimize(there).best, optimize(SCENARIO).best
    assert f"{best.label} is the best, with {best.reserved_blocks} spare block" in page.text(
        READOUT
    )
    assert f"goodput {best.goodput_gpus:,.0f} GPUs" in page.text(READOUT)
    held = evaluate(there, **own.strategy.fields, reserved_blocks=own.reserved_blocks).design
    lost = 1 - held.goodput_gpus / best.goodput_gpus
    said = f"gives {held.goodput_gpus:,.0f} GPUs, and gives up {lost:.1%}"
    assert said in page.text("#map-held .readout")


def test_the_first_screen_is_the_decision(page):
    best, second, *_ = optimize(SCENARIO).ranking
    assert f"{best.reserved_blocks} spare blocks per zone" in page.text("#summary")
    assert f"a goodput of {best.goodput_gpus:,.0f} GPUs" in page.text("#summary")
    assert f"{1 - second.goodput_gpus / best.goodput_gpus:.1%} less" in page.text("#rival")
    assert "$2.95B" in page.text("#purchase")  # 73,728 GPUs at $40,000.
    assert "twice as often" in page.text("#risks")
    assert box(page, "#decision")["bottom"] <= browsers.LAPTOP[1]


def test_the_map_opens_on_the_scenario_and_reads_round_values_by_mouse_and_keys(page):
    assert point(page) == [21_000, 24]
    assert_readouts_equal_the_commands(page)
    page.click(CELLS, at=(0.59, 0.44))
    assert point(page) == [10_000, 8]
    assert_readouts_equal_the_commands(page)
    page.focus(CELLS)
    page.press("ArrowLeft", "ArrowUp")
    assert point(page) == [8000, 12]
    page.focus("#point select")
    page.press("ArrowDown")
    assert point(page) == [10_000, 12]
    assert_readouts_equal_the_commands(page)


def test_the_point_stays_when_the_tab_changes(page):
    page.click(CELLS, at=(0.3, 0.3))
    chosen = point(page)
    page.click("#tab-cett")
    assert "is the best" in page.text("#map-cett .readout")
    assert box(page, "#map-placement")["height"] == 0 < box(page, "#map-cett")["height"]
    page.press("ArrowLeft")
    assert box(page, "#map-placement")["height"] > 0
    assert point(page) == chosen
    assert not page.evaluate("() => document.querySelector('#map-hardware')")  # It is the same map.


def test_on_a_phone_a_tap_moves_the_point_and_a_swipe_does_not(page):
    page.resize(*browsers.PHONE)
    page.tap(CELLS, at=(0.59, 0.44))
    page.wait("s => document.querySelector(s).dataset.x == 10000", READOUT)
    page.drag(CELLS, by=(0, -120), at=(0.2, 0.8), touch=True)
    assert point(page) == [10_000, 8]


def assert_fits_a_phone(page):
    page.resize(*browsers.PHONE)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= browsers.PHONE[0]
    for table in ("#purchase table", "#risks table", "#ranking td:nth-child(2)"):
        assert box(page, table)["right"] <= browsers.PHONE[0]
    for uri, width in page.evaluate("() => [...document.images].map(i => [i.src, i.width])"):
        if width and "svg" in uri[:20]:
            points = float(
                re.search(rb'width="([\d.]+)pt"', base64.b64decode(uri.split(",")[1]))[1]
            )
            assert 10 * width / points > 8.5  # The pixels of 10 pt text.


def test_text_and_goodput_can_be_read_on_a_phone(page):
    assert_fits_a_phone(page)


def assert_prints_the_decision_first(page):
    first, *rest = pages_of(page)
    assert ("runner-up" in first) != ("No other strategy was weighed" in first)
    for heading in ("What to buy", "What could go wrong", "Goodput:"):
        assert heading in first
    assert "1. The designs, ranked" in rest[0]
    assert len(rest) <= 6


def test_the_first_printed_page_is_the_decision(page):
    assert_prints_the_decision_first(page)


def assert_terms_are_explained_where_first_used(page):
    parts = page.evaluate(
        """() => [...document.querySelectorAll("header, section")].map((part) => [
          part.innerText,
          [...part.querySelectorAll(":scope > dl dt")].map((dt) => dt.textContent)])"""
    )
    explained = set()
    for text, names in parts:
        assert not explained & set(names)
        explained |= set(names)
        used = {t.name for t in TERMS if re.search(t.pattern, text.removeprefix(HOSTILE), re.I)}
        assert used <= explained
    assert {"MTBF", "MTTR", "Zone", "CETT", "Goodput"} <= explained
    page.evaluate("() => document.querySelectorAll('details').forEach((d) => (d.open = true))")
    prose = page.text("body").replace(page.text("#inputs"), "")
    assert "`" not in prose
    assert "T_c" not in prose


def test_every_term_is_explained_where_it_is_first_used(page):
    assert_terms_are_explained_where_first_used(page)


def test_the_contents_lead_to_their_sections_and_formulas_fit(page):
    page.click("nav a[href='#trust']")
    page.wait("() => document.querySelector('#trust').getBoundingClientRect().top < 500")
    page.focus("details:has(math) summary")
    page.press("Enter")
    page.wait("() => document.querySelector('math').style.getPropertyValue('--ems')")
    spills = "() => [...document.querySelectorAll('.wide:has(math)')]"
    assert set(page.evaluate(f"{spills}.map((box) => box.scrollWidth - box.clientWidth)")) == {0}


def test_users_text_stays_text_and_the_scenario_can_be_taken_out(page):
    assert page.text("h1") == HOSTILE
    assert HOSTILE in page.text("#cautions")
    assert page.evaluate("() => window.hacked ?? null") is None
    assert page.evaluate("() => [...document.images].every((image) => image.naturalWidth > 0)")
    inputs = page.evaluate("() => document.querySelector('#inputs').textContent")
    assert load_scenario(tomllib.loads(inputs)) == SCENARIO


@pytest.mark.long
@pytest.mark.parametrize("preset", presets())
def test_every_preset_makes_a_small_page_that_holds_to_all_of_this(browser, preset, tmp_path):
    write_report(preset, path := tmp_path / "report.html")
    assert path.stat().st_size < 3_000_000
    browser.open(path.as_uri())
    assert box(browser, "#risks")["bottom"] <= browsers.LAPTOP[1]
    assert_prints_the_decision_first(browser)
    assert_fits_a_phone(browser)
    assert_terms_are_explained_where_first_used(browser)
    assert browser.problems == []

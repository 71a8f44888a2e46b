"""The live page in a browser. Its numbers are held to those that the commands print."""

import io
import re
import shlex
from pathlib import Path

import browsers
import pytest
from explorer import serving
from pypdf import PdfReader

import strategies
from strategies.report.views import regions

TRAY, MTTR = "failures.tray_mtbf", "repair.mttr"
STILL = """() => {
    if (window.lastY !== scrollY) [window.lastY, window.movedAt] = [scrollY, Date.now()];
    return Date.now() - window.movedAt > 500;
}"""
FITS = "() => document.documentElement.scrollWidth <= innerWidth"


def at(key):
    return f'[id="{key}"]'


class Page:
    """The page in a browser, whose own methods it also has."""

    def __init__(self, browser):
        self.browser = browser

    def __getattr__(self, name):
        return getattr(self.browser, name)

    def settle(self, state="ready"):
        self.wait("state => document.body.dataset.answer === state", state)

    def settle_map(self, state="ready"):
        self.settle()
        self.wait("state => document.getElementById('map').dataset.map === state", state)

    def value(self, key):
        return self.evaluate("key => document.getElementById(key).value", key)

    def type(self, key, text):
        self.fill(at(key), text)
        self.press("Enter")

    def choose(self, select, value):
        """Step through a list's options with the arrow keys."""
        self.focus(at(select))
        steps = self.evaluate(
            "(id, value) => { const s = document.getElementById(id);"
            " return [...s.options].findIndex(o => o.value === value) - s.selectedIndex }",
            select,
            value,
        )
        self.press(*["ArrowDown" if steps > 0 else "ArrowUp"] * abs(steps))
        assert self.value(select) == value

    def rows(self, selector):
        return self.evaluate(
            "s => [...document.querySelector(s).tBodies[0].rows]"
            ".map(row => [...row.cells].map(cell => cell.textContent))",
            selector,
        )

    def settings(self, *keys):
        return " ".join(f"--set {shlex.quote(f'{key}={self.value(key)}')}" for key in keys)


@pytest.fixture(scope="module")
def server():
    with serving("paper") as server:
        yield server


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request):
    with browsers.launch(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    browser.open(server.url)
    page = Page(browser)
    page.settle()
    yield page
    assert page.problems == []


def assert_equals_optimize(page, run, arguments=""):
    page.settle()
    printed = run(f"optimize {arguments or 'paper'}")
    lines = [" ".join(line.split()) for line in printed.stdout.splitlines()]
    assert page.text("#headline") == lines[0]
    rows = [" ".join(row) for row in page.rows("#ranking table")]
    assert rows == lines[lines.index(rows[0]) :][: len(rows)]
    remarks = page.evaluate(
        "() => [...document.querySelectorAll('#decision li, #assumptions li')]"
        ".map(item => item.textContent)"
    )
    said = re.findall(r"^(?:- |Warning: )(.*)", printed.stdout + printed.stderr, re.M)
    # The command lists the placeholders' keys, and the page counts them.
    listed = [sentence for sentence in said if sentence.startswith("These hold placeholders")]
    counted = [remark for remark in remarks if remark.endswith("Replace them before you buy.")]
    assert [int(remark.split()[0]) for remark in counted] == [s.count(",") for s in listed]
    remarks = [remark for remark in remarks if remark not in counted]
    said = [sentence for sentence in said if sentence not in listed]
    assert sorted(remarks) == sorted(sentence.replace("`", "") for sentence in said)


def test_a_tap_a_key_and_a_click_each_give_the_commands_answer(page, run):
    page.settle_map()
    page.resize(*browsers.PHONE)
    page.tap("#plot")
    page.wait("key => document.getElementById(key).value !== '24 h'", MTTR)
    page.type("name", "<b>A</b>")
    page.click("#switch-backfill")
    page.settle()
    changed = page.settings(TRAY, MTTR, "name", "spares.backfill_value")
    guessed = "--set 'placeholders=[\"spares.backfill_value\"]'"
    assert_equals_optimize(page, run, f"paper {changed} {guessed}")
    assert page.text("h1") == "What if? <b>A</b>"
    assert page.evaluate(FITS)


@pytest.mark.long
def test_by_mouse_on_a_laptop(page, run, run_json):
    assert_equals_optimize(page, run)
    page.settle_map()
    assert page.text("#finding").startswith(
        regions.finding(strategies.map_regions("paper").stages[0])
    )
    assert page.evaluate(FITS)
    page.click("#pin")

    page.drag(at(f"slider-{MTTR}"), by=(-60, 0), at=(0.85, 0.5))
    assert 1 < float(page.value(MTTR).removesuffix(" h")) < 20
    assert_equals_optimize(page, run, f"paper {page.settings(MTTR)}")

    page.click("#plot", at=(0.25, 0.75))
    page.settle()
    # The axes run from 1,000 to 50,000 h and from 1 to 40 h, evenly in the logarithm.
    hours = [float(re.sub("[, h]", "", page.value(key))) for key in (TRAY, MTTR)]
    assert hours == pytest.approx([1000 * 50**0.25, 40**0.25], rel=0.03)
    there = f"paper {page.settings(TRAY, MTTR)}"
    assert_equals_optimize(page, run, there)

    before, after = (run_json(f"evaluate {scenario}") for scenario in ("paper", there))
    shares = [float(row[1].strip("<%")) / 100 for row in page.rows("#shares table")]
    assert shares == pytest.approx([after["cett"], *after["losses"].values()], abs=1e-4)
    assert ["MTTR", "24 h", page.value(MTTR)] in page.rows("#differences table")
    was, now = before["goodput_gpus"], after["goodput_gpus"]
    goodput = page.rows("#differences .wide + .wide table")[0]
    assert goodput == ["Goodput (GPUs)", f"{was:,.0f}", f"{now:,.0f}", f"{now / was - 1:+.2%}"]
    assert page.text("#change").startswith(f"Goodput is {now / was - 1:+.2%} against")
    page.click("#restore")
    assert_equals_optimize(page, run)


@pytest.mark.long
def test_by_keyboard_with_a_bad_value_on_the_way(page, run):
    page.type(TRAY, "12 %/year")
    assert_equals_optimize(page, run, f"paper {page.settings(TRAY)}")
    good = page.text("#headline")

    page.type(MTTR, "24")
    page.settle("stale")
    refusal = run(f"optimize paper --set {MTTR}=24", code=2).stderr
    assert refusal == f"Error: paper: {page.text(at(f'problem-{MTTR}'))}\n"
    assert page.evaluate("() => document.activeElement.getAttribute('aria-invalid')") == "true"
    assert page.text("#headline") == good
    assert "last good answer" in page.text("#stale")

    page.press(*" h", "Tab", "ArrowLeft", "ArrowLeft")  # The slider comes after its field.
    assert_equals_optimize(page, run, f"paper {page.settings(TRAY, MTTR)}")
    assert page.value(MTTR) != "24 h"
    assert page.evaluate("() => !document.querySelector('[aria-invalid], #stale:not([hidden])')")

    page.settle_map()
    slid = page.value(MTTR)
    page.focus("#plot")
    page.press("ArrowUp", "ArrowUp")
    page.settle()
    assert float(page.value(MTTR)[:-2]) > float(slid[:-2])
    assert page.value(TRAY) == "12 %/year"
    assert_equals_optimize(page, run, f"paper {page.settings(TRAY, MTTR)}")


@pytest.mark.long
def test_by_touch_on_a_phone(page, run):
    page.resize(*browsers.PHONE)
    page.settle_map()
    assert page.evaluate(FITS)
    page.tap("#plot", at=(0.5, 0.5))
    page.wait("key => document.getElementById(key).value !== '24 h'", MTTR)
    tapped = page.settings(TRAY, MTTR)
    assert_equals_optimize(page, run, f"paper {tapped}")

    for scrolled_from in ("#plot", at(f"slider-{TRAY}")):
        page.drag(scrolled_from, by=(0, -120), at=(0.1, 0.7), touch=True)
        page.settle()
        assert page.settings(TRAY, MTTR) == tapped
    if page.name == "chromium":  # Firefox's emulated finger cannot scroll.
        assert page.evaluate("() => scrollY") > 0
    page.wait(STILL)  # A finger that lands on a page that still glides only stops it.
    page.drag(at(f"slider-{TRAY}"), by=(150, 0), at=(0.5, 0.5), touch=True)
    page.settle()
    assert page.settings(TRAY, MTTR) != tapped
    assert_equals_optimize(page, run, f"paper {page.settings(TRAY, MTTR)}")


@pytest.mark.long
def test_users_text_stays_text_and_the_page_prints(page):
    name = '<img src=x onerror="alert(1)"></h1>&amp;'
    page.type("name", name)
    page.settle()
    assert page.text("h1") == f"What if? {name}"
    assert name in page.text("#ranking")
    page.type(MTTR, "<b>1</b>")
    page.settle("stale")
    assert "<b>1</b>" in page.text("#status")
    assert page.evaluate("() => document.querySelectorAll('img, b').length") == 1  # The map.
    page.click("#reset")
    page.settle_map()
    sheets = PdfReader(io.BytesIO(page.pdf())).pages
    printed = ["".join(sheet.extract_text().split()) for sheet in sheets]
    assert len(printed) <= 2
    assert "".join(page.text("#headline").split()) in printed[0]
    assert "recovery.detect=1min" in printed[-1]
    assert "Download" not in "".join(printed)


@pytest.mark.long
def test_switches_and_the_downloaded_scenario(page, run):
    page.click("#switch-storms")
    page.settle()
    assert page.value("model") == "refined"
    assert "are placeholders, for storms' share of time" in page.text("#notes")
    page.type("failures.storm.factor", "7")
    page.click("#switch-storms")
    assert_equals_optimize(page, run)
    page.press("Space")
    page.settle()
    assert page.value("failures.storm.factor") == "7"
    page.click("#downloads summary")
    name, content = page.download('[data-file="scenario"]')
    Path(name).write_bytes(content)
    assert strategies.load_scenario(name).failures.storm.factor == 7
    assert_equals_optimize(page, run, name)


@pytest.mark.long
def test_the_maps_axes_and_views(page, run):
    page.settle_map()
    page.choose("x", "failures.rack_mtbf")
    page.type("x-span", "2000 h : 1 year")
    page.choose("view", "exact")
    page.settle_map()
    x = "failures.rack_mtbf=2000h:1year"
    exact = strategies.map_regions("paper", x=x, tolerance=0)
    assert page.text("#finding").startswith(regions.finding(exact.stages[0]))
    assert page.text("#point").startswith("These inputs are off the map")

    page.choose("view", "best")
    page.settle_map()
    held = strategies.map_regions("paper", x=x, design=strategies.optimize("paper").best)
    assert page.text("#finding") == f"{regions.given_up_finding(held)}."
    page.click("#plot", at=(0.3, 0.9))
    page.wait("key => document.getElementById(key).value !== '24 h'", MTTR)
    assert_equals_optimize(page, run, f"paper {page.settings('failures.rack_mtbf', MTTR)}")

    page.type("x-span", "9 h : 1 h")
    page.settle_map("stale")
    assert "put the lower end first" in page.text("#map-state")


@pytest.mark.long
def test_entries_are_added_and_removed_and_a_folded_error_shows(page, run):
    page.settle_map()
    page.click("#group-strategy > summary")
    page.wait("() => document.getElementById('remove-strategy[1]') !== null")
    page.click(at("remove-strategy[1]"))
    page.settle()
    assert "72 (8)" not in [row[0] for row in page.rows("#ranking table")]
    page.click("#add-strategy")
    page.settle("stale")
    assert "is missing" in page.text(at("problem-strategy[5].block_gpus"))
    page.type("strategy[5].block_gpus", "24")
    page.settle()
    assert "24 (0)" in page.text("#ranking")


@pytest.mark.long
def test_the_figures_and_the_report_are_those_of_the_commands(page, run):
    page.type(MTTR, "8 h")
    page.settle_map()
    page.click("#downloads summary")
    for file, command in (("ranking", "optimize"), ("losses", "evaluate"), ("map", "map")):
        name, content = page.download(f'[data-file="{file}"]')
        run(f"{command} paper --set {MTTR}=8h --out {name}")
        assert content == Path(name).read_bytes()
    name, content = page.download('[data-file="report"]')
    run(f"report paper --set {MTTR}=8h --out {name}")
    assert content == Path(name).read_bytes()

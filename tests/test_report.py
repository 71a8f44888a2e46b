"""The report, in headless Chromium."""

import shutil
import tomllib

import pytest

from strategies import InputError, load_scenario, optimize, write_report
from strategies.scenario.cells import with_values

HOSTILE = '</title></script><img src=x onerror="window.hacked=1">{{ 7*7 }} $x^$ &amp;'
SCENARIO = load_scenario("paper", {"name": HOSTILE, "placement": None})


@pytest.fixture(scope="module")
def report(request, tmp_path_factory):
    path, steps = tmp_path_factory.mktemp("report") / "report.html", []
    scenario = getattr(request, "param", SCENARIO)
    write_report(scenario, path, progress=lambda what, done, total: steps.append((done, total)))
    assert steps == [(n, 7) for n in range(7)]
    return path


@pytest.fixture
def page(report):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        page, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda r: r.url.startswith(("data:", report.as_uri())) or problems.append(r.url),
        )
        page.goto(report.as_uri())
        yield page
        assert problems == []


def assert_readout_equals_optimize(page):
    readout = page.locator("#map-placement .readout")
    point = [float(readout.get_attribute(f"data-{axis}")) for axis in "xy"]
    there = with_values(
        SCENARIO, dict(zip(("failures.tray_mtbf", "repair.mttr"), point, strict=True))
    )
    best, second, *_ = optimize(there).ranking
    text = readout.inner_text()
    assert f"{best.label} wins with {best.reserved_blocks} spare block" in text
    assert (
        f"goodput {best.goodput_gpus:,.0f} GPUs, lead "
        f"{best.goodput_gpus / second.goodput_gpus - 1:.2%}"
    ) in text
    return point


def test_pointing_and_keys_show_what_optimize_gives(page):
    cells = page.locator("#map-placement .cells")
    box = cells.bounding_box()
    for across, up in ((0.1, 0.9), (0.5, 0.5), (0.9, 0.2)):
        cells.hover(position={"x": across * box["width"], "y": (1 - up) * box["height"]})
        x, y = assert_readout_equals_optimize(page)
        assert (x, y) == pytest.approx((1000 * 50**across, 40**up), rel=0.03)
    cells.press("ArrowLeft")
    cells.press("Shift+ArrowUp")
    assert assert_readout_equals_optimize(page) == pytest.approx(
        [x / 50 ** (1 / 99), y * 40 ** (10 / 99)]
    )


def test_tabs_switch_stages_and_print_shows_them_all(page):
    assert page.locator("[role=tabpanel]:visible").get_attribute("id") == "map-placement"
    page.click("#tab-cett")
    assert "36 (0) wins" in page.locator(".readout:visible").inner_text()
    page.keyboard.press("ArrowRight")
    assert page.locator("[role=tabpanel]:visible").get_attribute("id") == "map-llm"
    page.emulate_media(media="print")
    assert page.locator("[role=tabpanel]:visible").count() == 4


def test_a_hostile_name_stays_text_and_the_page_fits_a_phone(page):
    assert page.locator("h1").inner_text() == HOSTILE
    assert page.evaluate("window.hacked") is None
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert "6,847" in page.locator("#summary p").nth(2).inner_text()
    assert load_scenario(tomllib.loads(page.locator("#inputs").text_content())) == SCENARIO
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("report", ["paper"], indirect=True)  # Four spare trays: a long formula.
def test_long_formulas_fit_a_laptop_and_a_printed_page(page):
    for media, width in (("screen", 1280), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        spills = page.locator(".wide:has(math)").evaluate_all(
            "(boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth)"
        )
        assert set(spills) == {0}


def test_the_report_is_small(report):
    assert report.stat().st_size < 3_000_000


def test_a_scenario_beyond_the_paper_says_why(tmp_path):
    keys = {"recovery.scheme": "elastic", "recovery.least_share": 0.8, "placement.group_gpus": 2304}
    keys |= {"repair.mttr": "12 h .. 48 h", "search": {"block_gpus": [72], "spare_gpus": [0, 8]}}
    write_report(load_scenario("gb200-nvl72", keys), tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in (
        "cannot express recovery.scheme",
        "Over the stated ranges",
        "Redundant rack cooling",
    ):
        assert words in text
    assert "Beta(" not in text


def test_a_part_that_is_refused_gives_its_reason(tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise InputError("too <large>")

    for study in ("map_regions", "sensitivity", "simulate"):
        monkeypatch.setattr(f"strategies.studies.review.{study}", refuse)
    write_report(SCENARIO, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        text.count("This could not be worked out: too &lt;large&gt;.") == 4
    )  # One is the summary.
    assert "Both models choose" in text
    assert "closer to simulation" not in text
    assert "placeholder" not in text


@pytest.mark.long
def test_the_starter_with_a_storm_names_its_guesses_and_derives_the_storm(tmp_path, monkeypatch):
    monkeypatch.setattr("strategies.studies.review.MAP_POINTS", 8)
    monkeypatch.setattr("strategies.studies.review.SIMULATED_FAILURES", 1e5)
    keys = {"failures.storm": {"share": 0.1, "lasts": "2 d", "factor": 6}, "repair.mttr": "8 h"}
    write_report(load_scenario("starter", keys), tmp_path / "report.html")
    header, body = (tmp_path / "report.html").read_text(encoding="utf-8").split("</header>")
    assert "These hold placeholders, not data: cluster.zones" in header
    assert "repair.mttr" not in header
    assert "in calm is Beta(α, β + 1)" in body

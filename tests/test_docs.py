"""The examples in the manual are run, and print what it shows."""

import doctest
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import strategies
from strategies.cli import COMMANDS
from strategies.report.page.terms import TERMS
from strategies.scenario import schema
from strategies.scenario.fields import Table

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "figures/gallery/README.md"]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_console_examples(run, page, monkeypatch):
    # The reports' maps and simulations are not shown in the manual, so smaller ones serve.
    monkeypatch.setattr("strategies.studies.review_maps.MAP_POINTS", 7)
    monkeypatch.setattr("strategies.studies.witness.SIMULATED_FAILURES", 2e5)
    ran = 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", read(page), re.S):
        if language == "toml":
            path, text = Path(block.split()[1].rstrip(",")), block
            if table := re.match(r".* in place of (\[\w+\])", block):
                text = re.sub(rf"(?s){re.escape(table[1])}.*?\n\n", "", path.read_text()) + block
            path.write_text(text)
        for example in block.split("$ sparing ")[1:] if language == "console" else ():
            command, *shown = example.replace("\\\n", "").splitlines()
            printed, ran = " ".join(run(command).stdout.split()), ran + 1
            for line in set(shown) - {"..."}:
                assert " ".join(line.split()) in printed
    assert ran >= 3


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for result in (
        doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, encoding="utf-8"),
        doctest.testmod(strategies),
    ):
        assert result.attempted
        assert not result.failed


def test_every_key_command_and_export_is_in_the_manual():
    tables = [t for t in vars(schema).values() if isinstance(t, type) and issubclass(t, Table)]
    for page, names in (
        ("scenario", {key for table in tables for key in table.model_fields} - {"ranges", "kind"}),
        ("commands", COMMANDS),
        ("python", strategies.__all__),
    ):
        assert set(names) - set(re.findall(r"\w+", read(f"docs/{page}.md"))) == set()


def test_the_glossary_holds_the_report_s_own_definitions():
    rows = set(re.findall(r"(?m)^\| \*\*(.*?)\*\* \| (.*?) \|$", read("docs/glossary.md")))
    assert rows == {(term.name, term.meaning) for term in TERMS}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_wheel_holds_every_data_file_and_no_gallery(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    data = [p for p in ROOT.glob("strategies/**/*.*") if "__pycache__" not in p.parts]
    assert {path.relative_to(ROOT).as_posix() for path in data} <= names
    assert not any("gallery" in name for name in names)

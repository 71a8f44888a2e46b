import json
import shlex

import pytest
from click.testing import CliRunner
from hypothesis import settings

from strategies.cli import sparing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, code=0):
        result = CliRunner().invoke(sparing, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def run_json(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return lambda line: json.loads(run(f"{line} --format json").stdout, parse_constant=refuse)

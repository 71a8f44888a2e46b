"""The public failure records, which are not part of the project."""

import os
from pathlib import Path

import pytest

from strategies import read_ledger

DATA = Path(os.environ.get("SPARING_DATA", Path(__file__).parents[2] / "shared" / "data"))
RECORDS = {
    "infinitehbd": ("infinitehbd/fault_trace.json", {"units": 400, "start": 0, "end": 349}),
    "google": ("google2011/outages.csv", {"units": 12477, "start": 0, "end": 695.98308}),
}


def real_record(name):
    path, window = RECORDS[name]
    if not (DATA / path).exists():
        pytest.skip(f"{path} is not part of the project; SPARING_DATA names the folder that has it")
    return read_ledger(DATA / path, **window)

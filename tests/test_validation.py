import pytest

from strategies import validate
from strategies.studies.validation.cases import CASES
from strategies.studies.validation.checks import check


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c.change} {c.block_gpus}")
def test_the_chosen_designs_are_within_their_stated_error(case):
    assert check(case.trial(), seed=0, failures=2e6, among=len(CASES)).passed


def test_drawn_designs_are_within_their_stated_error():
    assert validate(random=10, failures=2e6).passed

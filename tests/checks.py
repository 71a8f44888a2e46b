"""Assertions that several test modules share."""

import numpy as np
import pytest

from strategies.scenario.cells import with_values
from strategies.search.ranking import rank


def assert_cells_equal_optimize(result):
    cells = result.stages[-1].cells
    for row, column in np.ndindex(cells.winner.shape):
        point = {result.x.key: result.x_values[column], result.y.key: result.y_values[row]}
        best, second, *_ = rank(with_values(result.scenario, point))[0]
        assert cells.goodput_gpus[row, column] == pytest.approx(
            best.goodput_gpus, rel=1e-9, abs=1e-250
        )
        if second.value_gpus > 1e-250:
            margin = best.value_gpus / second.value_gpus - 1
            assert cells.margin[row, column] == pytest.approx(margin, rel=1e-8, abs=1e-9)
            assert cells.strategies[cells.winner[row, column]] == best.strategy
            assert cells.reserved_blocks[row, column] == best.reserved_blocks


def first_of(values, count):
    """Parameters of a test, of which all but the first few are left to `make test-long`."""
    return [pytest.param(v, marks=[pytest.mark.long] * (n >= count)) for n, v in enumerate(values)]

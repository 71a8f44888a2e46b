"""The analytic models against the simulator, over chosen designs or designs drawn at random."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass

from strategies.errors import InputError
from strategies.result import Result
from strategies.simulation import campaign
from strategies.simulation.campaign import Progress
from strategies.studies.validation.cases import CASES
from strategies.studies.validation.checks import Check, check
from strategies.studies.validation.draws import draw

__all__ = ["Check", "Validation", "validate"]

DEFAULT_FAILURES = 4e7
MAX_RANDOM = 100_000


@dataclass(frozen=True, kw_only=True)
class Validation(Result):
    """Both models' CETT against simulation.

    Attributes
    ----------
    seed
        The seed of the simulations, and of the draw.
    random
        How many designs were drawn, or None for the chosen designs.
    passed
        Whether every check passed.
    checks
        One for each design, with its errors, its verdict and its scenario.

    Examples
    --------
    Any check can be repeated from what it records:

    >>> import strategies
    >>> check = strategies.validate(random=1, failures=1e4).checks[0]
    >>> run = {"reserved_blocks": check.reserved_blocks, "seed": check.seed, "hours": check.hours}
    >>> strategies.simulate(check.scenario, **run).cett == check.simulated_cett
    True
    """

    _view = "validation"
    seed: int
    random: int | None
    passed: bool
    checks: tuple[Check, ...]


def validate(
    *,
    random: int | None = None,
    seed: int = 0,
    failures: float = DEFAULT_FAILURES,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Hold the refined model to the simulator, and measure the paper's model beside it.

    Parameters
    ----------
    random
        How many plausible scenarios to draw, each combining several features. Without it, some
        seventy variations of the published example are checked.
    seed
        Decides the draw and the simulations.
    failures
        How many failures to simulate for each design. A drawn design stops sooner, once its 95%
        interval is within a fifth of its tolerance.
    workers
        How many threads to use; by default one for each core. It never changes the result.
    executor
        Runs the replications, in place of threads.
    progress
        Called after each design with a label, the number done and the number in all.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.validate(random=3, failures=1e5)
    >>> len(result.checks), result.passed
    (3, True)
    """
    _check_request(random, seed, failures, workers, executor)
    count, checks = random or len(CASES), []
    with campaign.workers(executor, workers) as pool:
        for index in range(count):
            checks.append(
                check(
                    draw(seed, index) if random else CASES[index].trial(),
                    seed=seed,
                    failures=failures,
                    stop_early=bool(random),
                    among=count,
                    executor=pool,
                )
            )
            if progress:
                progress("Validating", len(checks), count)
    passed = all(each.passed for each in checks)
    return Validation(seed=seed, random=random, passed=passed, checks=tuple(checks))


def _check_request(
    random: int | None, seed: int, failures: float, workers: int | None, executor: Executor | None
) -> None:
    if not 1e4 <= failures <= 1e10:
        raise InputError(f"failures = {failures:g}: use 1e4 to 1e10")
    if random is not None and (type(random) is not int or not 1 <= random <= MAX_RANDOM):
        raise InputError(f"random = {random}: use a whole number of designs, 1 to {MAX_RANDOM:,}")
    if seed < 0:
        raise InputError(f"seed = {seed}: use 0 or more")
    if workers is not None and executor is not None:
        raise InputError("workers and executor: give only one")
    if workers is not None and workers < 1:
        raise InputError(f"workers = {workers}: use 1 or more")

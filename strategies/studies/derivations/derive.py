"""Closed forms, derived by sympy from the chains and the renewal equations themselves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import sympy as sp

from ctmc import Chain, symbolic_first_passage, symbolic_steady_state
from strategies.errors import InputError, suggestion
from strategies.model.supply.chains import (
    OUT,
    spare_block_chain,
    spare_tray_chain,
    step_rates,
    storm_chain,
)
from strategies.result import Result
from strategies.scenario.schema import Discipline, ModelName
from strategies.studies.derivations.storm_density import (
    FAIL_RATES,
    LEAVING,
    U,
    X,
    solve_storm_density,
)

Topic = Literal["spare-tray", "spare-block", "checkpoint", "storm"]

MAX_SPARE_TRAYS = 12
MAX_BLOCKS = 16

_OPTIONS: dict[str, dict[str, Any]] = {
    "spare-tray": {"spare_trays": 2, "discipline": "batch"},
    "spare-block": {"blocks": 4},
    "checkpoint": {"model": "refined"},
    "storm": {"blocks": 4},
}
K, L, R, LAMBDA, MU = sp.symbols("K L R lambda mu", positive=True)
TC, TS, D, TIME = sp.symbols("T_c T_s D t", positive=True)


@dataclass(frozen=True, slots=True)
class Formula:
    """One closed form.

    Attributes
    ----------
    name, meaning
        Its symbol, and what it stands for in words.
    expression
        The sympy expression, or a sympy `Eq` for a step that is an equation.
    """

    name: str
    meaning: str
    expression: Any


@dataclass(frozen=True, kw_only=True)
class Derivation(Result):
    """Formulas and the chain that they come from. Index it by a name for that sympy expression.

    Attributes
    ----------
    topic, title
        The topic that was asked for, and the case that was derived in words.
    symbols
        What the symbols stand for.
    formulas
        Each `Formula`.
    chain
        The `ctmc.Chain`, with symbolic rates.

    Examples
    --------
    >>> import strategies
    >>> result = strategies.derive("spare-tray", spare_trays=1)
    >>> [formula.name for formula in result.formulas], result["T_fast"]
    (['T', 'T_fast'], mu/(K*lambda**2*(K - 1)))
    """

    _view = "derivation"
    topic: Topic
    title: str
    symbols: str
    formulas: tuple[Formula, ...]
    chain: Chain = field(compare=False)

    def __getitem__(self, name: str) -> Any:
        """The expression of the formula with this name."""
        return {formula.name: formula.expression for formula in self.formulas}[name]


def derive(
    topic: Topic,
    *,
    spare_trays: int | None = None,
    discipline: Discipline | None = None,
    blocks: int | None = None,
    model: ModelName | None = None,
) -> Derivation:
    """Derive a closed form. An option that belongs to another topic is an `InputError`.

    Parameters
    ----------
    topic
        "spare-tray" for a block's mean time to an outage, "spare-block" for the number of blocks
        down in a zone, "checkpoint" for the share of time that is kept work, or "storm" for
        the chance of being blocked when failures come in storms.
    spare_trays, discipline
        For "spare-tray": the spare trays in a block (2), and how they are repaired: "batch" (the
        default), "single" or "independent".
    blocks
        For "spare-block" and "storm": the blocks in the zone whose chain is given (4).
    model
        For "checkpoint": "refined" (the default) or "paper".

    Examples
    --------
    >>> import strategies
    >>> strategies.derive("spare-tray", spare_trays=0)["T"]
    1/(K*lambda)
    """
    given = {"spare_trays": spare_trays, "discipline": discipline, "blocks": blocks, "model": model}
    for name, value, choices in (
        ("topic", topic, get_args(Topic)),
        ("discipline", discipline or "batch", get_args(Discipline)),
        ("model", model or "refined", get_args(ModelName)),
    ):
        if value not in choices:
            raise InputError(f"{name} = {value!r}: {suggestion(value, choices)}")
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if stray := options.keys() - _OPTIONS[topic].keys():
        raise InputError(f"{', '.join(sorted(stray))}: no part of {topic}; leave it out")
    options = {**_OPTIONS[topic], **options}
    if not 1 <= options.get("blocks", 1) <= MAX_BLOCKS:
        raise InputError(f"blocks = {blocks}: use 1 to {MAX_BLOCKS}")
    return _TOPICS[topic](**options)


def _spare_tray(spare_trays: int, discipline: Discipline) -> Derivation:
    if not 0 <= spare_trays <= MAX_SPARE_TRAYS:
        raise InputError(f"spare_trays = {spare_trays}: use 0 to {MAX_SPARE_TRAYS}")
    chain = spare_tray_chain(K, spare_trays, LAMBDA, MU, discipline)
    top, bottom = sp.fraction(sp.together(symbolic_first_passage(chain, 0, OUT)))
    passage = sp.collect(sp.expand(top), MU, sp.factor) / sp.factor(bottom)
    formulas = [Formula("T", "Mean time until the block is out", passage)]
    if spare_trays:
        leading = sp.factor(sp.LT(sp.expand(top), MU) / bottom)
        formulas.append(Formula("T_fast", "Its leading term, for fast repairs (μ ≫ K·λ)", leading))
    return Derivation(
        topic="spare-tray",
        title=f"A block with {spare_trays} spare trays and {discipline} repair",
        symbols="A state counts failed trays. K: trays in the block; λ = 1/tray MTBF; μ = 1/MTTR.",
        formulas=tuple(formulas),
        chain=chain,
    )


def _spare_block(blocks: int) -> Derivation:
    chain = spare_block_chain(blocks, LAMBDA, MU)
    formulas = [
        Formula(f"pi_{down}", f"Chance that {down} of {blocks} blocks are down", share)
        for down, share in symbolic_steady_state(chain).items()
    ]
    # For any number of blocks, balance the flows across each step of the same chain.
    size, n, i = sp.symbols("L n i", integer=True, nonnegative=True)
    up, back = step_rates(i, size, LAMBDA, MU)
    weight = sp.combsimp(sp.product(up / back, (i, 0, n - 1)).rewrite(sp.ff))
    # sympy writes the coefficient with a negative upper index; turn it round.
    weight = sp.powsimp(weight.subs(sp.binomial(n - size - 1, n), (-1) ** n * sp.binomial(size, n)))
    total = sp.summation(weight, (n, 0, size))
    total = total.args[0].expr if isinstance(total, sp.Piecewise) else total
    general = weight / total
    formulas += [
        Formula("pi_n", "For any L, the chance that n are down", general),
        Formula("U", "Chance that a zone has at most R down", sp.Sum(general, (n, 0, R))),
    ]
    return Derivation(
        topic="spare-block",
        title=f"A zone of {blocks} blocks whose repairs never wait",
        symbols="A state counts blocks down. L: blocks; R: spares; λ = 1/block MTBF; μ = 1/MTTR.",
        formulas=tuple(formulas),
        chain=chain,
    )


def _storm(blocks: int) -> Derivation:
    found = solve_storm_density()
    # Given the history, blocks are independent, so a zone is binomial and zones multiply.
    n, zones, covered = sp.Symbol("n", integer=True), sp.Symbol("B"), sp.Symbol("U")
    binomial = sp.Sum(sp.binomial(L, n) * U**n * (1 - U) ** (L - n), (n, 0, R))
    w_0, w_1, g_0, g_1 = sp.symbols("w_0 w_1 g_0 g_1")
    blocked = sp.Integral((w_0 * g_0 + w_1 * g_1) * (1 - covered**zones), (X, 0, 1))
    calm_law, storm_law = (
        f"Beta({a}, {b})".replace("alpha", "α").replace("beta", "β") for a, b in found.laws
    )
    steps = [
        (
            "v_0",
            "Given the history, a block's chance u of being out moves in calm at",
            found.drifts[0],
        ),
        ("v_1", "In a storm it moves at", found.drifts[1]),
        (
            "u",
            "So u stays between its two steady values, at a position x from 0 to 1",
            found.chance_out,
        ),
        ("balance_0", "The balance of p₀, the joint density of calm and x", found.balance[0]),
        ("balance_1", "The balance of p₁, the joint density of a storm and x", found.balance[1]),
        (
            "no_net_flow",
            "Their sum makes the total flow constant, and at the ends it is zero",
            found.no_net_flow,
        ),
        (
            "alpha",
            "The rate at which calm ends, over the rate at which u settles in it",
            found.shapes[0],
        ),
        ("beta", "The same for a storm", found.shapes[1]),
        ("reduced", "That leaves one equation", found.reduced),
        (
            "g_0",
            f"Solved and normalised, the density of x in calm is {calm_law}",
            found.densities[0],
        ),
        ("g_1", f"In a storm it is {storm_law}", found.densities[1]),
        ("w_0", "The integral of p₀ is the share of time in calm", found.shares[0]),
        ("w_1", "That of p₁ is the share in storms", found.shares[1]),
        ("U", "Given u, the chance that a zone has at most R of its L blocks down", binomial),
        ("P_blocked", "Chance that any of the B zones has more than R down", blocked),
    ]
    return Derivation(
        topic="storm",
        title=f"A zone of {blocks} block{'s' * (blocks > 1)} through calms and storms",
        symbols=(
            "A state is the regime and the blocks down. λ₀, λ₁: a block's outage rate in calm and "
            "in a storm; q₀, q₁: 1/mean length of each; μ = 1/MTTR. Blocks have no spare trays, "
            "only trays fail, and repairs never wait."
        ),
        formulas=tuple(Formula(*step) for step in steps),
        chain=storm_chain(blocks, FAIL_RATES, MU, LEAVING),
    )


def _checkpoint(model: ModelName) -> Derivation:
    exposed = model == "refined"
    if exposed:
        recovery = _time_to_finish(D, 0)
        cycle = _time_to_finish(TC + TS, recovery)
    else:
        cycle = _time_to_finish(TC, D) + TS
    efficiency = sp.factor(sp.simplify(TC / cycle))
    slope = sp.factor(sp.simplify(sp.diff(cycle, TC) * TC - cycle))
    condition = sp.Mul(*(f for f in sp.Mul.make_args(slope) if f.has(TC)))
    steps = [("work", "save", 1 / TC), ("save", "work", 1 / TS), ("work", "recover", LAMBDA)]
    steps += [("recover", "work", 1 / D), *([("save", "recover", LAMBDA)] if exposed else [])]
    return Derivation(
        topic="checkpoint",
        title=f"Checkpoint efficiency under the {model} model",
        symbols=(
            "λ: interruptions per hour; T_c: period; T_s: save; D: detect + restart. Work, save "
            "and recovery take fixed times; a failure during "
            + ("any of them starts recovery afresh." if exposed else "work alone loses anything.")
        ),
        formulas=(
            Formula("C", "Mean time from one checkpoint to the next", sp.simplify(cycle)),
            Formula("eta", "Share of unblocked time that is kept work, T_c/C", efficiency),
            Formula("F", "The best period is the root of", condition),
        ),
        chain=Chain(steps, states=("save", "work", "recover")),
    )


def _time_to_finish(length: Any, setback: Any) -> Any:
    """Mean time to get `length` undisturbed, if each failure costs `setback` and a fresh start."""
    mean = sp.Symbol("E")
    failure = LAMBDA * sp.exp(-LAMBDA * TIME)
    again = sp.integrate(failure * (TIME + setback + mean), (TIME, 0, length))
    (solution,) = sp.solve(sp.Eq(mean, sp.exp(-LAMBDA * length) * length + again), mean)
    return solution


_TOPICS: dict[str, Callable[..., Derivation]] = {
    "spare-tray": _spare_tray,
    "spare-block": _spare_block,
    "checkpoint": _checkpoint,
    "storm": _storm,
}

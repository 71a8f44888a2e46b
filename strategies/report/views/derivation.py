"""Derived formulas and the diagram of their chain."""

from __future__ import annotations

import html
import re
from typing import TYPE_CHECKING, Any

import sympy as sp

from strategies.model.supply.chains import REGIMES
from strategies.report.document import Document, Mathematics
from strategies.studies.derivations.derive import Derivation, Formula

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDEST = 100


def _mathematics(formula: Formula) -> Mathematics:
    equation = formula.expression
    if not isinstance(equation, sp.Eq):
        equation = sp.Eq(sp.Symbol(formula.name), equation, evaluate=False)
    pretty = sp.pretty(equation, use_unicode=True, wrap_line=False)
    if max(map(len, pretty.splitlines())) > _WIDEST:
        pretty = f"{equation.lhs} = {equation.rhs}"
    return Mathematics(
        formula.meaning,
        "\n".join(line.rstrip() for line in pretty.splitlines()),
        sp.latex(equation),
        _mathml(equation),
    )


def _mathml(equation: sp.Eq) -> str:
    """sympy's MathML, with the brackets and the subscripts of functions that it leaves out."""
    brackets = sp.Function("")
    bracketed = equation.xreplace(
        {
            derivative: sp.Derivative(brackets(derivative.expr), *derivative.variables)
            for derivative in equation.atoms(sp.Derivative)
            if derivative.expr.is_Mul
        }
    )
    markup = html.unescape(sp.mathml(bracketed, printer="presentation"))
    return re.sub(r"<mi>(\w)_(\d)</mi>", r"<msub><mi>\1</mi><mn>\2</mn></msub>", markup)


def latex(result: Derivation) -> str:
    lines = [f"% {result.title}", f"% {result.symbols}"]
    for formula in result.formulas:
        lines += [f"% {formula.meaning}", f"\\[ {_mathematics(formula).latex} \\]"]
    return "\n".join(lines) + "\n"


def describe(result: Derivation) -> Document:
    return Document(
        headline=f"{result.title}.",
        blocks=[result.symbols, *map(_mathematics, result.formulas)],
    )


def data(result: Derivation) -> dict[str, Any]:
    return {"topic": result.topic, "symbols": result.symbols, "formulas": records(result)}


def records(result: Derivation) -> list[dict[str, Any]]:
    return [
        {
            "name": formula.name,
            "meaning": formula.meaning,
            "expression": str(formula.expression),
            "latex": sp.latex(formula.expression),
        }
        for formula in result.formulas
    ]


def draw(result: Derivation) -> Figure:
    from figures.chain_diagram import chain_figure

    chain = result.chain
    arrows = []
    for source, target, rate in chain.transitions():
        fixed = result.topic == "checkpoint" and sp.fraction(rate)[0] == 1
        words = rf"\mathrm{{after}}\ {sp.latex(1 / rate)}" if fixed else sp.latex(rate)
        arrows.append((chain.index(source), chain.index(target), words))
    if result.topic == "storm":  # Its states are the calm's and then the storm's.
        per_row = len(chain) // len(REGIMES)
        return chain_figure(
            [str(down) for down in range(per_row)] * len(REGIMES),
            arrows,
            marked=range(per_row, len(chain)),
            rows=REGIMES,
            title=result.title,
            subtitle=result.symbols,
        )
    return chain_figure(
        [str(state) for state in chain.states],
        arrows,
        marked=[] if result.topic == "spare-block" else [len(chain) - 1],
        title=result.title,
        subtitle=result.symbols,
    )

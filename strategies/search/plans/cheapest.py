"""Branch and bound over stock and crews, for the least yearly cost per GPU of goodput.

More stock or crews never lower goodput, and never cost less. So no purchase in a box of them beats
the cost of its lowest corner over the goodput of its highest. Nothing assumes a single peak.

Phases share the stock, but each has its own crews. A ratio of sums does not separate by phase, but
the *surplus* at a given price, price × goodput − cost, does: a purchase beats that price exactly if
its surplus is positive (Dinkelbach's method for fractional programs). The work therefore grows with
the number of phases, and not with the number of their combinations.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from strategies.scenario.schema import Scenario
from strategies.search.plans.offers import Offer, Quote
from strategies.search.plans.purchase import Purchase

_TIE = 1e-11
"""Prices that differ by less than this share of themselves are equal."""


class _Span(NamedTuple):
    least: int
    most: int

    @property
    def width(self) -> int:
        return self.most - self.least

    def halves(self, cut: int | None = None) -> tuple[_Span, ...]:
        """Two spans, the first of which ends in the middle, or at `cut` if that is lower."""
        middle = min((self.least + self.most) // 2, cut or self.most)
        return _Span(self.least, middle), _Span(middle + 1, self.most)


@dataclass(frozen=True, slots=True)
class _Box:
    """A span of stock, and for each phase the spans of crews that may still go with it."""

    stock: _Span
    crews: tuple[tuple[_Span, ...], ...]


class _Term(NamedTuple):
    """What some crews in one phase add to the means over the cluster's life."""

    cost: float
    goodput: float

    def surplus(self, price: float) -> float:
        return price * self.goodput - self.cost


def cheapest(
    scenario: Scenario,
    offers: Sequence[Offer],
    tell: Callable[[int, int], None] | None = None,
    *,
    within: float = 0.0,
) -> Quote:
    """The quote with the cheapest goodput, over the offers and whatever the scenario leaves open.

    Ties go to the smaller bill, and then to the earlier offer. `tell` hears how many of the
    search's steps are done, and how many there are. Cost is flat near its least, so a price that
    need only be `within` some share of that is found in far fewer steps.
    """
    queue: list[tuple[float, int, list[_Box]]] = []
    leader: Quote | None = None

    def weigh(index: int, boxes: list[_Box]) -> Quote:
        """Solve the boxes' highest corners, queue the boxes, and return the best quote so far."""
        offer = offers[index]
        offer.solve(
            (phase, span.most, box.stock.most)
            for box in boxes
            for phase, spans in enumerate(box.crews)
            for span in spans
        )
        if boxes:
            heapq.heappush(queue, (min(_bound(offer, box) for box in boxes), index, boxes))
        corners = [_best_corner(offer, box) for box in boxes]
        return reduce(_better, [*([leader] if leader else []), *corners])

    for index, offer in enumerate(offers):
        if tell:
            tell(index, 2 * len(offers))
        leader = weigh(index, [_whole(scenario, offer)])
    assert leader is not None
    while queue and leader.goodput_gpus:
        if tell:
            tell(2 * len(offers) - len(queue), 2 * len(offers))
        _, index, boxes = heapq.heappop(queue)
        live = filter(None, (_pruned(offers[index], box, leader, within) for box in boxes))
        leader = weigh(index, [part for box in live for part in _split(offers[index], box)])
    return leader if within else _descend(scenario, leader)


def _better(ours: Quote, theirs: Quote) -> Quote:
    if math.isclose(ours.price, theirs.price, rel_tol=_TIE):
        return min(ours, theirs, key=lambda quote: (quote.yearly_cost, quote.offer.order))
    return min(ours, theirs, key=lambda quote: quote.price)


def _whole(scenario: Scenario, offer: Offer) -> _Box:
    given, asked = Purchase.of(scenario), scenario.repair.left_to_plan
    stock = _Span(given.stock_trays, given.stock_trays)
    return _Box(
        _Span(0, offer.most_stock) if "repair.stock.trays" in asked else stock,
        tuple(
            (_Span(1, offer.most_crews) if "repair.crews" in asked else _Span(crews, crews),)
            for crews in given.crews
        ),
    )


def _terms(
    offer: Offer, box: _Box, paid: Callable[[_Span], int]
) -> tuple[float, list[list[_Term]]]:
    """The cost apart from crews, and a term for each span of crews in each phase.

    Goodput is that of a span's most. `paid` says how much of the span is paid for.
    """
    terms = [
        [
            _Term(
                share * offer.crew_cost * paid(span),
                share * offer.goodput(phase, span.most, box.stock.most),
            )
            for span in spans
        ]
        for phase, (share, spans) in enumerate(zip(offer.shares, box.crews, strict=True))
    ]
    return offer.fixed_cost + offer.tray_cost * paid(box.stock), terms


def _least_ratio(fixed: float, terms: list[list[_Term]]) -> tuple[float, list[_Term]]:
    """The least cost over goodput with one term from each phase, by Dinkelbach's iteration."""

    def ratio(chosen: list[_Term]) -> float:
        goodput = sum(term.goodput for term in chosen)
        return (fixed + sum(term.cost for term in chosen)) / goodput if goodput else math.inf

    chosen = [max(own, key=lambda term: term.goodput) for own in terms]
    while (price := ratio(chosen)) < math.inf:
        richest = [max(own, key=lambda term: term.surplus(price)) for own in terms]
        if not ratio(richest) < price:
            break
        chosen = richest
    return price, chosen


def _bound(offer: Offer, box: _Box) -> float:
    """A price that no purchase in the box is below."""
    return _least_ratio(*_terms(offer, box, min))[0]


def _best_corner(offer: Offer, box: _Box) -> Quote:
    """The best of the box's purchases that have been solved."""
    fixed, terms = _terms(offer, box, max)
    chosen = zip(box.crews, terms, _least_ratio(fixed, terms)[1], strict=True)
    crews = [spans[own.index(term)].most for spans, own, term in chosen]
    return offer.quotes([(box.stock.most, crews)])[0]


def _pruned(offer: Offer, box: _Box, leader: Quote, within: float) -> _Box | None:
    """The box without the crews that cannot beat the leader; None if nothing in it can."""
    fixed, terms = _terms(offer, box, min)
    wins_ties = fixed + sum(own[0].cost for own in terms) <= leader.yearly_cost
    price = leader.price * (1 + _TIE if wins_ties else 1 - _TIE) / (1 + within)
    richest = [max(term.surplus(price) for term in own) for own in terms]
    if not (slack := sum(richest) - fixed) >= 0:
        return None
    crews = (
        tuple(s for s, term in zip(spans, own, strict=True) if term.surplus(price) >= most - slack)
        for spans, own, most in zip(box.crews, terms, richest, strict=True)
    )
    return replace(box, crews=tuple(crews))


def _split(offer: Offer, box: _Box) -> list[_Box]:
    """Halve whichever spans leave the most money in doubt. A box with no width has no parts."""
    in_stock = offer.tray_cost * box.stock.width

    def parts(phase: int, span: _Span) -> tuple[_Span, ...]:
        if not span.width or offer.shares[phase] * offer.crew_cost * span.width < in_stock:
            return (span,)
        # Far fewer crews are wanted than there are blocks, so the cut starts low and doubles.
        return span.halves(2 * max(span.least, math.ceil(offer.crews_wanted(phase))))

    crews = tuple(
        tuple(part for span in spans for part in parts(phase, span))
        for phase, spans in enumerate(box.crews)
    )
    if crews != box.crews:
        return [replace(box, crews=crews)]
    return [replace(box, stock=half) for half in box.stock.halves()] if box.stock.width else []


def _descend(scenario: Scenario, quote: Quote) -> Quote:
    """Take single steps while one helps. None does, unless more somewhere gave less goodput."""
    while quote.goodput_gpus:
        near = quote.offer.quotes(list(_neighbours(scenario, quote.purchase)))
        step = min(near, key=lambda other: other.price, default=quote)
        if not step.price < quote.price * (1 - 2 * _TIE):
            break
        quote = step
    return quote


def _neighbours(scenario: Scenario, purchase: Purchase) -> Iterator[tuple[int, Sequence[int]]]:
    trays, crews, asked = purchase.stock_trays, purchase.crews, scenario.repair.left_to_plan
    for step in (-1, 1):
        if "repair.stock.trays" in asked and trays + step >= 0:
            yield trays + step, crews
        for phase, count in enumerate(crews):
            if "repair.crews" in asked and count + step >= 1:
                yield trays, (*crews[:phase], count + step, *crews[phase + 1 :])

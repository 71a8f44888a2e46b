"""Branch and bound over stock and crews, for the least yearly cost per GPU of goodput.

More stock or crews never cost less, and are taken never to lower goodput; docs/planning.md has the
exceptions. So no purchase in a box of them beats the cost of its lowest corner over the goodput of
its highest. That assumes no single peak, but near the least cost, which is flat, it would try every
tray of a large stock. So boxes are halved only until they are narrow, and each offer that still has
one then descends from its best corner. A corner is solved only if its box's bound depends on it:
until then, a solved point with more stock or crews stands in for it.

Phases share the stock, but each has its own crews. A ratio of sums does not separate by phase, but
the *surplus* at a given price, price × goodput − cost, does: a purchase beats that price exactly if
its surplus is positive (Dinkelbach's method for fractional programs). The work therefore grows with
the number of phases, and not with the number of their combinations.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from strategies.scenario.schema import Scenario
from strategies.search.plans.offers import Offer, Quote
from strategies.search.plans.purchase import Purchase

_TIE = 1e-11
"""Prices that differ by less than this share of themselves are equal."""
NARROW = 2e-4
"""Cost has a dip for each whole reserve, so a narrow box must be small beside their spacing."""
_SMALL_STOCK = 128
"""Where fewer trays than this would never run out, boxes are halved down to single purchases."""
_NEARBY = 6
"""The grid of the model of late parts moves in whole points. That leaves small steps in goodput,
which can end a descent a few trays early, so this many more and fewer are tried."""
_CREWS_FIRST = 1 / 3
"""Crews are halved until they leave this share of the doubt that the stock does. Crews that are
ruled out early need not be solved at the many stocks which follow."""
_ROUGH_STEPS = 8
"""A search with wider boxes than `NARROW` takes no more steps of stock than this to cross one."""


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
    narrow: float = NARROW,
) -> Quote:
    """The quote with the cheapest goodput, over the offers and whatever the scenario leaves open.

    Ties go to the smaller bill, and then to the earlier offer. `tell` hears how many of the
    search's steps are done, and how many there are. A box is narrow if the ends of its stock differ
    in cost by less than that share of the cluster's own.
    """
    queue: list[tuple[float, int, list[_Box]]] = []
    leaders: dict[int, Quote] = {}
    unsplit: dict[int, list[_Box]] = defaultdict(list)
    steps = 3 * len(offers)  # Each offer is weighed whole, narrowed down, and perhaps descended.
    widths = [_narrow_width(offer, narrow) for offer in offers]

    def note(index: int, boxes: list[_Box]) -> Quote:
        """Note the best of what is solved in some boxes, and return the best quote so far."""
        for corner in filter(None, (_best_corner(offers[index], box) for box in boxes)):
            leaders[index] = _better(leaders.get(index, corner), corner)
        return reduce(_better, leaders.values())

    def weigh(index: int, boxes: list[_Box]) -> tuple[Quote, list[_Box]]:
        """Solve the corners that set the boxes' bounds. Returns the leader and what may beat it."""
        offer = offers[index]
        while (leader := note(index, boxes)).goodput_gpus:
            boxes = [kept for box in boxes if (kept := _pruned(offer, box, leader))]
            if not (points := [p for box in boxes for p in _next_point(offer, box, leader.price)]):
                break
            offer.solve(points)
        return leader, boxes

    def put_off(index: int, boxes: list[_Box]) -> None:
        if boxes:
            heapq.heappush(queue, (min(_bound(offers[index], box) for box in boxes), index, boxes))

    for index, offer in enumerate(offers):
        if tell:
            tell(index, steps)
        whole = _whole(scenario, offer)
        offer.quotes([(whole.stock.most, [span.most for (span,) in whole.crews])])
        leader = note(index, [whole])
        put_off(index, [whole])
    while queue and leader.goodput_gpus:
        if tell:
            tell(2 * len(offers) - len(queue), steps)
        _, index, boxes = heapq.heappop(queue)
        (leader, boxes), parts = weigh(index, boxes), []
        for box in boxes:
            parts += (halves := _split(offers[index], box, leader.price, widths[index]))
            if not halves:
                unsplit[index].append(box)
        leader, parts = weigh(index, parts)
        put_off(index, parts)

    def may_win(index: int) -> bool:
        return any(_pruned(offers[index], box, leader) for box in unsplit[index])

    def hardly_better(index: int) -> bool:
        """Whether an offer cannot beat the leader by more than a rough search may miss anyway."""
        bound = min(_bound(offers[index], box) for box in unsplit[index])
        return bound > leader.price * (1 - narrow)

    # The most promising offer descends first, since its result may rule out the others.
    finalists = sorted(filter(may_win, unsplit), key=lambda index: leaders[index].price)
    for done, index in enumerate(finalists):
        if tell:
            tell(steps - len(finalists) + done, steps)
        if may_win(index) and not (done and narrow > NARROW and hardly_better(index)):
            finest = widths[index] // _ROUGH_STEPS if narrow > NARROW else 1
            bottom = _descend(scenario, leaders[index], widths[index] // 2, max(finest, 1))
            leader = _better(leader, bottom)
    if narrow <= NARROW and widths[offers.index(leader.offer)]:
        leader = _look_around(scenario, leader)
    # Other commands choose the layout afresh for this purchase, and must find the same one.
    bought = leader.purchase
    peers = (offers[index] for index in finalists if offers[index].hours == bought.hours)
    same = (offer.quotes([(bought.stock_trays, bought.crews)])[0] for offer in peers)
    return reduce(_better, same, leader)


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

    Goodput is that of a span's most, or a bound on it. `paid` says how much of it is paid for.
    """
    terms = [
        [
            _Term(
                share * offer.crew_cost * paid(span),
                share * offer.most_goodput(phase, span.most, box.stock.most),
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


def _solved_part(offer: Offer, box: _Box) -> _Box:
    """The box with only those spans of crews whose highest corner has been solved."""
    crews = (
        tuple(span for span in spans if offer.has_solved(phase, span.most, box.stock.most))
        for phase, spans in enumerate(box.crews)
    )
    return replace(box, crews=tuple(crews))


def _next_point(offer: Offer, box: _Box, price: float) -> list[tuple[int, int, int]]:
    """A corner that sets the box's bound and is not yet solved, if any, from the longest phase."""
    points = []
    for phase, (spans, own) in enumerate(zip(box.crews, _terms(offer, box, min)[1], strict=True)):
        _, span = max(zip(own, spans, strict=True), key=lambda pair: pair[0].surplus(price))
        points.append((phase, span.most, box.stock.most))
    points.sort(key=lambda point: -offer.shares[point[0]])
    return [point for point in points if not offer.has_solved(*point)][:1]


def _best_corner(offer: Offer, box: _Box) -> Quote | None:
    """The best of the box's purchases that have been solved."""
    if not all((box := _solved_part(offer, box)).crews):
        return None
    fixed, terms = _terms(offer, box, max)
    chosen = zip(box.crews, terms, _least_ratio(fixed, terms)[1], strict=True)
    crews = [spans[own.index(term)].most for spans, own, term in chosen]
    return offer.quotes([(box.stock.most, crews)])[0]


def _pruned(offer: Offer, box: _Box, leader: Quote) -> _Box | None:
    """The box without the crews that cannot beat the leader; None if nothing in it can."""
    fixed, terms = _terms(offer, box, min)
    wins_ties = fixed + sum(own[0].cost for own in terms) <= leader.yearly_cost
    price = leader.price * (1 + _TIE if wins_ties else 1 - _TIE)
    richest = [max(term.surplus(price) for term in own) for own in terms]
    if not (slack := sum(richest) - fixed) >= 0:
        return None
    crews = (
        tuple(s for s, term in zip(spans, own, strict=True) if term.surplus(price) >= most - slack)
        for spans, own, most in zip(box.crews, terms, richest, strict=True)
    )
    return replace(box, crews=tuple(crews))


def _split(offer: Offer, box: _Box, price: float, narrow_width: int) -> list[_Box]:
    """Halve whichever spans leave the most money in doubt. A narrow box has no parts.

    A span of crews is in doubt by as much as its bound exceeds the best solved crews of its phase.
    """
    in_stock = offer.tray_cost * box.stock.width
    (_, bounds), (_, solved) = _terms(offer, box, min), _terms(offer, _solved_part(offer, box), max)

    def parts(phase: int, span: _Span, bound: _Term) -> tuple[_Span, ...]:
        in_doubt = bound.surplus(price) - max(term.surplus(price) for term in solved[phase])
        if not span.width or max(in_doubt, 0) < in_stock * _CREWS_FIRST:
            return (span,)
        # Far fewer crews are wanted than there are blocks, so the cut starts low and doubles.
        return span.halves(2 * max(span.least, math.ceil(offer.crews_wanted(phase))))

    crews = tuple(
        tuple(part for pair in zip(spans, own, strict=True) for part in parts(phase, *pair))
        for phase, (spans, own) in enumerate(zip(box.crews, bounds, strict=True))
    )
    if crews != box.crews:
        return [replace(box, crews=crews)]
    if box.stock.width <= narrow_width:
        return []
    return [replace(box, stock=half) for half in box.stock.halves()]


def _narrow_width(offer: Offer, share: float) -> int:
    """The widest span of stock that is not halved. It is 0 where the stock can only be small."""
    if not (
        offer.layout.zone.inputs.stock and offer.tray_cost and offer.most_stock >= _SMALL_STOCK
    ):
        return 0
    return min(int(share * offer.fixed_cost / offer.tray_cost), offer.most_stock // 8)


def _descend(scenario: Scenario, quote: Quote, stock_stride: int, finest: int = 1) -> Quote:
    """Change one open amount at a time, until no step of one crew or `finest` trays is cheaper."""
    asked, strides = scenario.repair.left_to_plan, dict[int | None, int]()
    if "repair.crews" in asked:
        strides |= {phase: crews // 4 for phase, crews in enumerate(quote.purchase.crews)}
    if "repair.stock.trays" in asked:
        strides[None] = stock_stride
    units = {phase: finest if phase is None else 1 for phase in strides}
    while True:
        start = quote
        for phase, unit in units.items():
            quote = _along(quote, phase, max(strides[phase] // unit, 1), unit)
        if quote is start:
            return quote
        strides = units


def _look_around(scenario: Scenario, quote: Quote) -> Quote:
    """Descend again from any nearby stock that is cheaper, until none is."""
    while "repair.stock.trays" in scenario.repair.left_to_plan:
        trays, crews = quote.purchase.stock_trays, quote.purchase.crews
        levels = range(max(trays - _NEARBY, 0), trays + _NEARBY + 1)
        least = min(quote.offer.quotes([(n, crews) for n in levels]), key=lambda q: q.price)
        if not least.price < quote.price * (1 - 2 * _TIE):
            break
        quote = _descend(scenario, least, 1)
    return quote


def _along(quote: Quote, phase: int | None, stride: int, unit: int) -> Quote:
    """Descend along one phase's crews or the stock, in units. Steps double until one fails."""
    growth = 2
    while stride:
        for trays, crews in _steps(quote.purchase, phase, stride * unit):
            # A single step is always solved, so that none is cheaper even where more gives less.
            if stride > 1 and quote.offer.least_price(trays, crews) >= quote.price:
                continue
            (other,) = quote.offer.quotes([(trays, crews)])
            if other.price < quote.price * (1 - 2 * _TIE):
                quote, stride = other, stride * growth
                break
        else:
            stride, growth = stride // 2, 1
    return quote


def _steps(start: Purchase, phase: int | None, stride: int) -> Iterator[tuple[int, Sequence[int]]]:
    """The stock and the crews with `stride` less and more of a phase's crews, or of the stock.

    No step takes away over half of the crews, since a swamped queue is slow to solve.
    """
    trays, crews = start.stock_trays, start.crews
    for step in (-stride, stride):
        if phase is None:
            yield max(trays + step, 0), crews
        else:
            changed = max(crews[phase] + step, math.ceil(crews[phase] / 2))
            yield trays, (*crews[:phase], changed, *crews[phase + 1 :])

"""Dated payments that grow with a price index, in full or within a yearly floor and cap."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from risk.config.extrapolation import FLAT_ZERO
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing
from risk.market.curve import Curve
from risk.market.inflation import IndexPath
from risk.market.naming import is_swap_curve
from risk.market.price_indices import find_price_index, is_unnamed, price_indices, usual_price_index
from risk.market.risk_factors import RATES
from risk.market.snapshot import Snapshot
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.coupons import bond_dates
from risk.pricing.engines.indexation import DERIVED, nominal_curves, note_implied_inflation
from risk.pricing.engines.limited_indexation import Collar, IndexPeriods, LimitedPayments, LimitedPayoffs
from risk.pricing.engines.spreads import security_batch
from risk.pricing.flows import Flows, PricedBatch, PricingContext, projected
from risk.pricing.mapping import Mapper, NotInMarket
from risk.pricing.product import register
from risk.pricing.products.cashflow import EXTRAPOLATION, Cashflow, extrapolation_of, payments
from risk.pricing.products.term_index import INDEX
from risk.pricing.terms import NONE, Changes, Terms, When, alike

_NOT_LINKED = re.compile("(?i)|none|no|nominal|fixed|flat|level|-")
_PAYMENTS_AT_ONCE = 192  # in one payoff. Each payoff needs its own copy of the index on every anniversary


def _limit(name: str, side: str) -> Column:
    valid = (-20, 50, f"{name} is {{0:g}}. Give percent a year, such as 5.")
    return Column(name, "number", f"Of a linked cashflow: its {side} rise, in percent a year.", valid=valid)


FLOOR, CAP = _limit("inflation_floor", "least"), _limit("inflation_cap", "greatest")
VOL = Column(
    "inflation_vol",
    "number",
    "Of a cashflow with a floor or a cap: the standard deviation of a year's inflation, in bp.",
    unit="bp",
    valid=(0, 1000, "inflation_vol is {0:g}. Give bp, such as 150 for 1.5%."),
)


def _is_limited(terms: Terms) -> Mask:
    return ~np.isnan(terms.inflation_floor) | ~np.isnan(terms.inflation_cap)


class _Curves(NamedTuple):
    """A row's index, as a place in `price_indices()`, and the curves that project and discount it."""

    price_index: int
    projection: str
    discount: str


def _find_curves(mapper: Mapper, named: str, currency: str, curve: str) -> _Curves:
    """Choose a row's index and curves.

    A row that is discounted on a government curve is projected on real yields, and one on a swap curve is
    projected on inflation swaps, where the market has both.
    """
    market, index = mapper.market, find_price_index(named)
    if not index and not is_unnamed(named):
        known = listing(["inflation", *(each.name for each in price_indices())])
        raise InputError(f"its index is {named!r}, which is no known price index. Use one of: {known}.")
    curve = next((name for name in market.curves if name.lower() == curve.lower()), curve)
    kind = market.curves[curve].kind if curve in market.curves else ""
    currency = currency.upper() or market.currencies.get(curve) or (index.currency if index else "")
    currency = currency or mapper.default_currency()
    usual = usual_price_index(currency)
    index = index or find_price_index(f"{currency}{named}") or usual
    if index and index.currency != currency:
        raise InputError(
            f"it is in {currency}, but {index.name} is an index of {index.currency}. Change one."
        )
    place = price_indices().index(index) if index else NONE
    if kind in ("real", "inflation"):
        discount = mapper.curve("", currency, "nominal") if kind == "inflation" else ""
        return _Curves(place, mapper.curve(curve, currency, kind), discount)

    of_swaps = market.default_curves(currency, "inflation")
    of_swaps = [name for name in of_swaps if (find_price_index(name) or usual) is index]
    has_real = index is usual and bool(market.default_curves(currency, "real"))
    if not of_swaps and not has_real:
        name = index.name if index else "inflation"
        real = (
            f"a {currency} real-yield curve" if index is usual else "a real curve, named in the curve column"
        )
        raise NotInMarket(f"nothing projects {name}. Add a curve of its swaps named {name}, or {real}.")
    only_real = has_real and not curve and not market.default_curves(currency, "nominal")
    discount = "" if only_real else mapper.curve(curve, currency, "nominal")
    if not has_real or (of_swaps and discount and is_swap_curve(discount, market.curves[discount])):
        return _Curves(place, mapper.curve(of_swaps[0], currency, "inflation"), discount)
    return _Curves(place, mapper.curve("", currency, "real"), discount)


@dataclass(frozen=True)
class _BatchCurves:
    """The curves and the price index that a batch shares, with flows on those curves."""

    terms: Terms
    snapshot: Snapshot
    labels: Sequence[str]

    def name(self, term: str) -> str:
        code = getattr(self.terms, term)[0]
        return "" if code == NONE else self.labels[code]

    def curve(self, term: str) -> Curve:
        return self.snapshot.curves[self.name(term)].extended(extrapolation_of(self.terms))

    @cached_property
    def path(self) -> IndexPath:
        index = None if (place := self.terms.price_index[0]) == NONE else price_indices()[place]
        return IndexPath(self.snapshot, index, self.name("index_curve"), self.name("nominal_curve"))

    def so_far(self, start: Ints, days: Ints) -> Floats:
        """The index on each day, or today if that is earlier, over the index on its start."""
        return self.path.growth(start, np.minimum(days, self.snapshot.day))

    def plain(self, term: str, owner: Ints, pay: Ints, extrapolation: str = "") -> Flows:
        """Payments of 1 on one of the curves."""
        own = extrapolation or extrapolation_of(self.terms)
        return payments(self.snapshot, self.name(term), own, owner, pay)

    def indexed(self, owner: Ints, pay: Ints) -> Flows:
        """Payments of 1 that grow with the index from today."""
        if (curve := self.curve("index_curve")).kind == "real":
            return self.plain("index_curve", owner, pay)
        today = np.full(len(pay), self.snapshot.day)
        paid = self.plain("nominal_curve", owner, pay)
        return projected(
            paid, np.minimum(today, pay), pay, curve, self.path.index.name if self.path.index else ""
        )

    @cached_property
    def only_nominal_has_ufr(self) -> bool:
        """Whether the nominal curve converges to an ultimate forward rate (UFR) and the real one does not.

        The ratio of the two would then be no forecast of inflation. So inflation is implied from flat zero
        rates on both.
        """
        if self.terms.nominal_curve[0] == NONE or self.curve("index_curve").kind != "real":
            return False
        real, nominal = (self.curve(term).extrapolation for term in ("index_curve", "nominal_curve"))
        return bool(nominal and nominal.is_smith_wilson and not (real and real.is_smith_wilson))


def _schedules(terms: Terms, start: Ints, pay: Ints, rows: Ints) -> Iterator[tuple[Ints, IndexPeriods]]:
    """Group some rows by their start and their limits, and give each group's periods of indexation."""
    limits = np.array([terms.inflation_floor / 100, terms.inflation_cap / 100, terms.inflation_vol / 1e4])
    for same in (rows[group] for group in alike(start[rows], *limits[:, rows])):
        for some in np.array_split(same, -(-len(same) // _PAYMENTS_AT_ONCE)):
            yield some, IndexPeriods.of(Collar(*limits[:, some[0]]), int(start[some[0]]), pay[some])


def _by_formula(
    curves: _BatchCurves, context: PricingContext, start: Ints, pay: Ints, rows: Ints, resolved: Changes
) -> PricedBatch:
    """Value payments by the formula in `limited_indexation.py`.

    Each payment is represented by a fully indexed flow with the same value today. A payoff then adds the
    difference between the formula and that flow in each scenario.
    """
    terms = curves.terms
    ratios, worth = np.ones(len(terms)), np.zeros(len(terms))
    groups, sums, first = [], [], 0
    for some, schedule in _schedules(terms, start, pay, rows):
        days = schedule.days
        places, levels = first + np.arange(len(days)), curves.so_far(np.full(len(days), days[0]), days)
        indexed = curves.indexed(places, days).times(levels)
        flat = str(FLAT_ZERO) if curves.only_nominal_has_ufr else ""
        plain = curves.plain("nominal_curve", places + len(days), days, flat)
        discount = curves.plain("discounted_on", first + 2 * len(days) + np.arange(len(some)), pay[some])
        growth = schedule.growth((indexed.value / plain.value)[:, None], context.day)[:, 0]
        worth[some] = discount.value * growth
        ratios[some] = np.where(days[0] < context.day, schedule.accreted(levels, context.day), 1.0)
        groups.append((some, schedule, indexed.value[-len(some) :]))
        sums += [indexed, plain, discount]
        first += 2 * len(days) + len(some)

    unit = curves.indexed(rows, pay[rows]).worth((worth / ratios)[rows])
    batch = _indexed_batch(terms, context, unit, ratios, resolved)
    values, parts = batch.flows[0].totals(len(terms)), []
    for some, schedule, indexed_today in groups:
        sum_owner = np.concatenate([np.full(len(schedule.anniversaries), some[0]), some] * 2 + [some])
        amounts = values[some] / worth[some], values[some] / indexed_today
        parts.append(LimitedPayments(some, sum_owner, schedule, context.day, *amounts))
    payoff = LimitedPayoffs(rows, np.concatenate([part.sum_owner for part in parts]), parts)
    return replace(batch, payoff=payoff, payoff_flows=sums)


def _indexed_batch(
    terms: Terms, context: PricingContext, unit: Flows, ratios: Floats, resolved: Changes
) -> PricedBatch:
    """The batch of indexed flows. As for a linker, price and yield are per 100 of the accreted amount."""
    resolved = resolved | {"index_ratio": ratios, "indexed_on": context.day}
    accreted = terms.replace(size=terms.size * ratios)
    return security_batch(accreted, context, [unit], np.zeros(len(terms)), resolved)


@register
class LinkedCashflow(Cashflow):
    """A payment that grows with `index`. `notional` is in the money of `start`, by default the book's date.

    `index_curve` projects the index. If it is a real curve, inflation is implied between it and
    `nominal_curve`. A payment that is `discounted_on` that nominal curve is simply a real zero-coupon bond. A
    payment on any other curve, with a floor or a cap, or with a later start is valued `by_formula`.
    """

    columns = (*Cashflow.columns, c.START, INDEX, FLOOR, CAP, VOL)
    derived: ClassVar = {**DERIVED, "index_curve": NONE, "discounted_on": NONE, "by_formula": False}
    identity = (*Cashflow.identity, "price_index", FLOOR.name, CAP.name, VOL.name)
    prices = ("indexation", "a price index", "an index other than the overnight rate")
    batch_by = (EXTRAPOLATION.name, "price_index", "index_curve", "discounted_on", "by_formula")

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows that name an index or a limit."""
        named = cells.each(INDEX.name, lambda text: not _NOT_LINKED.fullmatch(text))
        return named | cells.filled(FLOOR.name) | cells.filled(CAP.name)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check the limits and their volatility. An empty start becomes a tenor of zero: the book's date."""
        flag, limited = cells.problems.flag, _is_limited(terms)
        cause = (
            "a floor or a cap on inflation is an option, and inflation_vol is empty. Give the standard "
            "deviation of a year's inflation in bp, such as 150."
        )
        flag(terms, limited & np.isnan(terms.inflation_vol), cause)
        cause = "inflation_vol is {:g} bp. Write 150 for 1.5%, or 0 for no volatility."
        flag(terms, (terms.inflation_vol > 0) & (terms.inflation_vol < 10), cause, terms.inflation_vol)
        cause = "inflation_cap is {:g}%. Limits are in percent: write 5 for 5%."
        flag(terms, (terms.inflation_cap > 0) & (terms.inflation_cap < 0.2), cause, terms.inflation_cap)
        flag(terms, terms.inflation_floor > terms.inflation_cap, "the floor is above the cap. Swap them.")
        said_not = cells.each(INDEX.name, lambda text: bool(text and _NOT_LINKED.fullmatch(text)))[terms.row]
        flag(terms, said_not, "it has a limit on inflation, but its index says that it is not linked.")
        start = terms.start
        return Cashflow.parse(terms, cells) | {
            "start": When(start.day, np.where(start.given, start.months, 0), start.days)
        }

    @staticmethod
    def find_curve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the projection and discount curves.

        `curve` is set to the real curve if the row needs no other. A copy of the row that names its `curve`
        then finds the same curves again.
        """
        found: list[_Curves] = []
        case = np.full(len(terms), NONE)
        keys = INDEX.name, "currency", "curve"

        def projection(named: str, currency: str, curve: str) -> str:
            return _find_curves(mapper, named, currency, curve).projection

        index_curve = mapper.each(terms, projection, *keys)
        texts = [mapper.cells.distinct(key) for key in keys]
        for rows in alike(*(codes[terms.row] for codes, _ in texts)):
            if index_curve[rows[0]] != NONE:
                case[rows], row = len(found), terms.row[rows[0]]
                found.append(_find_curves(mapper, *(values[codes[row]] for codes, values in texts)))
        discount = np.array([*(mapper.code(f.discount) if f.discount else NONE for f in found), NONE])[case]
        is_real = np.array([*(mapper.market.curves[f.projection].kind == "real" for f in found), False])[case]
        nominal = np.where(is_real, nominal_curves(terms, mapper, index_curve), discount)
        discount = np.where(discount == NONE, nominal, discount)
        named = mapper.cells.each("curve", str.lower)[terms.row]
        as_named = named == np.array([*(f.projection.lower() for f in found), ""])[case]
        return {
            "curve": np.where(as_named | (is_real & (discount == nominal)), index_curve, discount),
            "price_index": np.array([*(each.price_index for each in found), NONE])[case],
            "index_curve": index_curve,
            "nominal_curve": nominal,
            "discounted_on": discount,
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Choose the payments that need the formula, and load each payment on the curves that it uses."""
        today, by_formula = mapper.snapshot.day, np.zeros(len(terms), dtype=bool)
        start = np.where(terms.start.is_tenor, terms.start.counted_from(mapper.book_day), terms.start.day)
        reads_nominal = by_formula.copy()
        for rows in alike(terms.extrapolation, terms.price_index, terms.index_curve, terms.discounted_on):
            if (own := terms[rows]).index_curve[0] == NONE:
                continue
            curves = _BatchCurves(own, mapper.snapshot, mapper.labels)
            by_formula[rows] = _is_limited(own) | (start[rows] > today) | curves.only_nominal_has_ufr
            by_formula[rows] |= own.discounted_on != own.nominal_curve
            reads_nominal[rows] = by_formula[rows] | (curves.curve("index_curve").kind == "inflation")
            note_implied_inflation(own, mapper, curves.path, start[rows], np.zeros(len(rows), dtype=bool))
        cause = "it needs a nominal curve beside the real one, to imply inflation. Add one."
        mapper.lacking.flag(terms, by_formula & (terms.nominal_curve == NONE), cause)
        for codes in (terms.index_curve, np.where(reads_nominal, terms.nominal_curve, NONE)):
            mapper.load(terms, RATES, np.where(codes == terms.curve, NONE, codes))
        text = "With each year's inflation independent, at a stated volatility that no scenario moves"
        mapper.assume(terms, _is_limited(terms), text)
        return Cashflow.resolve(terms, mapper) | {"by_formula": by_formula}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The amount as it has accreted so far, which then grows as the curves imply."""
        start, maturity = bond_dates(terms, context.day)
        context.check_maturity(terms, start, maturity)
        unpaid = np.flatnonzero(maturity > context.since)
        curves = _BatchCurves(terms, context.snapshot, context.labels)
        resolved = {"start": start, "maturity": maturity}
        if terms.by_formula[0] and len(unpaid):
            return _by_formula(curves, context, start, maturity, unpaid, resolved)
        unit = curves.indexed(unpaid, maturity[unpaid])
        return _indexed_batch(terms, context, unit, curves.so_far(start, maturity), resolved)

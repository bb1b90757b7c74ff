"""Zero-coupon inflation swaps, which exchange (1 + rate) ** years for a price index's growth at maturity.

If the market has a curve of inflation swap quotes, it projects the index. Otherwise the index grows as the
real discount factor over the nominal one, and the nominal curve discounts. The inflation leg is then a real
zero-coupon bond.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, Remedy, listing
from risk.dates.daycounts import year_fractions
from risk.dates.days import NO_DAY, add_months
from risk.market.inflation import IndexPath
from risk.market.price_indices import (
    PriceIndex,
    find_price_index,
    is_unnamed,
    price_indices,
    usual_price_index,
)
from risk.market.risk_factors import RATES
from risk.pricing import columns as c
from risk.pricing.columns import BookCells
from risk.pricing.engines.indexation import (
    BASE_CPI,
    DERIVED,
    check_bases,
    index_path,
    index_ratios,
    note_implied_inflation,
    shift_indexation,
)
from risk.pricing.engines.swaps import convention_of
from risk.pricing.flows import Flows, PricedBatch, PricingContext, projected
from risk.pricing.mapping import Mapper, NotInMarket
from risk.pricing.product import Product, register
from risk.pricing.products.swap import sign_by_side
from risk.pricing.products.term_index import INDEX
from risk.pricing.terms import NONE, Changes, Terms, alike

_LONGEST_IMPLIED = 92  # days of past inflation that the curves may stand in for
_DAYS_A_MONTH = 365.25 / 12
_HOLIDAY_SLACK = 5  # days by which a holiday may have moved a date in a file


def _price_index(named: str, currency: str, curve: str, mapper: Mapper) -> PriceIndex:
    """The index that a row names, or else that of its curve or its currency."""
    index, currency = find_price_index(named), currency.upper()
    if not index and not is_unnamed(named):
        known = listing(each.name for each in price_indices())
        raise InputError(f"its index is {named!r}, which is no known price index. Use one of: {known}.")
    if not index:
        currency = currency or mapper.market.currencies.get(curve) or mapper.default_currency()
        index = (
            find_price_index(f"{currency}{named}") or find_price_index(curve) or usual_price_index(currency)
        )
    if not index:
        raise NotInMarket(f"the conventions of inflation swaps in {currency} are not known.")
    if currency not in ("", index.currency):
        raise InputError(
            f"it is in {currency}, but {index.name} is an index of {index.currency}. Change one."
        )
    return index


def _kind_of(named: str, mapper: Mapper) -> str:
    return next((h.kind for name, h in mapper.market.curves.items() if name.lower() == named.lower()), "")


def _projection(index: PriceIndex, named: str, mapper: Mapper) -> str:
    if (kind := _kind_of(named, mapper)) in ("real", "inflation"):
        return mapper.curve(named, index.currency, kind)
    usual = usual_price_index(index.currency)
    for name in mapper.market.default_curves(index.currency, "inflation"):
        if (find_price_index(name) or usual) is index:
            return mapper.curve(name, index.currency, "inflation")
    if index is not usual or not mapper.market.default_curves(index.currency, "real"):
        real = f", or a {index.currency} real-yield curve" if index is usual else ", or name a real curve"
        raise NotInMarket(
            f"nothing projects {index.name}. Add a curve of its swaps named {index.name}{real}."
        )
    return mapper.curve("", index.currency, "real")


def _years(terms: Terms, start: Ints, maturity: Ints) -> Floats:
    """The term over which the fixed rate compounds: whole months as twelfths, unless a day count is given."""
    months = np.rint((maturity - start) / _DAYS_A_MONTH).astype(np.int64)
    whole = np.abs(add_months(start, months) - maturity) <= _HOLIDAY_SLACK
    years = np.where(whole & (months > 0), months / 12, (maturity - start) / 365.25)
    if (rows := np.flatnonzero(terms.day_count != NONE)).size:
        a_year = (maturity - start)[rows] / years[rows]
        years[rows] = year_fractions(terms.day_count[rows], start[rows], maturity[rows], a_year)
    return years


def _index_growth(terms: Terms, path: IndexPath, first: Ints, days: Ints) -> Floats:
    """The index on `days` over its base. With no stated base, the base is the index on the days `first`."""
    ratios, based = np.empty(len(terms)), terms.indexed_on != NO_DAY
    ratios[based] = index_ratios(terms[based], path, days[based])
    ratios[~based] = path.growth(first[~based], days[~based])
    return ratios


def _inflation_leg(
    terms: Terms, context: PricingContext, path: IndexPath, paid: Flows, dates: tuple[Ints, Ints, int]
) -> list[Flows]:
    """The payments `paid`, grown with the index between two reference days.

    `dates` has each swap's first and last reference day, and then the reference day of a swap that starts at
    spot. A payment is *open* if its last index figure is not yet known, and *forward* if its first is not.
    """
    first, last, spot = dates[0][paid.owner], dates[1][paid.owner], dates[2]
    today, curve = context.day, context.curve
    terms = terms[paid.owner]
    settled = max(path.known_through, today, spot)
    is_open, forward = last > settled, first > settled
    origin = spot if curve.kind == "inflation" else today
    so_far = np.where(forward, 1.0, _index_growth(terms, path, first, np.where(is_open, origin, last)))

    def part(rows: Mask) -> Flows:
        return replace(paid, owner=paid.owner[rows], value=(paid.value * so_far)[rows], pay=paid.pay[rows])

    name = price_indices()[terms.price_index[0]].name
    if curve.kind == "inflation":
        # The curve's time counts from the reference day of a spot swap, so dates are shifted by the lag.
        start, end = (np.where(forward, first, spot) + today - spot, last + today - spot)
        return [part(~is_open), projected(part(is_open), start[is_open], end[is_open], curve, name)]

    nominal = context.snapshot.curves[paid.curve]
    start = np.where(forward, first, today)
    growth = curve.discount(last) / curve.discount(start) * nominal.discount(start) / nominal.discount(last)
    so_far = np.where(is_open, so_far * growth, so_far)
    # A flow moves like P(start) / P(end) * D(pay). With a known base it is a real bond due on `last`, which
    # is then discounted from there to its payment at nominal rates.
    rows = is_open & ~forward
    based = replace(
        part(rows),
        curve=curve.name,
        pay=last[rows],
        projection=nominal.name,
        start=paid.pay[rows],
        end=last[rows],
    )
    # Before its base is known, it is a nominal bond due on `first` that then grows at real rates. The days
    # from `last` to the payment are counted after `first`, since a flow has only one date on that curve.
    ahead = replace(
        part(forward),
        pay=(first + paid.pay - last)[forward],
        projection=curve.name,
        start=last[forward],
        end=first[forward],
    )
    return [part(~is_open), replace(based, index=name), replace(ahead, index=name)]


@register
class InflationSwap(Product):
    """A zero-coupon inflation swap. A positive size receives fixed and pays inflation.

    With a tenor and no fixed rate it is struck at par.
    """

    name = "inflation_swap"
    synonyms = r"^(zero coupon |zc )?(inflation|cpi|rpi|hicpx?t?)( linked| zero coupon| zc)* swaps?$|^zcii?s$"
    columns = (c.MATURITY, c.COUPON, c.START, c.DAY_COUNT, c.CALENDAR, c.SIDE, INDEX, BASE_CPI)
    derived: ClassVar = DERIVED
    identity = ("coupon", "price_index", "index_ratio")
    prices = ("indexation", "an index other than the overnight rate", "a price index")
    screened_as = "swap"
    curve_kind = "real"
    batch_by = ("calendar", "price_index", "nominal_curve")
    has_side = True
    shift_dates = staticmethod(shift_indexation)

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Clear the day count 1/1, which confirmations write for whole years. That is the default."""
        if "day_count" in frame:
            frame = c.with_cells(frame, "day_count", rows & frame["day_count"].eq("1/1").to_numpy(bool), None)
        return frame, []

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Refuse a payment frequency, and require the start of a swap that has a maturity date or a base."""
        cause = "an inflation swap pays once. Clear the frequency. Year-on-year swaps are not priced."
        cells.problems.flag(terms, cells.numbers("frequency")[terms.row] > 0, cause)
        cause = "start is empty. Give the date from which the fixed rate compounds and the index grows."
        needs_start = (terms.maturity.day != NO_DAY) | ~np.isnan(terms.base_cpi)
        cells.problems.flag(terms, needs_start & (terms.start.day == NO_DAY), cause)
        return sign_by_side(terms, cells)

    @staticmethod
    def find_curve(terms: Terms, mapper: Mapper) -> Changes:
        """Its `curve` projects the index. If the row names a nominal curve, that one discounts."""
        known = price_indices()

        def index(named: str, currency: str, curve: str) -> str:
            return _price_index(named, currency, curve, mapper).name

        def discount(curve: int, named: str) -> str | None:
            name = mapper.labels[curve]
            history, currency = mapper.market.curves[name], mapper.market.currencies[name]
            if named and _kind_of(named, mapper) not in ("real", "inflation"):
                return mapper.curve(named, currency, "swap")
            return mapper.curve("", currency, "swap" if history.kind == "inflation" else "nominal")

        names = mapper.each(terms, index, INDEX.name, "currency", "curve")
        places = {each.name: place for place, each in enumerate(known)}
        indices = np.array([*(places.get(label, NONE) for label in mapper.labels), NONE])[names]
        curves = mapper.each(
            terms,
            lambda at, named: _projection(known[at], named, mapper),
            indices,
            "curve",
            where=names != NONE,
        )
        nominal = mapper.each(terms, discount, curves, "curve", where=curves != NONE)
        mapper.load(terms, RATES, nominal)
        return {"curve": curves, "price_index": indices, "nominal_curve": nominal}

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """For each swap that has started, find how much its index has grown so far."""
        text = (
            "Inflation swaps with no side, which receive fixed and pay inflation if the notional is positive"
        )
        mapper.assume(terms, terms.side == NONE, text)
        today, placed = mapper.snapshot.day, (terms.curve != NONE) & (terms.nominal_curve != NONE)
        started = (
            placed & (terms.start.day != NO_DAY) & ((terms.start.day <= today) | ~np.isnan(terms.base_cpi))
        )
        ratios, bases, at = np.full(len(terms), np.nan), np.full(len(terms), np.nan), np.flatnonzero(started)
        groups = alike(terms.curve[at], terms.price_index[at], terms.nominal_curve[at])
        for rows in (at[group] for group in groups if len(group)):
            own, index = terms[rows], price_indices()[terms.price_index[rows[0]]]
            path, days = index_path(own, mapper.snapshot, mapper.labels), np.full(len(rows), today)
            first = index.swap_days(own.start.day)
            base = np.where(np.isnan(own.base_cpi), path.published(first), own.base_cpi)
            ratio = path.levels(days) / base
            mapper.refuse_for_want_of(
                own,
                np.isnan(ratio) & (own.start.day < today - _LONGEST_IMPLIED),
                f"it has started, and the market has no history of {index.name} since then.",
                Remedy("cpi", purpose="To give the CPI history"),
            )
            check_bases(own, mapper, ratio)
            note_implied_inflation(own, mapper, path, days, np.isnan(ratio) | (first < today))
            bases[rows] = np.where(np.isnan(ratio), np.nan, base)
            ratios[rows] = np.where(np.isnan(ratio), path.growth(first, days), ratio)
        return {"index_ratio": ratios, "base_cpi": bases, "indexed_on": np.where(started, today, NO_DAY)}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Both legs are paid at maturity, adjusted by modified following."""
        convention, index = convention_of(terms, context), price_indices()[terms.price_index[0]]
        spot = convention.spot(np.array([context.day]))
        start = np.where(terms.start.given, terms.start.counted_from(spot[0]), spot[0])
        maturity = terms.maturity.counted_from(start)
        context.check_maturity(terms, start, maturity)
        pay = convention.calendar.modified_following(maturity)
        live, coupon = np.flatnonzero(pay > context.since), terms.coupon.copy()
        resolved = {"coupon": coupon, "start": start, "maturity": maturity}
        if not len(live):
            return PricedBatch([], resolved, pay <= context.since)
        paid = context.on(terms.nominal_curve[0]).payments(live, pay[live])
        dates = index.swap_days(start), index.swap_days(maturity), int(index.swap_days(spot)[0])
        indexed = _inflation_leg(
            terms, context, index_path(terms, context.snapshot, context.labels), paid, dates
        )
        years = _years(terms, start, maturity)[live]
        growth = np.sum([flows.totals(len(terms)) for flows in indexed], axis=0)[live] / paid.value
        coupon[live] = np.where(np.isnan(coupon[live]), 100 * (growth ** (1 / years) - 1), coupon[live])
        flows = [part.times(-terms.size[part.owner]) for part in indexed if len(part.owner)]
        flows.append(paid.times(terms.size[live] * (1 + coupon[live] / 100) ** years))
        return PricedBatch(flows, resolved, pay <= context.since)

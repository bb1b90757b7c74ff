"""Inflation-linked bonds: their index ratios, and the floor at par under their principal."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import Remedy
from risk.dates.days import NO_DAY, split, to_day
from risk.market.inflation import IndexPath
from risk.market.price_indices import find_price_index, price_indices, usual_price_index
from risk.market.risk_factors import RATES
from risk.pricing import columns as c
from risk.pricing.columns import BookCells
from risk.pricing.engines.indexation import (
    BASE_CPI,
    DERIVED,
    check_bases,
    index_path,
    index_ratios,
    nominal_curves,
    note_implied_inflation,
    shift_indexation,
)
from risk.pricing.engines.spreads import at_spread
from risk.pricing.flows import Payoff, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.bond import CouponBond, schedule, value_bonds
from risk.pricing.products.term_index import INDEX
from risk.pricing.terms import NONE, Changes, Terms, alike

_DEEPEST_DEFLATION = 0.03  # a year. A floor that even this could not reach is left out of scenarios


@dataclass(frozen=True)
class ParFloors(Payoff):
    """The value of linkers' floors at par, beyond what their flows already hold.

    A linker repays the greater of par and its indexed principal. Its flows hold `redemption` times the
    indexed principal, so the payoff is the difference. The sums are the present values of the indexed
    principals on the real curve, and then those of par on the nominal curve. The index therefore grows at the
    inflation that the two curves imply in each scenario.
    """

    sign: Floats
    redemption: Floats

    def value(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """Zero today, and non-zero in a scenario that makes a floor start or stop binding."""
        indexed, par = np.split(sums, 2)
        return self.sign[:, None] * (np.maximum(indexed, par) - self.redemption[:, None] * indexed)


def _price_indices(terms: Terms, mapper: Mapper, curves: Ints) -> Ints:
    """The price index that each row names, or else its currency's.

    Other text is not refused, since a fund's file may put its benchmark in a column called Index.
    """
    found = np.full(len(terms), NONE)
    codes, texts = mapper.cells.distinct(INDEX.name)
    for rows in alike(codes[terms.row], curves):
        if curves[rows[0]] != NONE:
            currency = mapper.market.currencies[mapper.labels[curves[rows[0]]]]
            index = find_price_index(texts[codes[terms.row[rows[0]]]]) or usual_price_index(currency)
            if index and index.currency != currency:
                cause = f"it is in {currency}, but {index.name} is an index of {index.currency}. Change one."
                mapper.problems.add(terms.row[rows], cause)
            found[rows] = price_indices().index(index) if index else NONE
    return found


def _bases(terms: Terms, mapper: Mapper, path: IndexPath) -> Floats:
    """The base of each linker that states no index ratio: its own, or the index on its dated date."""
    wanted, index = np.isnan(terms.index_ratio), path.index
    base = np.where(np.isnan(terms.base_cpi), path.published(terms.start.day), terms.base_cpi)
    lacking = wanted & (np.isnan(base) | (path.known_through == NO_DAY))
    name = index.name if index else "its price index"
    cause = f"it has no index_ratio, and the market has no history of {name} that gives one. Give either."
    mapper.refuse_for_want_of(terms, lacking, cause, Remedy("cpi", purpose="To give the CPI history"))
    if index:
        cause = f"its index ratio follows the rules from before {index.bonds_since}. Give its index_ratio."
        old = (terms.start.day != NO_DAY) & (terms.start.day < to_day(index.bonds_since))
        mapper.lacking.flag(terms, wanted & ~lacking & old, cause)
        dated = wanted & ~lacking & np.isnan(terms.base_cpi) & (terms.maturity.day != NO_DAY)
        if index.dated_on_cycle and (rows := np.flatnonzero(dated)).size:
            off_cycle = split(terms.start.day[rows])[1] != split(terms.maturity.day[rows])[1]
            cause = "its start is no coupon date, and so not its dated date. Give that, or its base_cpi."
            mapper.lacking.flag(terms[rows], off_cycle, cause)
    return np.where(wanted, base, np.nan)


def _ratios(terms: Terms, path: IndexPath, days: Ints) -> Floats:
    """Index ratios, rounded as the issuer does where they follow from a base and published figures."""
    ratios = index_ratios(terms, path, days)
    official = ~np.isnan(terms.base_cpi + path.published(days))
    return np.where(official, path.index.rounded(ratios), ratios) if path.index else ratios


@register
class Linker(CouponBond):
    """A bond on the real curve, scaled by its index ratio. The nominal `floor_curve` values its floor."""

    name = "linker"
    columns = (*CouponBond.columns, c.usual_column("index_ratio", "number"), BASE_CPI, INDEX)
    derived: ClassVar = {"floor_curve": NONE, **DERIVED}
    prices = ("indexation",)
    curve_kind = "real"
    batch_by = ("price_index", "nominal_curve")
    is_sovereign = True
    shift_dates = staticmethod(shift_indexation)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check the index ratio, and then the bond's terms."""
        cause = (
            "a linker needs its index_ratio: today's price index over its base, such as 1.18. With a CPI "
            "history, its base_cpi or its dated date as start will do."
        )
        from_base = np.isnan(terms.index_ratio) & (~np.isnan(terms.base_cpi) | (terms.start.day != NO_DAY))
        cells.problems.flag(terms, ~((terms.index_ratio > 0.2) & (terms.index_ratio < 20) | from_base), cause)
        return CouponBond.parse(terms, cells)

    @staticmethod
    def find_curve(terms: Terms, mapper: Mapper) -> Changes:
        """Find the curves, the price index, and the index ratio on the day of the price.

        The ratio is found this early because it is needed to turn a market value into a price.
        """
        curves, today = mapper.usual_curves(terms), mapper.snapshot.day
        dated = np.where(terms.priced_on.given, terms.priced_on.counted_from(today), mapper.book_day)
        changes = {
            "curve": curves,
            "price_index": _price_indices(terms, mapper, curves),
            "nominal_curve": nominal_curves(terms, mapper, curves),
            "indexed_on": np.minimum(dated, today),
            "index_ratio": terms.index_ratio.copy(),
            "base_cpi": np.full(len(terms), np.nan),
        }
        placed = terms.replace(**changes | {"base_cpi": terms.base_cpi})
        for rows in alike(curves, placed.price_index):
            if curves[rows[0]] != NONE:
                own = placed[rows]
                path = index_path(own, mapper.snapshot, mapper.labels)
                own = own.replace(base_cpi=_bases(own, mapper, path))
                ratios = _ratios(own, path, own.indexed_on)
                check_bases(own, mapper, ratios)
                note_implied_inflation(own, mapper, path, own.indexed_on, ~np.isnan(own.base_cpi))
                changes["base_cpi"][rows], changes["index_ratio"][rows] = own.base_cpi, ratios
        return changes

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Only a floor that could bind in a scenario loads on a nominal curve. Other linkers stay linear."""
        day = mapper.snapshot.day
        years = np.maximum(terms.maturity.counted_from(day) - day, 0) / 365
        in_reach = terms.floored & (np.log(terms.index_ratio) < _DEEPEST_DEFLATION * (years + 1))
        floor_curve = np.where(in_reach, terms.nominal_curve, NONE)
        mapper.load(terms, RATES, floor_curve)
        mapper.assume(
            terms,
            terms.floored & (terms.index_ratio < 1) & (floor_curve == NONE),
            "With no nominal curve to imply inflation, the floor at par binds at today's index ratio",
        )
        return CouponBond.resolve(terms, mapper) | {"floor_curve": floor_curve}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:  # type: ignore[override]
        """A bond whose redemption includes today's floor, and a payoff for the floor in scenarios."""
        _, maturity, coupons = dates = schedule(terms, context)
        repaid, each = maturity.copy(), np.arange(len(terms))
        np.maximum.at(repaid, coupons.owner, coupons.pay)
        path, last = index_path(terms, context.snapshot, context.labels), np.minimum(maturity, context.day)
        indexed_terms, terms = terms, terms.replace(index_ratio=_ratios(terms, path, last))
        # Without a nominal curve, the index stays where it is.
        has_curve = terms.floor_curve != NONE
        nominal = context.on(terms.floor_curve.max()) if has_curve.any() else context
        real = context.payments(each, repaid).value
        par = np.where(has_curve, nominal.payments(each, repaid).value, real) / (terms.index_ratio * real)
        redemption = np.where(terms.floored, np.maximum(par, 1), 1.0)
        batch = value_bonds(
            terms.replace(size=terms.size * terms.index_ratio, redemption=redemption), context, dates
        )
        # A coupon that is already due keeps the ratio of its own date.
        if (due := np.flatnonzero(coupons.pay <= context.day)).size:
            owner, scale = coupons.owner[due], np.ones(len(coupons.owner))
            scale[due] = _ratios(indexed_terms[owner], path, coupons.end[due]) / terms.index_ratio[owner]
            batch = replace(batch, flows=[batch.flows[0].times(scale)])
        batch = replace(
            batch, resolved=batch.resolved | {"index_ratio": terms.index_ratio, "indexed_on": last}
        )
        rows = np.flatnonzero(has_curve & ~batch.matured)
        if not len(rows):
            return batch
        indexed, floor = (
            at_spread(
                on.payments(each[: len(rows)], repaid[rows]), batch.resolved["spread"][rows], context.day
            )
            for on in (context, nominal)
        )
        face = np.abs(terms.size[rows])
        return replace(
            batch,
            payoff=ParFloors(rows, np.tile(rows, 2), np.sign(terms.size[rows]), redemption[rows]),
            payoff_flows=[
                indexed.times(face * terms.index_ratio[rows]),
                floor.times(face).into(floor.owner + len(rows)),
            ],
            idle_curve="" if (redemption[rows] > 1).any() else floor.curve,
        )

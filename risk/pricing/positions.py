"""The view of a pricer's positions that other packages may use."""

from functools import cached_property
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.risk_factors import FX, KINDS, RATES, SPREAD, VOL, RiskFactor
from risk.pricing.credit.vocabulary import CLASSES, GRADES, RATINGS, SECTORS
from risk.pricing.engines.spreads import HIGHEST_USUAL_SPREAD
from risk.pricing.terms import NONE, cases, codes_in_use
from risk.pricing.valuation import Valuation


def _same_terms(one: Any, other: Any) -> Mask:
    """Where two columns of terms agree. They hold numbers, dates or schedules, and blanks agree."""
    one, other = (getattr(column, "day", column) for column in (one, other))
    if one.dtype == object:
        return np.asarray(one == other, dtype=bool)
    return np.abs(np.nan_to_num(one).astype(float) - np.nan_to_num(other)) < 1e-5


class PositionTable:
    """Arrays with an entry for each position of a pricer. Terms are as the market fixed them.

    Parameters
    ----------
    valuation : Valuation
        The pricer's own.

    Attributes
    ----------
    size : array
        Notional or quantity. A swap's is positive to receive fixed.
    coupon, spread : array
        In percent and in bp; NaN where there is none.
    quoted_price, clean_price : array
        The book's price and the model's, per 100; NaN where there is none.
    contract_face : array
        The face amount of one futures contract, which is the value of 100 points in its own currency; NaN for
        other positions.
    accrued : array
        Per 100; NaN where there is none.
    start, maturity, expiry : array of int
        Day numbers, and `NO_DAY` where there is none. A Bermudan expires on its last exercise date.
    has_known_payments : array of bool
        It has one fixed coupon, and no call or put before its last six months.
    matured, is_distressed : array of bool
        The positions that have nothing left to pay, and those whose spread is 3,000 bp or more.
    is_option, is_security, is_fixed_coupon, has_quantity, has_side, is_cash, is_banking : array of bool
        The traits of its `Product`.
    on_surface : array of bool
        It is an option that takes its volatility from a surface or the default, and not from its row or a
        series.
    priced_on : set of str
        The names of the curves that affect today's values. A curve that is read only for a linker's floor is
        omitted while that floor does not bind.
    """

    def __init__(self, valuation: Valuation) -> None:
        self._terms = terms = valuation.resolved
        self._labels, self._snapshot = valuation.book.labels, valuation.snapshot
        self._issuer_names, self._issuer_titles = valuation.book.issuer_names, valuation.book.issuer_titles
        self.accrued, self.contract_face = valuation.accrued, 100 * terms.point_value
        self.size, self.coupon, self.spread = terms.size, terms.coupon, terms.spread
        self.start, self.maturity = terms.start.day, terms.maturity.day
        self.expiry = np.maximum(terms.expiry.day, terms.last_exercise.day)
        self.has_known_payments = terms.trait("is_fixed_coupon") & ~terms.payments_vary
        self.quoted_price, self.clean_price = valuation.book.terms.price, valuation.clean_price
        self.matured, self.is_distressed = valuation.matured, terms.spread >= HIGHEST_USUAL_SPREAD
        self.is_option, self.is_security = terms.trait("is_option"), terms.trait("is_security")
        self.is_fixed_coupon, self.has_quantity = terms.trait("is_fixed_coupon"), terms.trait("has_quantity")
        self.has_side, self.is_cash = terms.trait("has_side"), terms.trait("is_cash")
        self.is_banking, self.on_surface = terms.trait("is_banking"), terms.on_surface
        self.priced_on = valuation.priced_on

    def __len__(self) -> int:
        return len(self.size)

    @cached_property
    def type(self) -> Floats:
        """The name of its product."""
        return self._terms.trait("name")

    @cached_property
    def curve(self) -> Floats:
        """The name of its own curve, or ""."""
        return np.array([*self._labels, ""])[self._terms.curve]

    @cached_property
    def fx(self) -> Floats:
        """The label of its own currency's FX rate, or "" in the reporting currency."""
        home = self._snapshot.currency
        return np.array([RiskFactor(FX, n).label if n != home else "" for n in self._labels], dtype=str)[
            self._terms.currency
        ]

    @cached_property
    def spread_factor(self) -> Floats:
        """The label of the first spread that it loads on, or ""."""
        factors = self._terms.loadings(SPREAD).factor
        return np.array([*self._labels, ""])[factors[:, 0] if factors.size else np.full(len(self), NONE)]

    @cached_property
    def class_drivers(self) -> set[str]:
        """The labels of the spreads that positions load on by their class, and not by naming them."""
        factors = self._terms.loadings(SPREAD).factor[~self._terms.names_series, :1]
        return {self._labels[code] for code in codes_in_use(factors)}

    @cached_property
    def credit_class(self) -> Floats:
        """Its credit class, such as "corporate", or "" if it has no issuer."""
        return np.array([*CLASSES, ""])[self._terms.credit_class]

    @cached_property
    def rating(self) -> Floats:
        """Its rating without notches, such as "BBB", or ""."""
        return np.array([*RATINGS, ""])[self._terms.credit_rating]

    @cached_property
    def grade(self) -> Floats:
        """Its grade, "IG" or "HY", or ""."""
        return np.array([*GRADES, ""])[self._terms.credit_grade]

    @cached_property
    def sector(self) -> Floats:
        """Its issuer's sector, such as "financial", or ""."""
        return np.array([*SECTORS, ""])[self._terms.credit_sector]

    @cached_property
    def issuer(self) -> Floats:
        """Its issuer's name, or ""."""
        return np.append(self._issuer_titles.to_numpy(object), "")[self._terms.named_issuer]

    @cached_property
    def holders(self) -> dict[str, Mask]:
        """The positions that load on each curve, by its name, and on each other kind of factor, by kind."""
        curves = self._terms.loadings(RATES).factor
        found = {self._labels[code]: (curves == code).any(axis=1) for code in codes_in_use(curves)}
        others = {name: self._terms.loadings(kind).held for name, kind in KINDS.items() if kind != RATES}
        return found | {name: rows for name, rows in others.items() if rows.any()}

    def holdings_of(self, units: "PositionTable") -> Floats:
        """Add up the positions that are the same instrument as each of some others.

        Parameters
        ----------
        units : PositionTable
            The instruments, on the same day.

        Returns
        -------
        array
            For each of them, the total size held.
        """
        known: dict[object, int] = {}
        ours, theirs = self._families(known), units._families(known)
        rows = np.flatnonzero(np.isin(self.maturity, units.maturity) & np.isin(ours, theirs))
        owners, places = np.nonzero(
            (units.maturity[:, None] == self.maturity[rows]) & (theirs[:, None] == ours[rows])
        )
        held, unit, day = self._terms[rows[places]], units._terms[owners], self._snapshot.day
        same = held.expiry.day == unit.expiry.day
        same &= self._issuer_keys[rows[places]] == units._issuer_keys[owners]
        same &= np.maximum(held.start.day, day) == np.maximum(unit.start.day, day)
        for code in codes_in_use(unit.product):
            for name in unit.products[code].identity:
                same &= _same_terms(getattr(held, name), getattr(unit, name)) | (unit.product != code)
        return np.bincount(owners[same], held.size[same], len(units)).astype(float)

    @cached_property
    def _issuer_keys(self) -> Floats:
        """A key for each borrower that is the same in every book, or "" if unknown or a government."""
        codes = np.where(self._terms.identified, self._terms.credit_issuer, NONE)
        return np.append(self._issuer_names.to_numpy(object), "")[codes]

    def _families(self, known: dict[object, int]) -> Ints:
        """Number each distinct pair of product and loadings. Books that share `known` share the numbers."""
        terms = self._terms
        loadings = [terms.loadings(kind) for kind in KINDS.values() if kind != VOL]
        case, example = cases(terms.product, *(column for each in loadings for column in each.columns))
        factors, weights = (
            np.hstack([getattr(x[example], name) for x in loadings]) for name in ("factor", "weight")
        )
        numbers = []
        for product, codes, own in zip(terms.product[example], factors, weights, strict=True):
            loads = tuple(
                (self._labels[code], weight) for code, weight in zip(codes, own, strict=True) if weight
            )
            numbers.append(known.setdefault((terms.products[product], loads), len(known)))
        return np.array(numbers, dtype=int)[case]

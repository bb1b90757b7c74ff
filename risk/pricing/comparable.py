"""The figures that a holdings file publishes, and the figures of ours that they can be compared with."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.market.risk_factors import SPREAD
from risk.pricing.book import Book
from risk.pricing.book_pricer import BookPricer
from risk.pricing.columns import numbers_in
from risk.pricing.fx import fx_rates_of
from risk.pricing.market_values import market_value_columns
from risk.pricing.price_table import full_values, price
from risk.pricing.products.published_calls import PublishedBond
from risk.pricing.published import figure_headers, published, reported_values
from risk.tables import words

_FIGURES = (
    *("ytm", "ytw", "yield", "real_yield"),
    *("duration", "real_duration", "macaulay_duration", "duration_to_maturity", "spread_duration"),
)
_DURATIONS = {
    "effective_duration": r"\beff|\boption|\boa",
    "duration_to_worst": "worst|dtw",
    "modified_duration": r"\bmod|\badj",
}


def _without_labels(book: Book) -> pd.DataFrame:
    return book.positions.drop(columns=list(book.labels), errors="ignore")


class Comparable:
    """Arrays in the order of a pricer's positions, with NaN where a figure is missing.

    Parameters
    ----------
    pricer : BookPricer
        The book on the date of its own figures.

    Attributes
    ----------
    is_proxy, is_linker, is_derivative : array of bool
        The kind of each position. A derivative is anything whose value is not a price times a size.
    has_options : array of bool
        Its payments depend on a model of calls or prepayment, on which publishers differ.
    end_was_implied : array of bool
        Its call or early repayment was worked out from the file's yield, duration or effective maturity.
    fx : array
        The value of one unit of its currency, in the reporting currency.
    """

    def __init__(self, pricer: BookPricer) -> None:
        self._pricer, self._whole = pricer, _without_labels(pricer.book)
        self._frame = self._whole.iloc[pricer.rows]
        self._terms = terms = pricer._valuation.resolved
        held = pricer.positions
        self.is_proxy: Mask = terms.trait("is_proxy").astype(bool)
        self.is_linker: Mask = terms.declares("index_ratio") & held.is_security
        funded = held.is_security | held.is_cash | (held.type == "equity") | self.is_proxy
        self.is_derivative: Mask = ~funded | terms.trait("is_derivative").astype(bool)
        self.has_options: Mask = terms.payments_vary | terms.declares("psa")
        as_read = pricer.book.terms.product[pricer.rows]
        self.end_was_implied: Mask = (as_read == terms.products.index(PublishedBond)) & terms.payments_vary
        self.fx: Floats = pricer.resolved.fx_rates(pricer.snapshot)

    @staticmethod
    def is_possible(book: Book) -> bool:
        """Find whether a book has anything to reconcile with, beside the prices that set its spreads.

        Parameters
        ----------
        book : Book
            The positions.

        Returns
        -------
        bool
            True if it has a column of market values, yields or durations.
        """
        frame = _without_labels(book)
        return bool(market_value_columns(frame) or figure_headers(frame.columns, *_FIGURES))

    @cached_property
    def published(self) -> dict[str, tuple[str, Floats]]:
        """The header and the values of each published figure. Market values are in the reporting currency."""
        found = {}
        if "price" in self._frame:
            quoted = self._pricer.positions.is_security & ~self.is_derivative & ~self.is_proxy
            found["price"] = "price", np.where(quoted, numbers_in(self._frame, "price"), np.nan)
        for header in market_value_columns(self._whole)[:1]:
            found["value"] = header, self._market_values()
        for figure in _FIGURES:
            for header in figure_headers(self._frame.columns, figure):
                name = _kind_of_duration(header) if figure == "duration" else figure
                values = published(self._frame[[header]], figure)
                if figure.startswith("real_"):  # other bonds repeat their nominal figures there
                    values[~self.is_linker] = np.nan
                # A figure may have several columns, since a proxy's are copied to columns of the book. The
                # first that has a value on a row counts.
                first, known = found.get(name, (header, values))
                found[name] = first, np.where(np.isnan(known), values, known)
        return {name: entry for name, entry in found.items() if not np.isnan(entry[1]).all()}

    def _market_values(self) -> Floats:
        """The file's market values. Futures have none: a file may give their notional, their gain or 0."""
        values, currencies = (np.asarray(each)[self._pricer.rows] for each in reported_values(self._whole))
        rate = fx_rates_of(pd.Series(currencies).replace("", None), self._pricer.snapshot)
        values = values * np.where(currencies == "", self.fx, rate)
        # Some files leave a short's value unsigned, and write 0 for a value that they lack.
        values = np.where(~self.is_derivative & (self.worth < 0), -np.abs(values), values)
        return np.where(self._terms.trait("is_margined").astype(bool) | (values == 0), np.nan, values)

    @cached_property
    def worth(self) -> Floats:
        """Each position's value with accrued interest. A forward purchase has the value of what it buys."""
        return full_values(self._pricer)

    @cached_property
    def clean_worth(self) -> Floats:
        """`worth` without accrued interest."""
        held = self._pricer.positions
        with np.errstate(divide="ignore", invalid="ignore"):
            share = held.clean_price / (held.clean_price + held.accrued)
        return self.worth * np.where(np.isfinite(share) & ~self.is_derivative, share, 1.0)

    @cached_property
    def yields(self) -> dict[str, Floats]:
        """Our yields in percent, by title."""
        table = self._table
        with np.errstate(divide="ignore", invalid="ignore"):
            current = (100 * table["coupon"] / table["clean_price"]).where(table["ytm"].notna())
        found = {"Yield to worst": table["ytw"], "Yield to maturity": table["ytm"], "Current yield": current}
        return {title: column.to_numpy(float) for title, column in found.items()}

    @cached_property
    def durations(self) -> dict[str, Floats]:
        """Our durations in years, by title. Floaters and proxies have only effective and spread durations."""
        pricer, table = self._pricer, self._table
        to_worst = table["duration"].to_numpy(float)
        to_maturity = to_worst.copy()
        early = np.flatnonzero((table["ytw"] < table["ytm"]).to_numpy() & pricer.positions.is_fixed_coupon)
        if len(early):
            flows = pricer.bond_flows(early)
            to_maturity[early] = flows.measures(pricer.positions.clean_price[early] + flows.accrued)[1]
        periods = np.where(self._terms.frequency > 0, self._terms.frequency, 2)
        effective = table["effective_duration"].to_numpy(float)
        cs01 = pricer.loss_per_unit(SPREAD.name)
        has_spread = (cs01 != 0) & ~np.isnan(effective)
        return {
            "Effective duration": effective,
            "Modified duration to worst": to_worst,
            "Modified duration to maturity": to_maturity,
            "Macaulay duration": to_worst * (1 + table["ytw"].to_numpy(float) / 100 / periods),
            "Spread duration": 1e4 * cs01 / np.where(has_spread, self.worth, np.nan),
        }

    @cached_property
    def _table(self) -> pd.DataFrame:
        return price(self._pricer.book, self._pricer.market)


def _kind_of_duration(header: str) -> str:
    return next((name for name, sign in _DURATIONS.items() if re.search(sign, words(header))), "duration")

"""Priced bonds, rich or cheap against a smooth curve fitted to their own prices."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.hedge import RelativeValueConfig
from risk.core import theme
from risk.core.arrays import Floats, Ints
from risk.core.charts import lines
from risk.core.errors import InputError, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_datetimes
from risk.hedging.relative_value.curve_fitting import LEAST_BONDS, Quotes, SmoothCurve, fit_curve
from risk.hedging.relative_value.tenors import CHEAP_AND_RICH
from risk.hedging.request import find_name
from risk.market.market import Market
from risk.pricing import Book, BookPricer, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_SHORTEST = 90  # days; nearer to maturity, a tick of price is many bp of yield


@dataclass(frozen=True, repr=False, eq=False)
class BondCurve(Result):
    """Bonds against a smooth curve fitted to their own prices.

    Attributes
    ----------
    model : str
        The curve's form, such as "svensson".
    bonds : DataFrame by id, cheapest first
        Prices are clean and per 100, and yields are in percent. `residual` is the bond's yield less the
        model's in bp, positive if it is cheap. `spread` is its z-spread to the market's pillar curve in bp.
    curve : SmoothCurve
        The fitted zero rates.
    provenance : Provenance
        The date, sources and notes.
    """

    model: str
    bonds: pd.DataFrame
    curve: SmoothCurve
    provenance: Provenance

    @property
    def parameters(self) -> pd.Series:
        """Coefficients in percent, and decay times in years."""
        return pd.Series(self.curve.parameters, name=self.model)

    @property
    def error(self) -> float:
        """The root mean square of the residuals, in bp."""
        return float(np.sqrt((self.bonds["residual"] ** 2).mean()))

    def zero_rates(self, years: Floats) -> Floats:
        """The fitted curve at some maturities.

        Parameters
        ----------
        years : float or array
            Times in years.

        Returns
        -------
        array
            Continuous ACT/365F zero rates in percent.
        """
        return self.curve.zero_rates(np.atleast_1d(years))

    def summary(self) -> pd.DataFrame:
        """`bonds`."""
        return self.bonds

    def plot(self) -> "Figure":
        """Each bond's residual by maturity, beside its spread to the pillar curve."""
        names = {"residual": f"against the {self.model} curve", "spread": "against the pillar curve"}
        return self._points(CHEAP_AND_RICH, "bp", names)

    def plot_yields(self) -> "Figure":
        """Market and model yields by maturity."""
        names = {"ytm": "market", "model_ytm": f"{self.model} curve"}
        return self._points("Bond yields", "Yield to maturity (%)", names)

    def _points(self, title: str, unit: str, names: dict[str, str]) -> "Figure":
        table = self.bonds.set_index("maturity")[list(names)].rename(columns=names)
        chart = lines(table, title, unit, self.provenance, x="Maturity")
        chart.data[1].marker = {"symbol": "x-thin", "line": {"color": theme.ORANGE, "width": 1}}
        return chart.update_traces(mode="markers", text=theme.texts(self.bonds.index))


@RelativeValueConfig.document
def bond_curve(
    book: Book, market: Market, model: str = RelativeValueConfig.model, curve: str | None = None
) -> BondCurve:
    """Fit a smooth zero curve to the book's own prices, and measure each bond against it.

    Parameters
    ----------
    book : Book
        Its bonds, bills or linkers that have a `price` and 90 days or more to run are used, on the book's
        own date if it has one. They should be of one issuer: pick them with `book.select`.
    market : Market
        Gives the pillar curve, for comparison.
    {model}
    curve : str, optional
        The market's curve whose bonds are fitted. By default that with the most.

    Returns
    -------
    BondCurve
        The curve, and each bond's residual in bp, positive if it is cheap.

    Raises
    ------
    InputError
        If there are too few maturities for the model, or the prices are later than the market.
    """
    RelativeValueConfig(model=model)
    pricer = pricer_for(book, market)
    book = pricer.book
    if book.as_of and book.as_of != market.as_of:
        if book.as_of > market.as_of:
            raise InputError(
                f"{book.source} has prices of {book.as_of}, after the market's date {market.as_of}. "
                "Use a later market."
            )
        pricer = pricer_for(book, market.at(book.as_of))
    rows, notes = _comparable(pricer, curve)
    terms = pricer.positions
    if (count := len(np.unique(terms.maturity[rows]))) < LEAST_BONDS[model]:
        raise InputError(
            f"{book.source} has priced bonds of {count} maturities on one curve, and the {model} curve needs "
            f"{LEAST_BONDS[model]}. Give clean prices per 100 in a price column, for bonds with "
            f"{_SHORTEST} days or more to run."
        )
    flows, clean = pricer.bond_flows(rows), terms.quoted_price[rows]
    dirty = clean + flows.accrued
    ytm, duration, _ = flows.measures(dirty)
    years = (flows.pay - flows.settle[flows.owner]) / 365
    quotes = Quotes(flows.owner, years, flows.amount, dirty, dirty * duration / 1e4)
    fitted = fit_curve(quotes, model, float(np.median(ytm)))
    fair = quotes.prices(fitted.zero_rates(quotes.times))
    fair_ytm = flows.measures(fair)[0]
    residual = 100 * (ytm - fair_ytm)
    table = {
        "maturity": to_datetimes(terms.maturity[rows]),
        "coupon": terms.coupon[rows],
        "price": clean,
        "model_price": fair - flows.accrued,
        "ytm": ytm,
        "model_ytm": fair_ytm,
        "residual": residual,
        "spread": terms.spread[rows],
    }
    bonds = pd.DataFrame(table, pricer.ids[rows]).sort_values("residual", ascending=False)
    notes.append(
        f"The {model} curve fits {len(rows):,} bonds, with median error {np.median(np.abs(residual)):.2f} bp."
    )
    return BondCurve(model, bonds, fitted, pricer.provenance.noting(notes))


def _comparable(pricer: BookPricer, curve: str | None) -> tuple[Ints, list[str]]:
    """The largest group of priced bonds that share a curve and a spread history, and a note on the rest."""
    terms = pricer.positions
    priced = terms.has_known_payments & ~np.isnan(terms.quoted_price)
    used = priced & ~terms.is_distressed & (terms.maturity >= pricer.snapshot.day + _SHORTEST)
    if curve is not None:
        used &= terms.curve == find_name("curve", curve, list(pricer.market.curves))
    if used.any():
        groups = Counter(zip(terms.curve[used], terms.spread_factor[used], strict=True))
        (name, factor), _ = groups.most_common(1)[0]
        used &= (terms.curve == name) & (terms.spread_factor == factor)
    notes = []
    if (others := priced & ~used).any():
        notes.append(
            "Near maturity, in distress, or on another curve or spread, so not fitted: "
            f"{listing(pricer.ids[others], 4)}."
        )
    if not priced.all():
        notes.append(f"{(~priced).sum():,} positions are not fixed-coupon bonds with a price.")
    return np.flatnonzero(used), notes

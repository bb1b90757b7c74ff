"""A portfolio's own yield, duration, convexity and spread, as a fund's fact sheet gives them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.market.risk_factors import RATES, SPREAD
from risk.pricing import ActivePricer, Book, BookPricer, active_pricer, net_assets, price

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_BUMP = 25.0  # bp, as for a position's effective convexity
_TITLES = {
    "yield": "Yield to worst (%)",
    "duration_weighted_yield": "Yield to worst, weighted by duration (%)",
    "duration": "Effective duration (years)",
    "convexity": "Effective convexity (years squared)",
    "spread": "Option-adjusted spread (bp)",
    "spread_duration": "Spread duration (years)",
    "dts": "Duration times spread (% of net assets)",
    "average_life": "Average life (years)",
    "coupon": "Average coupon (%)",
    "debt": "Debt in the averages (% of net assets)",
    "positions": "Positions",
}


@dataclass(frozen=True, repr=False, eq=False)
class Characteristics(Result):
    """The figures that describe a portfolio, and its benchmark if it has one.

    Attributes
    ----------
    table : DataFrame
        Figure x "portfolio", and with a benchmark "benchmark" and "active". The rows are `yield` (to worst)
        and `duration_weighted_yield` in percent; effective `duration` and `convexity`; the option-adjusted
        `spread` in bp; `spread_duration`; `dts` in percent of net assets; `average_life`; `coupon`; the
        `debt` that the averages cover, in percent of net assets; and the number of `positions`.
    key_rate_durations : DataFrame
        Tenor x the same columns, in years. A column sums to its duration.
    provenance : Provenance
        The date, the sources and the notes.
    """

    table: pd.DataFrame
    key_rate_durations: pd.DataFrame
    provenance: Provenance

    def summary(self) -> pd.DataFrame:
        """The table under full titles, without figures that no side has."""
        return self.table.dropna(how="all").rename(index=_TITLES, columns=str.capitalize).rename_axis(None)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with each side's figures under its name."""
        sides = {name: {**side, "positions": int(side["positions"])} for name, side in self.table.items()}
        return super().to_dict() | json_ready({**sides, "key_rate_durations": self.key_rate_durations})

    def plot(self) -> "Figure":
        """Key-rate durations, at the tenors that have any."""
        table = self.key_rate_durations.rename(columns=str.capitalize)
        table = table[table.abs().max(axis=1) > 1e-3 * np.abs(table.to_numpy()).max(initial=0)]
        colours = {"Portfolio": theme.BLUE, "Benchmark": theme.GREY, "Active": theme.ORANGE}
        return bars(table, "Key-rate durations", "Years", self.provenance, colours=colours, most=30)


def characteristics(book: Book, market: Market, *, benchmark: Book | None = None) -> Characteristics:
    """Give a portfolio's yield, duration, convexity and spread, beside those of any benchmark.

    Durations and convexity are the whole book's, derivatives included, over its net assets. Yield, spread,
    life and coupon are averages over its debt, weighted by market value.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the valuation date.
    benchmark : Book, optional
        Of any size.

    Returns
    -------
    Characteristics
        Yields in percent, spreads in bp, and durations in years.

    Raises
    ------
    InputError
        If a position cannot be priced, or a book has no net assets.

    Examples
    --------
    >>> import risk
    >>> bool(characteristics(*risk.sample()).table.loc["duration", "portfolio"] > 0)
    True
    """
    pricer = active_pricer(book, market, benchmark)
    sides: dict[str, BookPricer] = {"portfolio": pricer}
    if isinstance(pricer, ActivePricer):
        sides = {"portfolio": pricer.portfolio, "benchmark": pricer.benchmark}
    assets = pricer.provenance.net_assets or net_assets(pricer)
    table = pd.DataFrame({side: _figures(own, assets) for side, own in sides.items()}).rename_axis("figure")
    tenors = [label for placed in pricer.curves for label in pricer.drivers[placed.rows]]
    dv01 = {side: 0 - pd.Series(own.delta(), own.drivers).reindex(tenors) for side, own in sides.items()}
    key_rates = (pd.DataFrame(dv01) * 1e4 / assets).rename_axis("tenor")
    if benchmark is not None:
        table, key_rates = (x.assign(active=x["portfolio"] - x["benchmark"]) for x in (table, key_rates))
    return Characteristics(table, key_rates, pricer.provenance)


def _figures(pricer: BookPricer, assets: float) -> dict[str, float]:
    rows, held = price(pricer.book, pricer.market), pricer.positions
    dv01, duration = rows["dv01"].to_numpy(), rows["effective_duration"].to_numpy()
    # Weights are DV01 over duration. That is a bond's value, and for a forward purchase that of what it buys.
    value = np.divide(1e4 * dv01, duration, out=pricer.values.copy(), where=np.abs(duration) > 0)
    # A distressed bond is priced on its recovery, so its yield would distort the averages.
    weight = np.where(np.isfinite(duration) & ~held.is_distressed, value, 0.0)
    spread, yields = np.nan_to_num(held.spread), _yields(pricer, rows)
    cs01 = pricer.loss_per_unit(SPREAD.name)
    parallel = pricer.unit_shock(RATES.name)
    second_difference = pricer.pnl_by_position(np.outer([_BUMP, -_BUMP], parallel), scale_back=True).sum()
    return {
        "yield": _mean(yields, weight),
        "duration_weighted_yield": _mean(yields, weight * np.nan_to_num(duration)),
        "duration": 1e4 * dv01.sum() / assets,
        "convexity": second_difference / assets / (_BUMP / 1e4) ** 2,
        "spread": _mean(spread, weight),
        "spread_duration": 1e4 * cs01.sum() / assets,
        "dts": 100 * cs01 @ np.maximum(spread, 0) / assets,
        "average_life": _mean(rows["average_life"].to_numpy(), weight),
        "coupon": _mean(held.coupon, weight * held.is_fixed_coupon),
        "debt": 100 * weight.sum() / assets,
        "positions": np.count_nonzero(held.size[~held.matured]),
    }


def _yields(pricer: BookPricer, rows: pd.DataFrame) -> Floats:
    """Yields to worst in nominal terms. A floater or a proxy has its curve's yield and its spread."""
    yields, held, market = rows["ytw"].to_numpy(copy=True), pricer.positions, pricer.market
    life = rows["average_life"].fillna(rows["effective_duration"].abs()).fillna(0.0).to_numpy()
    for placed in pricer.curves:
        curve, own = placed.curve, held.curve == placed.curve.name
        level = np.interp(life[own], curve.years, curve.quotes)
        yields[own] = np.where(
            np.isnan(yields[own]), level + np.nan_to_num(held.spread[own]) / 100, yields[own]
        )
        if curve.kind == "real":
            # A real yield cannot be averaged with nominal ones until it has the break-even inflation.
            names = market.default_curves(curve.currency, "nominal")
            nominal = next((pricer.snapshot.curves[x] for x in names if x in pricer.snapshot.curves), None)
            if nominal:
                yields[own] += np.interp(life[own], nominal.years, nominal.quotes) - level
    return yields


def _mean(figures: Floats, weights: Floats) -> float:
    """The weighted mean. NaN if there is nothing to average, or if shorts nearly cancel the longs."""
    known = np.isfinite(figures)
    total, gross = weights[known].sum(), np.abs(weights[known]).sum()
    return float(figures[known] @ weights[known] / total) if abs(total) > 0.05 * gross else np.nan

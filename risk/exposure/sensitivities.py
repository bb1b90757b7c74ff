"""Sensitivities by position, tag, curve and tenor."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core import theme
from risk.core.charts import bars
from risk.core.errors import check_choice
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.carry import after_horizon, carry_and_roll
from risk.exposure.sides import WithSides, relative_pricer
from risk.exposure.vega import bucketed_vega, vega_chart, vega_grid
from risk.factors.basis import factor_basis
from risk.market.market import Market
from risk.market.risk_factors import BASIS, EQUITY, FX, RATES, SPREAD, VOL
from risk.market.tenors import parse_tenor
from risk.pricing import Book, BookPricer, active_pricer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# The market's name for the sensitivity to each kind of risk factor.
_MEASURES = {RATES: "DV01", SPREAD: "CS01", BASIS: "basis", VOL: "vega", EQUITY: "equity", FX: "fx"}
_SIGNS = {kind: -1 if kind in (RATES, SPREAD, BASIS) else 1 for kind in _MEASURES}  # these are losses
_MOST_CURRENCIES, _MOST_YEARS = 5, 40  # in the chart of the ladder
_MEANINGS = {
    "value": "Value",
    "dv01": "DV01 (loss per +1 bp of yields)",
    "gamma": "Gamma (per bp squared)",
    "cs01": "CS01 (loss per +1 bp of spreads)",
    "basis": "Swap spreads and bases (loss per +1 bp)",
    "vega": "Vega (per +1 bp of normal volatility)",
    "equity": "Equity (per +1%)",
    "fx": "FX (per +1% of foreign currencies)",
    "carry": "Carry over {days}",
    "roll": "Roll-down over {days}",
}


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivities(WithSides, Result):
    """A book's sensitivities in the reporting currency. Each table is worked out when first used.

    Against a benchmark they are the active ones, and `portfolio` and `benchmark` have each side's.

    Attributes
    ----------
    pricer : BookPricer
        The book in its market.
    horizon : int
        The business days of carry and roll-down.
    provenance : Provenance
        The date, currency, sources and notes.
    """

    pricer: BookPricer
    horizon: int
    provenance: Provenance
    _json_fields = ("value", "dv01")

    @property
    def value(self) -> float:
        """The book's value, with accrued interest."""
        return float(self.pricer.values.sum())

    @cached_property
    def key_rate(self) -> pd.DataFrame:
        """Id x tenor: minus the derivative of value to each quoted yield, per bp. A row sums to its DV01."""
        tenors = [label for placed in self.pricer.curves for label in self.pricer.drivers[placed.rows]]
        delta = self.pricer.delta_along(np.eye(len(tenors), len(self.pricer.drivers)))
        return pd.DataFrame(0 - delta, self.pricer.ids, pd.Index(tenors, name="tenor"))

    @property
    def partial_durations(self) -> pd.Series:
        """By tenor, in years: key-rate DV01 over the book's value or net assets. Empty if that is nil."""
        value, gross = self.value, np.abs(self.pricer.values).sum()
        if self.provenance.net_assets:
            value, gross = self.provenance.net_assets * self.provenance.scale, 0.0
        key_rate = self.key_rate.sum().rename("duration")
        return key_rate * 1e4 / value if abs(value) > max(1e-9 * gross, 1e-4) else key_rate.iloc[:0]

    @cached_property
    def vega(self) -> pd.DataFrame:
        """Id x bucket, such as "USD 1Y x 10Y": P&L per +1 bp of normal volatility. A row sums to its vega."""
        return bucketed_vega(self.pricer)

    @property
    def vega_grid(self) -> pd.DataFrame:
        """The book's `vega` as (currency, expiry) x tenor. Caplets have the tenor "cap"."""
        return vega_grid(self.vega.sum())

    @cached_property
    def factor(self) -> pd.DataFrame:
        """Id x factor: P&L per +1 bp of score."""
        loadings = factor_basis(self.pricer.market, self.pricer.drivers).loadings
        return pd.DataFrame(self.pricer.delta_along(loadings.to_numpy().T), self.pricer.ids, loadings.columns)

    @property
    def factor_sd(self) -> pd.DataFrame:
        """Id x factor: P&L per +1 standard deviation of the score over one period of the history."""
        return self.factor * factor_basis(self.pricer.market, self.pricer.drivers).volatility

    @cached_property
    def positions(self) -> pd.DataFrame:
        """By id: value, dv01, gamma, cs01, basis, vega, equity, fx, and carry and roll over the horizon.

        Gamma is the second derivative to a parallel move of all yields. The others are as in `summary`.
        """
        pricer = self.pricer
        shocks = {_MEASURES[kind].lower(): _SIGNS[kind] * pricer.unit_shock(kind.name) for kind in _SIGNS}
        table = pd.DataFrame(pricer.delta_along(np.array([*shocks.values()])) + 0.0, pricer.ids, [*shocks])
        # A central difference over half a basis point either way.
        gamma = 4 * pricer.pnl_by_position(np.outer([-0.5, 0.5], shocks["dv01"]), scale_back=True).sum(axis=0)
        carry, roll = carry_and_roll(pricer, after_horizon(pricer, self.horizon))
        return table.assign(value=pricer.values, gamma=gamma, carry=carry, roll=roll)[list(_MEANINGS)]

    @cached_property
    def delta(self) -> pd.Series:
        """By driver: the book's P&L per +1 bp, or per +1% of an equity or FX rate.

        For a `dispersion:` driver it is the P&L if each bond's distance from its class's spread grows by 1%.
        For `issuer:own` it is per daily standard deviation of issuers' own moves.
        """
        return pd.Series(self.pricer.delta(), pd.Index(self.pricer.drivers, name="driver"), name="delta")

    @property
    def dv01(self) -> float:
        """Minus the derivative of the book's value to all quoted yields, per bp."""
        return 0 - float(self.delta @ self.pricer.unit_shock(RATES.name))

    @property
    def dv01_beyond_last_pillar(self) -> float:
        """The part of `dv01` that comes from flows after their curve's last pillar."""
        return self.pricer.dv01_beyond_last_pillar()

    @cached_property
    def cash_flows(self) -> pd.DataFrame:
        """Scheduled payments, date x currency, converted to the reporting currency and undiscounted."""
        return self.pricer.cash_flows()

    def ladder(self) -> pd.DataFrame:
        """`cash_flows` by calendar year."""
        return self.cash_flows.groupby(self.cash_flows.index.year.rename("year")).sum()

    def by(self, tag: str, table: str = "positions") -> pd.DataFrame:
        """Sum one of the tables by group.

        Parameters
        ----------
        tag : str
            One of the book's tags, or "type", "curve" or "currency".
        table : {"positions", "key_rate", "factor", "factor_sd", "vega"}
            The table to sum.

        Returns
        -------
        DataFrame
            A row for each group, with that table's columns and units.
        """
        name = check_choice("table", table, ("positions", "key_rate", "factor", "factor_sd", "vega"))
        return self.pricer.totals_by(tag, getattr(self, name))

    def weights(self, tag: str = "position") -> pd.DataFrame:
        """Against a benchmark: the weights of each position or group.

        Parameters
        ----------
        tag : str
            "position", "sector", "issuer", "rating", "class", "type", "currency", or any tag.

        Returns
        -------
        DataFrame
            Group x ("portfolio", "benchmark", "active"), as fractions of net assets.
        """
        return self.pricer.totals_by(tag, relative_pricer(self.pricer).weights)

    def compared(self, measure: str = "key_rate", by: str | None = None) -> pd.DataFrame:
        """Against a benchmark: one measure of both sides, and their difference.

        Parameters
        ----------
        measure : str
            "key_rate" by tenor; "factor" or "factor_sd" by factor; "spread", the loss per +1 bp of each
            credit spread; or with `by`, a column of `positions` such as "dv01" or "cs01".
        by : str, optional
            A tag, as in `by`.

        Returns
        -------
        DataFrame
            With the columns "portfolio", "benchmark" and "active".
        """
        if by is not None:
            column = check_choice("measure by group", measure, tuple(_MEANINGS))
            return self._side_by_side(lambda side: side.by(by)[column])
        if check_choice("measure", measure, ("key_rate", "factor", "factor_sd", "spread")) == "spread":
            return self._side_by_side(lambda side: 0 - side.delta[side.pricer.unit_shock(SPREAD.name) > 0])
        return self._side_by_side(lambda side: getattr(side, measure).sum())

    def summary(self) -> pd.DataFrame:
        """The totals, without kinds of risk that are not held. Against a benchmark, those of each side."""
        heading = f"{self.currency}, {self.as_of}"
        if self.is_relative:
            return self._side_by_side(Sensitivities._totals).rename_axis(columns=heading)
        return self._totals().to_frame(heading)

    def _totals(self) -> pd.Series:
        totals = self.positions.sum()
        held = self.positions.any() | totals.index.isin(["value", "dv01"])
        days = VaRConfig(horizon=self.horizon).days
        rows = {_MEANINGS[name].format(days=days): total for name, total in totals[held].items()}
        if beyond := self.dv01_beyond_last_pillar:
            rows["DV01 beyond the last pillar"] = beyond
        rows |= {f"{name} (per +1 standard deviation)": total for name, total in self.factor_sd.sum().items()}
        return pd.Series(rows)

    def plot(self) -> "Figure":
        """Key-rate DV01 by tenor, for each curve."""
        title = "Active key-rate DV01" if self.is_relative else "Key-rate DV01"
        chart = theme.figure(title, "", f"Loss per +1 bp ({self.currency})", self.provenance)
        curves = self.pricer.curves
        for placed in curves:
            curve = placed.curve
            chart.add_bar(x=curve.tenors, y=-self.delta.iloc[placed.rows], name=theme.text(curve.name))
        tenors = sorted(
            {t for placed in curves for t in placed.curve.tenors}, key=lambda t: parse_tenor(t).years
        )
        return chart.update_xaxes(type="category", categoryorder="array", categoryarray=tenors)

    def plot_vega(self) -> "Figure":
        """Vega by expiry and tenor."""
        return vega_chart(self.vega_grid, self.provenance)

    def plot_ladder(self) -> "Figure":
        """Scheduled payments by year. Small currencies are pooled, and so are the years after the 40th."""
        ladder, unit, title = self.ladder(), f"Net payments ({self.currency})", "Cash-flow ladder"
        if len(small := ladder.abs().sum().sort_values(ascending=False).index[_MOST_CURRENCIES:]) > 1:
            ladder = ladder.drop(columns=small).assign(Other=ladder[small].sum(axis=1))
        if len(ladder) and ladder.index[-1] > (last := ladder.index[0] + _MOST_YEARS):
            ladder = ladder.groupby(np.minimum(ladder.index, last)).sum()
            title += f" ({last} has all later years)"
        return bars(ladder, title, unit, self.provenance, stacked=True).update_xaxes(type="linear")


def sensitivities(
    book: Book, market: Market, *, horizon: int = 1, benchmark: Book | None = None, units: str = "money"
) -> Sensitivities:
    """Key-rate DV01, factor exposures, gamma, CS01, vega, carry and cash flows on the market's date.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        It prices them, and its history defines shift, twist and curvature.
    horizon : int
        The business days of carry and roll-down.
    benchmark : Book, optional
        Gives the figures of the book less this one, which is scaled to the book's net assets.
    units : {"money", "percent", "bp"}
        Of every amount: the reporting currency, or shares of the book's net assets.

    Returns
    -------
    Sensitivities
        By position and in total, in the reporting currency per bp, or per percent of a price.

    Raises
    ------
    InputError
        If the book cannot be priced, or a quote that it needs is in doubt.
    """
    pricer = active_pricer(book, market, benchmark, units)
    return Sensitivities(pricer, VaRConfig(horizon=horizon).horizon, pricer.provenance)

"""The outcome of a walk-forward test of hedges."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.charts import lines
from risk.exposure.track_record import TrackRecord

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

UNHEDGED = "unhedged"
_COLOURS = {UNHEDGED: theme.GREY}


@dataclass(frozen=True, repr=False, eq=False)
class HedgeTrackRecord(TrackRecord):
    """How each method of hedging would have done. Amounts are in the reporting currency.

    Attributes
    ----------
    turnover, costs : DataFrame
        Rebalancing date x method: the DV01 traded to reach the hedge, and what that cost.
    years : float
        The length of time tested.
    provenance : Provenance
        The date, currency, sources and notes.
    pnl : DataFrame
        Date x method, before costs. The first column is the book with no hedge.
    sizes : dict of DataFrame
        Each method's hedge, rebalancing date x instrument.
    refusals : DataFrame
        The date, method and reason of each hedge that was not made.
    left_out : Series
        The reason for each day that has no P&L, by date.
    """

    pnl: pd.DataFrame
    sizes: dict[str, pd.DataFrame]
    refusals: pd.DataFrame
    left_out: pd.Series

    @cached_property
    def monthly_risk(self) -> pd.DataFrame:
        """Month x method: the root mean square of P&L from one date to the next."""
        return np.sqrt((self.pnl**2).groupby(self.pnl.index.to_period("M").rename("month")).mean())

    def summary(self) -> pd.DataFrame:
        """By method: the risk left, how it compares with no hedge, and what rebalancing took.

        Risk is the root mean square of P&L. Turnover and cost a year leave out the opening trades.
        """
        risk, months = np.sqrt((self.pnl**2).mean()), self.monthly_risk
        turnover, costs = self._trading_a_year(opening=False)
        table = {
            "risk": risk,
            "share of unhedged": risk / (risk[UNHEDGED] or np.nan),
            "worst loss": 0 - self.pnl.min(),
            "months riskier": months.gt(months[UNHEDGED], axis=0).sum(),
            "opening cost": self.costs.iloc[0],
            "turnover a year": turnover,
            "cost a year": costs,
            "refused": self.refusals["method"].value_counts(),
        }
        filled = {name: column.reindex(risk.index, fill_value=0) for name, column in table.items()}
        return pd.DataFrame(filled).rename_axis("method")

    def plot(self) -> "Figure":
        """The risk left in each month, on a logarithmic scale."""
        months, unit = self.monthly_risk.to_timestamp(), f"Root mean square P&L ({self.currency})"
        chart = self._log_lines(months, "Risk left in each month", unit, colours=_COLOURS)
        return chart.update_yaxes(dtick="D2")

    def plot_pnl(self) -> "Figure":
        """Cumulative P&L from market moves, after trading costs."""
        net = self.pnl.sub(self.costs, fill_value=0.0)[self.pnl.columns].fillna(0.0)
        unit = f"P&L ({self.currency})"
        return lines(net.cumsum(), "Cumulative P&L after costs", unit, self.provenance, colours=_COLOURS)

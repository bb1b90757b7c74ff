"""The outcome of a walk-forward test of hedges."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.provenance import Provenance
from risk.core.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

UNHEDGED = "unhedged"


@dataclass(frozen=True, repr=False, eq=False)
class WalkForward(Result):
    """Amounts are in the reporting currency.

    `pnl` is date x method, before costs. By rebalancing date, `sizes` holds each method's hedge,
    `turnover` the DV01 traded to reach it and `costs` what that cost. `refusals` lists the hedges not made.
    """

    pnl: pd.DataFrame
    sizes: dict[str, pd.DataFrame]
    turnover: pd.DataFrame
    costs: pd.DataFrame
    refusals: pd.DataFrame
    provenance: Provenance

    @cached_property
    def monthly_risk(self) -> pd.DataFrame:
        """Month x method: the root mean square of P&L from one date to the next."""
        return np.sqrt((self.pnl**2).groupby(self.pnl.index.to_period("M").rename("month")).mean())

    def summary(self) -> pd.DataFrame:
        """By method: the risk left, how it compares with no hedge, and what rebalancing took.

        Risk is the root mean square of P&L. Turnover and cost a year leave out the opening trades.
        """
        risk, months = np.sqrt((self.pnl**2).mean()), self.monthly_risk
        years = (self.pnl.index[-1] - self.costs.index[0]).days / 365.25
        table = {
            "risk": risk,
            "share of unhedged": risk / (risk[UNHEDGED] or np.nan),
            "worst loss": 0 - self.pnl.min(),
            "months riskier": months.gt(months[UNHEDGED], axis=0).sum(),
            "opening cost": self.costs.iloc[0],
            "turnover a year": self.turnover.iloc[1:].sum() / years,
            "cost a year": self.costs.iloc[1:].sum() / years,
            "refused": self.refusals["method"].value_counts(),
        }
        filled = {name: column.reindex(risk.index, fill_value=0) for name, column in table.items()}
        return pd.DataFrame(filled).rename_axis("method")

    def plot(self) -> "Figure":
        """The risk left in each month, on a logarithmic scale."""
        months = self.monthly_risk.to_timestamp()
        return self._lines(months, "Risk left in each month", "Root mean square P&L").update_yaxes(
            type="log", dtick="D2", minorloglabels="complete"
        )

    def plot_pnl(self) -> "Figure":
        """Cumulative P&L from market moves, after trading costs."""
        net = self.pnl.sub(self.costs, fill_value=0.0)[self.pnl.columns].fillna(0.0)
        return self._lines(net.cumsum(), "Cumulative P&L after costs", "P&L")

    def _lines(self, table: pd.DataFrame, title: str, measure: str) -> "Figure":
        chart = theme.figure(title, "", f"{measure} ({self.currency})", self.provenance)
        for place, (name, values) in enumerate(table.items(), -1):
            line = {"width": 1.4, "color": theme.PALETTE[place % len(theme.PALETTE)]}
            chart.add_scatter(x=table.index, y=values, name=theme.text(name), mode="lines", line=line)
        return chart

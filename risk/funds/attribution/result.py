"""A book's return against its benchmark's, by effect, sector, issuer and period."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from risk.core import theme
from risk.core.charts import bars
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.core.waterfall import waterfall
from risk.funds.attribution.effects import EFFECT_TITLES

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_PLACES = {"bp": 1, "percent": 3, "money": 0}
_ACTIVE = "Active return"


@dataclass(frozen=True, repr=False, eq=False)
class ReturnAttribution(Result):
    """Why a book's return differed from its benchmark's. Effects are linked, so that any of them add up.

    Returns are fractions. Effects are in the units that were asked for, and a positive one is outperformance.

    Attributes
    ----------
    start, end : date
        The first opening and the last close.
    returns : DataFrame
        By each period's closing date: `since`, and the time-weighted `portfolio` and `benchmark` returns.
    by_period : DataFrame
        Closing date x effect.
    by_issuer : DataFrame
        (Sector, issuer) x effect.
    provenance : Provenance
        The date, the units, the opening net assets, sources and notes.
    """

    start: date
    end: date
    returns: pd.DataFrame
    by_period: pd.DataFrame
    by_issuer: pd.DataFrame
    provenance: Provenance
    _json_fields = (
        *("start", "end", "portfolio_return", "benchmark_return", "active_return"),
        *("by_effect", "by_sector", "by_period", "returns"),
    )

    @property
    def portfolio_return(self) -> float:
        """The book's compounded return, as a fraction."""
        return float((1 + self.returns["portfolio"]).prod() - 1)

    @property
    def benchmark_return(self) -> float:
        """The benchmark's compounded return, as a fraction."""
        return float((1 + self.returns["benchmark"]).prod() - 1)

    @property
    def active_return(self) -> float:
        """The book's less the benchmark's, as a fraction."""
        return self.portfolio_return - self.benchmark_return

    @property
    def by_effect(self) -> pd.Series:
        """By effect. It sums to the active return, in the result's units."""
        return self.by_period.sum().rename("effect")

    @property
    def by_sector(self) -> pd.DataFrame:
        """Sector x effect."""
        return self.by_issuer.groupby(level="sector").sum()

    @property
    def selection(self) -> pd.Series:
        """The selection effect of each issuer that has one, largest first."""
        found = self.by_issuer["issuer selection"].groupby(level="issuer").sum()
        found = found[found.abs() > 1e-12 * self._full_return]
        return found.sort_values(key=abs, ascending=False, kind="stable")

    @property
    def _full_return(self) -> float:
        """A return of 100% in the result's units."""
        assert self.provenance.net_assets
        return self.provenance.net_assets * self.provenance.scale

    def summary(self) -> pd.DataFrame:
        """The two returns, and the effects that lead from the benchmark's to the book's."""
        rows = {
            "Benchmark return": self.benchmark_return * self._full_return,
            **self.by_effect.rename(EFFECT_TITLES),
            _ACTIVE: self.active_return * self._full_return,
            "Portfolio return": self.portfolio_return * self._full_return,
        }
        return pd.Series(rows).to_frame(f"{self.currency}, {self.start} to {self.end}")

    def plot(self) -> "Figure":
        """The effects as gains and losses that lead to the active return."""
        steps = pd.Series({**self.by_effect.rename(EFFECT_TITLES), _ACTIVE: self.by_effect.sum()})
        title = f"Return against the benchmark, {self.start} to {self.end}"
        return waterfall(steps, title, self.provenance, places=_PLACES[self.provenance.units])

    def plot_sectors(self) -> "Figure":
        """Each sector's active return, by kind of effect."""
        table = _by_kind(self.by_sector)
        table = table.loc[table.sum(axis=1).sort_values(ascending=False).index]
        title, unit = "Active return by sector", self.currency or ""
        return bars(
            table, title, unit, self.provenance, horizontal=True, stacked=True, colours=_COLOURS, most=20
        )

    def plot_periods(self) -> "Figure":
        """Each period's effects by kind, and the running total."""
        table = _by_kind(self.by_period).rename(index=lambda day: f"{day:%Y-%m-%d}")
        title, unit = "Active return by period", self.currency or ""
        chart = bars(table, title, unit, self.provenance, stacked=True, colours=_COLOURS)
        running, line = table.sum(axis=1).cumsum(), {"color": "#607080"}
        return chart.add_scatter(x=table.index, y=running, name="In all", mode="lines+markers", line=line)


_KINDS = {
    **dict.fromkeys(["carry", "roll"], "Carry and roll-down"),
    **dict.fromkeys(["shift", "twist", "curvature", "other curve moves", "convexity"], "Curve"),
    **{name: EFFECT_TITLES[name] for name in ("sector allocation", "issuer selection", "currency")},
}
_COLOURS = dict(zip(dict.fromkeys(_KINDS.values()), theme.PALETTE, strict=False)) | {"Other": theme.GREY}


def _by_kind(table: pd.DataFrame) -> pd.DataFrame:
    """Add the effects up into a few kinds, so that each has a colour of its own."""
    kinds = table.T.groupby(lambda effect: _KINDS.get(effect, "Other"), sort=False).sum().T
    return kinds.loc[:, kinds.any() | (kinds.columns == "Curve")]

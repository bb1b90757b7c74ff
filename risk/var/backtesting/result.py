"""A backtest: forecasts, what followed, and the tests of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.var import METHODS, VaRConfig
from risk.core.errors import InputError, unknown
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.attribution import CURVE_CAUSES
from risk.exposure.replay import LeftOut
from risk.market.quality.questions import Question
from risk.var.backtesting import charts, coverage
from risk.var.backtesting.attribution import PnLAttribution, pnl_attribution
from risk.var.backtesting.coverage import BASEL_DAYS, ZONES, TrafficLight
from risk.var.backtesting.verdicts import run_tests

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

WHOLE_BOOK = "Book"
"""The name of the group that holds every position."""

_JSON_FIGURES = ("confidence", "horizon", "method", "breach_rate", "quantile_loss", "traffic_light")


@dataclass(frozen=True, repr=False, eq=False)
class BacktestResult(Result):
    """One series of forecasts. VaR and ES are positive losses, and P&L is negative for a loss.

    Attributes
    ----------
    table : DataFrame
        `days` with all that is known of each: "forecast_on", the date on which its move began;
        "theoretical", the P&L as the method values that move; and "tested", false where horizons overlap.
    left_out : Series
        By date, why each other day could not be scored.
    provenance : Provenance
        The date, currency, sources and notes.
    confidence : float
        As a fraction.
    horizon : int
        In business days.
    method : str or None
        None for your own series.
    group : str
        The part of the book that was tested.
    causes : DataFrame
        Each breach's P&L by factor.
    questions : tuple of Question
        The doubtful quotes that kept days out.
    family : dict
        Every series of the run, by group, method and confidence.
    pnl_kind : {"hypothetical", "actual"} or None
        Which P&L of a history is tested. None for one book, and for your own series.
    actual : BacktestResult or None
        For a history: the same tests on actual P&L, against the VaR of all that the book was exposed to.
    """

    table: pd.DataFrame
    left_out: pd.Series
    provenance: Provenance
    confidence: float
    horizon: int
    method: str | None = None
    group: str = WHOLE_BOOK
    causes: pd.DataFrame = field(default_factory=pd.DataFrame)
    questions: tuple[Question, ...] = ()
    family: Mapping[tuple[str, str, float], "BacktestResult"] = field(default_factory=dict)
    pnl_kind: str | None = None
    actual: "BacktestResult | None" = None
    _json_fields = (*_JSON_FIGURES, "attribution", "tests", "days", "left_out", "breaches")

    @property
    def days(self) -> pd.DataFrame:
        """By the date on which a move ended: its "pnl", the "var" and "es" made before it, and "breach"."""
        return self.table[[name for name in ("pnl", "var", "es", "breach") if name in self.table]]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Test x ("statistic", "p_value", "verdict", "detail"). A p-value below 5% rejects the model."""
        return run_tests(self._tested, 1 - self.confidence, self.traffic_light, self.attribution)

    @property
    def breach_rate(self) -> float:
        """The share of forecasts whose loss passed VaR. The aim is 1 - `confidence`."""
        return float(self.table["breach"].mean())

    @property
    def quantile_loss(self) -> float:
        """The mean pinball loss of VaR, in currency. Of two methods on the same days, the lower is better."""
        room = self.table["pnl"] + self.table["var"]
        return float((room * (1 - self.confidence - self.table["breach"])).mean())

    @property
    def traffic_light(self) -> TrafficLight:
        """The Basel zone and multipliers on the latest 250 forecasts, or on all if there are fewer."""
        latest = self._tested["breach"].iloc[-BASEL_DAYS:]
        return coverage.traffic_light(int(latest.sum()), len(latest), self.confidence, self.horizon)

    @property
    def attribution(self) -> PnLAttribution | None:
        """FRTB's P&L attribution test on the latest 250 forecasts. None unless it has two different series.

        A method that revalues in full gives the very P&L that is tested, which would pass whatever the model.
        """
        days = self._tested
        if "theoretical" not in days or np.allclose(days["theoretical"], days["pnl"], rtol=1e-9, atol=0):
            return None
        return pnl_attribution(days["pnl"], days["theoretical"])

    @property
    def zones(self) -> pd.DataFrame:
        """By date: the "breaches" in the 250 forecasts up to it, and their "zone"."""
        hits = self._tested["breach"]
        window = min(BASEL_DAYS, len(hits))
        counts = hits.rolling(window).sum().dropna().astype(int)
        codes = coverage.zone_codes(counts.to_numpy(), window, 1 - self.confidence)
        return pd.DataFrame({"breaches": counts, "zone": np.array(ZONES)[codes]})

    @property
    def breaches(self) -> pd.DataFrame:
        """Each breach. For a book, also its P&L by factor, which sums to "pnl", and the main "cause"."""
        table = self.table[self.table["breach"]]
        table = table[[name for name in ("forecast_on", "pnl", "var", "es") if name in table]]
        table = table.assign(excess=-table["pnl"] - table["var"])
        if self.method is None or (self.pnl_kind == "actual" and self.group != WHOLE_BOOK):
            return table
        others = [name for name in self.causes if name not in CURVE_CAUSES and self.causes[name].any()]
        columns = [*CURVE_CAUSES, *others]
        causes = self.causes.reindex(table.index, columns=columns, fill_value=0.0).astype(float)
        return pd.concat([table, causes], axis=1).assign(cause=causes.idxmin(axis=1))

    @property
    def by_year(self) -> pd.DataFrame:
        """By calendar year: forecasts, breaches, their rate, mean VaR and the worst P&L."""
        if not isinstance(self.table.index, pd.DatetimeIndex):
            raise InputError("These series have no dates. Index them by date to see them by year.")
        return self.table.groupby(self.table.index.year.rename("year")).agg(
            days=("breach", "size"),
            breaches=("breach", "sum"),
            breach_rate=("breach", "mean"),
            mean_var=("var", "mean"),
            worst_pnl=("pnl", "min"),
        )

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row of headline figures and p-values for each group, method and confidence of the run."""
        family = self.family or {(self.group, self.method or "own", self.confidence): self}
        index = pd.MultiIndex.from_tuples(family, names=["group", "method", "confidence"])
        return pd.DataFrame([member._headline() for member in family.values()], index)

    def of(
        self, group: str | None = None, method: str | None = None, confidence: float | None = None
    ) -> "BacktestResult":
        """Another series of the same run. A group is named "desk: Rates", or "Rates" if that is enough.

        Parameters
        ----------
        group, method : str, optional
            By default this result's own.
        confidence : float, optional
            By default this result's own.

        Returns
        -------
        BacktestResult
            That series, from which `of` reaches the others too.
        """
        groups = list(dict.fromkeys(key[0] for key in self.family))
        short = [name for name in groups if name.partition(": ")[2] == group]
        group = short[0] if len(short) == 1 and group not in groups else group
        wanted = (group or self.group, method or self.method, confidence or self.confidence)
        keys = list(self.family)
        for place, what in enumerate(("group", "method", "confidence")):
            known = [key[place] for key in keys]
            if not (keys := [key for key in keys if key[place] == wanted[place]]):
                raise unknown(f"backtested {what}", wanted[place], known)
        return self.family[keys[0]]

    @property
    def label(self) -> str:
        """The series' title, such as "1-day 99% VaR, Monte Carlo, desk: Rates"."""
        parts = [f"{VaRConfig(self.confidence, self.horizon, 'parametric').label} VaR"]
        parts += [METHODS[self.method]] if self.method else []
        parts += [f"{self.pnl_kind} P&L"] if self.pnl_kind else []
        return ", ".join(parts if self.group == WHOLE_BOOK else [*parts, self.group])

    def summary(self) -> pd.DataFrame:
        """The tests and their verdicts. For a history, those on actual P&L follow."""
        if self.actual is None:
            return self.tests.rename_axis(index=None, columns=self.label)
        parts = [
            each.tests.rename(index=lambda test, kind=each.pnl_kind: f"{test} ({kind})")
            for each in (self, self.actual)
        ]
        return pd.concat(parts).rename_axis(index=None, columns=replace(self, pnl_kind=None).label)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values. For a history, those on actual P&L are under "actual"."""
        return super().to_dict() | ({} if self.actual is None else {"actual": self.actual.to_dict()})

    def plot(self) -> "Figure":
        """P&L against VaR and ES, with the breaches marked."""
        return charts.outcomes(self.table, self.breaches, self.label, self.provenance)

    def plot_zones(self) -> "Figure":
        """The rolling count of breaches against the Basel zones."""
        window = min(BASEL_DAYS, len(self._tested))
        if window < coverage.fewest_for_zone(1 - self.confidence):
            window = BASEL_DAYS  # a short series is drawn on its way to Basel's bands
        codes = coverage.zone_codes(np.arange(window + 1), window, 1 - self.confidence)
        return charts.zones(self.zones["breaches"], codes, self.label, self.provenance)

    def plot_breaches(self, most: int = 20) -> "Figure":
        """The `most` breaches that passed VaR furthest, by factor.

        Parameters
        ----------
        most : int
            How many to show.

        Returns
        -------
        Figure
            A bar for each breach, in the reporting currency.
        """
        return charts.breaches(self.breaches, most, self.label, self.provenance)

    def plot_comparison(self) -> "Figure":
        """Each series' breach rate, against the range in which 95% of a right model's fall."""
        return charts.comparison(self.comparison, self.provenance)

    @property
    def _tested(self) -> pd.DataFrame:
        return self.table[self.table["tested"]]

    def _headline(self) -> dict[str, object]:
        hits = self._tested["breach"].to_numpy()
        actual = {} if self.actual is None else self.actual._headline()
        return {
            "days": len(hits),
            "breaches": int(hits.sum()),
            "breach_rate": float(hits.mean()),
            "zone": self.traffic_light.zone,
            "red_share": float((self.zones["zone"] == "red").mean()),
            "kupiec_p": coverage.kupiec(int(hits.sum()), len(hits), 1 - self.confidence).p_value,
            "independence_p": coverage.christoffersen(hits).p_value,
            "mean_var": float(self.table["var"].mean()),
            "quantile_loss": self.quantile_loss,
            **{f"actual_{name}": actual[name] for name in ("breaches", "zone") if actual},
        }


def backtest_result(
    table: pd.DataFrame, left_out: LeftOut, provenance: Provenance, config: VaRConfig, **more: Any
) -> BacktestResult:
    """Mark the breaches in `table`, and note which days are in the tests. `more` are other attributes."""
    table = table.assign(breach=table["pnl"] < -table["var"])
    first, last = table.index[[0, -1]].astype("str")
    notes = [f"{len(table):,} forecasts from {first} to {last}.", *left_out.notes]
    if not table["tested"].all():
        notes.append(f"Horizons overlap, so the tests use {table['tested'].sum():,} that do not.")
    if "es" in table and (table["es"][table["breach"]] <= 0).any():
        notes.append("ES is not tested: on the day of a breach it was not a loss.")
    more |= {"confidence": config.confidence, "horizon": config.horizon, "questions": left_out.questions}
    return BacktestResult(table, left_out.reasons, provenance.noting(notes), **more)

"""Earnings at risk: net interest income along simulated paths of the curves."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.alm.income.balance_sheet import BalanceSheet
from risk.alm.income.curves import SimulatedCurves
from risk.alm.income.projection import Projection, month_labels
from risk.config.income import IncomeConfig
from risk.core import theme
from risk.core.arrays import Floats, Ints
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.dynamics.fans import fan
from risk.factors.dynamics.result import QUANTILES
from risk.factors.dynamics.simulation import simulate_curves
from risk.market.market import Market
from risk.pricing import Book, MonthlyCurves

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_DAYS_A_MONTH = 21
_CELLS, _MOST_PATHS = 2**23, 250  # the most numbers, and the most paths, in one task
_BEHAVIOUR = "Along a path, loans and deposits keep their stated speeds. Pools and calls follow its rates."


@dataclass(frozen=True, repr=False, eq=False)
class EarningsAtRisk(Result):
    """Net interest income on equally likely paths of rates, in the reporting currency.

    Attributes
    ----------
    by_path : DataFrame
        Income, path x the last day of each month.
    base_by_month : Series
        Income in the base case.
    projection : Projection
        The book and the base case.
    curves : SimulatedCurves
        The paths.
    provenance : Provenance
        The date, sources and assumptions, and any positions that are left out.
    """

    by_path: pd.DataFrame
    base_by_month: pd.Series
    projection: Projection
    curves: SimulatedCurves
    provenance: Provenance
    _json_fields = (
        "months",
        "confidence",
        "paths",
        "base",
        "mean",
        "ear",
        "shortfall",
        "std_error",
        "quantiles",
    )

    @property
    def months(self) -> int:
        """The length of the projection."""
        return len(self.base_by_month)

    @property
    def confidence(self) -> float:
        """The share of paths whose shortfall is less than `ear`."""
        return self.projection.config.confidence

    @property
    def paths(self) -> int:
        """The number of paths."""
        return len(self.by_path)

    @cached_property
    def income(self) -> pd.Series:
        """Over the whole projection, by path."""
        return self.by_path.sum(axis=1).rename("income")

    @property
    def base(self) -> float:
        """Income in the base case."""
        return float(self.base_by_month.sum())

    @property
    def mean(self) -> float:
        """The mean income. Floors, calls and prepayments set it apart from `base`."""
        return float(self.income.mean())

    @property
    def ear(self) -> float:
        """Earnings at risk: the base case's income less its low quantile. A fall is positive."""
        return self.base - float(self.income.quantile(1 - self.confidence))

    @property
    def shortfall(self) -> float:
        """The mean fall from the base case on the paths at or beyond `ear`."""
        return self.base - float(self.income.iloc[self._tail].mean())

    @property
    def std_error(self) -> float:
        """The sampling error of `ear`: half the gap between the quantiles one standard error either side."""
        tail = 1 - self.confidence
        step = np.sqrt(tail * (1 - tail) / self.paths)
        low, high = self.income.quantile(np.clip([tail - step, tail + step], 0, 1))
        return float(high - low) / 2

    @property
    def quantiles(self) -> pd.DataFrame:
        """Quantiles of cumulative income: the last day of each month x columns such as "5%"."""
        table = self.by_path.cumsum(axis=1).quantile(list(QUANTILES)).T
        return table.rename(columns=lambda share: f"{100 * share:g}%")

    @property
    def _tail(self) -> Ints:
        return np.argsort(self.income.to_numpy(), kind="stable")[: round(self.paths * (1 - self.confidence))]

    def by(self, tag: str) -> pd.DataFrame:
        """Split the base case's income and the shortfall.

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "currency", "curve" or "id".

        Returns
        -------
        DataFrame
            By group, the columns `base` and `shortfall`, which sum to the figures of those names.
        """
        sheet = self.projection.sheet
        labels, base = self.projection.run(tag, by_month=False)
        codes, _ = sheet.groups(tag)
        total, tail = np.zeros(len(labels)), self._tail
        for paths in np.array_split(tail, -(-len(tail) // 50)):
            options: dict[str, Any] = {"renews": self.projection.renews, "by_month": False}
            part = sheet.interest.interest(self.curves.only(paths), [(1, 1)] * len(paths), codes, **options)
            total += part.sum(axis=(1, 2))
        columns = {"base": base[:, 0, 0], "shortfall": base[:, 0, 0] - total / len(tail)}
        return pd.DataFrame(columns, labels.get_level_values(0)) + 0.0

    def summary(self) -> pd.DataFrame:
        """The base case, the mean, earnings at risk with its standard error, and the shortfall."""
        figures = {
            "Base income": self.base,
            "Mean income": self.mean,
            f"Earnings at risk ({100 * self.confidence:g}%, {self.months} months)": self.ear,
            "Its standard error": self.std_error,
            "Expected shortfall": self.shortfall,
        }
        return pd.Series(figures).to_frame("amount")

    def plot(self) -> "Figure":
        """A histogram of income, with lines at the base case and at earnings at risk."""
        title = f"Income over {self.months} months on {self.paths:,} paths"
        chart = theme.figure(title, f"Income ({self.currency})", "Paths", self.provenance)
        chart.add_histogram(x=self.income, nbinsx=60, marker_color=theme.BLUE, showlegend=False, name="Paths")
        marks = (
            (self.base, "Base", theme.GREY, "right"),
            (self.base - self.ear, f"{100 * (1 - self.confidence):g}% quantile", theme.LOSS, "left"),
        )
        for at, text, colour, side in marks:
            line = {"color": colour, "dash": "dash"}
            chart.add_vline(at, line=line, opacity=1, annotation_text=text, annotation_position=f"top {side}")
        return chart

    def plot_months(self) -> "Figure":
        """A fan of income as it adds up, less the base case's."""
        gained = self.quantiles.sub(self.base_by_month.cumsum(), axis=0)
        gained.loc[pd.Timestamp(self.as_of)] = 0.0
        title, unit = "Cumulative income against the base case", f"Change ({self.currency})"
        return fan(gained.sort_index(), pd.Series(), title, unit, self.provenance)


def _total(pooled: Any, curves: MonthlyCurves) -> Floats:
    return pooled.interest(curves)[0]


@IncomeConfig.document
def earnings_at_risk(
    book: Book,
    market: Market,
    months: int = IncomeConfig.months,
    *,
    confidence: float = IncomeConfig.confidence,
    paths: int = IncomeConfig.paths,
    seed: int = IncomeConfig.seed,
    balance_sheet: str = IncomeConfig.balance_sheet,
    base_rates: str = IncomeConfig.base_rates,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> EarningsAtRisk:
    """Project net interest income along the paths of `simulate_curves`, whose median is the base case.

    Parameters
    ----------
    book : Book
        The positions. Any that cannot be projected are named in the result's `provenance.left_out`.
    market : Market
        With a history as long as the projection, up to two years.
    {months}
    {confidence}
    {paths}
    {seed}
    {balance_sheet}
    {base_rates}
    executor : concurrent.futures.Executor, optional
        Runs the blocks of positions and of paths. By default local threads. The figures are the same on any.
    progress : callable, optional
        Called with the blocks of paths done and their total.

    Returns
    -------
    EarningsAtRisk
        Its `ear` is how far income falls short of the base case at the confidence, as a positive amount.

    Raises
    ------
    InputError
        If an option is out of range, the history is too short, or nothing in the book earns interest.

    Examples
    --------
    >>> import risk
    >>> risk.earnings_at_risk(*risk.sample(), paths=200).by_path.shape
    (200, 12)
    """
    config = IncomeConfig(months, balance_sheet, base_rates, confidence=confidence, paths=paths, seed=seed)
    config.check_tail()
    sheet = BalanceSheet(book, market, config.months)
    simulated = simulate_curves(
        market,
        _DAYS_A_MONTH * config.months,
        config.months,
        config.paths,
        config.seed,
        curves=sheet.interest.curves,
        drift="forwards" if config.base_rates == "forwards" else "none",
        executor=executor,
    )
    curves = SimulatedCurves.of(simulated, sheet.pricer.snapshot.curves)
    projection = Projection(sheet, config, [])
    # Like positions are pooled once, as one group, so that each path costs far less than the whole book.
    one_group = np.zeros(len(sheet.pricer.ids), dtype=np.int64)
    pooled = sheet.interest.pooled(sheet.edges, one_group, renews=projection.renews, executor=executor)
    size = int(np.clip(_CELLS // pooled.size, 8, _MOST_PATHS))
    tasks = [curves.only(np.arange(config.paths)[at : at + size]) for at in range(0, config.paths, size)]
    income = np.hstack(list(run_tasks(partial(_total, pooled), tasks, executor, progress)))
    own = [note for note in simulated.provenance.notes if note not in market.provenance.notes]
    return EarningsAtRisk(
        pd.DataFrame(income.T, columns=month_labels(sheet)).rename_axis("path"),
        pd.Series(_total(pooled, projection.curves)[:, 0], month_labels(sheet), name="base"),
        projection,
        curves,
        sheet.provenance("income", *sheet.assumptions(config), _BEHAVIOUR, *own),
    )

"""Net interest income, month by month, in a base case and under shocks and ramps."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.alm.income.balance_sheet import SIDES, BalanceSheet
from risk.alm.income.curves import ShockedCurves
from risk.alm.income.gap import largest_rows
from risk.alm.income.scenarios import BASE, Ramp, income_scenarios
from risk.config.income import LONGEST_PROJECTION, IncomeConfig
from risk.core import charts, theme
from risk.core.arrays import Floats
from risk.core.errors import check_int
from risk.core.json_values import json_ready
from risk.core.parallel import Progress
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_datetimes
from risk.market.market import Market
from risk.market.risk_factors import RATES
from risk.pricing import Book
from risk.stress.charts import scenario_bars
from risk.stress.context import StressContext
from risk.stress.run import scenario_moves
from risk.stress.scenario import titles

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Projection:
    """A balance sheet under some scenarios, of which the base case is the first."""

    def __init__(self, sheet: BalanceSheet, config: IncomeConfig, ramps: Sequence[Ramp]) -> None:
        self.sheet, self.config = sheet, config
        self.renews = config.balance_sheet == "constant"
        self.names = pd.Index([BASE, *(each.name for each in ramps)], name="scenario", tupleize_cols=False)
        context = StressContext(_on_every_curve(sheet), sheet.pricer.market, config.horizon)
        moves = scenario_moves(context, [each.scenario for each in ramps]) if ramps else []
        lengths, forwards = [each.months for each in ramps], config.base_rates == "forwards"
        self.curves = ShockedCurves(context.pricer, config.months, moves, lengths, forwards)
        # By scenario: the multipliers of loans' prepayments and of term deposits' early redemptions.
        self._speeds = [(1.0, 1.0), *(getattr(move, "multipliers", (1.0, 1.0)) for move in moves)]
        self.notes = [note for move in moves for note in move.notes]
        moved = np.any([0 * context.held, *(move.shocks for move in moves)], axis=0)
        if others := context.names(moved & (context.kinds[context.held] != RATES.name)):
            self.notes.append(f"Only the curves move income here, and not {titles(others)}.")

    def run(self, *tags: str, **options: Any) -> tuple[pd.MultiIndex, Floats]:
        """The groups of some tags, and their interest: group x month x scenario."""
        codes, labels = self.sheet.groups(*tags)
        income = self.sheet.interest.interest(self.curves, self._speeds, codes, renews=self.renews, **options)
        return labels, income


def _on_every_curve(sheet: BalanceSheet) -> Book:
    """The book, plus a payment of 1 on any curve that is used only for the interest on cash.

    Scenarios move only the curves that price a position, and cash is not priced on a curve.
    """
    pricer = sheet.pricer
    held = [placed.curve.name for placed in pricer.curves]
    if not (others := [name for name in sheet.interest.curves if name not in held]):
        return pricer.book
    ids = [f"cash on {name}" for name in others]
    return pricer.book + Book(
        pd.DataFrame({"id": ids, "curve": others}).assign(type="cashflow", notional=1, maturity="1M")
    )


@dataclass(frozen=True, repr=False, eq=False)
class NetInterestIncome(Result):
    """Interest earned less interest paid over a projection, in the reporting currency.

    Attributes
    ----------
    by_month : DataFrame
        The last day of each month x scenario. The first scenario is "Base".
    by_product : DataFrame
        Side, type and currency x scenario.
    projection : Projection
        The book and the scenarios.
    provenance : Provenance
        The date, sources and assumptions, and any positions that are left out.
    """

    by_month: pd.DataFrame
    by_product: pd.DataFrame
    projection: Projection
    provenance: Provenance
    _json_fields = ("months", "base", "by_scenario", "change", "worst", "by_year", "by_month")

    @property
    def months(self) -> int:
        """The length of the projection."""
        return len(self.by_month)

    @cached_property
    def by_scenario(self) -> pd.Series:
        """Income over the whole projection, first in the base case and then in each scenario."""
        return self.by_month.sum().rename("income")

    @property
    def base(self) -> float:
        """Income in the base case."""
        return float(self.by_scenario.iloc[0])

    @property
    def change(self) -> pd.Series:
        """Each scenario's income less the base case's. A fall is negative."""
        return (self.by_scenario.iloc[1:] - self.base).rename("change")

    @property
    def worst(self) -> Hashable:
        """The name of the scenario with the least income. It is "Base" if every other has more."""
        return self.by_scenario.idxmin()

    @property
    def by_year(self) -> pd.DataFrame:
        """Year of the projection, from 1, x scenario."""
        return self.by_month.groupby(pd.Index(np.arange(self.months) // 12 + 1, name="year")).sum()

    @property
    def by_currency(self) -> pd.DataFrame:
        """Currency x scenario, in the reporting currency."""
        return self.by("currency")

    def by(self, tag: str, *, change: bool = False) -> pd.DataFrame:
        """Split each scenario's income.

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "currency", "curve" or "id".
        change : bool
            Give each scenario's change from the base case, which keeps its own income.

        Returns
        -------
        DataFrame
            Group x scenario. Columns sum to `by_scenario`, or to `base` and `change`.
        """
        if tag not in self._splits:
            labels, income = self.projection.run(tag, by_month=False)
            self._splits[tag] = pd.DataFrame(
                income[:, 0] + 0.0, labels.get_level_values(0), self.projection.names
            )
        table = self._splits[tag].copy()
        if change:
            table.iloc[:, 1:] -= table.iloc[:, :1].to_numpy()
        return table

    @cached_property
    def _splits(self) -> dict[str, pd.DataFrame]:
        return {tag: self.by_product.groupby(level=tag).sum() for tag in ("type", "currency")}

    def summary(self) -> pd.DataFrame:
        """By scenario: the interest of each side, their sum, and its change in money and in percent."""
        sides = self.by_product.groupby(level="side").sum().reindex(SIDES, fill_value=0.0).T
        change = self.by_scenario - self.base
        table = sides.rename_axis(columns=None).assign(income=self.by_scenario, change=change)
        # A change has no meaning as a share of a base that is a loss, or nothing.
        earned = self.base > 1e-9 * self.by_product[BASE].abs().sum()
        return table.assign(change_percent=100 * change / self.base) if earned else table

    def to_dict(self) -> dict[str, Any]:
        """The main figures and tables as JSON values."""
        config = self.projection.config
        tables = {f"by_{tag}": self.by(tag) for tag in ("type", "currency")}
        return super().to_dict() | json_ready(
            {"balance_sheet": config.balance_sheet, "base_rates": config.base_rates, **tables}
        )

    def plot(self, by: str | None = None) -> "Figure":
        """Each scenario's change of income, worst first.

        Parameters
        ----------
        by : str, optional
            A tag to split the bars by.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        parts = self.change.to_frame() if by is None else largest_rows(self.by(by, change=True).iloc[:, 1:]).T
        chart = scenario_bars(f"Change of income over {self.months} months", parts, self.provenance)
        return chart.update_xaxes(title_text=f"Change ({self.currency})")

    def plot_months(self) -> "Figure":
        """Income as it adds up, less the base case's, in the scenarios that move it most."""
        gained = self.by_month.iloc[:, 1:].sub(self.by_month[BASE], axis=0).cumsum()
        gained.loc[pd.Timestamp(self.as_of)] = 0.0
        sizes, most = gained.abs().max(), len(theme.PALETTE)
        shown, title = charts.largest(gained.sort_index().T, sizes, most, "Cumulative change of income")
        return charts.lines(shown.T, title, f"Change ({self.currency})", self.provenance)


def month_labels(sheet: BalanceSheet) -> pd.Index:
    """The day on which each month of a projection ends."""
    return pd.Index(to_datetimes(sheet.edges[1:]), name="month")


@IncomeConfig.document
def net_interest_income(
    book: Book,
    market: Market,
    months: int = IncomeConfig.months,
    *,
    scenarios: Any = None,
    ramp: int = 0,
    balance_sheet: str = IncomeConfig.balance_sheet,
    base_rates: str = IncomeConfig.base_rates,
    horizon: int = IncomeConfig.horizon,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> NetInterestIncome:
    """Project interest earned less interest paid, in a base case and under each scenario.

    Interest accrues day by day on each position's own schedule. Market rates hold for a month at a time.
    Basel's shocks also scale loans' prepayments and term deposits' early redemptions.

    Parameters
    ----------
    book : Book
        The positions. Any that cannot be projected are named in the result's `provenance.left_out`.
    market : Market
        Today's curves, and the history behind factor shocks.
    {months}
    scenarios : object, optional
        Whatever `stress_test` takes, a `risk.ramp`, the set "ramps", or a list of these. By default Basel's
        six shocks, and ramps of 100 and 200 bp up and down over a year.
    ramp : int
        Months over which the scenarios come in, unless they are ramps already. With 0 they come at once.
    {balance_sheet}
    {base_rates}
    {horizon}
    executor : concurrent.futures.Executor, optional
        Runs the blocks of positions. By default local threads. The figures are the same on any.
    progress : callable, optional
        Called with the blocks done and their total.

    Returns
    -------
    NetInterestIncome
        Income `by_scenario`, and by month, product, currency or tag.

    Raises
    ------
    InputError
        If an option is out of range, a scenario is unknown, or nothing in the book earns interest.

    Examples
    --------
    >>> import risk
    >>> risk.net_interest_income(*risk.sample(), scenarios=risk.ramp(100)).by_scenario.index.tolist()
    ['Base', 'Parallel +100 bp over 12 months']
    """
    config = IncomeConfig(months, balance_sheet, base_rates, horizon)
    over = check_int("ramp", ramp, 0, LONGEST_PROJECTION)
    sheet = BalanceSheet(book, market, config.months)
    projection = Projection(sheet, config, income_scenarios(scenarios, sheet.pricer.book, market, over))
    labels, income = projection.run("side", "type", "currency", executor=executor, progress=progress)
    return NetInterestIncome(
        pd.DataFrame(income.sum(axis=0) + 0.0, month_labels(sheet), projection.names),
        pd.DataFrame(income.sum(axis=1) + 0.0, labels, projection.names),
        projection,
        sheet.provenance("income", *sheet.assumptions(config), *projection.notes),
    )

"""A hedge's tickets, the book's risk before and after them, and trading cost against the risk left."""

import os
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import risk.stress
from risk.config.hedge import METHODS
from risk.config.var import VaRConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars, lines
from risk.core.errors import check_int
from risk.core.json_values import json_ready
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.hedging.exposures import Exposures
from risk.hedging.optimiser import least_cost
from risk.hedging.problem import NoHedge
from risk.hedging.sizing import Sizing
from risk.hedging.tickets import tickets, trade_actions
from risk.pricing import Book, BookPricer, pricer_for
from risk.tables import write_csv
from risk.var import VaRResult, value_at_risk

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_SHOWN = ("other_notional", "other_currency", "index", "expiry", "maturity", "coupon")
_SLIGHT_GAIN = 0.01
_COLOURS = {"before": theme.GREY, "after": theme.BLUE, "target": theme.ORANGE}


@dataclass(frozen=True, repr=False, eq=False)
class CostFrontier(Result):
    """Hedges by budget, in the reporting currency. Passing a budget to `hedge` gives that point's tickets.

    Attributes
    ----------
    points : DataFrame by budget
        The cost, the number of trades, the `fitted` risk (what is minimised, over at most 20 days), and
        VaR and ES by full revaluation, net of a target book.
    sizes : DataFrame, budget x instrument
        As in `Hedge.sizes`.
    label : str
        The horizon and confidence, such as "1-day 99%".
    provenance : Provenance
        The date, sources and notes.
    """

    points: pd.DataFrame
    sizes: pd.DataFrame
    label: str
    provenance: Provenance

    def summary(self) -> pd.DataFrame:
        """`points`, numbered from the cheapest."""
        return self.points.reset_index().rename_axis("point")

    def plot(self) -> "Figure":
        """VaR and ES against cost."""
        table = self.points.set_index("cost")[["var", "es"]].set_axis(["VaR", "ES"], axis=1)
        unit, cost = f"{self.label} loss ({self.currency})", f"Trading cost ({self.currency})"
        chart = lines(table, "Cost against risk left", unit, self.provenance, x=cost, markers=True)
        return chart.update_yaxes(rangemode="tozero")


@dataclass(frozen=True, repr=False, eq=False)
class Hedge(Result):
    """The trades that `hedge` chose. Amounts are in the reporting currency, and worked out when first used.

    Attributes
    ----------
    book : Book
        The book, as it was given.
    trades : Book
        The tickets.
    sizes, unrounded : Series by candidate
        Face amounts, contracts or shares, in lots and before rounding. A positive swap receives fixed, and
        an unused candidate has 0.
    fitted : Exposures
        The exposures and the covariance behind the sizes.
    sizing : Sizing
        The problem that was solved.
    executor : Executor or None
        Runs the simulations of VaR.
    provenance : Provenance
        The date, sources and notes.
    units : BookPricer
        A size of one of each candidate, with its terms fixed.
    at_risk : Book
        The book less any benchmark. The figures before and after the trades are for this book.
    """

    book: Book
    trades: Book
    sizes: pd.Series
    unrounded: pd.Series
    fitted: Exposures
    sizing: Sizing
    executor: Executor | None
    provenance: Provenance
    units: BookPricer
    at_risk: Book
    _json_fields = ("method", "cost", "tickets", "caution")

    @property
    def method(self) -> str:
        """The method's name, such as "min-variance"."""
        return self.fitted.request.method

    @cached_property
    def hedged(self) -> Book:
        """`book + trades`."""
        return self.book + self.trades

    @cached_property
    def before(self) -> VaRResult:
        """`value_at_risk` of the book, less any benchmark."""
        return self._var(self.at_risk)

    @cached_property
    def after(self) -> VaRResult:
        """`value_at_risk` of the book with the trades, less any benchmark."""
        return self._var(self.left_at_risk)

    @cached_property
    def left_at_risk(self) -> Book:
        """`at_risk + trades`."""
        return self.hedged if self.at_risk is self.book else self.at_risk + self.trades

    @cached_property
    def tracking(self) -> tuple[VaRResult, VaRResult] | None:
        """VaR of the book less its target, before and after; None unless the target is a book."""
        if not isinstance(target := self.fitted.request.target, Book):
            return None
        return self._var(self.at_risk - target), self._var(self.left_at_risk - target)

    @property
    def judged_on(self) -> tuple[str, float, float]:
        """The measure that the trades should lower, then its value before and after them.

        It is VaR, or ES for the method of least ES, and is net of a target book.
        """
        before, after = self.tracking or (self.before, self.after)
        return ("ES", before.es, after.es) if self.method == "min-es" else ("VaR", before.var, after.var)

    @property
    def caution(self) -> str | None:
        """A sentence if the tickets raise risk, or take off less of it than 1% or than they cost."""
        if not len(self.trades):
            return None
        name, before, after = self.judged_on
        change = f"{name} from {before:,.0f} to {after:,.0f}"
        if after > before:
            return f"These tickets raise {change}. They do as the method and limits ask, but add risk."
        if before - after < max(_SLIGHT_GAIN * before, self.cost):
            return f"These tickets do little: they take {change}, at a cost of {self.cost:,.0f}."
        return None

    def _var(self, book: Book) -> VaRResult:
        asked = self.fitted.request
        return value_at_risk(
            book, self.fitted.market, asked.confidence, asked.horizon, seed=asked.seed, executor=self.executor
        )

    @property
    def cost(self) -> float:
        """The estimated cost of trading."""
        return float(self.sizing.problem.costs @ self.sizes.abs())

    @cached_property
    def tickets(self) -> pd.DataFrame:
        """By ticket: what to do, its size and terms, its model price, DV01 and cost."""
        priced = pricer_for(self.trades, self.fitted.market)
        terms, table = priced.positions, self.trades.positions
        costs = (self.sizing.problem.costs * self.sizes.abs())[self.sizes != 0].to_numpy()
        columns = {
            "action": trade_actions(priced, terms.size > 0),
            "size": np.abs(terms.size),
            "type": table["type"],
            "currency": priced.groups("currency"),
            **{name: table[name] for name in _SHOWN if name in table},
            "price": terms.clean_price,
            "dv01": priced.loss_per_unit("rates"),
            "cost": np.pad(costs, (0, len(table) - len(costs))),  # settlement tickets come last, and are free
        }
        return pd.DataFrame(columns, table.index)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write the tickets as CSV that `read_book` loads.

        Parameters
        ----------
        path : str or path, optional
            Where to save them.

        Returns
        -------
        str
            The text.
        """
        return write_csv(self.trades.positions, path, index=True)

    def to_dict(self) -> dict[str, Any]:
        """The tickets, their cost, and VaR, ES, key rates and stress P&L before and after, as JSON values."""
        both = {"before": self.before, "after": self.after}
        risks = {name: {"var": result.var, "es": result.es} for name, result in both.items()}
        tables = {"key_rate_dv01": self.key_rate, "stress": self.stress.sort_values("before")}
        return super().to_dict() | json_ready(risks | tables)

    @cached_property
    def delta(self) -> pd.DataFrame:
        """Driver x before, after and any target: P&L per +1 bp, or per +1% of an equity or FX rate."""
        fitted = self.fitted
        columns = {"before": fitted.book, "after": fitted.book + self.sizes.to_numpy() @ fitted.unit}
        table = pd.DataFrame(columns | {"target": fitted.target}, pd.Index(fitted.drivers, name="driver"))
        if fitted.issuers:
            table.loc[fitted.own] = 0 - np.array(fitted.issuers.deviations(self.sizes.to_numpy()))
        return table if table["target"].any() else table.drop(columns="target")

    @property
    def key_rate(self) -> pd.DataFrame:
        """Tenor x before, after and any target: minus the derivative of value, per bp."""
        return 0 - self.delta[self.fitted.rates > 0].rename_axis("tenor")

    @property
    def factor(self) -> pd.DataFrame:
        """Factor x before, after and any target: P&L per +1 bp of score."""
        return self.fitted.basis.loadings.T @ self.delta

    @property
    def by_factor(self) -> pd.DataFrame:
        """Factor x before and after: contributions to VaR."""
        return pd.DataFrame({"before": self.before.by_factor, "after": self.after.by_factor}).fillna(0.0)

    @cached_property
    def stress(self) -> pd.DataFrame:
        """Scenario x before and after: P&L in `stress_test`'s scenarios, by full revaluation."""
        books = {"before": self.at_risk, "after": self.left_at_risk}
        pnl = {name: risk.stress.stress_test(book, self.fitted.market).pnl for name, book in books.items()}
        return pd.concat(pnl, axis=1, join="inner")

    def frontier(self, points: int = 11, progress: Progress | None = None) -> CostFrontier:
        """Solve the same hedge at even budgets, from the least that is allowed to the cost with no budget.

        Parameters
        ----------
        points : int
            How many budgets, from 2 to 200. One that is too small for `best` instruments is left out.
        progress : callable, optional
            Called with the budgets done and their total.

        Returns
        -------
        CostFrontier
            The cost and the risk left at each budget.
        """
        check_int("points", points, 2, 200)
        units, target, problem = self.units, self.fitted.request.target, self.sizing.problem
        gap = self.at_risk - target if isinstance(target, Book) else self.at_risk
        unlimited = self.sizing.with_budget(np.inf)
        unconstrained, exact, _ = unlimited.solve()
        least, most = 0.0, float(max(problem.costs @ np.abs(unconstrained), problem.costs @ np.abs(exact)))
        if problem.neutral or problem.forced.any():
            least = least_cost(unlimited.problem.scaled(problem.usable)) or 0.0
        # The first budget is a little above the least, so that rounding errors leave it feasible.
        budgets = np.unique(np.linspace(min(least * (1 + 1e-4), most), most, int(points)))
        found = {}
        for budget in budgets:
            with suppress(NoHedge):
                found[budget] = (
                    unconstrained if budget == most else self.sizing.with_budget(budget).solve()[0]
                )

        def point(sizes: Floats) -> tuple[Any, ...]:
            trades = tickets(units, sizes, "Hedge", gap.positions.index)
            left = self._var(gap + trades if len(trades) else gap)
            return (
                problem.costs @ np.abs(sizes),
                np.count_nonzero(sizes),
                problem.risk_left(sizes),
                left.var,
                left.es,
            )

        rows = list(run_tasks(point, list(found.values()), progress=progress))
        index = pd.Index(found, name="budget")
        table = pd.DataFrame(rows, index, ["cost", "trades", "fitted", "var", "es"])
        by_budget = pd.DataFrame(found.values(), index, problem.names)
        label = VaRConfig(self.fitted.request.confidence, self.fitted.request.horizon).label
        return CostFrontier(table, by_budget, label, self.provenance)

    def summary(self) -> pd.DataFrame:
        """VaR, ES, DV01, factor exposures and cost, before and after."""
        label, both = self.before.settings.label, (self.before, self.after)
        rows = {f"{label} VaR": [r.var for r in both], f"{label} ES": [r.es for r in both]}
        if self.after.has_options:
            rows["Headline VaR, with options aged"] = [r.headline_var for r in both]
            rows["VaR including carry and time decay"] = [r.var_including_carry for r in both]
        if self.tracking:
            rows[f"{label} VaR against the target"] = [r.var for r in self.tracking]
        rows["DV01"] = list(self.key_rate.sum().iloc[:2])
        rows |= {f"{name} (per +1 bp of score)": list(row.iloc[:2]) for name, row in self.factor.iterrows()}
        rows["Trading cost"] = [0.0, self.cost]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=["before", "after"])
        return table.rename_axis(columns=f"{METHODS[self.method]} hedge")

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self.caution, super().__repr__()]))

    def _repr_html_(self) -> str:
        return (f"<p><b>{self.caution}</b></p>" if self.caution else "") + super()._repr_html_()

    def plot(self) -> "Figure":
        """Key-rate DV01 before and after, at the tenors with over 1% of the largest."""
        sizes = self.key_rate.abs().max(axis=1)
        table = self.key_rate[sizes > 0.01 * sizes.max()]
        return self._bars(table, "Key-rate DV01 before and after the hedge", "Loss per +1 bp")

    def plot_var(self) -> "Figure":
        """VaR by factor before and after."""
        measure = f"{self.before.settings.label} VaR"
        return self._bars(self.by_factor, "VaR by factor before and after the hedge", measure)

    def plot_stress(self, count: int = 12) -> "Figure":
        """Chart P&L in the worst stress scenarios, before or after the hedge.

        Parameters
        ----------
        count : int
            How many scenarios.

        Returns
        -------
        Figure
            Bars before and after for each.
        """
        worst = self.stress.min(axis=1).sort_values().index[: check_int("count", count)]
        return self._bars(self.stress.loc[worst], "Worst stress scenarios", "P&L", horizontal=True)

    def _bars(self, table: pd.DataFrame, title: str, measure: str, horizontal: bool = False) -> "Figure":
        unit = f"{measure} ({self.currency})"
        return bars(table, title, unit, self.provenance, horizontal=horizontal, colours=_COLOURS)

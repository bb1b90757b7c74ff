"""Running a macro scenario on several books, each against its capital."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.stress import StressConfig
from risk.core import theme
from risk.core.charts import bars, lines
from risk.core.errors import InputError, check_choice, check_float, listing, unknown
from risk.core.json_values import json_ready
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.driver_groups import drivers_named
from risk.market.market import Market
from risk.pricing import Book, BookHistory
from risk.stress.charts import short_amount
from risk.stress.context import StressContext
from risk.stress.macro.factors import MacroFactors, macro_factors
from risk.stress.macro.panel import EQUITY, SPREAD
from risk.stress.macro.paths import MacroPath, analogue_path, factor_path, path_scenarios, supervisory_path
from risk.stress.run import StressTest, run_scenarios
from risk.stress.scenario import titles

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class MacroStress(Result):
    """Books under each step of a macro scenario, in the reporting currency.

    Attributes
    ----------
    model : MacroFactors
        The macro factors.
    path : MacroPath
        The scenario as market moves by step.
    tests : dict of str to StressTest
        Each book's stress test, with its curves and its P&L by position, tag and factor.
    capital : Series
        By book. NaN where none was given.
    provenance : Provenance
        The date, sources and assumptions.
    past_pnl : DataFrame or None
        Where factor shocks rest on a regression without skill, (step, period) x book: the P&L on the
        market moves of the past periods that were most like each step.
    """

    model: MacroFactors
    path: MacroPath
    tests: dict[str, StressTest]
    capital: pd.Series
    provenance: Provenance
    past_pnl: pd.DataFrame | None = None
    _json_fields = ("pnl", "moves")

    @cached_property
    def pnl(self) -> pd.DataFrame:
        """Step x book: the change of value from today. Steps do not add up."""
        table = pd.DataFrame({name: test.pnl for name, test in self.tests.items()})
        return table.rename_axis(index="step", columns="book")

    @cached_property
    def assets(self) -> pd.DataFrame:
        """Step x book: the stressed value of the positions that have a positive value today."""
        table = self.pnl.copy()
        for name, test in self.tests.items():
            values = test.context.pricer.values
            table[name] = values[values > 0].sum() + test.by_position[values > 0].sum()
        return table

    @property
    def moves(self) -> pd.DataFrame:
        """By step: the scenario's changes of yields and the spread in bp, and of stocks in percent."""
        return _readable(self.path.moves)

    @property
    def implied(self) -> pd.DataFrame:
        """By step: the `moves` that the regression predicts from the macro series alone."""
        return _readable(self.path.implied)

    @property
    def scores(self) -> pd.DataFrame:
        """By step: each macro factor, in standard deviations."""
        return self.path.scores.rename_axis("step")

    def summary(self) -> pd.DataFrame:
        """By book: assets and net value today, the worst step, and its loss (negative for a gain).

        With capital: the loss in percent of it, and what would be left. With `past_pnl`: the least and
        the greatest loss in periods like the worst step.
        """
        values = {name: test.context.pricer.values for name, test in self.tests.items()}
        worst = self.pnl.idxmin()
        table = pd.DataFrame(
            {
                "assets": {name: held[held > 0].sum() for name, held in values.items()},
                "value": {name: held.sum() for name, held in values.items()},
                "worst_step": worst,
                "stressed_assets": {name: self.assets.loc[step, name] for name, step in worst.items()},
                "loss": 0 - self.pnl.min(),
            }
        ).rename_axis("book")
        if self.past_pnl is not None:
            losses = {name: 0 - self.past_pnl.loc[step, name] for name, step in worst.items()}
            table["least_past_loss"] = pd.Series({name: past.min() for name, past in losses.items()})
            table["greatest_past_loss"] = pd.Series({name: past.max() for name, past in losses.items()})
        if self.capital.notna().any():
            table["capital"] = self.capital
            table["percent_of_capital"] = 100 * table["loss"] / self.capital
            table["capital_left"] = self.capital - table["loss"]
        return table

    def to_dict(self) -> dict[str, Any]:
        """The main figures and tables as JSON values."""
        return super().to_dict() | json_ready(
            {"factors": self.model.summary(), "regression_fit": self.model.fit}
        )

    def plot(self) -> "Figure":
        """Each book's P&L by step, in percent of its capital if all have one."""
        relative = self.capital.notna().all()
        unit = "percent of capital" if relative else self.currency
        table = 100 * self.pnl / self.capital if relative else self.pnl
        draw = partial(lines, markers=True) if self.path.days[0] < self.path.days[-1] else bars
        chart = draw(table, self.path.name, f"P&L from today ({unit})", self.provenance)
        return chart.update_layout(showlegend=True, xaxis_type="category", yaxis_rangemode="tozero")

    def plot_capital(self) -> "Figure":
        """Each book's assets, capital and worst loss."""
        colours = {"assets": theme.GREY, "capital": theme.GAIN, "loss": theme.LOSS}
        table, title = self.summary().filter(colours), f"{self.path.name}: worst loss against capital"
        chart = bars(table, title, self.currency or "", self.provenance, colours=colours)
        return chart.for_each_trace(lambda bar: bar.update(text=table[bar.name].map(short_amount)))


def macro_stress(
    books: Any,
    market: Market,
    history: Any,
    scenario: Any = None,
    *,
    capital: float | Mapping[str, float] | None = None,
    rates: str = StressConfig.rates,
    spread_betas: Mapping[str, float] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> MacroStress:
    """Revalue today's books, unaged, at the market of each step of a macro scenario.

    Parameters
    ----------
    books : Book, or dict by name of books or of (book, capital) pairs
        The positions.
    market : Market
        Today's levels.
    history : file, DataFrame or MacroFactors
        The macro panel. Its factors are fitted to periods that end by the market's date.
    scenario : file, DataFrame or dict, optional
        A supervisory scenario that follows on from `history`, or shocks to factors in standard deviations
        such as {"PC1": -3}. By default each factor in turn, up and down by 3.
    capital : float, or dict by name, optional
        In the reporting currency.
    rates : {"levels", "changes"}
        Whether a US curve is set to the yields that the scenario states, or moved by their changes since
        the last period of `history`. Other currencies' curves always take changes.
    spread_betas : dict, optional
        By spread driver, its move for each bp of the BBB spread. It is 1 for one with a history or a stated
        volatility, and for any other credit class its slope on investment grade.
    executor : Executor, optional
        Where the books are revalued. By default local threads.
    progress : callable, optional
        Called with the books done and their number.

    Returns
    -------
    MacroStress
        P&L by step and book, and each book's worst loss against its capital.

    Raises
    ------
    InputError
        If the scenario does not follow on from the history, or omits a market that a book holds and
        that the regression cannot predict.
    """
    StressConfig(rates=rates)
    named, capitals = _books(books, capital)
    contexts = {name: StressContext(book, market) for name, book in named.items()}
    model = _fitted(history, market)
    by_factor = scenario is None or isinstance(scenario, Mapping)
    betas = _betas(spread_betas, contexts)
    # The scenario reaches a book through those of its drivers that have a model or a stated beta.
    held = {c.kinds[i] for c in contexts.values() for i in c.held if c.modelled[i] or c.labels[i] in betas}
    path = factor_path(model, scenario) if by_factor else supervisory_path(model, scenario, held)
    scenarios, note = path_scenarios(path, market, rates, betas)
    done = run_tasks(partial(run_scenarios, scenarios=scenarios), list(contexts.values()), executor, progress)
    tests, past_pnl, caution = dict(zip(contexts, done, strict=True)), None, []
    if by_factor and (analogues := analogue_path(model, path, held)):
        past = path_scenarios(analogues, market, rates, betas)[0]
        pnl = {name: run_scenarios(context, past).pnl.to_numpy() for name, context in contexts.items()}
        past_pnl = pd.DataFrame(pnl, analogues.moves.index).rename_axis(["step", "period"])
        caution = [
            "The regression has no skill out of sample, so each loss is only an average. Judge it by the "
            "range of losses in the past periods that were most like the shock."
        ]
    own = {name: context.pricer.provenance for name, context in contexts.items()}
    sources = [market.provenance.source, *(book.source for book in named.values()), model.provenance.source]
    moves = [move for test in tests.values() for move in test.moves]
    notes = [line for each in (*own.values(), model.provenance) for line in each.notes]
    notes += [*path.notes, *caution, note, *(line for move in moves for line in move.notes)]
    if still := dict.fromkeys(name for move in moves for name in move.still):
        notes.append(f"Not stressed for lack of data: {titles(still)}.")
    notes.append("These are changes of market value. Defaults, income and new business are not in them.")
    provenance = replace(
        market.provenance.noting(notes),
        source=listing(dict.fromkeys(filter(None, [*sources, path.source]))),
        simulated=path.simulated or any(p.simulated for p in (model.provenance, *own.values())),
        left_out="; ".join(f"{name}: {p.left_out}" for name, p in own.items() if p.left_out),
    )
    return MacroStress(model, path, tests, capitals, provenance, past_pnl)


def _fitted(history: Any, market: Market) -> MacroFactors:
    """The macro factors, fitted again if the given ones used periods after the market's date."""
    if not isinstance(history, MacroFactors):
        return macro_factors(history, market)
    if history.as_of and history.as_of <= market.as_of:
        return history
    return macro_factors(history.history, market, len(history.betas), transforms=history.transforms)


def _books(books: Any, capital: Any) -> tuple[dict[str, Book], pd.Series]:
    given = books if isinstance(books, Mapping) else {"Book": books}
    pairs = {str(name): item if isinstance(item, tuple) else (item, None) for name, item in given.items()}
    if not pairs or not all(
        len(pair) == 2 and isinstance(pair[0], Book | BookHistory) for pair in pairs.values()
    ):
        raise InputError("books must be a book, or a dict by name of books or of (book, capital) pairs.")
    amounts = {name: amount for name, (_, amount) in pairs.items()}
    if isinstance(capital, Mapping | pd.Series):
        for name, amount in capital.items():
            amounts[check_choice("book", str(name), pairs)] = amount
    elif capital is not None:
        if len(pairs) > 1:
            raise InputError(f"capital is one figure for {len(pairs)} books. Give a dict by name.")
        amounts = dict.fromkeys(pairs, capital)
    for name, amount in amounts.items():
        if amount is not None and check_float(f"The capital of {name}", amount) <= 0:
            raise InputError(f"The capital of {name} is {amount}. Give a positive amount.")
    return {name: book for name, (book, _) in pairs.items()}, pd.Series(amounts, dtype=float, name="capital")


def _betas(given: Any, contexts: dict[str, StressContext]) -> dict[str, float]:
    if not isinstance(given, Mapping | None):
        raise InputError('spread_betas is not a dict. Write it like {"spread:HY": 2.5}.')
    spreads = list(dict.fromkeys(x for each in contexts.values() for x in each.labels[each.kinds == SPREAD]))
    known, betas = {label.lower(): [label] for label in spreads}, dict[str, float]()
    snapshot = next(iter(contexts.values())).pricer.snapshot
    unnamed = {label for each in contexts.values() for label in each.pricer.positions.class_drivers}
    for label, beta in (given or {}).items():
        named = known.get(str(label).lower()) or drivers_named(str(label), spreads, snapshot, unnamed)
        if named is None:
            raise unknown("spread driver", label, spreads)
        betas |= dict.fromkeys(named, check_float(f"The beta of {label}", beta))
    return betas


def _readable(moves: pd.DataFrame) -> pd.DataFrame:
    """The moves with stocks as a return in percent, and not as 100 x the log return."""
    table = moves.rename_axis("step")
    return table.assign(**{EQUITY: 100 * np.expm1(table[EQUITY] / 100)}) if EQUITY in table else table

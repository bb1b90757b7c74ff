"""Running scenarios on a book, and the result."""

from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from risk.config.var import LEAST_MOVES
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, listing, unknown
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.attribution import attribute_pnl
from risk.exposure.sides import relative_pricer
from risk.market.risk_factors import ISSUER
from risk.pricing import ActivePricer, BookPricer, pnl_with_behaviour
from risk.stress import charts
from risk.stress.context import StressContext
from risk.stress.plausibility import TIE, percentiles
from risk.stress.scenario import Move, Scenario, Shift, titles

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FEW, _TASK = 64, 4096  # scenarios
_CELLS = 2**24  # of scenario x position, held at once
_LARGEST_SHOCK = 10_000
_PLAUSIBILITY: WeakKeyDictionary[BookPricer, dict[int, tuple[tuple[bytes, bytes], Floats]]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class BaselMove(Move):
    """A shift of zero rates alone, whose `multipliers` scale loans' prepayment and deposits' redemption."""

    multipliers: tuple[float, float] = (1.0, 1.0)


@dataclass(frozen=True, repr=False, eq=False)
class StressTest(Result):
    """A book's P&L under each scenario, in the reporting currency. Other tables come on first use.

    Attributes
    ----------
    pnl : Series
        By scenario name. A loss is negative.
    scenarios : list of Scenario
        Those that were run, in the order of `pnl`.
    moves : list of Move
        Each scenario as shocks to this book's drivers.
    context : StressContext
        The book and the market.
    notes : tuple of str
        Remarks on how the scenarios were chosen. `provenance` repeats them.
    """

    pnl: pd.Series
    scenarios: Sequence[Scenario]
    moves: list[Move]
    context: StressContext
    _table: Floats | None = None  # scenario x position, where that was the quickest way to the totals
    notes: tuple[str, ...] = ()
    _json_fields = ("pnl", "worst", "periods")

    @cached_property
    def provenance(self) -> Provenance:  # type: ignore[override]
        """The date and sources, with what stood in for missing data and what was held still."""
        pricer = self.context.pricer
        notes = [*self.notes, *(note for move in self.moves for note in move.notes)]
        if estimated := titles(dict.fromkeys(name for move in self.moves for name in move.estimated)):
            notes.append(f"Where an episode has no move of its own, the likeliest is taken: {estimated}.")
        unmoved = pd.Series([titles(move.still) for move in self.moves], self.pnl.index)
        for risks, names in unmoved.groupby(unmoved.where(unmoved != ""), sort=False).groups.items():
            notes.append(f"Not stressed in {listing(names, 3)}, for lack of data: {risks}.")
        if self.is_relative and any(move.shocks @ pricer.unit_shock(ISSUER.name) for move in self.moves):
            notes.append(
                "Issuers' own moves go against whichever book is stressed, so where a scenario has them the "
                "active P&L is not the portfolio's less the benchmark's."
            )
        if pricer.drivers and not self.context.has_model:
            notes.append("The history is too short to say how plausible the moves are.")
        return pricer.provenance.noting(notes)

    @property
    def worst(self) -> Hashable:
        """The name of the scenario with the lowest P&L."""
        return self.pnl.idxmin()

    @property
    def is_relative(self) -> bool:
        """Whether the P&L is the book's less a benchmark's."""
        return isinstance(self.context.pricer, ActivePricer)

    @cached_property
    def sides(self) -> pd.DataFrame:
        """Against a benchmark: scenario x the P&L of "portfolio", "benchmark" and "active"."""
        pricer = relative_pricer(self.context.pricer)
        totals = {
            name: np.concatenate([block.sum(axis=1) for block in _in_blocks(side, self.moves)]) + 0.0
            for name, side in (("portfolio", pricer.portfolio), ("benchmark", pricer.benchmark))
        }
        return pd.DataFrame(totals, self.pnl.index).assign(active=self.pnl)

    @cached_property
    def held_still(self) -> pd.Series:
        """For each scenario that leaves some of the book's risks unmoved for lack of data: those risks."""
        still = pd.Series([listing(move.still, 6) for move in self.moves], self.pnl.index, name="held_still")
        return still[still != ""]

    @cached_property
    def periods(self) -> pd.Series:
        """For each episode or replay: its dates, and for an episode a line on what happened."""
        lines = [scenario.describe() if scenario.is_past else "" for scenario in self.scenarios]
        periods = pd.Series(lines, self.pnl.index, dtype="str", name="period")
        return periods[periods != ""]

    @cached_property
    def shocks(self) -> pd.DataFrame:
        """Scenario x driver of the book, in bp or percent. Shifts of zero rates show as moves of quotes."""
        pricer = self.context.pricer
        table = np.array([move.on_quotes(pricer) for move in self.moves])
        return pd.DataFrame(table + 0.0, self.pnl.index, pd.Index(pricer.drivers, name="driver"))

    @cached_property
    def by_position(self) -> pd.DataFrame:
        """Id x scenario. Columns sum to `pnl`."""
        pricer = self.context.pricer
        table = _pnl_by_position(pricer, self.moves) if self._table is None else self._table
        return pd.DataFrame(table.T, pricer.ids, self.pnl.index, copy=False)

    def by(self, tag: str) -> pd.DataFrame:
        """Group x scenario, for a tag, "type", "curve" or "currency".

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            P&L in the reporting currency. Columns sum to `pnl`.
        """
        pricer = self.context.pricer
        tables = _in_blocks(pricer, self.moves) if self._table is None else [self._table]
        blocks = (pd.DataFrame(table.T, pricer.ids, copy=False) for table in tables)
        totals = pd.concat([pricer.totals_by(tag, block) for block in blocks], axis=1)
        return totals.set_axis(self.pnl.index, axis=1)

    def weighted(self, weights: pd.DataFrame) -> pd.DataFrame:
        """Add up the positions' P&L with weights, without holding every position in every scenario.

        Parameters
        ----------
        weights : DataFrame
            A row for each position, in the order of `by_position`, and a column for each sum.

        Returns
        -------
        DataFrame
            Scenario x sum.
        """
        blocks = _in_blocks(self.context.pricer, self.moves) if self._table is None else [self._table]
        sums = np.concatenate([block @ weights.to_numpy(float) for block in blocks])
        return pd.DataFrame(sums + 0.0, self.pnl.index, weights.columns)

    @cached_property
    def by_factor(self) -> pd.DataFrame:
        """Factor x scenario: first-order P&L of each part of the move, and the rest as convexity."""
        causes = attribute_pnl(
            self.context.pricer, self.context.market, self.shocks.to_numpy(), self.pnl.to_numpy()
        )
        return pd.DataFrame(causes, self.pnl.index).rename_axis(columns="factor").T

    @cached_property
    def plausibility(self) -> pd.DataFrame:
        """By scenario: `horizon` in business days, and `distance` in standard deviations of the model.

        `percentile` is the percent of past windows of that length in which the market went less far, either
        way, along the scenario's pattern. `loss_percentile` is the percent in which this book lost less.
        """
        context, shocks, pnl = self.context, self.shocks.to_numpy(), self.pnl.to_numpy()
        horizons = np.array([move.horizon for move in self.moves])
        table, known = np.full((len(pnl), 3), np.nan), context.modelled[context.held]

        def rate(horizon: int) -> None:
            rows, kept = horizons == horizon, _PLAUSIBILITY.setdefault(context.pricer, {})
            # The app runs a set again whenever one scenario changes, so each horizon's figures are cached.
            key = shocks[rows].tobytes(), pnl[rows].tobytes()
            if horizon not in kept or kept[horizon][0] != key:
                kept[horizon] = key, _plausibility(context, horizon, shocks[rows], pnl[rows])
            table[rows] = kept[horizon][1]

        list(run_tasks(rate, np.unique(horizons).tolist() if context.has_model else []))
        # A move has no distance if it is all in drivers outside the model, and no percentile if it is all in
        # drivers with no history.
        table[shocks.any(axis=1) & ~shocks[:, known].any(axis=1), 0] = np.nan
        table[shocks.any(axis=1) & ~shocks[:, ~context.historyless[context.held]].any(axis=1), 1:] = np.nan
        for row, move in enumerate(self.moves):
            if fixed := move.conditions:
                past = _comparable_moves(context, fixed.places, move.horizon) @ fixed.measures.T
                table[row, 0] = fixed.distance
                table[row, 1] = percentiles(past, fixed.targets[None])[0] if past.any() else np.nan
        columns = dict(zip(("distance", "percentile", "loss_percentile"), table.T, strict=True))
        return pd.DataFrame({"horizon": horizons, **columns}, self.pnl.index)

    def curves(self, scenario: Hashable = None) -> pd.DataFrame:
        """By curve and tenor: years, and the quote in percent before and after a scenario (the worst one).

        Parameters
        ----------
        scenario : hashable, optional
            Its name. By default the worst.

        Returns
        -------
        DataFrame
            The columns years, before and after.
        """
        shocks = self.shocks.to_numpy()[self._place(scenario)]
        rows = [
            (placed.curve.name, tenor, years, quote, quote + move / 100)
            for placed in self.context.pricer.curves
            for tenor, years, quote, move in zip(
                placed.curve.tenors, placed.curve.years, placed.curve.quotes, shocks[placed.rows], strict=True
            )
        ]
        table = pd.DataFrame(rows, columns=["curve", "tenor", "years", "before", "after"])
        return table.set_index(["curve", "tenor"])

    def summary(self) -> pd.DataFrame:
        """By scenario: P&L and plausibility, each side's P&L if it is relative, and any risks held still."""
        sides = [self.sides[["portfolio", "benchmark"]]] if self.is_relative else []
        table = pd.concat([self.pnl, *sides, self.plausibility], axis=1)
        if len(self.held_still):
            table["held_still"] = self.held_still.reindex(table.index, fill_value="")
        return table

    def plot(self) -> "Figure":
        """P&L by scenario, worst first."""
        return charts.scenario_bars("P&L by scenario", self.pnl.to_frame(), self.provenance)

    def plot_factors(self) -> "Figure":
        """Each scenario's P&L split by factor."""
        return charts.scenario_bars("P&L by factor", self.by_factor.T, self.provenance)

    def plot_by(self, tag: str) -> "Figure":
        """Each scenario's P&L split by a tag, "type", "curve" or "currency".

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "curve" or "currency".

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        return charts.scenario_bars(f"P&L by {tag}", self.by(tag).T, self.provenance)

    def plot_curve(self, scenario: Hashable = None) -> "Figure":
        """The curves before and after a scenario, by default the worst.

        Parameters
        ----------
        scenario : hashable, optional
            Its name. By default the worst.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        name = self.pnl.index[self._place(scenario)]
        return charts.curve_chart(f"{name}: before and after", self.curves(name), self.provenance)

    def _place(self, scenario: Hashable) -> int:
        name, names = self.worst if scenario is None else scenario, list(self.pnl.index)
        if name not in names:
            raise unknown("scenario", name, names)
        return names.index(name)


def run_scenarios(
    context: StressContext,
    scenarios: Sequence[Scenario],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> StressTest:
    """`stress_test` for scenarios that are already gathered."""
    pricer, moves, table = context.pricer, scenario_moves(context, scenarios), None
    if len(moves) <= _FEW and len(moves) * len(pricer.ids) <= _CELLS:
        (table,) = run_tasks(partial(_pnl_by_position, pricer), [moves], progress=progress)
        pnl = table.sum(axis=1)
    else:
        shocks = np.array([move.shocks for move in moves])
        total = partial(pricer.whole.total, scale_back=False)
        tasks = [shocks[start : start + _TASK] for start in range(0, len(shocks), _TASK)]
        pnl = np.concatenate([part for part, _ in run_tasks(total, tasks, executor, progress)])
        if zero := [place for place, move in enumerate(moves) if move.zero]:
            blocks = _in_blocks(pricer, [moves[place] for place in zero])
            pnl[zero] = np.concatenate([block.sum(axis=1) for block in blocks])
    if not np.isfinite(pnl).all():
        where = scenarios[int(np.isfinite(pnl).argmin())].where
        raise InputError(f"{where}: it is too large to price. Make it smaller.")
    names = pd.Index([scenario.name for scenario in scenarios], name="scenario", tupleize_cols=False)
    return StressTest(pd.Series(pnl + 0.0, names, name="pnl"), scenarios, moves, context, table)


def _pnl_by_position(pricer: BookPricer, moves: Sequence[Move]) -> Floats:
    """Move x position, by full revaluation."""
    scaled = np.array([isinstance(move, BaselMove) for move in moves]) & pricer.positions.is_banking.any()
    if not scaled.any():
        shocks = np.array([move.shocks for move in moves])
        return pricer.pnl_by_position(shocks, zero_shift=_zero_shifts(pricer, moves))
    own = [move for move in moves if isinstance(move, BaselMove)]
    table = np.empty((len(moves), len(pricer.values)))
    table[scaled] = pnl_with_behaviour(pricer, _zero_shifts(pricer, own), [move.multipliers for move in own])
    if not scaled.all():
        table[~scaled] = _pnl_by_position(pricer, [move for move in moves if not isinstance(move, BaselMove)])
    return table


def _zero_shifts(pricer: BookPricer, moves: Sequence[Move]) -> dict[str, Shift]:
    """By curve, the moves' shifts of zero rates as time x move. It is empty if they have none."""
    zero = [place for place, move in enumerate(moves) if move.zero]

    def shifts(name: str, years: Floats) -> Floats:
        table = np.zeros((len(years), len(moves)), order="F")
        for place in zero:
            if shift := moves[place].zero.get(name):
                table[:, place] = shift(years)
        return table

    return {placed.curve.name: partial(shifts, placed.curve.name) for placed in pricer.curves if zero}


def scenario_moves(context: StressContext, scenarios: Sequence[Scenario]) -> list[Move]:
    """Each scenario's move, on zero rates where it asks for that. One that cannot be priced is refused."""
    pricer, moves = context.pricer, []
    for scenario in scenarios:
        try:
            move = scenario.move(context)
            _check(context, move.shocks)
        except InputError as error:
            raise error.within(scenario.where) from None
        moves.append(move.on_zero_rates(pricer) if scenario.on == "zero" else move)
    for place in np.flatnonzero(pricer.unsolved(np.array([move.shocks for move in moves]))).tolist():
        scenario, move = scenarios[place], moves[place]
        if scenario.on == "either":
            note = f"{scenario.name}: no par curve fits the move, so it is applied to zero rates."
            moves[place] = replace(move.on_zero_rates(pricer), notes=(*move.notes, note))
            continue
        try:
            pricer.pnl(move.shocks[None])
        except InputError as error:
            raise error.within(scenario.where) from None
    return moves


def _check(context: StressContext, shocks: Floats) -> None:
    wrong = ~(np.abs(shocks) <= _LARGEST_SHOCK) | (context.relative[context.held] & (shocks < -100))
    if wrong.any():
        raise InputError(
            f"it moves {context.pricer.drivers[wrong.argmax()]} by {shocks[wrong.argmax()]:g}. Give at most "
            f"{_LARGEST_SHOCK:,} bp or percent, and no fall in a price of more than 100%."
        )


def _in_blocks(pricer: BookPricer, moves: list[Move]) -> Iterator[Floats]:
    """`_pnl_by_position` of as many moves at a time as fit in memory."""
    size = max(_CELLS // max(len(pricer.ids), 1), 1)
    return (_pnl_by_position(pricer, moves[start : start + size]) for start in range(0, len(moves), size))


def _plausibility(context: StressContext, horizon: int, shocks: Floats, pnl: Floats) -> Floats:
    """Scenario x (distance, percentile, loss percentile), for scenarios of one horizon."""
    table = np.full((len(pnl), 3), np.nan)
    with suppress(InputError):  # the history may be shorter than a long horizon
        whitened = context.model(context.held, horizon).whiten(shocks[:, context.modelled[context.held]])
        table[:, 0] = np.linalg.norm(whitened, axis=1)
    if len(past := _comparable_moves(context, context.held, horizon)):
        losses = np.sort(-context.pricer.pnl(past, scale_back=True))
        table[:, 1] = percentiles(past, shocks)
        table[:, 2] = 100 * np.searchsorted(losses, -pnl - TIE * np.abs(pnl)) / len(losses)
    return table


def _comparable_moves(context: StressContext, places: Ints, horizon: int) -> Floats:
    """Past moves over `horizon` days, scaled where the history's rows cannot give that length exactly.

    There are none if the history is too short to rank a move: under two windows end to end, or 30 in all.
    """
    windows = context.past_windows(places, horizon)
    if len(windows.rows) < max(LEAST_MOVES, windows.length):
        return windows.moves[:0]
    moves = windows.moves * np.sqrt(horizon / (windows.length * context.period))
    return np.where(context.relative[places], np.maximum(moves, -100), moves)

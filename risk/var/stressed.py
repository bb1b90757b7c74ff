"""Stressed VaR and ES: today's book on the twelve months of history that would hurt it most."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from risk.config.var import StressedVaRConfig, VaRConfig
from risk.core import theme
from risk.core.charts import lines
from risk.core.errors import InputError, listing
from risk.core.parallel import serial_blas
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.market.market import Market
from risk.market.moves.imputation import MEMORY
from risk.market.moves.spacing import PERIODS_PER_YEAR
from risk.pricing import Book, BookPricer, pricer_for
from risk.var.analysis import explained, notes_without_history
from risk.var.historical import historical_measures
from risk.var.measures import tail_measures
from risk.var.model_check import checked
from risk.var.result import VaRResult
from risk.var.stress_scenarios import StressScenarios

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_YEAR = 250  # daily moves


@dataclass(frozen=True, repr=False, eq=False)
class StressedVaR(Result):
    """Historical simulation on a stress period. Losses are positive and in the reporting currency.

    Attributes
    ----------
    start, end : date
        The period.
    at_var, at_es : VaRResult
        The full results at the confidence of each measure, with contributions.
    search : DataFrame
        The "start", "var" and "es" of every period tried, by its end.
    provenance : Provenance
        The date, the source and the notes.
    """

    start: date
    end: date
    at_var: VaRResult
    at_es: VaRResult
    search: pd.DataFrame
    provenance: Provenance
    _json_fields = ("var", "es", "start", "end", "factors", "positions")

    @property
    def var(self) -> float:
        """Stressed VaR, by default at 99%."""
        return self.at_var.var

    @property
    def es(self) -> float:
        """Stressed expected shortfall, by default at 97.5%."""
        return self.at_es.es

    @property
    def factors(self) -> pd.DataFrame:
        """Factor x ("var", "es"): contributions that sum to each measure."""
        return pd.concat([self.at_var.by_factor, self.at_es.es_by_factor], axis=1)

    @property
    def positions(self) -> pd.DataFrame:
        """Id x ("var", "es"): contributions that sum to each measure."""
        return pd.concat([self.at_var.by_position, self.at_es.es_by_position], axis=1)

    def by(self, tag: str) -> pd.DataFrame:
        """Contributions by group.

        Parameters
        ----------
        tag : str
            A tag such as "desk", or "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            Group x ("var", "es"), in the reporting currency. Each column sums to its measure.
        """
        return self.at_var.pricer.totals_by(tag, self.positions)

    def summary(self) -> pd.DataFrame:
        """Both measures by factor and in total, beside those of the latest period of the same length."""
        table = self.factors
        table.loc["Total"] = self.var, self.es
        table.loc["On the latest period"] = self.search[["var", "es"]].iloc[-1]
        names = pd.Index(self._labels, name=f"Stressed, {self.start} to {self.end}")
        return table.set_axis(names, axis=1).rename_axis(None)

    def plot(self) -> "Figure":
        """Both measures on every period tried, with the chosen one shaded."""
        title = f"Stress period: {self.start} to {self.end}"
        table = self.search[["var", "es"]].set_axis(self._labels, axis=1)
        chart = lines(table, title, f"Loss ({self.currency})", self.provenance, x="End of the period")
        chart.add_vrect(self.start, self.end, fillcolor=theme.LOSS, opacity=0.12, line_width=0, layer="below")
        return chart.update_yaxes(rangemode="tozero").update_layout(margin_b=70)

    @property
    def _labels(self) -> list[str]:
        return [f"{self.at_var.settings.label} VaR", f"{self.at_es.settings.label} ES"]


@VaRConfig.document
@StressedVaRConfig.document
def stressed_var(
    book: Book,
    market: Market,
    confidence: float = StressedVaRConfig.confidence,
    horizon: int = StressedVaRConfig.horizon,
    *,
    es_confidence: float = StressedVaRConfig.es_confidence,
    search: str = StressedVaRConfig.search,
    window: int | None = StressedVaRConfig.window,
    end: date | str | None = None,
    seed: int = VaRConfig.seed,
) -> StressedVaR:
    """VaR and ES of today's book, fully revalued on the moves of its worst twelve months up to `as_of`.

    Over several days, the scenarios are overlapping moves of that length. Of periods with equal figures,
    the most volatile is taken. A spread or a volatility whose history does not cover a period takes its
    default moves there, at the size of a year of stress.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        The history, and the date of the figures.
    {confidence}
    {horizon}
    {es_confidence}
    {search}
    {window}
    end : date or "YYYY-MM-DD", optional
        Take the period that ends then, such as one agreed with a supervisor, instead of the worst.
    {seed}

    Returns
    -------
    StressedVaR
        Both measures as positive losses in the reporting currency, and the period.

    Raises
    ------
    InputError
        If the history is shorter than a period, the period is too short for the confidence, or no period
        ends on `end`.

    References
    ----------
    The Basel Committee's FRTB, for ES at 97.5% and a search that includes 2007.

    Examples
    --------
    >>> import risk
    >>> result = stressed_var(*risk.sample())
    >>> bool(result.es >= result.search["es"].iloc[-1])
    True
    """
    pricer = pricer_for(book, market)
    config = StressedVaRConfig(confidence, es_confidence, horizon, search, window)
    year = _YEAR if market.spacing == "daily" else PERIODS_PER_YEAR[market.spacing]
    count, levels = config.window or year, (config.confidence, config.es_confidence)
    least = round(1 / (1 - max(levels)))
    if count < least:
        raise InputError(
            f"A period of {count} {market.spacing} moves is too short for this confidence. "
            f"Give a window of {least:,} or more, or a lower confidence."
        )
    cases = [VaRConfig(level, horizon, "historical", seed=seed, window=count) for level in levels]
    with serial_blas():
        scenarios = StressScenarios(pricer, cases[0])
        past, tried = scenarios.past, _searched(pricer, scenarios, cases)
    chosen = _chosen(tried, search, end)
    market.screened.require_answers(past.drivers, chosen["start"], chosen.name)
    period = slice(chosen["first"], chosen["last"] + 1)
    notes = _notes(pricer, scenarios, period, tried)
    with serial_blas():
        moves = scenarios.with_stated(chosen["first"], chosen["first"] + count)

    def result(case: VaRConfig) -> VaRResult:
        with serial_blas():
            own, outcome, gap = checked(
                pricer, lambda each: historical_measures(moves, each.whole.total, case, explain=True)
            )
        return explained(own, case, outcome, [*notes, *gap])

    at_var, at_es = map(result, cases)
    first, last = chosen["start"].date(), chosen.name.date()
    return StressedVaR(first, last, at_var, at_es, tried[["start", "var", "es"]], at_var.provenance)


def _searched(pricer: BookPricer, scenarios: StressScenarios, cases: list[VaRConfig]) -> pd.DataFrame:
    """For every period, by its end date: VaR, ES, the volatility of P&L, and its first and last move."""
    market, first, past, span = pricer.market, cases[0], scenarios.past, scenarios.span
    length = first.periods + span - 1
    if len(past.moves) < length:
        raise InputError(
            f"A stress period takes {length:,} {past.spacing} moves, and the book's drivers have "
            f"{len(past.moves):,} up to {market.as_of}. Load a longer history, or lower window."
        )
    pnl = np.zeros(len(past.moves) - span + 1)
    for stop in range(len(pnl), 0, -MEMORY):  # each block is as long as a window may be
        start = max(stop - MEMORY, 0)
        moves = scenarios.moves(start, max(stop, first.periods))
        pnl[start : start + len(moves)] = pricer.simulate(moves)[0]
    ordered = np.sort(sliding_window_view(pnl, first.periods))
    firsts = np.arange(len(ordered))
    table = {
        "start": market.dates[market.dates.searchsorted(past.days[firsts]) - 1],
        "var": [tail_measures(worst, cases[0].tail * len(worst))[0] for worst in ordered],
        "es": [tail_measures(worst, cases[1].tail * len(worst))[1] for worst in ordered],
        "volatility": ordered.std(axis=1),
        "first": firsts,
        "last": firsts + length - 1,
    }
    return pd.DataFrame(table, pd.DatetimeIndex(past.days[length - 1 :], name="end").as_unit("us"))


def _chosen(tried: pd.DataFrame, search: str, end: date | str | None) -> pd.Series:
    """The period that ends by `end`, or else the worst, and of equally bad ones the most volatile."""
    if end is None:
        worst = tried[tried[search] >= tried[search].max() - 1e-12 * tried[search].abs().max()]
        return worst.iloc[worst["volatility"].argmax()]
    day, (first, last) = to_timestamp(end), tried.index[[0, -1]]
    if not first <= day <= last:
        raise InputError(
            f"end is {day:%Y-%m-%d}. Give a date from {first:%Y-%m-%d} to {last:%Y-%m-%d}, when periods end."
        )
    return tried.loc[:day].iloc[-1]


def _notes(pricer: BookPricer, scenarios: StressScenarios, period: slice, tried: pd.DataFrame) -> list[str]:
    past, first = scenarios.past, tried["start"].iloc[0]
    notes = [f"{len(tried):,} periods since {first:%Y-%m-%d} were tried."]
    if first.year > 2007:
        notes.append("The history of the book's drivers does not reach back to 2007, as FRTB's search must.")
    if len(thin := past.gapped[past.missing[period].mean(axis=0) > 0.1]):
        labels = listing([past.drivers[column] for column in thin], 6)
        notes.append(f"Moves of {labels} are missing or stale in the period; similar drivers stand in.")
    chosen = past.rows(period)
    notes += chosen.borrowing(0.02 * len(chosen.moves)) + scenarios.notes(period.start)
    return notes + notes_without_history(pricer, "At a stated volatility, unstressed and not in the search")

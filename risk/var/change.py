"""Why VaR changed between two dates."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.core.parallel import Progress, serial_blas
from risk.core.waterfall import waterfall
from risk.factors.covariance import FactoredCovariance, Forecast
from risk.factors.covariance.events import in_words
from risk.market.market import Market
from risk.pricing import Book, BookHistory, Pricer, book_on, pricer_for
from risk.var.analysis import forecast_for, value_at_risk
from risk.var.engine import measure, measure_valued, scenario_moves
from risk.var.historical import factor_rows
from risk.var.long_change import stages_on_paths
from risk.var.measures import RiskMeasures
from risk.var.result import BeforeAndAfter, VaRResult
from risk.var.sampler import bounded

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

CAUSES = ("time", "market level", "calendar", "volatility", "correlation", "tail shape", "positions")
"""The causes of a change in VaR, in the order in which they are applied."""


@dataclass(frozen=True, repr=False, eq=False)
class VaRChange(BeforeAndAfter):
    """The change of VaR and ES between two dates, by cause.

    Attributes
    ----------
    before, after : VaRResult
        The results on the two dates.
    provenance : Provenance
        The date, the source and the notes.
    causes : DataFrame
        Cause x ("var", "es"), in the reporting currency. Each column sums to its measure's change.
    calendar_notes : tuple of str
        Which events came into the horizon or left it, if that changed VaR. It is also among the notes.
    """

    causes: pd.DataFrame
    calendar_notes: tuple[str, ...] = ()
    _json_fields = ("by_cause",)

    @property
    def by_cause(self) -> pd.Series:
        """The change of VaR by cause. It sums to `change`."""
        return self.causes["var"]

    def summary(self) -> pd.DataFrame:
        """VaR and ES then, each cause of their change, and VaR and ES now."""
        then, now = (
            pd.DataFrame({"var": result.var, "es": result.es}, [f"On {result.as_of}"])
            for result in (self.before, self.after)
        )
        return pd.concat([then, self.causes, now]).set_axis(self.after.settings.titles, axis=1)

    def plot(self) -> "Figure":
        """The causes as steps from VaR then to VaR now."""
        steps = self.summary().iloc[:, 0]
        title, places = f"Why {steps.name} changed", 0 if steps.abs().max() >= 1000 else 2
        return waterfall(steps, title, self.provenance, places=places, from_level=True, rise_is_loss=True)


def explain_var_change(
    book: Book | BookHistory,
    market: Market,
    start: date | str | None = None,
    earlier_book: Book | None = None,
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> VaRChange:
    """Split the change of VaR and ES from `start` to the market's date into causes that sum to it exactly.

    One thing at a time moves from then to now: the date, the level of the market, the scheduled events
    in the horizon, each driver's volatility, their correlations, the shape of the tails, and last the
    positions. Both ends are the figures of `value_at_risk`.

    Parameters
    ----------
    book : Book or BookHistory
        The positions. A history gives those of both dates, and new marks then count among the positions.
    market : Market
        The history, and the date of the figures.
    start : date or "YYYY-MM-DD", optional
        By default the date before the market's.
    earlier_book : Book, optional
        The book held on `start`. By default the same one.
    executor : concurrent.futures.Executor, optional
        Where to run the work. By default on this machine's cores.
    progress : callable, optional
        Called with the number of tasks done and their total.
    **options
        `confidence`, `horizon`, `method`, `paths`, `seed`, `factors` and `window`, as in `value_at_risk`.

    Returns
    -------
    VaRChange
        Both results, and the causes in the reporting currency.

    Raises
    ------
    InputError
        If `start` is not before the market's date, or as `value_at_risk` does on either date.

    Examples
    --------
    >>> import risk
    >>> result = explain_var_change(*risk.sample(), start="2026-06-30", paths=4096)
    >>> bool(abs(result.by_cause.sum() - result.change) < 1e-6), float(result.by_cause["positions"])
    (True, 0.0)
    """
    return change_up_to(None, book, market, start, earlier_book, executor, progress, options)


def change_up_to(
    after: VaRResult | None,
    book: Book | BookHistory,
    market: Market,
    start: date | str | None,
    earlier_book: Book | None,
    executor: Executor | None,
    progress: Progress | None,
    options: dict[str, Any],
) -> VaRChange:
    """`explain_var_change` for a caller that may have today's result, `after`, already."""
    settings, today = VaRConfig.from_keywords(options), pricer_for(book, market)
    earlier = market.at(market.dates[-2:][0] if start is None else start)
    if earlier.as_of > market.as_of or (earlier.as_of == market.as_of and earlier_book is None):
        raise InputError(
            f"start {earlier.as_of} is not before the market's date {market.as_of}. Give an earlier date."
        )
    if isinstance(book, BookHistory):
        earlier_book = book_on(book, earlier.as_of) if earlier_book is None else earlier_book
        book = today.book
    held = book if earlier_book is None else earlier_book
    after = after or value_at_risk(book, market, executor=executor, **options)
    before = value_at_risk(held, earlier, executor=executor, **options)
    now = pricer_for(held if held is book or held.as_of is None else held.dated(market.as_of), market)

    # In a book with no date, a tenor such as 10Y is ten years on both days, so it must not age.
    contracts = before.pricer.portable if held.as_of is None else before.pricer.resolved
    aged = Pricer(contracts, earlier.snapshot().rolled(now.snapshot.day))
    new = forecast_for(now, settings)
    then = new.as_known_on(market, earlier)
    if settings.is_long:
        stages = stages_on_paths(before, aged, now, executor)
    else:
        stages = _stages(before, aged, now, (then, new), executor)
    if held is book:
        stages[-1] = lambda: after.outcome
    stages.append(lambda: after.outcome)
    outcomes = [before.outcome]
    for done, stage in enumerate(stages, 1):
        outcomes.append(stage())
        if progress:
            progress(done, len(stages))
    steps = np.diff([(outcome.var, outcome.es) for outcome in outcomes], axis=0)
    causes = pd.DataFrame(steps, pd.Index(CAUSES, name="cause"), ["var", "es"])
    notes = ["The same book is held on both dates."] if earlier_book is None else []
    if before.provenance.left_out != after.provenance.left_out:
        notes.append(f"Left out on {earlier.as_of}: {before.provenance.left_out or 'nothing'}.")
    calendar = tuple(_calendar_notes(then, new, causes["var"]["calendar"]))
    return VaRChange(before, after, after.provenance.noting([*notes, *calendar]), causes, calendar)


def _stages(
    before: VaRResult,
    aged: Pricer,
    now: Pricer,
    forecasts: tuple[Forecast, Forecast],
    executor: Executor | None,
) -> list[Callable[[], RiskMeasures]]:
    """For each cause but the positions, a function that gives the measures once it has been applied.

    `aged` is the earlier book on today's date at the earlier quotes, and `now` is that book at today's.
    `forecasts` are those of the earlier date and of today.
    """
    settings, (then, new) = before.settings, forecasts
    old = then.with_events_of(new)
    volatility, correlation = _rescalings(old, new, now.delta(), settings)

    def scaled(scale: Floats) -> RiskMeasures:
        value = partial(_on_scaled_moves, now, scale, new.relative)
        exposure = now.delta() * scale
        return measure_valued(value, exposure, old, settings, options=now.options, executor=executor)

    level = cache(lambda: measure(now, then, settings, executor=executor))
    has_events = any(each.past.events.ahead(each.horizon) for each in (then, old))
    return [
        lambda: measure(aged, forecast_for(before.pricer, settings), settings, executor=executor),
        level,
        lambda: measure(now, old, settings, executor=executor) if has_events else level(),
        lambda: scaled(volatility),
        lambda: scaled(correlation),
        lambda: measure(now, new, settings, executor=executor),
    ]


def _calendar_notes(then: Forecast, now: Forecast, change: float) -> list[str]:
    """A sentence on the events that came into the horizon or left it, if they changed VaR."""
    before, after = (forecast.past.events.ahead(forecast.horizon) for forecast in (then, now))
    moved = {
        "Now in the horizon": [event for event in after if event not in before],
        "No longer in the horizon": [event for event in before if event not in after],
    }
    parts = [f"{title}: {in_words(events)}." for title, events in moved.items() if events]
    if not change or not parts:
        return []
    return [" ".join([f"The calendar {'raised' if change > 0 else 'lowered'} VaR.", *parts])]


def _on_scaled_moves(pricer: Pricer, scale: Floats, relative: Mask, moves: Floats) -> tuple[Floats, int]:
    """Value a book on moves that are first multiplied by each driver's `scale`."""
    return pricer.simulate(bounded(moves * scale, relative))


def _rescalings(old: Forecast, new: Forecast, exposure: Floats, settings: VaRConfig) -> tuple[Floats, Floats]:
    """Two scales by driver for the earlier scenarios.

    The first gives each driver today's volatility. The second also gives the book's first-order P&L today's
    variance, and so stands for the change in correlations.
    """
    with serial_blas():
        then, now = (_covariance(forecast, exposure, settings) for forecast in (old, new))
        scale = np.sqrt(
            np.divide(now.variances, then.variances, out=np.ones(len(exposure)), where=then.variances > 0)
        )
        mixed, final = then.between(exposure * scale), now.between(exposure)
    return scale, scale * (np.sqrt(final / mixed) if mixed > 0 else 1.0)


def _covariance(forecast: Forecast, exposure: Floats, settings: VaRConfig) -> FactoredCovariance:
    """The covariance that the method itself works with."""
    if settings.method == "factor-normal":
        return FactoredCovariance(factor_rows(forecast, settings))
    if settings.method in ("historical", "filtered-historical"):
        moves = scenario_moves(exposure, forecast, settings)
        return FactoredCovariance(moves / np.sqrt(len(moves)))
    return forecast

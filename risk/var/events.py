"""The scheduled events that lie ahead, and what each kind has added to the risk of drivers and of a book."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import charts, theme
from risk.core.arrays import Floats
from risk.core.errors import check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_datetimes
from risk.factors.covariance import Forecast
from risk.factors.covariance.events import PastEvents
from risk.market.events import horizon_end, trading_days
from risk.market.market import Market
from risk.pricing import Book, pricer_for
from risk.var.analysis import forecast_for
from risk.var.result import VaRResult
from risk.var.tails import book_events, historical_exposure

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_DAYS = 2520
_MOST_DRAWN = 24


@dataclass(frozen=True, repr=False, eq=False)
class UpcomingEvents(Result):
    """The events of the coming days, and the learned multipliers of volatility.

    A multiplier is the volatility of a day with one such event over that of an ordinary day. It is 1 where
    the history shows no effect.

    Attributes
    ----------
    events : DataFrame
        A row for each event, in order: its `date`, `kind`, local `time` and `zone`; `business_days`, the
        shortest horizon that holds it; and for each market, such as "moves USD", the day whose move it falls
        in. With a book there is also the book's `multiplier`.
    multipliers : DataFrame
        Driver x kind.
    book_multipliers : Series by kind, or None
        The multipliers that the book's default VaR uses. An event that reaches its markets on two days has
        the variance that it adds on both.
    provenance : Provenance
        The date, the source and the notes.
    """

    events: pd.DataFrame
    multipliers: pd.DataFrame
    book_multipliers: pd.Series | None
    provenance: Provenance
    _json_fields = ("multipliers", "book_multipliers")

    def summary(self) -> pd.DataFrame:
        """The coming events, numbered from 1."""
        return self.events.set_axis(pd.RangeIndex(1, len(self.events) + 1))

    def largest_multipliers(self, count: int = _MOST_DRAWN) -> pd.DataFrame:
        """The multipliers of the book, if there is one, and of the drivers that events move most.

        Parameters
        ----------
        count : int
            How many drivers. They keep their order.

        Returns
        -------
        DataFrame
            "Book" and drivers x kind.
        """
        ranks = self.multipliers.max(axis=1).rank(ascending=False, method="first")
        table = self.multipliers[ranks <= check_int("count", count)]
        if self.book_multipliers is None:
            return table
        return pd.concat([self.book_multipliers.to_frame("Book").T, table]).rename_axis("driver")

    def plot(self) -> "Figure":
        """The largest multipliers as a heat map."""
        table = self.largest_multipliers()
        chart = charts.heat_map(
            table, "Volatility on an event day, times an ordinary day's", self.provenance, showscale=False
        )
        return chart.update_xaxes(showgrid=False).update_traces(
            colorscale=[[0, theme.DIVERGING[1][1]], [1, theme.LOSS]],
            zmin=1,
            zmax=max(table.to_numpy().max(initial=0), 2.5),
            texttemplate="%{z:.2f}",
            hovertemplate="%{y} on %{x}: %{z:.2f}<extra></extra>",
        )


def upcoming_events(market: Market, book: Book | None = None, *, days: int = 40) -> UpcomingEvents:
    """List the scheduled events after the market's date, and how much each kind adds to volatility.

    The multipliers are learned from the moves up to that date, and are those of the default forecast.

    Parameters
    ----------
    market : Market
        The history, with any `events` of your own.
    book : Book, optional
        Keeps to this book's drivers, and adds its own multipliers. By default all the market's drivers.
    days : int
        The business days to look ahead, up to 2,520.

    Returns
    -------
    UpcomingEvents
        The events and the multipliers.

    Raises
    ------
    InputError
        If `days` is out of range, a position cannot be priced, or the history is too short for a forecast.

    Examples
    --------
    >>> import risk
    >>> market = risk.sample()[1].at("2026-06-01")
    >>> upcoming_events(market, days=5).events[["kind", "business_days"]].to_numpy().tolist()
    [['US payrolls', 4]]
    """
    days = check_int("days", days, 1, _MOST_DAYS)
    pricer = None if book is None else pricer_for(book, market)
    if pricer is None:
        forecast = Forecast.of(market, market.drivers)
    else:
        forecast = Forecast.of(market, pricer.drivers, stated=pricer.stated).for_book(pricer.delta())
    past = forecast.past
    kinds = pd.Index(past.events.calendar.kinds, name="kind")
    drivers = pd.Index(past.drivers, dtype="str", name="driver")
    multipliers = pd.DataFrame(np.sqrt(1 + forecast.event_variances.T), drivers, kinds)
    events, own = _listed(past.events, days), None
    if pricer is not None:
        own = pd.Series(_book_multipliers(forecast, pricer.delta()), kinds, name="multiplier")
        events["multiplier"] = own[events["kind"]].to_numpy()
    notes = [past.events.beyond_calendar(days)]
    if past.spacing != "daily":
        notes.append(f"The history is {past.spacing}. Only a daily one shows what events add.")
    elif not (multipliers > 1).any(axis=None):
        notes.append("This history shows no effect of any kind of event.")
    provenance = market.provenance if pricer is None else pricer.provenance
    return UpcomingEvents(events, multipliers, own, provenance.noting(filter(None, notes)))


def event_notes(result: VaRResult) -> list[str]:
    """Those of a result's notes that are about the events in its horizon, to be shown beside its figures."""
    return forecast_for(result.pricer, result.settings).event_notes()


def _book_multipliers(forecast: Forecast, exposure: Floats) -> Floats:
    """By kind of event, the book's volatility on such a day over its volatility on an ordinary day.

    A driver with default moves feels an event only through the quoted drivers that it follows.
    """
    own, apart = historical_exposure(forecast, exposure)
    added = np.zeros(len(forecast.past.events.calendar.kinds))
    if not own.any():
        return 1 + added
    tomorrow = 1.0
    for clock, _, part in book_events(forecast, own[:, None]):
        added += part[:, 0]
        tomorrow += forecast.past.events.per_day_ahead(clock, 1) @ part[:, 0]
    ordinary = float(((forecast.past_rows @ own) ** 2).sum()) / tomorrow
    return np.sqrt(1 + added * ordinary / ((ordinary + apart) or 1))


def _listed(events: PastEvents, days: int) -> pd.DataFrame:
    """The events that reach any of the markets within `days` business days."""
    clocks, open_days = list(events.columns) or [events.home], trading_days(events.home)
    last, today = horizon_end(events.day, days, events.home), np.searchsorted(open_days, events.day, "right")
    parts = []
    for kind, schedule in events.calendar.schedules.items():
        arrivals = np.array([schedule.arrivals(clock) for clock in clocks])
        first = np.where(arrivals > events.day, arrivals, last + 1).min(axis=0)
        columns = {
            "date": to_datetimes(schedule.days),
            "kind": kind,
            "time": schedule.times,
            "zone": schedule.zones,
            "business_days": np.searchsorted(open_days, first) - today + 1,
            **{f"moves {clock}": to_datetimes(own) for clock, own in zip(clocks, arrivals, strict=True)},
        }
        parts.append(pd.DataFrame(columns)[first <= last])
    return pd.concat(parts).sort_values(["date", "business_days"], kind="stable", ignore_index=True)

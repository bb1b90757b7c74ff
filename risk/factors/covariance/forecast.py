"""Forecasts of the covariance of drivers' moves, in percent for equity and FX and otherwise in bp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import check_float, listing
from risk.factors.covariance.events import added_variance, in_words
from risk.factors.covariance.factored import FactoredCovariance, matrix_root, signed
from risk.factors.covariance.history import MoveHistory, Past, with_history
from risk.factors.covariance.model import CURRENT, ForecastModel, serial_lag
from risk.factors.covariance.unquoted import DefaultFit, Unquoted
from risk.market.credit import CreditMarket
from risk.market.market import Market
from risk.market.risk_factors import DISPERSION, EQUITY, SPREAD, VOL, RiskFactor

_LEAST_VOLATILITY = 0.1  # bp a day: a pegged quote is quiet, never riskless
_BP_IN_PERCENT = 0.01
_MOST_EXACT_DRIVERS = 256  # beyond this, a root holds leading components and independent remainders
_COMPONENTS = 64
_RECENT_ROWS = 750
_FEW_BORROWED = 25  # periods that may be imputed without a note, as another market's holidays are


@dataclass(frozen=True, eq=False)
class Forecast(FactoredCovariance):
    """The covariance of moves over `horizon` business days, from exponentially weighted past moves.

    `drivers` may include some that have no history in `past`. Such a driver moves in one of three ways:

    - By its `stated` volatility, in bp a day. Stated drivers of one kind move together, and are uncorrelated
      with all others.
    - As `unquoted` says: as a combination of other drivers, or by default moves.
    - Not at all, if neither covers it.

    `noise_floor` adds independent noise of that many bp a day to every driver with a history. The effect of
    scheduled events is taken out of each driver's past moves, and that of the events in the horizon is added.
    """

    past: Past
    drivers: Sequence[str]
    horizon: int = 1
    model: ForecastModel = CURRENT
    stated: Mapping[str, float] | None = None
    noise_floor: float = 0.0
    unquoted: Unquoted | None = None

    @classmethod
    def of(
        cls,
        market: Market,
        drivers: Sequence[str],
        horizon: int = 1,
        model: ForecastModel = CURRENT,
        stated: Mapping[str, float] | None = None,
        noise_floor: float = 0.0,
    ) -> "Forecast":
        """The forecast on a market's `as_of`, for drivers by their own labels."""
        unquoted = Unquoted.of(market.snapshot(), drivers, with_history(market), stated)
        known = tuple(unquoted.quoted)
        if other_series := unquoted.evidence.difference(drivers):
            market.screened.require_answers(other_series)
        past = market.memo(
            ("past", known, model.lag), lambda: MoveHistory(market, known, whole=False).until(lag=model.lag)
        )
        horizon = VaRConfig.options()["horizon"].check(horizon)
        forecast = cls(
            past, drivers, horizon, model, stated, check_float("noise_floor", noise_floor), unquoted
        )
        if len(drivers) > _MOST_EXACT_DRIVERS:  # too large to cache
            return forecast
        key = "forecast", tuple(drivers), horizon, model, noise_floor, *(stated or {}).items()
        return market.memo(key, lambda: forecast)

    def as_known_on(self, market: Market, earlier: Market) -> "Forecast":
        """The same forecast of `market`, at its levels, from the moves known on an earlier date.

        A spread or a volatility whose history had not started by then takes its default moves.
        """
        snapshot, known = market.snapshot(), with_history(earlier)
        later = Unquoted.of(snapshot, self.past.drivers, known).defaults
        unquoted = Unquoted.of(snapshot, self.drivers, set(self.past.drivers).difference(later), self.stated)
        past = MoveHistory(market, unquoted.quoted).until(
            earlier.as_of, self.model.lag, at_latest_levels=True
        )
        return replace(self, past=past, unquoted=unquoted)

    def with_events_of(self, other: "Forecast") -> "Forecast":
        """The same forecast, for the events that lie ahead of `other`."""
        events = replace(self.past.events, day=other.past.events.day)
        return replace(self, past=replace(self.past, events=events))

    def for_book(self, exposure: Floats) -> "Forecast":
        """The same forecast without the periods in which nothing that bears on this `exposure` was quoted."""
        past = self.past.informative(self.layout.to_inputs(exposure)[: len(self.past.drivers)])
        return self if past is self.past else replace(self, past=past)

    @property
    def periods(self) -> float:
        """The horizon in rows of the history."""
        return self.horizon / self.past.days_per_period

    @cached_property
    def layout(self) -> Unquoted:
        """How the moves of `drivers` are made from those of `past` and from default moves."""
        return self.unquoted or Unquoted(self.drivers, self.past.drivers)

    @property
    def event_variances(self) -> Floats:
        """Kind x driver of `past`: the variance that one event adds, as a multiple of an ordinary day's."""
        added = np.zeros((len(self.past.events.calendar.kinds), len(self.past.drivers)))
        for _, columns, _, own in self._event_fits:
            added[:, columns] = own
        return added

    @cached_property
    def event_growth(self) -> Floats:
        """For each driver of `past`, the horizon's variance over that of as many ordinary days."""
        growth = np.ones(len(self.past.drivers))
        for clock, columns, _, added in self._event_fits:
            growth[columns] += self.past.events.per_day_ahead(clock, self.horizon) @ added
        return growth

    def without_events(self, moves: Floats) -> Floats:
        """Scale event days' moves down to an ordinary day's size. `moves` is shaped as `past.moves`."""
        fits = [fit for fit in self._event_fits if fit[-1].any()]
        moves = moves.copy("K") if fits else moves
        for _, columns, marks, added in fits:
            rows = np.flatnonzero(marks @ added.any(axis=1))
            moves[np.ix_(rows, columns)] /= np.sqrt(1 + marks[rows] @ added)
        return moves

    @property
    def past_rows(self) -> Floats:
        """Past moves, weighted so that rows.T @ rows is their drivers' covariance over the horizon."""
        return np.sqrt(self._weights)[:, None] * self._moves_without_events * np.sqrt(self._horizon_scaling)

    @cached_property
    def defaults(self) -> DefaultFit:
        """The default moves over the horizon, regressed on the drivers that have a history."""
        return self.layout.fitted(self.past_rows if self.layout.defaults else self.past.moves, self.horizon)

    @cached_property
    def relative(self) -> Mask:
        """Which of `drivers` move in percent."""
        return np.array([RiskFactor.parse(label).kind.relative for label in self.drivers], dtype=bool)

    def one_percent(self, labels: Sequence[str]) -> Floats:
        """The move that is 1% of each driver's level, if it moves in proportion to that level, or else 0."""
        sizes, snapshot = np.zeros(len(labels)), self.layout.snapshot
        for place, factor in enumerate(map(RiskFactor.parse, labels)):
            if factor.kind.relative or factor.kind is DISPERSION:
                sizes[place] = 1
            elif factor.kind is SPREAD and snapshot:
                driver = CreditMarket.of(snapshot).find(factor.label)
                sizes[place] = driver.level / 100 if driver and driver.dispersion else 0
            elif factor.kind is VOL and factor.coordinates and snapshot:
                sizes[place] = np.nan_to_num(snapshot.volatilities.level(factor.label)) / 100
        return sizes

    def with_defaults(self, rows: Floats, fit: DefaultFit) -> Floats:
        """Extend rows over the drivers of `past` to all `drivers`, and add the default and stated moves."""
        if len(fit.own):
            own = np.hstack([np.zeros((len(fit.own), rows.shape[1])), fit.own])
            rows = np.vstack([np.hstack([rows, rows @ fit.slopes]), own])
        rows = self.layout.to_drivers(rows)
        return np.vstack([rows, self.stated_rows]) if len(self.stated_rows) else rows

    @cached_property
    def stated_rows(self) -> Floats:
        """For each kind of driver with stated volatilities, its move of one standard deviation."""
        stated = {label: vol for label, vol in (self.stated or {}).items() if label not in self.layout.inputs}
        groups = list(dict.fromkeys(RiskFactor.parse(label).group for label in stated))
        rows = np.zeros((len(groups), len(self.drivers)))
        for column, label in enumerate(self.drivers):
            if label in stated:
                rows[groups.index(RiskFactor.parse(label).group), column] = stated[label]
        return rows * np.sqrt(self.horizon)

    @cached_property
    def floor_variance(self) -> Floats:
        """Variance per period added to each driver of `past` that has all but stopped moving."""
        return np.maximum(
            self._per_period(_LEAST_VOLATILITY) - self._observed_variance - self._imputed_variance, 0
        )

    @cached_property
    def rows(self) -> Floats:  # type: ignore[override]
        """Weighted past moves, the remainders of default moves and `stated_rows`, row x driver."""
        rows = self.with_defaults(self.past_rows, self.defaults)
        # A driver's independent variance is shared by any drivers that are linked to it. So for those legs it
        # becomes a row, and is left out of `specific`.
        legs = [
            leg
            for leg in self.layout.legs
            if leg < len(self.past.drivers) and self._independent_variance[leg]
        ]
        if not legs:
            return rows
        shared = np.zeros((len(legs), len(self.layout.inputs)))
        shared[np.arange(len(legs)), legs] = np.sqrt(self._independent_variance[legs])
        return np.vstack([rows, self.layout.to_drivers(shared)])

    @cached_property
    def specific(self) -> Floats:  # type: ignore[override]
        """Each driver's variance that is independent of all others."""
        followed = np.isin(np.arange(len(self.past.drivers)), self.layout.legs)
        return self.layout.placed(np.where(followed, 0, self._independent_variance))

    @cached_property
    def root(self) -> tuple[Floats, Floats | None]:
        """Component x driver loadings R, largest first, with R.T @ R equal to the covariance.

        With hundreds of drivers, stocks keep only their leading components and their covariance with the
        other drivers. The second array is then the standard deviation that each driver has left, and
        otherwise None.
        """
        if len(self.drivers) <= _MOST_EXACT_DRIVERS:
            return matrix_root(self.matrix), None
        volatility = self.volatility
        scale = np.where(volatility > 0, volatility, 1)
        exact = np.array([RiskFactor.parse(label).kind != EQUITY for label in self.drivers])
        # The rows' components in the span of the exact drivers give those drivers' whole covariance, with
        # each other and with the stocks. What the stocks have left is cut to its leading components.
        axes, sizes, _ = np.linalg.svd(self.rows[:, exact] / scale[exact], full_matrices=False)
        axes = axes[:, sizes > 1e-7]
        shared = axes.T @ self.rows
        rest = (self.rows[-_RECENT_ROWS:] - axes[-_RECENT_ROWS:] @ shared) / scale
        leading = np.linalg.eigh(rest @ rest.T)[1][:, : -_COMPONENTS - 1 : -1].T @ rest * scale
        loadings = signed(np.vstack([shared, leading]))
        return loadings, np.sqrt(np.maximum(volatility**2 - (loadings**2).sum(axis=0), 0))

    def notes(self) -> list[str]:
        """What a reader should know about the history behind the forecast, and the events ahead."""
        return [*self.history_notes(), *self.event_notes()]

    def history_notes(self) -> list[str]:
        """What a reader should know about the history behind the forecast."""
        past, notes = self.past, []
        labels = np.array(past.drivers, dtype=object)
        if past.spacing != "daily":
            notes.append(
                f"The history is {past.spacing}, so risk over {self.horizon} business day(s) is scaled from "
                f"moves of {past.days_per_period:.0f} days. Daily data gives a better forecast."
            )
        if past.drivers and len(past.moves) < 250:
            notes.append(f"The forecast rests on only {len(past.moves)} {past.spacing} moves.")
        if len(thin := labels[past.gapped][self._weights @ past.missing > 0.1]):
            notes.append(
                f"Recent moves of {listing(thin, 6)} are missing or stale; similar drivers stand in."
            )
        notes += past.borrowing(_FEW_BORROWED)
        notes += self.layout.notes()
        if len(pegged := labels[self.floor_variance > 0]):
            notes.append(
                f"{listing(pegged, 6)} barely moved of late; a volatility of {_LEAST_VOLATILITY} bp a day is "
                "assumed, and the end of a peg is not in the figure."
            )
        return notes

    def event_notes(self) -> list[str]:
        """Sentences on the scheduled events in the horizon, and on any whose dates are not yet known."""
        events, notes = self.past.events, []
        if ahead := events.ahead(self.horizon):
            notes.append(f"Events in the horizon: {in_words(ahead)}.")
            if not self.model.events:
                notes[0] += " This method takes them for ordinary days."
            elif self.past.spacing != "daily":
                notes[0] += " Only a daily history shows what they add."
        if self.model.events and events.marks and (beyond := events.beyond_calendar(self.horizon)):
            notes.append(beyond)
        return notes

    @cached_property
    def _event_fits(self) -> list[tuple[str, Ints, Floats, Floats]]:
        """For each group of drivers on one clock: the clock, columns, event counts and added variances."""
        past, fits = self.past, []
        for clock, marks in past.events.marks.items() if self.model.events else ():
            for group, members in past.groups.items():
                if len(columns := members[np.isin(members, past.events.columns[clock], kind="table")]):
                    # A move that is borrowed from another day shows nothing of this day's events.
                    own = marks * ~past.borrowed[group][:, None] if group in past.borrowed else marks
                    added = added_variance(past.moves[:, columns], own, self.model)
                    fits.append((clock, columns, own, added))
        return fits

    @cached_property
    def _moves_without_events(self) -> Floats:
        return self.without_events(self.past.moves)

    @cached_property
    def _weights(self) -> Floats:
        return self.model.weights(len(self.past.moves), self.periods)

    @cached_property
    def _observed_variance(self) -> Floats:
        return self._weights @ self._moves_without_events**2

    @cached_property
    def _imputed_variance(self) -> Floats:
        """The variance per period that imputed moves lack, as they are only the part that peers explain."""
        variances = np.zeros(len(self.past.drivers))
        variances[self.past.gapped] = (self._weights @ self.past.missing) * self.past.unexplained
        return variances

    @cached_property
    def _horizon_scaling(self) -> Floats:
        """Variance over the horizon per unit of an ordinary period's, with events and serial correlation."""
        lag = serial_lag(self.periods)
        moves = self._moves_without_events
        growth = self.periods * self.event_growth
        if lag == 1 or not moves.size:
            return growth
        variances = self.model.variances(moves**2, self.periods)
        return growth * self.model.variance_ratios(moves, variances, lag, last=True)

    def _per_period(self, bp_a_day: float) -> Floats:
        """The variance per period, in each driver's own unit, of a volatility in bp a day."""
        return (bp_a_day * self._per_bp) ** 2 * self.past.days_per_period

    @cached_property
    def _per_bp(self) -> Floats:
        relative = [RiskFactor.parse(label).kind.relative for label in self.past.drivers]
        return np.where(relative, _BP_IN_PERCENT, 1)

    @cached_property
    def _independent_variance(self) -> Floats:
        noise = self._per_period(self.noise_floor) * self.periods
        return (self._imputed_variance + self.floor_variance) * self._horizon_scaling + noise

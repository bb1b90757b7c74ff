"""The scenarios among which stressed VaR searches: one for each horizon in a book's whole history."""

from dataclasses import replace

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats
from risk.core.errors import InputError, listing
from risk.factors.covariance import Forecast, MoveHistory, Past, Unquoted, with_history
from risk.factors.covariance.unquoted import titles
from risk.market.moves.imputation import MEMORY
from risk.market.risk_factors import RiskFactor
from risk.pricing import BookPricer
from risk.var.historical import default_scenarios, quoted_scenarios, with_stated
from risk.var.sampler import bounded


class StressScenarios:
    """Overlapping moves over the horizon of `settings`, numbered from the oldest.

    A driver with no history takes its default moves at their stressed size. Their random part repeats with
    the length of a stress period, so every period holds the same draws and the search cannot pick a lucky
    one. A spread or volatility whose history starts over a period later than the book's others also takes
    stressed default moves until it starts, since its own few calm years would say nothing about a crisis.

    Attributes
    ----------
    past : Past
        All the one-period moves. Only curves and prices are marked as borrowed.
    span : int
        The periods in a horizon.
    """

    def __init__(self, pricer: BookPricer, settings: VaRConfig) -> None:
        market, live = pricer.market, with_history(pricer.market)
        self._pricer, self._settings = pricer, settings
        self._layout = Unquoted.of(pricer.snapshot, pricer.drivers, live, pricer.stated)
        quoted, snapshot = list(self._layout.quoted), self._layout.snapshot or pricer.snapshot
        if not quoted:
            raise InputError(
                f"{pricer.book.source} holds nothing that has a history, so it has no stress period."
            )
        exposure = self._layout.to_inputs(pricer.delta())[: len(quoted)]
        # These series have default moves to fall back on, so their gaps must rule out no period.
        series = list(Unquoted.of(snapshot, quoted, ()).defaults)
        exposure[np.isin(quoted, series)] = 0
        past = MoveHistory(market, quoted).until(periods=None).informative(exposure)
        self.span = max(round(settings.horizon / past.days_per_period), 1)
        self._filled = _without_gaps(past, settings.seed)

        starts = market.changes()[series].notna().idxmax().to_numpy("datetime64[D]")
        firsts = dict(zip(series, np.searchsorted(past.days, starts).tolist(), strict=True))
        late = {label for label, first in firsts.items() if first > settings.periods}
        early = Unquoted.of(snapshot, self._layout.inputs, live - late)
        self._early = replace(early, quoted=quoted)
        self._firsts = {label: firsts[label] for label in self._early.defaults if label in late}
        groups = {RiskFactor.parse(label).group for label in self._firsts}
        self.past = replace(past, borrowed={g: rows for g, rows in past.borrowed.items() if g not in groups})
        self._slopes, self._drawn = self._defaults()

    def moves(self, start: int, stop: int) -> Floats:
        """Scenario x driver, for scenarios `start` up to `stop`. There may be at most `MEMORY` of them."""
        quoted, numbers = self._quoted(start, stop), np.arange(start, stop)
        if not (labels := self._early.defaults):
            return self._layout.to_drivers(quoted)
        drawn = quoted @ self._slopes + self._drawn[numbers % len(self._drawn)]
        defaults = dict(zip(labels, bounded(drawn, self._forecast().one_percent(labels)).T, strict=True))
        for label, first in self._firsts.items():
            column = self.past.drivers.index(label)
            quoted[:, column] = np.where(numbers < first, defaults[label], quoted[:, column])
        lacking = [defaults[label] for label in self._layout.defaults]
        return self._layout.to_drivers(np.column_stack([quoted, *lacking]))

    def with_stated(self, start: int, stop: int) -> Floats:
        """`moves`, in which the drivers with a stated volatility also move, by that volatility."""
        return with_stated(self._forecast(), self.moves(start, stop), self._settings.seed)

    def notes(self, start: int) -> list[str]:
        """Where each spread's and volatility's moves came from in the period that opens with `start`."""
        late = [label for label, first in self._firsts.items() if start < first]
        notes = replace(self._layout, defaults=(), quoted=[*set(self.past.drivers).difference(late)]).notes()
        held = set(self._pricer.drivers)
        if stressed := titles(label for label in (*late, *self._layout.defaults) if label in held):
            notes.append(f"At stressed default moves, for want of a history then: {listing(stressed, 8)}.")
        return notes

    def _forecast(self, rows: slice = slice(0)) -> Forecast:
        pricer, horizon = self._pricer, self._settings.horizon
        return Forecast(
            self._filled.rows(rows), pricer.drivers, horizon, stated=pricer.stated, unquoted=self._layout
        )

    def _quoted(self, start: int, stop: int) -> Floats:
        forecast = self._forecast(slice(start, stop + self.span - 1))
        return quoted_scenarios(forecast, replace(self._settings, window=MEMORY)).copy("K")

    def _defaults(self) -> tuple[Floats, Floats]:
        """The default moves' slopes on the quoted ones, and a period's draws of their stressed remainders."""
        count, settings = len(self.past.moves) - self.span + 1, self._settings
        if not self._early.defaults or count < settings.periods:
            return np.zeros((0, 0)), np.zeros((0, 0))
        usual = self._quoted(max(count - MEMORY, 0), count)
        usual[:, [self.past.drivers.index(label) for label in self._firsts]] = 0  # no slope on a late series
        usual /= np.sqrt(len(usual))
        fit = self._early.fitted(usual, settings.horizon)
        # What rates and shares explain is as large as the period makes it. The draws make up the rest of the
        # stressed variance, supposing that those were stressed too.
        stressed = np.array([move.stressed for move in fit.moves])
        sizes = stressed * np.linalg.norm(fit.own, axis=0)
        unexplained = np.zeros((settings.periods, len(sizes)))
        in_stress = replace(fit, moves=[move.in_stress for move in fit.moves])
        return fit.slopes, default_scenarios(in_stress, unexplained, sizes, settings.seed)


def _without_gaps(past: Past, seed: int) -> Past:
    """The moves with the missing ones drawn once, so that every period sees the same scenarios."""
    past = replace(past, moves=past.completed(seed, len(past.moves)), borrowed={}, uninformed={})
    return replace(
        past, gapped=past.gapped[:0], missing=past.missing[:, :0], unexplained=past.unexplained[:0]
    )

"""The 30-year mortgage rate: in the past, today, and on paths of the Hull-White model.

It is a margin over a blend of the curve's zero rates, and so moves with the curve. Rates are in percent.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.dates.days import to_days
from risk.market.curve import Curve
from risk.market.snapshot import Snapshot
from risk.market.tenors import tenor_years
from risk.pricing.engines.hull_white import decay, unit_variance

_PATHS = 128
_MONTHS = 520
_SEED = 19_700_219
# Generators of a lattice rule modulo 127, each chosen to fill the gaps that those before it leave.
_LATTICE = (1, 35, 50, 60, 40, 45, 24, 19)
_MATCHED = 24  # leading components of the paths whose covariance is made exact
_OLDEST_QUOTE = 95  # days, after which a mortgage rate says less about today's margin than the default does
_SURVEY_LAG = 2  # days: Thursday's published rate is that of the week's earlier days
_READ_TO_PAY = 3  # months from the rate that prompts a prepayment until the holder gets it


def _settings() -> dict[str, Any]:
    return profile("mortgages")["mortgage_rate"]


def reading_days(ahead: Ints) -> Ints:
    """The days on which the curve gives the blend for each day `ahead`: that day, and each tenor later."""
    return np.maximum(ahead, 0) + 365 * np.array([0, *_settings()["tenors"]])[:, None]


def blend(log_discounts: Floats) -> Floats:
    """The blend of forward zero rates, from log discount factors at the `reading_days`, or their changes."""
    per_log = 100 * np.divide(_settings()["weights"], _settings()["tenors"])
    return np.tensordot(per_log, log_discounts[0] - log_discounts[1:], 1)


def _spot_blend(curve: Curve) -> float:
    return float(blend(curve.log_discount(reading_days(np.zeros(1, dtype=int))))[0])


@dataclass(frozen=True)
class MortgageRate:
    """The mortgage rate as known on a snapshot, over one of its curves."""

    snapshot: Snapshot
    curve: Curve

    @cached_property
    def _published(self) -> tuple[Ints, Floats]:
        """The market's mortgage rates and their days, up to the last day that may be used."""
        table = self.snapshot.mortgage_rates
        if table is None:
            return np.zeros(0, dtype=int), np.zeros(0)
        names = [name for name in table if len(table.columns) == 1 or "30" in str(name)]
        if len(names) != 1:
            raise InputError(
                f"The mortgage rates have the columns {listing(table.columns)}. Keep only the 30-year rate."
            )
        days, rates = to_days(table.index), table[names[0]].to_numpy()
        known = (days <= self.snapshot.known) & ~np.isnan(rates)
        if known.any() and not 1 < np.median(rates[known]) < 25:
            raise InputError(
                f"The mortgage rates are about {np.median(rates[known]):g}. Give them in percent."
            )
        return days[known], rates[known]

    @cached_property
    def _history(self) -> tuple[Ints, Floats, Floats]:
        """The curve's days up to the last that may be used, its quotes as day x tenor, and their years."""
        yields = self.snapshot.fixings[self.curve.name].yields
        days = to_days(yields.index)
        count = max(int(days.searchsorted(self.snapshot.known, side="right")), 1)
        return days[:count], yields.to_numpy()[:count], np.array(tenor_years(yields.columns))

    def _past_yields(self, rows: Ints, tenor: float) -> Floats:
        """On each of the history's `rows`, the quote that is nearest to a tenor."""
        _, quotes, years = self._history
        nearest = quotes[rows][:, np.argsort(np.abs(np.log(years / tenor)))]
        return nearest[np.arange(len(rows)), np.isnan(nearest).argmin(axis=1)]

    @property
    def is_published(self) -> bool:
        """Whether today's margin comes from a recent mortgage rate in the market."""
        days = self._published[0]
        return bool(len(days) and days[-1] > self.snapshot.known - _OLDEST_QUOTE)

    @property
    def usual_margin(self) -> float:
        """The margin to which today's reverts."""
        settings = _settings()
        return settings["margin"] + settings["per_volatility"] * settings["usual_volatility"]

    @cached_property
    def margin(self) -> float:
        """Today's mortgage rate less the blend."""
        if not self.is_published:
            return _settings()["margin"] + _settings()["per_volatility"] * self._past_volatility()
        (published, rates), (days, quotes, _) = self._published, self._history
        row = max(int(days.searchsorted(published[-1] - _SURVEY_LAG, side="right")) - 1, 0)
        quoted = ~np.isnan(quotes[row])
        if not quoted.any():
            return rates[-1] - _spot_blend(self.curve)
        tenors = tuple(self.snapshot.fixings[self.curve.name].yields.columns[quoted])
        then = replace(self.curve, day=int(days[row]), tenors=tenors, quotes=quotes[row, quoted])
        return rates[-1] - _spot_blend(then)

    def _past_volatility(self) -> float:
        """The 10-year yield's volatility over the year to last week. Lenders' margins follow it slowly."""
        days = self._history[0]
        rows = np.arange(*days.searchsorted(self.snapshot.known - np.array([372, 7])))
        yields = self._past_yields(rows, 10)
        days, yields = days[rows][~np.isnan(yields)], yields[~np.isnan(yields)]
        if len(days) < 12:
            return _settings()["usual_volatility"]
        variance = np.sum(np.diff(yields) ** 2) * 365 / (days[-1] - days[0])
        return float(np.clip(np.sqrt(variance), *_settings()["volatility_range"]))

    @cached_property
    def today(self) -> float:
        """The rate on the valuation date."""
        return _spot_blend(self.curve) + self.margin

    def past(self, days: Ints) -> Floats:
        """The rate on each day: as published, else from that day's curve, and NaN before either is known.

        Days after the last known one have today's rate.
        """
        quoted, settings = self._history[0], _settings()
        rows = quoted.searchsorted(days, side="right") - 1
        yields = [self._past_yields(rows, tenor) for tenor in settings["tenors"]]
        margin = np.interp(
            days, [self.snapshot.known - 730, self.snapshot.known], [self.usual_margin, self.margin]
        )
        rates = np.where(rows < 0, np.nan, np.dot(settings["weights"], yields) + margin)
        published, values = self._published
        if len(published):
            covered = (days >= published[0]) & (days <= published[-1])
            rates[covered] = np.interp(days[covered], published, values)
        rates[days >= self.snapshot.known] = self.today
        known = ~np.isnan(rates)
        return np.interp(days, days[known], rates[known], left=np.nan) if known.any() else rates

    def forward(self, days: Ints) -> Floats:
        """The rate on each day if the curve follows its forward rates. Earlier days have their `past`."""
        ahead = days - self.curve.day
        left = 0.5 ** (np.maximum(ahead, 0) / 365 / _settings()["half_life_years"])
        margin = self.usual_margin + (self.margin - self.usual_margin) * left
        rates = blend(self.curve.log_discount(reading_days(ahead))) + margin
        rates[ahead <= 0] = self.past(days[ahead <= 0])
        return rates


@cache
def _seeded_steps() -> Floats:
    """Standard normal monthly steps, month x path, which are the same in every valuation.

    So few paths are accurate only because they are chosen with care. They are built from the principal
    components of a random walk in which the early years count most. The scores of the first components come
    from a lattice rule, and the others are stratified. Each path has an antithetic twin.
    """
    from scipy.special import ndtri

    rng, half = np.random.default_rng(_SEED), _PATHS // 2
    weight_left = np.cumsum(np.exp(np.arange(_MONTHS) / -96)[::-1])[::-1]
    components = np.linalg.eigh(np.minimum.outer(weight_left, weight_left))[1][:, ::-1]
    strata = rng.permuted(np.tile(np.arange(half), (_MONTHS, 1)), axis=1)
    scores = ndtri(0.5 + (strata + 0.5) / _PATHS) * rng.choice([-1, 1], strata.shape)
    scores[: len(_LATTICE)] = ndtri((np.outer(_LATTICE, np.arange(half)) / (_PATHS - 1) + 0.5) % 1)
    leading = scores[:_MATCHED]
    scores[:_MATCHED] = np.linalg.solve(np.linalg.cholesky(leading @ leading.T / half), leading)
    steps = (components * np.sign(components[0])) @ scores
    return np.hstack([steps, -steps])


class Paths:
    """Hull-White paths of the mortgage rate about its forward, on some days `ahead` that are a month apart.

    The short rate is its forward, plus a state x with dx = -a x dt + sigma dW, plus (sigma H(t))^2 / 2.
    Everything is worked out for a sigma of 1, so that a change of volatility only rescales it.
    """

    def __init__(self, ahead: Ints, mean_reversion: float) -> None:
        years = np.maximum(np.append(ahead, ahead[-1] + 30 * np.arange(1, _READ_TO_PAY + 1)), 0) / 365
        # The walk is drawn at whole months from today and read between them, so that the paths slide as the
        # days pass and their sampling error makes no jump at a month's end.
        month, along = np.divmod(12 * years, 1)
        month, along = month.astype(int), along[:, None]
        variances = unit_variance(mean_reversion, np.arange(month[-1] + 2) / 12)[:, None]
        moves = np.sqrt(np.diff(variances, axis=0)) * _seeded_steps().take(
            np.arange(month[-1] + 1), 0, mode="wrap"
        )
        walk = np.cumsum(moves, axis=0)[month] - (1 - along) * moves[month]
        drawn = variances[month] + along**2 * np.diff(variances, axis=0)[month]
        walk *= np.sqrt(unit_variance(mean_reversion, years)[:, None] / np.maximum(drawn, 1e-300))
        state = np.exp(-mean_reversion * years)[:, None] * walk
        middles = (state + np.vstack([np.zeros_like(state[0]), state[:-1]])) / 2
        self._integral = np.cumsum(np.diff(years, prepend=0)[:, None] * middles, axis=0)[_READ_TO_PAY:]

        tenors, years = np.array(_settings()["tenors"]), years[: len(ahead)]
        weights, exposure = 100 * np.array(_settings()["weights"]) / tenors, decay(mean_reversion, tenors)
        self._noise = (weights @ exposure) * state[: len(ahead)]
        self._drift = (weights @ exposure) * decay(mean_reversion, years) ** 2 / 2
        self._drift += (weights @ exposure**2) * decay(2 * mean_reversion, years) / 2

    def at(self, sigma: float) -> tuple[Floats, Floats]:
        """The rate less its forward, and the path's share of the month's discount factor, as month x path.

        The shares of a month add up to 1, so that a payment which is certain has exactly its curve's value.
        """
        shares = np.exp(-sigma * self._integral)
        shares /= shares.sum(axis=1, keepdims=True)
        return sigma * self._noise + sigma**2 * self._drift[:, None], shares

"""The default for options where no volatility is quoted: their curve's recent realised volatility."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.dates.days import to_days
from risk.market.moves.arithmetic import one_period
from risk.market.moves.spacing import BUSINESS_DAYS, PERIODS_PER_YEAR, spacing_of, step_lengths
from risk.market.risk_factors import RATES
from risk.market.tenors import tenor_years

PREMIUM = 1.05
"""USD 1Y x 10Y implied volatility over the 10-year yield's realised volatility, from 2017 to 2024."""
HALF_LIFE = 60
"""Business days."""
FEWEST_MOVES = 20

# Implied volatility falls at long expiries, which a yield's history cannot show. These are its ratios to the
# five-year expiry's, on the 10-year swap: the means of two USD surfaces and a EUR one of 2024.
_LONG_EXPIRIES, _SHARES = (5, 10, 20, 30), (1.0, 0.88, 0.71, 0.63)
_SHORTEST_HALF_LIFE = 12  # periods, so that a weekly or monthly estimate does not rest on three moves
_LEAST = 5.0  # bp a year, since even a pegged yield may move
_STOPPED = 1.5  # years without a quote, after which a tenor is left out


@dataclass(frozen=True, eq=False)
class RealisedVolatility:
    """Exponentially weighted volatilities of a curve's `yields`, which are date x tenor and in percent."""

    yields: pd.DataFrame

    def implied(self, day: int, expiry: Floats, tenor: Floats) -> Floats:
        """The default normal volatility in bp a year, by expiry and tenor in years, from quotes up to `day`.

        It is based on the yield at expiry plus tenor, which moves as the forward rate does. The yield at the
        tenor alone may be held still by policy. The result is NaN until some tenor has `FEWEST_MOVES`.
        """
        (days, tenors, volatilities), years = self._history, np.maximum(expiry, 0) + tenor
        row = np.searchsorted(days, day, side="right") - 1
        known = ~np.isnan(volatilities[row])
        if row < 0 or not known.any():
            return np.full(np.shape(years), np.nan)
        realised = np.interp(years, tenors[known], volatilities[row, known])
        return np.maximum(PREMIUM * realised * np.interp(expiry, _LONG_EXPIRIES, _SHARES), _LEAST)

    @cached_property
    def _history(self) -> tuple[Ints, Floats, Floats]:
        dates, spacing = self.yields.index, spacing_of(self.yields.index)
        moves = one_period(self.yields.to_numpy(), step_lengths(dates), RATES)
        squares = pd.DataFrame(np.vstack([np.full(moves.shape[1], np.nan), moves**2]))
        half_life = max(HALF_LIFE / BUSINESS_DAYS[spacing], _SHORTEST_HALF_LIFE)
        variances = squares.ewm(halflife=half_life, min_periods=FEWEST_MOVES).mean()
        quoted = squares.ffill(limit=round(_STOPPED * PERIODS_PER_YEAR[spacing])).notna()
        yearly = np.sqrt(variances.where(quoted).to_numpy() * PERIODS_PER_YEAR[spacing])
        return to_days(dates), np.array(tenor_years(self.yields.columns)), yearly

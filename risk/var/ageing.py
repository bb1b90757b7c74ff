"""VaR of a book whose options age through the horizon, and carry no risk past their expiry.

VaR holds the date, so a long straddle seems all but riskless while it loses its premium. Here an option is
valued at the horizon's end. One that expires sooner is settled on its expiry date, on the part of the
scenario's move that has happened by then.

That part comes from a Brownian bridge. If X(t) is the move after t of the horizon's H days, then for s < t

    X(s) = s / t * X(t) + sqrt(s * (t - s) / (t * H)) * Y,

where Y is an independent move over the whole horizon. Another scenario of the same batch serves as Y, so the
bridge works for every method. A hedge that outlives its option is then rightly left open for the other days.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, Mask
from risk.core.parallel import serial_blas
from risk.dates.days import NO_DAY
from risk.exposure.carry import horizon_end
from risk.factors.covariance import Forecast
from risk.pricing import Pricer
from risk.var.engine import measure_valued
from risk.var.measures import RiskMeasures, Valuer
from risk.var.sampler import Sampler
from risk.var.simulation import simulate

# Each date costs a bootstrap in every scenario, so any other expiry waits for the next of these dates.
_MOST_DATES = 12
_APPROXIMATE = ("parametric", "delta-gamma")


@dataclass(frozen=True, eq=False)
class _Part:
    """Positions that are valued after a `share` of the horizon has passed.

    `columns` are the places of their drivers among the book's, and `gain` is their P&L if no quote moves.
    """

    share: float
    value: Valuer
    columns: Ints
    gain: float


@dataclass(frozen=True, eq=False)
class _AgedBook:
    """The `Valuer` of a book whose `parts` are valued on different dates, the latest first.

    The `relative` drivers, which are FX rates and prices, take the whole horizon's move in every part.
    """

    parts: list[_Part]
    relative: Mask

    def __call__(self, moves: Floats) -> tuple[Floats, int]:
        random, others = np.random.default_rng(0), moves - moves.mean(axis=0)
        pnl, scaled_back = np.zeros(len(moves)), 0
        so_far, share = moves, 1.0  # X(t) and t / H, walking back from the horizon's end
        for part in self.parts:
            if part.share < share:
                noise = np.sqrt(part.share * (1 - part.share / share)) * random.permutation(others)
                so_far = np.where(self.relative, moves, part.share / share * so_far + noise)
                share = part.share
            change, scaled = part.value(so_far[:, part.columns])
            pnl += change + part.gain
            scaled_back = max(scaled_back, scaled)
        return pnl, scaled_back


def measure_aged(pricer: Pricer, forecast: Forecast, settings: VaRConfig, ageing: Mask) -> RiskMeasures:
    """VaR and ES against today's value, when the positions in `ageing` age and the others hold their date.

    Every method revalues in full, since no expansion follows an option to its expiry.
    """
    with serial_blas():
        value = _AgedBook(_parts(pricer, settings.horizon, ageing), forecast.relative)
        exposure = pricer.delta()
        # A bridge uses the other scenarios of its batch, so the tail cannot be valued by itself.
        options = None if any(0 < part.share < 1 for part in value.parts) else pricer.options
        if settings.method in _APPROXIMATE:
            return simulate(
                Sampler.normal(forecast.for_book(exposure), exposure), value, settings, options=options
            )
    return measure_valued(value, exposure, forecast, settings, options=options)


def _parts(pricer: Pricer, horizon: int, ageing: Mask) -> list[_Part]:
    """The positions that hold their date, and then those that age, by valuation date from the latest."""
    today, expiry = pricer.snapshot.day, pricer.positions.expiry
    end = horizon_end(today, horizon)
    stop = np.where(expiry == NO_DAY, end, np.clip(expiry, today, end))
    dates = np.unique(stop[ageing])
    dates = dates[np.unique(np.linspace(len(dates) - 1, 0, _MOST_DATES).astype(int))]
    drivers = pd.Index(pricer.drivers)

    def part(rows: Mask, day: int, share: float) -> _Part:
        now = pricer if rows.all() else pricer.select(rows)
        then = now.aged(pricer.snapshot.rolled(day))
        gain = float(then.values.sum() - now.values.sum())
        return _Part(share, then.whole.total, drivers.get_indexer(then.drivers), gain)

    parts = []
    if not ageing.all():
        parts.append(_Part(1.0, pricer.within(~ageing).whole.total, np.arange(len(drivers)), 0))
    for place, day in reversed(list(enumerate(dates.tolist()))):
        weekdays = np.busday_count(np.datetime64(today + 1, "D"), np.datetime64(day + 1, "D"))
        parts.append(part(ageing & (dates.searchsorted(stop) == place), day, int(weekdays) / horizon))
    return parts

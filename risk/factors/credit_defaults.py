"""The default moves of credit spreads, issuers and bases, from the figures of their classes."""

from collections.abc import Sequence

import numpy as np

from risk.factors.default_moves import (
    DefaultMove,
    Loadings,
    correlation,
    explained_by_market,
    mixed,
    over_horizon,
)
from risk.market.credit import CLASSES, CreditClass, CreditMarket
from risk.market.snapshot import Snapshot

_HORIZONS = (1, 10, 21)  # business days, over which a class's `deviation` is given
_YEAR, _YEARLY_PERCENTILE = 250, 2.5  # both tails tend to this many standard deviations over a year
_CORRELATION_WITH_USD = 0.8  # of a class's own residual in another currency with that in dollars


def spread_move(label: str, snapshot: Snapshot, days: float) -> DefaultMove | None:
    """The default move in bp of a credit class's spread or of a basis. None for a series without a class."""
    if (driver := CreditMarket.of(snapshot).find(label)) is None:
        return None
    credit_class, currency = driver.credit_class, driver.currency
    deviation = over_horizon(days, _HORIZONS, credit_class.deviation)
    down, up = (_percentile(credit_class, sizes, days) for sizes in (credit_class.down, credit_class.up))
    worst = (
        _stressed_percentile(credit_class, credit_class.stressed_down, -1, days, deviation),
        _stressed_percentile(credit_class, credit_class.stressed_up, 1, days, deviation),
    )
    if credit_class.proportional:  # the figures are of log changes
        logs = deviation / 100
        down, up = -np.expm1(-down * logs) / logs, np.expm1(up * logs) / logs
        deviation = logs * driver.level

    # The residual after rates and shares has a part in common with investment grade's residual. Its weight is
    # set so that the whole move has the measured correlation with investment grade.
    explained, of_credit = (_explained(each, currency, days) for each in (credit_class, CLASSES["IG"]))
    left = (1 - correlation(explained, explained)) * (1 - correlation(of_credit, of_credit))
    residual_covariance = _at(credit_class.with_credit, days) - correlation(explained, of_credit)
    shared = np.clip(residual_covariance / np.sqrt(left), -1, 1)
    particular = {label: 1.0} if credit_class.name == "basis" else _in_currency(credit_class.name, currency)
    rest = mixed([(shared, _in_currency("credit", currency)), (np.sqrt(1 - shared**2), particular)])
    with_rates, with_shares = _at(credit_class.with_rates, days), _at(credit_class.with_shares, days)
    return DefaultMove(
        deviation, currency, with_rates, with_shares, rest, down, up, credit_class.stressed, *worst
    )


def issuer_move(label: str, snapshot: Snapshot, days: float) -> DefaultMove:
    """Issuers' own moves: one unit a day, which grows over the horizon as the market's spread does."""
    market = CLASSES["IG"]
    deviation = over_horizon(days, _HORIZONS, market.deviation) / market.deviation[0]
    return DefaultMove(deviation, snapshot.currency, 0.0, 0.0, {label: 1.0}, stressed=market.stressed)


def _at(figures: Sequence[float], days: float) -> float:
    """Interpolate, in the log of the horizon, a figure that was measured over one and ten days."""
    return float(np.interp(np.log(days), np.log(_HORIZONS[:2]), figures))


def _percentile(credit_class: CreditClass, percentiles: Sequence[float], days: float) -> float:
    """A percentile's size over `days` in standard deviations, from those measured over one and ten days."""
    day, ten_days = np.abs(percentiles) / credit_class.deviation[:2]
    sizes = [day, ten_days, ten_days, _YEARLY_PERCENTILE]
    return float(np.interp(np.log(days), np.log([*_HORIZONS, _YEAR]), sizes))


def _stressed_percentile(
    credit_class: CreditClass, percentiles: Sequence[float] | None, side: int, days: float, deviation: float
) -> float | None:
    """A percentile of the worst year in that year's standard deviations, if it was measured.

    A crisis runs its course in about a month. Over longer horizons the percentile grows no further, until the
    usual one at the stressed volatility overtakes it.
    """
    if percentiles is None:
        return None
    size = over_horizon(min(days, _HORIZONS[-1]), _HORIZONS[:2], [abs(each) for each in percentiles])
    usual = _percentile(credit_class, credit_class.up if side > 0 else credit_class.down, days) * deviation
    if credit_class.proportional:
        size, usual = (100 * abs(float(np.expm1(side * each / 100))) for each in (size, usual))
    return max(size / credit_class.stressed, usual if days > _HORIZONS[-1] else 0.0) / deviation


def _explained(credit_class: CreditClass, currency: str, days: float) -> Loadings:
    return explained_by_market(
        _at(credit_class.with_rates, days), _at(credit_class.with_shares, days), currency
    )


def _in_currency(source: str, currency: str) -> Loadings:
    if currency == "USD":
        return {source: 1.0}
    return {source: _CORRELATION_WITH_USD, f"{source} {currency}": np.sqrt(1 - _CORRELATION_WITH_USD**2)}

"""The covariance forecast as a table, and the named models that it can follow."""

from collections.abc import Mapping, Sequence

import pandas as pd

from risk.config.var import VaRConfig
from risk.factors.covariance import CURRENT, Forecast, ForecastModel, Unquoted
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor

THROUGH_THE_CYCLE = ForecastModel((0.9995,), (1.0,), (1.0,), serial_decay=0.9995, skew=0.0, events=False)
"""A model that is steady enough for limits: its half-life is five and a half years, and it has no events."""

_UNWEIGHTED = ForecastModel(events=False)  # for the methods that take past moves as they were

HEDGE_FITTING = ForecastModel((0.99,), (1.0,), (1.0,), skew=0.0, lag=21)
"""A slower, lagged model, so that a hedge is not fitted to the moves on which its risk is then measured."""

NOISE_FLOOR = 0.5
"""Independent noise, in bp a day, to add before a covariance is inverted.

The tenors of a smooth fitted curve have a nearly singular covariance, under which ordinary moves would look
impossible.
"""


def model_for(method: str) -> ForecastModel:
    """The model that a VaR method starts from."""
    if method == "through-the-cycle":
        return THROUGH_THE_CYCLE
    return _UNWEIGHTED if method in ("historical", "factor-normal") else CURRENT


@VaRConfig.document
def forecast_covariance(
    market: Market,
    drivers: Sequence[str] | None = None,
    horizon: int = VaRConfig.horizon,
    *,
    noise_floor: float = 0.0,
    model: ForecastModel = CURRENT,
    stated: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """The covariance of drivers' moves over the next `horizon` business days, from data up to `as_of`.

    It includes what the scheduled events of those days add to each driver, unless the model has none.

    Parameters
    ----------
    market : Market
        The history.
    drivers : list of str, optional
        By default all that the market quotes. One with default moves, such as "spread:IG", needs no history.
    {horizon}
    noise_floor : float
        Independent noise added to each driver, in bp a day. Use `NOISE_FLOOR` before inverting.
    model : ForecastModel
        `CURRENT`, `THROUGH_THE_CYCLE`, or the slower and lagged `HEDGE_FITTING`.
    stated : dict, optional
        Volatilities in bp a day of drivers without a history. Give 0 to keep one fixed.

    Returns
    -------
    DataFrame
        Driver x driver, positive semi-definite. Moves are in bp, or percent for equity and FX.

    Raises
    ------
    InputError
        If a driver is unknown, or its curve or kind has fewer than 30 moves.
    """
    extra = (*(stated or ()), *_without_history(market, [] if drivers is None else drivers))
    labels = market.drivers if drivers is None else [market.driver(label, extra) for label in drivers]
    distinct = list(dict.fromkeys(labels))
    matrix = Forecast.of(market, distinct, horizon, model, stated, noise_floor).matrix
    return pd.DataFrame(matrix, distinct, distinct).loc[labels, labels]


def _without_history(market: Market, drivers: Sequence[str]) -> list[str]:
    """Those of `drivers` that follow others or have default moves."""
    labels = [str(label) for label in drivers if RiskFactor.find(label)]
    unquoted = Unquoted.of(market.snapshot(), labels, set(market.drivers))
    return [*unquoted.defaults, *unquoted.links]

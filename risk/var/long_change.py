"""The steps by which `explain_var_change` goes from one date's VaR to another's, beyond 20 days."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.market.risk_factors import RiskFactor
from risk.pricing import BookPricer, Pricer
from risk.var.long_horizon import Projection
from risk.var.measures import RiskMeasures
from risk.var.path_sources import Scaled
from risk.var.result import VaRResult


def stages_on_paths(
    before: VaRResult, aged: Pricer, now: BookPricer, executor: Executor | None
) -> list[Callable[[], RiskMeasures]]:
    """For each cause but the positions, a function that gives the measures once it has been applied.

    `aged` is the earlier book on today's date at the earlier quotes, and `now` is that book at today's.
    The calendar changes nothing, since no single event matters over so many days.
    """
    settings = before.settings
    old, new = (Projection.of(each, each.market, settings) for each in (before.pricer, now))
    later, drivers = old.holding(aged).measure(executor), old.aged.drivers
    if not set(new.aged.drivers) <= set(drivers):
        # The earlier paths cannot move today's book, so all that the market changed counts as volatility.
        found = new.measure(executor)
        return [lambda: later] * 3 + [lambda: found] * 3

    held = old.holding(now)
    then, today = old.ends(), pd.DataFrame(new.ends(), columns=new.aged.drivers).reindex(columns=drivers)
    deviations = then.std(axis=0)
    ratios = today.std(ddof=0).to_numpy() / np.where(deviations > 0, deviations, np.nan)
    volatility = np.nan_to_num(ratios, nan=1)
    exposure = pd.Series(now.delta(), now.drivers).reindex(drivers, fill_value=0.0).to_numpy()
    mixed, final = (then @ (exposure * volatility)).std(), (today.fillna(0).to_numpy() @ exposure).std()
    relative = np.array([RiskFactor.parse(label).kind.relative for label in drivers], dtype=bool)
    level = held.measure(executor)

    def scaled(by: float) -> RiskMeasures:
        return replace(held, source=Scaled(old.source, by * volatility, relative)).measure(executor)

    return [
        lambda: later,
        lambda: level,
        lambda: level,
        lambda: scaled(1.0),
        lambda: scaled(final / mixed if mixed > 0 else 1.0),
        lambda: new.measure(executor),
    ]

"""`simulate_curves`: chooses the drivers, runs the model and keeps every path."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import pandas as pd

from risk.config.paths import PathsConfig
from risk.core.arrays import Floats
from risk.core.errors import InputError, check_choice
from risk.core.parallel import Progress, check_executor, run_tasks
from risk.factors.covariance import Unquoted, with_history
from risk.factors.dynamics.bounds import LowerBound
from risk.factors.dynamics.drift import Drift, step_dates
from risk.factors.dynamics.model import Chunk, DriverDynamics
from risk.factors.dynamics.result import CurvePaths
from risk.market.credit import CreditMarket
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.market.risk_factors import BASIS, RATES, SERIES_KINDS, SPREAD, VOL, RiskFactor


@PathsConfig.document
def simulate_curves(
    market: Market | CurveHistory,
    horizon: int = PathsConfig.horizon,
    steps: int = PathsConfig.steps,
    paths: int = PathsConfig.paths,
    seed: int = PathsConfig.seed,
    *,
    curves: str | Sequence[str] | None = None,
    drivers: str | Sequence[str] = (),
    drift: Drift = "none",
    lower_bound: LowerBound = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> CurvePaths:
    """Simulate whole curves over months and years, jointly with any other drivers.

    Paths start with the covariance of the 20-day forecast. Beyond it they have policy cycles, mean reversion,
    clustered volatility, uncertain parameters and a lower bound. They are real-world scenarios, not a pricing
    model, and use no data after the market's date.

    Parameters
    ----------
    market : Market or CurveHistory
        With a history as long as the horizon, up to two years.
    {horizon}
    {steps}
    {paths}
    {seed}
    curves : str or list of str, optional
        The curves to simulate. By default all. The first gives `yields`.
    drivers : str or list of str, optional
        What else to simulate: labels such as "equity:SPY", "fx:EUR" or "vol:USD:1Y:10Y", a kind such as
        "spread" for each series of it, or "all". A credit class such as "spread:IG" needs no history.
    drift : {"none", "forwards"} or DataFrame or dict, default "none"
        The median path: today's curves, those that they imply, or a view. A view has yields in percent by
        date and tenor, such as `{"2030-12-31": {"2Y": 3.0, "10Y": 4.0}}`. A period such as "6M", or a number
        of business days, may stand for a date.
    lower_bound : float or dict, optional
        In percent, for every nominal curve or by curve's name; `-math.inf` for none. By default one that
        suits the currency. Real and inflation curves have none.
    executor : concurrent.futures.Executor, optional
        Runs the chunks of paths. By default local threads. The figures are the same on any.
    progress : callable, optional
        Called with the chunks done and their total.

    Returns
    -------
    CurvePaths
        Its `yields` are path x step x tenor, in percent.

    Raises
    ------
    InputError
        If the history is too short, a name is unknown, the view cannot be read, the bound is not below the
        curve, or there would be over 250 million values.

    Examples
    --------
    >>> import risk
    >>> risk.simulate_curves(risk.sample()[1], horizon=250, steps=12, paths=500).yields.shape[:2]
    (500, 12)
    """
    settings = PathsConfig(horizon, steps, paths, seed)
    check_executor(executor)
    market = Market(market) if isinstance(market, CurveHistory) else market
    if not isinstance(market, Market):
        raise InputError(f"market is a {type(market).__name__}. Give a Market, or curves from read_curves.")
    snapshot, series = market.snapshot(), _series(market, drivers)
    names = _curve_names(market, curves, series)
    series = [label for label in series if RiskFactor.parse(label).kind is not RATES]
    labels = [*(label for name in names for label in snapshot.curve_drivers(name)), *series]
    settings.check_size(len(labels))
    days = (np.arange(1, settings.steps + 1) * settings.horizon + settings.steps // 2) // settings.steps
    model = DriverDynamics.of(market, labels, days, drift=drift, lower_bound=lower_bound)

    quotes = [quote for name in names for quote in snapshot.curves[name].quotes]
    today = pd.Series([*quotes, *(_level(market, label) for label in series)], labels, name="today")
    kinds = [RiskFactor.parse(label).kind for label in labels]
    units = np.where([kind.relative for kind in kinds], today, 1) / [kind.per_level for kind in kinds]
    work, done = partial(_levels, model, today.to_numpy(), units), 0
    values = np.empty((len(days), len(labels), settings.paths))
    for part in run_tasks(work, model.chunks(settings.paths, settings.seed), executor, progress):
        values[:, :, done : done + part.shape[2]] = part
        done += part.shape[2]
    values.flags.writeable = False

    past = market.levels().reindex(columns=labels)
    return CurvePaths(
        values.transpose(2, 0, 1),
        today,
        days,
        step_dates(market, days),
        {name: snapshot.curves[name] for name in names},
        {name: model.bounds[name] for name in names},
        drift if isinstance(drift, str) else "view",
        past[past.index >= past.index[-1] - pd.offsets.BDay(settings.horizon)],
        market.provenance.noting(model.notes()),
    )


def _levels(model: DriverDynamics, today: Floats, units: Floats, chunk: Chunk) -> Floats:
    """A chunk's levels as step x driver x path, which is how they lie in memory when drawn."""
    moves = model.draw(chunk).transpose(1, 2, 0)
    moves *= units[:, None]
    moves += today[:, None]
    return moves


def _names(what: str, given: object) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not pd.api.types.is_list_like(names):
        raise InputError(f"{what} is {given!r}. Give a name, or a list of names.")
    return [str(name).strip() for name in names]  # type: ignore[attr-defined]


def _curve_names(market: Market, given: str | Sequence[str] | None, labels: list[str]) -> list[str]:
    """The curves that were asked for, those with a tenor among `labels`, and those that discount any."""
    snapshot = market.snapshot()
    spellings = {name.lower(): name for name in snapshot.curves}
    names = [
        check_choice(f"curve on {market.as_of}", spellings.get(name.lower(), name), snapshot.curves)
        for name in _names("curves", () if given is None else given) or snapshot.curves
    ]
    names += [name for name in snapshot.curves if set(snapshot.curve_drivers(name)).intersection(labels)]
    names += [linked.name for name in names if (linked := snapshot.curves[name].depends_on)]
    return list(dict.fromkeys(names))


def _series(market: Market, given: str | Sequence[str]) -> list[str]:
    """The labels of the drivers asked for. The name of a kind, or "all", stands for each series of it."""
    live, labels = with_history(market), []
    quoted = [RiskFactor.parse(label) for label in market.drivers if label in live]
    for name in _names("drivers", given):
        kinds = [kind for kind in SERIES_KINDS.values() if name.lower() in ("all", *kind.words)]
        found = [each.label for each in quoted if each.kind in kinds] if kinds else [_label(market, name)]
        if not found and name.lower() != "all":
            raise InputError(
                f"The market has no history of {name!r}. Load one, or name a driver that has default moves, "
                "such as spread:IG or vol:USD:1Y:10Y."
            )
        labels += found
    return list(dict.fromkeys(labels))


def _label(market: Market, name: str) -> str:
    """A driver's own label, whether it has a history or default moves."""
    unquoted = Unquoted.of(market.snapshot(), [name] if RiskFactor.find(name) else [], with_history(market))
    return market.driver(name, (*unquoted.defaults, *unquoted.links))


def _level(market: Market, label: str) -> float:
    """A series' level today: its quote, or else the one that its default moves assume."""
    snapshot, kind = market.snapshot(), RiskFactor.parse(label).kind
    if label in snapshot.levels:
        return snapshot.levels[label]
    if kind in (SPREAD, BASIS) and (driver := CreditMarket.of(snapshot).find(label)):
        return driver.level
    if kind is VOL and np.isfinite(level := snapshot.volatilities.level(label)):
        return float(level)
    raise InputError(f"{label} has no level to start from. Name a spread, price, FX rate or volatility.")

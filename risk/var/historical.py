"""Scenarios from the past: as they were, at today's volatility, or reduced to a few factors."""

import math
from dataclasses import replace

import numpy as np

from risk.config.var import LONGEST_WINDOW, METHODS, VaRConfig
from risk.core.arrays import Floats
from risk.core.errors import InputError, Remedy
from risk.factors.covariance import CURRENT, Forecast
from risk.factors.covariance.model import running_sum
from risk.factors.covariance.unquoted import DefaultFit
from risk.market.risk_factors import RATES, kind_of_group
from risk.var import student
from risk.var.measures import (
    RiskMeasures,
    Valuer,
    WeightedScenarios,
    tail_measures,
    tail_weights,
    var_band,
    within,
)
from risk.var.sampler import bounded
from risk.var.tails import WARM_UP, Tail, default_sides

_QUIETEST = 0.01  # of a driver's mean variance, so that the end of a peg is not rescaled without limit


def past_scenarios(forecast: Forecast, settings: VaRConfig) -> Floats:
    """Scenario x driver: the moves over each of the latest overlapping horizons.

    A driver with no history takes its default moves, ordered to keep their correlation with the others.
    """
    moves = quoted_scenarios(forecast, settings)
    if forecast.layout.defaults:
        fit = forecast.layout.fitted(moves / np.sqrt(len(moves)), forecast.horizon)
        drawn = default_scenarios(fit, moves @ fit.slopes, fit.deviations, settings.seed)
        moves = np.hstack([moves, bounded(drawn, forecast.one_percent(forecast.layout.defaults))])
    return with_stated(forecast, forecast.layout.to_drivers(moves), settings.seed)


def with_stated(forecast: Forecast, moves: Floats, seed: int) -> Floats:
    """Scenarios in which drivers with a stated volatility take normal moves of it, in a seeded order."""
    from scipy.special import ndtri

    random, scores = np.random.default_rng(seed), ndtri((np.arange(len(moves)) + 0.5) / len(moves))
    return sum((np.outer(random.permutation(scores), row) for row in forecast.stated_rows), moves)


def default_scenarios(fit: DefaultFit, explained: Floats, deviations: Floats, seed: int) -> Floats:
    """Scenario x driver with default moves. Each column holds evenly spaced quantiles of its distribution.

    The quantiles are put in the order of `explained`, the part that the quoted drivers account for, plus a
    random remainder. The remainders are made exactly uncorrelated, since a few hundred scenarios would
    otherwise show correlations that are only chance.
    """
    count, known = len(explained), np.hstack([np.ones((len(explained), 1)), explained])
    draws = np.random.default_rng([seed, 2]).normal(size=(count, len(fit.own)))
    if count > 2 * (known.shape[1] + len(fit.own)):
        draws = np.linalg.qr(draws - known @ np.linalg.lstsq(known, draws, 1e-9)[0])[0] * np.sqrt(count)
    ranks = (explained + draws @ fit.own).argsort(axis=0, kind="stable").argsort(axis=0)
    scores = student.quantile((np.arange(count) + 0.5) / count, CURRENT.degrees)
    tails = (
        Tail.plain(size).skewed(*default_sides(move))
        for move, size in zip(fit.moves, deviations, strict=True)
    )
    return np.take_along_axis(np.column_stack([tail.at(scores) for tail in tails]), ranks, axis=0)


def quoted_scenarios(forecast: Forecast, settings: VaRConfig) -> Floats:
    """The scenarios of the drivers that have a history."""
    past, span = forecast.past, max(round(forecast.periods), 1)
    moves = past.completed(settings.seed, settings.periods)
    if settings.method == "filtered-historical":
        moves = _filtered(moves, forecast)
    moves, one_percent = moves[-(settings.periods + span - 1) :], forecast.one_percent(past.drivers)
    count = len(moves) - span + 1 if past.drivers else settings.periods
    if count * settings.tail < 1 - 1e-9:
        raise _too_few(settings, max(count, 0))
    if not past.drivers:
        moves = np.zeros((count, 0))
    elif span > 1:
        relative = one_percent > 0  # these compound over the horizon, and the others add up
        growth = np.log1p(bounded(moves, one_percent)[:, relative] / (100 * one_percent[relative]))
        moves = running_sum(moves, span)[span - 1 :]
        moves[:, relative] = 100 * one_percent[relative] * np.expm1(running_sum(growth, span)[span - 1 :])
    moves = moves * np.sqrt(forecast.periods / span)
    if settings.method == "filtered-historical" or forecast.periods > span:
        moves = bounded(moves, one_percent)
    return moves


def _too_few(settings: VaRConfig, count: int) -> InputError:
    """The error for having so few scenarios that none lies beyond VaR. It says what limits their number."""
    needed, ways = math.ceil(1 / settings.tail - 1e-6), []
    if needed > LONGEST_WINDOW:
        limit = f"the method looks back over at most {LONGEST_WINDOW:,}. Choose a lower confidence"
    elif count >= settings.periods:
        limit = f"the window holds {count:,}"
        ways = [Remedy("window", (needed,), "To look further back")]
    else:
        limit = f"there are {count:,}. Load a longer history, or choose a lower confidence"
    return InputError(
        f"{METHODS[settings.method]} {settings.label} VaR needs at least {needed:,} past scenarios, and "
        f"{limit}.",
        also=[*ways, Remedy("method", ("monte-carlo",), "To simulate scenarios instead")],
    )


def historical_measures(
    moves: Floats, value: Valuer, settings: VaRConfig, *, explain: bool = False
) -> RiskMeasures:
    """VaR and ES over equally likely scenarios. The errors are those of a sample of independent ones."""
    pnl, scaled_back = value(moves)
    order = np.argsort(pnl, kind="stable")
    worst, beyond = pnl[order], settings.tail * len(pnl)
    var, es = tail_measures(worst, beyond)
    # The count of losses beyond the true VaR is binomial, so VaR's rank errs by its standard deviation.
    rank_error = np.sqrt(beyond * settings.confidence)
    low, high = np.interp([beyond - 0.5 - rank_error, beyond - 0.5 + rank_error], np.arange(len(pnl)), worst)
    es_error = np.maximum(-var - pnl, 0).std() * np.sqrt(len(pnl)) / beyond
    outcome = RiskMeasures(var, es, (high - low) / 2, es_error, len(pnl), pnl, scaled_back)
    if not explain:
        return outcome
    return replace(
        outcome,
        at_var=WeightedScenarios.centred(moves, 1.0 * within(pnl, var_band(worst, beyond)), pnl, var),
        in_tail=WeightedScenarios.centred(moves[order], tail_weights(len(pnl), beyond), worst, es),
        worst=WeightedScenarios.worst_of(moves, pnl),
    )


def factor_rows(forecast: Forecast, settings: VaRConfig) -> Floats:
    """Rows R such that R'R is the textbook covariance: equal weights, and a few components of each curve."""
    past = forecast.past
    # The root of this singular matrix magnifies rounding, so the order of the sums is fixed.
    moves = np.ascontiguousarray(past.completed(settings.seed, settings.periods)[-settings.periods :])
    centred = moves - moves.sum(axis=0) / max(len(moves), 1)
    rows = centred * np.sqrt(forecast.periods / max(len(moves) - 1, 1))
    for group, columns in past.groups.items():
        if kind_of_group(group) == RATES:
            leading = np.linalg.eigh(rows[:, columns].T @ rows[:, columns])[1][:, -settings.factors :]
            rows[:, columns] = rows[:, columns] @ leading @ leading.T
    return forecast.with_defaults(rows, forecast.layout.fitted(rows, forecast.horizon))


def _filtered(moves: Floats, forecast: Forecast) -> Floats:
    """Each move times its driver's volatility now, over the volatility forecast for that move.

    Both allow for scheduled events: those of the move's own day, and those in the horizon.
    """
    if not moves.size:
        return moves
    moves = forecast.without_events(moves)
    squares = moves**2
    then = np.maximum(forecast.model.variances(squares), _QUIETEST * squares.mean(axis=0))[WARM_UP - 1 : -1]
    now = forecast.model.weights(len(moves), forecast.periods) @ squares * forecast.event_growth
    return moves[WARM_UP:] * np.sqrt(np.divide(now, then, out=np.zeros(then.shape), where=then > 0))

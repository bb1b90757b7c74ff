"""Refits the priors of the paths: `python -m benchmarks.studies.fit_paths DATA_FOLDER`.

Simulating every date for every trial would take hours. So this finds the one-year covariance of six tenors
in closed form, takes quantiles as a multiple of the standard deviation, and bends them at the lower bound. It
minimises quantile loss and the misses in volatility and correlation, held near round starting values. The
minimum is flat: the shipped priors are round figures among its answers under several penalties, and
`paths.py` scores them on the model itself. `cycle_limit`, which binds only in a crisis, is left out here.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize
from scipy.stats import norm

from benchmarks.studies.paths import HORIZON, NOTES, TAIL, TENORS, TUNED, Start, starts
from risk.factors.dynamics.bounds import compress_near_bound
from risk.factors.dynamics.evidence import JOIN
from risk.factors.dynamics.model import onset
from risk.factors.dynamics.priors import PRIORS, YEAR, Priors, daily_rate
from risk.factors.dynamics.rates import interpolation, reversion
from risk.market.tenors import tenor_years

YEARS, SCORED = np.array(tenor_years(TENORS)), [TENORS.index(note) for note in NOTES]
QUANTILE = 2.52  # the paths' 99th percentile, in standard deviations
MONTHS = 11  # the paths' steps after the join
START = {
    "decorrelation": 0.13,
    "usual_level": 3.0,
    "prior_years": 2.0,
    "level_power": 0.4,
    "own_shape": 0.4,
    "own_size": 0.45,
    "forecast_halflife": 0.4,
    "cycle_gain": 2.0,
    "cycle_halflife": 0.4,
    "cycle_reach": 2.5,
    "cycle_under_way": 100.0,
    "cycle_trend": 0.8,
    "slope_halflife": 3.0,
}


def measure(dates: list[Start]) -> dict[str, np.ndarray]:
    """What the model reads from each starting date, at the six tenors."""
    rows = []
    for start in dates:
        evidence = start.model.evidence
        ((name, curve),) = evidence.curves.items()
        weights = interpolation(curve.years, YEARS)
        current, long_run = (news.root @ weights.T for news in (evidence.current, evidence.long_run))
        rows.append(
            {
                "current": current.T @ current,
                "long run": long_run.T @ long_run,
                "room": 100 * (weights @ curve.quotes - start.model.bounds[name]),
                "trend": (weights @ evidence.trends)[TENORS.index("1Y")],
                "years": evidence.years,
                "change": start.change.reindex(TENORS).to_numpy(),
            }
        )
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def covariances(seen: dict[str, np.ndarray], priors: Priors) -> np.ndarray:
    """Date x tenor x tenor, over the horizon and before the bound."""
    count, speed = len(YEARS), daily_rate(priors.cycle_halflife)
    generator = np.diag(np.full(count + 1, -speed))
    generator[:count, :count] = -reversion(YEARS, priors)
    generator[:count, count] = speed * np.exp(-YEARS / priors.cycle_reach)
    entry = np.vstack(
        [np.eye(count), priors.cycle_gain * interpolation(YEARS, np.array([priors.cycle_tenor]))]
    )
    prior, trust = priors.covariance(YEARS) / YEAR, priors.credibility(seen["years"])
    by_level = (np.clip(seen["room"][:, SCORED[1]] / 100, 0.5, 15) / priors.usual_level) ** priors.level_power
    by_history = np.sqrt(np.trace(seen["long run"], axis1=1, axis2=2) / np.trace(prior))
    size = by_level + priors.own_size * trust * (by_history - by_level)
    own = (priors.own_shape * trust)[:, None, None]
    long_run = own * seen["long run"] + (1 - own) * size[:, None, None] ** 2 * prior

    days = (HORIZON - JOIN) / MONTHS
    onward, total, summed = np.eye(count + 1), 0, 0
    for month in reversed(range(MONTHS)):
        half = expm(generator * days / 2 * onset(JOIN + month * days, JOIN + (month + 1) * days))
        effect, onward = (onward @ half @ entry)[:count], onward @ half @ half
        share = np.exp(-daily_rate(priors.forecast_halflife) * days * (month + 0.5))
        total += days * effect @ (share * seen["current"] + (1 - share) * long_run) @ effect.T
        summed += days * effect
    first, cycle = (onward @ entry)[:count], onward[:count, count]
    under_way = (priors.cycle_under_way * size) ** 2 + (priors.cycle_trend * seen["trend"]) ** 2
    doubt = summed @ long_run @ summed.T / ((seen["years"] + priors.mean_years) * YEAR)[:, None, None]
    return (
        total
        + JOIN * first @ seen["current"] @ first.T
        + doubt
        + np.multiply.outer(under_way, np.outer(cycle, cycle))
    )


def misfit(histories: list[dict[str, np.ndarray]], priors: Priors) -> float:
    """Mean quantile loss in bp, plus penalties for volatilities and correlations unlike history's."""
    points = np.array([-QUANTILE, QUANTILE, *norm.ppf((np.arange(30) + 0.5) / 30)])
    losses, misses = [], []
    for seen in histories:
        matrices, changes = covariances(seen, priors), seen["change"]
        deviations = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
        moves = np.multiply.outer(points, deviations)
        compress_near_bound(moves, seen["room"], 50.0)
        excess = np.array([moves[0] - changes, changes - moves[1]])[..., SCORED].ravel()
        losses.append((excess * ((excess > 0) - TAIL))[~np.isnan(excess)])
        correlations = matrices / deviations[:, None] / deviations[..., None]
        # A tenor that is quoted on few dates shows one cycle, which says little about its usual moves.
        for tenor in np.flatnonzero(np.isnan(changes).mean(axis=0) < 0.4):
            known = ~np.isnan(changes[:, [tenor, *SCORED]]).any(axis=1)
            actual = np.corrcoef(changes[known].T)[tenor, SCORED]
            misses += [
                np.log(moves[2:, known, tenor].std(axis=0).mean() / changes[known, tenor].std()),
                *np.log(correlations[known, tenor][:, SCORED].mean(axis=0) / actual),
            ]
    return float(
        np.concatenate(losses).mean()
        + np.mean(10 * np.square(misses) + 2000 * np.maximum(np.abs(misses) - 0.17, 0) ** 2)
    )


def fit(histories: list[dict[str, np.ndarray]]) -> Priors:
    """The priors that fit best, in logs of the starting values."""
    usual = np.array([*START.values(), 65, 72, 85, 95, 90, 80])

    def priors_at(logs: np.ndarray) -> Priors:
        values = (usual * np.exp(logs)).tolist()
        return replace(
            PRIORS, **dict(zip(START, values, strict=False)), volatilities=tuple(values[len(START) :])
        )

    def cost(logs: np.ndarray) -> float:
        return misfit(histories, priors_at(logs)) + 0.05 * logs @ logs + 0.5 * np.sum(logs[len(START) :] ** 2)

    bounds = [(-0.8, 0.8)] * len(usual)
    return priors_at(
        minimize(cost, np.zeros(len(usual)), bounds=bounds, options={"maxiter": 60, "eps": 1e-3}).x
    )


if __name__ == "__main__":
    print(fit([measure(list(starts(Path(sys.argv[1]), history, 42))) for history in TUNED.values()]))

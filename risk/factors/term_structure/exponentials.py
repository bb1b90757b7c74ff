"""The Nelson-Siegel and Svensson shapes, fitted to many dates' zero rates at once.

With x = maturity / decay time, the shapes are 1, (1 - exp(-x)) / x, and that less exp(-x). Svensson adds the
last again for a second decay time. Given the decay times the fit is linear, so only they are searched.
"""

from itertools import permutations

import numpy as np

from risk.core.arrays import Floats
from risk.factors.term_structure.zeros import rows_by_pattern

_GRID = np.geomspace(0.25, 25, 12)  # years
_LOG_BOUNDS = np.log([0.1, 40])
_RIDGE = 1e-9  # keeps the fit solvable when Svensson's two decay times coincide
_STEPS = 12
_BUMP = 1e-5
_DATES_AT_ONCE = 2000


def shapes(decays: Floats, years: Floats) -> Floats:
    """(Date x) maturity x factor: the zero rate for 1 of each factor. `decays` is (date x) 1 or 2 times."""
    x = years[:, None] / decays[..., None, :]
    falling = np.exp(-x)
    slope = -np.expm1(-x) / x
    return np.concatenate([np.ones_like(x[..., :1]), slope[..., :1], slope - falling], axis=-1)


def fit_factors(rates: Floats, years: Floats, decays: Floats) -> tuple[Floats, Floats]:
    """Least-squares factors by date, and errors by date and maturity, which are 0 where `rates` is NaN."""
    quoted = ~np.isnan(rates)
    design, target = shapes(decays, years) * quoted[..., None], np.where(quoted, rates, 0)
    normal = design.mT @ design + _RIDGE * np.eye(design.shape[-1])
    factors = np.linalg.solve(normal, design.mT @ target[..., None])
    return factors[..., 0], (design @ factors)[..., 0] - target


def decays_for_history(rates: Floats, years: Floats, humps: int, first: float | None = None) -> Floats:
    """The decay times that fit all dates best together. The `first` may be given."""
    from scipy.optimize import minimize

    some = rates[:: max(len(rates) // 500, 1)]
    given = [] if first is None else [first]

    def loss(logs: Floats) -> float:
        return float((fit_factors(some, years, np.append(given, np.exp(logs)))[1] ** 2).mean())

    start = min(_log_grid(humps - len(given)), key=loss)
    found = minimize(loss, start, method="Nelder-Mead", bounds=[_LOG_BOUNDS] * len(start))
    return np.append(given, np.exp(found.x))


def decays_by_date(rates: Floats, years: Floats, humps: int) -> Floats:
    """Date x hump: each date's own best decay times, from a grid and then Levenberg-Marquardt steps."""
    grid, found = _log_grid(humps), []
    for chunk in np.array_split(rates, -(-len(rates) // _DATES_AT_ONCE)):
        found.append(
            _levenberg_marquardt(chunk, years, grid[_grid_losses(chunk, years, grid).argmin(axis=0)])
        )
    return np.exp(np.concatenate(found))


def _log_grid(humps: int) -> Floats:
    # The first decay time also sets the slope's, so the grid holds each pair in both orders.
    return np.log(list(permutations(_GRID, humps)))


def _grid_losses(rates: Floats, years: Floats, grid: Floats) -> Floats:
    """Grid point x date: the sum of squared errors. Dates that quote the same tenors share a projection."""
    losses = np.empty((len(grid), len(rates)))
    for rows, quoted in rows_by_pattern(~np.isnan(rates)):
        values = rates[np.ix_(rows, quoted)]
        explained = values @ np.linalg.qr(shapes(np.exp(grid), years[quoted])).Q
        losses[:, rows] = (values**2).sum(axis=1) - (explained**2).sum(axis=2)
    return losses


def _levenberg_marquardt(rates: Floats, years: Floats, logs: Floats) -> Floats:
    def errors_at(trial: Floats) -> Floats:
        return fit_factors(rates, years, np.exp(trial))[1]

    identity = np.eye(logs.shape[1])
    errors, damping = errors_at(logs), np.full(len(logs), 1e-2)
    for _ in range(_STEPS):
        slopes = np.stack([errors_at(logs + _BUMP * unit) - errors for unit in identity], axis=-1) / _BUMP
        normal = slopes.mT @ slopes
        size = damping * np.trace(normal, axis1=1, axis2=2) + 1e-18
        step = np.linalg.solve(normal + size[:, None, None] * identity, slopes.mT @ errors[..., None])
        trial = np.clip(logs - step[..., 0], *_LOG_BOUNDS)
        tried = errors_at(trial)
        better = (tried**2).sum(axis=1) < (errors**2).sum(axis=1)
        logs, errors = np.where(better[:, None], trial, logs), np.where(better[:, None], tried, errors)
        damping *= np.where(better, 0.1, 10)
    return logs

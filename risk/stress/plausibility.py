"""How far out a move lies: by a model of joint moves, and among the moves of the past."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from risk.config.var import LONGEST_HORIZON, LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.factors.covariance import Forecast
from risk.factors.covariance.factored import matrix_root
from risk.factors.dynamics import DriverDynamics
from risk.factors.forecast import NOISE_FLOOR, THROUGH_THE_CYCLE
from risk.market.market import Market

_OWN_SHARE = 0.1  # the noise on a driver with a stated volatility, so that they need not move in step
_PATHS = 8192
_AT_ONCE = 256  # moves
TIE = 1e-9
"""Sizes this close, relatively, are equal. Otherwise rounding would rank a replay above its own window."""


class MoveModel:
    """The through-the-cycle covariance of `drivers` over `horizon` business days, with the noise floor.

    It is held as components plus independent noise, so that thousands of stocks need no square matrix.
    Moves are arrays whose last axis is `drivers`, in bp or percent. Beyond 20 days the covariance is that of
    simulated paths, as for VaR. `on_paths=False` skips the simulation and keeps a month's correlations, which
    is enough for a conditional mean.
    """

    def __init__(
        self,
        market: Market,
        drivers: Sequence[str],
        horizon: int,
        stated: Mapping[str, float],
        *,
        on_paths: bool = True,
    ) -> None:
        horizon = min(horizon, LONGEST_HORIZON)
        forecast = Forecast.of(market, list(drivers), horizon, THROUGH_THE_CYCLE, stated, NOISE_FLOOR)
        least = np.where(forecast.specific > 0, forecast.specific, (_OWN_SHARE * forecast.volatility) ** 2)
        loadings, left = forecast.root
        if on_paths and horizon > LONGEST_STATIC_HORIZON:
            loadings, left = _root_of_paths(market, forecast)
        self._noise = np.sqrt(least if left is None else np.maximum(least, left**2))
        # In units of the noise, the covariance's root stretches a few axes and leaves all others as they are.
        _, sizes, self._axes = np.linalg.svd(loadings / self._noise, full_matrices=False)
        self._stretch = np.maximum(sizes, 1) if left is None else np.sqrt(1 + sizes**2)

    def whiten(self, moves: Floats) -> Floats:
        """Coordinates in which the moves are independent, each with a standard deviation of one."""
        return self._scale(moves / self._noise, 1 / self._stretch)

    def colour(self, points: Floats) -> Floats:
        """The moves at such coordinates: the inverse of `whiten`."""
        return self._scale(points, self._stretch) * self._noise

    def gradient(self, weights: Floats) -> Floats:
        """Weights on moves as weights on coordinates. Their length is the weighted sum's volatility."""
        return self._scale(weights * self._noise, self._stretch)

    def likeliest(self, measures: Floats, targets: Floats) -> Floats:
        """The coordinates of the likeliest move x with `measures @ x == targets`.

        With covariance S, measures A and targets c, that move is S A' (A S A')^-1 c.
        """
        gradients = self.gradient(measures)
        point = np.linalg.lstsq(gradients, targets, rcond=1e-10)[0]
        if not np.allclose(gradients @ point, targets, rtol=1e-6, atol=1e-6):
            raise InputError("its moves contradict one another. Leave one of them out.")
        return point

    def completed(self, move: Floats, given: Mask) -> Floats:
        """The `move` with its `given` drivers unchanged, and every other driver at its conditional mean.

        In units of the noise the covariance is I + B'B, where B has a row for each stretched axis. So the
        mean of the rest is B_rest' (I + B_given B_given')^-1 B_given x, however many drivers are given.
        """
        axes = self._axes * np.sqrt(self._stretch**2 - 1)[:, None]
        known = axes[:, given]
        scores = np.linalg.solve(np.eye(len(axes)) + known @ known.T, known @ (move / self._noise)[given])
        return np.where(given, move, scores @ axes * self._noise)

    def _scale(self, points: Floats, by: Floats) -> Floats:
        return points + ((points @ self._axes.T) * (by - 1)) @ self._axes


def _root_of_paths(market: Market, forecast: Forecast) -> tuple[Floats, Floats | None]:
    """`Forecast.root` for the moves at the end of simulated paths.

    With hundreds of drivers, the paths give only the volatilities, and the forecast gives the correlations.
    """
    model = DriverDynamics.of(market, forecast.drivers, [forecast.horizon], stated=forecast.stated)
    model = replace(model, evidence=replace(model.evidence, current=model.evidence.long_run))
    ends = np.concatenate([model.draw(chunk)[:, -1] for chunk in model.chunks(_PATHS, 0)])
    loadings, left = forecast.root
    if left is None:
        return matrix_root(ends.T @ ends / len(ends) + np.diag(forecast.specific)), None
    scale = np.sqrt((ends**2).mean(axis=0)) / np.where(forecast.volatility > 0, forecast.volatility, 1)
    return loadings * scale, left * scale


def percentiles(past: Floats, moves: Floats) -> Floats:
    """For each of `moves`, the percent of `past` moves that went less far along it, in either direction.

    Each driver counts in units of its own usual size, so that bp and percent can be mixed.
    """
    squares = (past**2).mean(axis=0)
    patterns = moves / np.where(squares > 0, squares, np.inf)
    sizes = (1 - TIE) * (patterns * moves).sum(axis=1)
    parts = [slice(start, start + _AT_ONCE) for start in range(0, len(moves), _AT_ONCE)]
    return 100 * np.concatenate([(np.abs(past @ patterns[p].T) < sizes[p]).mean(axis=0) for p in parts])

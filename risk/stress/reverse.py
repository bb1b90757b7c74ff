"""Reverse stress: the likeliest move that loses an amount, and the worst loss at a given plausibility."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.stress import StressConfig
from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result, format_figure
from risk.market.market import Market
from risk.market.risk_factors import EQUITY
from risk.pricing import Book, active_book
from risk.stress.context import StressContext
from risk.stress.run import StressTest, run_scenarios
from risk.stress.scenario import Scenario

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_NAME = "Reverse stress"
_NEAREST = 5
_IN_BP, _IN_PERCENT = (-1000, 2500), (-100, 1000)
_LIMITS = "{:+,} to {:+,} bp and {:+,}% to {:+,}%".format(*_IN_BP, *_IN_PERCENT)
_STARTS = 6
_RANDOM_RAYS = 128
_MOST_AXES = 128
_RADII = np.geomspace(1, 4, 5)[:-1]
_MANY_STOCKS = 64
_BUMP = 1e-5
_STEPS = 60  # of each local search


@dataclass(frozen=True, repr=False, eq=False)
class ReverseStress(Result):
    """The move that reverse stress found.

    Attributes
    ----------
    test : StressTest
        Its stress test, with P&L by position, tag and factor.
    provenance : Provenance
        The date, sources and assumptions.
    """

    test: StressTest
    provenance: Provenance
    _json_fields = ("pnl", "distance", "by_factor", "shock")

    @property
    def scenario(self) -> Scenario:
        """The move, to run on another book."""
        return self.test.scenarios[0]

    @property
    def shock(self) -> pd.Series:
        """By driver, in bp or percent."""
        return self.test.shocks.iloc[0].rename("shock")

    @property
    def pnl(self) -> float:
        """The book's P&L under `shock`, by full revaluation. A loss is negative."""
        return float(self.test.pnl.iloc[0])

    @property
    def distance(self) -> float:
        """How many standard deviations out the move lies."""
        return float(self.test.plausibility["distance"].iloc[0])

    @property
    def by_factor(self) -> pd.Series:
        """P&L by factor. It sums to `pnl`."""
        return self.test.by_factor.iloc[:, 0].rename("pnl")

    @property
    def by_position(self) -> pd.Series:
        """P&L by id. It sums to `pnl`."""
        return self.test.by_position.iloc[:, 0].rename("pnl")

    @cached_property
    def nearest(self) -> pd.DataFrame:
        """The five past windows nearest to the move, without overlap, and today's book's P&L in each.

        `gap` is in standard deviations; `similarity` is 1 for the same direction and 0 for an unrelated one.
        """
        context = self.test.context
        known = context.modelled[context.held]
        model = context.model(context.held, context.horizon)
        windows = context.past_windows(context.held, context.horizon)
        past, point = model.whiten(windows.moves[:, known]), model.whiten(self.shock.to_numpy()[known])
        gaps = np.linalg.norm(past - point, axis=1)
        chosen = windows.lowest(gaps, _NEAREST)
        lengths = np.linalg.norm(past[chosen], axis=1) * np.linalg.norm(point)
        table = pd.DataFrame([windows.ends(window) for window in chosen], columns=["start", "end"])
        return table.assign(
            gap=gaps[chosen],
            similarity=past[chosen] @ point / np.where(lengths > 0, lengths, np.inf),
            pnl=context.pricer.pnl(windows.moves[chosen], scale_back=True) if chosen else [],
        ).set_axis(pd.RangeIndex(1, len(chosen) + 1, name="rank"))

    def summary(self) -> pd.DataFrame:
        """The P&L, how plausible the move is, and the P&L by factor."""
        rating = self.test.plausibility.iloc[0]
        rows = {
            f"P&L ({self.currency})": self.pnl,
            "Horizon (business days)": rating["horizon"],
            "Distance (standard deviations)": rating["distance"],
            "Percentile of past moves": rating["percentile"],
            "Percentile of past losses": rating["loss_percentile"],
            **{f"P&L from {factor}": amount for factor, amount in self.by_factor.items()},
        }
        return pd.Series(rows).dropna().to_frame(_NAME)

    def to_dict(self) -> dict[str, Any]:
        """The main figures and tables as JSON values."""
        return super().to_dict() | {"nearest_dates": json_ready(self.nearest)}

    def plot(self) -> "Figure":
        """The curves before and after the move; for a book without curves, the move itself."""
        return self.test.plot_curve() if self.test.context.pricer.curves else self.plot_shock()

    def plot_shock(self) -> "Figure":
        """The move of each driver, or of the 50 that move most."""
        title = f"The move that gives a P&L of {format_figure(self.pnl)} {self.currency}"
        chart = bars(self.shock, title, "bp, or percent for prices", self.provenance, most=50)
        return chart.update_xaxes(dtick=1, tickfont_size=10)


@StressConfig.document
def reverse_stress(
    book: Book,
    market: Market,
    loss: float | None = None,
    *,
    distance: float | None = None,
    horizon: int = StressConfig.horizon,
    benchmark: Book | None = None,
    units: str = "money",
) -> ReverseStress:
    """The most plausible move that loses `loss`, or the worst move within `distance`. Give one of the two.

    Plausibility is the Mahalanobis distance under the through-the-cycle covariance S. For a linear book with
    exposures r the answer is -loss S r / (r' S r). The search revalues in full, so it also takes in options.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Today's levels, and the history behind factors and plausibility.
    {loss}
    {distance}
    {horizon}
    benchmark : Book, optional
        Gives the figures of the book less this one, which is scaled to the book's net assets.
    units : {"money", "percent", "bp"}
        Of `loss` and every amount: the reporting currency, or shares of the book's net assets.

    Returns
    -------
    ReverseStress
        The move in bp or percent, its P&L and its distance.

    Raises
    ------
    InputError
        If both or neither are given, the history is too short for a model, or no move loses so much.
    """
    if (loss is None) == (distance is None):
        raise InputError("Reverse stress needs a loss or a distance. Give one of the two.")
    StressConfig(loss=loss, distance=distance)
    context = StressContext(active_book(book, market, benchmark, units), market, horizon)
    pricer = context.pricer
    if not context.modelled[context.held].any():
        raise InputError("No move loses anything: the book has no market risk.")
    search = _Search(context)
    notes = []
    if distance is not None:
        point = search.worst_within(distance)
        if not point.any():
            notes.append("No move that plausible loses anything.")
    elif loss is not None:
        point = search.nearest_losing(loss)
        if (most := -float(search.pnl(point[None])[0])) < loss * (1 - 1e-6):
            raise InputError(
                f"No move reaches a loss of {format_figure(loss)} {pricer.provenance.currency}. The worst "
                f"one found, within {_LIMITS}, loses {format_figure(most)}. Ask for a smaller loss."
            )
    if horizon > LONGEST_STATIC_HORIZON:
        notes.append(
            f"The move is sized by paths of {horizon:,} days, but hits today's book at once. VaR at that "
            "horizon ages the book and counts its carry, so the two losses differ."
        )
    shocks = dict(zip(pricer.drivers, search.shocks(point).tolist(), strict=True))
    test = run_scenarios(context, [Scenario(_NAME, shocks, horizon=context.horizon)])
    return ReverseStress(test, pricer.provenance.noting(notes))


class _Search:
    """The search for a move, in coordinates where distance from the origin is the Mahalanobis distance.

    It tries points along many rays from the origin, and then runs a local optimiser from the best. Points are
    rows. P&L is infinite where no par curve fits, so that such a point is never chosen.
    """

    def __init__(self, context: StressContext) -> None:
        self._pricer = pricer = context.pricer
        known = context.modelled[context.held]
        model = context.model(context.held, context.horizon)
        measures = self._measures(context.kinds[context.held])[:, known]
        gradients = model.gradient(measures[measures.any(axis=1)])
        axes = np.linalg.qr(gradients.T)[0].T
        self._basis = np.zeros((len(axes), len(known)))
        self._basis[:, known] = model.colour(axes)
        self._basis = context.with_followers(self._basis)
        self._lowest, self._highest = np.where(context.relative[context.held, None], _IN_PERCENT, _IN_BP).T
        # Rays start along the book's exposure, each driver, each principal component and at random.
        steepest = self._basis @ pricer.delta()
        principal = np.linalg.svd(self._basis, full_matrices=False)[0].T
        some = [rows[:: len(rows) // _MOST_AXES + 1] for rows in (gradients @ axes.T, principal)]
        random = np.random.default_rng(0).standard_normal((_RANDOM_RAYS, len(axes)))
        rays = np.vstack([steepest, *some, random[: 8 if pricer.linear else None]])
        rays = rays[rays.any(axis=1)]
        self._rays = np.vstack([rays, -rays]) / np.tile(np.linalg.norm(rays, axis=1), 2)[:, None]

    def shocks(self, points: Floats) -> Floats:
        """The moves of the book's drivers at points, kept within the limits of the search."""
        return np.clip(points @ self._basis, self._lowest, self._highest)

    def pnl(self, points: Floats) -> Floats:
        """The book's P&L at each point, by full revaluation."""
        flat = points.reshape(-1, points.shape[-1])
        pnl, size = np.full(len(flat), np.inf), 2**21 // len(self._lowest) + 1
        with np.errstate(all="ignore"):
            for start in range(0, len(flat), size):
                shocks = self.shocks(flat[start : start + size])
                fits = ~self._pricer.unsolved(shocks)
                pnl[start + np.flatnonzero(fits)] = self._pricer.pnl(shocks[fits], scale_back=True)
        return np.where(np.isfinite(pnl), pnl, np.inf).reshape(points.shape[:-1])

    def worst_within(self, distance: float) -> Floats:
        """The point of lowest P&L that lies no further out than `distance`."""
        points = self._rays[:, None] * distance * np.linspace(0, 1, 7)[1:, None]
        return self._lowest_from(points, self.pnl(points), distance, _STEPS)

    def nearest_losing(self, loss: float) -> Floats:
        """The nearest point that loses `loss`, or else the worst one found."""
        # Walk out along every ray until one loses enough, or all have met the limits of the search.
        reach = 1 / (np.abs(self._rays @ self._basis) / self._highest).max(axis=1)
        points, pnl, radius = np.zeros((len(reach), 0, len(self._basis))), np.zeros((len(reach), 0)), 0.5
        while (radius < reach.max() * _RADII[1] and not (pnl[:, :-2] <= -loss).any()) or not pnl.size:
            further = self._rays[:, None] * np.minimum(radius * _RADII, reach[:, None])[..., None]
            found, going = np.full(further.shape[:2], np.inf), radius * _RADII < reach[:, None] * _RADII[1]
            going[:, 0] |= not pnl.size
            found[going] = self.pnl(further[going])
            points, pnl, radius = np.hstack([points, further]), np.hstack([pnl, found]), 4 * radius
        rays = np.flatnonzero((pnl <= -loss).any(axis=1))
        if len(rays):
            starts = self._crossing(points[rays, (pnl[rays] <= -loss).argmax(axis=1)], loss, 1)
        else:
            starts = self._lowest_from(points, pnl, float(reach.max()), _STEPS // 6)[None]
            if self.pnl(starts)[0] > -loss:
                return starts[0]
        # From each start, find the nearest point with that loss, and then adjust it to lose exactly that.
        starts = _distinct_directions(starts[np.argsort(np.linalg.norm(starts, axis=1))])
        found = np.vstack([starts, *(self._closer(start, loss) * (1 + 1e-4) for start in starts)])
        found = found[self.pnl(found) <= -loss]
        found = self._crossing(found, loss, 12)
        return found[np.linalg.norm(found, axis=1).argmin()]

    def _measures(self, kinds: Floats) -> Floats:
        """The weighted sums of moves on which P&L depends, which span the space to search.

        Each driver is one of them, except that many stocks count as one holding in each currency.
        """
        stocks = kinds == EQUITY.name
        if stocks.sum() <= _MANY_STOCKS:
            return np.eye(len(kinds))
        codes, currencies = self._pricer.groups("currency").factorize()
        holdings = self._pricer.delta(self._pricer.grouping(codes, len(currencies))) * stocks
        return np.vstack([np.flatnonzero(~stocks)[:, None] == np.arange(len(kinds)), holdings])

    def _crossing(self, points: Floats, loss: float, rounds: int) -> Floats:
        """On the line from the origin to each point, the first place that loses `loss`.

        Each point must lose at least that. Each round narrows the place to a sixteenth of the last interval.
        """
        enough, rows = np.ones(len(points)), np.arange(len(points))
        for done in range(1, rounds + 1):
            shares = enough[:, None] - np.arange(15, -1, -1) / 16.0**done
            loses = self.pnl(points[:, None] * shares[..., None]) <= -loss
            loses[:, -1] = True
            enough = shares[rows, loses.argmax(axis=1)]
        return points * enough[:, None]

    def _lowest_from(self, points: Floats, pnl: Floats, radius: float, steps: int) -> Floats:
        """The point of lowest P&L within `radius`, searching from the best `points`, which are ray x step."""
        best = points[np.arange(len(points)), pnl.argmin(axis=1)][np.argsort(pnl.min(axis=1))]
        found = [0 * best[0], *_distinct_directions(best)]
        for start in found[1:]:
            size = float(np.linalg.norm(start))
            value, slope = self._scaled(size, abs(float(pnl.min())) or 1.0)
            room = (radius / size) ** 2
            in_ball: dict[str, Any] = {"fun": lambda u, r=room: r - u @ u, "jac": lambda u: -2 * u}
            point = size * _minimise(value, slope, start / size, in_ball, steps)
            found.append(point * radius / max(float(np.linalg.norm(point)), radius))
        return found[self.pnl(np.array(found)).argmin()]

    def _closer(self, start: Floats, loss: float) -> Floats:
        """From `start`, the locally nearest point that still loses `loss`."""
        size = float(np.linalg.norm(start))
        value, slope = self._scaled(size, loss)
        loses_enough = {"fun": lambda u: -1 - value(u), "jac": lambda u: -slope(u)}
        return size * _minimise(lambda u: u @ u / 2, lambda u: u, start / size, loses_enough, _STEPS)

    def _scaled(self, size: float, amount: float) -> tuple[Callable[..., float], Callable[..., Floats]]:
        """P&L over `amount` and its gradient, at points in units of `size`. Both are always finite."""
        steps = _BUMP * np.eye(len(self._basis))

        def values(points: Floats) -> Floats:
            return np.minimum(self.pnl(size * points) / amount, 1e3)

        def slope(point: Floats) -> Floats:
            up, down = values(np.array([point + steps, point - steps]))
            return (up - down) / (2 * _BUMP)

        return lambda point: float(values(point[None])[0]), slope


def _minimise(
    value: Callable[..., float],
    slope: Callable[..., Floats],
    start: Floats,
    limit: dict[str, Any],
    steps: int,
) -> Floats:
    """A local minimum where the function of `limit` is zero or more; the start if the solver strays."""
    from scipy.optimize import minimize

    limit, options = {"type": "ineq", **limit}, {"ftol": 1e-12, "maxiter": steps}
    found = minimize(value, start, jac=slope, method="SLSQP", constraints=limit, options=options).x
    return found if np.isfinite(found).all() else start


def _distinct_directions(points: Floats) -> Floats:
    """Up to `_STARTS` of the points, in order, skipping any that lies in nearly the direction of another."""
    ways, kept = points / np.linalg.norm(points, axis=1, keepdims=True), [0]
    for place in range(1, len(points)):
        if len(kept) < _STARTS and (ways[kept] @ ways[place]).max() < 0.8:
            kept.append(place)
    return points[kept]

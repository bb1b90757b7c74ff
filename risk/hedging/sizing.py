"""Builds a hedge's optimisation problem from its exposures and options, and solves it in whole lots."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.hedge import DEFAULT_COST
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.core.gram import Gram
from risk.factors.covariance.factored import matrix_root
from risk.hedging.exposures import Exposures
from risk.hedging.issuers import IssuerExposures
from risk.hedging.neutrality import neutrality
from risk.hedging.optimiser import conflict, least_cost
from risk.hedging.problem import MOST_DENSE, HedgeProblem, OverLimits, ScenarioPnL
from risk.hedging.request import Request
from risk.hedging.rounding import default_lot, in_lots, whole_lots
from risk.hedging.settings import by_instrument, holding_limits
from risk.hedging.subsets import best_subset, promising
from risk.market.risk_factors import RATES
from risk.var.sampler import Sampler

_PATHS = 16_384
_LEAST_IN_TAIL = 100

NEGLIGIBLE = 1e-3
"""The share of a book's risk that is not worth a ticket."""


@dataclass(frozen=True, eq=False)
class Sizing:
    """A hedge's `problem`, with its `lots`, the most instruments to use (`best`) and `notes` on assumptions.

    A lot is NaN where the default applies. That default shrinks for small trades, but not in a book of large
    holdings: `largest_held` is the book's largest face amount.
    """

    problem: HedgeProblem
    lots: Floats
    best: int | None
    notes: list[str]
    largest_held: float = 0.0

    @classmethod
    def of(
        cls,
        exposures: Exposures,
        table: pd.DataFrame,
        owned: Floats | None = None,
        matching: pd.DataFrame | None = None,
    ) -> "Sizing":
        """Build the problem. `table` is the candidates by id, with any columns of costs, lots and limits.

        Limits apply to the amount `owned` of each candidate plus the trade. By default that amount is what
        the book being hedged holds. `matching` is as in `neutrality`.
        """
        request, counted = exposures.request, exposures.units.positions.has_quantity
        lots = by_instrument("lot", request.lot, table)
        # One lot for all the instruments is a face amount, so it does not apply to shares and contracts.
        if np.isscalar(request.lot) and request.lot and not counted.all():
            lots[counted] = by_instrument("lot", None, table)[counted]
        lots[counted & np.isnan(lots)] = 1
        cost = by_instrument("cost", request.cost, table)
        neutral, notes = neutrality(exposures, matching)
        if np.isnan(cost).any():
            notes.append(f"Trading is assumed to cost {DEFAULT_COST} bp of the quote where no cost is given.")
        many, for_es = len(table) > MOST_DENSE, request.method == "min-es"
        pnl = _scenarios(exposures) if for_es and not many else None
        matrix: Floats | Gram
        if many:
            matrix, cross, variance = _factored_moments(exposures)
        else:
            moments = _moments(exposures) if pnl is None else np.cov(np.column_stack([pnl.units, pnl.book]).T)
            matrix, cross, variance = moments[:-1, :-1], moments[:-1, -1], float(moments[-1, -1])
        hedged_dv01 = float(np.abs(exposures.gap) @ exposures.rates)
        if matching is not None:
            # Real yields carry rate risk and inflation risk, and each needs its own trades even if the net
            # exposure is small. So leverage is judged against the positions' DV01 before netting.
            parallel = exposures.held.unit_shock(RATES.name)[None]
            hedged_dv01 = max(hedged_dv01, float(np.abs(exposures.held.delta_along(parallel)).sum()))
        problem = HedgeProblem(
            list(table.index),
            matrix,
            cross,
            variance,
            *_bounds(request, exposures.holdings if owned is None else owned, table, np.nan_to_num(lots)),
            np.nan_to_num(cost, nan=DEFAULT_COST) * exposures.quote_value,
            np.abs(exposures.unit) @ exposures.rates,
            hedged_dv01,
            np.inf if request.budget is None else request.budget,
            neutral,
            pnl,
        )
        if many and (for_es or (request.best or np.inf) < len(problem.usable)):
            problem = replace(problem, offered=promising(problem, None if for_es else request.best))
            problem = replace(problem, scenarios=_scenarios(exposures, problem.usable) if for_es else None)
            notes.append(f"The hedge is of the {len(problem.usable):,} most promising of the instruments.")
        held = exposures.held.positions
        return cls(problem, lots, request.best, notes, np.abs(held.size[~held.has_quantity]).max(initial=0))

    def with_budget(self, budget: float) -> "Sizing":
        """The same with another budget."""
        return replace(self, problem=replace(self.problem, budget=budget))

    def solve(self) -> tuple[Floats, Floats, bool]:
        """The sizes in lots, the unrounded sizes, and whether the choice of instruments is proven best."""
        problem = self.problem
        try:
            exact, proven = best_subset(problem, self.best or len(problem.names))
        except OverLimits:
            if least_cost(problem.scaled(problem.usable)) is None:  # not even with every instrument
                raise conflict(problem) from None
            raise
        by_default = np.isnan(self.lots)
        lots = np.where(
            by_default, default_lot(np.abs(exact[by_default]).max(initial=self.largest_held)), self.lots
        )
        lower, upper = whole_lots(problem.lower, problem.upper, lots)
        binding = by_default & ((exact <= lower) | (exact >= upper))  # a limit that binds is met exactly
        lots[binding], lower[binding], upper[binding] = 0, problem.lower[binding], problem.upper[binding]
        sizes = in_lots(replace(problem, lower=lower, upper=upper), exact, lots)
        # A neutral hedge keeps its small trades, since one of them may be what meets a condition.
        if not problem.neutral:
            sizes = _without_tiny_trades(problem, sizes, self.lots != 0)
        return sizes, exact, proven


def _without_tiny_trades(problem: HedgeProblem, sizes: Floats, rounded: Mask) -> Floats:
    """Drop the smallest `rounded` trades, while their volatilities add up to a negligible share of risk."""
    risks = np.where(rounded & ~problem.forced, np.abs(sizes) * np.sqrt(problem.matrix.diagonal()), np.inf)
    order, kept = np.argsort(risks, kind="stable"), sizes.copy()
    kept[order[risks[order].cumsum() < NEGLIGIBLE * problem.variance**0.5]] = 0
    return kept


def _moments(exposures: Exposures) -> Floats:
    """The covariance of the P&L of each unit and, last, of the book less its target."""
    forecast, apart = exposures.forecast, exposures.unhedgeable
    both = np.vstack([exposures.unit, exposures.gap - apart])
    moments, (noise, held) = forecast.between(both), _own_moves(exposures)
    moments[np.diag_indices(len(both))] += np.append(noise**2, held @ held)
    moments[-1, :-1] += noise * held
    moments[:-1, -1] += noise * held
    if exposures.issuers:
        rows = _issuer_moves(exposures, exposures.issuers)
        moments += (rows.T @ rows).toarray()
    moments[-1, -1] += forecast.between(apart)
    return moments


def _factored_moments(exposures: Exposures) -> tuple[Gram, Floats, float]:
    """`_moments` in parts: the units' loadings, their covariances with the book, and its variance."""
    from scipy.sparse import csr_array

    forecast, apart, (noise, held) = exposures.forecast, exposures.unhedgeable, _own_moves(exposures)
    shared = np.vstack([exposures.unit, exposures.gap - apart]) @ matrix_root(forecast.matrix).T
    sparse = csr_array((len(shared), 0))
    if exposures.issuers:
        sparse = csr_array(_issuer_moves(exposures, exposures.issuers).T)
    both = Gram(shared, sparse, np.append(noise**2, held @ held))
    last = both.block(np.array([len(noise)]))[0]
    return (
        both.select(np.arange(len(noise))),
        last[:-1] + noise * held,
        float(last[-1] + forecast.between(apart)),
    )


def _own_moves(exposures: Exposures) -> tuple[Floats, Floats]:
    """The P&L of a unit of each candidate, and of the book, when it alone moves against its curve."""
    noise, held, target = exposures.own_noise, exposures.holdings, exposures.target_pricer
    if target and noise.any():
        held = held - target.positions.holdings_of(exposures.units.positions)
    return noise, noise * held


def _issuer_moves(exposures: Exposures, issuers: IssuerExposures, places: Ints | None = None) -> Any:
    """Sparse: the P&L of each unit and of the book when an issuer, a sector or a rating moves by itself."""
    return issuers.rows(places) * exposures.forecast.volatility[exposures.own][0]


def _scenarios(exposures: Exposures, places: Ints | None = None) -> ScenarioPnL:
    """Simulate the P&L of the book and of each unit, less its mean.

    A scenario moves the market but not the date, so an option gains from convexity and loses no time value.
    Without removing the mean, buying options would look like free profit.
    """
    request, tail = exposures.request, 1 - exposures.request.confidence
    sampler = Sampler.calibrated(exposures.forecast, exposures.gap - exposures.unhedgeable)
    paths = min(max(_PATHS, round(_LEAST_IN_TAIL / tail)), 8 * _PATHS)
    parts, random = [], np.random.default_rng(request.seed)
    for moves in sampler.scenarios(paths, request.seed):
        gap = exposures.gap_pnl(moves) - moves @ exposures.unhedgeable
        parts.append(np.column_stack([exposures.unit_pnl(moves, places), gap]))
    pnl, (noise, held) = np.vstack(parts), _own_moves(exposures)
    some = np.arange(len(noise)) if places is None else places
    draws = random.standard_normal((len(pnl), len(some)))
    pnl += np.column_stack([draws * noise[some], draws @ held[some]])
    if exposures.issuers:
        rows, degrees = _issuer_moves(exposures, exposures.issuers, places), exposures.forecast.model.degrees
        # A multivariate t, so that every book's issuer risk has the tails that it has in VaR.
        scale = np.sqrt((degrees - 2) / random.chisquare(degrees, (len(pnl), 1)))
        pnl += scale * (random.standard_normal((len(pnl), rows.shape[0])) @ rows)
    pnl -= pnl.mean(axis=0)
    return ScenarioPnL(pnl[:, -1], pnl[:, :-1], max(round(tail * len(pnl)), 1), places)


def _bounds(request: Request, held: Floats, table: pd.DataFrame, lots: Floats) -> tuple[Floats, Floats]:
    """The least and the most that may be traded, in whole lots."""
    if (stated := np.abs(by_instrument("minimum", None, table, signed=True)) > 0).any():
        raise InputError(
            f"{table.index[stated][0]} has a minimum trade, which a hedge cannot apply. Call the column min "
            "if it is the least to hold, or lot if trades are to be multiples of it."
        )
    least, most = holding_limits(request.limits, table)
    if request.long_only:
        least = np.maximum(least, np.minimum(held, 0))
    lower, upper = whole_lots(least - held, most - held, lots)
    if (impossible := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        place = impossible.argmax()
        causes = " and long-only" if request.long_only else ""
        lot = f" in lots of {lots[place]:,.6g}" if least[place] <= most[place] else ""
        raise OverLimits(
            f"The limits{causes} ask for at least {least[place]:,.0f} and at most {most[place]:,.0f} of "
            f"{table.index[place]}, which no trade{lot} gives. Widen that range."
        )
    return lower, upper

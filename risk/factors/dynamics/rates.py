"""The linear dynamics of curves: long-run shocks, policy cycles and mean reversion.

The state is each quote's departure x from its central path, and for each currency the move m that is left in
its policy cycle. With shocks e, and in continuous time,

    dx = (-G x + c L m) dt + e,        dm = -c m dt + gain * e(cycle tenor).

The cycle plays out at the rate c, and L = exp(-maturity / cycle_reach) is its effect on each tenor. So a
shock at the short end is followed by more of the same, most of all in bills. G pulls the level back slowly,
the slope and humps sooner, and a kink between tenors within months.

One curve leads each currency. Any other takes its share of the leader's moves. The gap between the two has
the shocks of its own history and reverts, so that swaps and government bonds do not wander apart.
"""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats
from risk.factors.covariance.factored import matrix_root
from risk.factors.dynamics.evidence import Innovations, PathEstimates
from risk.factors.dynamics.priors import GAP_HALFLIVES, SHARE_OF_NOMINAL, YEAR, Priors, daily_rate
from risk.market.curve import Curve
from risk.market.moves.arithmetic import interpolated

_LEAST_HEIGHT, _MOST_HEIGHT = 0.5, 15.0  # percent: the range over which volatility follows the level


@dataclass(frozen=True, eq=False)
class RateDynamics:
    """The system above, whose state is the rates among the drivers and then each currency's cycle.

    Attributes
    ----------
    long_run : Innovations
        The long-run covariance of all drivers, with the rates' part shrunk to the prior.
    generator : array, state x state
        The expected change per business day.
    gains : array, currency x rate
        How much a shock to each rate adds to each currency's cycle.
    under_way : array by currency
        The standard deviation of today's cycle, in bp.
    """

    long_run: Innovations
    generator: Floats
    gains: Floats
    under_way: Floats

    @classmethod
    def of(cls, evidence: PathEstimates, bounds: dict[str, float], priors: Priors) -> "RateDynamics":
        """From the evidence, and each curve's lower bound in percent."""
        count, groups = sum(len(c.tenors) for c in evidence.curves.values()), _by_currency(evidence.curves)
        generator = np.zeros((count + len(groups),) * 2)
        gains, under_way = np.zeros((len(groups), count)), np.zeros(len(groups))
        # A curve's covariance can have full rank only if the root has a row for each of its tenors.
        root = evidence.long_run.root
        root = np.pad(root, [(0, max(count - len(root), 0)), (0, 0)])
        for place, (lead, *others) in enumerate(groups):
            own, cycle = evidence.columns[lead.name], count + place
            # Shrink the leader's covariance towards the prior, whose size blends its level and its history.
            measured = root[:, own].copy()
            by_level = _size_by_level(lead, bounds[lead.name], priors)
            by_history = np.sqrt((measured**2).sum() * YEAR / np.trace(priors.covariance(lead.years)))
            size = by_level + priors.own_size * priors.credibility(evidence.years) * (by_history - by_level)
            weight = priors.own_shape * priors.credibility(evidence.years)
            prior = size**2 * priors.covariance(lead.years) / YEAR
            root[:, own] = _nearest_root(measured, weight * measured.T @ measured + (1 - weight) * prior)

            # The currency's policy cycle, and the leader's mean reversion.
            at_policy = _at_cycle_tenor(lead.years, priors)
            volatility = np.linalg.norm(evidence.current.root[:, own] @ at_policy) * np.sqrt(YEAR)
            excess = max(volatility / (priors.cycle_limit * by_level), 1)
            gains[place, own] = priors.cycle_gain / excess * at_policy
            trend = at_policy @ evidence.trends[own]
            under_way[place] = np.hypot(priors.cycle_under_way * size, priors.cycle_trend * trend)
            speed = daily_rate(priors.cycle_halflife)
            generator[cycle, cycle] = -speed
            generator[own, cycle] = speed * np.exp(-lead.years / priors.cycle_reach)
            generator[own, own] = -reversion(lead.years, priors)

            # The other curves follow the leader, and their gaps to it close.
            for curve in others:
                its = evidence.columns[curve.name]
                follows = _share(curve) / _share(lead) * interpolation(lead.years, curve.years)
                root[:, its] += (root[:, own] - measured) @ follows.T
                closing = reversion(curve.years, priors)
                closing += daily_rate(GAP_HALFLIVES[curve.kind]) * np.eye(len(curve.tenors))
                generator[its] = follows @ generator[own]
                generator[its, own] += closing @ follows
                generator[its, its] -= closing
        return cls(replace(evidence.long_run, root=root), generator, gains, under_way)


def _share(curve: Curve) -> float:
    return SHARE_OF_NOMINAL.get(curve.kind, 1.0)


def _by_currency(curves: dict[str, Curve]) -> list[list[Curve]]:
    """Each currency's curves. The nominal one with the widest range of maturities leads."""
    ranked = sorted(curves.values(), key=lambda c: (-_share(c), c.is_projection, c.years[0] / c.years[-1]))
    currencies = dict.fromkeys(curve.currency for curve in curves.values())
    return [[curve for curve in ranked if curve.currency == currency] for currency in currencies]


def interpolation(years: Floats, wanted: Floats) -> Floats:
    """Wanted x known maturity: the weights that carry moves from one to the other."""
    return interpolated(np.eye(len(years)), years, wanted).T


def _at_cycle_tenor(years: Floats, priors: Priors) -> Floats:
    """Weights on the tenors that give the shock at the cycle's tenor.

    If the curve does not reach that tenor, its nearest tenor is used, times the prior's regression slope.
    """
    nearest = np.clip(priors.cycle_tenor, years[0], years[-1])
    variance, covariance = priors.covariance(np.array([nearest, priors.cycle_tenor]))[0]
    return interpolation(years, np.array([nearest]))[0] * covariance / variance


def _size_by_level(curve: Curve, bound: float, priors: Priors) -> float:
    """The volatility to expect of a curve at its level, over that at the usual level."""
    if curve.kind in SHARE_OF_NOMINAL:
        return _share(curve)
    height = np.clip(np.interp(10, curve.years, curve.quotes) - bound, _LEAST_HEIGHT, _MOST_HEIGHT)
    return float((height / priors.usual_level) ** priors.level_power)


def _nearest_root(root: Floats, covariance: Floats) -> Floats:
    """The root of `covariance` that is closest to `root`, so that correlations with other drivers are kept.

    Any rotation of a root is also a root. Finding the closest is the orthogonal Procrustes problem.
    """
    target = matrix_root(covariance)
    left, _, right = np.linalg.svd(root @ target.T, full_matrices=False)
    return left @ right @ target


def reversion(years: Floats, priors: Priors) -> Floats:
    """G: the daily pull on each tenor (rows) per bp of departure at each tenor.

    A departure x is taken to be the sum of a level, a slope, humps and kinks, with covariances K[i]. The
    expected part of kind i is K[i] inv(sum K) x, as in a Kalman filter, and each part decays at its own rate.
    Unlike a regression on the shapes, this is stable on any set of tenors, even a single one.
    """
    scaled = years / priors.cycle_reach
    slope = -np.expm1(-scaled) / scaled
    place = np.log(years + 0.25)
    parts = [
        (np.full((len(years),) * 2, 100.0**2), priors.level_halflife),
        (100.0**2 * np.outer(slope, slope), priors.slope_halflife),
        (20.0**2 * np.exp(-0.5 * (place[:, None] - place) ** 2), priors.hump_halflife),
        (3.0**2 * np.eye(len(years)), priors.kink_halflife),
    ]
    pulls = sum(daily_rate(halflife) * part for part, halflife in parts)
    return np.linalg.solve(sum(part for part, _ in parts), pulls).T

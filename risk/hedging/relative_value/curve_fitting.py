"""Smooth zero curves fitted to bond prices: Nelson-Siegel, Svensson and a cubic spline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.factors.term_structure.exponentials import shapes as nelson_siegel_shapes

LEAST_BONDS = {"svensson": 8, "nelson-siegel": 6, "spline": 6}
"""Each model, and the fewest bonds that it is fitted to."""

_DECAYS = np.geomspace(0.4, 25, 12)  # the grid of decay times, in years
_STARTS = 4  # the loss has local minima, so the fit is refined from this many of the grid's best points
_OUTLIER = 2.0  # bp of yield, beyond which a bond's pull on the curve stops growing
_RIDGE = 1e-3  # bp of error per percent of a hump. It stops two like humps from growing to cancel each other

Basis = Callable[[Floats], Floats]
"""Times in years -> time x coefficient: the zero rate in percent for 1 of each coefficient."""


class Quotes:
    """The bonds to fit: their payments, `dirty` prices, and change of price `per_bp` of yield.

    Each payment is an `amount` per 100, due in so many `years`, from the bond numbered `owner`. The methods
    take zero rates in percent at `times`, which are the distinct payment times.
    """

    def __init__(self, owner: Ints, years: Floats, amount: Floats, dirty: Floats, per_bp: Floats) -> None:
        from scipy.sparse import csr_array

        self.times, place = np.unique(years, return_inverse=True)
        self.payments = csr_array((amount, (owner, place)), (len(dirty), len(self.times)))
        self.maturities = np.maximum.reduceat(years, np.flatnonzero(np.diff(owner, prepend=-1)))
        self.dirty, self.per_bp = dirty, per_bp

    def discounts(self, rates: Floats) -> Floats:
        """The discount factor at each time."""
        return np.exp(np.minimum(-rates * self.times / 100, 50))

    def prices(self, rates: Floats) -> Floats:
        """Dirty prices."""
        return self.payments @ self.discounts(rates)

    def errors(self, rates: Floats) -> Floats:
        """Model less market price, in bp of yield."""
        return (self.prices(rates) - self.dirty) / self.per_bp


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    """Continuous ACT/365F zero rates. `parameters` are in percent, except decay times in years."""

    basis: Basis
    coefficients: Floats
    parameters: dict[str, float]

    def zero_rates(self, years: Floats) -> Floats:
        """In percent."""
        return self.basis(np.maximum(np.asarray(years, dtype=float), 1e-9)) @ self.coefficients


def fit_curve(quotes: Quotes, model: str, level: float) -> SmoothCurve:
    """The curve of least error in yield, under a loss that resists outliers. `level` is a first guess."""
    from scipy.optimize import least_squares

    refine = partial(least_squares, loss="soft_l1", f_scale=_OUTLIER, x_scale="jac", max_nfev=200)
    times = quotes.times
    if model == "spline":
        basis = _spline(quotes.maturities)
        shapes = basis(times)
        found = refine(lambda x: quotes.errors(shapes @ x), np.full(shapes.shape[1], level)).x
        return SmoothCurve(basis, found, {f"c{i}": float(value) for i, value in enumerate(found)})

    humps = 2 if model == "svensson" else 1
    # The first decay time also sets the slope's, so the grid holds each pair in both orders.
    grid = np.array(list(permutations(_DECAYS, humps)))
    rough = (_given_decays(quotes, nelson_siegel_shapes(decays, times), level) for decays in grid)
    losses, guesses = zip(*rough, strict=True)
    starts = np.hstack([guesses, np.log(grid)])[np.argsort(losses)[:_STARTS]]

    def errors(x: Floats) -> Floats:
        rates = nelson_siegel_shapes(np.exp(x[-humps:]), times) @ x[:-humps]
        return np.append(quotes.errors(rates), _RIDGE * x[2:-humps])

    free = np.full(2 + humps, np.inf)
    bounds = np.append(-free, [np.log(0.1)] * humps), np.append(free, [np.log(40)] * humps)
    found = min((refine(errors, start, bounds=bounds) for start in starts), key=lambda fit: fit.cost).x
    betas, decays = found[:-humps], np.exp(found[-humps:])
    named = {f"beta{i}": b for i, b in enumerate(betas)} | {f"tau{i}": d for i, d in enumerate(decays, 1)}
    return SmoothCurve(
        partial(nelson_siegel_shapes, decays), betas, {name: float(x) for name, x in named.items()}
    )


def _given_decays(quotes: Quotes, shapes: Floats, level: float) -> tuple[float, Floats]:
    """The loss and the betas for fixed decay times, roughly, by four reweighted Gauss-Newton steps."""
    betas, weights = np.eye(shapes.shape[1])[0] * level, np.ones(len(quotes.dirty))
    for _ in range(4):
        rates = shapes @ betas
        slopes = quotes.payments @ (shapes * (quotes.discounts(rates) * quotes.times / 100)[:, None])
        weighted = slopes * (weights / quotes.per_bp)[:, None]
        betas = betas + np.linalg.lstsq(weighted, weights * quotes.errors(rates), 1e-7)[0]
        losses = np.hypot(1, quotes.errors(shapes @ betas) / _OUTLIER)
        weights = losses**-0.5
    return float(losses.sum()), betas


def _spline(maturities: Floats) -> Basis:
    """Cubic B-splines with closer knots at the short end, where curves bend, and flat beyond the bonds."""
    distinct = np.unique(maturities)
    count = min(round(len(distinct) ** 0.5) + 2, 16)
    knots = np.quantile(distinct, np.linspace(0, 1, count - 2) ** 1.5)
    return partial(_b_splines, np.pad(knots, 3, mode="edge"))


def _b_splines(knots: Floats, years: Floats) -> Floats:
    from scipy.interpolate import BSpline

    return BSpline.design_matrix(np.clip(years, knots[0], knots[-1]), knots, 3).toarray()

"""Convex quadratic programmes with bounds and a few linear limits, solved exactly by block pivoting."""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError

_TOLERANCE = 1e-10
_MOST_PIVOTS = 40


class NoSolution(InputError):
    """The request is well formed, but no portfolio meets it on these returns."""


@dataclass(frozen=True, eq=False)
class Region:
    """The x with lower <= x <= upper and least <= rows @ x <= most. Absent limits are infinite."""

    lower: Floats
    upper: Floats
    rows: Floats
    least: Floats
    most: Floats

    def fixing(self, row: Floats, value: float) -> "Region":
        """The part where row @ x = value."""
        least, most = np.append(self.least, value), np.append(self.most, value)
        return replace(self, rows=np.vstack([self.rows, row]), least=least, most=most)

    def spanned(self, basis: Floats) -> "Region":
        """The region of the c for which basis @ c lies in this one."""
        limited = np.isfinite(self.lower) | np.isfinite(self.upper)
        free = np.full(basis.shape[1], np.inf)
        rows = np.vstack([self.rows @ basis, basis[limited]])
        least, most = np.append(self.least, self.lower[limited]), np.append(self.most, self.upper[limited])
        return Region(-free, free, rows, least, most)

    def excess(self, x: Floats) -> float:
        """By how much x breaks its worst limit."""
        level = self.rows @ x
        return float(
            np.concatenate([self.lower - x, x - self.upper, self.least - level, level - self.most]).max()
        )

    def highest(self, gains: Floats) -> Floats | None:
        """The point with the greatest gains @ x, or None if there is no limit to it."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        limits = LinearConstraint(self.rows, self.least, self.most)
        found = milp(
            -gains, constraints=limits, bounds=Bounds(self.lower, self.upper), options={"presolve": False}
        )
        if found.status == 2:
            raise _infeasible()
        return found.x if found.success else None


class Programme:
    """Minimises x'Px / 2 - gains @ x over a region. Each solution is the starting guess for the next."""

    def __init__(self) -> None:
        self._sides: Ints = np.zeros(0, dtype=int)

    def solve(self, matrix: Floats, gains: Floats, region: Region) -> Floats:
        """The minimiser. Pivoting returns only a point that passes the optimality conditions."""
        cold = np.zeros(len(gains) + len(region.rows), dtype=int)
        warm = self._sides if len(self._sides) == len(cold) else cold
        for sides, share in ((warm, 1.0), (warm, 0.3), (cold, 0.1)):
            if (found := _pivot(matrix, gains, region, sides, share)) is not None:
                x, self._sides = found
                return x
        x = _interior_point(matrix, gains, region)
        level, low, high = np.append(x, region.rows @ x), *_limits(region)
        found = _pivot(matrix, gains, region, (level > high - 1e-8).astype(int) - (level < low + 1e-8))
        x, self._sides = found or (x.clip(region.lower, region.upper), cold)
        return x


def _limits(region: Region) -> tuple[Floats, Floats]:
    return np.append(region.lower, region.least), np.append(region.upper, region.most)


def _pivot(
    matrix: Floats, gains: Floats, region: Region, sides: Ints, share: float = 1.0
) -> tuple[Floats, Ints] | None:
    """Guess which limits bind (-1 below, +1 above), solve, and correct the guess. None if it cycles.

    Only the worst `share` of the broken limits are taken on at each step.
    """
    size = len(gains)
    low, high = _limits(region)
    pinned = low == high
    sides, tried = np.where(pinned, -1, sides), set()
    for _ in range(round(_MOST_PIVOTS / share)):
        tried.add(sides.tobytes())
        try:
            x, prices = _on_face(matrix, gains, region.rows, sides, np.where(sides < 0, low, high))
        except np.linalg.LinAlgError:
            return None
        level, pull, push = np.append(x, region.rows @ x), matrix @ x, region.rows.T @ prices
        slopes = np.append(pull - gains - push, prices)
        small = _TOLERANCE * max(np.abs(pull).max(), np.abs(gains).max())
        under, over = level < low - _TOLERANCE, level > high + _TOLERANCE
        released = (sides * slopes > small) & ~pinned
        if not (under | over | released).any():
            settled = np.abs(slopes[:size][sides[:size] == 0]).max(initial=0) <= 1e3 * small
            return (x.clip(region.lower, region.upper), sides) if settled else None
        # Short sales inflate the long positions, so caps and group limits wait until few are left.
        if under[:size].sum() > 0.1 * (sides[:size] == 0).sum():
            over[:], under[size:] = False, False
        if share < 1 and (broken := under | over).any():
            harm = np.maximum(low - level, level - high)
            worst = harm >= np.quantile(harm[broken], 1 - share)
            under, over = under & worst, over & worst
        sides = np.select([released, under, over], [0, -1, 1], sides)
        if sides.tobytes() in tried:
            break
    return None


def _on_face(
    matrix: Floats, gains: Floats, rows: Floats, sides: Ints, levels: Floats
) -> tuple[Floats, Floats]:
    """The minimiser with the binding limits as equalities, and each row's multiplier."""
    from scipy.linalg import cho_factor, cho_solve

    size = len(gains)
    free, binding = np.flatnonzero(sides[:size] == 0), np.flatnonzero(sides[size:])
    if len(binding) > len(free):
        raise np.linalg.LinAlgError
    x = np.where(sides[:size] == 0, 0.0, levels[:size])
    face = rows[np.ix_(binding, free)]
    factor = cho_factor(matrix[np.ix_(free, free)].T, overwrite_a=True, check_finite=False)
    steps = cho_solve(factor, np.column_stack([(gains - matrix @ x)[free], face.T]), check_finite=False)
    prices = np.zeros(len(rows))
    gap = levels[size:][binding] - rows[binding] @ x - face @ steps[:, 0]
    prices[binding] = np.linalg.lstsq(face @ steps[:, 1:], gap)[0]
    x[free] = steps[:, 0] + steps[:, 1:] @ prices[binding]
    return x, prices


def _interior_point(matrix: Floats, gains: Floats, region: Region) -> Floats:
    """Clarabel's solution: slower, but sure on singular matrices and degenerate limits."""
    import clarabel
    from scipy import sparse

    region.highest(np.zeros(len(gains)))  # refuses conflicting limits at once
    rows = sparse.vstack([sparse.identity(len(gains)), sparse.csr_matrix(region.rows)], format="csr")
    low, high = _limits(region)
    equal = low == high
    above, below = np.isfinite(high) & ~equal, np.isfinite(low) & ~equal
    scale = max(np.median(matrix.diagonal()) / len(gains), np.abs(gains).max())
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    found = clarabel.DefaultSolver(
        sparse.csc_matrix(np.triu(matrix) / scale),
        -gains / scale,
        sparse.vstack([rows[equal], rows[above], -rows[below]], format="csc"),
        np.concatenate([high[equal], high[above], -low[below]]),
        [clarabel.ZeroConeT(int(equal.sum())), clarabel.NonnegativeConeT(int(above.sum() + below.sum()))],
        settings,
    ).solve()
    x = np.array(found.x)
    if not str(found.status).endswith("Solved") or region.excess(x) > 1e-7:
        raise NoSolution(
            f"The optimiser found no portfolio ({found.status}). Loosen the limits, or clean the covariance."
        )
    return x


def _infeasible() -> NoSolution:
    return NoSolution(
        "No fully invested portfolio meets all the limits. Loosen the weight or sector limits or the target "
        "return; in principal space, use more components or allow short sales."
    )

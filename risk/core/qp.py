"""Convex quadratic programmes: minimise x'Px / 2 - gains @ x within bounds and linear limits.

Block pivoting guesses which limits bind, solves the equalities that this leaves, and corrects the guess.
It is exact, and far quicker than an interior-point method, but needs a definite matrix. Clarabel solves the
rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError

_TOLERANCE = 1e-10
_MOST_PIVOTS = 40


class NoSolution(InputError):
    """The request is well formed, but no solution meets it."""


@dataclass(frozen=True, eq=False)
class Region:
    """The x with lower <= x <= upper and least <= rows @ x <= most. Absent limits are infinite.

    `refusal` is the error's text if there is no such x.
    """

    lower: Floats
    upper: Floats
    rows: Floats
    least: Floats
    most: Floats
    refusal: str = "The limits cannot all hold. Loosen them."

    def limited(self, rows: Floats, least: Floats | float, most: Floats | float) -> "Region":
        """The part of the region in which also least <= rows @ x <= most."""
        least, most = np.append(self.least, least), np.append(self.most, most)
        return replace(self, rows=np.vstack([self.rows, rows]), least=least, most=most)

    def spanned(self, basis: Floats) -> "Region":
        """The region in the coordinates c of a `basis`: all c for which basis @ c lies in this region."""
        limited = np.isfinite(self.lower) | np.isfinite(self.upper)
        free = np.full(basis.shape[1], np.inf)
        region = replace(self, lower=-free, upper=free, rows=self.rows @ basis)
        return region.limited(basis[limited], self.lower[limited], self.upper[limited])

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
            raise NoSolution(self.refusal)
        return found.x if found.success else None


class PivotingSolver:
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
        region.highest(np.zeros(len(gains)))  # refuses conflicting limits at once
        scale = max(np.median(matrix.diagonal()) / len(gains), np.abs(gains).max())
        near = interior_point(matrix / scale, gains / scale, region, 1e-12)
        if near is None or region.excess(near) > 1e-7:
            raise NoSolution(region.refusal)
        found = pivot_from(near, matrix, gains, region)
        x, self._sides = found or (near.clip(region.lower, region.upper), cold)
        return x


def pivot_from(guess: Floats, matrix: Floats, gains: Floats, region: Region) -> tuple[Floats, Ints] | None:
    """The exact minimiser and the limits that bind, or None if pivoting from `guess` does not find them.

    The first guess of the binding limits is those that `guess` breaks or nearly touches, since an
    interior-point solution stops just short of its limits.
    """
    level, low, high = np.append(guess, region.rows @ guess), *_limits(region)
    return _pivot(matrix, gains, region, (level > high - 1e-8).astype(int) - (level < low + 1e-8))


def _limits(region: Region) -> tuple[Floats, Floats]:
    return np.append(region.lower, region.least), np.append(region.upper, region.most)


def _pivot(
    matrix: Floats, gains: Floats, region: Region, sides: Ints, share: float = 1.0
) -> tuple[Floats, Ints] | None:
    """Guess which limits bind, solve with those as equalities, and correct the guess. None if that cycles.

    `sides` has an entry for each variable and then each row: -1 if its lower limit binds, +1 if its upper one
    does, and 0 if it is free. A broken limit becomes binding, and a binding one whose multiplier has the
    wrong sign is released. Only the worst `share` of the broken limits are added at each step, which is
    slower but cycles less.
    """
    size = len(gains)
    low, high = _limits(region)
    pinned = low == high
    sides, tried = np.where(pinned, -1, sides), set()
    for _ in range(round(_MOST_PIVOTS / share)):
        tried.add(sides.tobytes())
        try:
            x, multipliers = _on_face(matrix, gains, region.rows, sides, np.where(sides < 0, low, high))
        except np.linalg.LinAlgError:
            return None
        level, gradient = np.append(x, region.rows @ x), matrix @ x
        slopes = np.append(gradient - gains - region.rows.T @ multipliers, multipliers)
        tolerance = _TOLERANCE * max(np.abs(gradient).max(), np.abs(gains).max())
        under, over = level < low - _TOLERANCE, level > high + _TOLERANCE
        released = (sides * slopes > tolerance) & ~pinned
        if not (under | over | released).any():
            is_stationary = np.abs(slopes[:size][sides[:size] == 0]).max(initial=0) <= 1e3 * tolerance
            return (x.clip(region.lower, region.upper), sides) if is_stationary else None
        # Short sales inflate the long positions, so caps and group limits wait until few are left.
        if under[:size].sum() > 0.1 * (sides[:size] == 0).sum():
            over[:], under[size:] = False, False
        if share < 1 and (broken := under | over).any():
            violation = np.maximum(low - level, level - high)
            worst = violation >= np.quantile(violation[broken], 1 - share)
            under, over = under & worst, over & worst
        sides = np.select([released, under, over], [0, -1, 1], sides)
        if sides.tobytes() in tried:
            break
    return None


def _on_face(
    matrix: Floats, gains: Floats, rows: Floats, sides: Ints, levels: Floats
) -> tuple[Floats, Floats]:
    """The minimiser with the binding limits as equalities, and each row's Lagrange multiplier.

    On the free variables the solution is x = inv(P) (g + A' m), for gains g, binding rows A and multipliers
    m. Putting that into A x = b gives the small system (A inv(P) A') m = b - A inv(P) g.
    """
    from scipy.linalg import cho_factor, cho_solve

    size = len(gains)
    free, binding = np.flatnonzero(sides[:size] == 0), np.flatnonzero(sides[size:])
    if len(binding) > len(free):
        raise np.linalg.LinAlgError
    x = np.where(sides[:size] == 0, 0.0, levels[:size])
    face = rows[np.ix_(binding, free)]
    factor = cho_factor(matrix[np.ix_(free, free)].T, overwrite_a=True, check_finite=False)
    steps = cho_solve(factor, np.column_stack([(gains - matrix @ x)[free], face.T]), check_finite=False)
    multipliers = np.zeros(len(rows))
    gap = levels[size:][binding] - rows[binding] @ x - face @ steps[:, 0]
    multipliers[binding] = np.linalg.lstsq(face @ steps[:, 1:], gap)[0]
    x[free] = steps[:, 0] + steps[:, 1:] @ multipliers[binding]
    return x, multipliers


def interior_point(matrix: Floats, gains: Floats, region: Region, tolerance: float) -> Floats | None:
    """Minimise with Clarabel: slower than pivoting, but sure on singular matrices and degenerate limits.

    Parameters
    ----------
    matrix : array
        P for the first variables, which may be sparse. The objective is linear in any others.
    gains : array
        By variable.
    region : Region
        Its rows may be a sparse matrix.
    tolerance : float
        On feasibility and on the duality gap.

    Returns
    -------
    array or None
        The minimiser, or None if the region is empty.

    Raises
    ------
    NoSolution
        If the solver does not converge.
    """
    import clarabel
    from scipy import sparse

    low, high = _limits(region)
    equal = low == high
    above, below = np.isfinite(high) & ~equal, np.isfinite(low) & ~equal
    order = np.concatenate([np.flatnonzero(side) for side in (equal, above, below)])
    if sparse.issparse(region.rows):
        every = sparse.vstack([sparse.identity(len(gains)), region.rows], format="csr")
    else:  # far quicker for the small problems that a search solves by the thousand
        every = np.vstack([np.eye(len(gains)), region.rows])
    rows = sparse.csc_matrix(every[order])
    rows.data[rows.indices >= len(order) - below.sum()] *= -1  # Clarabel takes only upper limits
    squares = sparse.csc_matrix(sparse.triu(matrix) if sparse.issparse(matrix) else np.triu(matrix))
    squares.resize(len(gains), len(gains))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    levels = np.concatenate([high[equal], high[above], -low[below]])
    cones = [clarabel.ZeroConeT(int(equal.sum())), clarabel.NonnegativeConeT(int(above.sum() + below.sum()))]
    found = clarabel.DefaultSolver(squares, -gains, rows, levels, cones, settings).solve()
    if str(found.status).endswith("PrimalInfeasible"):
        return None
    if not str(found.status).endswith("Solved"):
        raise NoSolution(f"The optimiser did not converge ({found.status}). Loosen the limits.")
    return np.array(found.x)

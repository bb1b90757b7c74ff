"""Covariance of asset returns, with the sampling noise taken out."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.portfolios import BASES, CLEANINGS, PortfolioConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import lines
from risk.core.errors import InputError, check_choice, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.covariance.completion import Completed
from risk.pca import sorted_eigh
from risk.pca.counts import noise_edge
from risk.pca.solvers import solve
from risk.pca.table import as_frame, numbers
from risk.portfolios.panel import ReturnPanel, to_panel
from risk.portfolios.synchrony import synchronised

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_NULL = 1e-10  # an eigenvalue below this share of the largest is rounding
_FLOOR = 1e-8  # of a cleaned correlation's eigenvalues, so that exact duplicates can be inverted


@dataclass(frozen=True, repr=False, eq=False)
class Covariance(Result):
    """The annual covariance of asset returns.

    Attributes
    ----------
    matrix : DataFrame
        Asset x asset, of returns as fractions.
    mean : Series
        The annual mean return by asset, as a fraction.
    horizon : int
        Periods in each of the overlapping returns that risk was measured on.
    observations : float
        The number of independent returns that those are worth.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    matrix: pd.DataFrame
    mean: pd.Series
    horizon: int
    observations: float
    provenance: Provenance
    _sample: Floats | None

    @cached_property
    def eigenvalues(self) -> pd.DataFrame:
        """The correlation's eigenvalues by rank, as sampled and as cleaned."""
        cleaned = np.linalg.eigvalsh(self.correlation)[::-1].clip(0)
        table = {"sample": cleaned if self._sample is None else self._sample, "cleaned": cleaned}
        return pd.DataFrame(table, pd.RangeIndex(1, len(cleaned) + 1, name="rank"))

    @property
    def noise_edge(self) -> float:
        """Eigenvalues above this are more than chance."""
        return noise_edge(len(self.matrix), self.observations)

    @property
    def volatility(self) -> pd.Series:
        """Annual volatility by asset, as a fraction."""
        return pd.Series(np.sqrt(np.diag(self.matrix)), self.matrix.index, name="volatility")

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlations, asset x asset."""
        return self.matrix / np.outer(self.volatility, self.volatility)

    def summary(self) -> pd.DataFrame:
        """Annual mean return and volatility by asset, in percent."""
        return pd.DataFrame({"mean return (%)": self.mean, "volatility (%)": self.volatility}) * 100

    def plot(self) -> "Figure":
        """The correlation's eigenvalues before and after cleaning, against the edge of noise."""
        shown, title = self.eigenvalues.where(self.eigenvalues > _FLOOR), "Eigenvalues of the correlation"
        chart = lines(shown, title, "eigenvalue", self.provenance, x="rank", markers=True)
        edge = {"y": [self.noise_edge] * 2, "mode": "lines", "line": {"dash": "dot", "color": theme.GREY}}
        chart.add_scatter(x=[1, len(shown)], name="edge of noise", **edge).update_traces(marker_size=4)
        return chart.update_yaxes(type="log", dtick="D2", minorloglabels="complete")


def estimate_covariance(
    returns: Any,
    cleaning: str = PortfolioConfig.cleaning,
    *,
    n_factors: int | None = None,
    horizon: int | None = None,
) -> Covariance:
    """Annual covariance from all of each asset's history.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions, NaN at gaps.
    cleaning : {"shrinkage", "clip", "factor", "sample"}
        Ledoit and Wolf's nonlinear shrinkage; noise eigenvalues set to their mean; leading components plus
        independent residuals; or none. Only the first also shrinks the assets' volatilities.
    n_factors : int, optional
        Components that "clip" and "factor" keep. By default those above the edge of noise.
    horizon : int, optional
        Periods in each overlapping return. By default 1, or 5 or 10 if markets close at different hours.

    Returns
    -------
    Covariance
        Positive semi-definite, with or without gaps.

    Raises
    ------
    InputError
        If the returns are too few or are not fractions, or an option is out of range.

    References
    ----------
    Ledoit and Wolf (2022), quadratic-inverse shrinkage of the eigenvalues.
    """
    return estimate(to_panel(returns).usable(), cleaning, n_factors, horizon)


def estimate(
    panel: ReturnPanel, cleaning: str, n_factors: int | None = None, horizon: int | None = None
) -> Covariance:
    """`estimate_covariance` of checked returns."""
    check_choice("cleaning", cleaning, CLEANINGS)
    if n_factors is not None and cleaning not in ("clip", "factor"):
        raise InputError("n_factors has no effect here.", "cleaning", ["clip", "factor"], purpose="To use it")
    data, horizon, provenance = synchronised(panel, horizon)
    matrix, sample = (data.matrix, None) if cleaning == "sample" else _cleaned(data, cleaning, n_factors)
    scale = np.sqrt(data.variances * panel.periods / matrix.diagonal())
    if cleaning == "shrinkage":
        scale *= _volatility_shrinkage(panel.values, data)
    matrix *= scale
    matrix *= scale[:, None]
    table = pd.DataFrame(matrix, panel.assets, panel.assets, copy=False)
    mean = pd.Series(data.mean * panel.periods, panel.assets, name="mean return")
    return Covariance(table, mean, horizon, data.observations, provenance, sample)


def _cleaned(data: Completed, cleaning: str, kept: int | None) -> tuple[Floats, Floats]:
    """The cleaned correlation, whose diagonal the caller rescales, and the sample's eigenvalues."""
    sample, vectors = _spectrum(data)
    size, degrees = len(sample), data.observations - 1
    if kept is None:
        kept = max(1, int((sample > noise_edge(size, data.observations)).sum()))
    kept = check_int("n_factors", kept, 1, int((sample > _NULL * sample[0]).sum()))
    if cleaning == "factor":
        matrix = (vectors[:, :kept] * sample[:kept]) @ vectors[:, :kept].T
        np.fill_diagonal(matrix, 1 + _FLOOR)
        return matrix, sample
    cleaned = _shrunk(sample, degrees) if cleaning == "shrinkage" else _clipped(sample, kept, degrees)
    # An optimiser levers up whatever looks riskless, so nothing may look safer than the sample can show.
    noise = sample[min(kept, size - 1) :].mean()
    cleaned = np.maximum(cleaned, max(0.5 * min(1.0, size / degrees) * noise, _FLOOR))
    # With more assets than dates, the null space has no vectors here. All of it has the last eigenvalue,
    # so that goes on the diagonal, and the other directions get only their excess over it.
    base = cleaned[-1] if vectors.shape[1] < size else 0.0
    matrix = (vectors * (cleaned[: vectors.shape[1]] - base)) @ vectors.T
    np.fill_diagonal(matrix, matrix.diagonal() + base)
    return matrix, sample


def _spectrum(data: Completed) -> tuple[Floats, Floats]:
    """Every eigenvalue of the correlation, and vectors for all but the zeros of a wide table."""
    (rows, size), volatility = data.rows.shape, data.volatility
    if len(data.gappy) or size < rows:
        return sorted_eigh(data.matrix / volatility / volatility[:, None])
    values, vectors, _ = solve(data.rows / volatility, rows - 1, "eigh")
    return np.pad(values, (0, size - len(values))), vectors


def _shrunk(sample: Floats, degrees: float) -> Floats:
    """Quadratic-inverse shrinkage (Ledoit and Wolf, 2022) of eigenvalues that come largest first."""
    rank = int((sample > _NULL * sample[0]).sum())
    wide = len(sample) > degrees and rank >= int(degrees)
    size = len(sample) if wide else rank  # with enough dates, a zero eigenvalue is a duplicate asset
    inverse = 1 / sample[: max(1, int(degrees)) if wide else rank]
    ratio = size / (len(inverse) if wide else degrees)
    width = min(ratio**2, ratio**-2) ** 0.35 / size**0.35
    blocks = np.array_split(inverse[:, None], 1 + len(inverse) // 32)
    # A smoothed Stieltjes transform of the inverse eigenvalues, in blocks to bound the memory.
    transform = np.hstack([(inverse / (inverse * (1 - 1j * width) - own)).mean(axis=1) for own in blocks])
    cleaned = np.zeros(len(sample))
    if wide:
        cleaned[:] = 1 / ((ratio - 1) * inverse.mean())
        cleaned[: len(inverse)] = 1 / (inverse * np.abs(transform) ** 2)
    else:
        cleaned[:rank] = 1 / (inverse * np.abs(1 - ratio + ratio * transform) ** 2)
    return cleaned * sample.sum() / cleaned.sum()


def _volatility_shrinkage(values: Floats, data: Completed) -> Floats:
    """Multipliers of the volatilities that remove the luck of having met, or missed, a few large moves.

    A few large moves raise the standard deviation much more than the mean absolute deviation, so that luck
    shows in the log of their ratio. Each asset's log ratio is shrunk towards the mean of all the assets. The
    shrinkage is the share of their dispersion that sampling error explains (empirical Bayes).
    """
    sizes = values - data.mean
    missing = np.isnan(sizes[:, data.gappy])
    sizes[:, data.gappy] = np.where(missing, 0, sizes[:, data.gappy])
    counts = np.full(len(data.mean), len(values))
    counts[data.gappy] -= missing.sum(axis=0)
    np.abs(sizes, out=sizes)
    sizes /= np.maximum(sizes.sum(axis=0) / counts, 1e-30)
    squares = np.maximum(np.einsum("ij,ij->j", sizes, sizes) / counts, 1)
    influence = sizes * (sizes / (2 * squares) - 1)  # of each return on the log ratio; its mean is -1/2
    error = np.mean((np.einsum("ij,ij->j", influence, influence) / counts - 0.25) / counts)
    ratios = np.log(squares) / 2
    pull = np.clip(float(error) / max(ratios.var(), 1e-30), 0, 1)
    return np.exp(pull * (ratios.mean() - ratios)).clip(0.8, 1.25)


def _clipped(sample: Floats, kept: int, degrees: float) -> Floats:
    """Set the noise eigenvalues to their mean. Those far below the band are real, as of two share classes."""
    cleaned, noise = sample.copy(), sample[kept:]
    if len(noise):
        lowest = noise.mean() * max(0.0, 1 - np.sqrt(len(sample) / degrees)) ** 2
        band = noise >= lowest / 4
        cleaned[kept:][band] = noise[band].mean()
    return cleaned


def eigenportfolios(matrix: Floats, basis: str) -> tuple[Floats, Floats]:
    """Eigenvalues that are not zero, and as columns the uncorrelated portfolios that have those variances."""
    scaled = check_choice("basis", basis, BASES) == "correlation"
    scale = np.sqrt(matrix.diagonal()) if scaled else np.ones(len(matrix))
    values, vectors = sorted_eigh(matrix / scale / scale[:, None])
    real = values > 1e-14 * values[0]
    return values[real], long_biased(vectors[:, real] / scale[:, None])


def long_biased(weights: Floats) -> Floats:
    """Each column with the sign that makes it net long."""
    return weights * np.where(weights.sum(axis=0) < -1e-12 * np.abs(weights).sum(axis=0), -1.0, 1.0)


def given_covariance(given: object, panel: ReturnPanel) -> Floats:
    """A user's own annual covariance on the panel's assets, checked."""
    table = given.matrix if isinstance(given, Covariance) else given
    frame = as_frame(table, "covariance")
    if not isinstance(table, pd.DataFrame) and frame.shape == (len(panel.universe),) * 2:
        frame = frame.set_axis(panel.universe).set_axis(panel.universe, axis=1)
    absent = panel.assets[~(panel.assets.isin(frame.index) & panel.assets.isin(frame.columns))]
    if len(absent) or frame.index.has_duplicates:
        raise InputError(f"covariance does not fit {listing(absent) or 'the assets'}. List each once.")
    matrix = numbers(frame.loc[panel.assets, panel.assets], "covariance")
    if not _is_covariance(matrix):
        raise InputError(
            "covariance is not symmetric and positive semi-definite. Make it with estimate_covariance."
        )
    ratio = np.median(matrix.diagonal() / np.nanvar(panel.values, axis=0))
    if ratio < np.sqrt(panel.periods) / 4 or ratio > 100 * panel.periods:
        raise InputError(
            f"covariance is {ratio:.3g} times that of one period's returns. Give an annual covariance of "
            f"fractions: {panel.periods} times one period's."
        )
    return matrix


def _is_covariance(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix + np.diag(1e-7 * matrix.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return bool(np.abs(matrix - matrix.T).max() <= 1e-8 * matrix.max())

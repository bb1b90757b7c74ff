"""Error bars for loadings and shares of variance, from a circular block bootstrap."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, check_fraction, check_int
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.components import Components, check_fit

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_DRAWS_A_TASK = 25
_FEWEST_ROWS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Bands(Result):
    """Percentile bands for the loadings and the shares of variance of a fit.

    Attributes
    ----------
    provenance : Provenance
        The table's last date and source, and any notes.
    fit : Components
        The components that have bands.
    lower, upper : DataFrame, variable x component
        The edges of each loading's band.
    explained : DataFrame by component
        Its share of variance, with `lower` and `upper`, as fractions.
    confidence : float
        The probability that a band is meant to cover, as a fraction.
    block : int
        The length of the resampled runs, in rows.
    """

    provenance: Provenance
    fit: Components
    lower: pd.DataFrame
    upper: pd.DataFrame
    explained: pd.DataFrame
    confidence: float
    block: int

    def summary(self) -> pd.DataFrame:
        """By component: its share of variance with the band, and the width of its widest loading band."""
        return self.explained.assign(**{"widest loading band": (self.upper - self.lower).max()})

    def plot(self) -> "Figure":
        """The loadings with their bands."""
        chart = self.fit.plot_loadings(len(self.fit.names))
        above = (self.upper - self.fit.loadings).to_numpy().ravel(order="F")
        below = (self.fit.loadings - self.lower).to_numpy().ravel(order="F")
        # The traces run through the variables of each component in turn; curve factors have one a curve.
        ends = np.cumsum([len(trace.x) for trace in chart.data])[:-1]
        for trace, up, down in zip(chart.data, np.split(above, ends), np.split(below, ends), strict=True):
            trace.error_y = {"array": up, "arrayminus": down, "thickness": 1, "width": 3}
        title = chart.layout.title.text.replace("Loadings", f"Loadings with {self.confidence * 100:g}% bands")
        return chart.update_layout(title_text=title)


def bootstrap_bands(
    fit: Components,
    n_components: int | None = None,
    *,
    confidence: float = 0.95,
    draws: int = 500,
    block: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Bands:
    """Bands for a fit from `principal_components` or `curve_factors`, which is repeated on each resample.

    Rows are resampled in runs of `block`, which keeps their serial correlation and volatility clusters.
    By default a run is the square root of the number of rows, or longer if the scores are persistent.

    Parameters
    ----------
    fit : Components
        By the standard, robust or reweighted method, on at least 20 rows.
    n_components : int, optional
        How many leading components. By default as many as were asked of the fit, or else three.
    confidence : float
        The probability that a band is to cover, as a fraction.
    draws : int
        Resamples, from 20 to 100,000.
    block : int, optional
        Rows in a run, up to half of the table.
    seed : int
        The seed of the resamples. The bands do not depend on the executor.
    executor : concurrent.futures.Executor, optional
        Runs the resamples in parallel.
    progress : callable, optional
        Called with the number of tasks done and their total.

    Returns
    -------
    Bands
        For each loading and each share of variance.

    Raises
    ------
    InputError
        If the fit is of another method or too short, an option is out of range, or most resamples lack a
        column or a component.

    References
    ----------
    Politis and White (2004), "Automatic block-length selection for the dependent bootstrap", Econometric
    Reviews 23, 53-70.
    """
    fit = check_fit(fit, _FEWEST_ROWS).first(n_components)
    if fit.method not in ("standard", "robust", "reweighted"):
        raise InputError(f'There are no bands for method={fit.method!r}. Use method="standard".')
    confidence, draws = check_fraction("confidence", confidence), check_int("draws", draws, 20, 100_000)
    rows = len(fit.scores)
    block = _block_length(fit.model.scores) if block is None else check_int("block", block, 1, rows // 2)
    tasks = [range(at, min(at + _DRAWS_A_TASK, draws)) for at in range(0, draws, _DRAWS_A_TASK)]
    work = partial(_resample, fit, block, check_int("seed", seed, 0))
    replicas = [replica for task in run_tasks(work, tasks, executor, progress) for replica in task]
    loadings, shares = np.array([each[0] for each in replicas]), np.array([each[1] for each in replicas])
    found = np.count_nonzero(~np.isnan(shares), axis=0)
    if np.min(found) < draws / 2:
        raise InputError(
            "Most resamples lack a column or a component. Use fewer components, or fuller columns."
        )
    notes = [
        f"{name} is not there in {1 - count / draws:.1%} of resamples; its band is from the rest."
        for name, count in zip(fit.names, found, strict=True)
        if count < draws
    ]
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]
    edges = np.nanquantile(loadings, tails, axis=0)
    lower, upper = (pd.DataFrame(edge, fit.loadings.index, fit.loadings.columns) for edge in edges)
    least, most = np.nanquantile(shares, tails, axis=0)
    explained = fit.explained.to_frame().assign(lower=least, upper=most)
    return Bands(fit.provenance.noting(notes), fit, lower, upper, explained, confidence, block)


def _block_length(scores: Floats) -> int:
    """The optimal block length if the most persistent score were AR(1), kept from sqrt(rows) to rows / 4."""
    rows = len(scores)
    lag_one = (scores[1:] * scores[:-1]).sum(axis=0) / (scores**2).sum(axis=0).clip(1e-300)
    persistence = min(np.abs(lag_one).max(), 0.9999)
    best = (2 * persistence / (1 - persistence**2)) ** (2 / 3) * (1.5 * rows) ** (1 / 3)
    return round(min(max(best, rows**0.5), rows / 4))


def _resample(fit: Components, block: int, seed: int, draws: range) -> list[tuple[Floats, Floats]]:
    """The loadings and shares of each resample, which is the table with each row weighted by its draws."""
    rows, replicas = len(fit.model.scores), []
    for draw in draws:
        starts = np.random.default_rng([seed, draw]).integers(rows, size=math.ceil(rows / block))
        drawn = (starts[:, None] + np.arange(block)).ravel()[:rows] % rows
        try:
            replicas.append(fit.refitted(fit.model.table.weights * np.bincount(drawn, minlength=rows)))
        except InputError:  # it missed all of a column's values; the caller counts these
            continue
    return replicas

"""Curve factors through time, refitted on every date."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.factors import FactorsConfig
from risk.core.arrays import Floats, Mask
from risk.core.charts import lines
from risk.core.errors import InputError, check_choice, check_int
from risk.core.limits import DATES
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.factors.covariance import window_moments
from risk.factors.panel import CurvePanel, Curves, Day, curve_panel
from risk.factors.shapes import Shapes, find_shapes, fitted_tenors
from risk.market.moves.spacing import PERIODS_PER_YEAR
from risk.pca import charts
from risk.pca.eigen import subspace_angle
from risk.pca.table import decay_weights

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_BATCH_CELLS = 4_000_000
_BATCH_WINDOWS = 256


@dataclass(frozen=True, repr=False, eq=False)
class RollingFactors(Result):
    """Named factors by the last date of their window. A factor is NaN while its shape is not there.

    Attributes
    ----------
    provenance : Provenance
        The date, the source and the notes.
    dates : DatetimeIndex
        The last date of each window.
    window : int
        Rows in a window.
    halflife : float or None
        The half-life of the rows' weights, in rows.
    panel : CurvePanel
        The yields that were fitted.
    shapes : Shapes
        The fitted arrays, which the properties give with labels.
    live : ndarray of bool
        Window x tenor: whether the tenor was quoted at the window's end.
    totals : ndarray
        Each window's total variance, in bp squared.
    """

    provenance: Provenance
    dates: pd.DatetimeIndex
    window: int
    halflife: float | None
    panel: CurvePanel
    shapes: Shapes
    live: Mask
    totals: Floats

    @property
    def named(self) -> pd.DataFrame:
        """Date x factor: whether the window shows that shape."""
        return pd.DataFrame(self.shapes.found, self.dates, pd.Index(self.panel.names, name="factor"))

    @property
    def volatility(self) -> pd.DataFrame:
        """Date x factor: the standard deviation of the score, in bp."""
        return self._by_factor(np.sqrt(self.shapes.variances))

    @property
    def explained(self) -> pd.DataFrame:
        """Date x factor: the share of the variance of all tenors, as a fraction."""
        return self._by_factor(self.shapes.variances / np.maximum(self.totals, 1e-300)[:, None])

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Date x (factor, tenor), so that `loadings["twist"]` is date x tenor. NaN for a tenor not quoted."""
        there = self.shapes.found[:, :, None] & self.live[:, None, :]
        columns = pd.MultiIndex.from_product([self.named.columns, self.panel.yields.columns])
        values = np.where(there, self.shapes.loadings.mT, np.nan)
        return pd.DataFrame(values.reshape(len(self.dates), -1), self.dates, columns)

    def loadings_on(self, day: Day = None) -> pd.DataFrame:
        """The loadings of the last window that ends on or before a date.

        Parameters
        ----------
        day : date or "YYYY-MM-DD", optional
            By default the last date.

        Returns
        -------
        DataFrame
            Tenor x factor, with columns of unit length.

        Raises
        ------
        InputError
            If no window ends by then.
        """
        row = len(self.dates) if day is None else self.dates.searchsorted(to_timestamp(day), side="right")
        if not row:
            raise InputError(f"No window ends by {day}. Choose a date from {self.dates[0]:%Y-%m-%d} on.")
        table = pd.DataFrame(self.shapes.loadings[row - 1], self.panel.yields.columns, self.named.columns)
        return table.loc[self.live[row - 1], self.shapes.found[row - 1]]

    @cached_property
    def angle(self) -> pd.Series:
        """Degrees by which the factor space has turned since the window before."""
        return self.turned(1)

    def turned(self, lag: int | None = None) -> pd.Series:
        """How far the factor space has turned.

        It is the largest principal angle, on the fitted tenors and the factors that both windows have.

        Parameters
        ----------
        lag : int, optional
            Rows between the two windows. By default a whole window.

        Returns
        -------
        Series
            Degrees, by the date of the later window.
        """
        lag = self.window if lag is None else check_int("lag", lag)
        found, panel = self.shapes.found, self.panel
        fitted = fitted_tenors(panel.years, panel.curves)
        common = np.hstack([found[lag:] & found[:-lag], self.live[lag:] & self.live[:-lag] & fitted])
        angles = np.full(len(common), np.nan)
        kinds, which = np.unique(common, axis=0, return_inverse=True)
        for kind, (factors, tenors) in enumerate(np.split(row, [found.shape[1]]) for row in kinds):
            if factors.any() and tenors.any():
                rows = np.flatnonzero(which == kind)
                before, after = (self.shapes.loadings[np.ix_(r, tenors, factors)] for r in (rows, rows + lag))
                angles[rows] = subspace_angle(before, after)
        return pd.Series(angles, self.dates[lag:], name="degrees").dropna()

    def summary(self) -> pd.DataFrame:
        """By factor: how often it is named, and its latest and usual volatility and share of variance."""
        volatility, explained = self.volatility, self.explained
        return pd.DataFrame(
            {
                "share of windows named": self.named.mean(),
                "latest volatility (bp)": volatility.iloc[-1],
                "median volatility (bp)": volatility.median(),
                "latest explained": explained.iloc[-1],
                "median explained": explained.median(),
            }
        )

    def plot(self) -> "Figure":
        """Each factor's share of variance through time."""
        return lines(self.explained * 100, "Variance explained", "share (%)", self.provenance)

    def plot_volatility(self) -> "Figure":
        """Each factor's volatility through time."""
        return lines(self.volatility, "Factor volatility", "bp", self.provenance)

    def plot_angle(self, lag: int | None = None) -> "Figure":
        """The angle that `turned` gives.

        Parameters
        ----------
        lag : int, optional
            Rows between the two windows. By default a whole window.

        Returns
        -------
        Figure
            Degrees through time.
        """
        title = f"Turn of the factor space in {lag or self.window:,} rows"
        return lines(self.turned(lag).to_frame(), title, "degrees", self.provenance)

    def plot_loadings(self, factor: str = "shift") -> "Figure":
        """One factor's loadings through time, as a heat map.

        Parameters
        ----------
        factor : str
            Such as "twist".

        Returns
        -------
        Figure
            Dates across and tenors down.
        """
        table = self.loadings[check_choice("factor", factor, self.panel.names)]
        return charts.heat_chart(table, f"Loadings of {factor}", self.provenance)

    def _by_factor(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(np.where(self.shapes.found, values, np.nan), self.dates, self.named.columns)


@FactorsConfig.document
def rolling_factors(
    curves: Curves,
    window: int | None = None,
    *,
    halflife: float | None = FactorsConfig.halflife,
    start: Day = None,
    end: Day = None,
    on: str = FactorsConfig.on,
    tenors: Sequence[str] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> RollingFactors:
    """The named factors that `curve_factors` gives for the window ending on each date, with no later data.

    Factors keep their order and sign from one window to the next because they are named by shape.

    Parameters
    ----------
    curves : CurveHistory, dict of them, or Market
        Several curves are fitted jointly.
    window : int, optional
        Rows in a window. By default a year's (at least 36). With `halflife` alone it is ten half-lives,
        and figures start after two.
    {halflife}
    start, end : date or "YYYY-MM-DD", optional
        The history that is used: the first window begins at `start`.
    {on}
    tenors : list of str, optional
        Fit these only.
    executor : concurrent.futures.Executor, optional
        Where to run the work. By default on this machine's cores.
    progress : callable, optional
        Called with the number of tasks done and their total.

    Returns
    -------
    RollingFactors
        Loadings, volatilities in bp and shares of variance, by date.

    Raises
    ------
    InputError
        If the history is shorter than a window, a tenor is unknown, or a doubtful quote is unanswered.
    """
    panel = curve_panel(curves, start, end, tenors)
    frame = panel.table(FactorsConfig(on, halflife).on)
    if window is not None:
        first = window = check_int("window", window, 3, DATES.most)
    elif halflife is None:
        first = window = max(PERIODS_PER_YEAR[panel.spacing], 36)
    else:
        first, window = max(3, round(2 * halflife)), min(round(10 * halflife), DATES.most)
    if len(frame) < first:
        raise InputError(
            f"{panel.provenance.source}: a window needs {first:,} {on}, and there are {len(frame):,}. "
            "Give a longer history, or a shorter window."
        )
    values, kernel = frame.to_numpy(), decay_weights(window, halflife)
    live = panel.levels.notna().to_numpy()[len(panel.yields) - len(frame) + first - 1 :]
    size = int(np.clip(_BATCH_CELLS // (len(panel.years) * max(len(panel.years), window)), 1, _BATCH_WINDOWS))
    starts = range(0, len(live), size)
    batches = [
        (values[max(0, at + first - window) : at + first - 1 + size], live[at : at + size]) for at in starts
    ]
    # Workers need the panel's columns, and none of its rows.
    fit = partial(_fit_windows, panel.rows(slice(0)), kernel)
    totals, *arrays = map(np.concatenate, zip(*run_tasks(fit, batches, executor, progress), strict=True))
    dates = frame.index[first - 1 :]
    return RollingFactors(panel.provenance, dates, window, halflife, panel, Shapes(*arrays), live, totals)


def _fit_windows(panel: CurvePanel, kernel: Floats, batch: tuple[Floats, Mask]) -> tuple[Floats, ...]:
    """Total variances and the arrays of `Shapes`, for consecutive windows.

    A batch holds the row x tenor values, and a window x tenor mask of the tenors quoted at each window's end.
    The windows end on the last rows of the values.
    """
    values, live = batch
    count, factors = len(live), len(panel.names)
    # Window x row weights: each window's are the `kernel`, moved one row on from the window before.
    padded = np.concatenate([np.zeros(count), kernel, np.zeros(count - 1)])
    row_weights = np.lib.stride_tricks.sliding_window_view(padded, len(values))[::-1][:count].copy()
    row_weights *= ~np.isnan(values).all(axis=1)
    totals, variances = np.zeros(count), np.zeros((count, factors))
    found = np.zeros((count, factors), dtype=bool)
    loadings, weights = np.zeros((2, count, len(panel.years), factors))
    for tenors in {row.tobytes(): row for row in live}.values():  # each distinct set of tenors
        alike = np.flatnonzero((live == tenors).all(axis=1))
        _, covariances = window_moments(values[:, tenors], row_weights[alike], panel.places[tenors])
        shapes = find_shapes(covariances, panel.years[tenors], panel.curves[tenors])
        totals[alike] = np.einsum("wii->w", covariances)
        found[alike], variances[alike] = shapes.found, shapes.variances
        loadings[np.ix_(alike, tenors)], weights[np.ix_(alike, tenors)] = shapes.loadings, shapes.weights
    return totals, found, loadings, weights, variances

"""The absorption ratio of Kritzman, Li, Page and Rigobon: how much of the risk a few portfolios carry."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats, Ints, Mask
from risk.core.charts import axis_values, lines
from risk.core.errors import InputError, check_int
from risk.core.parallel import Progress, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.covariance.completion import complete
from risk.pca.solvers import solve
from risk.pca.table import decay_weights
from risk.portfolios.panel import LEAST_RETURNS, ReturnPanel, to_panel

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_COVERAGE = 0.9  # the share of a window's returns that an asset needs in order to count
_WINDOWS_A_TASK = 64


@dataclass(frozen=True, repr=False, eq=False)
class Absorption(Result):
    """The absorption ratio through time.

    Attributes
    ----------
    ratio : Series
        By date, as a fraction.
    shift : Series
        The 15-day mean less the one-year mean, in one-year standard deviations. It starts a year after
        the ratio. Above 1, markets are unusually tightly coupled.
    assets : Series
        How many were counted on each date.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    ratio: pd.Series
    shift: pd.Series
    assets: pd.Series
    provenance: Provenance
    _json_fields = ("ratio", "shift")

    def summary(self) -> pd.DataFrame:
        """The latest, highest and lowest ratios in percent, with their dates and shifts."""
        days = [self.ratio.index[-1], self.ratio.idxmax(), self.ratio.idxmin()]
        table = pd.DataFrame({"ratio (%)": self.ratio * 100, "shift": self.shift, "assets": self.assets})
        return table.loc[days].reset_index(names="date").set_axis(["latest", "highest", "lowest"])

    def plot(self) -> "Figure":
        """The ratio through time, marked where the shift is above 1."""
        chart = lines(self.ratio * 100, "Absorption ratio", "share of variance (%)", self.provenance)
        tight = self.ratio[self.shift.reindex(self.ratio.index) > 1] * 100
        marks = {"mode": "markers", "marker": {"size": 4, "color": theme.RED}}
        return chart.add_scatter(x=axis_values(tight.index), y=tight, name="shift above 1", **marks)


def absorption_ratio(
    returns: Any,
    window: int | None = None,
    *,
    halflife: float | None = None,
    n_components: int | None = None,
    step: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Absorption:
    """The share of variance in the leading principal portfolios, on windows that end at each date.

    An asset counts in a window if it has 90% of its returns. Its gaps are estimated from the others.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions, NaN at gaps.
    window : int, optional
        In rows. By default 500 days, or half of a shorter history.
    halflife : float, optional
        Of the rows' weights, in rows. By default half the window.
    n_components : int, optional
        By default a fifth of the assets, or of the window if that is smaller.
    step : int, optional
        Rows between windows, counted back from the last. By default 1, or 5 past 50 assets and 15 past
        500.
    executor : Executor, optional
        Where the windows run. By default local threads.
    progress : callable, optional
        Called with the tasks done and their number.

    Returns
    -------
    Absorption
        The ratio and its standardised shift, by date.

    Raises
    ------
    InputError
        If the returns are too few or are not fractions, or an option is out of range.

    References
    ----------
    Kritzman, Li, Page and Rigobon (2011), "Principal Components as a Measure of Systemic Risk",
    Journal of Portfolio Management 37(4), 112-126.
    """
    panel = to_panel(returns).usable()
    rows, size = panel.values.shape
    if rows < LEAST_RETURNS or size < 2:
        raise InputError(f"Returns: {rows} rows of {size} assets. Give at least {LEAST_RETURNS} rows of two.")
    if window is None:
        window = max(LEAST_RETURNS, min(round(500 * panel.periods / 252), rows // 2))
    window = check_int("window", window, LEAST_RETURNS, rows)
    if n_components is not None:
        n_components = check_int("n_components", n_components, 1, min(size, window) - 1)
    if step is None:
        step = 1 if size <= 50 else 5 if size <= 500 else 15
    step = check_int("step", step)
    weights = decay_weights(window, window / 2 if halflife is None else halflife)
    ends = np.arange(rows, window - 1, -step)[::-1]
    parts = np.array_split(ends, -(-len(ends) // _WINDOWS_A_TASK))
    tasks = [(panel.rows(part[0] - window, part[-1]), part - part[0]) for part in parts]
    found = np.vstack(
        list(run_tasks(partial(_ratios, weights / weights.sum(), n_components), tasks, executor, progress))
    )
    table = pd.DataFrame(found, panel.index[ends - 1], ["ratio", "assets"]).dropna()
    if table.empty:
        raise InputError(f"Returns: no window of {window} rows has enough assets quoted. Shorten the window.")
    ratio, year = table["ratio"], table["ratio"].rolling(max(3, round(panel.periods / step)))
    recent = ratio.rolling(max(1, round(15 * panel.periods / 252 / step))).mean()
    shift = ((recent - year.mean()) / year.std()).dropna().rename("shift")
    return Absorption(ratio, shift, table["assets"].astype(int), panel.provenance)


def _ratios(weights: Floats, count: int | None, task: tuple[ReturnPanel, Ints]) -> Floats:
    panel, starts = task
    closed, windows = panel.closed, [slice(start, start + len(weights)) for start in starts]
    closed = np.zeros(panel.values.shape, dtype=bool) if closed is None else closed
    return np.array([_ratio(panel.values[rows], closed[rows], weights, count) for rows in windows])


def _ratio(values: Floats, closed: Mask, weights: Floats, count: int | None) -> tuple[float, int]:
    """One window's ratio and number of assets. Its gaps are filled from it alone, so nothing looks ahead."""
    if not (seen := ~np.isnan(values)).all():
        counted = seen.mean(axis=0) >= _COVERAGE
        values, closed = values[:, counted], closed[:, counted]
    size = values.shape[1]
    count = count or max(1, round(min(size, len(values)) / 5))
    if size <= count:
        return np.nan, size
    if closed[-1].any():  # a blank is known to be a holiday only once trading has resumed
        closed = closed & np.logical_or.accumulate(~np.isnan(values[::-1]))[::-1]
    data = complete(values, closed, weights)
    if len(data.gappy):  # estimated returns lack their residual variance, so add it to each portfolio's
        leading = data.between(solve(data.rows, count, "eigh")[1].T).trace()
    else:
        gram = data.rows.T @ data.rows if size < len(values) else data.rows @ data.rows.T
        leading = np.linalg.eigvalsh(gram)[-count:].sum()
    return leading / (data.variances.sum() or np.nan), size

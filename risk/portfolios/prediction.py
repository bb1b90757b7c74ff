"""The principal portfolios of Kelly, Malamud and Pedersen: the portfolios that a signal predicts best."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import lines
from risk.core.errors import InputError, check_choice, check_int, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca.table import as_frame, numbers
from risk.portfolios.panel import LEAST_RETURNS, ReturnPanel, to_panel
from risk.portfolios.principal import portfolio_names
from risk.portfolios.synchrony import synchronised

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_PREFIXES = {"principal": "PP", "exposure": "PEP", "alpha": "PAP"}


@dataclass(frozen=True, repr=False, eq=False)
class SignalPortfolios(Result):
    """Strategies fitted to the whole sample, which therefore flatters them.

    Attributes
    ----------
    values : Series
        Their mean returns per period: singular values or eigenvalues of the prediction matrix.
    returns : DataFrame
        Date x portfolio, as fractions.
    positions : DataFrame
        Asset x portfolio, on the last signal.
    weights : Series
        The sum of those positions, at a gross weight of one.
    kind : {"principal", "exposure", "alpha"}
        Which part of the matrix was decomposed.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    values: pd.Series
    returns: pd.DataFrame
    positions: pd.DataFrame
    weights: pd.Series
    kind: str
    provenance: Provenance
    _periods: int
    _json_fields = ("weights",)

    def summary(self) -> pd.DataFrame:
        """Each strategy's annual mean return and volatility in percent, and their ratio, in sample."""
        mean, volatility = self.values * self._periods, self.returns.std() * np.sqrt(self._periods)
        table = 100 * pd.DataFrame({"mean return (%)": mean, "volatility (%)": volatility})
        return table.assign(**{"in-sample Sharpe": mean / volatility})

    def plot(self) -> "Figure":
        """The leading strategies' summed returns."""
        summed = self.returns.iloc[:, : len(theme.PALETTE)].cumsum() * 100
        return lines(summed, "Signal portfolios, in sample", "summed return (%)", self.provenance)


def signal_portfolios(
    returns: Any,
    signal: pd.DataFrame | None = None,
    n_components: int = 3,
    *,
    kind: str = "principal",
    lookback: int = 21,
    rank: bool = True,
) -> SignalPortfolios:
    """Decompose the prediction matrix, the mean of next period's returns times this period's signals.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions. A gap takes the value expected from the other assets.
    signal : DataFrame, optional
        Date x asset, as known at each date's close; it is lagged here, and carried forward to later dates.
        By default momentum: the sum of the last `lookback` returns.
    n_components : int
        The most portfolios to return.
    kind : {"principal", "exposure", "alpha"}
        From the matrix's singular vectors, its symmetric part's eigenvectors or its antisymmetric part's.
    lookback : int
        Rows in the default signal.
    rank : bool
        Rank each date's signals from -0.5 to 0.5, and take returns less their mean on that date.

    Returns
    -------
    SignalPortfolios
        Their returns in sample, and their positions now.

    Raises
    ------
    InputError
        If the signal lacks an asset, is the same for all, or is followed by under 20 returns.

    References
    ----------
    Kelly, Malamud and Pedersen, for the prediction matrix and its three decompositions.
    """
    prefix = _PREFIXES[check_choice("kind", kind, _PREFIXES)]
    count, panel = check_int("n_components", n_components), to_panel(returns).usable(traded=True)
    data, _, provenance = synchronised(panel, 1)
    table = pd.DataFrame(data.returns, panel.index, panel.assets)
    if signal is None:
        lookback = check_int("lookback", lookback)
        signals = table.rolling(lookback, min_periods=int(np.ceil(0.8 * lookback))).sum()
    else:
        signals = _aligned(signal, panel)
    if rank:
        quoted = signals.count(axis=1)
        signals = signals.rank(axis=1).sub((quoted + 1) / 2, axis=0).div((quoted - 1).clip(lower=1), axis=0)
        table = table.sub(table.mean(axis=1), axis=0)
    known = np.flatnonzero(signals.iloc[:-1].notna().any(axis=1))
    if len(known) < LEAST_RETURNS:
        raise InputError(f"Only {len(known)} returns follow a signal. Give {LEAST_RETURNS} or more.")
    seen, earned = signals.fillna(0.0).to_numpy(), table.to_numpy()[known + 1]
    strategies = _strategies(earned, seen[known], kind, count)
    names = portfolio_names(len(strategies), prefix)
    past = np.transpose([((seen[known] @ read) * (earned @ hold)).sum(axis=1) for read, hold in strategies])
    now = np.column_stack([hold @ (seen[-1] @ read) for read, hold in strategies])
    if rank:
        now -= now.mean(axis=0)
    total = now.sum(axis=1)
    return SignalPortfolios(
        pd.Series(past.mean(axis=0), names, name="mean return"),
        pd.DataFrame(past, panel.index[known + 1], names),
        pd.DataFrame(now, panel.assets, names).reindex(panel.universe, fill_value=0.0),
        panel.over_universe(total / (np.abs(total).sum() or 1.0)),
        kind,
        provenance.noting(["In sample: the portfolios were fitted to these same returns."]),
        panel.periods,
    )


def _aligned(signal: object, panel: ReturnPanel) -> pd.DataFrame:
    frame = as_frame(signal, "signal")
    if len(absent := panel.assets[~panel.assets.isin(frame.columns)]):
        raise InputError(f"signal: no column for {listing(absent)}. Give one for each asset.")
    frame = pd.DataFrame(numbers(frame[panel.assets], "signal"), frame.index, panel.assets)
    try:
        return frame.sort_index().reindex(panel.index, method="ffill")
    except (TypeError, ValueError) as error:
        raise InputError("signal: its rows do not match the returns'. Give one row for each date.") from error


def _strategies(earned: Floats, signals: Floats, kind: str, count: int) -> list[tuple[Floats, Floats]]:
    """Decompose the prediction matrix into pairs (read, hold), whose positions are hold @ (signal @ read)."""
    span = None
    if earned.shape[1] > 2 * len(
        earned
    ):  # with so many assets, it is quicker to work in the span of the rows
        span = np.linalg.qr(np.vstack([earned, signals]).T).Q
        earned, signals = earned @ span, signals @ span
    matrix = earned.T @ signals / len(earned)
    if kind == "principal":
        left, values, right = np.linalg.svd(matrix)
        pairs = [(right[k : k + 1].T, left[:, k : k + 1]) for k in range(len(values))]
    elif kind == "exposure":
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
        order = np.argsort(-np.abs(values))
        pairs = [(vectors[:, [k]], vectors[:, [k]] * np.sign(values[k])) for k in order[:count]]
        values = np.abs(values[order])
    else:
        left, values, right = np.linalg.svd((matrix - matrix.T) / 2)  # equal in pairs, each spanning a plane
        planes = [(right[k], left[:, k]) for k in range(0, min(len(values), 2 * count), 2)]
        pairs = [(np.column_stack([v, u]), np.column_stack([u, -v])) for v, u in planes]
        values = values[::2]
    pairs = pairs[: min(count, int((values > 1e-12 * np.abs(matrix).max()).sum()))]
    if not pairs:
        raise InputError("The signal predicts nothing: it is the same for every asset. Give another.")
    return pairs if span is None else [(span @ read, span @ hold) for read, hold in pairs]

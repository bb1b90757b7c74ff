"""Finds markets that close at different hours, and measures their risk over several days."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.core.errors import check_int, listing
from risk.core.provenance import Provenance
from risk.factors.covariance.completion import Completed, complete
from risk.portfolios.panel import ReturnPanel

_HOLIDAYS = 0.02  # an asset that reopens after a gap on more than this share of dates trades abroad
_LEAST_LEAD = 0.15  # a smaller difference between lead and lag correlations is not worth longer returns


def _leads_or_lags(deviations: Floats, missing: Mask) -> Mask:
    """Which assets follow the others a day late, or lead them, beyond what chance would give.

    Reversal and momentum make lead and lag correlations alike; a different closing hour makes them differ.
    Less evidence is needed where an asset keeps other holidays, since it then trades on another exchange.
    """
    moves = deviations.astype(np.float32)  # ample for a test, and twice as quick
    moves /= np.maximum(np.abs(moves).mean(axis=0), 1e-30)
    np.clip(moves, -2, 2, out=moves)
    common = moves.sum(axis=1)
    own = np.einsum("ij,ij->j", moves, moves)
    others = np.maximum(common @ common - 2 * common @ moves + own, 1e-6 * own)
    leads = moves[1:] * common[:-1, None]
    leads -= moves[:-1] * common[1:, None]
    error = np.sqrt(np.einsum("ij,ij->j", leads, leads))
    abroad = (missing[:-1] & ~missing[1:]).mean(axis=0).max(initial=0) > _HOLIDAYS
    critical = np.sqrt(2 * np.log(len(own))) + (0.5 if abroad else 1.5)
    return np.abs(leads.sum(axis=0)) > np.maximum(_LEAST_LEAD * np.sqrt(own * others), critical * error)


def synchronised(panel: ReturnPanel, horizon: int | None) -> tuple[Completed, int, Provenance]:
    """The returns with their gaps filled, as overlapping sums of `horizon` periods.

    The sums are scaled to have one period's variance. By default the horizon is one period, unless the assets
    seem to close at different hours. The horizon and the provenance, with its notes, are returned too.
    """
    data, rows = complete(panel.values, panel.closed), len(panel.values)
    notes = []
    if len(data.gappy):
        notes.append(f"Gaps are estimated from the other assets for {listing(panel.assets[data.gappy], 6)}.")
    if horizon is not None:
        horizon = check_int("horizon", horizon, 1, max(1, rows // 10))
    elif panel.periods >= 240 and rows >= 60 and (reason := _different_hours(panel, data)):
        horizon = 10 if rows >= 1000 else 5
        notes.append(f"{reason}, so risk is measured on overlapping {horizon}-day returns.")
    if horizon in (None, 1):
        return data, 1, panel.provenance.noting(notes)
    sums = np.lib.stride_tricks.sliding_window_view(data.deviations, horizon, axis=0).sum(axis=-1)
    sums -= sums.mean(axis=0)
    # Lo and MacKinlay's correction for overlap, and the number of independent returns that are as precise.
    sums /= np.sqrt(horizon * (1 - (horizon - 1) / rows) * (len(sums) - 1))
    independent = data.observations * 3 * horizon / (2 * horizon**2 + 1)
    return replace(data, rows=sums, observations=independent), horizon, panel.provenance.noting(notes)


def _different_hours(panel: ReturnPanel, data: Completed) -> str:
    """Why the assets seem to close at different hours, or "". Tickers' suffixes are tried before the data."""
    marks = {str(asset)[max(str(asset).rfind("."), 0) :] for asset in panel.assets}
    if len(regions := sorted(name for name, own in profile("closing_hours").items() if marks & set(own))) > 1:
        return f"Markets close at other hours ({listing(regions)})"
    late = listing(panel.assets[_leads_or_lags(data.rows, np.isnan(panel.values[:, data.gappy]))], 6)
    return late and f"{late} lead or lag by a day, like markets that close at other hours"

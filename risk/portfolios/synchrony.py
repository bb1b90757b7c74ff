"""Finds markets that close at different hours, and measures their risk over several days."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.core.errors import listing, whole
from risk.portfolios.completion import Completed, complete
from risk.portfolios.panel import Panel

_LEAST_LEAD = 0.15  # a smaller difference between lead and lag correlations is not worth longer returns


def out_of_step(deviations: Floats) -> Mask:
    """Which assets follow the others a day late, or lead them, beyond what chance would give.

    Reversal and momentum make lead and lag correlations alike; a different closing hour makes them differ.
    """
    rows, columns = deviations.shape
    moves = deviations / np.maximum(np.abs(deviations).mean(axis=0), 1e-300)
    np.clip(moves, -2, 2, out=moves)
    common = moves.sum(axis=1)
    lagged, led = common[:-1] @ moves[1:], common[1:] @ moves[:-1]
    own = np.einsum("ij,ij->j", moves, moves)
    together = common @ moves - own
    others = np.maximum(common @ common - 2 * together - own, 0.0)
    scale = np.sqrt(own * others) + 1e-6 * own + 1e-300
    error = np.sqrt(2 * np.maximum(1 - (together / scale) ** 2, 0.0) / rows)
    return np.abs(lagged - led) / scale > np.maximum(
        _LEAST_LEAD, (np.sqrt(2 * np.log(columns)) + 1.5) * error
    )


def synchronised(panel: Panel, horizon: int | None) -> tuple[Completed, int, list[str]]:
    """The completed returns as overlapping `horizon`-period sums with one period's variance, and notes.

    With no `horizon`, it is one period unless daily returns are out of step.
    """
    data, rows = complete(panel.values), len(panel.values)
    notes = []
    if len(data.gappy):
        notes.append(f"Gaps are estimated from the other assets for {listing(panel.assets[data.gappy], 6)}.")
    if horizon is not None:
        horizon = whole("horizon", horizon, 1, max(1, rows // 10))
    elif panel.periods == 252 and rows >= 60 and (late := out_of_step(data.deviations)).any():
        horizon = 10 if rows >= 1000 else 5
        notes.append(
            f"{listing(panel.assets[late], 6)} lead or lag the rest by a day, as markets that close at other "
            f"hours do, so risk is measured on overlapping {horizon}-day returns."
        )
    if horizon in (None, 1):
        return data, 1, notes
    sums = np.lib.stride_tricks.sliding_window_view(data.deviations, horizon, axis=0).sum(axis=-1)
    sums -= sums.mean(axis=0)
    sums /= np.sqrt(horizon * (1 - (horizon - 1) / rows))  # Lo and MacKinlay's correction for the overlap
    independent = data.observations * 3 * horizon / (2 * horizon**2 + 1)
    return replace(data, deviations=sums, observations=independent), horizon, notes

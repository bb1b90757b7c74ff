"""How far out a move lies, by the model and among the moves of the past."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.factors.forecast_history import LEAST_MOVES
from risk.stress.moves import Move
from risk.stress.setting import Setting
from risk.stress.windows import past_windows

_AT_ONCE = 256  # moves
_COLUMNS = ("distance", "percentile", "loss_percentile")


def _comparable_moves(setting: Setting, places: Ints, horizon: int) -> Floats:
    """Past moves over `horizon` days, scaled where the history's rows cannot give that length exactly.

    There are none if the history is too short to rank a move: under two windows end to end, or 30 in all.
    """
    windows = past_windows(setting, places, horizon)
    if len(windows.rows) < max(LEAST_MOVES, windows.length):
        return windows.moves[:0]
    moves = windows.moves * np.sqrt(horizon / (windows.length * setting.period))
    prices = np.isin(setting.kinds[places], ("equity", "fx"))
    return np.where(prices, np.maximum(moves, -100), moves)


def has_model(setting: Setting) -> bool:
    """Whether the book has drivers with enough history for a model of their moves."""
    places = setting.held[setting.modelled[setting.held]]
    try:
        return len(places) > 0 and bool(setting.model(places, setting.horizon))
    except InputError:
        return False


def rate_moves(setting: Setting, moves: list[Move], shocks: Floats, pnl: Floats) -> pd.DataFrame:
    """The table of `StressTest.plausibility`, for `shocks` on quotes. NaN where history is lacking."""
    horizons = np.array([move.horizon for move in moves])
    table = np.full((len(moves), len(_COLUMNS)), np.nan)
    known = setting.modelled[setting.held]
    for horizon in np.unique(horizons).tolist() if has_model(setting) else ():
        rows = np.flatnonzero(horizons == horizon)
        table[rows, 0] = setting.model(setting.held[known], horizon).distance(shocks[rows][:, known])
        if len(past := _comparable_moves(setting, setting.held, horizon)):
            losses = np.sort(-setting.pricer.pnl(past, scale_back=True))
            table[rows, 1] = _percentiles(past, shocks[rows])
            table[rows, 2] = 100 * np.searchsorted(losses, -pnl[rows]) / len(losses)
    table[shocks.any(axis=1) & ~shocks[:, known].any(axis=1), 0] = np.nan
    table[shocks.any(axis=1) & ~shocks[:, ~setting.historyless[setting.held]].any(axis=1), 1:] = np.nan
    for row, move in enumerate(moves):
        if fixed := move.conditions:
            past = _comparable_moves(setting, fixed.places, move.horizon) @ fixed.measures.T
            table[row, :2] = (
                fixed.distance,
                _percentiles(past, fixed.targets[None])[0] if past.any() else np.nan,
            )
    return pd.DataFrame({"horizon": horizons, **dict(zip(_COLUMNS, table.T, strict=True))})


def _percentiles(past: Floats, moves: Floats) -> Floats:
    """The percent of past moves that went less far, either way, along each move's own pattern.

    Each driver counts in units of its own usual size, so that bp and percent can be mixed.
    """
    squares = (past**2).mean(axis=0)
    patterns = moves / np.where(squares > 0, squares, np.inf)
    sizes = (patterns * moves).sum(axis=1)
    parts = [slice(start, start + _AT_ONCE) for start in range(0, len(moves), _AT_ONCE)]
    return 100 * np.concatenate([(np.abs(past @ patterns[p].T) < sizes[p]).mean(axis=0) for p in parts])

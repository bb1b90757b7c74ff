"""Every past move over some number of days, and what stands in for a driver that a window lacks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.factors.forecast_history import group_of, is_rate
from risk.market.spacing import weekdays_between
from risk.market.tenors import tenor_years
from risk.stress.setting import Setting
from risk.stress.terms import interpolation_weights


@dataclass(frozen=True, eq=False)
class Windows:
    """Overlapping windows that start on `rows` of `dates` and last `length` rows; `moves` is window x driver.

    `lacking` counts the windows left out because a driver had no level and nothing could stand in.
    """

    dates: pd.DatetimeIndex
    rows: Ints
    length: int
    moves: Floats
    lacking: int

    def lowest(self, scores: Floats, count: int) -> list[int]:
        """The windows with the lowest scores, each time passing over those that overlap one already taken."""
        scores, taken = scores.astype(float), list[int]()
        while len(taken) < count and np.isfinite(scores).any():
            taken.append(int(scores.argmin()))
            scores[np.abs(self.rows - self.rows[taken[-1]]) < self.length] = np.inf
        return taken

    def ends(self, window: int) -> tuple[pd.Timestamp, pd.Timestamp]:
        """A window's first and last date."""
        return self.dates[self.rows[window]], self.dates[self.rows[window] + self.length]


def past_windows(setting: Setting, places: Ints, horizon: int) -> Windows:
    """The moves of the drivers at `places` over each window of about `horizon` business days.

    Each is what a replay of its dates gives. Windows that span a gap in the history are left out.
    """
    levels, length = setting.levels, max(round(horizon / setting.period), 1)
    elapsed = np.cumsum([0, *weekdays_between(levels.index)])
    rows = np.flatnonzero(elapsed[length:] - elapsed[:-length] <= 1.25 * length * setting.period + 2)
    used = np.flatnonzero(np.isin(setting.kinds, setting.kinds[places]))
    moves = np.full((len(rows), len(used)), np.nan, order="F")
    table = levels.to_numpy()
    for curve, own in setting.curves.values():
        if own[0] in used:
            group = group_of(setting.labels[own[0]])
            quoted = np.array([is_rate(label) and group_of(label) == group for label in levels.columns])
            years = np.array(tenor_years(label.rpartition(":")[2] for label in levels.columns[quoted]))
            changes = 100 * (table[length:, quoted] - table[:-length, quoted])[rows]
            moves[:, np.searchsorted(used, own)] = _on_tenors(changes, years, curve.years)
    source = levels.columns.get_indexer(setting.labels[used])
    others = np.flatnonzero((source >= 0) & (setting.kinds[used] != "rates"))
    before, after = (table[np.ix_(ends, source[others])] for ends in (rows, rows + length))
    relative = np.isin(setting.kinds[used[others]], ("equity", "fx"))
    moves[:, others] = (after - before) / np.where(relative, before / 100, 1)
    moves, _ = with_stand_ins(setting, moves, used, places)
    whole = ~np.isnan(moves).any(axis=1)
    return Windows(levels.index, rows[whole], length, moves[whole], int((~whole).sum()))


def with_stand_ins(setting: Setting, moves: Floats, given: Ints, wanted: Ints) -> tuple[Floats, list[str]]:
    """From moves of the drivers at ascending places `given`, those of the `wanted` ones, and what stood in.

    A stock takes the mean move of the others, and a curve that of another in its currency. A driver that
    has no history at all stays still. Anything else that is missing remains NaN.
    """
    found = moves[:, np.searchsorted(given, wanted)]
    found[:, setting.historyless[wanted]] = 0
    missing, notes = np.isnan(found), list[str]()
    if not missing.any():
        return found, notes

    def fill(columns: Mask, values: Floats, note: str) -> None:
        gaps = np.isnan(found[:, columns]) & ~np.isnan(values)
        if gaps.any():
            found[:, columns] = np.where(gaps, values, found[:, columns])
            notes.append(note.replace("{}", listing(setting.labels[wanted][columns][gaps.any(axis=0)], 6)))

    stocks = moves[:, setting.kinds[given] == "equity"]
    count = (~np.isnan(stocks)).sum(axis=1, keepdims=True)
    mean = np.nansum(stocks, axis=1, keepdims=True) / np.where(count, count, np.nan)
    fill(setting.kinds[wanted] == "equity", mean, "the mean move of the other stocks stands in for {}")
    nominal_first = sorted(setting.curves.values(), key=lambda pair: pair[0].kind == "real")
    for curve, own in setting.curves.values():
        columns = np.isin(wanted, own)
        for other, theirs in nominal_first if missing[:, columns].any() else ():
            if other is not curve and other.currency == curve.currency:
                weights = interpolation_weights(curve.years[wanted[columns] - own[0]], other.years)
                values = moves[:, np.searchsorted(given, theirs)] @ weights.T
                fill(columns, values, f"the move of {other.name} stands in for {curve.name}")
    return found, notes


def _on_tenors(changes: Floats, years: Floats, wanted: Floats) -> Floats:
    """Each row's changes at the `wanted` maturities, interpolated from those that it has."""
    known = ~np.isnan(changes)
    starts = np.flatnonzero(np.diff(known, axis=0, prepend=~known[:1]).any(axis=1))
    moves, weights = np.full((len(changes), len(wanted)), np.nan), dict[bytes, Floats]()
    for start, stop in zip(starts, [*starts[1:], len(changes)], strict=False):
        if (quoted := known[start]).any():
            if (key := quoted.tobytes()) not in weights:
                weights[key] = interpolation_weights(wanted, years[quoted]).T
            moves[start:stop] = changes[start:stop, quoted] @ weights[key]
    return moves

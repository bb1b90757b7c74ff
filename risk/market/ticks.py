"""Finds values that are not what the market traded at: wrong scales, zeros, spikes and stale runs.

A large move is no evidence by itself, as crises have them too. It counts against a value only if its
neighbours along the curve, or the other stocks, stayed still, or if the next quote takes it back.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.findings import Finding, runs
from risk.market.spacing import BUSINESS_DAYS, spacing_of
from risk.market.tenors import tenor_years


class _Kind(NamedTuple):
    """Moves are of logarithms or not, times `scale`. `floor` is the least daily move worth a look."""

    logarithmic: bool
    scale: float
    floor: float
    unit: str


_KINDS = {
    "curve": _Kind(False, 100, 20, " bp"),
    "fixings": _Kind(False, 100, 100, " bp"),
    "spreads": _Kind(False, 1, 40, " bp"),
    "prices": _Kind(True, 100, 18, "%"),
    "fx": _Kind(True, 100, 5, "%"),
    "vols": _Kind(True, 100, 35, "%"),
}
_BILL_FLOOR = 75  # bp: a bill that matures near a debt limit does move alone
_MEMORY = 60  # moves that set the usual size
_OFF_CURVE, _UNUSUAL, _CERTAIN = 3, 6, 12  # times the usual size
_ERROR_FLOORS = 2  # no smaller spike is certain to be wrong
_STALE_ODDS = 1e-7
_PEERS = 100


def suspects(table: pd.DataFrame, kind: str) -> list[Finding]:
    """Findings in a date x series table of one kind: "curve", "prices", "fx", "spreads", "vols" or "fixings".

    Errors are found first and hidden from the later tests, so that each value is blamed once.
    """
    return _tested(table, kind, (_zeros, _scale_slips, _wild_moves, _stale_runs))


def errors(table: pd.DataFrame, kind: str) -> list[Finding]:
    """The findings of `suspects` that are errors, found faster."""
    columns = np.arange(table.shape[1])
    if _KINDS[kind].logarithmic:  # most of thousands of prices never move far enough to be in doubt
        values = table.ffill().to_numpy()
        ratios, least = values[1:] / values[:-1], np.exp(_ERROR_FLOORS * _KINDS[kind].floor / 100)
        doubtful = ((ratios >= least) | (ratios <= 1 / least)).any(axis=0)
        columns = with_peers(doubtful) if doubtful.any() else columns[:0]
    if not len(columns) or len(table) < 2:
        return []
    found = _tested(
        table.iloc[:, columns], kind, (_zeros, _scale_slips, partial(_wild_moves, floors=_ERROR_FLOORS))
    )
    return [f._replace(columns=(int(columns[f.columns[0]]),)) for f in found if f.severity == "error"]


def with_peers(wanted: Mask) -> Ints:
    """The wanted columns, and enough others to show what the market did."""
    return np.flatnonzero(wanted | (np.arange(len(wanted)) % -(-len(wanted) // _PEERS) == 0))


def _tested(
    table: pd.DataFrame, kind: str, tests: Iterable[Callable[["_Series"], Iterator[Finding]]]
) -> list[Finding]:
    series, found = _Series(table.to_numpy(dtype=float, copy=True), table.index, table.columns, kind), []
    for test in tests:
        new = list(test(series))
        if wrong := [finding for finding in new if finding.severity == "error"]:
            for finding in wrong:
                series.values[finding.first : finding.last + 1, finding.columns] = np.nan
            series = replace(series)
        found += new
    return found


def _earlier(values: Floats) -> Floats:
    """For each cell, the last value above it that is not NaN."""
    return pd.DataFrame(values, copy=False).ffill().shift().to_numpy()


def _later(values: Floats) -> Floats:
    return _earlier(values[::-1])[::-1]


@dataclass(frozen=True)
class _Series:
    values: Floats
    dates: pd.Index
    labels: pd.Index
    name: str

    @property
    def kind(self) -> _Kind:
        return _KINDS[self.name]

    @cached_property
    def earlier(self) -> Floats:
        return _earlier(self.values)

    @cached_property
    def moves(self) -> Floats:
        """From the series' quote before, whenever that was."""
        change = np.log(self.values / self.earlier) if self.kind.logarithmic else self.values - self.earlier
        return change * self.kind.scale

    @cached_property
    def bonds(self) -> Mask:
        """Tenors of a year or more, which never move far without their neighbours."""
        return (
            np.array(tenor_years(self.labels)) >= 1
            if self.name == "curve"
            else np.zeros(len(self.labels), bool)
        )

    @cached_property
    def floors(self) -> Floats:
        floors = np.full(len(self.labels), self.kind.floor, dtype=float)
        if self.name == "curve":
            floors[~self.bonds] = _BILL_FLOOR
        return floors * (BUSINESS_DAYS[spacing_of(self.dates)]) ** 0.35

    def usual(self, row: int, column: int) -> float:
        """The usual size of move before a row, or around it early in the history."""
        start = max(row - _MEMORY, 0)
        sizes = np.abs(np.delete(self.moves[start : start + _MEMORY + 1, column], row - start))
        sizes = np.sort(sizes[~np.isnan(sizes)])
        return max(sizes[int(0.8 * (len(sizes) - 1))] if len(sizes) else 0, self.floors[column] / 25)

    def company(self, row: int, column: int) -> float:
        """How much of a move the series most like it shared; NaN if there are none to compare."""
        shares = self.moves[row] / self.moves[row, column]
        others = np.flatnonzero(~np.isnan(shares) & (np.arange(len(shares)) != column))
        if self.name != "curve":
            return float(np.median(shares[others])) if len(others) >= 4 else np.nan
        place = int(np.searchsorted(others, column))
        start = max(min(place - 1, len(others) - 2), 0)
        return float(shares[others[start : start + 2]].max()) if len(others) >= 2 else np.nan

    def told(self, move: float) -> str:
        size = 100 * np.expm1(move / 100) if self.kind.logarithmic else move
        return f"{size:+,.0f}{self.kind.unit}"


def _zeros(series: _Series) -> Iterator[Finding]:
    values = series.values
    if series.kind.logarithmic:
        bad = values <= 0
    elif (bad := values == 0).any():
        sizes = np.abs(np.where(bad, np.nan, values)) * series.kind.scale
        nearest = np.fmin(_earlier(sizes), _later(sizes))
        whole_row = (bad | np.isnan(values)).all(axis=1) & (bad.sum(axis=1) >= 4)
        bad &= (nearest > 35) | whole_row[:, None]
    for column, first, last in runs(bad):
        detail = f"is {values[first, column]:g}, which must stand for a missing value"
        yield Finding("error", "zero for missing", (column,), first, last, detail)


def _scale_slips(series: _Series) -> Iterator[Finding]:
    """Jumps of about 100 times or more: percent for decimal, pence for pounds, a lost decimal point."""
    values, earlier = series.values, series.earlier
    with np.errstate(all="ignore"):
        powers = np.log10(values / earlier)
    jumped = np.isfinite(powers) & (np.abs(powers) > 1.7)
    if not series.kind.logarithmic:  # a rate near zero can grow 100 times on an ordinary day
        large = np.maximum(np.abs(values), np.abs(earlier)) * series.kind.scale >= 150
        together = (jumped.sum(axis=1) >= 3) & (2 * jumped.sum(axis=1) > (~np.isnan(values)).sum(axis=1))
        jumped &= large | together[:, None]
    for column in np.flatnonzero(jumped.any(axis=0)).tolist():
        steps = np.where(jumped[:, column], np.sign(powers[:, column]), 0).cumsum()
        quoted = ~np.isnan(values[:, column])
        levels, counts = np.unique(steps[quoted], return_counts=True)
        for _, first, last in runs((steps != levels[counts.argmax()])[:, None]):
            edge = first if jumped[first, column] else last + 1
            rows = first + np.flatnonzero(quoted[first : last + 1])
            detail = (
                f"goes from {earlier[edge, column]:g} to {values[edge, column]:g} "
                f"on {series.dates[edge]:%Y-%m-%d}, as if its unit changed"
            )
            yield Finding("error", "jump of 100 times", (column,), int(rows[0]), int(rows[-1]), detail)


def _wild_moves(series: _Series, floors: float = 1) -> Iterator[Finding]:
    moves, values = series.moves, series.values
    explained = set()
    for row, column in np.argwhere(np.abs(moves) >= floors * series.floors).tolist():
        move, floor = moves[row, column], series.floors[column]
        if (row, column) in explained or np.isnan(values[max(row - 6, 0) : row, column]).all():
            continue
        size, company = abs(move) / series.usual(row, column), series.company(row, column)
        alone = company < 0.25
        if size < (_OFF_CURVE if alone and series.bonds[column] else _UNUSUAL):
            continue
        ahead = row + 1 + np.flatnonzero(~np.isnan(moves[row + 1 : row + 6, column]))[:3]
        left = np.abs(1 + moves[ahead, column].cumsum() / move)
        undone = ahead[(left < 0.3) & (np.abs(moves[ahead, column]) > 0.7 * abs(move))]
        start = (
            f"is {values[row, column]:g}, a move of {series.told(move)} ({size:,.0f} times the usual size)"
        )
        if len(undone) and (alone or (size >= _CERTAIN and abs(move) >= 2 * floor)):
            back = int(undone[0])
            explained.add((back, column))
            certain = (
                size >= _CERTAIN and abs(move) >= (_ERROR_FLOORS if alone else 8) * floor and back == ahead[0]
            )
            detail = f"{start} that was taken back on {series.dates[back]:%Y-%m-%d}"
            last = int(max(ahead[ahead < back], default=row))
            yield Finding("error" if certain else "warning", "spike", (column,), row, last, detail, size)
        elif (alone and (series.name == "curve" or size >= _CERTAIN or not len(ahead))) or (
            size >= _CERTAIN and abs(move) >= (3 if np.isnan(company) else 8) * floor
        ):
            shared = " that others did not share" if alone else ""
            advice = "; check for a split or a bad price" if series.name == "prices" else ""
            yield Finding("warning", "jump", (column,), row, row, start + shared + advice, size)
        elif size >= _CERTAIN:
            yield Finding("note", "large move", (column,), row, row, f"{start}, taken as real", size)


def _stale_runs(series: _Series) -> Iterator[Finding]:
    """Runs of equal values that the series' own habit of standing still does not explain."""
    if series.name == "fixings":
        return
    moves = series.moves
    still, quoted = moves == 0, ~np.isnan(moves)
    copied = (still == quoted).all(axis=1) & (still.sum(axis=1) >= 6)
    for _, first, last in runs(copied[:, None]):
        if last > first or last == len(moves) - 1:
            columns = tuple(np.flatnonzero(still[first]).tolist())
            yield Finding("warning", "stale", columns, first, last, "repeats the row before in full")
            quoted[first : last + 1] = still[first : last + 1] = False
    long = still[3:] & ~(quoted & ~still)[:-3] & ~(quoted & ~still)[1:-2] & ~(quoted & ~still)[2:-1]
    for column in np.flatnonzero(long.any(axis=0)).tolist():
        rows = np.flatnonzero(quoted[:, column])
        same = still[rows, column]
        for _, first, last in runs(same[:, None]):
            if (length := last - first + 1) >= 4:
                around = np.concatenate(
                    [same[max(first - _MEMORY, 0) : first], same[last + 1 : last + 1 + _MEMORY]]
                )
                if ((around.sum() + 1) / (len(around) + 2)) ** length < _STALE_ODDS:
                    detail = f"stays at {series.values[rows[first], column]:g} for {length + 1} quotes"
                    yield Finding("warning", "stale", (column,), int(rows[first]), int(rows[last]), detail)

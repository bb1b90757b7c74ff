"""Tests VaR beyond 20 days: the P&L is that of the aged book on the path that the market then took."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.exposure.replay import KnownMarket, attempt_each
from risk.market.credit.links import observed_move
from risk.market.snapshot import Snapshot
from risk.pricing import AgedBook, Pricer
from risk.var.long_horizon import Projection
from risk.var.path_sources import Scaled

LEAST_PATHS = 4096
"""The default number of paths for each date. Paths are not stratified, so more of them are needed."""

Score = tuple[float, float, float, float, dict[str, Floats]]
"""The P&L, VaR, ES, the P&L as the method would value the path, and a breach's P&L by factor."""


def realised_path(
    aged: AgedBook, today: Snapshot, rows: int, after: Callable[[int], Snapshot], last: Floats
) -> Floats:
    """The path that the market took over some `rows` of its history, as 1 x step x driver.

    `after(n)` gives the market n rows later, and `last` is the whole move of the book's own drivers. A move
    on the way that is not known is interpolated.
    """
    steps = np.rint(rows * aged.offsets / aged.offsets[-1]).astype(int).tolist()
    moves = np.array([observed_move(today, after(0), after(step), aged.drivers) for step in steps])
    moves[-1, : len(last)] = last
    for column in moves.T:
        known = ~np.isnan(column)
        column[:] = np.interp(aged.offsets, np.append(0, aged.offsets[known]), np.append(0, column[known]))
    return moves[None]


def held_pnl(
    pricer: Pricer, horizon: int, rows: int, after: Callable[[int], Snapshot], last: Floats
) -> float:
    """What a book made, with its carry, if held over the horizon. See `realised_path` for the arguments."""
    aged = AgedBook(pricer, horizon)
    return float(
        aged.carry.sum() + aged.simulate(realised_path(aged, pricer.snapshot, rows, after, last))[0][0]
    )


def score_on_paths(
    cases: Sequence[VaRConfig],
    known: KnownMarket,
    pricer: Pricer,
    rows: tuple[int, int],
    move: Floats,
    still: Collection[str],
) -> list[Score | InputError]:
    """For each case, the forecast made on the first of two `rows` against the path to the second.

    `move` is the market's move between the rows. The drivers in `still` move in neither forecast nor P&L.
    """
    (start, end), aged = rows, AgedBook(pricer, cases[0].horizon)
    then, seen = known.market.at(known.dates[start]), known.on(end)
    moving = np.array([label not in still for label in aged.drivers], dtype=float)
    path = moving * realised_path(
        aged, pricer.snapshot, end - start, lambda n: known.snapshot(seen, start + n), move
    )
    excluding_carry = float(aged.simulate(path)[0][0])

    def scored(case: VaRConfig) -> Score:
        projection = Projection.of(pricer, then, case, aged)
        if not moving.all():
            projection = replace(projection, source=Scaled(projection.source, moving))
        found, pnl = projection.measure(), projection.carry + excluding_carry
        theoretical = float(projection.value(path)[0][0]) + projection.defaults
        causes = {}
        if pnl < -found.var:
            causes = projection.by_factor(then, path[0], excluding_carry) | {"carry": aged.carry.sum()}
        return pnl, found.var, found.es, theoretical, causes

    return attempt_each(scored, cases)

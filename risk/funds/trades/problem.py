"""Builds the optimiser's problem, in shares of net assets, from the universe and the options."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.tracking_trades import TrackingTradesConfig
from risk.core.arrays import Floats, Ints
from risk.funds.trades.universe import Universe
from risk.hedging.candidates import CANDIDATES
from risk.hedging.problem import OverLimits
from risk.hedging.rebalancing.lots import Lots
from risk.hedging.rebalancing.problem import Rebalancing
from risk.hedging.settings import by_instrument, holding_limits

_DEFAULT_LOT = 1000.0
_SMALLEST_LOT = 0.01
# Many sets of bonds track equally well. A little independent risk on each, this share of its volatility,
# makes the optimum unique and keeps it near the benchmark's weights.
_TIE_BREAK = 2e-3
_LEAST_VOLATILITY = 1.0  # bp a year


@dataclass(frozen=True, eq=False)
class TradeProblem:
    """The `problem` for the `rows` of the `universe` that can be traded, with their `lots`.

    `lots` are in shares of net assets. `increment` is the same lot as a face amount, or in contracts or
    shares.
    """

    universe: Universe
    rows: Ints
    problem: Rebalancing
    lots: Lots
    increment: Floats

    @classmethod
    def of(
        cls, universe: Universe, config: TrackingTradesConfig, spend: tuple[float, float]
    ) -> "TradeProblem":
        """`spend` is the least and the most cash that the trades may take, in the reporting currency."""
        terms, is_bond = universe.pricer.positions, universe.is_security
        rows = np.flatnonzero(universe.listed | (is_bond & (universe.held != 0)))
        CANDIDATES.check(len(rows), "The candidates and the securities held")
        weight, held, listed = (each[rows] for each in (universe.weight, universe.held, universe.listed))
        table, counted = universe.settings.iloc[rows], terms.has_quantity[rows]
        least, most = holding_limits(None, table)
        # What is not on the list can only be reduced.
        least = np.where(listed & (not config.long_only), least, np.maximum(least, np.minimum(held, 0)))
        most = np.where(listed, most, np.maximum(held, 0))
        if (least > most).any():
            place = (least > most).argmax()
            raise OverLimits(
                f"The limits ask for at least {least[place]:,.0f} and at most {most[place]:,.0f} of "
                f"{table.index[place]}. Widen that range."
            )
        default = min(_DEFAULT_LOT, 10.0 ** np.floor(np.log10(universe.net_assets) - 4))
        increment, minimum = (
            _sizes(name, getattr(config, name), universe, rows) for name in ("lot", "minimum")
        )
        increment = np.where(np.isnan(increment), np.where(counted, 1.0, default), increment)
        increment = np.maximum(increment, _SMALLEST_LOT)
        minimum = np.maximum(np.ceil(np.nan_to_num(minimum) / increment - 1e-9), 1) * increment

        every, gap = universe.loadings(config.memory), universe.held - universe.benchmark
        covariances, active = every @ gap, gap[rows] * weight
        matrix = every.select(rows).scaled(1 / weight)
        own = _TIE_BREAK**2 * np.maximum(matrix.diagonal(), _LEAST_VOLATILITY**2)
        limits = (config.turnover, config.max_bonds, config.max_trades)
        problem = Rebalancing(
            replace(matrix, own=own),
            covariances[rows] / weight + own * active,
            float(gap @ covariances + own @ active**2),
            held * weight,
            active,
            (least - held) * weight,
            (most - held) * weight,
            np.where(is_bond[rows], 1.0, universe.value[rows] / universe.net_assets / weight),
            is_bond[rows],
            (spend[0] / universe.net_assets, spend[1] / universe.net_assets),
            *(np.inf if limit is None else limit for limit in limits),
        )
        return cls(universe, rows, problem, Lots(increment * weight, minimum * weight), increment)

    def sizes(self, x: Floats) -> Floats:
        """Turn trades in shares of net assets into exact whole lots, for every row of the universe."""
        sizes, held = np.zeros(len(self.universe.held)), self.universe.held[self.rows]
        in_lots = np.round(np.round(x / self.lots.increment) * self.increment, 6)
        sizes[self.rows] = np.where(x == -self.problem.held, -held, in_lots)
        return sizes + 0.0


def _sizes(what: str, given: Any, universe: Universe, rows: Ints) -> Floats:
    """A setting of each row, or NaN. One number is a face amount, so it is not for shares and contracts."""
    table, counted = universe.settings.iloc[rows], universe.pricer.positions.has_quantity[rows]
    if isinstance(given, Mapping | pd.Series):
        here = dict(zip(universe.names, universe.names.index, strict=True))
        return by_instrument(what, {here.get(name, name): size for name, size in given.items()}, table)
    listed = by_instrument(what, None, table)
    return listed if given is None else np.where(counted, listed, by_instrument(what, given, table))

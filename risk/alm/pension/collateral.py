"""The collateral that hedges and repos would call under stress, against what is left to meet it."""

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.alm.pension.collateral_pool import FREE, CollateralPool
from risk.alm.pension.stress import follows_inflation, rise_in_inflation, rise_in_yields, stressed
from risk.config.pension import CollateralConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars, lines
from risk.core.errors import check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.pricing import Book, pricer_for
from risk.stress import Scenario, StressTest
from risk.stress.run import run_scenarios

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LARGEST_RISE, LARGEST_FALL = 1000, 500
"""In bp: how far the search for the move that exhausts the collateral goes."""

_STEP = 25  # bp
_TITLES = {
    "cash": "Eligible cash",
    "government": "Eligible government bonds",
    "corporate": "Eligible credit",
    "equity": "Eligible shares",
    "": "Other eligible assets",
}


@dataclass(frozen=True, repr=False, eq=False)
class CollateralCalls(Result):
    """Collateral under stress. Amounts are in the reporting currency, after haircuts.

    Tables have the columns "call", what counterparties ask for, which is negative if they pay; "available",
    the free eligible assets after the same shock; and "headroom", the second less the first.

    Attributes
    ----------
    pool : CollateralPool
        Each position's part and haircut.
    test : StressTest
        The scenarios, with their moves.
    settings : CollateralConfig
        The options that were used.
    provenance : Provenance
        The date, sources and notes.
    """

    pool: CollateralPool
    test: StressTest
    settings: CollateralConfig
    provenance: Provenance
    _json_fields = (
        *("available", "yield_headroom", "meets_buffer", "exhausted_by", "worst"),
        *("today", "table", "by_source", "ladder"),
    )

    @cached_property
    def today(self) -> pd.Series:
        """What makes up the collateral that is free now."""
        pool, values = self.pool, self.pool.pricer.values
        counted = values * (1 - pool.haircut)
        eligible = pool.haircut < 1
        parts = {title: values[eligible & (pool.kind == kind)].sum() for kind, title in _TITLES.items()}
        parts |= {
            "Haircuts": counted.sum() - sum(parts.values()),
            "Repo and other borrowing": values[pool.borrowed].sum(),
            "Short positions": values[pool.short].sum(),
            "Received on derivatives, less posted": values[pool.derivative].sum(),
            "Initial margin": -self.settings.initial_margin,
        }
        return pd.Series({name: x for name, x in parts.items() if x}, name="amount", dtype=float)

    @property
    def available(self) -> float:
        """The collateral that is free now."""
        return float(self.today.sum())

    @cached_property
    def _changes(self) -> pd.DataFrame:
        return self.test.weighted(self.pool.weights)

    @cached_property
    def table(self) -> pd.DataFrame:
        """By scenario: the call, what is available to meet it, and the headroom."""
        return self._balance(self._changes)

    @property
    def by_source(self) -> pd.DataFrame:
        """Scenario x source of the call: each type of derivative, repo, and short positions."""
        return 0 - self._changes.drop(columns=FREE)

    @property
    def worst(self) -> Hashable:
        """The name of the scenario that leaves least headroom."""
        return self.table["headroom"].idxmin()

    @cached_property
    def ladder(self) -> pd.DataFrame:
        """The same as `table`, by parallel rise in yields from 0 to 1,000 bp."""
        return self._by_size(rise_in_yields, np.arange(0.0, LARGEST_RISE + 1, _STEP))

    @cached_property
    def yield_headroom(self) -> float | None:
        """The parallel rise in yields that exhausts the collateral, in bp. None if 1,000 bp does not."""
        return self._exhaustion_point(rise_in_yields, self.ladder["headroom"])

    @property
    def meets_buffer(self) -> bool:
        """Whether the collateral withstands a rise in yields of `settings.buffer`."""
        return self.yield_headroom is None or self.yield_headroom >= self.settings.buffer

    @cached_property
    def exhausted_by(self) -> pd.Series:
        """The size in bp of each parallel move that exhausts the collateral, or NaN if none in reach does.

        They are a rise and a fall in yields, and for a book with linkers or inflation swaps, in inflation.
        """
        pricer, sizes = self.pool.pricer, np.arange(0.0, LARGEST_FALL + 1, 2 * _STEP)
        moves: dict[str, Callable[[float], Scenario]] = {"fall in yields": lambda bp: rise_in_yields(-bp)}
        if follows_inflation(pricer):
            moves["rise in inflation"] = partial(rise_in_inflation, pricer.market)
            moves["fall in inflation"] = lambda bp: rise_in_inflation(pricer.market, -bp)
        others = {
            name: self._exhaustion_point(of, self._by_size(of, sizes)["headroom"])
            for name, of in moves.items()
        }
        return pd.Series({"rise in yields": self.yield_headroom, **others}, name="move_bp", dtype=float)

    def _balance(self, changes: pd.DataFrame) -> pd.DataFrame:
        """The call, what is available and the headroom, from the change in each part of the pool."""
        call, available = 0 - changes.drop(columns=FREE).sum(axis=1), self.available + changes[FREE]
        return pd.DataFrame({"call": call, "available": available, "headroom": available - call})

    def _by_size(self, scenario: Callable[[float], Scenario], sizes: Floats) -> pd.DataFrame:
        test = run_scenarios(self.test.context, [scenario(size) for size in sizes.tolist()])
        return self._balance(test.weighted(self.pool.weights)).set_axis(pd.Index(sizes, name="move_bp"))

    def _exhaustion_point(self, scenario: Callable[[float], Scenario], headroom: pd.Series) -> float | None:
        """The smallest move at which the headroom is zero. `headroom` on a grid of sizes brackets it."""
        from scipy.optimize import brentq

        if self.available < 0:
            return 0.0
        if not (short := headroom.to_numpy()[1:] < 0).any():
            return None
        low, high = headroom.index[short.argmax() : short.argmax() + 2]

        def left(size: float) -> float:
            return self._by_size(scenario, np.array([size]))["headroom"].iloc[0] if size else self.available

        return float(brentq(left, low, high, xtol=1e-3))

    def verdict(self) -> str:
        """A sentence on the rise in yields that the collateral withstands."""
        buffer = f"{self.settings.buffer:g} bp"
        if self.available < 0:
            return "The eligible assets do not cover what is owed on hedges and borrowing even now."
        if self.yield_headroom is None:
            return (
                f"The collateral withstands a rise in yields of {LARGEST_RISE:,} bp. The buffer is {buffer}."
            )
        standing = "meets" if self.meets_buffer else "falls short of"
        rise = f"A rise in yields of {np.floor(self.yield_headroom):,.0f} bp"
        return f"{rise} exhausts the collateral, which {standing} the buffer of {buffer}."

    def summary(self) -> pd.DataFrame:
        """The calls in each scenario, least headroom first."""
        return self.table.sort_values("headroom", kind="stable")

    def plot(self) -> "Figure":
        """Calls and available collateral as yields rise, with the buffer and the point where they meet."""
        reach = max(1.3 * (self.yield_headroom or LARGEST_RISE), 1.6 * self.settings.buffer)
        table = self.ladder.loc[: reach + _STEP, ["available", "call"]]
        table = table.set_axis(["Available, after haircuts", "Called"], axis=1)
        colours = dict(zip(table.columns, (theme.BLUE, theme.LOSS), strict=True))
        title, unit = "Collateral as yields rise", f"Collateral ({self.currency})"
        chart = lines(table, title, unit, self.provenance, x="Rise in yields (bp)", colours=colours)
        marks = {"Buffer": self.settings.buffer, "Exhausted": self.yield_headroom}
        for name, size in marks.items():
            if size is not None:
                side = "top left" if (name == "Buffer") == self.meets_buffer else "top right"
                line = {"color": theme.GREY, "dash": "dash", "width": 1.5}
                text = f"{name}<br>{np.floor(size):,.0f} bp"
                chart.add_vline(size, line=line, annotation_text=text, annotation_position=side)
        return chart.update_traces(line_width=2.5).update_layout(margin_b=70)

    def plot_scenarios(self, count: int = 10) -> "Figure":
        """Chart calls beside available collateral in the scenarios that leave least headroom.

        Parameters
        ----------
        count : int
            How many scenarios.

        Returns
        -------
        plotly.graph_objects.Figure
            Two bars for each.
        """
        table = self.summary().iloc[: check_int("count", count)][["available", "call"]]
        table = table.set_axis(["Available, after haircuts", "Called"], axis=1)
        colours = dict(zip(table.columns, (theme.BLUE, theme.LOSS), strict=True))
        title, unit = "Collateral in the worst scenarios", f"Collateral ({self.currency})"
        return bars(table, title, unit, self.provenance, horizontal=True, colours=colours)


@CollateralConfig.document
def collateral_calls(
    book: Book,
    market: Market,
    scenarios: Any = None,
    *,
    eligible: str = CollateralConfig.eligible,
    haircuts: Mapping[str, float] | None = None,
    initial_margin: float = CollateralConfig.initial_margin,
    buffer: float = CollateralConfig.buffer,
    executor: Executor | None = None,
) -> CollateralCalls:
    """The collateral that derivatives and repos call under stress, and the rise in yields that uses it up.

    Derivatives are taken to be fully collateralised and netted, so they call what they lose. Negative cash is
    repo, secured on the eligible bonds, and calls what those bonds lose after haircuts. The assets that are
    left to meet the calls take the same shock.

    Parameters
    ----------
    book : Book
        The assets and hedges. Any liabilities play no part. A column `haircut`, in percent, sets a position's
        own, and 100 makes it ineligible.
    market : Market
        Today's levels, and the history behind factors and episodes.
    scenarios : object, optional
        As for `stress_test`. By default its standard set, a rise in yields of `buffer`, and inflation 100 bp
        higher and lower.
    {eligible}
    haircuts : dict, optional
        In percent, for "cash", "government", "corporate" or "equity". A kind that is named is eligible. By
        default 0.5, 2 or 4 for government bonds and 1, 4 or 8 for credit, by maturity; 15 for shares; and 8
        more for a security in another currency.
    {initial_margin}
    {buffer}
    executor : Executor, optional
        Where the work runs. By default local threads.

    Returns
    -------
    CollateralCalls
        Calls and headroom by scenario, and the moves that exhaust the collateral.

    Raises
    ------
    InputError
        If an option or a haircut is out of range, or as `stress_test` does.

    References
    ----------
    Bank of England, "LDI minimum resilience: recommendation and explainer", 29 March 2023, for the buffer.
    12 CFR Part 45, Appendix B, for the haircuts.

    Examples
    --------
    >>> import risk
    >>> risk.collateral_calls(*risk.sample("pension"), {"parallel": 100}).meets_buffer
    True
    """
    settings, pricer = CollateralConfig(eligible, haircuts, initial_margin, buffer), pricer_for(book, market)
    pool = CollateralPool.of(pricer, settings)
    test = stressed(pricer, scenarios, executor, settings.buffer)
    notes = [
        "Collateral is one pool: derivatives are netted and margined in full, what they have received can be "
        "posted again, and haircuts and initial margin stay as they are under stress."
    ]
    if list(pool.weights) == [FREE]:
        notes.append("The book has no derivative, borrowing or short position, so nothing calls collateral.")
    return CollateralCalls(pool, test, settings, test.provenance.noting(notes))

"""The bridge from a book's value on one date to its value on another."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.core.waterfall import waterfall
from risk.exposure.pnl.lines import CLOSING, LINE_TITLES, OPENING, PNL_LINES
from risk.pricing import BookPricer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class PnLExplain(Result):
    """The bridge from a book's value on `start` to its value on `end`, in the reporting currency.

    Attributes
    ----------
    start, end : date
        The two dates.
    is_actual : bool
        Whether it follows the books as they were, with their trades and marks, or holds one book throughout.
    lines : DataFrame
        Id x line: the opening value, the lines of P&L, the cash that came and went, and the closing value.
        Each row ties. It has every position that was held or traded.
    hypothetical : float
        The P&L of each opening book, held with no trade and no mark.
    trades : DataFrame
        Those of `BookHistory.trades` that were no repayment or exercise, each with its `pnl` up to the close.
    move : Series
        Each driver's move, in bp or percent.
    pricer : BookPricer
        The closing book, or the one book on the market's own date.
    departed : DataFrame
        By id, the last row of each position that the closing book lacks.
    provenance : Provenance
        The date, currency, sources and notes.
    """

    start: date
    end: date
    is_actual: bool
    lines: pd.DataFrame
    hypothetical: float
    trades: pd.DataFrame
    move: pd.Series
    pricer: BookPricer
    departed: pd.DataFrame
    provenance: Provenance
    _json_fields = ("pnl", "by_factor", "hypothetical", "is_actual", "bridge")

    @cached_property
    def by_position(self) -> pd.DataFrame:
        """Id x cause: the lines that are P&L."""
        return self.lines[[line for line in self.lines if line in PNL_LINES]]

    @property
    def by_factor(self) -> pd.Series:
        """By cause. It sums to `pnl`."""
        return self.by_position.sum().rename("pnl")

    @property
    def pnl(self) -> float:
        """The value on `end` and all cash received since `start`, less the value then and all cash paid."""
        return float(self.by_factor.sum())

    @property
    def bridge(self) -> pd.Series:
        """By line, from the opening value to the closing one, which the others add up to."""
        return self.lines.sum().rename("amount")

    @property
    def start_value(self) -> float:
        """The book's value on `start`."""
        return float(self.lines[OPENING].sum())

    @property
    def end_value(self) -> float:
        """The book's value on `end`, without what it paid out."""
        return float(self.lines[CLOSING].sum())

    def by(self, tag: str) -> pd.DataFrame:
        """Sum `by_position` by group.

        Parameters
        ----------
        tag : str
            One of the book's tags, or "type", "curve", "currency" or "id". A position's latest counts.

        Returns
        -------
        DataFrame
            Group x cause, in the reporting currency.
        """
        return self.by_position.groupby(self.groups(tag)).sum()

    def bridge_by(self, tag: str) -> pd.DataFrame:
        """Sum the whole bridge by group.

        Parameters
        ----------
        tag : str
            As in `by`.

        Returns
        -------
        DataFrame
            Group x line, with each group's total P&L as "pnl" after its causes, and a last row "Total".
        """
        table = self.lines.groupby(self.groups(tag)).sum()
        causes = self.by_position.columns
        table.insert(len(causes) + 1, "pnl", table[causes].sum(axis=1))
        return pd.concat([table, table.sum().to_frame("Total").T]).rename_axis(tag)

    def groups(self, tag: str) -> pd.Series:
        """Give the group of each position that was held or traded.

        Parameters
        ----------
        tag : str
            As in `by`.

        Returns
        -------
        Series
            Text, by id.
        """
        if tag == "id" or (tag == "position" and tag not in self.pricer.book.positions):
            return self.lines.index.to_series()
        if tag not in self.departed:
            return self.pricer.groups(tag).reindex(self.lines.index, fill_value="(none)")
        gone = self.departed[tag].astype("str").fillna("(none)").replace("", "(none)")
        with suppress(InputError):  # only earlier books may have this column
            gone = pd.concat([self.pricer.groups(tag), gone])
        return gone[~gone.index.duplicated()].reindex(self.lines.index, fill_value="(none)")

    def summary(self) -> pd.DataFrame:
        """Each cause and their total. Actual P&L stands within its whole bridge."""
        rows = {**self.by_factor, "Total": self.pnl}
        if self.is_actual:
            bridge = self.bridge
            rows = {OPENING: self.start_value, **rows, **bridge.iloc[len(rows) :]}
            rows = {LINE_TITLES.get(line, "Actual P&L"): amount for line, amount in rows.items()}
        return pd.Series(rows).to_frame(f"P&L, {self.currency}, {self.start} to {self.end}")

    def plot(self) -> "Figure":
        """The causes as gains and losses that lead to the total."""
        steps = pd.Series({**self.by_factor, "Total": self.pnl})
        return waterfall(steps.rename(LINE_TITLES), f"P&L from {self.start} to {self.end}", self.provenance)

    def plot_bridge(self) -> "Figure":
        """The P&L and the cash that came and went, as steps that lead to the change in value."""
        cash = self.bridge.iloc[len(self.by_factor) + 1 : -1]
        steps = pd.Series({"P&L": self.pnl, **cash, "Change in value": self.end_value - self.start_value})
        title = f"Value, from {self.start_value:,.0f} to {self.end_value:,.0f}"
        return waterfall(steps.rename(LINE_TITLES), title, self.provenance)

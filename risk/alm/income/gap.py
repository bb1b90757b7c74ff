"""The repricing gap: principal by the time until it is repaid or its rate is set again."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.alm.income.balance_sheet import SIDES, BalanceSheet
from risk.core import charts, theme
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import NO_DAY
from risk.market.market import Market
from risk.pricing import Book, MonthlyCurves

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MONTHS = (1, 3, 6, 9, 12, 18, 24, 36, 48, 60, 72, 84, 96, 108, 120, 180, 240)
_LIMITS = [f"{months / 12:g}Y" if months >= 12 else f"{months}M" for months in _MONTHS]
BUCKETS = ("Overnight", "To 1M", *(f"{low} to {high}" for low, high in pairwise(_LIMITS)), "Over 20Y")
"""Basel's nineteen time buckets. Each includes its upper end."""

_NOTE = (
    "Principal only, at the earlier of its repayment and its next reset. Prepayments and calls are as "
    "expected today, and a swap is its two legs. Caps and floors are not in a gap: income shows them."
)
_DEPOSITS = (
    "A deposit without maturity is overnight, but for the share of its core that its beta leaves fixed. In "
    "income all of it passes on only its beta, so income can gain more from a rise than the gap suggests."
)


@dataclass(frozen=True, repr=False, eq=False)
class RepricingGap(Result):
    """Principal that reprices in each of Basel's time buckets, in the reporting currency.

    Attributes
    ----------
    table : DataFrame
        By bucket: `assets`, `liabilities` (negative), `derivatives`, their sum the `gap`, and its
        `cumulative` sum. A positive gap gains income when rates rise.
    by_product : DataFrame
        Side, type and currency x bucket.
    sheet : BalanceSheet
        The book on its market.
    provenance : Provenance
        The date, sources and assumptions.
    """

    table: pd.DataFrame
    by_product: pd.DataFrame
    sheet: BalanceSheet
    provenance: Provenance
    _json_fields = ("one_year", "assets")

    @property
    def one_year(self) -> float:
        """The cumulative gap up to a year."""
        return float(self.table["cumulative"]["9M to 1Y"])

    @property
    def assets(self) -> float:
        """The principal of all the assets that earn interest."""
        return float(self.table["assets"].sum())

    def by(self, tag: str) -> pd.DataFrame:
        """Split the gap.

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "currency", "curve" or "id".

        Returns
        -------
        DataFrame
            Group x bucket. Columns sum to the gap.
        """
        if tag not in self._splits:
            self._splits[tag] = _by_bucket(self.sheet, None, tag)
        return self._splits[tag].groupby(level=tag, sort=False).sum()

    @cached_property
    def _splits(self) -> dict[str, pd.DataFrame]:
        return dict.fromkeys(("type", "currency"), self.by_product)

    def summary(self) -> pd.DataFrame:
        """The `table`."""
        return self.table

    def plot(self, by: str | None = None) -> "Figure":
        """Bars for each bucket, with the cumulative gap as a line.

        Parameters
        ----------
        by : str, optional
            A tag to split the bars by, in place of assets, liabilities and derivatives.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        parts = (
            self.table[list(SIDES)].rename(columns=str.capitalize)
            if by is None
            else largest_rows(self.by(by)).T
        )
        chart = charts.bars(
            parts, "Repricing gap", f"Principal ({self.currency})", self.provenance, stacked=True
        )
        line = {"color": theme.RED, "width": 2}
        chart.add_scatter(
            x=BUCKETS, y=self.table["cumulative"], name="Cumulative gap", mode="lines+markers", line=line
        )
        return chart.update_xaxes(tickangle=-45).update_layout(margin_b=110)


def largest_rows(table: pd.DataFrame, most: int = 7) -> pd.DataFrame:
    """The largest rows, and the sum of the others, so that each has a colour of its own."""
    if len(table) <= most:
        return table
    large = table.abs().sum(axis=1).rank(ascending=False, method="first") < most
    return pd.concat([table[large], table[~large].sum().rename(f"{(~large).sum():,} others").to_frame().T])


def _by_bucket(sheet: BalanceSheet, executor: Executor | None, *tags: str) -> pd.DataFrame:
    ends = MonthlyCurves(sheet.pricer.snapshot.curves, _MONTHS[-1]).edges
    codes, labels = sheet.groups(*tags)
    amounts = sheet.interest.repricing(np.array([ends[0] + 1, *ends[list(_MONTHS)]]), codes, executor)
    return pd.DataFrame(amounts + 0.0, labels, pd.Index(BUCKETS, name="bucket"))


def repricing_gap(book: Book, market: Market, *, executor: Executor | None = None) -> RepricingGap:
    """Slot a book's principal by the time until it is repaid or its rate is set again.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the start of the first bucket.
    executor : concurrent.futures.Executor, optional
        Runs the blocks of positions. By default local threads.

    Returns
    -------
    RepricingGap
        Assets, liabilities and derivatives in Basel's nineteen buckets, and by product or tag.

    Raises
    ------
    InputError
        If the market cannot price the book, or nothing in it earns interest.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31.

    Examples
    --------
    >>> import risk
    >>> list(risk.repricing_gap(*risk.sample()).table)
    ['assets', 'liabilities', 'derivatives', 'gap', 'cumulative']
    """
    sheet = BalanceSheet(book, market)
    by_product = _by_bucket(sheet, executor, "side", "type", "currency")
    table = by_product.groupby(level="side").sum().reindex(SIDES, fill_value=0.0).T.rename_axis(columns=None)
    table["gap"] = table.sum(axis=1)
    table["cumulative"] = table["gap"].cumsum()
    positions = sheet.pricer.positions
    on_demand = (positions.type == "deposit") & (positions.maturity == NO_DAY)
    notes = [_NOTE, _DEPOSITS] if on_demand.any() else [_NOTE]
    return RepricingGap(table, by_product, sheet, sheet.provenance("the gap", *notes))

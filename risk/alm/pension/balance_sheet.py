"""A book as a pension fund sees it: the liabilities, and the assets that are to pay them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, Remedy
from risk.core.provenance import Provenance
from risk.market.market import Market
from risk.pricing import Book, BookPricer, pricer_for
from risk.tables import words

SIDES = ["assets", "liabilities"]

_TAG = "liability"
_UNMARKED = r"no?|false|0(\.0*)?|none|assets?|-|"  # cells of that column which do not mark a liability
_REPO = r"\brepos?\b|\brepurchase\b"
_FUND_LIKE = 0.2  # a book that owes under this share of its assets has payables, and is no pension fund


def liabilities_among(pricer: BookPricer) -> Mask:
    """The positions that are tagged `liability`, or else the negative cash flows that are not repos."""
    positions = pricer.book.positions.iloc[pricer.rows]
    for name in (name for name in positions if words(name) == _TAG):
        cells = positions[name].astype("str").fillna("").str.strip()
        if (marked := ~cells.str.fullmatch(_UNMARKED, case=False).to_numpy(bool)).any():
            return marked
    owed = (positions["type"] == "cashflow").to_numpy(bool) & (pricer.positions.size < 0)
    owed[owed] = ~pricer.ids[owed].str.contains(_REPO, case=False)
    return owed


def has_liabilities(pricer: BookPricer) -> bool:
    """Whether a book looks like a pension fund's. If so, reports and the app show its funding by default."""
    owed = liabilities_among(pricer)
    return bool(-pricer.values[owed].sum() > _FUND_LIKE * max(pricer.values[~owed].sum(), 0))


@dataclass(frozen=True, eq=False)
class BalanceSheet:
    """A priced book whose `owed` positions are its liabilities. Borrowing nets against the assets."""

    pricer: BookPricer
    owed: Mask

    @classmethod
    def of(cls, book: Book, market: Market) -> "BalanceSheet":
        """Split a book, which must owe something."""
        pricer = pricer_for(book, market)
        sheet, source = cls(pricer, liabilities_among(pricer)), pricer.book.source
        if not sheet.owed.any():
            raise InputError(
                f"{source} has no liabilities: no row is tagged liability, and none is a cashflow with a "
                "negative notional.",
                also=[Remedy("liabilities", purpose="To add a file of projected benefits")],
                advice="Add them, as in book + risk.read_liabilities(path).",
            )
        if not sheet.liabilities > 0:
            raise InputError(
                f"{source}: the liabilities are worth {-sheet.liabilities + 0.0:,.0f} to the fund on "
                f"{market.as_of}, so it owes nothing. Give them negative amounts that fall due later."
            )
        return sheet

    @property
    def assets(self) -> float:
        """The value of the assets, including hedges and net of borrowing."""
        return float(self.pricer.values[~self.owed].sum())

    @property
    def liabilities(self) -> float:
        """The value of the liabilities, as a positive amount."""
        return 0 - float(self.pricer.values[self.owed].sum())

    @property
    def sides(self) -> pd.DataFrame:
        """Position x side: the weights that turn P&L into the growth of the assets and of the liabilities."""
        return pd.DataFrame(np.column_stack([~self.owed, -1.0 * self.owed]), columns=SIDES)

    @cached_property
    def delta(self) -> pd.DataFrame:
        """Driver x side: how much each side grows for +1 bp, or +1% of a price."""
        by_side = self.pricer.delta(self.pricer.grouping(self.owed.astype(np.int64), 2))
        return pd.DataFrame(by_side.T * [1, -1], self.pricer.drivers, SIDES)

    def growth(self, moves: pd.DataFrame) -> pd.DataFrame:
        """Move x side, to first order, for moves of any of the market's drivers."""
        return moves.reindex(columns=self.pricer.drivers, fill_value=0.0) @ self.delta + 0.0

    @property
    def provenance(self) -> Provenance:
        """The book's provenance, with notes on anything that distorts the funding ratio."""
        base, notes = self.pricer.provenance, []
        if base.left_out:
            notes.append("The funding ratio and the surplus are those of the priced positions alone.")
        if self.owed.all():
            notes.append("The book has liabilities and no assets.")
        return base.noting(notes)


def ratio_of(assets: Floats, liabilities: Floats, least: float = 0.0) -> Floats:
    """Assets over liabilities, and NaN where the liabilities' figure is no larger than `least` either way."""
    return assets / np.where(np.abs(liabilities) > least, liabilities, np.nan) + 0.0

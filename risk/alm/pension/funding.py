"""A fund's assets against its liabilities today."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import BalanceSheet
from risk.alm.pension.moves import INFLATION, exposures_of, totals
from risk.core.arrays import Mask
from risk.core.charts import bars
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.pricing import Book, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Funding(Result):
    """Assets, liabilities and their ratio. Amounts are in the reporting currency.

    Attributes
    ----------
    sheet : BalanceSheet
        The priced book, and which of its positions are liabilities.
    provenance : Provenance
        The date, sources and notes.
    """

    sheet: BalanceSheet
    provenance: Provenance
    _json_fields = ("assets", "liabilities", "surplus", "ratio", "duration", "linked_share", "benefits")

    @property
    def assets(self) -> float:
        """The value of the assets, including hedges and net of repo and other borrowing."""
        return self.sheet.assets

    @property
    def liabilities(self) -> float:
        """The value of the liabilities, as a positive amount."""
        return self.sheet.liabilities

    @property
    def surplus(self) -> float:
        """Assets less liabilities. A deficit is negative."""
        return self.assets - self.liabilities

    @property
    def ratio(self) -> float:
        """Assets over liabilities, as a fraction."""
        return self.assets / self.liabilities

    @property
    def duration(self) -> float:
        """The liabilities' duration in years, for a parallel move of all quoted yields."""
        pv01 = -self.sheet.delta["liabilities"] @ self.sheet.pricer.unit_shock("rates")
        return 1e4 * pv01 / self.liabilities

    @property
    def linked_share(self) -> float:
        """The fraction of the liabilities' value that follows inflation."""
        return 0 - float(self.sheet.pricer.values[self._linked].sum()) / self.liabilities

    @cached_property
    def _linked(self) -> Mask:
        pricer, moves = self.sheet.pricer, totals(exposures_of(self.sheet))
        rise = moves[moves.index.get_level_values("risk") == INFLATION].sum()
        slopes = pricer.delta_along(rise.reindex(pricer.drivers, fill_value=0.0).to_numpy()[None])[:, 0]
        return self.sheet.owed & (np.abs(slopes) > 1e-12 * np.abs(pricer.values))

    @cached_property
    def benefits(self) -> pd.DataFrame:
        """Calendar year x ("fixed", "linked"): what is to be paid, with linked amounts at today's prices."""
        pricer, columns = self.sheet.pricer, {}
        for name, rows in (("fixed", self.sheet.owed & ~self._linked), ("linked", self._linked)):
            if rows.any():
                chosen = pricer.book.select(pricer.ids[rows])
                paid = pricer_for(chosen, pricer.market).cash_flows().sum(axis=1)
                columns[name] = 0 - paid.groupby(pd.DatetimeIndex(paid.index).year).sum()
        return pd.DataFrame(columns).fillna(0.0).sort_index().rename_axis("year")

    def by(self, tag: str) -> pd.DataFrame:
        """Split both sides into groups.

        Parameters
        ----------
        tag : str
            A column of the book, or "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            Group x ("assets", "liabilities"), in the reporting currency.
        """
        pricer = self.sheet.pricer
        return pricer.totals_by(tag, self.sheet.sides.mul(pricer.values, axis=0).set_axis(pricer.ids)) + 0.0

    def summary(self) -> pd.DataFrame:
        """Both sides, the surplus and the funding ratio, and what the liabilities are like."""
        figures = {
            "Assets": self.assets,
            "Liabilities": self.liabilities,
            "Surplus": self.surplus,
            "Funding ratio (%)": 100 * self.ratio,
            "Duration of liabilities (years)": self.duration,
            "Linked to inflation (%)": 100 * self.linked_share,
        }
        return pd.Series(figures, name="Funding").to_frame()

    def plot(self) -> "Figure":
        """The benefits to be paid in each year."""
        table = self.benefits.rename(columns={"fixed": "Fixed", "linked": "Linked, at today's prices"})
        chart = bars(table, "Benefits by year", f"Paid ({self.currency})", self.provenance, stacked=True)
        return chart.update_xaxes(type="linear")


def funding(book: Book, market: Market) -> Funding:
    """A pension fund's assets, liabilities, surplus and funding ratio, at market value.

    Parameters
    ----------
    book : Book
        Assets and liabilities together. The liabilities are the rows that are tagged `liability`, as those
        of `read_liabilities` are, or else the cash flows with a negative notional.
    market : Market
        Its date is the valuation date.

    Returns
    -------
    Funding
        Amounts in the reporting currency, and the ratio as a fraction.

    Raises
    ------
    InputError
        If the book has no liabilities, or the market cannot price it.

    Examples
    --------
    >>> import risk
    >>> 0.9 < risk.funding(*risk.sample("pension")).ratio < 1
    True
    """
    sheet = BalanceSheet.of(book, market)
    return Funding(sheet, sheet.provenance)

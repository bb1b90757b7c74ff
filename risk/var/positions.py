"""The book with each position's value, yield, duration, sensitivities, P&L and VaR side by side."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure import PnLExplain
from risk.market.risk_factors import SPREAD
from risk.pricing import price
from risk.var.result import VaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

AMOUNTS = ("value", "pnl", "dv01", "cs01", "var", "es")
"""The columns that add up."""

_NAMES = ("name", "description", "security", "security name", "security description")


@dataclass(frozen=True, repr=False, eq=False)
class PositionRisk(Result):
    """A book's main figures by position and by group, in the reporting currency.

    Attributes
    ----------
    measured : VaRResult
        The book's VaR, whose contributions these are.
    explained : PnLExplain or None
        The P&L, if there is one.
    provenance : Provenance
        The date, the source and the notes.
    """

    measured: VaRResult
    explained: PnLExplain | None
    provenance: Provenance
    _json_fields = ("positions",)

    @cached_property
    def positions(self) -> pd.DataFrame:
        """By id, with the largest contribution to VaR first.

        `size` is the notional or quantity in the position's own currency, and is positive for a swap that
        receives fixed. `yield` is to worst, in percent, and `duration` is effective, in years. `spread` is in
        bp. `var` and `es` are contributions. A position that was closed in the period has only its `pnl`.
        """
        pricer = self.measured.pricer
        prices, given = price(pricer.book, pricer.market), pricer.book.positions
        named = [column for column in given if column.lower() in _NAMES]
        table = pd.DataFrame(
            {
                **({"name": given[named[0]].iloc[pricer.rows].astype("str")} if named else {}),
                **prices[["type", "currency", "maturity", "coupon"]],
                "size": pricer.positions.size,
                "price": prices["clean_price"],
                "value": prices["value"],
                "yield": prices["ytw"],
                "duration": prices["effective_duration"],
                "spread": prices["spread"],
                "dv01": prices["dv01"],
                "cs01": pricer.loss_per_unit(SPREAD.name),
                **self.measured.positions,
            },
            pricer.ids,
        )
        if self.explained is not None:
            pnl = self.explained.by_position.sum(axis=1)
            table = table.reindex(table.index.union(pnl.index, sort=False).rename("id"))
            table["pnl"] = pnl.reindex(table.index, fill_value=0.0)
        return table.sort_values("var", ascending=False, kind="stable")

    def by(self, tag: str) -> pd.DataFrame:
        """Sum the positions by group.

        Parameters
        ----------
        tag : str
            A tag such as "desk" or "sector", or "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            By group, largest VaR first: the number of `positions` held, and their value, P&L, DV01, CS01 and
            contributions to VaR and ES. Each column sums to the book's figure.

        Raises
        ------
        InputError
            If the book has no such tag.
        """
        table = self.positions.filter(AMOUNTS)
        table.insert(0, "positions", table["value"].notna().astype(int))
        return (
            table.groupby(self._groups(tag).rename(tag))
            .sum()
            .sort_values("var", ascending=False, kind="stable")
        )

    def _groups(self, tag: str) -> pd.Series:
        groups = self.measured.pricer.groups(tag).reindex(self.positions.index)
        return groups if self.explained is None else groups.fillna(self.explained.groups(tag))

    def search(self, text: str = "", where: Mapping[str, Collection[str]] | None = None) -> pd.DataFrame:
        """Find positions by their words and their groups.

        Parameters
        ----------
        text : str
            Each of its words must be somewhere in a position's id, its currency, its maturity or a column of
            text in its book, in any case.
        where : dict of str to list of str, optional
            For each tag, the groups to keep.

        Returns
        -------
        DataFrame
            Those rows of `positions`. Their VaR is still their contribution to the whole book's.

        Raises
        ------
        InputError
            If the book has no such tag.
        """
        found = np.ones(len(self.positions), dtype=bool)
        for word in text.casefold().split():
            found &= self._words.str.contains(word, regex=False).to_numpy(bool)
        for tag, groups in (where or {}).items():
            found &= self._groups(tag).isin(groups).to_numpy()
        return self.positions[found]

    def terms(self, position: str) -> pd.Series:
        """Give a position's row of the book.

        Parameters
        ----------
        position : str
            Its id.

        Returns
        -------
        Series
            The cells that are filled. It is empty for a position that has been closed.
        """
        given = self.measured.pricer.book.positions
        return given.reindex([position]).iloc[0].dropna().loc[lambda cells: cells != ""]

    @cached_property
    def _words(self) -> pd.Series:
        table = self.positions
        given = self.measured.pricer.book.positions.select_dtypes(["str", "object"]).reindex(table.index)
        words = table.index.to_series()
        for _, cells in (*given.items(), *table[["currency", "maturity"]].items()):
            words = words + " " + cells.astype("str").fillna("")
        return words.str.casefold()

    def labels(self, ids: pd.Index) -> pd.Index:
        """Name some positions for a reader.

        Parameters
        ----------
        ids : Index
            Their ids.

        Returns
        -------
        Index
            Each one's name if the book gives it one, and otherwise its id.
        """
        names = pd.Series(self.positions.get("name"), self.positions.index, "str").reindex(ids)
        return pd.Index(names.mask(names == "").fillna(ids.to_series()))

    def summary(self) -> pd.DataFrame:
        """The totals of each type of position."""
        return self.by("type")

    def plot(self) -> "Figure":
        """The largest contributions to VaR."""
        contributions, unit = self.positions["var"].dropna(), self.currency or ""
        return bars(contributions, "Contributions to VaR", unit, self.provenance, horizontal=True, most=15)


def position_risk(measured: VaRResult, explained: PnLExplain | None = None) -> PositionRisk:
    """Set each position's value, yield, duration, DV01 and CS01 beside its P&L and its share of VaR.

    Parameters
    ----------
    measured : VaRResult
        From `value_at_risk`, in money and with no benchmark.
    explained : PnLExplain, optional
        From `explain_pnl` for the same book.

    Returns
    -------
    PositionRisk
        `positions` has a row for each, `by` sums them, and `search` finds some.

    Raises
    ------
    InputError
        If either is relative to a benchmark or not in money.

    Examples
    --------
    >>> import risk
    >>> book, market = risk.sample()
    >>> found = position_risk(risk.value_at_risk(book, market), risk.explain_pnl(book, market))
    >>> list(found.by("type"))
    ['positions', 'value', 'pnl', 'dv01', 'cs01', 'var', 'es']
    """
    for result in filter(None, (measured, explained)):
        if result.provenance.benchmark or result.provenance.units != "money":
            raise InputError(
                "Positions are listed as they are held, in money. Give results with no benchmark or units."
            )
    return PositionRisk(measured, explained, measured.provenance)

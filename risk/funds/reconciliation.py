"""Our prices, yields and durations against those that a book's own file publishes."""

import copy
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Mask
from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.funds.reconcile_filing import TOTAL, compare_filing, no_buckets
from risk.funds.reconcile_positions import UNITS, PositionComparison
from risk.market.market import Market
from risk.pricing import OLDEST_BOOK, Book, BookHistory, BookPricer, Comparable, book_on, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_TOTAL_YEARS, _TOTAL_SHARE = 0.3, 0.15  # a difference in average duration is large if it is over both
_MOST_POINTS = 3000
_CALIBRATED = "Calibrated figures agree only because they were our input, so they check nothing."


@dataclass(frozen=True, repr=False, eq=False)
class Reconciliation(Result):
    """Our figures beside a file's own. Each difference is ours less the file's.

    Attributes
    ----------
    positions : DataFrame
        By id, a row for each figure that both sides have: the large differences, and then the rest, each by
        the size of `effect`. `figure` is what the file's `column` was taken to be, in `unit`. `published`,
        `ours` and `difference` follow. `effect` is the difference in the reporting currency: of value, or
        for a duration of the P&L of 100 bp. `value` is the position's. `calibrated` marks a figure that
        agrees only because it was our input, and `large` one that no convention explains.
    buckets : DataFrame
        For a filing, by measure ("DV01" or "CS01"), group (a currency or a grade) and tenor: `published`,
        `ours` and `difference` as losses per +1 bp in the reporting currency, and `large` for the totals.
    provenance : Provenance
        Its date is that of the comparison, which is the file's own if the market has it.
    """

    positions: pd.DataFrame
    buckets: pd.DataFrame
    provenance: Provenance

    @cached_property
    def totals(self) -> pd.DataFrame:
        """By figure and column: values summed, and the others weighted by the size of each position.

        `positions` and `large` are counts, and `calibrated` is a fraction of those positions' value.
        """
        rows = {}
        for key, part in self.positions.groupby(["figure", "column"]):
            unit, size = part["unit"].iloc[0], part["value"].abs() + 1e-12
            weights = 1.0 if unit == UNITS["value"] else size / size.sum()
            figures = part[["published", "ours", "difference"]].mul(weights, axis=0).sum()
            fitted = size[part["calibrated"]].sum() / size.sum()
            rows[key] = [unit, *figures, len(part), fitted, int(part["large"].sum())]
        columns = ["unit", "published", "ours", "difference", "positions", "calibrated", "large"]
        index = pd.MultiIndex.from_tuples(list(rows), names=["figure", "column"])
        table = pd.DataFrame(list(rows.values()), index, columns)
        return table.sort_values("unit", key=lambda unit: unit.map(list(UNITS.values()).index), kind="stable")

    @property
    def caution(self) -> str:
        """A sentence or two on the large differences, or "" if there is none."""
        found = [*self._large_buckets(), *self._large_totals(), *self._large_positions()]
        return f"Our figures differ from the file's own. {' '.join(found[:3])}" if found else ""

    def _large_buckets(self) -> list[str]:
        return [
            f"{measure} of {group} is {row['ours']:z,.0f} against the filing's {row['published']:z,.0f}."
            for (measure, group, _), row in self.buckets[self.buckets["large"]].iloc[:2].iterrows()
        ]

    def _large_totals(self) -> list[str]:
        """A sentence if the average duration is far off, although no single position is."""
        years = self.totals[(self.totals["unit"] == UNITS["duration"]) & (self.totals["large"] == 0)]
        apart = years[
            years["difference"].abs() > np.maximum(_TOTAL_YEARS, _TOTAL_SHARE * years["published"].abs())
        ]
        return [
            f"{figure} averages {row['ours']:.2f} against a published {row['published']:.2f}."
            for (figure, _), row in apart.iloc[:1].iterrows()
        ]

    def _large_positions(self) -> list[str]:
        large = self.positions[self.positions["large"]]
        if large.empty:
            return []
        name, row = large.index[0], large.iloc[0]
        style = "z,.0f" if row["unit"] == UNITS["value"] else "z,.2f"
        worst = (
            f"{name}: {row['figure'].lower().replace('macaulay', 'Macaulay')} {row['ours']:{style}} "
            f"against a published {row['published']:{style}}."
        )
        each = large["value"][~large.index.duplicated()].abs()
        if len(each) == 1:
            return [worst]
        return [f"{len(each):,} positions worth {each.sum():,.0f} differ much, most of all {worst}"]

    def summary(self) -> pd.DataFrame:
        """`totals`, and for a filing the total of each currency's DV01 and each grade's CS01."""
        if self.buckets.empty:
            return self.totals
        filed = self.buckets.xs(TOTAL, level="tenor").rename_axis(self.totals.index.names)
        totals = self.totals.astype({"positions": "Int64"})  # the filing's rows have no count
        return pd.concat([totals, filed.assign(unit="per bp").astype({"large": int})])

    def by_tenor(self) -> pd.DataFrame:
        """`buckets` with a column for each tenor, and for each group the filing's row above ours.

        A currency of which nothing is priced has the filing's row alone, and comes last.
        """
        sides = self.buckets[["published", "ours"]].rename_axis(columns="side").stack()
        rows, tenors = sides.index.droplevel("tenor").unique(), sides.index.unique("tenor")
        table = sides.unstack("tenor").reindex(index=rows, columns=tenors).dropna()
        priced = self.buckets["ours"].ne(0).groupby(["measure", "group"]).any()
        known = priced.reindex(table.index.droplevel("side")).to_numpy()
        unpriced = table[~known].drop("ours", level="side", errors="ignore")
        return pd.concat(
            [table[known], unpriced.rename({"published": "published; not priced"}, level="side")]
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with each table as a list of rows."""
        tables = {name: getattr(self, name) for name in ("totals", "positions", "buckets")}
        rows = {name: table.reset_index().to_dict("records") for name, table in tables.items()}
        return json_ready(
            {
                **self.provenance.to_dict(),
                "caution": self.caution,
                "summary": self.summary().reset_index().to_dict("records"),
                **rows,
            }
        )

    def plot(self) -> "Figure":
        """A filing's largest DV01 by tenor, or else our durations or yields against the file's."""
        if len(self.buckets):
            return self.plot_buckets(*self.buckets.index[0][:2])
        shown = self.positions[self.positions["unit"] != UNITS["value"]]
        shown = shown if len(shown) else self.positions
        order = shown["unit"].map(list(UNITS.values()).index)
        return self.plot_figure(shown["column"].iloc[order.argmax()] if len(shown) else "")

    def plot_figure(self, column: str) -> "Figure":
        """Our figure against the file's, with a point for each position.

        Parameters
        ----------
        column : str
            One of the file's columns, as in `totals`.

        Returns
        -------
        Figure
            Points on the diagonal agree. Of very many, those with the largest differences are drawn.
        """
        rows = self.positions[self.positions["column"] == column].iloc[:_MOST_POINTS]
        unit = "".join(f" ({unit})" for unit in rows["unit"].iloc[:1]).replace("money", str(self.currency))
        title = f"{theme.text(column)}: ours against the file's" if len(rows) else "Nothing to compare"
        chart = theme.figure(title, f"Published{unit}", f"Ours{unit}", self.provenance)
        ends = [rows["published"].min(), rows["published"].max()]
        chart.add_scatter(
            x=ends, y=ends, mode="lines", line={"color": theme.GREY, "width": 1}, showlegend=False
        )
        kinds = np.select([rows["large"], rows["calibrated"]], ["Large difference", "Calibrated"], "Checked")
        for kind, colour in (
            ("Calibrated", theme.GREY),
            ("Checked", theme.BLUE),
            ("Large difference", theme.RED),
        ):
            if len(part := rows[kinds == kind]):
                points = {"x": part["published"], "y": part["ours"], "text": theme.texts(part.index)}
                chart.add_scatter(**points, name=kind, mode="markers", marker_color=colour, showlegend=True)
        return chart

    def plot_buckets(self, measure: str, group: str) -> "Figure":
        """A filing's figure beside ours, by tenor.

        Parameters
        ----------
        measure, group : str
            As in `buckets`, such as "DV01" and "USD".

        Returns
        -------
        Figure
            Two bars for each tenor.
        """
        table = self.buckets.xs(measure).xs(group).drop(TOTAL)[["published", "ours"]]
        table = table.set_axis(["Filing", "Ours"], axis=1)
        unit, colours = f"Loss per +1 bp ({self.currency})", {"Filing": theme.GREY, "Ours": theme.BLUE}
        return bars(
            table, f"{measure}, {group}: ours and the filing's", unit, self.provenance, colours=colours
        )


def reconcile(book: Book | BookHistory, market: Market) -> Reconciliation:
    """Set our price, value, yield and duration beside those that the book's file publishes.

    Each column is compared with the figure of ours that its header names, on the file's own date. Where a
    header such as "Duration" could mean several, the one that fits the whole column best is shown, and a
    difference is large only if it is large under all. A filing's DV01 and CS01 are compared by tenor.

    Parameters
    ----------
    book : Book or BookHistory
        The positions, with the file's columns among their tags. Of a history, those of the market's date.
    market : Market
        Its history should reach back to the book's date.

    Returns
    -------
    Reconciliation
        By position and in total, largest differences first. Empty if the file publishes nothing.

    Raises
    ------
    InputError
        If the book cannot be priced.

    Examples
    --------
    >>> import risk
    >>> _, market = risk.sample()
    >>> bond = {"notional": [1e6], "coupon": [4.0], "maturity": ["10Y"], "Mod. Duration": [12.9]}
    >>> bool(reconcile(risk.read_book(pd.DataFrame(bond)), market).positions["large"].iloc[0])
    True
    """
    today = pricer_for(book, market)
    # The pricer's book is rolled forward if it is a filing, and no longer has the file's own figures.
    return market.memo(("reconcile", book), lambda: _reconcile(book_on(book, market.as_of), today))


def can_reconcile(book: Book) -> bool:
    """Whether a book's file publishes any figure to compare, other than the prices that are our input."""
    return bool(book.filing) or Comparable.is_possible(book)


def reconciliation_caution(book: Book | BookHistory, market: Market) -> str:
    """A warning on the large differences, to show before other figures. "" if none, or if pricing fails."""
    try:
        return reconcile(book, market).caution if can_reconcile(book_on(book, market.as_of)) else ""
    except InputError:
        return ""


def _reconcile(book: Book, today: BookPricer) -> Reconciliation:
    market = today.market
    dates = _dates_of_figures(book, market.as_of)
    day = dates.mode().iloc[-1].date() if len(dates) else market.as_of
    pricer, notes = _on_own_date(book, today, day)
    near = abs((pricer.market.as_of - day).days) <= OLDEST_BOOK
    current: Mask = (dates.loc[pricer.ids] == pd.Timestamp(day)).to_numpy()
    if older := int((~current).sum()):
        notes.append(f"{older:,} positions were marked on other dates than {day}, and are not compared.")
    compared = PositionComparison(pricer, current & near)
    notes += compared.notes
    buckets = no_buckets()
    if (filing := book.filing) and near:
        if filing.rows in (0, len(book) + len(book.skipped)) and filing.as_of == day:
            buckets, read_as = compare_filing(pricer, filing)
            notes += read_as
        else:
            notes.append("The book is no longer the filing as it was, so its DV01 and CS01 are not compared.")
    if compared.table["calibrated"].any():
        notes.append(_CALIBRATED)
    if near and compared.table.empty and buckets.empty:
        notes.append("The book publishes no price, market value, yield or duration to compare with.")
    found = Reconciliation(compared.table, buckets, replace(pricer.provenance, notes=()))
    return replace(found, provenance=found.provenance.noting(filter(None, [found.caution, *notes])))


def _dates_of_figures(book: Book, today: date) -> pd.Series:
    """By id, the date of each position's mark, which is the book's unless the row has its own."""
    stated = pd.Series(book.positions.get("priced_on"), book.positions.index)
    return pd.to_datetime(stated, format="ISO8601", errors="coerce").fillna(pd.Timestamp(book.as_of or today))


def _on_own_date(book: Book, today: BookPricer, day: date) -> tuple[BookPricer, list[str]]:
    """The book on the file's date, or else on the market's with a note that says why."""
    market = today.market
    if day == market.as_of:
        return today, []
    why = f"The market has no data for it by {market.as_of}."
    if day < market.as_of:
        try:
            # A copy, since a book keeps only its last pricer.
            return pricer_for(copy.copy(book), market.at(day)), []
        except InputError as error:
            why = error.cause
    done = (
        f"They are compared with ours of {market.as_of}"
        if abs((market.as_of - day).days) <= OLDEST_BOOK
        else "They are not compared"
    )
    return today, [f"The file's figures are of {day}. {why} {done}."]

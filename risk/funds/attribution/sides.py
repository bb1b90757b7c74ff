"""Steps a book or a benchmark through time, and gives each position's return by cause."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.exposure.pnl.lines import CASH_LINES, PNL_LINES
from risk.exposure.pnl.step import Step, actual_step, held_step
from risk.exposure.pnl.walk import close_on, held_since
from risk.market.market import Market
from risk.market.risk_factors import SPREAD
from risk.pricing import (
    VALUE_WEIGHT,
    Book,
    BookHistory,
    Close,
    benchmark_book,
    book_on,
    net_assets,
    pricer_for,
)


@dataclass(frozen=True, eq=False)
class PeriodReturn:
    """The return of each position of one side over one step, as a fraction of that side's net assets.

    `lines` are those of `explain_pnl`. `spread_duration` is the loss per +1 bp of spread. `labels` have the
    columns "sector" and "issuer", which are "" if unknown, and "kind", which stands in for an unknown sector.
    """

    lines: pd.DataFrame
    spread_duration: pd.Series
    labels: pd.DataFrame
    notes: list[str]

    @property
    def total(self) -> float:
        """The return."""
        return float(self.lines.to_numpy().sum())


@dataclass(frozen=True, eq=False)
class Side:
    """The book or the benchmark (`books`), valued at one `close`.

    `other_assets` are any stated net assets that its positions do not account for. If `books` is a single
    book, `dated` is the market of its own date, on which its terms and prices are fixed.
    """

    books: Book | BookHistory
    market: Market
    dated: Market
    close: Close
    other_assets: float

    @classmethod
    def opened(cls, books: Book | BookHistory, market: Market, start: pd.Timestamp) -> "Side":
        """At the close of `start`."""
        if isinstance(books, BookHistory):
            if VALUE_WEIGHT in books.latest.positions:
                sized = {day: _from_weights(books.at(day), market) for day in books.dates}
                books = BookHistory(sized, source=books.source)
            return cls(books, market, market, close_on(books, market, start), 0.0)._with_net_assets(start)
        # The prices are those of the book's own date, so nothing later is needed to take them to `start`.
        dated = market.at(min(max(books.as_of, start.date()), market.as_of) if books.as_of else market.as_of)
        books = _from_weights(books, market) if VALUE_WEIGHT in books.positions else books
        pricer, first = pricer_for(books, dated), market.snapshot(start)
        other = net_assets(pricer) - float(pricer.values.sum())
        return cls(books, market, dated, held_since(books, dated, first, first), other)

    def _with_net_assets(self, stamp: pd.Timestamp) -> "Side":
        """Take the net assets from the history's book of that date. A book that has none is refused."""
        book, values = book_on(self.books, stamp), self.close.values
        if book.net_assets is None and values.sum() > 0.5 * np.abs(values).sum() and self._is_funded:
            return replace(self, other_assets=0.0)
        assets = net_assets(pricer_for(book, self.market.at(stamp)))
        return replace(self, other_assets=0.0 if book.net_assets is None else assets - float(values.sum()))

    @property
    def _is_funded(self) -> bool:
        """Whether it holds more than derivatives, whose value is no capital."""
        held = self.close.pricer.positions
        return bool((held.is_security | held.is_cash).any())

    def step_to(self, stamp: pd.Timestamp, by: str | None, *, is_last: bool) -> tuple["Side", PeriodReturn]:
        """The side at a later close, and what it earned until then. `by` is the column of sectors."""
        if isinstance(self.books, BookHistory):
            closing = close_on(self.books, self.market, stamp)
            step = actual_step(self.close, closing, self.books, self.market)
            later = replace(self, close=closing)
            later = later if is_last else later._with_net_assets(stamp)
        else:
            step, closing = held_step(self.close, self.market.snapshot(stamp), self.market)
            later = replace(self, close=closing)
        table, labels = step.table, _labels(self.close, by)
        if len(step.ids) > len(labels):
            labels = pd.concat([labels, _labels(closing, by)])
            labels = (
                labels[~labels.index.duplicated()].reindex(step.ids).fillna({"kind": "(none)"}).fillna("")
            )
        capital = float(self.close.values.sum()) + self.other_assets
        capital += _weighted_flow(step, self.close.day, closing.day)
        if not capital > 0:
            raise InputError(
                f"{self.books.source} has no net assets in the period to {stamp:%Y-%m-%d}, so it has no "
                "return. Choose an earlier end."
            )
        # The spread lines are first order in the positions as aged to the close, so take durations there too.
        assert step.aged
        cs01 = step.aged.loss_per_unit(SPREAD.name)
        duration = pd.Series(np.pad(cs01, (0, len(step.ids) - len(cs01))) / capital, step.ids)
        lines = table[[line for line in table if line in PNL_LINES]] / capital
        return later, PeriodReturn(lines, duration, labels, step.notes)


def _from_weights(book: Book, market: Market) -> Book:
    """A benchmark that gives only weights, in the sizes that have those shares of its value on its date."""
    day = min(max(book.as_of or market.as_of, market.dates[0].date()), market.as_of)
    return benchmark_book(book, market.at(day))


def _labels(close: Close, by: str | None) -> pd.DataFrame:
    held = close.pricer.positions
    sector = held.sector
    if by is not None:
        # Two files seldom write a header alike, and a file's own column comes before the credit model's.
        header = next((name for name in close.book.positions if name.casefold() == by.casefold()), by)
        given = close.labels(np.arange(len(held))).reindex(columns=[header])[header]
        sector = given.astype("str").fillna("").to_numpy(object)
    kind = np.where(held.credit_class == "", held.type, held.credit_class) if by is None else "(none)"
    return pd.DataFrame({"sector": sector, "issuer": held.issuer, "kind": kind}, close.ids, dtype="str")


def _weighted_flow(step: Step, opened: int, closed: int) -> float:
    """The money that came in or went out during a step, times the share of the step that was left.

    This is the weight of Modified Dietz. A flow counts from the close, and so has a weight of zero, unless
    the trades that invested or raised it have an earlier date and a price.
    """
    if step.trades is None or step.trades.empty:
        return 0.0
    trades, table = step.trades, step.table
    priced = trades[trades[["price", "cash"]].notna().any(axis=1)]
    days = pd.DatetimeIndex(priced["trade_date"].fillna(priced["date"]))
    left = np.clip((pd.Timestamp(closed, unit="D") - days).days / (closed - opened), 0, 1)
    share = pd.Series(left.to_numpy(), priced["id"].to_numpy()).groupby(level=0).mean()
    dealt = table.filter(["purchases", "sales"]).sum(axis=1).reindex(share.index, fill_value=0.0)
    if not (net := dealt.sum()):
        return 0.0
    flow = table.filter(CASH_LINES).to_numpy().sum()
    return float(dealt @ share * np.clip(flow / net, 0, 1))

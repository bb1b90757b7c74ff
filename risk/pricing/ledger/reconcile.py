"""Explains the gap between the opening positions, held to the next close, and that close's actual book."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.market import Market
from risk.pricing.history.history import BookHistory
from risk.pricing.history.trades import TRADE_COLUMNS
from risk.pricing.ledger.close import Close
from risk.pricing.ledger.deals import deliveries, price_trades
from risk.pricing.ledger.marks import HeldPositions, margin_from_marks, pnl_from_marks
from risk.pricing.ledger.payments import Carried, recalibrated
from risk.pricing.ledger.repayments import with_balances, with_calls, with_prepayments

_TRADE_LINES = {"new": "new trades", "closed": "closed trades"}
_WIDEST_PROXY = 0.1  # of its value: a larger change in a proxy that has no size of its own is a trade
_SOLD = "Pools whose face fell by more than borrowers could repay are taken as partly sold, at the close"


@dataclass(frozen=True, eq=False)
class Entries:
    """The entries that lead from the carried positions to the closing book, in the reporting currency.

    Attributes
    ----------
    ids : Index
        The opening positions, and then the others that were traded.
    lines : dict of str to array
        By id: each further line of P&L, each payment as a change in value, and the "closing value".
    spread_moves : array
        By opening position: how far a new mark moved its spread beyond its class's history, in bp, or NaN.
    held_share : array
        By closing position: the share of it that was held from the opening.
    trades : DataFrame
        With the `pnl` of each.
    departed : list of DataFrame
        The `Close.labels` of the positions that the closing book lacks.
    notes : list of str
        As `Close.noted` words them.
    """

    ids: pd.Index
    lines: dict[str, Floats]
    spread_moves: Floats
    held_share: Floats
    trades: pd.DataFrame
    departed: list[pd.DataFrame]
    notes: list[str]


def reconcile_books(
    opening: Close, carried: Carried, closing: Close, history: BookHistory, market: Market
) -> Entries:
    """Find the repayments, the marks and the trades between two books of a history.

    Parameters
    ----------
    opening : Close
        The first book.
    carried : Carried
        The same, held until the second's close.
    closing : Close
        The second book.
    history : BookHistory
        It supplies the trades.
    market : Market
        Its history must cover both dates.

    Returns
    -------
    Entries
        They lead from `carried.value`, with the opening marks, to the closing values.

    Raises
    ------
    InputError
        If a position cannot be valued on the closing market.
    """
    trades = history.trades(opening.book.as_of, closing.book.as_of)
    trades = trades.assign(turn=trades.groupby("date").cumcount())
    before, after = opening.ids, closing.ids
    ids = before if before.equals(after) else before.append(after[~after.isin(before)])
    if len(trades):
        traded = pd.Index(trades["id"].unique(), dtype="str")
        ids = ids.append(traded[~traded.isin(ids)]).rename("id")
    book = _Ledger(ids, opening, closing, trades)
    kept, before_recalibration = book.kept(), carried.value
    carried = recalibrated(carried)
    book.add("volatility", book.old, carried.value - before_recalibration)
    actual, sold = with_prepayments(opening, carried, kept)
    actual = with_calls(opening, with_balances(actual, kept), kept)
    book.add_repayments(carried, _with_restarts(opening, actual, closing, book.held(actual)))
    book.add_marks()
    book.add_exercises(market)
    book.add_trades(history, market)
    notes = [*opening.noted(_SOLD, sold), *book.notes]
    return Entries(ids, book.lines, book.spread_moves, book.held_share, book.trades, book.departed, notes)


def _with_restarts(opening: Close, carried: Carried, closing: Close, held: HeldPositions) -> Carried:
    """Count as a coupon any value that a position loses because its schedule restarted.

    A swap with no stated start drops a coupon as its roll date nears, and dated cash drops its interest as it
    falls due.
    """
    old, new = opening.terms[held.before], closing.terms[held.after]
    restarted = ((old.start.day != new.start.day) & new.trait("has_side")) | new.trait("is_cash")
    restarted &= (old.trait("curve_kind") != "") & (carried.left[held.before] == 1)
    if not restarted.any():
        return carried
    rows, rest, coupons = held.before[restarted], carried.rest.copy(), carried.paid["coupons"].copy()
    rest[rows] = (closing.pricer.values[held.after] * held.share)[restarted]
    coupons += carried.rest - rest
    return replace(carried, rest=rest, paid=carried.paid | {"coupons": coupons})


class _Ledger:
    """Collects the lines of P&L for the positions of two closes.

    `old` and `new` are the places in `ids` of the opening and the closing positions, and `dealt` those of the
    trades. `traded` is the change in each position's value that the lines so far do not explain. At the end
    it is the cash that was spent on the position.
    """

    def __init__(self, ids: pd.Index, opening: Close, closing: Close, trades: pd.DataFrame) -> None:
        self.ids, self.opening, self.closing, self.trades = ids, opening, closing, trades
        self.old, self.new = np.arange(len(opening.ids)), ids.get_indexer(closing.ids)
        self.dealt: Ints = ids.get_indexer(trades["id"])
        self.lines: dict[str, Floats] = {}
        self.notes: list[str] = []
        self.add("closing value", self.new, closing.values)
        gone = np.flatnonzero(~np.isin(self.old, self.new))
        self.departed = [opening.labels(gone)] if len(gone) else []
        self.replaced = self._total((trades["action"] == "amended").to_numpy()) > 0
        self.has_price: Mask = trades[["price", "cash"]].notna().to_numpy().any(axis=1)

    def add(self, line: str, places: Ints, amounts: Floats) -> None:
        entered = np.bincount(places, amounts, len(self.ids)).astype(float)
        self.lines[line] = self.lines[line] + entered if line in self.lines else entered

    def _total(self, by_trade: Floats) -> Floats:
        return np.bincount(self.dealt, by_trade, len(self.ids))

    def kept(self) -> Floats:
        """The share of each opening position that the closing book has, before trades with a price."""
        size = np.bincount(self.new, self.closing.terms.size, len(self.ids))
        size = size - self._total(self.trades["size"].to_numpy(float) * self.has_price)
        opened = self.opening.terms.size
        return np.divide(size[self.old], opened, np.ones(len(opened)), where=opened != 0)

    def held(self, carried: Carried) -> HeldPositions:
        """The positions that are in both books on the same terms."""
        new, count = self.closing.terms, len(self.old)
        after = np.flatnonzero(
            (self.new < count) & ~self.replaced[self.new] & (new.size * new.outstanding != 0)
        )
        after = after[carried.left[self.new[after]] > 0]
        before = self.new[after]
        size = carried.left * carried.outstanding * self.opening.terms.size
        share = size[before] / (new.size * new.outstanding)[after]
        by_value = new.trait("is_proxy")[after] & (new.size == new.value)[after]
        return HeldPositions(
            before, after, np.where(by_value & (np.abs(share - 1) < _WIDEST_PROXY), 1.0, share)
        )

    def add_repayments(self, expected: Carried, actual: Carried) -> None:
        """Enter the payments, and the P&L of repayments that differed from the model's."""
        self.carried = actual
        self.add("prepayment", self.old, actual.worth - expected.worth)
        for line, gap in expected.gaps.items():
            self.add(line, self.old, gap)
        for kind, amounts in actual.paid.items():
            self.add(kind, self.old, -amounts)

    def add_marks(self) -> None:
        """Bring the positions that were held to their closing marks. The others keep their opening gaps."""
        opening, carried, closing = self.opening, self.carried, self.closing
        held = self.held(carried)
        lines, moves = pnl_from_marks(opening, carried, closing, held)
        for line, amounts in lines.items():
            self.add(line, held.before, amounts)
        self.spread_moves, self.held_share = np.full(len(self.old), np.nan), np.zeros(len(self.new))
        self.spread_moves[held.before], self.held_share[held.after] = moves, held.share
        unmarked = (carried.left - 1) * opening.adjustment
        unmarked[held.before] = 0
        self.add("marks", self.old, unmarked)
        margin = margin_from_marks(opening, carried, closing, held)
        self.add("marks", self.old, margin)
        self.add("margin", self.old, -margin)
        untraded = carried.left * (carried.rest + opening.adjustment)
        untraded[held.before] = closing.values[held.after] * held.share
        self.traded = self.lines["closing value"] - np.bincount(self.old, untraded, len(self.ids))

    def add_exercises(self, market: Market) -> None:
        """Enter the swaptions that left the book, whether settled in cash or exercised into a swap."""
        opening, closing, count = self.opening, self.closing, len(self.old)
        unpriced = self._total(self.has_price) == 0
        gone = (~np.isin(self.old, self.new) | self.replaced[:count]) & unpriced[:count]
        come = ((self.new >= count) | self.replaced[self.new]) & unpriced[self.new]
        option, swap, worth = deliveries(opening, closing, gone, come, market)
        expiry = opening.pricer.positions.expiry
        settled = gone & opening.terms.trait("is_option") & (expiry == closing.day)
        settled[option] = True
        rows = np.flatnonzero(settled)
        given_up = (self.carried.left * (self.carried.rest + opening.adjustment))[rows]
        self.add("exercises", rows, -given_up)
        self.traded[rows] += given_up
        self.traded[self.new[swap]] -= closing.values[swap]
        # A Bermudan gives up its time value, and an option that expired earlier has been settled already.
        early = expiry[option] >= closing.day
        lost = np.where(early, worth - given_up[np.searchsorted(rows, option)], 0.0)
        self.add("closed trades", option, lost)
        self.add("exercises", option, -lost)
        self.add("exercises", self.new[swap], worth)
        self.add("new trades", self.new[swap], closing.values[swap] - worth)
        self.exercised = np.isin(self.dealt, np.append(rows, self.new[swap]))

    def add_trades(self, history: BookHistory, market: Market) -> None:
        """Enter each trade's P&L up to the close, and the cash that changed hands."""
        closing, is_cash = self.closing, np.zeros(len(self.ids), dtype=bool)
        is_cash[self.old] = self.opening.terms.trait("is_cash")
        is_cash[self.new] = closing.terms.trait("is_cash")
        # A change of size that repayments or a proxy's mark account for is no trade.
        accounted = (np.abs(self.traded[self.dealt]) < 0.01) & self._shrank()[self.dealt] & ~self.has_price
        trades = self.trades[~self.exercised & ~accounted].reset_index(drop=True)

        def value_intraday(places: Ints) -> Close:
            dealt = history.dealt(trades["date"].iloc[places[0]])
            chosen = np.isin(np.arange(len(dealt)), trades["turn"].iloc[places])
            close = Close.of(dealt.select(chosen), market, pd.Timestamp(closing.day, unit="D"))
            names = trades["id"].to_numpy()[places[close.terms.row]]
            self.departed.append(close.labels(np.arange(len(names))).set_axis(pd.Index(names, dtype="str")))
            return close

        if len(trades):
            trades, self.notes = price_trades(self.opening, self.carried, closing, trades, value_intraday)
            places, pnl = self.ids.get_indexer(trades["id"]), trades["pnl"].to_numpy()
            for line, rows in trades.groupby(self._lines_of(trades, places)).indices.items():
                self.add(str(line), places[rows], pnl[rows])
            margin, income = pnl * trades["is_future"].to_numpy(), trades["income"].to_numpy()
            self.add("margin", places, -margin)
            self.add("coupons", places, -income)
            self.traded -= np.bincount(places, pnl - margin - income, len(self.ids))
            is_cash[places[trades["is_cash"].to_numpy()]] = True
        self.lines["cash balances"] = np.where(is_cash, self.traded, 0.0)
        self.lines["purchases"] = np.where(is_cash, 0.0, np.maximum(self.traded, 0))
        self.lines["sales"] = np.where(is_cash, 0.0, np.minimum(self.traded, 0))
        self.trades = trades.reindex(columns=[*TRADE_COLUMNS, "pnl"])

    def _shrank(self) -> Mask:
        found = np.zeros(len(self.ids), dtype=bool)
        repaid = self.carried.left * self.carried.outstanding != 1
        found[self.old] = repaid | self.opening.terms.trait("is_proxy")
        return found

    def _lines_of(self, trades: pd.DataFrame, places: Ints) -> Floats:
        """A change of size is new if it adds to the opening position, and otherwise closes some of it."""
        opened = np.bincount(self.old, self.opening.terms.size, len(self.ids))[places]
        reduces = opened * trades["size"].to_numpy(float) < 0
        action = trades["action"].mask(trades["action"] == "resized", np.where(reduces, "closed", "new"))
        return action.map(_TRADE_LINES).fillna("amended trades").to_numpy(object)

"""What pricing took for granted about a book, in sentences for its results."""

import numpy as np

from risk.core.arrays import Mask
from risk.core.errors import listing
from risk.market.market import Market
from risk.pricing import columns as c
from risk.pricing.book import Book
from risk.pricing.valuation import Valuation


def assumptions(book: Book, market: Market, valuation: Valuation) -> list[str]:
    """A sentence for each assumption, naming the first positions that it touches."""
    frame, placement = book.positions, valuation.placement
    t = placement.terms

    def blank(column: str) -> Mask:
        return frame[column].isna().to_numpy()[t.row] if column in frame else np.ones(len(t), dtype=bool)

    annual = np.array([market.currencies.get(name) in ("EUR", "CHF") for name in placement.labels] + [False])
    cases = {
        "Matured or expired, so worth nothing": valuation.matured,
        "Past overnight fixings are estimated from the curve's short end for": np.isin(
            t.row, valuation.estimated
        ),
        "Maturing over a year past the curve's last tenor, where it is extrapolated": valuation.extrapolated,
        "EUR or CHF bonds taken as semi-annual (give frequency)": (
            (t.type == c.BOND) & annual[t.curve] & (t.coupon > 0) & blank("frequency")
        ),
        "With no start, taken to have begun on their last roll date": (
            np.isin(t.type, (c.SWAP, c.CAP, c.FLOOR)) & ~t.start.given & ~t.maturity.is_tenor
        ),
        "Swaps with no side, which receive fixed if the notional is positive": (t.type == c.SWAP)
        & blank("side"),
        "Floating-rate notes whose coupon is not used (give margin)": (t.type == c.FRN)
        & (t.coupon > 0)
        & blank("margin"),
        "With a vol under 30, which is read as bp a year (for percent, set model to black)": (
            np.isin(t.type, c.OPTIONS) & ~t.black & (t.vol < 30)
        ),
        "Valued from the market, not at the book's price": (
            np.isin(t.type, (c.SWAP, *c.OPTIONS, c.FUTURE, c.EQUITY)) & ~np.isnan(t.price)
        ),
    }
    notes = [f"{text}: {listing(frame.index[t.row[rows]], 6)}." for text, rows in cases.items() if rows.any()]
    if book.as_of and book.as_of != market.as_of:
        notes.insert(0, f"The book is dated {book.as_of}, but the market is as of {market.as_of}.")
    return notes

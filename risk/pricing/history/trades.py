"""The trades that lead from one book to the next."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.days import NO_DAY, to_datetimes, to_days
from risk.pricing.book import Book
from risk.pricing.columns import numbers_in
from risk.pricing.history.matching import Matching
from risk.pricing.published import headed

TRADE_COLUMNS = ["date", "id", "action", "size", "price", "cash", "trade_date"]
_HEADERS = profile("book_history")["headers"]


def deals(book: Book) -> tuple[Ints, Floats]:
    """The trade date and the dealt price that each row of a book states, or `NO_DAY` and NaN."""
    frame = book.positions
    days, prices = np.full(len(book), NO_DAY), np.full(len(book), np.nan)
    for name in headed(frame, _HEADERS["trade_date"])[:1]:
        days = to_days(pd.to_datetime(frame[name], format="ISO8601", errors="coerce"))
    for name in headed(frame, _HEADERS["dealt_price"]):
        # A forward purchase's price is one of its terms, and so already in its value.
        prices = np.where(np.isnan(prices) & ~book.terms.declares(name), numbers_in(frame, name), prices)
    return days, np.where(prices == 0, np.nan, prices)


def trades_between(
    earlier: Book, later: Book, matching: Matching, days: tuple[int, int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trades implied by two books whose ids agree, and for each trade the row of its instrument."""
    old, new, pairs = earlier.terms.size, later.terms.size, matching
    resized = pairs.resized & ~pairs.amended
    (_, old_prices), (dealt_on, prices) = deals(earlier), deals(later)
    # A row's dealt price applies to a change in its size only if its price and trade date changed too.
    # Otherwise it is still the price of the original purchase.
    grown = pairs.later[resized]
    restated = (dealt_on[grown] > days[0]) & (prices[grown] != old_prices[pairs.earlier[resized]])
    stated: Mask = np.isin(np.arange(len(later)), [*pairs.new, *grown[restated]])
    parts = [
        (earlier, "closed", pairs.closed, -old[pairs.closed]),
        (earlier, "amended", pairs.earlier[pairs.amended], -old[pairs.earlier[pairs.amended]]),
        (later, "amended", pairs.later[pairs.amended], new[pairs.later[pairs.amended]]),
        (later, "resized", grown, new[grown] - old[pairs.earlier[resized]]),
        (later, "new", pairs.new, new[pairs.new]),
    ]
    gone, come = (np.concatenate([part[2] for part in some]) for some in (parts[:2], parts[2:]))
    rows = pd.concat([earlier.positions.iloc[gone], later.positions.iloc[come]])
    table = pd.DataFrame(
        {
            "date": to_datetimes(np.full(len(rows), days[1])),
            "id": rows.index,
            "action": np.repeat([part[1] for part in parts], [len(part[2]) for part in parts]),
            "size": np.concatenate([part[3] for part in parts]),
            "price": np.append(np.full(len(gone), np.nan), np.where(stated, prices, np.nan)[come]),
            "cash": np.nan,
            "trade_date": to_datetimes(
                np.append(np.full(len(gone), NO_DAY), np.where(stated, dealt_on, NO_DAY)[come])
            ),
        }
    )
    return table, rows

"""Gives a position one id through a history, and the dates that fix its open terms and its price."""

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.dates.days import NO_DAY, to_datetimes, to_day
from risk.pricing.book import Book
from risk.pricing.columns import numbers_in
from risk.pricing.history.matching import Matching, RowKeys
from risk.pricing.open_terms import has_open_terms, is_priced, price_columns


def lasting_ids(book: Book, earlier: pd.Index, matching: Matching, used: set[str]) -> pd.Index:
    """Ids for a book in a history. A matched position keeps its id, and a new one gets an unused id."""
    ids = book.positions.index.to_numpy(dtype=object, copy=True)
    stated = book.stated_ids.to_numpy(dtype=object, na_value="")
    ids[matching.later] = earlier.to_numpy(dtype=object)[matching.earlier]
    taken, count = set(earlier.tolist()) if len(matching.new) else set(), len(used)
    for row in matching.new:
        # A stated id that reappears is the same security, so it may be reused. A generated id never is.
        name, turn = stated[row], 1
        while not name or name in taken or (name != stated[row] and name in used):
            count, turn = count + (not stated[row]), turn + 1
            name = f"{stated[row]} ({turn})" if stated[row] else str(count)
        ids[row] = name
        taken.add(name)
        used.add(name)
    return pd.Index(ids, dtype="str", name="id")


def with_fixing_dates(
    new: RowKeys, last: tuple[RowKeys, Book] | None, matching: Matching | None, day: int
) -> pd.DataFrame:
    """Add `fixed_on` for tenors and par coupons, and `priced_on` for marks from before `day`.

    `last` is the previous book, both as it was given and with its dates added. A position whose terms are
    unchanged keeps its earlier `fixed_on`. If a book has a date, its marks are of that date. If it has none,
    each mark dates from its last change.
    """
    frame, terms, own = new.frame, new.book.terms, new.book.as_of
    fixed_on, priced_on = np.full((2, new.count), day if own is None else to_day(own))
    if last is not None and matching is not None:
        (old, dated), before, after = last, matching.earlier, matching.later
        since = dated.terms.fixed_on.day[before]
        same = (old.dates[before] == new.dates[after]) & (since != NO_DAY)
        fixed_on[after[same]] = since[same]
        if own is None and dated.as_of is not None:
            since, same = dated.terms.priced_on.day[before], _same_marks(old.frame, frame, before, after)
            priced_on[after[same]] = np.where(since == NO_DAY, to_day(dated.as_of), since)[same]
    wanted = {
        "fixed_on": (has_open_terms(terms), fixed_on),
        "priced_on": ((priced_on != day) & is_priced(frame), priced_on),
    }
    for name, (rows, days) in wanted.items():
        if rows.any():
            stated = getattr(terms, name).day
            frame = frame.assign(**{name: to_datetimes(np.where(rows & (stated == NO_DAY), days, stated))})
    return frame.copy(deep=False)


def _same_marks(old: pd.DataFrame, new: pd.DataFrame, before: Ints, after: Ints) -> Mask:
    """For each pair of rows, whether the price (or market value) and any index ratio are unchanged."""
    same = np.ones(len(after), dtype=bool)
    for name in reversed(price_columns(new)):
        now = numbers_in(new, name)[after]
        same = np.where(np.isnan(now), same, numbers_in(old, name)[before] == now)
    ratio = numbers_in(new, "index_ratio")[after]
    return same & (np.isnan(ratio) | (numbers_in(old, "index_ratio")[before] == ratio))

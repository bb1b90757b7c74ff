"""Sets aside the faulty rows of a filing. The user cannot correct a filing, so no row may stop a run."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from risk.pricing.book import Book
from risk.pricing.filing import HELD_ON
from risk.pricing.problems import FaultyRows
from risk.pricing.proxying import as_proxies

Made = TypeVar("Made")


def book_of_filing(positions: pd.DataFrame, **settings: Any) -> Book:
    """Make a book in which a faulty row is carried as a proxy or left out, and not refused.

    Parameters
    ----------
    positions : DataFrame
        With `held_on`. A row that has a `reason` is left out.
    **settings
        As for `Book`.

    Returns
    -------
    Book
        With `skip_unsupported`.

    Raises
    ------
    InputError
        If there are too many positions, or a setting is wrong.
    """
    frame = positions.reset_index(drop=True)
    while True:
        out = frame["reason"].notna() if "reason" in frame else pd.Series(False, frame.index)
        if not settings.get("proxies", True) and "proxy_reason" in frame:
            frame = frame.assign(
                reason=frame.get("reason", frame["proxy_reason"]).fillna(frame["proxy_reason"])
            )
            out = frame["reason"].notna()
        kept = frame[~out].drop(columns="reason", errors="ignore").dropna(axis=1, how="all")
        skipped = frame[out].set_axis(pd.Index(frame["id"][out].fillna(""), name="id")).drop(columns="id")
        try:
            return Book(kept, skipped=skipped, skip_unsupported=True, **settings)
        except FaultyRows as error:
            places = kept.index[list(error.causes)]
            reasons = pd.Series(list(error.causes.values()), places, dtype="str").sort_index()
            frame, reasons = _with_proxies(frame, reasons, settings.get("proxies", True))
            frame["reason"] = reasons.combine_first(frame.get("reason", reasons))


def without_faulty_rows(book: Book, make: Callable[[Book], Made]) -> Made:
    """Call `make` on a book. If it finds faults only in rows from a filing, set those aside and try again."""
    while True:
        try:
            return make(book)
        except FaultyRows as error:
            frame, reasons = book.positions, pd.Series(error.causes, dtype="str").sort_index()
            if HELD_ON not in frame or frame[HELD_ON].iloc[reasons.index].isna().any():
                raise
        frame, reasons = _with_proxies(frame, reasons, book.proxies)
        out = np.isin(np.arange(len(frame)), reasons.index)
        skipped = pd.concat([book.skipped, frame[out].assign(reason=reasons.array)])
        book = book._like(frame[~out], skipped=skipped)


def _with_proxies(frame: pd.DataFrame, reasons: pd.Series, allowed: bool) -> tuple[pd.DataFrame, pd.Series]:
    """Turn faulty rows into proxies where possible. Also returns the reasons of the rest, by place."""
    fresh = reasons[(frame["type"].iloc[reasons.index] != "proxy").to_numpy()]
    if not allowed or not len(fresh):
        return frame, reasons
    frame, carried = as_proxies(frame, fresh, ())
    return frame, reasons[~carried[reasons.index]]

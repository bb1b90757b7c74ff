"""Turns a book that has rows from filings into an ordinary book on the market's date.

Each such row has its filing's date in `held_on`, so that a book may mix filings of several dates with other
positions. The rows keep their ids and their order.
"""

from datetime import date

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.core.errors import InputError
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.filing import HELD_ON
from risk.pricing.filings.calibration import Calibration
from risk.pricing.filings.cells import VALUE, is_type, texts_in
from risk.pricing.filings.missing_curves import lacks_curve, with_available_curves
from risk.pricing.filings.rolling import Roll
from risk.pricing.mapping import Mapper, ResolvedBook
from risk.pricing.problems import FaultyRows
from risk.pricing.valuation import Valuation

_LONGEST_CLOSURE = 7  # days: a filing may be dated on a weekend or a holiday


def up_to_date(book: Book, market: Market) -> Book:
    """The book with each filing calibrated on its own date and rolled to the market's, and no `held_on`."""
    if HELD_ON not in book.positions:
        return book
    frame, notes = book._with_own_date(book.positions), []
    days = texts_in(frame, HELD_ON).str[:10]
    for text in days.dropna().unique():
        rows = (days == text).to_numpy(bool)
        try:
            held = date.fromisoformat(text)
        except ValueError:
            raise InputError(f"{book.source}: {HELD_ON} is {text!r}. Write a date as YYYY-MM-DD.") from None
        try:
            part, said = _updated(book, frame[rows], rows, held, market)
        except FaultyRows as error:
            places = np.flatnonzero(rows)
            error.causes = {int(places[row]): cause for row, cause in error.causes.items()}
            raise
        frame = pd.concat([frame[~rows], part]).loc[frame.index] if not rows.all() else part
        notes += said
    return book._like(
        frame.drop(columns=HELD_ON),
        as_of=max(book.as_of or market.as_of, market.as_of),
        notes=(*notes, *book.notes),
        skip_unsupported=True,
    )


def _updated(
    book: Book, frame: pd.DataFrame, rows: Mask, held: date, market: Market
) -> tuple[pd.DataFrame, list[str]]:
    """Calibrate and roll the rows of one filing. Also returns notes, the first of which gives its age."""
    age, everything = (market.as_of - held).days, np.ones(len(frame), dtype=bool)
    is_past = age > 0 and held >= market.dates[0].date()
    then = market.memo(("filed", held), lambda: market.at(held)) if is_past else market
    frame = with_available_curves(frame, book.terms[rows], everything, market, then)
    mapped = _mapped_on(book, frame, then)
    notes: list[str] = []
    if is_covered := abs((then.as_of - held).days) <= _LONGEST_CLOSURE:
        frame, notes = Calibration(frame, mapped, then).run()
    # A TBA is valued net of its cost, and a price can imply a spread only on a day that has its curve.
    frame = with_cells(frame, VALUE, ~np.isnan(numbers_in(frame, "trade_price")), 0.0)
    unmapped = ~np.isin(np.arange(len(frame)), mapped.terms.row) & (age > 0)
    today = pd.Timestamp(market.as_of)
    frame = with_cells(frame, "priced_on", unmapped, today)
    frame = with_cells(frame, "fixed_on", (unmapped | (not is_past)) & is_type(frame, "swap"), today)
    if age >= 0:
        frame, done = Roll(frame, mapped, then, market).run()
        if done:
            notes.insert(0, f"Since the filing: {'; '.join(done)}. Income is taken as paid out.")
    return frame, [_age(held, age, is_covered), *notes]


def _mapped_on(book: Book, frame: pd.DataFrame, then: Market) -> ResolvedBook:
    """Map the rows that the market on the filing's date can price, and raise any fault in them."""
    real = is_type(frame, "linker") & lacks_curve(texts_in(frame, "currency"), then, "real")
    absent = (
        real
        | lacks_curve(texts_in(frame, "currency"), then)
        | lacks_curve(texts_in(frame, "other_currency"), then)
    )
    absent &= ~is_type(frame, "cash") & texts_in(frame, "other_curve").isna().to_numpy()
    # Rows are known by their places, so one that has no curve is replaced by zero cash and not dropped.
    shown = pd.DataFrame(frame).mask(absent[:, None] & np.ones(frame.shape, dtype=bool))
    shown = with_cells(with_cells(shown, "type", absent, "cash"), "notional", absent, 0.0)
    shown = with_cells(shown, "currency", absent, then.currency)
    own = book._like(shown, as_of=then.as_of, skip_unsupported=True, skipped=None)
    mapped = Mapper(own, then).resolved()
    mapped = mapped.select(~absent[mapped.terms.row])
    # Valuing raises the faults that mapping cannot see. Pools are skipped, since their model is slow.
    Valuation(mapped.select(~mapped.terms.trait("runs_cohorts").astype(bool)), then.snapshot())
    return mapped


def _age(held: date, days: int, is_covered: bool) -> str:
    when = f"{abs(days):,} days {'before' if days > 0 else 'after'} the market's date"
    head = f"The holdings are from a filing of {held}, {when if days else 'the date of the market'}."
    if not is_covered:
        return f"{head} The market lacks that day, so they are not calibrated to the filed values."
    rolled = " on that day, and rolled forward" if days > 0 else ""
    return f"{head} They are calibrated to the filed values{rolled}."

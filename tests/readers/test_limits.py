"""Each reader of positions refuses an input past its limit before it does the costly work."""

import pandas as pd
import pytest

import risk
from risk.core.limits import SizeLimit
from risk.ingest.typed_rows import read_typed_rows
from tests.filings.made_filings import TREASURY, filing
from tests.readers import test_fuzz_positions as samples
from tests.readers.helpers import file


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("As of date,id,notional,coupon,maturity", "A,1000000,4,2060-02-15"),
        ("Trade Date,id,action,notional,coupon,maturity", "A,buy,1000000,4,2060-02-15"),
    ],
)
def test_a_history_of_too_many_dates_is_refused_before_any_book_is_read(header, row, monkeypatch):
    monkeypatch.delattr("risk.ingest.books.BookReader.book")
    rows = [f"{day:%Y-%m-%d},{row}" for day in pd.date_range("1995-01-01", periods=10_001)]
    with pytest.raises(risk.InputError, match="limit of 10,000 books"):
        risk.read_book_history(file("\n".join([header, *rows])))


def test_liabilities_of_too_many_kinds():
    rows = "".join(f"2030,Member {number},100\n" for number in range(5_001))
    with pytest.raises(risk.InputError, match="limit of 5,000 kinds of payment"):
        risk.read_liabilities(file(f"Year,Member,Amount\n{rows}"))


def read_desks():
    return risk.read_book_history([file(samples.HELD, f"{desk} 2026-12-14.csv") for desk in "AB"])


READERS = {
    "history.files.FILES_OF_A_DATE": read_desks,
    "history.blotters.TRADES": lambda: risk.read_book_history(file(samples.BLOTTER)),
    "schedules.SCHEDULE_ROWS": lambda: risk.read_book([file(samples.HELD), file(samples.CALLS)]),
    "books.POSITIONS": lambda: risk.read_book(file(samples.EXPORT)),
    "nport.document.POSITIONS": lambda: risk.read_book(filing(TREASURY, TREASURY)),
    "liabilities.amounts.AMOUNT_COLUMNS": lambda: risk.read_liabilities(file(samples.LIABILITIES[0])),
    "issues.ISSUES": lambda: risk.read_issues(file(samples.ISSUES[0])),
    "typed_rows.POSITIONS": lambda: read_typed_rows(pd.DataFrame({"id": ["A", "B"]}), pd.DataFrame(), "Grid"),
}


@pytest.mark.parametrize("limit", READERS)
def test_a_reader_checks_its_limit(limit, monkeypatch):
    monkeypatch.setattr(f"risk.ingest.{limit}", SizeLimit(1, "things", "Give fewer."))
    with pytest.raises(risk.InputError, match="past the limit of 1 things"):
        READERS[limit]()

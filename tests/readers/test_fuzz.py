"""Damaged files give a result or an InputError, never another exception."""

import contextlib

import pytest

import risk
from risk.ingest import read_sectors
from risk.tables import read_table
from tests.fuzzing import damaged_copies
from tests.readers import test_books, test_curves, test_series
from tests.readers.helpers import file

CURVES = list(test_curves.LAYOUTS.values())
BOOKS = [*test_books.LAYOUTS.values(), test_books.FUND]
SERIES = [frame.to_csv() for frame in test_series.LAYOUTS.values()]
SEEDS = {
    risk.read_curves: CURVES,
    risk.read_book: BOOKS,
    risk.read_prices: SERIES,
    risk.read_returns: SERIES + CURVES,
    risk.read_series: SERIES + CURVES,
    risk.read_macro: SERIES + CURVES,
    read_sectors: ["ticker,sector\nA,Energy\nB,Utilities\n"],
    read_table: BOOKS,
}


@pytest.mark.parametrize("read", SEEDS, ids=lambda read: read.__name__)
def test_damaged_files(read):
    for text in damaged_copies(SEEDS[read], 120, seed=read.__name__):
        with contextlib.suppress(risk.InputError):
            assert read(file(text)) is not None

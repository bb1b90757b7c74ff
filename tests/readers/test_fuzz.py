"""Damaged files give a result or an InputError, never another exception."""

import contextlib
import random

import pytest

import risk
from risk.ingest import read_sectors
from risk.tables import read_table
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
PIECES = [
    *",;\t|\"'\n\r %-.()/0\x00é٣²",
    "",
    "NA",
    "1e999",
    "9" * 30,
    "0000-00-00",
    "9999-12-31",
    "0Y",
    "Total",
    "date",
    "\n\n",
]


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        at, lines = rng.randrange(len(text) + 1), text.split("\n")
        line = rng.randrange(len(lines))
        cells = lines[line].split(",")
        cells[rng.randrange(len(cells))] = rng.choice(PIECES)
        text = rng.choice(
            [
                text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 8]) :],
                "\n".join([*lines[:line], ",".join(cells), *lines[line + 1 :]]),
                "\n".join([*lines[:line], *rng.choices(lines, k=rng.randrange(3)), *lines[line + 1 :]]),
                text[: max(at, rng.randrange(len(text) + 1))],
            ]
        )
    return text


@pytest.mark.parametrize("read", SEEDS, ids=lambda read: read.__name__)
def test_damaged_files(read):
    rng = random.Random(read.__name__)
    for _ in range(120):
        with contextlib.suppress(risk.InputError):
            assert read(file(damaged(rng.choice(SEEDS[read]), rng))) is not None

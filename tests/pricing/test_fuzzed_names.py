"""Damaged ratings, sectors, classes and names give finite figures or an `InputError`, and nothing else."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import inputs
from risk.config.credit_rules import CONDITION_LENGTH
from risk.pricing import RATINGS, names_issuer, pricer_for, read_rating
from tests.fuzzing import damaged_copies

MARKET = risk.Market({"UST": inputs.history(1, days=300)})
BOND = {"type": "bond", "notional": 1e6, "coupon": 4.5, "maturity": "2033-11-15", "price": 98.0}
RATING_TEXTS = ["BBB-", "Baa3", "BB+ *-", "(P)Ba1", "A (low)", "A-1+", "Aa2/AA/AA-", "High Yield", "SD", "NR"]
SECTOR_TEXTS = ["Oil & Gas", "Banking", "Emerging Markets", "Government Related", "Distressed", "Real Estate"]
ISSUER_TEXTS = [
    "BOEING CO/THE",
    "OXY 6 5/8 09/01/30",
    "US TREASURY N/B",
    "FHLB",
    "City of Paris",
    "ACME 4 10NC2",
]
IDENTIFIERS = ["037833DV9", "US037833EK23", "91282CJJ1", "3130A1XJ2", "JP3633400001", "XS1234567890"]
POOL_TEXTS = [
    "UMBS MORTPASS 2% 01/51",
    "FNCL 5 1/2 2023",
    "GNMA II 30YR 4.5 TBA JAN",
    "FHLMC GOLD 15Y 3.0 2038-05-01",
    "01F052615",
    "Fannie Mae 3 2021 vintage",
]
COLUMNS = {
    "rating": RATING_TEXTS,
    "Moody's": RATING_TEXTS,
    "sector": SECTOR_TEXTS,
    "issuer": ISSUER_TEXTS,
    "name": ISSUER_TEXTS,
    "ticker": ISSUER_TEXTS,
    "id": ISSUER_TEXTS + IDENTIFIERS,
    "cusip": IDENTIFIERS,
    "country": ["Mexico", "US", "Germany"],
}


def assert_finite(book):
    pricer = pricer_for(book, MARKET)
    assert np.isfinite(pricer.values).all()
    assert np.isfinite(pricer.delta()).all()
    assert pricer.provenance.notes is not None


def test_damaged_ratings():
    for text in damaged_copies(RATING_TEXTS, 300, seed=1):
        rating, grade = read_rating(text)
        assert -1 <= rating < len(RATINGS)
        assert grade in ((-1, 0, 1) if rating == -1 else (int(rating > RATINGS.index("BBB")),))


def test_damaged_ids():
    ids = pd.Index(damaged_copies(COLUMNS["id"], 200, seed=2), dtype="str")
    assert names_issuer(ids).shape == (200,)


def test_damaged_issuers_sectors_and_ratings():
    for seed in range(2):
        cells = {name: damaged_copies(texts, 25, f"{name} {seed}") for name, texts in COLUMNS.items()}
        with contextlib.suppress(risk.InputError):
            assert_finite(risk.Book(pd.DataFrame(BOND | cells), skip_unsupported=True))


@pytest.mark.parametrize("column", ["name", "agency"])
def test_damaged_pool_names(column):
    for text in damaged_copies(POOL_TEXTS, 4, seed=column):
        pool = {"type": "mbs", "notional": 1e6, "name": POOL_TEXTS[0], "cpr": 6, column: text}
        with contextlib.suppress(risk.InputError):
            assert_finite(risk.Book(pd.DataFrame([pool])))


def test_damaged_credit_rules():
    book = risk.Book(pd.DataFrame(BOND | {"name": ISSUER_TEXTS}))
    values = {"class": ["emerging", "muni"], "rating": RATING_TEXTS, "sector": SECTOR_TEXTS}
    values["issuer"] = ISSUER_TEXTS
    for seed, pattern in enumerate(damaged_copies(["BOEING*", "* 5/8 *", "FHLB"], 8, seed=3)):
        field = list(values)[seed % len(values)]
        value = damaged_copies(values[field], 1, seed)[0] if seed % 3 else values[field][0]
        with contextlib.suppress(risk.InputError):
            assert_finite(book.with_credit_rules([{"where": {"name": [pattern, "FHLB"]}, field: value}]))


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["x*", "*", "é*", "K"])
def test_the_longest_condition_that_is_allowed_can_be_matched(piece):
    book = risk.Book(pd.DataFrame(BOND | {"name": ["Toyota"]}))
    wanted = [piece * ((CONDITION_LENGTH.most - 5) // len(piece)), "Toy*"]
    ruled = book.with_credit_rules([{"where": {"name": wanted}, "class": "emerging"}])
    assert list(risk.price(ruled, MARKET)["class"]) == ["emerging"]

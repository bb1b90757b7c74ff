"""Damaged files of positions give finite figures or an InputError, never another exception."""

import contextlib
import random
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import risk
from risk.ingest import recognise
from risk.ingest.typed_rows import read_typed_rows
from tests.alm.test_exports import EXPORT
from tests.filings import made_filings
from tests.fuzzing import PIECES, damaged, damaged_copies
from tests.readers.helpers import file

HELD = """CUSIP,Par,Coupon,Maturity,Price
00000AAA1,1500000,7,2033-06-16,103
00000BBB2,2500000,4.5,2031-03-17,99.5
"""

PRODUCTS = [
    """id,type,notional,coupon,maturity,price,call_date,call_price,put_date
A,bond,1500000,5.25,2034-06-15,99.5,2029-06-15,101.5,
B,bond,2500000,4.5,2036-03-16,98.25,,,2030-03-16
""",
    """Name,Original Face,Factor,Coupon,Maturity,Price,Market Value,WALA
FNMA 30YR UMBS,2000000,0.75,3.5,2050-02-01,92.5,1387500,82
GNMA2 30YR POOL,1000000,0.5,5.5,2053-07-20,100.25,501250,41
""",
    """id,type,notional,coupon,maturity,spread,recovery,side
CDX.NA.IG,cds,5000000,1,2031-12-20,55.5,40,buy protection
Acme,cds,2500000,5,2030-06-20,320,35,sell protection
""",
    """id,type,ticker,quantity,price
tens,future,ZNH7,-25,110-165
short,future,SR3H7,40,96.25
""",
    """id,type,currency,notional,other_currency,other_notional,maturity
F1,fx_forward,EUR,1000000,USD,-1100000.5,2027-06-30
F2,fx_forward,EUR,-2500000,USD,2750000,2027-09-15
""",
    """id,type,value,duration,convexity,spread_duration,rating
P1,proxy,6000000.5,3.8,22.5,3.5,AAA
P2,proxy,2500000,6.25,55,6,BBB
""",
]
SCHEDULES = [
    """CUSIP,Par,Coupon,Maturity,Price,Call Schedule,Put Schedule
00000AAA1,1500000,7,2033-06-16,103,2028-06-16 103.5; 2029-06-16 101.75,
00000BBB2,2500000,4.5,2031-03-17,99.5,,2029-03-17 100
""",
    """CUSIP,Par,Coupon,Maturity,Price,Call Date 1,Call Price 1,Call Date 2,Call Price 2
00000AAA1,1500000,7,2033-06-16,103,2028-06-16,103.5,2029-06-16,101.75
00000BBB2,2500000,4.5,2031-03-17,99.5,2029-03-17,100.5,,
""",
    """CUSIP,Par,Coupon,Maturity,Price,Call Date,Call Price
00000AAA1,1500000,7,2033-06-16,103,2028-06-16,103.5
00000AAA1,1500000,7,2033-06-16,103,2029-06-16,101.75
00000BBB2,2500000,4.5,2031-03-17,99.5,,
""",
    """id,type,side,notional,coupon,start,maturity,notional_schedule,amortisation
S,swap,pay,3000000,3.5,2026-06-15,2031-06-15,2028-06-15 2000000; 2029-06-15 1000000,
B,bond,,2500000,4.5,2026-03-17,2031-03-17,,linear
""",
]
CALLS = """CUSIP,Call Date,Call Price
00000AAA1,2028-06-16,103.5
00000AAA1,2029-06-16,101.75
00000BBB2,2029-03-17,100.5
"""
WEIGHTS = [
    """Name,Coupon,Maturity,Price,Weight (%)
UST A,1.25,2029-01-31,95.5,60.5
UST B,4.75,2046-11-15,101.25,39.5
""",
    "Sector,Duration,Weight\nTreasury,6.5,0.75\nCorporate,8.25,0.25\n",
]
EXPORTS = [
    EXPORT,
    """Loan No,Product,Balance,Rate,Open Date,Term (months),Amort Term (months),Payment,Payment Frequency
1,Auto,9000.5,6.25,2025-01-15,60,,250.75,Monthly
2,CRE,850000,5.5,2024-03-20,120,300,,Quarterly
""",
]
DATED_BOOKS = """As of date,id,notional,coupon,maturity,price
2026-12-14,A,1000000,4.25,2030-02-15,99
2026-12-14,B,2000000,3,2028-05-15,95.5
2026-12-15,A,1500000,4.25,2030-02-15,99.25
2026-12-15,B,2000000,3,2028-05-15,95.75
"""
BLOTTER = """Trade Date,Trade ID,Action,Type,Notional,Coupon,Maturity,Side,Price,Cash
2026-12-14,T1,Buy,bond,10000000,4.25,2034-02-15,,99.5,
2026-12-14,T2,New,swap,50000000,3.9,10Y,pay,,
2026-12-15,T3,Sell,bond,3000000,3,2028-05-15,,95,
2026-12-16,T1,Unwind,,4000000,,,,99.75,
2026-12-17,T2,Amend,,,3.95,,,,
2026-12-18,T3,Cancel,,,,,,,
2026-12-21,T2,Terminate,,,,,,,-125000
"""
LIABILITIES = [
    "Year,Fixed,Pensioners CPI,Total\n2030,1200.5,3000,4200.5\n2050,600,1400.25,2000.25\n2090,10,100,110\n",
    "Benefits as at 30 June 2026 ($m)\nYear,Nominal,LPI5\n1,12.5,4\n2,6,25.5\nTotal,18.5,29.5\n",
    "Date,Basis,Amount\n2030-06-30,Nominal,1000.5\n2030-06-30,Real,2000\n2031-06-30,Nominal,1500\n",
    "Term,Benefits,Contributions\n0.5,1200.5,300\n1.5,1100,250.25\n2.5,900,100\n",
]
ISSUES = [
    """CUSIP,Type,Coupon,Maturity,Issue Date
91282CGM7,Note,3.5,2033-02-15,2023-02-15
91282CGK1,TIPS,1.125,2033-01-15,2023-01-31
912810TN8,Bond,3.625,2053-02-15,2023-02-15
""",
    """CUSIP,Security Type,Auction Date,Issue Date,Maturity Date,Price per $100
91282CGM7,Note,2023-02-08,2023-02-15,2033-02-15,99.059
91282CGM7,Note,2023-03-08,2023-03-15,2033-02-15,96.05
912810TN8,Bond,2023-02-09,2023-02-15,2053-02-15,98.898
""",
]
TYPED = """id,type,notional,maturity,coupon,side,price,margin
A,Swap,1.5m,10 yr,4.25%,Pay,,
B,FRN,7m,15 Aug 2031,,,,0.5%
C,Treasury Note,(250k),2035-05-15,4 1/8,,99-16+,
"""
FILING = made_filings.filing(*made_filings.EVERYTHING).decode()


@cache
def market():
    return risk.sample("mixed")[1]


def priced(book, on=None):
    return risk.price(book, on or market())[["value", "dv01"]]


def of_book(text):
    return priced(risk.read_book(file(text)))


def of_calls(text):
    return priced(risk.read_book([file(HELD), file(text)]))


def of_weights(text):
    table = risk.characteristics(
        risk.read_book(file(HELD)), market(), benchmark=risk.read_book(file(text))
    ).table
    return table.loc[["duration"]]


def of_history(*sources):
    history = risk.read_book_history(list(sources))
    sizes = history.trades()["size"].to_numpy(float)
    book = history.at(history.dates[-1])
    return np.append(sizes, priced(book) if len(book) else [])


def of_dated_files(text):
    return of_history(file(HELD, "2026-12-14.csv"), file(text, "2026-12-15.csv"))


def of_issues(text):
    issues = risk.read_issues(file(text))
    assert issues["maturity"].notna().all()
    return issues[["coupon", "auction_price"]].fillna(0)  # a list may give neither


def of_typed_rows(text):
    names = TYPED.partition("\n")[0].split(",")
    grid = [dict(zip(names, line.split(","), strict=False)) for line in text.splitlines()[1:]]
    rows, _ = read_typed_rows(pd.DataFrame(grid, columns=names), pd.DataFrame(), "The grid")
    return priced(risk.Book(rows))


def of_filing(text):
    return priced(risk.read_book(file(text)), made_filings.market())


READERS = {
    "products": (of_book, PRODUCTS),
    "schedules": (of_book, SCHEDULES),
    "table of calls": (of_calls, [CALLS]),
    "weights": (of_weights, WEIGHTS),
    "bank exports": (of_book, EXPORTS),
    "histories": (lambda text: of_history(file(text)), [DATED_BOOKS, BLOTTER]),
    "dated files": (of_dated_files, [HELD]),
    "liabilities": (lambda text: priced(risk.read_liabilities(file(text), inflation_vol=150)), LIABILITIES),
    "issues": (of_issues, ISSUES),
    "typed rows": (of_typed_rows, [TYPED]),
    "filings": (of_filing, [FILING]),
}


def damaged_filing(rng):
    """A few holdings with slips in their fields. A slip elsewhere seldom leaves well-formed XML."""

    def slip(field):
        if rng.random() > 0.05:
            return field[0]
        text = rng.choice([rng.choice(PIECES), damaged(field[2], rng), "-" + field[2], "0"])
        return field[1] + re.sub('[<&"\x00]', "", text)

    text = made_filings.filing(*rng.sample(made_filings.EVERYTHING, 3)).decode()
    head, start, rest = text.partition("<formData>")
    text = head + start + re.sub(r'(>|=")([^<>"]+)(?=<|")', slip, rest)
    return damaged(text, rng) if rng.random() < 0.1 else text


def cases(name, count):
    if name == "filings":
        rng = random.Random(name)
        return [damaged_filing(rng) for _ in range(count)]
    return damaged_copies(READERS[name][1], count, seed=name)


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name):
    figures, samples = READERS[name]
    for text in samples:
        assert np.isfinite(np.asarray(figures(text), float)).all()
    for text in cases(name, 20):
        recognise(file(text))
        with contextlib.suppress(risk.InputError):
            assert np.isfinite(np.asarray(figures(text), float)).all(), text

"""An aggregate-style fund of any size, and the real fund's files."""

import pandas as pd

import risk
from benchmarks import inputs
from benchmarks.callable_inputs import callables
from benchmarks.credit import corporates
from benchmarks.pool_inputs import pools
from benchmarks.real_data import required_folder

REAL_BOOK = "funds/nport_goldman_sachs_bond_fund_2023-03-31.xml"
REAL_CURVE = "curves/ust_par_1990_2026_joined.csv"
REAL_DATE = "2023-03-31"


def long_only(rows):
    return rows.assign(notional=rows["notional"].abs())


def aggregate(seed, count):
    """10% government bonds, 45% plain corporates, 15% callables and 30% pools, all different."""
    each = count // 100
    parts = [
        inputs.bonds(seed, 10 * each),
        corporates(seed + 1, 45 * each, 8 * each),
        callables(seed + 2, 15 * each).assign(desk="Credit"),
        pools(seed + 3, 30 * each),
    ]
    return long_only(pd.concat(parts, ignore_index=True))


def real_fund():
    """A fund's filing with the SEC, and the Treasury curve up to its date."""
    curves = risk.read_curves(required_folder() / REAL_CURVE)
    return risk.read_book(required_folder() / REAL_BOOK), risk.Market(curves, as_of=REAL_DATE)

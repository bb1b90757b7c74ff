"""The same two scenarios in each layout of file, and a book that every one of their shocks moves."""

from functools import cache

import pandas as pd

import risk
from benchmarks import inputs
from tests.stress.helpers import book_of

SHOCKS = {
    "Credit": {"UST:10Y": -12.5, "spread:HY": 150, "issuer": 2, "basis:USD swap": -8},
    "Prices": {"twist": "2sd", "vol:USD:1Y:10Y": 20.5, "CPI:parallel": 40},
}
_WIDE = pd.DataFrame(SHOCKS, dtype=object).T.rename_axis("scenario")
SCENARIO_FILES = {
    "wide.csv": _WIDE.to_csv(),
    "turned.csv": _WIDE.T.rename_axis("driver").to_csv(),
    "long.csv": _WIDE.stack().dropna().rename_axis(["scenario", "driver"]).rename("shock").to_csv(),
    "named.toml": "\n".join(
        f'["{name}"]\n' + "".join(f'"{label}" = {size!r}\n' for label, size in shocks.items())
        for name, shocks in SHOCKS.items()
    ),
}


@cache
def credit_and_options():
    tenors = ["1Y", "2Y", "5Y", "10Y", "30Y"]
    inflation = inputs.history(2, 120, tenors, kind="inflation", quote="zero")
    market = risk.Market({"UST": inputs.history(1, 120, tenors), "CPI": inflation})
    book = book_of(
        {"type": "bond", "notional": 1e7, "coupon": 7, "maturity": "7Y", "rating": "BB", "issuer": "Acme"},
        {"type": "swaption", "notional": 1e7, "expiry": "1Y", "maturity": "10Y", "side": "pay"},
        {"type": "inflation_swap", "notional": 1e7, "maturity": "5Y", "side": "pay"},
    )
    return book, market

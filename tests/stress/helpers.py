"""Small books and markets for the stress tests."""

import pandas as pd

import risk
from benchmarks import inputs

TENORS = ["3M", "1Y", "2Y", "5Y", "10Y", "30Y"]


def book_of(*rows):
    return risk.Book(pd.DataFrame(list(rows)))


def par_bonds(*tenors, notional=1e7):
    return book_of(*({"id": t, "type": "bond", "notional": notional, "maturity": t} for t in tenors))


def stocks(**quantities):
    return book_of(*({"id": t, "type": "equity", "ticker": t, "quantity": n} for t, n in quantities.items()))


def seeded_market(days=800, prices=0, **fields):
    shares = inputs.prices(2, prices, days) if prices else None
    return risk.Market(inputs.history(1, days, TENORS, **fields), shares)


def real_market(real_data, name, **options):
    return risk.Market(risk.read_curves(real_data / "curves" / name, **options))

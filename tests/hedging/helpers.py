import numpy as np
import pandas as pd

import risk
from benchmarks import inputs

MARKET = risk.Market(inputs.history(3, days=700))
BENCHMARKS = ["2Y", "5Y", "10Y", "30Y"]


def par_book(**notionals):
    """Par bonds by years: par_book(y7=1e7)."""
    rows = {"maturity": [f"{name[1:]}Y" for name in notionals], "notional": list(notionals.values())}
    return risk.Book(pd.DataFrame(rows, dtype=object).astype({"notional": float}))


def bonds(seed, count=20, long=False):
    rows = inputs.bonds(seed, count)
    return risk.Book(rows.assign(notional=rows["notional"].abs()) if long else rows)


def key_rates(book, market=MARKET):
    return risk.sensitivities(book, market).key_rate.sum()


def factor_exposure(book, market=MARKET):
    return risk.sensitivities(book, market).factor.sum()


def fitted_risk(result):
    return result.sizing.problem.risk_left(np.asarray(result.unrounded))

"""Backtests books that resemble bond funds against those funds' real weekly returns.

    python -m benchmarks.studies.credit FOLDER [--funds LQD HYG] [--start 2010] [--spreads FILE]

FOLDER holds the real market data that `RISK_TEST_DATA` names. Each week's five-day 99% VaR is forecast on the
market as it was known that day, and is breached if the fund then lost more. `--spreads` adds a run on a file
of spread histories, such as FRED's, which may not be passed on and so is not among that data.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from benchmarks.studies.credit_defaults import load
from risk.config.var import VaRConfig
from risk.core.parallel import run_in_chunks
from risk.market.credit import CreditMarket
from risk.pricing import Pricer, pricer_for
from risk.var.engine import measure_alone

# For each class: the shares of its bonds at each maturity, and their ratings in turn.
SLEEVES = {
    "IG": ({"4Y": 0.32, "7Y": 0.22, "9Y": 0.16, "20Y": 0.12, "27Y": 0.18}, ["A", "BBB"]),
    "HY": ({"2Y": 0.15, "4Y": 0.4, "5Y": 0.3, "7Y": 0.15}, ["BB", "B"]),
    "emerging": ({"4Y": 0.4, "9Y": 0.38, "25Y": 0.22}, [None]),
    "municipal": ({"3Y": 0.35, "7Y": 0.35, "12Y": 0.3}, [None]),
    "mortgage": ({"3Y": 0.35, "6Y": 0.45, "10Y": 0.2}, [None]),
    "government": ({"2Y": 0.45, "5Y": 0.3, "9Y": 0.13, "25Y": 0.12}, [None]),
}
FUNDS = {
    "LQD": {"IG": 1.0},
    "HYG": {"HY": 1.0},
    "EMB": {"emerging": 1.0},
    "MUB": {"municipal": 1.0},
    "MBB": {"mortgage": 1.0},
    "AGG": {"government": 0.44, "mortgage": 0.29, "IG": 0.27},
}
TREASURIES, ETF, HISTORY = "Treasuries", "ETF", "history"
# For each run: the market of the forecast, and the one that shows how wide the bonds' own spreads stood.
RUNS = {
    "rates only": (TREASURIES, TREASURIES),
    "defaults, usual spreads": (TREASURIES, TREASURIES),
    "defaults": (TREASURIES, ETF),
    "ETF": (ETF, ETF),
    "history": (HISTORY, HISTORY),
}

_BONDS = 100  # in a sleeve, each of another issuer
_SECTORS = [
    "financial",
    "financial",
    "consumer",
    "health care",
    "technology",
    "energy",
    "utility",
    "industrial",
]
_SETTINGS = VaRConfig(horizon=5, paths=1024)


def holdings(fund: str) -> pd.DataFrame:
    """Bullet bonds in a fund's rough mix of classes and maturities, with a face of 1 in all."""
    parts = []
    for name, share in FUNDS[fund].items():
        ladder, ratings = SLEEVES[name]
        maturities = np.repeat(list(ladder), [round(_BONDS * each) for each in ladder.values()])
        corporate = name in ("IG", "HY")
        columns = {
            "type": "bond",
            "notional": share / _BONDS,
            "maturity": maturities,
            "sleeve": name,
            "class": "corporate" if corporate else name,
            "rating": np.resize(ratings, _BONDS),
            "sector": np.resize(_SECTORS, _BONDS) if corporate else None,
            "issuer": [f"{name} {number}" for number in range(_BONDS)],
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


class Replica:
    """A fund's bonds, mapped to a market once and issued afresh each week. Without `credit`, Treasuries."""

    def __init__(self, fund: str, market: risk.Market, *, credit: bool = True) -> None:
        bonds = holdings(fund)
        if not credit:
            bonds = bonds[["type", "notional", "maturity"]].assign(sleeve="government")
        self._today = pricer_for(risk.Book(bonds.assign(coupon=5.0, spread=0.0)), market)
        self._sleeves, self._names = pd.factorize(bonds["sleeve"])
        self._years = bonds["maturity"].str[:-1].astype(float).to_numpy()
        self._histories = set(self._today.drivers) & set(CreditMarket.of(market.snapshot()).histories)

    def var(self, market: risk.Market, levels: risk.Market) -> float:
        """VaR over value, with each bond near par at its class's spread in the market `levels`."""
        snapshot, credit = market.snapshot(), CreditMarket.of(levels.snapshot())
        if not self._histories <= set(snapshot.levels):
            return np.nan
        (curve,) = snapshot.curves.values()
        spreads = np.array([0.0 if name == "government" else credit.level(name) for name in self._names])
        coupons = np.interp(self._years, curve.years, curve.quotes) + spreads[self._sleeves] / 100
        book = self._today.portable.shifted(snapshot.day - self._today.snapshot.day)
        terms = book.terms.replace(spread=spreads[self._sleeves], coupon=np.maximum(coupons, 0))
        pricer = Pricer(replace(book, terms=terms), snapshot)
        return measure_alone(pricer, market, _SETTINGS).var / pricer.values.sum()


def forecasts(
    markets: dict[str, risk.Market], funds: Sequence[str], days: Sequence[pd.Timestamp]
) -> list[dict[tuple[str, str], float]]:
    """For each day, VaR as a share of value by fund and run."""
    runs = {run: pair for run, pair in RUNS.items() if pair[0] in markets}
    replicas = {
        (fund, run): Replica(fund, markets[source], credit=run != "rates only")
        for fund in funds
        for run, (source, _) in runs.items()
    }
    rows = []
    for day in days:
        known = {source: market.at(day) for source, market in markets.items()}
        rows.append({key: own.var(*(known[each] for each in runs[key[1]])) for key, own in replicas.items()})
    return rows


def study(
    folder: Path,
    funds: Sequence[str] = tuple(FUNDS),
    start: str = "2010",
    end: str | None = None,
    spreads: Path | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By the day of each forecast: VaR by fund and run, and each fund's return over the next week."""
    curve, prices = load(folder)
    markets = {TREASURIES: risk.Market(curve), ETF: risk.Market(curve, prices)}
    if spreads:
        markets[HISTORY] = risk.Market(curve, spreads=risk.read_series(spreads, unit="bp"))
    closes = prices.loc[prices.index.intersection(curve.dates), list(funds)]
    closes = closes.groupby(closes.index.to_period("W")).tail(1)
    returns = closes.pct_change().shift(-1).loc[start:end].dropna()
    rows = run_in_chunks(partial(forecasts, markets, funds), list(returns.index), None, None)
    table = pd.DataFrame(rows, returns.index)
    return table.set_axis(pd.MultiIndex.from_tuples(table.columns), axis=1), returns


def breaches(var: pd.DataFrame, returns: pd.DataFrame) -> pd.DataFrame:
    """Fund x run: the percent of weeks in which the loss passed VaR."""
    return 100 * var.lt(-returns, level=0).where(var.notna()).astype(float).mean().unstack(sort=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--funds", nargs="+", default=list(FUNDS), choices=list(FUNDS))
    parser.add_argument("--start", default="2010")
    parser.add_argument("--end")
    parser.add_argument("--spreads", type=Path)
    var, returns = study(**vars(parser.parse_args()))
    print(f"{len(returns)} weeks from {returns.index[0]:%Y-%m-%d}. Percent of weeks past 99% VaR:")
    print(breaches(var, returns).round(2).to_string())
    print("Mean VaR, in percent of value:")
    print((100 * var.mean().unstack(sort=False)).round(2).to_string())


if __name__ == "__main__":
    main()

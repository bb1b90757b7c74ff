"""How near the synthetic deliverable comes to real baskets: `python -m benchmarks.studies.futures`.

It needs the Treasury's auctions and par yields in the folder that RISK_TEST_DATA names.
"""

import pandas as pd

import risk
from benchmarks.real_data import required_folder

ROOTS = ("ZT", "Z3N", "ZF", "ZN", "TN", "ZB", "UB")


def gaps(curves: risk.CurveHistory, issues: pd.DataFrame, years: int) -> pd.DataFrame:
    """Date x contract: the percent by which the synthetic's DV01 is above the real basket's at one price.

    The synthetic has only the last `years` of the curves.
    """
    listed, rows = risk.Market(curves, issues=issues), {}
    for day in pd.date_range("2011-01-01", "2025-11-30", freq="QS-FEB") + pd.Timedelta(days=19):
        tickers = [f"{root} {day + pd.DateOffset(months=1):%b%y}" for root in ROOTS]
        positions = pd.DataFrame({"id": ROOTS, "type": "future", "ticker": tickers, "quantity": 1})
        real = risk.price(risk.Book(positions), listed.at(day))
        marked = risk.Book(positions.assign(price=real["clean_price"].to_numpy()))
        recent = risk.CurveHistory(curves.yields.loc[day - pd.DateOffset(years=years) : day], currency="USD")
        rows[day] = 100 * (risk.price(marked, risk.Market(recent))["dv01"] / real["dv01"] - 1)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    folder = required_folder()
    history = risk.read_curves(folder / "curves/ust_par_1990_2026_joined.csv")
    auctions = risk.read_issues(folder / "books/treasury_auctions_1979_2025.csv")
    for length in (30, 2):
        sizes = gaps(history, auctions, length).abs()
        summary = pd.DataFrame({"median": sizes.median(), "worst": sizes.max()}).T.round(1)
        print(f"{len(sizes)} quarters, with {length} years of curves\n{summary}")

"""A small desk, whose files and config are written to a folder."""

from datetime import date

import pandas as pd
import tomli_w

import risk
from benchmarks.inputs import history

QUICK = {"paths": 1024, "backtest_days": 0, "hedge": False, "scenarios": ["curve"]}
LAST = "2024-06-28"


def yields(end=LAST, days=320):
    table = history(3, days, ["1Y", "2Y", "5Y", "10Y", "30Y"]).yields.round(3)
    return table.set_axis(pd.bdate_range(end=end, periods=days, name="date"))


def positions():
    return pd.DataFrame(
        {
            "id": ["Two", "Ten", "Long"],
            "notional": [4e6, 3e6, -1e6],
            "maturity": ["2046-05-15", "10Y", "2054-02-15"],
            "coupon": [3.0, 4.0, 4.5],
            "desk": ["Rates", "Rates", "Macro"],
        }
    )


def desk(book=None, curves=None):
    curves = risk.read_curves(yields() if curves is None else curves, currency="USD")
    return risk.read_book(positions() if book is None else book), risk.Market(curves)


def config_in(folder, end=None, data=None, **keys):
    """A config beside its files. The curves are current unless they `end` earlier."""
    yields(end or date.today()).to_csv(folder / "curves.csv")
    positions().to_csv(folder / "book.csv", index=False)
    tables = {"curves": "curves.csv", "book": "book.csv", **(data or {})}
    (folder / "report.toml").write_text(tomli_w.dumps({"data": tables, "analysis": QUICK, **keys}))
    return folder / "report.toml"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

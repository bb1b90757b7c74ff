"""A small desk, whose files and config are written to a folder."""

import copy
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


ODD_VALUES = [
    *[True, False, 0, -1, 7, 0.5, 1e300, 10**30, float("nan"), float("inf")],
    *["", " ", "x", "\x00", "~nobody/x", "9" * 30, "9999Y to 99999Y", "0000-00-00", "9999-12-31"],
    *[[], [[]], [1], ["x"], [{}], {}, {"x": 1}, {"path": []}, date(1, 1, 1), date(2024, 1, 1)],
]


def with_odd_value(tree, rng):
    """A copy of nested tables and lists in which one value is removed or replaced by an odd one."""
    tree = copy.deepcopy(tree)
    holder, key = rng.choice(list(_slots(tree)))
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD_VALUES)
    return tree


def _slots(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _slots(value)


def with_damaged_bytes(content, rng):
    """The bytes cut short, or with one of them changed."""
    at = rng.randrange(len(content))
    changed = content[:at] + bytes([content[at] ^ rng.randrange(1, 256)]) + content[at + 1 :]
    return content[:at] if rng.random() < 0.1 else changed

"""An invented regional bank with assets of about USD 10bn. Each dated position stands for a vintage."""

import numpy as np
import pandas as pd

Row = dict[str, object]

_TODAY = pd.Timestamp("2026-12-31")
_MILLION = 1e6
_CAPITAL = 900 * _MILLION
_PRIME = 6.75


class _Vintages:
    """Makes loans, bonds and deposits whose coupons follow the Treasury yields of the day they were made."""

    def __init__(self, yields: pd.DataFrame, seed: int) -> None:
        self.yields, self.random = yields, np.random.RandomState(seed)

    def written(
        self, name: str, millions: float, months: int, tenor: str, over: float, ages: range, **terms: object
    ) -> list[Row]:
        """One position for each of `ages` in months, which together add up to about `millions`.

        Each runs for `months`, and pays `over` percentage points above the yield at `tenor` on its start
        date. A value in `terms` that is a `DateOffset` counts from that date.
        """
        rows: list[Row] = []
        sizes = self.random.uniform(0.6, 1.4, len(ages))
        for age, size in zip(ages, sizes * millions / sizes.sum(), strict=True):
            start = (_TODAY - pd.DateOffset(months=age)).replace(day=self.random.randint(1, 29))
            dates = {"start": start, "maturity": start + pd.DateOffset(months=months)}
            dates |= {key: start + each for key, each in terms.items() if isinstance(each, pd.DateOffset)}
            coupon = round(8 * (self.yields[tenor].asof(start) + over)) / 8
            own = {"id": f"{name} {start:%Y-%m}", "notional": round(size, 1) * _MILLION, "coupon": coupon}
            rows.append(terms | own | {key: f"{day:%Y-%m-%d}" for key, day in dates.items()})
        return rows


def _years(count: int) -> pd.DateOffset:
    return pd.DateOffset(years=count)


def _loans(made: _Vintages) -> dict[str, list[Row]]:
    level = {"type": "loan", "amortisation": "annuity"}
    hybrid = {"index": "CMT 1Y", "margin": 275, "first_cap": 5, "periodic_cap": 2, "rate_floor": 2.75}
    hybrids = made.written(
        "7/1 ARM", 650, 360, "7Y", 1.5, range(5, 78, 12), **level, **hybrid, next_reset=_years(7)
    )
    prime = {"type": "loan", "index": "PRIME", "amortisation": "bullet", "margin": 50, "rate_floor": 5}
    term = {"type": "loan", "index": "TERM SOFR 1M", "amortisation": "linear", "margin": 225, "cpr": 10}
    reset = {"index": "CMT 5Y", "margin": 250, "next_reset": _years(5), "amortises_to": _years(25), "cpr": 6}
    balloon = {"amortises_to": _years(25), "interest_only_until": _years(1), "day_count": "ACT/360", "cpr": 5}
    return {
        "Mortgages": [
            *made.written("30-year mortgages", 1350, 360, "10Y", 1.8, range(3, 112, 12), **level, cpr=8),
            *made.written("15-year mortgages", 300, 180, "7Y", 1.4, range(8, 105, 24), **level, cpr=11),
            *(row | {"cpr": 14, "rate_cap": pd.to_numeric(row["coupon"]) + 5} for row in hybrids),
        ],
        "Commercial property": [
            *made.written("Property, balloon", 1250, 84, "7Y", 2.2, range(4, 77, 9), **level, **balloon),
            *made.written("Property, 5-year reset", 750, 120, "5Y", 2.3, range(6, 55, 12), **level, **reset),
        ],
        "Business loans": [
            *(
                row | {"coupon": _PRIME + 0.5}
                for row in made.written("Credit lines", 750, 36, "1M", 0, range(2, 30, 9), **prime)
            ),
            *(
                row | {"coupon": 5.93}
                for row in made.written("Term loans", 950, 60, "1M", 0, range(3, 48, 11), **term)
            ),
        ],
        "Consumer loans": [
            *made.written("Auto loans", 550, 72, "3Y", 2.8, range(2, 57, 9), **level, cpr=15),
            {"id": "Home equity lines", **prime, "amortisation": None, "margin": 25, "rate_floor": 4}
            | {"notional": 300 * _MILLION, "coupon": _PRIME + 0.25, "life": 4},
        ],
    }


def _securities(made: _Vintages) -> list[Row]:
    pools = [(2.0, 2021, 420), (3.0, 2022, 260), (5.5, 2025, 220)]
    return [
        *made.written("Treasury", 1100, 84, "7Y", 0, range(5, 72, 13), type="bond", issuer="US Treasury"),
        *(
            {"id": f"UMBS 30YR {coupon:g}% {year}", "type": "mbs", "notional": millions * _MILLION}
            | {"coupon": coupon, "maturity": f"{year + 30}-06-01", "spread": 40}
            for coupon, year, millions in pools
        ),
    ]


def _funding(made: _Vintages) -> dict[str, list[Row]]:
    columns = ("id", "notional", "coupon", "deposit_category", "core", "life", "beta")
    accounts = [
        ("Checking, no interest", -1500 * _MILLION, 0.0, "transactional", 0.85, 4.5, 0.0),
        ("Checking with interest", -1100 * _MILLION, 0.4, "transactional", 0.8, 4.0, 0.15),
        ("Savings", -1200 * _MILLION, 0.9, "retail", 0.7, 3.5, 0.3),
        ("Money market accounts", -1600 * _MILLION, 2.4, "retail", 0.55, 2.5, 0.6),
        ("Business checking", -900 * _MILLION, 0.3, "wholesale", 0.5, 3.0, 0.2),
        ("Public funds", -400 * _MILLION, 2.9, "wholesale", 0.3, 1.5, 0.8),
    ]
    return {
        "Deposits without maturity": [
            {"type": "deposit", **dict(zip(columns, row, strict=True))} for row in accounts
        ],
        "Term deposits": [
            *made.written(
                "1-year CDs", -950, 12, "1Y", -0.2, range(1, 12, 2), type="deposit", early_redemption=3
            ),
            *made.written(
                "3-year CDs", -400, 36, "3Y", -0.4, range(2, 33, 6), type="deposit", early_redemption=8
            ),
        ],
        "Borrowings": made.written("Advances", -650, 48, "5Y", 0.25, range(4, 41, 12), type="deposit"),
    }


def simulate_bank(yields: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Its balance sheet by id, with liabilities negative. Cash is what leaves it a capital of USD 900m."""
    made = _Vintages(yields, seed)
    lines = {**_loans(made), "Securities": _securities(made), **_funding(made)}
    rows = [{"line": line, **row} for line, own in lines.items() for row in own]
    cash = _CAPITAL - pd.DataFrame(rows)["notional"].sum()
    swap = {"type": "swap", "side": "pay", "notional": 1200 * _MILLION, "coupon": 3.7, "start": "2026-03-17"}
    rows += [
        {
            "id": "Reserves",
            "line": "Cash and hedges",
            "type": "cash",
            "notional": round(cash),
            "coupon": 3.65,
        },
        {"id": "Pay fixed 2031", "line": "Cash and hedges", **swap, "maturity": "2031-03-17"},
    ]
    first = ["line", "type", "notional", "coupon", "start", "maturity"]
    table = pd.DataFrame(rows).set_index("id")
    return table[[*first, *table.columns.drop(first)]]

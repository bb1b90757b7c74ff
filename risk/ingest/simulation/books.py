"""The sample's books. Their bonds carry the coupons at which the simulated curve would have issued them."""

from typing import Any

import numpy as np
import pandas as pd

from risk.ingest.simulation.histories import sectors
from risk.market.tenors import tenor_years

Row = dict[str, Any]
_MILLION = 1_000_000
_FIRST_COLUMNS = ["type", "desk", "notional", "quantity", "maturity", "coupon"]

# Desk: its Treasuries as (maturity, years from issue to maturity, face in millions).
_TREASURIES = {
    "Liquidity": [
        ("2027-09-30", 2, 25),
        ("2028-02-15", 10, 18),
        ("2028-06-30", 5, 20),
        ("2028-12-31", 2, 30),
    ],
    "Core": [
        ("2029-05-15", 10, 22),
        ("2029-11-15", 3, 28),
        ("2030-08-31", 7, 16),
        ("2031-03-31", 5, 24),
        ("2031-12-31", 5, 30),
        ("2032-08-15", 10, 18),
        ("2033-10-31", 7, 20),
        ("2035-02-15", 10, 15),
        ("2036-11-15", 10, 26),
    ],
    "Long end": [
        ("2041-05-15", 20, 8),
        ("2046-11-15", 20, 10),
        ("2049-08-15", 30, 7),
        ("2052-02-15", 30, 9),
        ("2056-11-15", 30, 12),
    ],
    "Relative value": [
        ("2028-11-30", 2, -45),
        ("2031-11-30", 5, 40),
        ("2036-08-15", 10, -11),
        ("2046-08-15", 20, 9),
        ("2056-08-15", 30, -7),
    ],
}
_BILLS = [("2027-01-28", 20), ("2027-04-01", 25), ("2027-07-01", 15), ("2027-12-23", 10)]

# Each line of a bank's balance sheet as (tenor, coupon over the curve in percent, amortisation).
_BANK_LINES = {
    "Short securities": ("2Y", 0.0, None),
    "Medium securities": ("5Y", 0.0, None),
    "Long securities": ("20Y", 0.0, None),
    "Business loans": ("3Y", 1.8, "linear"),
    "Mortgages": ("20Y", 1.2, "annuity"),
    "Savings deposits": ("5Y", -1.0, "linear"),
    "Term deposits": ("1Y", -0.2, None),
    "Issued bonds": ("7Y", 0.9, None),
}
# Bank: Tier 1 capital, cash, and the lines above, in millions. Liabilities are negative.
_BANKS = {
    "Bank A": (4_600, 6_000, [9_000, 4_000, 500, 24_000, 6_500, -25_000, -12_400, -8_000]),
    "Bank B": (1_800, 1_500, [2_500, 3_000, 800, 8_000, 4_200, -11_000, -4_700, -2_500]),
    "Bank C": (950, 700, [500, 2_300, 3_500, 2_500, 2_500, -4_000, -6_750, -300]),
}


def _coupon(curve: pd.DataFrame, day: pd.Timestamp, years: float) -> float:
    """The par yield on `day`, rounded down to an eighth."""
    par = np.interp(years, tenor_years(curve.columns), curve.loc[:day].iloc[-1])
    return max(np.floor(par * 8), 1) / 8


def _treasury(curve: pd.DataFrame, desk: str, maturity: str, term: int, face: int) -> Row:
    coupon = _coupon(curve, pd.Timestamp(maturity) - pd.DateOffset(years=term), term)
    return _row(f"T {coupon:g} {maturity}", "bond", desk, face, maturity, coupon)


def _row(
    name: str,
    kind: str,
    desk: str,
    millions: float | None,
    maturity: str | None,
    coupon: Any = None,
    **more: Any,
) -> Row:
    notional = None if millions is None else millions * _MILLION
    terms = {"notional": notional, "maturity": maturity, "coupon": coupon}
    return {"id": name, "type": kind, "desk": desk, **terms, **more}


def _table(rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows).set_index("id")
    first = [name for name in _FIRST_COLUMNS if name in table]
    return table[[*first, *table.columns.drop(first)]]


def bonds(curve: pd.DataFrame) -> pd.DataFrame:
    """Treasury bills and bonds on four desks."""
    bills = [_row(f"Bill {day}", "bill", "Liquidity", face, day) for day, face in _BILLS]
    return _table(
        bills + [_treasury(curve, desk, *bond) for desk, held in _TREASURIES.items() for bond in held]
    )


def _cash_bonds(curve: pd.DataFrame) -> list[Row]:
    held = [
        _TREASURIES[desk][place]
        for desk, place in (("Liquidity", 3), ("Core", 4), ("Core", 8), ("Long end", 4))
    ]
    euro = {"currency": "EUR", "frequency": 1}
    return [
        *(_treasury(curve, "Treasuries", *bond) for bond in held),
        _row("Bill 2027-04-01", "bill", "Treasuries", 25, "2027-04-01"),
        _row("Strip 2041-11-15", "bond", "Treasuries", 8, "2041-11-15", 0.0),
        _row("Floater 2028-10-31", "frn", "Treasuries", 20, "2028-10-31", margin=15),
        _row("Dollar cash", "cash", "Treasuries", 6, None),
        _row("Linker 2031-10-15", "linker", "Inflation", 15, "2031-10-15", 1.625, index_ratio=1.00512),
        _row("Linker 2035-01-15", "linker", "Inflation", 12, "2035-01-15", 2.0, index_ratio=1.04871),
        _row("Linker 2053-02-15", "linker", "Inflation", 4, "2053-02-15", 1.5, index_ratio=1.09934),
        _row("Euro 2.25 2029-04-15", "bond", "Europe", 14, "2029-04-15", 2.25, **euro),
        _row("Euro 2.75 2036-08-15", "bond", "Europe", 16, "2036-08-15", 2.75, **euro),
        _row("Euro 3 2054-08-15", "bond", "Europe", -3, "2054-08-15", 3.0, **euro),
        _row("Euro cash", "cash", "Europe", 2, None, currency="EUR"),
    ]


def _credit() -> list[Row]:
    def corporate(name: str, millions: int, maturity: str, coupon: float, **more: Any) -> Row:
        return _row(
            f"{name} {maturity[:4]}", "bond", "Credit", millions, maturity, coupon, day_count="30/360", **more
        )

    return [
        corporate("FINL1", 10, "2031-03-15", 5.1, spread=95, spread_series="IG", sector="Financials"),
        corporate("UTIL2", 8, "2044-06-01", 5.6, spread=125, spread_series="IG", sector="Utilities"),
        corporate("TECH3", 9, "2034-09-15", 4.9, price=98.5, spread_series="IG", sector="Technology"),
        corporate("ENGY4", 5, "2032-02-01", 8.0, spread=390, spread_series="HY", sector="Energy"),
        corporate("CONS5", 4, "2030-07-15", 7.25, spread=340, spread_series="HY", sector="Consumer"),
        corporate("Agency", 12, "2033-06-15", 4.5, spread=25, spread_vol=0.8, amortisation="linear"),
    ]


def _derivatives() -> list[Row]:
    def future(name: str, contracts: int, maturity: str | None = None, **more: Any) -> Row:
        return _row(
            name, "future", "Futures", None, maturity, ticker=name.split()[0], quantity=contracts, **more
        )

    def option(name: str, kind: str, millions: int, tenor: str, strike: float, vol: int, **more: Any) -> Row:
        return _row(name, kind, "Options", millions, tenor, strike, vol=vol, vol_series="USD", **more)

    march = "2027-03-31"
    return [
        _row("Receive 2Y", "swap", "Swaps", 60, "2Y", side="receive"),
        _row("Pay 10Y", "swap", "Swaps", 35, "10Y", side="pay"),
        _row("Receive 5Y5Y", "swap", "Swaps", 20, "5Y", start="5Y", side="receive"),
        _row("Pay 2032", "swap", "Swaps", 25, "2032-06-18", 3.85, start="2025-06-18", side="pay"),
        _row("Receive 2055", "swap", "Swaps", 6, "2055-09-17", 4.0, start="2025-09-17", side="receive"),
        option("Payer 1Y10Y", "swaption", 40, "10Y", 4.5, 88, expiry="1Y", side="pay"),
        option("Receiver 6M5Y", "swaption", 50, "5Y", 3.6, 92, expiry="6M", side="receive"),
        option("Short payer 2Y5Y", "swaption", -30, "5Y", 4.75, 90, expiry="2Y", side="pay"),
        option("Cap 5Y", "cap", 40, "5Y", 4.5, 95),
        option("Short floor 3Y", "floor", -30, "3Y", 3.0, 85),
        future("ZT Mar27", 100, expiry=march, basket="3.75 2028-12-31; 3.625 2029-01-31; 4.25 2029-02-28"),
        future("ZF Mar27", -150, expiry=march, basket="4 2031-05-31; 4.125 2031-08-31; 3.875 2031-11-30"),
        future("ZN Mar27", -120, expiry=march, basket="4.125 2033-10-31; 4.375 2034-02-15; 4.25 2034-08-15"),
        future("ZB Mar27", 30, expiry=march, basket="3.25 2042-05-15; 4.375 2044-08-15; 4.625 2046-11-15"),
        future("UB Mar27", -20, expiry=march, basket="3.5 2052-08-15; 4.25 2054-02-15; 4.75 2056-11-15"),
        future("SR3 Jun27", 200, "2027-09-15", start="2027-06-16"),
    ]


def mixed(curve: pd.DataFrame, prices: pd.DataFrame) -> pd.DataFrame:
    """Every type of instrument, on eight desks and in two currencies."""
    dollars = {"TECH1": 3, "TECH4": 2, "FINL2": 2.5, "ENGY1": 1.5, "HLTH3": 2, "CONS2": -1.5, "UTIL5": 1}
    stocks = [
        _row(name, "equity", "Equities", None, None, ticker=name, sector=sectors()[name])
        | {"quantity": round(millions * _MILLION / prices[name].iloc[-1], -2)}
        for name, millions in dollars.items()
    ]
    return _table(_cash_bonds(curve) + _credit() + _derivatives() + stocks)


def banks(curve: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The balance sheets of three invented banks in one table, and their Tier 1 capital in another."""
    rows = []
    for bank, (_, cash, amounts) in _BANKS.items():
        rows.append(_row(f"{bank} cash", "cash", "Assets", cash, None, bank=bank))
        for (line, (tenor, margin, repaid)), amount in zip(_BANK_LINES.items(), amounts, strict=True):
            coupon = _coupon(curve, curve.index[-1], *tenor_years([tenor])) + margin
            desk = "Assets" if amount > 0 else "Liabilities"
            terms = {"spread": margin * 100, "amortisation": repaid, "bank": bank}
            rows.append(_row(f"{bank} {line.lower()}", "bond", desk, amount, tenor, coupon, **terms))
    capital = pd.Series({bank: tier1 * _MILLION for bank, (tier1, _, _) in _BANKS.items()}, name="tier1")
    return {"book_banks": _table(rows), "bank_capital": capital.rename_axis("bank").to_frame()}

"""An invented bond fund of about USD 400m, made up as a US aggregate index is."""

import numpy as np
import pandas as pd

_SECTORS = (
    "Financial",
    "Consumer",
    "Technology",
    "Energy",
    "Utility",
    "Health",
    "Communications",
    "Industrial",
)
_ISSUERS_A_SECTOR, _BONDS_AN_ISSUER = 5, 3
# Each rating's share of the issuers, and its spread in bp.
_RATINGS = {"AA": (0.1, 55), "A": (0.42, 85), "BBB": (0.42, 130), "BB": (0.06, 240)}

# Each pool's programme, term in years, coupon, year of issue, and current face in millions.
_POOLS = [
    *[("UMBS", 30, 2.0, 2021, 20), ("UMBS", 30, 2.5, 2021, 14), ("UMBS", 30, 3.0, 2020, 9)],
    *[("UMBS", 30, 3.5, 2019, 6), ("UMBS", 30, 4.0, 2022, 5), ("UMBS", 30, 4.5, 2023, 5)],
    *[("UMBS", 30, 5.0, 2024, 6), ("UMBS", 30, 5.5, 2025, 7), ("UMBS", 30, 6.0, 2024, 6)],
    *[("UMBS", 30, 6.5, 2024, 3), ("UMBS", 15, 2.0, 2021, 6), ("UMBS", 15, 4.5, 2025, 2)],
    *[("GNMA II", 30, 2.5, 2021, 9), ("GNMA II", 30, 3.5, 2020, 5), ("GNMA II", 30, 5.5, 2025, 7)],
]


def simulate_fund(seed: int) -> pd.DataFrame:
    """The fund's positions by id. They have spreads and no prices, so they can be valued on any date."""
    random = np.random.RandomState(seed)  # NumPy keeps this generator's stream the same in every release
    sleeves = {
        "Treasuries": _treasuries(random),
        "Mortgages": _mortgages(random),
        "Corporates": _corporates(random),
        "Government-related": _government_related(),
        "Cash and hedges": _cash_and_hedges(),
    }
    rows = [{"sleeve": sleeve, **row} for sleeve, own in sleeves.items() for row in own]
    return pd.DataFrame(rows).set_index("id")


def simulate_index(seed: int) -> pd.DataFrame:
    """The index that the fund follows, with its amounts outstanding.

    It has the fund's investment-grade bonds, and as many corporates again. The fund is a little shorter, and
    holds more credit.
    """
    fund, random = simulate_fund(seed), np.random.RandomState(seed + 1)
    others = pd.DataFrame(_corporates(random, first=_ISSUERS_A_SECTOR + 1)).set_index("id")
    bonds = pd.concat([fund, others.assign(sleeve="Corporates")])
    bonds = bonds[bonds["type"].isin(["bond", "mbs"]) & (bonds["rating"] != "BB")]
    years = pd.to_datetime(bonds["maturity"]).dt.year - 2027
    tilts = {"Treasuries": 1.1 * np.exp(years / 150), "Corporates": 0.45, "Government-related": 0.6}
    tilt = np.select([bonds["sleeve"] == name for name in tilts], list(tilts.values()), 1.0)
    outstanding = 1000 * bonds["notional"] * tilt * np.exp(random.normal(0, 0.25, len(bonds)))
    return bonds.assign(notional=outstanding.round(-7)).dropna(axis=1, how="all")


def _coupon(random: np.random.RandomState, mean: float) -> float:
    return max(round(8 * random.normal(mean, 0.9)) / 8, 1.0)


def _treasuries(random: np.random.RandomState) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for year in (*range(2028, 2037), *range(2040, 2057, 2)):
        for month in ("02", "08"):
            coupon, millions = _coupon(random, 3.6), 12 * np.exp((2028 - year) / 6) + 1.8
            terms = {
                "maturity": f"{year}-{month}-15",
                "coupon": coupon,
                "notional": round(millions * 0.8, 1) * 1e6,
            }
            rows.append(
                {"id": f"T {coupon:g} {year}-{month}", "type": "bond", "issuer": "US Treasury", **terms}
            )
    return rows


def _mortgages(random: np.random.RandomState) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for programme, years, coupon, issued, millions in _POOLS:
        terms = {"maturity": f"{issued + years}-06-01", "coupon": coupon, "notional": millions * 1e6}
        name = f"{programme} {years}YR {coupon:g}% {issued}"
        rows.append({"id": name, "type": "mbs", "spread": round(random.normal(35, 6)), **terms})
    private = {"type": "proxy", "value": 6e6, "duration": 3.8, "spread": 95, "rating": "AAA"}
    return [*rows, {"id": "Private CMBS", **private}]


def _corporates(random: np.random.RandomState, first: int = 1) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for sector in _SECTORS:
        for number in range(first, first + _ISSUERS_A_SECTOR):
            rating = str(random.choice(list(_RATINGS), p=[share for share, _ in _RATINGS.values()]))
            spread = _RATINGS[rating][1] * np.exp(random.normal(0, 0.15))
            issuer = {"issuer": f"{sector} Company {number}", "rating": rating, "sector": sector}
            lives = [6, 7, 8] if rating == "BB" else [2, 3, 4, 5, 6, 7, 8, 9, 10, 19, 24, 29]
            for life in sorted(random.choice(lives, _BONDS_AN_ISSUER, replace=False)):
                year, month = 2026 + life, random.randint(7, 13)
                coupon = _coupon(random, 4 + spread / 100)
                terms = {
                    "maturity": f"{year}-{month:02}-15",
                    "coupon": coupon,
                    "notional": random.randint(4, 15) * 1e5,
                }
                if rating == "BB":
                    terms |= {"call_date": f"{year - 4}-{month:02}-15", "call_price": 102.0}
                elif life > 3:
                    terms |= {"call_date": f"{year}-{month - 6:02}-15", "call_style": "make-whole"}
                name = f"{issuer['issuer']} {coupon:g} {year}"
                rows.append(
                    {
                        "id": name,
                        "type": "bond",
                        "spread": round(spread * (life / 8) ** 0.25),
                        **issuer,
                        **terms,
                    }
                )
    return rows


def _government_related() -> list[dict[str, object]]:
    columns = ["id", "issuer", "sector", "maturity", "coupon", "notional", "spread", "call_date"]
    rows = [
        ("Housing Agency 4.5 2031", "Housing Agency", "Agency", "2031-09-15", 4.5, 4e6, 12, "2027-09-15"),
        ("Housing Agency 5.25 2036", "Housing Agency", "Agency", "2036-06-15", 5.25, 4e6, 22, "2028-06-15"),
        ("Farm Agency 4 2030", "Farm Agency", "Agency", "2030-03-15", 4.0, 4e6, 10, None),
        ("Water District 5.5 2045", "Water District", "Municipal", "2045-07-01", 5.5, 2e6, 45, "2034-07-01"),
        (
            "Toll Road Authority 5 2050",
            "Toll Road Authority",
            "Municipal",
            "2050-01-01",
            5.0,
            2e6,
            60,
            "2033-01-01",
        ),
    ]
    return [{"type": "bond", **dict(zip(columns, row, strict=True))} for row in rows]


def _cash_and_hedges() -> list[dict[str, object]]:
    protection = {"type": "cds", "notional": -2e7, "maturity": "2031-12-20", "coupon": 1.0, "spread": 55}
    return [{"id": "CDX.NA.IG 5Y", **protection}, {"id": "Cash", "type": "cash", "notional": 5e6}]

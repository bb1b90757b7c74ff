"""Turns a filing's debt, mortgages, shares, repos and money funds into rows of a book."""

import math
import re
from datetime import date, timedelta

from risk.core.bundled import profile
from risk.ingest.nport.document import RULES, Holding, says
from risk.ingest.nport.rows import Row, as_proxy, left_out
from risk.ingest.nport.units import FilingUnits
from risk.pricing import FILED_VALUE

_PRICES = (0.01, 400)  # per 100: outside these a balance is no face amount
_LEAST_PRICE = 30  # below it a securitisation is a strip of interest, or a residual
_HIGHEST_CONVERTIBLE = 120  # price per 100: above it a convertible moves as its shares do
_LONGEST_FLOATER, _LONGEST_RESET = 5.5, 31  # years
_TO_A_CALL = 5.0  # years: hybrids and perpetuals are sold with five to ten years to their first call
_LONGEST_REPO, _OVERNIGHT = 370, 5  # days: an open repo is filed with a distant maturity
_DEFAULTED_FOR = timedelta(730)
_SECURITISED = ("ABS-MBS", "ABS-CBDO", "ABS-O")
_CALL = re.compile(
    r"\b(?:callable|(?P<refunded>pre.?re(?:funded)?))\W+(?:(?:on|to|from) )?"
    r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4}|\d\d)\b(?: ?(?:@|at) ?\$?(?P<price>1\d\d(?:\.\d+)?)\b)?",
    re.IGNORECASE,
)
_HIGHEST_POOL = 150  # price per 100
_TBA = profile("mortgages")["names"]["tba"]


def security(holding: Holding, units: FilingUnits) -> Row:
    """The row of any holding that is no derivative."""
    own, value = holding.own, holding.sign * abs(holding.value)
    row = {
        "issuer": own.text("name"),
        "name": own.text("title", "name"),
        "sector": RULES["assets"].get(holding.asset) or RULES["issuers"].get(holding.issuer, "Corporate"),
        "cusip": own.text("cusip"),
        "isin": own.text("isin@value"),
        "lei": own.text("lei"),
        "country": own.text("invCountry"),
        "currency": holding.currency,
        FILED_VALUE: value,
    }
    local = holding.sign * abs(units.local_value(holding))
    if holding.repo or holding.asset == "RA":
        return row | _repo(holding, units, local)
    if _is_money(holding):
        return row | {"sector": "Cash"} | _cash(value, local)
    if holding.debt or (own.text("units") == "PA" and holding.asset not in ("EC", "EP")):
        return row | _debt(holding, units, local)
    return row | _shares(holding, local)


def _cash(dollars: float, local: float) -> Row:
    """Cash in the holding's own currency, or in dollars if the filing has no exchange rate for it."""
    if math.isnan(dollars):
        return left_out("cash", "it has no value")
    if math.isnan(local):
        return {"type": "cash", "notional": dollars, "currency": "USD"}
    return {"type": "cash", "notional": local}


def _is_money(holding: Holding) -> bool:
    """Whether it is a money fund. Those are filed as short-term vehicles, or as shares in a fund."""
    if holding.debt.day("maturityDt") and holding.own.text("units") != "NS":
        return False
    is_fund = holding.issuer in ("RF", "PF") or holding.asset == "OTHER"
    at_a_dollar = math.isclose(abs(holding.value), abs(holding.own.number("balance")), rel_tol=2e-3)
    named = says(holding.words, "money_fund") and (at_a_dollar or says(holding.words, "money market"))
    # The tickers of US money funds end in XX.
    ticker = re.fullmatch("[A-Z]{3}XX", holding.own.text("ticker@value"))
    return holding.asset == "STIV" or named or (is_fund and bool(at_a_dollar or ticker))


def _repo(holding: Holding, units: FilingUnits, local: float) -> Row:
    """A repo as cash. On this form a repurchase agreement lends cash, and a reverse one borrows it."""
    kind = holding.repo.text("transCat") or holding.words
    sign = -1 if says(kind, "reverse") or holding.sign < 0 else 1
    value = sign * abs(holding.value)
    row: Row = _cash(value, sign * abs(local)) | {
        FILED_VALUE: value,
        "name": "Repo" if sign > 0 else "Reverse repo",
    }
    maturity = holding.repo.day("maturityDt") or holding.debt.day("maturityDt") or units.as_of
    if _OVERNIGHT < (days := (maturity - units.as_of).days) <= _LONGEST_REPO and "notional" in row:
        rate = holding.repo.number("repurchaseRt") * units.coupon_scale
        interest = abs(rate) / 100 * days / 360 if abs(rate) < 50 else 0.0
        return row | {"maturity": maturity, "notional": row["notional"] * (1 + interest)}
    return row


def _shares(holding: Holding, local: float) -> Row:
    own = holding.own
    quantity = holding.sign * abs(own.number("balance"))
    ticker = own.text("ticker@value", "cusip", "isin@value")
    is_fund = holding.issuer in ("RF", "PF")
    kind = "fund" if is_fund else RULES["assets"].get(holding.asset, "other holding").lower()
    if not (ticker and abs(quantity) > 0 and (is_fund or holding.asset in ("EC", "EP"))):
        return left_out(kind, "nothing tells how it moves", quantity=quantity)
    row = {"type": "equity", "ticker": ticker, "quantity": quantity, "price": local / quantity or math.nan}
    return row | {"sector": "Fund"} if is_fund else row


def _debt(holding: Holding, units: FilingUnits, local: float) -> Row:
    """The row of a debt holding: a bond of some kind if its terms allow, and otherwise a proxy."""
    debt, face = holding.debt, holding.sign * abs(holding.own.number("balance"))
    if not abs(holding.value) > 0:
        return left_out("debt with no value", "it has no value", notional=face)
    price = 100 * local / face if abs(face) > 0 else math.inf
    coupon, maturity = debt.number("annualizedRt") * units.coupon_scale, debt.day("maturityDt")
    row: Row = {"type": "bond", "notional": face, "price": price, "coupon": coupon, "maturity": maturity}
    kind = debt.text("couponKind").lower()
    floats = kind == "floating" or says(holding.words, "floats")
    if price < _PRICES[0] or price > _PRICES[1]:
        row |= {"notional": math.nan, "price": math.nan}
    if holding.asset in _SECURITISED:
        return _securitised(holding, units, row, local, floats)
    if debt.says_yes("isDefault") and not price > 90 and abs(row["notional"]) > 0:
        # A claim in default pays nothing until it is settled, whatever its maturity was.
        maturity = max(maturity or units.as_of, units.as_of + _DEFAULTED_FOR)
        return row | {"coupon": 0.0, "maturity": maturity, "rating": "D"}
    if holding.asset == "LON":
        return _proxy(row, units, local, "loan", "floating pool" if kind != "fixed" or floats else "pool")
    if holding.reference or debt.says_yes("isMandatoryConvrtbl"):
        if price > _HIGHEST_CONVERTIBLE or debt.says_yes("isMandatoryConvrtbl"):
            return left_out("convertible", "it moves as its shares do", notional=face)
        return _proxy(row, units, local, "convertible")
    years = units.years_to(maturity) if maturity else math.inf
    resets = kind in ("floating", "variable") and years > _LONGEST_RESET and holding.issuer != "MUN"
    if resets or years > 101 or says(holding.words, "perpetual"):
        return _proxy(
            row | {"average_life": _TO_A_CALL, "maturity": None}, units, local, "perpetual or hybrid"
        )
    if debt.says_yes("isPaidKind"):
        return _proxy(row, units, local, "debt that pays in kind")
    if -0.1 < years <= 0 and abs(price - 100) < 1:  # its redemption is on its way
        return {"type": "cash", "notional": local}
    if years <= 0 or math.isnan(row["notional"]) or (math.isnan(coupon) and kind != "none"):
        return _proxy(row, units, local, "debt with unclear terms", "floater" if floats else "bullet")
    row |= _coupon_terms(holding, kind, years, price, coupon)
    return row | _early_redemption(holding, units, row["maturity"]) if row["type"] in ("bond", "frn") else row


def _early_redemption(holding: Holding, units: FilingUnits, maturity: date) -> Row:
    """The call or the refunding date in a bond's title. The form has no field for either."""
    found = _CALL.search(holding.words)
    if not found:
        return {}
    month, day, year = map(int, found.group("month", "day", "year"))
    try:
        first = date(year if year > 99 else 2000 + year, month, day)
    except ValueError:
        return {}
    if found["refunded"]:
        return {"maturity": first} if units.as_of < first < maturity else {}
    return {"call_date": first, "call_price": float(found["price"] or 100)} if first < maturity else {}


def _coupon_terms(holding: Holding, kind: str, years: float, price: float, coupon: float) -> Row:
    """The cells that make a bond a linker, a bill, a zero or a floater, or none for a plain bond.

    Many filers call a coupon floating or variable while it is still fixed for years, as on banks' bonds. Such
    a bond would lose nearly all its duration as a floater, so a floater must also be short and near par.
    """
    if says(holding.words, "linker") and holding.issuer in ("UST", "NUSS"):
        return {"type": "linker", "index_ratio": 1.0, "coupon": coupon if coupon > 0 else 0.0}
    # Some file a discount as the rate of paper that has no coupon.
    if not coupon > 0 or (kind == "none" and years < 1.05) or says(holding.words, "bill"):
        is_bill = holding.issuer == "UST" and years < 1.05 and says(holding.words, "bills?")
        return {"type": "bill", "coupon": math.nan} if is_bill else {"coupon": 0.0}
    near_par = not abs(price - 100) > (3 if kind == "floating" else 0.25)
    short = years <= (_LONGEST_FLOATER if kind == "floating" else 2.05)
    demand_note = holding.issuer == "MUN" and abs(price - 100) < 0.01
    if says(holding.words, "floats") or (
        kind in ("floating", "variable") and (demand_note or (near_par and short))
    ):
        return {"type": "frn"}
    return {}


def _securitised(holding: Holding, units: FilingUnits, row: Row, local: float, floats: bool) -> Row:
    """A pool for an agency's fixed-rate paper, and else a proxy. The book later tells tranches from pools."""
    named = holding.issuer in ("USGA", "USGSE") or says(holding.words, "agency")
    is_agency = holding.asset == "ABS-MBS" and named and not says(holding.words, "risk_transfer")
    sector = {"sector": "Agency MBS"} if is_agency else {}
    if not row["price"] >= _LEAST_PRICE and holding.currency == "USD":
        reason = "it is a strip of interest or a residual, whose duration the filing does not give"
        return sector | left_out("mortgage strip or residual", reason, notional=row["notional"])
    is_tba = says(f"{holding.words} ; {holding.own.text('cusip')}", _TBA)
    live = row["maturity"] and row["maturity"] > units.as_of
    if (
        is_agency
        and not floats
        and row["coupon"] >= 0.2
        and row["price"] < _HIGHEST_POOL
        and (live or is_tba)
    ):
        # What the fund owes for a TBA is among its liabilities. Netting it makes the TBA a forward.
        owed = {"trade_price": row["price"], "sector": "Agency TBA"} if is_tba else {}
        kind = "agency_cmbs" if says(holding.words, "multifamily") else "mbs"
        return row | sector | owed | {"type": kind}
    life = {}
    if holding.asset == "ABS-O" and live:  # consumer loans are repaid in about half the legal life
        life = {"average_life": min(units.years_to(row["maturity"]) / 2, 4.0)}
    return sector | _proxy(
        row | life, units, local, "securitised debt", "floating pool" if floats else "pool"
    )


def _proxy(row: Row, units: FilingUnits, local: float, kind: str, model: str = "bullet") -> Row:
    """The row as a proxy, with an average life in place of a maturity that is past or missing."""
    if math.isnan(local):
        return left_out(kind, "the filing has no exchange rate for it", notional=row["notional"])
    maturity: date | None = row["maturity"]
    if not (maturity and 0 < units.years_to(maturity) < 50):
        overdue = maturity is not None and maturity <= units.as_of
        row = {"average_life": 1.0 if overdue else _TO_A_CALL} | row | {"maturity": None}
    # Where the coupon is not all that a position pays, its price implies no spread.
    price = math.nan if kind == "convertible" or not _LEAST_PRICE <= row["price"] <= 200 else row["price"]
    row = row | {"type": "proxy", "value": local, "price": price, "proxy_model": model}
    return as_proxy(row, kind, f"{kind} has no model")

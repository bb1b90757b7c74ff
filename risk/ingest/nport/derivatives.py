"""Turns a filing's derivatives into rows of a book.

A swap's title is often a string of codes that would be taken for terms. So each row is named after what it
is, and keeps the title in the tag `filed as`.
"""

import math
import re
from datetime import date, datetime

from risk.core.bundled import profile
from risk.ingest.nport.document import RULES, Fields, Holding, says
from risk.ingest.nport.rows import Row, as_proxy, left_out
from risk.ingest.nport.units import FilingUnits
from risk.pricing import FILED_VALUE, contract_code

_UNDERLYING = {"DIR": "rate", "DCR": "credit", "DFE": "FX", "DE": "equity", "DCO": "commodity"}
_KINDS = {"FWD": "forward", "FUT": "future", "SWP": "swap", "OPT": "option", "SWO": "option", "WAR": "option"}
_FORMS = ("fwdDeriv", "futrDeriv", "swapDeriv", "optionSwaptionWarrantDeriv", "othDeriv")
_START_AND_TENOR = re.compile(r"\b(\d\d/\d\d/\d\d)-(\d\d?)Y\b")
_TENOR = re.compile(r"\b(\d\d?) ?(?:Y|YRS?|YEARS?)\b", re.IGNORECASE)
_INDEX_MONTHS = re.compile(r"(?<!\d)0*(1|3|6|12)[ -]?M", re.IGNORECASE)
_CDS = profile("cds")
_SLACK = 7  # days by which a start and a tenor may miss the maturity


def derivative(holding: Holding, units: FilingUnits) -> Row:
    """The row of a holding that has a derivative's terms."""
    terms = holding.derivative
    form = terms.text(*(f"{each}@derivCat" for each in _FORMS)).upper()
    kind = f"{_UNDERLYING.get(holding.asset, 'other')} {_KINDS.get(form, 'derivative')}"
    row: Row | None = None
    if "curPur" in terms and "curSold" in terms:
        row = _fx_forward(terms)
    elif form == "FUT":
        row = _future(holding, units)
    elif form == "SWP" and holding.asset == "DCR":
        row = _cds(holding, units)
    elif form == "SWP" and holding.asset not in ("DFE", "DE", "DCO"):
        row = _swap(holding, units)
    elif form in ("SWO", "OPT") and holding.asset == "DIR":
        row = _swaption(holding, units)
    if row is None:
        sold = terms.text("writtenOrPur", "payOffProf").lower() in ("written", "short")
        notional = terms.number("notionalAmt")
        row = left_out(kind, notional=-abs(notional) if sold else notional, name=holding.own.text("title"))
    return {
        "sector": RULES["assets"].get(holding.asset, RULES["assets"]["DO"]),
        "currency": _currency(holding),
        "filed as": holding.own.text("title", "name"),
        FILED_VALUE: holding.value,
    } | row


def _currency(holding: Holding) -> str:
    """The currency of its notional. Some filers give dollars for the holding, as its value is in them."""
    return holding.underlying.currency("curCd") or holding.derivative.currency("curCd") or holding.currency


def _description(holding: Holding) -> str:
    legs = (holding.derivative.text(name) for name in ("otherRecDesc", "otherPmntDesc"))
    return " ; ".join([holding.own.text("title"), *legs, holding.reference.text("indexName", "issueTitle")])


def _fx_forward(terms: Fields) -> Row | None:
    bought = terms.currency("curPur"), abs(terms.number("amtCurPur"))
    sold = terms.currency("curSold"), -abs(terms.number("amtCurSold"))
    maturity = terms.day("settlementDt")
    if not (maturity and bought[1] > 0 > sold[1] and bought[0] != sold[0]):
        return None
    # The foreign leg comes first, so that results list the forward under the currency whose risk it is.
    own, other = (sold, bought) if bought[0] == "USD" else (bought, sold)
    return {
        "type": "fx_forward",
        "name": f"Buy {bought[0]}, sell {sold[0]}",
        "maturity": maturity,
        **dict(zip(("currency", "notional", "other_currency", "other_notional"), own + other, strict=True)),
    }


def _future(holding: Holding, units: FilingUnits) -> Row | None:
    """A known contract, or else a par swap of about the same duration, or None."""
    terms, currency = holding.derivative, _currency(holding)
    expiry, notional = terms.day("expDate"), terms.number("notionalAmt")
    balance = holding.own.number("balance")
    if holding.asset not in ("DIR", "DO", "OTHER") or not expiry or not abs(balance) > 0:
        return None
    sign = -1 if terms.text("payOffProf").lower() == "short" or balance < 0 else 1
    # Filers look up the name of the reference by its ticker, and sometimes find another's. So it comes last.
    texts = [
        holding.own.text("title"),
        holding.own.text("ticker@value"),
        holding.own.text("name"),
        *(
            holding.reference.text(key)
            for key in ("indexIdentifier", "ticker@value", "issueTitle", "indexName")
        ),
    ]
    for text in filter(None, texts):
        if found := contract_code(text, currency, expiry):
            ticker, face = found
            # A future is settled daily, so the gain that is filed as its value is already in the fund's cash.
            row = {"type": "future", "ticker": ticker, "name": ticker, FILED_VALUE: 0.0}
            return row | {"quantity": sign * _contracts(balance, notional, face)}
    for each in RULES["future"]:
        if each["currency"] == currency and says(" ; ".join(texts), each["words"]):
            size = sign * _contracts(balance, notional, each["face"]) * each["face"]
            start = expiry if each.get("short_rate") and expiry > units.as_of else units.as_of
            row = _sided(size) | {"type": "swap", "name": "Stand-in for a listed contract", FILED_VALUE: 0.0}
            row |= {"start": start, "maturity": f"{each['months']}M"}
            return as_proxy(row, "future", "futures with no model are swaps at par")
    return None


def _contracts(balance: float, notional: float, face: float) -> float:
    """The number of contracts. A few filers give their face amount as the balance."""
    is_face = abs(balance) >= face and not abs(notional) > 5 * abs(balance)
    return abs(balance) / face if is_face else abs(balance)


def _sided(size: float) -> Row:
    return {"notional": abs(size), "side": "receive" if size > 0 else "pay"}


def _fixed_leg(terms: Fields) -> tuple[int, float]:
    """The fixed leg's sign and its rate as filed. The sign is 1 if received, -1 if paid and 0 if unclear."""
    rates = {
        sign: terms.number(f"{leg}@fixedRt") for sign, leg in ((1, "fixedRecDesc"), (-1, "fixedPmntDesc"))
    }
    rates = {sign: rate for sign, rate in rates.items() if not math.isnan(rate)}
    if len(rates) == 2:  # an empty leg may be filed as fixed at 0
        rates = {sign: rate for sign, rate in rates.items() if rate}
    return next(iter(rates.items())) if len(rates) == 1 else (0, math.nan)


def _notional(holding: Holding) -> float:
    amounts = (
        holding.underlying.number("notionalAmt"),
        holding.derivative.number("notionalAmt", "principalAmt"),
        holding.own.number("balance"),
    )
    return next((abs(amount) for amount in amounts if abs(amount) > 1), math.nan)


def _swap(holding: Holding, units: FilingUnits) -> Row | None:
    terms, currency, notional = holding.derivative, _currency(holding), _notional(holding)
    (sign, rate), maturity = _fixed_leg(terms), terms.day("terminationDt")
    floating = "floatingPmntDesc" if sign > 0 else "floatingRecDesc"
    index = f"{terms.text(f'{floating}@floatingRtIndex')} ; {_description(holding)}"
    legs = {terms.currency(key) for key in terms if key.endswith("Desc@curCd")}
    if not (sign and maturity and notional > 0) or len(legs) > 1:
        return None
    if says(index, "total_return") or says(index, "year_on_year"):
        return None
    coupon = rate * units.swap_scale
    row: Row = _sided(sign * notional) | {"coupon": coupon, "maturity": maturity}
    row["name"] = f"{row['side'].title()} {currency} {coupon:g}% to {maturity}"
    if says(index, "inflation"):
        # Calibration then puts what has accrued so far into the fixed rate.
        return row | {"type": "inflation_swap", "start": units.as_of}
    return row | {"type": "swap", "start": _start(holding, maturity), "index": _index(index, terms, currency)}


def _start(holding: Holding, maturity: date) -> date | None:
    """A swap's start date, which the form does not ask for. Some titles give it with the tenor."""
    if found := _START_AND_TENOR.search(holding.words):
        try:
            start = datetime.strptime(found[1], "%m/%d/%y").date()
        except ValueError:
            return None
        if abs((maturity - start).days - 365.25 * int(found[2])) <= _SLACK:
            return start
    return None


def _index(text: str, terms: Fields, currency: str) -> str:
    """The term index that the words name, with its tenor. It is "" for the overnight rate."""
    for name, index in RULES["indices"].items():
        if index["currency"] == currency and says(text, index["words"]):
            named, tenor = _INDEX_MONTHS.search(text), terms.text("rtResetTenor@rateTenorUnit")
            return f"{name} {named[1] if named else tenor if tenor in ('1', '3', '6', '12') else 6}M"
    return ""


def _swaption(holding: Holding, units: FilingUnits) -> Row | None:
    """A swaption's row. A put pays fixed, as a put on a bond gains when rates rise.

    The side is not taken from the swap's legs, which filers often give in a way that contradicts its value.
    """
    terms, swap, text = holding.derivative, holding.underlying, _description(holding)
    expiry, notional, right = terms.day("expDt"), _notional(holding), terms.text("putOrCall").lower()
    is_swaption = "swapDeriv@derivCat" in swap or says(text, "swaptions?")
    tenors = _TENOR.findall(text)
    maturity = swap.day("terminationDt")
    if not (is_swaption and expiry and notional > 0 and right in ("put", "call")):
        return None
    end = maturity if maturity and (maturity - expiry).days > 31 else tenors and f"{tenors[-1]}Y"
    strike = swap.number("fixedRecDesc@fixedRt", "fixedPmntDesc@fixedRt") * units.swap_scale
    if not abs(strike) > 0:
        strike = terms.number("exercisePrice")
        strike *= 100 if abs(strike) < 0.1 else 1
    if not end or not abs(strike) < 30:
        return None
    pays = says(text, "payer") or (right == "put" and not says(text, "receiver"))
    written = terms.text("writtenOrPur").lower() == "written" or holding.own.number("balance") < 0
    return {
        "type": "swaption",
        "name": f"{'Payer' if pays else 'Receiver'} {_currency(holding)} {strike:g}% expiring {expiry}",
        "notional": -notional if written else notional,
        "side": "pay" if pays else "receive",
        "coupon": strike,
        "expiry": expiry,
        "maturity": end,
        FILED_VALUE: -abs(holding.value) if written else abs(holding.value),
    }


def _cds(holding: Holding, units: FilingUnits) -> Row | None:
    """A credit default swap's row. The side is in its words, or else the seller receives the coupon."""
    terms, reference, notional = holding.derivative, holding.reference, _notional(holding)
    (sign, rate), maturity, text = _fixed_leg(terms), terms.day("terminationDt"), _description(holding)
    sides = {side for side, key in ((1, "sells"), (-1, "buys")) if re.search(_CDS[key], text.lower())}
    sign = sides.pop() if len(sides) == 1 else -1 if rate < 0 else sign
    if not (sign and maturity and notional > 0) or re.search(_CDS["not_plain"], text.lower()):
        return None
    name = reference.text("indexName", "issuerName", "issueTitle") or holding.own.text("title")
    is_index = says(f"{name} ; {text}", rf"\w*({_CDS['family']})\w*")
    if is_index and not says(name, rf"\w*({_CDS['family']})\w*"):
        name = text
    in_dollars = _currency(holding) == "USD"
    value = holding.value if in_dollars else units.local_value(holding)
    if not in_dollars and holding.currency != _currency(holding):
        value = math.nan
    return {
        "type": "cds",
        "name": name,
        "issuer": "" if is_index else name,
        "notional": sign * notional,
        # Standard coupons run from 25 to 1,000 bp, so each unit is plain from the figure.
        "coupon": 100 * abs(rate) if abs(rate) <= 0.1 else abs(rate) / 100 if abs(rate) >= 20 else abs(rate),
        "maturity": maturity,
        "price": 100 + 100 * value / (sign * notional),
    }

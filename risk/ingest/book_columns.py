"""Which column of a holdings file is which: synonyms, the user's mapping, and columns that look misnamed."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from risk.core.errors import InputError, listing, unknown
from risk.dates.daycounts import find_day_count
from risk.pricing.columns import COLUMNS, DATE_COLUMNS, NUMBER_COLUMNS
from risk.tables import Table, words
from risk.tables.cells import has_value, spaced

CURRENCIES = "usd|eur|gbp|jpy|chf|cad|aud|nzd|sek|nok|dkk|cny|hkd|sgd"

# Each role's spellings after its own name, best first. Roles that are not book columns help to read them.
_SYNONYMS = {
    "id": "position id, trade id, deal id, ref, reference, security id, cusip, isin, sedol, identifier, "
    "figi, instrument id, bond id, wkn, cusip number, isin code",
    "type": "instrument type, security type, sec type, product type, asset type, product, "
    "investment type, asset class, asset category, security class, instrument class, kind, typ, gattung",
    "notional": "par value, par, par amount, par held, current face, current face value, current par, "
    "face value, face, face amount, nominal, nominal value, nominal amount, notional amount, principal, "
    "principal amount, nennwert, nominale, nominalwert, current notional, notional value, original face",
    "size": "shares par, par shares, shares par value, par value shares, shares or principal amount, "
    "quantity par, quantity nominal, nominal quantity, shares principal, quantity face, position, "
    "position size, size, amount, holding, holdings, balance, bestand",
    "quantity": "qty, shares, shares held, number of shares, no of shares, units, contracts, lots, "
    "stuck, anzahl",
    "maturity": "maturity date, mat date, maturity dt, mat, mty, matures, final maturity, "
    "stated maturity, redemption date, end date, termination date, due date, falligkeit, endfalligkeit, "
    "echeance, vencimiento, scadenza, years to maturity, time to maturity, tenor, term",
    "coupon": "coupon rate, cpn, cpn rate, fixed rate, strike, strike rate, annual coupon, "
    "interest rate, rate, kupon, zinssatz, cupon, cedola, taux",
    "frequency": "freq, coupon frequency, coupon freq, cpn freq, cpn frequency, payment frequency, "
    "pay freq, pay frequency, interest frequency, fixed frequency, fixed freq, fixed leg frequency, "
    " payments per year, coupons per year",
    "day_count": "day count convention, day count basis, dcc, day basis, accrual basis, day cnt, "
    "day cnt des, fixed day count, fixed leg day count, fixed dc, fixed dcc, interest basis, zinsmethode",
    "start": "start date, dated date, accrual date, accrual start, accrual start date, "
    "interest accrual date, effective date, effective",
    "expiry": "expiry date, expiration, expiration date, option expiry, exercise date, delivery date",
    "first_coupon": "first coupon date, first cpn dt, first payment date, first interest payment date",
    "side": "pay receive, pay rec, pay or receive, payer receiver, p r, direction, long short, l s, "
    "buy sell, b s, long or short, position side, position type, payoff profile, pay leg, receive leg, "
    "pay leg type, fixed leg, fixed leg direction, short, is short, short flag",
    "vol": "volatility, implied vol, implied volatility, normal vol",
    "price": "clean price, price clean, clean px, market price, mkt price, px, px last, mid price, "
    "px mid, last price, current price, close price, closing price, local price, bid price, mark, kurs, "
    "mark price, px close, cours, prix, precio",
    "spread": "z spread, zspread, z sprd, oas, credit spread",
    "margin": "quoted margin, floating spread, float spread, floater spread, reset margin",
    "index_ratio": "inflation factor, index factor, inflation index ratio, cpi ratio",
    "ticker": "symbol, ticker symbol, contract",
    "currency": "local currency, market currency, security currency, denomination, ccy, cur, curr, "
    "crncy, currency primary, currency code, ccy code, wahrung, devise, divisa, moneda",
    "curve": "discount curve, curve name, pricing curve",
    "amortisation": "amortization",
    "factor": "pool factor, current factor, principal factor, sink factor",
    "inflation": "inflation compensation, inflation accretion",
    "market_value": "mv, mkt value, market val, mkt val, fair value, value, marktwert, kurswert, "
    "market value base, base market value, current value, position value",
    "as_of": "as of date, as at, as at date, holdings date, holding date, position date, portfolio date, "
    "valuation date, report date, business date, cob date, stichtag, date",
    "description": "name, security name, security description, security, instrument, instrument name, "
    "holding name, issue name, security des, long name, issuer, issuer name, bezeichnung, sector, sub type",
    "feature": "coupon type, cpn typ, rate type, maturity type, mty typ, redemption type, callable, "
    "is callable, callable flag, putable, puttable, convertible, perpetual, sinkable, inflation linked, "
    "index linked, tips, is tips, floater, floating, is floater",
    "call": "call date, next call date, first call date, nxt call dt, next call, put date, next put date",
    "status": "trade status, deal status",
}
ROLES = tuple(dict.fromkeys((*COLUMNS, *_SYNONYMS)))
_SPELLINGS = {
    spelling.replace(" ", "").replace("_", ""): (role, rank)
    for role in ROLES
    for rank, spelling in enumerate([role, *filter(None, _SYNONYMS.get(role, "").split(", "))])
}
_SCALES = {
    1e3: "000s?|k|thousands?|tsd",
    1e6: "m|mm|mn|mln|mio|millions?",
    1e9: "bn|billions?",
}
_QUALIFIER = re.compile(
    rf"(?: (?:in|%|pct|percent|bps?|basis points|local|lcy|years?|yrs?|months|per 100|32nds|s|p a|yyyy mm dd|"
    rf"dd mm yyyy|mm dd yyyy|{CURRENCIES}|{'|'.join(_SCALES.values())}))+$"
)
_TELLTALES = {
    "notional": r"notional|face|nominal",
    "coupon": r"coupon|cpn|strike",
    "maturity": r"maturity",
    "frequency": r"freq\w*",
    "day_count": r"day ?count",
    "price": r"price|px",
    "spread": r"spread|sprd|oas",
    "margin": r"margin",
    "currency": r"currency|ccy",
    "expiry": r"expiry|expiration",
    "vol": r"vol|volatility",
    "amortisation": r"amorti[sz]\w+|sink\w*",
}
_HARMLESS = re.compile(
    r"\b(bucket|band|range|group|source|duration|dur|dv01|change|chg|cost|purchase|book|avg|average|issue|"
    r"call|"
    r"put|target|prior|previous|base|reporting|fund|yield|accrued|next|last|income|limit|weight|dirty|full|"
    r"ask|"
    r"offer|trade|entry|initial|variation|outstanding|per \d+)\b|price date"
)
_DIRECTIONS = {"long", "short", "buy", "sell", "pay", "receive", "l", "s", "b"}
_DIRECTIONS |= {"bot", "sld", "bought", "sold", "payer", "receiver", "rec"}


@dataclass(frozen=True)
class Column:
    """A column with a role. `rank` is 0 for the role's own name or a mapped one; `units` is like "% usd"."""

    at: int
    label: str
    rank: int
    units: str

    @property
    def scale(self) -> float:
        """What the header says that amounts are multiples of."""
        return next(
            (size for size, names in _SCALES.items() if re.search(rf"\b({names})\b", self.units)), 1.0
        )


Roles = dict[str, list[Column]]


@lru_cache(maxsize=2048)
def role_of(label: str) -> tuple[str, int, str] | None:
    """A header's role, how usual a spelling it is, and its units."""
    text = words(label[:100].replace("£", " gbp ").replace("€", " eur "))
    text = f"{text[2:]} %" if text.startswith("% ") and "coupon" in text else text
    for stem in (text, _QUALIFIER.sub("", text)):
        if found := _SPELLINGS.get(stem.replace(" ", "")):
            return *found, text[len(stem) :].strip()
    parts = [_SPELLINGS.get(words(part).replace(" ", ""), ("",))[0] for part in label[:100].split("/")]
    return ("size", 1, "") if set(parts) <= {"notional", "size", "quantity"} else None


def checked_mapping(columns: Mapping[str, str | None] | None) -> dict[str, str | None]:
    """The user's mapping, given either way round, as header words to role, or to None for a tag."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns is {columns!r}. Give a mapping such as {{'Nominal held': 'notional'}}.")
    mapping: dict[str, str | None] = {}
    for label, role in (columns or {}).items():
        if role in (None, "tag") or role in ROLES:
            mapping[words(label)] = None if role == "tag" else role
        elif label in ROLES:
            mapping[words(role)] = label
        else:
            raise unknown("book column", role, [*COLUMNS, "tag"])
    return mapping


def find_roles(table: Table, mapping: dict[str, str | None]) -> Roles:
    """The columns of each role that hold anything, best first."""
    names = [words(label) for label in table.header]
    if absent := [label for label in mapping if label not in names]:
        raise InputError(f"{table.place}: {unknown('column', absent[0], filter(None, table.header))}")
    roles: Roles = defaultdict(list)
    for at, (label, name) in enumerate(zip(table.header, names, strict=True)):
        found = role_of(label)
        if name in mapping:
            units = _QUALIFIER.search(name)
            found = (role, -1, units[0].strip() if units else "") if (role := mapping[name]) else None
        elif found and found[1] and found[0] == "size":
            found = _by_values(table, at, found[0]), *found[1:]
        if found and (table.columns[at].filled.any() if found[0] == "ticker" else table.columns[at].has_any):
            roles[found[0]].append(Column(at, label, *found[1:]))
    for role, found_columns in roles.items():
        mapped = [replace(column, rank=0) for column in found_columns if column.rank < 0]
        found_columns[:] = sorted(mapped or found_columns, key=_preference)
        first, *others = found_columns
        twins = [column for column in others if _preference(column) == _preference(first)]
        if role in (*COLUMNS, "size") and any(
            not table.text(c.at).equals(table.text(first.at)) for c in twins
        ):
            raise InputError(
                f"{table.place}: {first.label!r} and {twins[0].label!r} both give the {role}, and differ. "
                f"Remove one, or keep it as a tag with columns={{{twins[0].label!r}: 'tag'}}."
            )
    if {"type", "ticker", "quantity", "price"} <= set(roles) and "notional" not in roles:
        accounts = {cell.lower() for cell in _some_values(table, roles["type"][0].at)}
        if accounts <= {"cash", "margin"} and "type" not in mapping.values():  # a broker's kinds of account
            del roles["type"]
    if not {"notional", "size", "quantity", "market_value"} & set(roles):
        refuse_misnamed(table, roles, mapping)
        names = [label[:40] for label in table.header if label]
        raise InputError(
            f"{table.place} has no notional or quantity among its columns ({listing(names)}), "
            "so it is not a book of positions. If one of them is the amount, give columns={its name: "
            "'notional'}."
        )
    return dict(roles)


def _by_values(table: Table, at: int, role: str) -> str:
    """Under "Holdings" or "Position" stand sizes, or names, or long and short."""
    sample = {cell.lower() for cell in _some_values(table, at)}
    if 2 * sum(bool(re.match("[a-z]{4}|[a-z]+$|[a-z. ]{5}", cell)) for cell in sample) <= len(sample):
        return role
    return "side" if sample <= _DIRECTIONS else "description"


def _preference(column: Column) -> tuple[bool, bool, bool, int]:
    """A position's own currency comes before a reporting currency, and a date before the years to it."""
    own = re.search(r"\b(local|lcy|market currency|security currency)\b", words(column.label))
    converted = re.search(CURRENCIES, column.units)
    return not own, bool(converted), bool(re.search("y(ea)?r|month", column.units)), column.rank


def refuse_misnamed(table: Table, roles: Roles, mapping: dict[str, str | None]) -> None:
    """A column that seems to hold a term which the book otherwise lacks must not become a mere tag."""
    used = {column.at for columns in roles.values() for column in columns}
    for at, label in enumerate(table.header):
        name = words(label)
        if at in used or name in mapping or name == "type" or not table.columns[at].has_any:
            continue
        sample = {str(cell).lower() for cell in _some_values(table, at)}
        role, misspelt = _resembles(name, sample)
        if role in roles and not (
            misspelt and (table.has_value(at) & ~table.has_value(roles[role][0].at)).any()
        ):
            continue
        if role:
            raise InputError(
                f"{table.place}: the column {label!r} looks like {role}, which changes the figures. Rename "
                "it, or "
                f"say what it is with columns={{{label!r}: {role!r}}} or columns={{{label!r}: 'tag'}}.",
                "columns",
                [{label: role}, {label: "tag"}],
            )


def _some_values(table: Table, at: int) -> list[str]:
    cells = table.cells(at)
    rows = np.flatnonzero(cells.filled)
    texts = cells.take(rows[spaced(len(rows), 3000)]).text.unique()[:100]
    return texts.filter(has_value(texts)).to_pylist()


def _resembles(name: str, sample: set[str]) -> tuple[str, bool]:
    """The book column that a header or its values suggest, and whether the header is a misspelling of it."""
    figures = 2 * sum(bool(re.match(r"[-+($€£. ]*\d", cell)) for cell in sample) >= len(sample)
    fitting = [c for c in COLUMNS if c != "id" and (figures or c not in NUMBER_COLUMNS or c == "frequency")]
    if not any(re.search(r"^\d|\d\d", cell) for cell in sample):
        fitting = [role for role in fitting if role not in DATE_COLUMNS]
    stem = _QUALIFIER.sub("", name).replace(" ", "")
    spellings = {
        s: role for s, (role, rank) in _SPELLINGS.items() if role in fitting and (not rank or len(s) > 7)
    }
    close = difflib.get_close_matches(stem, spellings, 1, 0.8) or [
        s for s in spellings if sorted(s) == sorted(stem)
    ]
    if close and abs(len(close[0]) - len(stem)) <= 1 and not _HARMLESS.search(name):
        return spellings[close[0]], True
    for role, telltale in _TELLTALES.items():
        if role in fitting and re.search(rf"\b({telltale})\b", name) and not _HARMLESS.search(name):
            return role, False
    shorts = sample & {"short", "sell", "sold", "sld", "pay", "payer"}
    if sample <= _DIRECTIONS and shorts and not _HARMLESS.search(name.replace("trade", "")):
        return "side", False
    if all(re.fullmatch(CURRENCIES, cell) for cell in sample) and not _HARMLESS.search(name):
        return "currency", False
    if all("/" in cell and find_day_count(cell) is not None for cell in sample):
        return "day_count", False
    return "", False

"""Quotes under the Open Source Risk Engine's keys, such as `SWAPTION/RATE_NVOL/USD/1Y/10Y/ATM`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice, listing
from risk.ingest.vols.blocks import NORMAL, Block
from risk.market.tenors import find_tenor, parse_tenor
from risk.market.volatility.quotes import OFFSET, STRIKE, Quote
from risk.tables import Table
from risk.tables.cells import matches

_ANY_KEY = r"^(SWAPTION|CAPFLOOR)/"
_LENGTH, _NUMBER = r"\d+[DWMY](?:\d+M)?", r"[-+]?\d*\.?\d+(?:E[-+]?\d+)?"
_HEAD = r"/(?:RATE_(?P<model>N|S?LN)VOL|(?P<shift>SHIFT))/(?P<currency>[A-Z]{3})(?:/(?P<series>\D[^/]*))?"
_SWAPTION = re.compile(
    rf"SWAPTION{_HEAD}(?:/(?P<expiry>{_LENGTH}))?/(?P<tenor>{_LENGTH})(?:/ATM|/SMILE/(?P<strike>{_NUMBER}))?(?:/[PR])?"
)
_CAP = re.compile(
    rf"CAPFLOOR{_HEAD}(?:/(?P<expiry>{_LENGTH}))?/(?P<tenor>{_LENGTH})"
    rf"(?:/(?P<atm>[01])/(?P<relative>[01])/(?P<strike>{_NUMBER}))?(?:/[CF])?"
)


def keyed_block(sheet: Table, series: str | None) -> Block | None:
    """The swaption and cap volatilities among a sheet's keys, or None if it has no such key.

    A line holds a date, a key and a value in decimals. Other keys, such as those of curves, are passed over.
    """
    marks = (matches(column.text, _ANY_KEY) for column in sheet.columns[:3]) if len(sheet.columns) < 6 else ()
    at, marked = next(((at, rows) for at, rows in enumerate(marks) if rows.any()), (0, None))
    if marked is None or at + 1 == len(sheet.columns):
        return None
    table = sheet.take(marked & ~matches(sheet.columns[at].text, r"^\w+/PRICE/"))
    table = replace(table, above=[])
    codes, keys = pd.factorize(table.text(at))
    found = [_SWAPTION.fullmatch(key.upper()) or _CAP.fullmatch(key.upper()) for key in keys]
    parts = []
    for code, match in enumerate(found):
        if not (match and (match["shift"] or match["expiry"])):
            raise InputError(
                f"{table.where(int(np.argmax(codes == code)))}: {keys[code][:60]!r} is no volatility's key. "
                "Write one like SWAPTION/RATE_NVOL/USD/1Y/10Y/ATM, or take the line out."
            )
        parts.append(match)
    values = table.numbers([at + 1])[:, 0]
    days = table.dates([at - 1])[:, 0] if at else np.full(len(table), np.datetime64("NaT", "D"))
    is_quote = np.array([not key["shift"] for key in parts], dtype=bool)
    rows = np.flatnonzero((is_quote & _of_series(parts, series, table.place))[codes])
    if not len(rows):
        raise InputError(f"{sheet.place} has swaption or cap keys, but none of a volatility. Check the file.")
    shifts = _shifts(parts, codes, days, values)[rows]
    if np.isnan(shifts).any():
        row = rows[np.isnan(shifts).argmax()]
        raise InputError(
            f"{table.where(row)}: {keys[codes[row]]} is shifted, but no SHIFT line up to its date gives its "
            f"shift. Add one for {parts[codes[row]]['tenor']}."
        )
    # One key under two shifts is two quotes, as their volatilities cannot be compared.
    places, distinct = pd.factorize(pd.MultiIndex.from_arrays([codes[rows], shifts]))
    quotes = [_quote(parts[code], shift) for code, shift in distinct]
    return Block.of_records(
        table, rows, days[rows], quotes, places, values[rows], model=NORMAL, unit="decimal"
    )


def _of_series(keys: list[re.Match[str]], series: str | None, place: str) -> Mask:
    """Mark the keys to read. Where a currency has surfaces on several indices, `series` chooses one."""
    names: dict[tuple[object, str], set[str]] = {}
    for key in keys:
        if not key["shift"]:
            names.setdefault((key.re, key["currency"]), set()).add(key["series"] or key["currency"])
    rivals = {group: sorted(own) for group, own in names.items() if len(own) > 1}
    choices = sorted({name for own in rivals.values() for name in own})
    if rivals and series is None:
        raise InputError(
            f"{place} has several surfaces in one currency: {listing(choices)}.", "series", choices
        )
    chosen = check_choice("series", str(series).upper(), choices) if rivals else ""
    return np.array(
        [
            (key.re, key["currency"]) not in rivals or (key["series"] or key["currency"]) == chosen
            for key in keys
        ],
        dtype=bool,
    )


def _shifts(keys: list[re.Match[str]], codes: Ints, days: Floats, values: Floats) -> Floats:
    """Each line's shift in percent: 0 if its quote is not shifted, and NaN if no SHIFT line gives one.

    A quote takes the latest shift of its own tenor, up to its own date. A tenor without one takes the shift
    of its surface's other tenors, if they all agree.
    """
    described = pd.DataFrame(
        {
            "surface": [f"{key.re is _CAP} {key['currency']}" for key in keys],
            "tenor": [str(find_tenor(key["tenor"])) for key in keys],
            "role": [key["shift"] or key["model"] for key in keys],
        }
    )
    lines = described.iloc[codes].assign(day=days.view(np.int64), shift=np.round(100 * values, 8))
    lines = lines.reset_index(drop=True).sort_values("day", kind="stable")
    given, shifted = lines[lines["role"] == "SHIFT"].dropna(), lines[lines["role"] == "SLN"]
    by_day = given.groupby(["day", "surface"])["shift"]
    agreed = by_day.last().where(by_day.nunique() == 1).reset_index()
    wanted = shifted.drop(columns="shift")
    own = pd.merge_asof(wanted, given, on="day", by=["surface", "tenor"])["shift"]
    shifts = np.zeros(len(codes))
    shifts[shifted.index] = own.fillna(pd.merge_asof(wanted, agreed, on="day", by="surface")["shift"])
    return shifts


def _quote(key: re.Match[str], shift: float) -> Quote:
    is_cap, strike = key.re is _CAP, 100 * float(key["strike"] or 0)
    expiry, tenor = (str(parse_tenor(key[name])) for name in ("expiry", "tenor"))
    quote = Quote(key["currency"], expiry, tenor, is_cap=is_cap, is_black=key["model"] != "N", shift=shift)
    if is_cap and key["relative"] == "0" and key["atm"] == "0":
        return quote._replace(point=STRIKE, strike=round(strike, 8))
    return quote._replace(point=OFFSET, strike=round(strike, 8)) if strike else quote

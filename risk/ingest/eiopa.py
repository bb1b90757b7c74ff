"""EIOPA's monthly workbook of risk-free rates, with countries across and maturities down."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.bundled import profile
from risk.core.errors import InputError, unknown
from risk.core.limits import TENORS
from risk.ingest.curve_meaning import Meaning
from risk.ingest.curve_tables import CurveOptions, CurveTable
from risk.ingest.units import PERCENT_PER
from risk.tables import ReadOptions, Table
from risk.tables.sources import choose_sheet

# Such as EUR_30_06_2026_SWP_LLP_20_EXT_40_UFR_3.30. The period runs from the LLP to the convergence point.
_CODE = re.compile(
    r"(?P<country>[A-Z]{2,3})_(?P<day>\d\d?)_(?P<month>\d\d?)_(?P<year>\d{4})_\w+?"
    r"_LLP_(?P<llp>\d{1,3})_EXT_(?P<period>\d{1,3})_UFR_(?P<ufr>\d+(?:\.\d+)?)"
)
_CODES_WITHIN = 6  # rows


def eiopa_curve(sheets: list[Table], options: ReadOptions, wanted: CurveOptions) -> CurveTable | None:
    """Read one country's curve, or return None if the file is not EIOPA's.

    By default it is the euro's curve on the first sheet of rates, which has no volatility adjustment.
    """
    chosen = sheets if options.sheet is None else [choose_sheet(sheets, options.sheet)]
    for sheet in chosen:
        for names, cells in pairwise(sheet.rows(slice(0, _CODES_WITHIN))):
            codes = {at: code for at, cell in enumerate(cells) if (code := _CODE.fullmatch(cell))}
            if codes:
                return _curve(sheet, {names[at]: (at, code) for at, code in codes.items()}, wanted)
    return None


def _curve(sheet: Table, countries: dict[str, tuple[int, re.Match[str]]], wanted: CurveOptions) -> CurveTable:
    """The wanted curve. `countries` has each one's column, and the code under its name."""
    listed = profile("curves")["eiopa"]
    known = dict.fromkeys(listed["euro_area"], "EUR") | listed["currencies"]
    currencies = {name: known.get(code["country"], "") for name, (_, code) in countries.items()}
    name = _country(currencies, wanted, sheet.place)
    column, code = countries[name]
    try:
        day = pd.Timestamp(year=int(code["year"]), month=int(code["month"]), day=int(code["day"]))
    except ValueError:
        raise InputError(
            f"{sheet.place}: the code {code[0]} has no valid date. Write it as day, month and year."
        ) from None
    maturities = min(at for at, _ in countries.values()) - 1
    years, rates = _annual_rates(sheet, maturities, column, wanted.unit)
    yields = pd.DataFrame([100 * np.log1p(rates)], pd.DatetimeIndex([day]), [f"{n:g}Y" for n in years])
    llp = int(code["llp"])
    note = (
        f"{sheet.place}: the annual zero rates of {name} were made continuous. EIOPA extrapolated them "
        f"by smith-wilson ufr={float(code['ufr']):g} llp={llp} convergence={llp + int(code['period'])}."
    )
    meaning = Meaning(quote="zero", kind="nominal", currency=currencies[name])
    return CurveTable(yields, meaning, sheet.place, sheet.sheet, [note])


def _country(currencies: dict[str, str], wanted: CurveOptions, place: str) -> str:
    """The country named in `series`, or else the first in the wanted currency."""
    if wanted.series:
        names = [name for name in currencies if name.lower() == wanted.series.lower()]
        if not names:
            raise unknown("country", wanted.series, currencies).within(place)
    else:
        names = [name for name, currency in currencies.items() if currency == (wanted.currency or "EUR")]
        if not names:
            cause = f"{place} has no curve in {wanted.currency or 'EUR'}."
            raise InputError(cause, "series", list(currencies), purpose="To choose a country")
    return names[0]


def _annual_rates(sheet: Table, maturities: int, column: int, unit: str | None) -> tuple[Floats, Floats]:
    """The maturities in years, and a column's annually compounded rates as decimals."""
    labels = sheet.text(maturities) if maturities >= 0 else sheet.blank()
    numbered = labels.str.fullmatch(r"\d+([.,]0+)?", na=False).to_numpy(bool)
    if not numbered.any():
        raise InputError(f"{sheet.place} has no maturities. Put them in years, left of the first country.")
    # Parameters such as the UFR stand above the first maturity. From there on, every figure is a rate.
    rows = sheet.has_value(column) & np.logical_or.accumulate(numbered)
    if (unlabelled := rows & ~numbered).any():
        place = sheet.where(int(unlabelled.argmax()))
        raise InputError(f"{place} has a rate but no maturity. Give it in whole years, such as 20.")
    body = sheet.take(rows)
    TENORS.check(len(body), sheet.place)
    parsed = body.parse([maturities, column], body.decimal_mark([column], small=[column]))
    years, written = parsed.values.T
    rates = written * np.where(parsed.percent[:, 1], 1, PERCENT_PER[unit or "decimal"]) / 100
    if (too_large := np.abs(rates) >= 1).any():
        row = int(too_large.argmax())
        cause = f"{body.where(row)}: the rate {written[row]:g} would be {100 * rates[row]:,.0f}%."
        raise InputError(cause, "unit", ("percent", "bp"), purpose="If the rates are not decimals")
    return years, rates

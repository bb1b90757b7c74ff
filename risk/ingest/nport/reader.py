"""A filing as a book: a row for each holding, and cash for the rest of the fund's net assets."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.ingest.nport.derivatives import derivative
from risk.ingest.nport.document import Document, Fields, Holding, parse
from risk.ingest.nport.rows import Row
from risk.ingest.nport.securities import security
from risk.ingest.nport.units import FilingUnits
from risk.ingest.treasury_terms import with_treasury_terms
from risk.pricing import (
    FILED_VALUE,
    HELD_ON,
    OTHER_ASSETS,
    Book,
    Filing,
    book_columns,
    book_of_filing,
    filed_worth,
)

_PERIODS = ("period3Mon", "period1Yr", "period5Yr", "period10Yr", "period30Yr")
_GRADES = {"investment grade": "creditSprdRiskInvstGrade", "high yield": "creditSprdRiskNonInvstGrade"}
_FIRST = ("id", "type", "name", "sector", "country")  # reports group by the first tags
_LARGE_REST = 0.25  # of net assets


def read_filing(text: str, name: str, *, proxies: bool = True, auctions: pd.DataFrame | None = None) -> Book:
    """The book of an N-PORT filing's text. What cannot be priced is left out by name, and never refused."""
    document = parse(text, name)
    fund = document.fund
    if not (as_of := fund.day("repPdDate")):
        raise InputError(
            f"{name} does not give the date of its holdings, repPdDate. Download the filing again."
        )
    if not document.holdings:
        raise InputError(f"{name} lists no holdings. Give the filing of a date on which the fund had some.")
    units = FilingUnits.of(document.holdings, as_of)
    frame = _table([_row(holding, units) for holding in document.holdings])
    frame, completed = with_treasury_terms(frame, auctions, accreted=True)
    net_assets = fund.number("netAssets")
    balances = _balances(frame, fund, as_of)
    notes = _notes(units, balances[-1]["notional"] / net_assets if net_assets > 0 else 0.0)
    frame = pd.concat([frame, _table(balances)], ignore_index=True).assign(**{HELD_ON: str(as_of)})
    order = [each for each in dict.fromkeys([*_FIRST, *book_columns(), *frame.columns]) if each in frame]
    return book_of_filing(
        frame[order],
        source=name,
        as_of=as_of,
        proxies=proxies,
        notes=[*notes, *completed],
        net_assets=net_assets if net_assets > 0 else None,
        filing=replace(_filing(document, name, as_of), rows=len(frame)),
    )


def _row(holding: Holding, units: FilingUnits) -> Row:
    own = holding.own
    if holding.derivative:  # its CUSIP, if it has one, is its reference's
        return {"id": own.text("other@value", "isin@value", "ticker@value")} | derivative(holding, units)
    return {"id": own.text("cusip", "isin@value", "other@value", "ticker@value")} | security(holding, units)


def _table(rows: list[Row]) -> pd.DataFrame:
    """The rows as a DataFrame, with numbers as floats and all else as text."""
    frame = pd.DataFrame(rows)
    for name in frame.columns[frame.dtypes != np.float64]:
        frame[name] = frame[name].astype("str").replace("", None)
    return frame.dropna(axis=1, how="all").assign(**{FILED_VALUE: frame[FILED_VALUE]})


def _balances(frame: pd.DataFrame, fund: Fields, as_of: date) -> list[Row]:
    """The fund's cash, and the receivables, payables and borrowings that make up its net assets."""
    cash = np.nan_to_num(fund.number("cshNotRptdInCorD"))
    rest = np.nan_to_num(
        fund.number("netAssets") - cash - filed_worth(frame.assign(**{HELD_ON: str(as_of)})).sum()
    )
    amounts = {"Cash": cash, OTHER_ASSETS: rest} if cash else {OTHER_ASSETS: rest}
    shared = {"type": "cash", "currency": "USD", "sector": "Cash"}
    return [shared | {"id": name, "name": name, "notional": x, FILED_VALUE: x} for name, x in amounts.items()]


def _notes(units: FilingUnits, rest: float) -> list[str]:
    cases = {
        "The filing's coupons are decimals, so 0.0425 was read as 4.25%.": units.coupon_scale != 1,
        "The filing's swap rates are decimals, so 0.0425 was read as 4.25%.": units.swap_scale != 1,
        "The filing's exchange rates are dollars per unit of each currency.": units.dollars_per_unit,
        f"{rest:.0%} of the net assets is in no listed holding, and is taken as cash.": abs(rest)
        > _LARGE_REST,
    }
    return [text for text, holds in cases.items() if holds]


def _filing(document: Document, name: str, as_of: date) -> Filing:
    """The fund's name and its own DV01 and CS01, for reconciliation."""
    fund = document.fund

    def buckets(fields: Fields, element: str) -> tuple[float, ...]:
        return tuple(fields.number(f"{element}@{period}") for period in _PERIODS)

    rates = {each.text("curCd"): buckets(each, "intrstRtRiskdv01") for each in document.metrics}
    spreads = {grade: buckets(fund, element) for grade, element in _GRADES.items()}
    rate_risk, spread_risk = (
        tuple((label, figures) for label, figures in rows.items() if label and np.isfinite(figures).all())
        for rows in (rates, spreads)
    )
    return Filing(
        fund.text("seriesName", "regName") or name,
        as_of,
        signed=fund.day("dateSigned"),
        series=fund.text("seriesId"),
        rate_risk=rate_risk,
        spread_risk=spread_risk,
    )

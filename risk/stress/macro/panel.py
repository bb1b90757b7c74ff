"""Splits a macro table into its market series and its economic series, and makes the latter stationary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_int, listing, unknown
from risk.core.limits import SizeLimit
from risk.ingest import read_macro
from risk.market import risk_factors
from risk.market.moves.spacing import spacing_of
from risk.market.tenors import find_tenor, parse_tenor
from risk.tables import words
from risk.tables.vocabulary import is_called, patterns

EQUITY, SPREAD = risk_factors.EQUITY.name, risk_factors.SPREAD.name
"""The headings of the moves of stocks and of the credit spread. Every other move is that of a tenor."""
SPACINGS = {"monthly": "M", "quarterly": "Q", "yearly": "Y"}
PERIODS = SizeLimit(3_600, "periods", "Check the first and the last date, or keep a shorter history.")
SERIES = SizeLimit(2_000, "series", "Keep fewer series.")
_DIFFERENCES = {1: 0, 2: 1, 3: 2, 4: 0, 5: 1, 6: 2, 7: 1}  # by FRED-MD code


def by_period(source: Any, what: str, spacing: str | None = None) -> pd.DataFrame:
    """A macro file or table with one row for every month, quarter or year, indexed by period."""
    if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.PeriodIndex):
        source = source.to_timestamp(how="end").rename(index=pd.Timestamp.normalize)
    frame = read_macro(source)
    attrs = {**frame.attrs, **(source.attrs if isinstance(source, pd.DataFrame) else {})}
    found = spacing if spacing and len(frame) == 1 else spacing_of(frame.index)
    if found not in SPACINGS or found != (spacing or found):
        raise InputError(f"{what} is {found}. Give {spacing or 'monthly, quarterly or yearly'} rows.")
    frame = frame.to_period(SPACINGS[found])
    if frame.index.has_duplicates:
        raise InputError(f"{what} has several rows in {frame.index[frame.index.duplicated()][0]}. Keep one.")
    PERIODS.check(frame.index[-1].ordinal - frame.index[0].ordinal + 1, what)
    SERIES.check(frame.shape[1], what)
    frame = frame.reindex(pd.period_range(frame.index[0], frame.index[-1], name="period"))
    frame.attrs = {**attrs, "spacing": found}
    return frame


def market_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """The Treasury yields by tenor and the credit spread in bp, and 100 x the log of the stock index."""
    found = {tenor: 100 * frame[name] for name in frame if (tenor := _tenor(name))}
    levels = dict(sorted(found.items(), key=lambda pair: parse_tenor(pair[0]).years))
    for name in frame:
        if is_called(name, "stocks", "macro") and EQUITY not in levels:
            levels[EQUITY] = 100 * _log(frame[name])
        elif is_called(name, "credit", "macro") and "10Y" in found:
            levels[SPREAD] = 100 * frame[name] - found["10Y"]
    return pd.DataFrame(levels, frame.index)


def transform_codes(frame: pd.DataFrame, given: Mapping[str, int] | None) -> dict[str, int]:
    """FRED-MD's code for each series that is not a market price: as given, as in the file, or by its name."""
    if not isinstance(given, Mapping | None):
        raise InputError('transforms is not a dict. Write it like {"GDP": 5}.')
    for name in given or ():
        if name not in frame:
            raise unknown("macro series", name, frame.columns)
    stated = {**frame.attrs.get("transforms", {}), **(given or {})}
    codes, prices, hints = {}, patterns("macro", "labels").values(), patterns("macro", "transforms").items()
    for name in frame:
        if not _tenor(name) and not any(price.fullmatch(words(name)) for price in prices):
            named = (int(code) for code, signs in hints if signs.search(words(name)))
            usual = next(named, 5 if frame[name].min() > 0 else 1)
            codes[name] = check_int(f"The transform of {name}", stated.get(name, usual), 1, 7)
    return codes


def transformed(frame: pd.DataFrame, codes: Mapping[str, int]) -> pd.DataFrame:
    """Each series under its FRED-MD code.

    1 to 3 are the level and its first two differences, 4 to 6 the same of its log, and 7 is the difference of
    its growth rate.
    """
    columns = {}
    for name, code in codes.items():
        series = frame[name]
        if code == 7:
            series = series / series.shift() - 1
        elif code in (4, 5, 6):
            series = _log(series)
        for _ in range(_DIFFERENCES[code]):
            series = series.diff()
        columns[name] = series
    return pd.DataFrame(columns, frame.index).replace([np.inf, -np.inf], np.nan)


def _log(series: pd.Series) -> pd.Series:
    if (bad := series <= 0).any():
        raise InputError(
            f"{series.name} is not above zero in {listing(series.index[bad], 3)}, so it has no logarithm. "
            "Give an index's level, or another code in transforms."
        )
    return np.log(series)


def _tenor(name: str) -> str | None:
    for unit, pattern in patterns("macro", "yields").items():
        if match := pattern.fullmatch(words(name)):
            name = "".join(filter(None, (*match.groups(), unit)))
    return str(tenor) if (tenor := find_tenor(name)) and tenor.years else None

"""The values, yields and durations that a holdings file publishes, under whatever headers it has."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import either, profile
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.market_values import currency_in, is_local, market_value_columns
from risk.pricing.product import book_columns
from risk.tables import words
from risk.tables.cells import Cells, has_value

PROXY_FIGURES = ("duration", "spread_duration", "convexity", "average_life")

_UNITS = "( in)?( years| yrs| y| %| pct| percent)?"
_ACCRUED = 0.03  # a value is within this of the clean price
_LEAST_IN_HUNDREDS = -8  # the lowest plausible convexity in a column that is in hundreds


def headed(frame: pd.DataFrame, spellings: list[str]) -> list[str]:
    """The columns that have one of these names, best first. Units and a currency may follow it."""
    rules = profile("book_columns")
    units = either(rules["units"], rules["currencies"], *rules["scales"].values(), "base|tag")
    stems = {
        name: (words(name), re.sub(rf"( ({units}))*$", "", words(name)))
        for name in sorted(frame, key=lambda x: x not in book_columns())
    }
    found = [name for spelling in spellings for name, own in stems.items() if spelling in own]
    return list(dict.fromkeys(found))


def published_columns(frame: pd.DataFrame) -> list[str]:
    """Find the columns from which a proxy takes its durations, convexity and life.

    Parameters
    ----------
    frame : DataFrame
        Positions.

    Returns
    -------
    list of str
        Their headers.
    """
    return figure_headers(frame.columns, *PROXY_FIGURES)


@lru_cache(maxsize=4096)
def _rank(header: str, figure: str) -> int | None:
    """How well a header fits a figure, where 0 is best, or None if it does not name that figure."""
    patterns, text = profile("published")[figure], words(header.removesuffix(" (tag)"))
    ranked = [patterns] if isinstance(patterns, str) else patterns
    found = (rank for rank, own in enumerate(ranked, 1) if re.fullmatch(f"({own}){_UNITS}", text))
    return 0 if header == figure else next(found, None)


def figure_headers(columns: pd.Index, *figures: str) -> list[str]:
    """The headers of some of the figures in `data/profiles/published.toml`, best first."""
    ranks = {name: rank for each in figures for name in columns if (rank := _rank(name, each)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def _numbers(column: pd.Series) -> Floats:
    """A column as numbers. One that was kept as a tag may be text, such as 4,25% or (1.5)."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan)
    codes, texts = pd.factorize(column)
    text = pd.Series(texts.astype("str")).str.replace("\u2212", "-").str.strip(" %")
    text = text.str.replace(",", "" if text.str.contains(".", regex=False).any() else ".")
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return np.append(pd.to_numeric(text, errors="coerce").to_numpy(float), np.nan)[codes]


def published(frame: pd.DataFrame, figure: str, *, keep_zeros: bool = False) -> Floats:
    """Each row's figure, from the best column that has one. Exports write 0 for none, so 0 is skipped."""
    values = np.full(len(frame), np.nan)
    for name in figure_headers(frame.columns, figure):
        if frame[name].dtype.kind != "M":
            own = _numbers(frame[name])
            values = np.where(np.isnan(values) & np.isfinite(own) & (keep_zeros | (own != 0)), own, values)
    return values


def market_values(frame: pd.DataFrame, *, as_written: bool = False) -> Floats:
    """Each row's value in its own currency, negative if short, or NaN if the table does not give it.

    A fund reports every value in the fund's currency, which it seldom names. If the rows are in several
    currencies, the fund's is taken to be the one whose values agree with face amount times price. Rows in the
    other currencies are valued at their prices. With `as_written`, a column that is called just "value" is
    taken to be in each row's own currency, as it is for a proxy.
    """
    found = np.full(len(frame), np.nan)
    for header in market_value_columns(frame):
        own = _in_own_currency(frame, header) | (as_written and words(header) == "value")
        found = np.where(np.isnan(found) & own, numbers_in(frame, header), found)
    found = np.where(np.isnan(found), _at_price(frame), found)
    return np.where(numbers_in(frame, "notional") < 0, -np.abs(found), found)


def reported_values(frame: pd.DataFrame) -> tuple[Floats, pd.Series]:
    """The best column of market values, unconverted, and the currency that each value is in."""
    currency = _currencies(frame)
    for header in market_value_columns(frame):
        values, named = numbers_in(frame, header), currency_in(header)
        own = _in_own_currency(frame, header)
        funds = named or next(iter(currency[own & (currency != "")].mode()), "")
        return values, currency.where(own & (currency != ""), funds)
    return np.full(len(frame), np.nan), currency


def _currencies(frame: pd.DataFrame) -> pd.Series:
    return pd.Series(frame.get("currency"), frame.index, dtype="str").fillna("").str.upper()


def _at_price(frame: pd.DataFrame) -> Floats:
    """Face amount times price. NaN if a pool factor leaves it unclear how much of the face is outstanding."""
    factors = [numbers_in(frame, name) for name in frame if re.fullmatch(r"(\w+ )?factor", words(name))]
    repaid = np.any([(factor >= 0) & (factor != 1) for factor in factors], axis=0)
    face = numbers_in(frame, "notional") * np.nan_to_num(numbers_in(frame, "index_ratio"), nan=1.0)
    return np.where(repaid, np.nan, face * numbers_in(frame, "price") / 100)


def _in_own_currency(frame: pd.DataFrame, header: str) -> Mask:
    """The rows for which a column of values is in the row's own currency."""
    currency = _currencies(frame).to_numpy(str)
    blank = currency == ""
    if is_local(header):
        return np.ones(len(currency), dtype=bool)
    if named := currency_in(header):
        return blank | (currency == named)
    if len(np.unique(currency[~blank])) <= 1:
        return np.ones(len(currency), dtype=bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = np.abs(np.log(np.abs(numbers_in(frame, header) / _at_price(frame))))
    gaps = pd.Series(gaps).groupby(currency).median()
    if (gaps < _ACCRUED).any():
        return blank | np.isin(currency, gaps.index[gaps < _ACCRUED])
    return blank | (gaps.isna().all() & (currency == pd.Series(currency[~blank]).mode()[0]))


def with_published_figures(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
    """The table with the empty figures of some proxies filled from a publisher's columns, and any notes."""
    typed = rows & frame.get("proxy_reason", pd.Series(index=frame.index)).isna().to_numpy()
    if typed.any():
        for name in PROXY_FIGURES:
            figures = published(frame, name, keep_zeros=True)
            frame = with_cells(frame, name, typed & ~np.isnan(figures), figures)
            if name in frame:
                frame = with_cells(frame, name, typed & ~has_value(Cells.of_series(frame[name]).text), None)
        empty = frame["value"].isna().to_numpy() if "value" in frame else typed
        frame = with_cells(frame, "value", typed & empty, market_values(frame, as_written=True))
    for header in market_value_columns(frame):
        if named := currency_in(header):
            placed = frame.filter(["currency", "curve"]).notna().any(axis=1).to_numpy()
            frame = with_cells(frame, "currency", rows & ~placed, named)
    return frame, []


def in_years_squared(frame: pd.DataFrame) -> Floats | None:
    """Convert convexities that are in hundreds, as index providers publish them: 0.8, and not 80.

    Parameters
    ----------
    frame : DataFrame
        Positions, whose durations show the unit.

    Returns
    -------
    array or None
        Each row's convexity times 100, or None if they are in years squared already.
    """
    convexity, duration = published(frame, "convexity"), published(frame, "duration")
    comparable = (np.abs(duration) >= 1.5) & (np.abs(convexity) > 0)
    # In years squared, a bullet's convexity is about its duration squared. A tenth of that shows hundreds.
    small = (convexity > _LEAST_IN_HUNDREDS) & (convexity < 0.1 * duration**2)
    return 100 * convexity if 2 * small[comparable].sum() > comparable.sum() else None

"""Price indices: their conventions, and the daily reference index that linkers and inflation swaps follow."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.dates.days import NO_DAY, to_days

_LONGEST_GAP = 2  # months; a publisher never skips more, so a longer gap is a fault in the file
_MODERN = 3652  # the day number of 1980-01-01, before which steps of any size are accepted
_LARGEST_STEP = 0.08  # in a month: a larger one is a change of base, or a rate of inflation


@dataclass(frozen=True, eq=False)
class PriceIndex:
    """An index's conventions. `data/profiles/price_indices.toml` describes the fields."""

    name: str
    currency: str
    lag: int
    decimals: int
    swap_lag: int
    spellings: str
    reference_day: int = 1
    swap_interpolates: bool = False
    bonds_since: date = date.min
    dated_on_cycle: bool = False
    published_by: Mapping[str, int] = field(default_factory=dict)
    never_published: Collection[str] = ()
    first_published: Mapping[str, float] = field(default_factory=dict)

    def reached_on(self, months: Ints) -> Ints:
        """The day on which the reference index stands at each month's figure."""
        return _first_days(months + self.lag) + self.reference_day - 1

    def swap_days(self, days: Ints) -> Ints:
        """The day whose reference index a swap uses for each of its dates."""
        return days if self.swap_interpolates else self.reached_on(_months(days) - self.swap_lag)

    def publication(self, months: Ints) -> Ints:
        """The day by which each month's figure is out."""
        latest = _first_days(months + 2) - 1
        days = latest
        for since, day in self.published_by.items():
            days = np.where(months >= _month(since), _first_days(months + 1) + day - 1, days)
        return np.minimum(days, latest)

    def rounded(self, values: Floats) -> Floats:
        """The Treasury's rounding: cut off after one more decimal, and then rounded half up."""
        digits = np.floor(values * 10.0 ** (self.decimals + 1) + 1e-6)
        return np.floor((digits + 5) / 10) / 10.0**self.decimals


def _month(text: str) -> int:
    return int(np.datetime64(text, "M").astype(np.int64))


def _months(days: Ints) -> Ints:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _first_days(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


@cache
def price_indices() -> tuple[PriceIndex, ...]:
    """Every known index. Arrays refer to one by its place here."""
    return tuple(PriceIndex(name, **fields) for name, fields in profile("price_indices")["indices"].items())


def usual_price_index(currency: str) -> PriceIndex | None:
    """The index of a currency's linkers and swaps, where they name none."""
    return next((index for index in price_indices() if index.currency == currency), None)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.upper())


@lru_cache(maxsize=4096)
def find_price_index(text: str) -> PriceIndex | None:
    """The index that a cell, a heading or a curve's name stands for.

    >>> [find_price_index(text).name for text in ("US CPI-U", "CPURNSA Index", "HICPxT", "UK RPI swaps")]
    ['USCPI', 'USCPI', 'HICPXT', 'UKRPI']
    """
    name = re.sub("(INDEX|ZCIS|ZC|SWAPS?|CURVE)+$", "", _letters(text))
    return next((index for index in price_indices() if re.fullmatch(index.spellings, name)), None)


def is_unnamed(text: str) -> bool:
    """Whether a text, such as "CPI" or a blank, does not say which country's index it means."""
    return bool(re.fullmatch(profile("price_indices")["unnamed"], _letters(text)))


def is_look_alike(text: str) -> bool:
    """Whether a text names a seasonally adjusted or a core index."""
    return bool(re.search(profile("price_indices")["look_alikes"], _letters(text)))


@dataclass(frozen=True, eq=False)
class ReferenceIndex:
    """An index for every calendar day from `first` on, as bonds interpolate and round it.

    Attributes
    ----------
    first : int
        The day of the first of `levels`.
    levels : array
        By day.
    published, reach : array of int
        By month: the day from which its figure may be used, and the last day whose level it determines.
    """

    first: int
    levels: Floats
    published: Ints
    reach: Ints

    def known_through(self, known: int) -> int:
        """The last day whose level follows from what was published by the day `known`, or `NO_DAY`."""
        count = int(self.published.searchsorted(known, side="right"))
        return min(int(self.reach[count - 1]), self.first + len(self.levels) - 1) if count else NO_DAY

    def on(self, days: Ints, known: int) -> Floats:
        """Each day's level. NaN before the history, and where it needs a figure from after `known`."""
        inside = (days >= self.first) & (days <= self.known_through(known))
        return np.where(inside, self.levels[np.where(inside, days - self.first, 0)], np.nan)


def reference_indices(
    table: pd.DataFrame, currencies: Collection[str]
) -> tuple[dict[str, ReferenceIndex], list[str]]:
    """Make a market's CPI history into reference indices.

    Parameters
    ----------
    table : DataFrame
        Date x name. A column holds monthly figures, each dated in its month, or a daily reference index.
    currencies : collection of str
        Those whose usual index a column could be that names none, such as "CPI".

    Returns
    -------
    indices : dict of ReferenceIndex by name
    notes : list of str
        What was assumed or passed over.

    Raises
    ------
    InputError
        If no column is of a known index, or one has long gaps or jumps.
    """
    found: dict[str, ReferenceIndex] = {}
    notes: list[str] = []
    columns = _columns_by_index(table, currencies)
    for index, column in columns.items():
        series = table[column].dropna()
        days, values = to_days(series.index), series.to_numpy()
        if (values <= 0).any() or (np.abs(np.diff(np.log(values))) > _LARGEST_STEP)[days[1:] > _MODERN].any():
            raise InputError(
                f"Market: cpi column {column!r} jumps by over {_LARGEST_STEP:.0%} in a step, or is not "
                "positive. Give the level of the index on one base, such as 324.8, not its rate of change."
            )
        if len(np.unique(_months(days))) < len(days):
            found[index.name] = _from_days(index, days, values, column)
        else:
            found[index.name] = _from_months(index, _months(days), values, column, notes)
    if unused := [name for name in table if name not in columns.values()]:
        notes.append(f"The CPI history's {listing(unused)} name no price index and are not used.")
    return found, notes


def _columns_by_index(table: pd.DataFrame, currencies: Collection[str]) -> dict[PriceIndex, str]:
    names = [name for name in table if table[name].count() and not is_look_alike(name)]
    columns = {index: name for name in reversed(names) if (index := find_price_index(name))}
    unnamed = [name for name in names if is_unnamed(name) and name not in columns.values()]
    usual = [index for index in map(usual_price_index, currencies) if index and index not in columns]
    if len(unnamed) == len(usual) == 1:
        columns[usual[0]] = unnamed[0]
    if not columns:
        raise InputError(
            f"Market: cpi has {listing(table.columns)}, which does not say that it is an index that linkers "
            "follow. They follow all items, not seasonally adjusted, such as FRED's CPIAUCNS. Name each "
            f"column one of {listing(index.name for index in price_indices())}."
        )
    return columns


def _from_days(index: PriceIndex, days: Ints, values: Floats, column: str) -> ReferenceIndex:
    """From a reference index, which may lack weekends and holidays."""
    if np.diff(days).max() > 10:
        raise InputError(
            f"Market: cpi column {column!r} is neither monthly nor daily throughout. Give one figure a "
            "month, or the reference index of every day."
        )
    levels = index.rounded(np.interp(np.arange(days[0], days[-1] + 1), days, values))
    months = np.arange(_months(days)[0] - 1, _months(days)[-1] + 2) - index.lag
    return ReferenceIndex(int(days[0]), levels, index.publication(months), index.reached_on(months))


def _from_months(
    index: PriceIndex, given: Ints, values: Floats, column: str, notes: list[str]
) -> ReferenceIndex:
    """From monthly figures. A missing one is the last, grown at the rate of the twelve months up to that."""
    lapses = [_month(text) for text in index.never_published]
    last = given[-1]
    while last + 1 in lapses and len(given) > 12:
        last += 1
    months = np.arange(given[0], last + 1)
    figures = np.full(len(months), np.nan)
    figures[given - given[0]] = values
    for text, figure in index.first_published.items():
        # Bonds keep the figure as first published. A series on another base is left alone.
        figures[(months == _month(text)) & (np.abs(figures / figure - 1) < 0.002)] = figure
    # Some files fill a month that was never published with a guess of their own.
    figures[np.isin(months, lapses) & (months > given[0] + 12)] = np.nan

    missing, stated = np.isnan(figures), np.flatnonzero(~np.isnan(figures))
    for at in np.flatnonzero(missing).tolist():
        before, month = stated[stated < at][-1], np.datetime64(int(months[at]), "M")
        if at - before > _LONGEST_GAP or before < 12:
            raise InputError(
                f"Market: cpi column {column!r} has no figure for {month}. A substitute serves for two "
                "months at most, and needs the thirteen before them. Give a longer monthly history, or start "
                "it later."
            )
        yearly = figures[before] / figures[before - 12]
        figures[at] = round(figures[before] * yearly ** ((at - before) / 12), 3)
        if months[at] not in lapses:
            notes.append(f"{column} has no figure for {month}, so the Treasury's substitute is used.")
    published = np.where(missing, _first_days(months + 2) - 1, index.publication(months))
    reach = index.reached_on(months)
    levels = index.rounded(np.interp(np.arange(reach[0], reach[-1] + 1), reach, figures))
    return ReferenceIndex(int(reach[0]), levels, published, reach)

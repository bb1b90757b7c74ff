"""One table of volatility quotes, and the rules that infer its model and its unit."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.ingest.units import PERCENT_PER
from risk.market.volatility.quotes import ATM, OFFSET, Quote
from risk.market.volatility.sabr import PARAMETERS
from risk.tables import Table, words

NORMAL, LOGNORMAL = MODELS = ("normal", "lognormal")
QUOTES = SizeLimit(20_000, "quotes a day", "Keep fewer expiries, tenors or strikes.")
FIGURES = SizeLimit(20_000_000, "dates times quotes", "Keep the smile on the latest dates only.")

_LOGNORMAL = re.compile(r"\b(log ?normal|black|s?ln ?vols?|s?ln)\b")
_NORMAL = re.compile(r"(?<!log )\b(normal|bachelier|n ?vols?|bp ?vols?|norm)\b")
# The range of the median quote in each unit. `_PLAINLY_NORMAL` is the part of the normal range that is
# taken as normal when the file names no model. Outside it, a lognormal volatility is as likely.
_PLAINLY_NORMAL = {"decimal": (0.0005, 0.04), "percent": (0.6, 3.0), "bp": (45.0, 1000.0)}
_NORMAL_SIZES = {"decimal": (0.0005, 0.04), "percent": (0.05, 4.0), "bp": (10.0, 1000.0)}
_LOGNORMAL_SIZES = {"decimal": (0.03, 3.0), "percent": (3.0, 500.0)}
_HIGHEST_NORMAL = 5  # percent; a usual volatility above it can only be lognormal
_LOWEST_RATIO, _HIGHEST_RATIO = 1 / 25, 25 / 3  # of a quote to the day's median


@dataclass(frozen=True, eq=False)
class Block:
    """One table of quotes. `values` is date x quote as written, and its date is NaT if the file gives none.

    `model` and `unit` are what the file states, or empty.
    """

    place: str
    quotes: list[Quote]
    values: pd.DataFrame
    model: str = ""
    unit: str = ""

    @classmethod
    def of_records(
        cls,
        table: Table,
        rows: Ints,
        days: Floats,
        quotes: list[Quote],
        codes: Ints,
        values: Floats,
        **said: str,
    ) -> "Block":
        """Make one from a list of `values`.

        Each value has its row of `table` in `rows`, its date in `days`, and its position in `quotes` in
        `codes`.
        """
        places: dict[Quote, int] = {}
        codes = np.array([places.setdefault(quote, len(places)) for quote in quotes])[codes]
        known = ~np.isnan(values)
        rows, codes, values = rows[known], codes[known], values[known]
        dates, at_date = np.unique(days[known], return_inverse=True)
        QUOTES.check(len(places), table.place)
        FIGURES.check(len(dates) * len(places), table.place)
        wide = np.full((len(dates), len(places)), np.nan)
        kept = ~pd.Index(at_date * len(places) + codes).duplicated(table.options.duplicates or "first")
        wide[at_date[kept], codes[kept]] = values[kept]
        differs = ~np.isclose(wide[at_date, codes], values, rtol=1e-6, atol=0)
        if differs.any() and not table.options.duplicates:
            at = int(differs.argmax())
            raise InputError(
                f"{table.where(rows[at])}: {list(places)[codes[at]].label} is {values[at]:g}, but an "
                f"earlier line gives {wide[at_date[at], codes[at]]:g}. Correct one, or add the date, "
                "currency or strike that tells them apart.",
                "duplicates",
                ("first", "last"),
                purpose="To keep one of them",
            )
        index = pd.DatetimeIndex(dates.astype("datetime64[us]"), name="date")
        return cls(table.place, list(places), pd.DataFrame(wide, index), **said)


def model_in(text: str) -> str:
    """The one model that some text names, or ""."""
    plain = words(text)
    found = [name for name, forms in ((NORMAL, _NORMAL), (LOGNORMAL, _LOGNORMAL)) if forms.search(plain)]
    return found[0] if len(found) == 1 else ""


def in_market_units(
    block: Block, model: str | None, unit: str | None, notes: list[str]
) -> tuple[list[Quote], Floats]:
    """The quotes with their models, and their values in bp, or in percent if they are lognormal.

    `model` and `unit` are the user's, which outrank the file's.
    """
    quotes, values = list(block.quotes), block.values.to_numpy(copy=True)
    groups: dict[tuple[str, bool, bool], list[int]] = {}
    for column, quote in enumerate(quotes):
        if quote.point in PARAMETERS:
            quotes[column] = quote._replace(is_black=quote.is_black or (model or block.model) == LOGNORMAL)
        elif not np.isnan(values[:, column]).all():
            groups.setdefault((quote.currency, quote.is_cap, quote.is_black), []).append(column)
    for (_, _, is_black), columns in groups.items():
        centre = [column for column in columns if quotes[column].point == ATM]
        size = float(np.nanmedian(values[:, centre or columns]))
        own_model = LOGNORMAL if is_black else model or block.model
        own_model, own_unit = _model_and_unit(size, own_model, unit or block.unit, block.place)
        wanted = "bp" if own_model == NORMAL else "percent"
        values[:, columns] = np.round(values[:, columns] * PERCENT_PER[own_unit] / PERCENT_PER[wanted], 10)
        for column in columns:
            quotes[column] = quotes[column]._replace(is_black=own_model == LOGNORMAL)
        notes.append(
            f"{block.place}: read as {own_model} volatilities in {own_unit.replace('decimal', 'decimals')}."
        )
        _add_atm_to_smile(block, quotes, values, columns, notes)
        _refuse_outliers(block, quotes, values, columns, wanted)
    return quotes, values


def _model_and_unit(size: float, model: str, unit: str, place: str) -> tuple[str, str]:
    """Infer the model and the unit of volatilities whose median is `size`, where they are not stated."""
    found = f"{place}: the volatilities are about {size:.4g}"
    if not model and unit:
        model = LOGNORMAL if unit != "bp" and size * PERCENT_PER[unit] > _HIGHEST_NORMAL else NORMAL
    sizes = {NORMAL: _NORMAL_SIZES, LOGNORMAL: _LOGNORMAL_SIZES, "": _PLAINLY_NORMAL}[model]
    fitting = [name for name, (low, high) in sizes.items() if low <= size < high]
    if unit == "bp" and model == NORMAL and 3 <= size < 10:
        raise InputError(
            f"{found} bp, like those of one day. Give them for a year: times 15.87 for 252 days."
        )
    if unit and unit not in fitting:
        cause = f"{found}, which no {model} volatility in {unit} is."
        raise InputError(cause, *(("written_in", fitting) if fitting else ("model", set(MODELS) - {model})))
    if fitting:
        return model or NORMAL, unit or fitting[0]
    if model or not 0.03 <= size < 45:
        raise InputError(
            f"{found}, which is no yearly {model or 'rate'} volatility in any unit. Check the file."
        )
    possible = [
        name
        for name, sizes in zip(MODELS, (_NORMAL_SIZES, _LOGNORMAL_SIZES), strict=True)
        if any(low <= size < high for low, high in sizes.values())
    ]
    raise InputError(f"{found}, and nothing says whether they are normal or lognormal.", "model", possible)


def _add_atm_to_smile(
    block: Block, quotes: list[Quote], values: Floats, columns: list[int], notes: list[str]
) -> None:
    """If the smile is quoted as differences from the at-the-money volatility, add that to it in place.

    Quotes are taken as differences if their median is under half of that at the money.
    """
    centres = {quotes[column]: column for column in columns if quotes[column].point == ATM}
    wings = [column for column in columns if quotes[column].point == OFFSET]
    if not (centres and wings):
        return
    if np.nanmedian(values[:, wings]) > 0.5 * np.nanmedian(values[:, list(centres.values())]):
        return
    for column in wings:
        if (centre := centres.get(quotes[column]._replace(point=ATM, strike=0.0))) is None:
            raise InputError(
                f"{block.place}: {quotes[column].label} is a spread over a volatility at the money that "
                "is not quoted. Add that quote."
            )
        values[:, column] += values[:, centre]
    notes.append(f"{block.place}: the smile was read as spreads over the volatilities at the money.")


def _refuse_outliers(
    block: Block, quotes: list[Quote], values: Floats, columns: list[int], unit: str
) -> None:
    """Refuse a quote far from the day's median, which is in another unit or is a zero for a blank."""
    own = values[:, columns]
    rows = np.flatnonzero(~np.isnan(own).all(axis=1))
    usual = np.nanmedian(own[rows], axis=1)[:, None]
    is_outlier = (own[rows] < _LOWEST_RATIO * usual) | (own[rows] > _HIGHEST_RATIO * usual)
    if is_outlier.any():
        row, column = np.argwhere(is_outlier)[0]
        day = block.values.index[rows[row]]
        when = "" if pd.isna(day) else f" on {day:%Y-%m-%d}"
        raise InputError(
            f"{block.place}: {quotes[columns[column]].label}{when} is "
            f"{own[rows[row], column]:g} {unit}, where others are about {usual[row, 0]:.0f}. Correct it, or "
            "leave it blank."
        )

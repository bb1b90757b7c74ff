"""The price index, curves and index ratios of linkers, inflation swaps and linked cashflows."""

from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.market.inflation import IndexPath
from risk.market.price_indices import price_indices
from risk.market.snapshot import Snapshot
from risk.pricing.columns import BookCells, Column
from risk.pricing.mapping import Mapper
from risk.pricing.terms import NONE, Changes, Terms

_LOWEST_RATIO = 0.9

BASE_CPI = Column(
    "base_cpi",
    "number",
    "Of a linker or an inflation swap: the reference index at its start, such as 251.6355.",
    synonyms=(
        "basecpi",
        "base index",
        "base rpi",
        "base index value",
        "base index level",
        "base reference cpi",
        "base ref cpi",
        "ref cpi on dated date",
        "ref cpi dated date",
        "reference cpi on dated date",
        "dated date cpi",
        "initial cpi",
        "initial index",
    ),
    read=BookCells.figures,
    valid=(20, 5000, "base_cpi is {0:g}. Give the level of the index at the start, such as 251.6355."),
    elsewhere="screened",
)

DERIVED: dict[str, Any] = {"price_index": NONE, "nominal_curve": NONE, "indexed_on": NO_DAY}
"""A place in `price_indices()`, a curve's code, and the day of the position's `index_ratio`."""


def nominal_curves(terms: Terms, mapper: Mapper, curves: Ints) -> Ints:
    """The code of the nominal curve beside each of these curves: its government's, if there is one."""
    market = mapper.market

    def nominal(name: str) -> str | None:
        currency = market.currencies[name]
        quoted = [n for n in mapper.snapshot.curves if market.currencies[n] == currency]
        names = [n for n in quoted if market.curves[n].kind in ("nominal", "swap")]
        suited = market.default_curves(currency, "nominal")
        return min(names, key=lambda name: name not in suited, default=None)

    return mapper.derive(terms, nominal, curves)


def index_path(terms: Terms, snapshot: Snapshot, labels: Any) -> IndexPath:
    """The path of positions that share their index and their curves."""
    index, nominal = terms.price_index[0], terms.nominal_curve[0]
    return IndexPath(
        snapshot,
        None if index == NONE else price_indices()[index],
        labels[terms.curve[0]],
        "" if nominal == NONE else labels[nominal],
    )


def index_ratios(terms: Terms, path: IndexPath, days: Ints) -> Floats:
    """Each position's index over its base on a day: from its base, or else grown from its ratio."""
    ratios = terms.index_ratio * path.growth(terms.indexed_on, days)
    return np.where(np.isnan(terms.base_cpi), ratios, path.levels(days) / terms.base_cpi)


def shift_indexation(terms: Terms, days: int) -> Changes:
    """Keep each index ratio when dates are shifted. The base would give another, so it is dropped."""
    moved = np.where(terms.indexed_on == NO_DAY, NO_DAY, terms.indexed_on + days)
    return {"indexed_on": moved, "base_cpi": np.nan} if days else {}


def check_bases(terms: Terms, mapper: Mapper, ratios: Floats) -> None:
    """Refuse a stated base that is far above today's index, which suggests that the index was rebased."""
    cause = "its base_cpi makes an index ratio of {:.4g}. Give it on the base of the CPI history."
    mapper.problems.flag(terms, (ratios < _LOWEST_RATIO) & ~np.isnan(terms.base_cpi), cause, ratios)


def note_implied_inflation(
    terms: Terms, mapper: Mapper, path: IndexPath, since: Ints, from_base: Mask
) -> None:
    """Note the positions whose inflation from `since` up to today is not covered by a CPI history."""
    today = mapper.snapshot.day
    unpublished = np.isnan(path.published(since) + path.published(np.full(len(since), today)))
    if path.nominal or mapper.snapshot.curves[path.curve].kind == "inflation":
        text = "Indexed up to today at the inflation that the curves implied, for want of a CPI (give cpi)"
    else:
        text = "Not indexed up to today, with neither a CPI history nor a nominal curve (give either)"
    mapper.assume(terms, unpublished & (from_base | (since < today)), text)

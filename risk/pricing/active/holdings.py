"""One table of a book's and its benchmark's positions, with the size that each side holds.

A security that both hold has one row, with the book's terms and price, so it nets exactly.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.pricing.active.net_assets import net_assets, on_date
from risk.pricing.active.securities import BookSide, common_securities
from risk.pricing.book import Book
from risk.pricing.book_pricer import VALUE_WEIGHT, BookPricer
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.open_terms import is_priced, with_fresh_terms
from risk.pricing.terms import NONE
from risk.pricing.text_search import headers_of

_LINK = "issuer code"
_DESCRIBING = ("issuers", "sectors", "ratings", "countries")
_ROUNDING = 1e-11  # relative: the rounding error that scaling leaves between a book and a copy of it
_OTHER_UNIT = 0.25  # a larger gap in value per unit of size means that the files count size differently
_FAR_PRICE = 0.02


@dataclass(frozen=True, eq=False)
class Holdings:
    """A book beside its benchmark.

    Attributes
    ----------
    book : Book
        The book's priced positions under their own ids, and then those that only the benchmark has.
    portfolio, benchmark : array
        The size that each side holds of each. The benchmark is scaled to the book's net assets.
    unit_value : array
        The value of a size of 1, in the reporting currency.
    shared_tags : set of str
        The columns that both files have.
    provenance : Provenance
        The book's, with the benchmark's source and notes.
    """

    book: Book
    portfolio: Floats
    benchmark: Floats
    unit_value: Floats
    shared_tags: set[str]
    provenance: Provenance

    @property
    def active(self) -> Floats:
        """The book's sizes less the benchmark's."""
        return self.portfolio - self.benchmark


def match_holdings(book: BookPricer, benchmark: BookPricer, dated: date | None) -> Holdings:
    """Match a book with its benchmark of the date `dated`, and scale that to the book's net assets."""
    ours, theirs, assets = BookSide(book), BookSide(benchmark), net_assets(book)
    count, own_sizes, sizes = len(ours.held), ours.held.size, theirs.held.size
    number, issuers = common_securities(ours, theirs)
    own_units, units = _per_unit(book.values, own_sizes), _per_unit(benchmark.values, sizes)
    lots, goes_to, first_lot = _lots(number[:count], own_sizes, number[count:], sizes)
    source = np.flatnonzero(goes_to != NONE)
    target, alone = first_lot[goes_to[source]], (sizes != 0) & (goes_to == NONE)
    # The benchmark's holding of a security is shared among the book's lots of it, by size, and takes their
    # value per unit.
    share = _per_unit(np.abs(own_sizes), np.bincount(lots, np.abs(own_sizes))[lots])
    repriced = units.copy()
    repriced[source] = np.bincount(lots, share * own_units)[goes_to[source]]

    # A file may count a proxy by its value, or a linker by its indexed face. Those match by value.
    ratio = np.where(ours.is_debt[target] & (units[source] != 0), _per_unit(units, repriced)[source], 1.0)
    by_value = (np.abs(ratio - 1) > _OTHER_UNIT) & (ours.is_proxy[target] | theirs.is_proxy[source])
    by_value |= ours.is_proxy[target] & np.isnan(ours.terms.notional[target])
    by_value |= theirs.is_proxy[source] & np.isnan(theirs.terms.notional[source])
    converted = np.where(by_value, ratio, 1.0)
    repriced[source] *= converted

    if VALUE_WEIGHT in theirs.frame:
        sizes = sizes_from_weights(benchmark, dated, repriced)
        worth = float(sizes @ repriced)
    else:
        worth = net_assets(benchmark) + float(sizes @ (repriced - units))
    sizes = sizes * (assets / worth)
    held = share * np.bincount(goes_to[source], sizes[source] * converted, len(first_lot))[lots]
    held = np.where(np.abs(held - own_sizes) <= _ROUNDING * np.abs(own_sizes), own_sizes, held)

    match = np.full(len(first_lot), NONE)
    match[goes_to[source]] = source
    frames = _frames(ours, theirs, issuers)
    both = _joined(
        book.book,
        benchmark.book,
        _with_benchmark_details(frames[0], frames[1], match[lots]),
        frames[1][alone],
    )
    notes = [
        f"Against {benchmark.book.source}, scaled to net assets of {book.market.currency} {assets:,.0f}. "
        f"{len(source):,} of its {np.count_nonzero(sizes):,} positions are also in the book.",
        *_price_notes(ours.frame.index[target], np.where(by_value, 1.0, ratio)),
        *_date_notes(benchmark, dated),
    ]
    return Holdings(
        both,
        np.append(own_sizes, np.zeros(alone.sum())),
        np.append(held, sizes[alone]),
        np.append(own_units, units[alone]),
        set(frames[0].columns[frames[0].notna().any()]) & set(frames[1].columns),
        replace(
            _provenance(book.provenance, benchmark.provenance, notes),
            benchmark=benchmark.book.source,
            net_assets=assets,
        ),
    )


def _per_unit(values: Floats, sizes: Floats) -> Floats:
    return np.divide(values, sizes, out=np.zeros(len(sizes)), where=sizes != 0)


def _lots(ours: Ints, own_sizes: Floats, theirs: Ints, sizes: Floats) -> tuple[Ints, Ints, Ints]:
    """Group the book's lots by security and direction.

    Returns three arrays: the group of each lot, the group that each of the benchmark's rows nets against, and
    the first lot of each group. If the book is both long and short a security, longs net against longs and
    shorts against shorts.
    """
    lots, keys = pd.factorize(3 * ours + np.sign(own_sizes).astype(int))
    same, opposite = (
        pd.Index(keys).get_indexer(3 * theirs + sign * np.sign(sizes).astype(int)) for sign in (1, -1)
    )
    goes_to = np.where(sizes == 0, NONE, np.where(same == NONE, opposite, same))
    return lots, goes_to, np.unique(lots, return_index=True)[1]


def sizes_from_weights(benchmark: BookPricer, dated: date | None, units: Floats | None = None) -> Floats:
    """Turn a benchmark's weights, which are shares of its value on the date `dated`, into sizes.

    The sizes stay fixed, so today's shares have drifted with prices since then. `units` are the values of a
    size of 1, if they differ from the benchmark's own.
    """
    units = _per_unit(benchmark.values, benchmark.positions.size) if units is None else units
    weights = numbers_in(benchmark.book.positions, VALUE_WEIGHT)[benchmark.rows]
    then = on_date(benchmark, dated).values
    growth = np.divide(benchmark.values, then, out=np.zeros(len(then)), where=then != 0)
    weights = np.nan_to_num(weights) * growth
    derivative = benchmark._valuation.resolved.trait("is_derivative") | benchmark.positions.has_side
    derivative |= benchmark._valuation.resolved.trait("is_margined")
    if derivative.any():
        raise InputError(
            f"{benchmark.book.source}: {benchmark.ids[derivative][0]} is a derivative, whose share of the "
            "value says nothing of its size. Give the benchmark in notionals."
        )
    if not weights.sum() > 0:
        raise InputError(f"{benchmark.book.source}: the weights add up to {weights.sum():g}. Check them.")
    return _per_unit(weights, units)


def _frames(ours: BookSide, theirs: BookSide, issuers: tuple[Floats, Floats]) -> list[pd.DataFrame]:
    """The two books' tables under the same headers, ready to be joined.

    Whatever a row inferred from the rest of its own file, such as its date or its price, is written into it.
    """
    own_date, other_date = ours.pricer.book.as_of, theirs.pricer.book.as_of
    renamed = np.concatenate([issuers[0], issuers[1]])[
        np.concatenate([ours.issuer, theirs.issuer]) != np.concatenate(issuers)
    ]
    frames = []
    for side, keys in zip((ours, theirs), issuers, strict=True):
        book, frame = side.pricer.book, side.pricer.book.positions
        if side is theirs and other_date is None and own_date is not None:
            frame = with_fresh_terms(frame, book.terms)
            frame = with_cells(frame, "priced_on", is_priced(frame) & ~book.terms.priced_on.given, "0D")
        elif side is theirs and other_date != own_date:
            frame = book._with_own_date(frame)
        frame = frame.iloc[side.pricer.rows]
        # The currency of a column of market values is judged from the whole file.
        price = side.stated_prices()
        frame = with_cells(frame, "price", ~np.isnan(price) & np.isnan(numbers_in(frame, "price")), price)
        frames.append(with_cells(frame, _LINK, pd.Index(keys).isin(renamed), keys))
    spelt = {name.casefold(): name for name in frames[0]}
    names = {name: spelt.get(name.casefold(), name) for name in theirs.pricer.book.tags}
    names = {name: new for name, new in names.items() if new not in frames[1]}
    return [frames[0], frames[1].drop(columns=VALUE_WEIGHT, errors="ignore").rename(columns=names)]


def _with_benchmark_details(ours: pd.DataFrame, theirs: pd.DataFrame, match: Ints) -> pd.DataFrame:
    """Copy issuers, sectors, ratings and countries to matched securities, if only the benchmark has them."""
    found: Mask = match != NONE
    found &= ours["type"].to_numpy(object) == np.append(theirs["type"].to_numpy(object), "")[match]
    for role in _DESCRIBING:
        if found.any() and not any(ours[name].notna().any() for name in headers_of(ours, role)):
            for name in headers_of(theirs, role):
                ours = with_cells(ours, name, found, theirs[name].array.take(match, allow_fill=True))
    return ours


def _joined(book: Book, benchmark: Book, ours: pd.DataFrame, theirs: pd.DataFrame) -> Book:
    ids = theirs.index.where(~theirs.index.isin(book.positions.index), theirs.index + " (benchmark)")
    frame = pd.concat([ours, theirs.set_axis(ids)]) if len(theirs) else ours
    return book._like(
        frame,
        stated_ids=frame.index,
        skipped=None,
        proxies=book.proxies or benchmark.proxies,
        labels=book.labels + benchmark.labels,
        credit_rules=tuple(dict.fromkeys(book.credit_rules + benchmark.credit_rules)),
    )


def _price_notes(ids: pd.Index, ratios: Floats) -> list[str]:
    gaps = np.nan_to_num(np.abs(ratios - 1), posinf=0)
    if not (gaps > 1e-5).any():
        return []
    note = "Securities that both hold are at the book's prices."
    if far := np.count_nonzero(gaps > _FAR_PRICE):
        note += (
            f" The benchmark's differ by over {_FAR_PRICE:.0%} for {far:,} of them, and by {gaps.max():.1%} "
            f"for {ids[gaps.argmax()]}."
        )
    return [note]


def _date_notes(benchmark: BookPricer, dated: date | None) -> list[str]:
    if dated is None or dated >= benchmark.market.as_of:
        return []
    return [f"The benchmark's holdings are those of {dated}."]


def _provenance(ours: Provenance, theirs: Provenance, notes: list[str]) -> Provenance:
    said = [note for note in theirs.notes if note not in ours.notes and "The book is dated" not in note]
    if theirs.coverage and not theirs.coverage.is_whole:
        said.insert(0, str(theirs.coverage))
    left_out = "; ".join(
        filter(None, [ours.left_out, theirs.left_out and f"of the benchmark, {theirs.left_out}"])
    )
    both = replace(ours, simulated=ours.simulated or theirs.simulated, left_out=left_out, notes=())
    return both.noting([*notes, *ours.notes, *(f"Benchmark: {note}" for note in said)])

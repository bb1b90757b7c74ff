"""Tells what a file holds, so that files can be given together without saying which is which.

It goes by the columns, then by titles and the file's name, and only then by the size of the figures. It only
chooses the reader, which still checks the whole file.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.ingest import curve_meaning, events, issues, weights
from risk.ingest.book_columns import SIZE_ROLES, role_of
from risk.ingest.cpi import by_year
from risk.ingest.curve_tables import CurveOptions, NotACurve, curve_of
from risk.ingest.price_fields import has_bars
from risk.ingest.table_keys import TABLES
from risk.ingest.tenor_labels import find_code, tenor_in
from risk.ingest.vols.keys import keyed_block
from risk.ingest.vols.layouts import laid_out_blocks
from risk.market.credit.names import read_name
from risk.market.indices import currency_in, find_index
from risk.market.price_indices import find_price_index
from risk.market.series import currency_pair
from risk.market.volatility.quotes import find_quote
from risk.tables import Heading, Panel, ReadOptions, Table, words
from risk.tables.dated import panels_of
from risk.tables.records import under_header
from risk.tables.sources import read_files
from risk.tables.vocabulary import patterns

_ROWS, _SERIES = 2000, 200  # the most of each that are looked at
_TERMS = {"maturity", "type", "coupon", "id", "ticker", "description"}
_CURRENCIES = set(profile("series")["currencies"])
_HIGHEST_RATE = 25  # percent


@dataclass(frozen=True)
class Recognised:
    """What a file holds.

    Attributes
    ----------
    table : str or None
        Its key in `Inputs`, such as "curves", "book" or "spreads". None if it is none of them.
    reason : str
        What shows that, or why nothing does, as a sentence.
    is_sure : bool
        False if only a few of its labels, or the size of its figures, suggest it.
    currency, kind : str
        Of a curve: its currency if the file tells it, and "nominal", "real", "swap" or "inflation".
    """

    table: str | None
    reason: str
    is_sure: bool = True
    currency: str = ""
    kind: str = ""


def recognise(source: Any) -> Recognised:
    r"""Tell which table a file holds: a curve, a book, a benchmark, or one of a market's histories.

    Parameters
    ----------
    source : path, file object or DataFrame
        One file. Of an archive, the first file counts.

    Returns
    -------
    Recognised
        With no table if the file is of no known kind, or cannot be opened.

    Raises
    ------
    Exception
        None for bad input: the `reason` then has the cause.

    Examples
    --------
    >>> import io
    >>> texts = "date,2Y,5Y\n2024-03-01,4,3\n", "date,EURUSD\n2024-03-01,1.08\n", "par,maturity\n1e6,5Y\n"
    >>> [recognise(io.StringIO(text)).table for text in texts]
    ['curves', 'fx', 'book']
    """
    filings: list[str] = []
    options = ReadOptions(on_filing=lambda _, name: filings.append(name))
    try:
        sheets = _past_doubts(lambda given: next(read_files(source, given), []), options)
    except InputError as error:
        return Recognised(None, error.cause)
    if filings:
        return _book_or_benchmark(filings[0], "It is a fund's N-PORT filing.")
    sheets = [sheet.take(slice(0, _ROWS)) for sheet in sheets]
    for test in (_positions, _surface, _history, _list):
        found = [each for sheet in sheets if (each := _tried(test, sheet))]
        if found:
            return max(found, key=lambda each: (each.table is not None, each.is_sure))
    return Recognised(None, "It has no columns of positions, and no dated series of a known kind.")


def curve_name(found: Recognised, file_name: str) -> str:
    """A name for a curve among others, such as "USD", "EUR swap" or "TIPS"."""
    stem = words(file_name.rpartition(".")[0] or file_name)
    indices = filter(None, map(find_index, [stem, *stem.split()]))
    if found.kind == "swap" and (index := next(indices, None)):
        return index.name
    if (found.currency, found.kind) == ("USD", "real"):
        return "TIPS"
    if found.kind in ("", "nominal"):
        return found.currency or stem[:20].strip() or "Curve"
    return f"{found.currency} {found.kind}" if found.currency else found.kind.capitalize()


def _past_doubts(read: Callable[[ReadOptions], Any], options: ReadOptions) -> Any:
    """Call `read`, and give the first answer to each doubt. No answer changes the kind of table."""
    while True:
        try:
            return read(options)
        except InputError as doubt:
            if not doubt.choices or getattr(options, doubt.option or "", "no such option") is not None:
                raise
            answer: dict[str, Any] = {str(doubt.option): doubt.choices[0]}
            options = replace(options, **answer)


def _tried(test: Callable[[Table], Recognised | None], sheet: Table) -> Recognised | None:
    """What a test finds in a sheet, or None if the sheet is refused."""
    with suppress(InputError):
        return _past_doubts(lambda options: test(replace(sheet, options=options)), sheet.options)
    return None


def _says(kind: str, texts: Iterable[str]) -> bool:
    return any(patterns("recognition", "records")[kind].search(words(text)) for text in texts)


def _book_or_benchmark(name: str, reason: str) -> Recognised:
    if _says("benchmark", [name]):
        return Recognised("benchmark", f"{reason} Its name is that of a benchmark.")
    return Recognised("book", reason)


def _positions(sheet: Table) -> Recognised | None:
    """Recognise a book, a benchmark or a schedule of payments."""
    _, table = under_header(sheet, role_of)
    roles = {found[0]: label for label in reversed(table.header) if (found := role_of(label))}
    sizes, terms = roles.keys() & set(SIZE_ROLES), roles.keys() & _TERMS
    columns = f"It has the columns {listing([label for label in table.header if label], 4)}."
    is_schedule = not terms - {"maturity"} and _says("due", table.header) and not _has_tenors(table.header)
    if (
        is_schedule
        and "liabilities" in TABLES
        and _says("liabilities", [*table.header, sheet.sheet, sheet.name])
    ):
        return Recognised("liabilities", columns)
    # A long table of series has a date, a tenor or a ticker, and a value.
    is_long = sizes == {"market_value"} and words(roles["market_value"]) == "value" and len(terms) == 1
    if sizes and terms and not (is_long and _tried(_history, sheet)):
        return _book_or_benchmark(sheet.name, columns)
    if terms and any(map(weights.is_weight, table.header)):
        return Recognised("benchmark", "It has weights, and no sizes.")
    if "payment" in sizes and is_schedule:
        return Recognised("book", "It has payments by date, which are read as received.", is_sure=False)
    return None


def _has_tenors(labels: Iterable[str]) -> bool:
    return sum(bool(find_code(label) or tenor_in(label)) for label in labels) > 1


def _surface(sheet: Table) -> Recognised | None:
    if keyed_block(sheet, None) or next(laid_out_blocks(sheet), None):
        return Recognised("vols", "It has volatilities by expiry and tenor.")
    return None


def _list(sheet: Table) -> Recognised | None:
    """Recognise a list of bonds or of events."""
    with suppress(InputError):
        issues.columns_of(under_header(sheet, issues.is_header)[1])
        return Recognised("issues", "It lists bonds, and has no amounts held.")
    with suppress(InputError):
        events.columns_of(under_header(sheet, events.is_header)[1])
        return Recognised("events", "It has a date and a kind of event in each row.")
    return None


def _history(sheet: Table) -> Recognised | None:
    """Recognise dated series: by their labels, as a curve, by the titles, or last by their size."""
    if by_year(sheet) is not None:
        return Recognised("cpi", "It has an index by year and month.")
    panel = panels_of([sheet])[0]
    headings = panel.headings[:_SERIES]
    if not headings or _lists_bonds(sheet):
        return None
    names = [heading.name for heading in headings]
    if sum(_says("macro", [name]) for name in names) > 1:
        return Recognised(None, "It has macro series, which stress tests take as a file of their own.")
    kinds = [_kind_of_series(heading) for heading in headings]
    kind, count = next(iter(Counter(filter(None, kinds)).most_common(1)), (None, 0))
    named = dict.fromkeys(name[:30] for name, own in zip(names, kinds, strict=True) if own == kind)
    by_labels = Recognised(kind, f"It has {listing(named, 3)} by date.", 2 * count > len(kinds))
    if by_labels.is_sure:
        return by_labels
    if curve := _curve(panel):
        return curve
    if has_bars(panel):
        return Recognised("prices", "It has closing prices by date.")
    for text in (*panel.title.splitlines()[:10], sheet.sheet, sheet.name.rpartition(".")[0]):
        if len(text) < 120 and (kind := _kind_named(text) or _kind_of_label(text)):
            return Recognised(kind, f"It has dated series, and is called {text.strip()!r}.")
    return by_labels if 4 * count >= len(kinds) else _by_size(panel, headings)


def _lists_bonds(sheet: Table) -> bool:
    """Whether dated rows are really a list of issues, each with an id and a maturity."""
    found = _list(sheet)
    roles = filter(None, map(role_of, under_header(sheet, role_of)[1].header))
    return found is not None and found.table == "issues" and any(role == "id" for role, _, _ in roles)


def _kind_of_series(heading: Heading) -> str | None:
    labels = [label for label in (*heading.keys, *heading.labels[: 0 if heading.keys else None]) if label]
    if any(map(find_code, labels)):
        return None
    return next(filter(None, map(_kind_of_label, labels)), None)


def _kind_of_label(label: str) -> str | None:
    label = label[:300]
    if find_quote(label):
        return "vols"
    if find_price_index(label):
        return "cpi"
    with suppress(InputError):
        if set(currency_pair(label)) <= _CURRENCIES:
            return "fx"
    if (index := find_index(label)) and (index.is_term or not tenor_in(label)):
        return None if re.search("swap|irs|ois", words(label)) else "fixings"
    if (kind := _kind_named(label)) and kind != "prices":
        return kind
    coded = any(re.fullmatch(code, label.upper()) for code in profile("series")["spreads_in_percent"])
    credit = None if label.upper() in _CURRENCIES else read_name(label)
    return "spreads" if coded or (credit and not credit.fund) else None


def _kind_named(text: str) -> str | None:
    said = patterns("recognition", "series")
    return next((kind for kind, pattern in said.items() if pattern.search(words(text))), None)


def _curve(panel: Panel) -> Recognised | None:
    headings = panel.headings[:_SERIES]
    said = curve_meaning.of_heading(headings[0]).otherwise(curve_meaning.of_title(panel.title))
    said = said.otherwise(curve_meaning.of_file_name(panel.table.name))
    has_tenors = _has_tenors(heading.name for heading in headings)
    try:
        wanted: dict[str, Any] = dict.fromkeys(field.name for field in fields(CurveOptions))
        wanted["unit"] = "percent"
        curve = curve_of(panel, CurveOptions(**wanted))
    except NotACurve as error:
        return Recognised(None, error.cause, is_sure=False) if has_tenors else None
    except InputError as error:  # its reader will ask, or say what is wrong
        if not has_tenors and not error.choices:
            return None
    else:
        if curve.yields.shape[1] == 1 < len(headings) and not find_code(headings[0].name):
            return None  # a share may be called 3M
        said = curve.meaning
    kind = "swap" if said.kind in ("ois", "deposit") else said.kind or "nominal"
    currency = said.currency or currency_in(words(panel.table.name))
    return Recognised("curves", "It has yields by date and tenor.", currency=currency, kind=kind)


def _by_size(panel: Panel, headings: list[Heading]) -> Recognised | None:
    """A guess from the size of the figures, for series that are named only by a currency or a ticker."""
    names = [heading.name for heading in headings]
    values = panel.frame(headings, list(map(str, range(len(headings)))))[0].to_numpy()
    values = values[~np.isnan(values)]
    if not values.size:
        return None
    if all(name.upper() in _CURRENCIES for name in names):
        # Rates of interest seldom pass 25%, and a normal volatility is tens of bp.
        low, high = np.percentile(values, [5, 95])
        kind = "fixings" if high < _HIGHEST_RATE else "vols" if low > 10 and high < 300 else "fx"
        return Recognised(kind, f"It has {listing(names, 3)} by date, from {low:g} to {high:g}.", False)
    if values.min() > 0 and not _has_tenors(names):
        tickers = all(re.fullmatch(r"[A-Z\d^][A-Z\d.^=-]{0,11}( \w+){0,2}", name) for name in names)
        return Recognised("prices", f"It has {listing(names, 3)} by date.", tickers and len(names) > 4)
    return None

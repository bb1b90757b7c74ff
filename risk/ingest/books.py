"""Books of positions from files and DataFrames."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.core.arrays import Mask
from risk.core.bundled import profile
from risk.core.errors import InputError, check_choice, check_float, listing
from risk.core.limits import POSITIONS
from risk.ingest.bank.reader import in_book_columns, is_bank_header
from risk.ingest.book_columns import (
    CURRENCIES,
    WORDS,
    ColumnMapping,
    Roles,
    checked_mapping,
    find_roles,
    header_says,
    role_of,
)
from risk.ingest.book_dates import find_dates
from risk.ingest.book_figures import Figures, numeric_roles
from risk.ingest.book_futures import contract_tickers
from risk.ingest.book_pools import current_faces
from risk.ingest.book_rows import positions_only, refuse_second_table
from risk.ingest.book_words import find_sides, find_types, first_filled
from risk.ingest.nport import read_filing
from risk.ingest.schedules import is_schedule, with_schedules
from risk.ingest.treasury_terms import with_treasury_terms
from risk.ingest.weights import with_sizes_from_weights
from risk.pricing import (
    NO_INDEX_RATIO,
    Book,
    Screened,
    book_columns,
    book_types,
    checked_net_assets,
    in_years_squared,
    published_columns,
    registered_products,
    screen,
)
from risk.tables import ReadOptions, Source, Table, mapped, read_tables, words
from risk.tables.cells import all_bytes, has_value, matches

_SYMBOLS = WORDS["currency_symbols"]


def read_book(
    source: Source | Book,
    *,
    skip_unsupported: bool = False,
    proxies: bool = True,
    net_assets: float | None = None,
    auctions: pd.DataFrame | None = None,
    columns: Mapping[str, str | None] | None = None,
    unit: str | None = None,
    scale: float | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Book:
    r"""Read positions, one a row. Columns go by their usual names; one that holds no term is a tag.

    Parameters
    ----------
    source : path, folder, bytes, file object, DataFrame, a list of these, or Book
        CSV, TSV, Excel, Parquet, or a fund's N-PORT filing, whose unpriced positions are always skipped.
        Several files make one book. A file or a sheet with ids, call dates and call prices, but no sizes,
        gives those bonds' call schedules.
    skip_unsupported : bool
        Go on without positions that cannot be priced. Every result then says what was left out.
    proxies : bool
        Carry a row that cannot be priced as a proxy, if it has a value and a duration or a maturity.
    net_assets : float, optional
        The fund's, for results in percent or bp. It is in the reporting currency, or a filing's own.
    auctions : DataFrame, optional
        The Treasury's, as `risk.ingest.fetch_auctions` gives them. They complete the terms of each Treasury
        that has a CUSIP.
    columns : mapping
        From a header to a book column, such as {"Held": "notional"}, or to "tag" for a mere label.
    unit : {"percent", "decimal"}
        Of coupons. It is asked for only if they look like decimals (0.0425).
    scale : float
        What notionals are multiples of, where the header does not say.
    dayfirst : bool, optional
        Whether 03/04 is the third of April, if the file leaves a doubt.
    decimal : {".", ","}, optional
        The decimal mark, if the file leaves a doubt.
    sheet : str or int, optional
        Of a workbook.
    encoding : str, optional
        Of a text file.

    Returns
    -------
    Book
        Checked and ready to price.

    Raises
    ------
    InputError
        If the file leaves a doubt, or a row is faulty or has a term that is not priced.

    Examples
    --------
    >>> import io
    >>> text = "CUSIP;Par (000s);Cpn;Maturity Date;Px\nA1;(2.500);4 1/8;15.08.2053;95-16+\n"
    >>> read_book(io.StringIO(text), decimal=",").positions[["notional", "coupon", "price"]].to_dict("list")
    {'notional': [-2500000.0], 'coupon': [4.125], 'price': [95.515625]}
    """
    if isinstance(source, Book):
        return source
    reader = BookReader.of(
        skip_unsupported=skip_unsupported,
        proxies=proxies,
        net_assets=net_assets,
        auctions=auctions,
        columns=columns,
        unit=unit,
        scale=scale,
        dayfirst=dayfirst,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
    )
    return reader.book(reader.tables(source))


@dataclass(frozen=True)
class BookReader:
    """The checked options of `read_book`, and its two steps: finding the tables, and making the book.

    The steps are apart so that a history can choose one date's rows between them.
    """

    mapping: ColumnMapping
    options: ReadOptions
    unit: str | None
    scale: float | None
    unpriced: dict[str, bool]
    net_assets: float | None = None
    auctions: pd.DataFrame | None = None
    filings: dict[tuple[str, int], Book] = field(default_factory=dict)
    """The books of the N-PORT filings that `tables` has met, by name and content."""

    @classmethod
    def of(cls, **given: Any) -> "BookReader":
        """From the keyword arguments of `read_book`."""
        defaults = read_book.__kwdefaults__ or {}
        for name in given:
            check_choice("option of book", name, defaults)
        chosen = defaults | given
        unit, scale = chosen["unit"], chosen["scale"]
        if unit is not None:
            check_choice("unit", unit, ("percent", "decimal"))
        if scale is not None and check_float("scale", scale) <= 0:
            raise InputError(f"scale is {scale!r}. Give a positive number, such as 1000.")
        options = ReadOptions(**{name: chosen[name] for name in ("dayfirst", "decimal", "sheet", "encoding")})
        unpriced = {name: bool(chosen[name]) for name in ("skip_unsupported", "proxies")}
        net_assets = checked_net_assets(chosen["net_assets"])
        return cls(
            checked_mapping(chosen["columns"]), options, unit, scale, unpriced, net_assets, chosen["auctions"]
        )

    def tables(self, source: Source) -> list[Table]:
        """The table of each file, and any sheets of call schedules."""
        aside = partial(is_schedule, mapping=self.mapping)
        options = replace(self.options, on_filing=self._keep_filing)
        tables = read_tables(source, options, self._is_header, aside)
        return [replace(table, options=replace(table.options, on_filing=None)) for table in tables]

    def _is_header(self, label: str) -> bool:
        return bool(role_of(label)) or words(label) in self.mapping or is_bank_header(label)

    def _keep_filing(self, text: str, name: str) -> None:
        if (key := (name, hash(text))) not in self.filings:
            self.filings[key] = read_filing(
                text, name, proxies=self.unpriced["proxies"], auctions=self.auctions
            )

    def book(self, tables: list[Table]) -> Book:
        """One book from some tables, which are all of one date, and from any filings among their files."""
        holdings = [table for table in tables if not is_schedule(table, self.mapping)] or tables
        POSITIONS.check(sum(map(len, holdings)), listing((table.name for table in holdings), 3))
        tables = [
            with_sizes_from_weights(table, self.mapping) for table in with_schedules(tables, self.mapping)
        ]
        books = [
            _book(*in_book_columns(table, self.mapping, self.unit), self.scale, self.unpriced, self.auctions)
            for table in tables
        ]
        books += self.filings.values()
        if len({book.as_of for book in books} - {None}) > 1:
            dates = listing(f"{book.source} is of {book.as_of}" for book in books if book.as_of)
            raise InputError(f"{dates}. Give the holdings of one date, or use read_book_history.")
        if as_of := next((book.as_of for book in books if book.as_of), None):
            books = [book if book.as_of else book.dated(as_of) for book in books]
        book = reduce(add, books)
        book.net_assets = self.net_assets or book.net_assets
        return book


def _book(
    table: Table,
    mapping: ColumnMapping,
    unit: str | None,
    scale: float | None,
    unpriced: dict[str, bool],
    auctions: pd.DataFrame | None,
) -> Book:
    """The book of one table.

    Words are read first, to find what each row is, and then figures. The columns that are left become tags.
    """
    roles = find_roles(table, mapping)
    refuse_second_table(table, roles)
    table, sections = positions_only(table, roles)
    sides, directions = find_sides(table, roles.every("side"))
    types = find_types(table, roles, sides)
    dates, as_of = find_dates(table, roles, types.isin(book_types()).to_numpy())
    terms = {**text_terms(table, roles), "type": types, **dates}
    terms.pop("workout", None)
    terms |= {"side": sides} if sides.notna().any() else {}
    names = _tag_names(table, roles, terms)
    if (futures := (types == "future").to_numpy(bool)).any():
        terms["ticker"] = contract_tickers(table, roles, futures).fillna(terms.get("ticker", table.blank()))
    labels = [name for at, name in names.items() if mapping.get(words(table.header[at]), "") is None]
    numeric = {roles[role][0].at: role for role in numeric_roles() if role in roles}
    tags = {name: table.text(at) for at, name in names.items() if at not in numeric}
    tags |= {} if sections is None else {"section": sections}
    for role, days in dates.items():  # a date that stays a tag is respelt, to compare with maturities
        if name := names.get(roles[role][0].at):
            tags[name] = days.astype("str").where(days.notna(), tags[name])

    # What a figure means depends on what its row is, so the words are screened before any is read.
    screened = _screen(table, roles, tags | terms, labels)
    screened = _with_file_headers(screened, table, roles, names)
    figures = Figures(table, roles, screened.codes, unit, scale)
    terms |= figures.columns(directions)
    if figures.protection.any():
        _check_protection(table, tags | terms, figures.protection & sides.isna().to_numpy())
        terms["side"] = sides.fillna(directions.where(figures.protection))
    if figures.on_demand.any():
        terms["maturity"] = terms["maturity"].mask(figures.on_demand)
    tags |= {names[at]: table.text(at) for at, role in numeric.items() if role not in terms}
    tags |= {names[column.at]: figures.market_values for column in roles.best("market_value")}
    for at in figures.used:
        tags.pop(names[at], None)
    # A term of only some products, such as a call date, stays a tag if the file has none of those products.
    products = [registered_products()[code] for code in np.flatnonzero(np.bincount(screened.codes + 1)[1:])]
    for name in _screened_roles(roles):
        if not any(product.declares(name) for product in products):
            terms.pop(name, None)
            tags = {names[c.at]: table.text(c.at) for c in roles[name] if c.at in names} | tags
        elif roles[name][0].label == name:
            tags.pop(name, None)
    terms |= tags
    order = [name for name in dict.fromkeys([*book_columns(), *names.values(), "section"]) if name in terms]
    frame = pd.DataFrame({name: terms[name] for name in order}, copy=False)
    _refuse_unsigned_shorts(table, frame, sections)
    pools = screened.types.isin(["mbs", "agency_cmbs"]).to_numpy()
    if pools.any() and "notional" in frame and "notional" not in figures.unread:
        frame["notional"] = current_faces(table, roles, frame, figures.market_values, pools)
    if (screened.codes < 0).any() or any(product.is_proxy for product in products):
        frame = _with_proxy_figures(table, frame, names, figures)
    if any(role_of(column.label) is None for column in roles.best("market_value")):  # the user mapped it
        frame["value"] = figures.market_values
    unquoted = frame.filter(["price", "spread", "spread_series"]).isna().to_numpy(bool).all(axis=1)
    unvalued = ~(np.abs(figures.market_values) > 0)
    _check_unquoted(table, roles, names, labels, unquoted & unvalued & figures.debt)
    options: dict[str, Any] = {**unpriced, "lines": table.lines, "labels": labels}
    frame, completed = with_treasury_terms(frame, auctions)
    options |= {} if completed else {"screened": screened}  # completed terms may change a row's type
    notes = [*dict.fromkeys(table.notes), *completed]
    return Book(frame, source=table.name, as_of=as_of, notes=notes, **options)


def _with_file_headers(screened: Screened, table: Table, roles: Roles, tags: dict[int, str]) -> Screened:
    """The screening's findings with the file's own headers in place of the book's column names."""
    headers = {name: roles[name][0].label for name in roles}
    headers |= {name: table.header[at] for at, name in tags.items()}
    reasons = screened.reasons
    for name in {*screened.culprits} & {*roles}:
        names_column = reasons.str.startswith(f"{name} is ")
        reasons = reasons.mask(names_column, headers[name] + reasons.str[len(name) :])
    culprits = [headers[name] for name in screened.culprits if name in headers]
    return replace(screened, culprits=culprits, reasons=reasons)


def _with_proxy_figures(
    table: Table, frame: pd.DataFrame, tags: dict[int, str], figures: Figures
) -> pd.DataFrame:
    """The positions with published durations and the like as numbers, and convexity in years squared."""
    headers = published_columns(frame)
    frame = frame.assign(**{name: figures.of_tag(at) for at, name in tags.items() if name in headers})
    if (convexity := in_years_squared(frame)) is None:
        return frame
    table.notes.append(f"{table.name}: convexity was read as in hundreds, so 0.8 is 80 years squared.")
    return frame.assign(convexity=convexity)


def _check_protection(table: Table, columns: dict[str, Any], rows: Mask) -> None:
    """Refuse a positive CDS whose name or tags say that it buys protection. It would be taken as sold."""
    positive = rows & (
        pd.to_numeric(pd.Series(columns.get("notional"), range(len(rows))), errors="coerce") > 0
    )
    for label, cells in columns.items():
        if isinstance(cells, pd.Series) and cells.dtype == "str":
            bought = positive & matches(pa.array(cells), profile("cds")["buys"])
            if bought.any():
                row = int(bought.argmax())
                raise InputError(
                    f"{table.where(row)}: {label} is {cells[row][:60]!r}, but a positive notional sells "
                    "protection. Make it negative, or write buy protection in a side column."
                )


def _screened_roles(roles: Roles) -> list[str]:
    """The table's roles that are terms of only some products, such as `call_date`, and tags of others."""
    return [
        name
        for name, column in book_columns().items()
        if name in roles and column.elsewhere == "screened" and not column.stays_tag
    ]


def _screen(table: Table, roles: Roles, columns: dict[str, pd.Series], labels: list[str]) -> Screened:
    """Search the columns, as text, for each row's product and for terms that are not priced.

    In a fund of linkers only the title may say what the bonds are, so that is searched too.
    """
    figures = {
        "inflation": "index_ratio",
        "index_ratio": "index_ratio",
        "coupon": "coupon",
        "margin": "margin",
    }
    figures |= {name: name for name in _screened_roles(roles) if name not in columns}
    texts = {name: table.text(roles[role][0].at) for role, name in figures.items() if role in roles}
    texts |= {column.label: table.text(column.at) for column in roles.every("age")}  # WALA shows a pool
    frame = pd.DataFrame(columns | texts, copy=False)
    screened = screen(frame, labels)
    title = words(table.title.partition("\n")[0])
    if re.search(WORDS["linker_fund"], title) and not screened.types.isin(["linker", NO_INDEX_RATIO]).any():
        return screen(frame.assign(**{"the title": title}), labels)
    return screened


def text_terms(table: Table, roles: Roles) -> dict[str, pd.Series]:
    """The book's text columns other than type and side. The currency may come from the size's column."""
    found = {}
    for name in set(book_columns("text")) & set(roles) - {"type", "side"}:
        if name in ("id", "ticker"):  # NA is a ticker
            text = table.text(roles[name][0].at)
            quoted = text.str.startswith("'").any()
            found[name] = text.str.replace(r"^'([^']+)'?$", r"\1", regex=True) if quoted else text
        else:
            texts = first_filled(table, roles[name])
            found[name] = pd.Series(texts, dtype="str").where(has_value(texts))
    if "currency" in found:
        codes = mapped(found["currency"], lambda code: _SYMBOLS.get(code, code.upper()))  # GBp is not GBP
        found["currency"] = mapped(codes, lambda code: _SYMBOLS.get(code, code.rstrip(".")))
    size = next(iter(roles.best("notional", "size", "payment")), None)
    if size and "currency" not in found and not all_bytes(table.cells(size.at).written).isascii():
        found["currency"] = mapped(table.text(size.at).str.extract("([£€])")[0], _SYMBOLS.get)
    if size and (stated := re.search(CURRENCIES, size.units)):
        code = stated[0].upper()
        found["currency"] = found.get("currency", table.blank()).fillna(code)
        if (other := found["currency"].notna() & (found["currency"] != code)).any():
            raise InputError(
                f"{table.where(int(other.argmax()))}: {size.label} is in {code}, but the position is in "
                f"{found['currency'][other].iloc[0]}. Give each notional in its own currency."
            )
    return found


def _tag_names(table: Table, roles: Roles, terms: dict[str, pd.Series]) -> dict[int, str]:
    """By position, the tag's name for each column that is not among `terms`. It never is a term's name."""
    used = {roles[name][0].at for name in terms if name in roles and name not in ("type", "side")}
    used |= {column.at for column in roles.best("side") if not column.rank}
    for column in roles.best("type"):  # the file's own word may say more, as Treasury Note does
        if not column.rank and table.text(column.at).equals(terms["type"]):
            used.add(column.at)
    screened = _screened_roles(roles)
    used -= {c.at for c in roles.best(*screened) if (role_of(c.label) or ("",))[0] in screened}
    reserved = {name for name, column in book_columns().items() if column.elsewhere != "screened"}
    names: dict[int, str] = {}
    for at, label in enumerate(table.header):
        if at not in used and label and table.columns[at].filled.any():
            while label in reserved or label in names.values():
                label += " (tag)"
            names[at] = label
    return names


def _refuse_unsigned_shorts(table: Table, frame: pd.DataFrame, sections: pd.Series | None) -> None:
    """Refuse a positive size under a heading such as "Sold short"."""
    if sections is None:
        return
    short = matches(pa.array(sections), WORDS["short_section"])
    sizes = frame.filter(["notional", "quantity"]).select_dtypes("number")
    if (unsigned := short & (sizes > 0).any(axis=1)).any():
        row = int(unsigned.argmax())
        raise InputError(
            f"{table.where(row)} is under {sections[row]!r} but is positive. Make shorts negative."
        )


def _check_unquoted(table: Table, roles: Roles, tags: dict[int, str], labels: list[str], rows: Mask) -> None:
    """Refuse a bond that has only a yield or a dirty price. Its class's spread would contradict those."""
    taken = {column.at for column in roles.every(*roles)}
    for at, label in tags.items():
        if header_says("other_quote", label) and label not in labels and at not in taken:
            quoted = rows & matches(table.cells(at).text, r"^[-+(]?[\d.,]*[1-9]")
            if quoted.any():
                raise InputError(
                    f"{table.where(int(quoted.argmax()))}: the bond has {label} but no clean price or "
                    "spread, and no market value. Add a column of one of those.",
                    "columns",
                    [{label: "tag"}],
                    purpose="To value such bonds at their class's spread",
                )

"""Lists of government bonds: holdings files, auction results and lists of securities."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.core.bundled import either, profile
from risk.core.errors import InputError, check_choice, listing
from risk.dates.days import NO_DAY, is_month_end, split, to_day, to_days
from risk.ingest.book_dates import date_in_title
from risk.ingest.units import ambiguous_unit
from risk.market.issues import ISSUES, checked_issues
from risk.pricing import deliverable_currencies
from risk.tables import ReadOptions, Source, Table, mapped, read_table, read_tables, words
from risk.tables.days import looks_like_date

_LIST = profile("futures")["list"]
_DATES = ("maturity", "issued", "dated", "first_coupon", "auctioned", "known")
_FIRST_TIPS, _FIRST_FLOATER = (to_day(pd.Timestamp(day)) for day in ("1997-01-01", "2014-01-01"))
_SHORTEST = 550  # days from issue to maturity: anything shorter is a bill, and no future delivers it


def read_issues(
    source: Source,
    *,
    currency: str | None = None,
    unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read the government bonds from which futures' baskets are built, for `Market(issues=...)`.

    Bills, linkers, floating-rate notes and the bonds of other issuers are passed over.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        A holdings file, or a list of auctions or securities, of up to 200,000 rows in all. Each bond needs
        its maturity, and its coupon or its issue date.
    currency : {"USD", "EUR", "GBP"}, optional
        Of bonds whose rows do not show their issuer. By default that of the market's first curve.
    unit : {"percent", "decimal"}, optional
        Of coupons. It is asked for only if they look like decimals (0.0425).
    dayfirst, decimal, sheet, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        A row for each bond, by the date from which it counts: its first issue, or else the list's own date.
        It has `id`, `currency`, `coupon` in percent, `maturity`, `issued`, `dated` (the start of interest),
        `first_coupon`, `auctioned` and `auction_price`. `.attrs` has the "source" and "notes".

    Raises
    ------
    InputError
        If a column is missing, a cell cannot be read, or no row is a bond that a future could deliver.

    Examples
    --------
    >>> import io
    >>> text = "CUSIP,Type,Coupon,Maturity\n91282CGM7,Note,3.5,2033-02-15\n91282CGK1,TIPS,1.125,2033-01-15\n"
    >>> read_issues(io.StringIO(text))[["id", "currency", "coupon"]].to_dict("list")
    {'id': ['91282CGM7'], 'currency': ['USD'], 'coupon': [3.5]}
    """
    if currency is not None:
        currency = check_choice("currency of issues", str(currency).upper(), profile("futures")["issuers"])
    if unit is not None:
        check_choice("unit", unit, ("percent", "decimal"))
    tables = read_tables(source, ReadOptions(dayfirst, decimal, sheet, encoding=encoding), is_header)
    name = listing((table.name for table in tables), 3)
    ISSUES.check(sum(map(len, tables)), name)
    rows = pd.concat([_bonds(table, currency, unit) for table in tables], ignore_index=True)
    issues = _first_issues(rows)
    issues = issues[~_unlabelled(issues)]
    if issues.empty:
        raise InputError(
            f"{name} lists no fixed-coupon Treasury, German government bond or gilt. Give a list with those."
        )
    issues = checked_issues(issues.set_index(pd.DatetimeIndex(issues["known"])), name)
    notes = [note for table in tables for note in table.notes]
    notes.append(f"{name}: {len(issues):,} bonds for futures' baskets, from {sum(map(len, tables)):,} rows.")
    issues.attrs = {"source": name, "notes": tuple(dict.fromkeys(notes))}
    return issues


def is_header(label: str) -> bool:
    """Whether a list of bonds may have a column of that name."""
    return bool(re.fullmatch(either(*_LIST["headers"].values()), words(label)))


def columns_of(table: Table) -> dict[str, int]:
    """For each role, the position of the likeliest column that is not empty."""
    headers = {at: words(label) for at, label in enumerate(table.header) if table.has_value(at).any()}
    found = {}
    for role, patterns in _LIST["headers"].items():
        places = [at for pattern in patterns for at, label in headers.items() if re.fullmatch(pattern, label)]
        if places:
            found[role] = places[0]
    if "maturity" not in found or not {"coupon", "issued"} & set(found):
        raise InputError(
            f"{table.place} needs a column of maturities, and one of coupons or of issue dates. It has "
            f"{listing(table.header, 12)}. Name them maturity, coupon and issue date."
        )
    return found


def _bonds(table: Table, currency: str | None, unit: str | None) -> pd.DataFrame:
    """The rows of one table that are fixed-coupon bonds of the US, German or UK government."""
    columns = columns_of(table)
    kept = table.has_value(columns["maturity"]) & ~_other_kinds(table)
    priceable = np.any(
        [table.has_value(columns[name]) for name in ("coupon", "issued") if name in columns], 0
    )
    if (unknown := kept & ~priceable).any():
        lines = listing(table.lines[unknown], 6)
        table.notes.append(f"{table.name}: passed over line {lines}, with no coupon and no issue date.")
    kept &= priceable
    if not kept.any():
        return pd.DataFrame(columns=["id", "currency", "coupon", "auction_price", *_DATES])
    table = table.take(kept)
    texts = {
        label: table.text(at) for at, label in enumerate(table.header) if label and at not in columns.values()
    }
    ids = table.text(columns["id"]).str.strip("'\"= ") if "id" in columns else table.blank()
    implied = deliverable_currencies(pd.DataFrame({**texts, "isin": ids}))
    stated = table.text(columns["currency"]).str.upper() if "currency" in columns else table.blank()
    currencies = implied.mask(implied == "", stated.fillna(currency) if currency else stated)
    kept = (implied.notna() & (stated.isna() | (stated == currencies))).to_numpy()
    table = table.take(kept)
    rows = pd.DataFrame({"id": ids, "currency": currencies})[kept].reset_index(drop=True)
    return rows.assign(**_figures(table, columns, unit), **_dates(table, columns))


def _other_kinds(table: Table) -> Mask:
    """The rows whose words or flags show a bill, a linker, a floater and so on."""
    other, found = re.compile(rf"\b({either(_LIST['other_kinds'])})\b"), np.zeros(len(table), dtype=bool)
    for at, label in enumerate(map(words, table.header)):
        if re.fullmatch(_LIST["flag_headers"], label):
            says_no = table.text(at).str.fullmatch("(?i)no?|false|[0.,]+").to_numpy(bool)
            found |= table.has_value(at) & ~says_no
        elif re.search(_LIST["kind_headers"], label):
            shown = mapped(table.text(at), lambda text: text if other.search(words(text.upper())) else None)
            found |= shown.notna().to_numpy()
    return found


def _figures(table: Table, columns: dict[str, int], unit: str | None) -> dict[str, object]:
    names = [name for name in ("coupon", "auction_price") if name in columns]
    figures: dict[str, object] = {"coupon": np.nan, "auction_price": np.nan}
    if not names or not len(table):
        return figures
    places = [columns[name] for name in names]
    parsed = table.parse(places, table.decimal_mark(places, places))
    figures |= dict(zip(names, parsed.values.T, strict=True))
    if "coupon" in columns:
        coupons, marked = parsed.values[:, 0], parsed.percent[:, 0]
        bare = coupons[~marked & (coupons > 0)]
        if unit is None and len(bare) and bare.max() < 0.2 and np.median(bare) < 0.1:
            raise ambiguous_unit(table.place, "coupons", bare[0])
        if unit == "decimal":
            figures["coupon"] = np.where(marked, coupons, np.round(100 * coupons, 10))
    return figures


def _dates(table: Table, columns: dict[str, int]) -> dict[str, object]:
    dates: dict[str, object] = dict.fromkeys(_DATES, pd.NaT)
    if not len(table):
        return dates
    names = [
        name
        for name in _DATES
        if name == "maturity"
        or (name in columns and looks_like_date(table.cells(columns[name]).text, bare=True).any())
    ]
    days = table.dates([columns[name] for name in names], ahead=True).T
    dates |= {name: pd.to_datetime(each) for name, each in zip(names, days, strict=True)}
    if "known" not in names and (title := date_in_title(table.title)):
        dayfirst = table.options.dayfirst
        dates["known"] = pd.Timestamp(
            read_table(pd.DataFrame({"date": [title]}), dayfirst=dayfirst).dates([0])[0, 0]
        )
    return dates


def _first_issues(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each bond, with the price of its first auction, and its count of `auctions`."""
    rows = rows.astype(dict.fromkeys(_DATES, "datetime64[us]") | {"coupon": float, "auction_price": float})
    terms = rows.groupby(["currency", "maturity", "coupon"], dropna=False).ngroup().astype("str")
    rows = rows.assign(bond=rows["id"].astype("str").fillna(terms)).sort_values(["issued", "known"])
    bonds = rows.groupby("bond", sort=False)
    first = bonds.first().assign(auction_price=bonds["auction_price"].first(skipna=False))
    first = first.assign(auctions=bonds["auctioned"].nunique())
    return first[~((first["maturity"] - first["issued"]).dt.days < _SHORTEST)]


def _unlabelled(issues: pd.DataFrame) -> Mask:
    """Which issues are TIPS or floating-rate notes in a list that calls them all notes and bonds.

    The Treasury's short list of auctions has no coupons or flags, so they are told by their dates. Only TIPS
    mature on the 15th of January, April, July or October after more than four years, or are 30-year February
    bonds that do not settle near the 15th. A floating-rate note is for two years, like a fixed note of the
    same maturity, but is sold at par and then reopened twice.
    """
    issued, maturity = to_days(issues["issued"]), to_days(issues["maturity"])
    unlabelled = (issues["coupon"].isna() & (issues["currency"] == "USD")).to_numpy() & (issued != NO_DAY)
    issued = np.where(unlabelled, issued, maturity)
    (month, day), years = split(maturity), (maturity - issued) / 365.25
    opens_quarter = month % 3 == 0
    late_bond = (years > 25) & (month % 12 == 1) & (np.abs(split(issued)[1] - 17) > 5)
    tips = (issued >= _FIRST_TIPS) & (day == 15) & ((opens_quarter & (years > 4)) | late_bond)
    floater = (issued >= _FIRST_FLOATER) & opens_quarter & is_month_end(maturity) & (years < 2.1)
    paired = pd.Series(floater).groupby(maturity).transform("sum").to_numpy() > 1
    signs = ((issues["auction_price"] == 100) & paired) + 2 * (issues["auctions"] > 2)
    # The fixed-rate note of the same maturity may have been sold at par too.
    likeliest = signs.groupby(maturity).transform("max")
    return unlabelled & (tips | (floater & ((signs > 0) & (signs == likeliest)).to_numpy()))

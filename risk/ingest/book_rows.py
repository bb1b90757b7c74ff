"""Which rows of a holdings file are positions, and which are totals, footers or another table."""

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.core.bundled import either
from risk.core.errors import InputError, listing
from risk.ingest.book_columns import SIZE_ROLES, WORDS, Roles, role_of
from risk.ingest.book_dates import date_in_title
from risk.ingest.book_words import filled, type_named
from risk.ingest.tenor_labels import bare_number
from risk.tables import Table
from risk.tables.cells import all_bytes, matches

_TOTAL = WORDS["total"]


def positions_only(table: Table, roles: Roles) -> tuple[Table, pd.Series | None]:
    """The table without totals, headings and footers, and the heading that each remaining row lies under."""
    termless = ~filled(table, roles, "maturity")
    summaries = _labelled_totals(table, roles) | _group_totals(table, roles) | _bare_total(table, roles)
    if not termless.any() and not summaries.any():
        return table, None
    sized = filled(table, roles, *SIZE_ROLES)
    totals, typed = np.zeros((2, len(table)), dtype=bool)
    headings = table.blank()
    identifying = {column.at for column in roles.best("type", "ticker")}
    for at, column in enumerate(table.columns):
        total, texts = termless.copy(), column.written.filter(termless)
        total[termless] = matches(texts, _TOTAL) & ~matches(texts, "total return")
        totals |= total
        if at in identifying:
            typed |= column.valued & ~total
        if (lone := column.filled & (table.counts == 1) & ~sized).any():
            headings = headings.fillna(table.text(at).where(lone & ~matches(column.text, r"\d")))
    if "type" in roles and "ticker" not in roles and (totals & typed).any():
        named = [column.at for column in roles.best("id", "description")]
        kinds = table.text(roles["type"][0].at).str.lower()
        for at in named:  # "Total cash", of type cash
            rest = table.text(at).str.lower().str.replace(r" ?(?:sub-?)?total:? ?", "", regex=True)
            typed &= ~(rest == kinds).to_numpy()
    dropped = (totals & ~typed) | headings.notna().to_numpy() | summaries
    dropped |= _footers(table, roles, sized | ~termless) | _placeholders(table, roles, ~sized & termless)
    if not dropped.any():
        return table, None
    if dropped.all():
        raise InputError(f"{table.place} has a header but no positions. Check that it was saved in full.")
    lines = listing(table.lines[dropped], 6)
    table.notes.append(f"{table.name}: passed over totals, headings or rows of dashes on line {lines}.")
    sections = headings.ffill()[~dropped].reset_index(drop=True)
    return table.take(~dropped), sections if sections.notna().any() else None


def _labelled_totals(table: Table, roles: Roles) -> Mask:
    """The rows called just Total, and those like "Total bonds" whose maturity is an average in years."""
    found = np.zeros(len(table), dtype=bool)
    for at in {c.at for c in roles.best("id", "description")} or {0}:
        texts = table.columns[at].written
        content = all_bytes(texts).lower()
        if b"t" in content and any(stem.encode() in content for stem in WORDS["total_stems"]):
            found |= matches(texts, either(WORDS["only_total"]))
            for column in roles.best("maturity"):
                years = matches(table.columns[column.at].text, r"^\d\d?([.,]\d+)?$")
                found |= matches(texts, _TOTAL) & years & (years.mean() < 0.5)
    return found & ~filled(table, roles, "ticker") if found.any() else found


def _group_totals(table: Table, roles: Roles) -> Mask:
    """The rows with no id or no price whose market value is the sum of their neighbours, or of all rows."""
    found = np.zeros(len(table), dtype=bool)
    marks = (filled(table, roles, name) for name in ("id", "price") if name in roles)
    if "market_value" not in roles or (whole := np.all([~found, *marks], axis=0)).all():
        return found
    at, rows = roles["market_value"][0].at, np.flatnonzero(~whole)
    values = np.nan_to_num(table.parse([at], table.decimal_mark([at]), "amount", strict=False).values[:, 0])
    sums, counts = (np.bincount(np.cumsum(~whole), x, len(rows) + 1) for x in (values * whole, whole))
    for total, count in ((sums[:-1], counts[:-1]), (sums[1:], counts[1:]), (sums.sum(), counts.sum())):
        found[rows] |= (count > 1) & (total != 0) & np.isclose(values[rows], total, rtol=1e-7)
    identified = filled(table, roles, "id") & filled(table, roles, "maturity")
    return found & ~identified & ~filled(table, roles, "type", "ticker")


def _footers(table: Table, roles: Roles, held: Mask) -> Mask:
    """The lines of prose under the last row that has a size or a maturity."""
    found = np.zeros(len(table), dtype=bool)
    tail = np.arange(len(table) - np.argmax(held[::-1]), len(table))[:60]
    kinds = [column.at for column in roles.every("type")]
    terms = [column.at for column in roles.every("ticker", "coupon", "price")]
    for at, row in zip(tail, table.rows(tail), strict=True):
        named = any(type_named(row[i]) is not None for i in kinds) or any(row[i] for i in terms)
        found[at] = not named and " " in "".join(row[:2])
    return found


def _placeholders(table: Table, roles: Roles, empty: Mask) -> Mask:
    """The rows with a dash for their size. A blank or #N/A does not count, since it may be a lost figure."""
    columns = roles.every("notional", "size", "quantity", "payment") if empty.any() else []
    sizes = [table.columns[column.at].written for column in columns]
    return empty & np.any([matches(size, "^[-\u2013\u2014]+$") for size in sizes], axis=0)


def _bare_total(table: Table, roles: Roles) -> Mask:
    """The last row, if its amount is the sum of those above and it has no name and no maturity date."""
    last, end = np.arange(len(table)) == len(table) - 1, table.take(slice(len(table) - 1, len(table)))
    amounts = [c.at for c in roles.best("notional", "size", "market_value")]
    names = [name for name in ("type", "id", "ticker", "description") if name in roles]
    average = names and all(bare_number(end.rows(slice(0, 1))[0][c.at]) for c in roles.every("maturity"))
    if len(table) < 3 or not amounts or filled(end, roles, *names, *([] if average else ["maturity"]))[0]:
        return last & False
    values = np.nan_to_num(table.parse(amounts, table.decimal_mark(amounts), "amount", strict=False).values)
    return last & (np.isclose(values[:-1].sum(axis=0), values[-1]) & (values[-1] != 0)).any()


def refuse_second_table(table: Table, roles: Roles) -> None:
    """Refuse a file with two tables. The second may look through the first, or be of another day.

    A second table is known by a header of its own, by a dated title, or by the same holdings under a repeat
    of the header.
    """
    sizes = [table.columns[column.at] for column in roles.best(*SIZE_ROLES)]
    held = np.any([size.filled for size in sizes], axis=0)
    lettered = [size.written for size in sizes if all_bytes(size.written).translate(None, b"0123456789.,-")]
    rows = np.flatnonzero(np.any([~held, *(matches(x, "^[a-z]{2}") for x in lettered)], axis=0))[:2000]
    starts = [at for at, row in zip(rows, table.rows(rows), strict=True) if _is_header(row)]
    if titles := [row[0] for row in table.above[:-1] if row and row[0] and date_in_title(" ".join(row))]:
        titled = np.flatnonzero(table.text(0).isin(titles))
        starts += [at for at in titled[:1] if held[at + 1 :].any()]
    names = roles.every("id", "ticker", "description")
    if table.repeats and names:
        page = pd.Series(np.searchsorted(table.repeats, table.lines))
        seen = page.groupby(table.text(names[0].at).where(held)).transform("min") < page
        again, counts = seen.groupby(page).sum(), page.groupby(page).size()
        starts += list(np.searchsorted(page, again.index[2 * again > np.minimum(counts, counts.iloc[0])]))
    if starts:
        raise InputError(
            f"{table.where(min(starts))} starts a second table, which may repeat or look through the first. "
            "Keep the table that you hold, or put each in a file of its own."
        )


def _is_header(row: list[str]) -> bool:
    """Whether a row names three or more different roles."""
    return len({found[0] for cell in row if cell[:1].isalpha() and (found := role_of(cell))}) > 2

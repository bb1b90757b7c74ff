"""Tells a bank's export from other holdings files, and rewrites it for the general reader."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from risk.core.arrays import Floats, Mask
from risk.core.bundled import either
from risk.dates.days import to_days
from risk.ingest.bank.export import DEPOSIT_SIDES, RULES, Export, roles_of
from risk.ingest.bank.products import Products, ask_whose, side_column
from risk.ingest.bank.rates import Columns, coupons, rate_columns
from risk.ingest.bank.repayment import behaviour_columns, loan_columns, maturities, payments_a_year
from risk.ingest.book_columns import ColumnMapping, FileColumn, Roles, header_roles, without_units
from risk.ingest.book_rows import positions_only, refuse_second_table
from risk.pricing import book_columns
from risk.tables import Table, words
from risk.tables.cells import Cells

_ACCOUNTS = ("loan", "deposit", "account", "borrowing")
_PRICE_ROLES = ("price", "market_value")
_KEPT_AS_TAGS = ("rate_type", "status", "non_accrual", "original_rate", "deposit_category")


def is_bank_header(label: str) -> bool:
    """Whether a bank's export may have this header."""
    return bool(roles_of(label))


def in_book_columns(
    table: Table, mapping: ColumnMapping, unit: str | None
) -> tuple[Table, ColumnMapping, str | None]:
    """A bank's export in the book's own columns and units, with the mapping and the unit to read it by.

    Any other table is left as it is.
    """
    export = Export(table, mapping, unit)
    if not _is_bank(export):
        return table, mapping, unit
    basic = [role for role in ("id", "notional", "coupon", "maturity") if role in export]
    roles = Roles({role: [FileColumn(export.at[role], export.label(role), 0, "")] for role in basic})
    refuse_second_table(table, roles)
    table, sections = positions_only(table, roles)
    export = Export(table, mapping, unit)
    products, balance = Products(export, sections), export.figures("notional", "amount")[0]
    maturity = maturities(
        export, ~np.isin(products.field("kind", ""), ("account", "cash", "other", "capital"))
    )
    kind = products.kinds(maturity.notna().to_numpy())
    held = _held(export, products, kind, balance)
    maturity = maturity.mask(kind == "account")
    columns = _columns(export, products, kind, products.signed(balance, kind), maturity)
    if sections is not None:
        columns["heading"] = sections
    table, mapping = _rewritten(export, products, columns, np.isin(kind, _ACCOUNTS))
    return table.take(held), mapping, "percent"


def _price_columns(export: Export) -> list[int]:
    """The places of the columns of prices and market values."""
    roles = header_roles(export.table, export.mapping)
    return [at for at, role in enumerate(roles) if role in _PRICE_ROLES and export.table.columns[at].has_any]


def _is_bank(export: Export) -> bool:
    """Whether a table is a bank's export of loans and deposits.

    A file in the book's own columns is not. Nor is a fund's, which has prices or market values for its loans.
    """
    if "notional" not in export:
        return False
    header = words(" ; ".join(export.table.header))
    stated = side_column(export) is not None or export.mapped_as("notional") in DEPOSIT_SIDES
    has_bank_header = stated or bool(re.search(RULES["columns"]["telling"], header))
    if (
        not stated
        and not export.header_has("notional", r"\w*bal(ance)?|upb|outstanding")
        and not has_bank_header
    ):
        _check_own_deposits(export)
        return False
    if not has_bank_header and (_price_columns(export) or "coupon" not in export):
        return False
    return bool(np.isin(Products(export).field("kind", ""), _ACCOUNTS).any())


def _check_own_deposits(export: Export) -> None:
    """Ask about positive deposits in a bank-like file with the book's columns, where they are assets."""
    if "product" not in export or not (deposits := export.words("product").matching("^deposits?$")).any():
        return
    if _price_columns(export) or export.words("notional").matching("^$").all():
        return
    sizes = export.table.parse([export.at["notional"]], export.decimal, "amount", strict=False).values[:, 0]
    behaves = any(role in export for role in ("core", "life", "deposit_category", "early_redemption"))
    if not (sizes[deposits] < 0).any() and (behaves or export.words("product").matching("^loans?$").any()):
        ask_whose(export, deposits & (sizes > 0))


def _held(export: Export, products: Products, kind: Floats, balance: Floats) -> Mask:
    """The rows that are positions: all but closed accounts, capital and items that bear no interest."""
    closed, idle = (balance == 0) & (kind != "security"), np.isin(kind, ("other", "capital"))
    products.refuse_unknown((kind == "") & ~closed)
    if closed.any():
        export.note(f"passed over {closed.sum():,} with a balance of 0.")
    if (idle := idle & ~closed).any():
        names = products.name[idle].fillna("capital").str[:30]
        amounts = pd.Series(balance[idle], names).groupby(level=0, sort=False).sum()
        shown = "; ".join(f"{name} {amount:,.0f}" for name, amount in amounts.head(8).items())
        export.note(
            f"passed over capital and what bears no interest: {shown}{'; and more' * (len(amounts) > 8)}."
        )
    export.refuse(np.full(len(kind), (closed | idle).all()), "no row has a balance that bears interest.")
    return ~closed & ~idle


def _columns(
    export: Export, products: Products, kind: Floats, balance: Floats, maturity: pd.Series
) -> Columns:
    """Every book column that the export fills."""
    loans, accounts, dated = kind == "loan", np.isin(kind, _ACCOUNTS), maturity.notna().to_numpy()
    coupon, frequency = coupons(export), payments_a_year(export, dated)
    days = to_days(pd.to_datetime(maturity, format="%Y-%m-%d", errors="coerce"))
    rates = rate_columns(export, products, kind, coupon, days)
    interest = np.abs(balance) * coupon / 100 / np.nan_to_num(frequency, nan=12)
    not_accruing = loans & (export.says("status", "not_accruing") | export.says("non_accrual", "yes"))
    if not_accruing.any():
        export.note(
            f"{not_accruing.sum():,} of the loans are not accruing, and were given a fixed rate of 0."
        )
    names = np.select([loans, accounts, kind == "cash"], ["loan", "deposit", "cash"], "")
    start = export.dates.get("start", export.table.blank())
    # A security's origination date may be the day on which the bank bought it.
    own_start = accounts & dated | (kind == "security") & export.header_has("start", "start|issue")
    return {
        "type": pd.Series(names, dtype="str").mask(names == "", products.name),
        "notional": balance,
        "coupon": np.where(not_accruing, 0.0, coupon),
        "start": start.where(own_start | products.name.str.contains("(?i)swap")),
        "maturity": maturity,
        "frequency": frequency,
        "day_count": export.text("day_count")
        .str.replace(r"^36[56] ?/", "ACT/", regex=True)
        .where(kind != "cash"),
        **{name: pd.Series(column).mask(not_accruing | (kind == "cash")) for name, column in rates.items()},
        **loan_columns(export, products, loans, interest, dated),
        **behaviour_columns(export, products, kind, coupon, dated),
    }


def _rewritten(
    export: Export, products: Products, columns: Columns, accounts: Mask
) -> tuple[Table, ColumnMapping]:
    """The table with the book's columns in place of those that they came from, and a mapping to match."""
    table, balance = export.table, export.label("notional")
    units = words(balance).removeprefix(without_units(balance))
    used = {at for role, at in export.at.items() if role not in ("id", "product", "side", *_KEPT_AS_TAGS)}
    header, cells, price_columns = [], [], _price_columns(export)
    mapping: ColumnMapping = {}
    reserved = {words(name) for name in book_columns()}
    for at, label in enumerate(table.header):
        if at in used or not label:
            continue
        column, name = table.columns[at], words(label)
        if at in price_columns and (column.valued & accounts).any():
            export.note(f"loans and deposits are valued from their terms, and not at their {label}.")
        if at in price_columns:
            stored = None if column.stored is None else np.where(accounts, np.nan, column.stored)
            column = Cells(pc.if_else(accounts, None, column.written), stored)
        roles = {role for role, places in export.candidates.items() if at in places}
        if "side" in roles and at != products.side_at:
            roles.remove("side")
        if roles - {"id"} and name in reserved:
            label = "product" if "product" in roles else f"{label} in the file"
        if at == export.at.get("id"):
            mapping[words(label)] = "id"
        elif roles - {"id", "product"} or re.search(either(RULES["columns"]["labels"]), name):
            mapping[words(label)] = None
        elif name in export.mapping and not roles:
            mapping[name] = export.mapping[name]
        header.append(label)
        cells.append(column)
    for name, filled in columns.items():
        if (values := pd.Series(filled)).notna().any():
            header.append(name + units if name in ("notional", "balloon", "instalment") else name)
            cells.append(Cells.of_series(values))
    options = replace(table.options, decimal=export.decimal)
    above = [*table.above[:-1], header]
    return replace(table, columns=cells, above=above, widths=None, options=options, repeats=()), mapping

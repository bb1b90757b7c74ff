"""Finds the contract of each future in a holdings file, in its ticker or else its name."""

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.ingest.book_columns import Roles
from risk.pricing import names_contract
from risk.tables import Table, mapped
from risk.tables.cells import matches

_ENDS_IN_MONTH = r"[a-z] ?\d{1,4}(\^\d| comdty)?$"


def contract_tickers(table: Table, roles: Roles, rows: Mask) -> pd.Series:
    """For some rows, the cell that best names their contract, or NaN if none names a known one.

    That is the ticker, unless only the name or the id gives the month. The name also comes before the ticker
    UB, which is the Ultra bond at the CME but the Buxl on Bloomberg.
    """
    columns = [*roles.best("ticker"), *roles.every("description", "id")]
    texts = [table.text(column.at).where(rows) for column in columns]
    dated = [
        mapped(text, lambda cell: cell if names_contract(cell, with_month=True) else None) for text in texts
    ]
    # A name with no month is enough only beside a date.
    has_date = np.any(
        [rows & False, *(table.has_value(c.at) for c in roles.every("maturity", "expiry"))], axis=0
    )
    usable = [
        text if place == 0 and "ticker" in roles else text.where(has_date) for place, text in enumerate(texts)
    ]
    roots = [mapped(text, lambda cell: cell if names_contract(cell) else None) for text in usable]
    found = table.blank()
    for choice in (*(each.mask(each.str.match(r"(?i)UB ?[HMUZ]\d+$")) for each in dated), *dated, *roots):
        found = found.fillna(choice)
    return found


def named_futures(table: Table, roles: Roles) -> Mask:
    """In a file with no types, the rows that have a quantity and name a contract with its month."""
    likely = np.zeros(len(table), dtype=bool)
    if {"quantity", "size"} & set(roles):
        for column in roles.every("ticker", "description", "id"):
            likely |= matches(table.cells(column.at).text, _ENDS_IN_MONTH)
    if not likely.any():
        return likely
    # G and R are too short to tell a gilt future from a share or a row's label, such as GM2 or RH1.
    tickers = contract_tickers(table, roles, likely)
    dated = mapped(tickers, lambda cell: cell if names_contract(cell, with_month=True) else None)
    return (dated.str.len() > 3).to_numpy(bool)

"""Gives sizes to tables that have none: benchmarks with weights, and lists of instruments."""

import re

import numpy as np

from risk.core.errors import InputError
from risk.ingest.book_columns import SIZE_ROLES, ColumnMapping, find_roles, header_roles, with_columns
from risk.ingest.book_words import filled
from risk.ingest.schedules import is_schedule
from risk.pricing import VALUE_WEIGHT
from risk.tables import Table, words

_NAMES = "weight|weighting|wgt|wt|gewicht|gewichtung|poids"
_SHARE = "%|pct|percent|percentage"
_WHOLE = "net assets|nav|index|fund|portfolio|benchmark|market value|mkt val|mv|value|holdings?"
_WEIGHT = re.compile(
    rf"(({_WHOLE}|bench|bm) )?(({_NAMES})s?( in)?( ({_SHARE}))*|{_SHARE})"
    rf"|({_SHARE}|weight)( of| in)?( total| the)? ({_WHOLE}|weight|wgt)( ({_SHARE}))?"
)
_FACE = 1e6  # for a weight of 1, so that a placeholder looks like any face amount


def is_weight(label: str) -> bool:
    """Whether a header is that of each position's share of the whole."""
    return bool(_WEIGHT.fullmatch(words(label)))


def with_sizes_from_weights(table: Table, mapping: ColumnMapping) -> Table:
    """A table that has weights and no sizes, with placeholder sizes. Any other table is left as it is.

    Weights are shares of value, so only a market can turn them into face amounts. Until then they are kept in
    the tag `VALUE_WEIGHT`.
    """
    names = [words(label) for label in table.header]
    found = [at for at, name in enumerate(names) if is_weight(name) and name not in mapping]
    if not found:
        return table
    roles = find_roles(table, mapping, sized=False)
    if any(column.at not in found for column in roles.every(*SIZE_ROLES)):
        return table
    # A table of a fund beside its index has both weights.
    own = [at for at in found if re.search("index|bench|bm", names[at])] or found
    if len(own) > 1 and any(not table.text(at).equals(table.text(own[0])) for at in own[1:]):
        first, second = (table.header[at] for at in own[:2])
        cause = f"{table.place}: {first!r} and {second!r} both give weights, and differ."
        raise InputError(cause, "columns", [{second: "tag"}], purpose=f"To use {first}")
    weights = table.numbers(own[:1], small=own[:1])[:, 0]
    if "maturity" in roles and (blank := np.isnan(weights) & table.has_value(roles["maturity"][0].at)).any():
        place, header = table.where(int(blank.argmax())), table.header[own[0]]
        raise InputError(f"{place}: {header} is empty. Give the weight, or 0 for a bond that is not held.")
    faces = _FACE * weights
    priced = table.has_value(roles["price"][0].at) if "price" in roles else np.zeros(len(table), dtype=bool)
    # A row with no price may have to be carried as a proxy, which needs a value.
    added = {VALUE_WEIGHT: weights, "position": faces, "market value local": np.where(priced, np.nan, faces)}
    if "maturity" not in roles and "ticker" not in roles:  # sectors with their durations
        added = {VALUE_WEIGHT: weights, "market value": faces}
    return with_columns(
        table, added, [at for at, name in enumerate(names) if at in found or name == "position"]
    )


def with_stand_in_sizes(table: Table) -> Table:
    """A list of instruments with a size on each row that states none, so that it reads as a book."""
    if is_schedule(table, mapping={}) and "maturity" not in header_roles(table, {}):
        return table
    roles = find_roles(table, {}, sized=False)
    sized = filled(table, roles, "notional", "size", "quantity", "payment")
    unsized = ~sized & filled(table, roles, "type", "maturity", "ticker")
    if not unsized.any():
        return table
    own = [column.at for column in roles.best("size")]
    sizes = np.where(unsized, f"{_FACE:.0f}", (table.text(own[0]) if own else table.blank()).to_numpy(object))
    # A market value beside a placeholder size would imply a false price, so it is dropped.
    dropped = own if sized.any() else [column.at for column in roles.every(*SIZE_ROLES)]
    return with_columns(table, {"position": sizes}, dropped)

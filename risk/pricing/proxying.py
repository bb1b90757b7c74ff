"""Turns the rows of a book that cannot be priced into proxies, where their figures allow it.

The words are in `data/profiles/proxies.toml`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.pricing.columns import BookCells, numbers_in, with_cells
from risk.pricing.product import Product, book_columns, registered_products
from risk.pricing.published import (
    PROXY_FIGURES,
    in_years_squared,
    market_values,
    published,
    published_columns,
)
from risk.pricing.row_words import plain_words, row_words, says
from risk.pricing.screening import Screened
from risk.pricing.terms import NONE

MODELS = ("bullet", "floater", "pool", "floating pool")
"""How a proxy pays: whether its rate floats, and whether it is repaid before its maturity."""

_LEAST_PRICE = 30  # per 100: below it a row is a strip of interest, a derivative or in default
_HIGHEST_CONVERTIBLE = 120  # above it a convertible moves as its share does
_KEPT = ("id", "type", "notional", "currency", "curve", "price", "ticker")


def _proxy() -> type[Product]:
    return next(product for product in registered_products() if product.is_proxy)


def carry_as_proxies(
    frame: pd.DataFrame, screened: Screened, labels: tuple[str, ...]
) -> tuple[pd.DataFrame, Screened]:
    """The table and its screening, with proxies for the unsupported rows that can be carried as such."""
    reasons = "its type, " + screened.types[screened.codes == NONE].fillna("none") + ", has no model"
    reasons.update(screened.reasons)
    shares = screened.types.eq("equity") & (screened.codes != NONE) if published_columns(frame) else []
    if np.any(shares):
        unlisted = shares & frame.reindex(columns=["ticker", "quantity"]).isna().any(axis=1).to_numpy()
        reasons = pd.concat(
            [reasons, pd.Series("it has no ticker or no quantity", unlisted.index[unlisted], "str")]
        )
    lacking = [name for name in ("notional", "maturity") if name not in frame]
    if lacking:
        plain = screened.types.isin(["bond", "bill", "frn"]) & (screened.codes != NONE)
        reasons = pd.concat(
            [reasons, pd.Series(f"the file has no {lacking[0]}", plain.index[plain], "str")]
        ).sort_index()
    if not len(reasons):
        return frame, screened
    frame, rows = as_proxies(frame, reasons.sort_index(), labels)
    return frame, replace(
        screened,
        types=screened.types.mask(rows, _proxy().name),
        codes=np.where(rows, registered_products().index(_proxy()), screened.codes),
        reasons=screened.reasons[~rows[screened.reasons.index.to_numpy(int)]],
        fixed_to_floating=screened.fixed_to_floating & ~rows,
    )


def as_proxies(frame: pd.DataFrame, reasons: pd.Series, labels: tuple[str, ...]) -> tuple[pd.DataFrame, Mask]:
    """The table with proxies for the rows that can be carried as such, and which rows those are.

    `reasons` says, by place in the table, why each row cannot be priced. A proxy keeps that in the tag
    `proxy_reason`, and its old type in `proxy_for`. No column of `labels` is read.
    """
    rows, places = np.zeros(len(frame), dtype=bool), reasons.index.to_numpy(int)
    carried, written = _proxy_cells(
        frame.drop(columns=list(labels), errors="ignore"), places, reasons.reset_index(drop=True)
    )
    rows[places[carried]] = True
    for name, column in book_columns().items():
        if (
            name in frame
            and name not in _KEPT
            and not _proxy().declares(name)
            and column.elsewhere != "screened"
        ):
            frame = with_cells(frame, name, rows, None)
    for name, cells in written.items():
        if name in frame or pd.notna(cells[carried]).any():
            frame = with_cells(frame, name, rows, pd.Series(cells, places).reindex(range(len(frame))).array)
    return frame, rows


def kinds_of(types: pd.Series) -> pd.Series:
    """What unsupported rows are, in plain words: "swap" for a swap on another index."""
    types = types.astype("str").fillna("")
    return plain_words(types.str.replace(" (with|without|on) (an?|its|another) .*", "", regex=True))


def _proxy_cells(frame: pd.DataFrame, places: Ints, reasons: pd.Series) -> tuple[Mask, dict[str, Floats]]:
    """Decide which of the rows at `places` can be proxies, and work out the cells that each would have."""
    rules, part = profile("proxies"), frame.iloc[places]
    cells = BookCells(part)
    types = part["type"].astype("str").fillna("without a type").reset_index(drop=True)
    kind = kinds_of(types)
    names = row_words(part.assign(type=kind.array))
    text = names + plain_words(reasons.str.replace(r"(?s)\. [A-Z].*", "", regex=True))

    value, face, price = market_values(frame)[places], numbers_in(part, "notional"), numbers_in(part, "price")
    face = np.where(face == 0, np.nan, face)
    price = np.where(price > 0, price, 100 * value / face)
    debt, unusual = says(kind, rules["debt"]), says(text, rules["needs_duration"]) | (price < _LEAST_PRICE)
    is_fund = (kind == "equity").to_numpy(bool) & says(names, rules["fund"])  # funds are booked as shares
    derivative = (says(kind, rules["never"]) & ~is_fund) | (
        ~debt & (says(names, rules["derivative_names"]) | (price < _LEAST_PRICE))
    )
    floats = (
        says(text, rules["floats"]) | (np.abs(numbers_in(part, "margin")) > 0) | cells.filled("next_reset")
    )
    floats &= ~says(text, "later floats")

    # Publishers write 0 for a figure that they do not have. Only a floater's duration can be that.
    figures = {name: published(frame, name, keep_zeros=True)[places] for name in PROXY_FIGURES}
    if (convexity := in_years_squared(frame)) is not None:
        figures["convexity"] = convexity[places]
    for name, found in figures.items():
        found[(found == 0) & ~(floats & ~unusual & (name == "duration"))] = np.nan
    figures["spread_duration"][says(kind, rules["secured"])] = 0
    dated = cells.when("maturity").given
    dated[cells.problems.rows] = False
    # A proxy needs a value and a duration. For ordinary debt, a maturity or an average life can give the
    # duration.
    estimable = debt & ~unusual & (dated | (figures["average_life"] > 0))
    carried = ~np.isnan(value) & ((np.abs(figures["duration"]) <= 100) | estimable) & ~derivative
    carried &= ~(says(text, rules["converts"]) & (price > _HIGHEST_CONVERTIBLE))
    carried &= ~says(plain_words(types), "misnamed") & ~(value * face < 0)
    coupon, spread = numbers_in(part, "coupon"), numbers_in(part, "spread")
    return carried, {
        **figures,
        "type": np.full(len(part), _proxy().name),
        "value": value,
        "notional": face,
        "maturity": pd.Series(part.get("maturity"), part.index).where(dated).array,
        # Where the coupon is not all that a position pays, its price implies no spread.
        "price": np.where(unusual | (price > 200), np.nan, price),
        "coupon": np.where(np.abs(coupon) <= 50, coupon, np.nan),
        "spread": np.where(np.abs(spread) < 2000, spread, np.nan),
        "proxy_for": types.to_numpy(),
        "proxy_reason": reasons.to_numpy(),
        "proxy_model": np.array(MODELS)[floats + 2 * says(text, rules["prepays"])],
    }

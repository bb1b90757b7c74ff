"""Finds the positions that depend on their book's date, through a tenor, a par coupon or a price."""

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.pricing.columns import with_cells
from risk.pricing.market_values import market_value_columns
from risk.pricing.terms import Terms

NOT_AGREED = ("fixed_on", "priced_on", "next_reset", "basket")
"""Terms that change from day to day, and are not part of the contract."""


def has_open_terms(terms: Terms) -> Mask:
    """The positions that give a tenor for a date, or that leave their rate to be struck at par."""
    tenors = [getattr(terms, name).is_tenor for name in terms.dates_except(NOT_AGREED)]
    return np.any(tenors, axis=0) | (np.isnan(terms.coupon) & terms.trait("has_side"))


def price_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that can set a position's price, best first."""
    return [name for name in ("price", *market_value_columns(frame)) if name in frame]


def is_priced(frame: pd.DataFrame) -> Mask:
    """The rows that state a price, a market value or an index ratio. Each of those belongs to one date."""
    return frame.filter([*price_columns(frame), "index_ratio"]).notna().to_numpy(bool).any(axis=1)


def with_fresh_terms(frame: pd.DataFrame, terms: Terms) -> pd.DataFrame:
    """Mark the undated tenors and par coupons to be fixed on the valuation date, whatever the book's date."""
    return with_cells(frame, "fixed_on", has_open_terms(terms) & ~terms.fixed_on.given, "0D")

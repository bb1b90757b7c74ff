"""What a filing's rows were worth on its date, and so what the fund has gained since."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.columns import numbers_in
from risk.pricing.filing import HELD_ON
from risk.pricing.filings.cells import VALUE, is_type, texts_in
from risk.pricing.filings.missing_curves import dollar_rate


def filed_worth(positions: pd.DataFrame) -> pd.Series:
    """Value a filing's rows as a book does: with estimated accrued interest, and TBAs net of their cost.

    Parameters
    ----------
    positions : DataFrame
        With `held_on` and the filed values.

    Returns
    -------
    Series
        In dollars, on the filing's date. NaN for a row that is from no filing.

    Raises
    ------
    KeyError
        If the table has no `type` column.
    """
    held, maturity = (
        pd.to_datetime(texts_in(positions, name), format="ISO8601", errors="coerce")
        for name in (HELD_ON, "maturity")
    )
    in_euros = (texts_in(positions, "currency") == "EUR").to_numpy(bool)
    period = np.select([is_type(positions, "frn"), in_euros], [0.25, 1.0], 0.5)
    elapsed = np.select(
        [is_type(positions, "mbs", "agency_cmbs"), is_type(positions, "bond", "frn", "linker")],
        [(held.dt.day - 1) / 360, (held - maturity).dt.days / 365.25 % period],
    )
    accrued = np.nan_to_num(numbers_in(positions, "coupon") * elapsed / numbers_in(positions, "price"))
    worth = np.where(
        np.isnan(numbers_in(positions, "trade_price")), numbers_in(positions, VALUE) * (1 + accrued), 0
    )
    return pd.Series(worth, positions.index).where(held.notna())


def net_assets_since(filed: Book, ids: pd.Index, values: Floats, market: Market) -> float | None:
    """The filed net assets, plus what the rows with these `ids` have gained to reach today's `values`."""
    if not filed.net_assets or HELD_ON not in filed.positions or filed.as_of == market.as_of:
        return filed.net_assets
    gain = np.nansum(values / dollar_rate(market) - filed_worth(filed.positions).reindex(ids).to_numpy())
    return filed.net_assets + float(gain) if filed.net_assets + gain > 0 else None

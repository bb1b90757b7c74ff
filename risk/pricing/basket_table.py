"""The deliverable bonds of a book's futures, as a table."""

import numpy as np
import pandas as pd

from risk.dates.days import to_datetimes
from risk.market.market import Market
from risk.pricing.book import Book
from risk.pricing.book_pricer import pricer_for
from risk.pricing.futures.contracts import CONTRACTS
from risk.pricing.futures.valuers import Delivery

_COLUMNS = ["bond", "coupon", "maturity", "conversion_factor", "futures_price", "cheapest"]


def deliverables(book: Book, market: Market) -> pd.DataFrame:
    """List the basket of each bond future in a book.

    Parameters
    ----------
    book : Book
        The positions. Those that are not live bond futures are ignored.
    market : Market
        Its date is the valuation date, and its `issues` give the baskets.

    Returns
    -------
    DataFrame
        A row for each bond, by the future's id: the `bond`'s identifier if it has one, its `coupon` in
        percent, `maturity`, `conversion_factor`, the `futures_price` that delivering it implies, and whether
        it is the `cheapest`. `.attrs["provenance"]` holds the date, the sources and what was assumed.

    Raises
    ------
    InputError
        If the market cannot price a position.
    """
    pricer = pricer_for(book, market)
    valuation, terms, parts = pricer._valuation, pricer._valuation.resolved, []
    for row in np.flatnonzero(terms.declares("basket") & ~valuation.matured):
        basket = terms.deliverables[row]
        curve = pricer.snapshot.curves[valuation.book.labels[terms.curve[row]]]
        delivery = Delivery(basket, CONTRACTS[terms.contract[row]], terms.expiry.day[row], curve)
        prices, bonds = delivery.prices(np.nan_to_num(terms.spread[row])), basket.bonds
        columns = (
            basket.ids,
            bonds.coupon,
            to_datetimes(bonds.maturity),
            basket.factors,
            prices,
            prices == prices.min(),
        )
        part = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)), [pricer.ids[row]] * len(prices))
        parts.append(part.sort_values(["maturity", "coupon"]))
    table = (pd.concat(parts) if parts else pd.DataFrame(columns=_COLUMNS)).rename_axis("id")
    table.attrs["provenance"] = pricer.provenance.to_dict()
    return table

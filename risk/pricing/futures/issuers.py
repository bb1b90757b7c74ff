"""Finds the government bonds that futures can deliver, in a list of bonds."""

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.market.bond_markets import governments
from risk.pricing.issuers import GOVERNMENT, UNKNOWN, identify
from risk.pricing.terms import NONE


def deliverable_currencies(bonds: pd.DataFrame) -> pd.Series:
    """Tell US Treasuries, German government bonds and gilts from other bonds.

    Parameters
    ----------
    bonds : DataFrame
        Text columns such as identifiers, names and sectors.

    Returns
    -------
    Series
        For each row the currency of its futures, and NaN for any other issuer's bond. Where the list names
        no issuer at all, its bonds are taken as deliverable, and have "" unless an ISIN gives their country.

    Raises
    ------
    AttributeError
        If a column's name is not text.
    """
    every = np.ones(len(bonds), dtype=bool)
    found = identify(bonds, every, ~every)
    currencies = {issuer["country"]: currency for currency, issuer in profile("futures")["issuers"].items()}
    of_country = {place: currencies.get(each.code) for place, each in enumerate(governments())} | {NONE: ""}
    taken = found.kind == (GOVERNMENT if (found.kind != UNKNOWN).any() else UNKNOWN)
    return pd.Series(found.country).map(of_country).astype("str").where(taken)

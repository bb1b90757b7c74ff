"""What each position would lose if its issuer defaulted today."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.bundled import profile
from risk.pricing.book_pricer import BookPricer
from risk.pricing.classification import is_loan_book
from risk.pricing.columns import numbers_in
from risk.pricing.products.cds import as_percent, is_subordinated, usual_recoveries
from risk.pricing.published import headed
from risk.pricing.terms import NONE


def default_losses(pricer: BookPricer, recovery: float | None = None) -> pd.DataFrame:
    """Find what each position that has spread risk would lose if its issuer defaulted today.

    Debt falls from its value to the recovery on its face amount. A seller of protection pays the notional
    less the recovery, and loses the contract's value. A CDS index has that loss on one of its names.

    Parameters
    ----------
    pricer : BookPricer
        The book in its market.
    recovery : float, optional
        In percent, for issuers none of whose rows states one. By default it goes by class and seniority.

    Returns
    -------
    DataFrame
        By id: `issuer`, `is_index`, `exposure`, `recovery` in percent, and `loss`. The exposure of debt is
        its value, and that of a CDS is the value of the equivalent bond. The loss is NaN for pools, loan
        books, funds and repos. Amounts are in the reporting currency.
    """
    rows = np.flatnonzero(pricer.positions.spread_factor != "")
    held, valuation, rules = pricer.positions, pricer._valuation, profile("cds")
    terms, frame = valuation.resolved[rows], pricer.book.positions.iloc[pricer.rows[rows]]
    is_index, protection = terms.credit_index != NONE, terms.trait("is_derivative").astype(bool)
    indices = np.array([*(index["name"] for index in rules["index"]), ""], dtype=object)
    pooled = held.credit_class[rows] == "mortgage"
    # None of these has one issuer whose default it would feel in full.
    pooled |= terms.is_fund | (terms.spread_duration == 0) | is_loan_book(frame, held.issuer[rows] == "")
    # A bond with no named issuer is grouped under the name of its spread history.
    others = np.where(pooled, "(pooled)", held.spread_factor[rows])
    issuer = np.where(
        is_index, indices[terms.credit_index], np.where(held.issuer[rows] == "", others, held.issuer[rows])
    )

    junior, currencies = is_subordinated(frame), pricer.groups("currency").to_numpy()[rows]
    usual = usual_recoveries(held.credit_class[rows], currencies, junior) if recovery is None else recovery
    stated = _stated_recoveries(frame)
    # An issuer has one recovery for each seniority. Otherwise a bond and its protection would not net.
    shared = pd.Series(stated).groupby([issuer, junior]).transform("mean").to_numpy()
    recovered = np.where(is_index, terms.recovery, np.where(np.isnan(shared), usual, shared))

    rate = valuation.book.fx_rates(pricer.snapshot)[rows]
    value, face = pricer.values[rows], terms.size * rate * np.nan_to_num(terms.index_ratio, nan=1.0)
    value = value - np.where(protection, face * valuation.accrued[rows] / 100, 0)
    exposure = np.where(held.matured[rows], 0, np.where(protection, face + value, value))
    # A zero-coupon bond's claim is what has accreted.
    claim = np.where(~protection & (terms.coupon == 0) & ~held.is_distressed[rows], value, face)
    left = np.minimum(np.abs(exposure), np.abs(claim) * recovered / 100) * np.sign(exposure)
    loss = np.where(pooled, np.nan, (exposure - left) / terms.index_names)
    columns = {
        "issuer": issuer,
        "is_index": is_index,
        "exposure": exposure,
        "recovery": recovered,
        "loss": loss,
    }
    return pd.DataFrame(columns, pricer.ids[rows]).astype({"issuer": "str"})


def _stated_recoveries(frame: pd.DataFrame) -> Floats:
    """The stated recoveries in percent, or NaN. On a bond the column is a tag, so it may be text like 25%."""
    found = np.full(len(frame), np.nan)
    for name in headed(frame, ["recovery", "recovery rate", "assumed recovery"]):
        text = frame[name].astype("str").str.strip(" %").str.replace(",", ".")
        found = np.where(np.isnan(found), as_percent(numbers_in(text.to_frame(), name)), found)
    return np.where((found >= 0) & (found <= 100), found, np.nan)

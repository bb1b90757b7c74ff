"""Nets the known payments of many bonds by date, for a replay that needs only the book's total.

Ten thousand bonds make 300,000 payments, but on only 11,000 dates. Once the payments are netted, no schedule
has to be built on each day of the replay. The result differs slightly from moving the bonds: each netted
payment keeps its distance from the valuation date, while the coupons of a bond whose maturity is moved can
fall up to three days earlier or later.
"""

from dataclasses import replace

import numpy as np

from risk.dates.days import NO_DAY
from risk.market.risk_factors import SPREAD
from risk.market.snapshot import Snapshot
from risk.pricing.flows import expected_flows
from risk.pricing.mapping import ResolvedBook
from risk.pricing.products.bond import Bill, Bond
from risk.pricing.products.cashflow import Cashflow
from risk.pricing.terms import Changes, alike
from risk.pricing.valuation import Valuation

LEAST_PAYMENTS = 50_000
"""The bonds on a curve are netted only if they have at least this many payments."""


def netted(book: ResolvedBook, snapshot: Snapshot) -> ResolvedBook:
    """The book with cashflows in place of its dated bonds and bills that have no credit risk.

    Parameters
    ----------
    book : ResolvedBook
        The positions. Those on a curve with few payments are left as they are.
    snapshot : Snapshot
        The market of the day on which the cashflows are worth what the bonds are.

    Returns
    -------
    ResolvedBook
        A book of the same value, with one cashflow for each curve and date of payment.

    Raises
    ------
    InputError
        If the market cannot value the bonds.
    """
    terms, today = book.terms, snapshot.day
    plain = terms.by_product(lambda product: product in (Bond, Bill)) & ~np.isnan(terms.coupon)
    plain &= ~terms.maturity.is_tenor & ~terms.start.is_tenor
    plain &= ~terms.loadings(SPREAD).held & ~terms.discount_basis.held
    kept, examples, changes = np.ones(len(terms), dtype=bool), [], []
    for rows in (rows[plain[rows]] for rows in alike(terms.curve)):
        if expected_flows(terms[rows], today).sum() >= LEAST_PAYMENTS:
            changes.append(_as_cashflows(book.select(rows), snapshot))
            examples.append(np.full(len(changes[-1]["size"]), rows[0]))
            kept[rows] = False
    if kept.all():
        return book
    edges = np.cumsum([kept.sum(), *map(len, examples)])
    places = map(np.arange, edges[:-1], edges[1:])
    terms = terms[np.concatenate([np.flatnonzero(kept), *examples])]
    return replace(book, terms=terms.updated(list(zip(places, changes, strict=True))))


def _as_cashflows(bonds: ResolvedBook, snapshot: Snapshot) -> Changes:
    """The terms of one cashflow for each payment date. Its amount absorbs any spread over the curve."""
    valuation, today = Valuation(bonds, snapshot), snapshot.day
    curve = snapshot.curves[bonds.labels[bonds.terms.curve[0]]]
    flows = [part.unpacked() for part in valuation.flows]
    length = max(int(part.pay.max(initial=today)) for part in flows) - today + 1
    worth = np.sum([np.bincount(part.pay - today, part.value, length) for part in flows], axis=0)
    days = today + np.flatnonzero(worth)
    return {
        "product": bonds.terms.products.index(Cashflow),
        "size": worth[days - today] / curve.discount(days) / valuation.fx_rate(curve.currency),
        "start": NO_DAY,
        "maturity": days,
        "coupon": 0.0,
        "spread": 0.0,
        "price": np.nan,
        "extrapolation": str(curve.extrapolation or "flat-forward"),
    }

"""Swap spreads, for positions whose market has a government curve or a swap curve, but not both.

A swap belongs on a swap curve, and a government bond on its government's curve. If a market has only one of
the two, that curve prices both, and the gap between the two curves becomes a risk factor. The factor acts as
a parallel move of the missing curve. A position has two loadings on it: its `BASIS` loading moves the
floating rates that it projects, and its `discount_basis` loading moves the rates at which it is discounted.
"""

from typing import Any

import numpy as np

from risk.market.naming import is_swap_curve
from risk.market.risk_factors import BASIS, SPREAD, RiskFactor
from risk.pricing.credit.vocabulary import GOVERNMENT, SOVEREIGN
from risk.pricing.terms import NONE, Loadings, Terms


def with_swap_spreads(terms: Terms, mapper: Any) -> Terms:
    """Load a classified book on its swap spreads through its `Mapper`, and add the term `discount_basis`."""
    curves = {
        name: history for name, history in mapper.market.curves.items() if history.kind in ("nominal", "swap")
    }
    swaps = {name for name, history in curves.items() if is_swap_curve(name, history)}
    on_swaps, on_bonds = (
        np.array([*(label in names for label in mapper.labels), False])[terms.curve]
        for names in (swaps, curves.keys() - swaps)
    )
    wanted = terms.trait("curve_kind")
    has_spread = terms.by_product(lambda product: SPREAD in product.factors)
    # The two legs of an FX forward lie on two currencies' curves.
    derivative = ~has_spread & ~terms.declares("other_currency")
    swap = on_bonds & derivative & (wanted == "swap")
    # A credit spread is measured from the government's curve, so that is the right one to discount on.
    credit = (terms.credit_class != NONE) & (terms.credit_class != GOVERNMENT)
    floater = on_bonds & credit & terms.declares("margin") & (wanted == "swap")
    sovereign = np.isin(terms.credit_class, (GOVERNMENT, SOVEREIGN)) & terms.trait("is_fixed_coupon")
    government = on_swaps & (wanted == "nominal") & (sovereign | derivative)

    def label(currency: str) -> str:
        return RiskFactor(BASIS, f"{currency} swap").label

    codes = mapper.derive(terms, label, np.where(swap | floater | government, terms.currency, NONE))
    mapper.load(terms, BASIS, codes, (swap | floater).astype(float))
    text = "With a swap-spread factor in place of the {} curve that they are not priced on"
    mapper.assume(terms, swap | floater, text.format("swap"))
    mapper.assume(terms, government, text.format("government"))
    # The factor is the swap rate less the government yield. So when it rises and the swap curve stays put,
    # the government's yields fall: hence the weight of -1.
    discounted = np.where(floater, NONE, codes)
    loadings = Loadings.none(len(terms)).plus(terms.row, discounted, np.where(government, -1.0, 1.0))
    return terms.replace(discount_basis=loadings)

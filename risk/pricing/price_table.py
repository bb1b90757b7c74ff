"""Each position's value, yields and durations, as a table."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.dates.days import to_datetimes
from risk.market.market import Market
from risk.market.risk_factors import RATES
from risk.pricing.book import Book
from risk.pricing.book_pricer import BookPricer, pricer_for
from risk.pricing.flows import PricingContext, expected_flows, in_blocks
from risk.pricing.problems import Problems
from risk.pricing.product import Product
from risk.pricing.terms import NONE, alike
from risk.pricing.yields import quote_dates, yield_measures

_BUMP = 25.0  # bp, for convexity


def _yield_measures(pricer: BookPricer) -> dict[str, Floats]:
    """Yields, durations and lives. Products whose payments are uncertain supply theirs through `measures`."""
    valuation, terms, day = pricer._valuation, pricer._valuation.resolved, pricer.snapshot.day
    settle = quote_dates(terms, day, ~np.isnan(valuation.book.terms.price))
    terms = terms.replace(settle=settle, clean_price=valuation.clean_price, accrued=valuation.accrued)
    own = terms.by_product(lambda product: product.measures is not Product.measures)
    table = np.full((4, len(terms)), np.nan)
    dated = terms.is_debt & terms.maturity.given & ~valuation.matured
    table[3, dated] = (terms.maturity.day - settle)[dated] / 365.25
    bonds = np.flatnonzero(terms.trait("is_fixed_coupon") & ~own)
    table[:, bonds] = yield_measures(terms.part(bonds), settle[bonds], valuation.clean_price[bonds])
    found = dict(zip(("ytm", "duration", "convexity", "average_life"), table, strict=True))
    found |= {name: np.full(len(terms), np.nan) for name in ("ytw", "cpr", "life_cpr")}

    book = valuation.book
    levels = book._levels(pricer.snapshot)
    on_the_day = PricingContext(pricer.snapshot, day, book.labels, levels, Problems(book.names), [], None, "")
    terms = terms[own & ~valuation.matured & (terms.curve != NONE)]
    places = np.searchsorted(pricer.rows, terms.row)
    for measures, rows in terms.by_step("measures"):
        names = ("curve", *terms.products[terms.product[rows[0]]].batch_by)
        for batch in (rows[same] for same in alike(*(getattr(terms, name)[rows] for name in names))):
            context = on_the_day.on(terms.curve[batch[0]])
            for part in in_blocks(batch, expected_flows(terms[batch], day)):
                for name, values in measures(terms[part], context).items():
                    found[name][places[part]] = values
    found["ytw"] = np.where(np.isnan(found["ytw"]), found["ytm"], found["ytw"])
    return found


def full_values(pricer: BookPricer) -> Floats:
    """Each position's value, except that a forward purchase has the value of the pool that it buys.

    A TBA net of its cost is worth nearly nothing, so a duration per unit of that value would mean nothing.
    """
    valuation, terms = pricer._valuation, pricer._valuation.resolved
    fx = valuation.book.fx_rates(pricer.snapshot)
    at_price = terms.size * (valuation.clean_price + valuation.accrued) / 100 * fx
    return np.where(terms.declares("trade_price") & ~np.isnan(at_price), at_price, pricer.values)


def _effective_measures(pricer: BookPricer, dv01: Floats) -> tuple[Floats, Floats]:
    """Effective duration and convexity, under a parallel move of all quoted yields."""
    valuation, terms = pricer._valuation, pricer._valuation.resolved
    funded = terms.trait("is_security") | terms.trait("is_fixed_coupon") | terms.trait("is_proxy")
    funded &= ~terms.trait("is_derivative") & ~valuation.matured
    value = full_values(pricer)
    value = np.where(funded & (value != 0), value, np.nan)
    if not funded.any():
        return value, value
    shocks = np.outer([_BUMP, -_BUMP], pricer.unit_shock(RATES.name))
    second_difference = pricer.pnl_by_position(shocks, scale_back=True).sum(axis=0)
    return 1e4 * dv01 / value, second_difference / value / (_BUMP / 1e4) ** 2


def price(book: Book, market: Market) -> pd.DataFrame:
    """Each position's value and yield measures on the market's date, by id.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Its date is the valuation date.

    Returns
    -------
    DataFrame
        `value` (dirty) and `dv01` (minus the derivative to all quoted yields, per bp) are in the reporting
        currency. `clean_price` and `accrued` are per 100 of face. `ytm`, `ytw` (to worst) and `coupon` are in
        percent, and `spread` is the option-adjusted spread in bp. `duration` (modified) and `convexity` are
        to worst. `effective_duration` and `effective_convexity` are to a parallel move of all quoted yields,
        with calls and prepayment responding. `average_life` is the expected years to the repayment of
        principal. A pool has its `cpr` over the next year and its `life_cpr`, in percent. An option's `vol`
        is normal, in bp. `class`, `rating`,
        `sector` and `issuer` are those of the credit model. The yield of a quoted price is for its settlement
        date, while value and accrued interest are for the market's. A measure that does not apply, such as a
        swap's yield, is NaN.
        `.attrs["provenance"]` holds the date, the sources and what was left out.

    Raises
    ------
    InputError
        If the market cannot price a position. It names each one and what is lacking.
    """
    pricer = pricer_for(book, market)
    valuation, terms = pricer._valuation, pricer._valuation.resolved
    measures, positions = _yield_measures(pricer), pricer.positions
    dv01 = pricer.loss_per_unit(RATES.name)
    effective_duration, effective_convexity = _effective_measures(pricer, dv01)
    credit = {name: getattr(positions, name) for name in ("rating", "sector", "issuer")}
    credit = {"class": positions.credit_class} | credit
    table = pd.DataFrame(
        {
            "type": pricer.groups("type"),
            "value": pricer.values,
            "clean_price": valuation.clean_price,
            "accrued": valuation.accrued,
            **{name: measures[name] for name in ("ytm", "duration", "convexity")},
            "dv01": dv01,
            "coupon": terms.coupon,
            "maturity": to_datetimes(terms.maturity.day),
            "spread": terms.spread,
            "curve": pricer.groups("curve"),
            "currency": pricer.groups("currency"),
            "matured": valuation.matured,
            "estimated_fixings": np.isin(pricer.rows, valuation.estimated),
            "vol": terms.priced_vol,
            "ytw": measures["ytw"],
            "effective_duration": effective_duration,
            "effective_convexity": effective_convexity,
            **{name: measures[name] for name in ("average_life", "cpr", "life_cpr")},
            **{
                name: pd.array(np.where(each == "", None, each), dtype="str") for name, each in credit.items()
            },
        },
        index=pricer.ids,
    )
    table.attrs["provenance"] = pricer.provenance.to_dict()
    return table

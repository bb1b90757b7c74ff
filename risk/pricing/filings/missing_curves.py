"""Adapts a filing's rows to the curves that a market has. Funds hold more currencies than markets cover."""

import numpy as np
import pandas as pd

from risk.core.arrays import Mask
from risk.market.market import Market
from risk.pricing.columns import numbers_in, with_cells
from risk.pricing.filings.cells import VALUE, as_cash, is_type, texts_in, with_many
from risk.pricing.fx import fx_rate, fx_rates_of
from risk.pricing.products.fx_forward import NO_CURVE
from risk.pricing.terms import Terms

_DEBT = ("bond", "bill", "frn", "linker", "proxy")
_RATE_RISK = "the market has no curve for its currency, so it has only its FX risk"


def dollar_rate(market: Market) -> float:
    """The value of a US dollar in the reporting currency, or NaN. Filings give their values in dollars."""
    return fx_rate("USD", market.snapshot())


def quoted_curves(market: Market, currency: str, kind: str) -> list[str]:
    """The curves that would price a position, and that have quotes on the market's date."""
    return [name for name in market.default_curves(currency, kind) if name in market.snapshot().curves]


def lacks_curve(currencies: pd.Series, market: Market, kind: str = "nominal") -> Mask:
    """The rows in a currency for which the market has no curve of a kind on its date."""
    missing = [code for code in currencies.dropna().unique() if not quoted_curves(market, code, kind)]
    return currencies.isin(missing).to_numpy(bool)


def with_available_curves(
    frame: pd.DataFrame, terms: Terms, rows: Mask, market: Market, then: Market
) -> pd.DataFrame:
    """Rewrite some `rows` so that the market can price them. `then` is the market on the filing's date.

    Debt in a currency with no curve becomes cash, so that it keeps its FX risk. A linker with no real curve
    becomes a proxy.
    """
    currency, other = texts_in(frame, "currency"), texts_in(frame, "other_currency")
    dollars = numbers_in(frame, VALUE) * dollar_rate(then)
    local = numbers_in(frame, "notional") * numbers_in(frame, "price") / 100
    local = np.where(is_type(frame, "proxy"), numbers_in(frame, "value"), local)
    if (unpriced := rows & is_type(frame, *_DEBT) & np.isnan(local)).any():
        # The filing has no exchange rate for these, so the market's of that day gives their prices.
        local = np.where(unpriced, dollars / fx_rates_of(currency, then.snapshot()), local)
        frame = with_cells(frame, "price", unpriced, 100 * local / numbers_in(frame, "notional"))

    flat = rows & (lacks_curve(currency, market) | lacks_curve(other, market))
    has_fx = ~np.isnan(fx_rates_of(currency, market.snapshot()))
    stand_in = {"proxy_for": frame["type"].array, "proxy_reason": _RATE_RISK}
    forwards = flat & has_fx & is_type(frame, "fx_forward")
    frame = with_many(frame, forwards, other_curve=NO_CURVE, **stand_in)
    frame = with_cells(frame, "maturity", flat & is_type(frame, "cash"), None)
    debt = flat & has_fx & is_type(frame, *_DEBT) & ~np.isnan(local)
    frame = with_many(as_cash(frame, debt, local), debt, **stand_in)

    nominal = (
        rows & ~flat & is_type(frame, "linker") & lacks_curve(currency, market, "real") & ~np.isnan(local)
    )
    reason = "the market has no real-yield curve for this linker"
    frame = with_many(
        frame, nominal, type="proxy", value=local, index_ratio=None, proxy_for="linker", proxy_reason=reason
    )
    return _with_chosen_curves(frame, terms, rows & ~flat & ~nominal, market)


def _with_chosen_curves(frame: pd.DataFrame, terms: Terms, rows: Mask, market: Market) -> pd.DataFrame:
    """Name the first suitable curve where several would do, since a filing has no column for choosing one."""
    kinds = terms.trait("curve_kind")
    for column, source in (("curve", "currency"), ("other_curve", "other_currency")):
        currencies = texts_in(frame, source)
        unnamed = rows & texts_in(frame, column).isna().to_numpy()
        for currency in currencies[unnamed].dropna().unique():
            for kind in ("nominal", "swap", "real"):
                if len(market.default_curves(currency, kind)) > 1:
                    own = unnamed & (kinds == kind) & (currencies == currency).to_numpy(bool)
                    frame = with_cells(
                        frame, column, own, next(iter(quoted_curves(market, currency, kind)), None)
                    )
    return frame

"""The one definition of a book's net assets."""

from datetime import date

import numpy as np

from risk.core.errors import InputError
from risk.market.market import Market
from risk.market.risk_factors import FX, RiskFactor
from risk.pricing.book_pricer import BookPricer

_LEAST_SHARE = 1e-3  # of the gross value: no fund is levered a thousand times


def net_assets(pricer: BookPricer) -> float:
    """Find a book's net assets on its market's date.

    Parameters
    ----------
    pricer : BookPricer
        The book in its market.

    Returns
    -------
    float
        In the reporting currency. If the book states its net assets, it is that amount plus what the
        positions have gained since the book's date. Otherwise it is the book's value with accrued interest.

    Raises
    ------
    InputError
        If the book is worth next to nothing or less, as one of swaps may be, and states none.
    """
    book, value = pricer.book, float(pricer.values.sum())
    if book.net_assets is not None:
        then = on_date(pricer, book.as_of)
        value += book.net_assets * _rate(then) - float(then.values.sum())
    gross = 0.0 if book.net_assets is not None else _gross(pricer)
    if not value > _LEAST_SHARE * gross:
        raise InputError(
            f"{book.source} is worth {pricer.market.currency} {value:,.0f}, which cannot be a fund's net "
            "assets. Add its cash as a position, or read it with net_assets."
        )
    return value


def _gross(pricer: BookPricer) -> float:
    """Gross value, in which a swap counts for its notional."""
    held = pricer.positions
    rates = pricer.resolved.fx_rates(pricer.snapshot)[held.has_side]
    return float(np.abs(pricer.values).sum() + np.abs(held.size[held.has_side]) @ rates)


def on_date(pricer: BookPricer, day: date | None) -> BookPricer:
    """Price the same positions on an earlier day. Returns `pricer` itself if the market cannot do so."""
    market: Market = pricer.market
    if day is None or not market.dates[0].date() <= day < market.as_of:
        return pricer
    try:
        then = BookPricer(pricer.book, market.at(day))
    except InputError:
        return pricer
    return then if np.array_equal(then.rows, pricer.rows) else pricer


def _rate(pricer: BookPricer) -> float:
    """The value of a unit of the currency in which a book states its net assets."""
    filing, own = pricer.book.filing, pricer.market.currency
    if filing is None or filing.currency == own:
        return 1.0
    if (label := RiskFactor(FX, filing.currency).label) not in pricer.snapshot.levels:
        cause = f"The net assets of {filing.name} are in {filing.currency}, but the market has no {label}."
        raise InputError(cause, "fx", purpose="To give the FX rates")
    return pricer.snapshot.levels[label]

"""The P&L of each trade, from its dealt price to the close."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, to_date, to_day, to_days
from risk.market.market import Market
from risk.pricing.ledger.close import (
    Close,
    index_ratios,
    is_future,
    is_pool,
    is_share,
)
from risk.pricing.ledger.payments import Carried
from risk.pricing.valuation import Valuation

# A new contract is taken as dealt at its own rate, for no cash, if its value at the close is within these
# bounds. They are for one day, and grow with the square root of time.
_WIDEST_RATE = 0.003  # a year, of the notional
_WIDEST_PRICE = 0.02  # of the notional
_SAME_DATE = 7  # days
OFF_MARKET = (
    "New contracts that started earlier or are far from the market's rate are taken as dealt at the close "
    "(give the cash that was paid)"
)
UNREAD_PRICE = "A swap's or a forward's price is not used, and it is taken as dealt at the close (give cash)"


def _unit_values(close: Close, rows: Ints, days: Ints, opened: int) -> pd.DataFrame:
    """The closing value and the cost of one unit of some positions, which were dealt on `days`.

    At a dealt price p, a unit costs `base` + `slope` * p. `income` is what it has paid since it was dealt.
    `at_own_rate` marks a contract, such as a swap, whose own terms state its price, if those terms are near
    enough to the market for it to have cost nothing.
    """
    rows, place = np.unique(rows, return_inverse=True)
    book, snapshot = close.pricer.resolved.select(rows), close.pricer.snapshot
    terms, fx = book.terms, close.fx_rates[rows]
    size = np.where(terms.size == 0, np.nan, terms.size)
    value, per_100 = np.nan_to_num(close.values[rows] / size), fx * index_ratios(terms) / 100
    is_forward = is_pool(terms) & terms.settlement.given & ~np.isnan(terms.trade_price)
    is_swap = terms.trait("has_side") & ~terms.trait("is_option")
    is_contract = is_swap | is_forward | terms.declares("other_currency")
    quoted = (terms.trait("is_security") & ~terms.trait("is_proxy") & ~is_forward) | terms.trait("is_option")
    slope = np.where(is_share(terms), fx, np.where(quoted, per_100, np.nan))
    base = np.where(terms.trait("is_derivative"), -fx, 0.0)
    if len(futures := np.flatnonzero(is_future(terms))):
        slope[futures] = (terms.point_value * fx)[futures]
        base[futures] = -slope[futures] * close.pricer.positions.clean_price[rows[futures]]

    accrued, income = np.nan_to_num(close.pricer.positions.accrued[rows])[place], np.zeros(len(place))
    bullet = (terms.is_debt & ~is_pool(terms) & ~(terms.amortisation > 0))[place]
    for day in np.unique(days[bullet & (days < close.day)]).tolist():
        trades = np.flatnonzero(bullet & (days == day))
        own, back = np.unique(place[trades], return_inverse=True)
        accrued[trades] = Valuation(book.select(own), snapshot.rolled(day)).accrued[back]
        paid = Valuation(book.select(own), snapshot, day).values - close.pricer.values[rows[own]]
        income[trades] = np.nan_to_num(paid / size[own])[back]

    years = np.maximum(terms.maturity.day - np.maximum(terms.start.day, close.day), 30) / 365
    widest = np.where(is_swap, _WIDEST_RATE * years, _WIDEST_PRICE) * np.sqrt(close.day - opened)
    is_fresh = (np.abs(value) <= widest * fx) & (~is_swap | (terms.start.day >= opened))
    names = np.array([*book.labels, ""])
    by_row = {
        "value": value,
        "slope": slope,
        "fx": fx,
        "is_contract": is_contract,
        "at_own_rate": is_contract & is_fresh,
        "is_swap": is_swap,
        "is_future": is_future(terms),
        "is_cash": terms.trait("is_cash"),
        "coupon": terms.coupon,
        "maturity": terms.maturity.day,
        "expiry": terms.expiry.day,
        "type": terms.trait("name"),
        "currency": names[terms.currency],
    }
    table = pd.DataFrame({name: column[place] for name, column in by_row.items()})
    return table.assign(base=base[place] + accrued * per_100[place], income=income)


def price_trades(
    opening: Close,
    carried: Carried,
    closing: Close,
    trades: pd.DataFrame,
    value_intraday: Callable[[Ints], Close],
) -> tuple[pd.DataFrame, list[str]]:
    """Add each trade's `pnl` and `income`, and return notes too.

    `value_intraday` values the trades in positions that are in neither the opening nor the closing book.
    """
    days = to_days(pd.DatetimeIndex(trades["trade_date"].fillna(trades["date"])))
    days = np.clip(days, opening.day, closing.day)
    before, after = opening.ids.get_indexer(trades["id"]), closing.ids.get_indexer(trades["id"])
    # An amendment is two rows, of which the first takes the old terms out.
    amended = (trades["action"] == "amended").to_numpy()
    is_first = trades["id"][amended].to_frame().groupby("id").cumcount() % 2 == 0
    outgoing = amended & is_first.reindex(trades.index, fill_value=False).to_numpy(bool)
    from_closing = (after >= 0) & ~(outgoing & (before >= 0))
    from_opening = ~from_closing & (before >= 0)
    opened = min(opening.day, to_day(opening.book.as_of or to_date(opening.day)))
    parts = []
    if len(own := np.flatnonzero(from_closing)):
        parts.append(_unit_values(closing, after[own], days[own], opened).set_axis(own))
    if len(own := np.flatnonzero(from_opening)):
        rows, place = np.unique(before[own], return_inverse=True)
        gone = opening.holding(carried.positions.select(rows), carried.snapshot)
        gone = replace(gone, adjustment=opening.adjustment[rows])
        parts.append(_unit_values(gone, place, days[own], opened).set_axis(own))
    if len(own := np.flatnonzero(~from_closing & ~from_opening)):
        for _, group in pd.Series(own).groupby(trades["date"].to_numpy()[own]):
            dealt = value_intraday(group.to_numpy())
            priced = group.to_numpy()[dealt.terms.row]
            parts.append(_unit_values(dealt, np.arange(len(priced)), days[priced], opened).set_axis(priced))
    unit = pd.concat(parts).sort_index()
    return _gains(trades.iloc[unit.index], unit, outgoing[unit.index])


def _gains(trades: pd.DataFrame, unit: pd.DataFrame, outgoing: Mask) -> tuple[pd.DataFrame, list[str]]:
    """Each trade's P&L: its size times the closing value, plus its income, less its cost.

    A trade with no known cost is taken as dealt at the close, and has no P&L.
    """
    size, price, cash = (trades[name].to_numpy(float, copy=True) for name in ("size", "price", "cash"))
    action, value = trades["action"].to_numpy(object), unit["value"].to_numpy()
    is_contract = unit["is_contract"].to_numpy()
    at_rate = is_contract & np.isclose(price, unit["coupon"])
    unread = is_contract & ~at_rate & ~np.isnan(price) & np.isnan(cash)

    counted = size.copy()
    out, corrected = np.flatnonzero(outgoing), np.zeros(len(size), dtype=bool)
    if len(out):
        into = _incoming(trades, out)
        out, into = out[into >= 0], into[into >= 0]
        same = _same_instrument(unit.iloc[out], unit.iloc[into]) & (size[out] * size[into] < 0)
        same &= np.isnan(price[out] + price[into]) | is_contract[out]
        # A correction of terms costs nothing beyond any fee. If the size changes with it, that change is
        # dealt at the close.
        counted[into[same]] = -size[out[same]]
        corrected[np.append(out[same], into[same])] = True
    opens = (action == "new") | ((action == "amended") & ~outgoing & ~corrected)
    free = corrected | (opens & (unit["at_own_rate"].to_numpy() | at_rate))
    free |= is_contract & (action == "cancelled")
    cash[free & np.isnan(cash)] = 0.0

    cost = np.where(np.isnan(cash), size * (unit["base"] + unit["slope"] * price), -cash * unit["fx"])
    income = np.where(np.isnan(cost) | corrected, 0.0, size * unit["income"])
    pnl = np.nan_to_num(counted * value + income - cost)
    notes = [f"{UNREAD_PRICE}\t{name}" for name in trades["id"][unread & ~free]]
    notes += [
        f"{OFF_MARKET}\t{name}" for name in trades["id"][opens & is_contract & np.isnan(cost) & ~unread]
    ]
    kinds = {name: unit[name].to_numpy() for name in ("is_future", "is_cash")}
    return trades.assign(pnl=pnl + 0.0, income=income, **kinds), notes


def _incoming(trades: pd.DataFrame, outgoing: Ints) -> Ints:
    """For the first row of each amendment, the place of its second, or -1."""
    places = pd.Series(np.arange(len(trades)))[(trades["action"] == "amended").to_numpy()]
    following = places.groupby(trades["id"].to_numpy()[places]).shift(-1, fill_value=-1)
    return following[outgoing].to_numpy()


def _same_instrument(old: pd.DataFrame, new: pd.DataFrame) -> Mask:
    """Whether each amendment corrects a contract's terms, and is not a roll under the same id."""
    same = [old[name].to_numpy() == new[name].to_numpy() for name in ("type", "currency")]
    same += [
        np.abs(old[name].to_numpy() - new[name].to_numpy()) <= _SAME_DATE for name in ("maturity", "expiry")
    ]
    dated = (old["maturity"].to_numpy() != NO_DAY) & ~old["is_future"].to_numpy()
    return np.all(same, axis=0) & dated


def deliveries(
    opening: Close, closing: Close, gone: Mask, new: Mask, market: Market
) -> tuple[Ints, Ints, Floats]:
    """Pair the expired swaptions in `gone` with the swaps in `new` that they were exercised into.

    Returns the places of both, and each swap's value on its swaption's expiry.
    """

    def contracts(close: Close, rows: Mask, size: Floats) -> pd.DataFrame:
        terms, rows = close.terms, np.flatnonzero(rows)
        keys = {
            "size": size[rows],
            "coupon": terms.coupon[rows].round(5),
            "fx": close.pricer.positions.fx[rows],
        }
        return pd.DataFrame({**keys, "place": rows, "maturity": terms.maturity.day[rows]})

    old, now = opening.terms, closing.terms
    gone = gone & old.trait("is_option") & old.declares("expiry") & (old.expiry.day <= closing.day)
    new = new & now.trait("has_side") & ~now.trait("is_option")
    if not gone.any() or not new.any():
        return np.zeros(0, dtype=int), np.zeros(0, dtype=int), np.zeros(0)
    options, swaps = contracts(opening, gone, -old.payer * old.size), contracts(closing, new, now.size)
    pairs = options.merge(swaps, on=["size", "coupon", "fx"])
    pairs = pairs[(pairs["maturity_x"] - pairs["maturity_y"]).abs() <= _SAME_DATE]
    # Of several that are alike, the first option takes the first swap.
    turns = [pairs.groupby(f"place_{side}").cumcount() for side in "xy"]
    pairs = pairs[turns[0] == turns[1]].sort_values("place_y")
    option, swap = pairs["place_x"].to_numpy(), pairs["place_y"].to_numpy()
    worth, expiry = closing.values[swap], opening.pricer.positions.expiry[option]
    for day in np.unique(expiry[expiry < closing.day]).tolist():
        then = market.snapshot(market.dates[market.dates <= pd.Timestamp(to_date(day))][-1]).rolled(day)
        worth[expiry == day] = Valuation(closing.pricer.resolved.select(swap[expiry == day]), then).values
    return option, swap, worth

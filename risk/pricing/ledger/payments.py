"""What positions pay from one close to the next if nobody trades, and what is left of them."""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, join, split
from risk.market.snapshot import Snapshot
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.credit.vocabulary import RATINGS
from risk.pricing.ledger.balances import carry_balances
from risk.pricing.ledger.close import Close, index_ratios, is_future, is_pool
from risk.pricing.mapping import ResolvedBook
from risk.pricing.pricer import Pricer
from risk.pricing.terms import Terms, When
from risk.pricing.valuation import Valuation

_NOTHING = 1e-9  # of a position's value
_LONGEST_EX_PERIOD = 60  # days


@dataclass(frozen=True, eq=False)
class Carried:
    """The opening positions at the next close. Amounts are in the reporting currency, at that day's rates.

    Attributes
    ----------
    positions : ResolvedBook
        At their opening sizes, with spreads and volatilities that have moved as their histories did.
    snapshot : Snapshot
        The closing market.
    value : array
        The value of each, including all that it paid, which is held as cash.
    rest : array
        The value of each at its opening size, without what it paid.
    left : array
        The share of its size that has not been repaid, called or exercised.
    face : array
        The principal of debt at its opening size, and 0 for any other position.
    paid : dict of str to array
        The "coupons", "principal", "exercises" and "margin" that each received.
    index_ratio : array
        Of linkers on the closing day, and 1 for any other position.
    outstanding : array
        An amortising swap's notional on the closing day, over its size, and 1 for any other position.
    discount_released : array
        A pool's payment is booked in full when its month ends, some weeks before it arrives. This is the
        amount by which that exceeds its present value, which is what `value` has.
    """

    positions: ResolvedBook
    snapshot: Snapshot
    value: Floats
    rest: Floats
    left: Floats
    face: Floats
    paid: dict[str, Floats]
    index_ratio: Floats
    outstanding: Floats
    discount_released: Floats

    @property
    def worth(self) -> Floats:
        """The value of what is left of each position, plus what it paid."""
        return self.left * self.rest + sum(self.paid.values())

    @property
    def gaps(self) -> dict[str, Floats]:
        """`worth` less `value`, by line of the P&L.

        The two differ in three cases. A bond in distress keeps its price as it ages, a balance with no
        maturity does not run off as its valuation assumed, and a pool's payment is booked before it arrives.
        """
        gap = self.worth - self.value - self.discount_released
        stays = self.positions.terms.trait("is_banking")
        return {"issuer": gap * ~stays, "prepayment": gap * stays, "carry": self.discount_released}

    @property
    def remaining(self) -> ResolvedBook:
        """The positions at the sizes that are left."""
        terms = self.positions.terms
        return replace(self.positions, terms=terms.replace(size=terms.size * self.left))


def carry_over(opening: Close, aged: Pricer, moved: Floats, last: Snapshot) -> Carried:
    """Hold some positions until a later close.

    Parameters
    ----------
    opening : Close
        The positions.
    aged : Pricer
        The same positions on the closing day, at the opening quotes.
    moved : array
        Their values, including payments, after the market has moved too. An option or a future that has
        expired is at its settlement value. These values are used for fixed flows that paid nothing, and the
        other positions are valued again.
    last : Snapshot
        The closing market.

    Returns
    -------
    Carried
        Their values, and their payments by kind.

    Raises
    ------
    InputError
        If a position cannot be valued on the closing market.
    """
    positions = opening.pricer.resolved.with_levels_moved(opening.pricer.snapshot, last)
    terms, since, expiry = positions.terms, opening.day, opening.pricer.positions.expiry
    expired = (expiry != NO_DAY) & (expiry < last.day)
    value, rest, left = moved.copy(), np.where(expired, 0.0, moved), np.where(expired, 0.0, 1.0)
    paid, ratio = value - rest, index_ratios(aged._valuation.resolved)
    restated = np.abs(terms.spread - opening.terms.spread) > 0
    if restated.any():
        fixed = opening.pricer._valuation.fixed.on(terms, last, since)
        plain, restated = restated & fixed.held, restated & ~fixed.held
        value[plain] = rest[plain] = fixed.values[plain]
    revalued = ~terms.trait("has_fixed_flows") | restated | _may_pay(aged._valuation, since)
    revalued |= np.fmax(terms.spread, opening.terms.spread) >= DISTRESSED_SPREAD
    revalued &= ~expired & (terms.trait("curve_kind") != "")
    released = np.zeros(len(terms))
    if len(rows := np.flatnonzero(revalued)):
        held = Valuation(positions.select(rows), last, since, keep_flows=True)
        value[rows], ratio[rows] = held.values, index_ratios(held.resolved)
        rest[rows], left[rows], paid[rows] = _split(held, since)
        released[rows] = _discount_on_payments_due(held)
        paid += released
    face = np.where(terms.is_debt, terms.size * positions.fx_rates(last) * ratio, 0.0)
    if len(rows := np.flatnonzero(terms.trait("is_banking"))):
        balances = carry_balances(positions.select(rows), last, since, value[rows], face[rows])
        left[rows], rest[rows], paid[rows] = balances.left, balances.rest, balances.paid
        positions = replace(positions, terms=terms.updated([(rows, balances.changes)]))
    repaid = (1 - left) * face * terms.redemption * ~opening.pricer.positions.matured
    # The bond that stands in for a proxy may mature long before the proxy does, as a floater's does at its
    # reset. A new stand-in is then struck.
    if (ended := terms.trait("is_proxy") & (terms.replicated_on + terms.bond_days <= last.day)).any():
        lasts = ended & ~((terms.maturity.day != NO_DAY) & (terms.maturity.day <= last.day))
        rest[ended], paid[ended] = (value * lasts)[ended], (value * ~lasts)[ended]
        repaid[ended] = paid[ended]
        restruck = {"replicated_on": NO_DAY, "value": (rest / positions.fx_rates(last))[ended]}
        positions = replace(positions, terms=positions.terms.updated([(ended, restruck)]))
    kinds = _by_kind(terms, paid, repaid)
    if len(rows := np.flatnonzero((left == 0) & (rest != 0) & has_rights(terms))):
        # A call's premium is principal too.
        kinds["coupons"][rows] = scheduled_payments(positions.select(rows), last, since)
        kinds["principal"][rows] = paid[rows] - kinds["coupons"][rows]
    outstanding = aged._valuation.resolved.outstanding
    return Carried(positions, last, value, rest, left, face, kinds, ratio, outstanding, released)


def recalibrated(carried: Carried) -> Carried:
    """Recalibrate the models to the closing market's volatility, as those of the next book will be."""
    terms = carried.positions.terms
    if not len(rows := np.flatnonzero(~np.isnan(terms.key_vol) & (carried.rest != 0))):
        return carried
    positions = replace(carried.positions, terms=terms.updated([(rows, {"key_vol": np.nan})]))
    rest = carried.rest.copy()
    rest[rows] = Valuation(positions.select(rows), carried.snapshot).values
    value = carried.value + carried.left * (rest - carried.rest)
    return replace(carried, positions=positions, value=value, rest=rest)


def _may_pay(aged: Valuation, since: int) -> Mask:
    """The positions that have made a payment since the day `since`, or that may have gone ex-dividend."""
    terms, day = aged.book.terms, aged.snapshot.day
    found, soon = np.zeros(len(terms), dtype=bool), terms.ex_dividend_days > 0
    for flows in (each.unpacked() for each in aged.flows):
        near = np.flatnonzero(flows.pay <= day + _LONGEST_EX_PERIOD * soon.any())
        owner, pay = aged.sum_position[flows.owner[near]], flows.pay[near]
        found[owner[(pay > since) & ((pay <= day) | soon[owner])]] = True
    return found


def _last_day_due(terms: Terms, day: int) -> Ints:
    """The last payment date that counts as paid on a day.

    A pool's payment for a month is the holder's once that month is over, though it arrives in the next.
    """
    month_end = join(split(np.array([day]))[0] + 1, 1)[0] - 1
    return np.where(is_pool(terms), month_end, day)


def _discount_on_payments_due(held: Valuation) -> Floats:
    """The amount less the present value of pools' payments that count as paid, but have yet to arrive."""
    terms, day, count = held.resolved, held.snapshot.day, len(held.book)
    discount, pools = np.zeros(count), is_pool(terms) & ~terms.settlement.given
    if not pools.any():
        return discount
    due = np.where(pools, _last_day_due(terms, day), day)
    for flows in (each.unpacked() for each in held.flows):
        if not flows.curve:
            continue
        own = np.flatnonzero((flows.owner < count) & (flows.pay > day))
        own = own[flows.pay[own] <= due[flows.owner[own]]]
        owner, pay = flows.owner[own], flows.pay[own]
        factors = held.snapshot.curves[flows.curve].discount(pay)
        factors *= np.exp(-np.nan_to_num(terms.spread[owner]) * (pay - day) / 365e4)
        discount += np.bincount(owner, flows.value[own] * (1 / factors - 1), count)
    return discount


def _split(held: Valuation, since: int) -> tuple[Floats, Floats, Floats]:
    """Split values that include past payments into `Carried`'s `rest`, `left` and the amount paid."""
    terms, day, count = held.book.terms, held.snapshot.day, len(held.book)
    rest, gone = held.values.copy(), np.zeros(count, dtype=bool)
    month = split(np.array([since, day]))[0]
    due = _last_day_due(terms, day)
    past = np.zeros(count)
    changed = ~is_pool(terms) | (month[0] != month[1]) | terms.settlement.given
    modelled = np.zeros(count, dtype=bool)
    for placed in held.models:
        modelled[placed.position] = True
    for flows in (each.unpacked() for each in held.flows):
        own = np.flatnonzero(flows.owner < count)
        own = own[flows.pay[own] <= due[flows.owner[own]]]
        past += np.bincount(flows.owner[own], flows.value[own], count)
    changed &= ~modelled | (past != 0) | (terms.ex_dividend_days > 0) | terms.trait("is_option")
    if len(rows := np.flatnonzero(changed)):
        after = Valuation(held.book.select(rows), held.snapshot)
        rest[rows], gone[rows] = after.values, after.matured
    future = held.values - past
    gone |= has_rights(terms) & (past != 0) & (np.abs(future) <= _NOTHING * np.abs(past))
    shrinks = terms.is_debt & (is_pool(terms) | (terms.amortisation > 0)) & (past != 0) & (rest != 0)
    shrinks &= ~terms.settlement.given
    left = np.where(gone, 0.0, np.divide(future, rest, np.ones(count), where=shrinks))
    # A bond in distress keeps its price as it ages, so its two values differ by more than it paid.
    in_distress = terms.is_debt & (terms.spread >= DISTRESSED_SPREAD) & ~gone
    paid = np.where(
        in_distress, past * (terms.credit_rating != RATINGS.index("D")), held.values - left * rest
    )
    return rest, left, paid


def _by_kind(terms: Terms, paid: Floats, repaid: Floats) -> dict[str, Floats]:
    """Split each position's payments into coupons, principal, exercises and margin."""
    margin, exercises = (np.where(rows, paid, 0.0) for rows in (is_future(terms), terms.trait("is_option")))
    exchanged = terms.declares("other_currency") | (is_pool(terms) & terms.settlement.given)
    principal = np.where(exchanged, paid, repaid)
    coupons = paid - margin - exercises - principal
    return {"coupons": coupons, "principal": principal, "exercises": exercises, "margin": margin}


def has_rights(terms: Terms) -> Mask:
    """The bonds that may have calls or puts."""
    return terms.declares("call_date")


def without_rights(book: ResolvedBook) -> ResolvedBook:
    """The same bonds with no call or put."""
    never, none = When.dated(np.full(len(book), NO_DAY)), np.full(len(book), None)
    dates = dict.fromkeys(("call_date", "par_call_date", "put_date", "earliest_call"), never)
    return replace(book, terms=book.terms.replace(**dates, call_schedule=none, put_schedule=none))


def scheduled_payments(book: ResolvedBook, snapshot: Snapshot, since: int) -> Floats:
    """What bonds pay after `since`, up to the snapshot's day, if nobody calls or puts them."""
    plain = without_rights(book)
    return Valuation(plain, snapshot, since).values - Valuation(plain, snapshot).values


def months_between(first: int, last: int) -> int:
    """How many months begin after one day, up to another."""
    months: Ints = split(np.array([first, last]))[0]
    return int(months[1] - months[0])

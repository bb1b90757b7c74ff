"""Replaces expected repayments by those that the next book shows, for pools, accounts and called bonds."""

from dataclasses import replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, to_day
from risk.pricing.engines.calls import AMERICAN, EUROPEAN, NEAR, Side, sides
from risk.pricing.ledger.close import Close, is_pool
from risk.pricing.ledger.payments import (
    Carried,
    has_rights,
    months_between,
    scheduled_payments,
    without_rights,
)
from risk.pricing.terms import NONE
from risk.pricing.valuation import Valuation

_LEAST_LEFT = 0.6  # of a pool's face after a month: a CPR of 99.8%
_LONG_WEEKEND = 4  # days
_NEAR_THE_MONEY, _AT_THE_MONEY = 2.0, 0.1  # points


def with_prepayments(opening: Close, carried: Carried, kept: Floats) -> tuple[Carried, Mask]:
    """Replace the model's prepayments by those that the pools' next face amounts show.

    `kept` is the share of each position's size that the next book has, before trades with a price. A fall
    that is too large for borrowers to have repaid is a sale, and the second result marks those pools.
    """
    terms, last = opening.terms, carried.snapshot.day
    pools = is_pool(terms) & ~terms.is_tba & ~terms.settlement.given & (carried.left > 0)
    if not pools.any():
        return carried, pools
    least = _LEAST_LEFT ** max(months_between(_book_day(opening), last), 1)
    paid_down = pools & (kept >= least) & (kept <= 1)
    left = np.where(paid_down, kept, carried.left)
    coupons = carried.paid["coupons"]
    if months := months_between(opening.day, last):
        # The face is known only at both ends, so the months between take it as falling at one speed.
        balances = np.sum([left ** (month / months) for month in range(months)], axis=0)
        interest = carried.face * terms.coupon / 1200 * balances
        coupons = np.where(pools & ~terms.is_balloon, interest, coupons)
    principal = np.where(pools, (1 - left) * carried.face, carried.paid["principal"])
    paid = carried.paid | {"coupons": coupons, "principal": principal}
    return replace(carried, left=left, paid=paid), pools & (kept > 0) & (kept < least)


def with_balances(carried: Carried, kept: Floats) -> Carried:
    """Repay loans and deposits at par, down to the next book's balance. An undated one may also grow."""
    terms = carried.positions.terms
    changed = (
        terms.trait("is_banking") & (carried.left > 0) & (kept >= 0) & ((kept <= 1) | ~terms.maturity.given)
    )
    if not len(rows := np.flatnonzero(changed & (kept != carried.left))):
        return carried
    left, paid = carried.left.copy(), {kind: amounts.copy() for kind, amounts in carried.paid.items()}
    further = ((left - kept) * carried.face)[rows]
    left[rows] = kept[rows]
    paid["principal"][rows] += further
    paid["coupons"][rows] += (
        further * Valuation(carried.positions.select(rows), carried.snapshot).accrued / 100
    )
    return replace(carried, left=left, paid=paid)


def with_calls(opening: Close, carried: Carried, kept: Floats) -> Carried:
    """Correct the model's calls and puts from the next book.

    A bond that left the book on a date of exercise was exercised. One that stayed in the book was not.
    """
    structured = has_rights(opening.terms) & (carried.rest != 0)
    if not len(rows := np.flatnonzero(structured & ((kept == 0) | (carried.left == 0)))):
        return carried
    book, last = carried.positions.select(rows), carried.snapshot
    plain = without_rights(book)
    accrued, face = Valuation(plain, last).accrued, carried.face[rows]
    clean = 100 * carried.rest[rows] / face - accrued
    # The accrual tells how long ago the last coupon was due.
    running = np.divide(
        360 * accrued, book.terms.coupon, np.full(len(rows), np.inf), where=book.terms.coupon > 0
    )
    day, price = np.full(len(rows), NO_DAY), np.zeros(len(rows))
    on_coupon = np.zeros(len(rows), dtype=bool)
    for side in reversed(sides(book.terms, np.full(len(rows), opening.day))):
        found, asked, with_coupon = _exercise(side, clean, running, _book_day(opening), last.day)
        ended = (found != NO_DAY) & (kept[rows] == 0)
        day[ended], price[ended], on_coupon[ended] = found[ended], asked[ended], with_coupon[ended]

    coupons, called = scheduled_payments(book, last, opening.day), day != NO_DAY
    for date in np.unique(day[called & ~on_coupon & (day > opening.day)]).tolist():
        own, then = np.flatnonzero((day == date) & ~on_coupon), last.rolled(date)
        coupons[own] = scheduled_payments(book.select(own), then, opening.day)
        coupons[own] += Valuation(plain.select(own), then).accrued * face[own] / 100
    left, paid = carried.left.copy(), {kind: amounts.copy() for kind, amounts in carried.paid.items()}
    left[rows], paid["coupons"][rows], paid["principal"][rows] = ~called, coupons, face * price / 100
    return replace(carried, left=left, paid=paid)


def _exercise(side: Side, clean: Floats, running: Floats, since: int, day: int) -> tuple[Ints, Floats, Mask]:
    """For bonds that left a book after `since`: any day of exercise, its price, and if a coupon was due."""
    count, stated = len(clean), side.prices
    found = np.full(count, NO_DAY)
    dated = (stated.day > since) & (stated.day <= day)
    found[stated.owner[dated]] = stated.day[dated]
    is_open = (side.first != NO_DAY) & (side.first <= day + NEAR) & (side.style != EUROPEAN)
    coupon_day = day - np.rint(np.minimum(running, 1e6)).astype(np.int64)
    on_coupon = is_open & (found == NO_DAY) & (side.months == NONE) & (running >= 0) & (coupon_day > since)
    found = np.where(on_coupon, coupon_day, found)
    price = side.price_on(np.arange(count), np.where(found == NO_DAY, day, found))
    in_the_money = (price - clean) if side.is_put else (clean - price)
    # Between books that are weeks apart, a bond that nobody would have called is likelier to have been sold.
    if day - since > _LONG_WEEKEND:
        found[(in_the_money < -_NEAR_THE_MONEY) & (found != day)] = NO_DAY
    any_day = (side.style == AMERICAN) & (side.first <= day) & is_open & (in_the_money > -_AT_THE_MONEY)
    return np.where(any_day & (found == NO_DAY), day, found), price, on_coupon & (found != NO_DAY)


def _book_day(close: Close) -> int:
    return close.day if close.book.as_of is None else min(to_day(close.book.as_of), close.day)

"""Carries loans and deposits from one close to the next."""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats
from risk.market.snapshot import Snapshot
from risk.pricing.engines.banking.rates import Projection
from risk.pricing.engines.banking.schedule import banking_schedule, with_multipliers
from risk.pricing.mapping import ResolvedBook
from risk.pricing.terms import Changes, Terms, alike
from risk.pricing.valuation import Valuation


@dataclass(frozen=True, eq=False)
class Balances:
    """Accounts on a later day. `changes` updates their terms, and the other fields are as in `Carried`."""

    changes: Changes
    left: Floats
    rest: Floats
    paid: Floats


def carry_balances(book: ResolvedBook, last: Snapshot, since: int, value: Floats, face: Floats) -> Balances:
    """Carry loans and deposits from the day `since` to the snapshot `last`.

    `value` is their value on `last` including what they paid, and `face` is their opening balance. A balance
    with no maturity does not run off here, and a term deposit is not redeemed early. Those assumptions serve
    only to value them, and start afresh each day. So such accounts pay only their interest.
    """
    terms = book.terms
    contracts = with_multipliers(terms, 1.0, 0.0)
    schedule = banking_schedule(contracts, since, (last.day - since) // 28 + 1)
    due, dated = schedule.pay <= last.day, terms.maturity.given
    repaid = np.bincount(schedule.owner, (schedule.scheduled + schedule.prepaid) * due, len(terms))
    left = np.where(dated, np.where(terms.maturity.day <= last.day, 0.0, 1 - repaid), 1.0)
    left[left < 1e-12] = 0
    # Whole loans prepay, so only what was scheduled changes an instalment's share of the balance.
    owed, rows = np.ones(len(terms)), np.flatnonzero(due & (schedule.scheduled < schedule.balance))
    np.multiply.at(owed, schedule.owner[rows], 1 - schedule.scheduled[rows] / schedule.balance[rows])
    shares = {name: getattr(terms, name) / owed for name in ("balloon_share", "instalment_share")}
    changes = shares | _rates_on(contracts, book.labels, last, since)
    later = terms.updated([(np.arange(len(terms)), changes)])
    rest = Valuation(replace(book, terms=later), last).values

    paid = np.where(dated, value - left * rest, face * terms.coupon / 100 * (last.day - since) / 365)
    if len(rows := np.flatnonzero((terms.early_redemption > 0) & (left > 0))):
        held = Valuation(replace(book, terms=contracts[rows]), last, since).values
        paid[rows] = (
            held - Valuation(replace(book, terms=with_multipliers(later[rows], 1.0, 0.0)), last).values
        )
    return Balances(changes, left, rest, paid)


def _rates_on(terms: Terms, labels: tuple[str, ...], last: Snapshot, since: int) -> Changes:
    """Each account's coupon, next reset and first cap, after the resets up to the day of `last`."""
    found = {"coupon": terms.coupon.copy(), "next_reset": terms.next_reset.day.copy()}
    found["first_cap"] = terms.first_cap.copy()
    floating = np.flatnonzero(terms.floats & ~(terms.next_reset.day > last.day))
    keys = (
        getattr(terms, name)[floating]
        for name in ("projection", "index_family", "index_months", "reset_months")
    )
    for rows in (floating[same] for same in alike(*keys)) if len(floating) else ():
        step = terms.reset_months[rows[0]]
        schedule = banking_schedule(terms[rows], since, (last.day - since) // 28 + step + 2)
        rates = Projection(terms[rows], schedule, last.curves[labels[terms.projection[rows[0]]]]).rates
        running = np.flatnonzero((schedule.start <= last.day) & (schedule.end > last.day))
        own = rows[schedule.owner[running]]
        found["coupon"][own], found["first_cap"][own] = rates[running], np.nan
        if step:
            coming = np.flatnonzero(schedule.reset > last.day)[::-1]
            found["next_reset"][own] = schedule.maturity[schedule.owner[running]]
            found["next_reset"][rows[schedule.owner[coming]]] = schedule.reset[coming]
    return found

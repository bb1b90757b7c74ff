"""The legs of loans and deposits, from the schedule that also values them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, add_months, to_days
from risk.market.snapshot import Snapshot
from risk.market.tenors import tenor_years
from risk.pricing.engines.banking.indices import families
from risk.pricing.engines.banking.rates import index_basis, index_today, is_yield, rate_terms
from risk.pricing.engines.banking.schedule import Schedule, banking_schedule
from risk.pricing.engines.coupons import BULLET
from risk.pricing.engines.structured_bonds import NEVER
from risk.pricing.flows import PricingContext
from risk.pricing.interest.legs import (
    DAILY,
    IN_ADVANCE,
    Accruals,
    Horizon,
    Leg,
    Renewal,
    Repayments,
    SteppedAccruals,
    keys_on,
    par_keys,
    todays_rates,
)
from risk.pricing.interest.rates import month_ends, terms_of
from risk.pricing.terms import Terms, When, codes_in_use

_YIELD_PERIOD = 6  # months between the coupons of a bond whose yield is an index


def account_legs(terms: Terms, context: PricingContext, horizon: Horizon) -> list[Leg]:
    """Loans or deposits that share an index."""
    day, count = context.day, len(terms)
    held = _with_constant_balances(terms, day, horizon.months) if horizon.renews and horizon.months else terms
    # One extra month, since a position's own months may end a day or two before the projection's do.
    months = horizon.months and horizon.months + 1
    schedule = banking_schedule(held, day, months, horizon.prepayment, horizon.redemption)
    owner, leaving = schedule.owner, np.flatnonzero(schedule.overnight)
    left, tomorrow = (terms.amount * schedule.overnight)[leaving], np.full(len(leaving), day + 1)
    repaid = Repayments(owner, schedule.end, terms.amount[owner] * (schedule.scheduled + schedule.prepaid))
    repaid = repaid.plus(Repayments(leaving, tomorrow, left))
    if not horizon.months:
        reset = np.where(terms.floats, np.maximum(terms.next_reset.day, day), NEVER)
        return [Leg([], repaid, reprices=reset, pass_through=np.minimum(terms.pass_through, 1))]

    weight = terms.amount[owner] * schedule.balance * schedule.years / 100
    fixed = Accruals(owner, schedule.start, schedule.end, weight, terms.coupon[owner])
    one_night = Accruals(leaving, tomorrow - 1, tomorrow, left / 36_500, terms.coupon[leaving])
    renewal = _fixed_renewal(terms, context)
    if not terms.floats[0]:
        return [Leg([fixed, one_night], repaid, renewal)]

    curve = context.snapshot.curves[context.labels[terms.projection[0]]]
    tenor = terms.index_months
    period = _YIELD_PERIOD if is_yield(terms)[0] else min(terms.index_months[0], 12)
    key = keys_on(
        context, terms.projection[0], tenor, period, 365 if is_yield(terms)[0] else index_basis(terms, curve)
    )
    # The index starts from the level at which the valuation has it.
    offset = terms.pass_through * (index_today(terms, curve) - todays_rates(context, key[:1])[0])
    floating, stepped = _floating(
        terms, schedule, replace(fixed, rate=(terms.over_index + offset)[owner], key=key[owner])
    )
    stated = terms.new_margin / 100 + families()[terms.index_family[0]].over
    margin = np.where(np.isnan(stated), terms.over_index, stated) + offset
    # A hybrid is renewed as a fixed rate for its first period, and any other floater on its index.
    hybrid = _is_hybrid(terms, day)
    renewal = Renewal(
        np.where(hybrid, renewal.key, key),
        np.where(hybrid, renewal.margin, margin),
        np.where(hybrid, np.ones(count), terms.pass_through),
        renewal.floor,
        np.where(hybrid, terms_of(renewal.key)[0], terms.reset_months),
        renewal.days_a_year,
    )
    return [Leg([fixed[schedule.reset == NO_DAY], one_night, floating], repaid, renewal, stepped=stepped)]


def _with_constant_balances(terms: Terms, day: int, months: int) -> Terms:
    """Hold each balance that has no maturity constant until after the projection ends."""
    kept = {"amortisation": BULLET, "core": np.nan, "cpr": 0.0, "instalment_share": np.nan}
    kept["maturity"] = month_ends(day, months + 12)[-1]
    rows = np.flatnonzero(~terms.maturity.given)
    return terms.updated([(rows, kept)]) if len(rows) else terms


def _floating(terms: Terms, schedule: Schedule, periods: Accruals) -> tuple[Accruals, SteppedAccruals | None]:
    """The months that follow a reset, with their caps and floors.

    A periodic cap on the first reset is a fixed bound, since today's coupon is known. On later resets it
    depends on the rate before, so those positions are returned apart, as `SteppedAccruals`.
    """
    coupon, slope, _, floor, cap, *steps = rate_terms(terms).T
    owner, is_set = periods.owner, schedule.reset != NO_DAY
    periods = replace(periods, slope=slope[owner], floor=floor[owner], cap=cap[owner], set_on=schedule.reset)
    periods = periods[is_set]
    owner, first = periods.owner, np.full(len(terms), NEVER)
    np.minimum.at(first, owner, periods.set_on)
    is_first = periods.set_on == first[owner]
    follows = (np.bincount(owner, ~is_first, len(terms)) > 0) & np.isfinite(steps[:2]).any(axis=0)
    stepped = SteppedAccruals(periods[follows[owner]], coupon, np.transpose(steps)) if follows.any() else None
    low, high = (np.clip(coupon + move, floor, cap)[owner] for move in (-steps[3], steps[2]))
    periods = replace(
        periods,
        floor=np.where(is_first, low, periods.floor),
        cap=np.where(is_first, high, periods.cap),
        reads=IN_ADVANCE if terms.reset_months[0] else DAILY,
    )
    return periods[~follows[owner]], stepped


def _is_hybrid(terms: Terms, day: int) -> Mask:
    """The floating rates that are still in a first, fixed period."""
    later = add_months(np.full(len(terms), day), terms.reset_months + 1)
    return terms.floats & (terms.next_reset.day > later)


def _fixed_renewal(terms: Terms, context: PricingContext) -> Renewal:
    """Renew at a fixed rate for the original term, or for a hybrid's fixed period.

    The margin is `new_margin`, or else the coupon's margin over the curve on the start date. Only a deposit
    keeps its floor.
    """
    until = np.where(_is_hybrid(terms, context.day), terms.next_reset.day, terms.maturity.day)
    keys = par_keys(
        terms.replace(maturity=When.dated(np.maximum(until, context.day))), context, terms.curve[0]
    )
    months, basis = terms_of(keys)
    move = _move_since(context.snapshot, context.curve.name, terms.start.day, months / 12)
    own = terms.coupon + move - todays_rates(context, keys)
    floor = np.where(np.isnan(terms.rate_floor) | (terms.size > 0), -np.inf, terms.rate_floor)
    margin = np.where(np.isnan(terms.new_margin), own, terms.new_margin / 100)
    return Renewal(keys, margin, floor=floor, days_a_year=basis)


def _quotes(snapshot: Snapshot, curve: str) -> pd.DataFrame:
    yields = snapshot.fixings[curve].yields
    return yields[to_days(yields.index) <= snapshot.known].dropna(how="all")


def _move_since(snapshot: Snapshot, curve: str, days: Ints, years: Floats) -> Floats:
    """In percent: how far a curve's quote for some terms has moved since each day. 0 before its history."""
    yields = _quotes(snapshot, curve)
    row = to_days(yields.index).searchsorted(days, side="right") - 1
    tenors = np.array(tenor_years(yields.columns))
    rows, place = np.unique(
        np.append(np.where(row < 0, len(yields) - 1, row), len(yields) - 1), return_inverse=True
    )
    quotes = yields.to_numpy()[rows]
    for gapped in np.flatnonzero(np.isnan(quotes).any(axis=1)):
        known = ~np.isnan(quotes[gapped])
        quotes[gapped] = np.interp(tenors, tenors[known], quotes[gapped, known])
    moves, at = quotes[-1] - quotes, np.interp(years, tenors, np.arange(len(tenors)))
    below, above = np.floor(at).astype(np.int64), np.ceil(at).astype(np.int64)
    return moves[place[:-1], below] * (1 - at + below) + moves[place[:-1], above] * (at - below)


def without_margin(terms: Terms, labels: tuple[str, ...], snapshot: Snapshot) -> Mask:
    """The dated fixed-rate accounts that have no `new_margin`, and no start within their curve's history."""
    rows = terms.trait("is_banking") & terms.maturity.given & np.isnan(terms.new_margin)
    rows &= ~terms.floats | (terms.next_reset.day > snapshot.day + 31 * (terms.reset_months + 1))
    first = np.full(len(labels) + 1, NEVER)
    for code in codes_in_use(terms.curve[rows]):
        first[code] = to_days(_quotes(snapshot, labels[code]).index)[0]
    return rows & (terms.start.day < first[terms.curve])

"""Prices of futures. They are settled daily, so each is worth nothing until the market moves."""

from dataclasses import dataclass, replace

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.curve import Curve
from risk.pricing.engines.hull_white import MEAN_REVERSION, calibrated_volatility, decay
from risk.pricing.flows import Flows, Payoff, PricedBatch, PricingContext
from risk.pricing.futures.baskets import Basket
from risk.pricing.futures.contracts import CONTRACTS, PERIODS, Contract
from risk.pricing.futures.conversion import payments_after
from risk.pricing.terms import Changes, Terms, cases

_MOST_STEPS = 50


@dataclass(frozen=True)
class FuturesPayoff(Payoff):
    """Positions in futures. A contract's price comes from the least of its numerators over its denominator.

    A bond future has a numerator for each deliverable bond, and a rate future has one. The sums are, in
    order: 1 of cash, which carries the FX rate; each contract's denominator; and the numerators, where those
    of a contract begin at its `first`. Positions in the same `contract` share its sums.
    """

    contract: Ints
    first: Ints
    size: Floats
    settled: Floats

    def ratios(self, sums: Floats) -> Floats:
        """Position x scenario: the least numerator over the denominator."""
        numerators = len(self.first) + 1
        return (np.minimum.reduceat(sums[numerators:], self.first) / sums[1:numerators])[self.contract]

    def prices(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """Position x scenario. A bond future's price is the ratio itself."""
        return self.ratios(sums)

    def value(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """The gain since the last settlement."""
        return (self.prices(sums, vol_shocks) - self.settled[:, None]) * self.size[:, None] * sums[0]


@dataclass(frozen=True)
class RateFuturesPayoff(FuturesPayoff):
    """Rate futures, whose ratio is the growth of 1 over the reference period.

    `convexity` is added to the log of that growth. It is stated at today's `vol`, and scales with the square
    of volatility. `par` is the price at a rate of zero, and `slope` turns growth into points of price. All
    these fields are columns by position.
    """

    par: Floats
    slope: Floats
    averaged: Mask
    convexity: Floats
    vol: Floats

    def prices(self, sums: Floats, vol_shocks: Floats | None) -> Floats:
        """100 less the expected rate, compounded or averaged."""
        scale = 1.0 if vol_shocks is None else np.maximum(1 + vol_shocks / np.maximum(self.vol, 1), 0) ** 2
        log_growth = np.log(self.ratios(sums)) + self.convexity * scale
        return self.par - self.slope * np.where(self.averaged, log_growth, np.expm1(log_growth))


def convexity(start: Floats, end: Floats, sigma: Floats, averaged: Mask) -> Floats:
    """What daily settlement adds to the log growth over a period, in years from today, under Hull-White.

    Let X be the integral of the short rate over the period, and V(t) the variance of its integral up to t.
    The mean of X under the risk-neutral measure is the curve's log growth plus (V(end) - V(start)) / 2. An
    averaged contract pays X, and a compounded one exp(X), which adds half of the variance of X.
    """
    reversion, period = MEAN_REVERSION, end - start

    def variance(years: Floats) -> Floats:
        return (years - 2 * decay(reversion, years) + decay(2 * reversion, years)) / reversion**2

    own = decay(reversion, period) ** 2 * decay(2 * reversion, start) + variance(period)
    return sigma**2 / 2 * (variance(end) - variance(start) + np.where(averaged, 0, own))


def option_years(start: Ints, end: Ints, day: int) -> tuple[Floats, Floats]:
    """The expiry and the tenor of the option whose volatility stands for a reference period's."""
    return np.maximum((start + end) / 2 - day, 1) / 365, (end - start) / 365


def value_rate_futures(terms: Terms, context: PricingContext) -> PricedBatch:
    """100 less the period's forward rate, its convexity and the spread that any price implies."""
    context.check_maturity(terms, terms.start.day, terms.maturity.day)
    live = np.flatnonzero(terms.maturity.day > context.since)
    if not len(live):
        return PricedBatch([], {}, np.ones(len(terms), dtype=bool))
    contracts = terms[live]
    start, end, averaged = contracts.start.day, contracts.maturity.day, PERIODS[contracts.contract] == 1
    each = np.arange(len(live))
    numerator, denominator = (
        context.payments(each, days).worth(context.compounding(days, contracts.row)) for days in (start, end)
    )
    expiry, tenor = option_years(start, end, context.day)
    vol = np.nan_to_num(context.snapshot.atm_volatility(context.curve.name, expiry, tenor))
    sigma = calibrated_volatility(context.curve, MEAN_REVERSION, expiry, tenor, vol / 1e4)
    begins, ends = (np.maximum(days - context.day, 0) / 365 for days in (start, end))
    shape = (
        np.full(len(live), 100.0),
        36000 / (end - start),
        averaged,
        convexity(begins, ends, sigma, averaged),
        vol,
    )
    inputs, fields = _payoff_inputs(contracts, context, live, each, each, numerator, denominator)
    payoff = RateFuturesPayoff(*fields, *(column[:, None] for column in shape))
    spread = np.where(
        _is_marked(contracts, context), 100 * (_prices(payoff, inputs) - contracts.price), contracts.spread
    )
    payoff = replace(payoff, par=100 - np.nan_to_num(spread)[:, None] / 100)
    return _batch(terms, context, payoff, inputs, {"spread": spread})


class Delivery:
    """A basket's forward clean prices over its conversion factors, as sums of discounted payments."""

    def __init__(self, basket: Basket, contract: Contract, delivery: int, curve: Curve) -> None:
        self.day = max(delivery, curve.day)
        self._factors, self._due = basket.factors, payments_after(basket.bonds, contract, self.day)
        self._discount = curve.discount(np.append(self._due.day, self.day))
        self._years = (self._due.day - self.day) / 365

    def payments(self, spread: float) -> tuple[Ints, Ints, Floats]:
        """The bond, day and present value of each payment, and then of the accrued interest that is paid."""
        due, count = self._due, len(self._factors)
        values = due.amount * self._discount[:-1] * np.exp(-spread / 1e4 * self._years)
        bond = np.append(due.bond, np.arange(count))
        values = np.append(values, -due.accrued * self._discount[-1]) / self._factors[bond]
        return bond, np.append(due.day, np.full(count, self.day)), values

    def prices(self, spread: float) -> Floats:
        """The futures price that each bond implies, at a spread in bp over the curve after delivery."""
        bond, _, values = self.payments(spread)
        return np.bincount(bond, values) / self._discount[-1]

    def implied_spread(self, price: float) -> float:
        """The spread in bp at which the cheapest bond gives a futures price.

        Each bond has its own spread at which it gives that price, and the answer is the least of them.
        Newton's method finds them all together.
        """
        due, spreads = self._due, np.zeros(len(self._factors))
        forward = due.amount * self._discount[:-1] / self._discount[-1]
        invoice = price * self._factors + due.accrued
        for _ in range(_MOST_STEPS):
            values = forward * np.exp(-spreads[due.bond] * self._years)
            dirty = np.bincount(due.bond, values)
            step = np.log(dirty / invoice) * dirty / np.bincount(due.bond, values * self._years)
            spreads += step
            if np.abs(step).max() < 1e-14:
                break
        return 1e4 * float(spreads.min())


def value_bond_futures(terms: Terms, context: PricingContext) -> PricedBatch:
    """The least forward clean price over conversion factor in the basket, at the spread of any price."""
    live = np.flatnonzero(terms.expiry.day > context.since)
    if not len(live):
        return PricedBatch([], {}, np.ones(len(terms), dtype=bool))
    contracts = terms[live]
    marks = np.where(_is_marked(contracts, context), contracts.price, np.nan)
    baskets = np.fromiter(map(id, contracts.deliverables), dtype=np.int64, count=len(contracts))
    contract, example = cases(
        *(
            np.unique(x, return_inverse=True)[1]
            for x in (baskets, contracts.expiry.day, marks, contracts.spread)
        )
    )
    spreads, parts, first = contracts.spread[example], [], [0]
    for place, row in enumerate(example):
        basket, day = contracts.deliverables[row], int(contracts.expiry.day[row])
        bonds = contracts[np.full(len(basket.factors), row)]
        context.check_maturity(bonds, np.array(max(day, context.day)), basket.bonds.maturity)
        delivery = Delivery(basket, CONTRACTS[contracts.contract[row]], day, context.curve)
        if not np.isnan(marks[row]):
            spreads[place] = delivery.implied_spread(marks[row])
        bond, days, values = delivery.payments(np.nan_to_num(spreads[place]))
        parts.append((bond + first[-1], days, values))
        first.append(first[-1] + len(basket.factors))
    bond, days, values = map(np.concatenate, zip(*parts, strict=True))
    numerator = Flows(bond, values, days, context.currency, context.curve.name)
    denominator = context.payments(
        np.arange(len(example)), np.maximum(contracts.expiry.day[example], context.day)
    )
    of_bond = np.repeat(np.arange(len(example)), np.diff(first))
    inputs, fields = _payoff_inputs(contracts, context, live, contract, of_bond, numerator, denominator)
    return _batch(terms, context, FuturesPayoff(*fields), inputs, {"spread": spreads[contract]})


def _is_marked(terms: Terms, context: PricingContext) -> Mask:
    return (terms.price > 0) & (context.since == context.day)


def _payoff_inputs(
    contracts: Terms,
    context: PricingContext,
    live: Ints,
    contract: Ints,
    of_numerator: Ints,
    numerator: Flows,
    denominator: Flows,
) -> tuple[list[Flows], tuple[Ints, Ints, Ints, Ints, Floats, Floats]]:
    """The flows and the fields of a `FuturesPayoff`. A contract's sums belong to its first position."""
    holder = live[np.unique(contract, return_index=True)[1]]
    inputs = [
        context.cash(np.ones(1)),
        denominator.into(denominator.owner + 1),
        numerator.into(numerator.owner + 1 + len(holder)),
    ]
    sum_owner = np.concatenate([live[:1], holder, holder[of_numerator]])
    first = np.searchsorted(of_numerator, np.arange(len(holder)))
    settled = np.where(np.isnan(contracts.settled), contracts.price, contracts.settled)
    return inputs, (live, sum_owner, contract, first, contracts.size * contracts.point_value, settled)


def _prices(payoff: FuturesPayoff, inputs: list[Flows]) -> Floats:
    sums = np.sum([flows.totals(len(payoff.sum_owner)) for flows in inputs], axis=0)
    return payoff.prices(sums[:, None], None)[:, 0]


def _batch(
    terms: Terms, context: PricingContext, payoff: FuturesPayoff, inputs: list[Flows], found: Changes
) -> PricedBatch:
    """The batch of some futures. `found` has the resolved terms of the live positions.

    A quoted price has by now been turned into a spread, so `price` is cleared and the level is kept as
    `settled`.
    """
    resolved = {name: np.full(len(terms), np.nan) for name in (*found, "settled", "price")}
    for name, values in (found | {"settled": _prices(payoff, inputs)}).items():
        resolved[name][payoff.owner] = values
    price = resolved["settled"]
    if context.since == context.day:
        payoff = replace(payoff, settled=price[payoff.owner])
    return PricedBatch([], resolved, np.isnan(price), payoff, inputs, clean_price=price)

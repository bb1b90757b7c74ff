"""Revalues fixed flows on another day's market, without building their schedules again.

A known amount is worth its size times D(pay), an FX rate and exp(-spread x time), where D is the discount
factor. A compounded overnight coupon has the further factor G(start) / G(end). G equals D for a future day,
and for a past day it is the growth since then at the overnight rate. So a flow's value on another day is
today's value times the ratios of those factors between the two days. The ratios of D and G are looked up in
tables by date, which makes this about five times faster than valuing the positions again.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.market.curve import Curve
from risk.market.risk_factors import FX, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.flows import Flows
from risk.pricing.terms import Terms


@dataclass(frozen=True)
class FixedFlows:
    """The `flows` that are paid after `since`, valued on `snapshot` in the reporting currency.

    `held` marks the positions that they cover. The other positions must be valued in the usual way.
    """

    flows: list[Flows]
    held: Mask
    terms: Terms
    snapshot: Snapshot
    since: int

    @cached_property
    def values(self) -> Floats:
        """The value of each position, or 0 if it is not `held`."""
        return sum((flows.totals(len(self.held)) for flows in self.flows), np.zeros(len(self.held)))

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and the last of the flows' dates."""
        dates = [days for part in self.flows for days in (part.pay, part.start, part.end) if days is not None]
        return min(int(days.min()) for days in dates), max(int(days.max()) for days in dates)

    def on(self, terms: Terms, snapshot: Snapshot, since: int) -> "FixedFlows":
        """Revalue the flows on the same day or a later one, at the sizes and spreads of `terms`.

        A flow that has been paid stays in the arrays with a value of 0. So do the flows of a position that
        this shortcut cannot value, such as one in distress, which drops out of `held`.
        """
        was, now = (np.where(t.trait("is_security"), np.nan_to_num(t.spread), 0) for t in (self.terms, terms))
        held = self.held & (np.maximum(was, now) < DISTRESSED_SPREAD) & ~amortises(terms)
        if since != self.since:
            held &= ~(terms.ex_dividend_days > 0)  # who gets the next coupon depends on that day
        scale = np.divide(
            terms.size, self.terms.size, np.zeros(len(held)), where=held & (self.terms.size != 0)
        )
        moved = []
        for flows in self.flows:
            factor = self._discounting(flows, snapshot, since)
            if not (scale == 1).all():
                factor *= scale[flows.owner]
            if was.any() or now.any():
                logs = was[flows.owner] * np.maximum(flows.pay - self.snapshot.day, 0)
                logs -= now[flows.owner] * np.maximum(flows.pay - snapshot.day, 0)
                factor *= np.exp(logs / 365e4)
            moved.append(flows.worth(np.multiply(factor, flows.value, out=factor)))
        return FixedFlows(moved, held, terms, snapshot, since)

    def _discounting(self, flows: Flows, later: Snapshot, since: int) -> Floats:
        """The factor by which the later curve and FX rate change each flow's value."""
        first, last = self.span
        fx = RiskFactor(FX, flows.currency).label
        curves = (each.curves[flows.curve].extended(flows.extrapolation) for each in (later, self.snapshot))
        now, was = (_discounts(curve, first, last) for curve in curves)
        paid = now / was * (later.levels.get(fx, 1.0) / self.snapshot.levels.get(fx, 1.0))
        paid[: max(since - first + 1, 0)] = 0
        factor = paid[flows.pay - first]
        if flows.start is not None:
            grown, begins = now / was, int(flows.start.min())
            if len(past := np.arange(begins, min(later.day, last + 1))):
                growth = [_growth(market, flows.curve, past) for market in (later, self.snapshot)]
                grown[past - first] = growth[0] / growth[1]
            factor *= grown[flows.start - first] / grown[flows.end - first]
        return factor


@lru_cache(8)
def _discounts(curve: Curve, first: int, last: int) -> Floats:
    """Discount factors for each day of a range. They are cached, since a day's P&L reads each curve often."""
    return curve.discount(np.arange(first, last + 1))


def _growth(market: Snapshot, curve: str, days: Ints) -> Floats:
    """G: discount factors, and for past days the growth since then at the overnight rate."""
    factors = market.curves[curve].discount(days)
    if (past := days < market.day).any():
        factors[past] = market.fixings[curve].growth(days[past], market.day, market.known)[0]
    return factors


def amortises(terms: Terms) -> Mask:
    """The bonds and swaps whose notional steps down on a schedule."""
    return (terms.amortisation > 0) | ~np.isnan(terms.schedule_base)

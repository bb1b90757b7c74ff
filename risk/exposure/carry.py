"""What a book earns as time passes and no quote moves."""

from dataclasses import dataclass, fields, replace

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.market.curve import Curve
from risk.market.snapshot import Snapshot
from risk.pricing import Pricer


@dataclass(frozen=True, eq=False)
class _SameYields(Curve):
    """A later day's curve on which each date keeps the zero rate that it had on `origin`."""

    origin: Curve

    def log_discount(self, ahead: Ints | Floats) -> Floats:
        then = ahead + (self.day - self.origin.day)
        return self.origin.log_discount(then) * ahead / np.maximum(then, 1)

    def extended(self, extrapolation: str) -> Curve:
        return replace(self, origin=self.origin.extended(extrapolation)) if extrapolation else self


def horizon_end(day: int, horizon: int) -> int:
    """The day number `horizon` weekdays after `day`."""
    return int(np.busday_offset(np.datetime64(day, "D"), horizon, roll="backward").astype(np.int64))


def after_horizon(pricer: Pricer, horizon: int) -> Pricer:
    """The book `horizon` weekdays later at today's quotes. The gain in value is carry and roll-down."""
    return pricer.aged(pricer.snapshot.rolled(horizon_end(pricer.snapshot.day, horizon)))


def carry_and_roll(pricer: Pricer, aged: Pricer) -> tuple[Floats, Floats]:
    """By position, the change in value from `pricer` to `aged`, with payments, in two parts.

    Carry is earned while each flow keeps its own yield, and includes options' time decay. Roll-down
    is the rest: flows take the yields of the shorter maturities that they now have.
    """
    carried = pricer.aged(_at_same_yields(pricer.snapshot, aged.snapshot)).values
    return carried - pricer.values, aged.values - carried


def _at_same_yields(before: Snapshot, after: Snapshot) -> Snapshot:
    """The later snapshot, with curves on which each date keeps its zero rate from the earlier one."""
    curves = dict(after.curves)
    for name, curve in curves.items():
        same = {field.name: getattr(curve, field.name) for field in fields(Curve)}
        curves[name] = _SameYields(**same, origin=before.curves[name])
    return replace(after, curves=curves)

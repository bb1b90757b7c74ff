"""A holding counts towards an instrument only if all their terms agree, schedules included."""

import pandas as pd
import pytest

import risk
from risk.pricing import pricer_for

BOND = {"type": "bond", "coupon": 5, "maturity": "2036-06-15"}
SWAP = {"type": "swap", "coupon": 4, "start": "2027-06-15", "maturity": "2032-06-15", "side": "receive"}


@pytest.mark.parametrize(
    ("terms", "column", "held", "other"),
    [
        (BOND, "call_schedule", "2029-06-15 103; 2030-06-15 101", "2029-06-15 103; 2031-06-15 100"),
        (BOND, "put_schedule", "2029-06-15 100", "2029-06-15 99"),
        (BOND, "coupon_schedule", "2029-06-15 6", "2029-06-15 7"),
        (SWAP, "notional_schedule", "2029-06-15 600000", "2029-06-15 300000"),
    ],
)
def test_positions_that_differ_only_in_a_schedule_are_different_instruments(terms, column, held, other):
    def positions(*schedules):
        rows = pd.DataFrame([terms | {"notional": 1e6, column: each} for each in schedules])
        return pricer_for(risk.Book(rows), risk.sample()[1]).positions

    assert positions(held, held).holdings_of(positions(held, other)).tolist() == [2e6, 0]

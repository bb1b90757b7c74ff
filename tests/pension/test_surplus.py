"""Surplus at risk, against closed forms on the simulated paths."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import risk
from tests.pension.helpers import (
    NOMINAL,
    TENORS,
    TODAY,
    book,
    cash,
    due,
    flat_market,
    flow,
    random_fund,
    strip,
    worth,
)

MARKET, PATHS = flat_market(), 1024
END = TODAY + pd.offsets.BDay(261)
YEARS = (END - TODAY).days / 365


def test_a_matched_fund_has_no_surplus_at_risk():
    whole = random_fund(0)
    owed = whole.select((whole.positions["type"] == "cashflow").to_numpy())
    found = risk.surplus_at_risk(owed - owed, MARKET, paths=PATHS)
    assert (found.at_risk, found.es, found.deficit_probability) == (0, 0, 0)
    assert found.outcomes["ratio"].to_numpy() == pytest.approx(1, abs=1e-9)
    assert found.outcomes["liabilities"].std() > 0.03 * found.outcomes["liabilities"].mean()
    assert found.plot().data


def test_each_path_agrees_with_a_ledger_of_discounted_payments():
    soon = flow(-8e6, 0) | {"maturity": TODAY + pd.Timedelta(days=100)}
    fund = book(soon, flow(-1e8, 21), strip(3e7, 6), cash(3e7), cash(-5e6))
    found = risk.surplus_at_risk(fund, MARKET, paths=PATHS, seed=3, contributions=2e6, cash_return=3.0)
    moves = risk.var.simulated_scenarios(fund, MARKET, 261, paths=PATHS, seed=3)

    def then(amount, years):
        """Log discount factors are straight between the pillars."""
        pillars = np.array([((END + pd.DateOffset(years=int(tenor[:-1]))) - END).days for tenor in TENORS])
        logs = -(NOMINAL + moves[[f"GOV:{tenor}" for tenor in TENORS]].to_numpy() / 1e4) * pillars / 365
        return amount * np.exp([np.interp((due(years) - END).days, pillars, row) for row in logs])

    liabilities, assets = then(1e8, 21), then(3e7, 6) + 2.5e7 * 1.03**YEARS - 8e6 + 2e6
    assert found.benefits == pytest.approx(8e6)
    assert found.outcomes["liabilities"].to_numpy() == pytest.approx(liabilities, rel=1e-7)
    assert found.outcomes["assets"].to_numpy() == pytest.approx(assets, rel=1e-7)
    today = worth(3e7, 6) + 2.5e7 - worth(1e8, 21) - 8e6 * np.exp(-NOMINAL * 100 / 365)
    worst = np.quantile(assets - liabilities - 2e6, 0.05, method="hazen")
    assert found.at_risk == pytest.approx(today - worst, rel=1e-6)
    assert found.ratio_at_risk == pytest.approx(np.quantile(assets / liabilities, 0.05, method="hazen"))
    assert found.deficit_probability == (assets < liabilities).mean()


def test_with_no_interest_it_is_the_value_at_risk_of_the_same_book():
    fund = random_fund(1)
    found = risk.surplus_at_risk(fund, MARKET, 0.99, paths=PATHS, cash_return=0.0)
    assert found.at_risk == risk.value_at_risk(fund, MARKET, 0.99, 261, paths=PATHS).var


def test_cash_and_shares_earn_the_short_rate_and_repo_pays_it():
    shares = {"type": "equity", "ticker": "ACME", "quantity": 5.0, "currency": "USD"}
    fund = book(flow(-100, 10), strip(100, 10), cash(-300), cash(100, currency="EUR"), shares)
    found = risk.surplus_at_risk(fund, MARKET, paths=PATHS, equity_premium=3)
    expected = -300 * (1.04**YEARS - 1) + 120 * (1.025**YEARS - 1) + 500 * (1.07**YEARS - 1)
    assert found.carry == pytest.approx(expected)


def test_a_liability_with_coupons_leaves_only_what_is_unpaid():
    annuity = strip(-100, 10, liability="Annuity") | {"coupon": 6.0, "frequency": 4}
    found = risk.surplus_at_risk(book(annuity, cash(120)), MARKET, horizon=200, paths=PATHS)
    assert found.benefits == pytest.approx(4.5)


@pytest.mark.parametrize("method", ["monte-carlo", "delta-gamma"])
def test_contributions_add_up_and_any_executor_gives_the_same(method):
    fund = random_fund(2)
    found = risk.surplus_at_risk(fund, MARKET, method=method, paths=PATHS)
    assert found.by_factor.sum() == pytest.approx(found.at_risk)
    assert found.by("type").sum().tolist() == pytest.approx([found.at_risk, found.es])
    with ThreadPoolExecutor(2) as pool:
        again = risk.surplus_at_risk(fund, MARKET, method=method, paths=PATHS, executor=pool)
    pd.testing.assert_frame_equal(found.outcomes, again.outcomes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"horizon": 10}, "from 21"),
        ({"horizon": 600}, "no liability is left"),
        ({"confidence": 95}, "fraction"),
    ],
)
def test_a_horizon_or_confidence_with_no_answer_is_refused(options, cause):
    with pytest.raises(risk.InputError, match=cause):
        risk.surplus_at_risk(book(flow(-100, 2), cash(90)), MARKET, paths=PATHS, **options)


def test_too_many_paths_are_refused():
    with pytest.raises(risk.InputError, match="limit of 10,000,000 paths"):
        risk.surplus_at_risk(book(flow(-1e6, 10)), flat_market(), paths=10_000_001)

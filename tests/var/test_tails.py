"""The calibration of tails to a book's own past."""

import numpy as np
import pytest
from scipy import signal, stats

import risk
from benchmarks.studies import model_forecasts
from risk.factors.covariance import CURRENT, Forecast
from risk.factors.forecast import THROUGH_THE_CYCLE
from risk.var.tails import book_tail, standardise
from tests.var.helpers import COVARIANCE, TENORS, book_of, curve_moves, market_of, stock, yields_from

TEN_YEAR = np.eye(8)[5]


def tail_of(moves, exposure=TEN_YEAR, horizon=1, model=THROUGH_THE_CYCLE):
    return book_tail(Forecast.of(market_of(yields_from(moves)), TENORS, horizon, model), exposure)


def test_normal_history_gives_nearly_normal_var():
    tail = tail_of(curve_moves(4000))
    assert tail.var(0.99) == pytest.approx(stats.norm.ppf(0.99) * np.sqrt(COVARIANCE[5, 5]), rel=0.07)


def test_skewed_history_gives_each_side_its_own_tail():
    jumps = stats.gamma(1.5, loc=-1.5 * 4, scale=4)
    tail = tail_of(np.outer(jumps.rvs(4000, random_state=0), np.ones(8)))
    assert tail.at(stats.t.ppf(0.99, 5) * np.sqrt(0.6)) == pytest.approx(jumps.ppf(0.99), rel=0.12)
    assert tail.var(0.99) < 0.45 * jumps.ppf(0.99)


def test_one_sided_moves_widen_that_side_at_once():
    moves = curve_moves()
    moves[-100:] = np.abs(moves[-100:])
    rising, falling = (tail_of(moves, side * TEN_YEAR, model=CURRENT).var(0.99) for side in (-1, 1))
    assert rising > 1.3 * falling


@pytest.mark.parametrize("rho", [-0.4, 0.3])
def test_ten_days_beat_the_square_root_rule_under_serial_correlation(rho):
    histories = [signal.lfilter([1], [1, -rho], curve_moves(4000, seed), axis=0) for seed in range(5)]
    ratio = 1 + 2 * sum((1 - k / 10) * rho**k for k in range(1, 10))
    truth = stats.norm.ppf(0.99) * np.sqrt(10 * ratio * COVARIANCE[5, 5] / (1 - rho**2))
    ten, one = (np.mean([tail_of(moves, horizon=h).var(0.99) for moves in histories]) for h in (10, 1))
    assert abs(ten - truth) < abs(np.sqrt(10) * one - truth) / 2


@pytest.mark.parametrize("horizon", [1, 10])
def test_no_forecast_moves_when_later_data_changes(horizon):
    pnl = curve_moves()[:, 0]
    changed = np.concatenate([pnl[:900], 7 * pnl[900:] + 3])
    for before, after in zip(*(standardise(p, CURRENT, horizon) for p in (pnl, changed)), strict=True):
        np.testing.assert_array_equal(before[..., :900], after[..., :900])
        assert not np.array_equal(before[..., 900], after[..., 900])


@pytest.mark.parametrize("horizon", [1, 10])
def test_the_model_benchmarks_shortcut_is_the_monte_carlo_figure(horizon):
    yields = yields_from(curve_moves(4600))
    returns = stats.t.rvs(4, size=len(yields), random_state=3) * (1.2 + np.sin(np.arange(len(yields)) / 90))
    marks = model_forecasts.event_marks(yields["1Y"], "USD")
    returns *= 1 + marks[:, 0]
    prices = (100 * np.cumprod(1 + returns / 100) + 0 * yields[["1Y"]].T).T.set_axis(["S"], axis=1)
    shortcut, market = (
        model_forecasts.default(returns[1:], horizon, marks=marks[1:]),
        market_of(yields, prices),
    )
    for row in (540, 1840, 2620, 4560):  # days of a fresh fit, with no holiday in the horizon
        day = yields.index[row + 1]
        for side, sign in enumerate((1, -1)):
            book = book_of(stock("S", sign * 100 / prices.loc[day, "S"]))
            var99, _, _, es975 = shortcut[side, :, row - model_forecasts.START]
            results = [
                risk.value_at_risk(book, market.at(day), c, horizon, paths=8000) for c in (0.99, 0.975)
            ]
            assert (results[0].var, results[1].es) == pytest.approx((var99, es975), rel=0.005)


def test_treasury_bills_in_2022_are_not_breached_on_one_side_only(treasury):
    pnl = -treasury.changes()["1M"].dropna().loc["2012":"2022"]
    var99 = model_forecasts.default(pnl.to_numpy())[:, 0, :-1]
    outcomes = pnl.iloc[model_forecasts.START + 1 :]
    long, short = ((-sign * outcomes > var)["2022":].sum() for sign, var in zip((1, -1), var99, strict=True))
    assert long <= 6
    assert short >= 1

import numpy as np
import pandas as pd
import pytest

import risk
from risk.var import backtest_series
from tests.cli.helpers import run

DATES = pd.bdate_range("2023-01-02", periods=300)
PNL = pd.Series(np.random.default_rng(0).normal(size=300), DATES)
VAR = pd.Series(2.0, DATES)


def test_series_are_matched_by_date_and_the_rest_is_counted():
    result = backtest_series(PNL.iloc[::-1], VAR.iloc[10:])
    assert result.days["breach"].equals((PNL.iloc[10:] < -2).rename_axis("date"))
    assert list(result.left_out.index) == list(DATES[:10])
    assert "10 more could not be scored" in repr(result)


def test_a_loss_equal_to_var_is_no_breach():
    assert backtest_series([-2.0, -2.01], [2, 2]).days["breach"].tolist() == [False, True]


def test_quantile_loss_is_the_pinball_loss():
    from sklearn.metrics import mean_pinball_loss

    assert backtest_series(PNL, VAR).quantile_loss == pytest.approx(mean_pinball_loss(PNL, -VAR, alpha=0.01))


def test_a_file_a_table_and_the_command_agree(tmp_path):
    table = pd.DataFrame({"Date": DATES, "P&L": PNL, "VaR 99%": VAR, "ES": 2.5, "RTPL": 0.98 * PNL})
    table.to_csv(path := tmp_path / "own.csv", index=False)
    expected = backtest_series(PNL, VAR, VAR + 0.5, theoretical=0.98 * PNL).tests["statistic"]
    for given in (path, table.reset_index(drop=True), table.set_index("Date")):
        pd.testing.assert_series_equal(backtest_series(given).tests["statistic"], expected)
    printed = run("backtest", "--series", path, "--json").json
    assert printed["tests"]["Kupiec"]["statistic"] == pytest.approx(expected["Kupiec"])
    assert printed["attribution"]["zone"] == "green"
    assert run("backtest", "--series", path, "--start", "2023-06-01").code == 2


def test_a_heading_that_states_a_confidence_is_used_only_at_that_confidence():
    table = pd.DataFrame({"Daily P&L (USD)": PNL, "1-day VaR 99%": 2.3, "VaR_97.5": 2.0, "ES 97.5%": 2.4})
    high, low = backtest_series(table), backtest_series(table, confidence=0.975)
    assert high.days.iloc[0].drop(["pnl", "breach"]).to_dict() == {"var": 2.3}
    assert "ES is tested only with the VaR of its own confidence" in str(high)
    assert low.days.iloc[0].drop(["pnl", "breach"]).to_dict() == {"var": 2.0, "es": 2.4}
    with pytest.raises(risk.InputError, match=r"test is at 99%.*confidence=0\.95"):
        backtest_series(pd.DataFrame({"pnl": PNL, "VaR (0.95)": VAR}))


def test_overlapping_rows_are_thinned_for_the_tests():
    assert backtest_series(PNL, VAR, horizon=10).traffic_light.days == 30
    assert backtest_series(PNL[::10], VAR[::10], horizon=10).traffic_light.days == 30
    assert backtest_series(PNL[::10], VAR[::10]).horizon == 10


@pytest.mark.parametrize("days", [1, 2, 13, 250])
def test_no_breaches_or_few_days_give_figures_and_plain_verdicts(days):
    result = backtest_series(PNL[:days].abs(), VAR[:days], VAR[:days] + 1)
    tests = result.tests
    assert np.isfinite(tests[["statistic", "p_value"]].to_numpy()).all()
    assert tests.loc["Traffic light", "verdict"] == ("green" if days == 250 else "too short")
    assert tests.loc["Time between failures", "verdict"] == "no breaches"
    assert tests.loc["Kupiec", "verdict"] == ("reject" if days == 250 else "too short")
    assert ("VaR is too high" in tests.loc["Kupiec", "detail"]) == (days == 250)
    for chart in (result.plot(), result.plot_zones(), result.plot_breaches(), result.plot_comparison()):
        assert chart.data


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PNL, -VAR), "positive loss"),
        ((PNL, VAR, VAR - 1), "same confidence"),
        ((PNL, [1.0, 2.0]), "as many"),
        ((PNL[:5], VAR[5:]), "same dates"),
        ((pd.concat([PNL, PNL]), VAR), "repeats"),
        ((PNL, VAR.reset_index(drop=True)), "indexed by date"),
        ((["a"], [1]), "numbers"),
        (([np.inf], [1]), "finite"),
        (([], []), "No day"),
        ((PNL,), "var is missing"),
        ((pd.DataFrame({"P&L (EUR)": PNL, "VaR (USD)": VAR}),), "different currencies"),
        ((np.zeros(200_001), np.ones(200_001)), "limit of 200,000 dates"),
        ((PNL.to_frame("gain"),), "no columns for pnl"),
    ],
)
def test_bad_series_are_refused(arguments, message):
    with pytest.raises(risk.InputError, match=message):
        backtest_series(*arguments)

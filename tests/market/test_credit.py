"""Which driver serves a credit class, and the spreads that funds' prices imply."""

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks.studies.credit_defaults import load, measure
from risk.core.bundled import profile
from risk.market.credit import GRADE_OF, CreditMarket
from risk.market.credit.names import read_name
from tests.var.helpers import curve_moves, market_of, yields_from

YIELDS = yields_from(curve_moves(1500))


def credit_at(**levels):
    spreads = pd.DataFrame(levels, YIELDS.index[-5:])
    return CreditMarket.of(market_of(YIELDS, spreads=spreads).snapshot())


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("BAMLC0A0CM", ("IG", "USD", "", "")),
        ("bamlh0a0hym2", ("HY", "USD", "", "")),
        ("BAMLC0A4CBBB", ("IG", "USD", "BBB", "")),
        ("BAA10Y", ("IG", "USD", "BBB", "")),
        ("LF98OAS Index", ("HY", "USD", "", "")),
        ("ig_oas_bp", ("IG", "", "", "")),
        ("US High Yield OAS", ("HY", "USD", "", "")),
        ("U.S. Corporate (%)", ("IG", "USD", "", "")),
        ("Non-Investment Grade", ("HY", "", "", "")),
        ("ICE BofA Single-B US High Yield Index Option-Adjusted Spread", ("HY", "USD", "B", "")),
        ("Euro High Yield", ("HY", "EUR", "", "")),
        ("SEK IG", ("IG", "SEK", "", "")),
        ("BBB Financials", ("IG", "", "BBB", "financial")),
        ("EMBI Global", ("emerging", "", "", "")),
        ("Agency MBS OAS", ("mortgage", "", "", "")),
        ("10Y swap spread", ("swap", "", "", "")),
    ],
)
def test_a_series_is_known_by_its_name(name, meaning):
    assert read_name(name)[:4] == meaning


@pytest.mark.parametrize(
    "name",
    [
        "Ford BB",
        "HY-IG",
        "BBB minus A",
        "Bank of America",
        "T10Y2Y",
        "spread",
        "IG 5bp",
        "BAMLH0A0HYM2-BAMLC0A0CM",
        "BAMLC0A0CMEY",
        "US Corporate Effective Yield",
    ],
)
def test_other_series_are_no_classes(name):
    assert read_name(name) is None


def test_the_nearest_history_serves():
    credit = credit_at(BAMLC0A0CM=90.0, BBB=120.0, BAA10Y=170.0, **{"EUR IG": 100.0})
    assert credit.driver("IG", rating="BBB").label == "spread:BBB"
    assert credit.driver("IG", rating="A").label == "spread:BAMLC0A0CM"
    assert credit.driver("IG", "EUR", "BBB").label == "spread:EUR IG"
    assert (credit.driver("HY").label, credit.driver("HY").source) == ("spread:HY", "defaults")
    assert credit_at(BAA10Y=170.0).driver("IG", rating="AA").label == "spread:BAA10Y"


@pytest.mark.parametrize("name", ["IG", "US High Yield OAS", "BAMLC0A0CM"])
def test_percent_and_bp_are_the_same(name):
    level = 310.0 if "Yield" in name else 85.0
    for written in (level, level / 100):
        (driver,) = credit_at(**{name: written}).histories.values()
        assert driver.level == pytest.approx(level)


def test_a_grade_is_judged_against_the_market_of_the_day():
    crisis, calm = credit_at(IG=600.0), credit_at(IG=80.0)
    assert [GRADE_OF[each.implied_ratings([500.0])[0]] for each in (crisis, calm)] == ["IG", "HY"]
    assert crisis.level("HY") / calm.level("HY") == pytest.approx(600 / 80)


def fund_prices(spread, noise=0.0):
    """A fund with LQD's duration, whose price holds `noise` bp of spread that is gone the next day."""
    rate = 100 * (0.8 * YIELDS["10Y"] + 0.2 * YIELDS["20Y"])
    carry = ((rate.shift() + 120) * YIELDS.index.to_series().diff().dt.days / 365).fillna(0).cumsum()
    premium = noise * np.random.default_rng(8).normal(size=len(rate))
    return (100 * np.exp((carry - 8.2 * (rate + spread + premium)) / 1e4)).to_frame("LQD")


SPREAD = 130 * np.exp(0.02 * np.random.default_rng(11).normal(size=len(YIELDS)).cumsum())


def test_a_funds_noise_does_not_reach_its_implied_spread():
    truth = pd.Series(SPREAD, YIELDS.index).iloc[300:]
    daily = []
    for noise in (0, 4):
        implied = market_of(YIELDS, fund_prices(SPREAD, noise)).levels()["spread:IG from LQD"].iloc[300:]
        assert implied.diff(21).corr(truth.diff(21)) > 0.9
        assert implied.diff(21).std() == pytest.approx(truth.diff(21).std(), rel=0.12)
        daily.append(implied.diff().std() / truth.diff(21).std())
    assert daily == pytest.approx([1.45 / 10.7] * 2, rel=0.15)  # the index's own day over its month


def test_an_implied_spread_uses_no_later_price():
    prices, day = fund_prices(SPREAD, 3).assign(MBB=lambda table: table["LQD"] ** 0.5), YIELDS.index[700]
    whole, cut = market_of(YIELDS, prices).at(day), market_of(YIELDS.loc[:day], prices.loc[:day])
    pd.testing.assert_frame_equal(whole.levels(), cut.levels())


def test_a_history_comes_before_a_fund_until_it_starts():
    spreads = pd.DataFrame({"IG": SPREAD}, YIELDS.index).iloc[-750:]
    market = market_of(YIELDS, fund_prices(SPREAD), spreads=spreads)
    sources = [CreditMarket.of(market.snapshot(day)).driver("IG").source for day in YIELDS.index[[500, -1]]]
    assert sources == ["ETF", "history"]


def test_real_funds_imply_the_indexes_levels(real_data):
    # The ICE BofA indexes at the start of each shipped episode since 2008.
    published = {
        "2008-09-12": (344, 854),
        "2008-10-31": (606, 1617),
        "2013-05-02": (147, 445),
        "2020-02-19": (102, 357),
        "2020-03-09": (188, 668),
        "2021-12-31": (98, 310),
        "2023-03-08": (127, 409),
        "2025-04-04": (114, 445),
    }
    levels = risk.Market(*load(real_data)).levels()[["spread:IG from LQD", "spread:HY from HYG"]]
    errors = np.abs(levels.loc[list(published)].to_numpy() / list(published.values()) - 1)
    assert np.median(errors) < 0.15
    assert errors.max() < 0.4


def test_the_profile_holds_what_is_measured(real_data):
    shipped = profile("credit")
    for table, figures in measure(real_data).items():
        kept = shipped["classes"][table.removeprefix("classes.")] if "." in table else shipped[table]
        for key, value in figures.items():
            assert (kept[key][-1] if table == "codes" else kept[key]) == pytest.approx(value), (table, key)

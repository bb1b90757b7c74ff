"""Damaged or extreme cells, on every product, give finite figures or an `InputError`, and nothing else."""

import io
import random

import numpy as np
import pandas as pd
import pytest

import risk
from risk.pricing import book_types
from tests.fuzzing import damaged

ROWS = [
    "type=bond|coupon=4|maturity=2031-06-15|frequency=2|price=99-16+|ex_dividend_days=7|settlement_days=1",
    "type=bond|coupon=4|start=2026-09-01|first_coupon=2027-06-15|maturity=2031-06-15|day_count=30/360",
    "type=bond|coupon=4|maturity=8Y|amortisation=annuity|spread=80",
    "type=bill|maturity=6M|price=98.2",
    "type=cash|currency=EUR",
    "type=cashflow|maturity=2070-01-01|extrapolation=flat-forward",
    "type=cashflow|maturity=2040-01-01|start=2026-06-01|index=USCPI|inflation_floor=0|inflation_cap=5"
    "|inflation_vol=150",
    "type=equity|ticker=SHARE|quantity=100",
    "type=frn|maturity=2030-03-15|margin=50|frequency=4|price=100-042",
    "type=frn|maturity=2030-03-15|margin=50|index=TERM SOFR 3M|next_reset=2027-03-15|coupon=4.5",
    "type=frn|maturity=2030-03-15|margin=90|spread=60|call_date=2028-03-15|vol=90",
    "type=bond|coupon=5|maturity=2033-06-15|price=101|call_schedule=2029-06-15 103; 2030-06-15 101.5"
    "|call_notice=30|vol=90|mean_reversion=3",
    "type=bond|coupon=5|maturity=6Y|spread=50|call_date=2Y|call_price=101|call_style=american",
    "type=bond|coupon=5|maturity=6Y|call_date=2Y|call_frequency=quarterly|put_schedule=3Y 100; 4Y 99",
    "type=bond|coupon=3|maturity=2033-06-15|coupon_schedule=2029-06-15 4; 2031-06-15 5.5",
    "type=bond|coupon=3|maturity=2033-06-15|step_date=2029-06-15|step_coupon=4",
    "type=bond|coupon=5|maturity=2033-06-15|call_date=2030-06-15|margin=150|index=TERM SOFR"
    "|reset_frequency=3M",
    "type=bond|coupon=6|maturity=2036-06-15|price=104|sector=Industrial|ytw=4.6|duration=3.5",
    "type=linker|coupon=1|maturity=2032-01-15|index_ratio=1.05|index=USCPI",
    "type=inflation_swap|maturity=5Y|coupon=2.5|side=pay|index=USCPI",
    "type=swap|maturity=2030-06-15|start=2026-06-15|coupon=4|side=pay"
    "|notional_schedule=2028-06-15 800,000; 2029-06-15 600,000",
    "type=swap|maturity=5Y|start=1Y|amortisation=linear|final_notional=200000|margin=10|frequency=2",
    "type=swap|maturity=5Y|coupon=4|index=3M Term SOFR|amortisation=annuity|calendar=USD",
    "type=basis_swap|maturity=3Y|receive_index=FED FUNDS|pay_index=TERM SOFR 3M|receive_margin=5",
    "type=swaption|expiry=1Y|maturity=5Y|side=pay|coupon=4|vol=25|model=black|shift=1",
    "type=swaption|expiry=1Y|maturity=5Y|side=receive|exercise=bermudan|coupon=4|vol=90|mean_reversion=3",
    "type=swaption|expiry=1Y|maturity=3Y|side=pay|exercise=bermudan|index=TSFR3M|start=13M",
    "type=cap|maturity=3Y|coupon=4|index=TERM SOFR 3M",
    "type=floor|maturity=3Y|start=6M|coupon=3|vol=90|frequency=4",
    "type=future|ticker=TYH7 Comdty|quantity=10|price=110-165",
    "type=future|ticker=ZN|quantity=10|expiry=2027-03-31|basket=4.25 2033-11-15; 4 2034-02-15",
    "type=future|ticker=FGBL Mar27|quantity=10|coupon=2.5|maturity=2036-02-15",
    "type=future|ticker=SR3 Dec27|quantity=10|price=96.25",
    "type=future|ticker=ZQ|quantity=10|start=2027-03-01|maturity=2027-04-01",
    "type=fx_forward|currency=EUR|maturity=6M|other_currency=USD|other_notional=-1100000",
    "type=cds|maturity=2031-12-20|coupon=1|spread=80|recovery=40",
    "type=cds|name=CDX.NA.IG S45|maturity=5Y|upfront=-1.5",
    "type=mbs|coupon=5|wac=5.7|age=24|wam=330|loan_term=360|agency=Ginnie II|price=99-08"
    "|prepay_multiplier=1.2|vol=90|mean_reversion=3",
    "type=mbs|name=FNCL 5 2/27 TBA|psa=150|settlement=2027-02-16|trade_price=99",
    "type=agency_cmbs|coupon=4|maturity=2033-01-25|agency=Freddie|cpr=2",
    "type=loan|coupon=6|maturity=2036-03-01|amortisation=annuity|cpr=8|balloon=200000|frequency=12"
    "|interest_only_until=2028-03-01",
    "type=loan|coupon=6|maturity=2036-03-01|index=1 Yr CMT|margin=250|next_reset=2028-03-01"
    "|reset_frequency=12M|rate_cap=11|periodic_cap=2|amortises_to=2046-03-01",
    "type=loan|coupon=8|life=2|index=WSJ Prime|rate_floor=4",
    "type=deposit|notional=-1000000|coupon=1|core=0.7|life=4|beta=0.4|deposit_category=retail",
    "type=deposit|notional=-1000000|coupon=4|maturity=18M|early_redemption=5",
    "type=proxy|value=1000000|duration=5|convexity=30|spread_duration=4|maturity=7Y|coupon=5|price=98",
]
ROWS = [{"notional": "1000000"} | dict(cell.split("=") for cell in row.split("|")) for row in ROWS]
EXTREMES = [
    *["0", "-1", "0.5", "1e-300", "49.9", "-49.9", "360", "1999", "99999", "1e17", "-1e17", "9" * 5000, "²"],
    *["1D", "0M", "150Y", "99999Y", "1900-01-01", "2026-12-31", "2027-01-01", "2176-01-01", "9999-12-31"],
]


@pytest.fixture(scope="module")
def market():
    return risk.sample("mixed")[1]


def priced(rows, market):
    frame = pd.DataFrame(rows).replace("SHARE", market.prices.columns[0])
    return risk.price(risk.read_book(io.StringIO(frame.to_csv(index=False))), market)


def check(rows, market):
    try:
        table = priced(rows, market)
    except risk.InputError:
        return
    assert np.isfinite(table[["value", "dv01"]]).all(axis=None), rows
    assert not np.isinf(table.select_dtypes("number")).any(axis=None), rows


def with_a_damaged_cell(row, rng):
    name = rng.choice([name for name in row if name != "type"])
    return row | {name: rng.choice(EXTREMES) if rng.random() < 0.3 else damaged(row[name], rng)}


@pytest.mark.slow
def test_the_undamaged_rows_price_and_cover_every_type(market):
    table = priced(ROWS, market)
    assert len(table) == len(ROWS)
    assert np.isfinite(table["value"]).all()
    assert {row["type"] for row in ROWS} == set(book_types())


def test_one_damaged_cell(market):
    rng = random.Random(1)
    for row in ROWS:
        check([with_a_damaged_cell(row, rng)], market)


@pytest.mark.slow
def test_damaged_cells_in_a_book_of_every_product(market):
    rng = random.Random(2)
    for _ in range(5):
        rows, at = ROWS.copy(), rng.randrange(len(ROWS))
        rows[at] = with_a_damaged_cell(rows[at], rng)
        check(rows, market)


@pytest.mark.parametrize("cell", ["²", "9" * 5000], ids=["superscript", "endless"])
def test_a_reset_frequency_that_only_looks_like_a_number_is_refused(market, cell):
    row = {"type": "loan", "notional": 1e6, "coupon": 6, "maturity": "5Y", "index": "SOFR"}
    with pytest.raises(risk.InputError, match="reset_frequency is"):
        risk.price(risk.Book(pd.DataFrame([row | {"reset_frequency": cell}])), market)


def schedule(days, value):
    dates = pd.Timestamp("2027-01-15") + pd.to_timedelta(days, "D")
    return "; ".join(f"{date:%Y-%m-%d} {value}" for date in dates)


BOND = {"type": "bond", "notional": 1e6, "coupon": 5, "maturity": "149Y", "spread": 50}
BERMUDAN = {"type": "swaption", "notional": 1e6, "expiry": "1M", "side": "pay", "exercise": "bermudan"}
DAY_APART = np.arange(600) // 2 * 178 + np.arange(600) % 2
TOO_LARGE = {
    "calls": (BOND | {"call_schedule": schedule(range(2001), 100)}, "call_schedule of .* 2,000 dates"),
    "steps": (BOND | {"coupon_schedule": schedule(range(2001), 4)}, "coupon_schedule of .* 2,000 dates"),
    "notionals": (
        {"type": "swap", "notional": 1, "maturity": "9Y", "notional_schedule": schedule(range(2001), 1)},
        "notional_schedule of .* 2,000 dates",
    ),
    "basket": (
        {"type": "future", "ticker": "ZBH7", "quantity": 1, "basket": "4 2045-02-15; " * 501},
        "basket of .* 501 bonds",
    ),
    "lattice": (
        BOND | {"call_schedule": schedule(DAY_APART, 100), "vol": 100, "mean_reversion": 0},
        "lattice of .* 25,000,000 transitions",
    ),
    "volatile bond": (BOND | {"call_date": "1M", "vol": 2000, "mean_reversion": 0}, "volatility is too high"),
    "volatile swaption": (
        BERMUDAN | {"maturity": "149Y", "vol": 2000, "model": "normal", "mean_reversion": 50},
        "volatility is too high",
    ),
}


@pytest.mark.parametrize(("row", "message"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_cells_cannot_ask_for_unbounded_work(market, row, message):
    with pytest.raises(risk.InputError, match=message):
        risk.price(risk.read_book(pd.DataFrame([row])), market)


def test_a_perpetual_with_monthly_calls_is_within_the_limits(market):
    row = BOND | {"maturity": "100Y", "call_date": "1M", "call_frequency": "monthly", "vol": 150}
    straight = priced([BOND | {"maturity": "100Y"}], market)["value"].iloc[0]
    assert 0 < priced([row], market)["value"].iloc[0] < straight


SHORT_BOND = BOND | {"maturity": "2033-06-15"}
FUTURE = {"type": "future", "ticker": "ZNH7", "quantity": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (FUTURE | {"basket": "4 2034-02-15; 0.0425 2033-11-15"}, "coupon is 0.0425"),
        (FUTURE | {"coupon": -4, "maturity": "2033-11-15"}, "coupon is -4"),
        (SHORT_BOND | {"coupon_schedule": "2029-06-15 4; 2029-06-15 6"}, "one figure each"),
        (SHORT_BOND | {"call_schedule": "2039-06-15 100"}, "call_schedule begins after maturity"),
    ],
)
def test_a_list_that_cannot_be_meant_is_refused(market, row, message):
    with pytest.raises(risk.InputError, match=message):
        priced([row], market)


def test_a_hyphen_after_a_date_is_no_minus_sign_and_an_entry_may_repeat(market):
    cells = ["2029-06-15-5", "2029-06-15 5; 2029-06-15 5", ""]  # each steps to the coupon that it has
    values = priced([SHORT_BOND | {"coupon_schedule": cell} for cell in cells], market)["value"]
    assert values.to_numpy() == pytest.approx(values.iloc[-1], rel=1e-12)

"""Terms that a file states in a second table, a header or an unusual unit must reach the book."""

import pandas as pd
import pytest

import risk
from tests.readers.helpers import file

HELD = "CUSIP,Par,Coupon,Maturity,Price\nA1,1500000,7,2033-06-16,102\n"
CALLS = "2028-06-16 103.5; 2029-06-16 101"


def position(*texts):
    return risk.read_book([file(text) for text in texts]).positions.iloc[0]


@pytest.mark.parametrize("header", ["Price", "Strike Price", "Redemption Price (%)"])
def test_the_price_in_a_table_of_calls_is_the_call_price(header):
    bond = position(HELD, f"CUSIP,Call Date,{header}\nA1,2028-06-16,103.5\nA1,2029-06-16,101\n")
    assert (bond["call_schedule"], bond["price"]) == (CALLS, 102)


def test_the_price_in_a_list_of_securities_is_not_the_call_price():
    bond = position(HELD, "CUSIP,Maturity,Price,Next Call Date\nA1,2033-06-16,97.5,2028-06-16\n")
    assert bond["call_schedule"] == "2028-06-16"


def test_a_table_of_steps_or_calls_may_have_plain_headers():
    assert position(HELD, "CUSIP,Step Date,Coupon\nA1,2028-06-16,8\n")["coupon_schedule"] == "2028-06-16 8"
    calls = "CUSIP,Call Date,Call Price,Type\nA1,2028-06-16,103.5,American\n"
    assert position(HELD, calls)["call_style"] == "American"


def test_two_tables_of_one_bonds_calls_are_joined():
    header = "CUSIP,Call Date,Call Price\n"
    bond = position(HELD, f"{header}A1,2029-06-16,101\n", f"{header}A1,2028-06-16,103.5\n")
    assert bond["call_schedule"] == CALLS


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ("CUSIP,Call Date,Level\nA1,2028-06-16,103.5\n", "Level could be the price"),
        (
            "CUSIP,Date,Call Price,Type\nA1,2028-06-16,103,Call\nA1,2029-06-16,100,Put\n",
            "line 3: Type is 'Put'",
        ),
        ("CUSIP,Call Date,Call Price\nA1,,103.5\nA1,2029-06-16,101\n", "dates with one figure each"),
    ],
)
def test_a_call_that_would_be_lost_is_refused(calls, cause):
    with pytest.raises(risk.InputError, match=cause):
        position(HELD, calls)


@pytest.mark.parametrize("filler", ["0", "100.00"])
def test_a_filler_price_with_no_date_is_no_call(filler):
    text = f"CUSIP,Par,Coupon,Maturity,Call Date 1,Call Price 1\nA1,1500000,7,2033-06-16,,{filler}\n"
    assert pd.isna(position(text).get("call_schedule"))


def test_a_pool_factor_that_is_no_number_is_refused():
    with pytest.raises(risk.InputError, match=r"line 2: Factor is '0\.75x'"):
        position("Name,Par,Factor,Coupon,Maturity,Price\nFNMA 30YR UMBS,2000000,0.75x,3.5,2050-02-01,92.5\n")


@pytest.mark.parametrize(
    ("headers", "cells", "column", "amount"),
    [
        ("Balance,Balloon Amount (000s)", "850000,400", "balloon", 400_000),
        ("Balance (000s),Balloon Amount", "850,400", "balloon", 400_000),
        ("Balance (000s),Payment ($)", "850,6000", "instalment", 6_000),
        ("Balance ($m),Payment ($000s)", "0.85,6", "instalment", 6_000),
    ],
)
def test_a_loans_payment_has_its_own_scale(headers, cells, column, amount):
    loan = position(f"Loan No,Product,Rate,Maturity Date,{headers}\n1,CRE,5.5,2034-03-20,{cells}\n")
    assert (loan["notional"], loan[column]) == pytest.approx((850_000, amount))


def test_terms_in_days_are_not_rounded_to_months():
    header = "Account No,Product,Balance,Rate,Open Date,"
    assert position(f"{header}Remaining Term (days)\n1,CD,-8500,4,2026-01-05,10\n")["maturity"] == "10D"
    maturity = position(f"{header}Term (days)\n1,CD,-8500,4,2026-01-05,100\n")["maturity"]
    assert pd.Timestamp(maturity) == pd.Timestamp("2026-04-15")


def test_a_blotters_cash_has_the_scale_of_its_header():
    text = "Trade Date,id,Action,Type,Notional (000s),Coupon,Maturity,Side,Cash (000s)\n"
    text += "2026-12-14,S,New,swap,50000,3.9,10Y,pay,\n2026-12-21,S,Terminate,,,,,,-125\n"
    assert risk.read_book_history(file(text)).trades()["cash"].iloc[-1] == -125_000


def test_a_futures_dealt_price_is_in_the_cmes_ticks():
    # The CME's 110-165 is 16 1/2 thirty-seconds, and 110-167 is 16 3/4. A bond's third digit counts eighths.
    header = "Trade Date,id,Action,Type,Ticker,Quantity,Notional,Coupon,Maturity,Price\n"
    rows = "2026-12-14,F,buy,future,ZNH7,10,,,,110-165\n2026-12-14,B,buy,bond,,,1000000,4,2034-02-15,99-165\n"
    unwind = "2026-12-15,F,unwind,,,,,,,110-167\n"
    prices = risk.read_book_history(file(header + rows + unwind)).trades()["price"]
    assert prices.tolist() == [110 + 16.5 / 32, 99 + 16.625 / 32, 110 + 16.75 / 32]
    opening = file("id,type,ticker,quantity\nF,future,ZNH7,10\n")
    later = risk.read_book_history(file(header + unwind), opening=opening)
    assert later.trades()["price"].iloc[-1] == 110 + 16.75 / 32


def test_a_table_of_sinking_payments_is_refused_with_advice_that_works():
    payments = file("id,Sink Date,Sink Amount\nA,2030-06-15,100000\n")
    with pytest.raises(risk.InputError, match="sinking fund's payments"):
        risk.read_book([file("id,notional,coupon,maturity\nA,1000000,5,2035-06-15\n"), payments])
    advised = (
        "id,notional,coupon,maturity,Market Value,Duration,Sinkable\nA,1000000,5,2035-06-15,990000,5,Yes\n"
    )
    assert risk.read_book(file(advised)).positions["type"].tolist() == ["proxy"]

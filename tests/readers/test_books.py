import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest

import risk
from risk import InputError, read_book
from risk.tables import write_csv
from tests.readers.helpers import file, workbook

PLAIN = (
    "id,type,notional,maturity,coupon,price\nA,bond,10000000,2031-06-30,4.25,102.5\n"
    "B,bond,-2500000,2053-08-15,4.125,95.515625\n"
)
TERMS = ["type", "notional", "maturity", "coupon", "price"]

LAYOUTS = {
    "synonyms and 32nds": "CUSIP,Sec Type,Face,Mat Date,Cpn,Px\n'A',Note,10mm,6/30/31,4 1/4,102-16\n"
    "'B',Bond,(2.5mm),8/15/53,4⅛,95-16+\n",
    "german": "ISIN;Nennwert;Fälligkeit;Kupon;Kurs\nA;10.000.000;30.06.2031;4,25 %;102,5\n"
    "B;2.500.000-;15.08.2053;4,125 %;95,515625\n",
    "scaled, with a side": "ID,L/S,Par ($mm),Maturity,Coupon,Price\nA,Long,10,20310630,4.25,102.5\n"
    "B,Short,2.5,20530815,4.125,95-164\n",
    "signed, with a side": "ID,Long/Short,Quantity,Maturity,Coupon,Price\nA,L,1e7,48029,4.25,102.5\n"
    "B,S,-2.5e6,56111,4.125,95.515625\n",
    "a line of units": "id,notional,maturity,coupon,price\n,000s,,%,\nA,10000,2031-06-30,4.25,102.5\n"
    "B,-2500,2053-08-15,4.125,95.515625\n",
    "two header lines": PLAIN.replace(
        "id,type,notional,maturity,coupon,price",
        ",,Par,Final,Annual,Clean\nid,type,Value,Maturity,Coupon,Price",
    ),
    "totals and headings": PLAIN.replace("\nA", "\nNotes,,,,,\nA").replace(
        "\nB", "\nSubtotal,,10000000,,,\nLong bonds\nB"
    )
    + "Total,,7500000,,,\n",
    "a bare total": PLAIN + ",,7500000,,,\n",
    "a notional that is the market value": "ID,Market Value,Notional Value,Shares,Maturity,Coupon,Price\n"
    "A,10321000,10321000,10000000,2031-06-30,4.25,102.5\n"
    "B,-2392000,-2392000,-2500000,2053-08-15,4.125,95.515625\n",
}


def terms(book):
    return book.positions[TERMS].astype({"maturity": str}).to_dict("index")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert terms(read_book(file(LAYOUTS[layout]))) == {
        "A": dict(zip(TERMS, ["bond", 10e6, "2031-06-30", 4.25, 102.5], strict=True)),
        "B": dict(zip(TERMS, ["bond", -2.5e6, "2053-08-15", 4.125, 95.515625], strict=True)),
    }


def test_frames_workbooks_and_several_files():
    frame = pd.read_csv(io.StringIO(PLAIN), parse_dates=["maturity"])
    before, expected = frame.copy(), terms(read_book(file(PLAIN)))
    rows = [list(frame), *frame.assign(coupon=frame["coupon"] / 100).to_numpy().tolist()]
    for source in (
        frame,
        frame.set_index("id"),
        [frame[:1], frame[1:]],
        workbook({"Cover": [["Fund"]], "S": rows}, [4]),
    ):
        assert terms(read_book(source)) == expected
    pd.testing.assert_frame_equal(frame, before)


def test_every_instrument_survives_a_round_trip():
    book, market = risk.sample("mixed")
    again = read_book(file(write_csv(book.positions, index=True)))
    assert again.tags == book.tags
    pd.testing.assert_series_equal(risk.price(again, market)["value"], risk.price(book, market)["value"])


def test_tenors_words_and_implied_types():
    text = (
        "id,Pay/Receive,notional,shares,symbol,maturity,rate,Coupon Frequency,Desk\n"
        "swap,Pay Fixed,5000000,,,10 yr,par,Annual,Rates\nbond,,1000000,,,2.5,4,Semi-Annual,Rates\n"
        "share,,,100,NA,,,,Equity\nUSD Cash,,500,,,,,,\n"
    )
    positions = read_book(file(text)).positions
    assert positions["type"].tolist() == ["swap", "bond", "equity", "cash"]
    assert positions["maturity"].tolist()[:2] == ["10Y", "30M"]
    assert positions["frequency"].tolist()[:2] == [1, 2]
    assert (positions["side"]["swap"], positions["ticker"]["share"], positions["Desk"]["bond"]) == (
        "pay",
        "NA",
        "Rates",
    )


FUND = """Fund Holdings as of,"Aug 29, 2024"
Inception Date,"Feb 14, 2012"

Name,Sector,Asset Class,Market Value,Par Value,Maturity,Coupon (%)
TREASURY NOTE,Treasury,Fixed Income,1010,1000,2031-06-30,4.25
TREASURY BILL,Treasury,Fixed Income,990,1000,2024-12-26,0
TREASURY (CPI) NOTE,Treasury,Fixed Income,1200,1000,2031-01-15,0.125
FNMA 30YR,MBS Pass-Through,Fixed Income,950,1000,2052-01-01,Var
TOTAL CAPITAL SA,Industrial,Fixed Income,990,1000,2029-01-15,3
US 10YR NOTE DEC 24,Cash and/or Derivatives,Futures,0,10,2024-12-19,0
USD CASH,Cash and/or Derivatives,Cash,50,-,-,-
"""


def test_a_broad_class_is_narrowed_and_nothing_is_dropped_silently():
    with pytest.raises(InputError, match="3 of 7 positions") as error:
        read_book(file(FUND), proxies=False)
    assert error.value.option == "skip_unsupported"
    book = read_book(file(FUND), skip_unsupported=True, proxies=False)
    assert book.as_of == dt.date(2024, 8, 29)
    assert book.positions["type"].tolist() == ["bond", "bill", "bond", "cash"]
    assert book.positions["notional"].tolist() == [1000, 1000, 1000, 50]
    assert book.skipped["type"].tolist() == [
        "linker without an index ratio",
        "mbs without its terms",
        "future without its number of contracts",
    ]


def with_column(label, *cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(PLAIN.splitlines(), [label, *cells], strict=True))


@pytest.mark.parametrize(
    ("text", "role"),
    [
        (PLAIN.replace("coupon", "coupn"), "coupon"),
        (PLAIN.replace("price", "pirce"), "price"),
        (PLAIN.replace("price", "Evaluated Price"), "price"),
        (PLAIN.replace("notional", "notionl"), "notional"),
        (PLAIN.replace("type", "tpye"), "type"),
        (with_column("frequncy", 1, 1), "frequency"),
        (with_column("sprad", 50, 80), "spread"),
        (with_column("curency", "EUR", "EUR"), "currency"),
        (with_column("Denom", "EUR", "USD"), "currency"),
        (with_column("Basis", "30/360", "ACT/360"), "day_count"),
        (with_column("Way", "Buy", "Sell"), "side"),
    ],
)
def test_a_column_that_matters_never_becomes_a_tag_unasked(text, role):
    with pytest.raises(InputError, match=f"looks like {role}") as error:
        read_book(file(text))
    assert error.value.option == "columns"
    assert list(error.value.choices[0].values()) == [role]


@pytest.mark.parametrize("label", ["Account", "State"])
def test_an_ordinary_word_is_not_taken_for_a_misspelt_term(label):
    assert read_book(file(with_column(label, 11, 12))).tags == [label]


def test_an_export_without_balances_is_told_so_and_is_not_offered_its_dates():
    text = "Account,Product,Rate,Maturity Date,Next Reprice Date\nA,Commercial loan,7,2030-01-01,2027-03-01\n"
    with pytest.raises(InputError, match=r"Add a column of face amounts or balances\.$"):
        read_book(file(text))


@pytest.mark.parametrize(
    "label",
    [
        "desk",
        "Trader",
        "Strategy",
        "Rating",
        "Maturity Bucket",
        "Spread Duration",
        "Credit Quality",
        "Country",
        "Trade",
        "State",
    ],
)
def test_ordinary_tags_are_kept(label):
    assert read_book(file(with_column(label, "x1", "y2"))).tags == [label]


def test_mapping():
    text = PLAIN.replace("notional", "Held")
    for columns in ({"held": "notional"}, {"notional": "Held"}):
        assert terms(read_book(file(text), columns=columns)) == terms(read_book(file(PLAIN)))
    assert read_book(file(PLAIN), columns={"price": "tag"}).tags == ["price (tag)"]
    for columns in ({"Held": "notionl"}, {"Absent": "notional"}, ["Held"], {"Held": []}):
        with pytest.raises(InputError):
            read_book(file(text), columns=columns)


@pytest.mark.parametrize(
    ("text", "option", "answer", "column", "value"),
    [
        ("notional,maturity,coupon\n100,10Y,0.0425\n", "unit", "decimal", "coupon", 4.25),
        ("notional,maturity,coupon\n100,10Y,0.005\n", "unit", "percent", "coupon", 0.005),
        ("notional,maturity,coupon,price\n100,10Y,4%,0.985\n", "unit", "decimal", "price", 98.5),
        (
            "notional,maturity,coupon\n100,01/02/2030,4\n",
            "dayfirst",
            True,
            "maturity",
            pd.Timestamp("2030-02-01"),
        ),
        ("quantity,maturity,coupon\n25,10Y,4\n", "scale", 1000, "notional", 25_000),
        ("par,maturity,coupon,market value\n25,10Y,4,24900\n", "scale", 1000, "notional", 25_000),
        ("Amounts in thousands\npar,maturity,coupon\n25,10Y,4\n", "scale", 1000, "notional", 25_000),
        ("par;maturity;coupon\n25.000;10Y;4\n", "decimal", ",", "notional", 25_000),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(text, option, answer, column, value):
    with pytest.raises(InputError, match=option) as error:
        read_book(file(text))
    assert error.value.option == option
    assert answer in error.value.choices
    assert read_book(file(text), **{option: answer}).positions[column].iloc[0] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Title\n" + PLAIN.replace("4.25", "425").replace("-2500000", "lots"),
            r"(?s)line 3.*425%.*line 4.*'lots'",
        ),
        (PLAIN.replace("2053-08-15", "Aug 2053"), "line 3.*maturity is 'Aug 2053'"),
        (PLAIN.replace("2053-08-15", "2053"), "line 3.*maturity is '2053'"),
        (PLAIN.replace("2053-08-15", "200Y"), "150 years"),
        ("id,notional,maturity,coupon\nA,1,10Y,4\nB2,,,\n", "line 3.*notional is empty"),
        ("maturity,coupon,notional,desk\n10Y,4,1,000,\n5Y,4,500,\n", "line 2 has more cells"),
        (PLAIN + "C,bond,,,,\n", "line 4.*notional is empty"),
        (with_column("side", "long", "short"), "line 3: the side and a negative size"),
        (with_column("Market Value", -1e7, -2e6), "line 2: Market Value is negative"),
        (with_column("As Of Date", "2024-08-28", "2024-08-29"), "2 dates"),
        (with_column("Notional", 1, 2), "both give the notional"),
        (with_column("spread", 0.0125, 0.008), "Give it in bp"),
        (PLAIN.replace("\nA", "\nSecurities sold short\nA"), "is under 'Securities sold short'"),
        (
            PLAIN + "\ntype,id,coupon,maturity,notional,price\nbond,C,4,10Y,100,\n",
            "line 5 starts a second table",
        ),
        ("Notional (EUR),Ccy,Maturity,Coupon\n100,USD,10Y,4\n", "its own currency"),
        ("type,side,notional,maturity\nswap,buy,100,10Y\n", "pay or receive"),
        ("date,2Y,10Y\n2024-08-29,3.9,3.8\n", "not a book"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        read_book(file(text), skip_unsupported=True)


def test_a_positions_own_terms_outrank_reported_ones():
    text = (
        "Notional USD,Notional,Currency,Market Currency,Maturity (years),Maturity Date,Coupon\n"
        "1100,1000,USD,EUR,6.8,2031-06-30,4\n"
    )
    position = read_book(file(text)).positions.iloc[0]
    assert position[["notional", "currency", "maturity"]].tolist() == [
        1000,
        "EUR",
        pd.Timestamp("2031-06-30"),
    ]


def test_a_pool_factor_is_not_ignored():
    book = read_book(file(with_column("Factor", 0.62, 1)), skip_unsupported=True)
    assert book.skipped["type"].to_dict() == {"A": "partly repaid bond"}


def test_the_face_value_of_one_bond_scales_only_bonds():
    book = read_book(file("type,quantity,maturity,coupon\nbond,25,10Y,4\ncash,700,,\n"), scale=1000)
    assert book.positions["notional"].tolist() == [25_000, 700]


def test_spreads_and_vols_come_in_bp():
    text = (
        "type,side,notional,maturity,expiry,coupon,Spread (%),vol\nbond,,100,5Y,,4,1.25,\n"
        "frn,,100,2Y,,,0.114,\nswaption,pay,100,10Y,1Y,4,,0.95%\n"
    )
    found = read_book(file(text)).positions[["spread", "margin", "vol"]].to_numpy()
    np.testing.assert_equal(np.diag(found), [125, 11.4, 95])
    assert np.isnan(found).sum() == 6


def test_the_limit_on_positions():
    with pytest.raises(InputError, match="limit of 2,000,000 positions"):
        read_book(file("notional,maturity\n" + "1,2Y\n" * 2_000_001))

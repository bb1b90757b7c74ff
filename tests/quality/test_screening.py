"""Each kind of slip is mended or asked about, and each kind of real move is left alone."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import risk
from risk.ingest.inputs import Inputs
from risk.market.quality.doubts import find_doubts
from risk.market.quality.screen import screened
from risk.market.quality.steps import THRESHOLDS
from risk.market.risk_factors import FIXING, KINDS, RATES

DATES = pd.bdate_range("2022-01-03", periods=400)
TENORS = ["1M", "3M", "6M", "1Y", "2Y", "5Y", "7Y", "10Y", "20Y", "30Y"]


def walk(columns, level, common, own, relative=False):
    random = np.random.default_rng(5)
    moves = random.normal(0, common, (len(DATES), 1)) + random.normal(0, own, (len(DATES), len(columns)))
    path = moves.cumsum(axis=0)
    return pd.DataFrame(np.multiply(level, np.exp(path)) if relative else np.add(level, path), DATES, columns)


TABLES = {
    "USD": walk(TENORS, 4.5, 0.04, 0.008),
    "equity": walk(list("ABCDEF"), 100, 0.008, 0.01, relative=True),
    "fx": walk(["EUR", "MXN"], [1.3, 0.05], 0.003, 0.003, relative=True),
    "spread": walk(["IG", "HY"], [150, 400], 1, 2),
    "vol": walk(["USD"], 90, 0.01, 0.01, relative=True),
    "fixing": walk(["SOFR"], 4.3, 0.01, 0.01),
}
CURVES = risk.CurveHistory(TABLES["USD"], currency="USD")
NOTE = risk.Book(pd.DataFrame([{"notional": 1e8, "maturity": "10Y"}]))
SHARES = risk.Book(pd.DataFrame([{"type": "equity", "ticker": "A", "quantity": 100_000}]))


def spoilt(name, rows, columns, change):
    table = TABLES[name].copy()
    table.loc[DATES[rows], columns] = change(table.loc[DATES[rows], columns])
    return table


def screen(name, table, row=-1, answers=()):
    return screened({name: table}, DATES[row], tuple(answers))


SLIPS = [
    ("USD", ["10Y"], lambda x: x + 1),
    ("USD", ["5Y"], lambda x: x - 0.35),
    ("USD", ["30Y"], lambda x: x + 0.5),
    ("USD", ["1M"], lambda x: x + 1),
    ("USD", ["3M"], lambda x: x - 0.6),
    ("USD", ["7Y", "10Y"], lambda x: x + 0.6),
    ("USD", ["20Y", "30Y"], lambda x: x - 0.6),
    ("USD", ["7Y", "10Y"], lambda x: x + np.array([0.5, -0.5])),
    ("USD", TENORS, lambda x: x / 100),
    ("USD", TENORS, lambda x: x * 10),
    ("equity", ["A"], lambda x: x * 10),
    ("equity", ["A"], lambda x: x / 100),
    ("fx", ["EUR"], lambda x: x * 1.1),
    ("fx", ["EUR"], lambda x: 1 / x),
    ("fx", ["MXN"], lambda x: x * 10),
    ("spread", ["IG"], lambda x: x + 100),
    ("spread", ["IG", "HY"], lambda x: x / 100),
    ("vol", ["USD"], lambda x: x * 2),
    ("fixing", ["SOFR"], lambda x: x * 10),
]


@pytest.mark.parametrize(("name", "columns", "change"), SLIPS)
def test_a_slip_is_a_question_on_its_day_and_is_never_used_unasked_later(name, columns, change):
    table = spoilt(name, 300, columns, change)
    assert not screen(name, table, 299).questions
    questions = screen(name, table, 300).questions
    assert sorted(q.series.rpartition(":")[2] for q in questions) == sorted(columns)
    dropped = screen(name, table, 300, [question.answer("drop") for question in questions])
    assert not dropped.questions
    assert dropped.mended[name].equals(spoilt(name, 300, columns, lambda x: x * np.nan))
    later = screen(name, table, 305)
    assert len(later.questions) == len(columns) or later.mended[name].equals(dropped.mended[name])
    accepted = screen(name, table, 305, [question.answer("accept") for question in questions])
    assert not accepted.questions
    assert not accepted.mended


@pytest.mark.parametrize("seed", range(12))
def test_a_days_view_does_not_depend_on_later_rows(seed):
    random = np.random.default_rng(seed)
    name, columns, change = SLIPS[random.integers(len(SLIPS))]
    table = spoilt(name, slice(300, 300 + random.choice([1, 2, 8, 100])), columns, change)
    table.iloc[301 + random.integers(4), random.integers(table.shape[1])] *= random.choice([np.nan, 1.3])
    for row in range(299, 312):
        whole, cut = screen(name, table, row), screen(name, table.iloc[: row + 1], row)
        assert (whole.questions, whole.notes) == (cut.questions, cut.notes)
        assert (
            whole.mended.get(name, table).iloc[: row + 1].equals(cut.mended.get(name, table.iloc[: row + 1]))
        )


@pytest.mark.parametrize("factor", [0.40 / 106.04, 0.075, 0.3, 0.42, 0.6, 1.6, 2.4])
@pytest.mark.parametrize("columns", [["A"], list("ABCDEF")])
def test_a_shares_move_that_stays_is_real(factor, columns):
    table = spoilt("equity", slice(300, None), "A", lambda x: x * factor)[columns]
    for row in (300, 301, 399):
        assert not screen("equity", table, row).questions
        assert not screen("equity", table, row).mended


@pytest.mark.parametrize("ratio", [2, 3, 4, 10, 20, 100, 1 / 2, 1 / 8, 1 / 10, 1 / 100])
@pytest.mark.parametrize("columns", [["A"], list("ABCDEF")])
def test_a_split_is_a_question_unless_it_is_on_record(ratio, columns):
    right = TABLES["equity"][columns]
    table = spoilt("equity", slice(0, 300), "A", lambda x: x * ratio)[columns]
    for row in (300, 399):
        (question,) = screen("equity", table, row).questions
        assert question.date == DATES[300].date()
        assert (question.actions[1] == "convert") == (ratio in (100, 1 / 100))
        adjusted = screen("equity", table, row, [question.answer("adjust")])
        pd.testing.assert_frame_equal(adjusted.mended["equity"], right)
    table.attrs["splits"] = right.attrs["splits"] = {"A": {f"{DATES[300]:%F}": ratio}}
    assert not screen("equity", table).questions
    pd.testing.assert_frame_equal(screen("equity", table).mended["equity"], right)
    assert not screen("equity", table, 299).mended
    assert not screen("equity", right).mended


def test_a_squeeze_is_real_on_its_day_and_never_erased():
    table = spoilt("equity", 300, "A", lambda x: x * 1.6)
    assert not screen("equity", table, 300).questions
    assert not screen("equity", table, 305).mended
    assert "taken back" in screen("equity", table, 305).questions[0].text


def test_a_drop_covers_no_quote_that_came_after_it():
    table = spoilt("USD", slice(300, None), "10Y", lambda x: x + 1)
    first = screen("USD", table, 300).questions[0].answer("drop")
    (second,) = screen("USD", table, 301, [first]).questions
    assert second.date == DATES[301].date()
    assert not screen("USD", table, 301, [first, second.answer("drop")]).questions
    (lasting,) = screen("USD", table, 320).questions
    converted = screen("USD", table, 320, [lasting.answer("convert")]).mended["USD"]
    np.testing.assert_allclose(converted, TABLES["USD"], atol=0.03)


def test_an_old_doubt_blocks_only_what_uses_its_dates():
    view = screen("fx", spoilt("fx", 70, "MXN", lambda x: x * 1.07))
    view.require_answers(["fx:MXN"], DATES[80])
    view.require_answers(["fx:EUR"], DATES[0])
    with pytest.raises(risk.DoubtfulQuotes):
        view.require_answers(["fx:MXN"], DATES[0], DATES[100])
    long = view.screen.tables["fx"]
    long = long.reindex(pd.bdate_range(DATES[0], periods=1500)).ffill()
    assert not screened({"fx": long}, long.index[-1]).questions


def test_the_errors_advice_works_and_an_answer_lapses_once_the_quote_is_corrected():
    bad = replace(CURVES, yields=spoilt("USD", -1, "10Y", lambda x: x + 1))
    with pytest.raises(risk.DoubtfulQuotes, match=r"10Y on 2023-07-14 is .* did not share") as caught:
        risk.value_at_risk(NOTE, risk.Market(bad))
    assert "answers=[('10Y', '2023-07-14', 'drop')]" in str(caught.value)
    (question,) = pickle.loads(pickle.dumps(caught.value)).questions
    right = risk.value_at_risk(NOTE, risk.Market(CURVES)).var
    blank = replace(CURVES, yields=spoilt("USD", -1, "10Y", lambda x: x * np.nan))
    without = risk.value_at_risk(NOTE, risk.Market(blank)).var
    for answer in (("usd:120m", "2023-07-14", "drop"), question.answer("drop").to_dict()):
        answers = Inputs.from_dict(Inputs(answers=[answer]).to_dict()).answers
        assert risk.value_at_risk(NOTE, risk.Market(bad, answers=answers)).var == without
        corrected = risk.value_at_risk(NOTE, risk.Market(CURVES, answers=answers))
        assert corrected.var == right
        assert "Answer not used" in repr(corrected)
    worse = replace(CURVES, yields=spoilt("USD", -1, "10Y", lambda x: x + 3))
    assert risk.Market(worse, answers=[question.answer("accept")]).screened.questions


def test_a_table_that_is_corrected_in_place_is_screened_afresh():
    table = spoilt("USD", -1, "10Y", lambda x: x + 1)
    assert screen("USD", table).questions
    table.loc[DATES[-1], "10Y"] -= 1
    assert not screen("USD", table).questions


def test_only_what_is_held_is_asked_about():
    market = risk.Market(CURVES, spoilt("equity", -1, "B", lambda x: x / 4))
    assert market.screened.questions
    assert risk.value_at_risk(SHARES, market).var > 0


@pytest.mark.parametrize(
    "answers", ["drop", [("10Y", "soon", "drop")], [("10Y", "2023-07-14", "fix")], [{}], 3]
)
def test_answers_that_cannot_be_read_are_refused(answers):
    with pytest.raises(risk.InputError):
        risk.Market(CURVES, answers=answers)


def swap(start):
    """One whose first period is still running on the last date."""
    terms = {"type": "swap", "notional": 1e8, "coupon": 4, "start": start, "maturity": "2027-04-01"}
    return risk.Book(pd.DataFrame([terms]))


def value(book, market):
    return risk.price(book, market)["value"].item()


@pytest.mark.parametrize("lasts", [False, True])
def test_a_doubtful_fixing_stops_only_the_books_that_accrue_on_it(lasts):
    rows, change = (slice(350, None), lambda x: x * 100) if lasts else (350, lambda x: x + 2)
    clean = risk.Market(CURVES, fixings=TABLES["fixing"])
    market = risk.Market(CURVES, fixings=spoilt("fixing", rows, "SOFR", change))
    accruing, unaffected = [swap(DATES[340]), swap(DATES[350])], [NOTE, swap("2023-09-01")]
    (accruing if lasts else unaffected).append(swap(DATES[351]))
    for book in unaffected:
        assert value(book, market) == value(book, clean)
    for book in accruing:
        with pytest.raises(risk.DoubtfulQuotes, match=f"fixing:SOFR on {DATES[350]:%Y-%m-%d}"):
            risk.value_at_risk(book, market)
        assert value(book, market.answering([("fixing:SOFR", DATES[350], "accept")])) != value(book, clean)


def test_every_kind_has_its_own_thresholds_and_a_new_one_has_none():
    assert set(THRESHOLDS) == {kind for kind in (*KINDS.values(), FIXING) if kind.table}
    with pytest.raises(KeyError, match="commodity"):
        find_doubts(TABLES["USD"], replace(RATES, name="commodity"))


@pytest.mark.parametrize("pair", ["EURUSD", "USDEUR", "DEXUSEU"])
def test_check_data_asks_of_loose_tables_what_their_market_would(pair):
    euro = spoilt("fx", -1, "EUR", lambda x: x * 1.15)["EUR"]
    spread = spoilt("spread", -1, "IG", lambda x: x + 100)["IG"].round() / 100  # in percent, as FRED gives it
    tables = {
        "fx": (1 / euro if pair == "USDEUR" else euro).to_frame(pair),
        "spreads": spread.to_frame("BAA10Y"),
    }
    asked = risk.Market(CURVES, **tables).screened.questions
    quality = risk.check_data(CURVES, **tables)
    assert [question.series for question in asked] == ["fx:EUR", "spread:BAA10Y"]
    assert quality.questions == asked
    assert set(quality.findings.query("severity == 'warning'")["series"]) == {pair, "BAA10Y"}
    assert not risk.check_data(CURVES, answers=[q.answer("accept") for q in asked], **tables).questions

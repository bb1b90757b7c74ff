"""The menu, the overview, the list of positions, the filter and the layout of tables."""

import pandas as pd
import pytest

import risk
from risk.workbench import table_layout
from tests.app.helpers import PAGES, Visitor, unescaped

NEAR = {"abs": 0.5}


@pytest.fixture
def filtered():
    """On the sample, narrowed to one desk."""
    return Visitor("overview").set("Desk", ["Long end"])


def desk(name):
    book, market = risk.sample()
    return book.select(book.positions["desk"] == name), market


def texts(visitor):
    return " ".join(unescaped(line.value) for line in [*visitor.app.markdown, *visitor.app.caption])


def test_the_overview_splits_the_book_by_desk():
    book, market = risk.sample()
    visitor = Visitor("overview")
    table = visitor.app.dataframe[0].value
    part, _ = desk("Long end")
    assert table.at["Long end", "value"] == pytest.approx(risk.price(part, market)["value"].sum())
    assert table.at["Long end", "pnl"] == pytest.approx(risk.explain_pnl(part, market).pnl)
    assert table.at["Total", "var"] == pytest.approx(risk.value_at_risk(book, market).var)
    assert visitor.figure("Share priced") == 100
    assert "bill" in visitor.set("By", "type").app.dataframe[0].value.index


def test_the_filter_narrows_the_figures_and_every_page_says_so(filtered):
    part, market = desk("Long end")
    assert filtered.figure("1-day 99% VaR") == pytest.approx(risk.value_at_risk(part, market).var, **NEAR)
    assert filtered.open("exposures").figure("DV01") == pytest.approx(
        risk.sensitivities(part, market).dv01, **NEAR
    )
    names = {}
    exec(filtered.code, names)
    assert names["exposures"].dv01 == pytest.approx(risk.sensitivities(part, market).dv01)
    for page in set(PAGES) - {"backtest", "start"}:
        assert "desk: Long end" in texts(filtered.open(page)), page
        assert not filtered.errors, page
    whole = risk.sensitivities(*risk.sample()).dv01
    assert filtered.open("exposures").press("Clear the filter").figure("DV01") == pytest.approx(whole, **NEAR)


def test_limits_and_capital_are_set_against_the_whole_book(filtered):
    def bars(visitor):
        return [bar.proto.text for bar in visitor.app.get("progress")]

    whole = Visitor("overview")
    assert bars(filtered) == bars(whole) != []
    assert "Limits are on the whole book" in texts(filtered)
    tables = [each.open("stress", "Basel").app.dataframe[0].value for each in (filtered, whole)]
    pd.testing.assert_frame_equal(*tables)


def test_a_trade_under_the_filter_joins_the_whole_book(filtered):
    book, _ = risk.sample()
    filtered.open("hedge").press("Apply to the book")
    assert not filtered.errors
    assert set(book.positions.index) < set(filtered.visit.loaded_book.positions.index)


def test_a_part_is_never_stored_as_the_book(filtered):
    book, market = risk.sample()
    part = risk.pricing.part_of(book, market, {"desk": ["Long end"]})
    with pytest.raises(risk.InputError, match="only the filtered"):
        filtered.visit.change_book(part + part, "Doubled it")
    assert len(filtered.visit.loaded_book) == len(book)


def test_a_filter_that_leaves_nothing_says_so(filtered):
    filtered.open("var").set("Type", ["bill"])
    assert "No position is left" in filtered.app.info[0].value
    assert not filtered.app.metric


def test_positions_are_searched_and_their_totals_follow():
    book, market = risk.sample()
    visitor, prices = Visitor("positions"), risk.price(book, market)
    shown = visitor.app.dataframe[0].value.drop("Total").dropna(subset="yield")
    assert shown["yield"].to_dict() == pytest.approx(prices["ytw"].dropna().to_dict())
    assert visitor.set("Search", "BILL").figure("Positions") == 4
    assert visitor.figure("Value") == pytest.approx(prices.query("type == 'bill'")["value"].sum(), **NEAR)
    assert "No position matches" in visitor.set("Search", "bill (").app.info[0].value


def laid_out(frame, **look):
    grid = table_layout.for_reading(frame, True, table_layout.TableStyle(**look))
    return getattr(grid.data, "data", grid.data), grid


def test_only_the_named_columns_are_totalled_and_a_group_may_be_called_total():
    frame = pd.DataFrame({"value": [3000.0, 1000.0], "dv01": [1.5, 2.5], "ytm": [4.0, 5.0]}, ["Total", "B"])
    shown, grid = laid_out(frame, total=["value", "dv01"], share="value")
    assert shown.iloc[-1].dropna().to_dict() == {"value": 4000, "share_of_total": 100, "dv01": 4}
    assert list(shown["share_of_total"][:2]) == [75, 25]
    assert grid.labels == ["Total", "B", None]


def test_a_long_table_has_its_total_in_view_and_amounts_that_cancel_have_no_shares():
    frame = pd.DataFrame({"value": [1.0, -1.0] * 20}, [f"row {n}" for n in range(40)])
    shown, _ = laid_out(frame, total=True, share="value")
    assert (shown.index[0], list(shown)) == ("Total", ["value"])


def test_a_count_has_no_decimals_in_a_table_that_does():
    _, grid = laid_out(pd.DataFrame({"forecasts": [362, 350], "error": [0.5, 0.7]}, ["1M", "1Y"]), places=2)
    assert [grid.columns[name]["type_config"]["format"] for name in ("forecasts", "error")] == [
        "%,.0f",
        "%,.2f",
    ]


def test_a_fraction_that_is_shown_in_percent_says_so_under_any_heading():
    shown, grid = laid_out(
        pd.DataFrame({"ratio": [0.1095]}, ["rates"]), percent=["ratio"], headings={"ratio": "Hedge ratio"}
    )
    assert (shown.at["rates", "ratio"], grid.columns["ratio"]["label"]) == (
        pytest.approx(10.95),
        "Hedge ratio (%)",
    )


def test_a_gain_has_a_sign_as_well_as_a_colour():
    _, grid = laid_out(pd.DataFrame({"pnl": [1200.0, -3.0], "status": ["ok", "breach"]}, ["A", "B"]))
    assert grid.columns["pnl"]["type_config"]["format"] == "%+,.0f"
    assert grid.data.to_html().count("color: #") == 2

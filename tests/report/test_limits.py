import pytest

import risk
from risk.report import check_limits
from tests.report.helpers import QUICK, desk

BOOK, MARKET = desk()
RATES = BOOK.select(["Two", "Ten"])


def checked(**limit):
    return check_limits(BOOK, MARKET, [{"limit": 1e9, **limit}], QUICK).table


@pytest.mark.parametrize(("where", "book"), [({}, BOOK), ({"desk": "Rates"}, RATES)])
def test_each_measure_is_the_librarys_for_those_positions_alone(where, book):
    var, exposure = risk.value_at_risk(book, MARKET, paths=1024), risk.sensitivities(book, MARKET)
    pnl = risk.stress_test(book, MARKET, "curve").pnl
    cases = [
        ({"measure": "var"}, var.var),
        ({"measure": "es"}, var.es),
        ({"measure": "dv01"}, exposure.dv01),
        ({"measure": "dv01", "tenor": "10y"}, exposure.key_rate["10Y"].sum()),
        ({"measure": "factor", "factor": "twist"}, exposure.factor["twist"].sum()),
        ({"measure": "stress"}, -pnl.min()),
        ({"measure": "stress", "scenario": "Steepener 50 bp"}, -pnl["Steepener 50 bp"]),
    ]
    for limit, value in cases:
        assert checked(where=where, **limit)["value"].item() == pytest.approx(value, rel=1e-9), limit


@pytest.mark.parametrize(
    ("use", "status"), [(0.79, "ok"), (0.81, "warning"), (1, "warning"), (1.001, "breach")]
)
def test_levels(use, status):
    value = checked(measure="dv01")["value"].item()
    assert checked(measure="dv01", limit=value / use)["status"].item() == status


def test_a_short_position_uses_a_limit_and_a_gain_does_not():
    table = checked(measure="dv01", each="desk", limit=100).set_index("scope")
    assert table.loc["desk: Macro", "value"] < -100
    assert list(table["status"]) == ["breach", "breach"]
    assert checked(measure="stress", scenario="Parallel -100 bp", limit=1)["use"].item() == 0


@pytest.mark.parametrize(
    ("limit", "why"),
    [
        ({"measure": "var", "where": {"desk": "Rtes"}}, "Did you mean 'Rates'"),
        ({"measure": "var", "each": "dsk"}, "Did you mean 'desk'"),
        ({"measure": "factor", "factor": "twst"}, "Did you mean 'twist'"),
        ({"measure": "stress", "scenario": "Lehman"}, "Unknown scenario"),
        ({"measure": "dv01", "tenor": "8Y"}, "8Y"),
    ],
)
def test_a_limit_that_cannot_be_checked_does_not_pass(limit, why):
    use = check_limits(BOOK, MARKET, [{"measure": "es", "limit": 1e9}, {"limit": 1e9, **limit}], QUICK)
    assert use.status == "unchecked"
    assert why in use.lines()[0]
    assert list(use.plot().data[0].text) == ["not checked", "0%"]

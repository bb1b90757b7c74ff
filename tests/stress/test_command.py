import pytest

import risk
from risk import stress
from tests.cli.helpers import run

BOOK, MARKET = risk.sample()


@pytest.mark.parametrize(
    ("words", "scenarios"),
    [
        ("", None),
        ("--scenario SVB --scenario basel", ["SVB", "basel"]),
        ("--shock 10Y=50 --shock stocks=-20 --fill model", stress.conditional({"10Y": 50, "stocks": -20})),
        ("--shock parallel=50 --zero-rates", stress.Scenario("x", {"parallel": 50}, on="zero")),
        ("--start 2024-01-02 --end 2024-03-01 --by type", "2024-01-02 to 2024-03-01"),
    ],
)
def test_scenarios_equal_the_library(words, scenarios):
    found = run("stress", *words.split(), "--json").json["pnl"]
    assert list(found.values()) == pytest.approx(risk.stress_test(BOOK, MARKET, scenarios).pnl.tolist())


def test_other_analyses_equal_the_library():
    def printed(words):
        return run("stress", *words.split(), "--json").json

    assert printed("reverse --loss 2e6")["pnl"] == pytest.approx(-2e6)
    assert (
        printed("worst --count 2 --horizon 5")["pnl"]
        == stress.worst_windows(BOOK, MARKET, 5, 2).pnl.to_dict()
    )
    basel = stress.basel_test(BOOK, MARKET, 1e8, edition=2016, floor=0)
    assert printed("basel --tier1 1e8 --edition 2016 --floor 0")["ratio"] == basel.ratio
    assert printed("grid")["summary"]["0.0"]["0.0"] == 0
    assert printed("episodes")["SVB"]["2Y"] == -102
    assert printed("macro --shock PC1=-3")["summary"]["Bank C"]["capital"] == 95e7


@pytest.mark.parametrize(
    "words", ["--detail", "reverse --distance 3 --by type", "basel", "macro", "episodes", "grid --bp"]
)
def test_text_has_no_missing_figure(words):
    result = run("stress", *words.split())
    assert result.code == 0, result.err
    assert "nan" not in result.out.lower().split()


def test_macro_on_files(tmp_path):
    files = risk.ingest.sample_files()
    for name, table in zip(("history", "scenario"), stress.sample_macro(), strict=True):
        table.to_csv(tmp_path / f"{name}.csv")
    found = run(
        *(
            "stress",
            "macro",
            "--curves",
            files["ust"],
            "--bank",
            f"Mine={files['book_bonds']}",
            "--capital",
            "Mine=2e7",
        ),
        *("--history", tmp_path / "history.csv", "--scenario", tmp_path / "scenario.csv", "--json"),
    ).json["summary"]["Mine"]
    expected = stress.macro_stress(BOOK, MARKET, *stress.sample_macro(), capital=2e7).summary().iloc[0]
    assert found["percent_of_capital"] == pytest.approx(expected["percent_of_capital"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--loss 5", "risk stress reverse"),
        ("--shock 10Y", "NAME=VALUE"),
        ("--shock 11Y=5", "11Y"),
        ("--fill model", "--shock"),
        ("--end 2024-01-02", "--start"),
        ("basil", "basel"),
        ("basel --tier1 much", "tier1"),
        ("reverse --loss 1e12", "No move"),
        ("macro --scenario x.csv", "--history"),
    ],
)
def test_bad_input_exits_with_two(words, message):
    result = run("stress", *words.split())
    assert (result.code, message in result.err) == (2, True)

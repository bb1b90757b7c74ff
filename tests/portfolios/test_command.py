import pytest

import risk
from tests.cli.helpers import run
from tests.portfolios.helpers import sectors_of, simulated


@pytest.mark.parametrize(
    "view",
    ["allocate", "principal", "frontier", "absorption", "structure", "scores", "signal", "walk-forward"],
)
def test_each_view_runs_on_the_sample(view):
    assert run("portfolios", view, "--start", "2025-06-02", "--json").json["simulated"]
    assert "SIMULATED" in run("portfolios", view, "--start", "2025-06-02").out


def test_prices_with_limits_match_the_library(tmp_path):
    returns, _ = simulated(8, 200)
    (100 * (1 + returns).cumprod()).to_csv(tmp_path / "prices.csv", index_label="date")
    sectors = sectors_of(returns, 2)
    sectors.rename("sector").to_csv(tmp_path / "sectors.csv", index_label="ticker")
    found = run(
        *("portfolios", "--prices", tmp_path / "prices.csv", "--sectors", tmp_path / "sectors.csv", "--json"),
        *("--method", "min-variance", "--max-weight", "0.3", "--max-weight", "S1=0.01"),
        *("--max-sector", "sector 0=0.3", "--as-of", "2012-08-31"),
    ).json
    caps = {**dict.fromkeys(returns, 0.3), "S1": 0.01}
    limits = {"max_weight": caps, "sectors": sectors, "max_sector": {"sector 0": 0.3}}
    expected = risk.allocate(returns[:"2012-08-31"].iloc[1:], "min-variance", **limits)
    assert found["weights"] == pytest.approx(expected.weights.to_dict(), abs=1e-9)
    assert found["as_of"] == "2012-08-31"
    assert run("portfolios", "--returns", tmp_path / "prices.csv").code == 2


def test_a_saved_book_reads_back_at_its_value(tmp_path):
    path = tmp_path / "book.csv"
    assert run("portfolios", "--tenors", "2Y,10Y", "--out", path, "--value", "2500000").code == 0
    assert risk.price(risk.read_book(path), risk.sample()[1])["value"].sum() == pytest.approx(2.5e6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["principal", "--max-weight", "0.1"], "--max-weight has no effect"),
        (["--max-weight", "lots"], "Write 0.05"),
        (["--tenors", "11Y,zz"], "zz"),
        (["frontiers"], "Did you mean"),
        (["--start", "2090-01-01"], "no returns"),
    ],
)
def test_bad_options_exit_with_a_message(words, message):
    found = run("portfolios", *words)
    assert (found.code, found.out) == (2, "")
    assert message in found.err

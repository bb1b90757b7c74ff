import pytest

import risk
from tests.cli.helpers import run


def test_hedge_saves_tickets_that_give_the_after_figure(tmp_path):
    path = tmp_path / "tickets.csv"
    printed = run("hedge", "--instruments", "2Y,10Y,30Y", "--lot", 1e6, "--out", path, "--json").json
    book, market = risk.sample()
    assert printed["after"]["var"] == risk.value_at_risk(book + risk.read_book(path), market).var
    assert [ticket["size"] % 1e6 for ticket in printed["tickets"].values()] == [0, 0, 0]


def test_hedge_prints_the_frontier_and_the_walk_forward_test():
    done = run("hedge", "--factors", 2, "--frontier", "--walk-forward", "--start", "2026-10-01")
    assert done.code == 0, done.err
    for words in ("Factor-neutral hedge", "Tickets", "Stress", "Frontier", "key-rate", "SIMULATED DATA"):
        assert words in done.out


def test_a_conflict_is_bad_input():
    done = run("hedge", "--method", "dv01", "--long-only")
    assert done.code == 2
    assert "no sale of 10Y" in done.err


def test_relative_value_saves_a_trade(tmp_path):
    best = next(iter(run("relative-value", "--json").json["trades"]))
    done = run("relative-value", "--trade", best, "--dv01", 2000, "--out", tmp_path / "fly.csv")
    assert done.code == 0, done.err
    dv01 = risk.price(risk.read_book(tmp_path / "fly.csv"), risk.sample()[1])["dv01"]
    assert abs(dv01.iloc[1]) == pytest.approx(2000, rel=1e-3)


def test_relative_value_fits_a_books_prices(tmp_path):
    book, market = risk.sample()
    book.positions.assign(price=risk.price(book, market)["clean_price"]).to_csv(tmp_path / "book.csv")
    curves = risk.ingest.sample_files()["ust"]
    bonds = run("relative-value", "--curves", curves, "--book", tmp_path / "book.csv", "--json").json["bonds"]
    assert len(bonds) == len(book) - 1
    assert max(abs(bond["residual"]) for bond in bonds.values()) < 10

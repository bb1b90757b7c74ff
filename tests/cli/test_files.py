import pytest

from risk.core.result import format_figure
from risk.ingest import sample_files
from tests.cli.helpers import run

CURVES = ("--curves", sample_files()["ust"])


@pytest.fixture
def book(tmp_path):
    path = tmp_path / "book.csv"
    path.write_text("id,notional,maturity\nlong,10000000,10Y\n")
    return path


def test_a_par_bond_is_priced_at_par_and_yields_its_coupon(book, tmp_path):
    found = run("price", *CURVES, "--book", book, "--out", tmp_path / "prices.csv", "--json").json
    bond = found["positions"]["long"]
    assert (found["value"], bond["clean_price"]) == pytest.approx((1e7, 100))
    assert bond["ytm"] == pytest.approx(bond["coupon"])
    assert "long" in (tmp_path / "prices.csv").read_text()
    assert "100.0000" in run("price", *CURVES, "--book", book).out


def test_measures_that_do_not_apply_are_not_printed_as_nan():
    done = run("price", "--sample", "mixed")
    assert done.code == 0
    assert not {"nan", "NaN", "NaT"} & set(done.out.split())


def test_books_add_up(book, tmp_path):
    (tmp_path / "more.csv").write_text("id,notional,maturity\nshort,-4000000,10Y\n")
    found = run("price", *CURVES, "--book", book, "--book", tmp_path / "more.csv", "--json").json
    assert found["value"] == pytest.approx(6e6)


def test_a_second_file_is_refused_where_one_is_read(book):
    done = run("what-if", "--trade", book, "--trade", book)
    assert done.code == 2
    assert "more than once" in done.err


@pytest.mark.parametrize("command", ["hedge", "price"])
def test_an_input_is_never_overwritten(book, command):
    before = book.read_text()
    assert run(command, *CURVES, "--book", book, "--out", book).code == 2
    assert book.read_text() == before


def test_the_hint_for_a_books_unit_settles_the_doubt(book):
    book.write_text("id,notional,maturity,coupon\na,1000000,10Y,0.0425\n")
    words = ("price", *CURVES, "--book", book)
    assert "--read book.unit=VALUE" in run(*words).err
    found = run(*words, "--read", "book.unit=decimal", "--json").json
    assert found["positions"]["a"]["coupon"] == pytest.approx(4.25)


def test_a_hint_names_the_curve_in_doubt(tmp_path):
    (tmp_path / "low.csv").write_text("date,1M,3M\n2021-05-03,0.02,0.04\n")
    done = run("check", "--curves", f"UST={CURVES[1]}", "--curves", f"LOW={tmp_path / 'low.csv'}")
    assert "--unit LOW=VALUE" in done.err


@pytest.mark.parametrize(
    ("figure", "text"),
    [(4e-5, "0.00004"), (-1e-9, "0"), (3.14159, "3.142"), (100.0, "100"), (-12345.6, "-12,346")],
)
def test_figures_are_written_without_exponents(figure, text):
    assert format_figure(figure) == text


def test_one_book_is_not_counted_twice(book):
    assert "twice" in run("price", *CURVES, "--book", book, "--book", book).err


def test_check_says_how_a_curve_was_read_and_tries_the_book(book):
    words = ("check", *CURVES, "--book", book)
    assert "curve of par rates" in run(*words, "--strict").out
    assert "curve of zero rates" in run(*words, "--quote", "zero").out
    book.write_text("id,notional,maturity,currency\na,1000000,10Y,USD\nb,1000000,10Y,JPY\n")
    assert run(*words, "--json").json["ok"] is False
    assert run(*words, "--strict").code == 2

import gzip
import io
import os
import zipfile

import pandas as pd
import pytest

from risk import InputError
from risk.tables import read_table, read_text
from tests.readers.helpers import file, workbook

TEXT = "name,shock\nZürich rally,-12.5\nFlat,3\n"


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return stream.getvalue()


FORMS = {
    "titles and footers": lambda: f"Shocks\nAs of,2024-08-29\n\n{TEXT}\n\nSource: desk\n2 rows\n",
    "windows": lambda: TEXT.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda: TEXT.replace("\n", "\r"),
    "utf-8 with a mark": lambda: TEXT.encode("utf-8-sig"),
    "unicode text": lambda: TEXT.replace(",", "\t").encode("utf-16"),
    "german": lambda: "sep=;\n" + TEXT.replace(",", ";").replace(".", ","),
    "markdown": lambda: "| name | shock |\n|---|---|\n| Zürich rally | -12.5 |\n| Flat | 3 |\n",
    "aligned": lambda: "name           shock\nZürich rally   -12.5\nFlat               3\n",
    "spaces before quotes": lambda: '"name", "shock"\n"Zürich rally", "-12.5"\n"Flat", "3"\n',
    "repeated header": lambda: TEXT.replace("Flat", "name,shock\nFlat"),
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "zip": lambda: zipped(shocks=TEXT),
    "parquet": lambda: pd.read_csv(io.StringIO(TEXT)).to_parquet(),
    "json": lambda: pd.read_csv(io.StringIO(TEXT)).to_json(orient="records"),
    "excel": lambda: workbook(
        {"S": [[], ["", "name", "shock"], ["", "Zürich rally", -12.5], ["", "Flat", "3"]]}
    ).getvalue(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form):
    table = read_table(file(FORMS[form]()), known=lambda label: label in ("name", "shock"))
    assert table.text("Name").tolist() == ["Zürich rally", "Flat"]
    assert table.numbers(["shock"])[:, 0].tolist() == [-12.5, 3]


def test_lines_count_titles_and_line_breaks_in_cells():
    table = read_table(file('Title\n\nname,a,b\n"two\nlines",1,2\n\nnext,3,4\n'))
    assert table.lines.tolist() == [4, 7]


def test_an_upload_reads_twice_and_shows_no_folder():
    upload = file(TEXT, r"C:\Users\someone\shocks.csv")
    assert [read_table(upload).name for _ in range(2)] == ["shocks.csv"] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"<!DOCTYPE html><html>busy</html>", "web page"),
        (b"%PDF-1.7 ...", "not text"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"PAR1 cut off", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut off", "damaged"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:30], "Cannot read"),
        (b'[{"a": 1', "not whole"),
        (b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        (b"a,b\n1,2\n3,1,000\n4,5\n", "line 3 has more cells"),
        (b'a,b,c\n1,2,"x\n3,4,y\n5,6,z\n', "line 2: a quote opens"),
    ],
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(file(content))


@pytest.mark.parametrize(
    "source", [None, 3, [], "", "no such file.csv", "https://example.invalid/a.csv", b"a,b"]
)
def test_what_is_no_source(source):
    with pytest.raises(InputError):
        read_table(source)


def test_several_sheets_are_offered():
    book = workbook({"A": [["x", "y"], [1, 2]], "B": [["x", "y"], [3, 4]]})
    with pytest.raises(InputError) as error:
        read_table(book)
    assert (error.value.option, error.value.choices) == ("sheet", ("A", "B"))
    assert (
        read_table(book, sheet="b").numbers(["x"])[0, 0]
        == read_table(book, sheet=1).numbers(["x"])[0, 0]
        == 3
    )


def test_a_workbook_reads_as_it_is_shown():
    table = read_table(workbook({"S": [["rate", "sum"], [0.04125, 1], [-0.005, "=1/0"]]}, percent=[0]))
    assert table.numbers(["rate"])[:, 0].tolist() == [4.125, -0.5]
    with pytest.raises(InputError, match="row 3: sum is '#DIV/0!'"):
        table.numbers(["sum"])


def test_size_limits_refuse_before_reading(tmp_path):
    (path := tmp_path / "large.csv").touch()
    os.truncate(path, 501 * 10**6)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_table(path)
    packed = bytearray(zipped(large="a,b\n1,2\n"))
    size_at = packed.index(b"PK\x01\x02") + 24
    packed[size_at : size_at + 4] = (600 * 10**6).to_bytes(4, "little")
    with pytest.raises(InputError, match=r"unpacked.*limit of 500 MB"):
        read_table(file(bytes(packed)))
    with pytest.raises(InputError, match=r"limit of .* cells"):
        read_table(workbook({"S": [["a"], *[[]] * 9999, [None] * 9999 + [1]]}))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(
            (name, encoding)
            for name in ("\u22120.5", "£", "€m", "4⅛")
            for encoding in ("utf-8", "utf-8-sig", "utf-16")
        ),
        *((name, "cp1252") for name in ("£m", "Échéance", "1 año", "4½% Treasury Gilt")),
        *((name, "cp932") for name in ("基準日", "終値")),
    ],
)
def test_a_lone_sign_among_figures_is_decoded(name, encoding):
    text = "name,shock\n" + "flat,1.25\n" * 3000 + f"{name},2\n"
    assert read_table(file(text.encode(encoding))).text("name").iloc[-1] == name


def test_a_stated_encoding_is_used_or_refused():
    content = "name,shock\n国债,2\n".encode("gbk")
    assert read_table(file(content), encoding="gbk").text("name")[0] == "国债"
    for wrong in ("utf-8", "no such codec"):
        with pytest.raises(InputError, match=f"not text in {wrong}") as error:
            read_table(file(content), encoding=wrong)
        assert error.value.option == "encoding"


def test_a_text_file_is_read_whole_from_a_path_or_an_upload(tmp_path):
    (tmp_path / "a.toml").write_text(TEXT, encoding="utf-16")
    assert read_text(tmp_path / "a.toml") == read_text(file(TEXT.encode("cp1252"))) == TEXT
    (tmp_path / "b.csv").write_text(TEXT, encoding="utf-8")
    for wrong, cause in ((tmp_path, "is a folder"), (tmp_path / "c.toml", "Cannot open")):
        with pytest.raises(InputError, match=cause):
            read_text(wrong)


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(("rows", "dates"), [(1, 20), (3, 60), (2, 400)])
def test_a_list_in_a_cell_is_not_taken_for_the_separator(rows, dates, quote):
    calls = "; ".join(f"{day:%Y-%m-%d} 101" for day in pd.date_range("2029-01-01", periods=dates, freq="MS"))
    text = "id,notional,call_schedule\n" + f"A,5,{quote}{calls}{quote}\n" * rows
    assert read_table(file(text)).text(2).tolist() == [calls] * rows


def test_commas_in_a_title_and_in_figures_do_not_outvote_semicolons():
    table = read_table(file("Yields, daily, percent\nname;2Y;10Y\nA;4,1;4,5\nB;4,2;4,6\n"))
    assert table.text(2).tolist() == ["4,5", "4,6"]

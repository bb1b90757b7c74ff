"""What a run records about its inputs, and what later runs make of a run that has been altered."""

import hashlib
import io
import shutil
import struct
from contextlib import suppress

import pandas as pd
import pytest

import risk
from risk.report import Limit, build_report, open_run, runs, stored_runs
from risk.report.limits import under_both_readings
from tests.report.helpers import LAST, config_in, desk, positions
from tests.report.test_fuzz import CONFIG, stored_folder


def test_a_changed_byte_in_a_cached_day_does_not_change_the_month_to_date(tmp_path):
    def month():
        return build_report(*desk(), CONFIG, history=tmp_path).headline["pnl"]["month"]["actual"]

    path = stored_folder(tmp_path) / "runs/2024-06-27/1/pnl.parquet"
    expected, content = month(), path.read_bytes()
    actual = pd.read_parquet(io.BytesIO(content))["actual"].iloc[0]
    assert struct.pack("<d", actual) in content
    path.write_bytes(content.replace(struct.pack("<d", actual), struct.pack("<d", -actual)))
    assert month() == pytest.approx(expected)


def test_a_run_that_was_copied_to_another_date_is_passed_over(tmp_path):
    out = stored_folder(tmp_path)
    shutil.copytree(out / "runs/2024-06-27", out / "runs/2024-06-20")
    with pytest.warns(UserWarning, match="is the run of 2024-06-27"):
        assert [str(run.as_of) for run in stored_runs(out)] == ["2024-06-26", "2024-06-27"]


def test_a_stored_table_is_refused_by_its_size_before_it_is_unpacked(tmp_path, monkeypatch):
    run = open_run(stored_folder(tmp_path) / "runs/2024-06-27/1")
    monkeypatch.setattr(runs, "TABLE_CELLS", runs.SizeLimit(5, "cells", ""))
    with pytest.raises(risk.InputError, match="past the limit of 5 cells"):
        run.positions()


def test_a_report_on_dated_books_records_the_hash_of_every_file(tmp_path):
    positions().to_csv(tmp_path / f"book_{LAST}.csv", index=False)
    report = risk.write_report(config_in(tmp_path, LAST, {"book": "book_{date}.csv", "as_of": LAST}))
    recorded = {row["source"]: row["sha256"] for row in report.record["inputs"]}
    for name in ("curves.csv", f"book_{LAST}.csv"):
        assert recorded[name] == hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()


def test_a_group_that_breaches_only_with_the_quotes_as_given_is_listed():
    book, market = desk()
    limit = Limit(measure="notional", each="desk", worst=1, limit=1e7)
    slips = risk.report.check_limits(book, market, [limit])
    large = positions().assign(notional=[4e6, 3e6, -2e7])
    table = under_both_readings(slips, risk.report.check_limits(*desk(large), [limit])).table
    assert table[["scope", "status"]].to_numpy().tolist() == [
        ["desk: Macro", "unchecked"],
        ["desk: Rates", "ok"],
    ]
    assert table["use_as_given"].iloc[0] == 2


def test_the_size_of_a_table_can_be_checked_whichever_byte_is_damaged():
    content, sized = positions().to_parquet(), 0
    for at in range(len(content)):
        with suppress(OSError, ValueError):
            runs.check_table_size(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :], "book")
            sized += 1
    assert 0 < sized < len(content)

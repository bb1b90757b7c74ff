"""Drafts on disk, and the edits of a grid on rows that change beneath them."""

from datetime import date

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from risk.workbench.editable_grid import row_keys, with_edits
from risk.workspace.drafts import Drafts


def test_a_draft_is_read_by_another_session_and_a_damaged_one_is_passed_over(tmp_path):
    value = {"from": date(2024, 2, 29), "tenors": ["2Y", "10Y"], "blank": None}
    Drafts(tmp_path).put("../a name", value)
    assert Drafts(tmp_path).get("../a name") == value
    [file] = (tmp_path / "drafts").iterdir()
    assert file.stat().st_mode & 0o077 == 0
    file.write_text("{")
    assert Drafts(tmp_path).get("../a name", "default") == "default"


def test_a_draft_that_cannot_be_written_is_held_and_makes_no_folder(tmp_path):
    drafts = Drafts(tmp_path / "deleted")
    drafts.put("a", 1)
    assert (drafts.get("a"), drafts.unsaved, list(tmp_path.iterdir())) == (1, {"a": 1}, [])


@given(st.permutations(range(5)))
def test_edits_follow_their_rows_through_new_rows_columns_and_order(order):
    start = pd.DataFrame({"id": list("abcc"), "notional": [1.0, 2.0, 3.0, 3.0]})
    _, b, c, _ = row_keys(start)
    typed = {b: {"notional": 7, "desk": "Rates"}, c: None, "+1": {"id": "new"}, "gone.0": {"notional": 9}}
    later = pd.concat([start, pd.DataFrame({"id": ["d"], "notional": [4.0]})]).iloc[list(order)]
    rows, _ = with_edits(later.assign(coupon=None)[["coupon", "notional", "id"]], typed)
    found = sorted(rows.fillna({"notional": 0, "desk": ""})[["id", "notional", "desk"]].values.tolist())
    assert found == [["a", 1, ""], ["b", 7, "Rates"], ["c", 3, ""], ["d", 4, ""], ["new", 0, ""]]

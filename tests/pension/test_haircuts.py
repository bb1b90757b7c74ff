"""A book's own column of haircuts, and the bands of the standard ones."""

import contextlib
import io

import numpy as np
import pytest

import risk
from tests.fuzzing import damaged_copies
from tests.pension.helpers import book, flat_market, strip

CASES = 30
ASSETS = """id,type,notional,maturity,coupon,curve,haircut
Short,bond,1000000,2027-06-30,4,GOV,1.5
Long,bond,2000000,2045-06-30,4.5,GOV,15%
Other,bond,3000000,2035-06-30,4.25,GOV,N/A
"""


def calls(held):
    held = risk.read_book(io.StringIO(held)) if isinstance(held, str) else held
    return risk.collateral_calls(held, flat_market(), {"parallel": 100})


def test_one_year_and_five_years_are_both_in_the_middle_band():
    # 12 CFR Part 45, Appendix B: less than one year, between one and five years, greater than five years.
    days = ["2026-06-29", "2026-06-30", "2030-06-30", "2030-07-01"]
    held = book(*(strip(1e6, 1) | {"maturity": day} for day in days))
    assert 100 * calls(held).pool.haircut == pytest.approx([0.5, 2, 2, 4])


@pytest.mark.parametrize("header", ["haircut", "Haircut (%)", "haircut_pct", "Repo haircut"])
def test_usual_headers_are_read(header):
    assert 100 * calls(ASSETS.replace("haircut", header)).pool.haircut == pytest.approx([1.5, 15, 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ASSETS.replace("haircut", "Haircut (bp)"), "one column, in percent"),
        (ASSETS.replace("1.5", "0.015").replace("15%", "0.15"), "looks like a fraction"),
    ],
)
def test_other_units_are_refused(text, cause):
    with pytest.raises(risk.InputError, match=cause):
        calls(text)


def test_damaged_haircuts_give_finite_figures_or_an_input_error():
    for text in damaged_copies([ASSETS], CASES, seed="haircuts"):
        with contextlib.suppress(risk.InputError):
            assert np.isfinite(calls(text).table.to_numpy()).all(), text

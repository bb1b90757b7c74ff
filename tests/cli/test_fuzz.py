"""Damaged text in a flag gives a result or exit code 2, and never a fault. No flag here reaches a network."""

import random

import pytest

from tests.cli.helpers import run
from tests.fuzzing import PIECES, damaged
from tests.report.helpers import positions, yields

EXPOSURES, VAR = ["exposures"], ["var", "--method", "parametric"]
# The command, a flag whose text it parses, and a value that it accepts.
ON_FILES = [
    (EXPOSURES, "--as-of", "2024-06-27"),
    (EXPOSURES, "--read", "curves.dayfirst=false"),
    (EXPOSURES, "--read", "book.columns.notional=notional"),
    (EXPOSURES, "--unit", "curves=percent"),
    (EXPOSURES, "--quote", "par"),
    (EXPOSURES, "--drop", "10Y@2024-03-28"),
    (EXPOSURES, "--extrapolation", "smith-wilson ufr=3.3 llp=30"),
    (EXPOSURES, "--currency", "USD"),
    (EXPOSURES, "--by", "desk"),
    (EXPOSURES, "--horizon", "10"),
    (VAR, "--units", "bp"),
    (["factors"], "--tenors", "2Y,5Y,10Y"),
    (["events"], "--days", "20"),
    (["price-profile"], "--shift", "100"),
    (["stress"], "--shock", "10Y=50"),
    (["stress"], "--shock", "twist=2sd"),
    (["stress", "basel"], "--capital", "1000000"),
    (["stress", "basel"], "--floor", "-1.5"),
    (["simulate", "--paths", "16"], "--view", "6M:2Y=3,10Y=4"),
    (["hedge", "--method", "dv01"], "--instruments", "2Y,10Y"),
    (["hedge", "--method", "factor-neutral"], "--factors", "shift,twist"),
    (["outlier-tests"], "--sizes", "USD=200,300,150"),
    (["income", "--shock", "parallel=100"], "--ramp", "6"),
    (["collateral", "--scenario", "curve"], "--haircut", "government=3"),
]
WITHOUT_FILES = [
    (["portfolios", "--sample", "mixed"], "--max-weight", "0.2"),
    (["portfolios", "--sample", "mixed"], "--max-sector", "Energy=0.2"),
    (["workspace", "add", "Desk"], "--set", "confidence=0.975"),
    (["workspace", "add", "Desk"], "--set", 'limits=[{measure="var", limit=2e6}, "tracking_error=2%"]'),
    (["workspace", "add", "Desk"], "--set", "bank={months=24, sizes={NOK=[200,300,150]}}"),
    (["workspace", "add", "Desk"], "--as-of", "2024-06-27"),
]


def cases_in(folder):
    yields().to_csv(folder / "usd.csv")
    positions().to_csv(folder / "book.csv", index=False)
    run("workspace", "create", "Desk")
    files = ["--curves", folder / "usd.csv", "--book", folder / "book.csv", "--read", "curves.currency=USD"]
    return [([*words, *files], flag, value) for words, flag, value in ON_FILES] + WITHOUT_FILES


def check_flag(seed, cases):
    rng = random.Random(seed)
    words, flag, value = rng.choice(cases)
    name, equals, _ = value.rpartition("=")
    text = damaged(value, rng) if rng.random() < 0.6 else name + equals + rng.choice(PIECES)
    text = text.replace("\x00", "")  # which no shell can pass
    done = run(*words, f"{flag}={text}")
    assert done.code in (0, 2), (words[0], flag, text, done.err)
    assert not {"nan", "inf", "-inf"} & {*done.out.lower().split()} - {text}, (words[0], flag, text)


@pytest.mark.slow
def test_damaged_flags(tmp_path):
    cases = cases_in(tmp_path)
    for seed in range(60):
        check_flag(seed, cases)

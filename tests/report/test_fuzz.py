"""Damaged configs and stored runs give a sound result or an InputError. Nothing is fetched or sent."""

import json
import math
import random
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w

import risk
from risk.report import ReportConfig, build_report, check_limits, limit_history, open_run
from tests.fuzzing import damaged
from tests.report.helpers import QUICK, desk, positions, with_damaged_bytes, with_odd_value, yields

EVERY_SECTION = (Path(__file__).parent / "every_section.toml").read_text(encoding="utf-8")


def described(config):
    """All that a config says, with the order of its curves, since the first is the main one."""
    data = json.dumps(config.data.to_dict(), sort_keys=True, default=str)  # in which NaN equals NaN
    return config.model_dump(exclude={"data"}), data, list(config.data.curves)


def check_config(seed, folder):
    rng = random.Random(seed)
    if rng.random() < 0.3:
        text = damaged(EVERY_SECTION, rng)
    else:
        text = tomli_w.dumps(with_odd_value(tomllib.loads(EVERY_SECTION), rng))
    try:
        config = ReportConfig.from_toml(text, folder)
    except risk.InputError:
        return
    assert described(ReportConfig.from_toml(config.to_toml())) == described(config)


def check_limit(seed, book, market):
    rng = random.Random(seed)
    limit = dict(rng.choice(tomllib.loads(EVERY_SECTION)["limits"]))
    texts = [key for key, value in limit.items() if isinstance(value, str)]
    if rng.random() < 0.5:
        key = rng.choice(texts)
        limit[key] = damaged(limit[key], rng)
    else:
        limit = with_odd_value(limit, rng)
    with suppress(risk.InputError):
        use = check_limits(book, market, [limit], QUICK | {"method": "parametric"}, benchmark=book)
        assert (
            use.table.query("status != 'unchecked'")[["value", "limit", "use"]].map(math.isfinite).all().all()
        )


CONFIG = ReportConfig(
    analysis=QUICK | {"method": "parametric", "backtest_days": 3}, limits=[{"measure": "dv01", "limit": 1}]
)


def stored_folder(out):
    """Two runs, of which the second has every kind of cached table."""
    data = {"curves": risk.ingest.Source((yields(),), {"currency": "USD"}), "book": positions()}
    risk.report.backfill(CONFIG, "2024-06-26", "2024-06-27", out, **data)
    return out


def damage_run(seed, source, out):
    """Copy a report folder with one file of its last run damaged, and give that run's folder and the file."""
    rng = random.Random(seed)
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(source, out, ignore=shutil.ignore_patterns("*.html", "*.xlsx"))
    folder = out / "runs/2024-06-27/1"
    if rng.random() < 0.4:
        path = folder / "summary.json"
        path.write_text(json.dumps(with_odd_value(json.loads(path.read_text()), rng), default=str))
    else:
        path = rng.choice(sorted(folder.glob("*.*")))
        path.write_bytes(with_damaged_bytes(path.read_bytes(), rng))
    return folder, path


def check_run(seed, source, out):
    folder, _ = damage_run(seed, source, out)
    with suppress(risk.InputError):
        history = limit_history(out)
        assert history.table["use"].eq(history.table["value"].abs()).all()  # the limit is 1
        history.summary()
    with suppress(risk.InputError):
        run = open_run(folder)
        assert math.isfinite(run.summary["var"])
        run.figures()
        assert list(run.book().positions["notional"]) == list(positions()["notional"])


def check_next_report(seed, source, out, whole):
    _, path = damage_run(seed, source, out)
    report = build_report(*desk(), CONFIG, history=out)
    assert json.loads(report.to_json())["var"] == whole.var
    assert report.lines()
    month = report.headline["pnl"]["month"]
    if path.stem in ("pnl", "pnl_groups", "backtest", "limits"):
        assert month["actual"] == pytest.approx(whole.headline["pnl"]["month"]["actual"])


def test_a_damaged_config_is_refused_or_survives_a_round_trip(tmp_path):
    for seed in range(150):
        check_config(seed, tmp_path)


def test_a_damaged_limit_is_refused_or_unchecked_or_finite():
    book, market = desk()
    for seed in range(60):
        check_limit(seed, book, market)


def test_a_damaged_run_is_refused_or_whole_and_never_stops_the_next_report(tmp_path):
    source = stored_folder(tmp_path / "whole")
    whole = build_report(*desk(), CONFIG, history=source)
    for seed in range(40):
        check_run(seed, source, tmp_path / "damaged")
    for seed in range(6):
        check_next_report(seed, source, tmp_path / "damaged", whole)

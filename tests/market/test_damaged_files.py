"""A damaged history or answer gives an InputError, or a market whose figures are finite."""

import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest

import risk
from risk.market.events import EventCalendar
from tests.fuzzing import damaged_copies
from tests.market import samples

DAYS = pd.bdate_range(end="2024-03-19", periods=5)
YIELDS = pd.DataFrame({"1Y": 4.9, "2Y": 4.6, "5Y": 4.2, "10Y": 4.0}, DAYS).add(np.arange(5) / 100, axis=0)
CURVES = {
    name: risk.CurveHistory(YIELDS, quote="zero", currency=name, kind="swap") for name in ("USD", "EUR")
}


def finite(table):
    """Blanks are quotes that are missing. Anything else must be a number, and there must be one."""
    figures = table.to_numpy(float)
    return np.isfinite(figures).any() and not np.isinf(figures).any()


def vols(text):
    table = risk.read_vols(io.StringIO(text))
    volatilities = risk.Market(CURVES, vols=table).snapshot().volatilities
    one = np.ones(1)
    for name in CURVES:
        swaption, caplet = (
            volatilities.of_options(name, one, one, one / 25, one / 20, one * at) for at in (np.nan, 1)
        )
        quoted = volatilities.swaptions(name)
        assert not quoted or np.isfinite(swaption).all()
        assert not (quoted or volatilities.caplets(name)) or np.isfinite(caplet).all()
    return finite(table)


def cpi(text):
    table = risk.read_cpi(io.StringIO(text), series="USCPI")
    indices = risk.Market(CURVES, cpi=table).snapshot().cpi
    return finite(table) and all(np.isfinite(index.levels).all() for index in indices.values())


def events(text):
    calendar = EventCalendar.of(risk.read_events(io.StringIO(text)))
    return np.isfinite(calendar.expected("USD", 20_000, 22_000)).all()


def eiopa(text):
    return np.isfinite(risk.read_curves(io.StringIO(text)).zero_rates(["1Y", "30Y"])).all()


def spreads(text):
    table = risk.read_series(io.StringIO(text), unit="bp")
    return finite(table) and finite(risk.Market(CURVES, spreads=table).levels())


def fixings(text):
    table = risk.read_series(io.StringIO(text), unit="percent")
    today = risk.Market(CURVES, fixings=table).snapshot()
    growth, _ = today.fixings["USD"].growth(np.array([today.day - 5]), today.day, today.day)
    return finite(table) and np.isfinite(growth).all()


def answers(text):
    def cell(written):
        with contextlib.suppress(ValueError):
            return float(written)
        return written

    slipped = YIELDS.copy()
    slipped.iloc[-1, 2] = 5.24
    rows = [list(map(cell, row)) for row in csv.reader(text.replace("\0", " ").splitlines()) if row]
    return finite(risk.Market(risk.CurveHistory(slipped), answers=rows).levels())


ANSWERS = [
    f"5Y,2024-03-19,{action},5.24\nUSD:10Y,2024-03-18,drop\n" for action in ("drop", "adjust", "convert")
]
SEEDS = {
    vols: list(samples.VOLS.values()),
    cpi: list(samples.CPI.values()),
    events: list(samples.EVENTS.values()),
    eiopa: [samples.EIOPA],
    spreads: list(samples.SPREADS.values()),
    fixings: list(samples.FIXINGS.values()),
    answers: ANSWERS,
}


@pytest.mark.slow
@pytest.mark.parametrize("gives_finite_figures", SEEDS, ids=lambda check: check.__name__)
def test_damaged_files(gives_finite_figures):
    whole = SEEDS[gives_finite_figures]
    assert all(map(gives_finite_figures, whole))
    for text in damaged_copies(whole, 60, seed=gives_finite_figures.__name__):
        with contextlib.suppress(risk.InputError):
            assert gives_finite_figures(text), text

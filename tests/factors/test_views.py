"""A view of future yields is read as it was meant, or refused."""

import numpy as np
import pandas as pd
import pytest

import risk
from risk.factors.dynamics.drift import read_view
from tests.factors.histories import history, made_moves
from tests.fuzzing import damaged_copies

TYPED = ["6M: 2Y=3.5; 1Y: 2Y=3, 10Y=4", "2030-12-31: 2Y=3%, 10Y=4.25%", "18M:30Y=5"]


@pytest.fixture(scope="module")
def market():
    return risk.Market(history(made_moves(100)))


def simulate(market, view):
    drift = read_view(view.split(";")) if isinstance(view, str) else view
    return risk.simulate_curves(market, horizon=40, steps=2, paths=2, drift=drift)


def test_typed_text_gives_yields_by_date_and_tenor():
    assert read_view(["6M: 2Y=3.5%", " ", "1Y:2Y=3, UST:10Y = 4", "6M: 5Y=-0.25"]) == {
        "6M": {"2Y": 3.5, "5Y": -0.25},
        "1Y": {"2Y": 3.0, "UST:10Y": 4.0},
    }


def test_a_damaged_view_is_refused_or_gives_finite_yields(market):
    for text in damaged_copies(TYPED, 100, seed=0):
        try:
            paths = simulate(market, text)
        except risk.InputError:
            continue
        assert np.isfinite(paths.yields).all()


@pytest.mark.parametrize(
    ("view", "words"),
    [
        ("2520: 10Y=7", "a period such as 10Y"),
        ("1Y: 10Y=7, 10Y=3", "two different yields"),
        ("1Y: 10Y=7; 12M: 120M=3", "two different yields"),
        ("1Y: 10Y=nan, 2Y=3", "cannot be read"),
        ("1Y: 10Y=3,5", "cannot be read"),
        ("9999-12-31: 10Y=7", "within 150 years"),
        ({10**400: {"10Y": 3}}, "within 150 years"),
        ({True: {"10Y": 3}}, "year-month-day"),
        ({"1Y": {"10Y": 10**400}}, "finite number"),
        (pd.DataFrame({"10Y": 4.0}, range(1, 100_002)), "limit of 100,000 yields"),
    ],
)
def test_refusals(market, view, words):
    with pytest.raises(risk.InputError, match=words):
        simulate(market, view)

"""What must hold of VaR for any book, on seeded random parts of the mixed sample."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import risk

BOOK, MARKET = risk.sample("mixed")


def some_book(seed):
    rng = np.random.default_rng(seed)
    part = BOOK.select(rng.permutation(len(BOOK)) < rng.integers(1, 25))
    return part.resized(part.terms.size * rng.uniform(-2, 2, len(part)))


def var(book, method):
    return risk.value_at_risk(book, MARKET, method=method, paths=2048)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(list(risk.var.METHODS)))
def test_var_adds_up_scales_cancels_and_ignores_order(seed, method):
    book = some_book(seed)
    result = var(book, method)
    close = {"rel": 1e-6, "abs": 1e-4}
    assert result.es >= result.var
    for parts in (result.by_factor, result.by_position, result.by("desk")["var"]):
        assert parts.sum() == pytest.approx(result.var, **close)
    assert result.es_by_position.sum() == pytest.approx(result.es, **close)
    assert var(book * 3, method).var == pytest.approx(3 * result.var, **close)
    assert var(book - book, method).var == pytest.approx(0, abs=1e-2)
    shuffled = risk.Book(book.positions.iloc[::-1, ::-1])
    assert var(shuffled, method).by_position[result.by_position.index].tolist() == pytest.approx(
        result.by_position.tolist(), abs=1e-6 * abs(result.var) + 1e-4
    )


def test_every_public_name_is_documented():
    packages = [risk, *(part for name in risk.__all__ if inspect.ismodule(part := getattr(risk, name)))]
    named = [getattr(package, name) for package in packages for name in package.__all__]
    assert not [item for item in named if callable(item) and not inspect.getdoc(item)]

import numpy as np
import pytest
from numpy.testing import assert_allclose

from risk import InputError, Market, curve_factors
from risk.factors import factor_basis
from tests.factors.histories import history, made_moves

NAMED = ["shift", "twist", "curvature"]


def test_is_the_curve_factors_of_the_latest_window_and_sees_nothing_later():
    curves = history(made_moves())
    market = Market(curves, as_of=curves.dates[700])
    basis, fit = factor_basis(market), curve_factors(curves, curves.dates[200], curves.dates[700])
    assert_allclose(basis.loadings, fit.loadings[NAMED], atol=1e-10)
    assert_allclose(basis.projection, fit.projection.loc[NAMED], atol=1e-10)
    assert_allclose(basis.volatility, fit.volatility[NAMED])
    assert factor_basis(market) is basis


def test_parts_sum_to_the_moves_and_a_hedged_book_has_none_in_the_named_ones():
    curves = {"UST": history(made_moves()), "SOFR": history(made_moves(seed=1)[["2Y", "10Y"]])}
    market = Market(curves, curves["UST"].yields[["5Y"]].set_axis(["AAPL"], axis=1) + 100)
    basis = factor_basis(market, ["vol:USD", *market.drivers[::-1], "spread:IG"])
    assert list(basis.loadings) == ["UST:shift", "UST:twist", "UST:curvature", "SOFR:shift", "SOFR:twist"]
    assert_allclose(basis.projection @ basis.loadings, np.eye(5), atol=1e-10)
    moves, delta = np.split(np.random.default_rng(0).normal(size=(9, len(basis.drivers))), [8])
    parts = basis.split(moves)
    assert list(parts) == [*NAMED, "residual", "equity", "spread", "volatility"]
    assert_allclose(sum(parts.values()), moves, atol=1e-12)
    hedged = delta - delta @ basis.loadings.to_numpy() @ basis.projection.to_numpy()
    assert_allclose([parts[name] @ hedged.T for name in NAMED], 0, atol=1e-10)
    assert list(factor_basis(market, market.curve_drivers("SOFR")).loadings) == ["SOFR:shift", "SOFR:twist"]


@pytest.mark.parametrize("rows", [1, 2, 3, 10])
def test_short_histories_still_split(rows):
    basis = factor_basis(Market(history(made_moves(rows))))
    assert basis.factors[:1] == ([] if rows < 3 else ["shift"])
    assert_allclose(sum(basis.split(np.ones(11)).values()), 1)


def test_part_of_a_curve_is_refused():
    market = Market(history(made_moves(50)))
    with pytest.raises(InputError, match="all of a curve's tenors"):
        factor_basis(market, ["2Y"])
    with pytest.raises(InputError, match="4Y"):
        factor_basis(market, [*market.drivers, "4Y"])

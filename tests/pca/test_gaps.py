import numpy as np
import pytest
from numpy.testing import assert_allclose

from risk import principal_components
from tests.pca.helpers import degrees, separated


def test_em_gives_the_closed_form_for_a_late_starter():
    # Anderson (1957): regress the short series on the long ones, and carry that to the whole sample.
    table = separated(600, 5, noise=2).to_numpy().copy()
    table[:500, 4] = np.nan
    late = np.cov(table[500:].T, ddof=0)
    slopes = np.linalg.solve(late[:4, :4], late[:4, 4])
    long = np.cov(table[:, :4].T, ddof=0)
    lift = np.vstack([np.eye(4), slopes])
    wanted = lift @ long @ lift.T + np.diag([0, 0, 0, 0, late[4, 4] - slopes @ late[:4, 4]])
    fit = principal_components(table)
    assert_allclose(fit.scaled_loadings @ fit.scaled_loadings.T, wanted * 600 / 599, rtol=1e-5)
    shift = table[:, :4].mean(axis=0) - table[500:, :4].mean(axis=0)
    assert fit.mean[4] == pytest.approx(table[500:, 4].mean() + slopes @ shift, abs=1e-5)


@pytest.mark.parametrize(("solver", "shape", "most"), [("em", (500, 12), 0.3), ("nipals", (100, 200), 4)])
@pytest.mark.parametrize("scale", [False, True])
def test_scattered_gaps_hardly_turn_the_loadings(solver, shape, most, scale):
    whole = separated(*shape, factors=3, noise=0.1)
    hidden = np.random.default_rng(1).random(shape) < 0.1
    fit, exact = (
        principal_components(whole.mask(hidden), 3, scale, solver),
        principal_components(whole, 3, scale),
    )
    assert degrees(fit.loadings, exact.loadings).max() < most
    assert_allclose(fit.loadings.T @ fit.loadings, np.eye(3), atol=1e-10)
    assert_allclose(fit.explained, exact.explained, atol=0.02)
    assert (fit.reconstruct() - whole).to_numpy()[hidden].std() < 0.3
    assert (fit.residuals().isna() == hidden).all(axis=None)


def test_all_components_of_a_wide_table_with_gaps():
    table = separated(40, 90, noise=0.5).mask(np.random.default_rng(1).random((40, 90)) < 0.05)
    fit = principal_components(table)
    assert_allclose(fit.loadings.T @ fit.loadings, np.eye(40), atol=1e-9)
    assert 0.999 < fit.explained.sum() <= 1  # with gaps, forty components need not span forty rows
    assert fit.variances.is_monotonic_decreasing


@pytest.mark.parametrize("shape", [(300, 10), (60, 150)])
def test_new_rows_may_have_gaps(shape):
    table = separated(*shape, factors=3, noise=0.01)
    fit, rows = principal_components(table, 3), table[:5].copy()
    rows.iloc[:, :3] = np.nan
    assert_allclose(fit.transform(rows), fit.scores[:5], atol=0.1)


def test_late_tenors_leave_the_others_their_history(treasury):
    moves = treasury.changes()
    fit = principal_components(moves)
    assert len(fit.scores) == len(moves.dropna(how="all"))
    assert (fit.scaled_loadings.loc["10Y"] ** 2).sum() == pytest.approx(moves["10Y"].var(), rel=1e-6)

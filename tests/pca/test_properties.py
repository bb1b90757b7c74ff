import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from risk import InputError, principal_components
from risk.pca import OnlineComponents
from risk.pca.fit import METHODS
from tests.pca.helpers import like, separated

seeds, solvers = st.integers(0, 10**6), st.sampled_from(["auto", "eigh", "svd", "lanczos", "em", "nipals"])


@given(seeds, st.integers(3, 30), st.integers(1, 12), st.integers(1, 12), solvers, st.booleans())
def test_any_rank_gives_orthonormal_loadings_that_rebuild_the_table(seed, rows, columns, rank, solver, scale):
    generator = np.random.default_rng(seed)
    table = generator.normal(size=(rows, rank)) @ generator.normal(size=(rank, columns))
    fit = principal_components(table, scale=scale, solver=solver)
    assert_allclose(fit.loadings.T @ fit.loadings, np.eye(min(rows, columns)), atol=1e-9)
    assert_allclose(fit.reconstruct(), table, atol=1e-8)
    assert_allclose(fit.scores.cov(), np.diag(fit.variances), atol=1e-8)
    assert fit.explained.sum() == pytest.approx(1)
    assert fit.variances.is_monotonic_decreasing
    assert (fit.variances[rank:] < 1e-10).all()
    assert np.isfinite(fit.whitened).all(axis=None)


@given(seeds, solvers, st.booleans())
def test_column_order_changes_nothing(seed, solver, scale):
    table = separated(80, 7, seed)
    shuffled = table.sample(frac=1, axis=1, random_state=seed)
    first, second = (principal_components(t, 2, scale, solver) for t in (table, shuffled))
    assert_allclose(second.loadings.loc[table.columns], first.loadings, atol=1e-7)
    assert_allclose(first.transform(shuffled), first.scores, atol=1e-7)


@given(seeds, solvers, st.booleans(), st.sampled_from([0.0, 0.1, -3e9 - 0.7]))
def test_constant_columns_have_no_loading(seed, solver, scale, constant):
    table = separated(70, 6, seed)
    plain, fit = (principal_components(t, 3, scale, solver) for t in (table, table.assign(flat=constant)))
    assert_allclose(fit.loadings.loc["flat"], 0, atol=1e-9)
    assert_allclose(fit.explained, plain.explained, atol=1e-9)
    assert (fit.variable_explained.loc["flat"] < 1e-12).all()


@given(seeds, solvers, st.booleans())
def test_means_far_from_zero_lose_no_digits(seed, solver, scale):
    table = (separated(90, 6, seed) * 1024).round() / 1024  # exact after adding 2^30
    near, far = (principal_components(t, 3, scale, solver) for t in (table, table + 2**30))
    assert_allclose(far.loadings, near.loadings, atol=1e-8)
    assert_allclose(far.variances, near.variances, rtol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
def test_weights_give_numpys_weighted_covariance(scale):
    table, weights = separated(200, 6), np.random.default_rng(0).random(200)
    covariance = np.cov(table.T, aweights=weights * 0.5 ** (np.arange(200)[::-1] / 30))
    if scale:
        covariance /= np.sqrt(np.outer(*[covariance.diagonal()] * 2))
    emphasis = pd.Series([1, 4, 9, 1, 1, 2], table.columns)
    options = {"weights": pd.Series(weights, table.index), "halflife": 30, "variable_weights": emphasis[::-1]}
    for rows in (table, table[::-1]):  # the latest date has most weight, whichever end it is at
        fit = principal_components(rows, scale=scale, **options)
        slopes = fit.scaled_loadings
        assert_allclose(slopes @ slopes.T, covariance * np.sqrt(np.outer(emphasis, emphasis)), atol=1e-10)
        assert_allclose(fit.reconstruct(), rows, atol=1e-10)


def test_uncentred_variances_are_mean_squares():
    table = separated(50, 5)
    assert_allclose(principal_components(table, center=False).variances, np.linalg.svd(table).S ** 2 / 50)


def test_derived_tables():
    table, new = np.split(separated(300, 8).to_numpy(), [250])
    fit, peer = principal_components(table, 3), PCA(3, whiten=True).fit(table)
    assert_allclose(fit.whitened, peer.transform(table), atol=1e-9)
    assert_allclose(fit.transform(new, whiten=True), peer.transform(new), atol=1e-9)
    assert_allclose(fit.residuals(rows=new), new - peer.inverse_transform(peer.transform(new)), atol=1e-9)
    assert_allclose(fit.contributions.sum(), 1)
    correlations = np.corrcoef(table.T, fit.scores.T)[:8, 8:]
    assert_allclose(fit.variable_explained, correlations**2, atol=1e-10)
    scaled = principal_components(table, 3, True)
    assert_allclose(scaled.scaled_loadings, np.corrcoef(table.T, scaled.scores.T)[:8, 8:], atol=1e-10)


@given(seeds, st.booleans(), st.sampled_from([None, 20]), st.lists(st.integers(1, 99), max_size=6))
def test_online_equals_batch(seed, scale, halflife, cuts):
    table = (separated(100, 5, seed) + 1e6).assign(flat=0.1)
    online, edges = OnlineComponents(scale=scale, halflife=halflife), sorted({0, *cuts, 100})
    for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        online.update(table.iloc[start] if end == start + 1 else table.iloc[start:end])
    fit, batch = online.fit(3), principal_components(table, 3, scale, halflife=halflife)
    assert_allclose(fit.variances, batch.variances, rtol=1e-9)
    assert_allclose(fit.loadings, like(batch.loadings, fit.loadings), atol=1e-8)
    assert_allclose(fit.transform(table), batch.scores, atol=1e-6)
    assert fit.as_of == batch.as_of


def test_online_refuses_a_gap_and_carries_on():
    online = OnlineComponents().update([[1, 2], [2, 5]])
    with pytest.raises(InputError, match="missing"):
        online.update([[3, 4], [np.nan, 1]])
    assert online.rows == 2
    assert online.fit().variances.sum() == pytest.approx(5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_method_projects_pickles_and_draws(method, gaps):
    table = separated(150, 7, noise=1) ** 3 / 100
    table = table.rename(columns={"x0": "<b>x</b>"}).mask(np.eye(150, 7) * gaps > 0)
    before = table.copy()
    fit = pickle.loads(pickle.dumps(principal_components(table, 2, method=method)))
    pd.testing.assert_frame_equal(table, before)
    assert_allclose((fit.loadings**2).sum(), 1)
    assert 0 < fit.explained.sum() <= 1
    rows = fit.cleaned if method == "robust" else table
    assert_allclose(fit.transform(rows), fit.scores, atol=1e-5)
    assert "PC2" in repr(fit)
    groups = pd.Series(["a", "b"] * 75, table.index)
    for chart in (fit.plot(), fit.plot_loadings(), fit.plot_scores(), fit.plot_biplot(groups=groups)):
        assert chart.data
        assert "<b>" not in str(chart.to_dict())


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("prices.csv", {}, "not a table"),
        ([1, 2, 3], {}, "not a table"),
        (pd.DataFrame(), {}, "two rows"),
        ([[1, 2]], {}, "two rows"),
        ([[1, 2], [1, 2]], {}, "constant"),
        ([[1, np.inf], [2, 3]], {}, "row 0, column 1"),
        ([[1, np.nan], [2, np.nan], [4, 1]], {}, "fewer than two values in 1"),
        (pd.DataFrame({"a": [1, 2], "day": pd.date_range("2020", periods=2)}), {}, "column day"),
        (pd.DataFrame([[1, 2], [3, 5]], columns=["a", "a"]), {}, "more than once"),
        (None, {"n_components": 9}, "from 1 to 5"),
        (None, {"n_components": 0}, "from 1 to 5"),
        (None, {"n_components": "mle"}, "bootstrap"),
        (None, {"solver": "eig"}, "eigh"),
        (None, {"scale": "yes"}, "True or False"),
        (None, {"halflife": 0}, "halflife"),
        (None, {"weights": [1, 2]}, "30 numbers"),
        (None, {"variable_weights": {"x0": 1}}, "5 numbers"),
        (None, {"gamma": 1.0}, "kernel"),
        (None, {"method": "ica", "halflife": 5}, "cannot weight"),
        (None, {"method": "robust", "threshold": -1}, "above zero"),
        ([[1, 2], [np.nan, 3], [4, 9]], {"solver": "svd"}, "gaps"),
    ],
)
def test_bad_input_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        principal_components(separated(30, 5) if table is None else table, **options)


def test_nullable_columns_and_empty_rows():
    fit = principal_components(pd.DataFrame({"a": [None, 1, 2, 4], "b": [None, 2, 1, 7]}, dtype="Int64"))
    assert list(fit.scores.index) == [1, 2, 3]
    assert "left out: 1" in repr(fit)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

import risk
from risk import CurveHistory, InputError, curve_factors
from risk.factors import rolling_factors
from risk.market.tenors import tenor_years
from tests.factors.histories import history, made_moves


@pytest.mark.parametrize("options", [{}, {"halflife": 30}, {"on": "levels"}])
def test_each_window_equals_a_fit_of_its_own(options):
    yields = history(made_moves(700)).yields.copy()
    yields.iloc[:300, 0] = yields.iloc[200:260, -1] = yields.iloc[400, 6] = np.nan
    curves = CurveHistory(yields.drop(yields.index[500:510]))
    rolling = rolling_factors(curves, 100, **options)
    for day in rolling.dates[::19]:
        start = curves.dates[curves.dates.get_loc(day) - 100 + ("on" in options)]
        fit = curve_factors(curves, start, day, **options)
        assert_allclose(rolling.loadings_on(day), fit.loadings[fit.named], atol=1e-8)
        assert_allclose(rolling.explained.loc[day].dropna(), fit.explained[fit.named], atol=1e-10)
        assert_allclose(rolling.volatility.loc[day].dropna(), fit.volatility[fit.named], rtol=1e-8)


def test_exponential_weights_start_early_and_follow_volatility():
    moves = made_moves(600)
    moves[500:] *= 3
    curves = history(moves)
    rolling = rolling_factors(curves, halflife=20)
    assert rolling.dates[0] == curves.dates[40]
    early = curve_factors(curves, end=rolling.dates[5], halflife=20)
    assert rolling.volatility["shift"].iloc[5] == pytest.approx(early.volatility["shift"])
    assert rolling.volatility["shift"].iloc[-1] == pytest.approx(45, rel=0.25)


def test_angle_agrees_with_scipy_and_charts_draw():
    rolling = rolling_factors(history(made_moves(300, noise=1)), 100)
    before, after = (rolling.loadings_on(rolling.dates[row])["1Y":] for row in (-101, -1))
    assert rolling.turned().iloc[-1] == pytest.approx(np.degrees(subspace_angles(before, after).max()))
    assert rolling.angle.median() < rolling.turned().median()
    assert "shift" in repr(rolling)
    for chart in (
        rolling.plot(),
        rolling.plot_volatility(),
        rolling.plot_angle(),
        rolling.plot_loadings("twist"),
    ):
        assert chart.data


def test_a_short_history_is_refused():
    with pytest.raises(InputError, match="needs 252 changes"):
        rolling_factors(history(made_moves(100)))


@pytest.mark.parametrize(
    ("file", "named_since"),
    [
        ("ust_par_1990_2026_joined.csv", None),
        ("ecb_aaa_spot_2004_2024.csv", None),
        ("boe_spot_2000_2024.csv", None),
        ("japan_mof_jgbcme_all.csv", "2000"),  # earlier quotes are often too noisy to show a shape
    ],
)
def test_named_factors_keep_their_sign_and_shape(real_data, file, named_since):
    rolling = rolling_factors(
        risk.read_curves(real_data / "curves" / file, quote="zero" if "spot" in file else None)
    )
    assert rolling.named.loc[named_since:].all(axis=1).mean() >= 0.95
    for crossings, name in enumerate(["shift", "twist", "curvature"]):
        loadings = rolling.loadings[name].dropna(how="all")
        assert ((loadings * loadings.shift()).sum(axis=1)[1:] > 0).all()
        long = loadings.loc[:, np.array(tenor_years(loadings)) >= 1]
        signs = np.sign(long.where(long.abs().ge(0.1 * long.abs().max(axis=1), axis=0))).ffill(axis=1)
        assert ((signs.diff(axis=1).abs() == 2).sum(axis=1) == crossings).all()
        assert (signs.iloc[:, -1] == (-1 if name == "curvature" else 1)).all()

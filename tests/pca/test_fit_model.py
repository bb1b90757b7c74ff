import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from benchmarks.studies import fit_model, model_forecasts
from risk.var.tails import Tail

PNL = np.random.default_rng(0).standard_t(4, (1100, 2))


def var_with(constants, horizon, pnl=PNL):
    return fit_model.forecast_var(pnl, fit_model.model_with(constants), horizon)


@pytest.mark.parametrize("horizon", fit_model.HORIZONS)
def test_shipped_constants_give_the_products_var_on_recalibration_days(horizon):
    found = var_with(fit_model.CONSTANTS["shipped"], horizon)[..., 1]
    daily = model_forecasts.default(PNL[:, 1], horizon)[:, :2].swapaxes(0, 1)
    days = slice(None, None, fit_model.RECALIBRATION_DAYS)
    assert_allclose(found[..., days], daily[..., days], rtol=1e-9)


@pytest.mark.parametrize("name", fit_model.CONSTANTS.index.drop("slow share"))  # that share is the remainder
def test_each_constant_reaches_the_model_and_is_put_back(name):
    shipped, before = fit_model.CONSTANTS["shipped"], Tail.plain(1.0).var(0.99)
    changed = shipped.copy()
    changed[name] = fit_model.CONSTANTS.loc[name, "lowest"]
    assert not np.allclose(var_with(shipped, 10), var_with(changed, 10))
    assert Tail.plain(1.0).var(0.99) == before


def test_forecasts_use_no_later_days():
    shipped = fit_model.CONSTANTS["shipped"]
    assert_allclose(var_with(shipped, 10, PNL[:800]), var_with(shipped, 10)[:, :, :300])


def test_quantile_loss_of_a_normal_at_its_true_var_is_the_density_there():
    losses = norm.ppf((np.arange(100_000) + 0.5) / 100_000).reshape(1, -1, 1)
    var = norm.ppf(fit_model.CONFIDENCES).reshape(-1, 1, 1, 1)
    assert_allclose(fit_model.quantile_loss(var, losses).ravel(), norm.pdf(var).ravel(), rtol=1e-3)


def test_quick_fit_lowers_the_loss(real_data, capsys):
    fit_model.main(["--quick"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    losses = {(row[0], row[1]): float(row[2]) for row in rows if row[0] in ("tuning", "held out")}
    assert len(losses) == 6
    assert losses["tuning", "fitted"] < losses["tuning", "start"]

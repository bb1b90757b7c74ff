"""From a pricer, a forecast and settings to VaR and ES, on arrays alone.

A loop over days calls what `value_at_risk` calls, and so tests exactly the same model:

    unquoted = Unquoted.of(pricer.snapshot, pricer.drivers, with_history(market))
    history = MoveHistory(market, unquoted.quoted)      # once for each set of drivers with a history
    model = model_for(settings.method)
    forecast = Forecast(history.until(day), pricer.drivers, settings.horizon, model, unquoted=unquoted)
    outcome = measure(pricer, forecast, settings)
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats
from risk.core.parallel import Progress, check_executor, run_tasks, serial_blas
from risk.factors.covariance import FactoredCovariance, Forecast
from risk.factors.forecast import model_for
from risk.market.market import Market
from risk.pricing import Pricer
from risk.var.historical import factor_rows, historical_measures, past_scenarios
from risk.var.long_horizon import Projection
from risk.var.measures import RiskMeasures, Valuer, WeightedScenarios, in_common
from risk.var.sampler import Sampler
from risk.var.simulation import STEP_WEIGHTS, STEPS, pieces, simulate

_CHART_POINTS = 4096


def measure(pricer: Pricer, forecast: Forecast, settings: VaRConfig, **keywords: Any) -> RiskMeasures:
    """VaR and ES of a pricer's book, whose drivers are the forecast's. Keywords go to `measure_valued`."""
    with serial_blas():
        exposure = pricer.delta()
    return measure_valued(
        pricer.whole.total, exposure, forecast, settings, options=pricer.options, **keywords
    )


def measure_alone(pricer: Pricer, market: Market, settings: VaRConfig) -> RiskMeasures:
    """VaR and ES of a pricer's book on a forecast of its own drivers, or on paths beyond 20 days."""
    if settings.is_long:
        return Projection.of(pricer, market, settings).measure()
    model = model_for(settings.method)
    return measure(
        pricer, Forecast.of(market, pricer.drivers, settings.horizon, model, pricer.stated), settings
    )


def measure_valued(
    value: Valuer,
    exposure: Floats,
    forecast: Forecast,
    settings: VaRConfig,
    *,
    explain: bool = False,
    options: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> RiskMeasures:
    """VaR and ES of any function `value` from moves to P&L, whose derivative by driver is `exposure`.

    With `explain`, the result also has the scenarios behind each measure. `options` is as in `simulate`.
    """
    assert not settings.is_long, "Beyond 20 days a book ages along paths: use Projection."
    check_executor(executor)
    forecast = forecast.for_book(exposure)
    with serial_blas():
        if settings.method == "parametric":
            return _delta_normal(exposure, forecast, settings)
        if not settings.simulates:
            return historical_measures(past_scenarios(forecast, settings), value, settings, explain=explain)
        sampler, order = _sampler(exposure, forecast, settings), None
        if settings.method == "delta-gamma":
            value, order = partial(_second_order, value), 2
        outcome = simulate(
            sampler, value, settings, explain=explain, options=options, executor=executor, progress=progress
        )
    return replace(outcome, order=order)


def scenario_moves(exposure: Floats, forecast: Forecast, settings: VaRConfig) -> Floats:
    """Scenario x driver: the equally likely moves on which a book with this `exposure` is valued."""
    forecast = forecast.for_book(exposure)
    with serial_blas():
        if settings.method in ("historical", "filtered-historical"):
            return past_scenarios(forecast, settings)
        sampler = _sampler(exposure, forecast, settings)
        return np.vstack(list(sampler.scenarios(settings.paths_for(len(exposure)), settings.seed)))


def losses_by_position(pricer: Pricer, sets: Sequence[WeightedScenarios], order: int | None) -> Floats:
    """Set x position: the mean loss over each set of scenarios, valued in full or to the given `order`."""
    if order == 1:
        return 0 - pricer.delta_along(np.array([each.mean for each in sets])).T
    moves, weights = in_common(sets)
    if order == 2:
        moves, weights = np.kron(STEPS[:, None], moves), np.kron(STEP_WEIGHTS, weights)
    parts = pieces(len(moves), pricer.options)
    return 0 - reduce(
        np.add, run_tasks(lambda part: pricer.mean_pnl_by_position(moves[part], weights[:, part]), parts)
    )


def _second_order(value: Valuer, moves: Floats) -> tuple[Floats, int]:
    return STEP_WEIGHTS @ np.array([value(step * moves)[0] for step in STEPS]), 0


def _sampler(exposure: Floats, forecast: Forecast, settings: VaRConfig) -> Sampler:
    if settings.method in ("monte-carlo", "through-the-cycle"):
        return Sampler.calibrated(forecast, exposure)
    if settings.method == "factor-normal":
        return Sampler.normal(forecast, exposure, FactoredCovariance(factor_rows(forecast, settings)))
    return Sampler.normal(forecast, exposure)


def _delta_normal(exposure: Floats, forecast: Forecast, settings: VaRConfig) -> RiskMeasures:
    """The closed form: VaR is z times the standard deviation, and ES is pdf(z) / tail times it."""
    from scipy.special import ndtri

    covariances = forecast.times(exposure)
    deviation, z = np.sqrt(max(float(exposure @ covariances), 0)), ndtri(settings.confidence)
    losses = deviation * np.array([z, np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / settings.tail])
    direction = covariances / deviation**2 if deviation else covariances
    at_var, in_tail = (
        WeightedScenarios(-loss * direction[None], np.ones(1), np.array([-loss])) for loss in losses
    )
    pnl = deviation * ndtri((np.arange(_CHART_POINTS) + 0.5) / _CHART_POINTS)
    return RiskMeasures(float(losses[0]), float(losses[1]), 0.0, 0.0, 0, pnl, 0, 1, at_var, in_tail, in_tail)

"""Checks VaR against the full models of callables and pools.

A simulation blends those positions' values from a few anchor curves (see `risk.pricing.revaluation.anchors`).
Here a few tail scenarios are valued again by the full models. If the two differ, anchors are added, and
failing that the full models value the whole tail.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats
from risk.core.parallel import serial_blas
from risk.factors.covariance import Forecast
from risk.pricing import BookPricer
from risk.var.engine import measure
from risk.var.measures import RiskMeasures, WeightedScenarios

_LARGEST_GAPS = (0.002, 0.005)  # root mean squares, as shares of the loss, at which anchors are added
_MARGIN = 4  # times the largest gap seen, for scenarios that the anchors may have ranked too well
_MOST_WORK = 2e6  # scenarios times modelled cash flows, which take some seconds in the full models
_CHECKED = 3  # scenarios for VaR, and as many for ES


def measure_checked(
    pricer: BookPricer, forecast: Forecast, settings: VaRConfig, **keywords: Any
) -> tuple[BookPricer, RiskMeasures, list[str]]:
    """`measure` with its explanation, checked against the full models as `checked` describes."""

    def measured(own: BookPricer) -> RiskMeasures:
        if settings.method != "parametric":
            # Build the anchors now, on every core. Inside a task of the simulation they would get only one.
            own.model_pnl(np.zeros((1, len(own.drivers))), in_full=False)
        return measure(own, forecast, settings, explain=True, **keywords)

    return checked(pricer, measured)


def checked(
    pricer: BookPricer, measured: Callable[[BookPricer], RiskMeasures]
) -> tuple[BookPricer, RiskMeasures, list[str]]:
    """Run `measured` on a pricer, with more anchors if the full models call for them.

    It returns the pricer that was finally used, the measures, and a note of the gap that is left.
    """
    outcome = measured(pricer)
    if not pricer.has_models or outcome.order or not outcome.es > 0:
        return pricer, outcome, []
    detail, gaps = 0, _gaps(pricer, outcome)
    while detail < len(_LARGEST_GAPS) and _root_mean_square(gaps) > _LARGEST_GAPS[detail]:
        detail += 1
        pricer = pricer.at_detail(detail)
        outcome = measured(pricer)
        gaps = _gaps(pricer, outcome)
        if (
            _root_mean_square(gaps) > _LARGEST_GAPS[0]
            and (edge := _tail_edge(pricer, outcome, gaps)) is not None
        ):
            pricer = pricer.at_detail(detail, in_full_below=edge)
            note = "Calls and prepayment run their full models throughout the tail."
            return pricer, measured(pricer), [note]
    note = (
        f"Calls and prepayment are blended from {'added ' if detail else ''}anchor curves. In {len(gaps)} "
        f"tail scenarios the full models differ by {abs(gaps.mean()):.3%} of the loss on average, and by at "
        f"most {np.abs(gaps).max():.3%}."
    )
    return pricer, outcome, [note]


def _root_mean_square(gaps: Floats) -> float:
    return float(np.sqrt(np.mean(gaps**2)))


def _tail_edge(pricer: BookPricer, outcome: RiskMeasures, gaps: Floats) -> float | None:
    """The P&L below which a scenario may affect the result, or None if valuing all of those is too slow."""
    assert outcome.at_var
    edge = float(outcome.at_var.pnl.max() + _MARGIN * np.abs(gaps).max() * outcome.es)
    runs = np.mean(outcome.pnl < edge) * outcome.scenarios
    return edge if runs * pricer.modelled_flows <= _MOST_WORK else None


def _gaps(pricer: BookPricer, outcome: RiskMeasures) -> Floats:
    """What the anchors miss in a few scenarios at VaR and beyond it, as shares of the mean of VaR and ES."""
    assert outcome.at_var
    assert outcome.in_tail
    moves = np.vstack([_typical(outcome.at_var), _typical(outcome.in_tail)])
    with serial_blas():
        missed = pricer.model_pnl(moves, in_full=True) - pricer.model_pnl(moves, in_full=False)
    return missed / ((abs(outcome.var) + outcome.es) / 2)


def _typical(scenarios: WeightedScenarios) -> Floats:
    """The moves in the middle of each of a few equally likely ranges of P&L."""
    order = np.argsort(scenarios.pnl, kind="stable")
    below = np.cumsum(np.abs(scenarios.weights[order]))
    return scenarios.moves[order[np.searchsorted(below, below[-1] * (np.arange(_CHECKED) + 0.5) / _CHECKED)]]

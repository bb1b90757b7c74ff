"""The result of VaR beyond 20 days, with its contributions."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Mask
from risk.core.errors import listing
from risk.core.json_values import json_ready
from risk.core.parallel import Progress, serial_blas
from risk.core.result import format_figure
from risk.pricing import BookPricer
from risk.var.long_horizon import Projection
from risk.var.measures import RiskMeasures, WeightedScenarios, tail_measures
from risk.var.result import SharedWork, VaRResult


@dataclass(frozen=True, repr=False, eq=False)
class LongVaRResult(VaRResult):
    """VaR and ES of a book that is held along paths. Losses are against today's value, so after carry.

    It has all that a `VaRResult` has. Moves, as in `worst_scenarios`, are those of the horizon's last day.

    Attributes
    ----------
    pricer, settings, outcome, factors, provenance, kept : various
        As in `VaRResult`. `factors` also has "carry" and, for credit, "expected defaults".
    carry_by_position : Series
        By id: what each gains by the end if no quote moves, in the reporting currency.
    """

    carry_by_position: pd.Series

    @property
    def carry(self) -> float:
        """What the book earns over the horizon if no quote moves: carry, roll-down and time decay."""
        return float(self.carry_by_position.sum())

    @property
    def var_excluding_carry(self) -> float:
        """VaR against the book's value at the end if no quote moves. It compares with VaR up to 20 days."""
        return self._excluding_carry[0]

    @property
    def es_excluding_carry(self) -> float:
        """Expected shortfall against the book's value at the end if no quote moves."""
        return self._excluding_carry[1]

    @property
    def _excluding_carry(self) -> tuple[float, float]:
        return tail_measures(np.sort(self.outcome.pnl) - self.carry, self.settings.tail * self.paths)

    def _aged(self, ageing: Mask) -> RiskMeasures:
        return self.outcome  # every position has aged already

    def summary(self) -> pd.DataFrame:
        """VaR and ES by factor, with carry, and in total; their standard errors; and both without carry."""
        table = super().summary().loc[:"Standard error"].copy()
        table.loc["Excluding carry"] = self._excluding_carry
        return table

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with both measures without carry."""
        names = "var_excluding_carry", "es_excluding_carry"
        return super().to_dict() | json_ready({name: getattr(self, name) for name in names})


def long_result(
    pricer: BookPricer,
    settings: VaRConfig,
    notes: list[str],
    executor: Executor | None,
    progress: Progress | None,
    projection: Projection | None = None,
) -> LongVaRResult:
    """Measure and explain a book's VaR beyond 20 days.

    `notes` are about its drivers. `projection` is the book on its paths, if the caller has made that already.
    """
    projection = projection or Projection.of(pricer, pricer.market, settings)
    outcome = projection.measure(executor, progress)
    at_var, in_tail, worst = projection.explaining(outcome.pnl, executor)
    factors, positions = {}, {}
    with serial_blas():
        for name, loss, scenarios in (("var", outcome.var, at_var), ("es", outcome.es, in_tail)):
            factors[name], positions[name] = _contributions(projection, pricer, scenarios, loss)
    at_var, in_tail, worst = (
        replace(each, moves=each.moves[:, -1, : len(pricer.drivers)].copy())
        for each in (at_var, in_tail, worst)
    )
    notes = [*_notes(projection, pricer, outcome), *projection.source.notes(), *notes]
    fields = (
        pricer,
        settings,
        replace(outcome, at_var=at_var, in_tail=in_tail, worst=worst),
        pd.DataFrame(factors).rename_axis("factor"),
        pricer.provenance.noting(list(dict.fromkeys(notes))),
    )
    kept = SharedWork(fields, np.column_stack([positions["var"], positions["es"]]))
    return LongVaRResult(*fields, kept, pd.Series(projection.aged.carry, pricer.ids, name="carry"))


def _contributions(
    projection: Projection, pricer: BookPricer, scenarios: WeightedScenarios, loss: float
) -> tuple[dict[str, Floats], Floats]:
    """The contributions to a `loss` by factor and by position, from the weighted paths that explain it.

    Where the loss has been floored at 0, carry counts only as far as it offsets the market's move.
    """
    aged = projection.aged
    losses = 0 - projection.mean_pnl_by_position(scenarios.moves, scenarios.weights[None])[0]
    moved = projection.carry - projection.defaults - float(scenarios.weights @ scenarios.pnl)
    # Positions' mean P&L uses a slightly shorter expansion than a path's total does. The gap is shared out.
    if (gross := np.abs(losses).sum()) > 0:
        losses += (moved - losses.sum()) * np.abs(losses) / gross
    # To first order, a loss is the P&L of the opposite path.
    causes = projection.by_factor(
        pricer.market, -np.tensordot(scenarios.weights, scenarios.moves, 1), losses.sum()
    )
    if aged.expected_defaults.any():
        causes["expected defaults"] = aged.expected_defaults.sum()
        losses += aged.expected_defaults
    if loss > 0:
        counted = 1.0
    elif projection.carry > 0 and losses.sum() > 0:
        counted = losses.sum() / projection.carry
    else:
        return dict.fromkeys([*causes, "carry"], np.zeros(())[()]), np.zeros(len(losses))
    return causes | {"carry": 0 - counted * aged.carry.sum()}, losses - counted * aged.carry


def _notes(projection: Projection, pricer: BookPricer, outcome: RiskMeasures) -> list[str]:
    settings = projection.settings
    notes = [
        f"The book is held unchanged for {settings.days}, and what it is paid stays as cash at no interest. "
        "Losses are against today's value, so they are after carry."
    ]
    if not outcome.var:
        gain = -tail_measures(np.sort(outcome.pnl), settings.tail * len(outcome.pnl))[0]
        if gain > 0:
            notes.append(f"VaR is 0 because the book gains {format_figure(gain)} even at that quantile.")
    if projection.aged.in_distress.any():
        names = listing(pricer.ids[projection.aged.in_distress], 6)
        notes.append(f"In distress, so neither earning their yield nor repaid within the horizon: {names}.")
    if projection.aged.expected_defaults.any() or projection.aged.in_distress.any():
        notes.append(
            "Spreads move, and half of a company's spread is taken off as its expected default loss. No "
            "single default is simulated: read the largest loss on one beside VaR."
        )
    if settings.window and settings.method == "factor-normal":
        notes.append("At this horizon the factors come from the simulated paths, so window is not used.")
    if outcome.scaled_back:
        count = f"{outcome.scaled_back:,} of {outcome.scenarios:,}"
        notes.append(f"{count} paths fitted no par curve, and were scaled back until one did.")
    return notes

"""The result of VaR beyond 20 days, with its contributions."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Mask
from risk.core.errors import listing
from risk.core.json_values import plain
from risk.core.parallel import Progress, serial_blas
from risk.core.result import format_figure
from risk.pricing import BookPricer
from risk.var.long_horizon import Projection
from risk.var.measures import RiskMeasures, WeightedScenarios, tail_measures
from risk.var.result import Kept, VaRResult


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
        """What the book earns over the horizon in a still market: carry, roll-down and time decay."""
        return float(self.carry_by_position.sum())

    @property
    def var_excluding_carry(self) -> float:
        """VaR against what the book would be worth at the end in a still market, as VaR up to 20 days is."""
        return self._excluding_carry[0]

    @property
    def es_excluding_carry(self) -> float:
        """The same for expected shortfall."""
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
        return super().to_dict() | plain({name: getattr(self, name) for name in names})


def long_result(
    pricer: BookPricer,
    settings: VaRConfig,
    notes: list[str],
    executor: Executor | None,
    progress: Progress | None,
    held: Projection | None = None,
) -> LongVaRResult:
    """Measure and explain a book's risk. `notes` are about its drivers, and `held` is it on its paths."""
    held = held or Projection.of(pricer, pricer.market, settings)
    outcome = held.measure(executor, progress)
    at_var, in_tail, worst = held.explaining(outcome.pnl, executor)
    factors, positions = {}, {}
    with serial_blas():
        for name, loss, scenarios in (("var", outcome.var, at_var), ("es", outcome.es, in_tail)):
            factors[name], positions[name] = _contributions(held, pricer, scenarios, loss)
    at_var, in_tail, worst = (
        replace(each, moves=each.moves[:, -1, : len(pricer.drivers)].copy())
        for each in (at_var, in_tail, worst)
    )
    notes = [*_notes(held, pricer, outcome), *held.source.notes(), *notes]
    fields = (
        pricer,
        settings,
        replace(outcome, at_var=at_var, in_tail=in_tail, worst=worst),
        pd.DataFrame(factors).rename_axis("factor"),
        pricer.provenance.noting(list(dict.fromkeys(notes))),
    )
    kept = Kept(fields, np.column_stack([positions["var"], positions["es"]]))
    return LongVaRResult(*fields, kept, pd.Series(held.aged.carry, pricer.ids, name="carry"))


def _contributions(
    held: Projection, pricer: BookPricer, scenarios: WeightedScenarios, loss: float
) -> tuple[dict[str, Floats], Floats]:
    """By factor and by position. Where the measure is 0, carry counts only as far as it makes up the loss."""
    aged = held.aged
    losses = 0 - held.mean_pnl_by_position(scenarios.moves, scenarios.weights[None])[0]
    moved = held.carry - held.defaults - float(scenarios.weights @ scenarios.pnl)
    if (gross := np.abs(losses).sum()) > 0:  # the series of a mean stops a few terms before that of a path
        losses += (moved - losses.sum()) * np.abs(losses) / gross
    # To first order, a loss is the P&L of the opposite path.
    causes = held.by_factor(pricer.market, -np.tensordot(scenarios.weights, scenarios.moves, 1), losses.sum())
    if aged.expected_defaults.any():
        causes["expected defaults"] = aged.expected_defaults.sum()
        losses += aged.expected_defaults
    if loss > 0:
        counted = 1.0
    elif held.carry > 0 and losses.sum() > 0:
        counted = losses.sum() / held.carry
    else:
        return dict.fromkeys([*causes, "carry"], np.zeros(())[()]), np.zeros(len(losses))
    return causes | {"carry": 0 - counted * aged.carry.sum()}, losses - counted * aged.carry


def _notes(held: Projection, pricer: BookPricer, outcome: RiskMeasures) -> list[str]:
    settings = held.settings
    notes = [
        f"The book is held unchanged for {settings.days}, and what it is paid stays as cash at no interest. "
        "Losses are against today's value, so they are after carry."
    ]
    if (
        not outcome.var
        and (gain := -tail_measures(np.sort(outcome.pnl), settings.tail * len(outcome.pnl))[0]) > 0
    ):
        notes.append(f"VaR is 0 because the book gains {format_figure(gain)} even at that quantile.")
    if (held.aged.in_distress).any():
        names = listing(pricer.ids[held.aged.in_distress], 6)
        notes.append(f"In distress, so neither earning their yield nor repaid within the horizon: {names}.")
    if held.aged.expected_defaults.any() or held.aged.in_distress.any():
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

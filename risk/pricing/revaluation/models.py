"""What callables and pools gain or lose because their expected payments change with the scenario.

The nodes revalue today's expected payments as if they were certain. The figures here are the rest. A few
scenarios run the models in full, and many are blended from anchors; see `anchors.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, blocks
from risk.market.risk_factors import FX, SPREAD, VOL, RiskFactor
from risk.pricing.drivers import Drivers
from risk.pricing.revaluation.anchors import Anchors
from risk.pricing.revaluation.blend import Blend, GroupedBlend
from risk.pricing.revaluation.model_runs import ModelFamily, ZeroShift, families
from risk.pricing.terms import NONE, Loadings
from risk.pricing.valuation import Valuation

FEW_SCENARIOS = 256
"""Up to this many scenarios that were stated, and not simulated, run the models in full."""

Summed = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Detail:
    """The `level` of the anchors' ladder, and the P&L below which a scenario runs the models anyway."""

    level: int = 0
    in_full_below: float = -np.inf

    @property
    def never_blends(self) -> bool:
        """Whether the anchors are not needed."""
        return self.in_full_below == np.inf


def anchors_of(valuation: Valuation) -> list[Anchors]:
    """The anchors of each family of a valuation's models. No model runs until a figure is asked for."""
    at_spread = valuation.book.terms.loadings(SPREAD).held
    return [Anchors(family, at_spread[family.position]) for family in families(valuation)]


@dataclass(frozen=True, eq=False)
class _FamilyLoadings:
    """How the drivers move a family of models.

    The sparse matrix `inputs` gives the family's inputs from the state. `spread` and `vol` give its
    positions' moves from the shocks. `fx` is the state's row of its currency.
    """

    family: ModelFamily
    inputs: Any
    fx: int | None
    spread: Any
    vol: Any

    def in_full(self, shocks: Floats, state: Floats, summed: Summed = np.asarray) -> Floats:
        """Run the models in blocks of scenarios, at today's FX rate. `summed` adds up the positions."""
        parts = blocks(shocks.shape[1], FEW_SCENARIOS)
        return np.hstack([summed(self.run(shocks[:, part], state[:, part])) for part in parts])

    def run(self, shocks: Floats, state: Floats, zero_shift: ZeroShift | None = None) -> Floats:
        """Position x scenario, at today's FX rate."""
        moves = self.inputs @ state, self.spread @ shocks, self.vol @ shocks
        return self.family.run(*moves, zero_shift=zero_shift)[:, :, 0]

    def fx_growth(self, state: Floats) -> Floats:
        """By scenario: the new FX rate over today's."""
        return np.ones(state.shape[1]) if self.fx is None else np.exp(state[self.fx])

    def blended(
        self, shocks: Floats, state: Floats, blend: Blend | GroupedBlend, summed: Summed = np.asarray
    ) -> Floats:
        """The values from a `blend`, and from the full models in the scenarios beyond its anchors."""
        inputs = self.inputs @ state
        values = blend.values(inputs, shocks)
        if (outside := blend.levels.outside(inputs, shocks)).any():
            values[:, outside] = self.in_full(shocks[:, outside], state[:, outside], summed)
        return values * self.fx_growth(state)


class Models:
    """The path models of a valuation. Shocks are driver x scenario.

    `spreads` gives each position's whole move of spread from the rows of the shocks.
    """

    def __init__(
        self,
        valuation: Valuation,
        layout: Drivers,
        anchors: list[Anchors],
        spreads: Loadings,
        detail: Detail,
    ) -> None:
        self._anchors, self._layout, self._detail = anchors, layout, detail
        self._count = len(valuation.values)
        self._families: list[_FamilyLoadings] = []
        if not anchors:
            return
        vols = valuation.book.terms.loadings(VOL)
        row = np.array([*(layout.row.get(label, NONE) for label in valuation.book.labels), NONE])
        vols = Loadings(row[vols.factor], vols.weight)
        for family in (each.family for each in anchors):
            fx = layout.row.get(RiskFactor(FX, family.currency).label)
            spread, vol = (_sparse(each[family.position], len(layout.labels)) for each in (spreads, vols))
            self._families.append(_FamilyLoadings(family, _inputs(family, layout), fx, spread, vol))

    def __bool__(self) -> bool:
        return bool(self._families)

    @cached_property
    def _blends(self) -> list[Blend]:
        pairs = zip(self._anchors, self._families, strict=True)
        return [Blend(anchors, self._detail.level, loaded.spread, loaded.vol) for anchors, loaded in pairs]

    def by_position(self, shocks: Floats, zero_shift: ZeroShift | None = None) -> Floats:
        """Position x scenario: the value of the change in expected payments."""
        state, _ = self._layout.state(shocks, scale_back=True)
        changes = np.zeros((self._count, shocks.shape[1]))
        for k, loaded in enumerate(self._families):
            if zero_shift or self._detail.never_blends or shocks.shape[1] <= FEW_SCENARIOS:
                own = loaded.run(shocks, state, zero_shift) * loaded.fx_growth(state)
            else:
                own = loaded.blended(shocks, state, self._blends[k])
            changes[loaded.family.position] += own
        return changes

    def mean_by_position(self, shocks: Floats, weights: Floats) -> Floats:
        """Position x set: weighted means over scenarios, valued as in a simulation so that they add up to it.

        `weights` is set x scenario.
        """
        state, _ = self._layout.state(shocks, scale_back=True)
        means = np.zeros((self._count, len(weights)))
        for k, loaded in enumerate(self._families):
            inputs, sets = loaded.inputs @ state, weights * loaded.fx_growth(state)
            # Where the tail is valued in full, so are the scenarios that explain it.
            exact = np.ones(shocks.shape[1], dtype=bool)
            if self._detail.in_full_below == -np.inf:
                exact = self._blends[k].levels.outside(inputs, shocks)
                means[loaded.family.position] += self._blends[k].means(
                    inputs, shocks, np.where(exact, 0, sets)
                )
            for part in blocks(int(exact.sum()), FEW_SCENARIOS):
                some = np.flatnonzero(exact)[part]
                means[loaded.family.position] += loaded.run(shocks[:, some], state[:, some]) @ sets[:, some].T
        return means

    def slopes(self, directions: Floats) -> Floats:
        """Position x direction: the derivatives along some shocks."""
        state, slopes = self._layout.first_order(directions), np.zeros((self._count, directions.shape[1]))
        for anchors, loaded in zip(self._anchors, self._families, strict=True):
            own = anchors.slopes @ (loaded.inputs @ state)
            if (vol := loaded.vol @ directions).any():
                own += anchors.vega[:, None] * vol
            slopes[loaded.family.position] += own
        return slopes

    def grouped(self, codes: Ints, count: int) -> "GroupedModels":
        """The same figures for groups of positions. A code of `NONE` is in no group."""
        return GroupedModels(self, codes, count)


class GroupedModels:
    """The models' part of the P&L of `count` groups of positions.

    A copy that is sent to another process takes the groups' coefficients in place of the positions' tables.
    """

    def __init__(self, models: Models, codes: Ints, count: int) -> None:
        self._models, self._count = models, count
        self._layout, self._families, self._detail = models._layout, models._families, models._detail
        self._codes = [codes[loaded.family.position] for loaded in self._families]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_blends": self._blends, "delta": self.delta, "_models": None}

    @cached_property
    def _blends(self) -> list[GroupedBlend]:
        pairs = zip([] if self._detail.never_blends else self._models._blends, self._codes, strict=False)
        return [blend.grouped(codes, self._count) for blend, codes in pairs]

    def add_to(self, pnl: Floats, shocks: Floats, state: Floats, *, stated: bool) -> None:
        """Add the models' part to `pnl`. A few `stated` scenarios run in full, and others are blended."""
        if self._detail.never_blends or (stated and shocks.shape[1] <= FEW_SCENARIOS):
            pnl += self.in_full(shocks, state)
            return
        own = self.blended(shocks, state)
        if len(tail := np.flatnonzero((pnl + own).sum(axis=0) < self._detail.in_full_below)):
            own[:, tail] = self.in_full(shocks[:, tail], state[:, tail])
        pnl += own

    def in_full(self, shocks: Floats, state: Floats) -> Floats:
        """Group x scenario, from running the models."""
        pnl = np.zeros((self._count, shocks.shape[1]))
        for loaded, codes in zip(self._families, self._codes, strict=True):
            pnl += loaded.in_full(shocks, state, partial(self._summed, codes)) * loaded.fx_growth(state)
        return pnl

    def blended(self, shocks: Floats, state: Floats) -> Floats:
        """Group x scenario, from the anchors."""
        pnl = np.zeros((self._count, shocks.shape[1]))
        for loaded, codes, blend in zip(self._families, self._codes, self._blends, strict=True):
            pnl += loaded.blended(shocks, state, blend, partial(self._summed, codes))
        return pnl

    @cached_property
    def delta(self) -> Floats:
        """Group x driver, per bp or percent."""
        to_state, to_shocks = np.zeros((2, self._count, len(self._layout.labels)))
        for anchors, loaded, codes in zip(self._models._anchors, self._families, self._codes, strict=True):
            to_state += self._summed(codes, anchors.slopes) @ loaded.inputs
            to_shocks += self._summed(codes, loaded.vol.multiply(anchors.vega[:, None])).toarray()
        return self._layout.to_shock_units(to_state) + to_shocks

    def _summed(self, codes: Ints, by_position: Any) -> Any:
        return _sparse(Loadings(codes[:, None], np.ones((len(codes), 1))), self._count).T @ by_position


def _inputs(family: ModelFamily, layout: Drivers) -> Any:
    """Input x driver. A basis moves the zero rates of the curve that projects."""
    pillars = np.concatenate(
        [layout.row[curve.name] + np.arange(len(curve.tenors)) for curve in family.curves]
    )
    loadings = Loadings(pillars[:, None], np.ones((len(pillars), 1)))
    projecting = np.arange(len(family.curves[0].tenors), len(pillars))
    for label, weight in family.basis:
        rows = np.full(len(projecting), layout.row[label])
        loadings = loadings.plus(projecting, rows, -weight * family.pillar_years[projecting])
    return _sparse(loadings, len(layout.labels))


def _sparse(loadings: Loadings, width: int) -> Any:
    from scipy.sparse import csr_array

    row, slot = np.nonzero(loadings.factor != NONE)
    return csr_array(
        (loadings.weight[row, slot], (row, loadings.factor[row, slot])), (len(loadings.factor), width)
    )

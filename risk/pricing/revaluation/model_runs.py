"""Runs the path models of callables and pools in full, a few scenarios at a time."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.parallel import serial_blas
from risk.market.risk_factors import BASIS
from risk.market.snapshot import Snapshot
from risk.pricing.flows import ModelShocks
from risk.pricing.valuation import PlacedModel, Valuation

ZeroShift = Mapping[str, Callable[[Floats], Floats]]
"""By curve name: a function from times in years to shifts of continuous zero rates in bp, time x scenario."""

Basis = tuple[tuple[str, float], ...]

_SCENARIOS_AT_ONCE = 64
_CELLS = 2**21  # flows times scenarios, up to which a small model takes more scenarios at once


class ModelFamily:
    """Path models that share their curves and currency, and whose payments are all `optimal` or all not.

    A scenario reaches them as a column of *inputs*, which are the changes of the log discount factors at the
    pillars of `curves`, and as each position's moves of spread and volatility in bp. They return the value of
    the change in each position's expected payments, in the reporting currency at today's FX rate.

    `position` has the places of their positions in the book. Floating flows may be projected at a `basis`
    over their curve, given as pairs of a label and a weight. The curve is then listed a second time, for
    projection.
    """

    def __init__(self, placed: Sequence[PlacedModel], snapshot: Snapshot, basis: Basis) -> None:
        first = placed[0].model
        self._placed, self._day = placed, snapshot.day
        self.optimal, self.currency = first.optimal, first.expected.currency
        self.floats = any(each.model.expected.start is not None for each in placed)
        names = [first.expected.curve, first.expected.projection or first.expected.curve]
        self.curves = [snapshot.curves[name] for name in (names if basis else dict.fromkeys(names))]
        self.basis = basis
        self.pillar_years = np.concatenate([curve.pillar_days for curve in self.curves]) / 365
        # A model's batch may also hold positions that it does not value.
        self._owners = [np.flatnonzero(np.bincount(each.model.expected.owner)) for each in placed]
        valued = [each.position[owners] for each, owners in zip(placed, self._owners, strict=True)]
        self.position = np.unique(np.concatenate(valued))
        self._rows = [np.searchsorted(self.position, positions) for positions in valued]

    @property
    def outline(self) -> Hashable:
        """A cheap key that is equal for families of the same models. `fingerprint` confirms a match."""
        worth = [(each.fx_rate, each.model.expected.value.sum()) for each in self._placed]
        return *self.curves, self.basis, *worth

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the models hold."""
        import joblib

        return joblib.hash([[each.model for each in self._placed], self._rows], "sha1")

    @serial_blas()
    def run(
        self,
        inputs: Floats,
        spread: Floats,
        vol: Floats,
        directions: Floats | None = None,
        zero_shift: ZeroShift | None = None,
    ) -> Floats:
        """Position x scenario x (1 + direction): the values, and their derivatives with the payments held.

        `directions` has a row for each input, and a last one for the spread.
        """
        shape = (len(self.position), inputs.shape[1])
        result = np.zeros((*shape, 1 if directions is None else 1 + directions.shape[1]))
        for placed, owners, rows in zip(self._placed, self._owners, self._rows, strict=True):
            step = max(_CELLS // (placed.model.size * result.shape[2]), _SCENARIOS_AT_ONCE)
            for part in (slice(start, start + step) for start in range(0, shape[1], step)):
                logs = partial(self._log_changes, inputs, zero_shift or {}, part)
                own = np.zeros((2, len(placed.position), inputs[:, part].shape[1]))
                own[:, owners] = [np.broadcast_to(moves, shape)[rows, part] for moves in (spread, vol)]
                ahead = placed.model.ahead
                shocks = ModelShocks(self._day, logs(0, ahead), logs(-1, ahead), own[0], own[1])
                changes = placed.model.changes(shocks, partial(self._factors, logs, directions))
                result[rows, part] += placed.fx_rate * changes[owners]
        return result

    def _weights(self, curve: int, days: Ints) -> Floats:
        """Day x input: the weights that give the log discount factors of the first or last of `curves`."""
        own = self.curves[curve].log_weights(days)
        others = len(self.pillar_years) - own.shape[1]
        return np.pad(own, ((0, 0), (0, others) if curve == 0 else (others, 0)))

    def _log_changes(
        self, inputs: Floats, zero_shift: ZeroShift, part: slice, curve: int, days: Ints
    ) -> Floats:
        count = len(self.curves[curve].tenors)
        logs = self.curves[curve].log_moves(
            days, inputs[:count, part] if curve == 0 else inputs[-count:, part]
        )
        if shift := zero_shift.get(self.curves[curve].name):
            logs -= shift(days / 365)[:, part] * days[:, None] / 365e4
        return logs

    def _factors(
        self,
        logs: Callable[[int, Ints], Floats],
        directions: Floats | None,
        start: Ints,
        end: Ints,
        pay: Ints,
    ) -> Floats:
        """The `DateFactors` that discount on the scenario's curves, and then differentiate."""
        discount = np.exp(logs(0, pay) + logs(-1, start) - logs(-1, end))[:, :, None]
        if directions is None:
            return discount
        weights = self._weights(0, pay) + self._weights(-1, start) - self._weights(-1, end)
        slopes = np.column_stack([weights, pay / -365e4]) @ directions
        return discount * np.column_stack([np.ones(len(pay)), slopes])[:, None]


def families(valuation: Valuation) -> list[ModelFamily]:
    """The valuation's path models, grouped by their curves, currency and kind."""
    gathered: dict[tuple[Basis, str, str, str, bool], list[PlacedModel]] = {}
    for placed in valuation.models:
        flows = placed.model.expected
        if len(flows.pay):
            key = flows.curve, flows.projection or flows.curve, flows.currency, placed.model.optimal
            gathered.setdefault((_basis(placed, valuation), *key), []).append(placed)
    return [ModelFamily(models, valuation.snapshot, key[0]) for key, models in gathered.items()]


def _basis(placed: PlacedModel, valuation: Valuation) -> Basis:
    """The basis of a model's floating flows, which all have one index."""
    flows, book = placed.model.expected, valuation.book
    if flows.start is None:
        return ()
    loadings = book.terms.loadings(BASIS)[placed.position[flows.owner[(flows.end > flows.start).argmax()]]]
    pairs = zip(loadings.factor, loadings.weight, strict=True)
    return tuple((book.labels[code], float(weight)) for code, weight in pairs if weight)

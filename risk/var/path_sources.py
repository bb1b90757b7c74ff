"""Where each method gets its paths beyond 20 days. Paths are path x step x driver, in bp or percent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from risk.config.var import LONGEST_STATIC_HORIZON, VaRConfig
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.factors.covariance import Forecast, MoveHistory
from risk.factors.dynamics import Chunk, DriverDynamics
from risk.market.market import Market
from risk.market.risk_factors import RATES, RiskFactor
from risk.var.historical import past_scenarios
from risk.var.sampler import bounded

_PILOT_PATHS, _PILOT_CELLS = 8192, 2**24  # the pilot paths give the normal methods their covariance
_CHUNK = 2048


class PathSource(Protocol):
    """A source of equally likely paths. They come in chunks, which are the same on any worker."""

    def chunks(self, paths: int, seed: int) -> list[Chunk]:
        """The chunks that make up a simulation of this many paths."""

    def draw(self, chunk: Chunk) -> Floats:
        """The paths of one chunk."""

    def notes(self) -> list[str]:
        """What a result should say about the paths."""


def paths_for(
    market: Market,
    drivers: Sequence[str],
    offsets: Ints,
    settings: VaRConfig,
    stated: Mapping[str, float],
    exposure: Floats,
) -> PathSource:
    """A method's paths, with a step on each of `offsets`, which are business days from today.

    The historical methods leave out the years in which the history says nothing about the book's `exposure`.
    """
    if settings.method in ("historical", "filtered-historical"):
        return PastPaths.of(Forecast.of(market, drivers, stated=stated), market, offsets, settings, exposure)
    model = DriverDynamics.of(market, drivers, offsets, stated=stated)
    if settings.method == "through-the-cycle":
        return replace(model, evidence=replace(model.evidence, current=model.evidence.long_run))
    if settings.method == "monte-carlo":
        return model
    return NormalPaths.of(model, settings, Forecast.of(market, drivers, stated=stated).one_percent(drivers))


@dataclass(frozen=True, eq=False)
class NormalPaths:
    """Normal paths about today's market, with the covariance across steps and drivers that `model` has.

    `root` is component x step x driver.
    """

    model: DriverDynamics
    root: Floats
    one_percent: Floats

    @classmethod
    def of(cls, model: DriverDynamics, settings: VaRConfig, one_percent: Floats) -> "NormalPaths":
        """Measure the covariance. The textbook method keeps only the leading components of each curve."""
        cells = len(model.days) * max(len(model.drivers), 1)
        count = max(min(_PILOT_PATHS, _PILOT_CELLS // cells), 1024)
        pilot = np.concatenate([model.draw(chunk) for chunk in model.chunks(count, settings.seed)])
        pilot = (pilot - pilot.mean(axis=0)) / np.sqrt(count)
        rows = pilot.reshape(count, -1)
        root = np.asarray(np.linalg.qr(rows, mode="r")) if 0 < rows.shape[1] < count else rows
        root = root.reshape(len(root), *pilot.shape[1:])
        if settings.method == "factor-normal":
            factors = [RiskFactor.parse(label) for label in model.drivers]
            for name in dict.fromkeys(factor.group for factor in factors if factor.kind == RATES):
                columns = [place for place, factor in enumerate(factors) if factor.group == name]
                last = root[:, -1, columns]
                leading = np.linalg.eigh(last.T @ last)[1][:, -settings.factors :]
                root[:, :, columns] = root[:, :, columns] @ leading @ leading.T
        # An expansion takes small steps along a move, so only full revaluation needs prices to stay positive.
        return cls(model, root, one_percent * (settings.method == "factor-normal"))

    def chunks(self, paths: int, seed: int) -> list[Chunk]:
        """The chunks that make up a simulation of this many paths."""
        return self.model.chunks(paths, seed)

    def draw(self, chunk: Chunk) -> Floats:
        """The paths of one chunk."""
        random = np.random.default_rng([chunk.seed, chunk.number, 1])
        scores = random.standard_normal((chunk.paths, len(self.root)))
        return bounded(np.tensordot(scores, self.root, 1), self.one_percent)

    def notes(self) -> list[str]:
        """What a result should say about the paths."""
        return ["Moves are normal, with the covariance of the simulated paths.", *self.model.evidence.notes]


@dataclass(frozen=True)
class _EveryWindow(VaRConfig):
    """Settings that take `count` past scenarios, which may be more than `window` is allowed to be."""

    count: int = 0

    @property
    def periods(self) -> int:
        return self.count


@dataclass(frozen=True, eq=False)
class PastPaths:
    """The path of `moves` that followed each past date. Any `span` consecutive paths overlap."""

    moves: Floats
    span: int
    history_notes: list[str]

    @classmethod
    def of(
        cls, forecast: Forecast, market: Market, offsets: Ints, settings: VaRConfig, exposure: Floats
    ) -> "PastPaths":
        """All the history's paths, or the latest `window`, if they hold enough separate periods."""
        past = MoveHistory(market, forecast.past.drivers).until(periods=None)
        forecast = replace(forecast, past=past).for_book(exposure)
        rows, span = len(forecast.past.moves), max(round(settings.horizon / past.days_per_period), 1)
        _require_periods(settings, rows, span, past.days_per_period)
        every = _EveryWindow(0.5, 1, settings.method, seed=settings.seed, count=rows)
        last = past_scenarios(replace(forecast, horizon=settings.horizon), every)
        kept = slice(max(len(last) - (settings.window or rows), 0), len(last))
        market.screened.require_answers(forecast.drivers, forecast.past.days[kept.start])
        # A driver with no history of its own goes to its last move in a straight line.
        moves = last[kept, None] * (offsets / settings.horizon)[:, None]
        quoted = np.isin(forecast.drivers, past.drivers)
        for step, days in enumerate(offsets[:-1].tolist()):
            moves[:, step, quoted] = past_scenarios(replace(forecast, horizon=days), every)[kept][:, quoted]
        separate = (len(moves) + span - 1) // span
        note = f"The {len(moves):,} past paths overlap, and hold {separate:,} separate periods."
        return cls(moves, span, [note, *forecast.history_notes()])

    def chunks(self, paths: int, seed: int) -> list[Chunk]:
        """The chunks that make up all the past paths, however many are asked for."""
        starts = enumerate(range(0, len(self.moves), _CHUNK))
        return [Chunk(seed, number, min(_CHUNK, len(self.moves) - start)) for number, start in starts]

    def draw(self, chunk: Chunk) -> Floats:
        """The paths of one chunk."""
        return self.moves[chunk.number * _CHUNK :][: chunk.paths]

    def notes(self) -> list[str]:
        """What a result should say about the paths."""
        return self.history_notes


@dataclass(frozen=True, eq=False)
class _Derived:
    """Paths that have the chunks and the notes of another `source`."""

    source: PathSource

    def chunks(self, paths: int, seed: int) -> list[Chunk]:
        """The source's chunks."""
        return self.source.chunks(paths, seed)

    def notes(self) -> list[str]:
        """The source's notes."""
        return self.source.notes()


@dataclass(frozen=True, eq=False)
class Scaled(_Derived):
    """The source's paths, with each driver's moves times its `scale`. No `relative` driver falls by 100%."""

    scale: Floats
    relative: Mask | None = None

    def draw(self, chunk: Chunk) -> Floats:
        """The paths of one chunk."""
        paths = self.source.draw(chunk) * self.scale
        return paths if self.relative is None else bounded(paths, self.relative)


@dataclass(frozen=True, eq=False)
class Stored(_Derived):
    """The source's `paths` by chunk, drawn once and kept for several books."""

    paths: Mapping[Chunk, Floats]

    def draw(self, chunk: Chunk) -> Floats:
        """The paths of one chunk."""
        return self.paths[chunk]


def _require_periods(settings: VaRConfig, rows: int, span: int, days_a_row: float) -> None:
    """Refuse a history with too few non-overlapping periods for even one to lie beyond VaR."""
    used = min(rows, settings.window + span - 1) if settings.window else rows
    needed, separate = int(np.ceil(1 / settings.tail - 1e-6)), used // span
    if separate >= needed:
        return
    ways = ["leave window out"] if rows // span >= needed else []
    if (longest := int(rows // needed * days_a_row)) >= 1 and not settings.window:
        ways.append(f"choose a horizon of at most {max(longest, LONGEST_STATIC_HORIZON):,} days")
    if separate >= 2:
        ways.append(f"choose a confidence of at most {np.floor(100 - 100 / separate + 1e-9) / 100:g}")
    advice = f" To keep this method, {', or '.join(ways)}." if ways else ""
    raise InputError(
        f"{settings.label} VaR by the {settings.method} method needs {needed:,} past periods "
        f"of {settings.days} that do not overlap, and there are {separate:,}.{advice}",
        "method",
        ["monte-carlo"],
        purpose="To simulate paths instead",
    )

"""Runs a Monte Carlo simulation in batches, keeping only the tail of each."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, blocks
from risk.core.parallel import Progress, run_tasks
from risk.var import student
from risk.var.draws import SamplingPlan, draw
from risk.var.measures import (
    WORST_KEPT,
    RiskMeasures,
    Valuer,
    WeightedScenarios,
    ranks_read,
    tail_measures,
    var_band,
    within,
)
from risk.var.sampler import Sampler, bounded
from risk.var.screening import Screen, repays

# Delta plus half gamma along a scenario, by central differences at these shares of it, so that no matrix of
# gammas is needed: (f(h) - f(-h)) / 2h + (f(h) + f(-h)) / 2h^2.
STEPS = np.array([0.01, -0.01])
STEP_WEIGHTS = (1 / STEPS + 1 / STEPS**2) / 2

_SAMPLE_PATHS = 2**20  # the most outcomes kept for charts
_EXPLAINING_ROWS = 4096
_EXPLAINING_CELLS = 2**21
_WORTH_THREADS, _MOST_PIECES = 2**19, 8  # options times scenarios


@dataclass(frozen=True, eq=False)
class _BatchTail:
    """What is kept of one batch.

    `worst` is its lowest P&L in order, and `replicate` says which replicate drew each. `linear_excess` is
    each replicate's total first-order loss beyond VaR. `margin` is the one that its screen needed. All the
    `pnl` and the worst `moves` are kept only on request.
    """

    worst: Floats
    replicate: Ints
    linear_excess: Floats
    scaled_back: int
    margin: float
    pnl: Floats | None
    moves: Floats | None


@dataclass(frozen=True, eq=False)
class _BatchValuation:
    """The task that draws and values a batch. `linear_quantile` is the first-order P&L at VaR."""

    sampler: Sampler
    value: Valuer
    plan: SamplingPlan
    tail: float
    linear_quantile: float
    screen: Screen | None

    @property
    def batches(self) -> list[range]:
        return self.plan.large_batches if self.screen else self.plan.batches

    def kept(self, paths: int) -> int:
        """How many of a batch's worst outcomes to keep: its part of the tail, and eight deviations more."""
        return min(int(1.5 * self.tail * paths + 8 * np.sqrt(self.tail * paths)) + 16, paths)

    def __call__(self, task: tuple[range, bool, int | None]) -> _BatchTail:
        """A task is a batch, whether to return its P&L, and how many of its worst moves (None: all)."""
        batch, keep_pnl, keep_moves = task
        draws = draw(self.plan, batch)
        linear_pnl = self.sampler.tail.at(draws.first)
        if self.screen:
            pnl, scaled_back, margin = self.screen(draws)
        else:
            (pnl, scaled_back), margin = self.value(self.sampler.shocks(draws)), 0.0
        kept = self.kept(len(pnl))
        worst = np.argpartition(pnl, kept - 1)[:kept]
        worst = worst[np.argsort(pnl[worst], kind="stable")]
        excess = np.bincount(draws.replicate - batch.start, np.maximum(self.linear_quantile - linear_pnl, 0))
        return _BatchTail(
            pnl[worst],
            draws.replicate[worst].astype(np.int32),
            excess,
            scaled_back,
            margin,
            pnl if keep_pnl else None,
            None if keep_moves == 0 else self.sampler.moves(draws[worst[:keep_moves]]),
        )


def simulate(
    sampler: Sampler,
    value: Valuer,
    settings: VaRConfig,
    *,
    explain: bool = False,
    options: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> RiskMeasures:
    """VaR and ES of `value` over the sampler's scenarios, the same on any executor.

    `options` is the number of options that `value` prices in each scenario, which measures its cost. If it is
    given, a large simulation values only its tail in full. So leave it out if a scenario's P&L depends on the
    other scenarios in its batch.
    """
    plan = sampler.plan(settings.paths_for(len(sampler.exposure)), settings.seed)
    beyond = settings.tail * plan.paths
    # First-order VaR, then the edges of the outermost strata, which the error of ES needs.
    edges = _linear_quantiles(sampler, np.array([beyond, *np.arange(1, min(beyond, 32))]) / plan.paths)
    ranks, screen = min(ranks_read(beyond), plan.paths), None
    if options is not None and repays(plan, sampler, options):
        screen = Screen.fit(value, sampler, draw(plan, plan.large_batches[0]), ranks / plan.paths)
    while True:
        job = _BatchValuation(sampler, value, plan, settings.tail, edges[0], screen)
        done, extremes = _run_batches(job, explain, executor, progress)
        losses = np.concatenate([batch.worst for batch in done])
        order = np.argsort(losses, kind="stable")
        if screen and not losses[order[ranks - 1]] <= screen.edge:  # the tail goes past what was valued
            screen = None
        elif screen and (margin := max(batch.margin for batch in done)) > screen.margin:
            screen = replace(screen, margin=margin)
        else:
            break

    worst, replicate = losses[order], np.concatenate([batch.replicate for batch in done])[order]
    var, es = tail_measures(worst, beyond)
    excess = np.bincount(replicate, np.maximum(-var - worst, 0), plan.replicates)
    linear_excess = np.concatenate([batch.linear_excess for batch in done])
    var_error = _var_error(worst, replicate, beyond, plan.replicates)
    es_error = _es_error(excess, linear_excess, np.diff(np.sort(edges))) / beyond
    sample = np.concatenate([batch.pnl for batch in done if batch.pnl is not None])
    scaled_back = sum(batch.scaled_back for batch in done)
    outcome = RiskMeasures(var, es, var_error, es_error, plan.paths, sample, scaled_back)
    if screen:
        sampled = [batch for batch, own in zip(job.batches, done, strict=True) if own.pnl is not None]
        outcome = replace(outcome, in_full=partial(_pnl_in_full, sampler, value, plan, sampled))
    if not explain:
        return outcome
    moves = np.concatenate([batch.moves for batch in done if batch.moves is not None])
    pnl = np.concatenate([batch.worst for batch in done if batch.moves is not None])
    bands = [(*var_band(worst, beyond), var), (-np.inf, -var, es)]
    at_var, in_tail = _explained(sampler, value, options or 0, moves, pnl, bands)
    extremes = replace(extremes, moves=bounded(extremes.moves, sampler.one_percent))
    return replace(outcome, at_var=at_var, in_tail=in_tail, worst=extremes)


def _run_batches(
    job: _BatchValuation, explain: bool, executor: Executor | None, progress: Progress | None
) -> tuple[list[_BatchTail], WeightedScenarios]:
    """Each batch's tail, and the worst scenarios of all.

    Memory stays bounded: only some batches return all their P&L (for charts) or all their tail's moves
    (for contributions). Each batch is a fair sample of the whole.
    """
    batches, drivers = job.batches, len(job.sampler.exposure)
    size = -(-job.plan.paths // len(batches))
    rows = min(_EXPLAINING_ROWS, _EXPLAINING_CELLS // max(drivers, 1))
    sampled = _evenly_spaced(len(batches), _SAMPLE_PATHS // size)
    detailed = _evenly_spaced(len(batches), rows // job.kept(size)) if explain else set()
    worst_kept = WORST_KEPT if explain else 0
    tasks = [
        (batch, place in sampled, None if place in detailed else worst_kept)
        for place, batch in enumerate(batches)
    ]
    done, extremes = [], WeightedScenarios(np.zeros((0, drivers)), np.zeros(0), np.zeros(0))
    for place, batch in enumerate(run_tasks(job, tasks, executor, progress)):
        if batch.moves is not None:
            both = (extremes.moves, batch.moves), (extremes.pnl, batch.worst[: len(batch.moves)])
            extremes = WeightedScenarios.worst_of(*map(np.concatenate, both))
        done.append(batch if place in detailed else replace(batch, moves=None))
    return done, extremes


def _pnl_in_full(sampler: Sampler, value: Valuer, plan: SamplingPlan, batches: list[range]) -> Floats:
    return np.concatenate(list(run_tasks(lambda batch: value(sampler.shocks(draw(plan, batch)))[0], batches)))


def _linear_quantiles(sampler: Sampler, probabilities: Floats) -> Floats:
    from scipy.special import ndtri

    scores = ndtri(probabilities)
    return sampler.tail.at(student.from_normal(scores, sampler.degrees) if sampler.degrees else scores)


def _evenly_spaced(count: int, wanted: int) -> set[int]:
    """Up to `wanted` of `count` places, at least one."""
    wanted = min(max(wanted, 1), count)
    return {(2 * place + 1) * count // (2 * wanted) for place in range(wanted)}


def _var_error(worst: Floats, replicate: Ints, beyond: float, replicates: int) -> float:
    """The error in the count of paths beyond VaR, times the P&L from one rank to the next.

    Neighbouring replicates hold neighbouring strata, so their counts differ by noise and by one step
    where VaR's own stratum lies. The draw within that stratum adds a variance of 0.07. The noise is
    averaged over ranks near VaR's, since at one rank it is a small whole number.
    """
    low, high = int(0.7 * beyond), min(int(1.3 * beyond) + 1, len(worst) - 1)
    ranks = np.unique(np.linspace(low + 1, high, 16).astype(int))
    band = np.searchsorted(ranks, np.arange(high), side="right")
    counts = np.bincount(band * replicates + replicate[:high], minlength=len(ranks) * replicates)
    steps = np.diff(counts.reshape(len(ranks), replicates).cumsum(axis=0), axis=1)
    noise = np.maximum((steps**2).sum(axis=1) - 1, 0).mean() / 2 * replicates / (replicates - 1)
    return float(np.sqrt(noise + 0.07) * (worst[high] - worst[low]) / (high - low))


def _es_error(totals: Floats, linear: Floats, widths: Floats) -> float:
    """The error of the total loss beyond VaR, from each replicate's part of it.

    Replicates differ mostly because they were dealt different strata, and that cancels in their sum. The
    same loss on first-order P&L (`linear`) shows how much, so it is taken out as a control variate. That part
    errs only by the draws within strata of known `widths`, each with the variance width^2 / 12.
    """
    slope = totals.sum() / linear.sum() if linear.any() else 0.0
    controlled = (
        len(totals) * np.var(totals - slope * linear, ddof=1) + slope**2 * (widths[:30] ** 2).sum() / 12
    )
    return float(np.sqrt(min(controlled, len(totals) * np.var(totals, ddof=1))))


def _explained(
    sampler: Sampler,
    value: Valuer,
    options: int,
    moves: Floats,
    pnl: Floats,
    bands: list[tuple[float, float, float]],
) -> Iterator[WeightedScenarios]:
    """The weighted scenarios in each band. A band is a lowest P&L, a highest, and the loss that it explains.

    A scenario shares its weight with its mirror image, if that is in the band too. These are antithetic
    pairs: the image has the same first-order P&L and the opposite remainder. The expectation is unchanged,
    and moves that the book as a whole does not feel cancel exactly. They would otherwise add noise to the
    contributions of positions that offset each other.
    """
    widened = []
    for low, high, loss in bands:
        nearest = pnl[np.argpartition(np.abs(pnl + loss), 1)[:2]]
        widened.append((min(low, nearest.min()), max(high, nearest.max())))
    used = np.any([within(pnl, band) for band in widened], axis=0)
    moves, pnl = moves[used], pnl[used]
    images = bounded(sampler.mirrored(moves), sampler.one_percent)
    image_pnl = np.concatenate([*run_tasks(lambda part: value(images[part])[0], pieces(len(pnl), options))])
    both = np.vstack([bounded(moves, sampler.one_percent), images])
    for band, (*_, loss) in zip(widened, bands, strict=True):
        chosen, shared = within(pnl, band), within(image_pnl, band) / 2
        weights = np.concatenate([chosen * (1 - shared), chosen * shared])
        yield WeightedScenarios.centred(both, weights, np.concatenate([pnl, image_pnl]), loss)


def pieces(scenarios: int, options: int) -> list[slice]:
    """Slices that split some scenarios among threads, if they value enough options to be worth it."""
    count = np.clip(2 * (scenarios * options // _WORTH_THREADS), 1, _MOST_PIECES)
    return blocks(scenarios, -(-scenarios // count))

"""VaR and ES of many parts of a book at once, on the scenarios that each would draw by itself.

Each part has its own tails, and its own first axis (see `sampler.py`), but all take the same standard draws.
So the fits are one pass over the history, and the scenarios that matter to any part are valued in one call.

In a book of plain flows, P&L is first-order P&L plus a small remainder, which grows with the square of the
draws. The lowest scenarios by first order and the largest draws are valued first. They measure the remainder,
and any scenario is then valued that a few times as much could bring into the tail.
"""

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints
from risk.factors.covariance import Forecast
from risk.pricing import Grouping, Pricer
from risk.var.draws import SamplingPlan, draw
from risk.var.measures import tail_measures
from risk.var.sampler import bounded, first_axis
from risk.var.screening import SAFETY
from risk.var.tails import book_tails

_LARGEST = 8  # draws that are valued whatever their first-order P&L
_MOST_PATHS = 2**14


def in_one_pass(pricer: Pricer, forecast: Forecast, settings: VaRConfig) -> bool:
    """Whether `measure_parts` serves a book. With credit, each part weighs issuers' own moves anew."""
    return (
        settings.method in ("monte-carlo", "through-the-cycle")
        and settings.paths_for(len(pricer.drivers)) <= _MOST_PATHS
        and pricer.linear
        and not pricer.has_credit
        and not forecast.past.uninformed
        and forecast.root[1] is None
    )


def measure_parts(groups: Grouping, held: Floats, forecast: Forecast, settings: VaRConfig) -> Floats:
    """Part x (VaR, ES), where `held` is part x group. A part with no first-order risk has NaN."""
    exposures, found = held @ groups.delta, np.full((len(held), 2), np.nan)
    directions, variances = first_axis(forecast, exposures)
    if not (has_axis := variances > 0).any():
        return found
    exposures, directions, held = exposures[has_axis], directions[has_axis], held[has_axis]
    root, one_percent = forecast.root[0], forecast.one_percent(forecast.drivers)
    plan = SamplingPlan(settings.paths_for(root.shape[1]), len(root), settings.seed, forecast.model.degrees)
    draws = [draw(plan, batch) for batch in plan.batches]
    first, others = np.hstack([each.first for each in draws]), np.hstack([each.others for each in draws])
    linear, common = book_tails(forecast, exposures.T).at(first), others.T @ root

    def valued(part: Ints, path: Ints) -> Floats:
        lacking = linear[part, path] - np.vecdot(exposures[part], common[path])
        moves = bounded(common[path] + directions[part] * lacking[:, None], one_percent)
        return np.vecdot(groups.evaluate(moves)[0], held[part])

    beyond, size = settings.tail * plan.paths, 1 + first**2 + (others**2).mean(axis=0)
    ranks = min(int(beyond) + 2, plan.paths)
    pilot = np.union1d(np.argsort(first)[:ranks], np.argsort(size)[-_LARGEST:])
    pnl, (part, place) = np.full(linear.shape, np.inf), np.indices((len(held), len(pilot))).reshape(2, -1)
    pnl[part, pilot[place]] = valued(part, pilot[place])
    margin = SAFETY * (np.abs(pnl[:, pilot] - linear[:, pilot]) / size[pilot]).max(axis=1, keepdims=True)
    edge = np.sort(pnl[:, pilot])[:, ranks - 1, None]
    part, path = np.nonzero((linear - margin * size <= edge) & np.isinf(pnl))
    pnl[part, path] = valued(part, path)
    worst = np.sort(pnl[:, np.union1d(pilot, path)])[:, :ranks]
    found[has_axis] = [tail_measures(own, beyond) for own in worst]
    return found

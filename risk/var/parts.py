"""VaR and ES of many parts of a book at once, on the scenarios that each would draw by itself.

Each part has its own tails and its own first axis (see `sampler.py`), but all take the same standard draws.
So the tails are fitted in one pass over the history, and the scenarios of all parts are valued together.

Only each part's tail is valued in full, by `screening.value_tail`. These books hold plain cash flows, so
first-order P&L serves as the estimate, and its error grows with the square of the draws. A pilot of the worst
scenarios by first order and the largest draws measures that error, and sets the first margin.
"""

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints
from risk.factors.covariance import Forecast
from risk.pricing import Grouping, Pricer
from risk.var.draws import SamplingPlan, draw
from risk.var.measures import tail_measures
from risk.var.sampler import bounded, first_axis
from risk.var.screening import SAFETY, value_tail
from risk.var.tails import book_tails

_LARGEST = 8  # draws that are valued whatever their first-order P&L
_MOST_PATHS = 2**14


def in_one_pass(pricer: Pricer, forecast: Forecast, settings: VaRConfig) -> bool:
    """Whether `measure_parts` can serve a book. With credit it cannot: issuers' moves differ by part."""
    return (
        settings.method in ("monte-carlo", "through-the-cycle")
        and settings.paths_for(len(pricer.drivers)) <= _MOST_PATHS
        and pricer.linear
        and not pricer.has_credit
        and not forecast.past.uninformed
        and forecast.root[1] is None
    )


def measure_parts(groups: Grouping, held: Floats, forecast: Forecast, settings: VaRConfig) -> Floats:
    """Part x (VaR, ES). `held`, part x group, says which groups each part holds.

    A part with no first-order risk has NaN, and the caller measures it by itself.
    """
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
    part, place = np.indices((len(held), len(pilot))).reshape(2, -1)
    pilot_pnl = valued(part, pilot[place]).reshape(len(held), -1)
    margin = SAFETY * (np.abs(pilot_pnl - linear[:, pilot]) / size[pilot]).max(axis=1, keepdims=True)
    edge = np.sort(pilot_pnl)[:, ranks - 1, None]  # the pilot alone has enough losses at or below this
    pnl, _ = value_tail(valued, linear, size, edge, margin, known=(pilot, pilot_pnl))
    worst = np.sort(pnl[:, (pnl <= edge).any(axis=0)])[:, :ranks]
    found[has_axis] = [tail_measures(own, beyond) for own in worst]
    return found

"""Loans and deposits whose rates reset along a path, within their caps and floors.

The aged pricer assumes that every reset before the horizon follows today's index. On a path, the index
differs by the move of its tenor's quote on the day of the reset, or by the mean move over the month if it
floats daily. The caps and floors are then applied reset by reset, and the change in interest is discounted on
the path's last curve. A periodic cap can carry a move over to later resets. That effect is ignored for resets
more than one period past the horizon.
"""

import numpy as np

from risk.core.arrays import Floats, Ints, blocks
from risk.market.risk_factors import BASIS
from risk.pricing.ageing.parts import Part
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.engines.banking.rates import Projection, interest_weights
from risk.pricing.engines.banking.schedule import banking_schedule
from risk.pricing.pricer import Pricer
from risk.pricing.terms import NONE

_CELLS = 2**21  # in the largest array of one step


class Repricing(Part):
    """The P&L that paths add to the aged `pricer` of one batch of floating accounts. Its `values` are 0."""

    def __init__(self, rows: Ints, pricer: Pricer, timeline: Timeline) -> None:
        self.rows, self.pricer, self.values, self._timeline = rows, pricer, np.zeros(len(rows)), timeline
        book, today, then = pricer.resolved, timeline.today, pricer.snapshot
        terms, labels = book.terms, book.labels
        curve, projection = (then.curves[labels[codes[0]]] for codes in (terms.curve, terms.projection))
        months = (timeline.end - today.day) // 28 + 2 * max(terms.reset_months[0], 1)
        schedule = banking_schedule(terms, today.day, months)
        self._edges, self._rates = schedule.edges, Projection(terms, schedule, projection)
        self._weight, self._ahead = interest_weights(terms, schedule, curve)
        self._currency, self._face = curve.currency, today.levels.get(pricer.positions.fx[0], 1.0)

        start, lengths = self._rates.set_on, self._rates.lengths
        if lengths.any():
            self._timing = timeline.summed(start, start + lengths) / lengths[:, None]
        else:
            self._timing = timeline.on(start) * (1 - self._rates.fixings.share)[:, None]
        self._index = timeline.quote(projection.name, terms.index_months[0] / 12) / 100
        bases = terms.loadings(BASIS)[0]
        for code, weight in zip(bases.factor, bases.weight, strict=True):
            if code != NONE:
                self._index[timeline.columns([labels[code]])] += weight / 100
        self._days, self._ahead = np.unique(self._ahead, return_inverse=True)
        self._discounting = timeline.log_discounts(curve.name, self._days)

    def by_position(self, paths: Floats) -> Floats:
        """Position x path."""
        from risk.pricing.engines.banking import kernels

        rates, shape = self._rates, (len(self.rows), len(paths))
        if not len(rates.rows):
            return np.zeros(shape)
        index = rates.index + (paths @ self._index) @ self._timing.T
        changes = kernels.rate_changes(
            self._edges,
            rates.fixing,
            index,
            np.zeros_like(index),
            rates.fixings.years,
            rates.terms,
            np.repeat(rates.vol[:, None], len(paths), axis=1),
            rates.rates,
            self._weight,
            self._ahead,
            np.zeros(shape),
            np.exp(paths[:, -1] @ self._discounting.T)[:, :, None],
        )
        return changes[:, :, 0] * self._face * self._timeline.fx_growth(self._currency, paths)

    def _blocks(self, paths: Floats) -> list[slice]:
        return blocks(len(paths), max(_CELLS // max(len(self.rows), len(self._timing), len(self._days)), 1))

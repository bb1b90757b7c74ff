"""A grid of cohorts, which lets any number of pools share the runs of the prepayment model.

The share of a pool's loans that survives does not depend on its net coupon, its remaining term, its payment
delay or its spread. Its burnout only weights fast borrowers against slow ones. Each pool therefore keeps its
own values of those.

Survival does depend on the loans' rate, on the age of young loans and on the multiplier. The model runs on a
fixed grid of these three, and a pool is interpolated between the corners of its cell. Since the grid is
fixed, a pool's figures are the same in any book.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.pricing.engines.mortgages.prepayment import SEASONED, Borrowers
from risk.pricing.terms import cases

_GRID = {
    "rate": np.arange(-8, 241) / 4,
    "age": np.array([0, 3, 6, 10, 16, 23, SEASONED], dtype=float),
    "multiplier": np.arange(51) / 10,
}


class CohortWeights(NamedTuple):
    """Each pool's cohorts and weights, as pool x corner, its share of fast borrowers, and its months."""

    cohort: Ints
    weight: Floats
    fast_share: Floats
    months: Ints


def _neighbours(values: Floats, nodes: Floats) -> list[tuple[Floats, Floats]]:
    """The grid nodes below and above each value, with their weights. A side with no weight is left out."""
    place = np.round(np.interp(values, nodes, np.arange(len(nodes))), 9)
    below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
    pairs = [(nodes[below], 1 - (place - below)), (nodes[above], place - below)]
    return [pair for pair in pairs if pair[1].any()]


def on_grid(pools: Borrowers, fast_share: Floats, start: int) -> tuple[Borrowers, CohortWeights]:
    """The cohorts that some pools need, and how those make up each pool. Months count from `start`."""
    corners = list(product(*(_neighbours(getattr(pools, name), nodes) for name, nodes in _GRID.items())))
    nodes, weights = np.array(corners).transpose(2, 1, 3, 0)  # each is coordinate x pool x corner
    columns = [each.ravel() for each in nodes]
    columns += [np.repeat(each, len(corners)) for each in (pools.is_government, pools.first)]
    cohort, example = cases(*columns)
    order = np.lexsort((columns[0][example], columns[3][example]))  # those of one rate run together
    cohort, example = np.argsort(order)[cohort], example[order]
    end = np.zeros(len(example), dtype=np.int64)
    np.maximum.at(end, cohort, np.repeat(pools.end, len(corners)))
    rate, age, multiplier, is_government, first = (each[example] for each in columns)
    weight = np.ascontiguousarray(weights.prod(axis=0))
    return (
        Borrowers(rate, age, multiplier, is_government, first, end),
        CohortWeights(cohort.reshape(weight.shape), weight, fast_share, pools.end - start),
    )

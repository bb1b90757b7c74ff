"""Issuer risk in a hedge.

A bond's spread moves with its credit class, and also with three independent sources: its issuer, its sector
and its rating. VaR folds all those sources into one driver, with weights that suit only the book for which
they were made. A hedge changes the book, so it works on the sources themselves. A candidate is exposed to at
most three, so the matrix is sparse.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.risk_factors import ISSUER
from risk.pricing import BookPricer, Pricer, ResolvedBook, pricer_for


def classified_together(pricers: Sequence[BookPricer]) -> list[ResolvedBook] | None:
    """The pricers' books, with the issuers and credit classes that they would have as one book.

    A CDS may name its issuer by a ticker and give no rating, where the book has both. The hedged book would
    match the two, so the fit must match them too. The result is None if fewer than two of the books have
    issuer risk, since there is then nothing to match.
    """
    if sum(pricer.unit_shock(ISSUER.name).any() for pricer in pricers) < 2:
        return None
    joint = pricer_for(reduce(add, (pricer.book for pricer in pricers)), pricers[0].market)
    owner = np.cumsum([len(pricer.book) for pricer in pricers]).searchsorted(joint.rows, "right")
    return [joint.portable.select(owner == place) for place in range(len(pricers))]


def not_held(units: BookPricer, books: Sequence[BookPricer]) -> Mask:
    """The candidates whose ids are in none of the books."""
    return ~np.any([units.ids.isin(book.ids) for book in books], axis=0)


@dataclass(frozen=True, eq=False)
class IssuerExposures:
    """P&L for one daily standard deviation of each source.

    `unit` is sparse, candidate x source. The `book` and its `target` are arrays by source.
    """

    unit: Any
    book: Floats
    target: Floats

    @classmethod
    def of(cls, held: Pricer, units: Pricer, target_pricer: Pricer | None, new: Mask) -> "IssuerExposures":
        """Match the sources of the pricers by name. `new` marks the candidates that no book holds."""
        from scipy.sparse import csr_array

        own = [pricer.own_moves for pricer in (units, held, target_pricer) if pricer]
        codes, names = pd.factorize(own[0].sources.append([each.sources for each in own[1:]]))
        places = np.split(codes, np.cumsum([len(each.sources) for each in own[:-1]]))
        entries, count = own[0].matrix.tocoo(), len(units.values)
        # A new bond of no known issuer cannot offset the book's, so it gets a source of its own.
        apart = (own[0].pooled & new)[entries.row] & (entries.col == own[0].moves.factor[entries.row, 0])
        source = np.where(apart, len(names) + entries.row, places[0][entries.col])
        width = len(names) + count
        book, *target = (
            np.bincount(place, each.matrix.sum(axis=0), width)
            for each, place in zip(own[1:], places[1:], strict=True)
        )
        unit = csr_array((entries.data, (entries.row, source)), (count, width))
        return cls(unit, book, target[0] if target else np.zeros(width))

    def rows(self, places: Ints | None = None) -> Any:
        """Source x position, sparse: a column for each candidate, and then one for the book less its target.

        `places` chooses some of the candidates. With this matrix R, their daily covariance is R'R. The
        sources that no candidate has cannot be hedged, so they are combined in one row.
        """
        from scipy.sparse import bmat

        gap, reached = self.book - self.target, np.zeros(len(self.book), dtype=bool)
        unit = self.unit if places is None else self.unit[places]
        reached[unit.indices] = True
        rest = np.array([[np.linalg.norm(gap[~reached])]])
        return bmat([[unit.T.tocsr()[reached], gap[reached, None]], [None, rest]], "csr")

    def deviations(self, sizes: Floats) -> list[float]:
        """The daily standard deviations of the book, of it after these trades, and of the target."""
        return [float(np.linalg.norm(x)) for x in (self.book, self.book + sizes @ self.unit, self.target)]

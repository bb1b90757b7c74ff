"""How far each position's spread moves beyond its class's move: by dispersion, and with its issuer.

Dispersion is the part of a class's move that is proportional to a spread's distance from the class's level.

Issuers, sectors and ratings also have moves of their own. These are independent sources u of unit variance,
and a position's spread moves by m'u, where m holds its loadings. To first order the book loses g'u, where g
is the sum over positions of CS01 times m. That loss is one normal variable however many sources there are, so
the book needs only one driver:

    z = g'u / |g|

Each position takes its expected move given z. Since cov(m'u, z) = m'g / |g| and z has unit variance, that is
(m'g / |g|) z. The book then loses |g| z, which has the right variance, and each position bears its Euler
share of the loss. The weights depend on g, so a part of the book needs weights of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.credit import CLASSES, CreditMarket
from risk.market.risk_factors import ISSUER, SPREAD, RiskFactor
from risk.pricing.credit import vocabulary
from risk.pricing.terms import NONE, Loadings, alike, codes_in_use, compact
from risk.pricing.valuation import Valuation

OWN_MOVES = RiskFactor(ISSUER, "own").label
"""The driver z. A move of 1 is one daily standard deviation, in the direction in which the book loses."""

_SHARED = (
    *(f"{name} sector" for name in vocabulary.SECTORS),
    *(f"{name} rating" for name in vocabulary.RATINGS),
)


@dataclass(frozen=True, eq=False)
class OwnRisk:
    """Positions' exposures to the independent moves of sectors, ratings and issuers.

    Attributes
    ----------
    moves : Loadings
        Each position's loadings on places in `sources`, as daily standard deviations of its spread in bp.
        The first slot is the issuer's.
    cs01 : array
        Each position's loss per +1 bp of its spread.
    issuers : Index
        The names of the issuers.
    pooled : array of bool
        The positions whose issuer is a stand-in, since nothing identifies their own.
    """

    moves: Loadings
    cs01: Floats
    issuers: pd.Index
    pooled: Mask

    @cached_property
    def sources(self) -> pd.Index:
        """The sources' names, such as "energy sector" or "issuer Ford". They mean the same in every book."""
        return pd.Index(_SHARED).append("issuer " + self.issuers.astype("str"))

    @cached_property
    def matrix(self) -> Any:
        """Sparse, position x source: the P&L when a source widens by one daily standard deviation."""
        from scipy.sparse import csr_array

        position, slot = np.nonzero(self.moves.factor != NONE)
        pnl = -self.cs01[position] * self.moves.weight[position, slot]
        shape = len(self.cs01), len(_SHARED) + len(self.issuers)
        return csr_array((pnl, (position, self.moves.factor[position, slot])), shape)

    def weights(self, held: Mask | bool = True) -> Floats:
        """Give each position's loading on the one driver that stands for all the sources.

        Parameters
        ----------
        held : array of bool, optional
            The positions that make the book. By default all.

        Returns
        -------
        array
            In bp of spread per daily standard deviation.
        """
        losses = (self.cs01 * held)[:, None] * self.moves.weight
        by_source = np.bincount(self.moves.factor.ravel() + 1, losses.ravel(), 1)[1:]
        return self.moves.total(by_source / (np.linalg.norm(by_source) or 1.0))


class CreditLoadings:
    """A valued book's loadings on dispersion and on issuers' own moves.

    The list of `drivers` depends only on the book's terms, and not on its sizes.
    """

    def __init__(self, valuation: Valuation) -> None:
        self._valuation, terms, labels = valuation, valuation.book.terms, valuation.book.labels
        factors = terms.loadings(SPREAD).factor
        self._class: Ints = compact(factors[:, 0] if factors.size else np.full(len(terms), NONE))
        # A position that names its series, or whose product chose its loadings, has no dispersion.
        chosen = terms.names_series | (terms.credit_class == NONE)
        self._scaled = compact(np.where(chosen, NONE, self._class))
        self._class_drivers = {
            code: found
            for code in codes_in_use(self._class)
            if (found := CreditMarket.of(valuation.snapshot).find(labels[code]))
        }
        self._dispersions = {
            code: label
            for code in codes_in_use(self._scaled)
            if code in self._class_drivers and (label := self._class_drivers[code].dispersion)
        }
        self._with_issuer = np.flatnonzero((terms.credit_issuer != NONE) & (self._class != NONE))
        self.drivers = [*self._dispersions.values(), *([OWN_MOVES] if len(self._with_issuer) else [])]

    def relative(self, own: OwnRisk, held: Mask | bool, row: dict[str, int]) -> Loadings:
        """Each position's loadings, in bp, on its class's dispersion (slot 0) and on `OWN_MOVES` (slot 1).

        `row` gives each driver's row. `held` marks the positions that count as the book.
        """
        count, (spread, duration) = len(self._class), self._spreads_and_durations(own.cs01)
        factor, weight = np.full((count, 2), NONE), np.zeros((count, 2))
        for code, label in self._dispersions.items():
            driver, rows = self._class_drivers[code], np.flatnonzero(self._scaled == code)
            factor[self._class == code, 0] = row[label]
            moving = driver.credit_class.moving_spread(spread[rows], duration[rows])
            weight[rows, 0] = (moving - driver.level) / 100
        if len(self._with_issuer):
            factor[:, 1], weight[:, 1] = row[OWN_MOVES], own.weights(held)
        return Loadings(factor, weight)

    def own_risk(self, cs01: Floats) -> OwnRisk:
        """The exposures to issuers, sectors and ratings, given each position's loss per +1 bp of spread."""
        book, (spread, duration) = self._valuation.book, self._spreads_and_durations(cs01)
        source, deviation = np.full((len(cs01), 3), NONE), np.zeros((len(cs01), 3))
        terms = book.terms
        kinds = (
            self._class[self._with_issuer],
            terms.credit_class[self._with_issuer],
            terms.credit_grade[self._with_issuer],
        )
        for rows in (self._with_issuer[some] for some in alike(*kinds) if len(some)):
            driver = self._class_drivers.get(self._class[rows[0]])
            name = _class_name(terms.credit_class[rows[0]], terms.credit_grade[rows[0]])
            sizes = (driver.credit_class if driver else CLASSES[name]).own_moves(spread[rows], duration[rows])
            deviation[rows] = np.column_stack([sizes.issuer, sizes.sector, sizes.rating])
            source[rows, 0] = len(_SHARED) + terms.credit_issuer[rows]
            # If the driver is a sector's or a rating's own history, it already includes that source's move.
            if not (driver and driver.sector):
                source[rows, 1] = terms.credit_sector[rows]
            if not (driver and driver.rating):
                rating = terms.credit_rating[rows]
                source[rows, 2] = np.where(rating == NONE, NONE, len(vocabulary.SECTORS) + rating)
        moves, pooled = Loadings(source, np.where(source == NONE, 0, deviation)), source[:, 0] != NONE
        return OwnRisk(moves, cs01, book.issuer_names, pooled & ~terms.identified)

    def _spreads_and_durations(self, cs01: Floats) -> tuple[Floats, Floats]:
        """Spreads in bp and spread durations in years. A derivative's duration is per unit of notional."""
        valuation, terms = self._valuation, self._valuation.resolved
        notional = terms.size * valuation.book.fx_rates(valuation.snapshot)
        base = np.where(terms.trait("is_security"), valuation.values, notional)
        return np.nan_to_num(terms.spread), np.divide(1e4 * cs01, base, np.ones(len(base)), where=base != 0)


def _class_name(credit_class: int, grade: int) -> str:
    """The key in `CLASSES` of a position's class."""
    if credit_class in (vocabulary.CORPORATE, NONE):
        return vocabulary.GRADES[vocabulary.INVESTMENT_GRADE if grade == NONE else grade]
    return vocabulary.CLASSES[vocabulary.SOVEREIGN if credit_class == vocabulary.GOVERNMENT else credit_class]

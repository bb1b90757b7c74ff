"""How far each position's spread moves beside its class's: by dispersion, and by its issuer's own move.

The own moves of issuers, sectors and ratings are independent sources u of unit variance, and a position's
spread moves by m'u. The book's first-order loss on them is g'u, where g adds up each position's CS01 times
its m. That is a single normal variable however many sources there are, so the book needs one driver,

    z = g'u / |g|,    and each position takes its expected move given z:  (m'g / |g|) z.

The book then loses |g| z, which has the right variance, and each position has its Euler share of that.
The weights depend on the book, so a part of it needs weights of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.market.credit import CLASSES, CreditMarket
from risk.market.risk_factors import FX, ISSUER, SPREAD, RiskFactor
from risk.pricing.credit import vocabulary
from risk.pricing.terms import NONE, Loadings, alike, codes_in_use, compact
from risk.pricing.valuation import Valuation

OWN_MOVES = RiskFactor(ISSUER, "own").label
"""The driver of all that classes leave out. A move of 1 is one daily standard deviation against the book."""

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
        On places in `sources`: the daily standard deviation, in bp, that each gives a position's spread.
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
        """Such as "energy sector", "BBB rating" or "issuer Ford". A name means the same in every book."""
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
    """A valued book's further credit `drivers`. They depend on its terms alone, not on its sizes."""

    def __init__(self, valuation: Valuation) -> None:
        self._valuation, terms, labels = valuation, valuation.book.terms, valuation.book.labels
        factors = terms.loadings(SPREAD).factor
        self._class: Ints = compact(factors[:, 0] if factors.size else np.full(len(terms), NONE))
        # A position that names its series, or whose product chose its loadings, moves just as they say.
        chosen = terms.names_series | (terms.credit_class == NONE)
        self._scaled = compact(np.where(chosen, NONE, self._class))
        self._found = {
            code: found
            for code in codes_in_use(self._class)
            if (found := CreditMarket.of(valuation.snapshot).find(labels[code]))
        }
        self._dispersions = {
            code: label
            for code in codes_in_use(self._scaled)
            if code in self._found and (label := self._found[code].dispersion)
        }
        self._owned = np.flatnonzero((terms.credit_issuer != NONE) & (self._class != NONE))
        self.drivers = [*self._dispersions.values(), *([OWN_MOVES] if len(self._owned) else [])]

    def relative(self, own: OwnRisk, held: Mask | bool, row: dict[str, int]) -> Loadings:
        """Loadings on drivers' rows, in bp per percent: on the class's dispersion, and on `OWN_MOVES`."""
        count, (spread, duration) = len(self._class), self._spreads_and_durations(own.cs01)
        factor, weight = np.full((count, 2), NONE), np.zeros((count, 2))
        for code, label in self._dispersions.items():
            driver, rows = self._found[code], np.flatnonzero(self._scaled == code)
            factor[self._class == code, 0] = row[label]
            moving = driver.credit_class.moving_spread(spread[rows], duration[rows])
            weight[rows, 0] = (moving - driver.level) / 100
        if len(self._owned):
            factor[:, 1], weight[:, 1] = row[OWN_MOVES], own.weights(held)
        return Loadings(factor, weight)

    def own_risk(self, cs01: Floats) -> OwnRisk:
        """The exposures of positions with this loss per +1 bp of spread."""
        book, (spread, duration) = self._valuation.book, self._spreads_and_durations(cs01)
        source, deviation = np.full((len(cs01), 3), NONE), np.zeros((len(cs01), 3))
        terms = book.terms
        kinds = self._class[self._owned], terms.credit_class[self._owned], terms.credit_grade[self._owned]
        for rows in (self._owned[some] for some in alike(*kinds) if len(some)):
            driver = self._found.get(self._class[rows[0]])
            name = _class_name(terms.credit_class[rows[0]], terms.credit_grade[rows[0]])
            sizes = (driver.credit_class if driver else CLASSES[name]).own_moves(spread[rows], duration[rows])
            deviation[rows] = np.column_stack([sizes.issuer, sizes.sector, sizes.rating])
            source[rows, 0] = len(_SHARED) + terms.credit_issuer[rows]
            # A sector's or a rating's own history already holds its move.
            if not (driver and driver.sector):
                source[rows, 1] = terms.credit_sector[rows]
            if not (driver and driver.rating):
                rating = terms.credit_rating[rows]
                source[rows, 2] = np.where(rating == NONE, NONE, len(vocabulary.SECTORS) + rating)
        moves, pooled = Loadings(source, np.where(source == NONE, 0, deviation)), source[:, 0] != NONE
        return OwnRisk(moves, cs01, book.issuer_names, pooled & ~terms.identified)

    def _spreads_and_durations(self, cs01: Floats) -> tuple[Floats, Floats]:
        """In bp and in years. A derivative's duration is per unit of its notional, not of its value."""
        valuation, terms = self._valuation, self._valuation.resolved
        rates = [
            valuation.snapshot.levels.get(RiskFactor(FX, name).label, 1.0) for name in valuation.book.labels
        ]
        notional = terms.size * np.take(rates, terms.currency)
        base = np.where(terms.trait("is_security"), valuation.values, notional)
        return np.nan_to_num(terms.spread), np.divide(1e4 * cs01, base, np.ones(len(base)), where=base != 0)


def _class_name(credit_class: int, grade: int) -> str:
    """The key in `CLASSES` of a position's class."""
    if credit_class in (vocabulary.CORPORATE, NONE):
        return vocabulary.GRADES[vocabulary.INVESTMENT_GRADE if grade == NONE else grade]
    return vocabulary.CLASSES[vocabulary.SOVEREIGN if credit_class == vocabulary.GOVERNMENT else credit_class]

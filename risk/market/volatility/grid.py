"""The nodes of a volatility surface, which are risk factors, and the weights of an option on them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.dates.calendars import Calendar
from risk.dates.days import add_months
from risk.market.indices import overnight_index
from risk.market.risk_factors import CAPLET, VOL, RiskFactor
from risk.market.tenors import parse_tenor

CAPLET_YEARS = 0.25
"""The tenor at which caplets lie beside swaptions."""

_SAMPLES = 16  # caplets that stand for a cap
_EXPIRIES = ("1M", "3M", "6M", "1Y", "2Y", "5Y", "10Y", "20Y")
_TENORS = ("1Y", "2Y", "5Y", "10Y", "30Y")


def years_of(label: str) -> float:
    """The nominal length of an expiry or a tenor."""
    return CAPLET_YEARS if label == CAPLET else parse_tenor(label).years


def whole_months(days: Ints) -> Floats:
    """The tenor in years of swaps that last so many days, to the nearest month."""
    return np.maximum(np.rint(days * 12 / 365.25), 1) / 12


def node_of(label: str) -> tuple[str, float, float] | None:
    """The currency of a driver such as `vol:USD:1Y:10Y`, and its expiry and tenor in years; else None."""
    factor = RiskFactor.find(label)
    if factor is None or factor.kind != VOL or not factor.coordinates:
        return None
    return factor.name, years_of(factor.coordinates[0]), years_of(factor.coordinates[1])


def bracket(nodes: Floats, points: Floats) -> tuple[Ints, Ints, Floats]:
    """The ascending nodes below and above each point, and the upper one's weight. Flat beyond the ends."""
    place = np.interp(points, nodes, np.arange(len(nodes)))
    below = place.astype(np.int64)
    return below, np.minimum(below + 1, len(nodes) - 1), place - below


@lru_cache(maxsize=256)
def expiry_days(currency: str, expiries: tuple[str, ...], day: int) -> Ints:
    """The business days on which options that are quoted on `day` expire."""
    months, days = np.array([(each.months, each.days) for each in map(parse_tenor, expiries)]).T
    plain = add_months(np.full(len(months), day), months) + days
    calendar = overnight_index(currency).swap_convention().calendar
    return np.where(months > 0, calendar.modified_following(plain), calendar.advance(plain))


def fill_along(places: Floats, table: Floats) -> Floats:
    """A table whose columns lie at `places`, with each row's blanks interpolated unless it is all blank."""
    table, blank = table.copy(), np.isnan(table)
    for row in np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1)):
        table[row] = np.interp(places, places[~blank[row]], table[row, ~blank[row]])
    return table


@dataclass(frozen=True)
class Grid:
    """Expiries and tenors, both ascending. Nodes are numbered along each expiry's tenors in turn."""

    currency: str
    expiries: tuple[str, ...]
    tenors: tuple[str, ...]

    @classmethod
    def default(cls, currency: str, *, caplets: bool = False) -> "Grid":
        """The grid of a currency that has no quotes."""
        return cls(currency, _EXPIRIES, (CAPLET,) if caplets else _TENORS)

    @classmethod
    def through(cls, currency: str, quotes: pd.DataFrame) -> tuple["Grid", Ints]:
        """The smallest grid with each quote's `expiry` and `tenor`, and the number of each one's node."""
        axes, places = [], []
        for name in ("expiry", "tenor"):
            codes, labels = pd.factorize(quotes[name])
            order = np.argsort([years_of(label) for label in labels])
            axes.append(tuple(labels[order]))
            places.append(np.argsort(order)[codes])
        return cls(currency, *axes), places[0] * len(axes[1]) + places[1]

    def widened(self) -> "Grid":
        """The grid with the default nodes beyond its ends added, as options there move differently."""

        def wider(own: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
            shorter = [label for label in usual if years_of(label) < years_of(own[0])]
            return *shorter, *own, *(label for label in usual if years_of(label) > years_of(own[-1]))

        return Grid(self.currency, wider(self.expiries, _EXPIRIES), wider(self.tenors, _TENORS))

    def filled(self, by_node: Floats) -> Floats:
        """Interpolate the blank rows of a table along the expiries. The table has a row for each node."""
        by_node, years = by_node.copy(), np.array([years_of(expiry) for expiry in self.expiries])
        blank = np.isnan(by_node.reshape(len(by_node), -1)).all(axis=1).reshape(len(years), -1)
        for column in np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0)):
            nodes, holes = np.arange(column, len(by_node), len(self.tenors)), blank[:, column]
            early, late, later = bracket(years[~holes], years[holes])
            known = by_node[nodes[~holes]]
            by_node[nodes[holes]] = (known[early].T * (1 - later) + known[late].T * later).T
        return by_node

    @cached_property
    def labels(self) -> list[str]:
        """Each node's driver."""
        return [RiskFactor(VOL, self.currency, (e, t)).label for e in self.expiries for t in self.tenors]

    @property
    def calendar(self) -> Calendar:
        """The business days on which its options expire."""
        return overnight_index(self.currency).swap_convention().calendar

    @cached_property
    def tenor_years(self) -> Floats:
        """The length of each tenor."""
        return np.array([years_of(tenor) for tenor in self.tenors])

    def expiry_years(self, day: int) -> Floats:
        """The time from `day` to each expiry, at 365 days a year."""
        return (expiry_days(self.currency, self.expiries, day) - day) / 365

    def node_years(self, day: int) -> tuple[Floats, Floats]:
        """Each node's expiry and tenor."""
        return np.repeat(self.expiry_years(day), len(self.tenors)), np.tile(
            self.tenor_years, len(self.expiries)
        )

    def cap_weights(self, day: int, start: Ints, end: Ints) -> Floats:
        """Cap x expiry: the shares of a whole cap's vega, were all its caplets at the money."""
        first, last = np.maximum(start - day, 0) / 365, np.maximum(end - day, 1) / 365
        expiries = first[:, None] + np.outer(last - first, (np.arange(_SAMPLES) + 0.5) / _SAMPLES)
        early, late, later = bracket(self.expiry_years(day), expiries)
        shares = np.sqrt(expiries) / np.sqrt(expiries).sum(axis=1, keepdims=True)
        weights, caps = np.zeros((len(start), len(self.expiries))), np.arange(len(start))[:, None]
        np.add.at(weights, (caps, early), shares * (1 - later))
        np.add.at(weights, (caps, late), shares * later)
        return weights

    def corners(self, day: int, expiry: Floats, tenor: Floats) -> tuple[Ints, Floats]:
        """Option x corner: the four nodes around each, and their bilinear weights, which add up to 1."""
        expiry, tenor = np.broadcast_arrays(np.atleast_1d(expiry), np.atleast_1d(tenor))
        early, late, later = bracket(self.expiry_years(day), expiry)
        short, long, longer = bracket(self.tenor_years, tenor)
        nodes = [row * len(self.tenors) + column for row in (early, late) for column in (short, long)]
        weights = [down * across for down in (1 - later, later) for across in (1 - longer, longer)]
        return np.column_stack(nodes), np.column_stack(weights)


@dataclass(frozen=True, eq=False)
class NodeTable:
    """A figure at each node of a grid."""

    grid: Grid
    values: Floats

    @classmethod
    def of(cls, currency: str, quotes: pd.DataFrame, values: pd.Series) -> "NodeTable":
        """From a value at each quote's `expiry` and `tenor`. Nodes that have none are interpolated."""
        grid, nodes = Grid.through(currency, quotes)
        by_node = np.full(len(grid.labels), np.nan)
        by_node[nodes] = values
        return cls(grid, grid.filled(by_node))

    def at(self, day: int, expiry: Floats, tenor: Floats) -> Floats:
        """The figure for options by their expiry and tenor in years."""
        nodes, weights = self.grid.corners(day, expiry, tenor)
        return (self.values[nodes] * weights).sum(axis=1)

"""Chooses the driver of each credit class in a market on one day, and gives its level."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from risk.core.arrays import Floats
from risk.market.credit.classes import CLASSES, GRADE_OF, RATINGS, CreditClass
from risk.market.credit.names import SeriesName, broad_sector, class_name, read_name
from risk.market.indices import currency_in
from risk.market.naming import SWAP_WORDS
from risk.market.risk_factors import BASIS, DISPERSION, EQUITY, SPREAD, RiskFactor
from risk.market.snapshot import Snapshot

HISTORY, FUND, CURVES, DEFAULTS = "history", "ETF", "curves", "defaults"

_SWAP_SPREAD_YEARS = 10
_BY_SNAPSHOT: "WeakKeyDictionary[Snapshot, CreditMarket]" = WeakKeyDictionary()


@dataclass(frozen=True)
class CreditDriver:
    """The risk factor that moves a class's spreads.

    Attributes
    ----------
    label : str
        Such as "spread:IG", "spread:BAMLC0A4CBBB" or "spread:HY from HYG".
    credit_class : CreditClass
        What it is the spread of.
    currency : str
        Of the bonds in it.
    source : {"history", "ETF", "curves", "defaults"}
        Where its moves come from.
    level : float
        In bp, on the day. That of a proportional class is no lower than its floor.
    rating, sector : str
        The part of the class that it covers. Empty for all of it.
    fund : str
        For the source "ETF", the label of the price that implies it.
    legs : dict
        For a swap spread that the market shows, its move as weights on the labels of the market's drivers.
    """

    label: str
    credit_class: CreditClass
    currency: str
    source: str
    level: float
    rating: str = ""
    sector: str = ""
    fund: str = ""
    legs: dict[str, float] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        """The label without its kind."""
        return RiskFactor.parse(self.label).name

    @property
    def dispersion(self) -> str | None:
        """The label of the same move in percent of `level`. None for a class that moves in bp."""
        return RiskFactor(DISPERSION, self.name).label if self.credit_class.proportional else None


class CreditMarket:
    """The credit classes on one snapshot's date, using no later data. `of` makes one.

    Attributes
    ----------
    histories : dict of CreditDriver by label
        The snapshot's spread series whose names are those of a class.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        currencies = [curve.currency for curve in snapshot.curves.values()]
        home = "USD" if "USD" in currencies else next(iter(currencies), snapshot.currency)
        self.histories: dict[str, CreditDriver] = {}
        self._names: dict[str, SeriesName] = {}
        prefix = f"{SPREAD.name}:"
        for label, level in snapshot.levels.items():
            if label.startswith(prefix) and (name := read_name(label.removeprefix(prefix))):
                own, source = CLASSES[name.credit_class], FUND if name.fund else HISTORY
                level = max(level, own.floor) if own.proportional else level
                self._names[label], fund = name, name.fund and RiskFactor(EQUITY, name.fund).label
                self.histories[label] = CreditDriver(
                    label, own, name.currency or home, source, level, name.rating, name.sector, fund
                )
        self._by_class: dict[tuple[str, str], list[CreditDriver]] = {}
        for driver in self.histories.values():
            self._by_class.setdefault((driver.credit_class.name, driver.currency), []).append(driver)
        self._swap_legs = {currency: _swap_legs(snapshot, currency) for currency in set(currencies)}

    @staticmethod
    def of(snapshot: Snapshot) -> "CreditMarket":
        """The snapshot's credit market, which is made once and cached for as long as the snapshot lives."""
        if (kept := _BY_SNAPSHOT.get(snapshot)) is None:
            kept = _BY_SNAPSHOT[snapshot] = CreditMarket(snapshot)
        return kept

    def driver(
        self, credit_class: str, currency: str = "USD", rating: str = "", sector: str = ""
    ) -> CreditDriver:
        """The driver of a position: the history nearest to it within its class, or else the class's own.

        Parameters
        ----------
        credit_class : str
            A key of `CLASSES`, other than "swap" and "basis", whose drivers `find` knows by their labels.
        currency : str
            The position's.
        rating : str
            One of `RATINGS`, if known.
        sector : str
            In any words.

        Returns
        -------
        CreditDriver
            With its label, source and level.
        """
        own = CLASSES[credit_class]
        return self._nearest(own, currency, rating, broad_sector(sector)) or self._default(own, currency)

    def find(self, label: str) -> CreditDriver | None:
        """The driver that a `spread:`, `dispersion:` or `basis:` label belongs to, if it is a class's."""
        factor = RiskFactor.parse(label)
        if factor.kind == BASIS:
            return self._basis(factor)
        if factor.kind not in (SPREAD, DISPERSION):
            return None
        if found := self.histories.get(RiskFactor(SPREAD, factor.name).label):
            return found
        currency, _, name = factor.name.rpartition(" ")
        if name not in CLASSES or len(currency) not in (0, 3):
            return None
        return self._default(CLASSES[name], currency or "USD")

    def level(self, credit_class: str, currency: str = "USD", rating: str = "", sector: str = "") -> float:
        """The spread in bp that a position of this description is likely to have on the day.

        It is the usual spread of its rating, scaled by the nearest history's level over that history's usual
        one.
        """
        own = CLASSES[credit_class]
        nearest = self._nearest(own, currency, rating, broad_sector(sector))
        if not own.proportional:
            return nearest.level if nearest else own.level
        if self.histories and not nearest:
            nearest = self._corporate(own, currency) or self._corporate(own, "USD")
        width = nearest.level / self._names[nearest.label].usual if nearest else 1.0
        return max(own.usual_level(rating) * width, own.floor)

    def implied_ratings(self, spreads: Floats, currency: str = "USD") -> NDArray[np.str_]:
        """For each corporate spread in bp, the one of `RATINGS` that trades nearest to it on the day.

        High yield starts at the geometric mean of the two classes' levels. `GRADE_OF` gives the class.
        """
        levels = np.array([self.level(GRADE_OF[rating], currency, rating) for rating in RATINGS])
        edges = np.sqrt(levels[:-1] * levels[1:])
        edges[RATINGS.index("BBB")] = np.sqrt(self.level("IG", currency) * self.level("HY", currency))
        return np.array(RATINGS)[np.searchsorted(np.maximum.accumulate(edges), spreads)]

    def _default(self, own: CreditClass, currency: str) -> CreditDriver:
        label = RiskFactor(SPREAD, class_name(own.name, currency)).label
        return CreditDriver(label, own, currency, DEFAULTS, self.level(own.name, currency))

    def _basis(self, factor: RiskFactor) -> CreditDriver:
        """A currency's swap spread, such as `basis:USD swap`, or else a term index's basis."""
        currency, _, name = factor.name.rpartition(" ")
        if name != "swap":
            currency = currency_in(factor.name) or "USD"
            return CreditDriver(factor.label, CLASSES["basis"], currency, DEFAULTS, 0.0)
        own, legs = CLASSES[name], self._swap_legs.get(currency, {})
        if series := self._nearest(own, currency, "", ""):
            return CreditDriver(factor.label, own, currency, HISTORY, series.level, legs={series.label: 1.0})
        return CreditDriver(factor.label, own, currency, CURVES if legs else DEFAULTS, 0.0, legs=legs)

    def _corporate(self, own: CreditClass, currency: str) -> CreditDriver | None:
        """The corporate history whose level scales that of a class which has no history in this currency."""
        first, second = ("IG", "HY") if own.name in ("IG", "sovereign") else ("HY", "IG")
        return self._nearest(CLASSES[first], currency, "", "") or self._nearest(
            CLASSES[second], currency, "", ""
        )

    def _nearest(self, own: CreditClass, currency: str, rating: str, sector: str) -> CreditDriver | None:
        """The history of a class that best matches a position, or None if the class has none.

        The order is its sector's, its rating's, the whole class's, and then the closest rating's. A history
        that is implied from a fund's prices comes last.
        """
        if not (held := self._by_class.get((own.name, currency))):
            return None

        def distance(driver: CreditDriver) -> tuple[float, ...]:
            name = self._names[driver.label]
            other_rating = driver.rating not in ("", rating)
            gap = abs(np.log(own.usual_level(driver.rating) / own.usual_level(rating))) if own.level else 0.0
            other_sector = driver.sector not in ("", sector)
            apart = bool(name.fund), other_sector, other_rating, name.narrow
            return *apart, not driver.sector, gap, driver.rating != rating

        return min(held, key=distance)


def _swap_legs(snapshot: Snapshot, currency: str) -> dict[str, float]:
    """A swap rate less the government's yield, at the shared tenor nearest to ten years. Empty if none."""
    curves = [c for c in snapshot.curves.values() if c.currency == currency and c.kind in ("nominal", "swap")]
    swaps = [curve for curve in curves if curve.kind == "swap" or SWAP_WORDS.search(curve.name)]
    governments = [curve for curve in curves if curve not in swaps]
    if not swaps or not governments:
        return {}
    swap, government = min(swaps, key=lambda curve: curve.is_projection), governments[0]
    shared = [place for place, tenor in enumerate(swap.tenors) if tenor in government.tenors]
    if not shared:
        return {}
    place = min(shared, key=lambda place: abs(np.log(swap.years[place] / _SWAP_SPREAD_YEARS)))
    other = government.tenors.index(swap.tenors[place])
    return {
        snapshot.curve_drivers(swap.name)[place]: 1.0,
        snapshot.curve_drivers(government.name)[other]: -1.0,
    }

"""The two moves against which liabilities are hedged, in total, by tenor and by factor.

Rates rise by 1 bp when every nominal, swap and real curve of a currency does, which leaves inflation as it
is. Inflation rises by 1 bp when real yields fall and inflation swap rates rise by that much, which leaves
nominal rates as they are. One move covers all the curves of a currency, so that swaps count as a hedge of
liabilities on the government's curve.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import BalanceSheet
from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.factors.basis import factor_basis
from risk.hedging.neutrality import key_rate_weights
from risk.market.curve import Curve
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor
from risk.market.tenors import parse_tenor

RATES, INFLATION = "rates", "inflation"
SIGNS = {RATES: {"nominal": 1, "swap": 1, "real": 1}, INFLATION: {"real": -1, "inflation": 1}}
"""By risk: how each kind of curve moves when that risk rises by 1 bp."""

Tenors = str | Sequence[str] | None

_KEYS = (2, 5, 10, 20, 30, 40, 50)  # years
_TOLERANCE = 1e-9  # an exposure per bp under this share of the liabilities' value counts as none


@dataclass(frozen=True, eq=False)
class Exposure:
    """One `risk` of the liabilities in one `currency`.

    `main` is the curve that carries most of it, and `keys` are the places of the tenors on that curve
    among which it is split.
    """

    risk: str
    currency: str
    main: Curve
    keys: list[int]
    market: Market

    @property
    def tenors(self) -> list[str]:
        """The tenors among which the risk is split."""
        return [self.main.tenors[key] for key in self.keys]

    @cached_property
    def curves(self) -> list[Curve]:
        """The market's curves that move with this risk."""
        return curves_moved(self.market, self.risk, self.currency)

    def total(self) -> pd.Series:
        """By driver: a rise of 1 bp at every maturity."""
        return self._moves([""], lambda years: np.ones((1, len(years)))).iloc[0]

    def by_tenor(self) -> pd.DataFrame:
        """Tenor x driver: 1 bp at each tenor, fading linearly to the next. They sum to `total`."""
        return self._moves(self.tenors, partial(key_rate_weights, keys=self.main.years[self.keys]))

    def by_factor(self) -> pd.DataFrame:
        """Factor x driver: the main curve's shift, twist and curvature, at the same maturities on all."""
        loadings = factor_basis(self.market, self.market.curve_drivers(self.main.name)).loadings
        shapes = [name.rpartition(":")[2] for name in loadings]
        return self._moves(
            shapes, lambda years: loadings.to_numpy().T @ key_rate_weights(years, self.main.years)
        )

    def _moves(self, names: list[str], shape: Callable[[Floats], Floats]) -> pd.DataFrame:
        parts = [SIGNS[self.risk][curve.kind] * shape(curve.years) for curve in self.curves]
        drivers = [label for curve in self.curves for label in self.market.curve_drivers(curve.name)]
        return pd.DataFrame(np.hstack(parts), names, drivers)


def curves_moved(market: Market, risk: str, currency: str) -> list[Curve]:
    """The curves of a currency that a risk moves."""
    curves = market.snapshot().curves.values()
    return [c for c in curves if c.kind in SIGNS[risk] and market.currencies[c.name] == currency]


def exposures_of(sheet: BalanceSheet, tenors: Tenors = None) -> list[Exposure]:
    """The liabilities' risks, rates first, each split among the quoted tenors nearest to `tenors`."""
    market, owed, found = sheet.pricer.market, sheet.delta["liabilities"].abs(), []
    gross = {placed.curve.name: owed.iloc[placed.rows].sum() for placed in sheet.pricer.curves}
    gross = {name: size for name, size in gross.items() if size > _TOLERANCE * sheet.liabilities}
    wanted = _years(tenors)
    for risk in SIGNS:
        for currency in dict.fromkeys(market.currencies[name] for name in gross):
            if not (own := [c for c in curves_moved(market, risk, currency) if c.name in gross]):
                continue
            main = max(own, key=lambda curve: (curve.kind != "real", gross[curve.name]))
            # A curve puts all its shorter payments on its first quote, so no key should lie before that.
            first = max(curve.years[0] for curve in own)
            years = wanted or [max(key, first) for key in _KEYS]
            keys = sorted({int(np.abs(np.log(main.years / key)).argmin()) for key in years})
            found.append(Exposure(risk, currency, main, keys, market))
    if not found:
        raise InputError(
            f"{sheet.pricer.book.source}: no yield curve moves the liabilities, so they have no hedge ratio. "
            "Give them as dated payments, or as a proxy with a duration."
        )
    return found


def stacked(exposures: list[Exposure], moves: Callable[[Exposure], pd.DataFrame], level: str) -> pd.DataFrame:
    """The `moves` of each exposure in one table, (risk, `level`) x driver.

    With liabilities in several currencies, each label starts with its currency.
    """
    several, parts = len({each.currency for each in exposures}) > 1, []
    for each in exposures:
        table = moves(each)
        labels = [f"{each.currency} {name}".strip() if several else name for name in table.index]
        parts.append(table.set_axis(pd.MultiIndex.from_product([[each.risk], labels], names=["risk", level])))
    return pd.concat(parts).fillna(0.0)


def totals(exposures: list[Exposure]) -> pd.DataFrame:
    """(Risk, currency) x driver: a rise of 1 bp at every maturity."""
    table = pd.DataFrame([each.total() for each in exposures]).fillna(0.0)
    labels = [(each.risk, each.currency) for each in exposures]
    return table.set_axis(pd.MultiIndex.from_tuples(labels, names=["risk", "currency"]))


def inflation_shock(market: Market, size: float) -> dict[str, float]:
    """The terms of a scenario in which inflation rises by `size` bp in every currency. There may be none."""
    signs = SIGNS[INFLATION]
    return {
        RiskFactor.of_column(name, "parallel").label: signs[curve.kind] * size
        for name, curve in market.snapshot().curves.items()
        if curve.kind in signs
    }


def _years(tenors: Tenors) -> list[float]:
    if tenors is None:
        return []
    names = tenors.split(",") if isinstance(tenors, str) else tenors
    if not isinstance(names, Sequence) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f'tenors is {tenors!r:.80}. Give a list such as ["10Y", "20Y", "30Y"].')
    return [parse_tenor(name.strip()).years for name in names]

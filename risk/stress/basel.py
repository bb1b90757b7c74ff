"""Basel's interest rate risk in the banking book: the six shocks to zero rates, and the outlier test."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.stress import StressConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.bundled import profile
from risk.core.errors import InputError, check_choice, check_float
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.curve import Curve
from risk.market.market import Market
from risk.pricing import Book
from risk.stress import charts
from risk.stress.context import StressContext
from risk.stress.run import BaselMove, StressTest, run_scenarios
from risk.stress.scenario import Move, Scenario

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Sizes = Mapping[str, Sequence[float]]

# Each shock's weights on the parallel, short and long shapes.
SHOCKS = {
    "parallel up": (1, 0, 0),
    "parallel down": (-1, 0, 0),
    "steepener": (0, -0.65, 0.9),
    "flattener": (0, 0.8, -0.6),
    "short up": (0, 1, 0),
    "short down": (0, -1, 0),
}
MULTIPLIERS = {shock: (pair[0], pair[1]) for shock, pair in profile("banking")["multipliers"].items()}
"""By shock: what multiplies the prepayment of loans, and the early redemption of term deposits."""
_CALIBRATION_DAYS = 125  # the horizon for plausibility: the 2026 sizes come from six-month changes
OUTLIER_SHARE = 0.15
"""The share of Tier 1 capital above which a loss makes a bank an outlier."""


def basel_sizes(edition: int = StressConfig.edition) -> dict[str, tuple[int, int, int]]:
    """The parallel, short and long sizes in bp by currency, from 2026 or as first set in 2016.

    Parameters
    ----------
    edition : {2026, 2016}
        The sizes in force from 2026, or those first set.

    Returns
    -------
    dict of str to tuple
        Three sizes for each of 21 currencies.

    Raises
    ------
    InputError
        If there is no such edition.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31: BCBS 368 (2016), as revised by BCBS
    578.
    """
    sizes = profile("basel")[check_choice("Basel edition", str(edition), profile("basel"))]
    return {currency: tuple(three) for currency, three in sizes.items()}


def basel_shift(shock: str, sizes: Sequence[float], years: Floats) -> Floats:
    """A shock's shift of the zero rate in bp at times in years, for parallel, short and long sizes in bp.

    Parameters
    ----------
    shock : str
        "parallel up", "parallel down", "steepener", "flattener", "short up" or "short down".
    sizes : sequence of float
        Parallel, short and long, in bp.
    years : ndarray
        Times from today.

    Returns
    -------
    ndarray
        In bp. The short shape decays as exp(-years / 4), and the long one is one less that.

    Raises
    ------
    InputError
        If there is no such shock.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31: BCBS 368 (2016), as revised by BCBS
    578.

    Examples
    --------
    >>> round(float(basel_shift("steepener", (100, 100, 100), 3.5)), 1)
    25.4
    """
    parallel, short, long = np.multiply(SHOCKS[check_choice("Basel shock", shock, SHOCKS)], sizes)
    near = np.exp(-np.asarray(years) / 4)
    return parallel + short * near + long * (1 - near)


@dataclass(frozen=True, kw_only=True)
class BaselShock(Scenario):
    """One of the six shocks, at each curve's own currency's sizes."""

    shock: str
    sizes: Sizes = field(repr=False)
    floor: float | str | None = None

    def describe(self) -> str:
        """The shock in a line of text."""
        return f"zero rates, {self.shock}"

    def move(self, context: StressContext) -> Move:
        """A shift of each curve's zero rates, and no move of any other driver."""
        zero = {}
        for placed in context.pricer.curves:
            if (currency := placed.curve.currency) not in self.sizes:
                purpose = "To give your supervisor's parallel, short and long sizes in bp, by currency"
                raise InputError(f"Basel sets no sizes for {currency}.", "sizes", purpose=purpose)
            if placed.curve.kind != "inflation":
                zero[placed.curve.name] = partial(self._shift, placed.curve)
        return BaselMove(
            np.zeros(len(context.held)), _CALIBRATION_DAYS, zero, multipliers=MULTIPLIERS[self.shock]
        )

    def _shift(self, curve: Curve, years: Floats) -> Floats:
        shift = basel_shift(self.shock, self.sizes[curve.currency], years)
        if self.floor is None or curve.kind == "real":
            return shift
        floor = np.minimum(-150 + 3 * years, 0) if isinstance(self.floor, str) else 100 * self.floor
        return np.maximum(shift, np.minimum(floor - 100 * curve.zero_rates(years), 0))


def basel_scenarios(
    edition: int = StressConfig.edition, *, floor: float | str | None = None, sizes: Sizes | None = None
) -> list[Scenario]:
    """The six shocks, each at the sizes of a curve's own currency.

    Parameters
    ----------
    edition : {2026, 2016}
        The sizes in force from 2026, or those first set.
    floor : float or "eu", optional
        The lowest shocked zero rate in percent, at most 0. "eu" is -1.5%, rising 3 bp a year to 0. A
        rate that is already lower stays where it is. Real curves have no floor.
    sizes : dict, optional
        Parallel, short and long sizes in bp by currency, in place of Basel's or beside them.

    Returns
    -------
    list of Scenario
        Shifts of continuous zero rates.

    Raises
    ------
    InputError
        If the edition is unknown, or the floor or the sizes are malformed.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31: BCBS 368 (2016), as revised by BCBS
    578.
    """
    table: dict[str, Sequence[float]] = {**basel_sizes(edition)}
    if not isinstance(sizes, Mapping | None):
        raise InputError('sizes is not a dict. Write it like {"NOK": (200, 300, 150)}.')
    for currency, given in (sizes or {}).items():
        if not isinstance(given, list | tuple) or len(given) != 3:
            raise InputError(f"The sizes of {currency} are {given!r}. Give parallel, short and long, in bp.")
        table[str(currency).upper()] = [abs(check_float(f"A size of {currency}", size)) for size in given]
    if isinstance(floor, str):
        floor = check_choice("floor", floor.lower(), ["eu"])
    elif floor is not None and not -10 <= check_float("floor", floor) <= 0:
        raise InputError(f"floor is {floor}. Give a rate in percent from -10 to 0, such as -1 for -100 bp.")
    prefix = "Basel" if str(edition) == str(StressConfig.edition) else f"Basel {edition}"
    return [BaselShock(f"{prefix} {shock}", shock=shock, sizes=table, floor=floor) for shock in SHOCKS]


@dataclass(frozen=True, repr=False, eq=False)
class BaselTest(Result):
    """The change of economic value under the six shocks, in the reporting currency.

    Attributes
    ----------
    test : StressTest
        The shocks as a stress test, with P&L by position, tag and factor.
    by_currency : DataFrame
        P&L, currency x shock.
    loss : Series
        By shock: the sum of the currencies' losses, less `offset` times their gains, and at least 0.
    tier1 : float or None
        Tier 1 capital. None if it was not given, or if positions are left out.
    provenance : Provenance
        The date, sources and assumptions.
    """

    test: StressTest
    by_currency: pd.DataFrame
    loss: pd.Series
    tier1: float | None
    provenance: Provenance
    _json_fields = ("pnl", "ratio", "outlier")

    @property
    def pnl(self) -> pd.Series:
        """The change of economic value by shock, with all currencies netted."""
        return self.test.pnl

    @property
    def worst(self) -> Hashable:
        """The shock with the largest loss."""
        return self.loss.idxmax()

    @property
    def ratio(self) -> float | None:
        """The largest loss as a fraction of Tier 1 capital; None without it, or if positions are left out."""
        return None if self.tier1 is None else float(self.loss.max()) / self.tier1

    @property
    def outlier(self) -> bool | None:
        """Whether `ratio` is above 15%."""
        return None if self.ratio is None else self.ratio > OUTLIER_SHARE

    def summary(self) -> pd.DataFrame:
        """By shock: P&L and loss, and with Tier 1 capital, the loss in percent of it and the verdict."""
        table = pd.concat([self.pnl, self.loss], axis=1)
        if self.tier1 is not None:
            table["percent_of_tier1"] = 100 * self.loss / self.tier1
            table["outlier"] = self.loss / self.tier1 > OUTLIER_SHARE
        return table

    def to_dict(self) -> dict[str, Any]:
        """The main figures and tables as JSON values."""
        return super().to_dict() | {"by_currency": json_ready(self.by_currency.T)}

    def plot(self) -> "Figure":
        """The change of economic value by shock and currency, with the outlier line."""
        chart = charts.scenario_bars("Change of economic value", self.by_currency.T, self.provenance)
        if self.tier1 is not None:
            line, label = {"color": theme.GREY, "dash": "dash"}, {"annotation_position": "bottom right"}
            at = -OUTLIER_SHARE * self.tier1
            chart.add_vline(at, line=line, opacity=1, annotation_text="15% of Tier 1", **label)
        return chart


@StressConfig.document
def basel_test(
    book: Book,
    market: Market,
    tier1: float | None = None,
    *,
    edition: int = StressConfig.edition,
    floor: float | str | None = None,
    sizes: Sizes | None = None,
    offset: float = StressConfig.offset,
) -> BaselTest:
    """The six Basel shocks by currency, and the outlier test if `tier1` is given.

    A book with positions left out gets the shocks' P&L on the rest, but no ratio and no verdict.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        Today's levels, and the history behind factors and plausibility.
    {tier1}
    {edition}
    floor : float or "eu", optional
        The lowest shocked zero rate in percent, at most 0. "eu" is -1.5%, rising 3 bp a year to 0. A
        rate that is already lower stays where it is. Real curves have no floor.
    sizes : dict, optional
        Parallel, short and long sizes in bp by currency, in place of Basel's or beside them.
    {offset}

    Returns
    -------
    BaselTest
        A bank is an outlier if its largest loss exceeds 15% of Tier 1 capital.

    Raises
    ------
    InputError
        If an option is out of range, or there are no sizes for a currency of the book.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31: BCBS 368 (2016), as revised by BCBS
    578.
    """
    config, context = StressConfig(tier1=tier1, offset=offset), StressContext(book, market)
    test = run_scenarios(context, basel_scenarios(edition, floor=floor, sizes=sizes))
    by_currency, capital, provenance = test.by("currency"), config.tier1, context.pricer.provenance
    net = by_currency.clip(upper=0).sum() + config.offset * by_currency.clip(lower=0).sum()
    loss = (0 - net).clip(lower=0).rename("loss")
    floored = "no floor"
    if floor is not None:
        floored = "the EU floor" if isinstance(floor, str) else f"a floor of {floor:g}%"
    notes = [f"Basel {edition} sizes on continuous zero rates, with {floored}."]
    if context.pricer.positions.is_banking.any():
        notes.append("Loans' cpr and term deposits' early_redemption take Basel's multipliers in each shock.")
    if len(by_currency) > 1:
        notes.append(f"In the loss, {offset:.0%} of a gain in one currency counts against other currencies.")
    if provenance.left_out and capital is not None:
        capital = None
        notes.append("There is no outlier verdict: that test is of the whole book, and part is left out.")
    return BaselTest(test, by_currency, loss, capital, provenance.noting(notes))

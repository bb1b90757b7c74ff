"""The episodes that ship, and what each means for a book in any market."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats
from risk.core.bundled import bundled
from risk.core.errors import InputError, listing, unknown
from risk.factors.volatility_defaults import place_of, with_stated_sizes
from risk.market.credit import CreditMarket
from risk.market.credit.links import observed_move
from risk.market.risk_factors import BASIS, DISPERSION, EQUITY, ISSUER, RATES, SPREAD, VOL, RiskFactor
from risk.market.snapshot import Snapshot
from risk.market.tenors import find_tenor, tenor_years
from risk.market.volatility.sizes import usual_moves
from risk.market.volatility.sources import BENCHMARK
from risk.stress.context import StressContext
from risk.stress.history import HistoricalScenario
from risk.stress.scenario import Move, Scenario

_KEY_YEARS = (2, 10)
_GRADES = ("IG", "HY")


@dataclass(frozen=True, kw_only=True)
class Episode(HistoricalScenario):
    """A past crisis. `treasury` is the US yields' moves in bp by tenor, which every curve takes.

    `others` has its moves of spreads, shares and volatility, under the names in `episode_table`.
    """

    treasury: dict[str, float] = field(repr=False)
    others: dict[str, float] = field(repr=False)
    what_happened: str = field(repr=False)

    def describe(self) -> str:
        """The two dates, and a line on what happened."""
        return f"{super().describe()}. {self.what_happened}"

    def move(self, context: StressContext) -> Move:
        """Each driver's move: the market's own if it has one, else the episode's, else the likeliest."""
        pricer, market, horizon = context.pricer, context.market, self.horizon or context.horizon
        shocks, notes = np.full(len(pricer.drivers), np.nan), list[str]()
        years, moves = tenor_years(self.treasury), list(self.treasury.values())
        for placed in pricer.curves:
            is_rate = placed.curve.kind != "inflation"  # nominal and real yields move alike
            shocks[placed.rows] = np.interp(placed.curve.years, years, moves) if is_rate else 0
        self._recorded(context, shocks)
        if self.is_covered(context):
            shocks = self._observed(context, shocks)
        curves = [placed.curve for placed in pricer.curves if placed.curve.kind != "inflation"]
        if foreign := [c.name for c in curves if (c.currency, c.kind) != ("USD", "nominal")]:
            notes.append(f"Episodes are moves of US Treasury yields, applied here to {listing(foreign)}.")
        if self.end > market.as_of:
            notes.append(f"Episodes that ended after {market.as_of} could not have been known on that date.")
        if (lacking := np.isnan(shocks)).any():
            shocks[lacking] = self._likeliest(context, shocks, horizon)[lacking]
        still, estimated = context.names(np.isnan(shocks)), context.names(lacking & ~np.isnan(shocks))
        return Move(np.nan_to_num(shocks), horizon, notes=tuple(notes), still=still, estimated=estimated)

    def _recorded(self, context: StressContext, shocks: Floats) -> None:
        """Fill in the spreads and volatilities that the episode has. Each class moves as one, in bp."""
        pricer = context.pricer
        snapshot, _ = with_stated_sizes(pricer.snapshot, pricer.stated)  # options' own volatilities count
        for column, factor in enumerate(pricer.risk_factors):
            if factor.kind in (DISPERSION, ISSUER):
                shocks[column] = 0
            elif factor.kind in (SPREAD, BASIS):
                shocks[column] = self.others.get(context.credit_classes.get(factor.label, ""), np.nan)
            elif factor.kind is VOL and VOL.name in self.others:
                shocks[column] = _volatility_move(snapshot, factor.label, self.others[VOL.name])

    def _observed(self, context: StressContext, shocks: Floats) -> Floats:
        """The shocks, with the market's own move wherever it has one. Rates keep the episode's moves."""
        market, held = context.market, context.held
        own = (context.kinds[held] != RATES.name) & (context.kinds[held] != DISPERSION.name)
        market.screened.require_answers(context.labels[held[own]], self.start, self.end)
        ends = market.snapshot(self.start), market.snapshot(self.end)
        seen = observed_move(market.snapshot(), *ends, context.pricer.drivers)
        return np.where(own & ~np.isnan(seen), seen, shocks)

    def _likeliest(self, context: StressContext, shocks: Floats, horizon: int) -> Floats:
        """The conditional mean of the book's drivers, or NaN where the history is too short for one.

        It is given a few broad moves, not every known one: a regression on each tenor of so extreme a curve
        would mostly magnify noise. Longer episodes share one model, with a month's correlations.
        """
        pricer, known = context.pricer, ~np.isnan(shocks)
        given: list[tuple[list[str], float]] = []
        curves = (*(placed.curve for placed in pricer.curves), *pricer.snapshot.curves.values())
        curve = next((each for each in curves if each.kind != "inflation"), curves[0])
        for place in {int(np.abs(curve.years - years).argmin()) for years in _KEY_YEARS}:
            move = np.interp(curve.years[place], tenor_years(self.treasury), list(self.treasury.values()))
            given.append(([pricer.snapshot.curve_drivers(curve.name)[place]], float(move)))
        credit = CreditMarket.of(pricer.snapshot)
        given += [([credit.driver(name).label], self.others[name]) for name in _GRADES if name in self.others]
        shares = (context.kinds[context.held] == EQUITY.name) & ~known
        try:
            if shares.any() and (index := context.stock_market):
                given.append((index, self._stock_move(context, index)))
            return context.likeliest(given, min(horizon, LONGEST_STATIC_HORIZON))
        except InputError:
            return np.where(shares, self.others[EQUITY.name], np.nan)

    def _stock_move(self, context: StressContext, index: list[str]) -> float:
        """The mean move of the shares that stand for the market: their own if they all have one."""
        if self.is_covered(context):
            own = context.market.move(self.start, self.end)[index]
            if own.notna().all():
                return float(own.mean())
        return self.others[EQUITY.name]

    def is_covered(self, context: StressContext) -> bool:
        """Whether the market is real, and has both of the episode's dates to within a weekend."""
        market = context.market
        if market.provenance.simulated or self.end > market.as_of:
            return False
        days = pd.to_datetime([self.start, self.end])
        return bool((market.dates.get_indexer(days, "pad", tolerance=pd.Timedelta(days=3)) >= 0).all())


def _volatility_move(snapshot: Snapshot, label: str, one_month: float) -> float:
    """A volatility's move in bp when one-month volatility moves by `one_month` percent.

    Longer expiries move less.
    """
    currency, expiry, _ = place_of(label, snapshot)
    level = snapshot.volatilities.level(label)
    if np.isnan(level):  # a driver of a stated size has no level of its own
        level = snapshot.volatilities.level(RiskFactor(VOL, currency, BENCHMARK).label)
    share = usual_moves(expiry, 10)[-1] / usual_moves(1 / 12, 10)[-1]
    return float(level * np.expm1(share * np.log1p(one_month / 100)))


def episode_table() -> pd.DataFrame:
    """By episode: its dates and business days, what moved where that is known, and a line on what happened.

    `data/episodes.md` gives the source of each figure.

    Returns
    -------
    DataFrame
        `start`, `end` and `days`; the moves in bp of each Treasury tenor and of the spreads `IG`, `HY`,
        `municipal`, `emerging` and `swap`; those in percent of US shares (`equity`) and of one-month rate
        volatility (`vol`); and `what_happened`.
    """
    return pd.read_csv(bundled("data") / "episodes.csv", index_col="episode", parse_dates=["start", "end"])


def episodes() -> list[Episode]:
    """Every episode that ships, oldest first.

    Returns
    -------
    list of Scenario
        One for each row of `episode_table`.
    """
    return list(_episodes())


@cache
def _episodes() -> list[Episode]:
    found = []
    for name, row in episode_table().iterrows():
        moves = row.drop(["start", "end", "days", "what_happened"]).dropna().to_dict()
        treasury = {tenor: moves.pop(tenor) for tenor in list(moves) if find_tenor(tenor)}
        dates = {"start": row["start"].date(), "end": row["end"].date(), "horizon": row["days"]}
        found.append(
            Episode(name, **dates, treasury=treasury, others=moves, what_happened=row["what_happened"])
        )
    return found


def episode(name: str) -> Scenario:
    """One episode by name, such as "Taper" or "SVB".

    Parameters
    ----------
    name : str
        In any case.

    Returns
    -------
    Scenario
        Its moves of US Treasury yields, spreads, shares and volatility.

    Raises
    ------
    InputError
        If there is no such episode.
    """
    known = {str(scenario.name).lower(): scenario for scenario in _episodes()}
    if (found := known.get(str(name).strip().lower())) is None:
        raise unknown("episode", name, (scenario.name for scenario in known.values()))
    return found

"""From a supervisory scenario or a shock to macro factors, to market moves and scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from risk.config.var import LEAST_MOVES, LONGEST_HORIZON
from risk.core.arrays import Floats
from risk.core.errors import InputError, listing, unknown
from risk.core.limits import SizeLimit
from risk.core.result import format_figure
from risk.market.credit import CreditMarket
from risk.market.market import Market
from risk.market.moves.spacing import BUSINESS_DAYS
from risk.market.risk_factors import DISPERSION, RATES, RiskFactor
from risk.market.tenors import tenor_years
from risk.stress.context import StressContext
from risk.stress.macro.factors import MacroFactors, reference_curve
from risk.stress.macro.panel import EQUITY, SPREAD, by_period, market_levels, transformed
from risk.stress.scenario import Move, Scenario, parse_size
from risk.tables import words

STEPS = SizeLimit(400, "periods", "Keep a shorter scenario.")
_USUAL_SHOCK = 3  # standard deviations
_LEAST_SKILL = 0.25  # out-of-sample R-squared, below which the regression gives no figure by itself
_ANALOGUES = 8  # past periods that show what may go with a factor shock


@dataclass(frozen=True, eq=False)
class MacroPath:
    """A macro scenario as market moves, with a row for each step.

    `moves` are from today, in the units of `MacroFactors.moves`. `implied` are the moves that the regression
    predicts, and `scores` are the factors in standard deviations. `days` are the business days to each step.
    `levels` are the yields in bp that a supervisory scenario states.
    """

    name: str
    moves: pd.DataFrame
    implied: pd.DataFrame
    scores: pd.DataFrame
    days: list[int]
    levels: pd.DataFrame | None = None
    source: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class MacroStep(Scenario):
    """A step of a macro scenario. `shocks` are what it states, and the model fills in most other drivers.

    Each of the `curves` moves by `changes` in bp at `years`. `spread` is the BBB spread's move in bp, and
    each of the book's spreads moves by its beta times that.
    """

    curves: list[str]
    years: Floats = field(repr=False)
    changes: Floats = field(repr=False)
    spread: float | None
    spread_betas: Mapping[str, float] = field(repr=False)
    on: str = "either"
    has_distance = False

    def move(self, context: StressContext) -> Move:
        """The model's move, with the stated curves and spreads in place of its own."""
        move, held = super().move(context), context.held
        shocks, kinds, labels = move.shocks.copy(), context.kinds[held], context.labels[held]
        still = ~np.isin(kinds, list(self.shocks)) & (self.fill != "model")
        for placed in context.pricer.curves:
            if placed.curve.name in self.curves:
                shocks[placed.rows] = np.interp(placed.curve.years, self.years, self.changes)
                still[placed.rows] = False
        if self.spread is not None:
            betas = self._usual_betas(context, move.horizon)
            for place in np.flatnonzero(kinds == SPREAD):
                shocks[place] = self.spread_betas.get(labels[place], betas[place]) * self.spread
                still[place] = False
            shocks[kinds == DISPERSION.name] = 0
        return replace(move, shocks=shocks, still=context.names(still))

    def _usual_betas(self, context: StressContext, horizon: int) -> Floats:
        """Each driver's default beta to the BBB spread.

        It is 1 for a series that the user gave or stated, and a credit class's slope on investment grade.
        """
        pricer, credit = context.pricer, CreditMarket.of(context.pricer.snapshot)
        found = [credit.find(label) for label in pricer.drivers]
        is_class = np.array([driver is not None and driver.source != "history" for driver in found])
        if self.fill != "model" or not is_class.any():
            return np.ones(len(found))
        return np.where(is_class, context.likeliest([([credit.driver("IG").label], 1.0)], horizon), 1.0)


def factor_path(model: MacroFactors, shocks: Mapping[Any, Any] | None) -> MacroPath:
    """One step for `shocks` in standard deviations by factor, or else one for each factor at +3 and -3."""
    factors = {name.lower(): name for name in model.betas.index}
    signs = (_USUAL_SHOCK, -_USUAL_SHOCK)
    steps = [{name: size} for name in factors for size in signs] if shocks is None else [shocks]
    rows = {}
    for step in steps:
        scores = {}
        for factor, size in step.items():
            if str(factor).lower() not in factors:
                raise unknown("macro factor", factor, factors.values())
            amount, unit = parse_size(factor, size)
            if unit not in ("", "sd") or abs(amount) > 100:
                raise InputError(f"The shock to {factor} is {size!r}. Give up to 100 standard deviations.")
            scores[factors[str(factor).lower()]] = amount
        rows[", ".join(f"{factor} {size:+g} sd" for factor, size in scores.items())] = scores
    if not all(rows):
        raise InputError('The macro shock names no factor. Write it like {"PC1": -3}.')
    table = pd.DataFrame(list(rows.values()), list(rows), model.betas.index).fillna(0.0)
    moves, days = table @ model.betas, round(BUSINESS_DAYS[model.history.attrs["spacing"]])
    notes = (_fit_note(model, list(moves)),)
    return MacroPath("Macro factor shocks", moves, moves, table, [days] * len(table), notes=notes)


def analogue_path(model: MacroFactors, shocks: MacroPath, held: set[str]) -> MacroPath | None:
    """For each step of factor `shocks`, the market moves of the past periods that went furthest its way.

    It is None if the regression predicts well enough, out of sample, every kind of risk that is `held`.
    """
    if all(_has_skill(model, kind) for kind in held & set(map(_kind, model.moves))):
        return None
    past = model.moves.loc[:, model.moves.count() > len(model.moves) / 2].dropna()
    scores = model.regression.scores(model.panel.loc[past.index])
    periods = {step: (scores @ shock).nlargest(_ANALOGUES).index for step, shock in shocks.scores.iterrows()}
    moves = pd.concat({step: past.loc[chosen].rename(index=str) for step, chosen in periods.items()})
    return replace(shocks, moves=moves, days=shocks.days[:1] * len(moves))


def supervisory_path(model: MacroFactors, source: Any, held: set[str]) -> MacroPath:
    """The market moves of a supervisory scenario. The regression supplies those that it does not state.

    If the regression predicts a kind of risk that is `held` ("rates", "equity" or "spread") too poorly, the
    error asks for its path.
    """
    spacing = model.history.attrs["spacing"]
    scenario = by_period(source, "The macro scenario", spacing)
    STEPS.check(len(scenario), "The macro scenario")
    scenario.columns = _in_history(scenario.columns, model.history.columns)
    if (blank := scenario.isna()).any(axis=None):
        raise InputError(
            f"The macro scenario has no {blank.any().idxmax()} in {blank.any(axis=1).idxmax()}. "
            "Give every period, or leave the series out."
        )
    start = scenario.index[0] - 1
    if start not in model.history.index:
        raise InputError(
            f"The macro scenario starts in {scenario.index[0]}, but its history runs from "
            f"{model.history.index[0]} to {model.history.index[-1]}. Give one that reaches {start}."
        )
    joined = pd.concat([model.history.loc[:start].iloc[-2:], scenario])
    rows = transformed(joined, model.transforms).loc[scenario.index]
    implied = model.regression.predict(rows).cumsum()
    stated = market_levels(scenario)
    moves = stated - market_levels(joined).loc[start, stated.columns]
    if moves.isna().any(axis=None):
        raise InputError(f"The macro history has no {listing(moves.columns[moves.isna().any()])} in {start}.")
    tenors = _tenors(stated)
    omitted = [name for name in implied if _kind(name) not in set(map(_kind, stated))]
    filled = [name for name in omitted if _has_skill(model, _kind(name))]
    given = len(stated.columns) + len(filled)
    if needed := [name for name in omitted if name not in filled and (_kind(name) in held or not given)]:
        raise _path_needed(model, needed, len(scenario))
    notes = [f"The scenario does not state {listing(filled)}.", _fit_note(model, filled)] if filled else []
    tables = (moves.join(implied[filled]), implied, model.regression.scores(rows), stated[tenors])
    moves, implied, scores, levels = (table.rename(index=str) for table in tables)
    days = [min(round(BUSINESS_DAYS[spacing] * (step + 1)), LONGEST_HORIZON) for step in range(len(scenario))]
    title, stated_levels = scenario.attrs.get("scenario") or "Macro scenario", levels if tenors else None
    origin, simulated = str(scenario.attrs.get("source", "")), bool(scenario.attrs.get("simulated"))
    return MacroPath(title, moves, implied, scores, days, stated_levels, origin, simulated, tuple(notes))


def _in_history(headings: pd.Index, series: pd.Index) -> pd.Index:
    """The history's name for each heading of a scenario, whatever its case and punctuation."""
    by_words = {words(name): name for name in series}
    names = pd.Index([name if name in series else by_words.get(words(name)) for name in headings])
    if names.hasnans:
        raise unknown("series in the macro scenario", headings[names.isna()][0], series)
    if names.has_duplicates:
        raise InputError(f"The macro scenario has {names[names.duplicated()][0]} twice. Keep one column.")
    return names


def path_scenarios(
    path: MacroPath, market: Market, rates: str, spread_betas: Mapping[str, float]
) -> tuple[list[Scenario], str]:
    """A scenario for each step, and a note on how the yields were applied."""
    curve = reference_curve(market)
    labels = market.curve_drivers(curve.name)
    is_us = curve.currency == "USD" and curve.kind in ("nominal", "swap")
    levels = path.levels if is_us and rates == "levels" else None
    yields = path.moves[_tenors(path.moves)] if levels is None else levels
    years = np.array(tenor_years(yields.columns))
    anchors = np.unique(np.abs(curve.years - years[:, None]).argmin(axis=1))
    others = market.snapshot().curves.values() if len(years) else ()
    alike = [
        c.name
        for c in others
        if c is curve or (c.currency == curve.currency and c.kind in ("nominal", "swap"))
    ]
    # Beyond the longest stated tenor the curve keeps today's slope.
    today = 100 * np.interp(np.minimum(curve.years, years.max(initial=0)), curve.years, curve.quotes)
    has_stocks = EQUITY in path.moves and EQUITY in {RiskFactor.parse(d).kind.name for d in market.drivers}
    fill = "model" if len(market.dates) > 2 * LEAST_MOVES else "none"
    step_of = partial(MacroStep, fill=fill, curves=alike, years=curve.years, spread_betas=spread_betas)
    scenarios: list[Scenario] = []
    for (step, moves), row, days in zip(path.moves.iterrows(), yields.to_numpy(), path.days, strict=True):
        changes = row  # empty if the scenario states no yields
        if alike:
            changes = np.interp(curve.years, years, row) - (0 if levels is None else today)
        shocks = {labels[place]: changes[place] for place in anchors}
        if has_stocks:
            shocks[EQUITY] = 100 * np.expm1(moves[EQUITY] / 100)
        scenarios.append(step_of(step, shocks, horizon=days, changes=changes, spread=moves.get(SPREAD)))
    if not alike:
        return scenarios, "The scenario does not state yields."
    how = "move by the macro table's changes" if levels is None else "are set to the scenario's levels"
    abroad = "" if is_us else ", which may be those of another market"
    return scenarios, f"{curve.name} yields {how} at {listing(yields.columns)}{abroad}."


def _kind(move: str) -> str:
    return move if move in (EQUITY, SPREAD) else RATES.name


def _has_skill(model: MacroFactors, kind: str) -> bool:
    skill = model.fit["out_of_sample_r_squared"]
    return bool(skill[skill.index.map(_kind) == kind].mean() >= _LEAST_SKILL)


def _path_needed(model: MacroFactors, moves: list[str], periods: int) -> InputError:
    """The error that asks for market paths, with how far each has gone before in a scenario's length."""
    ranges = []
    for name in moves:
        sums = pd.concat([model.moves[name].rolling(span).sum() for span in range(1, periods + 1)])
        ends, unit = np.array([sums.min(), sums.max()]), " bp"
        if name == EQUITY:
            ends, unit = 100 * np.expm1(ends / 100), "%"
        ranges.append(f"{name} {ends[0]:+,.0f}{unit} to {ends[1]:+,.0f}{unit}")
    return InputError(
        f"The macro scenario does not state {listing(moves)}, and the economy alone cannot predict that. "
        f"{_fit_note(model, moves)} Add the paths to the scenario, under the same headings as in the macro "
        f"history. Within {periods} periods, past moves ran from: {listing(ranges)}."
    )


def _fit_note(model: MacroFactors, moves: list[str]) -> str:
    fit = model.fit.loc[moves, ["r_squared", "out_of_sample_r_squared"]].round(2).map(format_figure)
    figures = listing(f"{name} {inside} ({outside})" for name, inside, outside in fit.itertuples())
    return f"From the regression, with its R-squared in sample (and out of sample): {figures}."


def _tenors(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in (EQUITY, SPREAD)]

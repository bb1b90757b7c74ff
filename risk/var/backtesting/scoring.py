"""Scores one day of a backtest: each forecast, and the P&L of the move that followed."""

from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, listing
from risk.exposure.attribution import attribute_pnl
from risk.exposure.replay import KnownMarket, attempt_each
from risk.factors.covariance import Forecast, ForecastModel, MoveHistory, Unquoted, forecastable
from risk.factors.forecast import model_for
from risk.market.credit.links import inputs_of, links_of
from risk.market.market import Market
from risk.market.moves.arithmetic import scale_moves
from risk.market.moves.spacing import step_lengths
from risk.market.risk_factors import EQUITY, RATES, RiskFactor
from risk.pricing import Pricer
from risk.var.analysis import WINDOWED
from risk.var.backtesting.long_days import score_on_paths
from risk.var.engine import losses_by_position, measure
from risk.var.historical import factor_rows
from risk.var.measures import RiskMeasures, WeightedScenarios

_ROUNDING = 1e-13  # of the gross value: what is left when positions cancel
# A day is still scored if some drivers cannot be tested on it. These are the largest shares of the book's
# stand-alone risks that those may have: in all, and where the cause is a gap in a series that has started.
_MOST_LATE, _MOST_IN_GAPS = 0.5, 0.01


class DayScore(NamedTuple):
    """One forecast and what followed. `theoretical` is the P&L as the method itself would value the move.

    A breach has its P&L by factor in `causes`. `untested` names what was in neither the forecast nor the
    P&L, because its history does not cover the day.
    """

    pnl: float
    var: float
    es: float
    theoretical: float
    causes: dict[str, Floats]
    untested: tuple[str, ...]


def score_day(
    cases: Sequence[VaRConfig], known: KnownMarket, pricer: Pricer, start: int, end: int
) -> list[DayScore | InputError]:
    """For each case, the forecast made on row `start` against the move to row `end`, or why there is none."""
    known.check(pricer.drivers, start, end)
    move, tested, untested = _tested_move(known, pricer, start, end)
    unquoted = Unquoted.observed(pricer.snapshot, pricer.drivers, tested)
    still = set(pricer.drivers).difference(tested, unquoted.links)
    if cases[0].is_long:
        scores = score_on_paths(cases, known, pricer, (start, end), move, still)
        return [each if isinstance(each, InputError) else DayScore(*each, untested) for each in scores]
    market = known.on(start)
    history = market.memo(("whole history", tested), lambda: MoveHistory(market, tested))

    @cache
    def forecast_by(model: ForecastModel) -> Forecast:
        past = history.until(pricer.snapshot.day, model.lag)
        return Forecast(past, pricer.drivers, cases[0].horizon, model, unquoted=unquoted)

    def measured(case: VaRConfig) -> RiskMeasures:
        forecast = forecast_by(model_for(case.method))
        if case.method in WINDOWED and len(days := forecast.past.days[-case.periods :]):
            known.screened(start).require_answers(pricer.drivers, str(days[0]))
        return measure(pricer, forecast, case)

    # Forecasts come first, so that not even their rounding depends on the move.
    outcomes = attempt_each(measured, cases)
    pnl, tolerance = float(pricer.pnl(move[None])[0]), _ROUNDING * np.abs(pricer.values).sum()
    causes = cache(lambda: attribute_pnl(pricer, known.market.at(known.dates[start]), move, pnl, still=still))

    def scored(case: VaRConfig, found: RiskMeasures) -> DayScore:
        theoretical = pnl
        if found.order:
            realised = WeightedScenarios(move[None], np.ones(1), np.array([pnl]))
            theoretical = -losses_by_position(pricer, [realised], found.order).sum()
        elif case.method == "factor-normal":
            rows = factor_rows(forecast_by(model_for(case.method)), case)
            theoretical = pricer.simulate((np.linalg.lstsq(rows.T, move, 1e-9)[0] @ rows)[None])[0][0]
        amounts = np.array([pnl, found.var, found.es, theoretical])
        made, var, es, theoretical = np.where(np.abs(amounts) > tolerance, amounts, 0.0)
        return DayScore(made, var, es, theoretical, causes() if made < -var else {}, untested)

    pairs = zip(cases, outcomes, strict=True)
    return [found if isinstance(found, InputError) else scored(case, found) for case, found in pairs]


def observable(pricer: Pricer) -> Unquoted:
    """How a book's drivers follow the market's quoted ones. Any other is in neither forecast nor P&L."""
    snapshot, drivers = pricer.snapshot, pricer.drivers
    live = set(snapshot.drivers)
    seen = [label for label in inputs_of(drivers, links_of(snapshot, drivers)) if label in live]
    return Unquoted.observed(snapshot, drivers, seen)


def _tested_move(
    known: KnownMarket, pricer: Pricer, start: int, end: int
) -> tuple[Floats, tuple[str, ...], tuple[str, ...]]:
    """The move of the pricer's drivers, the labels of the quotes that can be tested, and the others' names.

    The others do not move, so that one short series does not shorten the test of the rest.
    """
    market = known.on(end)
    layout = observable(pricer)
    labels = tuple(layout.quoted)
    if unheld := layout.evidence.difference(pricer.drivers):
        known.check(unheld, start, end)
    # Both quotes are as they were known at the end, when a split had adjusted the price before it.
    seen = pricer.snapshot.move(known.snapshot(market, start), known.snapshot(market, end), labels)
    steps = market.memo("single steps", lambda: _single_steps(market))
    columns = market.memo(("columns", labels), lambda: market.changes().columns.get_indexer(labels))
    quoted = steps[start:end, columns]
    for placed in pricer.curves:  # one tenor's move is enough to interpolate the others'
        quoted[:, placed.rows] = quoted[:, placed.rows].any(axis=1, keepdims=True)
    quoted = quoted.all(axis=0) & ~np.isnan(seen)
    ready = set(forecastable(market, labels, pricer.snapshot.day))
    tested = quoted & np.array([label in ready for label in labels], dtype=bool)
    if not tested.all():
        sizes = market.memo("usual changes", lambda: market.changes().std().fillna(0).to_numpy())
        risks = np.abs(layout.to_inputs(pricer.delta())) * sizes[columns]
        in_gap = ~quoted & steps[:start, columns].any(axis=0)
        late, lost = (risks[part].sum() / (risks.sum() or 1) for part in (~tested, in_gap))
        if not tested.any() or late > _MOST_LATE or lost > _MOST_IN_GAPS:
            if not quoted.all():
                raise InputError(f"The move of {listing(_names(labels, ~quoted), 4)} is not known.")
            tested = quoted  # the forecast says which history is too short
    kept = tuple(compress(labels, tested))
    move = Unquoted.observed(pricer.snapshot, pricer.drivers, kept).to_drivers(seen[tested])
    lengths = market.memo("step lengths", lambda: step_lengths(market.dates))
    if (scale := np.sqrt([(end - start) / lengths[start:end].sum()])) != 1:  # rows are missing
        relative = [factor.kind.relative for factor in pricer.risk_factors]
        move = np.where(relative, scale_moves(move[None], scale, EQUITY)[0], move * scale)
    return move, kept, _names(labels, ~tested)


def _single_steps(market: Market) -> Mask:
    """Step x driver: whether the history has a move that spans exactly that step."""
    single, lengths = market.changes().notna().to_numpy(copy=True), step_lengths(market.dates)
    for name, columns in market.joint.columns.items():
        single[market.joint.lengths(name, len(market.dates)) != lengths, columns] = False
    return single


def _names(labels: Sequence[str], chosen: Mask) -> tuple[str, ...]:
    """The chosen drivers, with a curve named once."""
    factors = map(RiskFactor.parse, compress(labels, chosen))
    names = (f"curve {factor.name}".strip() if factor.kind == RATES else factor.label for factor in factors)
    return tuple(dict.fromkeys(names))

"""Value at risk of a book on a market's date."""

from concurrent.futures import Executor
from weakref import WeakValueDictionary, ref

import pandas as pd

from risk.config.var import VaRConfig
from risk.core.errors import InputError, listing
from risk.core.parallel import Progress, serial_blas
from risk.exposure.attribution import attribute_pnl
from risk.factors.covariance import Forecast
from risk.factors.forecast import model_for
from risk.market.market import Market
from risk.market.quality_report import recent_warnings
from risk.market.risk_factors import RiskFactor
from risk.pricing import Book, BookPricer, active_pricer, pricer_for
from risk.var.engine import scenario_moves
from risk.var.long_horizon import Projection
from risk.var.long_result import long_result
from risk.var.measures import RiskMeasures
from risk.var.model_check import measure_checked
from risk.var.result import SharedWork, VaRResult

WINDOWED = ("historical", "filtered-historical", "factor-normal")
"""The methods that use only the latest `window` of moves."""

_MOST_CELLS = 200_000_000
_STATED = "Simulated at a stated volatility, uncorrelated with rates"

_IN_USE: WeakValueDictionary[tuple[ref[BookPricer], VaRConfig], SharedWork] = WeakValueDictionary()
"""The work behind each result that a caller still holds. Limits, hedges and what-ifs ask for it again."""


@VaRConfig.document
def value_at_risk(
    book: Book,
    market: Market,
    confidence: float = VaRConfig.confidence,
    horizon: int = VaRConfig.horizon,
    method: str = VaRConfig.method,
    paths: int | None = VaRConfig.paths,
    seed: int = VaRConfig.seed,
    executor: Executor | None = None,
    *,
    factors: int = VaRConfig.factors,
    window: int | None = VaRConfig.window,
    progress: Progress | None = None,
    benchmark: Book | None = None,
    units: str = "money",
) -> VaRResult:
    """VaR and expected shortfall as positive losses in the reporting currency, with their contributions.

    Up to 20 days, scenarios move the market and hold the date. Beyond, the book is held along paths: it
    earns, pays, fixes, is exercised and matures, and its loss is against today's value, so after carry and
    never below 0. No data after the market's `as_of` is used, and the same inputs give the same figures on
    any executor.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        The history, and the date of the figures.
    {confidence}
    {horizon}
    {method}
    {paths}
    {seed}
    executor : concurrent.futures.Executor, optional
        Where to run the work. By default on this machine's cores.
    {factors}
    {window}
    progress : callable, optional
        Called with the number of tasks done and their total.
    benchmark : Book, optional
        Gives relative VaR: that of the book less this one, scaled to the book's net assets.
    units : str
        Of every amount: "money", or "percent" or "bp" of the book's net assets.

    Returns
    -------
    VaRResult
        Both measures, their standard errors, and their contributions by factor and position. Beyond 20
        days it also has `var_excluding_carry`, `es_excluding_carry` and `carry_by_position`.

    Raises
    ------
    InputError
        If an option is out of range or not used by the method, a position cannot be priced, the history is
        too short, or a doubtful quote in it is unanswered.

    Notes
    -----
    - "monte-carlo": every component of a forecast, fat tails fitted to the book, full revaluation.
      The modules `risk.var.sampler`, `tails` and `draws` derive it.
    - "through-the-cycle": Monte Carlo on a covariance that remembers years, steady enough for limits.
    - "historical", "filtered-historical": past moves, as they were or at today's volatility.
    - "parametric", "delta-gamma": normal moves, and P&L to first or second order.
    - "factor-normal": the textbook model, with `factors` normal components of each curve.

    Beyond 20 days the normal methods take their covariance from the simulated paths, and the historical ones
    replay past paths, of which 1 / (1 - `confidence`) must not overlap.

    References
    ----------
    Hull, "Options, Futures, and Other Derivatives", section 22.9, for the textbook model.

    Examples
    --------
    >>> import risk
    >>> result = risk.value_at_risk(*risk.sample())
    >>> bool(0 < result.var < result.es), bool(abs(result.by_factor.sum() / result.var - 1) < 1e-9)
    (True, True)
    """
    settings = VaRConfig(confidence, horizon, method, paths, seed, factors, window)
    if window is not None and method not in WINDOWED:
        raise InputError(f"window is {window}, but {method} weights the whole history. Leave window out.")
    if factors != VaRConfig.factors and method != "factor-normal":
        cause = f"factors is {factors}, but {method} uses every component."
        raise InputError(cause, "method", ["factor-normal"], purpose="To keep only a few")
    pricer = active_pricer(book, market, benchmark, units)
    if settings.is_long:
        return long_result(pricer, settings, driver_notes(pricer, settings), executor, progress)
    if executor is None and (known := _IN_USE.get((ref(pricer), settings))):
        if progress:
            progress(1, 1)
        return known.result()
    forecast = forecast_for(pricer, settings)
    refined, outcome, checked = measure_checked(
        pricer, forecast, settings, executor=executor, progress=progress
    )
    result = explained(refined, settings, outcome, [*forecast_notes(pricer, forecast), *checked])
    _IN_USE[ref(pricer), settings] = result.kept
    return result


@VaRConfig.document
def simulated_scenarios(
    book: Book,
    market: Market,
    horizon: int = VaRConfig.horizon,
    method: str = VaRConfig.method,
    paths: int | None = VaRConfig.paths,
    seed: int = VaRConfig.seed,
    *,
    factors: int = VaRConfig.factors,
    window: int | None = VaRConfig.window,
) -> pd.DataFrame:
    """The equally likely moves on which `value_at_risk` values a book.

    They cover the book's own drivers. To cover those of possible hedges too, add them to the book at size 0.
    Beyond 20 days they are the moves on the last day of its paths.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        The history, and the date of the figures.
    {horizon}
    {method}
    {paths}
    {seed}
    {factors}
    {window}

    Returns
    -------
    DataFrame
        Scenario x driver, in bp, or percent for equity and FX.

    Raises
    ------
    InputError
        If the table would pass 200 million cells, or as `value_at_risk` does.
    """
    settings = VaRConfig(0.5, horizon, method, paths, seed, factors, window)
    pricer = pricer_for(book, market)
    count = settings.paths_for(len(pricer.drivers))
    if count * len(pricer.drivers) > _MOST_CELLS:
        raise InputError(
            f"{count:,} paths of {len(pricer.drivers):,} drivers are too many to hold as a table. "
            f"Ask for at most {_MOST_CELLS // len(pricer.drivers):,} paths."
        )
    if settings.is_long:
        moves = Projection.of(pricer, market, settings).ends()[:, : len(pricer.drivers)]
    else:
        moves = scenario_moves(pricer.delta(), forecast_for(pricer, settings), settings)
    table = pd.DataFrame(moves, columns=pricer.drivers, copy=False)
    return table.rename_axis(index="scenario", columns="driver")


def forecast_for(pricer: BookPricer, settings: VaRConfig) -> Forecast:
    """The forecast of a book's drivers on its market's date."""
    forecast = Forecast.of(
        pricer.market, pricer.drivers, settings.horizon, model_for(settings.method), pricer.stated
    )
    if settings.method in WINDOWED and len(days := forecast.past.days[-settings.periods :]):
        pricer.market.screened.require_answers(pricer.drivers, days[0])
    return forecast


def forecast_notes(pricer: BookPricer, forecast: Forecast) -> list[str]:
    """What a reader should know about the history and the drivers behind a book's figure."""
    return [
        *forecast.for_book(pricer.delta()).notes(),
        *recent_warnings(pricer.market, forecast.past.drivers),
        *notes_without_history(pricer, _STATED),
    ]


def driver_notes(pricer: BookPricer, settings: VaRConfig) -> list[str]:
    """The notes on a book's drivers beyond 20 days, where the source of paths describes the history."""
    forecast = forecast_for(pricer, settings)
    stated = notes_without_history(pricer, _STATED)
    return [*forecast.event_notes(), *recent_warnings(pricer.market, forecast.past.drivers), *stated]


def notes_without_history(pricer: BookPricer, start: str) -> list[str]:
    """A note that opens with `start` and names the drivers with a stated volatility, if there are any."""
    titles = [factor.title for factor in map(RiskFactor.parse, pricer.stated) if not factor.coordinates]
    return [f"{start}: {listing(titles, 4)}."] if titles else []


def explained(pricer: BookPricer, settings: VaRConfig, outcome: RiskMeasures, notes: list[str]) -> VaRResult:
    """A `VaRResult`, with contributions by factor, from an outcome that was measured with `explain=True`."""
    assert outcome.at_var
    assert outcome.in_tail
    measures = {"var": (outcome.var, outcome.at_var), "es": (outcome.es, outcome.in_tail)}
    with serial_blas():
        # A loss is the P&L of the opposite move, to first order.
        factors = {
            name: attribute_pnl(pricer, pricer.market, -scenarios.mean, loss)
            for name, (loss, scenarios) in measures.items()
        }
    if outcome.scaled_back:
        count = f"{outcome.scaled_back:,} of {outcome.scenarios:,}"
        notes = [*notes, f"{count} scenarios fitted no par curve, and were scaled back until one did."]
    table = pd.DataFrame(factors).rename_axis("factor")
    return SharedWork((pricer, settings, outcome, table, pricer.provenance.noting(notes))).result()

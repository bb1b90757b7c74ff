"""`hedge`: the trades that reduce a book's risk.

The work goes in four steps. `candidates` turns the instruments into positions of size one. `exposures` puts
them and the book on the same risk drivers. `sizing` builds and solves the optimisation problem. `tickets`
writes the sizes as a book.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.hedge import HedgeConfig
from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.errors import InputError
from risk.hedging.candidates import Instruments, benchmarks, candidates_for, from_labels
from risk.hedging.exposures import Exposures
from risk.hedging.issuers import classified_together, not_held
from risk.hedging.problem import LEAST_VARIANCE, IllPosed, NoHedge
from risk.hedging.request import Request
from risk.hedging.result import Hedge
from risk.hedging.sizing import NEGLIGIBLE, Sizing
from risk.hedging.tickets import tickets, with_fixed_terms
from risk.market.market import Market
from risk.pricing import ActivePricer, Book, BookPricer, Pricer, active_pricer, book_on, pricer_for
from risk.tables import Source

_SURE_GAIN = 0.6  # trades that leave less than this share of the fitted risk are not checked against VaR


@HedgeConfig.document
def hedge(
    book: Book,
    market: Market,
    instruments: Instruments = None,
    method: str = HedgeConfig.method,
    *,
    factors: int | str | Sequence[str] | None = None,
    target: Book | Source | Mapping[str, float] | None = None,
    keep: str | Sequence[str] = (),
    best: int | None = None,
    limits: float | tuple[float | None, float | None] | Mapping[str, Any] | pd.Series | None = None,
    long_only: bool = False,
    lot: float | Mapping[str, float] | pd.Series | None = None,
    cost: float | Mapping[str, float] | pd.Series | None = None,
    budget: float | None = None,
    confidence: float = HedgeConfig.confidence,
    horizon: int = HedgeConfig.horizon,
    seed: int = HedgeConfig.seed,
    executor: Executor | None = None,
    benchmark: Book | None = None,
) -> Hedge:
    """Tickets that hedge a book, with its exposures, VaR, ES and stress losses before and after.

    Sizes are face amounts in the instrument's currency, contracts or shares. A positive swap receives fixed.
    A neutral method with instruments to spare takes the neutral hedge of least variance. Trades too small to
    matter are left out, and a method that lowers risk gives no tickets if they would not.

    Parameters
    ----------
    book : Book
        The positions to hedge.
    market : Market
        No data after its `as_of` is used.
    instruments : list of labels, Book, DataFrame or file, optional
        Labels are "10Y", "SOFR:5Y", "equity:SPY", "fx:EUR" or ids of the book. A table's sizes are
        ignored; it may have columns cost, lot, min and max. By default the 2, 5, 10 and 30-year benchmarks.
    {method}
    factors : int or list of str, optional
        For "factor-neutral": the first 1, 2 or 3 of shift, twist and curvature, or their names.
    target : Book, file or dict, optional
        The risk to leave: a benchmark, liabilities as positive amounts, or P&L per +1 bp by factor or driver.
    keep : str or list of str
        Factors whose exposure is to stay as it is, such as "twist".
    {best}
    limits : number, (least, most), or dict of them by instrument
        On the holding after the trade. A number is the largest size either way.
    {long_only}
    lot : number or dict, optional
        Sizes are multiples of it; 0 leaves them unrounded. By default whole contracts and shares, and 1,000
        of face (less for a small book).
    cost : number or dict, optional
        In bp of yield, and of volatility for options; in bp of price for shares and currencies. Default 0.25.
    budget : float, optional
        The most that the trades may cost, in the reporting currency.
    {confidence}
    {horizon}
    {seed}
    executor : Executor, optional
        Runs the simulations of VaR.
    benchmark : Book, optional
        Hedge the book less this one, scaled to its net assets. Risk before and after is then relative too.
        Limits still apply to the book's own holdings.

    Returns
    -------
    Hedge
        The tickets, and the risk before and after them in the reporting currency.

    Raises
    ------
    NoHedge
        If the limits conflict, or neutrality is out of reach or would take huge trades.
    InputError
        If an argument is faulty, or an instrument has matured or cannot be priced.

    References
    ----------
    Rockafellar and Uryasev (2000), "Optimization of conditional value-at-risk", for "min-es".

    Examples
    --------
    >>> import risk
    >>> result = risk.hedge(*risk.sample(), ["2Y", "10Y", "30Y"])
    >>> list(result.trades.positions.index), result.after.var < result.before.var / 4
    (['Hedge 2Y', 'Hedge 10Y', 'Hedge 30Y'], True)
    """
    request = Request(
        method, factors, target, keep, best, limits, long_only, lot, cost, budget, confidence, horizon, seed
    )
    held = active_pricer(book, market, benchmark)
    book = book_on(book, market.as_of)
    given = pricer_for(instruments_for(instruments, held, request), market)
    return solved_hedge(book, held, given, request, executor)


def solved_hedge(
    book: Book,
    held: BookPricer,
    given: BookPricer,
    request: Request,
    executor: Executor | None = None,
    matching: pd.DataFrame | None = None,
) -> Hedge:
    """Size a hedge and write its tickets.

    `held` prices the book less any benchmark, and `given` prices a size of one of each instrument. Each row
    of `matching` is a move of the drivers to which the hedged book must have exactly the target's exposure. A
    liability hedge uses it to fix its hedge ratios.
    """
    market, own = held.market, pricer_for(book, held.market)
    exposures, sizing, units = _build_problem(held, given, request, own, matching)
    try:
        sizes, exact, proven = sizing.solve()
    except IllPosed as refusal:
        if matching is not None:  # the caller knows what those moves mean, and so what to advise
            raise
        raise IllPosed(
            f"{refusal.cause} {_suggest_tenors(held, request, sizing)}", also=[LEAST_VARIANCE]
        ) from None
    notes = [*exposures.forecast.notes(), *sizing.notes]
    if not proven:
        notes.append(
            f"This is the best set of {request.best} instruments found; there are too many to try them all."
        )
    target = pricer_for(request.target, market) if isinstance(request.target, Book) else None
    for role, pricer in (("instruments", given), ("target", target)):
        if pricer and pricer.provenance.left_out:
            notes.append(f"Left out of the {role}: {pricer.provenance.left_out}.")
    if request.horizon > LONGEST_STATIC_HORIZON:
        notes.append(
            "The trades hedge today's sensitivities, on the covariance of moves over a month. VaR before and "
            "after is that of the book and the trades held unchanged, as they age and expire: a hedge that "
            "is rolled or rebalanced leaves less."
        )
    if exposures.leaves_credit:
        notes.append(
            "No instrument has credit risk, so the book's stays in the VaR after the hedge. "
            "To hedge it, add CDS or corporate bonds to the instruments."
        )
    trades = tickets(units, sizes, "Hedge", book.positions.index)
    rounded, unrounded = (pd.Series(x, units.ids.rename("instrument"), name="size") for x in (sizes, exact))
    provenance = held.provenance.noting(notes)
    at_risk = held.book if isinstance(held, ActivePricer) else book
    found = Hedge(book, trades, rounded, unrounded, exposures, sizing, executor, provenance, units, at_risk)
    if not (why := _reason_not_to_trade(found)):
        return found
    nothing = tickets(units, np.zeros(len(sizes)), "Hedge")
    zeros = pd.Series(0.0, rounded.index, name="size")
    return replace(found, trades=nothing, sizes=zeros, provenance=provenance.noting([why]))


def _reason_not_to_trade(found: Hedge) -> str:
    """A sentence on why the trades should not be made, or "" if they should.

    Sizes are fitted on a slower covariance than VaR's, and to first order except for least ES. So a small
    fitted gain, or any gain on a book with options, may turn out to raise VaR. Such trades are checked by
    full revaluation before they are offered.
    """
    problem, sizes, asked = found.sizing.problem, found.sizes.to_numpy(), found.fitted.request
    if not sizes.any():
        return "No trade lowers the risk with these instruments, limits and lots."
    if problem.neutral or problem.forced.any() or asked.keep or isinstance(asked.target, dict):
        return ""  # these trades have another purpose than lowering risk
    has_options = found.fitted.held.positions.is_option.any() or found.units.positions.is_option.any()
    if problem.risk_left(sizes) < _SURE_GAIN * problem.risk_left(0 * sizes) and not has_options:
        return ""
    name, before, after = found.judged_on
    if after < before - NEGLIGIBLE * abs(before):
        return ""
    return (
        f"No trade lowers the risk with these instruments: the best that were found would take {name} from "
        f"{before:,.0f} to {after:,.0f}."
    )


def instruments_for(instruments: Instruments, held: BookPricer, request: Request) -> Book:
    """The candidates as unit positions. The default ones cover a target's curves as well as the book's."""
    if instruments is not None:
        return candidates_for(instruments, held)
    if isinstance(request.target, Book):
        held = pricer_for(held.book - request.target, held.market)
    if request.method == "dv01" and not (request.keep or isinstance(request.target, dict)):
        return from_labels(benchmarks(held, [10]), held)
    whole_curve = bool(request.method == "factor-neutral" or request.keep or request.target)
    return from_labels(benchmarks(held, whole_curve=whole_curve), held)


def _build_problem(
    held: BookPricer,
    given: BookPricer,
    request: Request,
    own: BookPricer,
    matching: pd.DataFrame | None = None,
) -> tuple[Exposures, Sizing, BookPricer]:
    """The exposures, the problem to solve, and the instruments with their terms fixed.

    `own` prices the book without its benchmark, since limits apply to what the book itself holds.
    """
    if not len(given.ids):
        raise InputError(f"{given.book.source}: the market prices none of the instruments. Give others.")
    units = with_fixed_terms(given, held.book.credit_rules)
    targets = [pricer_for(request.target, held.market)] if isinstance(request.target, Book) else []
    pricers: list[Pricer] = [held, units, *targets]
    if joined := classified_together([held, units, *targets]):
        pricers = [Pricer(book, held.snapshot) for book in joined]
    target = pricers[2] if targets else None
    is_new = not_held(units, [held, *targets])
    exposures = Exposures(held.market, pricers[0], pricers[1], target, request, is_new)
    owned = None if own is held else own.positions.holdings_of(units.positions)
    return exposures, Sizing.of(exposures, given.book.positions.iloc[given.rows], owned, matching), units


def _suggest_tenors(held: BookPricer, request: Request, sizing: Sizing) -> str:
    """Advice for a neutral hedge that was refused: the quoted tenors with which it leaves the least risk."""
    labels = [held.drivers[on.rows][i] for on in held.curves for i in np.flatnonzero(on.curve.years >= 1)]
    free = Request(request.method, request.factors, request.target, request.keep, horizon=request.horizon)
    if not labels:
        return "Add instruments."
    _, wider, _ = _build_problem(held, pricer_for(from_labels(labels, held), held.market), free, held)
    # Each condition of neutrality needs one instrument. The wider set may bring conditions on further curves.
    posed = [(sizing.problem, sizing.problem.usable), (wider.problem, wider.problem.usable[:0])]
    needed = max(len(problem.neutral(chosen).labels) if problem.neutral else 0 for problem, chosen in posed)
    for count in (max(needed, 1), needed + 1, None):
        with suppress(NoHedge):
            names = np.array(wider.problem.names)[replace(wider, best=count).solve()[1] != 0]
            return f"Hedge with {', '.join(names)} instead."
    return "Make fewer factors neutral."

"""`tracking_trades`: from a book and its benchmark to the tickets that bring them closer."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.config.tracking_trades import TrackingTradesConfig
from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.core.parallel import serial_blas
from risk.funds.tracking import TrackingError, tracking_error
from risk.funds.trades.problem import TradeProblem
from risk.funds.trades.result import TrackingTrades
from risk.funds.trades.universe import Universe
from risk.hedging.candidates import Instruments, candidates_for
from risk.hedging.problem import NoHedge
from risk.hedging.rebalancing.lots import in_whole_lots
from risk.hedging.rebalancing.search import least_risk, least_trading
from risk.hedging.tickets import book_like
from risk.market.market import Market
from risk.market.risk_factors import FX, RiskFactor
from risk.pricing import Book, book_on, net_assets, pricer_for

_BP = 1e4
_MOST_ATTEMPTS = 5  # to reach a target
_CENT = 0.005


class _Outcome(NamedTuple):
    x: Floats
    rebalanced: Book
    after: TrackingError


@TrackingTradesConfig.document
def tracking_trades(
    book: Book | None,
    benchmark: Book,
    market: Market,
    candidates: Instruments = None,
    *,
    target_bp: float | None = None,
    turnover: float | None = None,
    max_bonds: int | None = None,
    max_trades: int | None = None,
    lot: float | Mapping[str, float] | pd.Series | None = None,
    minimum: float | Mapping[str, float] | pd.Series | None = None,
    cash: float = 0.0,
    spend_cash: bool = False,
    long_only: bool = True,
    self_financing: bool = True,
    memory: str = TrackingTradesConfig.memory,
) -> TrackingTrades:
    """Trades that bring a book's tracking error to a target, or as low as the limits allow.

    Any security that the book holds may be sold, and any candidate bought. With a target the trades have the
    least turnover that reaches it, or are the fewest if investing or raising `cash` is enough. If it cannot
    be reached they come as near as was found, and `reached` is False.

    Parameters
    ----------
    book : Book or None
        The positions. With None, a portfolio is built from `cash`.
    benchmark : Book
        Of any size.
    market : Market
        No data after its `as_of` is used.
    candidates : Book, DataFrame, file or list of labels, optional
        As the instruments of `hedge`. A table may have the columns lot and minimum, and min and max for the
        holding after the trade. By default the benchmark's own securities.
    {target_bp}
    {turnover}
    {max_bonds}
    {max_trades}
    lot : number or dict by id, optional
        Trades are multiples of it, unless they close a holding; 0 is a cent. By default whole shares and
        contracts, and 1,000 of face (less for net assets under 10 million).
    minimum : number or dict by id, optional
        The least face to trade, and to leave of a holding that is not closed.
    {cash}
    {spend_cash}
    {long_only}
    {self_financing}
    {memory}

    Returns
    -------
    TrackingTrades
        The tickets, the book after them, and `tracking_error` before and after.

    Raises
    ------
    NoHedge
        If the limits cannot all hold.
    InputError
        If an argument is faulty, or a position or a candidate cannot be priced.

    Examples
    --------
    >>> import risk
    >>> benchmark, market = risk.sample()
    >>> built = risk.tracking_trades(None, benchmark, market, cash=50e6, max_bonds=5)
    >>> len(built.tickets), bool(built.after.annual < built.before.annual / 10)
    (5, True)
    """
    config = TrackingTradesConfig(
        *(target_bp, turnover, max_bonds, max_trades, lot, minimum),
        *(cash, spend_cash, long_only, self_financing, memory),
    )
    if not isinstance(market, Market):
        raise InputError("The market comes third: tracking_trades(book, benchmark, market).")
    book = None if book is None else book_on(book, market.as_of)
    funded = _with_new_cash(book, market, config.cash)
    before = tracking_error(funded, benchmark, market, memory=memory)
    listed = None if candidates is None else candidates_for(candidates, before.pricer)
    universe = Universe.of(before.pricer, listed)
    spend, notes = _spending(universe, config)
    setup = TradeProblem.of(universe, config, spend)
    if not universe.listed.any():
        raise NoHedge(
            f"{(listed or benchmark).source} has no security that can be bought. Give other candidates."
        )

    def traded(x: Floats) -> _Outcome:
        rebalanced = _rebalanced(universe, setup.sizes(x), market)
        return _Outcome(x, rebalanced, tracking_error(rebalanced, benchmark, market, memory=memory))

    with serial_blas():
        x, rebalanced, after = _solve(setup, config.target_bp, traded)
    if listed and (left_out := pricer_for(listed, market).provenance.left_out):
        notes.append(f"Left out of the candidates: {left_out}.")
    if config.target_bp is not None and _BP * after.annual > config.target_bp:
        notes.insert(0, _missed_target(setup, x, config, after))
    elif not x.any():
        met = config.target_bp is not None
        notes.insert(0, "The book is within the target." if met else "No trade lowers the tracking error.")
    sizes = setup.sizes(x)
    provenance = replace(before.pricer.provenance, notes=(*notes, *before.provenance.notes))
    return TrackingTrades(
        _tickets(universe, sizes, market),
        rebalanced,
        before,
        after,
        config.target_bp,
        setup.problem.turnover(x),
        sizes,
        universe,
        provenance,
    )


def _solve(setup: TradeProblem, target: float | None, traded: Callable[[Floats], _Outcome]) -> _Outcome:
    """The trades in lots, the book after them, and its tracking error as `traded` measures it."""
    problem, tried = setup.problem, []
    if target is not None:
        # Rounding, and risks that the optimiser's covariance leaves out, may take the measured figure over
        # the target. The next attempt then aims lower by the miss, doubled each time.
        aim = target
        for turn in range(_MOST_ATTEMPTS):
            exact, tightened = least_trading(problem, aim)
            tried.append(traded(in_whole_lots(tightened, exact, setup.lots, problem)))
            if (found := _BP * tried[-1].after.annual) <= target:
                return tried[-1]
            if (expected := problem.tracking_error(exact)) > aim:
                return min(tried, key=lambda each: each.after.annual)
            aim = max(expected - (found - target) * 2**turn, 0) * 0.998
    tried.append(traded(in_whole_lots(problem, least_risk(problem), setup.lots, problem)))
    return min(tried, key=lambda each: each.after.annual)


def _cash_book(amount: float, market: Market, name: str) -> Book:
    row = {"id": [name], "type": "cash", "currency": market.currency, "notional": amount}
    return Book(pd.DataFrame(row), source=name.lower())


def _with_new_cash(book: Book | None, market: Market, cash: float) -> Book:
    """The book with new money as cash. Money that is to leave is an overdraft until the sales repay it."""
    if book is None:
        if cash <= 0:
            raise InputError(
                "There is no book and no cash to invest.", "cash", [1e8], purpose="To build a portfolio"
            )
        return _cash_book(cash, market, "New money")
    pricer = pricer_for(book, market)
    if not cash:
        return book
    if cash <= -(assets := net_assets(pricer)):
        raise InputError(f"cash is {cash:,.0f}, but the net assets are only {assets:,.0f}. Raise less.")
    funded = copy.copy(pricer.book + _cash_book(cash, market, "New money" if cash > 0 else "Money to raise"))
    funded.source = book.source
    if funded.net_assets is not None:
        stated_in = funded.filing.currency if funded.filing else market.currency
        funded.net_assets += cash / market.snapshot().levels.get(RiskFactor(FX, stated_in).label, 1.0)
    return funded


def _spending(universe: Universe, config: TrackingTradesConfig) -> tuple[tuple[float, float], list[str]]:
    """The least and the most cash that the trades may take."""
    if not config.self_financing:
        return (-np.inf, np.inf), []
    is_cash = universe.is_spare_cash
    spare = max(float(universe.held[is_cash].sum()) - config.cash, 0.0)
    if config.spend_cash or not universe.held[~is_cash].any():
        most = config.cash + spare
        return (min(max(config.cash, 0.0), most), most), []
    note = f"The book's own cash of {spare:,.0f} is not spent, unless you choose to spend it."
    return (config.cash, config.cash), [note] if spare > 0.01 * universe.net_assets else []


def _rebalanced(universe: Universe, sizes: Floats, market: Market) -> Book:
    """The book after the trades, with a row for each holding, and cash for what they cost."""
    after, spent, book = universe.held + sizes, float(sizes @ universe.value), universe.pricer.book
    if len(accounts := np.flatnonzero(universe.is_spare_cash)):
        after[accounts[-1]] = round(after[accounts[-1]] - spent, 2)
    kept = book.resized(after).select(after != 0)
    if len(accounts) or abs(spent) < _CENT:
        return kept
    kept = kept + _cash_book(round(-spent, 2), market, "Cash")
    kept.source = book.source
    return kept


def _tickets(universe: Universe, sizes: Floats, market: Market) -> Book:
    """The trades as a book, with the cash that settles them."""
    book, spent = universe.pricer.book, float(sizes @ universe.value)
    # Each row records the date of its own price, but the book of tickets has no date. So adding the tickets
    # to a book changes neither its date nor the net assets that it states for that date.
    rows = book.resized(sizes).dated(market.as_of).positions[sizes != 0]
    trades = book_like(rows, book, source="tickets", as_of=None)
    if abs(spent) >= _CENT:
        trades = trades + _cash_book(round(-spent, 2), market, "Settlement")
        trades.source = "tickets"
    return trades


def _missed_target(setup: TradeProblem, x: Floats, config: TrackingTradesConfig, after: TrackingError) -> str:
    """Say that the target was not reached, and which limits the trades came up against."""
    problem, limits = setup.problem, []
    if problem.turnover(x) >= 0.95 * problem.most_turnover:
        limits.append(f"turnover of {problem.most_turnover:.1%}")
    if problem.bonds(x).sum() >= problem.most_bonds:
        limits.append(f"{config.max_bonds:,} bonds")
    if np.count_nonzero(x) >= problem.most_trades:
        limits.append(f"{config.max_trades:,} trades")
    advice = (
        f"Loosen the limit of {' or of '.join(limits)}." if limits else "Add candidates, or use smaller lots."
    )
    return (
        f"The target of {config.target_bp:g} bp was NOT reached: the least tracking error found is "
        f"{_BP * after.annual:,.1f} bp, and its largest part is {after.by_factor.idxmax()}. {advice}"
    )

"""Tests strategies out of sample: fit on the past, hold, pay for the trades, and repeat."""

from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, check_float, check_int
from risk.core.parallel import Progress, run_tasks
from risk.core.qp import NoSolution
from risk.exposure.replay import Period, attempt_each, holding_periods
from risk.factors.covariance.completion import complete
from risk.market.moves.imputation import net_of_closed_days
from risk.market.returns import holidays_in
from risk.market.risk_factors import EQUITY
from risk.portfolios.panel import LEAST_RETURNS, ReturnPanel, annual_return, row_name, to_panel
from risk.portfolios.strategies import Rule, rules_of
from risk.portfolios.track_record import StrategyTrackRecord

_WINDOWS_A_TASK = 12


def walk_forward(
    returns: Any,
    strategies: Any = ("risk-parity", "min-variance"),
    *,
    window: int | None = None,
    rebalance: int | None = None,
    cost: float = 10.0,
    lag: int = 0,
    risk_free: float = 0.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> StrategyTrackRecord:
    """Run strategies beside equal weight. Each decision sees only the `window` rows up to its date.

    Parameters
    ----------
    returns : DataFrame, Market, CurveHistory or file
        Simple returns as fractions, date x asset, as in `allocate`.
    strategies : list, or dict by name
        Each is a method of `allocate`, "mean-reversion", "signal", a dict of "method" and that function's
        options, or your own function from a DataFrame of returns to weights.
    window, rebalance : int, optional
        In rows; by default a year (and at least 24 rows) and a month. An asset can be held once it has
        returns for a quarter of the window. Weights drift between rebalancings.
    cost : float
        In bp of the value bought or sold, the first purchase included.
    lag : int
        Rows from the last return seen to the trade. With 0 the trade is at that same close.
    risk_free : float
        The annual return on cash as a fraction. What is not invested earns it.
    executor : concurrent.futures.Executor, optional
        By default a thread for each core.
    progress : callable, optional
        Called with the tasks done and their total.
    **options : object
        Of `allocate`, such as `max_weight`, for every allocation but the benchmark.

    Returns
    -------
    StrategyTrackRecord
        Each strategy's returns, weights and costs, as fractions of its value. A held asset's missing return
        is estimated from the other assets, as it is for the covariance.

    Raises
    ------
    InputError
        If the returns are too few, an option is wrong, or a strategy has no solution on any date.
    """
    panel, risk_free = to_panel(returns), annual_return("risk_free", risk_free, 0.25)
    rules, rows = rules_of(strategies, options, risk_free), len(panel.values)
    window = max(panel.periods, 24) if window is None else check_int("window", window, LEAST_RETURNS)
    rebalance = max(1, panel.periods // 12) if rebalance is None else check_int("rebalance", rebalance)
    lag = check_int("lag", lag, 0)
    if not 0 <= check_float("cost", cost) <= 1000:
        raise InputError(f"cost is {cost:g}. Give it in bp, from 0 to 1,000: 10 is 0.1% of each trade.")
    if rows < window + lag + 2:
        raise InputError(
            f"Returns: {rows} rows leave nothing to test after a window of {window}. Shorten it."
        )
    periods, tasks = holding_periods(panel.index, range(window + lag - 1, rows), rebalance), []
    for name, rule in rules.items():
        # Mean reversion remembers its positions, so its windows cannot be shared out.
        size = rows if rule.method == "mean-reversion" else _WINDOWS_A_TASK * rebalance
        for first in range(0, rows - window - lag, size):
            tasks.append((name, rule, panel.rows(first, min(first + size - 1 + window, rows - lag - 1))))
    targets: dict[str, list[Floats | InputError]] = {name: [] for name in rules}
    decided = run_tasks(partial(_decide, window, rebalance), tasks, executor, progress)
    for (name, *_), found in zip(tasks, decided, strict=True):
        targets[name] += found

    realised, blank = _realised(panel, periods, window), np.isnan(panel.values[window + lag :])
    interest = risk_free / panel.periods
    dates, tested = panel.index[[start for start, _ in periods]], panel.index[window + lag :]
    notes = [f"Windows of {window} rows, rebalanced every {rebalance}, at {cost:g} bp a trade."]
    earned, turnover, weights = pd.DataFrame(index=tested), pd.DataFrame(index=dates), {}
    for name, chosen in targets.items():
        failures = [target for target in chosen if isinstance(target, InputError)]
        if len(failures) == len(chosen):
            raise failures[0].within(f"{name}, on every window")
        if failures:
            count = f"{len(failures)} of {len(chosen)}"
            notes.append(f"{name} had no solution on {count} dates and kept its holdings.")
        earned[name], turnover[name], held = _hold(realised, periods, chosen, cost / 1e4, interest)
        weights[name] = pd.DataFrame(held, dates, panel.universe)
        if days := blank[np.repeat(held != 0, np.diff(periods)[:, 0], axis=0)].sum():
            notes.append(f"{name} held {days:,} asset-days without a return; similar assets stand in.")
        if (earned[name] <= -1).any():
            notes.append(f"{name} lost everything.")
    years, provenance = len(tested) / panel.periods, panel.provenance.noting(notes)
    return StrategyTrackRecord(turnover, turnover * cost / 1e4, years, provenance, earned, weights, risk_free)


def _decide(window: int, step: int, task: tuple[str, Rule, ReturnPanel]) -> list[Floats | InputError]:
    """A rule's weights on each window of a panel, `step` rows apart, or why it has no solution."""
    (name, rule, panel), last = task, None

    def decide(first: int) -> Floats:
        nonlocal last
        past = panel.rows(first, first + window)
        try:
            weights, last = rule(past.usable(window // 4, traded=True), last)
        except NoSolution:
            raise
        except InputError as error:
            raise error.within(f"{name}, on the window to {row_name(past.index[-1])}") from error
        return weights.to_numpy()

    return attempt_each(decide, range(0, len(panel.index) - window + 1, step), NoSolution)


def _realised(panel: ReturnPanel, periods: list[Period], window: int) -> Floats:
    """The returns that holdings earn. A blank is estimated from no data after its own holding period."""
    values, blank = panel.values.copy(), np.isnan(panel.values)
    closed = np.zeros(blank.shape, dtype=bool)
    if isinstance(panel.index, pd.DatetimeIndex) and blank.any():
        closed = holidays_in(pd.DataFrame(panel.values, panel.index.tz_localize(None)))
    for start, end in periods:
        fitted, held = slice(start + 1 - window, end + 1), slice(start + 1, end + 1)
        listed = np.flatnonzero(~blank[fitted][:window].all(axis=0))
        if blank[held, listed].any():
            found = complete(panel.values[fitted, listed], closed[fitted, listed])
            stand_ins = found.returns[window:].clip(-1)
            values[held, listed] = np.where(blank[held, listed], stand_ins, values[held, listed])
    # The return after a holiday covers the holiday too. Take the estimate off it, or it would count twice.
    return net_of_closed_days(100 * np.nan_to_num(values), closed, EQUITY) / 100


def _hold(
    returns: Floats, periods: list[Period], targets: list[Floats | InputError], cost: float, interest: float
) -> tuple[Floats, Floats, Floats]:
    """Trade to each target, and let the weights drift until the next.

    Where there is no target the holdings stay. A portfolio that loses everything stops. Returns the return on
    each row after costs, and the turnover and the weights of each period.
    """
    earned, turnover = np.zeros(len(returns)), np.zeros(len(periods))
    weights, held = np.zeros((len(periods), returns.shape[1])), np.zeros(returns.shape[1])
    for place, ((start, end), target) in enumerate(zip(periods, targets, strict=True)):
        if not isinstance(target, InputError):
            turnover[place], held = np.abs(target - held).sum(), target
        weights[place] = held
        growth = np.cumprod(1 + returns[start + 1 : end + 1], axis=0)
        value = growth @ held + (1 - held.sum()) * (1 + interest) ** np.arange(1, len(growth) + 1)
        net = np.append(1.0, value * (1 - cost * turnover[place]))
        if (ruined := net <= 0).any():
            net = np.append(net[: ruined.argmax()], 0.0)
        earned[start + 1 : start + len(net)] = net[1:] / net[:-1] - 1
        if ruined.any():
            break
        held = growth[-1] * held / value[-1]
    return earned[periods[0][0] + 1 :], turnover, weights

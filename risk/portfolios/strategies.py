"""Turns the ways of naming a strategy into rules that map a window of returns to weights."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from risk.config.portfolios import METHODS
from risk.core.errors import InputError, check_choice, listing
from risk.portfolios.allocation import allocate
from risk.portfolios.panel import ReturnPanel, by_label
from risk.portfolios.prediction import signal_portfolios
from risk.portfolios.reversion import residual_scores

STRATEGIES = (*METHODS, "mean-reversion", "signal")
BENCHMARK = "equal-weight"
_SELECTORS: dict[str, Callable[..., Any]] = {"mean-reversion": residual_scores, "signal": signal_portfolios}
_NOT_OPTIONS = ("returns", "method", "held", "covariance")


@dataclass(frozen=True)
class Rule:
    """A built-in method with its options, or a user's function of a DataFrame of returns."""

    method: str | Callable[[pd.DataFrame], Any]
    options: Mapping[str, Any]

    def __call__(self, panel: ReturnPanel, last: Any) -> tuple[pd.Series, Any]:
        """Weights over the universe, and what the next call should get as `last`."""
        if callable(self.method):
            chosen = self.method(pd.DataFrame(panel.values, panel.index, panel.assets, copy=True))
            weights = getattr(chosen, "weights", chosen)
            return panel.over_universe(by_label("The strategy's weights", weights, panel.assets, 0.0)), None
        if self.method == "mean-reversion":
            scores = residual_scores(panel, held=last, **{"window": len(panel.values), **self.options})
            return scores.weights, scores.positions
        if self.method == "signal":
            return signal_portfolios(panel, **self.options).weights, None
        if self.method == BENCHMARK and set(self.options) <= {"risk_free"}:
            return panel.over_universe(panel.holdings(None)), None
        return allocate(panel, self.method, **self.options).weights, None


def rules_of(strategies: Any, shared: Mapping[str, Any], risk_free: float) -> dict[str, Rule]:
    """The rules by name, with equal weight added. `shared` options go to the other allocations."""
    if isinstance(strategies, str) or callable(strategies):
        strategies = [strategies]
    if isinstance(strategies, list | tuple):
        names = [getattr(one, "__name__", str(one)) for one in strategies]
        if repeated := [name for name in set(names) if names.count(name) > 1]:
            raise InputError(f"Two strategies are called {repeated[0]}. Give a dict of them by name.")
        strategies = dict(zip(names, strategies, strict=True))
    if not isinstance(strategies, Mapping):
        raise InputError(f"strategies is {strategies!r}. Give a list of methods, or a dict of them by name.")
    _check(shared, allocate)
    rules = {}
    for name, spec in strategies.items():
        options = dict(spec) if isinstance(spec, Mapping) else {"method": spec}
        method = options.pop("method", name)
        if callable(method) and options:
            raise InputError(
                f"{name}: {listing(options)} has no effect on your own function. Apply it in the function."
            )
        if not callable(method):
            _check(options, _SELECTORS.get(check_choice("strategy", method, STRATEGIES), allocate))
            if method in METHODS and name != BENCHMARK:
                options = {"risk_free": risk_free, **shared, **options}
        rules[str(name)] = Rule(method, options)
    rules.setdefault(BENCHMARK, Rule(BENCHMARK, {}))
    return rules


def _check(options: Mapping[str, Any], function: Callable[..., Any]) -> None:
    if "covariance" in options:
        raise InputError("One covariance for every date would look ahead. Give cleaning= instead.")
    known = [name for name in inspect.signature(function).parameters if name not in _NOT_OPTIONS]
    for name in options:
        check_choice("option", name, known)

"""Limits on a fund as a whole: the regulators' VaR limits, and those against its benchmark."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from risk.config.var import LONGEST_WINDOW, VaRConfig
from risk.core.errors import InputError
from risk.funds.var_rules import CONFIDENCE, HORIZON, RULES, VaRRule
from risk.market.risk_factors import RATES
from risk.pricing import BookPricer, active_pricer, net_assets
from risk.report.config import Limit
from risk.report.measures import Measures
from risk.var.analysis import WINDOWED

_MATERIAL = 0.05  # a curve with this share of the book's key rates must have the rule's length of history
_HOLIDAYS = pd.Timedelta(days=7)  # by which a history may start late


class FundLimitValue(NamedTuple):
    """A measure's `value` and its limit, `most`, in the reporting currency, with a sentence on both."""

    value: float
    most: float
    detail: str


def fund_limit(measures: Measures, limit: Limit) -> FundLimitValue:
    """The use of a limit whose measure is one of `FUND_MEASURES`."""
    rule = RULES.get(limit.measure)
    if measures.benchmark is None and (rule is None or rule.is_relative):
        raise InputError("This limit is against a benchmark, and none is given. Name one with the data.")
    if rule:
        return _regulatory_var(measures, limit, rule)
    benchmark, assets = measures.benchmark, net_assets(measures.pricer)
    if limit.measure == "active_duration":
        active = active_pricer(measures.book, measures.market, benchmark)
        dv01, dv01_per_year = 0 - float(active.delta() @ active.unit_shock(RATES.name)), assets / 1e4
        detail = f"{dv01 / dv01_per_year:+z.2f} years against {limit.limit:.2f}, shown as DV01."
        return FundLimitValue(dv01, limit.limit * dv01_per_year, detail)
    if limit.measure == "tracking_error":
        amount = measures.tracking.annual * assets
    else:
        amount = measures.var_of(measures.book, benchmark=benchmark, **limit.var_options).headline_var
    most = limit.limit * assets if limit.share else limit.limit
    return FundLimitValue(amount, most, f"{amount / assets:.2%} of net assets, against {most / assets:.2%}.")


def _regulatory_var(measures: Measures, limit: Limit, rule: VaRRule) -> FundLimitValue:
    """VaR against a UCITS or SEC limit, at the rule's confidence and horizon and not the report's."""
    confidence, horizon = limit.confidence or CONFIDENCE, limit.horizon or HORIZON
    reference = measures.reference if rule.is_relative else None
    start = pd.Timestamp(measures.market.as_of) - pd.DateOffset(years=rule.years)
    for pricer in filter(None, [measures.pricer, reference]):
        _check_history(pricer, rule, start)
    options: dict[str, Any] = {"confidence": confidence, "horizon": horizon}
    if measures.analysis.method in WINDOWED:
        needed = min(int((measures.market.dates > start).sum()), LONGEST_WINDOW)
        options["window"] = max(VaRConfig(**measures.analysis.var_options).periods, needed)
    result, assets = measures.var_of(measures.book, **options), net_assets(measures.pricer)
    var, share = result.headline_var, limit.limit * rule.scale(confidence, horizon)
    if reference is None:
        base, of = assets, "net assets"
    else:
        base = measures.var_of(reference.book, **options).headline_var * assets / net_assets(reference)
        of = "the benchmark's"
        if base <= 0:
            raise InputError("The benchmark has no VaR to compare with. Use the absolute limit.")
    detail = f"{result.settings.label} VaR is {var / base:.2%} of {of}, against {share:.2%}."
    if measures.pricer.provenance.left_out:
        detail += " The rule covers every position, and some are left out."
    return FundLimitValue(var, share * base, detail)


def _check_history(pricer: BookPricer, rule: VaRRule, start: pd.Timestamp) -> None:
    """Refuse a market, or a curve that matters to the book, whose history starts after `start`."""
    market, key_rates = pricer.market, np.abs(pricer.delta())
    sizes = {placed.curve.name: key_rates[placed.rows].sum() for placed in pricer.curves}
    main = [name for name, size in sizes.items() if size >= _MATERIAL * sum(sizes.values())]
    firsts = {f" of {name}": market.curves[name].dates[0] for name in main if name in market.curves}
    for name, first in ({"": market.dates[0]} | firsts).items():
        if first > start + _HOLIDAYS:
            raise InputError(
                f"The rule asks for history from {start:%Y-%m-%d}, but the history{name} starts on "
                f"{first:%Y-%m-%d}. Give a longer one."
            )

"""Decides which key rates count towards a DV01 limit on a tenor or a range of tenors."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_choice, listing
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor
from risk.market.tenors import parse_tenor, tenor_years
from risk.report.ranges import TenorRange

_BENCHMARKS = tenor_years(["1M", "3M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"])


def key_rates_in(market: Market, span: TenorRange) -> list[str]:
    """The labels of the quoted yields in a range."""
    labels = [label for curve in _curves(market, span.curve) for label in market.curve_drivers(curve)]
    years = np.array(tenor_years(RiskFactor.parse(label).coordinates[0] for label in labels))
    inside = span.contains(years, lambda tenor: tenor.years)
    if not inside.any():
        raise InputError(f"No yield is quoted in that range. Let it take in one of {listing(labels, 30)}.")
    return [label for label, held in zip(labels, inside, strict=True) if held]


def bucket(market: Market, tenor: str, limit_tenors: Sequence[str]) -> pd.Series:
    """For each key rate, the share of it that counts towards the limit at `tenor`.

    `limit_tenors` are the tenors of all limits on the same positions. A key rate between two of them is split
    linearly by distance, so all of it is counted: 9Y counts 20% at 5Y and 80% at 10Y. A key rate outside them
    counts in full at the nearest, but only if it lies before the next benchmark tenor.
    """
    curves, years = _curves_and_years(market, tenor)
    places = []
    for other in limit_tenors:
        with suppress(InputError):  # a limit that cannot be checked takes no share from the others
            places.append(_curves_and_years(market, other))
    shares: dict[str, float] = {}
    for curve in curves:
        limit_years = np.unique([other for covered, other in places if curve in covered])
        labels = market.curve_drivers(curve)
        pillars = np.array(tenor_years(RiskFactor.parse(label).coordinates[0] for label in labels))
        shortest = max((mark for mark in _BENCHMARKS if mark < limit_years[0]), default=0)
        longest = min((mark for mark in _BENCHMARKS if mark > limit_years[-1]), default=np.inf)
        inside = (pillars > shortest) & (pillars < longest)
        shares.update(
            zip(labels, np.interp(pillars, limit_years, limit_years == years) * inside, strict=True)
        )
    if not any(shares.values()):
        raise InputError(f"No yield is quoted near {tenor}. Set the limit at one of {listing(shares, 30)}.")
    return pd.Series(shares)


def _curves_and_years(market: Market, tenor: str) -> tuple[list[str], float]:
    """The curves that "10Y" (all of them) or "SOFR:10Y" stands for, and its years."""
    rate = RiskFactor.parse(tenor.strip())
    if not rate.coordinates:
        raise InputError(f"{tenor} is not a tenor. Write one such as 10Y or SOFR:10Y.")
    return _curves(market, rate.name), parse_tenor(rate.coordinates[0].replace(" ", "")).years


def _curves(market: Market, name: str) -> list[str]:
    names = {curve.lower(): curve for curve in market.curves}
    return [names[check_choice("curve", name.lower(), names)]] if name else list(market.curves)

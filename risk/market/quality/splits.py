"""Tells a share's split, or a change of unit, from a move in its price."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
import pandas as pd

from risk.core.errors import InputError, check_float
from risk.dates.days import to_timestamp

UNITS = (100, 1000, 10_000)
"""Pence to pounds, percent to decimal, bp to decimal, or a thousands separator read as a point."""

_COMMON = (2, 3, 4, 5, 10, 20, *UNITS)
_RARE = (1.5, 6, 7, 8, 15, 25, 30, 40, 50)
_LEAST_THREE_FOR_TWO = 13  # times the usual move, since a volatile share can really lose a third in a day


def likely_ratio(move: float, market: float, usual: float) -> float | None:
    """The new price over the old that a split or a change of unit would give, if the move is almost that.

    The share's `move`, the `market`'s and the share's `usual` one are 100 times changes of logarithms.
    """
    if abs(move) < 3 * usual:  # a penny share halves and doubles with each tick
        return None
    sign, matches = math.copysign(1, move), []
    for ratio in (*_COMMON, *_RARE):
        if ratio == 1.5 and (move > 0 or -move < _LEAST_THREE_FOR_TWO * usual):
            continue
        # The ratios crowd together, so the rare ones must match closely, or every deep fall would match one.
        if ratio in UNITS:
            tolerance = 15.0
        elif ratio in _RARE and move < 0:
            tolerance = min(max(1.5 * usual, 2), 2.5)
        else:
            tolerance = min(max(3 * usual, 4), 6 if ratio == 2 else 10)
        rest = move - sign * 100 * math.log(ratio)
        if (miss := min(abs(rest), abs(rest - market))) <= tolerance:
            matches.append((miss, float(ratio**sign)))
    return min(matches)[1] if matches else None


def split_name(factor: float) -> str:
    """Such as "4-for-1 split", from the new price over the old."""
    shares = Fraction(1 / factor).limit_denominator(1000)
    return f"{shares.numerator}-for-{shares.denominator} {'reverse split' if factor > 1 else 'split'}"


def recorded_splits(prices: pd.DataFrame) -> Iterator[tuple[int, int, float]]:
    """The row of the first quote after each split in `prices.attrs`, its column, and new price over old."""
    splits = prices.attrs.get("splits") or {}
    if not isinstance(splits, Mapping) or not all(hasattr(each, "items") for each in splits.values()):
        raise InputError(
            'prices.attrs["splits"] is not by ticker and date. Give it like {"AAPL": {"2020-08-31": 4}}.'
        )
    for column in np.flatnonzero(prices.columns.isin(list(splits))).tolist():
        ticker, quoted = prices.columns[column], np.flatnonzero(prices.iloc[:, column].notna())
        for day, given in splits[ticker].items():
            if (ratio := check_float(f"The split of {ticker} on {day}", given)) < 0:
                raise InputError(f"The split of {ticker} on {day} is {ratio:g}. Give 4 for 4-for-1.")
            place = prices.index[quoted].searchsorted(to_timestamp(day, f"The split date of {ticker}"))
            if 0 < place < len(quoted) and ratio not in (0, 1):  # publishers write both for no split
                yield int(quoted[place]), column, 1 / ratio

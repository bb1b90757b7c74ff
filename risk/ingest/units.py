"""Infers whether figures are in percent, decimals or bp, and refuses to guess where they could be either."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.market.credit.units import is_in_percent
from risk.market.moves.spacing import PERIODS_PER_YEAR, spacing_of
from risk.market.tenors import tenor_years
from risk.tables.vocabulary import is_called

PERCENT_PER = {"percent": 1.0, "decimal": 100.0, "bp": 0.01}
_USUAL = ("percent", "decimal")


def ambiguous_unit(
    place: str, what: str, example: float, units: tuple[str, ...] = _USUAL, option: str = "unit"
) -> InputError:
    """The error for figures that could be in more than one unit."""
    readings = " or ".join(f"{example * PERCENT_PER[unit]:.6g}%" for unit in units)
    cause = f"{place}: the {what} leave their unit in doubt: {example:.6g} could mean {readings}."
    return InputError(cause, option, units)


def yield_unit(yields: pd.DataFrame, stated: str, published: bool, place: str) -> str:
    """Infer the unit of date x tenor yields.

    `stated` is the unit that the file's text names. `published` says that its labels are those of a publisher
    who uses percent. A user may have divided the figures by 100 and kept the labels, so the figures count for
    more than either.
    """
    values = yields.to_numpy()
    quoted = values[~np.isnan(values)]
    low, middle, high = np.quantile(quoted[:: len(quoted) // 5000 | 1], [0.02, 0.5, 0.98])
    if stated == "bp" and high > 25:
        return stated
    if middle > 50 or stated == "bp":
        raise ambiguous_unit(place, "yields", middle, ("bp", "percent"))
    if high > 0.6 or low < -0.03:
        return "percent"
    moves = np.abs(np.diff(values, axis=0))
    moves = moves[moves > 0]
    years = np.array(tenor_years(yields.columns))[~np.isnan(values).all(axis=0)]
    fine = _has_many_decimals(quoted)
    # In percent, these would hug zero from two years to ten, or be quoted finely and yet barely move.
    hugs_zero = years.min() <= 2 and years.max() >= 10 and high < 0.2
    still = len(moves) >= 10 and np.median(moves) < 0.0012
    if fine and (hugs_zero or still):
        if stated == "percent":
            raise ambiguous_unit(place, "yields", quoted[-1])
        return "decimal"
    # In decimals, these would move 50 bp a day, or run from a few percent to over 25 along one curve.
    lively = len(moves) >= 20 and np.median(moves) > 0.005 and spacing_of(yields.index) == "daily"
    steep = high > 0.25 and (np.fmax.reduce(values, axis=1) > 3 * np.fmin.reduce(values, axis=1)).mean() > 0.5
    if not hugs_zero and (lively or steep or stated == "percent" or (published and not fine)):
        return "percent"
    if stated == "decimal":
        return stated
    raise ambiguous_unit(place, "yields", quoted[-1])


def return_unit(returns: pd.DataFrame, stated: str, place: str) -> str:
    """The unit of date x asset returns. A loss of more than 100% can only be in percent."""
    values = returns.to_numpy()[-2000:, :500]
    found = values[np.isfinite(values) & (values != 0)]
    if not len(found):
        return "decimal"
    drifting = len(values) >= 10 and is_persistent(values, 0.15)
    if drifting or (len(found) >= 10 and found.min() > 0 and np.median(found) > 0.8):
        raise InputError(
            f"{place}: the values change little from date to date, like prices or rates rather than returns. "
            "Use read_prices.",
            "unit",
            _USUAL,
            purpose="If they are returns",
        )
    typical = np.median(np.abs(found)) * np.sqrt(PERIODS_PER_YEAR[spacing_of(returns.index)])
    if np.mean(found < -1) > 0.002 or typical > 2.5:
        return "percent"
    if typical < 0.6 and stated != "percent":
        return "decimal"
    if stated in ("percent", "decimal") and typical >= 0.6:
        return stated
    raise ambiguous_unit(place, "returns", found[-1])


def level_unit(levels: pd.Series, usual: str, place: str) -> str:
    """The unit of a spread, volatility or fixing whose file states none.

    It is the `usual` unit of its kind. Figures that are too small for that unit are refused as ambiguous.
    """
    values = levels.dropna().to_numpy()
    highest = np.abs(values).max(initial=0)
    if usual == "bp" and is_in_percent(levels):
        return "percent"
    # A high-yield spread in percent can pass 10 for years, so it is the usual size that counts.
    usually = 100 if is_called(str(levels.name), "wide_spread", "series") else 20
    small = highest < 10 or (np.median(np.abs(values)) < usually and highest < 100 and (values % 1).any())
    if usual == "bp" and highest and small:
        raise ambiguous_unit(place, f"figures of {levels.name}", values[-1], ("bp", *_USUAL), "written_in")
    if usual == "percent" and 0 < highest < 0.2 and _has_many_decimals(values) and values.min() > -0.03:
        raise ambiguous_unit(place, f"figures of {levels.name}", values[-1], option="written_in")
    return usual


def _has_many_decimals(values: Floats) -> bool:
    """Whether figures have more than three decimals, as rates in percent seldom do."""
    return bool(np.mean(np.abs(values * 1000 - np.rint(values * 1000)) > 1e-4) > 0.3)


def is_persistent(values: Floats, share: float) -> bool:
    """Whether the mean step is under `share` of the mean value, as for levels and unlike changes."""
    steps = np.abs(np.diff(values, axis=0))
    steps, sizes = steps[np.isfinite(steps)], np.abs(values[np.isfinite(values)])
    return not len(steps) or bool(steps.mean() < share * sizes.mean())

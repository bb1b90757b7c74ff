"""Percent or decimal, inferred only where the figures leave no doubt; and figures that are not yields."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.market.spacing import PERIODS_PER_YEAR, spacing_of
from risk.market.tenors import tenor_years

PERCENT_PER = {"percent": 1.0, "decimal": 100.0, "bp": 0.01}
_USUAL = ("percent", "decimal")


def doubt(
    place: str, what: str, example: float, units: tuple[str, ...] = _USUAL, option: str = "unit"
) -> InputError:
    """The error for figures that could be in more than one unit."""
    readings = " or ".join(f"{example * PERCENT_PER[unit]:.6g}%" for unit in units)
    advice = " or ".join(f"{option}={unit!r}" for unit in units)
    message = f"{place}: the {what} leave their unit in doubt: {example:.6g} could mean {readings}."
    return InputError(f"{message} Give {advice}.", option, units)


def yield_unit(yields: pd.DataFrame, stated: str, published: bool, place: str) -> str:
    """The unit of date x tenor yields.

    `stated` is what the file's text says, and `published` that its labels are those of a publisher who
    uses percent. Either may have outlived a division by 100, so the figures are asked first.
    """
    values = yields.to_numpy()
    quoted = values[~np.isnan(values)]
    low, middle, high = np.quantile(quoted[:: len(quoted) // 5000 | 1], [0.02, 0.5, 0.98])
    if stated == "bp" and high > 25:
        return stated
    if middle > 50 or stated == "bp":
        raise doubt(place, "yields", middle, ("bp", "percent"))
    if high > 0.6 or low < -0.03:
        return "percent"
    moves = np.abs(np.diff(values, axis=0))
    moves = moves[moves > 0]
    years = np.array(tenor_years(yields.columns))[~np.isnan(values).all(axis=0)]
    fine = _is_fine(quoted)
    # In percent, these would hug zero from two years to ten, or be quoted finely and yet barely move.
    hugs_zero = years.min() <= 2 and years.max() >= 10 and high < 0.2
    still = len(moves) >= 10 and np.median(moves) < 0.0012
    if fine and (hugs_zero or still):
        if stated == "percent":
            raise doubt(place, "yields", quoted[-1])
        return "decimal"
    # In decimals, these would move 50 bp a day, or run from a few percent to over 25 along one curve.
    lively = len(moves) >= 20 and np.median(moves) > 0.005 and spacing_of(yields.index) == "daily"
    steep = high > 0.25 and (np.fmax.reduce(values, axis=1) > 3 * np.fmin.reduce(values, axis=1)).mean() > 0.5
    if not hugs_zero and (lively or steep or stated == "percent" or (published and not fine)):
        return "percent"
    if stated == "decimal":
        return stated
    raise doubt(place, "yields", quoted[-1])


def refuse_look_alike(yields: pd.DataFrame, place: str) -> None:
    """Refuse date x tenor figures that behave like discount factors or like changes."""
    years = np.array(tenor_years(yields.columns))
    last = yields.to_numpy()[-250:, np.argsort(years)]
    last, years = last[:, ~np.isnan(last).any(axis=0)], np.sort(years)[~np.isnan(last).any(axis=0)]
    if len(years) > 2 and (last > 0).all() and (last < 1.1).all() and (np.diff(last) < 0).mean() > 0.95:
        implied = -np.log(last) / years
        if (np.ptp(implied, axis=1) < 0.06).all() and (last[:, 0] > 0.8).all():
            raise InputError(
                f"{place}: the values start near 1 and fall with maturity, like discount factors. Convert "
                "them "
                "to zero rates, or give unit= if they are yields."
            )
    whole = yields.to_numpy()[-250:]
    whole = whole[:, np.isfinite(whole).sum(axis=0) >= 30]
    if whole.size and 0.25 < np.mean(whole[np.isfinite(whole)] < 0) < 0.75 and not _persistent(whole, 0.7):
        raise InputError(
            f"{place}: the values jump about zero from one date to the next, like changes or returns. "
            "Give the levels of the yields, or give unit= if they are."
        )


def refuse_mixed_tenors(yields: pd.DataFrame, place: str) -> None:
    """Refuse a tenor of two years or more that is a hundredth of its neighbours."""
    years = np.array(tenor_years(yields.columns))
    order = np.argsort(years)[np.sort(years) >= 2]
    values = yields.to_numpy()[-250:, order]
    small, large = np.fmin(values[:, :-1], values[:, 1:]), np.fmax(values[:, :-1], values[:, 1:])
    both = ~np.isnan(values[:, :-1] + values[:, 1:])
    apart = both & (large > 50 * small) & (large < 200 * small) & (large > 1)
    if (mixed := apart.sum(axis=0) > 0.9 * both.sum(axis=0)).any():
        first, second = yields.columns[order[np.argmax(mixed) :][:2]]
        raise InputError(
            f"{place}: {first} and {second} are about 100 times apart. Put all tenors in one unit."
        )


def refuse_change_of_unit(yields: pd.DataFrame, place: str) -> None:
    """Refuse date x tenor yields that step to 100 times or a hundredth of their level, and stay there.

    One or two such dates are bad ticks, which are for the quality checks to find.
    """
    values = np.abs(yields.to_numpy())
    small, large = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
    steps = (large > 60 * small) & (large < 160 * small)
    for row in np.flatnonzero(steps[2:-2].any(axis=1)) + 2:
        # Near zero, one tenor can truly move so; a whole curve cannot.
        whole = steps[row].sum() == np.isfinite(small[row]).sum() > 2
        stepped = steps[row] & (whole | (large[row] > 0.6) & (np.array(tenor_years(yields.columns)) >= 1))
        before, after = values[row - 2 : row + 1], values[row + 1 : row + 4]
        lasting = (before.min(0) > 30 * after.max(0)) | (after.min(0) > 30 * before.max(0))
        if (stepped & lasting).any():
            at = int(np.argmax(stepped & lasting))
            raise InputError(
                f"{place}: {yields.columns[at]} goes from {yields.iat[row, at]:g}% to "
                f"{yields.iat[row + 1, at]:g}% on {yields.index[row + 1]:%Y-%m-%d} and stays there, so the "
                "unit changes partway. Put all dates in one unit, or each stretch in a file of its own."
            )


def return_unit(returns: pd.DataFrame, stated: str, place: str) -> str:
    """The unit of date x asset returns. A loss of more than 100% can only be in percent."""
    values = returns.to_numpy()[-2000:, :500]
    found = values[np.isfinite(values) & (values != 0)]
    if not len(found):
        return "decimal"
    drifting = len(values) >= 10 and _persistent(values, 0.15)
    if drifting or (len(found) >= 10 and found.min() > 0 and np.median(found) > 0.8):
        raise InputError(
            f"{place}: the values change little from date to date, like prices or rates rather than returns. "
            "Use read_prices, or give unit= if they are returns."
        )
    typical = np.median(np.abs(found)) * np.sqrt(PERIODS_PER_YEAR[spacing_of(returns.index)])
    if np.mean(found < -1) > 0.002 or typical > 2.5:
        return "percent"
    if typical < 0.6 and stated != "percent":
        return "decimal"
    if stated in ("percent", "decimal") and typical >= 0.6:
        return stated
    raise doubt(place, "returns", found[-1])


def level_unit(levels: pd.Series, usual: str, place: str) -> str:
    """The unit of a spread, volatility or fixing that states none: `usual`, unless it is too small."""
    values = levels.dropna().to_numpy()
    highest = np.abs(values).max(initial=0)
    if usual == "bp" and 0 < highest < 10:
        raise doubt(place, f"figures of {levels.name}", values[-1], ("bp", *_USUAL), "written_in")
    if usual == "percent" and 0 < highest < 0.2 and _is_fine(values) and values.min() > -0.03:
        raise doubt(place, f"figures of {levels.name}", values[-1], option="written_in")
    return usual


def _is_fine(values: Floats) -> bool:
    """Whether figures have more than three decimals, as rates in percent seldom do."""
    return bool(np.mean(np.abs(values * 1000 - np.rint(values * 1000)) > 1e-4) > 0.3)


def _persistent(values: Floats, share: float) -> bool:
    """Whether steps are small beside the spread of the values, as with levels and unlike changes."""
    steps = np.abs(np.diff(values, axis=0))
    steps, sizes = steps[np.isfinite(steps)], np.abs(values[np.isfinite(values)])
    return not len(steps) or bool(steps.mean() < share * sizes.mean())

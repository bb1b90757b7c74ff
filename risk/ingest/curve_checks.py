"""Checks on a curve's figures: that they are yields, stand under the right tenors, and share one unit."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError
from risk.ingest.units import PERCENT_PER, is_persistent
from risk.market.tenors import tenor_years
from risk.tables import Panel


def refuse_look_alike(yields: pd.DataFrame, place: str) -> None:
    """Refuse date x tenor figures that behave like discount factors or like changes."""
    years = np.array(tenor_years(yields.columns))
    last = yields.to_numpy()[-250:, np.argsort(years)]
    complete = ~np.isnan(last).any(axis=0)
    last, years = last[:, complete], np.sort(years)[complete]
    if len(years) > 2 and (last > 0).all() and (last < 1.1).all() and (np.diff(last) < 0).mean() > 0.95:
        implied = -np.log(last) / years
        if (np.ptp(implied, axis=1) < 0.06).all() and (last[:, 0] > 0.8).all():
            raise InputError(
                f"{place}: the values start near 1 and fall with maturity, like discount factors. Convert "
                "them to zero rates.",
                "unit",
                list(PERCENT_PER),
                purpose="If they are yields",
            )
    whole = yields.to_numpy()[-250:]
    whole = whole[:, np.isfinite(whole).sum(axis=0) >= 30]
    if whole.size and 0.25 < np.mean(whole[np.isfinite(whole)] < 0) < 0.75 and not is_persistent(whole, 0.7):
        raise InputError(
            f"{place}: the values jump about zero from one date to the next, like changes or returns. "
            "Give the levels of the yields.",
            "unit",
            list(PERCENT_PER),
            purpose="If they are levels",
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


def refuse_shifted_rows(yields: pd.DataFrame, panel: Panel) -> None:
    """Refuse rows in which a missing tenor has no empty cell, so that the later yields moved one column left.

    `yields` has its columns in the file's order.
    """
    yields = yields.dropna(how="all")
    values, quoted = yields.to_numpy(), yields.notna().to_numpy()
    counts = quoted.sum(axis=1)
    packed = (quoted[:, :-1] >= quoted[:, 1:]).all(axis=1)
    for row in np.flatnonzero(np.diff(counts)):
        short, full = sorted((row, row + 1), key=counts.__getitem__)
        if packed[short] and (
            gaps := _skipped_tenors(values[short, : counts[short]], values[full, quoted[full]])
        ):
            runs = np.cumsum(np.diff(counts, prepend=0) != 0)
            days = yields.index[runs == runs[short]]
            lines = panel.table.lines[np.isin(panel.days, days.to_numpy().astype("datetime64[D]"))]
            lacking = " and ".join(yields.columns[quoted[full]][gaps])
            raise InputError(
                f"{panel.table.place}, lines {lines.min()} to {lines.max()} ({days[0]:%Y-%m-%d} to "
                f"{days[-1]:%Y-%m-%d}): the yields seem shifted left, under the wrong tenors. They match "
                f"those of {yields.index[full]:%Y-%m-%d} only if {lacking} is what they lack. Put an empty "
                "cell where a tenor has no yield, or remove these rows."
            )


def _skipped_tenors(short: Floats, full: Floats) -> list[int]:
    """The positions in the row `full` that the row `short` lacks, if its yields were shifted left; else none.

    Each way of matching `short` to some of `full` implies a day's move. A true move is smooth along the
    curve, while one between misplaced yields is as uneven as the curve's own steps. So the smoothest match is
    taken, if it is far smoother than reading the row as written.
    """
    straight = full[: len(short)] - short
    uneven = np.abs(np.diff(straight)).sum()
    if len(short) < 4 or uneven < 0.25 or comb(len(full), len(short)) > 5000:
        return []
    kept = np.array(list(combinations(range(len(full)), len(short))))
    moves = full[kept] - short
    roughness = np.abs(np.diff(moves)).sum(axis=1)
    best = int(roughness.argmin())
    shifted = (kept[best] != np.arange(len(short))).sum()
    plain = (
        shifted > 2 and uneven > 3 * roughness[best] and np.abs(straight).sum() > np.abs(moves[best]).sum()
    )
    return sorted(set(range(len(full))) - set(kept[best])) if plain else []


def is_fitted(yields: pd.DataFrame) -> bool:
    """Whether date x tenor yields, shortest first, move as a model's curve does, such as a Svensson fit.

    Each market quote has noise of its own, so the sizes of the moves' principal components level off. A
    fitted curve has five or six that matter and nothing after them but rounding. A curve made up from a
    few factors has no fifth.
    """
    recent = yields.tail(750).dropna(how="all")
    recent = recent.loc[:, recent.notna().mean() > 0.8].dropna()
    tick = next((10.0**-n for n in range(2, 7) if np.allclose(recent, recent.round(n), 0, 1e-9)), 0)
    # Bills move by themselves and would pass for a fifth component. They are used only to make up seven
    # tenors, and only where the figures are finer than any market's quotes.
    long = (np.array(tenor_years(recent.columns)) >= 1).sum()
    moves = np.diff(
        recent.to_numpy()[:, recent.shape[1] - long if long >= 7 or tick >= 1e-3 else -7 :], axis=0
    )
    moves = moves[:, moves.any(axis=0)]
    count, tenors = moves.shape
    if tenors < 7 or count < 20:
        return False
    variances = np.linalg.svd(moves, compute_uv=False) ** 2 / count
    rounding = tick**2 / 6  # the variance of the difference of two rounding errors
    rest = variances[6:].sum() * count / (count - 6) / (tenors - 6)
    # Few tenors or dates cannot show that the rest is no more than rounding.
    noise = max(rest - rounding, 0) + 2 * rounding * np.sqrt(2 / (count - 6) / (tenors - 6))
    # Noise alone gives components up to the Marchenko-Pastur edge, which is taken off the fifth.
    fifth = variances[4] - rest * (1 + np.sqrt(tenors / count)) ** 2
    return bool(fifth > 16 * noise and fifth > 2.5e-5 * variances[0])

"""Turns a user's weight and sector limits into the region that the optimisers search."""

import math

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.errors import InputError, listing
from risk.core.qp import NoSolution, Region
from risk.portfolios.optimisers import INFEASIBLE
from risk.portfolios.panel import ReturnPanel, by_label


def region_of(
    panel: ReturnPanel,
    long_only: bool,
    min_weight: object,
    max_weight: object,
    sectors: pd.Series | None,
    min_sector: object,
    max_sector: object,
) -> Region:
    """The fully invested portfolios within the limits. The first row says that weights sum to one."""
    if not isinstance(long_only, bool | np.bool_):
        raise InputError(f"long_only is {long_only!r}. Give True or False.")
    lower, upper = _bounds("weight", min_weight, max_weight, panel.universe, long_only)
    kept = panel.universe.isin(panel.assets)
    if not np.isscalar(min_weight) and len(needed := panel.universe[~kept & (lower > 0)]):
        raise NoSolution(
            f"min_weight asks for {listing(needed)}, but left out are {panel.provenance.left_out}. "
            "Remove that limit, or give a longer history."
        )
    lower, upper = lower[kept], upper[kept]
    if upper.sum() < 1 - 1e-9 or lower.sum() > 1 + 1e-9:
        is_cap = upper.sum() < 1
        which, total = ("largest", upper.sum()) if is_cap else ("smallest", lower.sum())
        raise NoSolution(
            f"The {which} weight allowed adds up to {total:.1%} over {len(lower):,} assets, and weights sum "
            "to 100%.",
            "max_weight" if is_cap else "min_weight",
            [(math.ceil if is_cap else math.floor)(1000 / len(lower)) / 1000],
            purpose="To loosen it just enough",
        )
    rows, least, most = np.ones((1, len(lower))), np.ones(1), np.ones(1)
    if min_sector is None and max_sector is None:
        return Region(lower, upper, rows, least, most, INFEASIBLE)
    if sectors is None:
        raise InputError("Sector limits need each asset's sector.", "sectors", purpose="To give them")
    names = pd.Index(sectors.unique())
    floors, caps = _bounds("sector", min_sector, max_sector, names, long_only)
    members = sectors[kept].to_numpy() == names.to_numpy()[:, None]
    floors = np.where(long_only & (floors == 0), -np.inf, floors)
    upper = np.where((lower == 0) & members[caps == 0].any(axis=0), 0.0, upper) if long_only else upper
    return Region(lower, upper, rows, least, most, INFEASIBLE).limited(members, floors, caps)


def _bounds(
    kind: str, least: object, most: object, labels: pd.Index, long_only: bool
) -> tuple[Floats, Floats]:
    floor = 0.0 if long_only else -np.inf
    lower, upper = (
        np.full(len(labels), default) if given is None else by_label(f"{side}_{kind}", given, labels, default)
        for side, given, default in (("min", least, floor), ("max", most, np.inf))
    )
    # A cap limits the size of a holding, so it also limits a short that has no floor of its own.
    lower = np.where(np.isinf(lower) & (upper >= 0), -upper, lower)
    if (lower < floor).any():
        cause = f"min_{kind} is negative, but the portfolio is long only."
        raise InputError(cause, "long_only", [False], purpose="To allow short sales")
    for name, bound in ((f"min_{kind}", lower), (f"max_{kind}", upper)):
        if (largest := np.abs(bound[np.isfinite(bound)]).max(initial=0)) > (1 if long_only else 4):
            raise InputError(f"{name} is {largest:g}, which means {largest:.0%}. Write 0.05 for 5%.")
    if (lower > upper).any():
        raise InputError(f"max_{kind} is below the least for {listing(labels[lower > upper])}. Raise it.")
    return lower, upper

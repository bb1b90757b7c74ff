"""What the neutral methods set to zero: factor exposures, key rates or DV01."""

from collections.abc import Callable

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.errors import listing
from risk.factors.shapes import SHAPES
from risk.hedging.exposures import Exposures
from risk.hedging.problem import Neutrality
from risk.market.snapshot import curve_label

Directions = dict[str, Floats]
"""Moves of every driver, by name."""


def tents(years: Floats, keys: Floats) -> Floats:
    """Key x year: each maturity's share that falls to each key, by straight lines and flat at the ends."""
    return np.array([np.interp(years, keys, row) for row in np.eye(len(keys))])


def neutrality(exposures: Exposures) -> tuple[Callable[[Ints], Neutrality] | None, list[str]]:
    """The method's conditions as a function of the chosen candidates, and notes on curves that they miss."""
    method, keep = exposures.request.method, exposures.request.keep
    neutral = method in ("factor-neutral", "key-rate", "dv01")
    if not neutral and not keep:
        return None, []
    reach, notes = _reach(exposures)
    curves, several = exposures.market.snapshot().curves, len(exposures.market.curves) > 1

    def conditions(directions: Directions, chosen: Ints) -> Neutrality:
        moves = np.array(list(directions.values())).reshape(len(directions), len(exposures.drivers))
        gap = exposures.gap
        return Neutrality(
            list(directions), moves @ exposures.unit[chosen].T, moves @ gap, np.abs(moves) @ np.abs(gap)
        )

    def key_rates(chosen: Ints) -> Neutrality:
        directions = {}
        for name, spread in reach.items():
            risks = np.abs(exposures.unit[np.ix_(chosen, exposures.curves[name])])
            keys = np.unique(risks[risks.any(axis=1)].argmax(axis=1))
            years, tenors = curves[name].years, curves[name].tenors
            for key, tent in zip(keys, tents(years, years[keys]), strict=True):
                directions[f"the {curve_label(name, tenors[key], several)} key rate"] = tent @ spread
            if not len(keys):
                directions[curve_label(name, "DV01", several)] = spread.sum(axis=0)
        return conditions(directions, chosen)

    if method == "key-rate":
        return key_rates, notes
    fixed: Directions = {}
    if method == "dv01":
        fixed = {curve_label(name, "DV01", several): spread.sum(axis=0) for name, spread in reach.items()}
    elif neutral:
        fixed = _factors(exposures, reach)
        if exposures.request.factors is None and len(fixed) < len(SHAPES) * len(reach):
            notes.append(
                f"The history shows only {listing(fixed) or 'no named factor'}; no other is neutral."
            )
    for place in exposures.factor_places(keep):
        name, move = exposures.basis.factors[place], exposures.basis.loadings.to_numpy()[:, place]
        if (exposures.unit @ move).any():
            fixed[name] = move
    return lambda chosen: conditions(fixed, chosen), notes if neutral else []


def _factors(exposures: Exposures, reach: dict[str, Floats]) -> Directions:
    basis, named = exposures.basis, exposures.request.factors
    places = range(len(basis.factors)) if named is None else exposures.factor_places(named)
    loadings = basis.loadings.to_numpy()
    return {
        basis.factors[place]: own @ spread
        for name, spread in reach.items()
        for place in places
        if (own := loadings[exposures.curves[name], place]).any()
    }


def _reach(exposures: Exposures) -> tuple[dict[str, Floats], list[str]]:
    """For each curve with an instrument, tenor x driver: how its moves carry to the curves it hedges.

    A curve without one is taken to move with the first that has one in the same currency.
    """
    curves, reach, notes = exposures.market.snapshot().curves, {}, []
    for name, columns in exposures.curves.items():
        if exposures.unit[:, columns].any():
            reach[name] = 1.0 * (columns[:, None] == np.arange(len(exposures.drivers)))
    for name, columns in exposures.curves.items():
        if name not in reach and exposures.gap[columns].any():
            curve = curves[name]
            kin = (curve.currency, curve.kind == "real")
            proxy = next((n for n in reach if (curves[n].currency, curves[n].kind == "real") == kin), None)
            if proxy is None:
                notes.append(f"Curve {name} has no instrument, so it is not made neutral.")
            else:
                reach[proxy][:, columns] = tents(curve.years, curves[proxy].years)
                notes.append(f"Curve {name} has no instrument; its exposure is offset on {proxy}.")
    return reach, notes

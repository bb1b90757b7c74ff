"""What the neutral methods set to zero: factor exposures, key rates or DV01."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.factors.shapes import SHAPES
from risk.hedging.exposures import Exposures
from risk.hedging.problem import Neutrality
from risk.market.risk_factors import RiskFactor

# An instrument hedges a curve only if its gross DV01 there is over this share of that on its main curve.
# So a Euribor swap does not count as a hedge of the curve that discounts it.
_MATERIAL = 0.2


def key_rate_weights(years: Floats, keys: Floats) -> Floats:
    """Key x year: the share of each maturity that falls to each key maturity.

    A maturity is split linearly between the keys on either side. Beyond the ends it all goes to the nearest.
    """
    return np.array([np.interp(years, keys, row) for row in np.eye(len(keys))])


def neutrality(
    exposures: Exposures, matching: pd.DataFrame | None = None
) -> tuple[Callable[[Ints], Neutrality] | None, list[str]]:
    """The conditions that a hedge must meet exactly, and notes on curves that have no instrument.

    The conditions come as a function of the chosen candidates, since key-rate matching takes its keys from
    them. They are None if there are none. Each row of `matching` is a further move of the drivers to which
    the book less its target must have no exposure.
    """
    request, curves = exposures.request, exposures.market.snapshot().curves
    neutral = request.method in ("factor-neutral", "key-rate", "dv01")
    if not neutral and not request.keep and matching is None:
        return None, []
    gross = {
        name: np.abs(exposures.unit[:, columns]).sum(axis=1) for name, columns in exposures.curves.items()
    }
    largest = np.max(list(gross.values()), axis=0, initial=0)
    hedges_curve = {name: risk > _MATERIAL * largest for name, risk in gross.items()}
    tenor_moves, notes = _tenor_moves(exposures, hedges_curve)
    further = {}
    if matching is not None:
        matching = matching.reindex(columns=exposures.drivers, fill_value=0.0)
        further = dict(zip(matching.index, matching.to_numpy(), strict=True))
    several = len(exposures.market.curves) > 1

    def label(curve: str, part: str) -> str:
        return RiskFactor.of_column(curve, part, several).label

    def conditions(directions: dict[str, Floats], chosen: Ints) -> Neutrality:
        """No exposure to any of the `directions`, which are moves of every driver, by name."""
        directions = directions | further
        moves = np.array(list(directions.values())).reshape(len(directions), len(exposures.drivers))
        rows, gap = moves @ exposures.unit[chosen].T, exposures.gap
        return Neutrality(list(directions), rows, moves @ gap, np.abs(moves) @ np.abs(gap))

    def key_rates(chosen: Ints) -> Neutrality:
        directions = {}
        for name, moves in tenor_moves.items():
            risks = np.abs(exposures.unit[np.ix_(chosen[hedges_curve[name][chosen]], exposures.curves[name])])
            keys, years = np.unique(risks.argmax(axis=1)), curves[name].years
            for key, weights in zip(keys, key_rate_weights(years, years[keys]), strict=True):
                directions[f"the {label(name, curves[name].tenors[key])} key rate"] = weights @ moves
            if not len(keys):
                directions[label(name, "DV01")] = moves.sum(axis=0)
        return conditions(directions, chosen)

    if request.method == "key-rate":
        return key_rates, notes
    fixed = {}
    if request.method == "dv01":
        fixed = {label(name, "DV01"): moves.sum(axis=0) for name, moves in tenor_moves.items()}
    elif neutral:
        fixed = _factor_moves(exposures, request.factors or exposures.basis.factors, tenor_moves)
        if request.factors is None and len(fixed) < len(SHAPES) * len(tenor_moves):
            notes.append(
                f"The history shows only {listing(fixed) or 'no named factor'}; no other is neutral."
            )
    if request.keep:
        kept = _factor_moves(exposures, request.keep, tenor_moves)
        fixed |= {name: exposures.basis.loadings[name].to_numpy() for name in kept}
    return lambda chosen: conditions(fixed, chosen), notes if neutral else []


def _factor_moves(
    exposures: Exposures, names: list[str], tenor_moves: dict[str, Floats]
) -> dict[str, Floats]:
    """By factor: the move of every driver for 1 bp of its score. Only curves with an instrument count."""
    basis, places = exposures.basis, exposures.factor_places(names)
    loadings = basis.loadings.to_numpy()
    return {
        basis.factors[place]: own @ moves
        for name, moves in tenor_moves.items()
        for place in places
        if (own := loadings[exposures.curves[name], place]).any()
    }


def _tenor_moves(exposures: Exposures, hedges_curve: dict[str, Mask]) -> tuple[dict[str, Floats], list[str]]:
    """For each curve with an instrument, tenor x driver: the move of every driver when a tenor rises 1 bp.

    A curve without an instrument is taken to move with the first curve of the same currency and kind that has
    one. That is how swaps come to hedge bonds.
    """
    curves, moves, notes = exposures.market.snapshot().curves, {}, []
    family = {name: (curve.currency, curve.kind.replace("swap", "nominal")) for name, curve in curves.items()}
    for name, columns in exposures.curves.items():
        if hedges_curve[name].any():
            moves[name] = np.equal.outer(columns, range(len(exposures.drivers))).astype(float)
    for name, columns in exposures.curves.items():
        if name not in moves and exposures.gap[columns].any():
            proxy = next((other for other in moves if family[other] == family[name]), None)
            if proxy is None:
                notes.append(f"Curve {name} has no instrument, so it is not made neutral.")
            else:
                moves[proxy][:, columns] = key_rate_weights(curves[name].years, curves[proxy].years)
                notes.append(f"Curve {name} has no instrument; its exposure is offset on {proxy}.")
    return moves, notes

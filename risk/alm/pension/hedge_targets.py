"""The default instruments of a liability hedge, and its target ratios as an exposure to each driver."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import BalanceSheet
from risk.alm.pension.moves import INFLATION, RATES, Exposure
from risk.core.errors import InputError
from risk.hedging.candidates import par_terms, unit_book
from risk.hedging.neutrality import key_rate_weights
from risk.hedging.problem import IllPosed
from risk.market.curve import Curve
from risk.pricing import Book, BookPricer


def default_instruments(exposures: list[Exposure], *, as_bonds: bool) -> Book:
    """A par swap, or a par bond, for each risk at each of its tenors."""
    rows: dict[str, dict[str, Any]] = {}
    for each in exposures:
        curve = _traded_curve(each, as_bonds)
        for tenor in each.tenors:
            terms = par_terms(each.market, curve.name, tenor, as_swap=not as_bonds and each.risk == RATES)
            if each.risk == INFLATION and not as_bonds:
                terms = {name: terms[name] for name in ("notional", "maturity", "currency", "curve")}
                terms["type"] = "inflation_swap"
            elif terms["type"] == "swap" and as_bonds:
                terms = {**terms, "type": "bond"}
            rows[f"{curve.name} {tenor} {terms['type'].replace('_', ' ')}"] = terms
    return unit_book(rows)


def _traded_curve(exposure: Exposure, as_bonds: bool) -> Curve:
    """The curve of the default instruments. It should reach the longest tenor, and be of their own kind."""
    if exposure.risk == RATES:
        kinds = ["nominal", "swap"] if as_bonds else ["swap", "nominal"]
    else:
        kinds = ["real"] if as_bonds else ["inflation", "real"]
    suited = [curve for curve in exposure.curves if curve.kind in kinds]
    if not suited and exposure.main.kind == "real":  # with real yields alone, linkers hedge both risks
        return exposure.main
    if not suited:
        raise InputError(
            f"The market has no {kinds[0]} curve in {exposure.currency} on which to price the hedge.",
            "instruments",
            ["swaps"],
            purpose="To hedge with swaps instead",
        )
    longest = exposure.main.years[exposure.keys[-1]]

    def rank(curve: Curve) -> tuple[bool, bool, int, bool]:
        return (
            curve.years[-1] < longest,
            curve.is_projection,
            kinds.index(curve.kind),
            curve is not exposure.main,
        )

    return min(suited, key=rank)


def target_exposure(
    sheet: BalanceSheet,
    exposures: list[Exposure],
    instruments: BookPricer,
    wanted: Mapping[str, float | None],
    moves: pd.DataFrame,
) -> dict[str, float]:
    """The whole fund's P&L per +1 bp of each driver, once it is hedged at the `wanted` ratios.

    A ratio of None is to stay as it is. `moves` is (risk, tenor or currency) x driver: the ratios must be
    exact for each of those moves. Drivers outside the liabilities' curves keep their exposure, so that no
    trade is aimed at them.
    """
    market, drivers = sheet.pricer.market, list(dict.fromkeys([*sheet.pricer.drivers, *instruments.drivers]))
    assets, owed = (side for _, side in sheet.delta.reindex(drivers, fill_value=0.0).items())
    aims = {risk: assets if ratio is None else ratio * owed for risk, ratio in wanted.items()}
    target = assets.copy()
    for each in exposures:  # inflation comes last, and so sets the real curves
        for curve in each.curves:
            if (labels := market.curve_drivers(curve.name))[0] in target:
                target[labels] = aims[each.risk][labels]

    # Real yields carry both risks, and have just been set for inflation. If the target for rates differs,
    # the rest of it goes on a nominal curve.
    for each in (each for each in exposures if each.risk == RATES):
        held = [curve for curve in each.curves if market.curve_drivers(curve.name)[0] in target]
        nominal = next((curve for curve in (each.main, *held) if curve.kind != "real"), None)
        if nominal is None:
            continue
        for real in (curve for curve in held if curve.kind == "real"):
            lacking = (aims[RATES] - target)[market.curve_drivers(real.name)].to_numpy()
            target[market.curve_drivers(nominal.name)] += (
                key_rate_weights(real.years, nominal.years) @ lacking
            )

    # That is exact in total, but by tenor only if the curves share their tenors. So add the smallest
    # correction that makes every condition exact.
    rows = moves.reindex(columns=drivers, fill_value=0.0).to_numpy()
    exact = np.array([row @ aims[risk] for row, (risk, _) in zip(rows, moves.index, strict=True)])
    target += np.linalg.lstsq(rows, exact - rows @ target)[0]
    if np.abs(rows @ target - exact).max() > 1e-6 * owed.abs().sum():
        raise IllPosed(
            "The target is out of reach: the fund and the instruments are on real yields alone, so they have "
            "one hedge ratio for rates and inflation. Ask for the same, or add a nominal swap or bond."
        )
    return dict(target - owed)

"""A ranked screen of spreads neutral to shift, and of butterflies neutral to shift and twist."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.hedge import RelativeValueConfig
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError, check_choice, check_float, check_int, listing
from risk.core.limits import SizeLimit
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.carry import after_horizon, carry_and_roll
from risk.factors.shapes import SHAPES
from risk.hedging.candidates import par_terms, unit_book
from risk.hedging.neutrality import key_rate_weights
from risk.hedging.relative_value.reversion import STATIONARY_AT, Reversion
from risk.hedging.relative_value.tenors import Curves, YieldWindow, band_chart, latest_window
from risk.hedging.rounding import default_lot, nearest_lots
from risk.hedging.tickets import tickets, with_fixed_terms
from risk.market.tenors import parse_tenor, tenor_years
from risk.pricing import Book, BookPricer, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LEGS = {"spread": 2, "butterfly": 3}
_MOST_GROSS = 4.0  # the most DV01 in all the legs together, for 1 in the main leg
_TENORS = SizeLimit(50, "tenors", "Name some tenors.")


@dataclass(frozen=True, repr=False, eq=False)
class CurveTrades(Result):
    """Trades from best to worst. Each is turned so that it gains if its level goes back to the mean.

    A trade's main leg is a spread's longer tenor or a butterfly's belly, and figures in bp are P&L over that
    leg's DV01.

    Attributes
    ----------
    trades : DataFrame by trade
        Its level, z-score and half-life; its expected reversion, carry, roll and risk in bp; and its score.
    weights : DataFrame, trade x tenor
        Each leg's DV01 for 1 in the main leg, positive to buy or receive.
    levels : DataFrame, date x trade
        The main leg's yield less the weighted others in bp, at today's weights.
    units : BookPricer
        A size of one of each tenor's par instrument.
    horizon : int
        In business days.
    provenance : Provenance
        The date, sources and notes.
    """

    trades: pd.DataFrame
    weights: pd.DataFrame
    levels: pd.DataFrame
    units: BookPricer
    horizon: int
    provenance: Provenance

    def summary(self) -> pd.DataFrame:
        """`trades`, less the columns that others imply."""
        return self.trades.drop(columns=["kind", "stationary", "deviation"])

    def tickets(self, trade: str | int = 0, dv01: float = 10_000, lot: float | None = None) -> Book:
        """Write a trade as a book.

        Parameters
        ----------
        trade : str or int
            Its name, such as "2Y-5Y-10Y", or its place in the ranking.
        dv01 : float
            Of the main leg, in the reporting currency. A negative one takes the other side.
        lot : float, optional
            As in `hedge`.

        Returns
        -------
        Book
            A ticket for each leg.
        """
        name = self._name(trade)
        sizes = (
            self.weights.loc[name].to_numpy() * check_float("dv01", dv01) / self.units.loss_per_unit("rates")
        )
        lots = default_lot(np.abs(sizes).max()) if lot is None else abs(check_float("lot", lot))
        return tickets(self.units, nearest_lots(sizes, lots), f"{name} leg")

    def _name(self, trade: str | int) -> str:
        names = self.trades.index
        if isinstance(trade, str):
            return check_choice("trade", trade.upper(), names)
        return names[check_int("trade", trade, 0, len(names) - 1)]

    def plot(self) -> "Figure":
        """The expected gain of the best trades, by source."""
        best = self.trades[["reversion", "carry", "roll"]].iloc[:12]
        title = f"Expected gain over {self.horizon} business days"
        return bars(best, title, "bp of the main leg", self.provenance, horizontal=True, stacked=True)

    def plot_history(self, trade: str | int = 0) -> "Figure":
        """Chart one trade's level through the window.

        Parameters
        ----------
        trade : str or int
            Its name, or its place in the ranking.

        Returns
        -------
        Figure
            The level in bp, with its mean and two standard deviations either side.
        """
        name = self._name(trade)
        return band_chart(self.levels[name], f"{name} {self.trades.loc[name, 'kind']}", self.provenance)


@RelativeValueConfig.document
def curve_trades(
    curves: Curves,
    curve: str | None = None,
    *,
    kind: str | None = None,
    tenors: Sequence[str] | None = None,
    window: int = RelativeValueConfig.window,
    horizon: int = RelativeValueConfig.horizon,
    top: int = RelativeValueConfig.top,
) -> CurveTrades:
    """Factor-neutral spreads and butterflies in par instruments, ranked by expected gain over risk.

    Parameters
    ----------
    curves : Market, CurveHistory or dict of them
        No data after a market's `as_of` is used.
    curve : str, optional
        By default the market's first.
    kind : {"spread", "butterfly"}, optional
        By default both.
    tenors : list of str, optional
        The possible legs. By default every tenor from one year out.
    {window}
    {horizon}
    {top}

    Returns
    -------
    CurveTrades
        The trades from best to worst, with figures in bp of the main leg, before trading costs.

    Raises
    ------
    InputError
        If the history is too short, or the tenors make no neutral trade that moves.
    """
    config = RelativeValueConfig(window, horizon=horizon, top=top)
    latest, horizon = latest_window(curves, curve, config.window), config.horizon
    legs, market = _legs(latest, tenors), latest.market
    par = unit_book({leg: par_terms(market, latest.curve, leg) for leg in legs})
    units = with_fixed_terms(pricer_for(par, market))
    # Each leg's key rates are scaled to a DV01 of 1, so that weights are DV01s and P&L is in bp.
    own = next(placed for placed in units.curves if placed.curve.name == latest.curve)
    dv01, years = units.loss_per_unit("rates"), own.curve.years
    key_rates = units.delta_by_position()[:, own.rows] / -dv01[:, None]
    exposures = pd.DataFrame(key_rates @ latest.loadings.to_numpy(), legs, latest.loadings.columns)
    kinds = list(_LEGS) if kind is None else [check_choice("kind of trade", kind, _LEGS)]
    weights = np.vstack([_neutral_weights(exposures, _LEGS[name]) for name in kinds])
    # Key rates at tenors with too few quotes go to their neighbours, so that each trade has a full history.
    on_quoted = key_rates @ key_rate_weights(years, np.array(tenor_years(latest.yields.columns))).T
    levels = latest.yields.to_numpy() @ on_quoted.T @ weights.T
    moving = Reversion(levels).moving
    if not moving.any():
        raise InputError(
            f"Curve {latest.curve} has no factor-neutral {' or '.join(kinds)} on {listing(legs)} "
            "that moves. Give more tenors, or a longer history."
        )
    weights, reversion = weights[moving], Reversion(levels[:, moving])
    side = np.where(reversion.deviation < 0, -1.0, 1.0)  # buy the main leg if its yield is above the mean
    periods = horizon / latest.days_per_period
    weights = weights * side[:, None] + 0.0
    carry, roll = (weights @ (part / dv01) for part in _funded_carry(units, latest.curve, horizon))
    gain = np.abs(reversion.expected_move(periods))
    risk = np.maximum(reversion.volatility(periods), 1e-9)
    score = (gain + carry + roll) / risk
    kept = np.argsort(-score, kind="stable")[: config.top]
    p_values, chosen = reversion.p_values(kept), weights[kept]
    names = pd.Index(["-".join(np.array(legs)[row != 0]) for row in chosen], name="trade")
    table = {
        "kind": np.where(np.count_nonzero(chosen, axis=1) == 2, *_LEGS),
        "weights": [" ".join(f"{weight:+.2f}" for weight in row[row != 0]) for row in chosen],
        "level": reversion.series[-1, kept],
        "deviation": reversion.deviation[kept],
        "z_score": reversion.z_score[kept],
        "half_life": reversion.half_life[kept] * latest.days_per_period,
        "reversion": gain[kept],
        "carry": carry[kept],
        "roll": roll[kept],
        "risk": risk[kept],
        "score": score[kept],
        "p_value": p_values,
        "stationary": p_values < STATIONARY_AT,
    }
    note = f"Reversion, carry, roll and risk are in bp over {horizon} business days, before trading costs."
    return CurveTrades(
        pd.DataFrame(table, names),
        pd.DataFrame(chosen, names, pd.Index(legs, name="tenor")),
        pd.DataFrame(reversion.series[:, kept], latest.yields.index, names),
        units,
        horizon,
        latest.provenance.noting([note]),
    )


def _legs(latest: YieldWindow, tenors: Sequence[str] | None) -> list[str]:
    quoted = list(latest.yields.columns)
    if tenors is None:
        legs = [tenor for tenor in quoted if parse_tenor(tenor).years >= 1]
    elif not pd.api.types.is_list_like(tenors):
        raise InputError(f'tenors is {tenors!r}. Give a list such as ["2Y", "5Y", "10Y"].')
    else:
        wanted = [check_choice("tenor with steady quotes", str(parse_tenor(x)), quoted) for x in tenors]
        legs = [tenor for tenor in quoted if tenor in wanted]
    _TENORS.check(len(legs), f"Curve {latest.curve}")
    if len(legs) < 2:
        raise InputError(f"Curve {latest.curve} has {len(legs)} tenors to trade. Name two or more.")
    return legs


def _neutral_weights(exposures: pd.DataFrame, count: int) -> Floats:
    """Trade x leg: the DV01 weights of every trade with `count` legs that is neutral to `count` - 1 factors.

    The second leg is the main one and has a weight of 1. The others are sold to offset its factor exposures.
    A trade is left out if one of them would have to be bought, or if they would be very large.
    """
    factors = exposures.filter(SHAPES[: count - 1]).to_numpy()
    sets = np.array(list(combinations(range(len(factors)), count)), dtype=int).reshape(-1, count)
    if factors.shape[1] < count - 1:
        return np.zeros((0, len(factors)))
    sets = sets[np.abs(np.linalg.det(factors[np.delete(sets, 1, axis=1)])) > 1e-12]
    wings = np.delete(sets, 1, axis=1)
    sold = np.linalg.solve(factors[wings].mT, factors[sets[:, 1], :, None])[..., 0]
    weights, rows = np.zeros((len(sets), len(factors))), np.arange(len(sets))
    weights[rows, sets[:, 1]], weights[rows[:, None], wings] = 1, -sold
    return weights[(sold > 0).all(axis=1) & (1 + sold.sum(axis=1) <= _MOST_GROSS)]


def _funded_carry(units: BookPricer, curve: str, horizon: int) -> tuple[Floats, Floats]:
    """Carry, less the cost of borrowing each unit's value on its own curve, and roll-down."""
    aged = after_horizon(units, horizon)
    carry, roll = carry_and_roll(units, aged)
    growth = 1 / units.snapshot.curves[curve].discount(np.array([aged.snapshot.day]))
    return carry - units.values * (growth - 1), roll

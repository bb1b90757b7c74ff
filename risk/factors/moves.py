"""A curve's move between two dates, as shift, twist, curvature and residual."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.factors import FactorsConfig
from risk.config.var import LEAST_MOVES
from risk.core import theme
from risk.core.charts import bars
from risk.core.errors import InputError, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.factors.basis import WINDOW
from risk.factors.curve import CurveFactors, fit_panel
from risk.factors.panel import Curves, Day, curve_panel
from risk.market.moves.arithmetic import difference
from risk.market.moves.spacing import elapsed, follows, spacing_of
from risk.market.quality.questions import DoubtfulQuotes
from risk.market.risk_factors import RATES

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class MoveSplit(Result):
    """A curve's move between two dates, by part: shift, twist, curvature and residual.

    Attributes
    ----------
    provenance : Provenance
        The date, the source and the notes.
    start, end : date
        The two dates of the history that were compared.
    periods : int
        Periods of the history between them.
    move : Series
        By tenor, in bp.
    parts : DataFrame
        Tenor x part, in bp. It sums across to `move`.
    scores : Series
        By part, in bp. The residual's score is its length.
    sigmas : Series
        By part, in standard deviations over `periods`. The residual's is its length over the usual one.
    factors : CurveFactors or None
        The factors that the move was split on. If the history is too short or too still for any, the whole
        move is the residual and `sigmas` is empty.
    """

    provenance: Provenance
    start: date
    end: date
    periods: int
    move: pd.Series
    parts: pd.DataFrame
    scores: pd.Series
    sigmas: pd.Series
    factors: CurveFactors | None

    def summary(self) -> pd.DataFrame:
        """By part: its score, its size in standard deviations, and the tenor that it moved most."""
        tenors = self.parts.abs().idxmax()
        table = pd.DataFrame(
            {
                "score (bp)": self.scores,
                "standard deviations": self.sigmas,
                "largest move (bp)": [self.parts.loc[tenor, part] for part, tenor in tenors.items()],
                "at": tenors,
            }
        )
        return table.dropna(axis=1, how="all")

    def plot(self) -> "Figure":
        """The parts stacked at each tenor, with the whole move."""
        chart = bars(self.parts, f"Move from {self.start} to {self.end}", "bp", self.provenance, stacked=True)
        style = {"mode": "lines+markers", "line_color": theme.RED}
        return chart.add_scatter(x=theme.texts(self.move.index), y=self.move, name="whole move", **style)


def split_move(curves: Curves, start: date | str, end: Day = None, *, window: int = WINDOW) -> MoveSplit:
    """Split a curve's move between two dates into shift, twist, curvature and residual.

    The factors and their volatilities come from the moves up to `start`, so a move is judged by what was
    known before it. Standard deviations grow with the square root of the periods between the dates.

    Parameters
    ----------
    curves : CurveHistory, dict of them, or Market
        Several curves are fitted jointly.
    start : date or "YYYY-MM-DD"
        On a weekend or holiday, the curve before it is taken.
    end : date or "YYYY-MM-DD", optional
        By default the last date.
    window : int
        The number of moves that the factors are fitted to.

    Returns
    -------
    MoveSplit
        The parts in bp, on the tenors that both dates quote.

    Raises
    ------
    InputError
        If a date has no curve, `start` is not before `end`, or the dates share no tenor.
    """
    window = check_int("window", window, LEAST_MOVES)
    panel = curve_panel(curves)
    dates = panel.yields.index
    first, last = _row(dates, start, "start"), _row(dates, dates[-1] if end is None else end, "end")
    if first >= last:
        raise InputError(f"start is {start} and end is {dates[last]:%Y-%m-%d}. Give a start before the end.")
    move = difference(panel.levels.iloc[first], panel.levels.iloc[last], RATES).rename("move")
    if move.isna().all():
        raise InputError(
            f"No tenor is quoted on both {dates[first]:%Y-%m-%d} and {dates[last]:%Y-%m-%d}. Choose others."
        )
    panel, move = panel.select(move.notna().to_numpy()), move.dropna()
    # With too few moves before the start, the factors have to be fitted on later ones. A note says so.
    until = first if first >= LEAST_MOVES else min(last, window)
    periods = max(round(elapsed(dates)[first:last].sum()), 1)
    noun = "period" if periods == 1 else "periods"
    notes = [f"Move from {dates[first]:%Y-%m-%d}, over {periods:,} {panel.spacing} {noun}."]
    days = dates[first].date(), dates[last].date()
    fitted = panel.rows(slice(max(0, until - window), until + 1))
    try:
        factors = fit_panel(fitted, FactorsConfig())
    except DoubtfulQuotes:
        raise
    except InputError:
        notes.append("The history is too short or too still to have factors, so the move is not split.")
        whole = move.to_frame("residual").rename_axis(columns="part")
        length = pd.Series(np.linalg.norm(move), whole.columns, name="score")
        provenance = fitted.provenance.noting(notes)
        return MoveSplit(provenance, *days, periods, move, whole, length, length[:0].rename("sigma"), None)
    named = factors.named
    scores = factors.projection.loc[named] @ move
    parts = factors.loadings[named] * scores
    parts["residual"] = move - parts.sum(axis=1)
    scores["residual"] = np.linalg.norm(parts["residual"])
    variances = factors.variances[named]
    variances["residual"] = factors.variances.drop(named).sum()
    sigmas = scores / np.sqrt(variances.clip(lower=1e-12) * periods)
    seen = factors.scores.index
    basis = f"Factors from {len(seen):,} moves, {seen[0]:%Y-%m-%d} to {seen[-1]:%Y-%m-%d}"
    notes.append(basis + ("." if until == first else ", as there is too little history before the move."))
    return MoveSplit(
        factors.provenance.noting(notes),
        *days,
        periods,
        move,
        parts.rename_axis(columns="part"),
        scores.rename("score").rename_axis("part"),
        sigmas.rename("sigma").rename_axis("part"),
        factors,
    )


def _row(dates: pd.DatetimeIndex, day: object, name: str) -> int:
    """The last row on or before a date, which may be a weekend or holiday."""
    stamp = to_timestamp(day, name)
    row = int(dates.searchsorted(stamp, side="right")) - 1
    if row < 0 or not follows(pd.DatetimeIndex([dates[row], stamp]), spacing_of(dates))[0]:
        raise InputError(
            f"{name}: there is no curve on {stamp:%Y-%m-%d}. "
            f"The nearest date to use is {dates[max(row, 0)]:%Y-%m-%d}."
        )
    return row

"""A curve's yields, slopes and butterflies, with their changes and their ranges over a year."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.charts import bars, lines
from risk.core.errors import check_choice
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.history import CurveHistory

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PERIODS = ("1D", "1W", "1M", "3M", "YTD", "1Y")
_SLOPES = (
    ("3M", "2Y"),
    ("3M", "10Y"),
    ("2Y", "5Y"),
    ("2Y", "10Y"),
    ("5Y", "10Y"),
    ("5Y", "30Y"),
    ("10Y", "30Y"),
)
_BUTTERFLIES = (
    ("1Y", "2Y", "5Y"),
    ("2Y", "5Y", "10Y"),
    ("5Y", "7Y", "10Y"),
    ("2Y", "10Y", "30Y"),
    ("5Y", "10Y", "30Y"),
)
_LONGEST_CLOSURE = pd.Timedelta(days=5)  # a period's opening quote may be this much before its start


@dataclass(frozen=True, repr=False, eq=False)
class YieldBoard(Result):
    """Where a curve stands, and how it has moved.

    Each table has the `level`, its change in bp over each of `PERIODS`, its `low` and `high` over the last
    year, and its `percentile` among that year's closes, from 0 to 1. A change is NaN if there is no quote
    for the start of its period, and a range if the history is shorter than a year.

    Attributes
    ----------
    yields : DataFrame
        By tenor. Levels are in percent.
    slopes : DataFrame
        The longer yield less the shorter, in bp, such as "2s10s".
    butterflies : DataFrame
        Twice the middle yield less the two others, in bp, such as "2s5s10s".
    history : DataFrame
        Date x tenor, slope or butterfly, in those units.
    starts : Series
        By period, the date against which changes are measured. NaT if there is none.
    provenance : Provenance
        The date, the source and the notes.
    """

    yields: pd.DataFrame
    slopes: pd.DataFrame
    butterflies: pd.DataFrame
    history: pd.DataFrame
    starts: pd.Series
    provenance: Provenance
    _json_fields = ("yields", "slopes", "butterflies")

    def summary(self) -> pd.DataFrame:
        """The three tables as one."""
        return pd.concat([self.yields, self.slopes, self.butterflies])

    def plot(self, period: str = "1D") -> "Figure":
        """Draw each tenor's change.

        Parameters
        ----------
        period : {"1D", "1W", "1M", "3M", "YTD", "1Y"}
            Over which to measure it.

        Returns
        -------
        Figure
            In bp.
        """
        start = self.starts[check_choice("period", period, PERIODS)]
        title = f"No quotes to measure {period} from" if pd.isna(start) else f"Change since {start:%Y-%m-%d}"
        return bars(self.yields[period], title, "bp", self.provenance)

    def plot_history(self, name: str, years: int = 2) -> "Figure":
        """Draw one row through time.

        Parameters
        ----------
        name : str
            A tenor, a slope or a butterfly.
        years : int
            How far back to go.

        Returns
        -------
        Figure
            In percent for a tenor, and otherwise in bp.
        """
        series = self.history[check_choice("name", name, list(self.history))].dropna()
        recent = series.loc[series.index[-1] - pd.DateOffset(years=years) :]
        return lines(recent, name, "%" if name in self.yields.index else "bp", self.provenance)


def yield_board(curves: CurveHistory) -> YieldBoard:
    """Tabulate a curve's yields, slopes and butterflies on its last date.

    A period starts at the last close on or before the same day a week, a month or a year ago, and from the
    end of a month at the end of a month. The yields are the screened ones that every analysis uses.

    Parameters
    ----------
    curves : CurveHistory
        Use its `between` for an earlier date.

    Returns
    -------
    YieldBoard
        With the usual slopes and butterflies whose tenors are quoted. If none is, those of the shortest, the
        middle and the longest tenor.

    Examples
    --------
    >>> import risk
    >>> _, market = risk.sample()
    >>> list(yield_board(market.curves["USD"]).slopes.index[:4])
    ['3m2s', '3m10s', '2s5s', '2s10s']
    """
    yields = curves.screened()[0].dropna(how="all")
    yields = yields.loc[:, yields.iloc[-1].notna()]
    tenors = list(yields)
    ends = (tenors[0], tenors[len(tenors) // 2], tenors[-1])

    def combined(
        usual: tuple[tuple[str, ...], ...], other: tuple[str, ...], weights: list[int]
    ) -> pd.DataFrame:
        quoted = [legs for legs in usual if set(legs) <= set(tenors)]
        chosen = quoted or ([other] if len(set(other)) == len(other) else [])
        return pd.DataFrame(
            {_name(legs): 100 * yields[list(legs)] @ weights for legs in chosen}, yields.index
        )

    slopes, butterflies = combined(_SLOPES, ends[::2], [-1, 1]), combined(_BUTTERFLIES, ends, [-1, 2, -1])
    starts = _starts(pd.DatetimeIndex(yields.index))
    return YieldBoard(
        _table(yields, starts, 100).rename_axis("tenor"),
        _table(slopes, starts, 1).rename_axis("slope"),
        _table(butterflies, starts, 1).rename_axis("butterfly"),
        pd.concat([yields, slopes, butterflies], axis=1),
        starts,
        replace(curves.provenance, as_of=yields.index[-1].date()),
    )


def _name(legs: tuple[str, ...]) -> str:
    return "".join(leg.replace("Y", "s").lower() for leg in legs)


def _starts(dates: pd.DatetimeIndex) -> pd.Series:
    today = dates[-1]
    is_month_end = (today + pd.offsets.BDay()).month != today.month

    def months_ago(count: int) -> pd.Timestamp:
        then = today - pd.DateOffset(months=count)
        return then + pd.offsets.MonthEnd(0) if is_month_end else then

    day = pd.Timedelta(days=1)
    wanted = [
        today - day,
        today - 7 * day,
        months_ago(1),
        months_ago(3),
        today - today.day_of_year * day,
        months_ago(12),
    ]
    closes = dates.to_series().reindex(wanted, method="ffill", tolerance=_LONGEST_CLOSURE)
    return closes.set_axis(PERIODS)


def _table(levels: pd.DataFrame, starts: pd.Series, to_bp: float) -> pd.DataFrame:
    today, opened = levels.iloc[-1], starts["1Y"]
    changes = to_bp * (today - levels.reindex(starts).set_axis(PERIODS)).T
    year = levels.iloc[:0] if pd.isna(opened) else levels.loc[opened:]
    year = year.loc[:, year.iloc[:5].notna().any()]  # a tenor that began since has no year's range
    # Rounding keeps equal quotes equal once they have been subtracted.
    rank = year.round(8).rank(pct=True).iloc[-1] if len(year) else np.nan
    table = pd.concat([today.rename("level"), changes], axis=1)
    return table.assign(low=year.min(), high=year.max(), percentile=rank).astype(float)

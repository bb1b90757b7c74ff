"""Each tenor of a curve, rich or cheap against shift, twist and curvature."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.hedge import LEAST_DATES, RelativeValueConfig
from risk.core import theme
from risk.core.charts import bars, lines
from risk.core.errors import InputError, check_choice, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.basis import factor_basis
from risk.factors.shapes import SHAPES, fitted_tenors
from risk.hedging.relative_value.reversion import STATIONARY_AT, Reversion
from risk.hedging.request import find_name
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.market.moves.joint import carried_yields
from risk.market.moves.spacing import BUSINESS_DAYS, step_lengths
from risk.market.risk_factors import column_in
from risk.market.tenors import parse_tenor, tenor_years

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Curves = Market | CurveHistory | Mapping[str, CurveHistory]

CHEAP_AND_RICH = "Cheap (above) and rich (below)"
_LEAST_QUOTED = 0.9  # the share of the window on which a tenor must be quoted


@dataclass(frozen=True, eq=False)
class YieldWindow:
    """The recent history of one curve: `yields` in bp, date x tenor with no gaps, and factor `loadings`."""

    market: Market
    curve: str
    yields: pd.DataFrame
    loadings: pd.DataFrame
    provenance: Provenance

    @property
    def days_per_period(self) -> float:
        """Business days from one date to the next."""
        spacing = self.market.spacing
        return BUSINESS_DAYS[spacing] * float(np.nanmean(step_lengths(self.yields.index, spacing)))


def latest_window(curves: Curves, curve: str | None, window: int) -> YieldWindow:
    """The last `window` dates of a curve up to the market's date, at tenors quoted on 90% of them."""
    market = curves if isinstance(curves, Market) else Market(curves)
    names = list(market.snapshot().curves)
    name = names[0] if curve is None else find_name("curve", curve, names)
    tenors, drivers = list(market.snapshot().curves[name].tenors), market.curve_drivers(name)
    table = market.tables[name].loc[: pd.Timestamp(market.as_of)]
    history = table[tenors].iloc[-window:]
    market.screened.require_answers(drivers, history.index[0])
    steady = history.notna().mean() >= _LEAST_QUOTED
    yields = 100 * carried_yields(table).loc[history.index, history.columns[steady]].dropna()
    if (count := 0 if yields.empty else len(yields)) < LEAST_DATES:
        raise InputError(
            f"Curve {name} has {count} dates of steady quotes up to {market.as_of}, "
            f"and relative value needs {LEAST_DATES}. Load a longer history, or choose a later date."
        )
    loadings = factor_basis(market, drivers).loadings.set_axis(tenors)
    loadings.columns = [column_in(name, factor) for factor in loadings.columns]
    notes = [f"Curve {name}, {len(yields):,} dates from {yields.index[0]:%Y-%m-%d}."]
    if not steady.all():
        notes.append(f"Too few quotes to be scored: {listing(history.columns[~steady])}.")
    if absent := [shape for shape in SHAPES if shape not in loadings]:
        notes.append(f"The history does not show {listing(absent)}.")
    return YieldWindow(market, name, yields, loadings, market.provenance.noting(notes))


@dataclass(frozen=True, repr=False, eq=False)
class RichCheap(Result):
    """A positive residual is a yield above the model's, so the tenor is cheap.

    Attributes
    ----------
    tenors : DataFrame by tenor
        `yield` and `model` in percent, `residual` in bp, its `z_score` and `view`, `half_life` in business
        days, and the unit-root test's `p_value` and verdict, `stationary`.
    residuals : DataFrame, date x tenor
        In bp. Every row uses today's loadings and means, so only the last row is free of hindsight.
    provenance : Provenance
        The date, sources and notes.
    """

    tenors: pd.DataFrame
    residuals: pd.DataFrame
    provenance: Provenance

    def summary(self) -> pd.DataFrame:
        """`tenors`: yield and model in percent, residual in bp, and half-life in business days."""
        return self.tenors

    def plot(self) -> "Figure":
        """Today's residuals, against one standard deviation either way."""
        today, deviation = self.tenors["residual"], self.residuals.std()
        colours = {"residual": np.where(today > 0, theme.GAIN, theme.LOSS)}
        chart = bars(today, CHEAP_AND_RICH, "Yield less model (bp)", self.provenance, colours=colours)
        chart.update_traces(showlegend=False).update_layout(showlegend=True)
        band = pd.concat([deviation, -deviation])
        dashes = {"symbol": "line-ew", "size": 22, "line": {"width": 2, "color": theme.GREY}}
        chart.add_scatter(x=band.index, y=band, mode="markers", marker=dashes, name="one standard deviation")
        return chart

    def plot_history(self, tenor: str | None = None) -> "Figure":
        """Chart one tenor's residual through the window.

        Parameters
        ----------
        tenor : str, optional
            By default that with the furthest z-score.

        Returns
        -------
        Figure
            The residual in bp, with its mean and two standard deviations either side.
        """
        tenor = self.tenors["z_score"].abs().idxmax() if tenor is None else str(parse_tenor(tenor))
        check_choice("tenor", tenor, self.residuals.columns)
        return band_chart(self.residuals[tenor], f"{tenor} against the factor model", self.provenance)


def band_chart(series: pd.Series, title: str, provenance: Provenance) -> "Figure":
    """A series in bp, with its mean and two standard deviations either side."""
    chart = lines(series, title, "bp (lines: mean and 2 standard deviations)", provenance)
    for count in (-2, 0, 2):
        line = {"color": theme.GREY, "width": 1, "dash": "dot" if count else "solid"}
        chart.add_hline(series.mean() + count * series.std(), line=line)
    return chart


@RelativeValueConfig.document
def rich_cheap(
    curves: Curves,
    curve: str | None = None,
    *,
    window: int = RelativeValueConfig.window,
    factors: int = RelativeValueConfig.factors,
) -> RichCheap:
    """How far each yield lies from the factor model on the market's date, and whether such gaps have closed.

    Tenors under one year are not scored, since the factors are not fitted to them.

    Parameters
    ----------
    curves : Market, CurveHistory or dict of them
        No data after a market's `as_of` is used.
    curve : str, optional
        By default the market's first.
    {window}
    {factors}

    Returns
    -------
    RichCheap
        Each tenor's residual in bp, positive if it is cheap, with its z-score and half-life.

    Raises
    ------
    InputError
        If the curve has under 30 dates of steady quotes, or no more tenors than factors.

    Examples
    --------
    >>> import risk
    >>> list(rich_cheap(risk.sample()[1]).tenors)
    ['yield', 'model', 'residual', 'z_score', 'view', 'half_life', 'p_value', 'stationary']
    """
    config = RelativeValueConfig(window, factors)
    latest = latest_window(curves, curve, config.window)
    # Only the tenors that the factors were fitted on can be scored. A bill's loadings are regression slopes
    # of daily moves. Those are small, since a bill follows the policy rate in a steady drift and not day by
    # day with the curve. Over a year of hikes they would miss 100 bp or more, and call that cheapness.
    tenors = latest.loadings.index
    fitted = tenors[fitted_tenors(np.array(tenor_years(tenors)), np.zeros(len(tenors), dtype=int))]
    scored = latest.yields.columns.isin(fitted)
    yields = latest.yields.loc[:, scored]
    loadings = latest.loadings.loc[yields.columns].filter(SHAPES[: config.factors]).to_numpy()
    if not 0 < loadings.shape[1] < len(loadings):
        raise InputError(
            f"Curve {latest.curve} has {loadings.shape[1]} factors on {listing(yields.columns)}, so "
            "there is nothing to compare. Give a moving curve with more tenors, or ask for fewer factors."
        )
    centred = yields - yields.mean()
    residuals = centred - centred.to_numpy() @ np.linalg.pinv(loadings).T @ loadings.T
    reversion = Reversion(residuals.to_numpy())
    today, p_values = reversion.deviation, reversion.p_values(np.arange(len(loadings)))
    table = {
        "yield": yields.iloc[-1] / 100,
        "model": (yields.iloc[-1] - today) / 100,
        "residual": today,
        "z_score": reversion.z_score,
        "view": np.select([reversion.z_score > 1, reversion.z_score < -1], ["cheap", "rich"], "fair"),
        "half_life": reversion.half_life * latest.days_per_period,
        "p_value": p_values,
        "stationary": p_values < STATIONARY_AT,
    }
    short = listing(latest.yields.columns[~scored])
    notes = [f"Not scored, since the factors are fitted from one year out: {short}."] if short else []
    return RichCheap(pd.DataFrame(table), residuals, latest.provenance.noting(notes))

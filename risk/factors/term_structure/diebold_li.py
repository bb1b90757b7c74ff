"""Diebold and Li's forecasts of the curve, and their score out of sample against a random walk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.term_structure import FORECAST_MONTHS
from risk.core.arrays import Floats
from risk.core.autoregression import fit_ar1
from risk.core.charts import lines
from risk.core.errors import InputError, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.panel import Day
from risk.factors.term_structure.exponentials import shapes
from risk.factors.term_structure.nelson_siegel import DIEBOLD_LI_DECAY, nelson_siegel
from risk.factors.term_structure.zeros import OneCurve

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FEWEST_SCORED = 12
_INDEPENDENT_FOR_TEST = 5


@dataclass(frozen=True, repr=False, eq=False)
class CurveForecast(Result):
    """Forecasts of zero rates, with the record of the same forecasts in the past.

    Attributes
    ----------
    provenance : Provenance
        The last date, the source and any notes.
    forecast : DataFrame, months ahead x tenor
        Continuous zero rates in percent. Row 0 is the last date's own.
    errors, walk_errors : DataFrame, (months ahead, date of the forecast) x tenor
        Forecast less outcome in bp, for the model and for a forecast of no change.
    years : array
        The maturity of each tenor of `forecast`.
    """

    provenance: Provenance
    forecast: pd.DataFrame
    errors: pd.DataFrame
    walk_errors: pd.DataFrame
    years: Floats
    _json_fields = ("forecast",)

    @property
    def scores(self) -> pd.DataFrame:
        """The figures of `summary`, by months ahead and tenor."""
        scored = {
            (months, tenor): _score(errors[[tenor]], self.walk_errors.loc[[months], [tenor]], months)
            for months, errors in self.errors.groupby(level=0)
            for tenor in errors
            if errors[tenor].count() >= _FEWEST_SCORED
        }
        return pd.DataFrame(scored.values(), pd.MultiIndex.from_tuples(scored, names=["months", "tenor"]))

    def summary(self) -> pd.DataFrame:
        """By months ahead: both errors (RMS) and their ratio, which is under 1 if the model wins.

        The p-value is Diebold and Mariano's, two-sided. It is NaN with under five independent forecasts.
        """
        scored = {
            months: _score(errors, self.walk_errors.loc[[months]], months)
            for months, errors in self.errors.groupby(level=0)
        }
        return pd.DataFrame(scored.values(), pd.Index(scored, name="months"))

    def plot(self) -> "Figure":
        """The last zero curve and its forecasts."""
        table = self.forecast.T.set_axis(self.years).rename(columns=_title)
        return lines(table, "Diebold-Li forecasts", "zero rate (%)", self.provenance, x="years", markers=True)

    def plot_scores(self) -> "Figure":
        """By tenor, the model's error as a multiple of the random walk's."""
        ratios = self.scores["ratio"].unstack("months").reindex(self.errors.columns).dropna(how="all")
        title = "Error over a random walk's"
        chart = lines(ratios.rename(columns=_title), title, "ratio", self.provenance, markers=True)
        return chart.add_hline(1, line={"dash": "dot", "color": "grey", "width": 1})


def diebold_li(
    curves: OneCurve,
    start: Day = None,
    end: Day = None,
    *,
    months: Sequence[int] = FORECAST_MONTHS,
    training: int = 36,
    curve: str | None = None,
) -> CurveForecast:
    """Forecast the zero curve from its Nelson-Siegel factors, and score that against a random walk.

    Each factor is regressed on its own value so many months before, at month ends. Every past forecast is
    made from the data up to its own date.

    Parameters
    ----------
    curves : CurveHistory or Market
        The yields. A market is cut at its `as_of`.
    start, end : date or "YYYY-MM-DD", optional
        Both included.
    months : list of int
        How far ahead to forecast, each from 1 to 120.
    training : int
        How many pairs of months a regression needs before its forecast is scored. At least 12.
    curve : str, optional
        Which of a market's curves. By default the nominal one of its currency.

    Returns
    -------
    CurveForecast
        The forecasts from the last date, and past errors. A horizon with too little history is left out
        and named.

    Raises
    ------
    InputError
        If no horizon has 12 forecasts to score, or as `nelson_siegel` does.

    References
    ----------
    Diebold and Li (2006), "Forecasting the term structure of government bond yields".
    Diebold and Mariano (1995), with the correction of Harvey, Leybourne and Newbold (1997).
    """
    if not pd.api.types.is_list_like(months) or not len(months):
        raise InputError(f"months is {months!r}. Give a list such as [1, 6, 12].")
    horizons = sorted({check_int("months", ahead, 1, 120) for ahead in months})
    training = check_int("training", training, 12)
    fit = nelson_siegel(curves, start, end, curve=curve)
    factors, rates = fit.zeros.monthly(fit.factors), fit.zeros.monthly(fit.zeros.rates)
    loadings = shapes(np.array([DIEBOLD_LI_DECAY]), fit.zeros.years)
    last = fit.zeros.rates.iloc[-1]
    forecasts, errors, walk_errors = {0: last}, {}, {}
    for ahead in horizons:
        past = _past_forecasts(factors.to_numpy(), ahead, training) @ loadings.T
        outcome = rates.shift(-ahead)
        error_bp = (100 * (past - outcome)).where(rates.notna()).dropna(how="all")
        if len(error_bp) >= _FEWEST_SCORED:
            errors[ahead] = error_bp
            walk_errors[ahead] = (100 * (rates - outcome)).loc[error_bp.index]
            intercept, slope, _ = fit_ar1(factors.to_numpy(), ahead)
            forecasts[ahead] = pd.Series(loadings @ (intercept + slope * fit.factors.iloc[-1]), last.index)
    if not errors:
        needed = training + 2 * horizons[0] + _FEWEST_SCORED - 1
        raise InputError(
            f"{fit.provenance.source} has {factors.count().min()} month ends, and scoring a forecast for "
            f"{_title(horizons[0])} needs {needed}. Give a longer history."
        )
    notes = [f"Too little history to forecast {_title(ahead)}." for ahead in horizons if ahead not in errors]
    quoted = last.notna().to_numpy()
    return CurveForecast(
        fit.provenance.noting(notes),
        pd.DataFrame(forecasts).T.rename_axis("months").loc[:, quoted],
        pd.concat(errors, names=["months"]),
        pd.concat(walk_errors, names=["months"]),
        fit.zeros.years[quoted],
    )


def _past_forecasts(factors: Floats, ahead: int, training: int) -> Floats:
    """Month x factor: the forecast made at each month's end. NaN until there are `training` pairs."""
    known = np.isnan(factors).sum(axis=1) == 0
    pairs = np.cumsum(known[ahead:] & known[:-ahead])
    forecasts = np.full(factors.shape, np.nan)
    for month in ahead + np.flatnonzero(pairs >= training):
        intercept, slope, _ = fit_ar1(factors[: month + 1], ahead)
        forecasts[month] = intercept + slope * factors[month]
    return forecasts


def _score(errors: pd.DataFrame, walk_errors: pd.DataFrame, ahead: int) -> dict[str, float]:
    model, walk = ((table**2).mean(axis=1).dropna().to_numpy() for table in (errors, walk_errors))
    return {
        "forecasts": len(model),
        "model error (bp)": model.mean() ** 0.5,
        "random walk error (bp)": walk.mean() ** 0.5,
        "ratio": (model.mean() / walk.mean()) ** 0.5 if walk.any() else np.nan,
        "p-value": _diebold_mariano(model - walk, ahead),
    }


def _diebold_mariano(losses: Floats, ahead: int) -> float:
    """The two-sided p-value of the mean of `losses`, the differences in squared error of two forecasts.

    Forecasts several months ahead overlap, so the variance of the mean is Newey and West's.
    """
    from scipy.special import stdtr
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    count = len(losses)
    if count < _INDEPENDENT_FOR_TEST * ahead or not np.ptp(losses):
        return np.nan
    variance = S_hac_simple(losses - losses.mean(), 2 * (ahead - 1)).item() / count**2
    small_sample = (count + 1 - 2 * ahead + ahead * (ahead - 1) / count) / count
    return float(2 * stdtr(count - 1, -abs(losses.mean()) * np.sqrt(small_sample / variance)))


def _title(months: int) -> str:
    return {0: "now", 1: "1 month ahead"}.get(months, f"{months} months ahead")

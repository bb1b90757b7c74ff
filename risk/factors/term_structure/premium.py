"""The term premium: what a yield pays beyond the short rates that are expected over its life."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.term_structure import TermPremiumConfig
from risk.core.arrays import Floats
from risk.core.charts import lines
from risk.core.errors import InputError, check_choice
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.panel import Day
from risk.factors.term_structure.affine import AffineModel, fit_affine
from risk.factors.term_structure.exponentials import decays_by_date, fit_factors, shapes
from risk.factors.term_structure.zeros import (
    OneCurve,
    ZeroHistory,
    one_history,
    rows_by_pattern,
    zero_history,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_YEARS = 10
_LATEST_START, _EARLIEST_END = 1, 7  # years: a date's quotes must span these, and are extended from there
_FEWEST_TENORS, FEWEST_MONTHS = 4, 48
_SVENSSON_PARAMETERS = 6
_WORST_FIT = 25.0  # bp
_TO_PERCENT = 1200


@dataclass(frozen=True, repr=False, eq=False)
class TermPremium(Result):
    """Zero yields split into expected short rates and a premium. Tables are date x tenor, in percent.

    Attributes
    ----------
    provenance : Provenance
        The last date, the source and any notes.
    fitted : DataFrame
        The model's continuous zero yields.
    risk_neutral : DataFrame
        What they would be if investors asked nothing for risk: expected short rates, less convexity.
    factors : int
        The number of principal components in the model.
    rms_error : float
        How far the fitted yields are from the market's, in bp.
    long_run_rate : float
        The history's mean one-month rate in percent, to which expectations return.
    """

    provenance: Provenance
    fitted: pd.DataFrame
    risk_neutral: pd.DataFrame
    factors: int
    rms_error: float
    long_run_rate: float
    _json_fields = ("factors", "rms_error", "long_run_rate")

    @property
    def premium(self) -> pd.DataFrame:
        """Date x tenor: the fitted yield less the risk-neutral one, in percent."""
        return self.fitted - self.risk_neutral

    def summary(self) -> pd.DataFrame:
        """By tenor: the last date's split, and the premium's mean through time."""
        table = pd.DataFrame({name: part.iloc[-1] for name, part in self._parts().items()})
        return table.assign(**{"mean premium": self.premium.mean()}).add_suffix(" (%)")

    def plot(self, tenor: str = f"{_YEARS}Y") -> "Figure":
        """One tenor's yield and its two parts through time.

        Parameters
        ----------
        tenor : str
            From "1Y" to "10Y".

        Returns
        -------
        Figure
            Three lines, in percent.
        """
        check_choice("tenor", tenor, self.fitted.columns)
        table = pd.DataFrame({name: part[tenor] for name, part in self._parts().items()})
        return lines(table, f"The {tenor} yield and its term premium", "%", self.provenance)

    def _parts(self) -> dict[str, pd.DataFrame]:
        return {"fitted yield": self.fitted, "expected rates": self.risk_neutral, "premium": self.premium}


@TermPremiumConfig.document
def term_premium(
    curves: OneCurve,
    start: Day = None,
    end: Day = None,
    *,
    factors: int | None = TermPremiumConfig.factors,
    curve: str | None = None,
) -> TermPremium:
    """The Adrian-Crump-Moench term premium from one to ten years, on the curve's principal components.

    The model is fitted to all the month ends from `start` to `end` and applied to every date, as the New York
    Fed's is. So earlier dates use later data: set `end` to see what was known at the time. Changes of the
    premium are far better determined than its level, which needs decades of history.

    Parameters
    ----------
    curves : CurveHistory or Market
        The yields. A market is cut at its `as_of`.
    start, end : date or "YYYY-MM-DD", optional
        Both included.
    {factors}
    curve : str, optional
        Which of a market's curves. By default the nominal one of its currency.

    Returns
    -------
    TermPremium
        `premium`, `fitted` and `risk_neutral`, each date x tenor in percent.

    Raises
    ------
    InputError
        If under 48 month ends quote four tenors that span one to seven years, or the model misses the
        yields by over 25 bp.

    References
    ----------
    Adrian, Crump and Moench (2013), "Pricing the term structure with linear regressions".
    """
    count = TermPremiumConfig(factors).factors
    zeros = zero_history(one_history(curves, curve), start, end, _FEWEST_TENORS)
    source, yields = zeros.provenance.source, _at_each_month(zeros) / _TO_PERCENT
    monthly = zeros.monthly(yields)
    months = int(monthly.diff().count().min()) + 1
    if months < FEWEST_MONTHS:
        raise InputError(
            f"{source}: a term premium needs {FEWEST_MONTHS} month ends on which tenors span "
            f"{_LATEST_START}Y to {_EARLIEST_END}Y, and there are {monthly.count().min()}. "
            "Give a longer history with those tenors."
        )
    yields = yields.dropna()
    models = [fit_affine(monthly.to_numpy(), each) for each in ([count] if count else [3, 4, 5])]
    errors = [_rms_error(model, monthly.dropna().to_numpy()) for model in models]
    model, error = models[int(np.argmin(errors))], min(errors)
    if error > _WORST_FIT:
        raise InputError(
            f"{source}: the model misses these yields by over {_WORST_FIT:g} bp, so its premium would mean "
            "nothing. Give a longer history, or another number of factors."
        )
    state = model.state(yields.to_numpy())
    tenors = pd.Index([f"{year}Y" for year in range(1, _YEARS + 1)], name="tenor")
    fitted, neutral = (
        pd.DataFrame(_TO_PERCENT * state @ loadings[:, 11::12], yields.index, tenors)
        for loadings in (model.fitted, model.neutral)
    )
    count, long_run = model.weights.shape[1], float(_TO_PERCENT * model.mean[0])
    notes = [
        f"{count} components fit the yields to {error:.1f} bp (RMS). Short rates are expected to return to "
        f"{long_run:.2f}%, their mean over these {months / 12:.0f} years, so another period would give the "
        "premium another level. Earlier dates use later data."
    ]
    if model.was_explosive:
        notes.append("Rates show no mean reversion in this history, so the slowest possible one is assumed.")
    if left_out := len(zeros.rates) - len(yields):
        notes.append(f"Left out: {left_out:,} dates that do not span {_LATEST_START}Y to {_EARLIEST_END}Y.")
    provenance = replace(zeros.provenance, as_of=yields.index[-1].date()).noting(notes)
    return TermPremium(provenance, fitted, neutral, count, error, long_run)


def _at_each_month(zeros: ZeroHistory) -> pd.DataFrame:
    """Zero rates at maturities of 1 to 120 months. NaN on dates whose quotes do not span enough.

    A curve that its publisher fitted with Svensson's form is interpolated and extended in that form. On
    market quotes that form can stray far between and beyond the tenors, so they get a natural cubic spline,
    extended in a straight line. Bills under three months are left out, as their noise would be mistaken for a
    factor.
    """
    from scipy.interpolate import CubicSpline

    wanted = np.arange(1, 12 * _YEARS + 1) / 12
    rates = np.where(zeros.years > 0.24, zeros.rates.to_numpy(), np.nan)
    found, is_svensson = np.full((len(rates), len(wanted)), np.nan), _is_svensson(rates, zeros.years)
    for rows, quoted in rows_by_pattern(~np.isnan(rates)):
        years, values = zeros.years[quoted], rates[np.ix_(rows, quoted)]
        if len(years) < _FEWEST_TENORS or years[0] > _LATEST_START or years[-1] < _EARLIEST_END:
            continue
        if is_svensson and len(years) > _SVENSSON_PARAMETERS:
            decays = decays_by_date(values, years, 2)
            found[rows] = np.matvec(shapes(decays, wanted), fit_factors(values, years, decays)[0])
        else:
            spline = CubicSpline(years, np.eye(len(years)), bc_type="natural")
            inside = wanted.clip(years[0], years[-1])
            found[rows] = values @ (spline(inside) + (wanted - inside)[:, None] * spline(inside, 1)).T
    return pd.DataFrame(found, zeros.rates.index, copy=False)


def _is_svensson(rates: Floats, years: Floats) -> bool:
    """Whether Svensson's form fits a typical date to 0.1 bp, given three more tenors than parameters."""
    some = rates[(~np.isnan(rates)).sum(axis=1) > _SVENSSON_PARAMETERS + 2]
    if not len(some):
        return False
    some = some[:: -(-len(some) // 50)]
    errors = fit_factors(some, years, decays_by_date(some, years, 2))[1]
    return bool(np.median(np.abs(errors).max(axis=1)) < 0.001)


def _rms_error(model: AffineModel, yields: Floats) -> float:
    """The RMS error of fitted yields from one year out, in bp. Capped, as an explosive model overflows."""
    errors = 100 * _TO_PERCENT * (model.state(yields) @ model.fitted - yields)[:, 11:]
    return float(np.sqrt((np.nan_to_num(errors, nan=1e6).clip(-1e6, 1e6) ** 2).mean()))

"""Tracking error: the forecast standard deviation of a year's return on a book less that on its benchmark.

With d the active exposures and S the covariance of a year's moves, the first-order variance is d'S d.
Options, calls and prepayments add to it: a book that is short of convexity lags its benchmark when rates move
far, even with the same duration. Realised tracking error is usually measured on monthly returns, so this part
is too. The book is revalued in full on a month's moves, and twelve times the extra variance is added.

The contribution of a position or a factor is its covariance with the active return, over the tracking error.
Contributions therefore add up to the tracking error.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError, check_choice
from risk.core.json_values import json_ready
from risk.core.parallel import serial_blas
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.attribution import attribute_pnl
from risk.factors.covariance import CURRENT, Forecast
from risk.factors.forecast import THROUGH_THE_CYCLE
from risk.market.market import Market
from risk.market.risk_factors import ISSUER
from risk.pricing import ActivePricer, Book, BookPricer, active_pricer
from risk.var.analysis import forecast_notes
from risk.var.sampler import bounded

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

YEAR = 252
"""Business days."""

MEMORIES = {"current": CURRENT, "through-the-cycle": THROUGH_THE_CYCLE}
"""The covariance models by name. `benchmarks/studies/tracking_memory.py` compares them on real curves."""

_MONTHS = 12
_PAIRS = 2048  # of opposite scenarios


@dataclass(frozen=True, repr=False, eq=False)
class TrackingError(Result):
    """Forecast tracking error. It and its contributions are fractions of the book's net assets, a year.

    Only `amount`, `table`, the summary and the charts are in the `units` that were asked for.

    Attributes
    ----------
    annual : float
        The standard deviation of a year's active return: 0.0045 is 45 bp.
    by_factor : Series
        Contributions of shift, twist, curvature, residual and convexity, and of any equity, fx, spread,
        issuer (issuers' own moves), basis and volatility. They sum to `annual`.
    by_position : Series
        Contributions by id, in which a security that both sides hold has one. They sum to `annual`.
    by_driver : Series
        Contributions of each tenor, spread, price and volatility. With convexity they sum to `annual`.
    pricer : ActivePricer
        The book less its benchmark, in money.
    forecast : Forecast
        The covariance of its drivers' moves over a year.
    provenance : Provenance
        The date, the units, the net assets and the notes.
    """

    annual: float
    by_factor: pd.Series
    by_position: pd.Series
    by_driver: pd.Series
    pricer: ActivePricer
    forecast: Forecast
    provenance: Provenance
    _json_fields = (
        "annual",
        "amount",
        "beta",
        "volatility",
        "active_share",
        "by_factor",
        "by_driver",
        "by_position",
    )

    @property
    def net_assets(self) -> float:
        """The book's, in the reporting currency."""
        assert self.provenance.net_assets
        return self.provenance.net_assets

    @property
    def amount(self) -> float:
        """`annual` in the result's units."""
        return self.annual * self._unit

    @property
    def weights(self) -> pd.DataFrame:
        """Id x ("portfolio", "benchmark", "active"): values as fractions of net assets."""
        return self.pricer.weights

    @property
    def active_share(self) -> float:
        """Half the sum of the securities' absolute active weights: 0 for a copy, 1 with none in common."""
        return float(self.weights["active"].abs().sum() / 2)

    def by(self, tag: str) -> pd.Series:
        """Sum the contributions by group.

        Parameters
        ----------
        tag : str
            "sector", "issuer", "rating", "class", "type", "curve", "currency", "position", or any tag.

        Returns
        -------
        Series
            Fractions of net assets, largest first. They sum to `annual`.
        """
        totals = self.by_position.groupby(self.pricer.groups(tag).rename(tag)).sum()
        return totals.sort_values(ascending=False, kind="stable")

    def table(self, tag: str) -> pd.DataFrame:
        """Set each group's weights beside its contribution.

        Parameters
        ----------
        tag : str
            As in `by`.

        Returns
        -------
        DataFrame
            "portfolio", "benchmark" and "active" weights in percent of net assets, and "contribution" in the
            result's units. The largest contribution, of either sign, is first.
        """
        figures = (100 * self.weights).assign(contribution=self.by_position * self._unit)
        totals = self.pricer.totals_by(tag, figures).rename_axis(tag)
        return totals.sort_values("contribution", key=abs, ascending=False, kind="stable")

    @property
    def volatility(self) -> dict[str, float]:
        """The annual standard deviations of "portfolio" and "benchmark", to first order, as fractions."""
        deviations = np.sqrt(np.maximum(np.diag(self._covariance), 0)) / self.net_assets
        return {"portfolio": float(deviations[0]), "benchmark": float(deviations[1])}

    @property
    def beta(self) -> float | None:
        """The book's expected return per unit of the benchmark's. None if the benchmark has no risk."""
        covariance, variance = self._covariance[1]
        return float(covariance / variance) if variance > 0 else None

    @cached_property
    def _covariance(self) -> Floats:
        """Of the first-order P&L of the book and of the benchmark."""
        active, benchmark = self.pricer, self.pricer.benchmark
        deltas = [pd.Series(each.delta(), each.drivers) for each in (active, benchmark)]
        exposures = np.array([delta.reindex(active.drivers, fill_value=0.0) for delta in deltas])
        # Each book has a driver of its own for issuers' moves, so those are compared issuer by issuer.
        own = active.unit_shock(ISSUER.name)
        matrix = self.forecast.between(exposures * (1 - own))
        if own.any():
            sources = active.own_moves.moves.factor.ravel() + 1
            risks = (each.own_moves for each in (active, benchmark))
            losses = np.array(
                [np.bincount(sources, (x.cs01[:, None] * x.moves.weight).ravel())[1:] for x in risks]
            )
            matrix = matrix + self.forecast.between(own) * losses @ losses.T
        to_sides = np.array([[1.0, 1.0], [0.0, 1.0]])  # the book is the active position plus the benchmark
        return to_sides @ matrix @ to_sides.T

    @property
    def _unit(self) -> float:
        return self.net_assets * self.provenance.scale

    def summary(self) -> pd.DataFrame:
        """Tracking error by factor and in total, then each side's volatility, beta and active share."""
        rows = {**self.by_factor * self._unit, "Tracking error": self.amount}
        rows |= {f"Volatility of the {side}": each * self._unit for side, each in self.volatility.items()}
        if self.beta is not None:
            rows["Beta (a ratio)"] = self.beta
        rows["Active share (%)"] = 100 * self.active_share
        return pd.Series(rows).to_frame(f"{self.currency}, a year")

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with contributions by sector and by issuer."""
        return super().to_dict() | json_ready({f"by_{tag}": self.by(tag) for tag in ("sector", "issuer")})

    def plot(self, by: str = "factor", most: int = 15) -> "Figure":
        """Contributions to tracking error.

        Parameters
        ----------
        by : str
            "factor", or as in `by`.
        most : int
            The most groups to draw.

        Returns
        -------
        Figure
            Bars in the result's units.
        """
        amounts = self._unit * (self.by_factor if by == "factor" else self.by(by)).rename("Contribution")
        title, unit = f"Tracking error by {by}", f"Contribution ({self.currency}, a year)"
        chart = bars(amounts, title, unit, self.provenance, horizontal=True, most=most)
        return chart.update_yaxes(dtick=1)

    def plot_weights(self, by: str = "sector", most: int = 15) -> "Figure":
        """The weights of the book and of the benchmark.

        Parameters
        ----------
        by : str
            As in `by`.
        most : int
            The most groups to draw.

        Returns
        -------
        Figure
            Bars in percent of net assets.
        """
        table = self.table(by).sort_values("benchmark", ascending=False)[["portfolio", "benchmark"]]
        table = table.rename(columns=str.capitalize)
        colours = {"Portfolio": theme.BLUE, "Benchmark": theme.GREY}
        title, unit = f"Weights by {by}", "% of net assets"
        chart = bars(table, title, unit, self.provenance, horizontal=True, colours=colours, most=most)
        return chart.update_yaxes(dtick=1)


def tracking_error(
    book: Book, benchmark: Book, market: Market, *, memory: str = "current", units: str = "bp"
) -> TrackingError:
    """Forecast the annual standard deviation of a book's return less its benchmark's, and explain it.

    Parameters
    ----------
    book : Book
        The positions.
    benchmark : Book
        Of any size, since it is scaled to the book's net assets. `read_benchmark` also reads weights alone.
    market : Market
        The history, and the date of the figures. No later data is used.
    memory : {"current", "through-the-cycle"}
        "current" is VaR's model looking a year ahead, so today's volatility fades towards that of the last
        year or so. "through-the-cycle" has a half-life of five and a half years, and is steadier for limits.
    units : {"bp", "percent", "money"}
        Of the summary, the tables and the charts.

    Returns
    -------
    TrackingError
        `.annual` is a fraction of the book's net assets.

    Raises
    ------
    InputError
        If a position cannot be priced, either book has no net assets, or the history is too short.

    Examples
    --------
    >>> import risk
    >>> book, market = risk.sample()
    >>> tracking_error(book, book * 3, market).annual
    0.0
    """
    if benchmark is None or isinstance(benchmark, Market):
        raise InputError("Tracking error needs a benchmark: tracking_error(book, benchmark, market).")
    pricer = active_pricer(book, market, benchmark)
    assert isinstance(pricer, ActivePricer)
    provenance, forecast = pricer.provenance.in_units(units), annual_forecast(pricer, memory)
    notes = forecast_notes(pricer, forecast)
    with serial_blas():
        delta = pricer.delta()
        forecast = forecast.for_book(delta)
        covariances = forecast.times(delta)
        variance, parts = float(delta @ covariances), pricer.delta_along(covariances[None])[:, 0]
        if not pricer.linear and pricer.sizes["active"].any():
            parts = parts + _beyond_first_order(pricer, forecast)
            variance = float(parts.sum())
        deviation = np.sqrt(max(variance, 0.0))
        # This turns a covariance in money into a contribution, as a fraction of net assets.
        share = 1 / (deviation * pricer.provenance.net_assets) if deviation else 0.0
        factors = attribute_pnl(pricer, market, covariances * share, variance * share)
    return TrackingError(
        variance * share + 0.0,
        pd.Series(factors, dtype=float, name="contribution").rename_axis("factor"),
        pd.Series(parts * share + 0.0, pricer.ids, name="contribution"),
        pd.Series(
            delta * covariances * share + 0.0, pd.Index(pricer.drivers, name="driver"), name="contribution"
        ),
        pricer,
        forecast,
        provenance.noting(notes),
    )


def annual_forecast(pricer: BookPricer, memory: str = "current") -> Forecast:
    """The covariance of a year's moves of a pricer's drivers, which tracking error rests on."""
    model = MEMORIES[check_choice("memory", memory, tuple(MEMORIES))]
    return Forecast.of(pricer.market, pricer.drivers, YEAR, model, pricer.stated)


def _beyond_first_order(pricer: BookPricer, forecast: Forecast) -> Floats:
    """What full revaluation adds to each position's covariance with the book, over a year."""
    moves = _monthly_moves(forecast)
    valued = bounded(moves, forecast.one_percent(forecast.drivers))
    pnl, linear = pricer.simulate(valued)[0], moves @ pricer.delta()
    in_full = pricer.mean_pnl_by_position(valued, (pnl - pnl.mean()) / len(pnl))
    return _MONTHS * (in_full - pricer.delta_along((linear @ moves)[None] / len(pnl))[:, 0])


def _monthly_moves(forecast: Forecast) -> Floats:
    """Normal moves in opposite pairs, on a fixed Sobol sequence. They have the forecast covariance."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    root, specific = forecast.root
    draws = ndtri(qmc.Sobol(len(root), seed=0).random(_PAIRS).clip(1e-9, 1 - 1e-9))
    if 2 * len(root) < _PAIRS:  # make the draws' covariance exactly the identity, if there are enough of them
        draws = np.linalg.solve(np.linalg.cholesky(draws.T @ draws / _PAIRS), draws.T).T
    moves = draws @ root
    if specific is not None:
        moves += specific * np.random.default_rng(0).standard_normal(moves.shape)
    return np.vstack([moves, -moves]) / np.sqrt(_MONTHS)

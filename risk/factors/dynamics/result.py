"""Simulated paths as levels: their quantiles, fan charts, zero rates and files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.paths import LAYOUTS, MEASURES, PATH_VALUES
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, check_choice, check_float, unknown
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_days
from risk.factors.dynamics import export, fans
from risk.market.bootstrap import SOLVED
from risk.market.curve import Curve
from risk.market.pillars import tenor_dates
from risk.market.risk_factors import RATES, RiskFactor
from risk.market.tenors import find_tenor

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_UNITS = {RATES.name: "Yield (%)", "equity": "Price", "fx": "Exchange rate"}


@dataclass(frozen=True, repr=False, eq=False)
class CurvePaths(Result):
    """Equally likely paths of curves and other drivers. Paths 0 and 1, 2 and 3 and so on mirror each other.

    Attributes
    ----------
    values : array, path x step x driver
        Levels: yields in percent as each curve is quoted, spreads and volatilities in bp, prices, and FX
        rates in the reporting currency. Today is not a step.
    today : Series by driver
        Where the paths start.
    days : array by step
        Business days from today.
    dates : DatetimeIndex
        The date of each step.
    curves : dict of Curve by name
        Today's curves, whose tenors come first among the drivers.
    lower_bounds : dict of float by curve name
        In percent; -inf for none.
    drift : {"none", "forwards", "view"}
        What the median path follows.
    history : DataFrame, date x driver
        Past levels, as far back as the paths go forward.
    provenance : Provenance
        The date, sources and notes.
    """

    values: Floats
    today: pd.Series
    days: Ints
    dates: pd.DatetimeIndex
    curves: dict[str, Curve]
    lower_bounds: dict[str, float]
    drift: str
    history: pd.DataFrame
    provenance: Provenance
    _json_fields = ("drift", "paths", "horizon", "lower_bounds")

    @property
    def paths(self) -> int:
        """The number of paths."""
        return len(self.values)

    @property
    def horizon(self) -> int:
        """Business days to the last step."""
        return int(self.days[-1])

    @property
    def drivers(self) -> list[str]:
        """The labels of the last axis of `values`."""
        return list(self.today.index)

    @property
    def tenors(self) -> list[str]:
        """The tenors of the first curve, which are the last axis of `yields`."""
        return list(self._curve(None).tenors)

    @property
    def main_driver(self) -> str:
        """The first curve's tenor nearest to ten years, which charts and tables show by default."""
        return self.drivers[int(np.abs(self._curve(None).years - 10).argmin())]

    @property
    def yields(self) -> Floats:
        """The first curve, path x step x tenor, in percent."""
        return self.yields_of(None)

    def yields_of(self, curve: str | None) -> Floats:
        """One curve's quotes.

        Parameters
        ----------
        curve : str or None
            Its name. None is the first.

        Returns
        -------
        array, path x step x tenor
            In percent. The tenors are `curves[name].tenors`.

        Raises
        ------
        InputError
            If it was not simulated.
        """
        return self.values[:, :, self._columns[self._curve(curve).name]]

    def levels(self, driver: str) -> pd.DataFrame:
        """One driver's paths.

        Parameters
        ----------
        driver : str
            Such as "10Y" (on the first curve), "SOFR:2Y" or "equity:SPY".

        Returns
        -------
        DataFrame, path x date
            In the units of `values`.

        Raises
        ------
        InputError
            If it was not simulated.
        """
        return pd.DataFrame(self.values[:, :, self._column(driver)], columns=self.dates).rename_axis("path")

    def discount_factors(self, curve: str | None = None, maturities: Sequence[str] | None = None) -> Floats:
        """Bootstrap each simulated curve on its own date.

        Parameters
        ----------
        curve : str, optional
            By default the first.
        maturities : list of str, optional
            Such as "18M", counted from the step's date. By default the curve's pillars.

        Returns
        -------
        array, path x step x maturity
            From the step's date to each maturity.

        Raises
        ------
        InputError
            If the curve was not simulated, or a maturity is not a tenor.
        """
        return np.exp(self._logs(self._curve(curve), maturities)[0])

    def zero_rates(self, curve: str | None = None, maturities: Sequence[str] | None = None) -> Floats:
        """The discount factors as continuous ACT/365F zero rates.

        Parameters
        ----------
        curve, maturities : optional
            As in `discount_factors`.

        Returns
        -------
        array, path x step x maturity
            In percent.

        Raises
        ------
        InputError
            As `discount_factors` does.
        """
        logs, days = self._logs(self._curve(curve), maturities)
        return logs * (-36500 / days)

    def quantiles(self, driver: str | None = None, levels: Sequence[float] = QUANTILES) -> pd.DataFrame:
        """One driver's quantiles at each step.

        Parameters
        ----------
        driver : str, optional
            As in `levels`. By default `main_driver`.
        levels : list of float
            Probabilities, as fractions.

        Returns
        -------
        DataFrame, date x level
            With columns such as "5%".

        Raises
        ------
        InputError
            If the driver was not simulated, or a level is not from 0 to 1.
        """
        return _quantiles(self.values[:, :, self._column(driver)], self.dates, levels)

    def summary(self) -> pd.DataFrame:
        """By driver: today's level, and the mean, standard deviation and quantiles at the horizon."""
        last, drivers = self.values[:, -1], self.today.index.rename("driver")
        moments = {"today": self.today.to_numpy(), "mean": last.mean(axis=0), "std": last.std(axis=0)}
        return pd.DataFrame(moments, drivers).join(_quantiles(last, drivers, QUANTILES))

    def plot(self, driver: str | None = None, paths: int = 3) -> "Figure":
        """A fan chart of one driver through time, after its history.

        Parameters
        ----------
        driver : str, optional
            As in `quantiles`.
        paths : int
            How many single paths to draw over it.

        Returns
        -------
        Figure
            Bands that hold 50, 90 and 98% of the paths.

        Raises
        ------
        InputError
            If the driver was not simulated.
        """
        column = self._column(driver)
        label, start = self.drivers[column], pd.Timestamp(self.as_of)
        table, examples = self.quantiles(label), self.levels(label).iloc[: 2 * paths : 2].T
        for frame in (table, examples):
            frame.loc[start] = self.today.iloc[column]
        factor = RiskFactor.parse(label)
        unit, title = _UNITS.get(factor.kind.name, "bp"), f"Simulated {factor.title}"
        past = self.history[label].dropna().rename("History")
        return fans.fan(table.sort_index(), past, title, unit, self.provenance, examples.sort_index())

    def plot_curve(self, curve: str | None = None) -> "Figure":
        """A fan chart of a whole curve at the horizon, beside today's.

        Parameters
        ----------
        curve : str, optional
            By default the first.

        Returns
        -------
        Figure
            Each tenor's own quantiles. No single path need follow a band's edge.

        Raises
        ------
        InputError
            If the curve was not simulated.
        """
        own = self._curve(curve)
        table = _quantiles(self.yields_of(own.name)[:, -1], pd.Index(own.tenors), QUANTILES)
        today = pd.Series(own.quotes, table.index, name="Today")
        title = f"Simulated curve {own.name} on {self.dates[-1].date()}"
        return fans.fan(table, today, title, _UNITS[RATES.name], self.provenance)

    def table(self, measure: str = "yields", layout: str = "wide") -> pd.DataFrame:
        """Every path as a flat table.

        Parameters
        ----------
        measure : {"yields", "zero_rates", "discount_factors"}
            How curves are given. Other drivers are always levels.
        layout : {"wide", "long"}
            A column for each driver, or the two columns `driver` and `value`.

        Returns
        -------
        DataFrame
            It starts with `path` (from 0), `step` (from 1) and `date`.

        Raises
        ------
        InputError
            If the measure or the layout is unknown.
        """
        layout = check_choice("layout", layout, LAYOUTS)
        return export.table(self._measured(measure), self.drivers, self.dates, layout)

    def save(self, path: str | os.PathLike[str], measure: str = "yields", layout: str = "wide") -> None:
        """Write `table` to a file, a part at a time.

        Parameters
        ----------
        path : path
            Ending in .csv or .parquet.
        measure, layout : str
            As in `table`.

        Raises
        ------
        InputError
            If the file is of another kind or cannot be written, or as `table` does.
        """
        layout, target = check_choice("layout", layout, LAYOUTS), export.checked_path(path)
        export.save(target, self._measured(measure), self.drivers, self.dates, layout)

    @cached_property
    def _columns(self) -> dict[str, slice]:
        ends = np.cumsum([len(curve.tenors) for curve in self.curves.values()]).tolist()
        return dict(zip(self.curves, map(slice, [0, *ends], ends), strict=False))

    def _curve(self, name: str | None) -> Curve:
        spellings = {known.lower(): known for known in self.curves}
        wanted = next(iter(self.curves)) if name is None else spellings.get(str(name).lower(), name)
        return self.curves[check_choice("simulated curve", wanted, self.curves)]

    def _column(self, driver: str | None) -> int:
        text = self.main_driver if driver is None else str(driver).strip()
        spellings = [label.lower() for label in self.drivers]
        if (factor := RiskFactor.find(text)) and factor.kind is RATES:
            curve = self._curve(factor.name or None)
            tenor = str(find_tenor(factor.coordinates[0].replace(" ", "")))
            if tenor in curve.tenors:
                return self._columns[curve.name].start + curve.tenors.index(tenor)
        if text in self.drivers:
            return self.drivers.index(text)
        if text.lower() in spellings:
            return spellings.index(text.lower())
        raise unknown("simulated driver", driver, self.drivers)

    def _measured(self, measure: str) -> Floats:
        if check_choice("measure", measure, MEASURES) == "yields":
            return self.values
        values = self.values.copy("K")
        for name, columns in self._columns.items():
            values[:, :, columns] = getattr(self, measure)(name)
        return values

    def _logs(self, curve: Curve, maturities: Sequence[str] | None) -> tuple[Floats, Ints]:
        """Path x step x maturity log discount factors, and step x maturity days from the step's date."""
        tenors = curve.tenors if maturities is None else _tenors(maturities)
        PATH_VALUES.check(self.paths * len(self.days) * len(tenors), f"{len(tenors):,} maturities")
        logs = np.empty((len(self.days), len(tenors), self.paths))
        days = np.empty(logs.shape[:2], dtype=int)
        for step, day in enumerate(to_days(self.dates).tolist()):
            then, changes = self._solved(curve, step, day)
            days[step] = then.pillar_days if maturities is None else tenor_dates(day, tenors) - day
            logs[step] = then.log_discount(days[step])[:, None] + then.log_moves(days[step], changes)
        return logs.transpose(2, 0, 1), days

    def _solved(self, curve: Curve, step: int, day: int) -> tuple[Curve, Floats]:
        """Today's quotes as a curve on a step's date, and each path's change of its log discount factors."""
        linked, its_changes = self._solved(curve.depends_on, step, day) if curve.depends_on else (None, None)
        then = replace(curve, day=day, discount_curve=linked)
        shocks = 100 * (self.yields_of(curve.name)[:, step] - curve.quotes).T
        changes, failed = then.log_changes(shocks, its_changes)
        if (failed != SOLVED).any():
            raise InputError(
                f"Curve {curve.name} has no discount factors on {(failed != SOLVED).sum():,} of its "
                f"paths by {self.dates[step].date()}. Choose a shorter horizon, or a less steep view."
            )
        return then, changes


def _tenors(maturities: Sequence[str]) -> tuple[str, ...]:
    given = [maturities] if isinstance(maturities, str) else list(maturities)
    tenors = [find_tenor(str(each).replace(" ", "")) for each in given]
    if not tenors or not all(tenors):
        raise InputError(f"maturities is {maturities!r:.80}. Give tenors, such as ['6M', '18M', '10Y'].")
    return tuple(map(str, tenors))


def _quantiles(values: Floats, index: pd.Index, levels: Sequence[float]) -> pd.DataFrame:
    """A row of quantiles for each column of `values`."""
    shares = [check_float("A quantile's level", level) for level in np.atleast_1d(levels).tolist()]
    if not all(0 <= share <= 1 for share in shares):
        raise InputError(f"The levels are {shares}. Give fractions from 0 to 1, such as 0.99 for 99%.")
    return pd.DataFrame(np.quantile(values, shares, axis=0).T, index, [f"{100 * s:.10g}%" for s in shares])

"""The result of `value_at_risk`: VaR and ES, their contributions, and the figures to read beside them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.var import METHODS, VaRConfig
from risk.core.arrays import Floats, Mask
from risk.core.errors import check_int
from risk.core.json_values import json_ready
from risk.core.parallel import serial_blas
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure.carry import after_horizon
from risk.exposure.credit import largest_default
from risk.factors.covariance import Forecast
from risk.factors.forecast import model_for
from risk.pricing import BookPricer
from risk.var import charts
from risk.var.ageing import measure_aged
from risk.var.engine import losses_by_position
from risk.var.measures import RiskMeasures

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(eq=False)
class SharedWork:
    """The costly parts of one simulation, which all of its results share. Callers get copies of the tables.

    `fields` are the result's own fields. Two things are filled in when a result first needs them: `losses`,
    which is position x ("var", "es"), and `aged`, the measures for each mask of positions that age.
    """

    fields: tuple[BookPricer, VaRConfig, RiskMeasures, pd.DataFrame, Provenance]
    losses: Floats | None = None
    aged: dict[bytes, RiskMeasures] = field(default_factory=dict)

    def result(self) -> "VaRResult":
        """A result with its own copies of the tables."""
        pricer, settings, outcome, factors, provenance = self.fields
        return VaRResult(pricer, settings, outcome, factors.copy(), provenance, self)


@dataclass(frozen=True, repr=False, eq=False)
class VaRResult(Result):
    """VaR and ES of a book. Losses are positive, and in the reporting currency unless `units` were asked for.

    Attributes
    ----------
    pricer : BookPricer
        The book on its market.
    settings : VaRConfig
        The options that were used.
    outcome : RiskMeasures
        The measures and their scenarios, as arrays.
    factors : DataFrame
        Contributions by factor, in columns "var" and "es". Each column sums to its measure.
    provenance : Provenance
        The date, the source and the notes.
    kept : SharedWork
        The work that this result shares with others of the same book, market and settings.
    """

    pricer: BookPricer
    settings: VaRConfig
    outcome: RiskMeasures
    factors: pd.DataFrame
    provenance: Provenance
    kept: SharedWork
    _json_fields = (
        *("var", "es", "headline_var", "headline_es", "std_error", "es_std_error"),
        *("confidence", "horizon", "method", "paths", "scaled_back"),
        *("value", "dv01", "dv01_beyond_last_pillar", "carry", "not_in_figure", "sources", "loss_on_default"),
        *("by_factor", "es_by_factor", "by_position", "es_by_position"),
    )

    @property
    def var(self) -> float:
        """The loss over the horizon that is passed with probability 1 - `confidence`."""
        return self.outcome.var

    @property
    def es(self) -> float:
        """Expected shortfall: the mean loss beyond `var`."""
        return self.outcome.es

    @property
    def is_relative(self) -> bool:
        """Whether the figures are those of the book less a benchmark."""
        return bool(self.provenance.benchmark)

    @property
    def std_error(self) -> float:
        """The standard error of `var` from the finite number of scenarios. Model error is not in it."""
        return float(self.outcome.std_error)

    @property
    def es_std_error(self) -> float:
        """The standard error of `es` from the finite number of scenarios."""
        return float(self.outcome.es_std_error)

    @property
    def confidence(self) -> float:
        """The confidence, as a fraction."""
        return self.settings.confidence

    @property
    def horizon(self) -> int:
        """The horizon, in business days."""
        return self.settings.horizon

    @property
    def method(self) -> str:
        """The method's name, such as "monte-carlo"."""
        return self.settings.method

    @property
    def paths(self) -> int:
        """The number of scenarios valued; 0 for a closed form."""
        return self.outcome.scenarios

    @property
    def scaled_back(self) -> int:
        """The number of scenarios that fitted no par curve, and were shrunk until one did."""
        return self.outcome.scaled_back

    @cached_property
    def positions(self) -> pd.DataFrame:
        """Contributions by id, in columns "var" and "es". Each column sums to its measure."""
        if self.kept.losses is None:
            sets = [each for each in (self.outcome.at_var, self.outcome.in_tail) if each]
            with serial_blas():
                self.kept.losses = losses_by_position(self.pricer, sets, self.outcome.order).T
        return pd.DataFrame(self.kept.losses, self.pricer.ids, ["var", "es"], copy=True)

    @property
    def by_factor(self) -> pd.Series:
        """VaR by shift, twist, curvature, residual, convexity, and any equity, fx, spread, volatility."""
        return self.factors["var"]

    @property
    def es_by_factor(self) -> pd.Series:
        """ES by factor."""
        return self.factors["es"]

    @property
    def by_position(self) -> pd.Series:
        """VaR by id: each position's mean loss in the scenarios where the book loses about its VaR."""
        return self.positions["var"]

    @property
    def es_by_position(self) -> pd.Series:
        """ES by id: each position's mean loss in the scenarios beyond VaR."""
        return self.positions["es"]

    @property
    def by_curve(self) -> pd.Series:
        """VaR by the curve that prices each position."""
        return self.by("curve")["var"]

    def by(self, tag: str) -> pd.DataFrame:
        """Contributions by group.

        Parameters
        ----------
        tag : str
            A tag such as "desk", or "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            Group x ("var", "es"), in the reporting currency. Each column sums to its measure.
        """
        return self.pricer.totals_by(tag, self.positions)

    @cached_property
    def pnl(self) -> pd.Series:
        """The P&L of each scenario, valued in full. Of more than about a million, it is a fair sample."""
        outcomes = self.outcome.in_full() if self.outcome.in_full else self.outcome.pnl
        return pd.Series(outcomes, name="pnl").rename_axis("scenario")

    @property
    def tail_moves(self) -> pd.DataFrame:
        """Driver x ("var", "es"): the mean move at VaR and beyond it, in bp or percent."""
        sets = {"var": self.outcome.at_var, "es": self.outcome.in_tail}
        means = {name: scenarios.mean for name, scenarios in sets.items() if scenarios}
        return pd.DataFrame(means, pd.Index(self.pricer.drivers, name="driver"))

    def worst_scenarios(self, count: int = 10) -> pd.DataFrame:
        """The worst scenarios, as moves.

        Parameters
        ----------
        count : int
            How many scenarios, up to 25.

        Returns
        -------
        DataFrame
            By rank: "pnl", then each driver's move in bp or percent.
        """
        worst, count = self.outcome.worst, check_int("count", count)
        assert worst is not None
        moves, pnl = worst.moves[:count], worst.pnl[:count]
        table = pd.DataFrame(moves, pd.RangeIndex(1, len(pnl) + 1, name="rank"), self.pricer.drivers)
        return pd.concat([pd.Series(pnl, table.index, name="pnl"), table], axis=1)

    def worst_curves(self, count: int = 10) -> pd.DataFrame:
        """The worst scenarios, as yields.

        Parameters
        ----------
        count : int
            How many scenarios, up to 25.

        Returns
        -------
        DataFrame
            Yields in percent with a column for each tenor: "today", then by rank.
        """
        curves = self.pricer.curves
        today = np.concatenate([np.zeros(0), *(placed.curve.quotes for placed in curves)])
        shocked = today + self.worst_scenarios(count).iloc[:, 1 : len(today) + 1] / 100
        return pd.concat([pd.DataFrame([today], ["today"], shocked.columns), shocked])

    @property
    def value(self) -> float:
        """The book's dirty value."""
        return float(self.pricer.values.sum())

    @property
    def dv01(self) -> float:
        """The loss per +1 bp of all quoted yields."""
        return 0 - float(self.pricer.delta() @ self.pricer.unit_shock("rates"))

    @cached_property
    def dv01_beyond_last_pillar(self) -> float:
        """The part of `dv01` from flows after their curve's last pillar, which only extrapolation moves."""
        return self.pricer.dv01_beyond_last_pillar()

    @cached_property
    def not_in_figure(self) -> pd.Series:
        """By driver, the P&L per unit move of each driver that has neither a history nor default moves.

        No scenario moves such a driver. Only a product from outside this package can bring one.
        """
        delta = pd.Series(self.pricer.delta(), pd.Index(self.pricer.drivers, dtype="str"))
        return delta[(self._forecast.volatility == 0) & (delta != 0)]

    @property
    def loss_on_default(self) -> float:
        """The largest loss on one issuer's default, which VaR does not cover. 0 for a book without credit."""
        return next(iter(largest_default(self.pricer).values()), 0.0)

    @property
    def sources(self) -> dict[str, str]:
        """Where each spread's moves come from, by driver: "history", "ETF", "curves" or "defaults"."""
        return self._forecast.layout.sources

    @cached_property
    def carry(self) -> float:
        """What the book earns over the horizon if no quote moves: carry, roll-down and time decay."""
        return float(after_horizon(self.pricer, self.horizon).values.sum()) - self.value

    @cached_property
    def var_including_carry(self) -> float:
        """VaR of the book at the horizon's end against today's value, so with carry and time decay."""
        return self._aged(np.ones(len(self.pricer.ids), dtype=bool)).var

    @property
    def has_options(self) -> bool:
        """Whether the book holds swaptions, caps or floors, whose time decay matters beside VaR."""
        return bool(self.pricer.positions.is_option.any())

    @property
    def var_options_aged(self) -> float:
        """VaR when options lose their time value and carry no risk past expiry. With none it is `var`."""
        return self._options_aged.var

    @property
    def headline_var(self) -> float:
        """The larger of `var` and `var_options_aged`. Limits, reports and the app use it."""
        return max(self.var, self.var_options_aged)

    @property
    def headline_es(self) -> float:
        """The larger of `es` and the expected shortfall with options aged."""
        return max(self.es, self._options_aged.es)

    @property
    def headline_factors(self) -> pd.DataFrame:
        """`factors`, with a row for what ageing the options adds, so that it sums to the headline."""
        added = self.headline_var - self.var, self.headline_es - self.es
        table = self.factors.copy()
        if any(added):
            table.loc["options aged"] = added
        return table

    @cached_property
    def _options_aged(self) -> RiskMeasures:
        return self._aged(self.pricer.positions.is_option) if self.has_options else self.outcome

    def _aged(self, ageing: Mask) -> RiskMeasures:
        if (key := ageing.tobytes()) not in self.kept.aged:
            self.kept.aged[key] = measure_aged(self.pricer, self._forecast, self.settings, ageing)
        return self.kept.aged[key]

    @cached_property
    def _forecast(self) -> Forecast:
        pricer, model = self.pricer, model_for(self.method)
        return Forecast.of(pricer.market, pricer.drivers, self.horizon, model, pricer.stated)

    def summary(self) -> pd.DataFrame:
        """The headline VaR and ES by factor and in total, and their standard errors."""
        table = self.headline_factors
        table.loc["Total"] = self.headline_var, self.headline_es
        if self.paths:
            table.loc["Standard error"] = self.std_error, self.es_std_error
        if self.has_options:
            table.loc["With the date held"] = self.var, self.es
            table.loc["With options aged"] = self.var_options_aged, self._options_aged.es
            table.loc["Including carry and time decay"] = self.var_including_carry, np.nan
        title = f"{METHODS[self.method]}, relative" if self.is_relative else METHODS[self.method]
        columns = pd.Index(self.settings.titles, name=title)
        return table.set_axis(columns, axis=1).rename_axis(None)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values. A book with options also has the two VaRs that age it."""
        names = ("var_options_aged", "var_including_carry") if self.has_options else ()
        return super().to_dict() | json_ready({name: getattr(self, name) for name in names})

    def beside(self) -> pd.Series:
        """The figures to read beside VaR: value, DV01, carry, and the largest loss on a default."""
        figures = {"Active DV01": self.dv01} if self.is_relative else {"Value": self.value, "DV01": self.dv01}
        if self.dv01_beyond_last_pillar:
            figures["DV01 beyond the last pillar"] = self.dv01_beyond_last_pillar
        figures[f"Carry and roll-down over {self.settings.days}"] = self.carry
        figures |= largest_default(self.pricer)
        figures |= {f"Not in VaR: {name}": amount for name, amount in self.not_in_figure.items()}
        return pd.Series(figures, name=self.currency)

    def plot(self) -> "Figure":
        """The distribution of P&L, with VaR and ES marked."""
        return charts.distribution(self.outcome, self.settings, self.provenance)

    def plot_contributions(self, by: str = "factor", most: int = 15) -> "Figure":
        """Contributions to VaR and ES.

        Parameters
        ----------
        by : str
            "factor", "position" or a tag.
        most : int
            The most groups to draw. The rest are pooled.

        Returns
        -------
        Figure
            Bars in the reporting currency.
        """
        if by == "factor":
            table = self.headline_factors
        else:
            table = self.positions if by == "position" else self.by(by)
        return charts.contributions(table, by, most, self.settings, self.provenance)

    def plot_worst(self, count: int = 5) -> "Figure":
        """The worst scenarios, and the mean one beyond VaR, as moves along each curve.

        Parameters
        ----------
        count : int
            How many scenarios, up to 25.

        Returns
        -------
        Figure
            Moves in bp by maturity.
        """
        worst = self.worst_scenarios(count)
        return charts.worst(worst, self.tail_moves["es"], self.pricer.curves, self.provenance)


@dataclass(frozen=True, repr=False, eq=False)
class BeforeAndAfter(Result):
    """Two VaR results that are compared.

    Attributes
    ----------
    before, after : VaRResult
        The results of `value_at_risk`.
    provenance : Provenance
        That of `after`, with any further notes.
    """

    before: VaRResult
    after: VaRResult
    provenance: Provenance

    @property
    def change(self) -> float:
        """VaR after less VaR before."""
        return self.after.var - self.before.var

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, in which "before" and "after" are VaR."""
        return super().to_dict() | {"before": self.before.var, "after": self.after.var, "change": self.change}

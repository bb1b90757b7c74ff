"""Macro factors, and the regression of curve, stock and spread moves on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core.charts import heat_map
from risk.core.errors import InputError, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.curve import Curve
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor
from risk.pca import Components, component_regression, principal_components
from risk.stress.macro.panel import EQUITY, SPREAD, by_period, market_levels, transform_codes, transformed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LEAST_PERIODS = 20
_OUTLIER = 6  # interquartile ranges from the median
_REFITS = 10
_LARGEST = 4  # loadings that describe a factor
_WIDE_PANEL = 30
_ANCHORS = np.array([0.25, 2, 5, 10, 30])  # years


class FactorRegression:
    """Correlation components of a stationary `panel`, and a regression of each of `moves` on their scores.

    Outliers such as the spring of 2020 are pulled in, and a gap takes its series' mean. Series and moves
    with under 20 values are left out.
    """

    def __init__(self, panel: pd.DataFrame, moves: pd.DataFrame, count: int) -> None:
        low, middle, high = (row for _, row in panel.quantile([0.25, 0.5, 0.75]).iterrows())
        reach = (_OUTLIER * (high - low)).where(high > low, np.inf)
        self._limits = middle - reach, middle + reach
        panel = self._winsorised(panel.loc[:, (panel.count() >= _LEAST_PERIODS) & (panel.std() > 0)])
        if panel.shape[1] < count:
            raise InputError(
                f"The macro history has {panel.shape[1]} series, besides market prices, that vary over "
                f"{_LEAST_PERIODS} periods or more, and {count} factors need as many. Give a longer history, "
                "more series or fewer factors."
            )
        self.components = principal_components(panel.fillna(panel.mean()), count, scale=True)
        self.by_move = {
            name: component_regression(self.components, series.dropna(), count)
            for name, series in moves.items()
            if series.count() >= max(_LEAST_PERIODS, 2 * count) and series.std() > 0
        }

    def scores(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The factors of stationary rows, in standard deviations. Rows may have gaps."""
        return self.components.transform(self._winsorised(rows[self.components.loadings.index]), whiten=True)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The market moves that stationary rows imply."""
        constants = pd.Series({name: r.betas["beta"].iloc[0] for name, r in self.by_move.items()})
        return self.scores(rows) @ self.betas + constants

    @property
    def betas(self) -> pd.DataFrame:
        """Factor x market move, for one standard deviation of the factor."""
        slopes = pd.DataFrame({name: r.betas["beta"].iloc[1:] for name, r in self.by_move.items()})
        return slopes.reindex(self.components.variances.index).mul(np.sqrt(self.components.variances), axis=0)

    def _winsorised(self, rows: pd.DataFrame) -> pd.DataFrame:
        low, high = (limit[rows.columns].to_numpy() for limit in self._limits)
        return pd.DataFrame(np.clip(rows.to_numpy(), low, high), rows.index, rows.columns)


def _out_of_sample(panel: pd.DataFrame, moves: pd.DataFrame, count: int) -> pd.DataFrame:
    """By market move: the out-of-sample R-squared, and the number of periods behind it.

    The second half of the history is predicted in ten blocks, each from a fit to the earlier rows. R-squared
    compares the errors with those of predicting the earlier rows' mean, so it can be negative.
    """
    first = min(max(len(panel) // 2, 2 * _LEAST_PERIODS), len(panel))
    errors, plain = moves * np.nan, moves * np.nan
    for start, stop in pairwise(np.unique(np.linspace(first, len(panel), _REFITS + 1).astype(int))):
        try:
            regression = FactorRegression(panel.iloc[:start], moves.iloc[:start], count)
        except InputError:
            continue
        actual = moves.iloc[start:stop]
        missed = actual - regression.predict(panel.iloc[start:stop])
        errors.iloc[start:stop] = missed.reindex_like(actual) ** 2
        plain.iloc[start:stop] = (actual - moves.iloc[:start].mean()) ** 2
    fit = 1 - errors.sum(min_count=1) / plain.where(errors.notna()).sum(min_count=1)
    return pd.DataFrame({"out_of_sample_r_squared": fit, "out_of_sample_periods": errors.count()})


@dataclass(frozen=True, repr=False, eq=False)
class MacroFactors(Result):
    """Components of a macro panel, and regressions of market moves on them.

    Attributes
    ----------
    history : DataFrame
        The table as given, by period.
    transforms : dict of str to int
        The FRED-MD code of each series that enters the factors.
    panel : DataFrame
        Those series under their transforms.
    moves : DataFrame
        Each period's changes of yields and the credit spread in bp, and of stocks as 100 x the log
        return.
    regression : FactorRegression
        The fit of the moves on the factors.
    provenance : Provenance
        The date, sources and assumptions.
    """

    history: pd.DataFrame
    transforms: dict[str, int]
    panel: pd.DataFrame
    moves: pd.DataFrame
    regression: FactorRegression
    provenance: Provenance

    @property
    def components(self) -> Components:
        """The correlation components of the panel."""
        return self.regression.components

    @property
    def descriptions(self) -> pd.Series:
        """By factor: its largest loadings, as each series' correlation with it."""
        texts = {
            factor: ", ".join(f"{name} {column[name]:+.2f}" for name in column.abs().nlargest(_LARGEST).index)
            for factor, column in self.components.scaled_loadings.items()
        }
        return pd.Series(texts, name="largest_loadings").rename_axis("factor")

    @property
    def betas(self) -> pd.DataFrame:
        """Factor x market move, in the units of `moves`, for +1 standard deviation over one period."""
        return self.regression.betas.rename_axis("factor")

    @cached_property
    def fit(self) -> pd.DataFrame:
        """By market move: R-squared in sample and out of sample, and the periods behind each."""
        rows = {name: (r.r_squared, len(r.fitted)) for name, r in self.regression.by_move.items()}
        inside = pd.DataFrame(list(rows.values()), list(rows), ["r_squared", "periods"])
        return inside.join(_out_of_sample(self.panel, self.moves, len(self.betas))).rename_axis("move")

    def summary(self) -> pd.DataFrame:
        """By factor: its share of the panel's variance, its `betas` and its largest loadings."""
        columns = [self.components.explained, self.betas, self.descriptions]
        return pd.concat(columns, axis=1).rename_axis("factor")

    def plot(self) -> "Figure":
        """Each factor's correlation with the series that describe any factor."""
        table = self.components.scaled_loadings
        shown = dict.fromkeys(name for f in table for name in table[f].abs().nlargest(_LARGEST).index)
        title, cells = "Correlation of macro series with each factor", {"texttemplate": "%{z:.2f}"}
        chart = heat_map(table.loc[list(shown)], title, self.provenance, zmin=-1, zmax=1, **cells)
        return chart.update_layout(height=max(320, 130 + 22 * len(shown)), yaxis_dtick=1)


def reference_curve(market: Market) -> Curve:
    """The curve that a macro table's yields stand for: a US government one if there is any."""
    curves = [curve for curve in market.snapshot().curves.values() if not curve.is_projection]
    return min(
        curves,
        key=lambda each: (each.kind in ("real", "inflation"), each.currency != "USD", each.kind != "nominal"),
    )


def macro_factors(
    history: Any,
    market: Market | None = None,
    n_components: int | None = None,
    *,
    transforms: Mapping[str, int] | None = None,
) -> MacroFactors:
    """Principal components of a macro panel, linked to market moves by regression on their scores.

    Parameters
    ----------
    history : file or DataFrame
        Monthly, quarterly or yearly series, as `read_macro` takes them. Its Treasury yields, stock
        index and BBB yield are the moves to explain. No rate or stock price enters the factors.
    market : Market, optional
        Periods that end after its date are left out. It gives any yields or stocks that `history` lacks.
    n_components : int, optional
        By default 3, or 8 for a panel of 30 series or more.
    transforms : dict, optional
        FRED-MD codes by series, in place of the file's or of those that the names suggest.

    Returns
    -------
    MacroFactors
        The factors, their betas, and how well those fit in and out of sample.

    Raises
    ------
    InputError
        If there are too few periods, series or yields, or a series cannot take its transform.
    """
    if not isinstance(market, Market | None):
        raise InputError(f"market is a {type(market).__name__}. Give a risk.Market, or leave it out.")
    table = by_period(history, "The macro history")
    known = table if market is None else table[table.index.end_time.date <= market.as_of]
    if len(known) <= _LEAST_PERIODS:
        until = f" up to {market.as_of}" if market else ""
        raise InputError(f"The macro history has {len(known)} periods{until}. Give over {_LEAST_PERIODS}.")
    codes = transform_codes(known, transforms)
    panel, moves = transformed(known, codes), market_levels(known).diff()
    sources = [str(table.attrs.get("source", "DataFrame"))]
    simulated = bool(table.attrs.get("simulated"))
    if market is not None and len((own := _market_moves(market, moves)).columns):
        moves = moves.join(own)
        sources.append(market.provenance.source)
        simulated |= market.provenance.simulated
    panel = panel[2 * panel.count(axis=1) > panel.count(axis=1).max()]
    moves = moves.loc[panel.index]
    usual = 8 if len(codes) >= _WIDE_PANEL else max(min(3, len(codes)), 1)
    count = usual if n_components is None else check_int("n_components", n_components)
    regression = FactorRegression(panel, moves, count)
    if not set(regression.by_move) - {EQUITY, SPREAD}:
        raise InputError(
            f"There are under {_LEAST_PERIODS} periods of yields to link the factors to. Add a column such "
            'as "10Y" to the macro history, or give a market whose history overlaps it.'
        )
    note = f"Macro factors are fitted to {len(panel)} periods, {panel.index[0]} to {panel.index[-1]}."
    last = panel.index[-1].end_time.date()
    provenance = Provenance(last, None, ", ".join(dict.fromkeys(sources)), simulated, notes=(note,))
    return MacroFactors(table, codes, panel, moves[list(regression.by_move)], regression, provenance)


def _market_moves(market: Market, stated: pd.DataFrame) -> pd.DataFrame:
    """The market's own moves between the periods' ends, for yields or stocks if `stated` has none."""
    moves = {}
    lacks_yields = not set(stated) - {EQUITY, SPREAD}
    lacks_stocks = EQUITY not in stated and market.prices is not None
    if lacks_yields or lacks_stocks:
        levels = market.levels()
        ends = levels.groupby(levels.index.to_period(stated.index.freq)).last().reindex(stated.index)
    if lacks_yields:
        curve = reference_curve(market)
        labels = market.curve_drivers(curve.name)
        for place in np.unique(np.abs(curve.years - _ANCHORS[:, None]).argmin(axis=1)):
            moves[curve.tenors[place]] = 100 * ends[labels[place]].diff()
    if lacks_stocks:
        prices = ends[[label for label in ends if RiskFactor.parse(label).kind.name == EQUITY]]
        moves[EQUITY] = 100 * np.log((prices / prices.shift()).mean(axis=1))
    return pd.DataFrame(moves, stated.index)

"""Principal components of a volatility surface's history, named by their patterns."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.factors import FactorsConfig
from risk.config.var import LEAST_MOVES
from risk.core.charts import heat_map, lines
from risk.core.errors import InputError, check_choice, check_int, listing
from risk.factors.panel import Day
from risk.factors.patterns import in_dates, log_changes, name_by_pattern
from risk.market.market import Market
from risk.market.risk_factors import RiskFactor
from risk.market.volatility.grid import node_of, years_of
from risk.pca.components import Components
from risk.pca.fit import principal_components

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_COMPONENTS = 10


@dataclass(frozen=True, repr=False, eq=False)
class VolFactors(Components):
    """Components of the logarithms of at-the-money volatilities. Scores are in percent.

    Attributes
    ----------
    model : Decomposition
        The fitted arrays, which the properties give with labels such as "1Y x 10Y".
    names : sequence of str
        "level", "expiry" and "tenor" where a component has that pattern, and otherwise "PC4"...
    method : str
        Always "standard".
    on : str
        "changes" or "levels".
    """

    _: KW_ONLY
    on: str

    @property
    def named(self) -> list[str]:
        """The factors that have a pattern."""
        return [name for name in self.names if not name.startswith("PC")]

    def moves(self, factor: str | None = None) -> pd.DataFrame:
        """Lay one factor out on the surface.

        Parameters
        ----------
        factor : str, optional
            One of `names`. By default the first.

        Returns
        -------
        DataFrame
            Expiry x tenor: the move in percent of each volatility, for one standard deviation of the factor.

        Raises
        ------
        InputError
            If there is no such factor.
        """
        moves = self.scaled_loadings[check_choice("factor", factor or self.names[0], self.names)]
        nodes = pd.MultiIndex.from_tuples(
            [node.split(" x ") for node in moves.index], names=["expiry", "tenor"]
        )
        grid = moves.set_axis(nodes).unstack()
        return grid.loc[sorted(grid.index, key=years_of), sorted(grid.columns, key=years_of)]

    def plot(self, factor: str | None = None) -> "Figure":
        """Draw one factor on the surface.

        Parameters
        ----------
        factor : str, optional
            One of `names`. By default the first.

        Returns
        -------
        Figure
            Its `moves`, as a heat map.

        Raises
        ------
        InputError
            If there is no such factor.
        """
        title = f"Volatility factor: {factor or self.names[0]} (% for one standard deviation)"
        chart = heat_map(self.moves(factor), title, self.provenance, xgap=1, ygap=1)
        return chart.update_xaxes(title_text="Tenor", showgrid=False).update_yaxes(title_text="Expiry")

    def plot_scores(self, n_components: int = 3) -> "Figure":
        """The first factors through time. Scores of changes are added up, with their mean put back.

        Parameters
        ----------
        n_components : int
            How many factors to draw.

        Returns
        -------
        Figure
            A line for each factor: the log move that it gives a typical node, in percent.
        """
        scores = (self.scores + self.mean @ self.loadings).cumsum() if self.on == "changes" else self.scores
        scores = scores / np.sqrt(len(self.loadings))  # loadings have unit length
        title = "Cumulative volatility factor moves" if self.on == "changes" else "Volatility factor levels"
        return lines(
            scores.iloc[:, : check_int("n_components", n_components)],
            title,
            "% of a typical node",
            self.provenance,
        )


@FactorsConfig.document
def vol_factors(
    market: Market,
    start: Day = None,
    end: Day = None,
    *,
    currency: str | None = None,
    on: str = FactorsConfig.on,
    halflife: float | None = FactorsConfig.halflife,
) -> VolFactors:
    """Find the patterns in which a swaption surface moves, and name them.

    "level" raises every volatility, "expiry" raises long expiries against short ones, and "tenor" long tenors
    against short ones.

    Parameters
    ----------
    market : Market
        With a history of two or more swaptions at the money.
    start, end : date or "YYYY-MM-DD", optional
        By default the whole history, up to the market's date.
    currency : str, optional
        By default the first that has a history.
    {on}
    {halflife}

    Returns
    -------
    VolFactors
        Loadings, scores and shares of variance of the first ten components.

    Raises
    ------
    InputError
        If fewer than two swaptions have 30 moves in those dates.
    """
    config = FactorsConfig(on, halflife)
    if not isinstance(market, Market):
        raise InputError(f"market is a {type(market).__name__}. Give risk.Market(curves, vols=...).")
    histories = surface_histories(market)
    chosen = str(currency or next(iter(histories), "")).upper()
    levels = market.levels()[histories.get(chosen, [])]
    if config.on == "changes":
        table = log_changes(market.changes()[levels.columns], levels)
    else:
        table = 100 * np.log(levels)
    table = in_dates(table, start, end)
    table = table.loc[:, (table.count() >= LEAST_MOVES) & (table.std() > 0)].dropna(thresh=2)
    if len(table) < LEAST_MOVES:
        raise InputError(
            f"Volatility factors need two swaptions of one currency with {LEAST_MOVES} moves in these "
            f"dates, and the market has such a history in {listing(histories) or 'no currency'}.",
            "vols",
            purpose="To give a surface's history",
        )
    market.screened.require_answers(table.columns, table.index[0], table.index[-1])

    nodes = [RiskFactor.parse(label).coordinates for label in table]
    table = table.set_axis([" x ".join(node) for node in nodes], axis=1)
    model = principal_components(table, min(_MOST_COMPONENTS, len(nodes)), halflife=config.halflife).model
    expiry, tenor = np.log([[years_of(length) for length in node] for node in nodes]).T
    patterns = {"level": np.ones(len(nodes)), "expiry": expiry - expiry.mean(), "tenor": tenor - tenor.mean()}
    note = (
        f"Fitted to {len(table):,} {market.spacing} {config.on} in {chosen} from {table.index[0]:%Y-%m-%d}."
    )
    model, names = name_by_pattern(model.noting([note]), patterns, market.provenance)
    return VolFactors(model, names, on=config.on)


def surface_histories(market: Market) -> dict[str, list[str]]:
    """By currency, the labels of the nodes that have a history, where there are two or more."""
    found: dict[str, list[str]] = {}
    for label in market.joint.labels[market.joint.others]:
        if node := node_of(label):
            found.setdefault(node[0], []).append(label)
    return {currency: labels for currency, labels in found.items() if len(labels) > 1}

"""Principal components of several spread histories, named by their patterns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.factors import FactorsConfig
from risk.config.var import LEAST_MOVES
from risk.core.arrays import Floats
from risk.core.charts import bars, lines
from risk.core.errors import InputError, check_int, listing, unknown
from risk.factors.panel import Day
from risk.factors.patterns import in_dates, log_changes, name_by_pattern
from risk.market.credit import CLASSES, CreditMarket
from risk.market.credit.names import read_name
from risk.market.market import Market
from risk.market.risk_factors import SPREAD, RiskFactor, column_in
from risk.pca.components import Components
from risk.pca.fit import principal_components

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_NARROWEST = 10  # bp: a series without a class is fitted in logarithms only if it stays above this


@dataclass(frozen=True, repr=False, eq=False)
class CreditFactors(Components):
    """Components of the correlations of spreads. Scores are in standard deviations of a single series.

    Attributes
    ----------
    model : Decomposition
        The fitted arrays, which the properties give with labels.
    names : sequence of str
        "market", "quality" and so on where a component has that pattern, and otherwise "PC3"...
    method : str
        Always "standard".
    levels : Series
        Each spread on its last date, in bp.
    proportional : Series of bool
        Whether a spread was fitted in percent of its level, and not in bp.
    on : str
        "changes" or "levels".
    """

    _: KW_ONLY
    levels: pd.Series
    proportional: pd.Series
    on: str
    _json_fields = ("explained", "moves")

    @property
    def named(self) -> list[str]:
        """The factors that have a pattern."""
        return [name for name in self.names if not name.startswith("PC")]

    @property
    def moves(self) -> pd.DataFrame:
        """Spread x factor: the move in bp, at today's levels, for one standard deviation of the factor."""
        per_unit = (self.levels / 100).where(self.proportional, 1.0)
        return self.scaled_loadings.mul(self.scale * per_unit, axis=0)

    def summary(self) -> pd.DataFrame:
        """By factor: its share of variance, the running total, and the spread that it moves most."""
        moves, table = self.moves, super().summary()[["explained", "cumulative"]]
        most = self.loadings.abs().idxmax()
        sizes = [moves.loc[spread, factor] for factor, spread in most.items()]
        return table.assign(**{"led by": most, "which moves (bp)": sizes})

    def plot(self) -> "Figure":
        """The loadings of the first three factors."""
        return bars(self.loadings.iloc[:, :3], "Credit factors", "loading", self.provenance, horizontal=True)

    def plot_scores(self, n_components: int = 3) -> "Figure":
        """The first factors through time. Scores of changes are added up, with their mean put back.

        Parameters
        ----------
        n_components : int
            How many factors to draw.

        Returns
        -------
        Figure
            A line for each factor, in standard deviations.
        """
        scores = self.scores
        if self.on == "changes":
            scores = (scores + (self.mean / self.scale) @ self.loadings).cumsum()
        title = "Cumulative credit factor moves" if self.on == "changes" else "Credit factor levels"
        shown = scores.iloc[:, : check_int("n_components", n_components)]
        return lines(shown, title, "score (standard deviations)", self.provenance)


@FactorsConfig.document
def credit_factors(
    market: Market,
    start: Day = None,
    end: Day = None,
    *,
    series: Sequence[str] | None = None,
    on: str = FactorsConfig.on,
    halflife: float | None = FactorsConfig.halflife,
) -> CreditFactors:
    """Find the patterns in which a market's spreads move together, and name them.

    A spread that moves in proportion to its level is taken in logarithms, and each is divided by its standard
    deviation, so that CCC does not drown AA. "market" widens all spreads, and "quality" the wide ones against
    the narrow. A factor that sets one currency, sector or class against the rest takes its name.

    Parameters
    ----------
    market : Market
        With two or more spread histories, given or implied from bond funds' prices.
    start, end : date or "YYYY-MM-DD", optional
        By default from the first date on which two of them are quoted, up to the market's date.
    series : list of str, optional
        The names of the spreads to fit. By default all.
    {on}
    {halflife}

    Returns
    -------
    CreditFactors
        Loadings, scores, shares of variance, and each factor's move in bp.

    Raises
    ------
    InputError
        If fewer than two spreads have 30 moves in those dates, or a name is unknown.

    Examples
    --------
    >>> import risk
    >>> credit_factors(risk.sample("mixed")[1]).named
    ['market', 'quality']
    """
    config = FactorsConfig(on, halflife)
    if not isinstance(market, Market):
        raise InputError(f"market is a {type(market).__name__}. Give risk.Market(curves, spreads=...).")
    labels = _chosen(market, series)
    levels = market.levels()[labels]
    proportional = pd.Series({label: _is_proportional(levels[label]) for label in labels}, dtype=bool)
    # Series that are fitted in bp are NaN here, and are filled in from their own levels or changes below.
    scaled = levels.clip(lower=1).where(np.broadcast_to(proportional, levels.shape))
    if config.on == "levels":
        table = (100 * np.log(scaled)).fillna(levels)
    else:
        changes = market.changes()[labels]
        table = log_changes(changes, scaled).fillna(changes)
    table = in_dates(table, start, end)
    kept = table.columns[(table.count() >= LEAST_MOVES) & (table.std() > 0)]
    table = table.loc[table[kept].count(axis=1) > 1, kept]
    if len(table) < LEAST_MOVES:
        raise InputError(
            f"Credit factors need two spread histories with {LEAST_MOVES} dates in common, and the market "
            f"has {listing(map(_name, labels)) or 'none'}.",
            "spreads",
            purpose="To give spread histories",
        )
    market.screened.require_answers(kept, table.index[0], table.index[-1])

    model = principal_components(table.rename(columns=_name), scale=True, halflife=config.halflife).model
    levels = levels.loc[: table.index[-1], kept].rename(columns=_name).rename_axis(columns="spread")
    notes = [f"Fitted to {len(table):,} {market.spacing} {config.on} from {table.index[0]:%Y-%m-%d}."]
    if short := [_name(label) for label in labels if label not in kept]:
        notes.append(f"Left out, with too little history in these dates: {listing(short, 6)}.")
    patterns = _patterns(levels.loc[table.index[0] :])
    model, names = name_by_pattern(model.noting(notes), patterns, market.provenance)
    latest, in_logs = levels.ffill().iloc[-1].rename("level"), proportional[kept].set_axis(levels.columns)
    return CreditFactors(model, names, levels=latest, proportional=in_logs, on=config.on)


def spread_histories(market: Market) -> list[str]:
    """The labels of a market's spreads. One implied from a fund is left out if its class has a history."""
    credit = CreditMarket.of(market.snapshot())
    implied = [driver for driver in credit.histories.values() if driver.fund]
    spare = {own.label for own in implied if credit.driver(own.credit_class.name, own.currency) != own}
    columns = market.joint.columns.get(SPREAD.name, slice(0))
    return [label for label in market.joint.labels[columns] if label not in spare]


def _chosen(market: Market, series: Sequence[str] | None) -> list[str]:
    labels = spread_histories(market)
    if series is None:
        return labels
    if not pd.api.types.is_list_like(series):
        raise InputError(f'series is {series!r}. Give a list such as ["IG", "HY"].')
    known = {_name(label).lower(): label for label in labels}
    names = [column_in(SPREAD.name, str(name).strip()) for name in series]
    if unknown_names := [name for name in names if name.lower() not in known]:
        raise unknown("spread history", unknown_names[0], map(_name, labels))
    return list(dict.fromkeys(known[name.lower()] for name in names))


def _name(label: str) -> str:
    return RiskFactor.parse(label).name


def _is_proportional(levels: pd.Series) -> bool:
    name = read_name(_name(str(levels.name)))
    return CLASSES[name.credit_class].proportional if name else bool(levels.min() > _NARROWEST)


def _patterns(levels: pd.DataFrame) -> dict[str, Floats]:
    """The loadings that each name stands for: all spreads alike, or some against the others."""
    names = [read_name(name) for name in levels]
    parts = {
        "currency": [name.currency if name and name.currency != "USD" else "" for name in names],
        "sector": [name.sector if name else "" for name in names],
        "class": [
            name.credit_class if name and name.credit_class not in ("IG", "HY") else "" for name in names
        ],
    }
    contrasts = {value: (np.array(own) == value) * 1.0 for own in parts.values() for value in own if value}
    # Quality orders the corporates alone, by how wide they trade.
    corporate, width = np.array(parts["class"]) == "", np.log(levels.median().clip(lower=1).to_numpy())
    if corporate.any():
        contrasts["quality"] = corporate * (width - width[corporate].mean())
    return {"market": np.ones(len(names))} | {name: own - own.mean() for name, own in contrasts.items()}

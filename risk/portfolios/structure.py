"""Where sectors and markets lie on the leading components, and which assets cluster together."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats, Ints
from risk.core.charts import heat_map
from risk.core.errors import InputError, check_choice, check_int
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.pca import Components, principal_components, supplementary
from risk.pca.counts import noise_edge
from risk.portfolios.panel import groups_of, to_panel
from risk.portfolios.synchrony import synchronised

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_CLUSTERS = 20
_MOST_LABELS = 20
_WIDEST_MAP = 300
_LEVEL = 0.05  # of significance, before it is divided among the tests that a chart shows


@dataclass(frozen=True, repr=False, eq=False)
class Structure(Result):
    """Assets and their groups on the leading components of the correlation.

    Attributes
    ----------
    coordinates : DataFrame
        Each asset's correlations with the components.
    groups : Series
        By asset: those given, or else the clusters.
    centroids : DataFrame
        Each group's mean coordinates.
    p_values : DataFrame
        Of each centroid against the other assets' mean. Empty if no groups were given, since clusters
        are chosen to differ.
    clusters : Series
        By asset, numbered from 1.
    correlation : DataFrame
        Asset x asset, in cluster order.
    horizon : int
        Periods in each of the overlapping returns behind it.
    provenance : Provenance
        The last date, the source, the assets left out and what was assumed.
    """

    coordinates: pd.DataFrame
    groups: pd.Series
    centroids: pd.DataFrame
    p_values: pd.DataFrame
    clusters: pd.Series
    correlation: pd.DataFrame
    horizon: int
    provenance: Provenance
    _fit: Components

    def summary(self) -> pd.DataFrame:
        """By group: its size, and its centroid on each component beside the p-value."""
        table = {"assets": self.groups.value_counts()[self.centroids.index]}
        for name in self.centroids:
            table[name] = self.centroids[name]
            if name in self.p_values:
                table[f"{name} p-value"] = self.p_values[name]
        return pd.DataFrame(table)

    def plot(self, x: str = "PC1", y: str = "PC2") -> "Figure":
        """The biplot: assets, their groups' centroids, and the dates (click the legend to show those).

        A filled centroid differs from the rest at the 5% level, allowing for the number of tests drawn.

        Parameters
        ----------
        x, y : str
            The components on the two axes.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        pair = [check_choice("component", name, self.coordinates.columns) for name in (x, y)]
        if x == y:
            raise InputError(f"Both axes are {x}. Choose two components.")
        shares = self._fit.variances / len(self.coordinates)
        titles = [f"correlation with {name} ({shares[name]:.0%} of variance)" for name in pair]
        title = "Assets and centroids" + ("" if self.p_values.empty else ", filled where significant")
        chart = theme.figure(title, titles[0], titles[1], self.provenance)
        mode = "markers+text" if len(self.coordinates) <= _MOST_LABELS else "markers"
        for place, (name, points) in enumerate(self.coordinates.groupby(self.groups)):
            colour, label = theme.PALETTE[place % len(theme.PALETTE)], theme.text(name)
            symbol = ("circle", "square", "triangle-up")[place // len(theme.PALETTE) % 3]
            shared = {"legendgroup": label, "name": label, "textposition": "top center", "cliponaxis": False}
            marker = {"color": colour, "symbol": symbol, "size": 6, "opacity": 0.6}
            chart.add_scatter(
                x=points[x], y=points[y], text=theme.texts(points.index), mode=mode, marker=marker, **shared
            )
            if len(points) > 1:
                tested = not self.p_values.empty
                filled = tested and self.p_values.loc[name, pair].min() < _LEVEL / (2 * len(self.centroids))
                marker = {"color": colour, "symbol": symbol + ("" if filled else "-open"), "size": 15}
                caption = label if filled or len(self.centroids) <= 6 else ""
                centre = self.centroids.loc[[name]]
                shared |= {"mode": "markers+text", "showlegend": False, "textposition": "bottom center"}
                chart.add_scatter(x=centre[x], y=centre[y], text=[caption], marker=marker, **shared)
        days = self._fit.whitened[pair] / self._fit.whitened[pair].abs().max(axis=None)
        faint = {"mode": "markers", "marker": {"color": theme.GREY, "size": 3, "opacity": 0.4}}
        text = theme.texts(days.index.astype(str))
        return chart.add_scatter(x=days[x], y=days[y], text=text, name="dates", visible="legendonly", **faint)

    def plot_clusters(self) -> "Figure":
        """The correlations in cluster order, with a frame round each cluster. A wide table is thinned."""
        step = -(-len(self.correlation) // _WIDEST_MAP)
        shown = self.correlation.iloc[::step, ::step]
        title = "Correlations by cluster" + (f" (one asset in {step})" if step > 1 else "")
        chart = heat_map(shown.rename(columns=str), title, self.provenance, zmin=-1, zmax=1)
        edges = np.append(0, np.cumsum(np.unique(self.clusters[shown.index], return_counts=True)[1])) - 0.5
        for low, high in pairwise(edges):
            chart.add_shape(type="rect", x0=low, x1=high, y0=low, y1=high, line_color=theme.ORANGE, opacity=1)
        return chart


def market_structure(
    returns: Any,
    groups: Any = None,
    n_components: int | None = None,
    *,
    n_clusters: int | None = None,
    horizon: int | None = None,
) -> Structure:
    """Place assets and their groups on the correlation's leading components, and cluster them.

    Parameters
    ----------
    returns : DataFrame, file, Market or CurveHistory
        Date x asset simple returns as fractions, NaN at gaps.
    groups : Series or dict by asset, optional
        Sectors, regions or any other labels. They take no part in the fit.
    n_components : int, optional
        By default three.
    n_clusters : int, optional
        Of Ward's method on correlation distance. By default the count with the best silhouette, from the
        number of components above noise up to 20.
    horizon : int, optional
        Periods in each overlapping return. By default 1, or 5 or 10 if markets close at different hours.

    Returns
    -------
    Structure
        Coordinates, centroids and clusters.

    Raises
    ------
    InputError
        If there are under three usable assets, an asset has no group, or an option is out of range.
    """
    panel = to_panel(returns).usable()
    if (size := len(panel.assets)) < 3:
        raise InputError(f"Returns: {size} usable assets have no structure to show. Give at least three.")
    labels = None if groups is None else groups_of("groups", groups, panel.assets)
    data, horizon, provenance = synchronised(panel, horizon)
    volatility, most = data.volatility, min(size, len(data.rows) - 1)
    count = min(3, most) if n_components is None else check_int("n_components", n_components, 2, most)
    table = pd.DataFrame(data.deviations / volatility, panel.index[horizon - 1 :], panel.assets, copy=False)
    leading = principal_components(table, min(most, max(count, _MOST_CLUSTERS)))
    fit, correlation = leading.first(count), data.matrix / volatility / volatility[:, None]
    if n_clusters is None:
        fewest = int((leading.variances > noise_edge(size, data.observations)).sum())
        last = min(size - 1, _MOST_CLUSTERS)
        choices = list(range(min(max(fewest, 2), last), last + 1))
    else:
        choices = [check_int("n_clusters", n_clusters, 1, size)]
    order, numbers = _clusters(correlation, choices)
    clusters = pd.Series(numbers, panel.assets, name="cluster")
    p_values = pd.DataFrame()
    if labels is None:
        labels = clusters.map(f"cluster {{:0{len(str(numbers.max()))}d}}".format)
    elif labels.nunique() > 1:
        p_values = supplementary(fit, labels.rename("group"), count, of="columns").p_values.loc["group"]
    coordinates, assets = fit.scaled_loadings, panel.assets[order]
    centroids, p_values = coordinates.groupby(labels.rename("group")).mean(), p_values.rename_axis("group")
    ordered = pd.DataFrame(correlation[np.ix_(order, order)], assets, assets, copy=False)
    return Structure(coordinates, labels, centroids, p_values, clusters, ordered, horizon, provenance, fit)


def _clusters(correlation: Floats, choices: list[int]) -> tuple[Ints, Ints]:
    """The assets' order in the tree, and cluster numbers from 1 in that order."""
    from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
    from scipy.spatial.distance import squareform
    from sklearn.metrics import silhouette_score

    distance = np.sqrt(np.maximum(1 - correlation, 0.0) / 2)
    np.fill_diagonal(distance, 0.0)
    tree = linkage(squareform(distance, checks=False), "ward")

    def fitness(cut: Ints) -> float:
        return silhouette_score(distance, cut, metric="precomputed") if 1 < cut.max() < len(cut) else -1.0

    return leaves_list(tree), max((fcluster(tree, count, "maxclust") for count in choices), key=fitness)

"""Principal components of any table, with labelled results. Nothing here knows about finance."""

from risk.pca.bands import Bands, bootstrap_bands
from risk.pca.components import Components
from risk.pca.counts import ComponentCount, count_components
from risk.pca.eigen import sorted_eigh, subspace_angle
from risk.pca.fit import principal_components
from risk.pca.online import OnlineComponents
from risk.pca.outliers import Outliers, find_outliers
from risk.pca.regression import ComponentRegression, component_regression
from risk.pca.robust import ReweightedComponents, RobustComponents
from risk.pca.supplements import Supplementary, supplementary

__all__ = [
    "Bands",
    "ComponentCount",
    "ComponentRegression",
    "Components",
    "OnlineComponents",
    "Outliers",
    "ReweightedComponents",
    "RobustComponents",
    "Supplementary",
    "bootstrap_bands",
    "component_regression",
    "count_components",
    "find_outliers",
    "principal_components",
    "sorted_eigh",
    "subspace_angle",
    "supplementary",
]

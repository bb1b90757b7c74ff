"""Principal components of any table, with labelled results. Nothing here knows about finance."""

from risk.pca.components import Components
from risk.pca.eigen import sorted_eigh, subspace_angle
from risk.pca.fit import principal_components

__all__ = ["Components", "principal_components", "sorted_eigh", "subspace_angle"]

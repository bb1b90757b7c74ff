"""The one call that fits components."""

from risk.core.errors import choose, whole
from risk.pca.components import Components, neutral_names
from risk.pca.model import SOLVERS, fit_model
from risk.pca.table import prepare


def principal_components(
    table: object,
    n_components: int | None = None,
    scale: bool = False,
    solver: str = "auto",
    *,
    center: bool = True,
    weights: object = None,
    halflife: float | None = None,
    variable_weights: object = None,
) -> Components:
    """Principal components of a table with a row for each observation and a column for each variable."""
    choose("solver", solver, SOLVERS)
    data = prepare(
        table,
        center=center,
        scale=scale,
        weights=weights,
        halflife=halflife,
        variable_weights=variable_weights,
    )
    most = min(data.values.shape)
    count = most if n_components is None else whole("n_components", n_components, 1, most)
    return Components(fit_model(data, count, solver), neutral_names(count))

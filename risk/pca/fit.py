"""The one call that fits components."""

from numbers import Real

import numpy as np

from risk.core.errors import InputError, check_choice, check_float, check_fraction, check_int
from risk.pca import variants
from risk.pca.components import Components, neutral_names
from risk.pca.counts import RULES, fit_by_rule
from risk.pca.model import SOLVERS, Decomposition, fit_model
from risk.pca.robust import fit_reweighted, fit_robust
from risk.pca.table import prepare

METHODS = ("standard", "robust", "reweighted", "sparse", "kernel", "ica", "factor")
_METHOD_OF_OPTION = {
    "threshold": "robust",
    "gamma": "kernel",
    "sparsity": "sparse",
    "max_variables": "sparse",
}


def principal_components(
    table: object,
    n_components: int | float | str | None = None,
    scale: bool = False,
    solver: str = "auto",
    *,
    method: str = "standard",
    center: bool = True,
    weights: object = None,
    halflife: float | None = None,
    variable_weights: object = None,
    threshold: float | None = None,
    sparsity: float | None = None,
    max_variables: int | None = None,
    gamma: float | None = None,
    seed: int = 0,
) -> Components:
    """Principal components of a table with a row for each observation and a column for each variable.

    Variances divide by n - 1. Each loading's largest entry is positive. Gaps (NaN) are allowed.

    Parameters
    ----------
    table : DataFrame or two-dimensional array
        Numbers in any units. Rows with no value are left out, and counted in a note.
    n_components : int, fraction, "marchenko-pastur" or "bootstrap", optional
        A count, a share of variance to reach, or a rule that tells components from noise. By default all
        of them, or three for the sparse, kernel, ica and factor methods.
    scale : bool
        Divide each column by its standard deviation, for correlation PCA.
    solver : {"auto", "eigh", "svd", "lanczos", "em", "nipals"}
        Chosen by shape unless named. Only the last two take gaps.
    method : {"standard", "robust", "reweighted", "sparse", "kernel", "ica", "factor"}
        "robust" sets bad cells aside and "reweighted" weights outlying rows down.
    center : bool
        Without it, variances are mean squares about zero.
    weights : Series, dict or sequence, optional
        Of the rows, none negative.
    halflife : float, optional
        The number of rows back from the latest over which weight halves.
    variable_weights : Series, dict or sequence, optional
        Each multiplies its column's variance.
    threshold : float, optional
        Robust: how many times its column's usual noise makes a cell bad. By default 8.
    sparsity : float, optional
        Sparse: an L1 penalty between 0 and 1. By default 0.5.
    max_variables : int, optional
        Sparse: the most variables in a component, in place of a penalty.
    gamma : float, optional
        Kernel: the gamma of ``exp(-gamma |x - y|^2)``.
    seed : int
        For the methods and rules that draw random numbers.

    Returns
    -------
    Components
        Scores are in the table's units, or in standard deviations if `scale`. The robust and reweighted
        methods give `RobustComponents` and `ReweightedComponents`.

    Raises
    ------
    InputError
        If the table holds text or infinities, has too few values or does not vary, or if an option is out
        of range or does not go with the method or the solver.

    References
    ----------
    Gaps: the EM algorithm of Dempster, Laird and Rubin, with the SQUAREM steps of Varadhan and Roland.
    Robust: principal component pursuit, by the method of Lin, Chen and Ma.

    Examples
    --------
    >>> rows = [(3, 4, 5), (1, 1, 2), (2, 3, 5), (3, 3, 2), (1, 5, 3)]
    >>> principal_components(rows, scale=True).explained.round(4).tolist()
    [0.5362, 0.2785, 0.1854]
    """
    check_choice("solver", solver, SOLVERS)
    check_choice("method", method, METHODS)
    seed = check_int("seed", seed, 0, 2**32 - 1)
    _check_options(method, threshold=threshold, gamma=gamma, sparsity=sparsity, max_variables=max_variables)
    if sparsity is not None and max_variables is not None:
        raise InputError("sparsity and max_variables are both given. Give one.")
    if method in ("kernel", "ica") and (weights is not None or halflife is not None or not center):
        raise InputError(
            f"method={method!r} centres its rows and cannot weight them. Leave those options out."
        )
    data = prepare(
        table,
        center=center,
        scale=scale,
        weights=weights,
        halflife=halflife,
        variable_weights=variable_weights,
    )
    most, model = min(data.values.shape), None
    if isinstance(n_components, str):
        model = fit_by_rule(data, check_choice("rule for n_components", n_components, RULES), solver, seed)
    elif isinstance(n_components, Real) and 0 < float(n_components) < 1:
        model = fit_by_rule(data, float(n_components), solver, seed)
    if model:
        count = len(model.variances)
    elif n_components is None and method == "factor":
        count = min(3, max(most - 1, 1))  # as many factors as variables would leave no room for noise
    elif n_components is None:
        count = min(3, most) if method in ("sparse", "kernel", "ica") else most
    else:
        count = check_int("n_components", n_components, 1, len(data.values) if method == "kernel" else most)
    if method == "robust":
        return fit_robust(data, count, solver, threshold or 8.0)
    if method == "reweighted":
        return fit_reweighted(data, count, solver)
    model = model or fit_model(data, min(count, most), solver)
    if method == "kernel":
        model = variants.kernel(model, count, gamma, seed)
    elif method != "standard":
        model = _linear_variant(model, method, sparsity, max_variables, seed)
    return Components(model, neutral_names(len(model.variances)), method)


def _check_options(method: str, **options: float | None) -> None:
    """Refuse an option that belongs to another method, or is not positive."""
    for name, value in options.items():
        owner = _METHOD_OF_OPTION[name]
        if value is not None and owner != method:
            raise InputError(f"{name} applies to method={owner!r} only. Choose that, or leave it out.")
        if value is not None and check_float(name, value) <= 0:
            raise InputError(f"{name} is {value!r}. Give a number above zero.")


def _linear_variant(
    base: Decomposition, method: str, sparsity: float | None, max_variables: int | None, seed: int
) -> Decomposition:
    if (rank := np.count_nonzero(base.variances > base.tolerance)) < len(base.variances):
        raise InputError(f"Table: it varies in only {rank} directions. Ask for at most that many components.")
    if method == "ica":
        return variants.independent(base, seed)
    if method == "factor":
        return variants.common_factors(base)
    if max_variables is not None:
        return variants.sparse_by_count(base, check_int("max_variables", max_variables))
    return variants.sparse_by_penalty(base, check_fraction("sparsity", sparsity or 0.5), seed)

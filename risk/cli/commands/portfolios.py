"""The `risk portfolios` command."""

import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Annotated, Any

import typer

import risk
from risk.cli.flags import DAY, flag, typed
from risk.cli.model_options import options_from
from risk.cli.options import DataFlags, Json, shared_options
from risk.cli.output import Extra, log, progress_bar, show
from risk.config.portfolios import METHODS, PortfolioConfig
from risk.core.errors import InputError, check_choice
from risk.ingest.inputs import Inputs, Source

if TYPE_CHECKING:
    import pandas as pd

    from risk.market.market import Market

_VIEWS = {
    "allocate": "allocate",
    "principal": "principal_portfolios",
    "frontier": "efficient_frontier",
    "absorption": "absorption_ratio",
    "structure": "market_structure",
    "scores": "residual_scores",
    "signal": "signal_portfolios",
    "walk-forward": "walk_forward",
}
_FLAGS = {"n_components": "components", "long_only": "long-short", "executor": "scheduler"}
_LIMIT = "[NAME=]FRACTION"
_METHODS = (
    f"How the weights are chosen. One of: {', '.join(METHODS)}. The walk-forward view takes several, and "
    "also mean-reversion and signal."
)


@shared_options
@options_from(PortfolioConfig)
def command(
    context: typer.Context,
    inputs: Inputs,
    data_flags: DataFlags,
    executor: Executor | None,
    view: Annotated[
        str, typer.Argument(help=f"The analysis to run. One of: {', '.join(_VIEWS)}.")
    ] = "allocate",
    returns: Annotated[str | None, flag("PATH", "A table of asset returns, in place of --prices.")] = None,
    tenors: Annotated[str | None, flag("2Y,10Y|all", "Add these tenors of the curve to the assets.")] = None,
    start: Annotated[str | None, flag(DAY, "The first date to use. Default: the whole history.")] = None,
    method: Annotated[list[str] | None, flag(None, _METHODS)] = None,
    components: Annotated[int | None, flag(None, "How many principal portfolios to use.")] = None,
    long_only: Annotated[
        bool, typer.Option("--long-only/--long-short", help="Rule out short sales, or allow them.")
    ] = True,
    min_weight: Annotated[
        list[str] | None, flag(_LIMIT, "The least weight of every asset, or of one.")
    ] = None,
    max_weight: Annotated[
        list[str] | None, flag(_LIMIT, "The most weight of every asset, or of one: 0.05 is 5%.")
    ] = None,
    sectors: Annotated[str | None, flag("PATH", "A table of tickers and sectors.")] = None,
    min_sector: Annotated[
        list[str] | None, flag(_LIMIT, "The least weight of every sector, or of one.")
    ] = None,
    max_sector: Annotated[
        list[str] | None, flag(_LIMIT, "The most weight of every sector, or of one.")
    ] = None,
    window: Annotated[
        int | None, flag(None, "How many dates each fit uses, in walk-forward, absorption and scores.")
    ] = None,
    rebalance: Annotated[
        int | None, flag(None, "How many dates lie between trades. Default: a month.")
    ] = None,
    cost: Annotated[float | None, flag(None, "The cost of each trade, in bp. Default: 10.")] = None,
    out: Annotated[str | None, flag("PATH", "Save the allocation as positions, in CSV.")] = None,
    value: Annotated[float, typer.Option(help="What the saved book is worth.")] = 1e6,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Allocate among assets, find their principal portfolios, or test strategies on past returns."""
    analysis = getattr(risk.portfolios, _VIEWS[check_choice("view", view, _VIEWS)])
    if "book" not in data_flags.given:  # --book is refused below, but a workspace's book is just not needed
        inputs = inputs.with_sources({key: each for key, each in inputs.sources.items() if key != "book"})
    table, market = _load(inputs, returns, tenors, start)
    if out is not None and (view != "allocate" or market is None):
        raise InputError("--out needs the allocate view, and --curves and --prices to size the positions.")
    grouped = sectors or view in ("allocate", "structure") or min_sector or max_sector
    groups = _sectors(inputs, sectors, table) if grouped else None
    given = typed(context, [*options, "long_only", "window", "rebalance", "cost"]) | {
        "n_components": components,
        "groups" if view == "structure" else "sectors": groups,
        "min_weight": _limits(min_weight, table.columns),
        "max_weight": _limits(max_weight, table.columns),
        "min_sector": _limits(min_sector, () if groups is None else groups.unique()),
        "max_sector": _limits(max_sector, () if groups is None else groups.unique()),
        "executor": executor,
    }
    if view == "walk-forward":
        given["strategies"] = method
    elif method:
        if len(method) > 1:
            raise InputError("--method is repeated. Give one, or compare several with walk-forward.")
        given["method"] = method[0]
    with progress_bar("Windows") as progress:
        result = analysis(table, **_accepted(analysis, view, given, progress))
    if out is not None:
        from risk.tables import write_csv

        write_csv(result.to_book(market, value).positions.dropna(axis=1, how="all"), out, index=True)
        log(f"Wrote {out}")
    show(result, as_json, *_tables(view, result), rows=40)


def _load(
    inputs: Inputs, returns: str | None, tenors: str | None, start: str | None
) -> "tuple[pd.DataFrame, Market | None]":
    """The returns to analyse, and the market if there is one."""
    from risk.portfolios.universe import asset_returns, between

    if inputs.book or (returns is not None and (inputs.sources or inputs.sample or tenors)):
        raise InputError("Give --returns alone, or --prices and --curves. No --book is read.")
    if returns is not None:
        return between(Source.of(returns).read("returns"), start, inputs.as_of), None
    if inputs.prices and not inputs.curves and tenors is None:
        with progress_bar("Downloading") as progress:
            prices = inputs.load_series("prices", progress)
        return asset_returns(prices, start=start, end=inputs.as_of, answers=inputs.answers), None
    market = inputs.load_market()
    chosen = tenors if tenors in (None, "all") else str(tenors).split(",")
    return asset_returns(market, tenors=chosen, start=start), market


def _sectors(inputs: Inputs, path: str | None, table: "pd.DataFrame") -> "pd.Series | None":
    if path is None and not (inputs.sample_name and table.attrs.get("simulated")):
        return None
    known = risk.ingest.sample_sectors() if path is None else risk.ingest.read_sectors(path)
    return risk.portfolios.asset_groups(known, table.columns)


def _limits(given: list[str] | None, names: Any) -> float | dict[str, float] | None:
    """Bounds on weights. A bare number applies to every name, and NAME=number overrides it for one."""
    if not given:
        return None
    try:
        limits = {name.strip(): float(number) for name, _, number in (text.rpartition("=") for text in given)}
    except ValueError:
        raise InputError(
            f"The limit {' '.join(given)!r} is not {_LIMIT}. Write 0.05, or Energy=0.2."
        ) from None
    if len(limits) < len(given):
        raise InputError(f"The limits {' '.join(given)!r} set one bound twice. Give each once.")
    if list(limits) == [""]:
        return limits[""]
    return (dict.fromkeys(names, limits.pop("")) if "" in limits else {}) | limits


def _accepted(
    analysis: Callable[..., Any], view: str, given: dict[str, Any], progress: Any
) -> dict[str, Any]:
    """The options that the user set, for the view's function. One that it would ignore is refused."""
    known = set(inspect.signature(analysis).parameters)
    if "options" in known:
        known |= set(inspect.signature(risk.allocate).parameters) - {"method"}
    options = {name: value for name, value in given.items() if value is not None}
    if unused := [name for name in options if name not in known]:
        name = _FLAGS.get(unused[0], unused[0].replace("_", "-"))
        raise InputError(f"--{name} has no effect on the {view} view. Leave it out.")
    return options | ({"progress": progress} if "progress" in known else {})


def _tables(view: str, result: Any) -> Iterator[Extra]:
    if view == "allocate":
        yield Extra("diversification", "Diversification", result.diversification().summary())
        if result.sectors is not None:
            yield Extra("sectors", "Sectors", result.by_sector())
    elif view == "principal":
        yield Extra("leading_weights", "Leading weights", result.weights.iloc[:, :5])
    elif view == "structure":
        assets = result.coordinates.assign(cluster=result.clusters)
        yield Extra("assets", "Assets", assets.loc[result.correlation.index])

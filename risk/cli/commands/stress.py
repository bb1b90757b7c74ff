"""The `risk stress` command."""

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

import risk
from risk.cli.flags import DAY, Relative, Units, flag, pairs, typed
from risk.cli.loading import benchmark_of
from risk.cli.model_options import options_from
from risk.cli.options import DataFlags, Json, shared_options
from risk.cli.output import Extra, by_tag, say, show, show_json, table_text
from risk.config.stress import StressConfig
from risk.core.errors import InputError, check_choice
from risk.ingest.inputs import Inputs

if TYPE_CHECKING:
    from risk.stress import StressTest

_SOURCES = (
    "A file of scenarios, an episode, or one of the sets standard, curve, factors, tenors, basel and "
    "episodes. Repeat it for several."
)
_DETAIL = ("by", "detail")
_ACTIVE = ("relative", "units")
_OPTIONS = {
    "scenarios": ("scenarios", "shock", "fill", "zero_rates", "start", "end", "horizon", *_DETAIL, *_ACTIVE),
    "grid": ("bp", "horizon", *_ACTIVE),
    "worst": ("count", "horizon", *_DETAIL, *_ACTIVE),
    "basel": ("capital", "edition", "floor", "offset", *_DETAIL),
    "reverse": ("loss", "distance", "horizon", "by", *_ACTIVE),
    "macro": ("history", "scenarios", "shock", "components", "bank", "capital", "rates", "spread_beta"),
    "episodes": (),
}


@shared_options
@options_from(StressConfig, "horizon", "fill", "count", "edition", "offset", "loss", "distance", "rates")
def command(
    context: typer.Context,
    inputs: Inputs,
    data_flags: DataFlags,
    executor: Executor | None,
    analysis: Annotated[
        str, typer.Argument(metavar="ANALYSIS", help="One of those listed above.", show_default=False)
    ] = "scenarios",
    scenarios: Annotated[list[str] | None, flag("PATH|NAME", _SOURCES, "--scenarios", "--scenario")] = None,
    shock: Annotated[
        list[str] | None,
        flag("LABEL=SIZE", "One term of a scenario, such as 10Y=50, twist=2sd, stocks=-20 or PC1=-3."),
    ] = None,
    zero_rates: Annotated[bool, typer.Option("--zero-rates", help="Apply --shock to zero rates.")] = False,
    start: Annotated[str | None, flag(DAY, "Replay the market's move from this date.")] = None,
    end: Annotated[str | None, flag(DAY, "The replay's last date. Default: --as-of.")] = None,
    by: Annotated[str | None, flag("TAG", "Also show P&L by a tag, type, curve, currency or id.")] = None,
    detail: Annotated[bool, typer.Option("--detail", help="Also show P&L by factor, and the moves.")] = False,
    bp: Annotated[
        bool, typer.Option("--bp", help="Step the grid in bp of factor score, not in standard deviations.")
    ] = False,
    capital: Annotated[
        list[str] | None,
        flag("[NAME=]AMOUNT", "Tier 1 capital, for basel and macro.", "--capital", "--tier1"),
    ] = None,
    floor: Annotated[str | None, flag("eu|PERCENT", "The lowest shocked zero rate, for basel.")] = None,
    history: Annotated[str | None, flag("PATH", "The macro history, such as the Fed's or FRED-MD.")] = None,
    components: Annotated[int | None, flag("N", "How many macro factors to fit.")] = None,
    bank: Annotated[
        list[str] | None, flag("NAME=PATH", "A bank's book, for macro. Repeat it for several.")
    ] = None,
    spread_beta: Annotated[
        list[str] | None, flag("DRIVER=BETA", "A spread's move for each bp of the BBB spread, for macro.")
    ] = None,
    relative: Relative = None,
    units: Units = "money",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run stress tests. With no options, run the standard set of scenarios.

    \b
    ANALYSIS is one of:
      scenarios  Run files, episodes, replays or shocks. This is the default.
      grid       Give the P&L over a grid of shift and twist.
      worst      Find the book's worst periods in the history.
      basel      Run the six IRRBB shocks and the outlier test.
      reverse    Find the likeliest way to lose --loss, or the worst move
                 within --distance.
      macro      Run macro factor shocks or a supervisor's --scenario file.
      episodes   List the historical episodes that come with Eigenrisk.
    """  # noqa: D301 (the help needs a real backspace, which keeps its lines apart)
    given = typed(context, chain(*_OPTIONS.values()))
    allowed = _OPTIONS[check_choice("analysis", analysis, _OPTIONS)]
    for name in given.keys() - set(allowed):
        owners = " or ".join(f"`risk stress {owner}`" for owner, names in _OPTIONS.items() if name in names)
        raise InputError(f"--{name.replace('_', '-')} belongs to {owners}. Use that, or leave it out.")
    settings = {name: value for name, value in options.items() if name in allowed and name != "fill"}
    if analysis == "episodes":
        table = risk.stress.episode_table()
        lines = [f"{name}: {text}" for name, text in table["what_happened"].items()]
        text = "\n".join([table_text(table.drop(columns="what_happened")), "", *lines])
        return show_json(table) if as_json else say(text)
    if analysis == "macro":
        return _macro(inputs, given, as_json, executor=executor, **settings)
    book, market = inputs.load()
    if analysis != "basel":  # Basel sets a bank's own loss against its capital, so it has no benchmark
        book = risk.pricing.active_book(book, market, benchmark_of(inputs, market, relative), units)
    if analysis == "grid":
        show(risk.stress.factor_grid(book, market, unit="bp" if bp else "sd", **settings), as_json)
    elif analysis == "reverse":
        found = risk.reverse_stress(book, market, **settings)
        tables = Extra(None, "Shock", found.shock), Extra(None, "Nearest dates", found.nearest)
        show(found, as_json, *tables, *_details(found.test, by, False))
    elif analysis == "basel":
        if capital and len(capital) > 1:
            raise InputError("--capital is repeated, but `risk stress basel` tests one bank. Give it once.")
        tier1 = _number(capital[0]) if capital else None
        basel = risk.stress.basel_test(book, market, tier1, floor=floor and _number(floor), **settings)
        details = _details(basel.test, None if by == "currency" else by, detail or as_json)
        show(basel, as_json, Extra(None, "By currency", basel.by_currency.T), *details)
    else:
        if analysis == "worst":
            test = risk.stress.worst_windows(book, market, **settings)
        else:
            chosen = _scenarios_of_flags(given, market) or _scenarios_of_workspace(data_flags)
            test = risk.stress_test(book, market, chosen, executor=executor, **settings)
        periods = [Extra(None, "Periods", test.periods)] if len(test.periods) else []
        show(test, as_json, *periods, *_details(test, by, detail or as_json), rows=200)


def _details(test: "StressTest", by: str | None, detail: bool) -> Iterator[Extra]:
    if detail:
        yield Extra("by_factor", "By factor", test.by_factor.T)
        yield Extra("shocks", "Shocks", test.shocks)
    if by is not None:
        yield by_tag(by, test.by(by).T)


def _scenarios_of_flags(given: dict[str, Any], market: Any) -> list[Any] | None:
    from risk.stress.scenario import scenario_of

    chosen = list(given.get("scenarios", ()))
    if "shock" in given:
        on = "zero" if "zero_rates" in given else "quotes"
        chosen.append(
            scenario_of(pairs("shock", given.get("shock", ())), fill=given.get("fill", "none"), on=on)
        )
    elif given.keys() & {"fill", "zero_rates"}:
        raise InputError("--fill and --zero-rates apply to --shock. Give one, such as --shock 10Y=50.")
    if "start" in given:
        chosen.append(risk.stress.replay(given["start"], given.get("end", market.as_of)))
    elif "end" in given:
        raise InputError("--end closes a replay. Give its --start too.")
    return chosen or None


def _scenarios_of_workspace(flags: DataFlags) -> list[str] | None:
    """The sets and the named scenarios of the workspace, if there is one."""
    return list(flags.workspace.config(**flags.fields()).analysis.scenarios) if flags.workspace else None


def _macro(inputs: Inputs, given: dict[str, Any], as_json: bool, **options: Any) -> None:
    history, files = given.get("history"), given.get("scenarios", [])
    if len(files) + ("shock" in given) > 1:
        raise InputError("macro runs one --scenario file, or one set of --shock terms. Give one of them.")
    scenario = files[0] if files else pairs("shock", given.get("shock", ())) or None
    if history is None:
        if inputs.sample_name is None or files:
            raise InputError("macro needs --history: a panel such as the Fed's historic file or FRED-MD.")
        history, stagflation = risk.stress.sample_macro()
        scenario = scenario or stagflation
    market = inputs.load_market()
    books = pairs("bank", given.get("bank", ()), inputs.read_book)
    if books and inputs.sample_name:
        raise InputError("--bank needs --curves too; the simulated sample never fills in beside other data.")
    if inputs.sample_name:
        books = risk.ingest.sample_banks()
    elif inputs.book or not books:
        books["Book"] = inputs.load_book()
    amounts = given.get("capital", [])
    alone = len(amounts) == 1 and "=" not in amounts[0]
    capital = _number(amounts[0]) if alone else pairs("capital", given.get("capital", ()), _number)
    model = risk.stress.macro_factors(history, market, given.get("components"))
    options |= {
        "capital": capital,
        "spread_betas": pairs("spread-beta", given.get("spread_beta", ()), _number),
    }
    result = risk.stress.macro_stress(books, market, model, scenario, **options)
    shown = {"PnL": result.pnl, "Moves": result.moves}
    shown |= {"Factors": model.summary(), "Regression fit": model.fit}
    show(result, as_json, *(Extra(None, title, table) for title, table in shown.items()))


def _number(text: str) -> Any:
    """A number, or else the text, for the analysis to take or refuse."""
    try:
        return float(text)
    except ValueError:
        return text

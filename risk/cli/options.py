"""The options that commands share, declared once."""

import functools
import inspect
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

import risk
from risk.cli.advice import CURVE_OPTIONS, read_value
from risk.cli.loading import CommandInputs
from risk.cli.output import log
from risk.cli.stored_settings import stored_settings
from risk.config.credit_rules import load_credit_rules
from risk.core.errors import DataUnavailable, InputError, unknown
from risk.ingest.inputs import SETTINGS, Inputs, Source
from risk.ingest.table_keys import BOOKS, LIABILITIES, TABLES, curve_key, short_name, table_of
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.quality.questions import ACTIONS, Answer, read_answers

if TYPE_CHECKING:
    from risk.workspace import Workspace

Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

_NAMED = re.compile(r"([\w€][\w€ -]*)=(.*)", re.DOTALL)
_CONNECT_SECONDS = 10


def _flag(metavar: str, text: str, kind: Any = list[str]) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text)]


_DATA_FLAGS = {
    "workspace": _flag("NAME", "Use a workspace's data and settings. Other options override them.", str),
    "market": _flag(
        "NAME",
        "Download a whole market: us, euro, uk, japan or canada. Repeat it for several; store:us uses no "
        "network. Files given beside it add to its parts, or replace them.",
    ),
    "curves": _flag(
        "[NAME=]PATH",
        "The yield history: a file, a quoted pattern, fetch:ust (or ust-real, fred, ecb, boe, mof, boc) or "
        "store:ust. Repeat it to merge files; give names for several curves.",
    ),
    "book": _flag(
        "PATH", "A file of positions, or fetch:AGG for a US fund's filing. Repeat it to add files together."
    ),
    "benchmark": _flag("PATH", "The benchmark's positions: a file, or fetch:AGG for a fund's filing."),
    "liabilities": _flag(
        "PATH", "Projected payments by year or date, nominal or linked. They are added to the book."
    ),
    "extrapolation": _flag(
        "METHOD",
        "How curves continue past their last tenor: flat-zero, flat-forward or "
        '"smith-wilson ufr=3.3 llp=20".',
        str,
    ),
    "contact": _flag(
        "TEXT",
        "Your name and email, which are sent only to the SEC, for a filing. Default: RISK_CONTACT.",
        str,
    ),
    "as_of": _flag(
        "YYYY-MM-DD", "The date of the analysis. No later data is used. Default: the last date.", str
    ),
    "skip_unsupported": Annotated[
        bool | None, typer.Option("--skip-unsupported", help="Go on without positions that cannot be priced.")
    ],
    "credit_rules": _flag(
        "PATH", "A TOML file of rules that override credit classes, ratings and issuers.", str
    ),
    **{name: _flag("PATH", f"{kind.title}. {kind.layout}") for name, kind in HISTORY_KINDS.items()},
    "prices": _flag("PATH", "Equity prices: a file of adjusted prices, or fetch:AAPL,MSFT."),
    "currency": _flag("CODE", "The reporting currency.", str),
    "sample": _flag("NAME", "Use a simulated sample: bonds, mixed, fund, bank or pension.", str),
    "unit": _flag("[NAME=]UNIT", "The unit of a curve's yields: percent, decimal or bp."),
    "quote": _flag(
        "[NAME=]QUOTE",
        "What a curve's yields are: par, zero or swap. Default: what the file says, or else par.",
    ),
    "kind": _flag("[NAME=]KIND", "The kind of a curve: nominal, real or swap."),
    "read": _flag(
        "TABLE.OPTION=VALUE",
        "Set any option of a table's reader, as in curves.dayfirst=true, SOFR.sheet=Rates or "
        "book.columns.notional=Face.",
    ),
    **{action: _flag("SERIES@DATE", f"Answer a doubtful quote: {does}.") for action, does in ACTIONS.items()},
}
_SHARED_FLAGS = {
    "inputs": _DATA_FLAGS,
    "data_flags": _DATA_FLAGS,
    "executor": {"scheduler": _flag("ADDRESS", "Run on this Dask cluster. Default: local threads.", str)},
}


@dataclass(frozen=True)
class DataFlags:
    """The data flags that the user typed. `given` has their values by name."""

    given: dict[str, Any]

    @functools.cached_property
    def workspace(self) -> "Workspace | None":
        """The workspace that --workspace names."""
        return risk.Workspace(self.given["workspace"]) if "workspace" in self.given else None

    def inputs(self) -> Inputs:
        """The data to load: any workspace's, overridden by the flags."""
        return self.reading(self.workspace.inputs(**self.fields()) if self.workspace else self.named())

    def fields(self) -> dict[str, Any]:
        """The fields of `Inputs` that the flags set, without the readers' options."""
        return {name: value for name, value in vars(self.named()).items() if value}

    def named(self) -> Inputs:
        """The flags' own tables and settings, without the readers' options."""
        flags = self.given
        for table in (*BOOKS, LIABILITIES):
            books = flags.get(table, ())
            if len(set(map(os.path.realpath, books))) < len(books):
                raise InputError(
                    f"--{table} names one file twice, which would double its positions. Name it once."
                )
        places: dict[str, list[str]] = {}
        for given in flags.get("curves", ()):
            name, place = ("", given) if os.path.exists(given) else _split_name(given)
            places.setdefault(curve_key(name), []).append(place)
        places |= {table: flags[table] for table in TABLES[1:] if table in flags}
        settings = {name: flags[name] for name in (*SETTINGS, "contact") if name in flags}
        if "credit_rules" in settings:
            settings["credit_rules"] = load_credit_rules(settings["credit_rules"])
        sources = {key: Source.of(paths) for key, paths in places.items()}
        return Inputs(**settings, answers=_answers(flags)).with_sources(sources)

    def reading(self, inputs: Inputs) -> Inputs:
        """The inputs with the readers' options that --read, --unit, --quote and --kind give."""
        sources = inputs.sources
        for key, options in self.reader_options(list(self.named().sources), list(sources)).items():
            for option, value in options.items():
                sources[key] = sources[key].with_option(option, value)
        return inputs.with_sources(sources)

    def reader_options(self, named: list[str], others: list[str]) -> dict[str, dict[str, Any]]:
        """The readers' options by table.

        An option such as `curves.unit` applies to the matching tables among those that the flags have
        `named`. If none matches, it applies to those among the `others`, such as a workspace's.
        """
        found: dict[str, Source] = {}
        for name, option, value in _reader_options(self.given):
            fitting = [key for key in named if name in (table_of(key), short_name(key))]
            for key in _keys_named(name, fitting or list(dict.fromkeys([*named, *others]))):
                found[key] = found.get(key, Source(())).with_option(option, value)
        return {key: dict(source.options) for key, source in found.items()}


def _reader_options(flags: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each table name, option and value. An option for one curve comes last, so that it wins."""
    for option in CURVE_OPTIONS:
        for name, value in sorted(map(_split_name, flags.get(option, ())), key=lambda pair: bool(pair[0])):
            yield name or "curves", option, value
    for setting in flags.get("read", ()):
        path, equals, text = setting.partition("=")
        name, *keys = path.split(".", 2)
        if not equals or not keys or keys[0] == "path":
            raise InputError(
                f"--read {setting!r} is not TABLE.OPTION=VALUE. Write it like curves.dayfirst=true."
            )
        yield name, keys[0], {keys[1]: text} if len(keys) > 1 else read_value(text)


def _answers(flags: dict[str, Any]) -> tuple[Answer, ...]:
    actions: dict[str, str] = {}
    for action in ACTIONS:
        for cell in flags.get(action, ()):
            if "@" not in cell:
                raise InputError(f"--{action} {cell!r} is not SERIES@DATE. Write it like 10Y@2024-03-28.")
            if actions.setdefault(cell, action) != action:
                raise InputError(f"{cell} is given to both --{actions[cell]} and --{action}. Choose one.")
    return read_answers((*cell.rsplit("@", 1), action) for cell, action in actions.items())


def _split_name(given: str) -> tuple[str, str]:
    match = _NAMED.fullmatch(given)
    return (match[1].strip(), match[2]) if match else ("", given)


def _keys_named(name: str, keys: list[str]) -> list[str]:
    """The sources that a name stands for: one table, one curve, or all "curves"."""
    if not keys:
        raise InputError(
            f"An option says how to read {name}, but none is named. Name the file, as with --curves."
        )
    found = [key for key in keys if table_of(key) == name] or [key for key in keys if short_name(key) == name]
    if not found:
        raise unknown("table or curve", name, [*map(short_name, keys), *map(table_of, keys)])
    return found


def _log_stored_date(flags: DataFlags, inputs: Inputs) -> None:
    if inputs.as_of and "as_of" not in flags.given:
        log(f"The workspace is set to {inputs.as_of}. --as-of gives another date.")


def _refuse_overwriting(inputs: Inputs, name: str, out: str | None) -> None:
    """Refuse to save over a file that the command reads."""
    if out and os.path.isfile(out) and any(path.exists() and path.samefile(out) for path in inputs.paths()):
        raise InputError(f"--{name} {out} would overwrite a file that this command reads. Name another file.")


@contextmanager
def _executor_option(scheduler: str | None) -> Iterator[Executor | None]:
    if not scheduler:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'eigenrisk[dask]'.") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"--scheduler is {scheduler!r}. Give an address such as tcp://host:8786.") from None
    except OSError:
        raise DataUnavailable(
            f"No Dask scheduler answered at {scheduler}. Check the address and that the cluster is running."
        ) from None
    with client:
        yield client.get_executor(pure=False)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options that its parameters ask for.

    A parameter `inputs` becomes --workspace, --curves, --book, --as-of and the other data options, and
    receives an `Inputs`. A parameter `data_flags` receives those options as they were given. A parameter
    `executor` becomes --scheduler, and receives a Dask executor or None.
    """
    own = inspect.signature(command).parameters
    flags = {name: kind for key, kinds in _SHARED_FLAGS.items() if key in own for name, kind in kinds.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        taken = {name: given.pop(name) for name in flags}
        context = given["context"] if "context" in own else given.pop("context")
        data = DataFlags({name: taken[name] for name in _DATA_FLAGS if taken.get(name) is not None})
        if "data_flags" in own:
            given["data_flags"] = data
        if "inputs" in own:
            given["inputs"] = CommandInputs(**vars(data.inputs()))
            for name in ("out", "save"):
                _refuse_overwriting(given["inputs"], name, given.get(name))
            if data.workspace:
                given |= stored_settings(context, getattr(command, "options_model", None), data.workspace)
                _log_stored_date(data, given["inputs"])
        with _executor_option(taken.get("scheduler")) as executor:
            command(**given, **({"executor": executor} if "executor" in own else {}))

    by_keyword = inspect.Parameter.KEYWORD_ONLY
    listed = [each.replace(kind=by_keyword) for name, each in own.items() if name not in _SHARED_FLAGS]
    listed += [
        inspect.Parameter(name, by_keyword, default=None, annotation=kind) for name, kind in flags.items()
    ]
    if "context" not in own:
        listed.append(inspect.Parameter("context", by_keyword, annotation=typer.Context))
    run.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return run

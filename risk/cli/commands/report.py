"""The `risk report` command."""

import tomllib
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import risk
from risk.cli.advice import answer_flags
from risk.cli.flags import DAY, flag, typed
from risk.cli.model_options import options_from
from risk.cli.options import DataFlags, Json, shared_options
from risk.cli.output import ExitCode, log, progress_bar, say, show_table
from risk.config.var import VaRConfig
from risk.market.quality.questions import Question

if TYPE_CHECKING:
    from risk.report import Report, ReportConfig
    from risk.workspace import Workspace


@shared_options
@options_from(VaRConfig)
def command(
    context: typer.Context,
    data_flags: DataFlags,
    executor: Executor | None,
    config: Annotated[
        Path | None, typer.Argument(help="A TOML file from `risk init`. Flags override its keys.")
    ] = None,
    out: Annotated[
        Path | None, flag("DIR", "The report folder. Default: reports, or the workspace's.")
    ] = None,
    start: Annotated[str | None, flag(DAY, "Backfill from this date.")] = None,
    end: Annotated[str | None, flag(DAY, "Backfill up to this date.")] = None,
    max_age: Annotated[
        int | None,
        typer.Option(
            help="Refuse data that is older than this many business days. Default with a config: 1."
        ),
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="First read the workspace's files and downloads again.")
    ] = False,
    limit: Annotated[
        list[str] | None,
        flag(
            "NAME",
            "A ready-made limit, such as ucits or 18f-4, or MEASURE=LIMIT, such as tracking_error=2%. "
            "Repeat it for several.",
        ),
    ] = None,
    deliver: Annotated[bool, typer.Option(help="Send the config's mail and webhook.")] = True,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write the risk report as HTML, Excel and JSON, and check limits.

    Exit codes: 0 success, 2 bad input, a doubtful quote or a limit that could not be checked, 3 data stale or
    unreachable, 4 limit breached, 5 written but not delivered, 1 any other fault.
    """
    from risk.report.advice import advice_for_config
    from risk.workspace.home import make_private

    if start is None and end is not None:
        raise risk.InputError("--end closes a range to backfill. Give --start too, or --as-of for one date.")
    # Only a flag that was typed takes the place of the config's key.
    given = typed(context, context.params)
    workspace = data_flags.workspace
    if workspace:
        if refresh:
            with progress_bar("Refreshing") as progress:
                changed = workspace.refresh(progress=progress, contact=data_flags.given.get("contact"))
                log("\n".join(changed) or "The sources have nothing new.")
        settings, data = _workspace_config(workspace, data_flags, config), {}
    elif refresh:
        raise risk.InputError("--refresh brings a workspace up to date. Name one with --workspace.")
    else:
        settings = risk.report.ReportConfig.read(config) if config else risk.report.ReportConfig()
        data = {key: value for key, value in vars(data_flags.inputs()).items() if value}
    settings = settings.changed(
        analysis=settings.analysis.changed(**{name: options[name] for name in options if name in given}),
        freshness=settings.freshness.changed(**({} if max_age is None else {"max_age": max_age})),
        limits=(*settings.limits, *(limit or ())),
    )
    with progress_bar("Reporting") as progress, advice_for_config(config, given):
        data |= {"out": out, "executor": executor, "progress": progress}
        if start is None:
            labelled = config is None and not refresh and settings.freshness.max_age is None
            report = risk.write_report(settings, deliver=deliver, allow_stale=labelled, **data)
        else:
            added = risk.report.backfill(settings, start, end, **data)
    if workspace:
        make_private(workspace.folder)
    if start is None:
        _show_report(report, as_json, from_config=config is not None)
        raise typer.Exit(_exit_code({report.status}, bool(report.undelivered)))
    log("\n".join([*added.attrs["notes"], f"Runs added: {len(added):,}. Dates that had one are unchanged."]))
    show_table(added, as_json)
    raise typer.Exit(_exit_code(set(added["status"])))


def _workspace_config(workspace: "Workspace", flags: DataFlags, path: Path | None) -> "ReportConfig":
    """The workspace's config. A config file's keys override it, and flags override both."""
    from risk.tables import read_text

    if path is None:
        config = workspace.config(**flags.fields())
    else:
        file, stated = risk.report.ReportConfig.read(path), tomllib.loads(read_text(path))
        data = {key: getattr(file.data, key) for key in stated.pop("data", {})}
        answers = (*file.data.answers, *flags.named().answers)
        config = workspace.config(**data | flags.fields() | {"answers": answers})
        changes = {key: getattr(file, key) for key in stated}
        for table in changes.keys() & {"analysis", "freshness"}:  # these two are merged key by key
            keys = {key: getattr(changes[table], key) for key in stated[table]}
            changes[table] = getattr(config, table).changed(**keys)
        config = config.changed(**changes)
    return config.changed(data=flags.reading(config.data))


def _show_report(report: "Report", as_json: bool, from_config: bool) -> None:
    missing = [f"{title}: {part.missing}" for _, title, part in report.titled_sections() if part.missing]
    lines = report.lines(with_answers=from_config)
    if not from_config and (questions := report.headline["questions"]):
        lines.append(answer_flags([Question(**question) for question in questions]))
    log("\n".join([*lines, *missing, f"Stored in {report.folder}", *report.undelivered]))
    say(report.to_json().decode() if as_json else str(Path(report.folder or "", "report.html")))


def _exit_code(statuses: set[str], undelivered: bool = False) -> int:
    if "breach" in statuses:
        return ExitCode.LIMIT_BREACH
    if "unchecked" in statuses:
        return ExitCode.BAD_INPUT
    return ExitCode.NOT_DELIVERED if undelivered else 0

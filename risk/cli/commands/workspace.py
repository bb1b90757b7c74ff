"""The `risk workspace` command."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import risk
from risk.cli.advice import read_value
from risk.cli.flags import DAY, flag, typed
from risk.cli.options import DataFlags, Json, shared_options
from risk.cli.output import log, progress_bar, say, show_json
from risk.core.errors import InputError, check_choice
from risk.ingest.inputs import SETTINGS

if TYPE_CHECKING:
    from risk.workspace import Workspace

_ADDING = ("date", "scenarios", "setting")
_ACTIONS = {
    "list": (),
    "create": _ADDING,
    "add": _ADDING,
    "show": (),
    "log": (),
    "refresh": (),
    "remove": ("date",),
    "import": (),
    "export": ("force",),
    "undo": (),
    "redo": (),
    "delete": ("force",),
}
_NEEDS_ITEM = {"remove": "the table", "import": "the zip, config or report folder", "export": "the zip"}


@shared_options
def command(
    context: typer.Context,
    data_flags: DataFlags,
    action: Annotated[
        str, typer.Argument(metavar="ACTION", help="One of those listed above.", show_default=False)
    ] = "list",
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The workspace.")] = None,
    item: Annotated[
        str | None, typer.Argument(metavar="ITEM", help="The KEY, PATH or NUMBER that the action takes.")
    ] = None,
    date: Annotated[str | None, flag(DAY, "The date of --book. Default: its own.")] = None,
    scenarios: Annotated[list[str] | None, flag("PATH", "A file of scenarios to keep.")] = None,
    setting: Annotated[
        list[str] | None,
        flag("KEY=VALUE", "Change a setting, as in confidence=0.975. KEY= restores its default.", "--set"),
    ] = None,
    force: Annotated[bool, typer.Option("--yes", help="Delete, or overwrite a zip, without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Keep data, books by date, limits and runs under a name, for --workspace.

    \b
    ACTION is one of:
      list                List the workspaces. This is the default.
      create NAME         Make one, with any data that the options name.
      add NAME            Store data, a dated book, scenarios or settings.
      show NAME           Show what it holds.
      log NAME            List its changes.
      refresh NAME [KEY]  Read tables again from their files or downloads.
      remove NAME KEY     Remove a table, a scenario:NAME or the book of --date.
      import NAME PATH    Import a zip, a report's config or a report folder.
      export NAME PATH    Write it as a zip.
      undo NAME [NUMBER]  Take back the last change, or one from the log.
      redo NAME           Make the change that was last undone again.
      delete NAME         Delete it for good.
    """  # noqa: D301 (the help needs a real backspace, which keeps its lines apart)
    _check(context, check_choice("action", action, _ACTIONS), name, item, data_flags)
    if name is None:
        names = risk.Workspace.names()
        return show_json(names) if as_json else say("\n".join(names) or "There is no workspace yet.")
    is_new = action == "create" or (action == "import" and not _exists(name))
    workspace = risk.Workspace.create(name) if is_new else risk.Workspace(name)
    if action == "show":
        return _show(workspace, as_json)
    if action == "log":
        return _show_log(workspace, as_json)
    if action == "export":
        return _export(workspace, Path(item or ""), force)
    if action == "delete":
        return _delete(workspace, force)
    before, notes = workspace.revision, list[str]()
    try:
        if action in ("create", "add"):
            _add(workspace, data_flags, date, scenarios or [], setting or [])
        else:
            notes = _change(workspace, action, item, date)
    except InputError:
        if is_new and not workspace.revision:  # so that the mended command can be given again
            workspace.delete()
        raise
    done = [
        *([f"Created {workspace.name}"] if is_new else []),
        *workspace.log()["change"].loc[: before + 1][::-1],
    ]
    if as_json:
        return show_json({"changes": done, "notes": notes})
    say("\n".join([*done, *notes]) or "Nothing has changed.")


def _check(context: typer.Context, action: str, name: str | None, item: str | None, flags: DataFlags) -> None:
    """Refuse whatever an action would ignore."""
    if "workspace" in flags.given or (name is None) != (action == "list"):
        raise InputError(f"Write it as: risk workspace {action}{'' if action == 'list' else ' NAME'}.")
    if item is None and action in _NEEDS_ITEM:
        raise InputError(f"Name {_NEEDS_ITEM[action]} after the workspace.")
    if item is not None and action not in (*_NEEDS_ITEM, "undo", "refresh"):
        raise InputError(
            f"`risk workspace {action}` takes no {item!r}. Name data with options such as --book."
        )
    allowed = [*_ACTIONS[action], *(flags.given if action in ("create", "add") else ())]
    given = typed(context, [*_ADDING, "force", *flags.given])
    for option in context.command.params:
        if option.name in given and option.name not in allowed:
            raise InputError(f"{option.opts[0]} does not go with `risk workspace {action}`. Leave it out.")


def _exists(name: str) -> bool:
    return name.strip().casefold() in map(str.casefold, risk.Workspace.names())


def _add(
    workspace: "Workspace",
    flags: DataFlags,
    date: str | None,
    scenarios: list[str],
    assignments: list[str],
) -> None:
    """Store all that the options name, as one change."""
    from risk.workspace.sources import in_storing_order

    if date and "book" not in flags.given:
        raise InputError("--date is the date of a book. Name the book with --book.")
    given = flags.named()
    new = {key: replace(given, skip_unsupported=False).source_of(key) for key in given.sources}
    # A reader's option is about the files that are named with it, or else about those that are stored.
    options = flags.reader_options(list(new), workspace.keys)
    changes = {name: getattr(given, name) for name in SETTINGS if name in flags.given and name != "sample"}
    with workspace.change(), progress_bar("Downloading") as progress:
        if given.sample is not None:
            workspace.use_sample(given.sample)
        # The book's reader needs this setting. The others come last, since leaving the sample clears some.
        workspace.configure(**{name: changes.pop(name) for name in {"skip_unsupported"} & changes.keys()})
        for key in in_storing_order(dict(sorted(new.items(), key=lambda pair: pair[0] == "book"))):
            if key == "book":
                workspace.add_book(new[key], date, **options.get(key, {}))
            else:
                workspace.set(key, new[key], progress=progress, **options.get(key, {}))
        for key in options.keys() - new.keys():
            workspace.reread(key, **options[key])
        if given.answers:
            changes["answers"] = [*workspace.settings.data.answers, *given.answers]
        workspace.configure(**changes | _settings(assignments))
        if scenarios:
            workspace.add_scenarios(scenarios)


def _settings(assignments: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in map(_setting, assignments):
        if key in settings:
            raise InputError(f"--set gives {key} twice. Give it once, with a list if it has several values.")
        settings[key] = value
    return settings


def _setting(pair: str) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    if not equals:
        raise InputError(f"--set {pair!r} is not KEY=VALUE. Write it like confidence=0.975.")
    key, value = key.strip().replace("-", "_"), read_value(text) if text else None
    if key == "title" and not isinstance(value, str | None):
        value = text  # a title such as 2026 is text, though TOML reads it as a number
    return key, value


def _change(workspace: "Workspace", action: str, item: str | None, date: str | None) -> list[str]:
    """Make one of the changes that need no data options, and give any notes."""
    with progress_bar("Downloading") as progress:
        if action == "refresh":
            workspace.refresh(*filter(None, [item]), progress=progress)
        elif action == "redo":
            workspace.redo()
        elif action == "undo":
            workspace.undo(read_value(item) if item else None)
        elif action == "remove" and item and item.startswith("scenario:"):
            workspace.remove_scenario(item.removeprefix("scenario:"))
        elif action == "remove":
            workspace.remove(item or "", date)
        elif not (path := Path(item or "").expanduser()).exists():
            raise InputError(f"Cannot open {path}: there is no such file or folder. Check the path.")
        elif path.is_dir():
            return workspace.import_reports(path)
        elif path.suffix.lower() == ".toml":
            return workspace.import_config(path, progress)
        else:
            return workspace.import_zip(path)
    return []


def _show(workspace: "Workspace", as_json: bool) -> None:
    contents, config = workspace.contents().drop(columns="version"), workspace.settings
    runs = [str(run.as_of) for run in workspace.runs]
    scenarios = {str(scenario.name): scenario.describe() for scenario in workspace.scenarios}
    settings = config.model_dump(mode="json", exclude={"data"}, exclude_defaults=True) | {
        "data": config.data.to_dict()
    }
    if as_json:
        about = {"name": workspace.name, "folder": str(workspace.folder), "revision": workspace.revision}
        return show_json(
            about | {"tables": contents, "settings": settings, "scenarios": scenarios, "runs": runs}
        )
    toml = (
        config.to_toml().removeprefix("[data]\n\n").strip().removesuffix("[data]")
    )  # without an empty table
    parts = {
        "Tables": "\n".join(f"{key}: " + "; ".join(filter(None, row)) for key, *row in contents.itertuples()),
        "Settings and limits": toml.strip(),
        "Scenarios": "\n".join(f"{name}: {shocks}" for name, shocks in scenarios.items()),
        "Runs": f"Dates with a run: {len(runs):,}, from {runs[0]} to {runs[-1]}." if runs else "",
    }
    paragraphs = [f"{heading}\n{text or 'None.'}" for heading, text in parts.items()]
    say("\n\n".join([f"{workspace.name}, in {workspace.folder}", *paragraphs]))


def _show_log(workspace: "Workspace", as_json: bool) -> None:
    changes = workspace.log()
    if as_json:
        return show_json(changes)
    lines = (
        f"{number:>4}  {time:%Y-%m-%d %H:%M} UTC  {words}{' (undone)' if status == 'undone' else ''}"
        for number, time, words, status in changes.itertuples()
    )
    say("\n".join(lines) or "Nothing has changed yet.")


def _export(workspace: "Workspace", path: Path, force: bool) -> None:
    path = path.expanduser()
    if path.exists() and not force:
        raise InputError(f"{path} exists. Name another file, or add --yes to overwrite it.")
    content = workspace.to_zip()
    try:
        # Written aside, so that a full disk does not spoil an earlier export.
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            (draft := Path(aside, "zip")).touch(0o600)
            draft.write_bytes(content)
            os.replace(draft, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error
    log(f"Wrote {path}")


def _delete(workspace: "Workspace", force: bool) -> None:
    warning = f"This removes {workspace.name} with its books, its log and its runs, and cannot be undone."
    if not force and not (sys.stdin.isatty() and typer.confirm(f"{warning} Go on?", err=True)):
        raise InputError(f"{warning} Add --yes to do it.")
    workspace.delete()
    log(f"Deleted {workspace.name}")

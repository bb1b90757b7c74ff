"""Which workspace a new session opens, and what a new workspace starts with."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.ingest.inputs import SETTINGS, Inputs
from risk.workbench.owners import Serving
from risk.workbench.visit import load_sample
from risk.workspace import Workspace
from risk.workspace.sources import in_storing_order

WORKSPACES = SizeLimit(50, "workspaces", "Delete one first.")
_DEFAULT, _LAST_OPENED = "My workspace", "last-opened.txt"


def starting_name(inputs: Inputs) -> str:
    """The name of the workspace for the data options of `risk app`. Each set of options has its own."""
    if not (stated := inputs.to_dict()):
        return _DEFAULT
    source = inputs.book or next(iter(inputs.sources.values()), None)
    label = Path(source.places[0]).name[:60] if source else f"Sample {inputs.sample_name}"
    return f"{label} ({hashlib.sha256(json.dumps(stated, default=str).encode()).hexdigest()[:4]})"


def name_to_open(home: Path, serving: Serving, asked: str | None, is_operator: bool) -> str:
    """The workspace in the page's address, or else the command's, or else the one opened last."""
    names, starting = Workspace.names(home), starting_name(Inputs.from_dict(serving.inputs))
    if asked in names:
        return str(asked)
    if is_operator and serving.workspace in names:
        return str(serving.workspace)
    if not (is_operator and serving.inputs):
        with suppress(OSError, UnicodeError):
            if (last := (home / _LAST_OPENED).read_text("utf-8")) in names:
                return last
    return starting


def remember(workspace: Workspace) -> None:
    """Open this one next time. It is only a convenience, so a full disk is no reason to stop."""
    with suppress(OSError):
        (workspace.folder.parent / _LAST_OPENED).write_text(workspace.name, "utf-8")


def open_starting(home: Path, inputs: Inputs) -> tuple[Workspace, InputError | None]:
    """Open the workspace of the app's data options and refresh it. Also return any error in reading them."""
    name = starting_name(inputs)
    exists = name in Workspace.names(home)  # opening one needs no free space, unlike `create`
    workspace = Workspace(name, home=home) if exists else Workspace.create(name, home=home, exist_ok=True)
    try:
        if workspace.revision:
            if inputs.sources:
                workspace.refresh()
        else:
            _fill(workspace, inputs)
    except InputError as error:
        return workspace, error
    return workspace, None


def _fill(workspace: Workspace, inputs: Inputs) -> None:
    with workspace.change(f"Started with {listing(inputs.sources) or 'the simulated sample'}"):
        if inputs.sample_name:
            load_sample(workspace, inputs.sample_name)
        workspace.configure(**{name: getattr(inputs, name) for name in SETTINGS if name != "sample"})
        for key in in_storing_order(inputs.sources):
            workspace.set(key, inputs.sources[key])


def detached_tables(workspace: Workspace, inputs: Inputs) -> list[str]:
    """The tables that the app was started with, but which have since been replaced in their workspace."""
    if not inputs.sources or workspace.name != starting_name(inputs):
        return []
    contents = workspace.contents()["source"]

    def is_linked(key: str) -> bool:
        rows = (
            contents.filter(regex="^book")
            if key == "book"
            else contents.filter(regex="^curves" if key in ("curves", "market") else f"^{key}$")
        )
        place = str(inputs.sources[key].places[0])
        return any(source.startswith(place) for source in rows)

    return [key for key in inputs.sources if not is_linked(key)]

"""The `risk app` command."""

import sys
from typing import Annotated

import typer

from risk.cli.flags import flag
from risk.cli.options import DataFlags, shared_options
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs


@shared_options
def command(
    data_flags: DataFlags,
    port: Annotated[
        int | None, typer.Option(help="The port to listen on. Default: the first free one from 8501.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, flag("NAME", "A host name under which a proxy serves the app.")
    ] = None,
    identity_header: Annotated[
        str | None,
        flag(
            "NAME",
            "The header in which the proxy names the user, so that each user has their own workspaces.",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, if started from a terminal.")] = True,
) -> None:
    """Open the workbench in a browser. It listens on this machine only."""
    from risk.workbench.server import serve

    workspace = data_flags.workspace
    if workspace and len(data_flags.given) > 1:
        raise InputError(
            "The app opens a workspace as it is, so --workspace goes with no other data option. "
            "Load the data on the Data page, or store it first with `risk workspace add`."
        )
    inputs = Inputs() if workspace else data_flags.inputs()
    name = workspace.name if workspace else None
    serve(
        inputs,
        port,
        allow_host or (),
        browser and sys.stdout.isatty(),
        workspace=name,
        identity_header=identity_header,
    )

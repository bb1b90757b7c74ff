"""Serves the app on the loopback interface, to requests that name an allowed host."""

import os
import re
import socket
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from risk.core.bundled import bundled
from risk.core.errors import InputError, check_int
from risk.ingest.downloads.edgar import CONTACT_VARIABLE
from risk.ingest.inputs import Inputs
from risk.ingest.table_keys import BOOKS
from risk.workbench.owners import Serving, VisitorCookie


class SameOrigin:
    """Refuses requests that a page of another site makes.

    Streamlit would too, but only after asking an outside service for this machine's address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, unless its Origin is not the host that it asks."""
        headers = Headers(raw=scope.get("headers", []))
        origin = headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
        await (PlainTextResponse("Foreign origin", 403) if foreign else self.app)(scope, receive, send)


def server_options(port: int | None = None, hosts: Sequence[str] = ()) -> dict[str, Any]:
    """Streamlit's options by dotted name. `hosts` are further names under which a proxy serves the app."""
    nested = tomllib.loads((bundled("app") / ".streamlit" / "config.toml").read_text("utf-8"))
    options: dict[str, Any] = pd.json_normalize(nested).to_dict("records")[0]
    for host in hosts:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", host):
            raise InputError(f"--allow-host is {host!r}. Give a bare name, such as risk.example.com.")
    options["server.allowedHosts"] += [host.lower() for host in hosts]
    if port is not None:
        options["server.port"] = check_int("--port", port, 1, 65535)
    return options


def serve(
    inputs: Inputs,
    port: int | None = None,
    hosts: Sequence[str] = (),
    browser: bool = False,
    *,
    workspace: str | None = None,
    identity_header: str | None = None,
) -> None:
    """Run until stopped. Each visitor starts from `inputs`, which are read once first to refuse bad ones."""
    team = bool(hosts or identity_header)
    if workspace and team:
        raise InputError(
            "--workspace opens one of your own workspaces, but behind a proxy each visitor has theirs. "
            "Leave it out, and name the data that visitors start from with --curves and --book."
        )
    if identity_header is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", identity_header):
        raise InputError(f"--identity-header is {identity_header!r}. Give a name such as X-Forwarded-User.")
    options = server_options(port, hosts)
    options |= {"server.headless": not browser, "server.showEmailPrompt": False}
    if port is not None:
        try:
            socket.create_server((options["server.address"], port)).close()
        except OSError as error:
            raise InputError(
                f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Give another --port."
            ) from None
    if inputs.contact:  # the settings that pages read never hold it
        os.environ[CONTACT_VARIABLE] = inputs.contact
    for key in inputs.sources:
        if key in BOOKS or not (inputs.curves or inputs.market):
            inputs.source_of(key).read(key)
    if inputs.curves or inputs.market or inputs.sample_name:
        inputs.load_market()
    Serving(team, identity_header, workspace, inputs.under(Path.cwd()).to_dict()).announce()
    guards = [
        Middleware(TrustedHostMiddleware, allowed_hosts=options["server.allowedHosts"], www_redirect=False),
        Middleware(SameOrigin),
        Middleware(VisitorCookie),
    ]
    st.App(bundled("app") / "streamlit_app.py", middleware=guards).run(config=options)

"""Whose workspaces a browser may open: the local user's, one team member's, or nobody's."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from risk.workspace.home import home_folder

COOKIE = "eigenrisk_visitor"
_SERVING = "RISK_APP_SERVING"
_TOKEN = re.compile(r"[0-9a-f]{64}")
_COOKIE_SECONDS = 400 * 86_400  # the most that browsers allow
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")


@dataclass(frozen=True)
class Owner:
    """`home` is a visitor's folder, or None if nothing can be saved. `words` tell the visitor which."""

    home: Path | None
    words: str
    is_operator: bool = False


@dataclass(frozen=True)
class Serving:
    """How `risk app` was started: for a `team` or not, and on a `workspace` or on some `inputs`."""

    team: bool = False
    identity_header: str | None = None
    workspace: str | None = None
    inputs: dict[str, Any] = field(default_factory=dict)

    def announce(self) -> None:
        """Tell the pages, which run in this process."""
        os.environ[_SERVING] = json.dumps(asdict(self), default=str)

    @classmethod
    def current(cls) -> "Serving | None":
        """What was announced. None if the pages were started in another way, for an unknown audience."""
        return cls(**json.loads(os.environ[_SERVING])) if _SERVING in os.environ else None


def owner_of(serving: Serving | None, headers: Mapping[str, str], cookies: Mapping[str, str]) -> Owner:
    """The owner of a session, from the request that opened it."""
    if serving is None:
        return Owner(None, "Start the app with the command risk app to have your work saved.")
    if serving.identity_header:
        if identity := headers.get(serving.identity_header, "").strip():
            return Owner(visitor_home(f"user:{identity}"), f"Saved on the server for {identity} alone.")
        return Owner(None, "The sign-in did not say who you are. Tell whoever runs this server.")
    # A proxy that nobody declared may still have many people behind it.
    if not serving.team and not any(name in headers for name in _PROXY_HEADERS):
        return Owner(home_folder(), "Saved on this computer.", is_operator=True)
    if _TOKEN.fullmatch(token := cookies.get(COOKIE, "")):
        return Owner(
            visitor_home(f"cookie:{token}"),
            "Saved on the server for this browser alone. Export a zip before you clear its cookies.",
        )
    return Owner(None, "Allow this site's cookie and reload the page to have your work saved.")


def visitor_home(identity: str) -> Path:
    """A visitor's folder. Its name is a hash, so it is never a path and does not give a cookie away."""
    return home_folder() / "visitors" / hashlib.sha256(identity.encode()).hexdigest()


class VisitorCookie:
    """Gives each browser a random token with the page, and renews the one that it has."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, and add the cookie if the answer is a page."""

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("set-cookie", _cookie(HTTPConnection(scope)))
                    headers["cache-control"] = "private, no-store"  # or a proxy could hand it to others
            await send(message)

        await self.app(scope, receive, send_with_cookie if _is_own_request(scope) else send)


def _is_own_request(scope: Scope) -> bool:
    """Whether the browser asks for the page itself.

    Another site's frame or form asks without the cookie, and a new cookie would replace the visitor's.
    """
    if scope["type"] != "http" or scope["method"] != "GET":
        return False
    return HTTPConnection(scope).headers.get("sec-fetch-dest", "document") == "document"


def _cookie(request: HTTPConnection) -> str:
    held = request.cookies.get(COOKIE, "")
    token = held if _TOKEN.fullmatch(held) else secrets.token_hex(32)
    secure = "; Secure" if request.headers.get("x-forwarded-proto") == "https" else ""
    return f"{COOKIE}={token}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax{secure}"

"""Requests with time-outs and bounded retries, and one message for each way in which they fail."""

import json
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urljoin, urlsplit

from risk.core.bundled import profile
from risk.core.deadline import within
from risk.core.errors import DataUnavailable, InputError, check_float, check_int
from risk.core.limits import MEGABYTES

if TYPE_CHECKING:
    import requests

Reply = TypeVar("Reply")

_LONGEST_PAUSE = 30.0
_TIMEOUTS_PER_REPLY = 5  # a whole reply may take so many times `timeout`
_WEB_PAGE = re.compile(rb"<(!doctype html|html|head|body)\b", re.IGNORECASE)


class TransientError(DataUnavailable):
    """A failure that may pass, so the request is tried again. `pause` is the seconds the service asks for."""

    def __init__(self, message: str, pause: float = 0.0) -> None:
        super().__init__(message)
        self.pause = pause


class NoAnswer(TransientError):
    """The service could not be reached or fell silent, so its other addresses are not worth a try."""


class Refused(DataUnavailable):
    """The service answered, but not with data, and would answer the same again."""


def rate_limited(who: str, pause: float = 0.0) -> TransientError:
    """The error for HTTP 429."""
    return TransientError(f"{who} is limiting the rate of requests. Wait a few minutes and try again.", pause)


def unreachable(who: str) -> TransientError:
    """The error for a dead network."""
    return NoAnswer(f"{who} could not be reached. Check the network connection and any proxy.")


def cut_off(who: str) -> TransientError:
    """The error for a reply that ends before it should."""
    return TransientError(f"{who}: the reply was cut off, so none of it is used. Try again.")


@contextmanager
def in_known_layout(title: str) -> Iterator[None]:
    """Wrap code that picks values out of a reply, so that a missing or odd one is the publisher's fault."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise TransientError(f"{title} sent a reply in an unknown layout. Try again later.") from error


@dataclass(frozen=True)
class Publisher:
    """Who serves some data, at `base_url` unless the environment `variable` names a mirror."""

    title: str
    base_url: str
    variable: str

    def address(self, given: str | None = None) -> str:
        """The base URL: the one given, or else the one in the environment, or else the publisher's."""
        url = str(given or os.environ.get(self.variable) or self.base_url).rstrip("/")
        try:
            usable = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"base_url or {self.variable} is not a web address. Start it with https://.")
        return url


PUBLISHERS = {name: Publisher(**facts) for name, facts in profile("downloads")["publishers"].items()}


@dataclass(frozen=True)
class Transport:
    """Sends requests, with time-outs and retries.

    `timeout` is the seconds of silence to allow. The first retry waits `backoff` seconds, and each later one
    twice as long. Nothing is waited for after `deadline`, a time of `time.monotonic`. `headers` may hold the
    user's contact, so a request that has them follows no redirect to another host.
    """

    timeout: float
    retries: int
    backoff: float
    deadline: float = math.inf
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        check_int("retries", self.retries, 0, 10)
        if not 0 < check_float("timeout", self.timeout) <= 3600 or check_float("backoff", self.backoff) < 0:
            raise InputError(
                f"timeout is {self.timeout!r} and backoff {self.backoff!r}. Give seconds: a timeout above 0 "
                "and up to 3,600, and a backoff of 0 or more."
            )

    def limited(self, timeouts: float) -> "Transport":
        """The same, with a deadline that is so many time-outs from now."""
        return replace(self, deadline=time.monotonic() + timeouts * self.timeout)

    def retrying(self, call: Callable[[], Reply]) -> Reply:
        """`call()`, tried again after each transient failure."""
        for attempt in range(int(self.retries)):
            try:
                return call()
            except TransientError as error:
                pause = min(max(error.pause, self.backoff * 2**attempt), _LONGEST_PAUSE)
                if error.pause > _LONGEST_PAUSE or pause >= self.seconds_left:
                    raise
                time.sleep(pause)
        return call()

    @property
    def seconds_left(self) -> float:
        """The time that one whole reply may still take."""
        return max(min(_TIMEOUTS_PER_REPLY * self.timeout, self.deadline - time.monotonic()), 0.0)

    def get(self, url: str, service: str) -> bytes:
        """The whole text at `url`, in one try. Messages name only the host: a URL may hold a secret."""
        who, (body, is_measured) = _who(url, service), self._reply(url, service)
        if body.lstrip().startswith(b"{"):
            raise TransientError(f"{who} sent an error message in JSON, not data. Try again later.")
        if body and not is_measured and not body.endswith((b"\n", b">")):
            raise cut_off(who)
        return body

    def get_bytes(self, url: str, service: str, most: float = math.inf) -> bytes:
        """The reply's bytes, which the caller must check to be complete. Reading stops at `most`."""
        return self._reply(url, service, most)[0]

    def get_json(self, url: str, service: str) -> Any:
        """The reply, parsed as JSON."""
        body = self.get_bytes(url, service)
        try:
            return json.loads(body)
        except (ValueError, RecursionError) as error:
            raise cut_off(_who(url, service)) from error

    def _reply(self, url: str, service: str, most: float = math.inf) -> tuple[bytes, bool]:
        """The body, and whether its length was stated."""
        import requests
        from urllib3 import exceptions

        who = _who(url, service)
        if not self.seconds_left:
            raise self.stalled(who)
        try:
            reply, body = within(self.seconds_left, lambda: self._exchange(url, who, most))
        except (TimeoutError, requests.Timeout, exceptions.TimeoutError) as error:
            raise self.stalled(who) from error
        except exceptions.HTTPError as error:
            raise cut_off(who) from error
        except requests.RequestException as error:
            raise unreachable(who) from error
        if _WEB_PAGE.search(body, 0, 1000):
            raise Refused(f"{who} sent a web page, not data. A proxy or sign-in page may be in the way.")
        return body, "content-length" in reply.headers or "transfer-encoding" in reply.headers

    def _exchange(self, url: str, who: str, most: float) -> tuple["requests.Response", bytes]:
        import requests

        def stay_on_host(reply: requests.Response, **_: Any) -> None:
            target = urlsplit(urljoin(reply.url, reply.headers.get("location", "")))
            if self.headers and reply.is_redirect and target[:2] != urlsplit(url)[:2]:
                raise Refused(f"{who} sent the request on to another host, which is not followed.")

        deadline, body = time.monotonic() + self.seconds_left, bytearray()
        with requests.get(
            url, headers=self.headers, hooks={"response": stay_on_host}, timeout=self.timeout, stream=True
        ) as reply:
            _check_status(reply, who)
            while len(body) < most and (piece := reply.raw.read1(1 << 16, decode_content=True)):
                body += piece
                MEGABYTES.check(len(body) / 1e6, who)
                if time.monotonic() > deadline:  # nobody is waiting any longer, so hang up
                    raise self.stalled(who)
        return reply, bytes(body)

    def stalled(self, who: str) -> TransientError:
        """The error for a reply that did not come in time."""
        if time.monotonic() >= self.deadline:
            return NoAnswer(f"{who} timed out: the time for all downloads was up. Try again for the rest.")
        return NoAnswer(f"{who} timed out ({self.timeout:g} s). Try again later, or allow a longer timeout.")


def _who(url: str, service: str) -> str:
    return f"{service} ({urlsplit(url).hostname})"


def _check_status(reply: "requests.Response", who: str) -> None:
    status = reply.status_code
    if status == 429:
        pause = reply.headers.get("Retry-After", "")
        raise rate_limited(who, float(pause) if pause.isdecimal() else 0.0)
    if status >= 500 or status == 408:
        raise TransientError(f"{who} has a fault of its own (HTTP {status}). Try again later.")
    if status == 404:
        raise Refused(f"{who} has no such data (HTTP 404). Its address may have changed; see base_url.")
    if status != 200:
        raise Refused(f"{who} refused the request (HTTP {status}). Download the file in a browser instead.")

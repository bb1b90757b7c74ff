"""Sends a report by mail and to a webhook. A failure is described in words that hold no secret."""

import http.client
import json
import os
import re
import smtplib
import socket
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from html import escape
from typing import Any
from urllib.parse import urlsplit

from risk.core.deadline import within
from risk.report.config import Email, ReportConfig, Webhook
from risk.report.document import Report

_DUE = {"warning": ("breach", "unchecked", "warning"), "breach": ("breach", "unchecked")}
_FLAGS = {"breach": "LIMIT BREACH", "unchecked": "LIMIT NOT CHECKED", "warning": "limit warning"}
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_TYPES = {
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
_PAUSES = (0.5, 2.0)  # seconds before each further attempt
_TEAMS = re.compile(r"webhook\.office\.com|\.logic\.azure\.|\.powerplatform\.|/webhookb2/|/triggers/manual/")
_CARD_BYTES = 16_000  # Teams drops a message of more than 28 kB


class _Failure(Exception):
    """Why a delivery failed. `can_retry` means that it surely did not arrive, and may work later."""

    def __init__(self, reason: str, can_retry: bool = False) -> None:
        super().__init__(reason)
        self.can_retry = can_retry


def send(report: Report, files: Mapping[str, bytes], config: ReportConfig) -> tuple[str, ...]:
    """Make each delivery that is due, and return a sentence for each that failed."""
    failures = []
    if (email := config.email) and _is_due(email.when, report):
        failures.append(_with_retries("mail", email.timeout, lambda: _mail(report, files, email)))
    if (webhook := config.webhook) and _is_due(webhook.when, report):
        failures.append(_with_retries("webhook", webhook.timeout, lambda: _post(report, webhook)))
    return tuple(filter(None, failures))


def _is_due(when: str, report: Report) -> bool:
    return when == "always" or report.status in _DUE[when] or (when == "warning" and report.var_exceeded)


def _with_retries(what: str, seconds: float, deliver: Callable[[], None]) -> str | None:
    """Deliver, with retries, within `seconds` in all. Gives a sentence if it failed, and else None."""
    pauses, deadline = list(_PAUSES), time.monotonic() + seconds
    while True:
        try:
            within(deadline - time.monotonic(), deliver)
        except TimeoutError:
            return (
                f"Not delivered by {what}: the server had not finished after {seconds:g} s, though the "
                "message may still arrive. A longer timeout allows more."
            )
        except _Failure as failure:
            if not (failure.can_retry and pauses and time.monotonic() + pauses[0] < deadline):
                return f"Not delivered by {what}: {failure}."
            time.sleep(pauses.pop(0))
        else:
            return None


def _secret(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        raise _Failure(f"the environment variable {variable} is not set")
    return value


def _connection_failure(error: object) -> _Failure:
    """A failure that names only the error's type, since its text may quote a secret address."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return _Failure("the server's certificate is not trusted. SSL_CERT_FILE can name its authority")
    unreached = isinstance(error, ConnectionRefusedError | socket.gaierror)
    return _Failure(f"the exchange with the server failed ({type(error).__name__})", unreached)


def _message(report: Report, files: Mapping[str, bytes], email: Email) -> EmailMessage:
    head = report.headline
    flags = [
        _FLAGS.get("breach" if report.status == "breach" else report.limits.status),
        report.var_exceeded and "VAR EXCEEDED",
        head["questions"] and "DOUBTFUL QUOTES",
        head["simulated"] and "simulated",
        head["stale"] and "not current",
    ]
    subject = "".join(f"[{flag}] " for flag in flags if flag) + f"{head['title']}, {report.as_of}"
    message = EmailMessage()
    # One line, with nothing that a mail program would decode as an encoded word.
    message["Subject"] = "".join(c if c.isprintable() else " " for c in subject).replace("=?", "= ?")
    message["From"], message["To"] = email.sender, ", ".join(email.to)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=email.sender.rpartition("@")[2])
    message.set_content("\n".join(report.lines()), cte="quoted-printable")
    for form in email.attach:
        kind, _, subtype = _TYPES[form].partition("/")
        message.add_attachment(
            files[f"report.{form}"], kind, subtype, filename=f"report-{report.as_of}.{form}"
        )
    return message


def _mail(report: Report, files: Mapping[str, bytes], email: Email) -> None:
    password, port = email.user and _secret(email.password_env), email.port or _PORTS[email.security]
    try:
        with (
            smtplib.SMTP_SSL(email.host, port, timeout=email.timeout, context=ssl.create_default_context())
            if email.security == "tls"
            else smtplib.SMTP(email.host, port, timeout=email.timeout)
        ) as server:
            if email.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if email.user and password:
                server.login(email.user, password)
            refused = server.send_message(_message(report, files, email))
    except smtplib.SMTPRecipientsRefused as error:
        refused = error.recipients
    except smtplib.SMTPAuthenticationError:
        raise _Failure(f"the server refused the user, or the password in {email.password_env}") from None
    except smtplib.SMTPResponseException as error:
        raise _Failure(f"the server answered {error.smtp_code}", error.smtp_code // 100 == 4) from None
    except smtplib.SMTPNotSupportedError:
        raise _Failure("the server offers no STARTTLS or no login. Check security, port and user") from None
    except (OSError, ValueError) as error:
        raise _connection_failure(error) from None
    if refused:
        raise _Failure(f"the server refused {', '.join(refused)}")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        return None


def _post(report: Report, webhook: Webhook) -> None:
    """Post to the webhook. It uses urllib because other clients log the address, which is a secret."""
    url, headers = _secret(webhook.url_env).strip(), {"Content-Type": "application/json"}
    body = _payload(report, url, webhook.format)
    try:
        address = urlsplit(url)
        if address.scheme not in ("http", "https"):
            raise _Failure(f"{webhook.url_env} does not hold an http or https address")
        if webhook.token_env:
            if address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
                raise _Failure("a token is never sent unencrypted. Use an https address")
            headers["Authorization"] = f"Bearer {_secret(webhook.token_env).strip()}"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=webhook.timeout).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise _Failure(f"the server answered {error.code}", error.code in (429, 502, 503)) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _connection_failure(
            error.reason if isinstance(error, urllib.error.URLError) else error
        ) from None


def _payload(report: Report, url: str, form: str | None) -> dict[str, Any]:
    """The summary, the limits and a few lines of text. For Teams, an Adaptive Card as well."""
    lines = report.lines()
    text = escape("\n".join(lines), quote=False)  # chat programs read <...> as links and mentions
    body = {"text": text, **report.headline, "limits": report.sections["limits"].to_dict()["checks"]}
    if form == "teams":
        return _card(lines)
    # A flow of the user's own may read the figures from an address of the same kind.
    return body | _card(lines) if form is None and _TEAMS.search(url.lower()) else body


def _card(lines: list[str]) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = []
    for line in lines:
        # Unlike a TextBlock, a TextRun is not read as Markdown.
        blocks.append({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]})
        if len(json.dumps(blocks)) > _CARD_BYTES:
            blocks[-1]["inlines"][0]["text"] = "The report has the rest."
            break
    blocks[0]["inlines"][0]["weight"] = "Bolder"
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks, "msteams": {"width": "Full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}

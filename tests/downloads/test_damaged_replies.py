"""A damaged reply gives an InputError, or a table of dates and finite figures. No request is sent."""

import contextlib
import json
import random
import tempfile
from datetime import date
from unittest import mock

import numpy as np
import pytest

import risk
from risk.ingest.downloads import edgar, spans
from risk.ingest.downloads.gathering import HISTORIES
from risk.ingest.downloads.spans import Span
from risk.ingest.downloads.store import Store
from risk.ingest.downloads.transport import Transport
from risk.ingest.treasury_terms import deliverable_issues
from tests.downloads.replay import CIK, CONTACT, SERIES_ID, Replay, filing
from tests.fuzzing import PIECES, damaged

TODAY = date(2023, 6, 14)
WINDOW = Span(date(2023, 5, 15), TODAY)
JSON_VALUES = [None, True, 0, -1, 1e308, 10**30, [], {}, [[]], *PIECES]


class Replies(Replay):
    """What the loopback server would send, with no server. The reply at `target` is damaged."""

    def __init__(self):
        self.latest, self.folder, self.whole = TODAY, None, {}
        self.filings = {SERIES_ID: [("NPORT-P", "2023-05-26", filing("2023-03-31"))]}
        self.classes = [[CIK, SERIES_ID, "C000037818", "AGG"]]
        self.url, self.target, self.random = "http://127.0.0.1", None, None

    def __call__(self, url, *_):
        if url not in self.whole:
            body = self.body(url)
            self.whole[url] = body if isinstance(body, bytes) else body.encode()
        return damaged_reply(self.whole[url], self.random) if url == self.target else self.whole[url], True


def damaged_reply(body, rng):
    """Damage to JSON's text seldom leaves it JSON, so most of its slips replace one value."""
    if not body.startswith(b"{") or rng.random() < 0.2:
        return damaged(body.decode("latin-1"), rng).encode("latin-1", "replace")
    parent = values = json.loads(body)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.15:
            parent[key] = rng.choice(JSON_VALUES)
            return json.dumps(values).encode()
        parent = parent[key]


def history(name):
    service = HISTORIES[name]
    table = service.download(
        Transport(1, 0, 0), service.publisher.address(), WINDOW, service.parts(WINDOW)[0]
    ).table
    if name == "auctions" and len(table):
        deliverable_issues(table)
    return not table.index.hasnans and not np.isinf(table.select_dtypes("number").to_numpy(float)).any()


def holdings(name):
    with tempfile.TemporaryDirectory() as folder:
        try:
            book = risk.fetch_holdings(name, contact=CONTACT, store=folder, retries=0)
        finally:
            Store(folder).contents()
    return np.isfinite(book.positions["notional"]).all()


CHECKS = dict.fromkeys(["SOFR", "nyfed-sofr", "ESTR", "CORRA", "ecb-fx", "auctions", "MOVE"], history)
CHECKS |= dict.fromkeys(["boc", "mof", "boe"], history) | dict.fromkeys(["AGG", "soma"], holdings)


@contextlib.contextmanager
def answered_by(replies):
    with (
        mock.patch.object(Transport, "_reply", replies),
        mock.patch.dict("os.environ", replies.environment),
        mock.patch.object(spans, "today", return_value=TODAY),
        mock.patch.object(edgar, "_BETWEEN_REQUESTS", 0),
    ):
        yield replies


@pytest.mark.parametrize("name", CHECKS)
def test_damaged_replies(name):
    with answered_by(Replies()) as replies:
        assert CHECKS[name](name)
        replies.random = random.Random(name)
        for _ in range(10):
            replies.target = replies.random.choice(sorted(replies.whole))
            with contextlib.suppress(risk.InputError):
                assert CHECKS[name](name)

import threading

import pytest

from risk.ingest.downloads import spans
from tests.downloads.helpers import TODAY, Publisher, Yahoo


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Every service's address leads to a loopback server, and the store to an empty folder."""
    with Publisher() as publisher:
        threading.Thread(target=publisher.serve_forever, args=(0.005,), daemon=True).start()
        for service in ("TREASURY", "FRED", "ECB"):
            monkeypatch.setenv(f"RISK_{service}_URL", publisher.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("RISK_STORE", str(tmp_path / "store"))
        monkeypatch.setattr(spans, "today", lambda: TODAY)
        yield publisher
        publisher.closing.set()
        publisher.shutdown()


@pytest.fixture(autouse=True)
def yahoo(monkeypatch):
    fake = Yahoo()
    monkeypatch.setattr("yfinance.Ticker", fake)
    return fake

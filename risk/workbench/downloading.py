"""The controls that download a market, a fund's holdings or one table. Nothing is asked for until a click."""

from typing import Any

import streamlit as st

import risk
from risk.ingest.downloads.market_names import markets
from risk.ingest.inputs import Source
from risk.ingest.recognition import Recognised
from risk.ingest.table_keys import BOOKS, curve_key
from risk.workbench import controls, data_loads, dropped_files
from risk.workbench.calls import with_spinner
from risk.workbench.data_loads import DataLoad
from risk.workbench.dataset import Loaded, reading_code
from risk.workbench.visit import current
from risk.workspace.sources import load_market_tables

_SERVICES = {"ust": "US Treasury", "ust-real": "US Treasury, real", "fred": "FRED", "ecb": "ECB, euro AAA"}


def market_buttons() -> None:
    """A button for each market, which also downloads the markets of the book's currencies."""
    for name, market in markets().items():
        if st.button(market["title"], width="stretch"):
            data_loads.request(
                DataLoad(f"Loaded the market: {market['title']}", _market(name, {}), sole_curves=True)
            )


def fund_form() -> None:
    """A fund by its ticker. Unless the curves are the visitor's own, its market comes with it."""
    if (fund := fetched_fund("book", "Fetch the fund")) is None:
        return
    data, tables = current().data, {"book": fund}
    curves = [] if data.sample else [loaded.source for loaded in data.curves.values()]
    if with_market := all(source and source.is_of_market for source in curves):
        tables |= _market(curves[0] if curves else "us", tables)
    words = f"Loaded the book: {fund.value.source}, as of {fund.value.as_of}"
    data_loads.request(DataLoad(words, tables, sole_curves=with_market))


def fetched_fund(key: str, label: str) -> Loaded | None:
    """Boxes for a ticker and a contact, and once the button is pressed that fund's holdings."""
    with controls.row():
        ticker = controls.text("Fund's ticker", placeholder="Such as AGG", max_chars=16, width=110)
        contact = controls.text(
            "Your name and email",
            max_chars=200,
            width=155,
            help="The SEC asks for them with each request, and nobody else is sent them. "
            "The Fed's portfolio, soma, needs none.",
        )
        if not st.button(label):
            return None
    if not ticker:
        raise risk.InputError("Give the fund's ticker, such as AGG.")
    source = Source((f"fetch:{ticker.upper()}",), {"contact": contact} if contact else {})
    book = with_spinner(risk.fetch_holdings, ticker, **source.options)
    return Loaded(book, reading_code(key, source), source)


def single_tables() -> None:
    """Buttons that download one curve, or some shares' prices."""
    with controls.row():
        for service, name in _SERVICES.items():
            if st.button(name, icon=":material/cloud_download:"):
                curve = with_spinner(risk.fetch_curves, service)
                key = _key_of(curve)
                loaded = Loaded.of_download(key, f"fetch:{service}", curve)
                data_loads.request(DataLoad(f"Loaded the yield curve: {name}", {key: loaded}))
    with controls.row():
        typed = controls.text(
            "Equity prices from Yahoo Finance", placeholder="AAPL, MSFT, SPY", max_chars=2000, width=300
        )
        if st.button("Fetch prices", disabled=not typed):
            tickers = typed.replace(",", " ").split()
            loaded = Loaded.of_download(
                "prices", f"fetch:{','.join(tickers)}", with_spinner(risk.fetch_prices, tickers)
            )
            data_loads.request(DataLoad("Loaded the equity prices", {"prices": loaded}))


def _key_of(curve: Any) -> str:
    """The table key for a downloaded curve. It replaces a curve of the same currency and kind, if any."""
    found = Recognised("curves", "", currency=curve.currency or "", kind=curve.kind)
    name = dropped_files.usual_name(curve.source, found)
    return curve_key(name) if dropped_files.own_curves().keys() - {curve_key(name)} else "curves"


def _market(names: Any, coming: dict[str, Loaded]) -> dict[str, Loaded]:
    """Download the named markets, and those of the currencies of the books in use or `coming`."""
    held = ({} if current().data.sample else data_loads.tables_in_use()) | coming
    books = [held[key].value for key in BOOKS if key in held and held[key].value is not None]
    tables = {}
    for key, each in with_spinner(load_market_tables, names, books, {}).items():
        source = Source(each.origin, each.options)
        tables[key] = Loaded(each.value, reading_code(key, source), source)
    return tables

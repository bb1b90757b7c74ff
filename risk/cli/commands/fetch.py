"""The `risk fetch` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import risk
from risk.cli.flags import DAY, flag
from risk.cli.options import Json
from risk.cli.output import ExitCode, progress_bar, say, show, show_table
from risk.core.errors import InputError
from risk.ingest.downloads.market_names import markets
from risk.ingest.inputs import Source, market_source, needs_of
from risk.ingest.table_keys import short_name


def command(
    source: Annotated[
        str | None,
        typer.Argument(
            help="The curve to download (ust, ust-real, fred, fred-real, ecb, boe, mof, boc or yahoo), or a "
            "whole market (us, euro, uk, japan or canada, or several as in us,euro). Default: ust.",
            show_default=False,
        ),
    ] = None,
    tickers: Annotated[
        str | None, flag("AAPL,MSFT", "Download the prices of these tickers, in place of a curve.")
    ] = None,
    market: Annotated[
        list[str] | None, flag("NAME", "Download a whole market. Repeat it for several.")
    ] = None,
    holdings: Annotated[
        str | None,
        flag("TICKER", "Download a US fund's latest filing up to --end, or with soma the Fed's holdings."),
    ] = None,
    contact: Annotated[
        str | None,
        flag("TEXT", "Your name and email, for the SEC. Default: RISK_CONTACT."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only test that each service answers.")] = False,
    start: Annotated[str | None, flag(DAY, "The first date. Default: the earliest available.")] = None,
    end: Annotated[str | None, flag(DAY, "The last date. Default: today.")] = None,
    out: Annotated[Path | None, flag("PATH", "Also save the table as CSV.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Read the store, and download nothing.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Download stored dates again.")] = False,
    stored: Annotated[bool, typer.Option("--list", help="Only list what the store holds.")] = False,
    store: Annotated[
        Path | None, flag("FOLDER", "Where downloads are kept. Default: RISK_STORE, or your data folder.")
    ] = None,
    timeout: Annotated[float, flag("SECONDS", "How long to wait for a service to answer.")] = 45.0,
    retries: Annotated[int, flag("N", "How many times to repeat a request that fails.")] = 3,
    as_json: Json = False,
) -> None:
    """Download a market, a fund's holdings, curves or prices into the local store.

    Other commands then read them with no network, as in --market store:us, --book store:AGG or
    --curves store:ust. With fetch: in place of store: they update them first.
    """
    if stored:
        kept = risk.ingest.Store(store)
        show_table(kept.contents(), as_json, f"Store: {kept.folder}")
        return
    if check:
        _check(contact, timeout, as_json)
        return
    if source is not None and set(source.lower().split(",")) <= set(markets()):
        market = [source, *(market or ())]
        source = None
    if source is not None and tickers is not None:
        raise InputError("Both a curve and --tickers are named. Fetch one at a time.")
    options: dict[str, Any] = {"offline": offline, "refresh": refresh, "store": store}
    options |= {"timeout": timeout, "retries": retries}
    if market or holdings:
        if source or tickers or (out and market):
            raise InputError(
                "A market or a fund is fetched apart from a curve or --tickers, and a market is more than "
                "one table for --out. Fetch one at a time."
            )
        _fund_and_market(holdings, market, contact, start, end, out, as_json, options)
        return
    with progress_bar("Downloading") as progress:
        options["progress"] = progress
        if tickers is None:
            curves = risk.fetch_curves(source or "ust", start, end, **options)
        else:
            prices = risk.fetch_prices(tickers, start, end, **options)
    if out is not None:
        from risk.ingest.saving import prices_with_records
        from risk.tables import write_csv

        write_csv(
            curves.labelled_yields() if tickers is None else prices_with_records(prices), out, index=True
        )
    if tickers is None:
        show(curves, as_json)
        return
    quoted = prices.notna()
    table = (
        quoted.idxmax().to_frame("first").assign(last=quoted[::-1].idxmax(), close=prices.ffill().iloc[-1])
    )
    table["currency"] = table.index.map(prices.attrs["currency"].get)
    show_table(table, as_json, prices.attrs["source"], *prices.attrs["notes"])


def _check(contact: str | None, timeout: float, as_json: bool) -> None:
    found = risk.ingest.check_services(contact=contact, timeout=timeout)
    faulty = found["status"].isin(["failed", "stale"])
    if as_json:
        show_table(found, as_json)
    else:
        show_table(found.drop(columns="finding"), as_json)
        findings = found.loc[found["status"] != "ok", "finding"]
        say("\n".join(["", *(f"{name}: {text}" for name, text in findings.items())]).rstrip())
    if faulty.any():
        raise typer.Exit(ExitCode.DATA_UNAVAILABLE)


def _fund_and_market(
    ticker: str | None,
    names: list[str] | None,
    contact: str | None,
    start: str | None,
    end: str | None,
    out: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Download a fund's holdings, some markets, or both.

    With both, the markets of the fund's currencies are added, so that a report on it needs no network.
    """
    import pandas as pd

    from risk.ingest.saving import book_table
    from risk.tables import write_csv
    from risk.workspace.sources import about

    tables: dict[str, Any] = {}
    if ticker:
        tables["book"] = risk.fetch_holdings(ticker, end, contact=contact, **options)
        if out is not None:
            write_csv(book_table(tables["book"]), out)
    if names:
        stated = {name: value for name, value in options.items() if value is not False}  # store: is offline
        source = market_source(Source(tuple(names), stated))
        with progress_bar("Downloading") as progress:
            tables |= source.read_market(
                start=start, end=end, progress=progress, **needs_of([*tables.values()])
            )
    rows = {short_name(key): (about(held), _source(held)) for key, held in tables.items()}
    table = pd.DataFrame.from_dict(rows, "index", columns=["holds", "source"]).rename_axis("table")
    notes = [note for held in tables.values() if not isinstance(held, pd.DataFrame) for note in held.notes]
    dated = [f"The holdings are those of {tables['book'].as_of}."] if ticker else []
    show_table(table, as_json, *dated, *notes)


def _source(held: Any) -> str:
    return str(held.attrs["source"] if hasattr(held, "attrs") else held.source)

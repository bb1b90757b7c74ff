"""Builds a whole market from free sources, and keeps the downloads in the local store."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import DataUnavailable, InputError, check_float, listing
from risk.core.parallel import Progress
from risk.dates.days import to_timestamp
from risk.ingest.downloads import spans
from risk.ingest.downloads.gathering import HISTORIES, MarketDownloader, Part, StoredHistory
from risk.ingest.downloads.market_names import market_names, market_of_currency, markets
from risk.ingest.downloads.spans import Span
from risk.ingest.downloads.store import Store
from risk.ingest.downloads.transport import Transport
from risk.ingest.table_keys import by_table, curve_key, short_name, table_of
from risk.ingest.treasury_terms import deliverable_issues
from risk.market.credit.names import read_name
from risk.market.history import CurveHistory
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.indices import find_index
from risk.market.market import Market
from risk.market.naming import is_swap_curve
from risk.market.price_indices import find_price_index

_USUAL_START = date(2007, 1, 1)  # before the financial crisis, for stressed VaR and past episodes
_BEFORE_A_DATE = timedelta(days=5 * 365)
_PAST_A_HOLIDAY = timedelta(days=7)
# These are downloaded from their start, since a position may need any past value and each is small.
_FULL_HISTORY = ("fixings", "mortgage_rates", "cpi", "issues")


def fetch_market(
    names: str | Iterable[str] = "us",
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    currency: str | None = None,
    offline: bool = False,
    refresh: bool = False,
    store: str | os.PathLike[str] | None = None,
    timeout: float = 30.0,
    retries: int = 1,
    backoff: float = 1.0,
    time_limit: float = 300.0,
    progress: Progress | None = None,
) -> Market:
    """Download a whole market. Sources are asked side by side, and only for what the local store lacks.

    A source that is down is named in the market's notes. Its second source or its stored data is used if that
    is recent. Otherwise its table is left out and analyses use their defaults, except that no market can do
    without its nominal curve.

    Parameters
    ----------
    names : {"us", "euro", "uk", "japan", "canada"}, or a list of these
        Each has its government curve, FX rates and, but for Japan, its overnight rate. "us" also has real
        yields, credit spreads, the MOVE index, the mortgage rate, CPI and the bonds that futures deliver.
    start, end : date or "YYYY-MM-DD", optional
        By default from 2007, or five years before `end` if that is earlier, to today.
    currency : str, optional
        The reporting currency. By default the first market's.
    offline, refresh, store, timeout, retries, backoff : optional
        As in `fetch_curves`. Offline, the market ends where the stored nominal curves do.
    time_limit : float
        Seconds for all downloads together. What has arrived by then is kept for the next call.
    progress : callable, optional
        Called with the number of histories done and their total.

    Returns
    -------
    Market
        Its curves are named UST, TIPS, EUR, GBP, JPY and CAD.

    Raises
    ------
    DataUnavailable
        If a named market's nominal curve cannot be downloaded, and the store's is missing or stale.
    InputError
        If an argument is not valid.
    """
    tables = market_tables(
        names,
        start=start,
        end=end,
        offline=offline,
        refresh=refresh,
        store=store,
        timeout=timeout,
        retries=retries,
        backoff=backoff,
        time_limit=time_limit,
        progress=progress,
    )
    return Market(**by_table(tables), currency=currency)


def market_tables(
    names: str | Iterable[str],
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    offline: bool = False,
    refresh: bool = False,
    store: str | os.PathLike[str] | None = None,
    timeout: float = 30.0,
    retries: int = 1,
    backoff: float = 1.0,
    time_limit: float = 300.0,
    progress: Progress | None = None,
    currencies: Collection[str] = (),
    all_fx: bool = True,
    since: date | None = None,
    on: date | str | None = None,
    own: Mapping[str, Any] | None = None,
    only: Callable[[str], bool] | None = None,
) -> dict[str, Any]:
    """The tables of `fetch_market`, keyed as `Inputs.sources` is. The first curve carries the notes.

    The arguments from `currencies` on say what a book needs:

    - The markets of `currencies` are added, if they can be downloaded.
    - Without `all_fx`, only those currencies and the markets' own keep their FX rates, so that the user is
      not asked about a jump in a currency that is not held.
    - The curves must reach back to `since`, the date of the positions.
    - With no `end`, the histories need only be current `on` that date.
    - The user's `own` tables join the downloaded ones, or replace them.
    - `only` chooses the keys to download.
    """
    if check_float("time_limit", time_limit) <= 0:
        raise InputError(f"time_limit is {time_limit!r}. Give a number of seconds above 0.")
    named, period = market_names(names), _period(start, end or on, since)
    held = [name for code, name in market_of_currency().items() if code in currencies and name not in named]
    parts = [part for part in _parts(named, held, period) if only is None or only(part.key)]
    own = _with_curve_named(own or {}, parts)
    order = [part.key for part in parts]
    parts = [part for part in parts if part.key not in own or part.key in _SAME_SERIES]

    transport = Transport(timeout, retries, backoff, time.monotonic() + time_limit)
    # If `on` is a holiday, `Market` takes the day before, but only if the history goes on past it.
    last = min(period.last + _PAST_A_HOLIDAY, spans.today()) if on and not end else period.last
    downloader = MarketDownloader(Store(store), transport, period.last, last, offline, refresh)
    tried = dict(zip(parts, downloader.gather(parts, progress), strict=True))
    chosen = _chosen(tried, downloader, since or period.last)

    tables: dict[str, Any] = {
        key: _table(key, found)
        for key in dict.fromkeys(order)
        if (found := [each for part, each in chosen.items() if part.key == key])
    }
    if "fx" in tables and not all_fx:
        kept = {*currencies, *market_of_currency()}
        tables["fx"] = tables["fx"].loc[:, [{pair[:3], pair[3:]} <= kept for pair in tables["fx"]]]
    for key, table in own.items():
        tables[key] = _with_own_columns(key, table, tables[key]) if key in tables else table
    tables = {key: tables[key] for key in dict.fromkeys([*order, *own]) if key in tables}
    if first := next((key for key in tables if table_of(key) == "curves"), None):
        notes = (*_notes(tried, chosen, downloader), *tables[first].notes)
        tables[first] = replace(tables[first], notes=notes)
    return tables


def market_table(key: str, names: str, **options: Any) -> Any:
    """One table of some markets, for a source such as "fetch:us". "curves" is the first nominal curve."""
    keys = [part.key for part in _parts(market_names(names), [], _period(None, None, None))]
    wanted = keys[0] if key == "curves" else key
    if wanted not in keys:
        raise InputError(
            f"The market {names} has no {short_name(key)}. It has: {listing(dict.fromkeys(keys))}."
        )
    if not (tables := market_tables(names, **options, only=wanted.__eq__)):
        raise DataUnavailable(
            f"{_title(wanted)} of the market {names} could not be downloaded, and the store has nothing "
            "recent. `risk fetch --check` says what is wrong."
        )
    return tables[wanted]


def fetch_auctions(
    *, offline: bool = False, store: str | os.PathLike[str] | None = None, timeout: float = 30.0
) -> pd.DataFrame:
    """Download the US Treasury's auctions, with which `read_book(auctions=...)` needs only a CUSIP.

    Parameters
    ----------
    offline, store, timeout : optional
        As in `fetch_curves`.

    Returns
    -------
    DataFrame
        A row for each auction since 1979, by its date, in the service's own fields. Rates are in percent.

    Raises
    ------
    DataUnavailable
        If the service cannot be reached or, offline, the store has no auctions.
    """
    transport = Transport(timeout, 1, 1.0).limited(10)
    auctions, fault = treasury_auctions(None if offline else transport, Store(store))
    if fault or auctions.empty:
        raise DataUnavailable(fault or "The store has no auctions. Download them once with the network on.")
    return auctions


def treasury_auctions(transport: Transport | None, store: Store) -> tuple[pd.DataFrame, str]:
    """The stored auctions, updated first unless there is no `transport`, and why that failed if it did."""
    today = spans.today()
    downloader = MarketDownloader(
        store, transport or Transport(1, 0, 0), today, today, transport is None, False
    )
    [[found]] = downloader.gather([Part("issues", ("auctions",), date.min)])
    return found.table, found.fault


def _period(start: date | str | None, end: date | str | None, since: date | None) -> Span:
    last = min(to_timestamp(end, "end").date(), spans.today()) if end else spans.today()
    usual = min(_USUAL_START, min(last, since or last) - _BEFORE_A_DATE)
    if not (period := Span(to_timestamp(start, "start").date() if start else usual, last)).weekdays:
        raise InputError(f"There is no business day from {period}. Choose a start before the end.")
    return period


def _parts(named: list[str], held: list[str], period: Span) -> list[Part]:
    """The parts of the `named` markets and of those `held` for a book's currencies, with the curves first."""
    parts = []
    for name in [*named, *held]:
        for at, (curve, choices) in enumerate(markets()[name]["curves"].items()):
            parts.append(Part(curve_key(curve), tuple(choices), period.first, name in named and at == 0))
    for market in [*(markets()[name] for name in [*named, *held]), profile("downloads")["all_markets"]]:
        for table in HISTORY_KINDS:
            start = date.min if table in _FULL_HISTORY else period.first
            parts += [Part(table, tuple(choices), start) for choices in market.get(table, ())]
    return [part for part in parts if part.is_essential or HISTORIES[part.choices[0]].first < period.last]


def _with_curve_named(own: Mapping[str, Any], parts: list[Part]) -> dict[str, Any]:
    """The user's tables, with each curve under the key of the downloaded curve that it replaces.

    A name matches in any case. A curve with no name replaces the one of its currency and kind.
    """
    curves = {part.key: HISTORIES[part.choices[0]].terms for part in parts if table_of(part.key) == "curves"}
    spelt = {key.lower(): key for key in curves}
    named = {spelt.get(key.lower(), key): table for key, table in own.items()}
    if (curve := named.pop("curves", None)) is not None and curves:
        currency = curve.currency or next(iter(curves.values()))["currency"]
        kind = "swap" if is_swap_curve("", curve) else curve.kind or "nominal"
        like = [
            key
            for key, terms in curves.items()
            if (terms["currency"], terms.get("kind", "nominal")) == (currency, kind)
        ]
        name = currency if kind == "nominal" else f"{currency} {kind}"
        named[like[0] if like else curve_key(name)] = replace(curve, currency=currency)
    return named


def _chosen(
    tried: Mapping[Part, list[StoredHistory]], downloader: MarketDownloader, since: date
) -> dict[Part, StoredHistory]:
    """Choose the most recent usable history for each part.

    The nominal curves come first. The day on which they end is the one on which the others must be current.
    """

    def best(part: Part, day: date | None) -> StoredHistory | None:
        able = [
            each
            for each in tried[part]
            if len(each.table)
            and (downloader.offline or each.is_long_enough(since))
            and (day is None or each.is_current(day))
        ]
        return max(able, key=lambda each: (each.last, each.is_complete), default=None)

    chosen = {}
    for part in (part for part in tried if part.is_essential):
        if (found := best(part, None if downloader.offline else downloader.day)) is None:
            raise _no_curve(part, tried[part], downloader)
        chosen[part] = found
    day = min([downloader.day, *(found.last for found in chosen.values())])
    others = {
        part: best(part, day if chosen or not downloader.offline else None)
        for part in tried
        if not part.is_essential
    }
    return chosen | {part: found for part, found in others.items() if found}


def _no_curve(part: Part, tried: list[StoredHistory], downloader: MarketDownloader) -> DataUnavailable:
    curve = f"the {short_name(part.key)} curve"
    if downloader.offline:
        place = f"The store in {downloader.store.folder}"
        return DataUnavailable(
            f"{place} lacks {curve} for these dates. Download it once with the network on."
        )
    stored = max(tried, key=lambda each: each.last)
    kept = ""
    if len(stored.table):
        kept = (
            f" The store holds only {Span.of(stored.table)}. To work with that, put store: before the "
            "market's name, as in store:us, or pass offline=True."
        )
    return DataUnavailable(
        f"There is no market without {curve} up to {downloader.day}. {_reasons(tried, False)}{kept}"
    )


def _reasons(tried: list[StoredHistory], offline: bool) -> str:
    def reason(found: StoredHistory) -> str:
        who = "The store" if offline else found.service.title
        return (
            found.fault
            or f"{who} has no figures {f'after {found.last}' if len(found.table) else 'for these dates'}."
        )

    return " ".join(dict.fromkeys(map(reason, tried)))


def _notes(
    tried: Mapping[Part, list[StoredHistory]],
    chosen: Mapping[Part, StoredHistory],
    downloader: MarketDownloader,
) -> list[str]:
    """Notes on the parts that failed and what was used instead. Parts that failed alike share a note."""
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for part, found in tried.items():
        used = chosen.get(part)
        if used is None:
            without = profile("downloads")["without"][table_of(part.key)]
            outcome = f"is left out. {_reasons(found, downloader.offline)} {without}"
        elif used.fault:
            held = f"up to {used.last}" if used.is_complete else f"for {Span.of(used.table)}"
            outcome = f"could not be updated, so what is stored {held} serves. {used.fault}"
        elif used is not found[0] and not downloader.offline:
            outcome = f"could not be updated from its first source, and is from {used.service.title}. "
            outcome += _reasons(found[:1], False)
        else:
            continue
        shared[part.key, outcome].append(part.choices[0])
    notes = []
    for (key, outcome), names in shared.items():
        is_one_of_several = sum(part.key == key for part in tried) > 1
        which = f" ({listing(names, 4)})" if is_one_of_several else ""
        notes.append(f"{_title(key)}{which} {outcome}")
    if downloader.offline:
        notes.append("The market is taken from the local store without an update.")
    return notes


def _title(key: str) -> str:
    if table_of(key) == "curves":
        return f"The {short_name(key)} curve"
    title = HISTORY_KINDS[key].title
    return f"The history of {title if title[1].isupper() else title.lower()}"


def _table(key: str, found: list[StoredHistory]) -> CurveHistory | pd.DataFrame:
    """The histories as `Market` takes them."""
    source = listing(dict.fromkeys(each.service.title for each in found))
    if table_of(key) == "curves":
        return CurveHistory(found[0].table, source=source, **found[0].service.terms)
    if key == "issues":
        table = deliverable_issues(found[0].table)
    else:
        table = pd.concat([each.table for each in found], axis=1, sort=True)
    if key == "spreads":
        table = (100 * table).round(8)
    if key == "fx":  # the ECB still lists currencies that have gone
        table = table.loc[:, table.tail(spans.PUBLICATION_LAG).notna().any()]
    table.attrs = {"source": source}
    return table


# In these tables a user's columns join the downloaded ones. Two columns are the same series if the function
# gives the same value for their names.
_SAME_SERIES: dict[str, Callable[[str], object]] = {
    "fx": str.upper,
    "spreads": lambda name: (
        (read := read_name(name)) and (read.credit_class, read.currency or "USD", read.rating, read.sector)
    ),
    "fixings": find_index,
    "cpi": lambda name: find_price_index(name) or find_price_index("USCPI"),
}


def _with_own_columns(key: str, own: pd.DataFrame, fetched: pd.DataFrame) -> pd.DataFrame:
    """The user's columns, and the downloaded ones that stand for something else."""
    taken = [_SAME_SERIES[key](name) or name for name in own]
    others = [name for name in fetched if (_SAME_SERIES[key](name) or name) not in taken]
    if not others:
        return own
    table = pd.concat([own, fetched[others]], axis=1, sort=True)
    table.attrs = own.attrs | {
        "source": listing(filter(None, (t.attrs.get("source") for t in (own, fetched))))
    }
    return table

"""Storing, reading and refreshing a workspace's tables, by the keys that `Inputs.sources` has."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

import risk
from risk.core.errors import DataUnavailable, InputError, listing
from risk.core.parallel import Progress
from risk.ingest.inputs import SETTINGS, Inputs, Source, by_key
from risk.ingest.table_keys import BOOKS, LIABILITIES, TABLES, curve_key, short_name, table_of
from risk.report import Limit
from risk.workspace import books, settings, sources
from risk.workspace.books import BOOK, HISTORY
from risk.workspace.changes import Conflict, State
from risk.workspace.parquet import get_value
from risk.workspace.sources import IncomingTable

SAMPLE = "data.sample"
SAMPLE_LIMITS = tuple(
    Limit(measure=measure, limit=limit)
    for measure, limit in (("var", 2.5e6), ("es", 4e6), ("dv01", 3e5), ("stress", 5e7))
)
"""The limits that the app gives a sample. They go when the sample does, however it is replaced."""

_OWN_LIMITS = "limits_before_the_sample"


def stored_keys(state: State) -> list[str]:
    """The keys of the stored tables. Curves keep the order in which they came: the first is the main one."""
    keys = [key for key in state.entries if table_of(key) in TABLES and key != BOOK]
    keys += [BOOK] if books.book_keys(state) else []
    return sorted(
        keys, key=lambda key: (TABLES.index(table_of(key)), state.entries.get(key, {}).get("place", 0))
    )


def sample_tables(state: State) -> dict[str, Any]:
    """The tables of the workspace's sample by key, or none."""
    if SAMPLE not in state.entries:
        return {}
    book, market = risk.sample(state.entries[SAMPLE])
    return {BOOK: book, **by_key(market)}


def title(key: str) -> str:
    """What the log calls a table."""
    return f"the curve {short_name(key)}" if key.startswith("curves:") else f"the {key.replace('_', ' ')}"


def set_table(state: State, key: str, incoming: IncomingTable) -> None:
    """Store a table, replacing any with its key. "curves" replaces all curves; "curves:NAME" adds one."""
    leave_sample(state, incoming)
    held = stored_keys(state)
    curves = [each for each in held if table_of(each) == "curves"]
    replaces = key in held or (key == "curves" and curves)
    state.log_lines.append(f"{'Replaced' if replaces else 'Added'} {title(key)}: {incoming.description}")
    if key == BOOK:
        books.set_books(state, incoming)
        return
    entry = incoming.entry(state)
    if key == "curves":
        state.drop(curves)
    elif table_of(key) == "curves":
        if curves == ["curves"]:  # a lone curve takes the name that a market gives it
            [name] = risk.Market(read_table(state, "curves", {})).curves
            state.entries[curve_key(name)] = state.entries.pop("curves") | {"place": 0}
        places = {each: state.entries[each]["place"] for each in state.entries if table_of(each) == "curves"}
        entry["place"] = places.get(key, max(places.values(), default=-1) + 1)
    state.entries[key] = entry


def set_market(state: State, market: Mapping[str, IncomingTable]) -> None:
    """Store a downloaded market's tables. Its curves replace all others."""
    state.drop([key for key in stored_keys(state) if table_of(key) == "curves"])
    for key, incoming in market.items():
        set_table(state, key, incoming)


def leave_sample(state: State, incoming: IncomingTable) -> None:
    """Remove the sample if real data is coming, since the two never mix. An edit of its book keeps it."""
    if SAMPLE in state.entries and not incoming.simulated:
        clear(state)
        state.log_lines.append("Removed the sample")


def use_sample(state: State, name: str) -> None:
    """Load a simulated sample in place of all data."""
    clear(state)
    state.entries[SAMPLE] = name
    if limits := state.entries.get("report.limits"):
        state.entries[_OWN_LIMITS] = limits
    state.log_lines.append(f"Loaded the simulated sample {name}")


def clear(state: State) -> None:
    """Remove all data, with its date, its answers and any limits that came with a sample."""
    limits = [Limit(**fields) for fields in state.entries.get("report.limits", ())]
    # A limit that was set before the sample came is the user's, even if the sample has its like.
    own = [Limit(**fields) for fields in state.entries.pop(_OWN_LIMITS, ())]
    if SAMPLE in state.entries:
        kept = [limit for limit in limits if limit in own or limit not in SAMPLE_LIMITS]
        settings.configure(state, {"limits": kept})
    state.drop([*stored_keys(state), *books.book_keys(state), SAMPLE, "data.as_of", "data.answers"])


def remove_table(state: State, key: str) -> None:
    """Remove a table. For "book", remove the books of all dates."""
    _check_stored(state, key)
    state.drop(books.book_keys(state) if key == BOOK else [key])
    state.log_lines.append(f"Removed {title(key)}")


def check(state: State) -> None:
    """Refuse a mix of the sample and real data, of undated and dated books, or of unnamed and named curves.

    Only undoing an old change can lead to such a state.
    """
    held, keys = stored_keys(state), books.book_keys(state)
    real = [key for key in [*held, *keys] if key in state.entries and not state.entries[key]["simulated"]]
    clashes = (
        SAMPLE in state.entries and real,
        "curves" in held and any(key.startswith("curves:") for key in held),
        BOOK in keys and len(keys) > 1,
    )
    if any(clashes):
        raise Conflict(
            "What that would bring back does not go with data that came later. Undo the later changes first."
        )


def read_table(state: State, key: str, options: Mapping[str, Any]) -> Any:
    """A stored table. With `options` that it was not read with, its files are read again."""
    if key not in stored_keys(state) and key in (of_sample := sample_tables(state)):
        return of_sample[key]
    _check_stored(state, key)
    entry, start, end = entry_of(state, key), options.get("start"), options.get("end")
    if key == BOOK:
        options = {name: value for name, value in options.items() if name not in ("start", "end")}
    others = {name: value for name, value in options.items() if entry.get("options", {}).get(name) != value}
    if not others or others == {"skip_unsupported": True}:
        if key == BOOK and BOOK not in state.entries:
            return books.read_history(state, start, end, bool(others))
        if entry["value"]:
            return get_value(state, entry["value"], bool(others))
    return read_again(state, key, options).value


def read_again(state: State, key: str, options: Mapping[str, Any]) -> IncomingTable:
    """A table from its stored files, with some other options."""
    _check_stored(state, key)
    entry = entry_of(state, key)
    if not has_files(entry):
        raise InputError(
            f"{listing(options)} would say how to read {title(key)}, but the workspace has no one source of "
            "files for it. Add it again, with that option."
        )
    incoming = sources.load_table(key, sources.stored_source(state, entry), options)
    paths = {name: value for name, value in entry["options"].items() if name == sources.OPENING}
    return replace(incoming, options={**incoming.options, **paths}, origin=tuple(entry["origin"]))


def has_files(entry: Mapping[str, Any]) -> bool:
    """Whether an entry has files that give its table again."""
    return bool(entry and entry["files"] and entry["rereads"])


def entry_of(state: State, key: str) -> dict[str, Any]:
    """The entry that has a table's source. It is empty for books that came from several."""
    if key != BOOK or BOOK in state.entries:
        return state.entries.get(key, {})
    dated = books.dated_entries(state).values()
    whole = HISTORY in state.entries and state.entries[HISTORY]["books"] == len(dated)
    return state.entries[HISTORY] if whole and all(entry.get("from_history") for entry in dated) else {}


def refreshable(state: State, keys: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """The entries of those tables, by default of all, that have a source to go back to."""
    for key in keys:
        _check_stored(state, key)
    wanted = keys or stored_keys(state)
    found = {key: state.entries[key] for key in wanted if key in state.entries}
    if BOOK in wanted and HISTORY in state.entries:
        found[HISTORY] = state.entries[HISTORY]
    if BOOK in wanted and (dated := books.dated_entries(state)):
        # A file that states no date may since have been overwritten with another day's book.
        day = max(dated)
        found |= {books.dated_key(day): dated[day]} if dated[day]["last_date"] else {}
    return {key: entry for key, entry in found.items() if entry["origin"]}


def read_origin(
    key: str, entry: Mapping[str, Any], progress: Progress | None, contact: str | None = None
) -> IncomingTable | None:
    """Read an entry's table again from its origin.

    Gives None if the files are unchanged and this version has read them already. Also gives None if a table
    of a downloaded market, other than its main curve, is unavailable.
    """
    table = key if table_of(key) in TABLES else BOOK
    source = Source(tuple(entry["origin"]), entry["options"])
    if entry["files"] and entry["version"] == risk.__version__:
        places = (*source.places, *filter(None, [source.options.get(sources.OPENING)]))
        found = [
            {"name": file.name, "sha256": file.digest} for file in sources.read_files(table, Source(places))
        ]
        if found == entry["files"]:
            return None
    options = {"contact": contact} if contact and table in BOOKS and source.is_download else {}
    try:
        return sources.load_table(table, source, options, progress=progress)
    except DataUnavailable:
        if source.is_of_market and table not in BOOKS and entry.get("place") != 0:
            return None
        raise


def store_refreshed(state: State, key: str, incoming: IncomingTable) -> None:
    """Store what `read_origin` gave, if it differs from what is stored."""
    if key in books.book_keys(state):
        books.refresh_book(state, key, incoming)
    elif (entry := state.entries[key] | incoming.entry(state)) != state.entries[key]:
        state.entries[key] = entry
        state.log_lines.append(f"Refreshed {title(key)}: {incoming.description}")


def inputs_of(state: State, source: Source) -> Inputs:
    """The data settings, with `source` for each table. With no table it is the sample, if one was chosen."""
    stated = {
        key.removeprefix("data."): value for key, value in state.entries.items() if key.startswith("data.")
    }
    keys = stored_keys(state)
    if keys:
        stated.pop("sample", None)
        keys = [*sample_tables(state), *keys]
    return Inputs(**stated).with_sources(dict.fromkeys(keys, source))


def _check_stored(state: State, key: str) -> None:
    if sources.checked_key(key) not in (held := stored_keys(state)):
        raise InputError(f"The workspace has no table {key!r}. It has: {listing(held) or 'none'}.")


def with_overrides(own: Inputs, changes: Mapping[str, Any], on_sample: bool) -> Inputs:
    """A workspace's data with some of it replaced for one run. Named curves and answers are added to it."""
    given = Inputs.from_dict({name: value for name, value in changes.items() if value is not None})
    if given.sample is not None or (on_sample and given.sources):  # the sample never mixes with other data
        own = Inputs(as_of=own.as_of, currency=own.currency)
    kept = own.sources
    if given.market:
        kept = {key: source for key, source in kept.items() if key in (*BOOKS, LIABILITIES, "prices")}
    if given.curves and "" in (*given.curves, *own.curves):
        kept = {key: source for key, source in kept.items() if table_of(key) != "curves"}
    stated = {name: getattr(given, name) for name in (*SETTINGS, "contact") if changes.get(name) is not None}
    stated["answers"] = (*own.answers, *given.answers)
    return replace(own, **stated).with_sources(kept | given.sources)


def contents(state: State) -> pd.DataFrame:
    """A row for each stored table and each dated book."""
    keys = [key for key in stored_keys(state) if key in state.entries]
    keys += [
        key for key in (HISTORY, *map(books.dated_key, books.dated_entries(state))) if key in state.entries
    ]
    rows = [
        (
            entry["about"],
            listing(entry["origin"] or [file["name"] for file in entry["files"]], 3),
            ", ".join(f"{name}={value}" for name, value in entry["options"].items() if name != "contact"),
            hashlib.sha256(json.dumps(entry, default=str).encode()).hexdigest()[:16],
        )
        for entry in map(state.entries.__getitem__, keys)
    ]
    return pd.DataFrame(rows, pd.Index(keys, name="table"), ["holds", "source", "options", "version"])

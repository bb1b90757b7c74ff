"""Where one table comes from: files, a download or a workspace. Importing this module is quick."""

import glob
import inspect
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import risk
from risk.core.errors import InputError, check_choice, listing
from risk.core.parallel import Progress
from risk.ingest.downloads.market_names import market_names, markets
from risk.ingest.table_keys import BOOKS, table_of
from risk.market.history_kinds import HISTORY_KINDS

if TYPE_CHECKING:
    from risk.pricing import Book


_WORKSPACE = "workspace:"
_DOWNLOADS = ("fetch:", "store:")
_REMOTE = (*_DOWNLOADS, _WORKSPACE)
_HOLDINGS_SECONDS = 300  # for which a fund's holdings are reused


@dataclass(frozen=True, eq=False)
class Source:
    """Where one table comes from, and the keyword arguments of its reader.

    Each of `places` is a path, a pattern such as "DGS*.csv", a file object or a DataFrame; several are
    merged. A table may instead be downloaded, or taken from the store with no network ("store:ust"): a curve
    ("fetch:ust"), prices ("fetch:AAPL,MSFT"), a fund's holdings ("fetch:AGG"), or a market's table of that
    kind ("fetch:us"). `options` then go to the function that fetches it.

    Attributes
    ----------
    places : tuple
        The files, or the one download.
    options : dict
        Keyword arguments of the reader.
    """

    places: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _holdings: dict[str, tuple[float, date, "Book"]] = field(default_factory=dict, repr=False, kw_only=True)

    @classmethod
    def of(cls, given: Any) -> "Source":
        """From a place, a list of places, or a dict of `path` and options.

        Parameters
        ----------
        given : object
            Such as "curves.csv" or {"path": "ois.csv", "quote": "swap"}.
        """
        if isinstance(given, Source):
            return given
        options = dict(given) if isinstance(given, Mapping) else {"path": given}
        places = options.pop("path", ())
        places = tuple(places) if isinstance(places, list | tuple) else (places,)
        if not places or any(
            p is None or isinstance(p, int | float) or (isinstance(p, str) and not p) for p in places
        ):
            raise InputError(
                f'{given!r} names no file. Give a path, or a table such as {{path = "curves.csv"}}.'
            )
        return cls(places, options)

    def paths(self) -> list[Path]:
        """The files on disk that it reads."""
        places = [*self._expanded(), *filter(None, [self.options.get("opening")])]
        if any(_is_path(place) and "{date" in os.fspath(place) for place in places):
            from risk.ingest.history.names import files_of, is_pattern

            places = [
                file for place in places for file in (files_of(place) if is_pattern(place) else [place])
            ]
        return [Path(place) for place in places if _is_path(place)]

    @property
    def workspace(self) -> str | None:
        """The name of the workspace that holds the table, if its one place is such as "workspace:rates"."""
        place = self.places[0]
        stored = len(self.places) == 1 and isinstance(place, str) and place.startswith(_WORKSPACE)
        return place.removeprefix(_WORKSPACE) if stored else None

    @property
    def is_download(self) -> bool:
        """Whether its one place is such as "fetch:ust" or "store:ust"."""
        return len(self.places) == 1 and is_download(self.places[0])

    @property
    def is_of_market(self) -> bool:
        """Whether it is a download that names whole markets, such as "fetch:us"."""
        return self.is_download and all(name in markets() for name in re.split("[:,]", self.places[0])[1:])

    def under(self, folder: Path) -> "Source":
        """The same, with relative paths taken from `folder`.

        Parameters
        ----------
        folder : Path
            Such as the folder of a config.

        Returns
        -------
        Source
            With absolute paths and downloads as they were.
        """
        places = (folder / os.path.expanduser(p) if _is_path(p) else p for p in self.places)
        moved = replace(self, places=tuple(places))
        opening: Any = self.options.get("opening")
        if _is_path(opening):
            return moved.with_option("opening", os.fspath(folder / os.path.expanduser(opening)))
        return moved

    def with_option(self, option: str, value: Any) -> "Source":
        """The same, with one more option of its reader.

        Parameters
        ----------
        option : str
            Such as "unit".
        value : object
            Its value. A dict, such as that of `columns`, adds to the one that is there.

        Returns
        -------
        Source
            A copy.
        """
        if isinstance(value, dict) and isinstance(self.options.get(option), Mapping):
            value = {**self.options[option], **value}
        return replace(self, options={**self.options, option: value})

    def to_dict(self) -> dict[str, Any]:
        """Plain values for TOML or JSON, which `Source.of` reads back. A contact is left out."""
        if not all(isinstance(place, str | os.PathLike) for place in self.places):
            raise InputError("Data that is held in memory has no path. Save it to a file first.")
        places = [os.fspath(place) for place in self.places]
        options = {name: value for name, value in self.options.items() if name != "contact"}
        return {"path": places if len(places) > 1 else places[0], **options}

    def read(self, what: str, progress: Progress | None = None) -> Any:
        """Load it.

        Parameters
        ----------
        what : str
            The table that it stands for, which chooses the reader: "curves", "curves:SOFR", "book", "fx"...
        progress : callable, optional
            Called with the steps done and their total while data downloads.

        Returns
        -------
        CurveHistory, Book, BookHistory or DataFrame
            What the reader gives.

        Raises
        ------
        InputError
            If the reader refuses it. The error's remedies have `what` as their table.
        """
        try:
            return self._read(what, progress)
        except InputError as error:
            raise error.about(what) from error.__cause__

    def _read(self, what: str, progress: Progress | None) -> Any:
        table, places, options = table_of(what), self._expanded(), dict(self.options)
        reader: Any
        usual: dict[str, Any]
        if self.workspace is not None:
            return risk.Workspace(self.workspace, home=options.pop("home", None)).table(what, **options)
        if not any(map(_is_remote, places)):
            reader = getattr(risk, f"read_{table}", risk.read_series)
            given = places if len(places) > 1 else places[0]
            usual = {"unit": kind.unit} if (kind := HISTORY_KINDS.get(table)) and kind.unit else {}
            for place in places:
                if hasattr(place, "seekable") and place.seekable():
                    place.seek(0)
            if table in BOOKS:
                return risk.ingest.read_books(given, **options)
        elif not self.is_download:
            raise InputError(
                f"{table}: {listing(filter(_is_remote, places))} cannot be merged. A download stands alone."
            )
        elif table in BOOKS:
            return self._fund()
        elif table == "market" or (table != "prices" and self.is_of_market):
            return self.read_market(what, progress=progress)
        elif table in ("curves", "prices", "fx"):
            how, _, names = places[0].partition(":")
            reader = risk.fetch_curves if table == "curves" else risk.fetch_prices
            given = names if table == "curves" else names.split(",")
            usual = {"offline": how == "store", "progress": progress}
        else:
            raise InputError(f"{table}: {places[0]} cannot be used here. Name a market, as in fetch:us.")
        _check_options(table, options, reader)
        return reader(given, **usual | options)

    def read_market(self, what: str = "market", **needs: Any) -> Any:
        """Download the markets that it names.

        Parameters
        ----------
        what : str
            One table's key, or "market" for all.
        **needs
            Further arguments of `risk.ingest.markets.market_tables`. Its own options take their place.

        Returns
        -------
        dict, CurveHistory or DataFrame
            The tables by key, or the one.
        """
        from risk.ingest.markets import market_table, market_tables

        _check_options("market", self.options, risk.fetch_market, but="currency")
        how, _, names = self.places[0].partition(":")
        options = {"offline": how == "store", **needs, **self.options}
        return market_tables(names, **options) if what == "market" else market_table(what, names, **options)

    def _fund(self) -> "Book":
        """Download a fund's holdings, or reuse those that were just read.

        A job reads its book twice, for its currencies and then for the figures, and should ask the SEC once.
        """
        from risk.dates.days import to_timestamp

        how, _, ticker = self.places[0].partition(":")
        options = {
            name: value for name, value in self.options.items() if name not in ("start", "end", "date")
        }
        days = [to_timestamp(day).date() for day in map(self.options.get, ("end", "date")) if day]
        day, key = min(days, default=date.max), repr((self.places, sorted(options.items())))
        read_at, asked, book = self._holdings.get(key, (0.0, day, None))
        if (
            book is None
            or time.monotonic() - read_at > _HOLDINGS_SECONDS
            or not (book.as_of or day) <= day <= asked
        ):
            book = risk.fetch_holdings(ticker, day if days else None, **{"offline": how == "store"} | options)
            self._holdings[key] = time.monotonic(), day, book
        return book

    def _expanded(self) -> list[Any]:
        places: list[Any] = []
        for place in self.places:
            if _is_path(place):
                path = os.path.expanduser(place)
                places += [path] if os.path.exists(path) else _matches(Path(path)) or [path]
            else:
                places.append(place)
        return places


def market_source(given: Any) -> Source:
    """The one download that some names of markets stand for, such as "fetch:us,euro" for ["us", "euro"]."""
    source = Source.of(given)
    places = [str(place).strip() for place in source.places]
    how = "store" if any(place.startswith("store:") for place in places) else "fetch"
    names = market_names([place.partition(":")[2] if is_download(place) else place for place in places])
    return replace(source, places=(f"{how}:{','.join(names)}",))


def needs_of(books: "list[Any]") -> dict[str, Any]:
    """What some books need of a downloaded market: their `currencies`, and history `since` their date."""
    columns = (book.positions.filter(["currency", "other_currency"]) for book in books)
    codes = {
        str(code).upper() for table in columns for name in table for code in table[name].dropna().unique()
    }
    return {
        "currencies": codes,
        "since": min((book.as_of for book in books if book.as_of), default=None),
        # A filing states every position's currency. In a file a share may take that of its exchange, which
        # is not known yet, so every FX rate is kept.
        "all_fx": not books or not all(book.filing for book in books),
    }


def is_download(place: object) -> bool:
    """Whether a place names a download, such as "fetch:ust", and not a file."""
    return isinstance(place, str) and place.startswith(_DOWNLOADS)


def _check_options(table: str, options: Mapping[str, Any], reader: Any, but: str = "") -> None:
    known = [name for name in inspect.signature(reader).parameters if name not in ("progress", but)][1:]
    for name in options:
        check_choice(f"option of {table}", name, known)


def _matches(pattern: Path) -> list[str]:
    """The files that match a pattern. Brackets in the name of a folder that exists are not a pattern."""
    folder = glob.escape(str(pattern.parent)) if pattern.parent.is_dir() else pattern.parent
    return sorted(glob.glob(os.path.join(folder, pattern.name)))


def _is_remote(place: object) -> bool:
    return isinstance(place, str) and place.startswith(_REMOTE)


def _is_path(place: object) -> bool:
    return isinstance(place, str | os.PathLike) and not _is_remote(place)

"""Which columns of a price file are closing prices, whose they are, and their currencies and splits."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.tables import Heading, Panel, words
from risk.tables.cells import distinct
from risk.tables.vocabulary import is_called, patterns

_PROFILE = profile("series")
_PRICES = ("adjusted", "close", "price")
_AFTER_SUFFIX = [rf"(?<=\.\w\w \(){code}" for code in _PROFILE["currencies_like_tickers"]]
_CURRENCY = f"(?i:{'|'.join(_PROFILE['currencies'] + _AFTER_SUFFIX)})"
_BRACKETED = re.compile(rf" ?[(\[]({_CURRENCY})[)\]]$")
_FIELD = "|".join(_PROFILE["labels"]["joined"])
_JOINED = (
    re.compile(rf"(?i)\(?'?(?P<field>{_FIELD})'?[ ._,:]+'?(?P<ticker>[^']+)'?\)?"),
    re.compile(rf"(?i)\(?'?(?P<ticker>[^']+?)'?[ ._,:]+[('\"]?(?P<field>{_FIELD})'?\)?"),
)


class _PriceColumn(NamedTuple):
    """A series as a `field` such as "close", written as `label`, of a `ticker`. Each may be empty."""

    heading: Heading
    field: str
    label: str
    ticker: str


def has_bars(panel: Panel) -> bool:
    """Whether the table has fields such as Close and Volume for each asset, rather than one price."""
    fields = [column.field for column in _columns(panel.headings[:: len(panel.headings) // 200 | 1])]
    closes = {"adjusted", "close"} & set(fields) or {"price", "other"} <= set(fields)
    return 2 * fields.count("") < len(fields) and bool(closes)


def closing_prices(panel: Panel, ticker: str | None) -> tuple[dict[str, Heading], dict[str, dict]]:
    """Choose each ticker's price series. Also return the "currency" and "splits" that the table states."""
    table = panel.table
    columns = _assets_or_fields(panel)
    if not all(column.ticker for column in columns):
        ticker = ticker or _only_ticker(panel)
        columns = [column._replace(ticker=column.ticker or ticker) for column in columns]
    best: dict[str, _PriceColumn] = {}
    for column in sorted((column for column in columns if column.field in _PRICES), key=_rank):
        rival = best.setdefault(column.ticker, column)
        if rival is not column and _rank(rival) == _rank(column):
            raise InputError(
                f"{table.place}: {column.ticker} is there more than once. Keep one column of it."
            )
    if any(column.field == "close" for column in best.values()):
        table.notes.append("Where a file has no adjusted close, its close was taken as already adjusted.")
    chosen = {column.ticker: best[column.ticker].heading for column in columns if column.ticker in best}
    titled = re.search(rf"(?i:currency)(?: in)?\W+({_CURRENCY})\b", panel.title)
    currencies = {name: _currency(heading) or (titled and titled[1]) for name, heading in chosen.items()}
    known = {name: code.upper() if code.islower() else code for name, code in currencies.items() if code}
    return chosen, {"currency": known, "splits": _splits(panel, columns, chosen)}


def _rank(column: _PriceColumn) -> tuple[int, bool]:
    """The best price sorts first. An exchange's last trade comes after its official close."""
    return _PRICES.index(column.field), words(column.label).startswith("last")


def _assets_or_fields(panel: Panel) -> list[_PriceColumn]:
    """Decide whether the headings are assets or fields such as Close, and return the columns to use.

    The columns that are left out are named in the table's notes.
    """
    table, every = panel.table, _columns(panel.headings)
    splits = [column for column in every if column.field == "split" and column.ticker]
    columns = [column for column in every if not (column.field == "split" and column.ticker)]
    fields = [column for column in columns if column.field]
    prices = [column for column in fields if column.field in _PRICES]
    # LOW and OPEN are also tickers. So headings are taken as fields only if there are `many` of them, or if
    # it is `sure`: the table is long, or it has a price beside a word that is never a ticker, such as Volume.
    like_tickers = len(fields) < 3 and all(c.heading.labels == (c.label.upper(),) for c in fields)
    many = 2 * len(fields) >= len(columns) if prices else 2 * len(fields) > len(columns) and not like_tickers
    named = any(not c.ticker and is_called(c.label, "never_asset", "series") for c in fields)
    sure = any(c.heading.keys or (named and not c.ticker) for c in prices)
    unknown = len({heading.column for heading in panel.headings if heading.keys}) > 1
    if (many or unknown) and not prices:
        found = listing(dict.fromkeys(heading.labels[0] for heading in panel.headings), 8)
        raise InputError(
            f"{table.place} has no closing price, only {found}. Add a Close or Adj Close column."
        )
    if not (many or sure):
        assets = [c for c in columns if c.field in _PRICES or not is_called(c.label, "never_asset", "series")]
        names = [_BRACKETED.sub("", column.heading.name) for column in assets]
        names = names if len(set(names)) == len(names) else [column.heading.name for column in assets]
        fields = [_PriceColumn(c.heading, "price", "", name) for c, name in zip(assets, names, strict=True)]
    kept = {column.heading for column in fields + splits}
    if others := [(h.labels or [h.name])[0] for h in panel.headings if h not in kept]:
        table.notes.append(f"{table.name}: not taken as prices: {listing(dict.fromkeys(others), 6)}.")
    return fields + splits


@lru_cache(maxsize=1024)
def _field(label: str) -> str:
    text = words(re.sub(r"^\d\. ", "", _BRACKETED.sub("", label)))
    return next((name for name, forms in patterns("series", "fields").items() if forms.fullmatch(text)), "")


def _columns(headings: list[Heading]) -> list[_PriceColumn]:
    """Each series' field and ticker. C and V are tickers, unless the header is mostly O, H, L and C."""
    names = {heading.labels[0].lower() for heading in headings if heading.labels}
    spelt = _PROFILE["initials"] if set("ohlc") <= names and len(names) <= 10 else {}
    if {"bid", "ask", "high", "low"} <= names and not any(_field(name) in _PRICES for name in names):
        spelt = {"bid": "Close"}  # a terminal's closing exchange rate is its bid
    return [_column(heading, spelt) for heading in headings]


def _column(heading: Heading, spelt: dict[str, str]) -> _PriceColumn:
    labels = [label for label in heading.labels[: 3 + len(heading.keys)] if label not in heading.keys]
    keys = [key for key in heading.keys if len(heading.keys) == 1 or not _field(key)]
    labels = [key for key in heading.keys if key not in keys] + labels
    if labels and labels[0].lower() in spelt:
        labels[0] = spelt[labels[0].lower()]
    if fields := sorted(filter(_field, labels), key=str.isupper):
        pairs = zip(heading.labels, heading.roles, strict=True)
        named = (
            label
            for label, role in pairs
            if label in labels and label != fields[0] and _is_ticker(label, role)
        )
        ticker = " ".join(keys) or next(named, "")
        return _PriceColumn(heading, _field(fields[0]), fields[0], _BRACKETED.sub("", ticker))
    name = _BRACKETED.sub("", heading.name[:100])
    if found := [match for pattern in _JOINED if (match := pattern.fullmatch(name))]:
        likeliest = min(found, key=lambda match: match["field"].isupper())
        return _PriceColumn(heading, _field(likeliest["field"]), likeliest["field"], likeliest["ticker"])
    return _PriceColumn(heading, "", "", heading.name)


def _is_ticker(label: str, role: str) -> bool:
    """Whether a label above a field, in a row that is called `role`, is the asset's ticker."""
    if not any(map(str.isalnum, label)) or is_called(label, "never_asset", "series"):
        return False
    plausible = is_called(role, "naming", "series") and (label.isupper() or not _field(label))
    return plausible or is_called(role, "ticker", "series")


def _only_ticker(panel: Panel) -> str:
    """The ticker in a sheet's or file's name, as AAPL in prices_AAPL.csv, or else on a line of the title."""
    table = panel.table
    stem = re.sub(r"(?i)(\.(csv|tsv|txt|xls\w?|ods|parquet|pq|json|gz))+$", "", table.name)
    if table.sheet and not re.fullmatch(r"(?i)(sheet|tabelle|feuil|data|prices?) ?\d*", table.sheet):
        stem = table.sheet
    capitals = [part for part in re.split(r"[_ ]", stem) if re.fullmatch(r"\^?[A-Z][A-Z\d.=-]*", part)]
    line = r"(?m)^(?:(?i:ticker|symbol|security|ric):? (.+)|([A-Z\d]*[.^][A-Z][A-Z\d]*|[A-Z]+=))$"
    titled = re.search(line, panel.title)
    name = capitals[0] if len(capitals) == 1 else (titled[1] or titled[2]) if titled else stem
    table.notes.append(f"{table.name}: its prices are called {name}. The ticker option changes that.")
    return name


def _currency(heading: Heading) -> str:
    for label, role in zip(heading.labels, heading.roles, strict=True):
        if found := _BRACKETED.search(label):
            return found[1]
        if re.fullmatch("[A-Za-z]{3}", label) and is_called(role, "currency", "series"):
            return label
    return ""


def _splits(
    panel: Panel, columns: list[_PriceColumn], chosen: dict[str, Heading]
) -> dict[str, dict[str, float]]:
    """New shares for each old one, by ticker and date."""
    table = panel.table
    recorded = {c.ticker: c.heading for c in columns if c.field == "split"}
    # A column of ratios such as 4:1 is text, so it is none of the table's series.
    texts = [at for at, name in enumerate(table.header) if _field(name) == "split"]
    if len(texts) == 1 and not any(column.heading.column in texts for column in columns):
        one_column = len({heading.column for heading in chosen.values()}) == 1
        recorded = {name: replace(h, column=texts[0]) for name, h in chosen.items() if one_column}
    ratios = {}
    for at in {heading.column for heading in recorded.values()}:
        spellings, codes = distinct(table.columns[at].text)
        ratios[at] = np.array([*map(_ratio, spellings.to_pylist()), 1.0])[codes]
    rows = pd.Series(panel.groups).groupby(panel.groups).indices if recorded else {}
    splits = {}
    for name, heading in recorded.items():
        own = rows[heading.group]
        ratio = pd.Series(ratios[heading.column][own], panel.days[own]).groupby(level=0).first()
        if ((ratio != 1) & (ratio == ratio.shift())).any():  # a running factor, which changes at each split
            ratio = (ratio.shift() / ratio).fillna(1)
        if found := {f"{day:%Y-%m-%d}": float(value) for day, value in ratio[ratio != 1].items()}:
            splits[name] = found
    return splits


def _ratio(cell: str) -> float:
    """4, 4:1 and 4-for-1 are 4. Zero, or anything else, is no split."""
    number = r"(\d+(?:\.\d+)?)"
    found = re.fullmatch(rf"(?i){number}(?:[ -]*(?::|/|for)[ -]*{number})?", cell.replace(",", "."))
    new, old = (float(part or 1) for part in found.groups()) if found else (1, 1)
    return new / old if new and old else 1.0

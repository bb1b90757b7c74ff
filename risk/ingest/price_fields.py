"""Which columns of a price file are closing prices, and whose."""

import re
from functools import lru_cache

from risk.core.errors import InputError, listing
from risk.tables import Heading, Panel, words

# The prices come first, the best of them at the top.
_FIELDS = (
    r"adj(usted)? ?(close|closing price|price|prc)|close ?adj(usted)?|adjusted|total return index",
    r"clos(e|ing)( (price|last))?|px last|last( price)?|schluss(kurs)?|cloture|dernier|cierre|ultimo|"
    r"zamkniecie",
    r"price|prc|px|nav|settle(ment)?( price)?|kurs|zuletzt|cours|mid|value|level",
    r"(adj(usted)? ?|px )?(open|high|low|volume)( price)?|vol|bid|ask|vwap|turnover|open ?int(erest)?|"
    r"prev close|"
    r"(% )?change( %)?|dividends?( amount)?|div cash|ex dividend|(stock )?splits?( \w+)?|capital gains|"
    r"ret(urns?)?|eroffnung|erster|hoch|tief|volumen|umsatz|otwarcie|najwyzszy|najnizszy|wolumen|ouverture|"
    r"apertura|trades|market cap|shares",
)
_OTHER = len(_FIELDS) - 1
_WHOLE = [re.compile(field) for field in _FIELDS]
_ANY = r"adj(?:usted)?[ ._]?close|adjusted|close|open|high|low|volume|px_last|price"
_NAMING = re.compile(r"(tickers?|symbols?|security|name|price|date|dates|ric|code|)")
_JOINED = (
    re.compile(rf"\(?'?(?P<field>{_ANY})'?[ ._,:]+'?(?P<ticker>[^']+)'?\)?", re.IGNORECASE),
    re.compile(rf"\(?'?(?P<ticker>[^']+?)'?[ ._,:]+[('\"]?(?P<field>{_ANY})'?\)?", re.IGNORECASE),
)


@lru_cache(maxsize=1024)
def _rank(label: str) -> int | None:
    text = words(re.sub(r"^\d\. ", "", label))
    return next((rank for rank, field in enumerate(_WHOLE) if field.fullmatch(text)), None)


def has_bars(panel: Panel) -> bool:
    """Whether the table has fields such as Close and Volume for each asset, rather than one price."""
    sample = panel.headings[:: len(panel.headings) // 200 | 1]
    ranks = [_field_and_ticker(heading)[0] for heading in sample]
    return 2 * ranks.count(None) < len(ranks) and bool({0, 1} & set(ranks) or {2, _OTHER} <= set(ranks))


def closing_prices(panel: Panel, ticker: str | None) -> dict[str, Heading]:
    """Each ticker's best price series."""
    table = panel.table
    split = [_field_and_ticker(heading) for heading in panel.headings]
    ranked = [(rank, h) for (rank, _), h in zip(split, panel.headings, strict=True) if rank is not None]
    # LOW and OPEN are also tickers, so fields count only where they fill much of the header.
    closes = any(rank < _OTHER for rank, _ in ranked)
    only_tickers = all(h.labels[0].isupper() and len(h.labels) == 1 for _, h in ranked) and not closes
    if 2 * len(ranked) < len(split) + (not closes) or (only_tickers and len(ranked) < 3):
        split = [(2, heading.name) for heading in panel.headings]
    elif not closes:
        found = listing(dict.fromkeys(heading.labels[0] for heading in panel.headings), 8)
        raise InputError(
            f"{table.place} has no closing price, only {found}. Add a Close or Adj Close column."
        )
    best: dict[str, tuple[float, Heading]] = {}
    for (rank, name), heading in zip(split, panel.headings, strict=True):
        if rank is None or rank == _OTHER:
            continue
        name = name or ticker or _from_file(panel)
        place = rank + 0.5 * (rank == 1 and words(heading.labels[0]).startswith("last"))
        if name in best and best[name][0] == place:
            raise InputError(f"{table.place}: {name} is there more than once. Keep one column of its prices.")
        if name not in best or place < best[name][0]:
            best[name] = place, heading
    if others := [h.name for (rank, _), h in zip(split, panel.headings, strict=True) if rank is None]:
        table.notes.append(f"{table.name}: not taken as prices: {listing(dict.fromkeys(others), 6)}.")
    if any(1 <= place < 2 for place, _ in best.values()):
        table.notes.append("Where a file has no adjusted close, its close was taken as already adjusted.")
    return {name: heading for name, (_, heading) in best.items()}


def _field_and_ticker(heading: Heading) -> tuple[int | None, str]:
    """Which field a series is, if any, and the ticker that the rest of its labels give."""
    labels = [label for label in heading.labels[: 3 + len(heading.keys)] if label not in heading.keys]
    keys = [key for key in heading.keys if len(heading.keys) == 1 or _rank(key) is None]
    labels = [key for key in heading.keys if key not in keys] + labels
    fields = sorted((label for label in labels if _rank(label) is not None), key=str.isupper)
    if fields:
        roles = dict(zip(heading.labels, heading.roles, strict=True))
        others = [label for label in labels if label != fields[0] and _NAMING.fullmatch(words(roles[label]))]
        return _rank(fields[0]), " ".join(keys) or next(iter(others), "")
    if found := [match for pattern in _JOINED if (match := pattern.fullmatch(heading.name[:100]))]:
        likeliest = min(found, key=lambda match: match["field"].isupper())
        return _rank(likeliest["field"]), likeliest["ticker"]
    return None, heading.name


def _from_file(panel: Panel) -> str:
    """The ticker in a sheet's or file's name: AAPL in prices_AAPL.csv."""
    table = panel.table
    stem = re.sub(r"(?i)(\.(csv|tsv|txt|xls\w?|ods|parquet|pq|json|gz))+$", "", table.name)
    if table.sheet and not re.fullmatch(r"(?i)(sheet|tabelle|feuil|data|prices?) ?\d*", table.sheet):
        stem = table.sheet
    capitals = [part for part in re.split(r"[_ ]", stem) if re.fullmatch(r"\^?[A-Z][A-Z\d.=-]*", part)]
    name = capitals[0] if len(capitals) == 1 else stem
    table.notes.append(
        f"{table.name} names no ticker, so its prices are called {name}. Give ticker= to change it."
    )
    return name

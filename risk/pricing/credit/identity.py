"""Finds which rows of a book have the same issuer.

Each column that can identify an issuer gives its rows a *key*. A key is a ticker, an LEI, the issuer's part
of a CUSIP, or a name without its coupon, maturity, legal form and punctuation. Rows that share a key have one
issuer, and so do rows that are linked by a chain of shared keys. So the issuers are the connected components
of a graph, whose nodes are keys and whose edges join the keys of one row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.pricing.terms import NONE, cases
from risk.pricing.text_search import headers_of, matches, texts_of

_WORDS = {name: either(words) for name, words in profile("credit_words")["names"].items()}
_ALIASES = profile("credit_words")["aliases"]
_FULL_TERMS = r"(?:{coupon})[\s,]+(?:{maturity})".format(**_WORDS)
_TERMS = "{}|{sure_coupon}|{sure_maturity}".format(_FULL_TERMS, **_WORDS)
# A bond's CUSIP has a letter among the two characters after the issuer's six. A CINS also starts with one.
_CUSIP = r"[0-9A-Z]\d{2}[0-9A-Z]{3}(?:[A-Z][0-9A-Z]|\d[A-Z])\d"
_MOST_JOINED = 12  # different names that one ticker or code may join. A fund's own ticker would join far more


@dataclass(frozen=True)
class Identities:
    """The issuers of a book's rows.

    Attributes
    ----------
    issuer : array of int
        By row: a place in `keys` and `titles`, or `NONE` if nothing identifies it.
    names_borrower : array of bool
        By row: its text names a borrower, and does not merely describe a position.
    keys, titles : Index
        By issuer: a key that is the same in any book with such columns, and its name for tables.
    issuer_by_key : Series
        The issuer of every key that was seen.
    """

    issuer: Ints
    names_borrower: Mask
    keys: pd.Index
    titles: pd.Index
    issuer_by_key: pd.Series


@dataclass(frozen=True)
class _Keys:
    """The keys in one column. `codes` gives each row's place in `keys` and `titles`, or `NONE`."""

    role: str
    codes: Ints
    keys: pa.Array
    titles: pa.Array
    names_borrower: Mask


def _without(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(texts, f"(?i){pattern}", replacement)


def _distinct(texts: pa.Array) -> tuple[Ints, pa.Array]:
    coded = texts.fill_null("").dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary


def _stems(names: pa.Array, terms: str) -> pa.Array:
    """Cut each name where the bond's `terms` start, and remove a leading coupon."""
    pattern = rf"^\s*(?:cds |\d[\d.,/ ⅛¼⅜½⅝¾⅞]*% )|[\s,]+(?:{terms})(?:\W.*)?$"
    return pc.utf8_trim(_without(names, pattern), " ,-")


def _words(stems: pa.Array) -> pa.Array:
    """Names in capitals, without punctuation, brackets, or a branch or co-issuer after a slash."""
    text = _without(stems, r"^the | \(.*|\B/[^/]{2}.*|\b/(?:the|[a-z]{2}|\D{4,})$|[.'\x{2019}&]")
    return pc.utf8_upper(
        pc.utf8_trim_whitespace(_without(text, r"[[:punct:]\s\x{a0}\x{2010}-\x{2015}]+", " "))
    )


def _keys_of(words: pa.Array, titles: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The key and the title of each name. An issuer with known aliases gets one key and one title."""
    keys = _without(words, "(?: (?:{legal}|{trailing}))+$| AND | ".format(**_WORDS))
    if matches(words, rf"(?i)^(?:{either(*_ALIASES.values())})\b").any():
        for title, pattern in _ALIASES.items():
            known = pa.array(matches(words, rf"(?i)^(?:{pattern})\b"))
            keys = pc.if_else(known, title.upper().replace(" ", ""), keys)
            titles = pc.if_else(known, title, titles)
    return keys, titles


def name_keys(names: Sequence[str]) -> list[str]:
    """The key of each name."""
    stems = _stems(pa.array(names, pa.string()), _TERMS)
    return _keys_of(_words(stems), stems)[0].to_pylist()


def _from_names(role: str, texts: pa.Array) -> _Keys:
    """The keys in a column of issuers, tickers, names or ids. Names and ids may hold any text."""
    free, (text_of_row, texts) = role in ("names", "id"), _distinct(texts)
    cut = _stems(texts, f"{_TERMS}|{_WORDS['year']}" if free else _TERMS)
    stem_of_text, stems = _distinct(cut)
    words = _words(stems)
    valid = ~matches(stems, f"(?i){_WORDS['none']}")
    if role != "issuers":
        # Generic words, alone or with one letter as in "Bond A", name no issuer. Nor does a bare CUSIP.
        valid &= ~matches(words, rf"(?i)^(?:(?:{_WORDS['generic']})(?: |$))*$") | (role == "tickers")
        valid &= ~matches(words, rf"(?i)^(?:(?:{_WORDS['generic']}) )+[A-Z]$|^(?:[A-Z]{{2}})?{_CUSIP}\d?$")
    valid = names_borrower = valid[stem_of_text]
    if role == "tickers":
        names_borrower = valid & matches(words, r"^[A-Z]+( |$)")[stem_of_text]
    elif free:
        has_terms = pc.not_equal(cut, texts).to_numpy(zero_copy_only=False)
        is_name = matches(
            words, rf"(?i) (?:{_WORDS['legal']})$" if role == "id" else r"(^| )[^ \d]{3,}( |$)|\D \D\D"
        )
        is_name = is_name[stem_of_text]
        valid = valid & (has_terms | is_name)
        # An id such as "Rung 2031" is as likely to be a position's as a borrower's.
        names_borrower = valid & (is_name | matches(texts, f"(?i) {_FULL_TERMS}"))
        names_borrower &= matches(words, "[A-Z]")[
            stem_of_text
        ]  # a government may go unnoticed in another script
    if role != "issuers":
        names_borrower = names_borrower & ~matches(words, f"(?i){_WORDS['treasury_tickers']}")[stem_of_text]
    codes = np.where(valid, stem_of_text, NONE)[text_of_row]
    titles = _without(stems, "(?: (?:144a|regs|e?mtn))+$")
    return _Keys(role, codes, *_keys_of(words, titles), names_borrower[text_of_row])


def _from_identifiers(texts: pa.Array) -> _Keys:
    """The issuer's part of a CUSIP, of an ISIN that holds one, or of a Japanese company's ISIN."""
    texts = pc.utf8_upper(pc.utf8_ltrim(texts, "' "))
    cusip, isin = matches(texts, rf"^{_CUSIP}\b"), matches(texts, rf"^(?:(?:US|CA){_CUSIP}|JP3\w{{8}})\d\b")
    parts = (pc.utf8_slice_codeunits(texts, start, start + 6) for start in (2, 0))
    codes, prefixes = _distinct(pc.if_else(pa.array(cusip | isin), pc.if_else(pa.array(isin), *parts), None))
    valid = ~matches(prefixes, "^(0*|9*)$")
    titles = _without(prefixes, "^", "Issuer code ")
    keys = _keys_of(prefixes, titles)
    return _Keys("codes", np.where(valid[codes], codes, NONE), *keys, np.zeros(len(codes), dtype=bool))


def _from_codes(texts: pa.Array) -> _Keys:
    """The keys in a column of LEIs, or of the holder's own issuer codes."""
    codes, values = _distinct(texts)
    valid = ~matches(values, f"(?i){_WORDS['none']}")[codes]
    return _Keys("codes", np.where(valid, codes, NONE), _without(values, "^", "#"), values, valid)


def _columns(frame: pd.DataFrame, places: Ints) -> Iterator[_Keys]:
    """The keys of the rows at `places`, column by column. Columns that best name an issuer come first."""

    def texts(name: str) -> pa.Array:
        return texts_of(frame, name).take(places).cast(pa.string())

    read = {"id"}
    for role in ("issuers", "tickers", "names"):
        for name in headers_of(frame, role):
            if name not in read:
                read.add(name)
                yield _from_names(role, texts(name))
    if (spaced := matches(ids := texts("id"), r"[^\d\s].* [^(]")).any():
        yield _from_names("id", pc.if_else(pa.array(spaced), ids, None))
    yield from (_from_codes(texts(name)) for name in headers_of(frame, "issuer_codes"))
    for name in (*headers_of(frame, "identifiers"), *headers_of(frame, "tickers")):
        if matches(column := texts(name), f"(?i){_CUSIP}|^JP3").any():
            yield _from_identifiers(column)


def find_identities(frame: pd.DataFrame, rows: Mask) -> Identities:
    """The issuers of some `rows` of a book, which is indexed by id."""
    issuer, names_borrower = np.full(len(frame), NONE), np.zeros(len(frame), dtype=bool)
    places = np.flatnonzero(rows)
    columns = [each for each in _columns(frame, places) if (each.codes != NONE).any()] if len(places) else []
    if not columns:
        none = pd.Index([], dtype="str")
        return Identities(issuer, names_borrower, none, none, pd.Series(issuer[:0], none))

    # Each distinct key is a node. Nodes are numbered by column and then alphabetically, so an issuer's lowest
    # node is its best name, whatever the order of the rows.
    column_of = np.repeat(np.arange(len(columns)), [len(each.keys) for each in columns])
    keys, titles = (
        pa.concat_arrays([getattr(each, name) for each in columns]) for name in ("keys", "titles")
    )
    table = pa.table({"column": column_of, "key": keys})
    order = pc.sort_indices(table, [("column", "ascending"), ("key", "ascending")]).to_numpy()
    node = np.empty(len(order), dtype=np.int64)
    node[order], node_keys = _distinct(keys.take(order))
    title_place = np.empty(len(node_keys), dtype=np.int64)
    title_place[node[order[::-1]]] = order[::-1]
    nodes = [np.append(node[column_of == place], NONE)[each.codes] for place, each in enumerate(columns)]
    best = np.select([each != NONE for each in nodes], nodes, NONE)

    group = _issuer_groups(columns, nodes, best, node_keys)
    # Find each group's lowest node: assigning in reverse lets the lowest one be written last.
    first = np.empty(len(group), dtype=np.int64)
    first[group[::-1]] = np.arange(len(group))[::-1]
    used = np.unique(first[group[best[best != NONE]]])
    code = np.full(len(group) + 1, NONE)
    code[used] = np.arange(len(used))
    code[:-1] = code[first[group]]
    issuer[places], names_borrower[places] = (
        code[best],
        np.any([each.names_borrower for each in columns], axis=0),
    )
    issuer_by_key = pd.Series(code[:-1], pd.Index(pd.array(node_keys, "str")))
    names = pd.Index(pd.array(titles.take(title_place[used]), "str"))
    return Identities(
        issuer, names_borrower, issuer_by_key.index[used], names, issuer_by_key[issuer_by_key != NONE]
    )


def _issuer_groups(columns: list[_Keys], nodes: list[Ints], best: Ints, keys: pa.Array) -> Ints:
    """Number the nodes so that those of one issuer share a number. `best` is each row's preferred node.

    A column may not hold what its header suggests, so two kinds of link are not trusted: a key that would
    join more than `_MOST_JOINED` different names, and a free-text name that would join two issuers that an
    issuer column keeps apart.
    """
    count, stated = len(keys), np.zeros(len(best), dtype=bool)
    initials = _distinct(pc.utf8_slice_codeunits(keys, 0, 3))[0]
    ends = [(best[:0], best[:0])]
    for column, own in zip(columns, nodes, strict=True):
        stated |= (own != NONE) & (column.role == "issuers")
        if not len(rows := np.flatnonzero((own != NONE) & (own != best))):
            continue
        name = np.where(stated[rows], count + best[rows], initials[best[rows]])
        pairs = rows[cases(own[rows], name)[1]]
        trusted = np.bincount(own[pairs], minlength=count) <= _MOST_JOINED
        if column.role in ("names", "id"):
            trusted &= np.bincount(own[pairs], stated[pairs], count) <= 1
        rows = rows[trusted[own[rows]]]
        ends.append((own[rows], best[rows]))
    return connected_groups(count, *map(np.concatenate, zip(*ends, strict=True)))


def connected_groups(count: int, one: Ints, other: Ints) -> Ints:
    """Number the connected components of a graph of `count` nodes, whose edges join `one` to `other`."""
    if not len(one):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(one)), (one, other)), (count, count))
    return connected_components(edges, directed=False)[1]

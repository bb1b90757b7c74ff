"""Gives each row of a book its credit class, rating, sector and issuer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk.config.credit_rules import CreditRule
from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.market.bond_markets import curve_governments, governments
from risk.market.risk_factors import SPREAD
from risk.pricing import issuers as kinds
from risk.pricing.conventions import CurveNames
from risk.pricing.credit.identity import Identities, find_identities, name_keys
from risk.pricing.credit.ratings import Ratings, read_rating, read_ratings
from risk.pricing.credit.rules import Coded, Overrides, find_overrides, read_class
from risk.pricing.credit.sectors import read_sector, read_sectors, sectors_of_names
from risk.pricing.credit.vocabulary import (
    AGENCY,
    CLASSES,
    CORPORATE,
    EMERGING,
    GOVERNMENT,
    HIGH_YIELD,
    INVESTMENT_GRADE,
    MORTGAGE,
    MUNICIPAL,
    RATINGS,
    SECTORS,
    SOVEREIGN,
)
from risk.pricing.issuers import Issuers
from risk.pricing.terms import NONE, Terms, cases
from risk.pricing.text_search import TextSearch, headers_of

_WORDS, _COUNTRIES = profile("credit_words"), profile("issuers")["countries"]
_ABROAD = [*_COUNTRIES["developed"], *_COUNTRIES["emerging"]]
IN_DEFAULT = RATINGS.index("D")
_BONDS_AN_ISSUER = 8  # by judgement, about as many as a broad index has of each, and more than a fund holds
_WIDEST_GOVERNMENT_MARGIN = 50  # bp


@dataclass(frozen=True)
class Classification:
    """The credit attributes of each row, as codes into the tuples of `vocabulary`. `NONE` means none.

    Attributes
    ----------
    credit_class, rating, grade, sector : array of int
        The grade is `NONE` where it must be inferred from the spread.
    issuer : array of int
        A place in `keys` and `titles`.
    keys, titles : Index
        By issuer: a key that is the same in other books, and its name for tables.
    issuer_by_key : Series
        The issuer for the key of every name and ticker in the book.
    identified : array of bool
        The row identifies its issuer. The other rows are given stand-in issuers.
    presumed, unclassed : array of bool
        A presumed row is taken as a corporate only because it has a price or a spread. An unclassed row has a
        name, but no sign that it is credit.
    unread_rating, sector_from_name : array of bool
        The rows whose rating is not understood, and those whose sector was inferred from the issuer's name.
    idle_rules : list of int
        The numbers of the rules that match nothing.
    """

    credit_class: Ints
    rating: Ints
    grade: Ints
    sector: Ints
    issuer: Ints
    keys: pd.Index
    titles: pd.Index
    issuer_by_key: pd.Series
    identified: Mask
    presumed: Mask
    unclassed: Mask
    unread_rating: Mask
    sector_from_name: Mask
    idle_rules: list[int]


class _Codes(NamedTuple):
    credit_class: Ints
    rating: Ints
    grade: Ints
    sector: Ints


class _IssuerTable:
    """Each row's issuer, with the issuers' keys and titles. More issuers can be added by name."""

    def __init__(self, found: Identities) -> None:
        self.issuer, self.keys, self.titles = found.issuer.copy(), found.keys, found.titles
        self._spellings = found.issuer_by_key

    def name(self, coded: Coded, *, as_written: bool = False) -> None:
        """Assign rows to the issuers with these names, and add any issuer that is new."""
        codes, titles = coded
        if not len(rows := np.flatnonzero(codes != NONE)):
            return
        used, place = np.unique(codes[rows], return_inverse=True)
        names = pd.Index([titles[code] for code in used], dtype="str")
        keys = names if as_written else pd.Index(name_keys(names), dtype="str")
        spelt = self._spellings.reindex(keys).to_numpy(float)
        new = np.isnan(spelt) & ~keys.isin(self.keys) & ~keys.duplicated()
        self.keys, self.titles = self.keys.append(keys[new]), self.titles.append(names[new])
        found = np.where(np.isnan(spelt), self.keys.get_indexer(keys), spelt)
        self.issuer[rows] = found.astype(np.int64)[place]

    def shared(self, codes: Ints) -> Ints:
        """Fill each missing code with the greatest of the issuer's others, such as its worst rating."""
        known = (codes != NONE) & (self.issuer != NONE)
        if not known.any():
            return codes
        by_issuer = np.full(len(self.keys) + 1, NONE)
        np.maximum.at(by_issuer, self.issuer[known], codes[known])
        return np.where(codes == NONE, by_issuer[self.issuer], codes)


def classify(
    frame: pd.DataFrame,
    terms: Terms,
    issuers: Issuers,
    own_curve: Mask,
    curves: Mapping[int, CurveNames],
    quoted: Mask,
    rules: Sequence[CreditRule],
) -> Classification:
    """Classify a whole book, whose table is `frame`.

    `own_curve` marks the government bonds that are priced on their own government's curve. `quoted` marks the
    rows that show a spread in some way. Such a row is taken as a corporate if nothing else gives it a class.
    """
    rows = terms.by_product(lambda product: SPREAD in product.factors)
    pools, has_index = terms.trait("credit_class") == CLASSES[MORTGAGE], terms.index_class != NONE
    many_issuers = has_index | terms.is_fund
    is_government = rows & (issuers.kind == kinds.GOVERNMENT) & ~pools
    words = TextSearch(frame, "classes", rows & ~own_curve, _WORDS["classes"].values())
    abroad = _countries_abroad(frame, is_government & (issuers.country == kinds.ABROAD))

    # Issuers come first, since a row takes a missing class, rating or sector from its issuer's other rows.
    states = _governments(issuers, terms.curve, curves, own_curve, abroad, is_government)
    identities = find_identities(frame, rows & (states[0] == NONE) & ~many_issuers & ~pools)
    issuer_table = _IssuerTable(identities)
    issuer_table.name(states)
    issuer_table.name(_guarantors(frame, pools))

    ratings = _ratings(frame, terms, rows & ~own_curve, words)
    # A government may be rated AAA or AA, so only a lower rating shows a borrower with a spread.
    borrower = (ratings.rating > RATINGS.index("AA")) | ((ratings.grade != NONE) & (ratings.rating == NONE))
    borrower |= identities.names_borrower | (terms.margin > _WIDEST_GOVERNMENT_MARGIN)
    has_issuer = terms.trait("has_issuer")
    stated = issuer_table.shared(
        _classes(frame, terms, issuers, rows, own_curve, words, abroad, ratings.rating)
    )
    stated[rows & (stated == NONE) & borrower & has_issuer] = CORPORATE
    # The spread that a bank pays on a deposit, or that anyone pays below the curve, is a margin. It does not
    # reward credit risk, so it must not offset the credit risk of the assets.
    deposit = _deposits(frame, rows & (terms.size < 0), words)
    if (margin := terms.trait("spread_is_margin") & np.isnan(terms.price) & ~(terms.spread_vol > 0)).any():
        named = frame.filter(["spread_series", "issuer"]).replace("", None).notna().to_numpy(bool).any(axis=1)
        deposit |= margin & ~named & (ratings.rating == NONE) & (ratings.grade == NONE)
    below_curve = terms.trait("is_fixed_coupon") & (terms.spread < 0) & np.isnan(terms.price)
    credit_class = np.select([deposit, has_index], [NONE, terms.index_class], issuer_table.shared(stated))
    presumed = rows & (credit_class == NONE) & quoted & ~deposit & ~below_curve
    credit_class[presumed] = CORPORATE

    companies = (credit_class == CORPORATE) | ((credit_class == EMERGING) & ~is_government)
    sector = issuer_table.shared(read_sectors(frame, companies))
    if (from_name := companies & (sector == NONE) & (issuer_table.issuer != NONE)).any():
        sector[from_name] = sectors_of_names(issuer_table.titles)[issuer_table.issuer[from_name]]

    found = _Codes(
        credit_class, issuer_table.shared(ratings.rating), issuer_table.shared(ratings.grade), sector
    )
    (credit_class, rating, grade, sector), ruled = _with_rules(found, issuer_table, rules, frame, rows)
    held = credit_class != NONE
    rating, sector = np.where(held, rating, NONE), np.where(held, sector, NONE)
    unclassed = ~held & (issuer_table.issuer != NONE) & ~deposit & has_issuer
    issuer_table.issuer[~held] = NONE
    identified = issuer_table.issuer != NONE
    pooled = held & ~identified & ~many_issuers & (credit_class != GOVERNMENT) & has_issuer
    if (pooled := pooled & ~is_loan_book(frame, pooled)).any():
        issuer_table.name(
            _stand_in_issuers(frame, terms, pooled, credit_class, rating, sector), as_written=True
        )
    return Classification(
        credit_class=credit_class,
        rating=rating,
        grade=np.select([~held, terms.index_grade != NONE], [NONE, terms.index_grade], grade),
        sector=sector,
        issuer=issuer_table.issuer,
        keys=issuer_table.keys,
        titles=issuer_table.titles,
        issuer_by_key=identities.issuer_by_key,
        identified=identified,
        presumed=presumed & ~ruled.sets("class"),
        unclassed=unclassed,
        unread_rating=ratings.unread & held & (grade == NONE),
        sector_from_name=from_name & (sector != NONE) & ~ruled.sets("sector"),
        idle_rules=ruled.unmatched,
    )


def _with_rules(
    found: _Codes, issuer_table: _IssuerTable, rules: Sequence[CreditRule], frame: pd.DataFrame, rows: Mask
) -> tuple[_Codes, Overrides]:
    """Apply the user's rules to the codes that were `found`. Issuers that they name join `issuer_table`."""
    so_far: dict[str, Coded] = {
        "class": (found.credit_class, CLASSES),
        "rating": (found.rating, RATINGS),
        "sector": (found.sector, SECTORS),
        "issuer": (issuer_table.issuer, issuer_table.titles),
    }
    ruled = find_overrides(rules, frame, rows, so_far)
    if "issuer" in ruled.values:
        issuer_table.name(ruled.values["issuer"])
    # A row that a rule gives a rating, a sector or an issuer has a borrower, so it becomes a corporate.
    borrower = (found.credit_class == NONE) & (
        ruled.sets("rating") | ruled.sets("sector") | ruled.sets("issuer")
    )
    codes = _Codes(
        ruled.apply("class", np.where(borrower, CORPORATE, found.credit_class), read_class),
        ruled.apply("rating", found.rating, lambda text: read_rating(text)[0]),
        ruled.apply("rating", found.grade, lambda text: read_rating(text)[1]),
        ruled.apply("sector", found.sector, read_sector),
    )
    return codes, ruled


def _ratings(frame: pd.DataFrame, terms: Terms, rows: Mask, words: TextSearch) -> Ratings:
    """The ratings in the rating columns. For `rows`, a sector such as "High Yield" may also give a grade."""
    read, patterns = read_ratings(frame), _WORDS["classes"]
    signs = [words.says(patterns["defaulted"]), (read.rating == NONE) & words.says(patterns["distressed"])]
    rating = np.select(signs, [IN_DEFAULT, IN_DEFAULT - 1], read.rating)
    grades = [_WORDS["ratings"][name] for name in ("high_yield", "investment_grade")]
    said = TextSearch(frame, "classes", rows & (read.grade == NONE), grades).which(grades)
    # A fund's loans, which are carried as proxies, are leveraged loans. A bank's own loans are priced as
    # bonds, and may be of any grade.
    loan = (read.grade == NONE) & terms.trait("is_proxy") & words.says(patterns["loan"])
    high_yield = (rating > RATINGS.index("BBB")) | (said == 0) | loan
    grade = np.select([high_yield, said == 1], [HIGH_YIELD, INVESTMENT_GRADE], read.grade)
    return Ratings(rating, grade, read.unread)


def _deposits(frame: pd.DataFrame, rows: Mask, words: TextSearch) -> Mask:
    pattern = _WORDS["classes"]["deposit"]
    return TextSearch(frame, "names", rows, [pattern]).says(pattern) | (rows & words.says(pattern))


def is_loan_book(frame: pd.DataFrame, rows: Mask) -> Mask:
    """Which of `rows` are named as loans to many borrowers, such as a bank's "business loans"."""
    pattern = _WORDS["classes"]["loan_book"]
    return TextSearch(frame, "names", rows, [pattern]).says(pattern)


def _countries_abroad(frame: pd.DataFrame, rows: Mask) -> Ints:
    """The place in `_ABROAD` of the country that each of some rows names, or `NONE`."""
    found = np.full(len(frame), NONE)
    for role in ("names", "countries", "classes"):
        if (open_rows := rows & (found == NONE)).any():
            found = np.where(open_rows, TextSearch(frame, role, open_rows, _ABROAD).which(_ABROAD), found)
    return found


def _governments(
    issuers: Issuers, curve: Ints, curves: Mapping[int, CurveNames], own_curve: Mask, abroad: Ints, rows: Mask
) -> Coded:
    """Name the government that issued each of `rows`. A row that names none takes its curve's government."""

    def title(row: int) -> str:
        if abroad[row] != NONE:
            return _ABROAD[abroad[row]].partition("|")[0]
        if issuers.country[row] >= 0:
            return _WORDS["governments"][governments()[issuers.country[row]].code]
        own = curve_governments(*curves[curve[row]])
        return (
            _WORDS["governments"][governments()[own[0]].code]
            if own
            else f"{curves[curve[row]][0]} government"
        )

    named = np.flatnonzero(rows & ((issuers.country >= 0) | (abroad != NONE) | own_curve))
    codes = np.full(len(rows), NONE)
    case, example = cases(issuers.country[named], abroad[named], curve[named])
    codes[named] = case
    return codes, [title(row) for row in named[example]]


def _guarantors(frame: pd.DataFrame, pools: Mask) -> Coded:
    """The agency behind each pool. Either Fannie Mae or Freddie Mac may issue a UMBS."""
    aliases = _WORDS["aliases"]
    agencies, patterns = [*aliases, "Agency mortgages"], [*aliases.values()]
    found = TextSearch(frame, "agencies_of_pools", pools, patterns).which(patterns)
    return np.where(pools, found % len(agencies), NONE), agencies


def _classes(
    frame: pd.DataFrame,
    terms: Terms,
    issuers: Issuers,
    rows: Mask,
    own_curve: Mask,
    words: TextSearch,
    abroad: Ints,
    rating: Ints,
) -> Ints:
    """The class that each row's product and words give. The first line of `evidence` that fits wins."""
    kind, patterns = issuers.kind, _WORDS["classes"]
    fixed, default = (
        terms.by_product(lambda product, name=name: read_class(getattr(product, name)))  # type: ignore[misc]
        for name in ("credit_class", "default_credit_class")
    )
    public = rows & ~own_curve & np.isin(kind, (kinds.GOVERNMENT, kinds.AGENCY, kinds.MUNICIPAL))
    # An emerging country's agency or city borrows at that country's spread, not at Fannie Mae's or Texas's.
    countries = TextSearch(frame, "countries", public & (abroad == NONE), [r"[a-z]\w+"])
    developed = either([each.country for each in governments()], _COUNTRIES["developed_codes"])
    developed = either(f"^(?:{developed})$", _COUNTRIES["developed"], _COUNTRIES["none"])
    emerging = (abroad >= len(_COUNTRIES["developed"])) | countries.says(r"[a-z]\w+", unless=developed)
    emerging &= ~((kind == kinds.GOVERNMENT) & (issuers.country >= 0))
    # Only proxies are searched for pools: a bond that is named as one has been refused or made a proxy.
    carried, securitised = terms.trait("is_proxy") & ~own_curve, ("mortgage", "securitised", "private")
    names = TextSearch(frame, "names", carried, [patterns[name] for name in securitised])
    pool, deal, private = (carried & (names.says(patterns[x]) | words.says(patterns[x])) for x in securitised)
    guaranteed = (kind == kinds.AGENCY) | names.says(_WORDS["aliases"]["Ginnie Mae"])
    evidence: list[tuple[Mask, Ints | int]] = [
        (~rows, NONE),
        (fixed != NONE, fixed),
        (own_curve, GOVERNMENT),
        ((pool | deal) & (private | (rating > RATINGS.index("AA"))), CORPORATE),
        (deal & guaranteed, MORTGAGE),
        (pool & ~names.says(patterns["securitised"]), MORTGAGE),
        (pool | deal, CORPORATE),
        (emerging | words.says(patterns["emerging"]), EMERGING),
        (kind == kinds.GOVERNMENT, SOVEREIGN),
        (kind == kinds.AGENCY, AGENCY),
        (kind == kinds.MUNICIPAL, MUNICIPAL),
        (kind == kinds.CORPORATE, CORPORATE),
    ]
    return np.select([found for found, _ in evidence], [code for _, code in evidence], default)


def _securities(frame: pd.DataFrame, terms: Terms, places: Ints) -> Ints:
    """Number the securities of the rows at `places`. Lots with one id and equal terms share a number."""
    # A repeated id has been given a count, as in "A (2)".
    names = frame.index[places].str.replace(r"( \(\d+\))+$", "", regex=True).to_series()
    for column in headers_of(frame, "identifiers")[1:]:
        codes = frame[column].iloc[places].astype("str").set_axis(names.index)
        names = codes.where(codes.str.contains("[1-9]|^[A-Za-z]", na=False), names)
    own = terms[places]
    lots = pd.factorize(names)[0], own.product, own.coupon, own.maturity.day, own.maturity.months
    return pd.factorize(cases(*lots)[0])[0]


def _stand_in_issuers(
    frame: pd.DataFrame, terms: Terms, rows: Mask, credit_class: Ints, rating: Ints, sector: Ints
) -> Coded:
    """Invent issuers for the rows whose issuer nothing identifies.

    Bonds of one class, rating and sector are assigned to one issuer in runs of `_BONDS_AN_ISSUER`. So a few
    such bonds do not diversify, and hundreds do. Longs and shorts get different issuers, so that their issuer
    risk does not offset.
    """
    codes, places = np.full(len(rows), NONE), np.flatnonzero(rows)
    security = _securities(frame, terms, places)
    short = np.bincount(security, terms.size[places])[security] < 0
    kind = cases(credit_class[places], rating[places], sector[places], short)[0]
    run = (pd.Series(security).groupby(kind).rank(method="dense").to_numpy(int) - 1) // _BONDS_AN_ISSUER
    codes[places], example = cases(kind, run)
    titles = []
    for row, is_short, number in zip(places[example], short[example], run[example], strict=True):
        parts = [*RATINGS, ""][rating[row]], [*SECTORS, ""][sector[row]], CLASSES[credit_class[row]]
        side = "short" if is_short else "long"
        titles.append(f"unidentified {' '.join(filter(None, parts))}, {side} {number + 1}")
    return codes, titles

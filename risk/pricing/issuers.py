"""Who issued each bond, from the identifiers, names and sectors that its row carries.

The words are data: `data/profiles/issuers.toml`, and each government's in `bond_markets.toml`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.market.bond_markets import governments
from risk.pricing.columns import BookCells
from risk.pricing.credit.identity import find_identities
from risk.pricing.problems import Problems
from risk.pricing.terms import NONE, compact
from risk.pricing.text_search import TextSearch

KINDS = ("unknown", "government", "agency", "municipal", "corporate")
UNKNOWN, GOVERNMENT, AGENCY, MUNICIPAL, CORPORATE = range(len(KINDS))
ABROAD = -2
"""In place of a country: a government that `governments()` does not list."""


@dataclass(frozen=True)
class Issuers:
    """What each row of a book says of its issuer.

    Attributes
    ----------
    kind : array of int
        A place in `KINDS`.
    country : array of int
        The place in `governments()` of the issuing government, or for other issuers of the ISIN's country. It
        is `ABROAD` for a government that is not listed there, and `NONE` if the row does not say.
    issued_in : array of int
        The country that gives the bond its currency. It equals `country`, except that a government's bond
        with a CUSIP or a foreign ISIN takes the country of that ISIN.
    certain : array of bool
        The row has an identifier that only this government uses.
    has_cusip : array of bool
        The row has a CUSIP.
    distressed : array of bool
        The row's sector or rating says that it is in distress.
    """

    kind: Ints
    country: Ints
    issued_in: Ints
    certain: Mask
    has_cusip: Mask
    distressed: Mask


def _first_known(*choices: Ints) -> Ints:
    return np.select([choice != NONE for choice in choices], choices, NONE)


def identify(frame: pd.DataFrame, rows: Mask, sovereign: Mask) -> Issuers:
    """Find the kind and country of the issuers of some `rows` of a book, which is indexed by id.

    `sovereign` marks the rows, such as bills, that are a government's unless they say otherwise.
    """
    words, known = profile("issuers"), governments()
    codes, in_names, in_classes = words["identifiers"], words["names"], words["classes"]
    bonds, countries = [each.bonds for each in known], [each.country for each in known]
    # Codes such as IT and DE are countries only in a column of countries.
    nations = [
        "|".join(word for word in each.split("|") if len(word) > 3 or word == "uk") for each in countries
    ]
    any_bond = list(filter(None, bonds))
    elsewhere = words["countries"]
    every_nation = either(nations, elsewhere["developed"], elsewhere["emerging"])
    state = f"^{elsewhere['before']}(?:{every_nation}){elsewhere['after']}$"
    isins = [each.isin for each in known]
    isin = "|".join([*isins, codes["international"]])

    ids = TextSearch(frame, "identifiers", rows, [rf"(?:{isin})[0-9A-Z]{{4,7}}\d", codes["cusip"]])
    names = TextSearch(frame, "names", rows, [*in_names.values(), any_bond, nations, state])
    classes = TextSearch(frame, "classes", rows, [*in_classes.values(), any_bond, nations])

    by_identifier = ids.which([each.identifiers for each in known])
    by_bond = _first_known(names.which(bonds), classes.which(bonds))
    private = ids.says(codes["not_government"])
    evidence = [  # the strongest first
        (by_identifier != NONE, GOVERNMENT),
        (ids.says(codes["agency"], codes["not_agency"]) | names.says(in_names["agency"]), AGENCY),
        (names.says(elsewhere["states"]), GOVERNMENT),
        (names.says(in_names["municipal"]), MUNICIPAL),
        (names.says(in_names["corporate"]), CORPORATE),
        (names.says([*any_bond, either(in_names["government"]), state]), GOVERNMENT),
        *(
            (classes.says(in_classes[KINDS[k]], in_classes["mixed"]), k)
            for k in (AGENCY, MUNICIPAL, CORPORATE)
        ),
        (classes.says(any_bond) | classes.says(in_classes["government"], in_classes["mixed"]), GOVERNMENT),
        (private, CORPORATE),
        (names.says(in_names["likely_corporate"]), UNKNOWN),
        (names.says(in_names["likely_government"]) | ids.says(codes["likely_government"]), GOVERNMENT),
        (sovereign, GOVERNMENT),
    ]
    kind = np.select([found for found, _ in evidence], [kind for _, kind in evidence], UNKNOWN)

    by_isin = ids.which(isins)
    issuing = _first_known(
        by_identifier,
        by_bond,
        names.which(nations),
        classes.which(nations),
        np.where(private, ABROAD, by_isin),
    )
    if (unnamed := (kind == GOVERNMENT) & (issuing == NONE)).any():
        issuing = _first_known(issuing, _other_countries(frame, unnamed))
    # A name that points to a government, but carries a ticker that is not the government's, is an agency's.
    if (listed := (kind == GOVERNMENT) & (issuing >= 0) & (by_identifier == NONE)).any():
        own_ticker = either(any_bond, nations, in_names["government"], in_names["likely_government"])
        kind[listed & names.says(in_names["ticker"]) & ~names.says(own_ticker) & ~sovereign] = AGENCY
    country = np.where(kind == GOVERNMENT, issuing, by_isin)
    certain, has_cusip = by_identifier != NONE, ids.says(r"\d")
    issued_in = np.where(~certain & private & (has_cusip | (by_isin != NONE)), by_isin, country)
    columns = kind, country, issued_in, certain, has_cusip, classes.says(in_classes["distressed"])
    return Issuers(*map(compact, columns))


def _other_countries(frame: pd.DataFrame, rows: Mask) -> Ints:
    """The country of government bonds that name none of `governments()`: from a column, or else `ABROAD`."""
    words, any_word = profile("issuers")["countries"], r"[a-z]\w+"
    places = TextSearch(frame, "countries", rows, [any_word])
    abroad = places.says(any_word, unless=words["none"])
    signs = either(words["abroad"], words["developed"], words["emerging"])
    for role in ("names", "classes"):
        abroad |= TextSearch(frame, role, rows, [signs]).says(signs)
    listed = places.which([f"^(?:{each.country})$" for each in governments()])
    return _first_known(listed, np.where(abroad, ABROAD, NONE))


def bond_currencies(cells: BookCells, issuers: Issuers, usual: str) -> tuple[Ints, list[str]]:
    """Each row's currency, as codes into a list: the stated one, or else its issuer's, or else "".

    A row that names its curve gets "", and so takes the curve's currency, unless its identifier is certain.
    Several countries use CUSIPs, so `usual`, the market's own currency, decides among them.
    """
    choices = profile("issuers")["identifiers"]["cusip_currencies"]
    implied = [*(each.currency for each in governments()), usual if usual in choices else choices[0]]
    found = np.select(
        [issuers.issued_in >= 0, issuers.has_cusip], [issuers.issued_in, len(implied) - 1], NONE
    )
    codes, stated = cells.distinct("currency")
    open_rows = ~cells.filled("currency") & (found != NONE) & (~cells.filled("curve") | issuers.certain)
    return np.where(open_rows, len(stated) + found, codes % len(stated)), [*stated, *implied]


def check_identifiers(issuers: Issuers, currency: Ints, labels: list[str], problems: Problems) -> None:
    """Refuse a row whose currency contradicts its government's ISIN or CUSIP. `currency` indexes `labels`."""
    rows = np.flatnonzero(issuers.certain & (currency != NONE))
    own = np.array([each.currency for each in governments()])
    problems.add(
        rows[own[issuers.country[rows]] != np.array(labels, dtype=str)[currency[rows]]],
        lambda row: (
            f"its identifier is that of a government bond in {own[issuers.country[row]]}, but the row says "
            f"{labels[currency[row]]}. Give each bond's own currency, not the fund's."
        ),
    )


def names_issuer(ids: pd.Index) -> Mask:
    """Say which ids are enough to tell who issued a bond.

    Parameters
    ----------
    ids : Index
        Such as ISINs, or "UST 4 2031".

    Returns
    -------
    array of bool
        By id.
    """
    every = np.ones(len(ids), dtype=bool)
    named = identify(pd.DataFrame(index=ids), every, ~every)
    has_key = find_identities(pd.DataFrame(index=ids), every).issuer != NONE
    return (named.kind != UNKNOWN) | (named.country != NONE) | has_key

"""Loads each position on its credit class's driver, and gives unquoted positions their class's spread."""

from typing import Any

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.market.bond_markets import is_credit_curve
from risk.market.credit import GRADE_OF, CreditMarket
from risk.market.risk_factors import SPREAD, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing.classification import IN_DEFAULT, Classification, classify
from risk.pricing.conventions import CurveNames
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.credit.identity import name_keys
from risk.pricing.credit.vocabulary import (
    CLASSES,
    CORPORATE,
    GOVERNMENT,
    GRADES,
    HIGH_YIELD,
    INVESTMENT_GRADE,
    MORTGAGE,
    RATINGS,
    SECTORS,
    SOVEREIGN,
)
from risk.pricing.terms import NONE, Loadings, Terms, alike, cases, codes_in_use


def _high_yield(spreads: Floats, snapshot: Snapshot, currency: str) -> Mask:
    """Which spreads are wide enough to be high yield, against the market on the snapshot's day."""
    ratings = CreditMarket.of(snapshot).implied_ratings(spreads, currency)
    return np.isin(ratings, [rating for rating, grade in GRADE_OF.items() if grade == GRADES[HIGH_YIELD]])


def with_credit(
    terms: Terms, mapper: Any, own_curve: Mask, curves: dict[int, CurveNames]
) -> tuple[Terms, Classification]:
    """Classify a whole book, and load it on its spread drivers through its `Mapper`.

    `credit_class`, `credit_rating`, `credit_grade` and `credit_sector` are added to the terms, as codes from
    `credit/vocabulary.py`. So are these:

    `named_issuer` is the issuer. `credit_issuer` is the same, but `NONE` if the issuer has no move of its
    own. `identified` is false if the issuer is only a stand-in. `names_series` marks the rows that chose
    their own driver, and `at_class_level` those that took their spread from their class. `high_yield_driver`
    is explained in `graded`.
    """
    can_load = terms.by_product(lambda product: SPREAD in product.factors) & (terms.currency != NONE)
    stated = mapper.few_levels(terms.spread_vol, "spread_vol")
    has_series = can_load & mapper.cells.filled("spread_series")
    names_series = has_series | (can_load & (stated > 0))
    priced = ~np.isnan(terms.price)
    quoted = priced | (np.abs(terms.spread) > 0) | names_series | terms.is_credit
    # A CDS on a government has spread risk, even if that government's bonds define the curve.
    derivative = terms.trait("is_derivative")
    own_curve = own_curve & ~derivative
    rules = mapper.book.credit_rules
    found = classify(mapper.cells.frame, terms, mapper.issuers, own_curve, curves, quoted, rules)
    credit_class = np.where(derivative & (found.credit_class == GOVERNMENT), SOVEREIGN, found.credit_class)

    # A government's residual over its own curve keeps the bond at its price, but is not credit.
    has_issuer = terms.trait("has_issuer")
    credit = can_load & (credit_class != NONE) & (credit_class != GOVERNMENT) & (quoted | has_issuer)
    is_pool = terms.trait("credit_class") == CLASSES[MORTGAGE]  # an agency guarantees it
    unquoted = credit & ~priced & np.isnan(terms.spread) & ~has_series & ~(found.presumed & ~terms.is_credit)
    # A curve of companies' or cities' yields already holds their spread.
    unquoted &= ~np.isin(
        terms.curve, [code for code, (_, name, _) in curves.items() if is_credit_curve(name)]
    )
    ungraded = credit & (credit_class == CORPORATE) & (found.grade == NONE)
    grade = np.where(ungraded, INVESTMENT_GRADE, found.grade)
    # With nothing else to go by, a floater's margin is the spread at which it was sold.
    by_margin = ungraded & unquoted & (terms.margin > 0)
    for code in codes_in_use(terms.currency[by_margin]):
        rows = np.flatnonzero(by_margin & (terms.currency == code))
        grade[rows[_high_yield(terms.margin[rows], mapper.snapshot, mapper.labels[code])]] = HIGH_YIELD

    def named(series: str, volatility: float) -> str:
        return mapper.series(SPREAD, series, volatility, "")

    own, wide, level = _class_drivers(terms, mapper, credit, credit_class, grade, found)
    drivers = np.where(
        names_series, mapper.each(terms, named, "spread_series", stated, where=names_series), own
    )
    wide = np.where(names_series & credit, drivers, wide)
    wide[is_pool | unquoted | ((credit_class == CORPORATE) & ~ungraded)] = NONE
    mapper.load(terms, SPREAD, drivers)

    _disclose(terms, mapper, found, credit, unquoted, ungraded)
    moves_alone = credit & ~is_pool & ~_follows_own_series(found, drivers, has_series, mapper.labels)
    changed = terms.replace(
        spread=np.where(unquoted, level, terms.spread),
        credit_class=credit_class,
        credit_rating=found.rating,
        credit_grade=grade,
        credit_sector=found.sector,
        named_issuer=found.issuer,
        credit_issuer=np.where(moves_alone, found.issuer, NONE),
        identified=found.identified,
        names_series=names_series,
        at_class_level=unquoted,
        high_yield_driver=wide,
    )
    return changed, found


def _class_drivers(
    terms: Terms, mapper: Any, rows: Mask, credit_class: Ints, grade: Ints, found: Classification
) -> tuple[Ints, Ints, Floats]:
    """For each of `rows`: the code of its class's driver, that of high yield's, and its class's spread."""
    places, market = np.flatnonzero(rows), CreditMarket.of(mapper.snapshot)
    parts = [each[places] for each in (credit_class, grade, found.rating, found.sector, terms.currency)]
    case, example = cases(*parts)
    by_case = []
    for own_class, own_grade, rating, sector, currency in zip(
        *(part[example] for part in parts), strict=True
    ):
        name = GRADES[own_grade] if own_class == CORPORATE else CLASSES[own_class]
        letters = "" if rating == NONE else RATINGS[min(rating, IN_DEFAULT - 1)]
        rest = mapper.labels[currency], letters, [*SECTORS, ""][sector]
        # The history of a class that moves in bp, such as municipals, says nothing about a borrower in
        # trouble. Such a borrower trades as high yield does.
        may_widen = own_class == CORPORATE or not market.driver(name, *rest).credit_class.proportional
        name = GRADES[HIGH_YIELD] if may_widen and letters == "CCC" else name
        own, wide = (mapper.code(market.driver(each, *rest).label) for each in (name, GRADES[HIGH_YIELD]))
        by_case.append((own, wide if may_widen else NONE, market.level(name, *rest)))
    table = np.full((3, len(terms)), float(NONE))
    table[:, places] = np.reshape(by_case, (-1, 3))[case].T
    return table[0].astype(np.int64), table[1].astype(np.int64), table[2]


def _follows_own_series(found: Classification, drivers: Ints, rows: Mask, labels: list[str]) -> Mask:
    """The rows whose spread series is named after their issuer, and so already includes the issuer's move."""
    issuer_of = np.full(len(labels) + 1, NONE)
    if codes := codes_in_use(drivers[rows]):
        keys = name_keys([RiskFactor.parse(labels[code]).name.replace("_", " ") for code in codes])
        known = {key: found.keys.get_loc(key) for key in keys if key in found.keys}
        issuer_of[codes] = [found.issuer_by_key.get(key, known.get(key, NONE)) for key in keys]
    return rows & (issuer_of[drivers] == found.issuer)


def _disclose(
    terms: Terms, mapper: Any, found: Classification, credit: Mask, unquoted: Mask, ungraded: Mask
) -> None:
    """Refuse defaulted bonds that have no price, and record what was assumed about the other positions."""
    mapper.problems.flag(
        terms,
        unquoted & (found.rating == IN_DEFAULT),
        "it is in default, so no class's spread can value it. Give its price.",
    )
    pooled = credit & ~found.identified & (found.issuer != NONE)
    assumptions = {
        "Nothing names the issuer, so the price is read as a company's spread (for a government bond, give "
        "its ISIN or CUSIP, or Government in a sector column)": found.presumed
        & credit
        & ~mapper.cells.filled("spread_series")
        & ~(terms.spread_vol > 0)
        & ~np.isnan(terms.price),
        "With no price or spread, valued at their credit class's spread": unquoted,
        "With no rating either, taken as investment grade": unquoted & ungraded & ~(terms.margin > 0),
        "With no rating, graded by their spread against the day's market": ungraded
        & (~unquoted | (terms.margin > 0)),
        "With a rating that is not understood, taken as unrated": found.unread_rating & credit,
        "With no sector, given the one that their issuer's name suggests": found.sector_from_name & credit,
        "With nothing to tell their issuers apart, each eight longs of one class, rating and sector are "
        "taken as one issuer's, and shorts as other issuers', so they do not offset (give issuer)": pooled
        & (pooled.sum() > 1),
        "Valued on the curve with no credit risk, since their names show no kind of issuer (for a company's "
        "bond, give its issuer, rating or price)": found.unclassed & credit.any(),
    }
    for text, rows in assumptions.items():
        mapper.assume(terms, rows, text)
    if found.idle_rules:
        mapper.notes.append(f"Credit rules that match no position: {listing(found.idle_rules)}.")


def graded(terms: Terms, labels: tuple[str, ...], spreads: Floats, snapshot: Snapshot) -> Terms:
    """Finish the grading that had to wait for the `spreads` that prices imply. A NaN spread leaves it open.

    A position whose grade is open has a `high_yield_driver`. An unrated corporate or a proxy for mortgages
    switches to that driver if its spread is that of high yield on the day. A municipal or an agency switches
    if it trades as distressed.
    """
    rows = np.flatnonzero((terms.high_yield_driver != NONE) & ~np.isnan(spreads))
    corporate = np.isin(terms.credit_class[rows], (CORPORATE, MORTGAGE))
    wide = spreads[rows] >= DISTRESSED_SPREAD
    for some in alike(terms.currency[rows]) if corporate.any() else ():
        high_yield = _high_yield(spreads[rows[some]], snapshot, labels[terms.currency[rows[some[0]]]])
        wide[some] = np.where(corporate[some], high_yield, wide[some])
    loadings = terms.loadings(SPREAD)
    factor = loadings.factor.copy()
    if wide.any():
        factor[rows[wide], 0] = terms.high_yield_driver[rows[wide]]
    changes = [(rows, {"high_yield_driver": NONE}), (rows[wide], {"credit_grade": HIGH_YIELD})]
    return terms.updated(changes).with_loadings({SPREAD: Loadings(factor, loadings.weight)})


def dispersion_moves(terms: Terms, labels: tuple[str, ...], start: Snapshot, end: Snapshot) -> Floats:
    """How much further than its class's history each spread moved between two days, in bp.

    Spreads move in proportion, so one at twice its class's level moves twice as far. The extra move is
    (spread - level) x (new level / level - 1). A position that names its series moves exactly as that series
    does, and has none.
    """
    further, factors = np.zeros(len(terms)), terms.loadings(SPREAD).factor
    as_stated = terms.names_series | (terms.credit_class == NONE)
    drivers = np.where(as_stated, NONE, factors[:, 0]) if factors.size else factors
    before, after = CreditMarket.of(start).histories, CreditMarket.of(end).histories
    for code in codes_in_use(drivers):
        if (was := before.get(labels[code])) and was.dispersion and (now := after.get(labels[code])):
            rows = np.flatnonzero(drivers == code)
            years = (terms.maturity[rows].counted_from(start.day) - start.day) / 365
            moving = was.credit_class.moving_spread(terms.spread[rows], years)
            further[rows] = (moving - was.level) * (now.level / was.level - 1)
    return further

"""A mortgage pool's columns, and the terms that its name or a default gives where they are empty."""

from functools import partial

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.core.errors import listing
from risk.dates.calendars import calendar
from risk.dates.days import NO_DAY, add_months, join, split, to_datetimes, to_day
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.mortgages.pools import by_programme
from risk.pricing.mapping import Mapper
from risk.pricing.pool_names import FIRST_YEAR, PoolNames, programme_named
from risk.pricing.terms import NONE, Changes, Terms

_TERMS = np.array([120, 180, 240, 360, 480])
_SLACK = 3  # months by which a pool's maturity may lie past its loans' term
_LONGEST = 500  # months
_FURTHEST_SETTLEMENT = 12  # months


def _own_numbers(cells: BookCells, name: str) -> Floats:
    """The numbers of a column on the rows whose product reads it. On other rows it is a free tag."""
    if name not in cells.frame:
        return cells.constant(np.nan)
    own = cells.frame[[name]].where(cells.declares(name)[:, None])
    return BookCells(own, cells.problems).numbers(name)


def _programmes(cells: BookCells, name: str) -> Ints:
    return cells.each(name, lambda text: NONE if (code := programme_named(text)) is None else code)


def _number(name: str, hint: str, most: float, *synonyms: str) -> Column:
    valid = (0, most, f"{name} is {{0:g}}. Give it from 0 to {most:,g}. {hint}")
    return Column(name, "number", hint, synonyms, read=_own_numbers, valid=valid, elsewhere="screened")


COLUMNS = (
    Column(
        "agency", "text", "Fannie, Freddie, Ginnie I or Ginnie II.", read=_programmes, elsewhere="screened"
    ),
    _number("wac", "A pool's gross coupon, in percent.", 30, "gross wac", "gwac", "weighted average coupon"),
    _number("age", "The age of a pool's loans, in months.", _LONGEST, "wala", "loan age"),
    _number("wam", "The months that a pool's loans have left.", _LONGEST, "warm"),
    _number("loan_term", "The term of a pool's loans when new, in months or years.", 480, "original term"),
    _number("psa", "A fixed prepayment speed, such as 150.", 5000, "psa speed"),
    _number("cpr", "A fixed prepayment speed, in percent a year.", 100),
    _number("prepay_multiplier", "1.2 makes the model's prepayments a fifth faster.", 5),
    _number("trade_price", "What is owed for a TBA when it settles, per 100.", 200),
    Column(
        "settlement",
        "date",
        "When a TBA settles.",
        ("settlement date", "settle date", "settle dt"),
        elsewhere="screened",
    ),
)


def have_terms(cells: BookCells, names: PoolNames) -> Mask:
    """The rows that can be priced as agency pools: in dollars, with a coupon and a known life."""
    coupon = cells.each("coupon", lambda text: any(map(str.isdigit, text)))
    life = cells.filled("maturity") | cells.filled("wam") | cells.filled("age")
    if not coupon.all():
        coupon = coupon | (~cells.filled("coupon") & ~np.isnan(names.coupon))
    if not life.all():
        life = (
            life | (names.month != NONE) | (names.vintage != NONE) | names.is_tba | cells.filled("settlement")
        )
    in_dollars = cells.each("currency", lambda text: text.upper() in ("", "USD"))
    private = cells.each("agency", lambda text: text.lower() in ("n", "no", "false"))
    return coupon & life & in_dollars & ~private & ~names.has_other_cusip


def with_named_terms(frame: pd.DataFrame, rows: Mask) -> pd.DataFrame:
    """The table with empty coupons and maturities filled from the names of the pools in `rows`."""
    cells = BookCells(frame, declares=lambda _: rows)
    names, maturity = PoolNames(cells), cells.when("maturity")
    if (blank := rows & ~cells.filled("coupon")).any():
        frame = c.with_cells(frame, "coupon", blank, names.coupon)
    is_term = rows & np.isin(maturity.months, _TERMS) & (maturity.days == 0)
    if not (is_term | (rows & ~maturity.given)).any():
        return frame
    # A maturity of "30Y" is the loans' original term, and not their remaining life, if the row is a TBA or
    # also has an age or a date in its name.
    age, wam, term = (_own_numbers(cells, name) for name in ("age", "wam", "loan_term"))
    dated = (names.month != NONE) | (names.vintage != NONE)
    is_term &= dated | names.is_tba | (wam > 0) | (maturity.months + age > 360 + _SLACK)
    term = np.select([is_term, term > 0, names.term != NONE], [maturity.months, term, names.term], 360)
    frame = c.with_cells(c.with_cells(frame, "loan_term", is_term, term), "maturity", is_term, None)
    named = rows & (is_term | ~maturity.given) & dated & ~names.is_tba
    month = np.where(names.month == NONE, names.vintage + term, names.month).astype(np.int64)
    days = pd.Series(to_datetimes(join(np.where(named, month, 0), 1)), frame.index)
    is_text = "maturity" in frame and frame["maturity"].dtype.kind == "O"
    return c.with_cells(frame, "maturity", named, days.astype("str") if is_text else days)


def checked(terms: Terms, cells: BookCells) -> Changes:
    """Check the pools' columns, and take their agency, term and settlement from their names."""
    names, rows, flag = PoolNames(cells), terms.row, partial(cells.problems.flag, terms)
    coupon = terms.coupon
    flag(~(coupon >= 0.2), "coupon is {:g}. Give a pool's net coupon in percent: 5.5 for 5.5%.", coupon)
    flag(terms.wac < coupon, "wac is {:g}, below the coupon. Give the gross coupon in percent.", terms.wac)
    speeds = np.isfinite([terms.psa, terms.cpr, terms.prepay_multiplier])
    flag(speeds.sum(axis=0) > 1, "psa, cpr and prepay_multiplier each set the speed. Give only one.")
    flag((terms.cpr > 0) & (terms.cpr < 0.5), "cpr is {0:g}, which means {0:g}%. Write 6 for 6%.", terms.cpr)
    flag((terms.psa > 0) & (terms.psa < 10), "psa is {:g}. Write 150 for 150% of the PSA curve.", terms.psa)
    cause = "trade_price is {:g}. Give it per 100 of face."
    flag(terms.trade_price < 20, cause, terms.trade_price)
    term = np.where(terms.loan_term <= 40, 12 * terms.loan_term, terms.loan_term)
    is_tba, agency = names.is_tba[rows], np.where(terms.agency == NONE, names.programme[rows], terms.agency)
    other = cells.each("agency", lambda text: text.lower() not in ("", "y", "yes", "true", "agency"))[rows]
    cause = f"agency names no programme. Use one of: Fannie, Freddie, {listing(by_programme('name'))}."
    flag(other & (agency == NONE), cause)
    return {
        "agency": agency,
        "term": np.where(term > 0, np.rint(term), names.term[rows]),
        "is_tba": is_tba,
        "settlement_month": names.settlement_month[rows] if is_tba.any() else NONE,
        "is_fixed_speed": speeds[:2].any(axis=0),
    }


def with_defaults(terms: Terms, mapper: Mapper) -> Changes:
    """Fill in pools' dates and default terms. A stated `age` or `wam` is taken as of the book's own date."""
    day = to_day(mapper.book.as_of or mapper.market.as_of)
    assume, now = partial(mapper.assume, terms), int(split(np.array(day))[0])
    single_family = terms.trait("name") == "mbs"
    agency = np.where(terms.agency == NONE, len(by_programme("name")) - 1, terms.agency)
    assume(terms.agency == NONE, "Taken as Fannie Mae's, since nothing names the agency")
    terms = terms.replace(agency=agency)

    maturity, settlement = terms.maturity.copy(), terms.settlement.copy()
    left = np.where(maturity.given, split(np.maximum(maturity.counted_from(day), day))[0] - now, NONE)
    is_tba = terms.is_tba | (~maturity.given & np.isnan(terms.age) & np.isnan(terms.wam))
    # Some files give a TBA's settlement as its maturity.
    is_settlement = is_tba & maturity.given & (left <= _FURTHEST_SETTLEMENT)
    term = _loan_terms(terms, np.where(is_settlement, NONE, left), now)
    is_tba &= is_settlement | ~maturity.given | (left > term - 24)  # else it has been delivered
    guessed = (terms.term == NONE) & np.isnan(terms.age) & (term > left + _SLACK) & (left <= 240)
    assume(guessed & single_family & ~is_tba, "The loans' term is judged from coupon and maturity (give age)")
    undated = is_tba & ~settlement.given
    usual_days = _tba_settlements(terms, term, np.where(is_settlement, left, left - term), day)
    settlement[undated] = usual_days[undated]
    assume(undated, "TBAs settle on about their class's usual day (give settlement)")
    delivery = np.maximum(settlement.counted_from(day), day)
    cause = "settlement is over a year away. Check the date."
    mapper.problems.flag(terms, delivery > add_months(np.array(day), _FURTHEST_SETTLEMENT + 1), cause)
    text = (
        "TBAs are valued without what is owed for them, which a fund lists apart (give trade_price to net it)"
    )
    assume((delivery > day) & np.isnan(terms.trade_price), text)

    age = np.where(is_tba & np.isnan(terms.age), profile("mortgages")["tba"]["age"], terms.age)
    aged = ~np.isnan(age)
    originated = np.where(aged, add_months(delivery, -np.rint(np.nan_to_num(age)).astype(np.int64)), NO_DAY)
    by_age = aged & (is_tba | ~maturity.given)
    maturity[by_age] = add_months(originated[by_age], term[by_age])
    # A wam far below the months to maturity is probably in years, or is some other average.
    by_wam = (terms.wam > left / 2) & ~terms.is_balloon
    maturity[by_wam] = add_months(delivery[by_wam], np.rint(terms.wam[by_wam]).astype(np.int64))
    assume(
        (terms.wam > 0) & ~by_wam & single_family, "wam is under half the months to maturity, and is not used"
    )
    months = split(np.maximum(maturity.counted_from(delivery), day))[0] - now
    mapper.problems.flag(
        terms, months > _LONGEST, "maturity is over 41 years away, as no pool's is. Check it."
    )

    no_wac = np.isnan(terms.wac)
    text = "The gross coupon is the net plus 0.75 for UMBS, 0.55 for Gold and 0.5 for Ginnie Mae (give wac)"
    assume(no_wac & single_family, text)
    text = "The loans' age is their term less the months to maturity, and 3 months on a TBA (give age)"
    assume(np.isnan(terms.age) & single_family, text)
    assume(terms.is_balloon, "Agency CMBS pay only interest until a balloon at maturity")
    text = "Ginnie Mae's project loans amortise, at 15 CPR unless cpr is given"
    assume(~single_family & ~terms.is_balloon, text)
    return {
        "agency": agency,
        "wac": np.where(no_wac, terms.coupon + by_programme("fee")[agency], terms.wac),
        "maturity": maturity,
        "settlement": settlement,
        "originated": originated,
        "term": term,
    }


def _loan_terms(terms: Terms, left: Ints, now: int) -> Ints:
    """The loans' original term in months, for pools with `left` months to run.

    It is the stated term if there is one. With an age, it is the usual term nearest to age plus remaining
    life. Otherwise it is 30 years, unless the coupon is too low for a 30-year loan of that vintage. Then it
    is the shortest usual term that fits.
    """
    left = np.where(left == NONE, np.nan_to_num(terms.wam, nan=NONE), left)
    by_age = _TERMS[np.abs((left + np.nan_to_num(terms.age))[:, None] - _TERMS).argmin(axis=1)]
    shortest = _TERMS[1:][np.minimum(_TERMS[1:].searchsorted(left - _SLACK), len(_TERMS) - 2)]
    lowest = profile("mortgages")["lowest_coupon_before"]
    year = FIRST_YEAR + (now + left - 360) // 12
    floor = np.array([*lowest.values(), 0])[
        np.searchsorted([int(each) for each in lowest], year, side="right")
    ]
    is_short = (terms.coupon < floor) | (left > 360 + _SLACK) | terms.is_tba
    # A tenor of just 15 or 20 years is a new pool of such loans.
    is_short |= np.isin(terms.maturity.months, _TERMS)
    guess = np.select([left == NONE, ~np.isnan(terms.age), is_short], [360, by_age, shortest], 360)
    return np.where((terms.term != NONE) & (terms.term + 12 >= left), terms.term, guess)


def _tba_settlements(terms: Terms, term: Ints, months_ahead: Ints, day: int) -> Ints:
    """The usual settlement day of each TBA's class.

    The month is the one in the name, or else the one that the maturity implies, or else the next to come.
    """
    days, (now, today) = profile("mortgages")["tba"]["settlement_day"], split(np.array(day))
    usual = np.where(term >= 360, days["thirty_years"], days["shorter"])
    usual = np.where(by_programme("is_government")[terms.agency] & (term >= 360), days["government"], usual)
    # A named month up to two months ago is that of a TBA which has settled, and not one of next year.
    named = (terms.settlement_month - now + 2) % 12 - 2
    dated = terms.maturity.day != NO_DAY
    ahead = np.select(
        [
            terms.settlement_month != NONE,
            dated & (months_ahead >= 0) & (months_ahead <= _FURTHEST_SETTLEMENT),
        ],
        [named, months_ahead],
        usual <= today,
    )
    return calendar("USD").advance(join(now + ahead, usual))

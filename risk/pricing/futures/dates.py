"""The reference periods of rate futures and the delivery days of bond futures, from codes and dates."""

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.dates.calendars import calendar
from risk.dates.days import NO_DAY, TABLE_START, add_months, join, split, to_date
from risk.pricing.futures.contracts import CONTRACTS, PERIODS, Contract
from risk.pricing.problems import Problems
from risk.pricing.terms import NONE, Terms, codes_in_use

_SLACK = 6  # days: files give a contract's last trading day, or its settlement day, for its end
_SHORTEST_BOND = 365  # days after delivery
_LISTED_AHEAD = 550  # days


def reference_periods(terms: Terms, day: Ints, problems: Problems) -> tuple[Ints, Ints]:
    """The start and end of rate futures. A code names the month in which the period starts."""
    months, coded = PERIODS[terms.contract], terms.contract_month != NONE
    start, expiry = terms.start.counted_from(day), terms.expiry.counted_from(day)
    end = terms.maturity.counted_from(np.where(start == NO_DAY, day, start))
    month = _coded_month(terms.contract_month, months, day, np.maximum.reduce([start, end, expiry]))
    first = np.where(months == 3, _third_wednesday(month), join(month, 1))
    last = np.where(months == 3, _third_wednesday(month + 3), join(month + 1, 1))
    wrong = (start != NO_DAY) & (np.abs(start - first) > _SLACK)
    for stated in (end, expiry):
        wrong |= (stated != NO_DAY) & (np.abs(stated - last) > _SLACK)
    _refuse_contradictions(terms, coded & wrong, first, last, problems)
    end = np.where(end == NO_DAY, _other_end(np.maximum(start, TABLE_START + 400), months), end)
    start = np.where(start == NO_DAY, _other_end(end, -months), start)
    return np.where(coded, first, start), np.where(coded, last, end)


def delivery_days(terms: Terms, day: Ints, has_basket: Mask, problems: Problems) -> tuple[Ints, Ints]:
    """The delivery of bond futures, and the maturity of a row's one deliverable bond or else `NO_DAY`.

    A `maturity` is that bond's if it has a coupon and lies well after delivery. Otherwise it is the
    contract's own end, which is how fund files use it.
    """
    coded, expiry = terms.contract_month != NONE, terms.expiry.counted_from(day)
    maturity = terms.maturity.counted_from(day)
    month = _coded_month(
        terms.contract_month, 0, day, np.where(has_basket & (expiry == NO_DAY), maturity, expiry)
    )
    usual = np.zeros(len(terms), dtype=np.int64)
    for code in codes_in_use(terms.contract):
        rows = terms.contract == code
        usual[rows] = day_of_month(CONTRACTS[code], CONTRACTS[code].delivery, month[rows])
    known = np.where(expiry == NO_DAY, np.where(coded, usual, NO_DAY), expiry)
    of_bond = terms.maturity.counted_from(np.where(known == NO_DAY, day, known))
    is_bond = ~has_basket & (known != NO_DAY) & ~np.isnan(terms.coupon) & (of_bond > known + _SHORTEST_BOND)
    own_end = np.where(is_bond, NO_DAY, maturity)
    stated = np.where(expiry == NO_DAY, own_end, expiry)

    first, last = join(month, 1), join(month + 1, 1)
    wrong = np.zeros(len(terms), dtype=bool)
    for end in (expiry, own_end):
        wrong |= (end != NO_DAY) & ((end < first) | (end > last + _SLACK))
    _refuse_contradictions(terms, coded & wrong, first, last, problems)
    problems.flag(
        terms,
        ~coded & ~has_basket & (own_end > np.where(expiry == NO_DAY, day + _LISTED_AHEAD, expiry + 31)),
        "maturity is too late to be the contract's. If it is the deliverable bond's, give that bond's "
        "coupon too, and expiry or a month code such as ZNH7.",
    )
    return np.where(stated == NO_DAY, usual, stated), np.where(is_bond, of_bond, NO_DAY)


def contract_month(contract: Contract, delivery: int) -> int:
    """The month number of the contract that delivers on a day.

    The CME's short notes may be delivered in the first days of the next month.
    """
    month, day = split(np.array(delivery))
    is_short_note = contract.exchange == "CME" and contract.factor_step == 1
    return int(month) - int(is_short_note and month % 3 == 0 and day <= _SLACK + 1)


def day_of_month(contract: Contract, rule: str, month: Ints) -> Ints:
    """The "first" day of each month, its "tenth" or the next business day, or its "last" business day."""
    if rule == "first":
        return join(month, 1)
    business = calendar(contract.currency)
    return business.advance(join(month, 10)) if rule == "tenth" else business.advance(join(month + 1, 1), -1)


def _refuse_contradictions(terms: Terms, wrong: Mask, first: Ints, last: Ints, problems: Problems) -> None:
    cause = (
        "its month code means {} to {}, but its dates say otherwise. Correct the code, or clear the dates."
    )
    problems.flag(terms, wrong, cause, first.astype("datetime64[D]"), last.astype("datetime64[D]"))


def _coded_month(code: Ints, months: Ints | int, day: Ints, stated: Ints) -> Ints:
    """Month numbers, as `split` gives them, of the months that `find_code` read.

    A year of one digit takes the decade nearest the row's `stated` date. Without one, it is the first such
    contract that had not ended a year before `day`.
    """
    month = code - 12 * to_date(TABLE_START).year
    earliest = split(day)[0] - 12 - months
    earliest[stated != NO_DAY] = split(stated[stated != NO_DAY])[0] - 60
    return np.where(code < 120, earliest + (month - earliest) % 120, month)


def _other_end(days: Ints, months: Ints) -> Ints:
    """The other end of a reference period: from a third Wednesday to a third Wednesday, else by months."""
    is_imm = ((days + 3) % 7 == 2) & (np.abs(split(days)[1] - 18) <= 3) & (np.abs(months) == 3)
    return np.where(is_imm, _third_wednesday(split(days)[0] + months), add_months(days, months))


def _third_wednesday(month: Ints) -> Ints:
    fifteenth = join(month, 15)
    return fifteenth + (2 - (fifteenth + 3)) % 7

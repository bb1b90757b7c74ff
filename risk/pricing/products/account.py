"""The base of loans and deposits: the columns that set their rate, its checks, and its index."""

from typing import Any, ClassVar

import numpy as np

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError, listing
from risk.dates.daycounts import ACT_360, ACT_365F, THIRTY_360
from risk.dates.days import NO_DAY, add_months, split, to_day
from risk.market.indices import overnight_index
from risk.market.risk_factors import BASIS, RATES, RiskFactor
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.banking.indices import (
    FIXED_RATE,
    LONGEST_TENOR,
    families,
    months_in,
    plain_text,
    read_index,
)
from risk.pricing.engines.banking.rates import has_limits, is_yield
from risk.pricing.engines.banking.schedule import run_off_months
from risk.pricing.engines.banking.valuer import KEY_OPTION, account_measures, value_accounts
from risk.pricing.engines.hull_white_calibration import follow_spread_and_volatility
from risk.pricing.engines.options import USUAL_VOLATILITY
from risk.pricing.engines.spreads import Security
from risk.pricing.mapping import Mapper
from risk.pricing.products.options import RateOption
from risk.pricing.products.term_index import INDEX, NEXT_RESET, RESET_FREQUENCY, curves_of
from risk.pricing.terms import NONE, Changes, Terms, When, cases, codes_in_use
from risk.pricing.volatility import load_volatility, note_sources

_SETTLEMENT_DAYS = 7  # days for which a deal may be in the book before it starts
_NEXT_DAY_RESET = 5  # days: if a rate floats daily, a next_reset this near just means the next business day


def account_column(name: str, hint: str, least: float, most: float, *synonyms: str, unit: Any = "") -> Column:
    """A numeric column of loans or deposits. On other products it is a tag, and may hold anything."""
    valid = (least, most, f"{name} is {{0:g}}. Give it from {least:g} to {most:,g}. {hint}")
    return Column(name, "number", hint, synonyms, unit, BookCells.figures, valid=valid, elsewhere="screened")


LIFE = account_column("life", "Without a maturity: the average life of the balance, in years.", 0, 30)
NEW_MARGIN = account_column(
    "new_margin",
    "In bp over the curve or the index, on the business that replaces it.",
    -2000,
    4000,
    unit="bp",
)
_LIMITS = (
    account_column(
        "rate_cap", "The highest rate of a loan or a deposit, in percent.", 0, 100, "lifetime cap"
    ),
    account_column(
        "rate_floor", "The lowest rate of a loan or a deposit, in percent.", -10, 50, "lifetime floor"
    ),
    account_column("periodic_cap", "The most that a reset moves the rate, in points.", 0, 25),
    account_column("periodic_floor", "The most that a reset lowers it, if that differs.", 0, 25),
    account_column(
        "first_cap", "The most that the next reset moves it, if that differs.", 0, 25, "initial cap"
    ),
)


def names_index(cells: BookCells) -> Mask:
    """The rows whose index column is neither empty nor a word for a fixed rate."""
    return _is_not_fixed(cells, INDEX.name)


def _is_not_fixed(cells: BookCells, name: str) -> Mask:
    return cells.each(name, lambda text: not FIXED_RATE.fullmatch(plain_text(text)))


class Account(Security):
    """A balance that bears interest month by month. `notional` is outstanding, and negative if it is owed.

    It has a credit spread only if its row gives a spread or a price.

    A rate that `floats` is reset every `reset_months`, or daily if that is 0, to

        pass_through * index + over_index

    in percent. The index belongs to `index_family` and has a tenor of `index_months`. Where `follows_coupon`
    is set, `over_index` is found from today's coupon and today's index. `is_limited` marks a rate with a cap
    or a floor, and `overdue` a balance that is past its maturity.
    """

    columns: ClassVar[tuple[Column, ...]] = (
        *Security.columns,
        *(c.COUPON, c.START, c.FREQUENCY, c.DAY_COUNT, c.MARGIN, INDEX, NEXT_RESET, RESET_FREQUENCY, LIFE),
        NEW_MARGIN,
        *_LIMITS,
        *(column for column in RateOption.columns if column.name.startswith("vol")),
    )
    required = ()
    defaults: ClassVar = {"frequency": 12}
    derived: ClassVar = {
        **dict.fromkeys(("floats", "follows_coupon", "is_limited", "overdue"), False),
        **dict.fromkeys(("index_family", "index_months", "reset_months", "months_left"), 0),
        **dict.fromkeys(("over_index", "balloon_share", "instalment_share", "key_vol"), np.nan),
        "pass_through": 1.0,
        "projection": NONE,
    }
    identity: ClassVar[tuple[str, ...]] = (
        *Security.identity,
        *("index_family", "index_months", "reset_months", "life"),
        *(column.name for column in _LIMITS),
    )
    prices: ClassVar[tuple[str, ...]] = (
        "a floor or cap on the rate",
        "a collar",
        "a strike, which belongs in the column coupon",
        "an index other than the overnight rate",
        "a floating index on a fixed-rate bond",
        "a floating rate on a deposit",
        "a rate that is set in advance",
    )
    curve_kind = "swap"
    batch_by = ("floats", "projection", "index_family", "index_months", "reset_months", "is_limited")
    has_issuer, is_banking = False, True
    value = staticmethod(value_accounts)
    measures = staticmethod(account_measures)
    follow = staticmethod(follow_spread_and_volatility)

    @staticmethod
    def lacks(term: str, column: str, cells: BookCells) -> Mask | bool:
        """If a position's name says that its rate floats, one of its columns must say how."""
        if column:
            return False
        filled = (cells.filled(name) for name in ("next_reset", "reset_frequency", "margin", "beta"))
        return ~np.any([names_index(cells), *filled], axis=0)


def parse_rate(terms: Terms, cells: BookCells, *, floats: Mask | bool = False) -> Changes:
    """Read how each rate is set, and check it. A rate whose next reset is on or after maturity is fixed."""
    Security.parse(terms, cells)
    flag, named = cells.problems.flag, names_index(cells)[terms.row]
    reset, maturity = terms.next_reset, terms.maturity
    resets = reset.given & ~((maturity.day != NO_DAY) & (reset.day >= maturity.day))
    resets &= ~(reset.is_tenor & maturity.is_tenor & (reset.months >= maturity.months))
    looks_floating = named | (np.abs(terms.margin) > 0)
    looks_floating |= _is_not_fixed(cells, RESET_FREQUENCY.name)[terms.row]
    floats = floats | resets | (looks_floating & ~reset.given)
    floating_rows = np.zeros(len(cells.frame), dtype=bool)
    floating_rows[terms.row[floats]] = True

    def period(text: str) -> int | None:
        months = months_in(text)
        return months if months is not None and months <= LONGEST_TENOR else None

    advice = "Give daily, monthly, quarterly, or a period such as 6M or 5Y."
    stated = cells.codes(RESET_FREQUENCY.name, period, advice, floating_rows)[terms.row]
    codes, texts = cells.distinct(INDEX.name)
    case, example = cases(codes[terms.row], stated)
    found = [
        read_index(texts[codes[terms.row[i]]], max(stated[i], 0)) if named[i] else (0, max(stated[i], 0))
        for i in example
    ]
    unknown = floating_rows.copy()
    unknown[terms.row] &= np.array([each is None for each in found])[case]
    known = listing(dict.fromkeys(family.name for family in families()[1:]), 50)
    cells.refuse(unknown, INDEX.name, f"Use one of: {known}. Or clear it, to follow the curve itself.")
    family, months = np.array([each or (0, 0) for each in found]).T[:, case] * floats

    flag(terms, terms.rate_floor > terms.rate_cap, "rate_floor is above rate_cap. Check both.")
    cause = (
        "rate_cap is {:g}, far below the coupon. Give the highest rate itself, not the most that it may rise."
    )
    flag(terms, floats & (terms.rate_cap < terms.coupon - 1), cause, terms.rate_cap)
    flag(
        terms,
        (terms.vol < 0) | (terms.vol > 500),
        "vol is {:g}. Give it in bp a year, such as 100.",
        terms.vol,
    )
    cause = "life is for a balance with no maturity. Clear one of the two."
    flag(terms, maturity.given & (terms.life > 0), cause)
    return {
        "floats": floats,
        "index_family": family,
        "index_months": months,
        "reset_months": np.where(floats, np.where(stated == NONE, months, stated), 0),
        "next_reset": When(*np.where(floats, list(vars(reset).values()), [[NO_DAY], [NONE], [0]])),
    }


def resolve_rate(terms: Terms, mapper: Mapper, day_count: Ints | int) -> Changes:
    """Find each rate's projection curve and next reset, and load capped or floored rates on volatility."""
    today, floats = mapper.book_day, terms.floats
    cause = "it starts after the book's date. A commitment that is not yet drawn is not priced."
    # An undated book describes the market's last day, even when it is valued on an earlier one.
    latest = today if mapper.book.as_of else to_day(mapper.market.joint.dates[-1].date())
    mapper.problems.flag(terms, terms.start.counted_from(today) > latest + _SETTLEMENT_DAYS, cause)
    maturity = terms.maturity.counted_from(today)
    overdue = terms.maturity.given & (maturity <= today)
    mapper.assume(terms, overdue, "Still outstanding at maturity, so taken to be repaid at par the next day")

    reset = _next_resets(terms, today, maturity)
    unstated = floats & np.isnan(terms.margin) & ~np.isnan(terms.coupon)
    text = "Floating rates whose margin is their coupon less today's index (give margin)"
    mapper.assume(terms, unstated & terms.maturity.given, text)
    text = "Floating rates with no index, which follow their curve at the tenor of their resets (give index)"
    mapper.assume(terms, floats & (terms.index_family == 0) & terms.maturity.given, text)
    text = "Floating rates taken to reset on a cycle that ends at maturity (give next_reset)"
    mapper.assume(terms, floats & (terms.reset_months > 1) & ~terms.next_reset.given, text)
    # No curve quotes a rate that the lender sets, such as prime. A coupon that already floats, and is at
    # neither its floor nor its cap, shows that rate's level.
    free = ~reset.given & ~(terms.coupon <= terms.rate_floor) & ~(terms.coupon >= terms.rate_cap)
    administered = np.array([family.administered for family in families()])[terms.index_family]

    projection, limited = _projections(terms, mapper), has_limits(terms)
    _load_on_volatility(terms.replace(curve=projection), mapper, limited & (projection != NONE))
    on_360 = np.array([overnight_index(label).days_a_year == 360 for label in mapper.labels])[terms.currency]
    in_money_market = floats & ~is_yield(terms) & (day_count == THIRTY_360)
    usual = np.where(in_money_market, np.where(on_360, ACT_360, ACT_365F), day_count)
    return {
        "overdue": overdue,
        "next_reset": reset,
        "projection": projection,
        "is_limited": limited,
        "follows_coupon": unstated | (administered & free & ~np.isnan(terms.coupon)),
        "day_count": np.where(terms.day_count == NONE, usual, terms.day_count),
        "months_left": np.where(terms.maturity.given, (maturity - today) // 30, run_off_months(terms.life)),
    }


def _next_resets(terms: Terms, today: int, maturity: Ints) -> When:
    """The first reset after the book's date, or no date for a rate that already floats daily."""
    reset, step = terms.next_reset.copy(), np.maximum(terms.reset_months, 1)
    days, daily = reset.counted_from(today), terms.reset_months == 0
    anchor = np.where(reset.given, days, np.where(maturity == NO_DAY, today, maturity))
    cycles = (split(np.array(today))[0] - split(anchor)[0]) // step
    cycles += add_months(anchor, cycles * step) <= today
    stale = days <= today
    reset[stale] = add_months(anchor, cycles * step)[stale]
    reset[daily & (days <= today + _NEXT_DAY_RESET)] = np.array(NO_DAY)
    return reset


def _projections(terms: Terms, mapper: Mapper) -> Ints:
    """The code of each floating rate's projection curve. A term index with no curve gets a basis factor."""

    def projection(place: int, code: int) -> str:
        family, own = families()[place], mapper.labels[code]
        currency = mapper.market.currencies[own]
        if family.currency not in ("", currency):
            raise InputError(
                f"it is in {currency}, but {family.name} is a {family.currency} rate. Change one."
            )
        if family.market:
            return curves_of(family.market, mapper)[0]
        suited = mapper.market.default_curves(currency, family.curve)
        return own if own in suited or not family.name else mapper.curve("", currency, family.curve)

    def basis(place: int, code: int) -> str | None:
        index = families()[place].market
        if index and index.is_term and mapper.market.curves[mapper.labels[code]].index != index:
            return RiskFactor(BASIS, index.name).label
        return None

    where = terms.floats & (terms.curve != NONE)
    codes = mapper.each(terms, projection, terms.index_family, terms.curve, where=where)
    mapper.load(terms, RATES, np.where(codes == terms.curve, NONE, codes))
    mapper.load(terms, BASIS, mapper.each(terms, basis, terms.index_family, codes, where=codes != NONE))
    return codes


def _load_on_volatility(terms: Terms, mapper: Mapper, limited: Mask) -> None:
    load_volatility(terms, mapper, *KEY_OPTION, limited)
    for code in codes_in_use(terms.curve[limited]):
        curve, rows = mapper.labels[code], limited & (terms.curve == code) & np.isnan(terms.vol)
        if np.isnan(mapper.snapshot.atm_volatility(curve, *KEY_OPTION)).any():
            text = f"At a rate volatility of {USUAL_VOLATILITY:g} bp, for want of a history of curve {curve}"
            mapper.assume(terms, rows, text)
        else:
            note_sources(terms, mapper, rows)

"""Bonds with calls, puts, or a coupon that steps or later floats; and floaters with calls or puts."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.dates.days import NO_DAY, add_months, to_day
from risk.market.risk_factors import RATES
from risk.pricing import columns as c
from risk.pricing.call_signs import is_flagged
from risk.pricing.columns import BookCells
from risk.pricing.engines import calls, hull_white_calibration
from risk.pricing.engines.calls import (
    AMERICAN,
    BERMUDAN,
    EUROPEAN,
    MAKE_WHOLE,
    USUAL_NOTICE,
    feature_column,
    sides,
)
from risk.pricing.engines.coupons import ANNUITY, BULLET, bond_dates
from risk.pricing.engines.dated_values import DatedValues, shifted
from risk.pricing.engines.structured_bonds import (
    NEVER,
    SCHEDULES,
    BondLegs,
    ExercisedBonds,
    coupon_steps,
    fixed_legs,
    floating_legs,
    key_swaption_of,
    par_coupons,
    tenor_origin,
)
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import Product, register
from risk.pricing.products.bond import Bond, check_coupons
from risk.pricing.products.floater import Floater
from risk.pricing.products.options import BLACK, HULL_WHITE, NORMAL, RateOption
from risk.pricing.products.term_index import (
    INDEX,
    NEXT_RESET,
    RESET_FREQUENCY,
    TERM_INDICES,
    TermFloater,
    find_projections,
)
from risk.pricing.terms import NONE, Changes, Terms, When
from risk.pricing.worst_yields import measures_to_worst

CALL, PUT, STEP, LATER_FLOATS = "a call", "a put", "a coupon that steps", "a fixed coupon that later floats"
_FLOATING_TERMS = (LATER_FLOATS, "a floating index on a fixed-rate bond", "a rate that is set in advance")
_TERM_INDEX = "an index other than the overnight rate"
PERPETUAL_MONTHS = 1200
_LATE_CALL = 186  # days: a first call this near maturity is the usual par call, which is worth little
OPTION_COLUMNS = (
    *calls.COLUMNS,
    *(column for column in RateOption.columns if column not in c.SCHEDULE),
    hull_white_calibration.MEAN_REVERSION_COLUMN,
)
_OPTION_IDENTITY = (
    *("call_date", "call_price", "call_style", "call_schedule", "par_call_date"),
    *("put_date", "put_price", "put_schedule"),
)
_DERIVED = {**hull_white_calibration.DERIVED, "earliest_call": When, "redeemed": When, "payments_vary": False}


def _has_date(cells: BookCells, *names: str) -> Mask:
    found = [cells.when(name, False).given for name in names if name in cells.frame]
    return np.any(found, axis=0) if found else cells.constant(False)


def _has_call(cells: BookCells) -> Mask:
    return _has_date(cells, "call_date", "par_call_date") | _has_schedule(cells, "call_schedule")


def _has_put(cells: BookCells) -> Mask:
    return _has_date(cells, "put_date") | _has_schedule(cells, "put_schedule")


def _has_step(cells: BookCells) -> Mask:
    return (_has_date(cells, "step_date") & cells.filled("step_coupon")) | _has_schedule(
        cells, "coupon_schedule"
    )


def _has_schedule(cells: BookCells, name: str) -> Mask:
    return cells.each(name, lambda text: sum(map(str.isdigit, text)) > 1)


def _is_make_whole(cells: BookCells) -> Mask:
    styled = cells.each("call_style", lambda text: calls.style_named(text) == MAKE_WHOLE)
    return styled | is_flagged(cells, "make_whole")


def _has_margin(cells: BookCells) -> Mask:
    return cells.each("margin", lambda text: bool(text.strip("0.,%")))


def _later_floats(cells: BookCells) -> Mask:
    """The rows that give any two of a reset date, a margin and a call. Their fixed coupon later floats."""
    reset, call = _has_date(cells, "next_reset"), _has_call(cells)
    return (reset & (cells.filled("margin") | call)) | (call & _has_margin(cells))


def _has_option(cells: BookCells) -> Mask:
    return _has_call(cells) | _has_put(cells) | _is_make_whole(cells)


def _lacks_option(term: str, column: str, cells: BookCells) -> Mask | bool:
    if column in ("call_style", "put_style"):  # a row that has only a put may use either column
        return ~_has_option(cells)
    if term == CALL:
        return ~(_has_call(cells) | _is_make_whole(cells))
    return term == PUT and ~_has_put(cells)


def parse_calls_and_puts(terms: Terms, cells: BookCells) -> Changes:
    """Check the terms of calls and puts, and decide each one's exercise style."""
    flag, origin = cells.problems.flag, np.zeros(len(terms), dtype=np.int64)
    hull_white_calibration.check_mean_reversion(terms, cells)
    for side in ("call", "put"):
        listed = DatedValues.of(getattr(terms, f"{side}_schedule"), origin)
        prices = getattr(terms, f"{side}_price").copy()
        odd = (listed.value < 10) | (listed.value > 300)
        prices[listed.owner[odd]] = listed.value[odd]
        cause = f"a {side} price is {{:g}}. Give it per 100 of face, such as 102.5."
        flag(terms, (prices < 10) | (prices > 300), cause, prices)
        day, maturity = getattr(terms, f"{side}_date").day, terms.maturity.day
        late = (maturity != NO_DAY) & (day > maturity + calls.NEAR)
        flag(terms, late, f"{side}_date is after maturity. Check the dates.")
        late = (maturity != NO_DAY) & (listed.first_days(len(terms)) > maturity + calls.NEAR)
        flag(terms, late, f"{side}_schedule begins after maturity. Check the dates.")
    notice = terms.call_notice
    flag(terms, (notice < 0) | (notice > 366), "call_notice is {:g}. Give it in days, up to 366.", notice)

    # Files write a style under "call frequency", and a frequency under "call type".
    def worded(name: str, find: Callable[[str], int | None]) -> Ints:
        return cells.codes(name, find, "", False)[terms.row]

    style = np.where(terms.call_style == NONE, worded("call_frequency", calls.style_named), terms.call_style)
    months = np.where(
        terms.call_frequency == NONE, worded("call_style", calls.months_named), terms.call_frequency
    )
    make_whole, called = _is_make_whole(cells)[terms.row], _has_call(cells)[terms.row]
    style = np.where((style == NONE) & make_whole, MAKE_WHOLE, style)
    # On a row with a put and no call, `call_style` describes the put.
    put_style = np.where((terms.put_style == NONE) & ~called & ~make_whole, style, terms.put_style)
    unstated = np.where(terms.par_call_date.given, AMERICAN, BERMUDAN)
    units = RateOption.parse(terms.replace(model=np.where(terms.model == BLACK, BLACK, NORMAL)), cells)
    return units | {
        "call_style": np.where(style == NONE, unstated, style),
        "call_frequency": months,
        "put_style": np.where(np.isin(put_style, (NONE, MAKE_WHOLE)), EUROPEAN, put_style),
        "short_rate_vol": ~np.isnan(terms.vol) & np.isin(terms.model, (NONE, HULL_WHITE)),
    }


def _with_par_calls(terms: Terms, mapper: Mapper, today: int, origin: Ints, maturity: Ints) -> Changes:
    """Replace each make-whole call by the par call that follows it, if there is one.

    A make-whole call costs the issuer more than the bond is worth, so it is given no value. `call_date` is
    normally the start of the par call. But a date that is past or near, and long before maturity, is the
    start of the make-whole call itself, and is dropped.
    """
    make_whole, first = terms.call_style == MAKE_WHOLE, terms.call_date.counted_from(origin)
    at_once = (first <= today + 2 * USUAL_NOTICE) & (maturity - first > 370)
    is_make_whole_date = make_whole & (at_once | terms.par_call_date.given) & ~(terms.call_price > 100)
    call_date = terms.call_date.copy()
    call_date[is_make_whole_date] = NO_DAY
    after = call_date.given | terms.par_call_date.given | pd.notna(terms.call_schedule)
    mapper.assume(
        terms, make_whole & ~after, "With only a make-whole call, which is taken to be worth nothing"
    )
    text = "Make-whole until call_date, and taken to be callable on any day after"
    mapper.assume(terms, make_whole & call_date.given, text)
    return {"call_date": call_date, "call_style": np.where(make_whole, AMERICAN, terms.call_style)}


def _earliest_calls(terms: Terms, mapper: Mapper, today: int, origin: Ints, maturity: Ints) -> When:
    """Delay the calls that the bond's price shows the market does not expect yet.

    If a bond trades well above the price of a call that is open or nearly due, no believable spread gives its
    price. The call is then delayed until the coupon has earned the premium at a yield of -1%, or 1% below the
    curve's lowest quote if that is negative. An open American call waits at least the usual notice.
    """
    side, each = sides(terms, origin)[0], np.arange(len(terms))
    is_open = (side.first <= today) & (side.style == AMERICAN)
    premium = terms.price - side.price_on(each, np.maximum(side.first, today))
    to_coupon = (maturity - today) % (365.25 / np.maximum(terms.frequency, 1))
    days = np.where(side.first > today, side.first - today, to_coupon)
    lowest = [
        *(curve.quotes.min() if curve else 0 for curve in map(mapper.snapshot.curves.get, mapper.labels)),
        0,
    ]
    earning = np.nan_to_num(terms.coupon).clip(0) + 1 - np.minimum(lowest, 0)[terms.curve]
    wait = np.ceil(365 * np.nan_to_num(premium) / earning).astype(np.int64)
    waits = (side.first != NO_DAY) & (side.style != EUROPEAN) & (premium >= 0) & (is_open | (wait > days))
    waits &= days <= 366
    earliest = np.where(waits, today + np.maximum(wait, USUAL_NOTICE * is_open), NO_DAY)
    text = "Priced above an open or near call, so taken not to be called until the coupon earns the premium"
    mapper.assume(terms, waits, text)
    return When.dated(earliest).copy()


def resolve_calls_and_puts(terms: Terms, mapper: Mapper) -> Changes:
    """Apply the rules for make-whole calls and high prices, and load the live options on volatility."""
    day = mapper.snapshot.day
    today = min(to_day(mapper.book.as_of), day) if mapper.book.as_of else day
    origin, maturity = tenor_origin(terms, day), bond_dates(terms, day)[1]
    maturity = np.where(terms.redeemed.given, terms.redeemed.day, maturity)
    changes = _with_par_calls(terms, mapper, today, origin, maturity)
    changes["earliest_call"] = _earliest_calls(terms.replace(**changes), mapper, today, origin, maturity)
    both = sides(terms.replace(**changes), origin)
    has = [(side.first != NO_DAY) & (side.first < maturity - calls.NEAR) & (side.last > day) for side in both]
    live = (has[0] | has[1]) & (maturity > day)
    # A late par call is worth little, so it is ignored if the market has no volatility to price it with.
    only_late = ~has[1] & (maturity - both[0].first <= _LATE_CALL)
    passed = live & only_late & hull_white_calibration.has_no_volatility(terms, mapper)
    mapper.assume(
        terms, passed, "With no volatility in the market, so run past a call in their last six months"
    )
    changes["earliest_call"][passed] = maturity[passed]
    changes["payments_vary"] = live & ~only_late
    key = key_swaption_of(both, maturity, day)
    changes |= hull_white_calibration.load_key_swaption(terms, mapper, key, live & ~passed)
    once = has[1] & ~mapper.cells.filled("put_style")[terms.row] & (terms.put_style == EUROPEAN)
    mapper.assume(
        terms, once & terms.put_date.given, "Puttable on put_date alone (for more dates, give put_style)"
    )
    return changes


def _shift_dates(terms: Terms, days: int) -> Changes:
    return {name: shifted(getattr(terms, name), days) for name in SCHEDULES}


def _as_notes(terms: Terms, **changes: Any) -> Terms:
    """Terms for a floater's valuer, which then gives flows per 1 of face at no spread."""
    count = len(terms)
    return terms.replace(size=np.ones(count), spread=np.zeros(count), price=np.full(count, np.nan), **changes)


def later_notes(terms: Terms, day: int) -> tuple[Ints, Terms]:
    """The day on which each bond starts to float, or `NEVER`, and a floater of 1 for each bond that does."""
    origin, maturity = tenor_origin(terms, day), bond_dates(terms, day)[1]
    reset = terms.next_reset.counted_from(origin)
    floats = (reset != NO_DAY) & (reset < maturity - calls.NEAR) & ~terms.redeemed.given
    own = terms[floats]
    undated = When.dated(np.full(len(own), NO_DAY))
    notes = _as_notes(
        own,
        start=When.dated(reset[floats]),
        maturity=When.dated(maturity[floats]),
        frequency=12 // own.reset_frequency,
        day_count=np.full(len(own), NONE),
        coupon=np.zeros(len(own)),
        discount=own.curve,
        **dict.fromkeys(("first_coupon", "penultimate_coupon", "cycle"), undated),
    )
    return np.where(floats, reset, NEVER), notes


def bond_legs(terms: Terms, context: PricingContext) -> BondLegs:
    """The fixed coupons, followed after any reset by those of a floater that starts on that day."""
    reset, notes = later_notes(terms, context.day)
    legs = fixed_legs(terms, context, reset)
    if not len(notes):
        return legs
    valuer = Floater if terms.index[0] == NONE else TermFloater
    return floating_legs(valuer.value(notes, context), np.flatnonzero(reset != NEVER), legs)


@register
class StructuredBond(Bond):
    """A fixed-coupon bond with a call, a put, steps in its coupon, or a floating coupon from `next_reset` on.

    `earliest_call` delays a call that the bond's price rules out. `redeemed` is a day before maturity on
    which the bond is assumed to be repaid. `payments_vary` marks a bond that is not a plain one with a late
    par call.
    """

    columns = (
        *Bond.columns,
        *OPTION_COLUMNS,
        calls.schedule_column("coupon_schedule", "Dates with the coupon from each, such as 2029-06-15 5.5."),
        feature_column("step_date", "date", "When the coupon steps."),
        feature_column("step_coupon", "number", "The coupon from step_date on, in percent."),
        *(c.MARGIN, INDEX, NEXT_RESET, RESET_FREQUENCY),
    )
    derived: ClassVar = {**Bond.derived, **_DERIVED}
    identity = (
        *Bond.identity,
        *_OPTION_IDENTITY,
        *("next_reset", "step_date", "step_coupon", "coupon_schedule"),
    )
    prices = (CALL, PUT, STEP, *_FLOATING_TERMS, _TERM_INDEX)
    batch_by = ("index",)
    follow = staticmethod(hull_white_calibration.follow_spread_and_volatility)
    shift_dates = staticmethod(_shift_dates)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows that give the terms of a call, a put, a step or a later floating coupon."""
        return _has_option(cells) | _has_step(cells) | _later_floats(cells)

    @staticmethod
    def lacks(term: str, column: str, cells: BookCells) -> Mask | bool:
        """A feature that a row mentions is priced only if the row also gives that feature's terms."""
        if term == _TERM_INDEX:
            return ~_later_floats(cells) | (cells.filled("margin") & ~TermFloater.claims(cells))
        if term in _FLOATING_TERMS:
            return ~_later_floats(cells)
        return ~_has_step(cells) if term == STEP else _lacks_option(term, column, cells)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check each feature. A coupon with a margin and no reset date floats from the first call."""
        changes = Bond.parse(terms, cells) | parse_calls_and_puts(terms, cells)
        flag = cells.problems.flag
        floats = _later_floats(cells)[terms.row]
        cause = "margin needs the date from which the coupon floats. Give next_reset, or make the type frn."
        reset = terms.next_reset.copy()
        reset[floats & ~reset.given] = terms.call_date[floats & ~reset.given]
        reset[~floats] = NO_DAY
        flag(terms, (np.abs(terms.margin) > 0) & ~reset.given, cause)
        cause = "a bond that amortises cannot also float, or be an annuity that steps. Clear amortisation."
        steps = _has_step(cells)[terms.row]
        flag(
            terms,
            (terms.amortisation != BULLET) & (floats | (steps & (terms.amortisation == ANNUITY))),
            cause,
        )
        cause = "step_date and step_coupon go together. Give both, or a coupon_schedule."
        flag(
            terms,
            (terms.step_date.given != (np.abs(terms.step_coupon) >= 0)) & (terms.step_coupon != 0),
            cause,
        )
        listed = coupon_steps(terms, np.zeros(len(terms), dtype=np.int64))
        tiny = (listed.value > 0) & (listed.value < 0.2) & (terms.coupon[listed.owner] > 1)
        odd = np.isin(np.arange(len(terms)), listed.owner[tiny | ~(np.abs(listed.value) <= 50)])
        flag(terms, odd, "a step's coupon is missing or out of range. Give each in percent: 5.5 for 5.5%.")
        cause = "reset_frequency is not known. Use monthly, quarterly, semi-annual or annual."
        flag(terms, floats & ~np.isnan(terms.margin) & (terms.reset_frequency == NONE), cause)

        # A perpetual's coupons fall on the anniversaries of its first call.
        maturity = terms.maturity.copy()
        rows = (maturity.months == PERPETUAL_MONTHS) & (terms.call_date.day != NO_DAY)
        maturity[rows] = add_months(terms.call_date.day[rows], PERPETUAL_MONTHS)
        index = np.where(floats & ~np.isnan(terms.margin), terms.index, NONE)
        usual = np.array([*(each.months for each in TERM_INDICES), 3])[index]
        months = np.where(terms.reset_frequency > 0, terms.reset_frequency, usual)
        return changes | {
            "next_reset": reset,
            "maturity": maturity,
            "index": index,
            "reset_frequency": months,
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """A bond whose later margin is not known is taken to be called when its coupon resets."""
        check_coupons(terms, mapper)
        day, redeemed = mapper.snapshot.day, terms.redeemed.copy()
        reset = terms.next_reset.counted_from(tenor_origin(terms, day))
        resets = terms.next_reset.given & (reset < bond_dates(terms, day)[1])
        unknown = resets & np.isnan(terms.margin)
        redeemed[unknown] = reset[unknown]
        cause = "its coupon has begun to float, at a margin that is not given. Give margin."
        mapper.lacking.flag(terms, unknown & (reset <= day), cause)
        text = "Fixed-to-floating with no margin, so taken to be called when the coupon resets (give margin)"
        mapper.assume(terms, unknown, text)
        text = (
            "With a margin, so paying a fixed coupon up to next_reset or else call_date, and floating after"
        )
        mapper.assume(terms, resets & ~unknown, text)

        curves = find_projections(terms, mapper, (terms.index != NONE) & (terms.curve != NONE))
        mapper.load(terms, RATES, np.where(curves == terms.curve, NONE, curves))
        changes = {"redeemed": redeemed, "projection": curves}
        changes |= resolve_calls_and_puts(terms.replace(**changes), mapper)
        changes["payments_vary"] |= resets | redeemed.given | _has_step(mapper.cells)[terms.row]
        return changes

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:  # type: ignore[override]
        """Expected payments at the option-adjusted spread (OAS), which is given or implied by the price."""
        if np.isnan(terms.coupon).any():
            terms = terms.replace(coupon=par_coupons(terms, context, bond_legs))
        batch = ExercisedBonds(terms, context, bond_legs(terms, context)).batch()
        batch.resolved["coupon"] = terms.coupon
        return batch

    @staticmethod
    def measures(terms: Terms, context: PricingContext) -> Changes:
        """Yields to maturity and to worst, and the mean life over all paths of rates."""
        bonds = ExercisedBonds(terms, context, bond_legs(terms, context))
        return measures_to_worst(bonds) | {"average_life": bonds.average_lives()}


def _notes_with_options(terms: Terms, context: PricingContext) -> ExercisedBonds:
    valuer = Floater if terms.index[0] == NONE else TermFloater
    context = context if valuer is Floater else context.on(terms.discount[0])
    return ExercisedBonds(
        terms, context, floating_legs(valuer.value(_as_notes(terms), context), np.arange(len(terms)))
    )


class _NoteOptions(Product):
    """Adds calls and puts to the floater `plain`. They can be exercised only on coupon dates."""

    plain: ClassVar[type[Floater]]
    lacks = staticmethod(_lacks_option)
    follow = staticmethod(hull_white_calibration.follow_spread_and_volatility)
    shift_dates = staticmethod(_shift_dates)

    @classmethod
    def claims(cls, cells: BookCells) -> Mask:
        """Rows that give a call or a put."""
        return _has_option(cells) & cls.plain.claims(cells)

    @classmethod
    def parse(cls, terms: Terms, cells: BookCells) -> Changes:
        """Check the note and its options."""
        return cls.plain.parse(terms, cells) | parse_calls_and_puts(terms, cells)

    @classmethod
    def resolve(cls, terms: Terms, mapper: Mapper) -> Changes:
        """Resolve the note and then its options."""
        changes = cls.plain.resolve(terms, mapper)
        return changes | resolve_calls_and_puts(terms, mapper)

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Expected payments, at the OAS."""
        return _notes_with_options(terms, context).batch()

    @staticmethod
    def measures(terms: Terms, context: PricingContext) -> Changes:
        """The mean life over all paths of rates."""
        return {"average_life": _notes_with_options(terms, context).average_lives()}


@register
class CallableFloater(_NoteOptions, Floater):
    """A note on the overnight rate with a call or a put."""

    plain = Floater
    columns = (*Floater.columns, *OPTION_COLUMNS)
    identity = (*Floater.identity, *_OPTION_IDENTITY)
    prices = (CALL, PUT)


@register
class CallableTermFloater(_NoteOptions, TermFloater):
    """A note on a term index with a call or a put."""

    plain = TermFloater
    columns = (*TermFloater.columns, *OPTION_COLUMNS)
    identity = (*TermFloater.identity, *_OPTION_IDENTITY)
    prices = (*TermFloater.prices, CALL, PUT)  # type: ignore[assignment]

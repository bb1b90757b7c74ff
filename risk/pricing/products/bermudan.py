"""Swaptions under the Hull-White model: Bermudans, and Europeans whose row names that model."""

from typing import ClassVar

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.dates.swaps import SwapConvention
from risk.pricing.columns import PAY, BookCells, Column
from risk.pricing.engines import hull_white_calibration
from risk.pricing.engines.exercise import Lattices, Rights, joined_flows
from risk.pricing.engines.hull_white_calibration import calibrate, key_swaption, load_key_swaption
from risk.pricing.engines.options import OptionDates, option_dates
from risk.pricing.engines.swaps import convention_of
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.options import HULL_WHITE, Swaption
from risk.pricing.products.swap import Swap
from risk.pricing.products.term_index import TERM_INDICES, TermSwap, index_attribute
from risk.pricing.products.term_options import TermSwaption
from risk.pricing.terms import NONE, Changes, Terms, When
from risk.tables import words

EUROPEAN, BERMUDAN = range(2)
_STYLES = {"european": EUROPEAN, "eu": EUROPEAN, "e": EUROPEAN, "bermudan": BERMUDAN, "bermuda": BERMUDAN}
_STYLES |= {"berm": BERMUDAN, "b": BERMUDAN}
_BERMUDAN_TERM = "a Bermudan exercise"
_LONGEST_PAYMENT_LAG = 10  # days from a period's end to its payment
_SLACK = 5  # days: a backtest shifts every date, so a first period may begin a little after the start


def _style(text: str) -> int | None:
    return _STYLES.get(words(text).removesuffix(" style").removesuffix(" exercise"))


EXERCISE = Column(
    "exercise",
    "text",
    "Of a swaption: european, or bermudan for each fixed period's start from expiry on.",
    ("exercise style", "exercise type", "option style", "option exercise style", "exer typ"),
    read=lambda cells, name: cells.codes(name, _style, "Use european or bermudan.", cells.declares(name)),
    elsewhere="screened",
)


def _is_bermudan(cells: BookCells) -> Mask:
    return cells.each(EXERCISE.name, lambda text: _style(text) == BERMUDAN)


def _notice(convention: SwapConvention, expiry: Ints, start: Ints) -> Ints:
    """The business days from each expiry to its swap's start. Later exercise dates give the same notice."""
    counts, later = np.zeros(len(expiry), dtype=np.int64), convention.calendar.advance(expiry)
    start = convention.calendar.modified_following(start)
    while (rows := np.flatnonzero(later < start)).size:
        counts[rows] += 1
        later[rows] = convention.calendar.advance(later[rows], 1)
    return counts


def _key_swaption(terms: Terms, day: int, expiry: Ints, maturity: Ints) -> tuple[Floats, Floats]:
    last = np.where(terms.exercise == BERMUDAN, maturity - 365 // terms.frequency, expiry)
    return key_swaption(day, expiry, last, maturity)


def _rights(terms: Terms, context: PricingContext, convention: SwapConvention, dates: OptionDates) -> Rights:
    """The exercise dates that are left.

    A swap can be entered when both its legs start a period. The decision comes as many business days before
    that as `expiry` comes before `start`.
    """
    resets = terms.frequency if terms.index[0] == NONE else index_attribute(terms, "frequency")
    periods = convention.periods(dates.start, dates.maturity, np.gcd(terms.frequency, resets), context.since)
    owner, decided = periods.owner, periods.start.copy()
    notice = _notice(convention, dates.expiry, dates.start)[owner]
    for days in np.unique(notice[notice > 0]).tolist():
        decided[notice == days] = convention.calendar.advance(decided[notice == days], -days)
    is_first = (np.diff(owner, prepend=NONE) != 0) & (periods.start <= dates.start[owner] + _SLACK)
    decided[is_first] = dates.expiry[owner[is_first]]
    allowed = is_first | ((terms.exercise[owner] == BERMUDAN) & (decided > dates.expiry[owner]))
    at = np.flatnonzero(allowed & (decided >= context.since))
    no = np.zeros(len(at), dtype=bool)
    return Rights(owner[at], periods.start[at], decided[at], periods.pay[at], np.zeros(len(at)), ~no, no)


def value_bermudans(terms: Terms, context: PricingContext) -> PricedBatch:
    """The underlying swap's payments, each times the probability that the swap has been entered by then."""
    count, day = len(terms), context.day
    swap = Swap if terms.index[0] == NONE else TermSwap
    if swap is Swap:
        convention = convention_of(terms, context)
    else:
        context = context.on(terms.discount[0])
        convention = convention_of(terms, context, TERM_INDICES[terms.index[0]])
    dates = option_dates(terms, context, convention)
    context.problems.refuse()
    rights = _rights(terms, context, convention, dates)
    live = np.bincount(rights.owner, minlength=count) > 0
    resolved = {"start": dates.start, "maturity": dates.maturity, "expiry": dates.expiry}
    if not live.any():
        return PricedBatch([], resolved, ~live)
    rows, entered, last = np.flatnonzero(live), dates.start.copy(), np.full(count, NO_DAY)
    # Of several values for one owner the last is kept, so reversing them keeps the earliest.
    entered[rights.owner[::-1]] = rights.day[::-1]
    last[rights.owner] = rights.decided
    underlying = terms.replace(
        size=-1.0 * terms.payer,
        start=When.dated(entered),
        maturity=When.dated(dates.maturity),
        day_count=np.where(terms.day_count == NONE, convention.day_count, terms.day_count),
    )
    swaps, strike = swap.value(underlying[live], context), terms.coupon.copy()
    strike[live] = swaps.resolved["coupon"]
    flows = joined_flows([part.into(rows[part.owner]) for part in swaps.flows])
    # A coupon that is paid just after an exercise date belongs to the period before it.
    earned = np.maximum(flows.pay - _LONGEST_PAYMENT_LAG, entered[flows.owner] + 1)
    key = _key_swaption(terms, day, dates.expiry, dates.maturity)
    calibration, vols = calibrate(underlying, context, live, key, dates.maturity, strike / 100)
    nothing = context.payments(rights.owner, rights.pay).times(0.0)
    lattices = Lattices(flows, earned, rights, nothing, calibration, day, enters=True)
    lattices.check(terms, context.problems)
    no_spread = np.zeros(count)
    expected = lattices.expected(no_spread)
    expected = expected.times(terms.size[expected.owner])
    resolved |= vols | {"coupon": strike, "last_exercise": last}
    return PricedBatch([expected], resolved, ~live, models=[lattices.model(expected, terms.size, no_spread)])


def _resolve(terms: Terms, mapper: Mapper) -> Changes:
    """Load each on the volatility of its key swaption."""
    day = mapper.snapshot.day
    expiry = terms.expiry.counted_from(day)
    maturity = terms.maturity.counted_from(np.where(terms.start.given, terms.start.counted_from(day), expiry))
    live = np.where(terms.exercise == BERMUDAN, maturity, expiry) >= day
    return load_key_swaption(terms, mapper, _key_swaption(terms, day, expiry, maturity), live)


@register
class BermudanSwaption(Swaption):
    """The right to enter what is left of a swap, on `expiry` or before any later fixed period.

    `last_exercise` is the day on which the right lapses. A swaption that is still in the book is taken not to
    have been exercised on any earlier day.
    """

    columns: ClassVar[tuple[Column, ...]] = (
        *Swaption.columns,
        EXERCISE,
        hull_white_calibration.MEAN_REVERSION_COLUMN,
    )
    derived: ClassVar = {**Swaption.derived, **hull_white_calibration.DERIVED, "last_exercise": When}
    identity = (*Swaption.identity, "exercise", "index")
    prices: ClassVar[tuple[str, ...]] = (_BERMUDAN_TERM,)
    batch_by: ClassVar[tuple[str, ...]] = ("calendar",)
    resolve, value = staticmethod(_resolve), staticmethod(value_bermudans)
    follow = staticmethod(hull_white_calibration.follow_volatility)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """Bermudans, and Europeans whose `model` is Hull-White."""
        return _is_bermudan(cells) | cells.each("model", lambda text: words(text) in ("hull white", "hw"))

    @staticmethod
    def lacks(term: str, column: str, cells: BookCells) -> Mask | bool:
        """A row whose name says Bermudan must say so under `exercise` too. Naming the model is not enough."""
        return term == _BERMUDAN_TERM and ~_is_bermudan(cells)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """`vol` is a swaption volatility, unless the row names Hull-White or gives a mean reversion."""
        hull_white_calibration.check_mean_reversion(terms, cells)
        implied = (terms.model == NONE) & ~np.isnan(terms.mean_reversion)
        own = ~np.isnan(terms.vol) & ((terms.model == HULL_WHITE) | implied)
        return Swaption.parse(terms, cells) | {"short_rate_vol": own}


@register
class TermBermudan(BermudanSwaption):
    """A Bermudan on a term index. The lattice holds the index's basis to the overnight rate constant."""

    columns = (*BermudanSwaption.columns, *(x for x in TermSwaption.columns if x not in Swaption.columns))
    defaults: ClassVar = {}
    prices = (_BERMUDAN_TERM, *TermSwaption.prices)
    batch_by = TermSwap.batch_by
    find_curve = staticmethod(TermSwap.find_curve)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The Bermudans that name a term index."""
        return BermudanSwaption.claims(cells) & TermSwap.claims(cells)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """The fixed leg is by default that of the index's standard swap."""
        changes = TermSwap.resolve(terms.replace(side=np.full(len(terms), PAY), start=terms.expiry), mapper)
        return changes | _resolve(terms.replace(**changes), mapper)

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """As for any Bermudan. Batches are formed by function, so this one lets `batch_by` differ."""
        return value_bermudans(terms, context)

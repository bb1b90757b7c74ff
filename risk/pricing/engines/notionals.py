"""Notionals that change over a swap's life: in equal steps, as an annuity's balance, or by a schedule."""

import re

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY
from risk.dates.swaps import SwapConvention, SwapPeriods
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines import dated_values
from risk.pricing.engines.coupons import AMORTISATION, ANNUITY, BULLET, LINEAR, amortised_balance
from risk.pricing.engines.dated_values import DatedValues
from risk.pricing.flows import PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.terms import Changes, Terms

TERM = "a schedule of repayments"
"""The name of a changing notional among the terms of `data/profiles/book_terms.toml`."""

_SLACK = 10  # days by which holidays, or a backtest's shift of dates, may move a period's start off a step
_LARGEST_STEP = 50  # times the notional: beyond that, the schedule is in another unit
_GROUPED = re.compile(r"(?<![\d.,-])\d{1,3}(?:(?:[,'’]\d{3})+|(?:\.\d{3}){2,})(?!\d)")  # noqa: RUF001

NOTIONAL_SCHEDULE = Column(
    "notional_schedule",
    "text",
    "A swap's notional from each date on, such as 2028-06-15 8000000; 2029-06-15 6000000.",
    synonyms=("amortisation schedule", "amortization schedule", "amort schedule", "notional steps"),
    read=dated_values.read_entries,
    write=dated_values.write_entries,
    elsewhere="screened",
)
SCHEDULE_BASE = Column(
    "schedule_base",
    "number",
    "The figure in notional_schedule that stands for notional, such as 100 for a schedule in percent.",
    valid=(1e-9, np.inf, "schedule_base is {0:g}. Give a positive number, such as 100."),
    elsewhere="ignored",
)
FINAL_NOTIONAL = Column(
    "final_notional",
    "number",
    "With linear amortisation: the notional of a swap's last period. It may be the larger.",
    synonyms=("end notional", "ending notional", "last notional"),
    unit="amount",
)
COLUMNS = (AMORTISATION, FINAL_NOTIONAL, NOTIONAL_SCHEDULE, SCHEDULE_BASE)
IDENTITY = ("amortisation", "final_notional", "notional_schedule", "schedule_base")
DERIVED = {"notional_day": NO_DAY, "outstanding": 1.0}
"""The day on which the stated `notional` applies, and the share of it outstanding on the valuation date."""


def lacks_schedule(term: str, column: str, cells: BookCells) -> Mask | bool:
    """The rows whose words say that they amortise, but not how."""
    return term == TERM and ~cells.filled(NOTIONAL_SCHEDULE.name)


def tidy_schedules(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
    """Remove thousands separators, and fill in `schedule_base`, so that resizing a swap resizes its steps."""
    name = NOTIONAL_SCHEDULE.name
    if name not in frame:
        return frame, []
    texts = frame[name].astype("str")
    rows = rows & (texts.str.strip().fillna("") != "").to_numpy()
    plain = texts.str.replace(_GROUPED, lambda found: re.sub(r"\D", "", found[0]), regex=True)
    frame, size = c.with_cells(frame, name, rows, plain.array), np.abs(c.numbers_in(frame, "notional"))
    untied = pd.isna(frame[SCHEDULE_BASE.name]).to_numpy() if SCHEDULE_BASE.name in frame else True
    return c.with_cells(frame, SCHEDULE_BASE.name, rows & untied & (size > 0), size), []


def check_notionals(terms: Terms, cells: BookCells) -> None:
    """Refuse terms that contradict each other."""
    scheduled, flag = pd.notna(terms.notional_schedule), cells.problems.flag
    cause = "amortisation and notional_schedule both give its notionals. Keep one."
    flag(terms, scheduled & (terms.amortisation != BULLET), cause)
    cause = "final_notional needs equal steps. Write linear in the column amortisation."
    flag(terms, ~np.isnan(terms.final_notional) & (terms.amortisation != LINEAR), cause)
    cause = "an annuity's notionals follow from its fixed rate. Give the coupon, or a notional_schedule."
    flag(terms, (terms.amortisation == ANNUITY) & np.isnan(terms.coupon), cause)
    if scheduled.any():
        own = terms[scheduled]
        faulty = [not all(entry[3] >= 0 for entry in entries) for entries in own.notional_schedule]
        flag(own, np.array(faulty), "notional_schedule needs an amount of 0 or more after each date.")
        by_tenor = np.array([any(entry[0] == NO_DAY for entry in each) for each in own.notional_schedule])
        cause = "the tenors in notional_schedule count from the start. Give the start, or dates."
        flag(own, by_tenor & ~own.start.given & ~own.maturity.is_tenor, cause)


def date_notionals(terms: Terms, mapper: Mapper) -> Changes:
    """Find the day on which each stated notional applies, and check that its schedule is in the same unit."""
    today = mapper.snapshot.day
    fixed_on, priced_on = terms.fixed_on.counted_from(today), terms.priced_on.counted_from(today)
    own_date = np.where(terms.fixed_on.given, fixed_on, priced_on)
    days = np.minimum(np.where(own_date == NO_DAY, mapper.book_day, own_date), today)
    if (scheduled := pd.notna(terms.notional_schedule) & (terms.size != 0)).any():
        own, day = terms[scheduled], days[scheduled]
        steps = DatedValues.of(own.notional_schedule, np.where(own.start.day == NO_DAY, day, own.start.day))
        shares = steps.value / own.schedule_base[steps.owner]
        largest = np.zeros(len(own))
        np.fmax.at(largest, steps.owner, shares)
        listed = np.bincount(steps.owner, np.abs(shares - 1) < 1e-4, len(own)) > 0
        # `notional` should be among the amounts, unless the schedule begins later and leaves out the first.
        begins = steps.first_days(len(own))
        from_start = (
            begins <= np.where(own.start.day == NO_DAY, day, own.start.day) + _SLACK * own.start.given
        )
        mapper.problems.flag(
            own,
            ~listed & (from_start | (largest > _LARGEST_STEP) | (largest < 1 / _LARGEST_STEP)),
            "notional is none of the amounts in notional_schedule. Make them agree, or give the figure that "
            "stands for it as schedule_base: 100 if the schedule is in percent.",
        )
    return {"notional_day": days}


def shift_notionals(terms: Terms, days: int) -> Changes:
    """Shift the dates of the notionals, so that each applies at the same remaining life."""
    return {
        "notional_schedule": dated_values.shifted(terms.notional_schedule, days),
        "notional_day": terms.notional_day + days,
    }


class Notionals:
    """The notionals of some swaps' periods, per 1 of each position's size.

    Equal steps and annuities change on the dates that both legs share, which come `frequency` times a year.
    """

    def __init__(
        self,
        terms: Terms,
        context: PricingContext,
        convention: SwapConvention,
        dates: tuple[Ints, Ints],
        frequency: Ints,
        cycle: Ints | None = None,
    ) -> None:
        self._terms, self._problems, (start, maturity) = terms, context.problems, dates
        self._steps: list[DatedValues] = []
        self.resolved: Changes = {}
        if pd.notna(terms.notional_schedule).any():
            stated = DatedValues.of(terms.notional_schedule, start)
            self._steps.append(
                DatedValues(stated.owner, stated.day, stated.value / terms.schedule_base[stated.owner])
            )
            self.resolved = {"notional_schedule": dated_values.with_dates(terms.notional_schedule, start)}
        if (rows := np.flatnonzero(terms.amortisation != BULLET)).size:
            after = min(context.since, terms.notional_day[rows].min()) - _SLACK
            periods = convention.periods(
                start[rows], maturity[rows], frequency[rows], after, None if cycle is None else cycle[rows]
            )
            balances = _balances(terms[rows], periods, frequency[rows])
            self._steps.append(DatedValues(rows[periods.owner], periods.start, balances))
        each, today = np.arange(len(terms)), np.maximum(start, context.day)
        for steps in self._steps:
            self.resolved["outstanding"] = steps.on(each, today, self.resolved.get("outstanding", 1.0), 0)

    def of(self, periods: SwapPeriods) -> Floats:
        """The notional of each period. A step in the middle of a period is refused."""
        shares = np.ones(len(periods.owner))
        for steps in self._steps:
            at_end = steps.on(periods.owner, np.maximum(periods.end - _SLACK, periods.start), shares, 0)
            at_start = steps.on(periods.owner, periods.start, shares, _SLACK)
            long = periods.end - periods.start > 2 * _SLACK
            inside = np.bincount(periods.owner, long & (at_start != at_end), len(self._terms)) > 0
            self._problems.flag(
                self._terms,
                inside,
                "its notional_schedule steps in the middle of a period. Check its dates, and the frequency.",
            )
            shares = at_end
        return shares


def _balances(terms: Terms, periods: SwapPeriods, frequency: Ints) -> Floats:
    """Each period's balance, over that of the period which runs on the position's `notional_day`."""
    owner, count = periods.owner, len(terms)
    left = np.cumsum(np.bincount(owner, minlength=count))[owner] - np.arange(len(owner))
    total = np.maximum(np.bincount(owner, periods.end > terms.notional_day[owner], count), 1)[owner]
    rate = (terms.coupon / 100 / frequency)[owner]
    final = np.abs(terms.final_notional / np.where(terms.size == 0, np.inf, terms.size))[owner]
    to_final = 1 + (final - 1) * (total - left) / np.maximum(total - 1, 1)
    to_zero = amortised_balance(terms.amortisation[owner], rate, left, total)
    return np.where(np.isnan(final), to_zero, to_final)

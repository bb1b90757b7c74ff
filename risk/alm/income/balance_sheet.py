"""A bank's book as the gap and the income projections use it: its sides, its groups and its assumptions."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.config.income import IncomeConfig
from risk.core.arrays import Ints
from risk.core.errors import InputError
from risk.core.provenance import Provenance
from risk.market.market import Market
from risk.pricing import Book, BookPricer, InterestBook, MonthlyCurves, pricer_for

SIDES = ("assets", "liabilities", "derivatives")
BANKING_TYPES = ("loan", "deposit")

_BASE_RATES = {
    "unchanged": "In the base case every curve stays as it is today.",
    "forwards": "In the base case every curve follows its forward rates.",
}
_BALANCE_SHEETS = {
    "constant": "The balance sheet is constant: what is repaid is replaced at its original term, at the "
    "market rate plus a margin. That margin is new_margin if given; else a floating rate's own, a security's "
    "spread today, or what a fixed loan or deposit paid over the curve when it began. Swaps are renewed at "
    "the market rate, and caps and floors lapse.",
    "run-off": "The balance sheet runs off: what is repaid is not replaced, and earns or costs nothing more.",
}
_ACCRUAL = (
    "Coupons accrue on the face amount, and bills at today's yield. Income is not reinvested, and leaves out "
    "fees, credit losses and the amortisation of premiums."
)


class BalanceSheet:
    """A priced book with its interest schedules, for so many `months` or else for its whole life."""

    def __init__(self, book: Book, market: Market, months: int | None = None) -> None:
        self.pricer = pricer_for(book, market)
        self.edges = MonthlyCurves(self.pricer.snapshot.curves, months or 1).edges
        self.interest = InterestBook(self.pricer, self.edges[-1]) if months else InterestBook(self.pricer)
        if not self.interest.projected.any():
            held = (
                self.interest.describe(self.interest.idle | self.interest.omitted) or "nothing that is live"
            )
            raise InputError(
                f"{self.pricer.book.source} has nothing whose interest can be projected: it holds {held}. "
                "Give loans, deposits, bonds or swaps."
            )

    @cached_property
    def sides(self) -> Ints:
        """Each position's place in `SIDES`."""
        return np.where(self.interest.is_derivative, 2, self.interest.amounts < 0)

    def groups(self, *tags: str) -> tuple[Ints, pd.MultiIndex]:
        """Group the positions by some tags, or by "side". Returns each one's group number, and the labels."""
        columns = [
            pd.Categorical.from_codes(self.sides, SIDES) if tag == "side" else self.pricer.groups(tag).array
            for tag in tags
        ]
        grouped = pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(tags))), observed=True)
        labels = grouped.size().index.to_frame().astype("str")
        return grouped.ngroup().to_numpy(), pd.MultiIndex.from_frame(labels, names=tags)

    def provenance(self, what: str, *notes: str) -> Provenance:
        """The pricer's provenance, naming the positions that `what` (the gap, or income) leaves out."""
        known, interest = self.pricer.provenance, self.interest
        omitted = interest.describe(interest.omitted)
        parts = [known.left_out, omitted and f"not in {what}, by gross notional: {omitted}"]
        idle = interest.describe(interest.idle)
        unpaid = (interest.idle & self.pricer.positions.is_cash).any()
        advice = " Give cash a coupon if it earns the overnight rate." if unpaid else ""
        sentences = [*notes, *([f"Earning no interest: {idle}.{advice}"] if idle else [])]
        if len(set(self.pricer.groups("currency").unique()) - {known.currency}):
            sentences.append("Other currencies are converted at today's exchange rates.")
        return replace(known, left_out="; ".join(filter(None, parts))).noting(sentences)

    def assumptions(self, config: IncomeConfig) -> list[str]:
        """The assumptions of a projection, as sentences."""
        sentences = [_BASE_RATES[config.base_rates], _BALANCE_SHEETS[config.balance_sheet], _ACCRUAL]
        if config.balance_sheet == "constant" and (rows := self.interest.without_margin()).any():
            sentences.append(
                "Replaced at their own rate plus the curve's move from today, for want of a start within "
                f"its history (give new_margin): {self.interest.describe(rows)}."
            )
        return sentences


def has_accounts(pricer: BookPricer) -> bool:
    """Whether a book has loans or deposits. If so, reports and the app show its income by default."""
    return bool(np.isin(pricer.positions.type, BANKING_TYPES).any())

"""A priced book as legs of interest, worked through in blocks of positions."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.parallel import Progress, run_tasks
from risk.dates.days import NO_DAY
from risk.market.snapshot import Snapshot
from risk.pricing.book_pricer import BookPricer
from risk.pricing.credit.distress import in_distress
from risk.pricing.engines.structured_bonds import NEVER
from risk.pricing.flows import PricingContext, expected_flows
from risk.pricing.interest import accounts, derivatives, securities
from risk.pricing.interest.early_repayment import BondExercises
from risk.pricing.interest.legs import Horizon, Leg, Repayments
from risk.pricing.interest.pooling import PooledInterest
from risk.pricing.interest.rates import MonthlyCurves
from risk.pricing.mapping import ResolvedBook
from risk.pricing.problems import Problems
from risk.pricing.product import Product
from risk.pricing.products import (
    basis_swap,
    bond,
    cash,
    cashflow,
    deposit,
    floater,
    loan,
    mbs,
    options,
    swap,
    term_options,
)
from risk.pricing.products import callable as callables
from risk.pricing.products import term_index as term
from risk.pricing.terms import NONE, Terms, alike

Speeds = tuple[float, float]
"""Multiples of the loans' prepayment and of the term deposits' early redemption."""

_Maker = Callable[[Terms, PricingContext, Horizon], list[Leg]]
_NOTES = (floater.Floater, term.TermFloater, callables.CallableFloater, callables.CallableTermFloater)
_OPTIONS = (options.Cap, options.Floor, term_options.TermCap, term_options.TermFloor)
# The look-up is by exact class, so that a new variant of a product is reported as omitted, and is not
# projected wrongly as its parent.
_LEGS: dict[type[Product], _Maker] = {
    **dict.fromkeys((loan.Loan, deposit.Deposit), accounts.account_legs),
    **dict.fromkeys((bond.Bond, callables.StructuredBond), securities.bond_legs),
    **dict.fromkeys((bond.Bill, cashflow.Cashflow), securities.payment_legs),
    **dict.fromkeys(_NOTES, securities.note_legs),
    **dict.fromkeys((mbs.MortgagePool, mbs.AgencyCmbs), securities.pool_legs),
    cash.Cash: securities.cash_legs,
    **dict.fromkeys((swap.Swap, term.TermSwap), derivatives.swap_legs),
    basis_swap.BasisSwap: derivatives.basis_swap_legs,
    **dict.fromkeys(_OPTIONS, derivatives.option_legs),
}
_NO_INTEREST = ("equity", "cds")
_BLOCK_PERIODS = 400_000
_MOST_EXACT = 20_000  # positions whose caps and floors are pooled at their exact strikes


@dataclass(frozen=True)
class _Block:
    """Some positions, with their `amount` in the reporting currency and their `group`."""

    book: ResolvedBook
    snapshot: Snapshot

    def batches(self) -> Iterator[tuple[Terms, PricingContext, _Maker]]:
        """Positions that share a product, curves and conventions."""
        terms, labels, snapshot = self.book.terms, self.book.labels, self.snapshot
        levels, problems = self.book._levels(snapshot), Problems(self.book.names)
        for same in alike(terms.product, terms.curve, terms.currency):
            product = terms.products[terms.product[same[0]]]
            curve = snapshot.curves[labels[terms.curve[same[0]]]]
            context = PricingContext(
                snapshot, snapshot.day, labels, levels, problems, [], curve, labels[terms.currency[same[0]]]
            )
            for rows in alike(same * 0, *(getattr(terms, name)[same] for name in product.batch_by)):
                yield terms[same[rows]], context, _LEGS[product]

    def legs(self, terms: Terms, context: PricingContext, make: _Maker, horizon: Horizon) -> list[Leg]:
        """The legs of a batch, with any calls and puts attached."""
        legs = make(terms, context, horizon)
        if terms.declares("call_date")[0] and terms.trait("is_security")[0]:
            return [
                replace(
                    legs[0], early_repayment=BondExercises(replace(self.book, terms=terms), self.snapshot)
                )
            ]
        return legs


def _block_interest(
    curves: MonthlyCurves, speeds: Sequence[Speeds], renews: bool, by_month: bool, block: _Block
) -> tuple[Ints, Floats]:
    """The block's groups, and their interest by month or in all."""
    groups = np.unique(block.book.terms.group)
    total = np.zeros((len(groups), curves.months if by_month else 1, curves.count))
    for terms, context, make in block.batches():
        own, place = np.unique(terms.group, return_inverse=True)
        prepays, redeems = (
            terms.trait("is_banking")[0] and (x > 0).any() for x in (terms.cpr, terms.early_redemption)
        )
        # Build the legs once for each distinct pair of multipliers that affects this batch.
        applied = [(each[0] if prepays else 1.0, each[1] if redeems else 1.0) for each in speeds]
        for each in dict.fromkeys(applied):
            pooled = PooledInterest(curves.edges, len(own))
            for leg in block.legs(terms, context, make, Horizon(curves.months, renews, *each)):
                pooled.add(leg, place, renews)
            found = pooled.interest(curves) * [other == each for other in applied]
            total[groups.searchsorted(own)] += found if by_month else found.sum(axis=1, keepdims=True)
    return groups, total


def _block_pool(edges: Ints, count: int, renews: bool, block: _Block) -> PooledInterest:
    pooled = PooledInterest(edges, count)
    for terms, context, make in block.batches():
        for leg in block.legs(terms, context, make, Horizon(len(edges) - 1, renews)):
            pooled.add(leg, terms.group, renews)
    return pooled


def _block_repricing(bounds: Ints, block: _Block) -> tuple[Ints, Floats]:
    """The block's groups, and their principal by bucket."""
    groups, width = np.unique(block.book.terms.group), len(bounds) + 1
    total = np.zeros(len(groups) * width)
    for terms, context, make in block.batches():
        first_cell = groups.searchsorted(terms.group) * width
        for leg in block.legs(terms, context, make, Horizon()):
            if leg.scheduled:
                due = _repricing(leg, terms, context.day)
                total += np.bincount(
                    first_cell[due.owner] + bounds.searchsorted(due.day), due.amount, len(total)
                )
    return groups, total.reshape(-1, width)


def _repricing(leg: Leg, terms: Terms, today: int) -> Repayments:
    """Principal, on the day when it is repaid or its rate is reset. A forward start first pays it out."""
    assert leg.scheduled
    due = leg.early_repayment.expected(leg.scheduled) if leg.early_repayment else leg.scheduled
    count = len(terms)
    start = np.maximum(terms.start.day, np.where(terms.declares("settlement"), terms.settlement.day, NO_DAY))
    later = np.flatnonzero((start > today) & ~terms.trait("is_banking"))
    due = due.plus(Repayments(later, start[later], -np.bincount(due.owner, due.amount, count)[later]))
    reset = replace(due, day=np.minimum(due.day, np.broadcast_to(leg.reprices, count)[due.owner]))
    if np.all(leg.pass_through == 1):
        return reset
    share = leg.pass_through[
        due.owner
    ]  # only this share reprices at the reset. The rest behaves as a fixed rate
    return replace(reset, amount=due.amount * share).plus(replace(due, amount=due.amount * (1 - share)))


class InterestBook:
    """The positions of a book, prepared for projecting their interest and their repricing.

    Parameters
    ----------
    pricer : BookPricer
        The book on its market.
    until : int, optional
        The day number on which a projection ends. An option that expires later cannot change it.

    Attributes
    ----------
    projected : array of bool
        The positions whose interest and principal are worked out.
    idle : array of bool
        Those that earn no interest: shares, CDS, cash with no rate, bonds in distress and later swaptions.
    omitted : array of bool
        Those that affect interest income, but are not projected.
    is_derivative : array of bool
        Those whose principal is notional.
    amounts : array
        Each position's signed notional in the reporting currency, or its value if it has none.
    curves : list of str
        The names of the curves whose rates it reads.
    """

    def __init__(self, pricer: BookPricer, until: int = NEVER) -> None:
        book, self._snapshot, positions = pricer.resolved, pricer.snapshot, pricer.positions
        terms = book.terms
        amount = (
            terms.size * book.fx_rates(pricer.snapshot) * np.where(positions.is_cash, terms.price_unit, 1)
        )
        earns = np.abs(terms.coupon) > 0
        book, cash_curves = _with_cash_curves(book, pricer, positions.is_cash & earns)
        self._book = replace(book, terms=book.terms.replace(amount=amount))

        self.idle: Mask = (
            terms.by_product(lambda product: product.name in _NO_INTEREST)
            | (positions.is_cash & ~earns)
            | (positions.is_security & in_distress(positions.spread, positions.clean_price))
            | (positions.is_option & (terms.expiry.day >= until))
        ) & ~positions.matured
        live = ~self.idle & ~positions.matured
        self.projected: Mask = live & terms.by_product(_LEGS.__contains__) & (book.terms.curve != NONE)
        self.omitted: Mask = live & ~self.projected
        held = positions.is_security | positions.is_cash | (positions.type == "equity")
        self.is_derivative: Mask = ~held | terms.trait("is_derivative")
        self.amounts: Floats = np.where(positions.has_quantity, pricer.values, amount)
        self.amounts = np.where(
            np.isnan(positions.contract_face), self.amounts, amount * positions.contract_face
        )
        self.curves = list(dict.fromkeys([*(placed.curve.name for placed in pricer.curves), *cash_curves]))
        self._types, self._currency = positions.type, pricer.snapshot.currency

    def without_margin(self) -> Mask:
        """Find the fixed-rate loans and deposits for whose renewal no margin is known.

        Returns
        -------
        array of bool
            Those with no `new_margin`, and no start within their curve's history.
        """
        return accounts.without_margin(self._book.terms, self._book.labels, self._snapshot) & self.projected

    def describe(self, rows: Mask) -> str:
        """Count some positions and add up their gross amounts, by type.

        Parameters
        ----------
        rows : array of bool
            Such as `omitted`.

        Returns
        -------
        str
            Such as "future (2, USD 30,000,000)", or nothing.
        """
        sums = pd.Series(np.abs(self.amounts[rows])).groupby(self._types[rows]).agg(["size", "sum"])
        return ", ".join(
            f"{kind} ({count:,}, {self._currency} {total:,.0f})" for kind, count, total in sums.itertuples()
        )

    def interest(
        self,
        curves: MonthlyCurves,
        speeds: Sequence[Speeds],
        groups: Ints,
        *,
        renews: bool,
        by_month: bool = True,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Project interest under a few scenarios.

        Parameters
        ----------
        curves : MonthlyCurves
            The scenarios.
        speeds : list of tuple
            For each scenario, the multiples of prepayment and of early redemption.
        groups : array of int
            Each position's, from 0 up.
        renews : bool
            Whether what is repaid is replaced.
        by_month : bool
            Otherwise the months are added up.
        executor, progress : optional
            As in `run_tasks`.

        Returns
        -------
        array, group x month x scenario
            In the reporting currency.
        """
        total = np.zeros((groups.max(initial=0) + 1, curves.months if by_month else 1, curves.count))
        work = partial(_block_interest, curves, speeds, renews, by_month)
        for own, part in run_tasks(work, self._blocks(groups, curves.months), executor, progress):
            total[own] += part
        return total

    def pooled(
        self, edges: Ints, groups: Ints, *, renews: bool, executor: Executor | None = None
    ) -> PooledInterest:
        """Add the positions up for many scenarios. In a large book, caps and floors go to the nearest bp.

        Parameters
        ----------
        edges : array of int
            The days on which the months begin and end.
        groups : array of int
            Each position's, from 0 up. They should be few.
        renews : bool
            Whether what is repaid is replaced.
        executor : Executor, optional
            Where the blocks of positions run.

        Returns
        -------
        PooledInterest
            Its `interest` takes any scenarios.
        """
        count = groups.max(initial=0) + 1
        whole, work = PooledInterest(edges, count), partial(_block_pool, edges, count, renews)
        for part in run_tasks(work, self._blocks(groups, len(edges)), executor):
            whole.absorb(part, 2 if len(groups) > _MOST_EXACT else None)
        return whole

    def repricing(self, bounds: Ints, groups: Ints, executor: Executor | None = None) -> Floats:
        """Slot principal by the day on which it is repaid or its rate is next set.

        Parameters
        ----------
        bounds : array of int
            The last day of each bucket but the last.
        groups : array of int
            Each position's, from 0 up.
        executor : Executor, optional
            Where the blocks of positions run.

        Returns
        -------
        array, group x bucket
            Signed, in the reporting currency.
        """
        total = np.zeros((groups.max(initial=0) + 1, len(bounds) + 1))
        for own, part in run_tasks(partial(_block_repricing, bounds), self._blocks(groups), executor):
            total[own] += part
        return total

    def _blocks(self, groups: Ints, months: float = np.inf) -> "_Blocks":
        terms, rows = self._book.terms.replace(group=groups), np.flatnonzero(self.projected)
        periods = np.maximum(expected_flows(terms, self._snapshot.day), min(months, 24))
        periods = np.where(terms.trait("is_banking"), np.minimum(terms.months_left, months) + 12, periods)
        cut = np.cumsum(np.maximum(periods[rows], 1)) // _BLOCK_PERIODS
        parts = np.split(rows, np.flatnonzero(np.diff(cut)) + 1) if len(rows) else []
        return _Blocks(replace(self._book, terms=terms), self._snapshot, parts)


class _Blocks(Sequence[_Block]):
    """A lazy list of blocks. Each caches the terms that it reads, so they are made one at a time."""

    def __init__(self, book: ResolvedBook, snapshot: Snapshot, parts: list[Ints]) -> None:
        self._book, self._snapshot, self._parts = book, snapshot, parts

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, place: int) -> _Block:  # type: ignore[override]
        return _Block(self._book.select(self._parts[place]), self._snapshot)


def _with_cash_curves(book: ResolvedBook, pricer: BookPricer, rows: Mask) -> tuple[ResolvedBook, list[str]]:
    """Give the cash in `rows` its currency's overnight curve, if any. Also returns those curves' names."""
    labels, curve = list(book.labels), book.terms.curve.copy()
    names: list[str] = []
    for code in np.unique(book.terms.currency[rows]).tolist():
        usual = pricer.market.default_curves(labels[code], "swap")
        if found := [name for name in usual if name in pricer.snapshot.curves][:1]:
            curve[rows & (book.terms.currency == code)] = len(labels)
            labels, names = labels + found, names + found
    return replace(book, labels=tuple(labels), terms=book.terms.replace(curve=curve)), names

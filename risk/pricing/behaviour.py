"""Revalues a book under shifts of zero rates that also change how borrowers and depositors behave."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.pricing.engines.banking.schedule import with_multipliers
from risk.pricing.flows import expected_flows, in_blocks
from risk.pricing.pricer import Pricer
from risk.pricing.revaluation.model_runs import ZeroShift
from risk.pricing.terms import alike, cases


def pnl_with_behaviour(
    pricer: Pricer, zero_shift: ZeroShift, multipliers: Sequence[tuple[float, float]]
) -> Floats:
    """Revalue each position, with its prepayment or early redemption scaled in each scenario.

    Loans and deposits are valued a block at a time, so memory does not grow with their months.

    Parameters
    ----------
    pricer : Pricer
        The book today.
    zero_shift : mapping
        By curve name, a function from times in years to shifts of continuous zero rates in bp, time x
        scenario.
    multipliers : sequence of (float, float)
        By scenario: what multiplies loans' `cpr`, and term deposits' `early_redemption`.

    Returns
    -------
    array
        P&L, scenario x position. It includes what the change of behaviour gains or loses on today's curves.
    """
    book, scales = pricer.resolved, np.array(multipliers)
    terms, pnl = book.terms, np.empty((len(scales), len(book)))
    banking = terms.trait("is_banking")

    def revalue(rows: Ints, scenarios: Ints, scale: Sequence[float] = (1.0, 1.0)) -> None:
        part = Pricer(replace(book, terms=with_multipliers(terms[rows], *scale)), pricer.snapshot)
        shifts = {name: partial(_columns, shift, scenarios) for name, shift in zero_shift.items()}
        moved = part.pnl_by_position(np.zeros((len(scenarios), len(part.drivers))), zero_shift=shifts)
        pnl[np.ix_(scenarios, rows)] = moved + (part.values - pricer.values[rows]) * banking[rows]

    if len(others := np.flatnonzero(~banking)):
        revalue(others, np.arange(len(scales)))
    held, months = np.flatnonzero(banking), expected_flows(terms, pricer.snapshot.day)
    responds = np.column_stack([terms.cpr > 0, terms.early_redemption > 0])
    # Accounts are grouped so that each group is valued in one batch, and only once for each distinct
    # multiplier that it responds to.
    kinds = *responds.T, terms.floats, terms.index_family, terms.reset_months
    for same in (held[rows] for rows in alike(*(kind[held] for kind in kinds))):
        own = np.where(responds[same[0]], scales, 1.0)
        case, example = cases(*own.T)
        for rows in in_blocks(same, months[same]):
            for code, first in enumerate(example):
                revalue(rows, np.flatnonzero(case == code), own[first])
    return pnl


def _columns(shift: Callable[[Floats], Floats], scenarios: Ints, years: Floats) -> Floats:
    return shift(years)[:, scenarios]

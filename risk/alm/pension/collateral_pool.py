"""Which positions can be posted as collateral, at what haircut, and which call for it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from risk.alm.pension.balance_sheet import liabilities_among
from risk.config.pension import ELIGIBLE, CollateralConfig
from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.dates.days import add_months
from risk.pricing import BookPricer
from risk.tables import words
from risk.tables.cells import has_value

REPO, SHORTS, FREE = "repo", "short positions", "eligible"

_DERIVATIVES = ("has_side", "is_option", "is_margined", "is_derivative")
_SECOND_LEGS = ("other_currency", "pay_index")
_HAIRCUT = r"((repo|collateral|csa) )?haircuts?( in)?( (%|pct|percent|bps?))?"
_LEAST_HAIRCUT = 0.25  # percent. A smaller one, in a column with none over 1, suggests a column of fractions


@dataclass(frozen=True, eq=False)
class CollateralPool:
    """A book's collateral as one pool that all its counterparties draw on.

    By position: `kind` is a key of `ELIGIBLE` or "", and `haircut` is a fraction, 1 if it cannot be posted.
    `derivative` marks the hedges, `borrowed` the repos and overdrafts, and `short` other things owed.
    """

    pricer: BookPricer
    kind: Floats
    haircut: Floats
    derivative: Mask
    borrowed: Mask
    short: Mask

    @classmethod
    def of(cls, pricer: BookPricer, settings: CollateralConfig) -> "CollateralPool":
        """Sort the positions. A `haircut` column comes first, then `haircuts`, then the defaults."""
        terms, held, assets = pricer.resolved.terms, pricer.positions, ~liabilities_among(pricer)
        marks = [*map(terms.trait, _DERIVATIVES), *map(terms.declares, _SECOND_LEGS)]
        derivative = assets & np.any(marks, axis=0)
        negative = assets & ~derivative & (pricer.values < 0)
        # Cash that is due later is priced as a cash flow or a bond, but keeps its type in the book.
        is_loan = pricer.groups("type").isin(["cash", "cashflow", "deposit", "loan"]).to_numpy()
        is_proxy = terms.trait("is_proxy")
        is_loan = is_loan | (is_proxy & (held.spread_factor == ""))

        rules, kind = profile("collateral"), np.full(len(held), "", dtype=object)
        is_bond = held.is_security & ~is_loan & ~is_proxy & (held.grade != "HY")
        for name, classes in rules["classes"].items():
            kind[is_bond & np.isin(held.credit_class, classes)] = name
        # A bond that says nothing of its issuer, price or spread is priced as its curve's government's.
        kind[is_bond & (held.credit_class == "") & (held.spread_factor == "")] = "government"
        kind[held.is_cash], kind[held.has_quantity] = "cash", "equity"

        haircut = np.full(len(held), 100.0)
        # The middle band includes both its ends: exactly one year, and exactly five.
        first, last = add_months(np.full(2, pricer.snapshot.day), 12 * np.array(rules["years"]))
        band = (held.maturity >= first).astype(int) + (held.maturity > last)
        abroad = rules["other_currency"] * ((held.fx != "") & ~held.is_cash)
        for name in list(ELIGIBLE)[: list(ELIGIBLE).index(settings.eligible) + 1]:
            haircut[kind == name] = (np.take(rules["haircuts"][name], band) + abroad)[kind == name]
        for name, percent in (settings.haircuts or {}).items():
            haircut[kind == name] = percent
        own = _own_haircuts(pricer)
        haircut = np.where(assets & ~derivative & ~negative, np.where(np.isnan(own), haircut, own), 100)
        return cls(pricer, kind, haircut / 100, derivative, negative & is_loan, negative & ~is_loan)

    @cached_property
    def pledged(self) -> Floats:
        """The share of each position that secures the borrowing. It is the same for every eligible bond."""
        bonds = self.pricer.positions.is_security & (self.haircut < 1)
        worth = self.pricer.values[bonds] @ (1 - self.haircut[bonds])
        return bonds * (min(-self.pricer.values[self.borrowed].sum() / worth, 1.0) if worth > 0 else 0.0)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Position x part of the pool: the share of each position's value that counts in that part.

        The parts are each type of derivative, repo (the pledged bonds less the borrowing), short positions,
        and last the eligible assets that are free. Their values sum to the spare collateral, before initial
        margin.
        """
        types, counted = self.pricer.positions.type, 1 - self.haircut
        parts = {str(name): self.derivative & (types == name) for name in pd.unique(types[self.derivative])}
        parts |= {REPO: self.borrowed + self.pledged * counted, SHORTS: self.short}
        parts = {name: weights for name, weights in parts.items() if weights.any()}
        return pd.DataFrame({**parts, FREE: (1 - self.pledged) * counted}, dtype=float)


def _own_haircuts(pricer: BookPricer) -> Floats:
    """Each position's `haircut` in percent, or NaN. The column is a tag, and so may be text such as 2%."""
    positions, source = pricer.book.positions, pricer.book.source
    names = [name for name in positions if re.fullmatch(_HAIRCUT, words(name))]
    if not names:
        return np.full(len(pricer.ids), np.nan)
    if len(names) > 1 or words(names[0]).endswith(("bp", "bps")):
        raise InputError(f"{source} has haircuts under {listing(names)}. Give one column, in percent.")
    cells = positions[names[0]].iloc[pricer.rows].astype("str").fillna("").str.strip()
    cells = cells.where(has_value(pa.array(cells)), "")
    figures = cells.str.replace(r"\s*%$", "", regex=True).str.replace(",", ".")
    percent = pd.to_numeric(figures, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := (cells != "").to_numpy(bool) & ~((percent >= 0) & (percent <= 100))).any():
        raise InputError(
            f"{source}: the haircut of {pricer.ids[bad][0]} is {cells[bad].iloc[0]!r:.40}. "
            "Give it in percent, from 0 to 100, where 100 means that it cannot be posted."
        )
    tiny = (percent > 0) & (percent < _LEAST_HAIRCUT) & ~cells.str.endswith("%").to_numpy(bool)
    if tiny.any() and np.nanmax(percent) <= 1:
        raise InputError(
            f"{source}: the haircut of {pricer.ids[tiny][0]} is {percent[tiny][0]:g}, which looks like a "
            f"fraction. Write 2 for 2%, or {percent[tiny][0]:g}% if that is what you mean."
        )
    return percent

"""Term deposits and deposits without maturity. A deposit that a bank owes has a negative notional."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.daycounts import ACT_365F
from risk.pricing.columns import BookCells, Column, numbers_in, with_cells
from risk.pricing.engines.coupons import BULLET, LINEAR
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.products.account import Account, account_column, names_index, parse_rate, resolve_rate
from risk.pricing.products.loan import is_marked
from risk.pricing.terms import NONE, Changes, Terms

CATEGORIES = profile("banking")["categories"]
_HIGHEST_BETA = 1.5


def _categories(cells: BookCells, name: str) -> Ints:
    if name not in cells.frame:
        return cells.constant(NONE)
    return cells.words(name, {word: place for place, word in enumerate(CATEGORIES)}, cells.declares(name))


_BEHAVIOUR = (
    account_column("core", "The share of a deposit without maturity that stays, such as 0.7.", 0, 1),
    account_column(
        "beta", "The share of a move in rates that a deposit is passed, such as 0.4.", 0, _HIGHEST_BETA
    ),
    account_column(
        "early_redemption", "The percent of a term deposit that is withdrawn at once.", 0, 100, "tdrr"
    ),
    Column(
        "deposit_category",
        "text",
        "Basel's, of a deposit without maturity: transactional, retail or wholesale.",
        read=_categories,
        elsewhere="screened",
    ),
)


def _of_category(terms: Terms, key: str, otherwise: float) -> Floats:
    return np.array([*(each[key] for each in CATEGORIES.values()), otherwise])[terms.deposit_category]


@register
class Deposit(Account):
    """A deposit. With no maturity, its `core` runs off evenly and the rest is repaid overnight."""

    name = "deposit"
    synonyms = "^deposits$"
    columns = (*Account.columns, *_BEHAVIOUR)
    identity = (*Account.identity, *(column.name for column in _BEHAVIOUR))
    prices = (*Account.prices, "early redemption")

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """A fund's deposit with a market value, but no core and no rate and maturity, stays a proxy."""
        return ~is_marked(cells) | (cells.filled("coupon") & cells.filled("maturity")) | cells.filled("core")

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Read `core` or `beta` as percentages if the column has a value above 1.5."""
        notes = []
        for name in ("core", "beta"):
            shares = numbers_in(frame, name)
            if _HIGHEST_BETA < np.nanmax(shares[rows], initial=0) <= 100 * _HIGHEST_BETA:
                frame = with_cells(frame, name, rows & ~np.isnan(shares), shares / 100)
                notes.append(f"Deposits' {name} was read as in percent.")
        return frame, notes

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check that the terms suit the kind of deposit. With no maturity, it follows the overnight rate."""
        term, flag = terms.maturity.given, cells.problems.flag
        indexed = names_index(cells)[terms.row]
        beta = np.where(
            np.isnan(terms.beta), np.where(indexed, 1, _of_category(terms, "beta", 0)), terms.beta
        )
        changes = parse_rate(terms, cells, floats=(~term & (beta > 0)) | (terms.beta > 0))
        floats = changes["floats"]
        flag(terms, term & (terms.core > 0), "core is for a deposit with no maturity. Clear one of the two.")
        cause = "early_redemption is for a deposit with a maturity. Without one, give core."
        flag(terms, ~term & (terms.early_redemption > 0), cause)
        cause = "coupon is empty. Give the rate that the deposit pays, in percent."
        flag(terms, term & np.isnan(terms.coupon) & ~floats, cause)
        cause = "it has a core but no life. Give its average life in years, or its deposit_category."
        flag(terms, ~term & (terms.core > 0) & np.isnan(terms.life) & (terms.deposit_category == NONE), cause)
        coupon = np.where(np.isnan(terms.coupon) & ~term & ~indexed, 0.0, terms.coupon)
        return changes | {
            "coupon": coupon,
            "pass_through": np.where(np.isnan(terms.beta) & (term | (beta == 0)), 1.0, beta),
            "rate_floor": np.where(~term & np.isnan(terms.rate_floor), np.fmin(coupon, 0), terms.rate_floor),
            "amortisation": np.where(term, BULLET, LINEAR),
            "frequency": np.where(term, terms.frequency, 12),
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Fill in the default core and life of its category, and keep them within Basel's caps."""
        term, known = terms.maturity.given, terms.deposit_category != NONE
        text = "Deposits that are assets, since their notional is positive (one that is owed is negative)"
        mapper.assume(terms, terms.size > 0, text)
        text = (
            "Deposits whose core, life or beta is a default for their category, and not measured (give them)"
        )
        mapper.assume(terms, ~term & known & np.isnan(terms.core + terms.life + terms.beta), text)
        text = "Deposits with no maturity, core or deposit_category, taken to be repaid overnight"
        mapper.assume(terms, ~term & ~known & np.isnan(terms.core) & ~(terms.life > 0), text)
        text = "Deposits whose rate never moves (give beta)"
        mapper.assume(terms, ~term & ~terms.floats & np.isnan(terms.beta) & (terms.life > 0), text)

        core = np.where(np.isnan(terms.core), _of_category(terms, "core", np.nan), terms.core)
        life = np.where(np.isnan(terms.life), _of_category(terms, "life", 0), terms.life)
        core = np.where(life > 0, np.nan_to_num(core, nan=1), 0)
        most_core, most_life = (
            _of_category(terms, key, max(each[key] for each in CATEGORIES.values()))
            for key in ("most_core", "most_life")
        )
        capped = ~term & ((core > most_core) | (life > most_life))
        text = "Deposits whose core or life is cut to Basel's cap for their category"
        mapper.assume(terms, capped & known, text)
        text = "Deposits with no deposit_category whose core or life is cut to Basel's widest cap"
        mapper.assume(terms, capped & ~known, text)
        behaviour = {
            "core": np.where(term, np.nan, np.minimum(core, most_core)),
            "life": np.where(term, np.nan, np.minimum(life, most_life)),
        }
        return behaviour | resolve_rate(terms.replace(**behaviour), mapper, ACT_365F)

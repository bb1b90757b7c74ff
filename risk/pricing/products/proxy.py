"""Proxies: positions that are known only by their value and duration, or their maturity."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.days import NO_DAY
from risk.market.curve import Curve
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.dated_values import ranges
from risk.pricing.engines.horizons import with_spread_horizon
from risk.pricing.engines.spreads import HIGHEST_USUAL_SPREAD, Security, at_spread, stated_spreads
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.proxying import MODELS
from risk.pricing.published import with_published_figures
from risk.pricing.row_words import row_words, says
from risk.pricing.terms import Changes, Terms

BULLET, FLOATER, POOL, FLOATING_POOL = range(len(MODELS))

_RESET = 0.25  # years: how long a floater's rate is taken to be fixed
_LONGEST_POOL, _USUAL_LIFE = 6, 4  # years: see `_lives`
_LONGEST_FLOATING = 1.5  # years: a longer duration is not a floater's
_LONGEST_BOND = 30  # years, of a replicating bond, unless the duration or the position's life is longer
_LONGEST_MATURITY = 50  # years: a later maturity says nothing about a position's duration
_BUMP = 5.0  # bp

figure = partial(Column, kind="number", read=BookCells.figures, elsewhere="screened", stays_tag=True)
VALUE = figure(
    "value",
    help="Of a proxy: its market value, in its own currency. Negative is short.",
    unit="amount",
    if_empty="Give its market value, negative if short.",
)
DURATION = figure("duration", help="Of a proxy: its effective duration, in years.")
CONVEXITY = figure("convexity", help="Of a proxy: in years squared, so about 80 for a ten-year bond.")
SPREAD_DURATION = figure("spread_duration", help="Of a proxy: in years, if it is not the duration.")
AVERAGE_LIFE = figure("average_life", help="Of a proxy that prepays or amortises: in years.")


def _models(cells: BookCells, name: str) -> Ints:
    return np.maximum(cells.words(name, {word: code for code, word in enumerate(MODELS)}), BULLET)


@register
class Proxy(Security):
    """A replicating portfolio that has the stated value, duration, convexity and spread duration.

    The portfolio is a plain bond of about that duration, which gives the proxy its key rates and carry, and
    cash for the rest of the value. Two further terms, each worth nothing today, correct the spread duration
    and the convexity. The derived terms record the portfolio and the day on which it was chosen, so
    that the same portfolio can be valued on a later day.
    """

    name = "proxy"
    synonyms = "^proxies$"
    columns = (
        *(c.MATURITY, c.COUPON, c.SPREAD, *c.factor_columns("spread")),
        *(
            VALUE,
            DURATION,
            CONVEXITY,
            SPREAD_DURATION,
            AVERAGE_LIFE,
            Column("proxy_model", "text", read=_models),
        ),
    )
    required = (VALUE,)
    size_from = VALUE.name
    derived: ClassVar = {
        "is_credit": False,
        "is_fund": False,
        "replicated_on": NO_DAY,
        "bond_days": 0,
        "spread_days": 0,
        **dict.fromkeys(["bond_coupon", "bond_face", "cash_share", "spread_share", "convex_share"], np.nan),
        **dict.fromkeys(["initial_spread", "initial_log_discount"], np.nan),
    }
    identity = ("duration", "spread_duration", "convexity", "spread")
    is_proxy = True

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Copy its figures from a publisher's columns, such as "Effective Duration"."""
        return with_published_figures(frame, rows)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Require a duration, an average life or a maturity, and check their units."""
        flag = cells.problems.flag
        lifeless = np.isnan(terms.duration) & np.isnan(terms.average_life) & ~terms.maturity.given
        flag(terms, lifeless, "a proxy needs its duration in years, or else its maturity. Give one.")
        for name in ("duration", "spread_duration", "average_life"):
            years = getattr(terms, name)
            flag(terms, np.abs(years) > 100, f"{name} is {{:g}}. Give it in years.", years)
        cause = "convexity is {:g}. Give it in years squared: about 80 for a ten-year bond."
        flag(terms, np.abs(terms.convexity) > 1e4, cause, terms.convexity)
        cause = "its value and its notional differ in sign. Make both negative for a short."
        flag(terms, terms.value * terms.size < 0, cause)
        carried = cells.filled("proxy_reason")[terms.row] & (terms.spread_duration != 0)
        return Security.parse(terms, cells) | {
            "is_credit": carried | (np.abs(terms.spread_duration) > 0) | ~np.isnan(terms.price),
            "is_fund": says(row_words(cells.frame.iloc[terms.row]), profile("proxies")["fund"]),
            # A price implies a spread only beside a coupon.
            "price": np.where(np.isnan(terms.coupon) | (terms.duration < 0), np.nan, terms.price),
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Note the assumed durations, and the risks that proxies of convertibles and linkers miss."""
        unknown, model = np.isnan(terms.duration), terms.proxy_model
        unbounded = np.isnan(terms.average_life) & (model >= POOL)
        distant = (
            terms.maturity.counted_from(mapper.snapshot.day)
            > mapper.snapshot.day + 365.25 * _LONGEST_MATURITY
        )
        cause = (
            f"it has no model, and a maturity over {_LONGEST_MATURITY} years off is no guide. Give duration."
        )
        mapper.lacking.flag(terms, unknown & distant & (model < POOL) & np.isnan(terms.average_life), cause)
        mapper.assume(
            terms,
            unbounded & (unknown | ((model == FLOATING_POOL) & np.isnan(terms.spread_duration))),
            "Proxies that can prepay, taken to last half the time to their maturity and at most "
            f"{_LONGEST_POOL} years (give duration and spread_duration, or average_life)",
        )
        mapper.assume(
            terms,
            unknown & np.isin(model, (FLOATER, FLOATING_POOL)),
            "Proxies that float, taken to reset in three months",
        )
        frame = mapper.cells.frame.iloc[terms.row]
        text = row_words(frame.rename(columns={"proxy_reason": "proxy note"}))
        for key, left_out in (
            ("converts", "convertibles, without their shares' risk"),
            ("indexed", "linkers, whose real yields move as nominal ones do"),
        ):
            mapper.assume(terms, says(text, profile("proxies")[key]), f"Proxies for {left_out}")
        return {}

    @staticmethod
    def shift_dates(terms: Terms, days: int) -> Changes:
        """Shift the day on which the portfolio was chosen, so that it keeps its age."""
        return {"replicated_on": np.where(terms.replicated_on == NO_DAY, NO_DAY, terms.replicated_on + days)}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Value the replicating portfolio, which is chosen today unless it was chosen on an earlier day."""
        fresh = np.flatnonzero(terms.replicated_on == NO_DAY)
        terms = terms.replace(spread=stated_spreads(terms, context))
        terms = terms.updated([(fresh, _replicate(terms[fresh], context))] if len(fresh) else [])
        day, each = context.day, np.arange(len(terms))
        bond = _bond(context, terms.replicated_on, terms.bond_days, terms.bond_coupon, terms.spread)
        cash = terms.cash_share * np.exp(terms.bond_coupon * (day - terms.replicated_on) / 365)
        # The two correcting terms have constant tenors, so that they earn no carry as time passes.
        widened = np.exp((terms.initial_spread - terms.spread) * terms.spread_days / 365e4)
        grown = np.exp(context.curve.log_discount(_whole_years(terms.bond_days)) - terms.initial_log_discount)
        now, ahead = context.payments(each, np.full(len(terms), day)), day + _whole_years(terms.bond_days)
        convex = with_spread_horizon(now.worth(terms.convex_share), now.pay)
        unit = [
            bond.times(terms.bond_face[bond.owner]),
            context.cash(cash - terms.spread_share - 2 * terms.convex_share),
            with_spread_horizon(now.worth(terms.spread_share * widened), day + terms.spread_days),
            replace(convex.times(grown), start=ahead),
            replace(convex.times(1 / grown), end=ahead),
        ]
        sized = [flows.times(terms.value[flows.owner]) for flows in unit if flows.value.any()]
        resolved = {name: getattr(terms, name) for name in (*Proxy.derived, "spread")}
        resolved |= {"maturity": terms.maturity.counted_from(day), "price": np.nan}
        return PricedBatch(sized, resolved, np.zeros(len(terms), dtype=bool))


def _whole_years(days: Floats) -> Ints:
    """Days rounded to whole years, and at least one, so that many proxies share a few nodes."""
    return 365 * np.maximum(np.rint(days / 365), 1).astype(np.int64)


def _bond(context: PricingContext, struck: Ints, days: Ints, coupon: Floats, spread: Floats) -> Flows:
    """The unpaid flows per 1 of face of bonds that last some days. Coupons are decimals, and paid yearly."""
    owner, turn = ranges(-(-days // 365))
    # Coupons fall on the anniversaries of one day, so that a book's proxies share their dates.
    ahead = np.minimum(365 * (turn + 1), days[owner])
    amount = coupon[owner] * (ahead / 365 - turn) + (ahead == days[owner])
    unpaid = struck[owner] + ahead > context.since
    flows = context.payments(owner[unpaid], (struck[owner] + ahead)[unpaid]).times(amount[unpaid])
    return at_spread(flows, spread, context.day)


@dataclass(frozen=True)
class _ParallelMove:
    """The first and second derivatives of a curve's log discount factors to all its quotes, as decimals."""

    days: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, curve: Curve) -> "_ParallelMove":
        ones = np.ones(len(curve.tenors))
        changes, _ = curve.log_changes(np.outer(ones, [_BUMP, -_BUMP]))
        knots = curve.knots
        days, first = np.append(0.0, knots.days), knots.jacobian @ (1e4 * curve.jacobian @ ones)
        slopes = [np.append(0, x) for x in (first, knots.changes(changes).sum(axis=1) * (1e4 / _BUMP) ** 2)]
        far = 1e5  # the forward rate is flat beyond the last knot
        slopes = [np.append(x, x[-1] + (x[-1] - x[-2]) * far / (days[-1] - days[-2])) for x in slopes]
        return cls(np.append(days, days[-1] + far), *slopes)

    def at(self, ahead: Ints) -> tuple[Floats, Floats]:
        """The duration and the convexity of payments some days ahead."""
        first = np.interp(ahead, self.days, self.first)
        return -first, first**2 + np.interp(ahead, self.days, self.second)


def _lives(terms: Terms, day: int) -> Floats:
    """The years until each position is repaid, or NaN.

    A pool's legal maturity is that of its last loan, and most of it is repaid long before. So it lasts half
    that time, up to `_LONGEST_POOL`. A floater or a pool with no date lasts `_USUAL_LIFE`.
    """
    maturity = terms.maturity.counted_from(day)
    years = np.where(maturity == NO_DAY, np.nan, np.maximum(maturity - day, 1) / 365)
    years = np.where(terms.proxy_model >= POOL, np.minimum(years / 2, _LONGEST_POOL), years)
    years = np.where(terms.average_life > 0, terms.average_life, years)
    return np.where(np.isnan(years) & (terms.proxy_model != BULLET), _USUAL_LIFE, years)


def _annuity(years: Floats, rate: Floats) -> Floats:
    """The value of 1 a year, which is also the duration of a bond at par."""
    rate = np.maximum(rate, 1e-6)
    return -np.expm1(-rate * years) / rate


def _replicate(terms: Terms, context: PricingContext) -> Changes:
    """Choose each replicating portfolio on today's curve. Its amounts are per 1 of the position's value."""
    curve, count, today = context.curve, len(terms), np.full(len(terms), context.day)
    life, stated = _lives(terms, context.day), ~np.isnan(terms.duration)
    floats = np.isin(terms.proxy_model, (FLOATER, FLOATING_POOL)) & ~(
        np.abs(terms.duration) > _LONGEST_FLOATING
    )
    floats |= (np.abs(terms.duration) <= 1.2 * _RESET) & (life > _LONGEST_FLOATING)
    rate_years = np.where(stated, np.abs(terms.duration), np.where(floats, np.minimum(life, _RESET), life))
    base = curve.zero_rates(rate_years) / 100
    # A price and a coupon give a rough yield: the coupon, plus the discount divided by the duration.
    lasts = np.where(stated & ~floats, rate_years, _annuity(life, terms.coupon / 100))
    earned = 2 * np.log1p(terms.coupon / 200) + np.log(100 / terms.price) / np.maximum(lasts, _RESET)
    spread = np.where(
        np.isfinite(earned), np.clip(1e4 * (earned - base), 0, HIGHEST_USUAL_SPREAD), terms.spread
    )
    rate = np.maximum(base + spread / 1e4, 1e-6)

    # The maturity of the par bond with that duration, up to the longest that is allowed.
    at_par = -np.log(np.maximum(1 - rate * rate_years, 1e-9)) / rate
    longest = np.where(
        (terms.proxy_model == BULLET) & (life >= rate_years), life, np.maximum(_LONGEST_BOND, rate_years)
    )
    years = np.where(stated, np.minimum(at_par, longest), rate_years)
    days = np.maximum(np.rint(365 * years), 1).astype(np.int64)
    own_coupon = ~stated & ~floats & (terms.coupon >= 0)
    coupon = np.where(own_coupon, terms.coupon / 100, np.expm1(rate))
    bond, move = _bond(context, today, days, coupon, spread), _ParallelMove.of(curve)
    price, ahead = bond.totals(count), bond.pay - context.day
    duration, convexity, to_spread = (
        bond.times(each).totals(count) / price for each in (*move.at(ahead), ahead / 365)
    )
    share = np.where(stated, terms.duration / duration, 1)

    short = floats | (terms.duration < 0)
    usual = np.where(short, _annuity(np.nan_to_num(life, nan=_USUAL_LIFE), rate), share * duration)
    wanted = np.where(np.isnan(terms.spread_duration), usual, terms.spread_duration)
    spread_days = _whole_years(365 * np.abs(wanted))
    # Prepayment takes away a pool's convexity, so it is 0 unless the file states it.
    wanted_convexity = np.where(np.isnan(terms.convexity) & (terms.proxy_model == POOL), 0, terms.convexity)
    # With x the change of a log discount factor, exp(x) + exp(-x) - 2 is x squared, and has no slope.
    convex = np.nan_to_num(wanted_convexity - share * convexity) / (2 * move.at(_whole_years(days))[0] ** 2)
    return {
        "replicated_on": today,
        "spread": spread,
        "initial_spread": spread,
        "initial_log_discount": curve.log_discount(_whole_years(days)),
        "bond_days": days,
        "bond_coupon": coupon,
        "bond_face": share / price,
        "cash_share": 1 - share,
        "spread_days": spread_days,
        "spread_share": (wanted - share * to_spread) * 365 / spread_days,
        "convex_share": convex,
    }

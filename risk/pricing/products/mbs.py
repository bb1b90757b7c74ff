"""Agency mortgage pass-throughs, TBAs and agency CMBS."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.dates.days import NO_DAY
from risk.pricing import columns as c
from risk.pricing import pool_terms
from risk.pricing.columns import BookCells, Column
from risk.pricing.engines.hull_white import MEAN_REVERSION, calibrated_volatility
from risk.pricing.engines.hull_white_calibration import (
    MEAN_REVERSION_COLUMN,
    check_mean_reversion,
    follow_spread_and_volatility,
)
from risk.pricing.engines.mortgages.model import PoolModel, Simulation
from risk.pricing.engines.mortgages.pools import Pools, by_programme
from risk.pricing.engines.mortgages.rates import MortgageRate
from risk.pricing.engines.options import USUAL_VOLATILITY
from risk.pricing.engines.spreads import Security, at_spread, security_batch
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.pool_names import PoolNames
from risk.pricing.product import register
from risk.pricing.products.options import RateOption
from risk.pricing.terms import NONE, Changes, Terms
from risk.pricing.volatility import load_volatility, note_sources

# The key swaption, in years: the one that is most like a borrower's option to refinance.
_EXPIRY, _TENOR = np.array([3.0]), np.array([10.0])


def _key_volatility(terms: Terms, context: PricingContext) -> Floats:
    """The key swaption's volatility in bp: the one fixed on an earlier day, or else the market's."""
    quoted = context.snapshot.atm_volatility(context.curve.name, _EXPIRY, _TENOR)
    return np.where(np.isnan(terms.key_vol), np.nan_to_num(quoted, nan=USUAL_VOLATILITY), terms.key_vol)


def _simulation(pools: Pools, context: PricingContext, key_vol: Floats) -> Simulation:
    """Set up the paths, at the pools' own short-rate volatility or else one calibrated to `key_vol`."""
    terms, curve = pools.terms, context.curve
    reversion = float(np.nan_to_num(terms.mean_reversion[0] / 100, nan=MEAN_REVERSION))
    normal = np.maximum(key_vol[:1], 0.01)
    per_bp = float((calibrated_volatility(curve, reversion, _EXPIRY, _TENOR, normal / 1e4) / normal)[0])
    sigma = float(np.nan_to_num(terms.vol[0] / 1e4, nan=per_bp * normal[0]))
    return Simulation.of(pools, MortgageRate(context.snapshot, curve), reversion, sigma, per_bp)


def _at_spreads(pools: Pools, context: PricingContext, payments: Floats) -> PricedBatch:
    """Discount expected payments, pool x month. A forward's price and spread count from its settlement."""
    terms, counts, name = pools.terms, pools.end - pools.first, context.curve.name
    owner, pay = np.repeat(np.arange(len(terms)), counts), pools.pay[pools.calendar][pools.live]
    unit = context.payments(owner, pay).times(payments[pools.live])
    wait = np.maximum(pools.settlement - context.day, 0)
    accrued = pools.accrued_on(context.day + wait)
    resolved = {"maturity": pools.maturity, "settlement": np.where(wait > 0, pools.settlement, NO_DAY)}
    if (pools.settlement == context.since).all():
        return security_batch(terms, context, [unit], accrued, resolved)

    # Seen from its settlement date, a forward is a pool like any other.
    delivery = context.payments(np.arange(len(terms)), pools.settlement)
    unit = replace(unit, value=unit.value / delivery.value[owner], pay=pay - wait[owner])
    batch = security_batch(terms, context, [unit], accrued, resolved)
    delivery = at_spread(delivery, batch.resolved["spread"], context.day)
    flows = [replace(batch.flows[0], pay=pay).times(delivery.value[owner])]
    owing = np.flatnonzero((pools.settlement > context.since) & ~np.isnan(terms.trade_price))
    if len(owing):
        cost = terms.size * (terms.trade_price / 100 + pools.accrued_on(pools.settlement)) * delivery.value
        flows.append(Flows(owing, -cost[owing], pools.settlement[owing], context.currency, name))
    return replace(batch, flows=flows)


def value_pools(terms: Terms, context: PricingContext) -> PricedBatch:
    """Pools at their option-adjusted spreads, with the model that gives their payments in scenarios."""
    pools = Pools(terms, context.day, context.since)
    if terms.is_fixed_speed[0]:
        opening, closing = pools.balances(pools.stated_speeds())
        return _at_spreads(pools, context, pools.with_interest(opening) - closing)
    opening, closing = pools.balances()
    key_vol = _key_volatility(terms, context)
    opening = pools.with_interest(opening)
    simulation = _simulation(pools, context, key_vol)
    today = simulation.run()
    batch = _at_spreads(pools, context, simulation.payments(today, opening, closing))

    # The model needs the scheduled amounts as present values: on today's curve, at the OAS, and at full size.
    ahead = np.maximum(pools.pay - context.day, 0)
    weights = (ahead / -365e4)[pools.calendar]
    weights *= batch.resolved["spread"][:, None]
    weights += context.curve.log_discount(ahead)[pools.calendar]
    np.exp(weights, out=weights)
    weights *= terms.size[:, None]
    opening *= weights
    closing *= weights
    scheduled = opening, closing, pools.calendar, pools.pay
    model = PoolModel(batch.flows[0], np.unique(simulation.reads), simulation, today, *scheduled)
    return replace(batch, resolved=batch.resolved | {"key_vol": key_vol}, models=[model])


@register
class MortgagePool(Security):
    """An agency pass-through, or a forward on one. `notional` is its current face.

    `originated` is the day on which its loans were made, if their age is stated, and `term` is their original
    term in months. `key_vol` is the volatility of the key swaption. Once it is fixed it moves only with its
    risk factors, so estimating the default volatility again on a later day causes no P&L.
    """

    name = "mbs"
    synonyms = (
        r"^(?!.*\b(commercial|cmbs|cmos?|remics?)\b).*\b([ru]?mbs|tbas?|pass ?thr(ough|u)s?"
        r"|mortgage (backed|pools?)|agency (mortgages?|pools?))|^pools?$"
    )
    columns: ClassVar[tuple[Column, ...]] = (
        *Security.columns,
        c.COUPON,
        *pool_terms.COLUMNS,
        *(column for column in RateOption.columns if column.name.startswith("vol")),
        MEAN_REVERSION_COLUMN,
    )
    required = ()
    derived: ClassVar = {
        "originated": NO_DAY,
        "term": NONE,
        "is_tba": False,
        "settlement_month": NONE,
        "is_balloon": False,
        "is_fixed_speed": False,
        "vol_group": NONE,
        "key_vol": np.nan,
    }
    identity = (
        *Security.identity,
        "wac",
        "agency",
        "term",
        "originated",
        "psa",
        "cpr",
        "prepay_multiplier",
    )
    currency = "USD"
    credit_class = "mortgage"
    batch_by = ("is_fixed_speed", "vol", "key_vol", "mean_reversion", "vol_vol", "vol_group")
    runs_cohorts = True
    value = staticmethod(value_pools)
    follow = staticmethod(follow_spread_and_volatility)

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The rows that give a coupon and a remaining life, in columns or in their names."""
        return pool_terms.have_terms(cells, PoolNames(cells))

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Fill in the coupons and maturities that only names show."""
        return pool_terms.with_named_terms(frame, rows), []

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check the terms, and read the rest of each name."""
        Security.parse(terms, cells)
        check_mean_reversion(terms, cells)
        odd = (terms.vol < 0) | ((terms.vol > 0) & (terms.vol < 5)) | (terms.vol > 500)
        cause = "vol is {:g}. Give the short rate's volatility in bp a year, such as 100."
        cells.problems.flag(terms, odd, cause, terms.vol)
        return pool_terms.checked(terms, cells)

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Fill in the defaults, and load the pools that follow the model on volatility."""
        changes = pool_terms.with_defaults(terms, mapper)
        modelled = ~terms.is_fixed_speed
        load_volatility(terms, mapper, _EXPIRY, _TENOR, modelled)
        for code in np.unique(terms.curve[modelled]):
            _describe_market(terms, mapper, mapper.labels[code], modelled & (terms.curve == code))
        return changes | {"vol_group": mapper.cells.distinct("vol_series")[0][terms.row]}

    @staticmethod
    def measures(terms: Terms, context: PricingContext) -> Changes:
        """Yield, average life and speed, if the mortgage rate stays where it is."""
        pools = Pools(terms, context.day, context.day)
        if terms.is_fixed_speed[0]:
            speeds = pools.stated_speeds()
        else:
            speeds = pools.projected_speeds(MortgageRate(context.snapshot, context.curve))
        return pools.measures(speeds, (terms.clean_price + terms.accrued) / 100)

    @staticmethod
    def shift_dates(terms: Terms, days: int) -> Changes:
        """Shift the origination date, so that the loans keep their age."""
        return {"originated": np.where(terms.originated == NO_DAY, NO_DAY, terms.originated + days)}


def _describe_market(terms: Terms, mapper: Mapper, curve: str, rows: Mask) -> None:
    """Note where the mortgage rate comes from, and whether the volatility is a default."""
    rate = MortgageRate(mapper.snapshot, mapper.snapshot.curves[curve])
    if rate.is_published:
        source = f"the last published rate, moved with curve {curve}"
    else:
        source = f"estimated from curve {curve}, since the market has no recent mortgage rates"
    mapper.notes.append(f"Pools prepay at a mortgage rate of {rate.today:.2f}% ({source}).")
    if np.isnan(mapper.snapshot.atm_volatility(curve, _EXPIRY, _TENOR)).any():
        text = f"At a rate volatility of {USUAL_VOLATILITY:g} bp, since curve {curve} has too short a history"
        mapper.assume(terms, rows & np.isnan(terms.vol), text)
    else:
        note_sources(terms, mapper, rows & np.isnan(terms.vol))


@register
class AgencyCmbs(MortgagePool):
    """A multifamily security: interest, and then a balloon. Yield maintenance makes up for any prepayment.

    Ginnie Mae's project loans have no balloon, and amortise at the speed at which the market quotes them.
    """

    name = "agency_cmbs"
    synonyms = "cmbs|commercial (mbs|mortgage backed)|dus"
    columns = (*MortgagePool.columns, c.DAY_COUNT)

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Read it as a pool with a fixed speed: its own, else 0, or the quoting speed for a project loan."""
        changes = MortgagePool.parse(terms, cells)
        is_project = by_programme("is_government")[changes["agency"]]
        usual = np.where(is_project, profile("mortgages")["cmbs"]["project_loan_cpr"], 0.0)
        cpr = np.where(changes["is_fixed_speed"], terms.cpr, usual)
        return changes | {"is_balloon": ~is_project, "is_fixed_speed": True, "cpr": cpr}

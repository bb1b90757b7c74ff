"""Credit default swaps on one issuer or on an index, on the standard contract."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.core.errors import listing
from risk.dates.daycounts import DAY_COUNTS
from risk.dates.days import NO_DAY, add_months, to_day
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column, numbers_in, with_cells
from risk.pricing.credit.vocabulary import CLASSES, GRADES
from risk.pricing.engines.hazard import CdsLegs, Premiums, standard_maturity
from risk.pricing.engines.horizons import with_spread_horizon
from risk.pricing.engines.spreads import Security, at_spread, stated_spreads
from risk.pricing.flows import Flows, PricedBatch, PricingContext
from risk.pricing.mapping import Mapper
from risk.pricing.product import register
from risk.pricing.row_words import row_words, says
from risk.pricing.terms import NONE, Changes, Terms

# Standard coupons run from 25 to 1,000 bp. So a figure up to 10 is in percent, and one from 20 is in bp.
_HIGHEST_COUPON, _LEAST_IN_BP = 10, 20
_LEAST_COUPON = 0.1  # percent
_BUMP = 1e-5

RECOVERY = Column(
    "recovery",
    "number",
    "In percent: what a default leaves of the face amount.",
    synonyms=("recovery rate", "assumed recovery"),
    read=BookCells.figures,
    elsewhere="screened",
)
UPFRONT = Column(
    "upfront",
    "number",
    "Of a CDS: the points that a buyer of protection pays today, in place of a spread.",
    synonyms=("points upfront", "upfront points", "pts upfront", "puf"),
    read=BookCells.figures,
    elsewhere="screened",
)


def _indices() -> list[dict[str, Any]]:
    return profile("cds")["index"]


def _index_named(text: pd.Series) -> Ints:
    """Each row's place among the known indices, or `NONE`."""
    return np.select([says(text, index["pattern"]) for index in _indices()], range(len(_indices())), NONE)


def _index_setting(index: Ints, key: str, otherwise: object) -> Floats:
    return np.array([*(each[key] for each in _indices()), otherwise])[index]


def _may_be_cds(frame: pd.DataFrame) -> Mask:
    """The rows whose type is cds, or is swap, since some files show a CDS only in a swap's name."""
    return frame["type"].astype("str").str.strip().str.lower().isin([Cds.name, "swap"]).to_numpy(bool)


@register
class Cds(Security):
    """A credit default swap. A positive `notional` sells protection, and so is long credit as a bond is.

    For an index CDS, `credit_index` is its place among the indices of `data/profiles/cds.toml`. That file
    gives its `index_class`, its `index_grade` and its number of names, `index_names`.
    """

    name = "cds"
    synonyms = (
        "^(single name |index |credit )?(cds|cdx|cdsi|itraxx|(credit )?default swaps?)"
        "( index| single name| swaps?)?$"
    )
    columns = (c.MATURITY, c.SPREAD, *c.factor_columns("spread"), c.COUPON, c.START, RECOVERY, UPFRONT)
    derived: ClassVar = {
        "credit_index": NONE,
        "index_class": NONE,
        "index_grade": NONE,
        "index_names": 1,
        "is_credit": False,
    }
    defaults: ClassVar = {"frequency": 4}
    identity = ("coupon", "recovery", "credit_index")
    curve_kind = "swap"
    is_derivative = True

    @staticmethod
    def claims(cells: BookCells) -> Mask:
        """The plain contracts that give their terms. Funds' files often show only a name and a value."""
        rows, rules = _may_be_cds(cells.frame), profile("cds")
        text = row_words(cells.frame[rows])
        known = _index_named(text) != NONE
        maturity = cells.when("maturity", rows=False)[rows]
        plain = ~says(text, rules["not_plain"]) & (known | ~says(text, rules["family"]))
        tranched = [name for name in cells.frame if "attach" in name.lower() or "detach" in name.lower()]
        for name in tranched:
            plain &= ~cells.filled(name)[rows]
        claimed = np.zeros(len(rows), dtype=bool)
        claimed[rows] = plain & maturity.given & (cells.filled("coupon")[rows] | known | maturity.is_tenor)
        return claimed

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Put coupons in percent, turn the side into a sign, and give each index its currency."""
        notes = []
        coupon, notional = (numbers_in(frame, name) for name in ("coupon", "notional"))
        if (in_bp := rows & (coupon >= _LEAST_IN_BP)).any():
            frame = with_cells(frame, "coupon", in_bp, coupon / 100)
            notes.append(
                f"CDS coupons of {_LEAST_IN_BP} or more are read as bp: {listing(frame.index[in_bp], 6)}."
            )
        if "side" in frame:
            side, rules = frame["side"].astype("str").str.strip().str.lower(), profile("cds")
            buys = rows & (says(side, rules["buys"]) | says(side, "^pay(er)?( fixed)?$"))
            sells = (
                rows & (says(side, rules["sells"]) | says(side, "^rec(eiver?)?( fixed)?$")) & ~(notional < 0)
            )
            frame = with_cells(frame, "notional", buys & (notional > 0), -notional)
            frame = with_cells(frame, "side", buys | sells, None)
        index = np.full(len(frame), NONE)
        index[rows] = _index_named(row_words(frame[rows]))
        placed = frame.filter(["currency", "curve"]).replace("", None).notna().any(axis=1).to_numpy()
        return with_cells(
            frame, "currency", (index != NONE) & ~placed, _index_setting(index, "currency", "")
        ), notes

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check the units, and fill in what is standard for an index."""
        flag = cells.problems.flag
        text = row_words(cells.frame.iloc[terms.row])
        index = _index_named(text)
        flag(
            terms,
            cells.filled("side")[terms.row],
            "its side does not say who has the protection, or contradicts its negative notional. Write buy "
            "protection or sell protection, with a positive notional.",
        )
        _check_units(terms, cells)
        coupon = np.where(np.isnan(terms.coupon), _index_setting(index, "coupon", np.nan), terms.coupon)
        price = np.where(np.isnan(terms.price), 100 - terms.upfront, terms.price)
        cause = "coupon is empty. Give it in percent. Only a CDS with a tenor and no price can be at par."
        flag(terms, np.isnan(coupon) & ~(np.isnan(price) & terms.maturity.is_tenor), cause)
        grades = np.array([*(GRADES.index(x["grade"]) if x["grade"] else NONE for x in _indices()), NONE])
        return {
            "coupon": coupon,
            "price": price,
            "recovery": np.where(
                np.isnan(terms.recovery),
                _index_setting(index, "recovery", np.nan),
                as_percent(terms.recovery),
            ),
            "maturity": _series_maturities(terms, text, index),
            "credit_index": index,
            "index_class": np.array([*(CLASSES.index(x["class"]) for x in _indices()), NONE])[index],
            "index_grade": grades[index],
            "index_names": _index_setting(index, "names", 1),
            "is_credit": True,
        }

    @staticmethod
    def resolve(terms: Terms, mapper: Mapper) -> Changes:
        """Refuse a forward start, and give a single name the standard recovery of its market by default."""
        day = mapper.snapshot.day
        cause = "its protection starts later, which is not priced. Book it as two CDS, one to each date."
        mapper.lacking.flag(terms, terms.start.counted_from(day) > day + 7, cause)
        classes, currencies = np.array([*CLASSES, ""]), np.array([*mapper.labels, ""])
        junior = is_subordinated(mapper.cells.frame.iloc[terms.row])
        usual = usual_recoveries(classes[terms.credit_class], currencies[terms.currency], junior)
        return {"recovery": np.where(np.isnan(terms.recovery), usual, terms.recovery)}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """The seller's value: (coupon - spread) times the risky annuity, plus the accrued premium."""
        day, count = context.day, len(terms)
        standard = standard_maturity(np.full(count, day), np.maximum(terms.maturity.months, 0))
        quarters = (terms.maturity.months % 3 == 0) & (terms.maturity.days == 0)
        maturity = np.where(terms.maturity.is_tenor & quarters, standard, terms.maturity.counted_from(day))
        context.check_maturity(terms, np.full(count, NO_DAY), maturity)
        premiums = Premiums.of(maturity, context.since)
        legs, loss = CdsLegs(premiums, context.curve, day), 1 - terms.recovery / 100
        live = maturity > day
        spread = stated_spreads(terms, context) / 1e4
        coupon = np.where(np.isnan(terms.coupon), spread, terms.coupon / 100)
        priced = live & ~np.isnan(terms.price)
        upfront = np.where(priced, 1 - terms.price / 100, 0)
        hazard = legs.hazard(np.where(priced, coupon, spread), loss, upfront)
        context.problems.flag(
            terms,
            np.isnan(hazard) | (priced & (hazard < 0)),
            "no chance of default gives its quote. Give the price per 100 or the upfront in points, with a "
            "price above the recovery.",
        )
        context.problems.refuse()
        annuity, default = legs.totals(hazard)
        spread = np.where(priced, loss * default / np.where(live, annuity, 1), spread)
        unit = _risk_flows(context, legs, hazard, coupon, spread, loss)
        unpaid = premiums.pay > day
        return PricedBatch(
            [flows.times(terms.size[flows.owner]) for flows in unit],
            {"coupon": 100 * coupon, "spread": 1e4 * spread, "price": np.nan, "maturity": maturity},
            premiums.total(np.ones(len(unpaid))) == 0,
            accrued=100 * coupon * premiums.total(legs.elapsed * unpaid),
            clean_price=100 + 100 * (coupon - spread) * annuity / legs.settlement,
        )


def _risk_flows(
    context: PricingContext, legs: CdsLegs, hazard: Floats, coupon: Floats, spread: Floats, loss: Floats
) -> list[Flows]:
    """Flows per 1 of notional that reproduce the contract's value as the curve and the quoted spread move.

    Revaluation knows only flows that are discounted at a curve and a spread, so the contract is written as
    such flows.

    When the spread moves by d, the hazard rate moves by k d, where k is about 1 / (1 - recovery). A period's
    share A of the risky annuity then becomes A exp(-k d t), averaged over the period's times t, and the
    period is worth (coupon - spread - d) times that. Let u and v be k t at the period's start and end, and
    let q = exp(-d u) and r = exp(-d v). The average is about (q + r) / 2, and d times the average is exactly
    (q - r) / (v - u). Both q and r are flows, whose spread acts over the times u and v. The curve moves only
    the annuity.

    This leaves out two small effects: the hazard rate is not quite proportional to the spread, and it moves a
    little with the curve. Both are put back to first order.
    """
    premiums, day = legs.premiums, context.day
    owner, annuity = premiums.owner, legs.at(hazard)[0]
    # Premiums are on ACT/360, and come an eighth of a year after the average default.
    gearing = (365 / 360 * np.exp(-context.curve.zero_rates(np.array([3.0])) / 800) / loss)[owner]
    near = np.rint(gearing * legs.first).astype(np.int64)
    far = np.maximum(np.rint(gearing * legs.last).astype(np.int64), near + 1)
    paid, years = context.payments(owner, premiums.pay), np.maximum(premiums.pay - day, 1) / 365

    whole, by_spread, by_rates = _annuity_slopes(context, legs, hazard, loss)
    missed_by_spread = (coupon - spread) * (by_spread + premiums.total(annuity * (near + far) / 730))
    missed_by_rates = (coupon - spread) * (by_rates + premiums.total(annuity * years))
    level = annuity * (coupon - spread)[owner] / 2
    share = annuity / np.where(whole == 0, 1, whole)[owner]
    slope = (annuity - share * missed_by_spread[owner]) * 365 / (far - near)
    # These payments are offset by cash below. The pair is worth nothing, and adds only the missed duration.
    lent = paid.worth(-share * missed_by_rates[owner] / years)

    running = np.flatnonzero(legs.elapsed)
    settled = np.where(legs.last > 0, legs.settlement, paid.value)
    accrued = context.payments(owner[running], np.full(len(running), day))
    # A cash-flow ladder must show the premiums. So they are added as ordinary payments, and cancelled by
    # opposite flows with a spread horizon, which the ladder does not show.
    scheduled = at_spread(paid.times(coupon[owner] * premiums.years), 1e4 * spread, day)
    return [
        with_spread_horizon(paid.worth(level - slope), day + near),
        with_spread_horizon(paid.worth(level + slope), day + far),
        with_spread_horizon(accrued.worth((coupon[owner] * legs.elapsed * settled)[running]), accrued.pay),
        with_spread_horizon(lent, np.full(len(owner), day)),
        context.cash(-lent.totals(premiums.count)),
        scheduled,
        with_spread_horizon(scheduled.times(-1), scheduled.pay),
    ]


def _annuity_slopes(
    context: PricingContext, legs: CdsLegs, hazard: Floats, loss: Floats
) -> tuple[Floats, Floats, Floats]:
    """The risky annuity, its slope to the quoted spread, and its slope to zero rates at a given quote."""
    shifted = CdsLegs(legs.premiums, context.curve, context.day, _BUMP)
    annuity, default = np.array(
        [legs.totals(hazard), legs.totals(hazard + _BUMP), shifted.totals(hazard)]
    ).swapaxes(0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = loss * default / annuity
        by_spread = (annuity[1] - annuity[0]) / (spread[1] - spread[0])
        by_rates = (annuity[2] - annuity[0] - by_spread * (spread[2] - spread[0])) / _BUMP
    return annuity[0], np.nan_to_num(by_spread), np.nan_to_num(by_rates)


def is_subordinated(frame: pd.DataFrame) -> Mask:
    """The rows whose names say that the debt is subordinated."""
    return says(row_words(frame), profile("cds")["subordinated"])


def usual_recoveries(classes: NDArray[Any], currencies: NDArray[Any], junior: Mask) -> Floats:
    """The standard recoveries in percent, by credit class, currency and seniority."""
    standard = profile("cds")["recovery"]
    cases = [(classes == name) | (currencies == name) for name in standard]
    by_rank = {name: np.where(junior, low, high) for name, (high, low) in standard.items()}
    return np.select(cases, list(by_rank.values()), by_rank["usual"]).astype(float)


def as_percent(recovery: Floats) -> Floats:
    """Recoveries in percent. Nobody assumes one under 1%, so 0.4 is 40%."""
    return np.where(recovery < 1, 100 * recovery, recovery)


def _check_units(terms: Terms, cells: BookCells) -> None:
    flag, coupon, recovery = cells.problems.flag, terms.coupon, as_percent(terms.recovery)
    unclear = (coupon > _HIGHEST_COUPON) | ((coupon < _LEAST_COUPON) & (coupon != 0))
    flag(terms, unclear, "coupon is {:g}. Give a CDS's in percent: 1 for 100 bp, 5 for 500 bp.", coupon)
    odd = (cells.numbers("frequency")[terms.row] > 0) & (cells.numbers("frequency")[terms.row] != 4)
    odd |= ~np.isin(terms.day_count, (NONE, DAY_COUNTS.index("ACT/360")))
    flag(terms, odd, "only the standard CDS is priced, which pays quarterly on ACT/360. Clear other terms.")
    cause = "recovery is {:g}. Give it in percent, from 0 to 95: 40 for 40%."
    flag(terms, (recovery < 0) | (recovery > 95) | (recovery == 1), cause, terms.recovery)
    cause = "upfront is {:g}. Give today's quote in points per 100 of notional, and not an amount."
    flag(terms, np.abs(terms.upfront) >= 100, cause, terms.upfront)
    cause = "price is {:g}. A CDS's is 100 less its upfront. Put points in upfront, and bp in spread."
    flag(terms, (terms.price < 15) | (terms.price > 160), cause, terms.price)
    cause = "spread is {:g}. Give a CDS's quoted spread in bp: 125 for 1.25%."
    flag(terms, (terms.spread < 3) & np.isnan(terms.price) & np.isnan(terms.upfront), cause, terms.spread)


def _series_maturities(terms: Terms, text: pd.Series, index: Ints) -> Any:
    """The maturities, with an index's tenor counted from the start of its series if the row names one."""
    series = pd.to_numeric(text.astype(object).str.extract(profile("cds")["series"])[0]).to_numpy(float)
    rows = np.flatnonzero((index != NONE) & ~np.isnan(series) & terms.maturity.is_tenor)
    fortieth = np.array([to_day(each["series_40"]) for each in _indices()])[index[rows]]
    maturity = terms.maturity.copy()
    began = add_months(fortieth, 6 * (series[rows].astype(np.int64) - 40))
    maturity[rows] = standard_maturity(began, maturity.months[rows])
    return maturity

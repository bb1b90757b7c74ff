"""A bond future's deliverable bonds: the eligible ones in the market's list of issues, or synthetic ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import profile
from risk.dates.days import NO_DAY, add_months, is_month_end, join, split, to_date, to_day, to_days
from risk.market.issues import UNDATED
from risk.market.market import Market
from risk.market.tenors import tenor_years
from risk.pricing.futures.contracts import Contract
from risk.pricing.futures.conversion import Bonds, conversion_factors
from risk.pricing.futures.dates import day_of_month

_TICK = 0.125  # percent: coupons are set in eighths
_NEAR = 0.5  # percent: how far a coupon may be from the yield of its month of issue
_TERM_SLACK = 20  # days by which a bond's issue may come before its term starts
_SHORTEST_FIRST_COUPON = 300  # days: a German bond's first coupon is long, and not short


@dataclass(frozen=True, eq=False)
class Basket:
    """Deliverable bonds with their conversion factors and any ids, and a `note` on their source."""

    bonds: Bonds
    factors: Floats
    ids: list[str]
    note: str = ""

    @classmethod
    def of(cls, bonds: Bonds, contract: Contract, month: int, note: str = "") -> "Basket":
        """Bonds that have no ids."""
        return cls(bonds, conversion_factors(bonds, contract, month), [""] * len(bonds.coupon), note)

    def shifted(self, days: int) -> "Basket":
        """The same remaining lives and factors, seen `days` later."""
        return replace(self, bonds=self.bonds.shifted(days))


class Baskets:
    """Builds the baskets of contracts on one curve, from what was known on `day`."""

    def __init__(self, market: Market, curve: str, day: int) -> None:
        self._market, self._curve, self._day = market, curve, day
        self._currency = market.currencies[curve]
        self._issuer = profile("futures")["issuers"][self._currency]

    def of(self, contract: Contract, month: int) -> Basket:
        """The basket of a contract month."""
        reference = int(day_of_month(contract, contract.reference, np.array(month)))
        listed = self._listed(contract, month, reference) if len(self._issues) else None
        return listed or self._synthetic(contract, month, reference)

    def _listed(self, contract: Contract, month: int, reference: int) -> Basket | None:
        issues = self._issues[_within_term(to_days(self._issues["maturity"]), contract, month, reference)]
        maturity, issued = to_days(issues["maturity"]), to_days(issues["issued"])
        coupon = issues["coupon"].to_numpy(float, copy=True)
        if (unstated := np.isnan(coupon)).any():
            coupon[unstated] = self._auction_coupons(issues[unstated])
        began = np.maximum(issued, to_days(issues["dated"]))
        if (undated := began == NO_DAY).any():
            began[undated] = self._likely_issue(issues[undated])
        taken = add_months(began, contract.original) + _TERM_SLACK >= maturity
        taken &= (coupon >= contract.coupons[0]) & (coupon <= contract.coupons[1])
        if not taken.any():
            return None
        dated, first_coupon = _first_periods(issues, contract)
        bonds = Bonds(*(each[taken] for each in (coupon, maturity, dated, first_coupon)))
        note = f"Baskets are built from {self._issues.attrs.get('source', 'the list of issues')}"
        if (unstated & taken).any():
            note += f", with coupons estimated from auction prices and the history of curve {self._curve}"
        if undated.any() and contract.original < Contract.original:
            note += ", with terms at issue judged from maturities and coupons"
        ids = issues["id"][taken].fillna("").tolist()
        return Basket(bonds, conversion_factors(bonds, contract, month), ids, f"{note}, for")

    def _synthetic(self, contract: Contract, month: int, reference: int) -> Basket:
        """A bond near the short end of the basket, with the coupon that it would have been issued at.

        The cheapest of a long basket can lie years from its short end, so such a contract has a ladder.
        """
        remaining, original = contract.synthetic
        months = np.arange(int(remaining), min(contract.under, int(original)), contract.ladder)
        maturity = add_months(np.full(len(months), reference), months) + round(30 * (remaining % 1))
        if gap := self._issuer.get("none_due"):
            exists = (maturity < to_day(gap[0])) | (maturity > to_day(gap[1]))
            maturity = maturity[exists] if exists.any() else maturity
        issued = add_months(maturity, -int(original))
        rate = self._yields(issued, np.full(len(issued), original / 12))
        coupon = np.clip(np.floor(rate / _TICK) * _TICK, *self._coupon_range(contract))
        bonds = f"a synthetic {coupon[0]:g}% bond due {to_date(maturity[0])}"
        if len(coupon) > 1:
            bonds = (
                f"the cheapest of {len(coupon)} synthetic bonds due from {to_date(maturity[0])} to "
                f"{to_date(maturity[-1])}, with coupons of {coupon.min():g} to {coupon.max():g}%"
            )
        name = f"the {contract.title} future of {to_date(reference):%B %Y}"
        note = f"With no listed issue to deliver, {name} is priced on {bonds}"
        return Basket.of(Bonds.regular(coupon, maturity), contract, month, note)

    def _coupon_range(self, contract: Contract) -> tuple[float, float]:
        return max(contract.coupons[0], self._issuer.get("least_coupon", 0)), contract.coupons[1]

    @cached_property
    def _issues(self) -> pd.DataFrame:
        """The currency's issues that were known on the day. An issue with none takes the first curve's."""
        if (issues := self._market.issues) is None:
            return pd.DataFrame()
        currency = issues["currency"].fillna(next(iter(self._market.currencies.values())))
        return issues[(currency == self._currency) & (to_days(issues.index) <= self._day)]

    @cached_property
    def _history(self) -> tuple[Ints, Floats, Floats]:
        """The curve's days up to `day`, its tenors in years, and its yields."""
        table = self._market.tables[self._curve]
        yields, days = table.to_numpy(), to_days(table.index)
        quoted = ~np.isnan(yields).all(axis=1)
        rows = np.flatnonzero(quoted)[: max((days[quoted] <= self._day).sum(), 1)]
        return days[rows], np.array(tenor_years(table.columns)), yields[rows]

    def _yields(self, days: Ints, years: Floats) -> Floats:
        """The yield in percent for each term on its day, or on the nearest day of the history.

        Before the history starts, a Treasury takes the profile's mean for its half-year, provided that
        half-year had ended by `day`.
        """
        known, tenors, yields = self._history
        quotes = yields[np.maximum(np.searchsorted(known, days, "right") - 1, 0)]
        found = np.array(
            [
                np.interp(term, tenors[~np.isnan(row)], row[~np.isnan(row)])
                for term, row in zip(years, quotes, strict=True)
            ]
        )
        if past := self._issuer.get("past_yields"):
            first = split(np.array(to_day(self._issuer["past_yields_from"])))[0]
            half, ended = ((split(np.asarray(each))[0] - first) // 6 for each in (days, self._day))
            terms, means = np.array(list(past), dtype=float), np.array(list(past.values())).T
            for row in np.flatnonzero((days < known[0]) & (half >= 0) & (half < min(len(means), ended))):
                found[row] = np.interp(years[row], terms, means[half[row]])
        return found

    def _auction_coupons(self, issues: pd.DataFrame) -> Floats:
        """Estimate Treasuries' coupons, which are their auction yields rounded down to an eighth.

        The discount at the auction shows how far the coupon is below that yield, and the curve of that day
        shows which eighth it is.
        """
        issued = to_days(issues["issued"])
        auctioned, years = to_days(issues["auctioned"]), (to_days(issues["maturity"]) - issued) / 365.25
        rate = self._yields(np.where(auctioned == NO_DAY, issued, auctioned), years)
        annuity = years / (1 + np.maximum(rate, 0) / 200) ** years
        shortfall = np.nan_to_num((100 - issues["auction_price"].to_numpy(float)) / annuity, nan=_TICK / 2)
        return np.maximum(np.round((rate - shortfall) / _TICK) * _TICK, self._issuer.get("least_coupon", 0))

    def _likely_issue(self, issues: pd.DataFrame) -> Ints:
        """Guess missing issue dates: choose the usual term whose yield at issue is nearest the coupon.

        If no term that starts within the curve's history fits, the bond is taken to be older than the
        history. It then gets the first term that starts before it.
        """
        issuer, maturity, found = self._issuer, to_days(issues["maturity"]), []
        is_long = issues["id"].fillna("").str.match(issuer.get("long_ids", "none")).to_numpy(bool)
        kinds = np.select([is_long, is_month_end(maturity)], ["long_terms", "month_end_terms"], "terms")
        for due, coupon, kind, known in zip(
            maturity, issues["coupon"], kinds, to_days(issues.index), strict=True
        ):
            years = np.array(issuer.get(kind, issuer["terms"]))
            starts = add_months(np.full(len(years), due), -12 * years)
            latest = self._day if known == UNDATED else known
            possible = starts <= max(latest + _TERM_SLACK, starts.min())
            years, starts = years[possible], starts[possible]
            covered = starts >= self._history[0][0]
            gap = np.abs(np.maximum(self._yields(starts, years), 0) - coupon - _TICK / 2)
            found.append(starts[np.where(covered, gap, _NEAR).argmin()])
        return np.array(found)


def _within_term(maturity: Ints, contract: Contract, month: int, reference: int) -> Mask:
    start = np.array(reference)
    last = (
        join(np.array(month + contract.longest), 31)
        if contract.whole_months
        else add_months(start, contract.longest)
    )
    in_time = (maturity >= add_months(start, contract.shortest)) & (maturity <= last)
    return in_time & (maturity < add_months(start, contract.under))


def _first_periods(issues: pd.DataFrame, contract: Contract) -> tuple[Ints, Ints]:
    """The dated date and the first coupon date. A new German bond's conversion factor depends on both."""
    dated, first_coupon = to_days(issues["dated"]), to_days(issues["first_coupon"])
    if contract.exchange != "Eurex":
        return dated, first_coupon
    dated, maturity = np.where(dated == NO_DAY, to_days(issues["issued"]), dated), to_days(issues["maturity"])
    earliest = np.where(dated == NO_DAY, maturity, dated + _SHORTEST_FIRST_COUPON)
    usual = add_months(maturity, -12 * ((split(maturity)[0] - split(earliest)[0]) // 12))
    return dated, np.where((first_coupon == NO_DAY) & (dated != NO_DAY), usual, first_coupon)

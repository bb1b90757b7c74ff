"""The facts about each position that limits select and add up: issuer, rating, maturity and notional."""

from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.errors import InputError, listing, unknown
from risk.dates.days import NO_DAY, to_datetimes, to_day
from risk.exposure import credit_risk
from risk.market.tenors import Tenor
from risk.pricing import net_assets
from risk.report.measures import Measures
from risk.report.ranges import HIGH_YIELD, INVESTMENT_GRADE, UNRATED, TenorRange, rating_range

_SPOT_DAYS = 6


class Holdings:
    """A book's priced positions. Masks and series are in the order of its pricer's ids."""

    def __init__(self, measures: Measures) -> None:
        self.measures, self.pricer = measures, measures.pricer

    @cached_property
    def has_credit(self) -> Mask:
        """Which positions have a credit spread."""
        return self.pricer.positions.spread_factor != ""

    @cached_property
    def issuers(self) -> pd.Series:
        """Each position's issuer as the credit model names it, or else as the book does, or else ""."""
        modelled = pd.Series(self.pricer.positions.issuer, self.pricer.ids, "str")
        return modelled.mask(modelled == "", self.pricer.groups("issuer").replace("(none)", ""))

    def of_issuer(self, name: str) -> Mask:
        """The positions of an issuer, under any of the names that the book or the credit model has for it."""
        wanted, written = name.strip().casefold(), self.pricer.groups("issuer")
        named = (self.issuers.str.casefold() == wanted) | (written.str.strip().str.casefold() == wanted)
        if not named.any():
            raise unknown("issuer", name, self.issuers[self.issuers != ""].unique())
        return self.issuers.isin(self.issuers[named]).to_numpy()

    def rated(self, text: str) -> tuple[Mask, Mask]:
        """Two masks: the positions in a range of ratings, and the credit positions with no rating.

        An unrated position counts as in the range if the range covers the whole grade, IG or HY, at which it
        is priced.
        """
        wanted, held = rating_range(text), self.pricer.positions
        unrated = (held.rating == "") & self.has_credit
        if wanted == (UNRATED,):
            return unrated, np.zeros(len(held), dtype=bool)
        inside = np.isin(held.rating, wanted)
        for grade, ratings in (("IG", INVESTMENT_GRADE), ("HY", HIGH_YIELD)):
            if set(ratings) <= set(wanted):
                inside |= unrated & (held.grade == grade)
        return inside, unrated & ~np.isin(held.credit_class, ("government", "agency", "mortgage"))

    def maturing(self, span: TenorRange) -> Mask:
        """The positions whose maturity, or else expiry, lies in a range of tenors from the market's date."""
        held, today = self.pricer.positions, pd.Timestamp(self.measures.market.as_of)
        last = self._last_day

        def day_of(tenor: Tenor) -> int:
            return to_day((today + pd.DateOffset(months=tenor.months, days=tenor.days)).date())

        # A 5-year swap that starts at spot is a 5-year swap from the day on which it is dealt.
        wait = np.where(held.start == NO_DAY, 0, held.start - self.pricer.snapshot.day)
        life = last - np.where((wait > 0) & (wait <= _SPOT_DAYS), wait, 0)
        return (last != NO_DAY) & span.contains(life, day_of)

    @property
    def maturity(self) -> pd.Series:
        """Each position's maturity, or else its expiry. Shares and cash have none."""
        return pd.Series(to_datetimes(self._last_day), self.pricer.ids)

    @property
    def _last_day(self) -> Ints:
        held = self.pricer.positions
        return np.where(held.maturity == NO_DAY, held.expiry, held.maturity)

    def base(self) -> tuple[float, str]:
        """What a limit in percent is a share of, and its name: net assets, or else the book's value."""
        if self.pricer.book.net_assets is not None:
            return net_assets(self.pricer), "net assets"
        value = float(self.pricer.values.sum())
        if value <= 1e-9 * np.abs(self.pricer.values).sum():
            raise InputError(
                f"The book is worth {value:z,.0f}, so it has no shares. Set the limit as an amount."
            )
        return value, "the book's value"

    def amounts(self, measure: str, ids: pd.Index) -> pd.Series:
        """What each of some positions adds to a measure that is a sum, in the reporting currency."""
        if measure in ("dts", "loss_on_default"):
            return self._credit[measure].reindex(ids).fillna(0.0)
        if measure == "value":
            return pd.Series(self.pricer.values, self.pricer.ids).loc[ids]
        if measure != "notional":
            return self.measures.exposure.positions.loc[ids, measure]
        notional = self.notional.loc[ids]
        if notional.isna().any():
            raise InputError(
                f"The notional of {listing(ids[notional.isna()], 4)} is not known. Limit value or DV01, or "
                "leave them out with where."
            )
        return notional

    @cached_property
    def _credit(self) -> pd.DataFrame:
        return credit_risk(self.measures.book, self.measures.market).positions

    @cached_property
    def notional(self) -> pd.Series:
        """Face amounts at today's FX rates. Shares and proxies without one count at their value."""
        held, values = self.pricer.positions, self.pricer.values
        rate = pd.Series(held.fx).map(self.pricer.snapshot.levels).fillna(1.0).to_numpy(float)
        face = held.size * np.where(held.has_quantity, held.contract_face, 1.0) * rate
        at_value = np.isnan(face) & np.isin(held.type, ("equity", "proxy"))
        face = np.where(at_value, values, face)
        return pd.Series(np.where(held.matured | held.is_cash, 0.0, face), self.pricer.ids)

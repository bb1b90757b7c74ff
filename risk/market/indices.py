"""Interest-rate indices: the rates that floating coupons pay, their conventions and their names."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from risk.core.bundled import profile
from risk.dates.calendars import calendar
from risk.dates.daycounts import ACT_360, DAY_COUNTS
from risk.dates.swaps import SwapConvention
from risk.market.price_indices import find_price_index

_TENOR = re.compile(r"(?<!\d)(\d{1,3})[\s_-]*(M(?:O|OS|THS?|ONTHS?)?|Y(?:R|EAR)?|D)(?![A-Z])")


@dataclass(frozen=True)
class Index:
    """An overnight or a term rate, and the standard swap against it.

    The conventions are data, in `data/profiles/indices.toml`.

    Attributes
    ----------
    name : str
        Such as "SOFR" or "EURIBOR 6M".
    currency : str
        A three-letter code.
    months : int
        The tenor of a term index, which is also the length of its swap's floating periods. 0 if overnight.
    day_count, fixed_day_count : int
        Of the index's interest and of its swap's fixed leg, as places in `daycounts.DAY_COUNTS`.
    calendar : str
        The name of the calendar of its fixings and its swaps.
    fixing_lag : int
        Business days from a fixing, or from a swap's trade, to the start of interest.
    month_end : bool
        Whether a swap that starts on the last business day of a month rolls on month ends.
    pay_lag : int
        Business days from the end of a swap's period to its payment.
    fixed_frequency : int
        Payments a year of its swap's fixed leg.
    """

    name: str
    currency: str
    months: int
    day_count: int
    fixed_day_count: int
    calendar: str
    fixing_lag: int
    month_end: bool
    pay_lag: int = 0
    fixed_frequency: int = 1

    @property
    def is_term(self) -> bool:
        """Whether a period's rate is fixed before it starts, and not compounded day by day."""
        return self.months > 0

    @property
    def is_secondary(self) -> bool:
        """Whether it is not its currency's main overnight rate, at which swaps are discounted."""
        return self != overnight_index(self.currency)

    @property
    def days_a_year(self) -> int:
        """The basis of the rate."""
        return 360 if self.day_count == ACT_360 else 365

    @property
    def frequency(self) -> int:
        """Payments a year of its swap's floating leg."""
        return 12 // self.months if self.is_term else self.fixed_frequency

    def swap_convention(self, calendar_name: str | None = None) -> SwapConvention:
        """The rules that give a swap's dates.

        Parameters
        ----------
        calendar_name : str, optional
            A calendar to use in place of the index's own.

        Returns
        -------
        SwapConvention
            Its `day_count` is the index's.
        """
        days = calendar(calendar_name or self.calendar)
        return SwapConvention(days, self.day_count, self.fixing_lag, self.pay_lag, self.month_end)


def _index(name: str, currency: str, months: int, fields: dict[str, Any]) -> Index:
    return Index(
        f"{name} {months}M" if months else name,
        currency,
        months,
        DAY_COUNTS.index(fields["day_count"]),
        DAY_COUNTS.index(fields.get("fixed_day_count", fields["day_count"])),
        fields.get("calendar", currency),
        fields["fixing_lag"],
        fields["month_end"],
        fields.get("pay_lag", 0),
        fields.get("fixed_frequency", 1),
    )


@cache
def indices() -> dict[Index, str]:
    """Every known index, with the pattern of its spellings."""
    return {
        _index(name, fields["currency"], months, fields): fields["spellings"]
        for name, fields in profile("indices")["indices"].items()
        for months in fields.get("months", [0])
    }


@cache
def overnight_index(currency: str) -> Index:
    """A currency's overnight index. One that is not known gets ACT/365F and two days to the start."""
    known = [index for index in indices() if index.currency == currency and not index.is_term]
    return known[0] if known else _index(f"{currency} OIS", currency, 0, profile("indices")["other"])


@lru_cache(maxsize=4096)
def find_index(text: str) -> Index | None:
    """The index that a cell, a heading or a curve's name stands for.

    Parameters
    ----------
    text : str
        In any usual spelling. A term index needs its tenor.

    Returns
    -------
    Index or None
        None unless the whole text names one known index.

    Examples
    --------
    >>> [find_index(text).name for text in ("EUR-EURIBOR-6M", "EUR003M Index", "12M Term SOFR", "€STR")]
    ['EURIBOR 6M', 'EURIBOR 3M', 'TERM SOFR 12M', 'ESTR']
    >>> find_index("EURIBOR"), find_index("SOFR 3M"), find_index("USCPI")
    (None, None, None)
    """
    # Put a space between a tenor and a name that follows it, as in 6MEURIBOR.
    text = re.sub(r"(?<=\dM)(?=[ET][A-Z]{3})", " ", text.upper())
    tenors = {int(count) * {"M": 1, "Y": 12}.get(unit[0], 1 / 30) for count, unit in _TENOR.findall(text)}
    words = re.findall(r"[\w€]+", _TENOR.sub(" ", text).replace("_", " "))
    words = [word for word in words if word not in profile("indices")["filler"]]
    for index, spellings in indices().items():
        right_tenor = tenors == {index.months} if index.is_term else tenors <= {1 / 30}
        if right_tenor and re.fullmatch(
            f"({index.currency})?({spellings})({index.currency})?", "".join(words)
        ):
            return index
    return None


def currency_in(name: str) -> str:
    """The currency that a name such as "UST", "SONIA" or "EUR govt" implies, or "" if it implies none."""
    if index := find_index(name) or find_price_index(name):
        return index.currency
    words = set(re.split(r"[\s_/-]+", name.upper()))
    for currency, marks in profile("indices")["curve_names"].items():
        if words & {currency, *marks}:
            return currency
    return ""

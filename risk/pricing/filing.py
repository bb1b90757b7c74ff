"""What a fund's regulatory filing says of the fund as a whole."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

import pandas as pd

TENORS = ("3M", "1Y", "5Y", "10Y", "30Y")
"""The buckets in which Form N-PORT reports sensitivities."""

HELD_ON = "held_on"
"""The column that marks a row as a filing's, and gives that filing's date."""
OTHER_ASSETS = "Other assets less liabilities"
"""The name of the row of cash that makes a filing's book add up to its net assets."""

Rows = tuple[tuple[str, tuple[float, ...]], ...]


@dataclass(frozen=True)
class Filing:
    """The fund, the dates and the published risk figures of a filing. `Book.filing` holds it.

    Attributes
    ----------
    name : str
        The fund's name.
    as_of : date
        The date of its holdings and of its figures.
    signed : date or None
        When it was signed for filing.
    series : str
        The SEC's id of the fund.
    currency : str
        Of its net assets, its market values and its published figures.
    rate_risk, spread_risk : tuple
        The rows of `dv01` and `cs01`.
    rows : int
        How many positions it was read as, including any that were left out. A book with another number of
        rows is not the whole fund.
    """

    name: str
    as_of: date
    signed: date | None = None
    series: str = ""
    currency: str = "USD"
    rate_risk: Rows = ()
    spread_risk: Rows = ()
    rows: int = 0

    @property
    def dv01(self) -> pd.DataFrame:
        """Currency x tenor, in `currency` per bp, as filed. Filers differ in the sign of a long bond."""
        return _table(self.rate_risk, "currency")

    @property
    def cs01(self) -> pd.DataFrame:
        """Grade ("investment grade", "high yield") x tenor, in `currency` per bp, as filed."""
        return _table(self.spread_risk, "grade")

    def scaled(self, factor: float) -> "Filing":
        """Scale the published figures with the book.

        Parameters
        ----------
        factor : float
            What its positions are multiplied by.

        Returns
        -------
        Filing
            Of the scaled book.
        """
        rate_risk, spread_risk = (
            tuple((name, tuple(factor * figure for figure in figures)) for name, figures in rows)
            for rows in (self.rate_risk, self.spread_risk)
        )
        return replace(self, rate_risk=rate_risk, spread_risk=spread_risk)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, which `Book` takes as its `filing`."""
        return asdict(self) | {"as_of": str(self.as_of), "signed": self.signed and str(self.signed)}


def as_filing(given: "Filing | Mapping[str, Any] | None") -> Filing | None:
    """Accept a `Filing`, the result of its `to_dict`, or None."""
    if given is None or isinstance(given, Filing):
        return given
    dates = {name: given[name] and date.fromisoformat(given[name]) for name in ("as_of", "signed")}
    rows = {
        name: tuple((label, tuple(figures)) for label, figures in given[name])
        for name in ("rate_risk", "spread_risk")
    }
    return Filing(**{**given, **dates, **rows})


def _table(rows: Rows, name: str) -> pd.DataFrame:
    index = pd.Index([label for label, _ in rows], dtype="str", name=name)
    return pd.DataFrame([figures for _, figures in rows], index, pd.Index(TENORS, name="tenor"), dtype=float)

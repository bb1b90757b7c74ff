"""Where a result's figures come from, and what they leave out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from risk.core.errors import check_choice
from risk.core.units import LABELS, UNITS


@dataclass(frozen=True)
class Coverage:
    """How much of a book is priced exactly, by proxy and not at all, as gross values in one `currency`.

    `left_out` counts the positions that are not priced. Debt among them that has no value counts in
    `not_priced` at its face amount. `unvalued` counts those whose size in this currency is unknown, which add
    nothing. `calls_unknown` is the part of `exact` that is in bonds, mostly corporates and municipals, that
    may be callable but are run to maturity because the book does not show their calls.
    """

    currency: str
    exact: float
    proxy: float = 0.0
    not_priced: float = 0.0
    left_out: int = 0
    unvalued: int = 0
    calls_unknown: float = 0.0

    @property
    def is_whole(self) -> bool:
        """Whether everything is priced exactly."""
        return not (self.proxy or self.left_out)

    @property
    def shares(self) -> dict[str, float]:
        """The three amounts as fractions of their sum."""
        amounts = {"exact": self.exact, "proxy": self.proxy, "not_priced": self.not_priced}
        total = sum(amounts.values())
        return {name: amount / total if total else float(name == "exact") for name, amount in amounts.items()}

    def __str__(self) -> str:
        if not self.calls_unknown:
            return self._amounts()
        return (
            f"{self._amounts()} Calls unknown: {self.currency} {self.calls_unknown:,.0f} of bonds that may "
            "be callable run to maturity, since the book gives no call date or duration for them."
        )

    def _amounts(self) -> str:
        if self.is_whole:
            return f"Priced exactly: every position, with a gross value of {self.currency} {self.exact:,.0f}."
        exact, proxy, not_priced = (
            f"{self.currency} {getattr(self, name):,.0f} ({share:.1%})" for name, share in self.shares.items()
        )
        rest = f" in {self.left_out:,} position{'s' if self.left_out > 1 else ''}" if self.left_out else ""
        if self.unvalued:
            rest += f", {self.unvalued:,} of unknown value"
        return f"Priced exactly: {exact} of gross value. By proxy: {proxy}. Not priced: {not_priced}{rest}."

    def to_dict(self) -> dict[str, Any]:
        """The amounts and their shares as JSON values."""
        return {**vars(self), "shares": self.shares}


@dataclass(frozen=True)
class Provenance:
    """The date, currency and data source of a result.

    `left_out` describes positions that are not in the figures, and `notes` are the assumptions that were
    made. A result about a book also has its `coverage`.

    `benchmark` names the benchmark's source if the result is relative to one. `net_assets` is the book's, in
    the reporting currency. It is set for a relative result, and for one whose `units` are "percent" or "bp".
    In those units `currency` holds a label such as "bp of net assets".
    """

    as_of: date | None = None
    currency: str | None = None
    source: str = ""
    simulated: bool = False
    left_out: str = ""
    notes: tuple[str, ...] = ()
    coverage: Coverage | None = None
    benchmark: str = ""
    units: str = "money"
    net_assets: float | None = None

    @property
    def scale(self) -> float:
        """What one unit of the reporting currency amounts to in `units`."""
        whole = UNITS[self.units]
        return whole / self.net_assets if whole and self.net_assets else 1.0

    def in_units(self, units: str) -> "Provenance":
        """A copy for amounts in other `units`. This one must be in money, and have its `net_assets`."""
        units = check_choice("units", units, tuple(UNITS))
        return replace(self, currency=LABELS.get(units, self.currency), units=units)

    def noting(self, notes: Iterable[str]) -> "Provenance":
        """A copy with further notes, without repeats."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def lines(self) -> list[str]:
        """Plain text to print under a result."""
        parts = [f"As of {self.as_of}" if self.as_of else "", self.currency, self.source]
        head = " | ".join(filter(None, ["SIMULATED DATA" if self.simulated else "", *parts]))
        left_out = self.left_out and f"Left out: {self.left_out}"
        return list(filter(None, [head, left_out, str(self.coverage or ""), *self.notes]))

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        fields = {**vars(self), "as_of": self.as_of and self.as_of.isoformat(), "notes": list(self.notes)}
        if self.net_assets is None:
            del fields["benchmark"], fields["units"], fields["net_assets"]
        return fields | {"coverage": self.coverage and self.coverage.to_dict()}

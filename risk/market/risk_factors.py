"""Risk factors: the quantities that scenarios move, their kinds, and their labels.

A label such as `SOFR:10Y` or `equity:AAPL` is a factor's text form. This module alone reads and writes it.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from risk.core.errors import InputError, listing
from risk.market.tenors import find_tenor


@dataclass(frozen=True)
class Kind:
    """A kind of risk factor.

    Attributes
    ----------
    name : str
        How scenarios and labels write it.
    title : str
        How a screen or a report writes it.
    unit : str
        Of its moves: "bp" or "%".
    relative : bool
        Whether a move is a share of the level, as a price's is, and not a difference.
    per_level : float
        Units of move in a difference of 1, or for a relative kind in a doubling.
    table : str
        The argument of `Market` that holds its histories, or "" if it has none of its own.
    plural : str
        How a scenario's name writes all of the kind.
    synonyms : tuple of str
        What else a scenario may call all of the kind.
    shocks : tuple of int
        Its standard stress sizes, in `unit`.
    flight_to_quality : int
        Its move in that scenario, in `unit`.
    """

    name: str
    title: str
    unit: str
    relative: bool
    per_level: float
    table: str
    plural: str
    synonyms: tuple[str, ...]
    shocks: tuple[int, ...]
    flight_to_quality: int

    @property
    def words(self) -> tuple[str, ...]:
        """Every word by which a scenario may name the whole kind, in lower case."""
        return tuple(dict.fromkeys([self.name, self.plural.lower(), *self.synonyms]))


# Name, title, unit, whether relative, units per level, table; then the words and sizes of its scenarios.
RATES = Kind("rates", "rates", "bp", False, 100, "curves", "Rates", (), (100, -100), -100)
EQUITY = Kind("equity", "share price", "%", True, 100, "prices", "Equities", ("stocks",), (-20, 20), -30)
FX = Kind("fx", "exchange rate", "%", True, 100, "fx", "Foreign currencies", (), (-10, 10), -10)
SPREAD = Kind("spread", "credit spread", "bp", False, 1, "spreads", "Spreads", (), (100, -50), 150)
VOL = Kind("vol", "rate volatility", "bp", False, 1, "vols", "Volatility", ("vols",), (30, -30), 30)
DISPERSION = Kind("dispersion", "spread dispersion", "%", False, 1, "", "Dispersion", (), (), 0)
"""A credit class's move in percent of its level. A position loads on it by its distance from that level."""
ISSUER = Kind("issuer", "issuer risk", "%", False, 1, "", "Issuers", (), (), 0)
"""Issuers' own moves, in percent of their spreads."""
BASIS = Kind("basis", "basis", "bp", False, 1, "", "Bases", (), (), 0)
"""The gap between two curves of which the market has only one: a swap spread, or a term index's basis."""
KINDS = {kind.name: kind for kind in (RATES, EQUITY, FX, SPREAD, DISPERSION, ISSUER, BASIS, VOL)}
"""Every kind by its name, in the order in which a book's factors are listed."""
SERIES_KINDS = {name: kind for name, kind in KINDS.items() if kind != RATES}
"""The kinds whose labels start with their own name. A rate's starts with that of its curve."""
FIXING = Kind("fixing", "fixing", "bp", False, 100, "fixings", "Fixings", (), (), 0)
"""Past values of rate indices. No scenario moves them, but they are screened and named like factors."""
CAPLET = "cap"
"""What stands for the tenor in the label of a caplet's volatility, as in `vol:USD:2Y:cap`."""
_NODE = re.compile(rf"([A-Z]{{3}}):([\d.]+[DWMY](?:\d+M)?):([\d.]+[DWMY](?:\d+M)?|{CAPLET})", re.IGNORECASE)


@dataclass(frozen=True)
class RiskFactor:
    """One quantity that a scenario moves.

    Attributes
    ----------
    kind : Kind
        What it is, and so how it moves.
    name : str
        Its curve, ticker, currency or series. It is empty for the only curve of a market.
    coordinates : tuple of str
        Where it lies: the tenor of a rate, or the expiry and tenor of a volatility on a surface.

    Examples
    --------
    >>> RiskFactor.parse("SOFR:10Y") == RiskFactor(RATES, "SOFR", ("10Y",))
    True
    >>> RiskFactor(VOL, "USD").label, RiskFactor(VOL, "USD").title
    ('vol:USD', 'USD rate volatility')
    """

    kind: Kind
    name: str
    coordinates: tuple[str, ...] = ()

    @staticmethod
    @lru_cache(maxsize=2**16)
    def parse(label: str) -> "RiskFactor":
        """Read a label.

        Parameters
        ----------
        label : str
            Such as "10Y", "SOFR:10Y" or "equity:AAPL".

        Returns
        -------
        RiskFactor
            The factor, with its name and tenor spelt as in the label.

        Raises
        ------
        InputError
            If it starts with no known kind and ends in no tenor.
        """
        prefix, colon, rest = label.partition(":")
        if prefix.lower() == VOL.name and (node := _NODE.fullmatch(rest)):
            return RiskFactor(VOL, node[1], (node[2], node[3]))
        if colon and prefix.lower() in SERIES_KINDS:
            return RiskFactor(SERIES_KINDS[prefix.lower()], rest)
        curve, _, tenor = label.rpartition(":")
        if not find_tenor(tenor.replace(" ", "")):
            raise InputError(
                f"{label!r} is not a risk factor. Write a tenor such as 10Y or SOFR:10Y, or a name after its "
                f"kind and a colon: {listing(SERIES_KINDS)}."
            )
        return RiskFactor(RATES, curve, (tenor,))

    @staticmethod
    def find(label: object) -> "RiskFactor | None":
        """Read what may or may not be a label.

        Parameters
        ----------
        label : object
            Such as a column's name.

        Returns
        -------
        RiskFactor or None
            As from `parse`, or None for a bare ticker or any other text.
        """
        try:
            return RiskFactor.parse(str(label))
        except InputError:
            return None

    @staticmethod
    def of_column(group: str, column: str, several_curves: bool = True) -> "RiskFactor":
        """The factor whose history is a column of one of a market's tables.

        Parameters
        ----------
        group : str
            The table: a curve's name, or a kind's.
        column : str
            A tenor, ticker, currency or series.
        several_curves : bool
            Whether the market has several curves. A rate of the only one goes by its tenor alone.

        Returns
        -------
        RiskFactor
            A rate, unless `group` is a kind's name.
        """
        if (kind := kind_of_group(group)) != RATES:
            return RiskFactor(kind, column)
        return RiskFactor(RATES, group if several_curves else "", (column,))

    @cached_property
    def label(self) -> str:
        """The text form, which `parse` reads back."""
        prefix = () if self.kind == RATES else (self.kind.name,)
        return ":".join(filter(None, (*prefix, self.name, *self.coordinates)))

    @property
    def title(self) -> str:
        """The factor in a reader's words, such as "USD rate volatility"."""
        words = (self.name, " x ".join(self.coordinates), "rate" if self.kind == RATES else self.kind.title)
        return " ".join(filter(None, words))

    @property
    def group(self) -> str:
        """The name of the table that holds its history: its curve's, or else its kind's."""
        return self.name if self.kind == RATES else self.kind.name

    def __str__(self) -> str:
        return self.label


def kind_of_group(group: str) -> Kind:
    """The kind of the factors in one of a market's tables, given `RiskFactor.group`."""
    return FIXING if group == FIXING.name else SERIES_KINDS.get(group, RATES)


def column_in(group: str, label: str) -> str:
    """A label that a user typed, without the name of this table before it. Case does not matter."""
    prefix, _, rest = label.partition(":")
    return rest if rest and prefix.lower() == group.lower() else label

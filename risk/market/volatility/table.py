"""Checks a market's table of volatilities, and splits it into single series and the quotes of surfaces."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.dates.days import to_day, to_days
from risk.market.curve import Curve
from risk.market.history import CurveHistory
from risk.market.moves.spacing import PERIODS_PER_YEAR, spacing_of
from risk.market.series import checked
from risk.market.volatility.history import QuoteHistory
from risk.market.volatility.quotes import ATM, OFFSET, STRIKE, Quote, find_quote
from risk.market.volatility.sabr import PARAMETERS

# A surface is held as a full grid, which can be far larger than the list of its quotes.
NODES = SizeLimit(10_000, "expiries times tenors", "Quote the surface on fewer expiries or tenors.")
NODE_VALUES = SizeLimit(20_000_000, "nodes times strikes or dates", "Keep fewer strikes, or fewer dates.")

# The open interval in which each value must lie. Volatilities are in bp, or for Black's model in percent.
_RANGES = {"alpha": (0, 10), "beta": (-1e-9, 1 + 1e-9), "rho": (-1, 1), "nu": (-1e-9, 20)}
_VOLATILITY_RANGE = (0, 3000)
_LEAST_USUAL = 3
NO_DATE = pd.Timestamp("1700-01-01")
"""Stands for NaT while tables are checked and joined."""


@dataclass(frozen=True, eq=False)
class VolatilityTable:
    """A market's volatilities: the `whole` table as given, its single `series`, and its surfaces' `quotes`.

    `quotes` is keyed by currency and by whether they are caps'. Quotes that came without a date are in the
    row `NO_DATE` of `whole`.
    """

    whole: pd.DataFrame | None = None
    series: pd.DataFrame | None = None
    quotes: Mapping[tuple[str, bool], QuoteHistory] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: object, currencies: list[str]) -> "VolatilityTable":
        """Check a table. Quotes that name no currency are in the first of the market's `currencies`."""
        if given is None:
            return cls()
        given = given.to_frame() if isinstance(given, pd.Series) else given
        if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.DatetimeIndex):
            raise InputError("Market: vols is not a table indexed by date. Load it with risk.read_vols.")
        if isinstance(given, pd.DataFrame):
            given = given.set_axis(given.index.tz_localize(None).fillna(NO_DATE))
        whole = checked(given, "vols")
        found = {name: quote for name in whole if (quote := find_quote(name))}
        singles = whole.drop(columns=list(found))
        if found:
            singles = singles.dropna(how="all")
        if NO_DATE in singles.index:
            raise InputError(
                f"Market: vols has a value of {listing(singles, 4)} without a date. Give it one."
            )
        series = checked(singles, "vols", positive=True) if singles.size else None
        notes = []
        if len(set(currencies)) > 1 and not all(quote.currency for quote in found.values()):
            notes.append(f"Volatility quotes that state no currency are taken to be in {currencies[0]}.")
        named = [quote._replace(currency=quote.currency or currencies[0]) for quote in found.values()]
        quotes = _histories(whole[list(found)], named) if found else {}
        return cls(whole, series, quotes, tuple(notes))

    @property
    def fits_sabr(self) -> bool:
        """Whether the table was read with SABR as its smile."""
        return self.whole is not None and self.whole.attrs.get("smile") == "sabr"

    @property
    def has_undated(self) -> bool:
        """Whether some quotes came without a date."""
        return self.whole is not None and self.whole.index[0] == NO_DATE

    def dated(self, day: pd.Timestamp) -> pd.DataFrame | None:
        """The whole table, with `day` as the date of quotes that came without one."""
        if self.whole is None or not self.has_undated:
            return self.whole
        table = self.whole.iloc[1:].combine_first(self.whole.iloc[:1].set_axis([day]))[self.whole.columns]
        table.attrs = self.whole.attrs
        return table.rename_axis("date")

    def drivers(self, curves: Mapping[str, CurveHistory], spacing: str) -> pd.DataFrame | None:
        """The histories of risk factors: the series, and the nodes of surfaces that have enough dates.

        `curves` has the one that stands for each currency, and `spacing` is that of the market's dates.
        """
        tables = [] if self.series is None else [self.series]
        for history in self.quotes.values():
            if history.has_moves and (own := curves.get(history.currency)):
                levels = history.levels(_last_curve(own, history.currency), own.yields)
                if len(levels) and PERIODS_PER_YEAR[spacing_of(levels.index)] >= PERIODS_PER_YEAR[spacing]:
                    tables.append(levels)
        return pd.concat(tables, axis=1, sort=True) if tables else None


def levels_in(table: pd.DataFrame) -> pd.DataFrame:
    """The part of a table of volatilities that can be screened as a history: not smiles, nor undated rows."""
    kept = [(quote := find_quote(str(name))) is None or quote.point == ATM for name in table.columns]
    return table.loc[table.index.notna(), kept]


def _last_curve(history: CurveHistory, currency: str) -> Curve:
    last = history.yields.loc[history.yields.iloc[-30:].count(axis=1).iloc[::-1].idxmax()].dropna()
    terms = history.quote, history.kind, history.coupons_per_year, currency
    return Curve(
        currency,
        to_day(last.name),
        tuple(last.index),
        last.to_numpy(),
        *terms,
        extrapolation=history.extrapolation,
    )


def _histories(table: pd.DataFrame, found: list[Quote]) -> dict[tuple[str, bool], QuoteHistory]:
    if twice := [quote.label for quote, count in Counter(found).items() if count > 1]:
        raise InputError(f"Market: vols quotes {listing(twice, 4)} in two columns. Give each once.")
    quotes, values, undated = pd.DataFrame(found), table.to_numpy(), table.index == NO_DATE
    low, high = np.array([_RANGES.get(quote.point, _VOLATILITY_RANGE) for quote in found]).T
    if (bad := np.argwhere((values <= low) | (values >= high))).size:
        row, column = bad[0]
        when = "" if undated[row] else f" on {table.index[row]:%Y-%m-%d}"
        raise InputError(
            f"Market: vols has {values[row, column]:g} for {table.columns[column]}{when}, which should lie "
            f"between {abs(low[column]) if low[column] > -1 else -1:.0f} and {high[column]:,.0f}. "
            "Correct it, or leave it blank."
        )
    is_parameter = quotes["point"].isin(PARAMETERS).to_numpy()
    decimals = values / np.select([is_parameter, quotes["is_black"]], [1, 100], 1e4)
    histories = {}
    for (currency, is_cap), group in quotes[~np.isnan(values).all(axis=0)].groupby(["currency", "is_cap"]):
        _check_points(currency, group)
        _check_size(currency, group, len(table))
        vols = values[:, group.index[~is_parameter[group.index]]]
        if vols.size and np.nanmedian(vols) < _LEAST_USUAL:
            raise InputError(
                f"Market: the {currency} volatilities are about {np.nanmedian(vols):g}, but are taken in "
                "bp, or in percent for Black's model. Load them with risk.read_vols, which converts them."
            )
        wings, centre = (values[:, group.index[group["point"] == point]] for point in (OFFSET, ATM))
        if (
            wings.size
            and centre.size
            and not group["is_black"].any()
            and np.nanmedian(wings) < np.nanmedian(centre) / 2
        ):
            raise InputError(
                f"Market: the {currency} smile is under half the volatility at the money, like spreads over "
                "it. Give whole volatilities, or put the spreads in one table with the quotes at the money."
            )
        own = decimals[:, group.index]
        rows = ~np.isnan(own).all(axis=1)
        dated, loose = rows & ~undated, next(iter(own[rows & undated]), None)
        histories[currency, bool(is_cap)] = QuoteHistory(
            currency, group.reset_index(drop=True), to_days(table.index[dated]), own[dated], loose
        )
    return histories


def _check_size(currency: str, quotes: pd.DataFrame, dates: int) -> None:
    place = f"Market: the {currency} volatilities"
    nodes = quotes["expiry"].nunique() * quotes["tenor"].nunique()
    NODES.check(nodes, place)
    NODE_VALUES.check(nodes * max(quotes["strike"].nunique(), dates), place)


def _check_points(currency: str, quotes: pd.DataFrame) -> None:
    points = set(quotes["point"])
    if quotes["is_cap"].iloc[0] and not points <= {ATM, STRIKE}:
        raise InputError(f"Market: give the {currency} caps at the money, or by their strikes in percent.")
    if {OFFSET, STRIKE} <= points:
        raise InputError(
            f"Market: the {currency} smile is quoted both by strike and by distance from the forward rate. "
            "Keep one of the two."
        )
    if points & set(PARAMETERS) and (lacking := [name for name in PARAMETERS if name not in points]):
        raise InputError(f"Market: the {currency} SABR parameters lack {listing(lacking)}. Give all four.")

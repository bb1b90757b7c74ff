"""One curve history, or several on their common dates, as the table that factors are fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, choose, listing, unknown
from risk.core.provenance import Provenance
from risk.factors.shapes import SHAPES
from risk.factors.windows import OTHER_CURVE
from risk.market.history import CurveHistory, to_timestamp
from risk.market.market import Market
from risk.market.snapshot import curve_label
from risk.market.spacing import follows, spacing_of
from risk.market.tenors import parse_tenor, tenor_years

Curves: TypeAlias = CurveHistory | Mapping[str, CurveHistory] | Market
Day: TypeAlias = date | str | None


@dataclass(frozen=True, eq=False)
class Panel:
    """Yields in percent, date x tenor, with each column's maturity in years and the number of its curve."""

    yields: pd.DataFrame
    years: Floats
    curves: Ints
    provenance: Provenance

    @property
    def places(self) -> Floats:
        """Where each column lies, for finding its neighbours."""
        return np.log(self.years) + OTHER_CURVE * self.curves

    @property
    def spacing(self) -> str:
        """How far apart the dates are."""
        return spacing_of(self.yields.index)

    @property
    def names(self) -> list[str]:
        """The factors that may be found."""
        return [*SHAPES, *(f"relative {shape}" for shape in SHAPES if np.ptp(self.curves))]

    def select(self, columns: Mask) -> "Panel":
        """The same with some of its columns."""
        return Panel(self.yields.loc[:, columns], self.years[columns], self.curves[columns], self.provenance)

    def table(self, on: str) -> pd.DataFrame:
        """One-period changes or levels, in bp. A change is NaN unless both of its quotes are there."""
        if choose("value of on", on, ("changes", "levels")) == "levels":
            return self.yields * 100
        moves = np.diff(self.yields.to_numpy(), axis=0) * 100
        moves[~follows(self.yields.index)] = np.nan
        return pd.DataFrame(moves, self.yields.index[1:], self.yields.columns, copy=False)


def curve_panel(
    curves: Curves, start: Day = None, end: Day = None, tenors: Sequence[str] | None = None
) -> Panel:
    """The panel from `start` to `end`. A market is cut at its `as_of`."""
    if isinstance(curves, Market):
        end = curves.as_of if end is None else min(curves.as_of, to_timestamp(end, "end").date())
        curves = curves.curves
    named = {"": curves} if isinstance(curves, CurveHistory) else curves
    if (
        not isinstance(named, Mapping)
        or not named
        or not all(isinstance(c, CurveHistory) for c in named.values())
    ):
        raise InputError(
            f"curves is a {type(curves).__name__}. Give a curve history from risk.read_curves (which also "
            "takes a DataFrame), a dict of them, or a market."
        )
    histories = [history.between(start, end) for history in named.values()]
    tables = [history.yields for history in histories]
    if tenors is not None:
        tables = _only(tables, tenors)
    yields = pd.concat(tables, axis=1, join="inner")
    quoted = [table.notna().any(axis=1).reindex(yields.index) for table in tables]
    yields = yields[np.logical_and.reduce(quoted)]
    if yields.empty:
        raise InputError(f"Curves {listing(named)} have no date in common. Give histories that overlap.")
    labels = [
        curve_label(name, t, len(tables) > 1)
        for name, table in zip(named, tables, strict=True)
        for t in table
    ]
    currencies = {history.currency for history in histories}
    provenance = Provenance(
        yields.index[-1].date(),
        currencies.pop() if len(currencies) == 1 else None,
        listing(dict.fromkeys(history.source for history in histories)),
        any(history.simulated for history in histories),
    )
    if len(tables) > 1:
        provenance = replace(provenance, notes=(f"On the {len(yields):,} dates that every curve has.",))
    return Panel(
        yields.set_axis(pd.Index(labels, name="tenor"), axis=1),
        np.array(tenor_years(yields.columns)),
        np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables]),
        provenance,
    )


def _only(tables: list[pd.DataFrame], tenors: Sequence[str]) -> list[pd.DataFrame]:
    if not pd.api.types.is_list_like(tenors) or not len(tenors):
        raise InputError(f'tenors is {tenors!r}. Give a list such as ["2Y", "5Y", "10Y"].')
    wanted = [str(parse_tenor(tenor)) for tenor in tenors]
    quoted = dict.fromkeys(tenor for table in tables for tenor in table)
    for tenor in wanted:
        if tenor not in quoted:
            raise unknown("tenor in these dates", tenor, quoted)
    return [table.loc[:, table.columns.isin(wanted)] for table in tables]

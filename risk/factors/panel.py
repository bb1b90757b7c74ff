"""One curve history, or several on one calendar, as the table that factors are fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, listing, unknown
from risk.core.provenance import Provenance
from risk.dates.days import to_timestamp
from risk.factors.covariance.gaps import OTHER_CURVE
from risk.factors.shapes import SHAPES
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.market.moves.arithmetic import one_period
from risk.market.moves.joint import carried_yields
from risk.market.moves.spacing import spacing_of, step_lengths
from risk.market.quality.questions import DoubtfulQuotes
from risk.market.quality.screen import ScreenResult
from risk.market.risk_factors import RATES, RiskFactor
from risk.market.tenors import parse_tenor, tenor_years

Curves: TypeAlias = CurveHistory | Mapping[str, CurveHistory] | Market
Day: TypeAlias = date | str | None


@dataclass(frozen=True, eq=False)
class CurvePanel:
    """Yields in percent, date x tenor, with each column's maturity in years and the number of its curve.

    `yields` has the screened quotes. `levels` also fills short gaps, with the last quote moved as its
    neighbouring tenors moved.
    """

    yields: pd.DataFrame
    levels: pd.DataFrame
    years: Floats
    curves: Ints
    provenance: Provenance

    @property
    def places(self) -> Floats:
        """Each column's log maturity, offset by curve, so that its nearest columns are on its own curve."""
        return np.log(self.years) + OTHER_CURVE * self.curves

    @property
    def spacing(self) -> str:
        """How far apart the dates are."""
        return spacing_of(self.yields.index)

    @property
    def names(self) -> list[str]:
        """The factors that may be found."""
        return [*SHAPES, *(f"relative {shape}" for shape in SHAPES if np.ptp(self.curves))]

    def select(self, columns: Mask) -> "CurvePanel":
        """The same with some of its columns."""
        yields, levels = self.yields.loc[:, columns], self.levels.loc[:, columns]
        return CurvePanel(yields, levels, self.years[columns], self.curves[columns], self.provenance)

    def rows(self, chosen: slice) -> "CurvePanel":
        """The same on some of its dates."""
        return replace(self, yields=self.yields.iloc[chosen], levels=self.levels.iloc[chosen])

    def table(self, on: str) -> pd.DataFrame:
        """One-period changes or levels, in bp. A change is NaN unless both of its quotes are there."""
        if on == "levels":
            return self.yields * 100
        yields, lengths = self.yields.to_numpy(), step_lengths(self.yields.index)
        moves = np.hstack(
            [one_period(yields[:, self.curves == n], lengths, RATES) for n in np.unique(self.curves)]
        )
        return pd.DataFrame(moves, self.yields.index[1:], self.yields.columns, copy=False)


def curve_panel(
    curves: Curves, start: Day = None, end: Day = None, tenors: Sequence[str] | None = None
) -> CurvePanel:
    """The panel from `start` to `end`. A market is cut at its `as_of`."""
    if isinstance(curves, Market):
        end = curves.as_of if end is None else min(curves.as_of, to_timestamp(end, "end").date())
        curves = curves.curves
    named = curves if isinstance(curves, Mapping) else {"": curves}
    if not named or not all(isinstance(history, CurveHistory) for history in named.values()):
        raise InputError(
            f"curves is a {type(curves).__name__}. Give a curve history from risk.read_curves (which also "
            "takes a DataFrame), a dict of them, or a market."
        )
    histories = [history.between(start, end) for history in named.values()]
    # The screen judges a quote by the dates before `start` too.
    screens = [history.between(None, end).screened() for history in named.values()]
    tables = [
        table.loc[own.dates[0] :, own.tenors] for own, (table, _) in zip(histories, screens, strict=True)
    ]
    if tenors is not None:
        tables = _only(tables, tenors)
    several = len(tables) > 1
    for name, table, (_, found) in zip(named, tables, screens, strict=True):
        _require_answers(found, name if several else "", table)
    dates = _shared_dates(tables)
    if dates.empty:
        raise InputError(f"Curves {listing(named)} have no date in common. Give histories that overlap.")
    yields = pd.concat([table.reindex(dates) for table in tables], axis=1)
    levels = [carried_yields(whole)[own.columns] for (whole, _), own in zip(screens, tables, strict=True)]
    carried = pd.concat([table.reindex(dates) for table in levels], axis=1)
    pairs = zip(named, tables, strict=True)
    factors = [RiskFactor.of_column(name, tenor, several) for name, table in pairs for tenor in table]
    labels = pd.Index([factor.label for factor in factors], name="tenor")
    currencies = {history.currency for history in histories}
    provenance = Provenance(
        yields.index[-1].date(),
        currencies.pop() if len(currencies) == 1 else None,
        listing(dict.fromkeys(history.source for history in histories)),
        any(history.simulated for history in histories),
    )
    notes = [note for _, found in screens for note in found.notes]
    if several:
        shared = min(table.index.isin(dates).sum() for table in tables)
        notes.append(f"On the {shared:,} dates that every curve has.")
        if shared < len(dates):
            notes.append(
                f"On {len(dates) - shared:,} earlier dates, a shorter curve is regressed on the others."
            )
    if (moved := yields.iloc[-1].isna().to_numpy() & carried.iloc[-1].notna().to_numpy()).any():
        notes.append(
            f"Not quoted on the last date, so moved with their neighbours: {listing(labels[moved])}."
        )
    return CurvePanel(
        yields.set_axis(labels, axis=1),
        carried.set_axis(labels, axis=1),
        np.array(tenor_years(yields.columns)),
        np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables]),
        provenance.noting(notes),
    )


def _require_answers(found: ScreenResult, curve: str, table: pd.DataFrame) -> None:
    """Raise the open questions about a table, under the labels that a market of these curves gives."""
    try:
        found.require_answers(table.columns, table.index.min())
    except DoubtfulQuotes as doubts:
        named = [replace(q, series=RiskFactor.of_column(curve, q.series).label) for q in doubts.questions]
        raise DoubtfulQuotes(named) from None


def _shared_dates(tables: list[pd.DataFrame]) -> pd.DatetimeIndex:
    """The dates quoted by every curve that has started by then. Empty if the curves never overlap."""
    quoted = pd.concat([table.notna().any(axis=1) for table in tables], axis=1, sort=True).eq(True)
    if len(tables) == 1:
        return quoted.index[quoted.cummax().iloc[:, 0] & quoted[::-1].cummax()[::-1].iloc[:, 0]]
    shared = (quoted | ~quoted.cummax()).all(axis=1) & quoted.any(axis=1)
    return quoted.index[shared & quoted.all(axis=1).any()]


def _only(tables: list[pd.DataFrame], tenors: Sequence[str]) -> list[pd.DataFrame]:
    if not pd.api.types.is_list_like(tenors) or not len(tenors):
        raise InputError(f'tenors is {tenors!r}. Give a list such as ["2Y", "5Y", "10Y"].')
    wanted = [str(parse_tenor(tenor)) for tenor in tenors]
    quoted = dict.fromkeys(tenor for table in tables for tenor in table)
    for tenor in wanted:
        if tenor not in quoted:
            raise unknown("tenor in these dates", tenor, quoted)
    return [table.loc[:, table.columns.isin(wanted)] for table in tables]

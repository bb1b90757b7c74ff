"""A curve history as continuous zero rates, which is what models of the term structure describe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, check_choice, listing
from risk.core.provenance import Provenance
from risk.dates.days import to_day
from risk.factors.panel import Day, curve_panel
from risk.market.bootstrap import SOLVED
from risk.market.curve import Curve
from risk.market.history import CurveHistory
from risk.market.market import Market
from risk.market.moves.spacing import periods

OneCurve: TypeAlias = CurveHistory | Market


@dataclass(frozen=True, eq=False)
class ZeroHistory:
    """Continuous ACT/365F zero `rates` in percent, date x tenor, with NaN where a tenor was not quoted."""

    rates: pd.DataFrame
    years: Floats
    provenance: Provenance

    def monthly(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table on these dates that end a month. A month that has none is a row of NaN."""
        rows, _ = periods(table.index, "monthly", self.provenance.source)
        return table.iloc[rows].resample("ME").last()


def rows_by_pattern(quoted: Mask) -> Iterator[tuple[Ints, Mask]]:
    """Each set of columns that a date quotes, with the rows of all the dates that quote just those."""
    groups = pd.DataFrame(np.packbits(quoted, axis=1))
    for rows in groups.groupby(list(groups.columns)).indices.values():
        yield rows, quoted[rows[0]]


def one_history(curves: OneCurve, name: str | None = None) -> CurveHistory:
    """A history itself, or a market's curve up to its date: by default its currency's nominal one."""
    if isinstance(curves, CurveHistory):
        return curves
    if not isinstance(curves, Market) or not curves.curves:
        raise InputError(
            f"curves is a {type(curves).__name__} with no yield history. Give one from risk.read_curves, "
            "or a market that has one."
        )

    def unlike_default(each: str) -> tuple[bool, bool]:
        history = curves.curves[each]
        return history.currency not in (None, curves.currency), history.kind != "nominal"

    name = min(curves.curves, key=unlike_default) if name is None else name
    return curves.curves[check_choice("curve", name, curves.curves)].between(end=curves.as_of)


def zero_history(history: CurveHistory, start: Day, end: Day, fewest: int) -> ZeroHistory:
    """The screened history's zero rates, on the dates that quote at least the `fewest` tenors."""
    panel = curve_panel(history, start, end)
    quotes = panel.yields.to_numpy()
    quoted = ~np.isnan(quotes)
    rates = np.full(quotes.shape, np.nan)
    for rows, columns in rows_by_pattern(quoted):
        if columns.sum() >= fewest:
            rates[np.ix_(rows, columns)] = _bootstrapped(history, panel.yields.iloc[rows, columns])
    usable = ~np.isnan(rates).all(axis=1)
    if not usable.any():
        raise InputError(
            f"{panel.provenance.source} has no date with {fewest} tenors, which this model needs. "
            f"Give a curve with more tenors than {listing(panel.yields.columns)}."
        )
    dates = panel.yields.index
    notes = []
    if (lacking := dates[~usable & quoted.any(axis=1)]).size:
        notes.append(
            f"Left out, since they quote under {fewest} tenors or no curve fits their quotes: "
            f"{len(lacking):,} dates from {lacking[0]:%Y-%m-%d} to {lacking[-1]:%Y-%m-%d}."
        )
    provenance = replace(panel.provenance, as_of=dates[usable][-1].date()).noting(notes)
    return ZeroHistory(pd.DataFrame(rates, dates, panel.yields.columns)[usable], panel.years, provenance)


def _bootstrapped(history: CurveHistory, quotes: pd.DataFrame) -> Floats:
    """Zero rates of these quotes. All rows use the last row's calendar, which moves a rate by under 1 bp."""
    values = quotes.to_numpy()
    if history.quote == "zero" and history.kind != "inflation":
        return values
    curve = Curve(
        history.source,
        to_day(quotes.index[-1]),
        tuple(quotes.columns),
        values[-1],
        history.quote,
        history.kind,
        history.coupons_per_year,
        history.currency or "USD",
        index=history.index,
    )
    changes, failed = curve.log_changes(100 * (values - values[-1]).T)
    rates = -100 * (curve.pillar_logs + changes.T) / (curve.pillar_days / 365)
    return np.where((failed == SOLVED)[:, None], rates, np.nan)

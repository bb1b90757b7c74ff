"""Checks a table of asset returns, and matches users' labelled values to its assets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, check_float, listing
from risk.core.provenance import Provenance
from risk.dates.days import WEEKDAYS_A_YEAR
from risk.market.moves.spacing import PERIODS_PER_YEAR, periods_per_year, spacing_of
from risk.market.returns import SPANNING, holidays_in
from risk.pca.table import as_frame, last_date, numbers, provenance_of
from risk.portfolios.universe import loaded, tenor_of

LEAST_RETURNS = 20
_STALE_YEARS = 10 / 252  # an asset without a return for this long is no longer traded
_MOST_LEVERAGE = 20  # weights that sum to more must be in percent or in money
_HIGHEST_VOLATILITY = 2.0  # the typical asset's annual volatility, past which the table must be in percent


@dataclass(frozen=True, eq=False)
class ReturnPanel:
    """Simple returns as fractions, date x asset, with the oldest row first and NaN at gaps.

    `universe` is all the assets that were given, and `assets` are those in `values`. `periods` is the number
    of rows in a year. With `spanning`, a share's first return after a holiday covers the holiday too.
    """

    values: Floats
    index: pd.Index
    assets: pd.Index
    universe: pd.Index
    periods: int
    provenance: Provenance
    spanning: bool = False

    @property
    def closed(self) -> Mask | None:
        """Marks the blanks that are holidays, whose move is in the asset's next return."""
        if not self.spanning or not (blank := np.isnan(self.values)).any():
            return None
        shares = [column for column in np.flatnonzero(blank.any(axis=0)) if not tenor_of(self.assets[column])]
        closed = np.zeros(blank.shape, dtype=bool)
        closed[:, shares] = holidays_in(pd.DataFrame(self.values[:, shares], self.index.tz_localize(None)))
        return closed

    def rows(self, start: int, stop: int | None = None) -> "ReturnPanel":
        """A span of the rows."""
        return replace(self, values=self.values[start:stop], index=self.index[start:stop])

    def usable(self, least: int = LEAST_RETURNS, *, traded: bool = False) -> "ReturnPanel":
        """Drop the assets whose risk cannot be estimated and, if `traded`, those no longer quoted."""
        seen = ~np.isnan(self.values)
        least = max(3, min(least, len(seen) // 2))
        reasons = {
            f"fewer than {least} returns": seen.sum(axis=0) < least,
            "no variation": ~(np.fmax.reduce(self.values) - np.fmin.reduce(self.values) > 1e-12),
            "no recent return": traded & ~seen[-max(1, round(_STALE_YEARS * self.periods)) :].any(axis=0),
        }
        panel, keep = self, np.ones(len(self.assets), dtype=bool)
        for reason, failed in reasons.items():
            panel = panel.leaving_out(self.assets[keep & failed], reason)
            keep &= ~failed
        if not keep.any():
            raise InputError(
                f"Returns: no asset is usable: {panel.provenance.left_out}. Give a longer history."
            )
        if keep.all():
            return self
        rows = seen[:, keep].any(axis=1)
        values = self.values[np.ix_(rows, keep)]
        return replace(panel, values=values, index=self.index[rows], assets=self.assets[keep])

    def leaving_out(self, assets: pd.Index, reason: str) -> "ReturnPanel":
        """The same, with a record that these assets are not in the figures."""
        if assets.empty:
            return self
        text = "; ".join(filter(None, [self.provenance.left_out, f"{listing(assets)} ({reason})"]))
        return replace(self, provenance=replace(self.provenance, left_out=text))

    def over_universe(self, values: Floats, name: str = "weight") -> pd.Series:
        """Values by asset over the whole universe, with zero for the assets left out."""
        return pd.Series(values, self.assets, name=name).reindex(self.universe, fill_value=0.0)

    def holdings(self, weights: object) -> Floats:
        """A user's weights on the usable assets. None means equal weights; an omitted asset is not held."""
        if weights is None:
            return np.full(len(self.assets), 1 / len(self.assets))
        held = by_label("weights", getattr(weights, "weights", weights), self.universe, 0.0)
        kept = self.universe.get_indexer(self.assets)
        lost = np.setdiff1d(np.flatnonzero(held), kept)
        if len(lost):
            raise InputError(
                f"weights: the risk of {listing(self.universe[lost])} cannot be estimated: "
                f"{self.provenance.left_out}. Give a longer history, or remove the position."
            )
        if not held.any():
            raise InputError("weights are all zero. Give at least one holding.")
        if abs(held.sum()) > _MOST_LEVERAGE:
            raise InputError(
                f"weights sum to {held.sum():,.4g}. Give fractions: divide by 100, or by the total."
            )
        return held[kept]


def to_panel(returns: Any) -> ReturnPanel:
    """Check a user's returns. Prices, growth factors and percentages are refused."""
    if isinstance(returns, ReturnPanel):
        return returns
    frame = as_frame(loaded(returns), "Returns")
    values, index = numbers(frame, "Returns"), _dates(frame.index)
    dated = isinstance(index, pd.DatetimeIndex)
    if dated and not index.is_monotonic_increasing:
        values, index = values[index.argsort()], index.sort_values()
    seen = ~np.isnan(values)
    rows = np.asarray(seen.any(axis=1))
    if dated and spacing_of(index.tz_localize(None)) == "daily":  # a filled weekend has no return
        weekends = np.flatnonzero(index.day_of_week >= 5)
        rows[weekends] = (np.abs(values[weekends]) > 0).any(axis=1)
    if not rows.all():
        values, index, seen = values[rows], index[rows], seen[rows]
    if len(values) < 3:
        raise InputError(f"Returns: {len(values)} rows hold values. Give at least 3, ideally a year's.")
    periods = periods_per_year(index.tz_localize(None)) if dated else PERIODS_PER_YEAR["daily"]
    _check_units(values, seen, index, frame.columns, periods)
    undated = [] if dated else ["The rows have no dates, so they are taken as daily and oldest first."]
    provenance = replace(provenance_of(frame), as_of=last_date(index), currency=_currency(frame))
    provenance = provenance.noting([*frame.attrs.get("notes", ()), *undated])
    spanning = dated and bool(frame.attrs.get(SPANNING))
    panel = ReturnPanel(values, index, frame.columns, frame.columns, periods, provenance, spanning)
    if periods == PERIODS_PER_YEAR["daily"] and (closed := panel.closed) is not None:
        # Markets with different holidays have more rows in a year between them than each has alone.
        return replace(
            panel, periods=min(round(periods / (1 - np.median(closed.mean(axis=0)))), WEEKDAYS_A_YEAR)
        )
    return panel


def _currency(frame: pd.DataFrame) -> str | None:
    """The currency of all the assets, if they have one. Downloads record it by ticker."""
    recorded = frame.attrs.get("currency")
    codes = {recorded.get(asset) for asset in frame} if isinstance(recorded, Mapping) else {recorded}
    return codes.pop() if len(codes) == 1 else None


def _dates(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp(how="end").normalize()
    elif index.inferred_type in ("date", "datetime", "string"):
        parsed = pd.to_datetime(index, format="ISO8601", errors="coerce")
        index = index if parsed.hasnans else parsed
    if isinstance(index, pd.DatetimeIndex) and len(bad := index[index.duplicated() | index.isna()]):
        raise InputError(
            f"Returns: date {listing(bad.astype(str))} is missing or repeated. Keep one row a date."
        )
    return index


def _check_units(values: Floats, seen: Mask, index: pd.Index, assets: pd.Index, periods: int) -> None:
    lowest, counts = np.fmin.reduce(values), seen.sum(axis=0)
    # A column that is always positive holds levels if its median is over 50% a year, which no asset earns
    # without ever falling. With only a few dates that could be chance, so the median must be over 0.5.
    steady = np.flatnonzero((lowest > 0) & (counts >= 3))
    floor = np.where(counts[steady] >= LEAST_RETURNS, 0.5 / periods, 0.5)
    if len(steady) and len(levels := steady[np.nanmedian(values[:, steady], axis=0) > floor]):
        raise InputError(
            f"Returns: {listing(assets[levels], 6)} never fall to zero: they look like prices or levels. "
            "Give simple returns (0.01 for 1%): risk.portfolios.asset_returns(prices) makes them."
        )
    remedy = "Returns are fractions (0.01 for 1%): divide by 100 if these are in percent."
    if (lowest < -1).any():
        row, column = np.argwhere(values < -1)[0]
        raise InputError(
            f"Returns, {row_name(index[row])}, {assets[column]}: {values[row, column]:.4g} "
            f"is a loss of more than everything. {remedy}"
        )
    size = np.add.reduce(np.abs(values), where=bool(seen.all()) or seen)[counts > 0] / counts[counts > 0]
    moves = size * np.sqrt(periods * np.pi / 2)  # annual volatility, from the mean absolute return
    if np.median(moves) > _HIGHEST_VOLATILITY:
        raise InputError(f"Returns: the typical asset moves by {np.median(moves):.0%} a year. {remedy}")
    # Short bonds in percent move like stocks in fractions, but their labels give them away.
    tenors = [tenor_of(asset) for asset in assets[counts > 0]]
    wild = [move > 0.1 + 0.15 * tenor.years for move, tenor in zip(moves, tenors, strict=True) if tenor]
    if len(wild) > 1 and np.mean(wild) > 0.5:
        raise InputError(
            f"Returns: the tenors move far more than bonds do. {remedy} See CurveHistory.returns."
        )


def row_name(label: object) -> str:
    """A row's label for a message: a date without its time."""
    return str(label).removesuffix(" 00:00:00")


def _labelled(name: str, given: object) -> pd.Series:
    series = pd.Series(dict(given), dtype=object) if isinstance(given, Mapping) else given
    if not isinstance(series, pd.Series):
        raise InputError(f"{name} is a {type(given).__name__}. Give a Series or dict by asset.")
    if series.index.has_duplicates:
        twice = listing(series.index[series.index.duplicated()])
        raise InputError(f"{name}: {twice} is there more than once. Keep one of each.")
    return series


def by_label(name: str, given: object, labels: pd.Index, default: float | None = None) -> Floats:
    """One number for each label, from a number, a Series or dict by label, or a sequence in order.

    With a `default`, labels may be omitted, and unknown ones are refused. Without one, every label is needed,
    and unknown ones are ignored.
    """
    if np.isscalar(given):
        return np.full(len(labels), check_float(name, given))
    if isinstance(given, list | tuple | np.ndarray):
        if np.shape(np.asarray(given, dtype=object)) != (len(labels),):
            raise InputError(f"{name} do not fit. Give {len(labels):,} numbers, or a Series with labels.")
        given = pd.Series(list(given), labels)
    series = _labelled(name, given)
    if default is None and len(absent := labels[~labels.isin(series.index)]):
        raise InputError(f"{name}: nothing for {listing(absent)}. Give a number for each.")
    if default is not None and len(strange := series.index[~series.index.isin(labels)]):
        raise InputError(f"{name}: {listing(strange)} is unknown. Use labels among {listing(labels)}.")
    series = series[series.index.isin(labels)]
    values = pd.to_numeric(series, errors="coerce").astype(float)
    if len(bad := series.index[~np.isfinite(values.to_numpy())]):
        raise InputError(f"{name}: the value for {listing(bad)} is not a number. Give a finite number.")
    return values.reindex(labels, fill_value=default).to_numpy()


def groups_of(name: str, given: object, assets: pd.Index) -> pd.Series:
    """Each asset's group, as text. An asset without one is refused, since a limit would miss it."""
    groups = _labelled(name, given).reindex(assets)
    if groups.isna().any():
        raise InputError(f"{name}: nothing for {listing(assets[groups.isna()])}. Give one for each asset.")
    return groups.astype(str)


def annual_return(name: str, given: object, most: float) -> float:
    """An annual return as a fraction. One larger than `most` is taken for a percentage and refused."""
    if abs(value := check_float(name, given)) > most:
        raise InputError(f"{name} is {value:g}, which means {value:.0%} a year. Write 0.04 for 4%.")
    return value

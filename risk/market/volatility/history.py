"""A market's swaption and cap quotes through time, and the ones that apply on a given day."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.dates.days import to_days
from risk.market.bootstrap import SOLVED
from risk.market.curve import Curve
from risk.market.moves.arithmetic import latest_marked
from risk.market.moves.joint import carried_yields
from risk.market.volatility.formulas import normal_of_black
from risk.market.volatility.forwards import forward_rates
from risk.market.volatility.grid import Grid
from risk.market.volatility.quotes import ATM, Quote
from risk.market.volatility.swaptions import SwaptionSurface

SERVES_FOR = 14
"""Calendar days after its date for which a quote is still used."""
FEWEST_DATES = 31
"""The dates that a surface needs for its own moves to be simulated."""


@dataclass(frozen=True, eq=False)
class QuoteHistory:
    """The swaption quotes of one currency, or its cap quotes.

    Attributes
    ----------
    quotes : DataFrame
        A row for each, with the fields of `Quote`.
    days : array of int
        Ascending day numbers.
    values : array, day x quote
        In decimals; NaN where there is none.
    undated : array by quote, or None
        The values that came without a date.
    """

    currency: str
    quotes: pd.DataFrame
    days: Ints
    values: Floats
    undated: Floats | None = None

    def dated(self, day: int) -> "QuoteHistory":
        """The history in which values without a date are those of `day`, unless it has its own."""
        if self.undated is None:
            return self
        days = np.union1d(self.days, [day])
        values = np.full((len(days), len(self.quotes)), np.nan)
        values[np.searchsorted(days, self.days)] = self.values
        row = np.searchsorted(days, day)
        values[row] = np.where(np.isnan(values[row]), self.undated, values[row])
        return replace(self, days=days, values=values, undated=None)

    def latest(self, day: int) -> tuple[int, pd.DataFrame] | None:
        """The last date with quotes in the two weeks up to `day`, and each quote's last `value` in them."""
        days, values = self._recent(day)
        if not len(days):
            return None
        rows = latest_marked(~np.isnan(values))[-1]
        last, wanted = values[rows, np.arange(len(rows))], self._model(values[-1])
        if self._has_several_shifts:  # a quote replaces the earlier ones of its option at another shift
            ages = self.quotes[wanted].assign(row=rows[wanted]).sort_values("row", kind="stable")
            replaced = ages.duplicated(["expiry", "tenor", "point", "strike"], keep="last")
            last[ages.index[replaced]] = np.nan
        return int(days[-1]), self._with(last, wanted)

    def swaptions(self, day: int) -> SwaptionSurface | None:
        """The swaption surface on a day. Its smile may be some days older than its at-the-money quotes."""
        if not (latest := self.latest(day)):
            return None
        (quoted, quotes), (_, values) = latest, self._recent(day)
        model, centre = self._model(values[-1]), (self.quotes["point"] == ATM).to_numpy()
        with_smile = values[~np.isnan(values[:, model & ~centre]).all(axis=1)]
        smiles = self._with(with_smile[-1], model) if len(with_smile) else quotes[:0]
        return SwaptionSurface.of(self.currency, quoted, day, quotes[quotes["point"] == ATM], smiles)

    def levels(self, curve: Curve | None, yields: pd.DataFrame) -> pd.DataFrame:
        """Date x node: normal volatilities at the money in bp, named as `RiskFactor.of_column` takes them.

        A node that is never quoted is interpolated. Black quotes are converted at each date's forward rates,
        from the history `yields` of the `curve`.
        """
        centre = (self.quotes["point"] == ATM).to_numpy()
        quotes, values = self.quotes[centre], self.values[:, centre]
        grid, nodes = Grid.through(self.currency, quotes)
        dates = pd.DatetimeIndex(self.days.astype("datetime64[D]").astype("datetime64[us]"), name="date")
        levels = np.full((len(grid.labels), len(dates)), np.nan)
        if (black := quotes["is_black"].to_numpy()).any() and curve:
            expiry, tenor = (years[nodes[black]] for years in grid.node_years(curve.day))
            then = carried_yields(yields).reindex(dates, method="ffill", tolerance=pd.Timedelta(days=7))
            rates = _past_forward_rates(curve, then, expiry, tenor)
            rates += quotes["shift"].to_numpy()[black, None] / 100
            converted = normal_of_black(values[:, black].T, rates, rates, expiry[:, None])
            # A node whose shift changed has a column for each shift, which is blank on the other's dates.
            np.fmax.at(levels, nodes[black], np.where(np.isnan(values[:, black].T), np.nan, converted))
        normal = values[:, ~black].T
        levels[nodes[~black]] = np.where(np.isnan(normal), levels[nodes[~black]], normal)
        names = [label.partition(":")[2] for label in grid.labels]
        return pd.DataFrame(np.round(1e4 * grid.filled(levels).T, 10), dates, names).dropna(how="all")

    def mended(self, levels: pd.DataFrame) -> "QuoteHistory":
        """The history with the screened `levels` of its nodes in place of its normal quotes at the money."""
        values = self.values.copy()
        rows = pd.Index(to_days(levels.index)).get_indexer(self.days)
        columns = levels.columns.get_indexer(
            [Quote(*row).label for row in self.quotes.itertuples(index=False)]
        )
        cells = np.ix_(rows >= 0, columns >= 0)
        values[cells] = levels.to_numpy()[np.ix_(rows[rows >= 0], columns[columns >= 0])] / 1e4
        return replace(self, values=values)

    @cached_property
    def has_moves(self) -> bool:
        """Whether enough dates are quoted at the money for the surface's own moves to be simulated."""
        centre = (self.quotes["point"] == ATM) & ~self.quotes["is_cap"]
        return int((~np.isnan(self.values[:, centre.to_numpy()])).any(axis=1).sum()) >= FEWEST_DATES

    @cached_property
    def _has_several_shifts(self) -> bool:
        return self.quotes["shift"].nunique() > 1

    def _recent(self, day: int) -> tuple[Ints, Floats]:
        rows = slice(*np.searchsorted(self.days, [day - SERVES_FOR, day + 1]))
        quoted = ~np.isnan(self.values[rows]).all(axis=1)
        return self.days[rows][quoted], self.values[rows][quoted]

    def _model(self, values: Floats) -> Mask:
        """Mark the quotes of the model, normal or Black, that one date's `values` use. Normal wins a tie."""
        black = self.quotes["is_black"].to_numpy()
        return black if np.isnan(values[~black]).all() else ~black

    def _with(self, values: Floats, wanted: Mask) -> pd.DataFrame:
        return self.quotes.assign(value=values)[wanted & ~np.isnan(values)]


def _past_forward_rates(curve: Curve, yields: pd.DataFrame, expiry: Floats, tenor: Floats) -> Floats:
    """Swap x date: forward rates on each row of `yields`, which are quoted as `curve` is. NaN if it is blank.

    Rows that quote the same tenors are bootstrapped together, as moves from a flat curve. A tenor that was
    first quoted later plays no part in them.
    """
    quotes, rates = yields.to_numpy(), np.full((len(expiry), len(yields)), np.nan)
    patterns, pattern_of_row = np.unique(~np.isnan(quotes), axis=0, return_inverse=True)
    for number, quoted in enumerate(patterns):
        if not quoted.any():
            continue
        rows = pattern_of_row.ravel() == number
        own = quotes[np.ix_(rows, quoted)]
        flat = np.full(own.shape[1], own[0].mean())
        base = replace(curve, tenors=tuple(yields.columns[quoted]), quotes=flat)
        with suppress(InputError):  # these tenors make no curve, as bills alone do not under Smith-Wilson
            changes, failed = base.log_changes(100 * (own - flat).T)
            rates[:, rows] = np.where(failed == SOLVED, forward_rates(base, expiry, tenor, changes), np.nan)
    return rates

"""Tickets that follow a benchmark, with tracking error before and after them."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.funds.tracking import TrackingError
from risk.funds.trades.universe import Universe
from risk.hedging.tickets import trade_actions
from risk.pricing import Book
from risk.tables import write_csv

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_BP = 1e4
_COLOURS = {"before": theme.GREY, "after": theme.BLUE}


@dataclass(frozen=True, repr=False, eq=False)
class TrackingTrades(Result):
    """The trades that `tracking_trades` chose. Amounts are in the reporting currency.

    Attributes
    ----------
    trades : Book
        The tickets, under the ids of the book and the benchmark, and the cash that settles them.
    rebalanced : Book
        The book after them, with any new money. A holding that they change is still one row.
    before, after : TrackingError
        `tracking_error` of the book, with any new money as cash, and of `rebalanced`.
    target_bp : float or None
        The tracking error that was asked for, in bp a year.
    turnover : float
        The lesser of purchases and sales, as a fraction of net assets.
    sizes : array
        The face, contracts or shares traded of each row of `universe`.
    universe : Universe
        All that either side holds, and the candidates.
    provenance : Provenance
        The date, the net assets, sources and notes. The first note says if the target was not reached.
    """

    trades: Book
    rebalanced: Book
    before: TrackingError
    after: TrackingError
    target_bp: float | None
    turnover: float
    sizes: Floats
    universe: Universe
    provenance: Provenance
    _json_fields = ("tracking_error", "target_bp", "reached", "turnover", "tickets", "by_factor")

    @property
    def reached(self) -> bool | None:
        """Whether the tracking error after the trades is within the target. None without one."""
        return None if self.target_bp is None else bool(_BP * self.after.annual <= self.target_bp)

    @property
    def tracking_error(self) -> dict[str, float]:
        """By "before" and "after": fractions of net assets, a year."""
        return {"before": self.before.annual, "after": self.after.annual}

    @property
    def bonds(self) -> dict[str, int]:
        """By "before" and "after": how many securities the book holds."""
        held, counted = self.universe.held, self.universe.is_security
        return {
            "before": int((held != 0)[counted].sum()),
            "after": int((held + self.sizes != 0)[counted].sum()),
        }

    @cached_property
    def tickets(self) -> pd.DataFrame:
        """By id, largest first: what to do, its size, terms, price and value, and the holding after."""
        universe, sizes = self.universe, self.sizes
        pricer = universe.pricer
        terms, table = pricer.positions, pricer.book.positions
        columns = {
            "action": trade_actions(pricer, sizes > 0),
            "size": np.abs(sizes),
            "type": terms.type,
            "issuer": terms.issuer,
            "currency": pricer.groups("currency"),
            **{name: table[name] for name in ("maturity", "coupon") if name in table},
            "price": terms.clean_price,
            "value": sizes * universe.value,
            "holding": universe.held + sizes,
        }
        found = pd.DataFrame(columns, pricer.ids)[sizes != 0]
        found = found if found["issuer"].any() else found.drop(columns="issuer")
        return found.sort_values("value", key=abs, ascending=False, kind="stable")

    @property
    def by_factor(self) -> pd.DataFrame:
        """Factor x before and after: contributions to tracking error, in bp a year."""
        both = {"before": self.before.by_factor, "after": self.after.by_factor}
        return _BP * pd.concat(both, axis=1).fillna(0.0)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write the tickets as CSV that `read_book` loads.

        Parameters
        ----------
        path : str or path, optional
            Where to save them.

        Returns
        -------
        str
            The text.
        """
        return write_csv(self.trades.positions, path, index=True)

    def summary(self) -> pd.DataFrame:
        """Tracking error and the number of securities before and after, and what is traded."""
        values = self.sizes * self.universe.value
        rows: dict[str, object] = {
            f"Tracking error {when} (bp a year)": _BP * each for when, each in self.tracking_error.items()
        }
        if self.target_bp is not None:
            rows |= {"Target (bp a year)": self.target_bp, "Target reached": "yes" if self.reached else "NO"}
        rows |= {f"Securities held {when}": count for when, count in self.bonds.items()}
        rows |= {
            "Trades": len(self.tickets),
            f"Purchases ({self.currency})": values[self.sizes > 0].sum(),
            f"Sales ({self.currency})": 0 - values[self.sizes < 0].sum(),
            "Turnover (% of net assets)": 100 * self.turnover,
        }
        return pd.Series(rows, dtype=object).to_frame("Tracking trades")

    def plot(self) -> "Figure":
        """Contributions to tracking error by factor, before and after."""
        title, unit = "Tracking error before and after the trades", "Contribution (bp a year)"
        return bars(self.by_factor, title, unit, self.provenance, colours=_COLOURS)

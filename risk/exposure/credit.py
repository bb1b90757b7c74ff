"""Credit exposure: CS01 and duration times spread, issuer concentration, and loss on default."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError, check_choice, check_float
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import NO_DAY
from risk.exposure.sides import WithSides
from risk.market.market import Market
from risk.market.risk_factors import BASIS, SPREAD
from risk.pricing import RATINGS, ActivePricer, Book, BookPricer, active_pricer, default_losses

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

VIEWS = ("class", "sector", "rating", "tenor", "issuer")
"""The groupings that every book has, whatever its columns."""

_TENORS = np.array([1, 2, 3, 5, 7, 10, 20, 30])
_ORDERS = {"rating": [*RATINGS, "unrated"], "tenor": [f"{years}Y" for years in _TENORS]}
_AMOUNTS = ["exposure", "cs01", "dts"]
_MEASURES = {"cs01": ("CS01", "Loss per +1 bp"), "dts": ("Duration times spread", "Loss if spreads double")}
_LARGEST = 10
_USUAL_YIELD = 0.04  # only to turn a spread duration into a tenor


@dataclass(frozen=True, repr=False, eq=False)
class CreditRisk(WithSides, Result):
    """A book's credit exposure in the reporting currency. Losses are positive, so a hedge is negative.

    Against a benchmark it is the active exposure, and `portfolio` and `benchmark` have each side's.

    Attributes
    ----------
    pricer : BookPricer
        The book in its market.
    recovery : float or None
        In percent, for issuers that state none. None goes by class and seniority.
    provenance : Provenance
        The date, currency, sources and notes.
    """

    pricer: BookPricer
    recovery: float | None
    provenance: Provenance
    _json_fields = ("cs01", "dts", "concentration", "issuers", "basis")

    @cached_property
    def positions(self) -> pd.DataFrame:
        """By id, for the positions that have spread risk: their groups, and their figures.

        `exposure` is the value of debt, and for a CDS that of an equivalent bond. `spread` is in bp.
        `cs01` is the loss per +1 bp of spread, and `dts` is that times the spread: value x spread duration
        x spread, or the loss to first order if the spread doubles. It is 0 at a negative spread, such as a
        tax-exempt bond's, which would otherwise offset the others' risk. `recovery` is in percent.
        """
        held = self.pricer.positions
        rows, losses = held.spread_factor != "", default_losses(self.pricer, self.recovery)
        cs01 = self.pricer.loss_per_unit(SPREAD.name)[rows]
        spread, exposure = np.nan_to_num(held.spread[rows]), losses["exposure"].to_numpy()
        years = np.where(held.maturity == NO_DAY, np.inf, (held.maturity - self.pricer.snapshot.day) / 365.25)
        graded = (held.credit_class == "corporate") & (held.grade != "")
        table = pd.DataFrame(
            {
                "class": np.where(graded, np.char.add("corporate ", held.grade), held.credit_class)[rows],
                "sector": held.sector[rows],
                "rating": held.rating[rows],
                "tenor": _tenors(years[rows], 1e4 * cs01 / np.where(exposure == 0, np.nan, exposure), spread),
            },
            losses.index,
            dtype="str",
        )
        table = table.replace({"class": {"": "other"}, "sector": {"": "(none)"}, "rating": {"": "unrated"}})
        table = table.assign(
            issuer=losses["issuer"],
            is_index=losses["is_index"],
            exposure=exposure,
            spread=spread,
            cs01=cs01,
            dts=cs01 * np.maximum(spread, 0) + 0.0,
            recovery=losses["recovery"],
            loss_on_default=losses["loss"],
        )
        # Against a benchmark, each side's pricer also has the other's positions, at a size of zero.
        return table[held.size[rows] != 0] if isinstance(self.pricer, ActivePricer) else table

    @property
    def cs01(self) -> float:
        """The book's loss per +1 bp of every credit spread. Swap spreads and bases are not in it."""
        return float(self.positions["cs01"].sum())

    @property
    def dts(self) -> float:
        """Duration times spread: the book's loss, to first order, if every credit spread doubles."""
        return float(self.positions["dts"].sum())

    @cached_property
    def basis(self) -> pd.Series:
        """By driver: the loss per +1 bp of each swap spread and index basis."""
        held = self.pricer.unit_shock(BASIS.name) > 0
        labels = pd.Index(self.pricer.drivers, name="driver", dtype="str")[held]
        return pd.Series(0 - self.pricer.delta()[held] if held.any() else [], labels, float, "loss_per_bp")

    def by(self, tag: str) -> pd.DataFrame:
        """Sum the positions by group.

        Parameters
        ----------
        tag : str
            "class", "sector", "rating", "tenor" or "issuer", as the credit model reads them; or another tag
            or column of the book.

        Returns
        -------
        DataFrame
            Group x ("exposure", "cs01", "dts", "spread"). `spread` is in bp, weighted by the size of CS01.
            Ratings and tenors are in their own order, and other groups have the largest `dts` first.
        """
        table = self.positions
        groups = table[tag] if tag in VIEWS else self.pricer.groups(tag).loc[table.index]
        weight = table["cs01"].abs()
        sums = table[_AMOUNTS].assign(spread=weight * table["spread"], weight=weight).groupby(groups).sum()
        sums["spread"] /= sums.pop("weight").where(lambda total: total > 0)
        if tag in _ORDERS:
            return sums.loc[[name for name in _ORDERS[tag] if name in sums.index]]
        return sums.sort_values("dts", key=abs, ascending=False, kind="stable")

    @cached_property
    def issuers(self) -> pd.DataFrame:
        """By issuer, with the largest `loss_on_default` first. Bonds and CDS are netted.

        `share` is a fraction of the sum of all issuers' net exposures, long and short alike, and `recovery`
        is in percent. An index has a row for the default of one of its names, and no share. Mortgage pools
        have no row.
        """
        table = self.positions.dropna(subset="loss_on_default")
        groups = table.groupby("issuer")
        sums = groups[[*_AMOUNTS, "loss_on_default"]].sum()
        single = sums["exposure"].mask(groups["is_index"].any())
        sums.insert(1, "share", single / (single.abs().sum() or np.nan))
        sums.insert(4, "recovery", groups["recovery"].mean())
        return sums.sort_values("loss_on_default", ascending=False, kind="stable")

    @property
    def concentration(self) -> pd.Series:
        """The number of `issuers`, the shares of the `largest` and the `top_10`, and the `effective_number`.

        The effective number is how many equal issuers would be as concentrated: one over the sum of the
        squared shares.
        """
        shares = self.issuers["share"].dropna().abs().sort_values(ascending=False)
        figures = {
            "issuers": len(shares),
            "largest": shares.max(),
            "top_10": shares.iloc[:_LARGEST].sum(min_count=1),
            "effective_number": 1 / (shares**2).sum(min_count=1),
        }
        return pd.Series(figures, dtype=float, name="concentration")

    def compared(self, tag: str = "sector", measure: str = "cs01") -> pd.DataFrame:
        """Against a benchmark: one measure of both sides by group, and their difference.

        Parameters
        ----------
        tag : str
            As in `by`.
        measure : {"cs01", "dts", "exposure"}
            The column of `by` to compare.

        Returns
        -------
        DataFrame
            Group x ("portfolio", "benchmark", "active"), in the order of `by`.
        """
        column = check_choice("measure", measure, _AMOUNTS)
        table = self._side_by_side(lambda side: side.by(tag)[column])
        if tag in _ORDERS:
            return table.loc[[name for name in _ORDERS[tag] if name in table.index]]
        return table.sort_values("active", key=abs, ascending=False, kind="stable")

    def summary(self) -> pd.DataFrame:
        """The totals, concentration, largest loss on default and bases. With a benchmark, of each side."""
        heading = f"{self.currency}, {self.as_of}"
        if self.is_relative:
            return self._side_by_side(CreditRisk._totals, np.nan).rename_axis(columns=heading)
        return self._totals().to_frame(heading)

    def _totals(self) -> pd.Series:
        rows = {
            "Credit exposure": self.positions["exposure"].sum(),
            "CS01 (loss per +1 bp of spreads)": self.cs01,
        }
        if len(self.positions):
            rows["Duration times spread (loss if spreads double)"] = self.dts
        if (found := self.concentration)["issuers"]:
            rows["Issuers"] = found["issuers"]
            rows["Effective number of issuers"] = found["effective_number"]
            rows["Largest issuer (% of exposure)"] = 100 * found["largest"]
            if found["issuers"] > _LARGEST:
                rows["Ten largest issuers (% of exposure)"] = 100 * found["top_10"]
        rows |= _largest_loss(self.issuers["loss_on_default"])
        rows |= {f"Not in CS01: {label} (loss per +1 bp)": loss for label, loss in self.basis.items()}
        return pd.Series(rows, dtype=float)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with a table for each grouping."""
        tables = {f"by_{tag}": self.by(tag) for tag in VIEWS}
        if self.is_relative:
            tables |= {f"cs01_by_{tag}": self.compared(tag) for tag in VIEWS}
        return super().to_dict() | json_ready(tables)

    def plot(self, by: str = "class", measure: str = "cs01") -> "Figure":
        """Spread risk by group.

        Parameters
        ----------
        by : str
            As in `by`.
        measure : {"cs01", "dts"}
            The column to draw.

        Returns
        -------
        Figure
            A bar for each of the ten largest groups.
        """
        name, unit = _MEASURES[check_choice("measure", measure, tuple(_MEASURES))]
        amounts, unit = self.by(by)[measure].rename(name), f"{unit} ({self.currency})"
        ranked = by not in _ORDERS
        if ranked:
            amounts = amounts.sort_values(ascending=False)
        chart = bars(amounts, f"{name} by {by}", unit, self.provenance, horizontal=ranked, most=_LARGEST)
        return chart.update_yaxes(dtick=1) if ranked else chart

    def plot_defaults(self, var: float | None = None) -> "Figure":
        """The largest losses on an issuer's default.

        Parameters
        ----------
        var : float, optional
            The book's VaR, to mark beside them.

        Returns
        -------
        Figure
            A bar for each of ten issuers.
        """
        losses, unit = self.issuers["loss_on_default"].rename("Loss on default"), f"Loss ({self.currency})"
        chart = bars(losses, "Loss on default", unit, self.provenance, horizontal=True, most=_LARGEST)
        chart.update_yaxes(dtick=1)
        if var is not None:
            chart.add_vline(
                var, line_dash="dash", line_color=theme.GREY, annotation_text="VaR", annotation_position="top"
            )
        return chart


def _tenors(years: Floats, spread_duration: Floats, spread: Floats) -> Floats:
    """The nearest standard tenor to each maturity, or to the expected life if that is much shorter.

    The life is that of a par bond with the same spread duration D at a yield y: D = (1 - exp(-y life)) / y.
    """
    rate = _USUAL_YIELD + np.clip(spread, 0, None) / 1e4
    life = -np.log(np.maximum(1 - rate * np.nan_to_num(np.abs(spread_duration)), 1e-9)) / rate
    life = np.where(life < 0.7 * years, life, years)
    return np.array(_ORDERS["tenor"])[np.searchsorted((_TENORS[1:] + _TENORS[:-1]) / 2, life)]


def _largest_loss(losses: pd.Series) -> dict[str, float]:
    return {f"Largest loss on default ({losses.idxmax()})": float(losses.max())} if len(losses) else {}


def has_credit(pricer: BookPricer) -> bool:
    """Whether any position has a credit spread that can move."""
    return bool(pricer.unit_shock(SPREAD.name).any())


def largest_default(pricer: BookPricer) -> dict[str, float]:
    """The largest loss on one issuer's default, under a title that names it. Empty for a book with none."""
    if not has_credit(pricer):
        return {}
    return _largest_loss(default_losses(pricer).dropna(subset="loss").groupby("issuer")["loss"].sum())


def credit_risk(
    book: Book,
    market: Market,
    *,
    recovery: float | None = None,
    benchmark: Book | None = None,
    units: str = "money",
) -> CreditRisk:
    """CS01 and duration times spread by class, sector, rating, issuer and tenor, and loss on default.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        It prices them.
    recovery : float, optional
        The percent of face that a default leaves, for issuers none of whose rows states a `recovery`. By
        default it is 40, or 25 for emerging markets and 20 for subordinated debt. It changes no price.
    benchmark : Book, optional
        Gives the figures of the book less this one, which is scaled to the book's net assets.
    units : {"money", "percent", "bp"}
        Of every amount: the reporting currency, or shares of the book's net assets.

    Returns
    -------
    CreditRisk
        In the reporting currency. Its tables are empty for a book without credit.

    Raises
    ------
    InputError
        If the book cannot be priced, or `recovery` is not a percentage.
    """
    if recovery is not None and not (check_float("recovery", recovery) == 0 or 1 < recovery <= 100):
        raise InputError(f"recovery is {recovery:g}. Give it in percent, from 0 to 100: 40 for 40%.")
    pricer = active_pricer(book, market, benchmark, units)
    notes = [] if has_credit(pricer) else ["The book has no credit risk."]
    return CreditRisk(pricer, recovery, pricer.provenance.noting(notes))

"""Hedge ratios: how much of the liabilities' response to rates and to inflation the assets share."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import SIDES, BalanceSheet, ratio_of
from risk.alm.pension.moves import INFLATION, RATES, Exposure, Tenors, exposures_of, stacked, totals
from risk.core import theme
from risk.core.charts import bars
from risk.core.errors import check_choice, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.market.risk_factors import SPREAD
from risk.pricing import Book

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

UNITS = {RATES: "PV01: gain for -1 bp", INFLATION: "IE01: gain for +1 bp"}
"""The unit of each risk's amounts."""

_QUOTED_FOR = {RATES: -1, INFLATION: 1, "credit spreads": -1}  # the move in bp that raises the liabilities
_LEAST_SHARE = 0.005  # of a risk's gross exposure: a ratio to less than this would be noise
_NOTEWORTHY = 0.05  # the share of PV01 beyond the curve's last tenor that gets a note


@dataclass(frozen=True, repr=False, eq=False)
class HedgeRatios(Result):
    """How far the assets move with the liabilities.

    Tables have the columns "assets" and "liabilities", which are what each side gains when rates or spreads
    fall by 1 bp (PV01) or inflation rises by 1 bp (IE01); "unhedged", the second less the first; and "ratio",
    the first over the second. A ratio is NaN where the liabilities have under 0.5% of their exposure.

    Attributes
    ----------
    sheet : BalanceSheet
        The priced book, and which of its positions are liabilities.
    exposures : list of Exposure
        The liabilities' risks by currency, with the tenors among which each is split.
    provenance : Provenance
        The date, sources and notes.
    """

    sheet: BalanceSheet
    exposures: list[Exposure]
    provenance: Provenance
    _json_fields = ("rates", "inflation", "total", "by_tenor", "by_factor", "by_curve", "by_currency")

    @property
    def rates(self) -> float:
        """The assets' PV01 over the liabilities'."""
        return float(self.total.loc[RATES, "ratio"])

    @property
    def inflation(self) -> float | None:
        """The assets' IE01 over the liabilities', or None if no liability follows inflation."""
        return float(self.total.loc[INFLATION, "ratio"]) if INFLATION in self.total.index else None

    @cached_property
    def total(self) -> pd.DataFrame:
        """By risk: rates, and inflation and credit spreads if the liabilities have them."""
        pricer, moves = self.sheet.pricer, totals(self.exposures).groupby("risk", sort=False).sum()
        spreads = pd.Series(pricer.unit_shock(SPREAD.name), pricer.drivers, name="credit spreads")
        if self.sheet.delta["liabilities"] @ spreads:
            moves = pd.concat([moves, spreads.to_frame().T]).fillna(0.0).rename_axis("risk")
        return self._table(moves)

    @property
    def by_currency(self) -> pd.DataFrame:
        """By risk and currency of the liabilities. Assets in any other currency hedge none of them."""
        return self._table(totals(self.exposures))

    @cached_property
    def by_tenor(self) -> pd.DataFrame:
        """By risk and tenor. Amounts add up to the total."""
        return self._table(stacked(self.exposures, Exposure.by_tenor, "tenor"))

    @cached_property
    def by_factor(self) -> pd.DataFrame:
        """By risk and factor, for 1 bp of the score of shift, twist and curvature."""
        return self._table(stacked(self.exposures, Exposure.by_factor, "factor"))

    @cached_property
    def by_curve(self) -> pd.DataFrame:
        """By risk and curve. It shows the basis that is left where swaps hedge a government's curve."""
        market, held = self.sheet.pricer.market, [placed.curve.name for placed in self.sheet.pricer.curves]
        moves = {
            (each.risk, curve.name): each.total()[market.curve_drivers(curve.name)]
            for each in self.exposures
            for curve in each.curves
            if curve.name in held
        }
        return self._table(pd.DataFrame(moves).T.fillna(0.0).rename_axis(["risk", "curve"]))

    def _table(self, moves: pd.DataFrame) -> pd.DataFrame:
        risks = moves.index.get_level_values("risk")
        table = self.sheet.growth(moves).mul(risks.map(_QUOTED_FOR).to_numpy(), axis=0) + 0.0
        assets, owed = table.to_numpy().T
        gross = pd.Series(np.abs(owed)).groupby(risks.to_numpy()).transform("sum").to_numpy()
        return table.assign(unhedged=owed - assets, ratio=ratio_of(assets, owed, _LEAST_SHARE * gross))

    def summary(self) -> pd.DataFrame:
        """The totals, with ratios in percent: of the liabilities, and of the part of them that is funded."""
        table, funded = self.total.drop(columns="ratio"), self.sheet.assets / self.sheet.liabilities
        table["hedge ratio (%)"] = 100 * self.total["ratio"]
        if funded > 0:
            table["of funded liabilities (%)"] = 100 * self.total["ratio"] / funded
        return table

    def plot(self, risk: str = RATES) -> "Figure":
        """Chart both sides by tenor, with the ratio above each pair of bars.

        Parameters
        ----------
        risk : {"rates", "inflation"}
            Which exposure.

        Returns
        -------
        plotly.graph_objects.Figure
            The chart.
        """
        table = self.by_tenor.loc[check_choice("risk", risk, self.by_tenor.index.unique("risk"))]
        title = f"{risk.capitalize()}: {self.total.loc[risk, 'ratio']:z.0%} hedged"
        colours = {"Assets": theme.BLUE, "Liabilities": theme.ORANGE}
        shown = table[SIDES].rename(columns=str.capitalize)
        chart = bars(shown, title, f"{UNITS[risk]} ({self.currency})", self.provenance, colours=colours)
        labels = ["" if np.isnan(ratio) else f"{ratio:z.0%}" for ratio in table["ratio"]]
        chart.data[0].update(text=labels, textposition="outside", cliponaxis=False)
        return chart


def hedge_ratios(book: Book, market: Market, tenors: Tenors = None) -> HedgeRatios:
    """The share of the liabilities' rate and inflation risk that the assets offset.

    The ratio for rates is the assets' PV01 over the liabilities', for a move of every nominal, swap and real
    curve of the liabilities' currency. That for inflation is the same in IE01, for a move of breakeven and
    inflation swap rates with nominal rates held.

    Parameters
    ----------
    book : Book
        Assets and liabilities together, as for `funding`.
    market : Market
        Its date is the valuation date, and its history defines the factors.
    tenors : list of str, optional
        Where to split the exposures. Each stands for the nearest quoted tenor. By default 2, 5, 10, 20, 30,
        40 and 50 years, as far as the liabilities' curves are quoted.

    Returns
    -------
    HedgeRatios
        In total, and by tenor, factor, curve and currency.

    Raises
    ------
    InputError
        If the book has no liabilities, the market cannot price it, or a tenor cannot be read.

    Examples
    --------
    >>> import risk
    >>> ratios = risk.hedge_ratios(*risk.sample("pension"))
    >>> 0 < ratios.inflation < ratios.rates < 1
    True
    """
    sheet = BalanceSheet.of(book, market)
    exposures = exposures_of(sheet, tenors)
    return HedgeRatios(sheet, exposures, sheet.provenance.noting(_notes(sheet, exposures)))


def _notes(sheet: BalanceSheet, exposures: list[Exposure]) -> list[str]:
    pricer, notes = sheet.pricer, []
    pv01 = np.abs(sheet.delta["liabilities"] @ pricer.unit_shock(RATES))
    abroad = {
        pricer.market.currencies[placed.curve.name]
        for placed in pricer.curves
        if sheet.delta["assets"].iloc[placed.rows].abs().sum() > _LEAST_SHARE * pv01
    } - {each.currency for each in exposures}
    if abroad:
        notes.append(f"Rate risk in {listing(sorted(abroad))} hedges no liability, and is not in the ratios.")
    if (beyond := abs(pricer.select(sheet.owed).dv01_beyond_last_pillar())) > _NOTEWORTHY * pv01:
        notes.append(
            f"{beyond / pv01:.0%} of the liabilities' PV01 comes from payments after their curve's last "
            "tenor, so the ratios at the longest tenors depend on how it is extrapolated."
        )
    return notes

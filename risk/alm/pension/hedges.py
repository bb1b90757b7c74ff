"""Tickets that bring a fund's hedge ratios to a target, sized by the hedge optimiser."""

import os
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import BalanceSheet
from risk.alm.pension.collateral import CollateralCalls, collateral_calls
from risk.alm.pension.hedge_targets import default_instruments, target_exposure
from risk.alm.pension.moves import INFLATION, RATES, Exposure, Tenors, stacked, totals
from risk.alm.pension.ratios import UNITS, HedgeRatios, hedge_ratios
from risk.alm.pension.stress import rise_in_yields
from risk.alm.pension.surplus import SurplusAtRisk, surplus_at_risk
from risk.config.pension import CollateralConfig, LiabilityHedgeConfig, SurplusConfig, split_options
from risk.core import theme
from risk.core.charts import bars
from risk.core.errors import InputError, Remedy, check_choice, listing
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.hedging import Hedge
from risk.hedging.analysis import solved_hedge
from risk.hedging.candidates import Instruments, candidates_for
from risk.hedging.problem import IllPosed
from risk.hedging.request import Request
from risk.market.market import Market
from risk.pricing import Book, book_on, pricer_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MISSED = 0.005  # a note says so if whole lots miss a target ratio by more than this
_AT_PAR = 1e-6  # of the face traded: what rounding a par coupon leaves of a swap's value


@dataclass(frozen=True, repr=False, eq=False)
class LiabilityHedge(Result):
    """The trades that `hedge_liabilities` chose. Risk before and after is worked out when first used.

    Attributes
    ----------
    hedge : Hedge
        The optimiser's result, with sizes by candidate and exposures by driver.
    targets : dict
        The target ratio of each risk. For a risk that was kept, it is the ratio before the trades.
    before, after : HedgeRatios
        Of the book, and of the book with the trades.
    risk_options, collateral_options : dict
        What `surplus` passes to `surplus_at_risk`, and `collateral` to `collateral_calls`.
    provenance : Provenance
        The date, sources and notes.
    """

    hedge: Hedge
    targets: dict[str, float]
    before: HedgeRatios
    after: HedgeRatios
    risk_options: dict[str, Any]
    collateral_options: dict[str, Any]
    provenance: Provenance
    _json_fields = ("targets", "cost", "tickets", "effect", "by_tenor")

    @property
    def trades(self) -> Book:
        """The tickets as a book, with any cash that pays for them."""
        return self.hedge.trades

    @property
    def hedged(self) -> Book:
        """`book + trades`."""
        return self.hedge.hedged

    @property
    def tickets(self) -> pd.DataFrame:
        """By ticket: what to do, its size and terms, its model price, DV01, IE01 and cost."""
        table, priced = self.hedge.tickets.copy(), pricer_for(self.trades, self.hedge.fitted.market)
        financing = (table["type"] == "cash") & (table["currency"] == self.currency)
        table.loc[financing, "action"] = table["action"].map({"buy": "lend", "sell": "borrow"})
        if INFLATION in self.targets:
            rise = totals(self.before.exposures).loc[INFLATION].sum().reindex(priced.drivers, fill_value=0.0)
            table.insert(
                len(table.columns) - 1, "ie01", priced.delta_along(rise.to_numpy()[None])[:, 0] + 0.0
            )
        return table

    @property
    def cost(self) -> float:
        """The estimated cost of trading."""
        return self.hedge.cost

    @property
    def by_tenor(self) -> pd.DataFrame:
        """By risk and tenor: the hedge ratio "before" and "after", as fractions."""
        return pd.DataFrame({"before": self.before.by_tenor["ratio"], "after": self.after.by_tenor["ratio"]})

    @cached_property
    def surplus(self) -> tuple[SurplusAtRisk, SurplusAtRisk]:
        """`surplus_at_risk` before and after."""
        before, after = (
            surplus_at_risk(book, self.hedge.fitted.market, executor=self.hedge.executor, **self.risk_options)
            for book in (self.hedge.book, self.hedged)
        )
        return before, after

    @cached_property
    def collateral(self) -> tuple[CollateralCalls, CollateralCalls]:
        """`collateral_calls` before and after, for a rise in yields of the buffer."""
        market, options = self.hedge.fitted.market, self.collateral_options
        rise = rise_in_yields(options.get("buffer", CollateralConfig.buffer))
        before, after = (collateral_calls(b, market, rise, **options) for b in (self.hedge.book, self.hedged))
        return before, after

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
        return self.hedge.to_csv(path)

    @cached_property
    def effect(self) -> pd.DataFrame:
        """("before", "after") x the hedge ratio of each risk, and the main figures of risk and collateral.

        Those are "at_risk" and "ratio_at_risk" of the surplus, the collateral's "headroom" after a rise in
        yields of the buffer, and its "yield_headroom".
        """
        rows = [
            {
                **ratios.total.loc[list(self.targets), "ratio"],
                "at_risk": surplus.at_risk,
                "ratio_at_risk": surplus.ratio_at_risk,
                "headroom": collateral.table["headroom"].iloc[0],
                "yield_headroom": collateral.yield_headroom,
            }
            for ratios, surplus, collateral in zip(
                (self.before, self.after), self.surplus, self.collateral, strict=True
            )
        ]
        return pd.DataFrame(rows, ["before", "after"], dtype=float)

    def summary(self) -> pd.DataFrame:
        """Hedge ratios, surplus at risk, collateral and cost, before and after."""
        effect, buffer = self.effect, self.collateral[0].settings.buffer
        rows = {f"Hedge ratio, {risk} (%)": 100 * effect[risk] for risk in self.targets} | {
            f"{self.surplus[0].label} surplus at risk": effect["at_risk"],
            "Funding ratio at risk (%)": 100 * effect["ratio_at_risk"],
            f"Collateral left at +{buffer:g} bp": effect["headroom"],
            "Rise in yields that exhausts it (bp)": effect["yield_headroom"],
        }
        return pd.DataFrame(rows).assign(**{"Trading cost": [0.0, self.cost]}).T

    def plot(self, risk: str = RATES) -> "Figure":
        """Chart the assets' exposure by tenor before and after, beside the liabilities'.

        Parameters
        ----------
        risk : {"rates", "inflation"}
            Which exposure.

        Returns
        -------
        plotly.graph_objects.Figure
            Three bars for each tenor.
        """
        check_choice("risk", risk, self.targets)
        before, after = self.before.by_tenor.loc[risk], self.after.by_tenor.loc[risk]
        columns = {
            "Assets before": before["assets"],
            "Assets after": after["assets"],
            "Liabilities": after["liabilities"],
        }
        colours = dict(zip(columns, (theme.GREY, theme.BLUE, theme.ORANGE), strict=True))
        title, unit = f"{risk.capitalize()}: before and after the hedge", f"{UNITS[risk]} ({self.currency})"
        return bars(pd.DataFrame(columns), title, unit, self.provenance, colours=colours)


@LiabilityHedgeConfig.document
def hedge_liabilities(
    book: Book,
    market: Market,
    ratio: float = LiabilityHedgeConfig.ratio,
    inflation_ratio: float | None = LiabilityHedgeConfig.inflation_ratio,
    instruments: Instruments = "swaps",
    *,
    keep: str | None = LiabilityHedgeConfig.keep,
    match: str | None = LiabilityHedgeConfig.match,
    tenors: Tenors = None,
    lot: Any = LiabilityHedgeConfig.lot,
    cost: Any = LiabilityHedgeConfig.cost,
    limits: Any = None,
    executor: Executor | None = None,
    **options: Any,
) -> LiabilityHedge:
    """Tickets that bring a pension fund's hedge ratios for rates and inflation to a target.

    Among the trades that reach it, `hedge`'s optimiser takes those that follow the target with least
    variance. They are paid for with borrowed cash, so the funding ratio stays as it is.

    Parameters
    ----------
    book : Book
        Assets and liabilities together, as for `funding`.
    market : Market
        No data after its `as_of` is used.
    {ratio}
    {inflation_ratio}
    instruments : "swaps", "bonds", or as for `hedge`
        "swaps" are rate and inflation swaps at each tenor, and "bonds" are par bonds and linkers.
    {keep}
    {match}
    tenors : list of str, optional
        As for `hedge_ratios`.
    {lot}
    {cost}
    limits : number, (least, most), or dict of them by instrument
        On each holding after the trade, as for `hedge`.
    executor : Executor, optional
        Runs the simulations.
    **options
        Those of `surplus_at_risk` and `collateral_calls`, for the figures before and after.

    Returns
    -------
    LiabilityHedge
        The tickets, with hedge ratios, surplus at risk and collateral before and after.

    Raises
    ------
    NoHedge
        If the instruments or the limits put the target out of reach.
    InputError
        If the book has no liabilities, or an argument is faulty.

    Examples
    --------
    >>> import risk
    >>> found = risk.hedge_liabilities(*risk.sample("pension"), ratio=0.9, inflation_ratio=0.8)
    >>> round(found.after.rates, 3), round(found.after.inflation, 3)
    (0.9, 0.8)
    """
    asked = LiabilityHedgeConfig(ratio, inflation_ratio, keep, match, lot, cost)
    # Checked now, though they are used only when the figures before and after are read.
    risk_options, collateral_options = split_options(options, SurplusConfig, CollateralConfig)
    before = hedge_ratios(book, market, tenors)
    sheet, exposures = before.sheet, before.exposures
    wanted = _wanted(asked, before)

    is_default = instruments is None or (isinstance(instruments, str) and instruments in ("swaps", "bonds"))
    if is_default:
        units = default_instruments(exposures, as_bonds=instruments == "bonds")
    else:
        units = candidates_for(instruments, sheet.pricer)
    given = pricer_for(units, market)
    by_tenor = asked.match == "tenor" if asked.match else is_default
    moves = stacked(exposures, Exposure.by_tenor, "tenor") if by_tenor else totals(exposures)
    target = target_exposure(sheet, exposures, given, wanted, moves)
    request = Request(target=target, limits=limits, lot=asked.lot, cost=asked.cost)
    matching = moves.set_axis([f"{where} {risk}" for risk, where in moves.index])
    try:
        found = solved_hedge(book_on(book, market.as_of), sheet.pricer, given, request, executor, matching)
    except IllPosed as refusal:
        cause = f"The target is out of reach. {refusal.cause} Choose instruments that have those exposures."
        also = [Remedy("match", ("total",), "To reach it in total only")] if by_tenor else []
        raise IllPosed(cause, also=also) from None

    found = replace(found, trades=_financed(found.trades, sheet))
    after = hedge_ratios(found.hedged, market, tenors)
    targets = {
        risk: float(before.total.loc[risk, "ratio"]) if aim is None else aim for risk, aim in wanted.items()
    }
    provenance = before.provenance.noting(_notes(found, after, targets))
    return LiabilityHedge(found, targets, before, after, risk_options, collateral_options, provenance)


def _notes(found: Hedge, after: HedgeRatios, targets: dict[str, float]) -> list[str]:
    """The optimiser's notes, less those about lowering risk, and notes on what the trades leave unhedged."""
    notes = [note for note in found.provenance.notes if not note.startswith(("No trade", "No instrument"))]
    by_curve = after.by_curve
    if len(apart := by_curve.index[by_curve["ratio"].isna() & (by_curve["assets"] != 0)].unique("curve")):
        notes.append(
            f"Hedges on {listing(apart)} leave the basis to the liabilities' own curves. It is in the "
            "surplus at risk, but not in the hedge ratios."
        )
    if not len(found.trades):
        notes.append("No trade is needed: the fund is at its target, to within a lot.")
    for risk, aim in targets.items():
        if abs((reached := after.total.loc[risk, "ratio"]) - aim) > _MISSED:
            notes.append(f"Whole lots leave the ratio for {risk} at {reached:.1%}, and not {aim:.1%}.")
    return notes


def _wanted(asked: LiabilityHedgeConfig, before: HedgeRatios) -> dict[str, float | None]:
    """The target of each risk that the liabilities have, or None for one that is to stay."""
    if before.inflation is None and (asked.inflation_ratio is not None or asked.keep):
        raise InputError(
            f"{before.sheet.pricer.book.source}: no liability follows inflation, so there is only a hedge "
            "ratio for rates. Give its target alone."
        )
    wanted: dict[str, float | None] = {RATES: asked.ratio}
    if before.inflation is not None:
        wanted[INFLATION] = asked.ratio if asked.inflation_ratio is None else asked.inflation_ratio
    return wanted | ({asked.keep: None} if asked.keep else {})


def _financed(trades: Book, sheet: BalanceSheet) -> Book:
    """The tickets with the cash that is borrowed for them, or that they raise, so that they are worth 0."""
    market = sheet.pricer.market
    priced = pricer_for(trades, market)
    if abs(price := priced.values.sum()) <= _AT_PAR * np.abs(priced.positions.size).sum():
        return trades
    name = stem = f"Hedge {market.currency} {'repo' if price > 0 else 'cash'}"
    taken, turn = sheet.pricer.book.positions.index, 1
    while name in taken:
        turn += 1
        name = f"{stem} ({turn})"
    cash = {"id": name, "type": "cash", "notional": round(-price, 2), "currency": market.currency}
    return trades + Book(pd.DataFrame([cash]), source=trades.source, simulated=trades.simulated)

"""The hedge page: tickets, the risk before and after them, their cost and their track record."""

from functools import partial
from typing import Any

import streamlit as st

import risk
from risk.config.hedge import DEFAULT_COST, METHODS
from risk.factors.shapes import SHAPES
from risk.hedging import Hedge
from risk.market.risk_factors import EQUITY, FX, RATES, RiskFactor
from risk.workbench import controls, editor, show
from risk.workbench.calls import run
from risk.workbench.visit import current
from risk.workbench.wording import escaped

OWN = "Your own instruments"

visit = current()
show.title(
    "Hedge",
    "Tickets that cut the book's risk. "
    "VaR and ES are those of the default Monte Carlo method, with the trades fully revalued.",
)
market, book, settings = visit.market, visit.book, visit.settings
currency = market.currency
with controls.row():
    method = controls.pick("Method", METHODS)
    own = visit.files.get(OWN)
    labels = [driver for driver in market.drivers if RiskFactor.parse(driver).kind in (RATES, EQUITY, FX)]
    if own:
        st.text_input("Instruments", f"Those of {own.name}", disabled=True, width=320, help="See More.")
        instruments: Any = own
    else:
        instruments = controls.pick_many(
            "Instruments", labels, blank="Benchmarks: 2Y, 5Y, 10Y, 30Y", width=320
        )
        instruments = [*instruments, *controls.contracts("Futures")] or None
    options = {"best": controls.number("Most tickets", None, 1, 50, placeholder="Any", width=120)}
    with st.popover("More", icon=":material/tune:"):
        controls.saved_file(OWN, "A file laid out as a book, in place of the box. It needs no sizes.")
        amount = partial(controls.number, value=None, least=0.0, placeholder="Any", width=380)
        options |= {
            "keep": controls.pick_many("Keep the exposure to", controls.with_titles(SHAPES)),
            "cost": amount("Cost (bp of yield)", placeholder=str(DEFAULT_COST)),
            "budget": amount(f"Most to spend ({currency})"),
            "limits": amount("Largest holding of each"),
            "lot": amount("Lot size", placeholder="Automatic"),
            "long_only": controls.toggle("Sell only what the book holds"),
        }
        if visit.benchmark is not None and controls.toggle("Against the benchmark"):
            options["benchmark"] = visit.benchmark
controls.offer_remedy("method", "Method", lambda name: f"Use {METHODS[name].lower()}", str)


def solved() -> Hedge:
    """The hedge for the chosen settings."""
    measure = {name: settings[name] for name in ("confidence", "horizon", "seed")}
    return run("hedge", risk.hedge, book, market, instruments, method=method, **options, **measure)


def tickets() -> None:
    """The trades, and what they do to VaR."""
    hedge = solved()
    before, after, label = hedge.before, hedge.after, hedge.before.settings.label
    show.headlines(
        show.money("VaR now", before.var, label),
        show.money("VaR hedged", after.var, was=before.var, rise="bad"),
        show.money("ES hedged", after.es, was=before.es, rise="bad"),
        show.money("DV01 hedged", after.dv01, was=before.dv01),
        show.money("Trading cost", hedge.cost),
    )
    if not len(hedge.trades):
        st.info(escaped(hedge.provenance.notes[-1]), icon=":material/info:")
        return
    if hedge.caution:
        st.warning(escaped(hedge.caution), icon=":material/warning:")
    show.table(f"Tickets (DV01 and cost in {currency})", hedge.tickets, total=["dv01", "cost"], rows=16)
    with controls.row():
        editor.add_to_book("Apply anyway" if hedge.caution else "Apply to the book", hedge.trades)
        show.download("Tickets as a book", hedge.to_csv, "tickets.csv")
    show.charts(hedge.plot(), hedge.plot_var(), height=340)


def before_and_after() -> None:
    """Exposures and stress losses with and without the trades."""
    hedge = solved()
    with show.beside(hedge.plot_stress(), 400, 0.55):
        show.table(f"Before and after ({currency})", hedge.summary())
    left, right = st.columns([0.55, 0.45], gap="medium")
    with left:
        show.table(f"Stress P&L ({currency})", hedge.stress.sort_values("before"), signed=True)
    with right:
        show.table(f"Key-rate DV01 ({currency})", hedge.key_rate, total=True)


def frontier() -> None:
    """The risk left at each trading cost."""
    found = run("frontier", solved().frontier, 5)
    show.chart(found.plot())
    show.table(f"Risk left at each cost ({currency})", found.summary())


def track_record() -> None:
    """How each method would have done on past dates."""
    with controls.row():
        start = controls.backtest_start(2, 250)
        periods = controls.with_titles(["weekly", "monthly", "quarterly"])
        rebalance = controls.switch("Rebalance", periods, "monthly")
    test = {"start": start, "rebalance": rebalance, "cost": options["cost"]}
    record = run("record", risk.hedging.walk_forward, book, market, instruments, **test)
    st.caption(
        "Each method's hedge of today's book, refitted on past dates with no later data. "
        "Of the settings under More, only the cost applies."
    )
    show.chart(record.plot())
    show.table(f"Track record ({currency})", record.summary())


show.tabs(
    {
        "Tickets": tickets,
        "Before and after": before_and_after,
        "Cost frontier": frontier,
        "Track record": track_record,
    }
)

"""The tracking-trades page: tickets that bring the book closer to its benchmark."""

from functools import partial

import streamlit as st

import risk
from risk.workbench import benchmark_choice, controls, editor, show
from risk.workbench.calls import run
from risk.workbench.visit import current
from risk.workbench.wording import escaped

visit = current()
show.title(
    "Tracking trades",
    "Tickets that bring tracking error to a target with the least turnover, or as low as the limits allow. "
    "Turnover is the lesser of purchases and sales.",
)
market, benchmark = visit.market, visit.benchmark


def trades() -> None:
    """The limits, and the tickets that meet them."""
    with controls.row():
        from_cash = controls.switch("Start from", {False: "The book", True: "Cash"})
        count = partial(controls.number, least=1, placeholder="Any", width=120)
        options = {
            "target_bp": controls.number("Target (bp a year)", None, 0.0, placeholder="Least", width=140)
        }
        if from_cash:
            options["cash"] = controls.number(f"Cash ({market.currency})", 1e8, 1.0)
            options["max_bonds"] = count("Bonds to buy", 100)
        else:
            turnover = controls.number("Most turnover (%)", 10.0, 0.0, 200.0, 1.0, width=150)
            options |= {"turnover": turnover / 100, "max_bonds": count("Most bonds", None)}
            options["max_trades"] = count("Most trades", None)
        with st.popover("More", icon=":material/tune:"):
            amount = partial(controls.number, value=None, width=380)
            options["lot"] = amount("Lot size (face)", least=0.0, placeholder="Automatic")
            options["minimum"] = amount("Minimum size (face)", least=0.0, placeholder="One lot")
            if not from_cash:
                options["cash"] = (
                    amount(f"Money in, or out if negative ({market.currency})", placeholder="0") or 0.0
                )
                options["spend_cash"] = controls.toggle("Spend the book's own cash")
            options["long_only"] = controls.toggle("Sell only what the book holds", True)
            options["self_financing"] = controls.toggle("Pay for purchases with sales", True)
            candidates = controls.saved_file(
                "Candidates", "A file laid out as a book. By default the benchmark's bonds."
            )

    book = None if from_cash else visit.book
    found = run("trades", risk.tracking_trades, book, benchmark, market, candidates, **options)
    show.headlines(
        show.Headline("Tracking error now", f"{1e4 * found.before.annual:,.1f} bp", "a year"),
        show.Headline("After the trades", f"{1e4 * found.after.annual:,.1f} bp", "a year"),
        show.Headline("Turnover", f"{found.turnover:.1%}", "of net assets"),
        show.Headline("Trades", f"{len(found.tickets):,}", f"leaving {found.bonds['after']:,} securities"),
    )
    if found.reached is False:
        st.warning(escaped(found.provenance.notes[0]), icon=":material/warning:")
    elif found.tickets.empty:
        st.info(escaped(found.provenance.notes[0]))
    if len(found.tickets):
        show.table(f"Tickets (values in {market.currency})", found.tickets, rows=10)
        with controls.row():
            if not from_cash:
                words = f"Applied {len(found.tickets):,} trades to the book"
                editor.rebalance("Apply to the book", found.rebalanced, words)
            show.download("Tickets as a book", found.to_csv, "tracking_tickets.csv")
    show.chart(found.plot(), 340)


if benchmark is None:
    show.tabs({"Choose a benchmark": benchmark_choice.choose})
else:
    trades()

"""The credit page: spread risk by group, issuers, and loss on default."""

import streamlit as st

import risk
from risk.exposure.credit import VIEWS
from risk.workbench import controls, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current

AMOUNTS = ["exposure", "cs01", "dts"]

visit = current()
show.title(
    "Credit",
    "CS01 is the loss if spreads rise by 1 bp, and duration times spread (DTS) is the loss if they double. "
    "Loss on default nets an issuer's bonds and CDS, and is not in VaR.",
)
market = visit.market
book, currency = relative.book(relative.options()), relative.unit()
credit = run("credit", risk.credit_risk, book, market)


def bases() -> None:
    if len(credit.basis):
        show.table(f"Swap spreads and bases, not in CS01 ({currency})", credit.basis)


def spreads() -> None:
    show.headlines(
        show.money("Credit exposure", credit.positions["exposure"].sum(), "net of protection"),
        show.money("CS01", credit.cs01, "loss per +1 bp"),
        show.money("DTS", credit.dts, "loss if spreads double"),
    )
    with controls.row():
        by = controls.pick("By", list(dict.fromkeys([*VIEWS, *controls.groupings(book)])))
        measure = controls.pick("Measure", {"cs01": "CS01", "dts": "Duration times spread"}, width=220)
    with show.beside(credit.plot(by, measure), 440, 0.5):
        show.table(
            f"By {by} ({currency}, spreads in bp)",
            run("grouped", credit.by, by),
            total=AMOUNTS,
            share=measure,
        )
    bases()


def issuers() -> None:
    with controls.row():
        choices: dict[int | None, str] = {None: "By class and seniority"}
        choices |= {percent: f"{percent}%" for percent in (0, 20, 40, 60)}
        recovery = controls.pick("Recovery, where the book states none", choices, width=260)
    found = run("defaults", risk.credit_risk, book, market, recovery=recovery)
    if found.issuers.empty:
        st.info("The book's credit has no single issuer.", icon=":material/info:")
        return
    var = run("result", risk.value_at_risk, book, market, **visit.settings)
    shares, worst = found.concentration, found.issuers["loss_on_default"]
    cards = [
        show.money("Largest loss on default", worst.iloc[0], worst.index[0]),
        show.money(f"{var.settings.label} VaR", var.headline_var, "of credit and all else"),
    ]
    if shares["issuers"]:
        as_equal = f"as concentrated as {shares['effective_number']:,.0f} equal ones"
        cards.append(show.Headline("Issuers with exposure", f"{shares['issuers']:,.0f}", as_equal))
        cards.append(show.Headline("Ten largest", f"{shares['top_10']:.0%}", "of issuers' exposure"))
    show.headlines(*cards)
    show.chart(found.plot_defaults(var.headline_var), 440)
    show.table(f"By issuer ({currency})", found.issuers, percent=["share"], total=AMOUNTS)


def positions() -> None:
    rows = credit.positions.drop(columns="is_index")
    show.table(f"Positions with spread risk ({currency})", rows, total=AMOUNTS, share="cs01", rows=18)


if credit.positions.empty:
    st.info("The book has no credit risk. The sample fund, on the Data page, has.", icon=":material/info:")
    bases()
else:
    show.tabs({"Spread risk": spreads, "Issuers and default": issuers, "Positions": positions})

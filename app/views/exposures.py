"""The exposures page: sensitivities, vega, prices and cash flows."""

import streamlit as st

import risk
from risk.config.var import VaRConfig
from risk.workbench import charts, controls, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current
from risk.workbench.wording import escaped

visit = current()
show.title(
    "Exposures", "How the book's value moves with the market. DV01 is the loss if yields rise by 1 bp."
)
market = visit.market
book, currency = relative.book(relative.options()), relative.unit()
exposures = run("exposures", risk.sensitivities, book, market, horizon=visit.settings["horizon"])


def sensitivities() -> None:
    totals = exposures.positions.sum()
    span = f"over {VaRConfig(horizon=exposures.horizon).days}"
    show.headlines(
        show.money("Value", totals["value"], "with accrued interest"),
        show.money("DV01", exposures.dv01, "loss per +1 bp"),
        show.money("Carry", totals["carry"], span, signed=True),
        show.money("Roll-down", totals["roll"], span, signed=True),
    )
    unit = f"P&L per +1 standard deviation ({currency})"
    show.charts(
        exposures.plot(),
        charts.factor_bars(exposures.factor_sd.sum(), "Factor exposures", unit, exposures.provenance),
        height=360,
    )
    tables = {
        "positions": "Totals",
        "key_rate": "Key-rate DV01",
        "factor": "P&L per +1 bp of score",
        "factor_sd": "P&L per +1 standard deviation",
    }
    with controls.row():
        table = controls.pick("Measure", tables, width=260)
        tag = controls.pick("By", [*controls.groupings(book), "position"])
    found = getattr(exposures, table) if tag == "position" else run("grouped", exposures.by, tag, table)
    shown, share = found.loc[:, found.any()], "dv01" if table == "positions" else None
    signed = {"positions": ["carry", "roll"], "key_rate": False}.get(table, True)
    show.table(f"{tables[table]} by {tag} ({currency})", shown, total=True, share=share, signed=signed)


def positions() -> None:
    book, currency = visit.book, market.currency  # prices are of the positions as they are held
    prices = run("prices", risk.price, book, market)
    flags = prices.select_dtypes(bool)
    filled = prices.drop(columns=flags.columns[~flags.any()]).dropna(axis=1, how="all")
    st.caption(
        f"Value and DV01 are in {currency}, prices per 100 of face, spreads in bp and duration in years."
    )
    show.table("Prices and yields", filled, total=["value", "dv01"], share="value", rows=18)
    if len(deliverables := run("deliverables", risk.deliverables, book, market)):
        show.table("Futures' deliverable bonds", deliverables)
    if len(book.skipped):
        show.table("Left out", book.skipped.dropna(axis=1, how="all"))


def profile() -> None:
    book = visit.book
    with controls.row():
        if len(book.positions) <= 1000:
            position = controls.pick(
                "Position",
                {None: "The book", **{i: str(i) for i in risk.pricing.pricer_for(book, market).ids}},
                width=320,
            )
        else:
            position = (
                controls.text("Position", placeholder="An id, or blank for the book", width=320) or None
            )
    found = run("profile", risk.price_profile, book, market, position=position)
    with show.beside(found.plot(), 480):
        show.table(f"By shift of yields ({found.unit})", found.summary())


def vega() -> None:
    grid = exposures.vega_grid
    with show.beside(exposures.plot_vega(), 420):
        show.table(f"Vega by bucket ({currency})", grid.where(grid != 0), total=True)
    held = [code for code in grid.index.unique("currency") if code in market.currencies.values()]
    with controls.row():
        code = controls.pick("Surface", held or list(dict.fromkeys(market.currencies.values())))
        surface = run("surface", risk.vol_surface, market, code)
        expiry = controls.pick(
            "Smile at expiry", {None: "3M, 1Y and 5Y", **{e: e for e in surface.atm.index}}
        )
        tenor = controls.pick("Tenor", list(dict.fromkeys(["10Y", *surface.atm.columns])))
        tag = controls.pick("By", [*controls.groupings(book), "position"])
    st.caption(
        escaped(" ".join(note for note in surface.provenance.notes if note not in market.provenance.notes))
    )
    show.charts(surface.plot(), surface.plot_smile(expiry, tenor), height=440)
    if len(surface.caplets):
        with show.beside(surface.plot_caplets(), 360, 0.4):
            show.table("Caplets by strike in percent (bp)", surface.caplets, places=1)
    found = exposures.vega if tag == "position" else run("vega", exposures.by, tag, "vega")
    show.table(f"Vega by {tag} ({currency})", found[found.any(axis=1)], total=True)


def cash_flows() -> None:
    with show.beside(exposures.plot_ladder(), 480):
        show.table(f"Scheduled payments ({currency}, undiscounted)", exposures.cash_flows, total=True)


show.tabs(
    {
        "Sensitivities": sensitivities,
        **({"Vega": vega} if exposures.positions["vega"].any() else {}),
        "Prices": positions,
        "Price against rates": profile,
        "Cash flows": cash_flows,
    }
)

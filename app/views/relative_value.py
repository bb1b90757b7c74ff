"""The relative-value page: rich and cheap tenors, curve trades and bonds."""

import risk
from risk.config.hedge import CURVE_MODELS, RelativeValueConfig
from risk.workbench import controls, editor, show
from risk.workbench.calls import run
from risk.workbench.visit import MissingInput, current

visit = current()
show.title(
    "Relative value",
    "How far yields lie from the factor model. "
    "A positive residual is a yield above the model's, so that point is cheap.",
)
market = visit.market
top = controls.row()
with top:
    curve = controls.curve()
    window = controls.number("Window (dates)", RelativeValueConfig.window, 60, 5000, 50)


def tenors() -> None:
    """Each tenor against the factor model."""
    found = run("richness", risk.hedging.rich_cheap, market, curve, window=window)
    table = found.summary()
    with top:
        tenor = controls.pick("History of", table.index, table["z_score"].abs().idxmax(), width=130)
    show.charts(found.plot(), found.plot_history(tenor), height=360)
    show.table("Rich and cheap tenors (yields in %, residuals in bp)", table)


def trades() -> None:
    """Ranked spreads and butterflies, and one trade's tickets."""
    with controls.row():
        kind = controls.switch("Kind", {"both": "Both", "spread": "Spreads", "butterfly": "Butterflies"})
        days = RelativeValueConfig.options()["horizon"]
        horizon = controls.number("Held for (days)", days.default, days.ge, days.le)
        options = {"kind": None if kind == "both" else kind, "window": window, "horizon": horizon}
        found = run("trades", risk.hedging.curve_trades, market, curve, **options)
        name = controls.pick("Trade", found.trades.index)
        dv01 = controls.number(f"Main leg's DV01 ({market.currency})", 10_000, step=1000, width=200)
    show.charts(found.plot(), found.plot_history(name), height=380)
    tickets = run("tickets", found.tickets, name, dv01)
    show.table(f"Tickets for {name}", tickets.positions.dropna(axis=1, how="all"))
    editor.add_to_book("Add to the book", tickets)
    show.table("Factor-neutral trades, best first (bp)", found.summary())


def bonds() -> None:
    """The book's bonds against a curve fitted to their prices."""
    book = visit.book
    if "price" not in book.positions or book.positions["price"].isna().all():
        raise MissingInput(
            "This fits a curve to the book's own bond prices. "
            "Add a price column to the book on the Data page."
        )
    model = controls.switch("Model", CURVE_MODELS)
    found = run("fit", risk.hedging.bond_curve, book, market, model, curve)
    show.charts(found.plot(), found.plot_yields())
    show.table("Bonds, cheapest first (yields in %, residuals and spreads in bp)", found.summary())


show.tabs({"Rich and cheap": tenors, "Curve trades": trades, "Bonds": bonds})

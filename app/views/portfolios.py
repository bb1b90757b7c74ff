"""The portfolios page: principal portfolios, allocation, market structure and a walk-forward test."""

from typing import Any

import streamlit as st

import risk
from risk.config.portfolios import BASES, CLEANINGS, METHODS
from risk.portfolios import STRATEGIES
from risk.workbench import controls, editor, show
from risk.workbench.calls import curve_history, define, run
from risk.workbench.visit import MissingInput, current

CAP = "Largest weight (%)"

visit = current()
show.title(
    "Principal portfolios",
    "Uncorrelated portfolios of your assets, in order of variance. "
    "The first is usually the market; those in grey may be noise.",
)
prices = visit.data.tables.get("prices")


def choose_assets() -> tuple[str, Any, dict[str, Any]]:
    """Which assets, with the source and the options that give their returns."""
    if visit.data.curves:
        market = visit.market
        assets = controls.switch("Assets", ["Stocks", "Bonds", "Both"]) if prices else "Bonds"
        source = curve_history(next(iter(market.curves))) if assets == "Bonds" else market
        return assets, source, {"tenors": "all" if assets == "Both" else None}
    if not prices:
        raise MissingInput("This needs share prices or a yield curve. Add either on the Data page.")
    if prices.error:
        raise prices.error
    answers = [answer.to_dict() for answer in visit.data.settings.answers]
    return "Stocks", define("prices", prices.code, lambda: prices.value, prices), {"answers": answers or None}


top = controls.row()
with top:
    assets, source, given = choose_assets()
    # A span counts back from the assets' own last date, which may lie well before the curve's.
    dates = prices.value.index if prices and assets != "Bonds" else source.dates
    dates = dates[dates <= str(visit.market.as_of)] if visit.data.curves else dates
    start = controls.since(5, dates=dates) if len(dates) else None
    basis = controls.switch("Basis", controls.with_titles(BASES))
returns = run("returns", risk.portfolios.asset_returns, source, start=start, **given)
first, last = returns.index[[0, -1]]
st.caption(
    f"Returns of {returns.shape[1]:,} assets from {first:%Y-%m-%d} to {last:%Y-%m-%d}: "
    f"{(last - first).days / 365.25:.1f} years."
    + (
        ""
        if prices
        else " They are the curve's constant-maturity bonds. For stocks, add prices on the Data page."
    )
)


def portfolios() -> None:
    found = run("portfolios", risk.principal_portfolios, returns, basis=basis)
    with top:
        name = controls.pick("Weights of", found.weights.columns[:50], width=130)
    show.headlines(
        *(
            show.Headline(str(each), f"{share:.1%}", "of variance")
            for each, share in found.explained.head(3).items()
        )
    )
    show.charts(found.plot(), found.plot_weights(name), height=380)
    show.table("Principal portfolios", found.summary())
    leading = found.weights.iloc[:, :10]
    show.table("Weights of the first ten", leading, percent=tuple(leading.columns), total=True)


def allocation() -> None:
    with controls.row():
        method = controls.pick("Method", controls.with_titles(METHODS), width=210)
        cleaning = controls.pick("Covariance", controls.with_titles(CLEANINGS), width=150)
        most = controls.number(CAP, None, 0.01, 100.0, placeholder="Any", help="Long or short.")
        long_only = controls.toggle("Long only", True)
    controls.offer_remedy("max_weight", CAP, "Allow {:.1%}".format, lambda cap: f"{100 * cap:g}")
    controls.offer_remedy("cleaning", "Covariance", "Use {}".format, str)
    limits = {"long_only": long_only, "max_weight": most and most / 100}
    found = run("allocation", risk.allocate, returns, method, **limits, basis=basis, cleaning=cleaning)
    sources = run("sources", found.diversification)
    show.headlines(
        show.Headline("Volatility", f"{found.volatility:.2%}", "a year, in sample"),
        show.Headline("Expected return", f"{found.expected_return:.2%}", "the history's noisy mean"),
        show.Headline("Effective bets", f"{sources.bets:.1f}", "on principal portfolios"),
    )
    show.charts(found.plot(), sources.plot())
    show.table("Allocation", found.summary())
    if not visit.data.curves:
        st.caption("To add it to a book and measure its VaR, add a yield curve on the Data page.")
        return
    with controls.row():
        value = controls.amount("Invest", 1_000_000, 1, width=200)
        editor.add_to_book("Add to the book", run("holdings", found.to_book, visit.market, value))


def structure() -> None:
    with st.popover("Sectors", icon=":material/category:"):
        sent = controls.saved_file("Tickers and their sectors")
    sectors = run("sectors", risk.ingest.read_sectors, sent) if sent else None
    if sectors is None and visit.data.sample:
        sectors = run("sectors", risk.ingest.sample_sectors)
    groups = None
    if sectors is not None and assets != "Bonds":
        groups = run("groups", risk.portfolios.asset_groups, sectors, list(returns.columns))
    found = run("structure", risk.portfolios.market_structure, returns, groups)
    show.charts(found.plot(), found.plot_clusters(), height=500)
    show.table("Groups on the leading components", found.summary())


def absorption() -> None:
    step = 15 if len(returns) > 3000 else 5  # closer dates than the chart can show would only cost time
    found = run("absorption", risk.portfolios.absorption_ratio, returns, step=step)
    st.caption("The share of variance in the leading portfolios. When it is high, the assets move as one.")
    show.chart(found.plot())
    show.table("Absorption ratio", found.summary())


def walk_forward() -> None:
    with controls.row():
        usual, known = ["risk-parity", "min-variance"], controls.with_titles(STRATEGIES)
        strategies = controls.pick_many("Strategies", known, usual, width=480, blank="Equal weight")
        cost = controls.number("Cost (bp traded)", 10.0, 0.0, 500.0, 1.0)
    found = run("record", risk.portfolios.walk_forward, returns, strategies or ["equal-weight"], cost=cost)
    show.chart(found.plot())
    show.table("Out of sample, after costs", found.summary())


show.tabs(
    {
        "Portfolios": portfolios,
        "Allocation": allocation,
        "Structure": structure,
        "Absorption": absorption,
        "Walk-forward": walk_forward,
    }
)

"""The factors page: the curve's principal components, their stability and their variants."""

import streamlit as st

import risk
from risk.config.factors import FactorsConfig
from risk.core.errors import InputError
from risk.factors import CurveFactors
from risk.factors.credit import spread_histories
from risk.factors.volatility import surface_histories
from risk.pca import RobustComponents
from risk.workbench import charts, controls, show
from risk.workbench.calls import curve_history, define, run
from risk.workbench.visit import current

VARIANTS = {
    "standard": "Standard",
    "robust": "Robust: bad cells set aside",
    "reweighted": "Reweighted: odd days count less",
    "sparse": "Sparse",
    "kernel": "Kernel",
    "ica": "Independent components",
    "factor": "Factor analysis",
}

visit = current()
show.title(
    "Factors",
    "The curve's main patterns of movement. "
    "Shift raises all yields, twist steepens the curve and curvature raises its belly.",
)
market = visit.market
with controls.row():
    name = controls.curve()
    curves = curve_history(name)
    start = controls.since(5, dates=curves.dates)
    on = controls.switch("Fitted to", controls.with_titles(FactorsConfig.options()["on"].choices))
    halflife = controls.number("Half-life (dates)", None, 5, 5000, 25, placeholder="Equal weights")


def fitted_factors() -> CurveFactors:
    return run("factors", risk.curve_factors, curves, start, on=on, halflife=halflife)


def loadings() -> None:
    factors = fitted_factors()
    cards = []
    for shape in factors.named:
        detail = f"of variance; sd {factors.volatility[shape]:.1f} bp"
        cards.append(show.Headline(shape.capitalize(), f"{factors.explained[shape]:.1%}", detail))
    if cards:
        show.headlines(*cards)
    try:
        chart = run("bands", risk.pca.bootstrap_bands, factors, draws=200).plot()
    except InputError:
        chart = factors.plot()
        st.caption("The loadings have no error bands, since this history is too short or too gappy for them.")
    show.charts(chart, factors.plot_scree())
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show.table("Loadings (bp of yield per bp of score)", factors.first().loadings)
    with right:
        show.table("Share of variance", factors.summary(), percent=tuple(factors.summary().columns[1:]))


def scores() -> None:
    factors = fitted_factors()
    with show.beside(factors.plot_scores(), 480):
        show.table("Scores (bp)", factors.first().scores.iloc[::-1], places=1)


def stability() -> None:
    with controls.row():
        window = controls.number("Window (dates)", None, 36, 5000, 50, placeholder="One year")
        shape = controls.switch("Loadings of", controls.with_titles(["shift", "twist", "curvature"]))
    rolling = run(
        "rolling", risk.factors.rolling_factors, curves, window, start=start, on=on, halflife=halflife
    )
    show.charts(rolling.plot(), rolling.plot_volatility(), height=340)
    show.charts(rolling.plot_loadings(shape), rolling.plot_angle(), height=340)
    show.table("Stability by factor", rolling.summary())


def sliders() -> None:
    factors = fitted_factors()
    left, right = st.columns([1, 2.4], gap="large")
    with left:
        sizes = {
            shape: controls.slider(
                f"{shape.capitalize()} (bp of score)", 300, start=50 if shape == "shift" else 0
            )
            for shape in factors.named
        }
    code = f"factors.loadings[{list(sizes)!r}] @ {list(sizes.values())!r}"
    move = define("move", code, lambda: factors.loadings[list(sizes)] @ list(sizes.values()), factors)
    today = curves.yields.iloc[-1].dropna()
    lines = {"Moved": today + move / 100, str(market.as_of): today}
    with right:
        show.chart(charts.curve_lines(lines, "The curve under these scores", market.provenance), 420)
    with left, show.errors_in_place():
        book, prefix = visit.book, f"{name}:" if len(market.curves) > 1 else ""
        shocks = define("shocks", f"move.add_prefix({prefix!r})", lambda: move.add_prefix(prefix), move)
        pnl = run("pnl", risk.revalue, book, market, shocks).iloc[0]
        show.headlines(show.money("P&L of the book", pnl, "fully revalued", signed=True))
    show.table("Move by tenor (bp)", move.to_frame("move").T, places=1, changes=list(move.index))


def variants() -> None:
    factors = fitted_factors()
    with controls.row():
        method = controls.pick("Variant", VARIANTS, width=280)
        count = controls.number("Components", min(3, len(factors.loadings)), 1, 10)
        scale = controls.toggle("Scale to correlations")
    tenors = list(factors.loadings.index)
    shown = run("shown", curves.between, start)
    if on == "changes":
        table = run("table", shown.changes, tenors)
    else:
        table = define("table", f"shown.yields[{tenors!r}]", lambda: shown.yields[tenors], shown)
    fit = run("fit", risk.principal_components, table, count, scale, method=method, halflife=halflife)
    st.caption("These components are in order of variance over all tenors, and are not named by shape.")
    show.charts(fit.plot_loadings(count), fit.plot_scree())
    show.table("Components", fit.summary(), percent=("explained", "cumulative"))
    if isinstance(fit, RobustComponents):
        show.table("Cells set aside", fit.bad_ticks)


def odd_days() -> None:
    outliers = run("outliers", risk.pca.find_outliers, fitted_factors())
    st.caption(
        "Far to the right, the factors moved a lot. "
        "Far up, the curve moved in a way that they do not describe."
    )
    with show.beside(outliers.plot(), 480):
        show.table("Dates past either limit", outliers.summary())


def credit() -> None:
    st.caption(
        "How the market's spreads move together. Market widens them all, "
        "and quality widens the lower grades against the higher."
    )
    fitted = run("credit", risk.credit_factors, market, start, on=on, halflife=halflife)
    cards = [
        show.Headline(name[0].upper() + name[1:], f"{fitted.explained[name]:.1%}", "of variance")
        for name in fitted.named
    ]
    if cards:
        show.headlines(*cards)
    show.charts(fitted.plot(), fitted.plot_scores())
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show.table("Move for one standard deviation (bp)", fitted.moves.iloc[:, :3], places=2)
    with right:
        show.table("Share of variance", fitted.summary(), percent=("explained", "cumulative"))


def volatility() -> None:
    st.caption(
        "How swaptions' volatilities move together. Level raises them all, "
        "expiry raises long expiries against short ones, and tenor does the same along the tenors."
    )
    with controls.row():
        code = controls.pick("Surface", list(surface_histories(market)))
        fitted = run("vols", risk.vol_factors, market, start, currency=code, on=on, halflife=halflife)
        factor = controls.pick("Factor", list(fitted.names[:5]))
    if cards := [
        show.Headline(n.capitalize(), f"{fitted.explained[n]:.1%}", "of variance") for n in fitted.named
    ]:
        show.headlines(*cards)
    show.charts(fitted.plot(factor), fitted.plot_scores())
    show.table("Share of variance", fitted.summary(), percent=("explained", "cumulative"))


show.tabs(
    {
        "Loadings": loadings,
        "Scores": scores,
        "Stability": stability,
        "Move the curve": sliders,
        "PCA variants": variants,
        "Odd days": odd_days,
        **({"Credit": credit} if len(spread_histories(market)) > 1 else {}),
        **({"Volatility": volatility} if surface_histories(market) else {}),
    }
)

"""The term-structure page: the term premium, Nelson-Siegel factors and their forecasts."""

import streamlit as st

import risk
from risk.config.term_structure import DECAYS, MODELS
from risk.factors.term_structure.premium import FEWEST_MONTHS
from risk.workbench import controls, show
from risk.workbench.calls import curve_history, run

show.title(
    "Term structure",
    "What yields say about future rates: the premium that they hold for risk, "
    "their level, slope and curvature, and how well those forecast.",
)
with controls.row():
    name = controls.curve()
curves = curve_history(name)


def premium() -> None:
    found = run("premium", risk.term_premium, curves)
    with controls.row():
        tenor = controls.pick("Tenor", list(found.premium.columns[::-1]))
    last = found.summary().loc[tenor]
    show.headlines(
        show.Headline(f"{tenor} zero yield", f"{last['fitted yield (%)']:.2f}%", "as the model fits it"),
        show.Headline("Expected rates", f"{last['expected rates (%)']:.2f}%", "the risk-neutral yield"),
        show.Headline("Term premium", f"{last['premium (%)']:.2f}%", f"mean {last['mean premium (%)']:.2f}%"),
    )
    show.chart(found.plot(tenor))
    show.table("Split by tenor", found.summary(), places=2)


def factors() -> None:
    with controls.row():
        model = controls.switch("Model", MODELS)
        decay = controls.pick("Decay times", DECAYS, width=260)
    fit = run("fit", risk.nelson_siegel, curves, model=model, decay=decay)
    st.caption("Slope is the short rate less the long one, so it falls when the curve steepens.")
    show.charts(fit.plot(), fit.plot_fit())
    left, right = st.columns(2, gap="medium")
    with left:
        show.table("Factors", fit.summary(), places=2)
    with right:
        show.table("Correlation of moves with the components", fit.against_components, places=2)


def forecasts() -> None:
    found = run("forecast", risk.diebold_li, curves)
    st.caption(
        "Diebold and Li's forecasts, each made from earlier data alone. "
        "Where the ratio is above 1, assuming no change did better."
    )
    show.charts(found.plot(), found.plot_scores())
    show.table("Record by months ahead", found.summary(), places=2)


if curves.dates.to_period("M").nunique() >= FEWEST_MONTHS:
    show.tabs({"Term premium": premium, "Nelson-Siegel": factors, "Forecasts": forecasts})
else:
    st.caption(f"With {FEWEST_MONTHS} months of history, this page also has the term premium and forecasts.")
    show.tabs({"Nelson-Siegel": factors})

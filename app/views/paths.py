"""The page of simulated curves: fans, quantiles and a file of the paths."""

import streamlit as st

import risk
from risk.config.paths import DRIFTS, LAYOUTS, MEASURES, PathsConfig
from risk.core.limits import SizeLimit
from risk.factors.dynamics.drift import read_view
from risk.workbench import controls, show
from risk.workbench.calls import run
from risk.workbench.dataset import file_name
from risk.workbench.visit import current

# Each visitor's results stay in the server's memory.
VALUES = SizeLimit(25_000_000, "simulated values", "Ask for fewer paths or steps, or use risk simulate.")
DOWNLOAD = 2_000_000  # values

show.title(
    "Simulated curves",
    "Where yields may go over months and years. The bands hold 50, 90 and 98% of the paths.",
)
market = current().market
with controls.row():
    curve = controls.curve()
    days = PathsConfig.options()["horizon"]
    horizon = controls.number("Horizon (business days)", days.default, days.ge, days.le, 250)
    steps = min(controls.number("Steps", PathsConfig.steps, 1, 360, width=130), horizon)
    count = controls.number("Paths", PathsConfig.paths, 100, 100_000, 1000, width=150)
    seed = controls.number("Seed", PathsConfig.seed, 0, width=130)
    bound = controls.number("Lower bound (%)", None, step=0.25, placeholder="The currency's")
with controls.row():
    drift = controls.switch("Median path", {**DRIFTS, "none": "Today's curve", "view": "My view"})
    if drift == "view":
        typed = controls.text("Yields (%)", placeholder="6M: 2Y=3.5; 1Y: 2Y=3, 10Y=4", width=320)
        drift = read_view(typed.split(";")) if typed else "none"
    own = market.curve_drivers(curve)
    others = controls.pick_many("Jointly with", sorted({*market.snapshot().levels, "spread:IG", "spread:HY"}))

VALUES.check(count * steps * (len(own) + len(others)), "This page")
options = {"curves": curve, "drivers": others, "drift": drift, "lower_bound": bound}
paths = run("paths", risk.simulate_curves, market, horizon, steps, count, seed, **options)

driver = controls.pick("Fan of", paths.drivers, paths.main_driver)
show.charts(paths.plot(driver), paths.plot_curve(), height=400)
show.table("At the horizon (yields in %)", paths.summary(), places=2)
show.table(f"Quantiles of {driver}", paths.quantiles(driver), places=2)

with controls.row():
    measure = controls.switch("Export", MEASURES)
    layout = controls.switch("Layout", controls.with_titles(LAYOUTS))
    name = file_name(f"paths_{measure}", current().data.simulated)
    show.download("Parquet", lambda: paths.table(measure, layout).to_parquet(), f"{name}.parquet")
    if paths.values.size <= DOWNLOAD:
        show.download("CSV", lambda: show.csv_bytes(paths.table(measure, layout)), f"{name}.csv")
    else:
        st.caption("For so many paths as CSV, use risk simulate --save.")

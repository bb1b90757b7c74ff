"""The benchmark page: tracking error, characteristics and active exposures."""

import streamlit as st

import risk
from risk.funds.tracking import MEMORIES
from risk.workbench import benchmark_choice, controls, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current

visit = current()
show.title(
    "Benchmark",
    "The book less its benchmark, which is scaled to the book's net assets. "
    "Tracking error is the standard deviation of a year's active return.",
)


def tracking() -> None:
    book, benchmark, market = visit.book, visit.benchmark, visit.market
    with controls.row():
        units = relative.units("bp")
        memory = controls.pick("Volatility", controls.with_titles(MEMORIES))
        groups = dict.fromkeys(["sector", "issuer", "rating", *controls.groupings(book), "position"])
        by = controls.pick("By", list(groups))
    found = run("tracking", risk.tracking_error, book, benchmark, market, memory=memory, units=units)
    var = run(
        "relative", risk.value_at_risk, book, market, benchmark=benchmark, units=units, **visit.settings
    )
    show.headlines(
        show.money("Tracking error", found.amount, "a year"),
        show.money("Relative VaR", var.headline_var, var.settings.label),
        show.Headline("Beta", "-" if found.beta is None else f"{found.beta:.3f}", "to the benchmark"),
        show.Headline("Active share", f"{found.active_share:.1%}", "by security"),
    )
    show.charts(found.plot(), found.plot(by), height=400)
    with show.beside(found.plot_weights(by), 460, 0.5):
        show.table(
            f"By {by} (weights in %, contributions in {found.currency})",
            found.table(by),
            places=2,
            total=True,
            share="contribution",
            changes=["active"],
        )


def characteristics() -> None:
    found = run("described", risk.characteristics, visit.book, visit.market, benchmark=visit.benchmark)
    with show.beside(found.plot(), 420, 0.5):
        show.table("Characteristics", found.summary().drop(index="Positions"), places=2)
        counts = found.table.loc["positions"].drop("active", errors="ignore")
        st.caption(
            f"Positions: {', '.join(f'{count:,.0f} in the {side}' for side, count in counts.items())}."
        )


def exposures() -> None:
    with controls.row():
        against = {"benchmark": visit.benchmark, "units": relative.units("bp")}
        by = controls.pick("CS01 by", ["sector", "rating", "class", "tenor", "issuer"])
    found = run("exposures", risk.sensitivities, visit.book, visit.market, **against)
    credit = run("credit", risk.credit_risk, visit.book, visit.market, **against)
    left, right = st.columns(2, gap="medium")
    with left:
        show.table(f"Totals ({found.currency})", found.summary().rename_axis(columns=None), places=2)
        show.table(
            f"Key-rate DV01 ({found.currency})", found.compared("key_rate"), total=True, changes=["active"]
        )
    with right:
        show.table(f"CS01 by {by} ({found.currency})", credit.compared(by), total=True, changes=["active"])
        show.table(
            f"P&L per +1 standard deviation ({found.currency})", found.compared("factor_sd"), signed=True
        )


if visit.loaded_benchmark:
    show.tabs(
        {
            "Tracking error": tracking,
            "Characteristics": characteristics,
            "Active exposures": exposures,
            "Choose the benchmark": benchmark_choice.choose,
        }
    )
else:
    show.tabs({"Choose a benchmark": benchmark_choice.choose, "Characteristics": characteristics})

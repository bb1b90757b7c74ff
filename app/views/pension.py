"""The pension page: funding, hedge ratios, surplus at risk, stress, collateral and a liability hedge."""

import math
from typing import Any

import streamlit as st

import risk
from risk.alm.pension.balance_sheet import liabilities_among
from risk.alm.pension.collateral import LARGEST_RISE, CollateralCalls
from risk.config.pension import ELIGIBLE, MATCHES, YEAR, CollateralConfig, SurplusConfig
from risk.pricing import pricer_for
from risk.workbench import controls, editor, show
from risk.workbench.calls import run
from risk.workbench.visit import MissingInput, current
from risk.workbench.wording import escaped

CONFIDENCES = {level: f"{100 * level:g}%" for level in (0.9, 0.95, 0.975, 0.99, 0.995)}
HORIZONS = {YEAR // 2: "6 months", YEAR: "1 year", 3 * YEAR: "3 years"}

visit = current()
show.title(
    "Pension",
    "Assets against liabilities, at market value. A hedge ratio is the share of the liabilities' "
    "sensitivity to rates or to inflation that the assets have too.",
)
market, book = visit.market, visit.book
currency = market.currency
if not liabilities_among(pricer_for(book, market)).any():
    raise MissingInput(
        "The book has no liabilities. Load the fund's projected benefits, or the sample pension fund."
    )

fund = run("funding", risk.funding, book, market)
ratios = run("ratios", risk.hedge_ratios, book, market)
risks = list(ratios.by_tenor.index.unique("risk"))
show.headlines(
    show.Headline("Funding ratio", f"{fund.ratio:.1%}", "assets over liabilities"),
    show.money("Surplus", fund.surplus, signed=True),
    show.money("Assets", fund.assets, "net of borrowing"),
    show.money("Liabilities", fund.liabilities, f"duration {fund.duration:.1f} years"),
    *(
        show.Headline(f"{name.capitalize()} hedged", f"{ratios.total.loc[name, 'ratio']:z.1%}")
        for name in risks
    ),
)

with st.popover("Assumptions", icon=":material/tune:"):
    with controls.row():
        measure: dict[str, Any] = {
            "confidence": controls.pick("Confidence", CONFIDENCES, SurplusConfig.confidence, width=130),
            "horizon": controls.pick("Horizon", HORIZONS, YEAR, width=130),
            "contributions": controls.amount("Contributions", 0.0),
        }
    with controls.row():
        measure |= {
            "cash_return": controls.number(
                "Cash earns (%)", None, -10.0, 100.0, 0.25, placeholder="Short rate"
            ),
            "equity_premium": controls.number("Shares earn more by (%)", 0.0, -20.0, 20.0, 0.5),
            "seed": visit.settings["seed"],
        }
    with controls.row():
        posting: dict[str, Any] = {
            "eligible": controls.pick("Eligible collateral", ELIGIBLE, CollateralConfig.eligible, width=250),
            "buffer": controls.number("Buffer (bp)", CollateralConfig.buffer, 1.0, 1000.0, 25.0),
        }
    with controls.row():
        posting["initial_margin"] = controls.amount("Initial margin", 0.0)
        bonds = controls.number(
            "Haircut on governments (%)", None, 0.0, 100.0, 0.5, placeholder="0.5 to 4", width=220
        )
        posting["haircuts"] = None if bonds is None else {"government": bonds}


def rise(found: CollateralCalls) -> str:
    """The rise in yields that exhausts the collateral."""
    size = found.yield_headroom
    return f"Over {LARGEST_RISE:,} bp" if size is None else f"{math.floor(size):,} bp"


def headroom_card(label: str, found: CollateralCalls) -> show.Headline:
    """That rise, against the buffer."""
    note = f"{'meets' if found.meets_buffer else 'short of'} the {found.settings.buffer:g} bp buffer"
    return show.Headline(label, rise(found), note, tone="ok" if found.meets_buffer else "breach")


def hedge_ratios() -> None:
    """Both sides' exposures by tenor, factor and curve."""
    show.charts(*map(ratios.plot, risks), height=330)
    look: dict[str, Any] = {"percent": ["ratio"], "headings": {"ratio": "Hedge ratio"}}
    left, right = st.columns(2, gap="medium")
    with left:
        show.table(f"In total (gain per bp, {currency})", ratios.total, **look)
        show.table(f"By tenor ({currency})", ratios.by_tenor, **look)
    with right:
        show.table(f"By factor ({currency})", ratios.by_factor, **look)
        show.table(f"By curve ({currency})", ratios.by_curve, **look)


def balance_sheet() -> None:
    """The benefits to be paid, and what each side is made of."""
    tag = controls.pick("Group by", controls.groupings(book))
    with show.beside(fund.plot(), 360):
        show.table(f"Value ({currency})", fund.by(tag), total=True)


def surplus_at_risk() -> None:
    """Where the surplus and the funding ratio may end."""
    found = run("surplus", risk.surplus_at_risk, book, market, **measure)
    show.headlines(
        show.money("Surplus at risk", found.at_risk, found.label),
        show.money("Expected shortfall", found.es, found.label),
        show.Headline("Funding ratio at risk", f"{found.ratio_at_risk:.1%}", f"from {found.ratio:.1%} today"),
        show.Headline("Chance of a deficit", f"{found.deficit_probability:.0%}", "at the end"),
        show.money("Benefits paid", found.benefits, "on the way"),
    )
    show.charts(found.plot(), found.plot_contributions(), height=340)
    left, right = st.columns(2, gap="medium")
    with left:
        headings = {"ratio": "Funding ratio"}
        show.table(f"At the end ({currency})", found.quantiles, percent=["ratio"], headings=headings)
    with right:
        tag = controls.pick("Contributions by", controls.groupings(book))
        parts = found.by(tag).sort_values("at_risk", ascending=False)
        headings = {"at_risk": "Surplus at risk"}
        show.table(f"Contributions ({currency})", parts, total=True, share="at_risk", headings=headings)


def stress() -> None:
    """The funding ratio after each scenario."""
    found = run("stress", risk.funding_stress, book, market)
    show.chart(found.plot(), 420)
    show.table(
        f"Funding under stress ({currency})",
        found.table.sort_values("ratio"),
        percent=["ratio", "ratio_change"],
        signed=["surplus_change", "ratio_change"],
        headings={
            "ratio": "Funding ratio",
            "ratio_change": "Change in ratio",
            "surplus_change": "Change in surplus",
        },
    )


def collateral() -> None:
    """What the hedges would call, and what is left to meet it."""
    found = run("collateral", risk.collateral_calls, book, market, **posting)
    worst = found.table.loc[found.worst]
    show.headlines(
        headroom_card("Rise in yields that exhausts it", found),
        show.money("Free collateral", found.available, "today, after haircuts"),
        show.money("Called in the worst case", worst["call"], str(found.worst)),
        show.money("Left after that call", worst["headroom"], signed=True),
    )
    show.charts(found.plot(), found.plot_scenarios(8), height=380)
    left, right = st.columns([0.42, 0.58], gap="medium")
    with left:
        show.table(f"Free collateral today ({currency})", found.today, total=True)
        show.table(
            "The parallel move that exhausts it", found.exhausted_by, headings={"move_bp": "Move (bp)"}
        )
    with right:
        show.table(f"Calls under stress ({currency})", found.summary(), signed=["headroom"], rows=11)
    show.table(f"Calls by source ({currency})", found.by_source.loc[found.summary().index], rows=6)


def hedge() -> None:
    """Tickets that reach the chosen hedge ratios."""
    with controls.row():
        targets = {
            key: controls.number(f"Hedge {name} to (%)", 100.0, 0.0, 200.0, 5.0) / 100
            for key, name in zip(("ratio", "inflation_ratio"), risks, strict=False)
        }
        instruments = controls.switch("With", {"swaps": "Swaps", "bonds": "Bonds on repo"})
        match = controls.pick("Match", MATCHES, width=250)
    options = {**targets, "instruments": instruments, "match": match, **measure, **posting}
    found = run("hedge", risk.hedge_liabilities, book, market, **options)
    before, after = found.surplus
    show.headlines(
        show.money("Surplus at risk after", after.at_risk, after.label, was=before.at_risk, rise="bad"),
        show.Headline(
            "Funding ratio at risk after", f"{after.ratio_at_risk:.1%}", f"from {before.ratio_at_risk:.1%}"
        ),
        headroom_card("Collateral lasts to", found.collateral[1]),
        show.money("Trading cost", found.cost),
    )
    if len(found.trades):
        show.table(f"Tickets (DV01, IE01 and cost in {currency})", found.tickets, headings={"ie01": "IE01"})
        with controls.row():
            editor.add_to_book("Apply to the book", found.trades)
            show.download("Tickets as a book", found.to_csv, "liability_hedge.csv")
    else:
        st.info(escaped(found.provenance.notes[-1]))
    show.charts(*map(found.plot, risks), height=330)
    show.table(f"Before and after ({currency})", found.summary())


show.tabs(
    {
        "Hedge ratios": hedge_ratios,
        "Balance sheet": balance_sheet,
        "Surplus at risk": surplus_at_risk,
        "Stress": stress,
        "Collateral": collateral,
        "Liability hedge": hedge,
    }
)

"""The book with each position's figures, and one position in full."""

import pandas as pd
import streamlit as st

import risk
from risk.core.charts import bars
from risk.exposure import LINE_TITLES
from risk.var.positions import AMOUNTS
from risk.workbench import controls, drill_down, filtering, persistence, show
from risk.workbench.calls import run
from risk.workbench.visit import current
from risk.workbench.wording import escaped, heading

HEADINGS = {"yield": "Yield (%)", "spread": "Spread (bp)"}
FIRST = ["name", "value", "yield", "duration", "dv01", "var", "pnl"]

visit = current()
show.title(
    "Positions",
    "Yield is to worst and duration is effective. "
    "VaR is each position's contribution to the book's, so a negative one lowers risk.",
)
market, book = visit.market, visit.book
by_position = drill_down.position_risk()
label = by_position.measured.settings.label


def listed() -> None:
    """The positions that the search and the groups leave, with their totals."""
    with controls.row():
        text = st.text_input(
            "Search",
            placeholder="Id, name, issuer, year",
            type="search",
            width=240,
            **persistence.control(drill_down.SEARCH),
        )
        tags = controls.groupings(book)
        tag = st.selectbox("By", tags, format_func=heading, width=150, **persistence.control(drill_down.BY))
        kept = persistence.control(f"{drill_down.GROUPS}.{tag}")
        groups = st.multiselect(
            "Only", sorted(by_position.by(tag).index), placeholder="All", width=260, **kept
        )
        types = (
            []
            if tag == "type"
            else controls.pick_many("Types", sorted(by_position.by("type").index), blank="All", width=200)
        )
    where = {name: some for name, some in {"type": types, tag: groups}.items() if some}
    rows = run("found", by_position.search, text or "", where)
    if rows.empty:
        st.info("No position matches. Change the search or the groups.", icon=":material/search_off:")
        return
    totals = rows.filter(AMOUNTS).sum()
    show.headlines(
        show.Headline(
            "Positions", f"{rows['value'].count():,}", f"of {by_position.positions['value'].count():,} priced"
        ),
        show.money("Value", totals["value"], "with accrued interest"),
        show.money("DV01", totals["dv01"], "loss per +1 bp"),
        show.money("VaR contribution", totals["var"], label),
        *(
            [show.money("P&L", totals["pnl"], f"since {by_position.explained.start:%d %b}", signed=True)]
            if by_position.explained
            else []
        ),
    )
    first = [name for name in FIRST if name in rows]
    show.table(
        f"Positions, largest VaR first ({market.currency})",
        rows[[*first, *rows.columns.drop(first)]].dropna(axis=1, how="all"),
        total=AMOUNTS,
        share="var",
        headings=HEADINGS,
        places={"size": 0},
        rows=16,
        wide=True,
        on_open=drill_down.to_position,
    )
    if groups:
        st.button(
            "Narrow every page to these groups",
            on_click=filtering.keep,
            args=(tag, groups),
            icon=":material/filter_alt:",
        )


def one(position: str) -> None:
    """A position's figures, its risk by tenor, the causes of its P&L and its terms."""
    row, name = by_position.positions.loc[position], by_position.labels(pd.Index([position]))[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "All positions", on_click=drill_down.to_position, args=(None,), icon=":material/arrow_back:"
        )
        st.markdown(f"**{escaped(name)}**" + ("" if name == position else f" :gray[· {escaped(position)}]"))
    terms = by_position.terms(position)
    cards = [
        show.money("Value", row["value"], "with accrued interest"),
        show.Headline("Yield", show.number(row["yield"], "{:.3f}%"), "to worst"),
        show.Headline("Duration", show.number(row["duration"], "{:.2f}"), "effective, in years"),
        show.money("DV01", row["dv01"], "loss per +1 bp"),
        show.money("VaR contribution", row["var"], label),
    ]
    if by_position.explained:
        cards.append(show.money("P&L", row["pnl"], f"since {by_position.explained.start:%d %b}", signed=True))
    show.headlines(*cards)
    figures, currency = [], market.currency
    if len(terms):
        exposures = run("exposures", risk.sensitivities, book, market, horizon=visit.settings["horizon"])
        key_rates = exposures.key_rate.loc[position]
        figures.append(
            bars(key_rates[key_rates.abs() >= 0.005], "Key-rate DV01", currency, by_position.provenance)
        )
    if by_position.explained and position in by_position.explained.by_position.index:
        causes = by_position.explained.by_position.loc[position].rename(LINE_TITLES)
        figures.append(
            bars(causes[causes.abs() >= 0.005], "P&L by cause", currency, by_position.provenance, signed=True)
        )
    if figures := [figure for figure in figures if len(figure.data[0].x)]:
        show.charts(*figures, height=300)
    if len(terms):
        show.table("Terms, as priced", terms.rename(heading).rename("value").rename_axis("term"), rows=24)
    else:
        st.info("This position has been closed, so it has only its P&L.", icon=":material/info:")


if (position := drill_down.opened()) is not None and position in by_position.positions.index:
    one(position)
else:
    listed()

"""The day on one page: key figures, each desk or sector, limits, what moved, and history."""

from contextlib import suppress
from functools import partial

import streamlit as st

import risk
from risk.core.charts import lines
from risk.var import PositionRisk
from risk.var.events import event_notes
from risk.var.positions import AMOUNTS
from risk.workbench import charts, controls, drill_down, limits, periods, persistence, runs, show
from risk.workbench.calls import curve_history, page_run, run
from risk.workbench.visit import current
from risk.workbench.wording import amount, escaped, heading

visit = current()
show.title(
    "Overview", "A loss beyond 99% VaR is expected one time in a hundred, and ES is the mean of such losses."
)
market = visit.market
currency = market.currency


def key_figures(by_position: PositionRisk) -> None:
    """The cards, with the change of VaR and ES since the last close."""
    result, explained = by_position.measured, by_position.explained
    var_was = es_was = None
    notes = list(page_run().notes)
    previous = str(market.dates[-2:][0].date())
    if explained:
        with suppress(risk.InputError):  # the history may be too short for a VaR on the date before
            earlier = run("earlier_market", market.at, previous)
            then = run("earlier_book", risk.pricing.book_on, visit.books, previous)
            before = run("before", risk.value_at_risk, then, earlier, **visit.settings)
            var_was, es_was = before.headline_var, before.headline_es
    page_run().notes = notes  # those of the date before would read as today's
    label = result.settings.label
    since = None if var_was is None else f"since {market.dates[-2]:%d %b}"
    cards = [
        show.money(f"{label} VaR", result.headline_var, since, was=var_was, rise="bad"),
        show.money(f"{label} ES", result.headline_es, since, was=es_was, rise="bad"),
    ]
    if explained:
        kind = "actual, " if explained.is_actual else ""
        cards.append(show.money("P&L", explained.pnl, f"{kind}since {explained.start:%d %b}", signed=True))
    cards.append(show.money("DV01", result.dv01, "loss per +1 bp"))
    cards.append(show.money("Value", result.value, "with accrued interest"))
    if coverage := result.provenance.coverage:
        cards.append(show.priced(coverage))
    show.headlines(*cards)
    for note in event_notes(result):
        st.caption(escaped(note))


def groups(by_position: PositionRisk) -> str:
    """A row for each desk or sector, which opens its positions. Gives the tag."""
    tags = controls.groupings(visit.book)
    kept = persistence.control("overview.By")
    tag = chosen if (chosen := st.session_state.get(kept["key"])) in tags else tags[0]
    show.table(
        f"By {tag} ({currency})",
        run("groups", by_position.by, tag).filter(["value", "pnl", "dv01", "var"]),
        total=AMOUNTS,
        share="var",
        rows=10,
        wide=True,
        on_open=partial(drill_down.to_group, tag),
        control=lambda: st.selectbox(
            "By", tags, format_func=heading, label_visibility="collapsed", width=140, **kept
        ),
    )
    if by_position.measured.headline_var > by_position.measured.var:
        st.caption("The groups' VaR leaves out options' time decay, which the card above includes.")
    return tag


def what_is_priced(by_position: PositionRisk) -> None:
    """The gross value that is priced exactly, by proxy and not at all, unless all of it is exact."""
    if (coverage := by_position.provenance.coverage) and not coverage.is_whole:
        st.markdown(f"**Gross value ({currency})**")
        for name, title in {
            "exact": "Priced exactly",
            "proxy": "By proxy",
            "not_priced": "Not priced",
        }.items():
            share = coverage.shares[name]
            st.progress(share, f"{title} :gray[{amount(getattr(coverage, name))} · {share:.1%}]")


def risks(by_position: PositionRisk) -> None:
    """The worst stresses and the largest contributors."""
    left, right = st.columns(2, gap="medium")
    with left, show.errors_in_place():
        stress = run("stress", risk.stress_test, visit.book, market, *limits.chosen_scenarios())
        show.chart(
            charts.ranked_bars(
                stress.pnl.nsmallest(7), "Worst stresses", f"P&L ({currency})", by_position.provenance
            ),
            300,
        )
    with right:
        largest, unit = by_position.positions["var"].nlargest(7), f"Contribution to VaR ({currency})"
        named = largest.set_axis(by_position.labels(largest.index))
        show.chart(
            charts.ranked_bars(named, "Largest contributors", unit, by_position.provenance, losses=True), 300
        )


def moves() -> None:
    """The first curve, and its last move by factor."""
    name = next(iter(market.curves))
    curves = curve_history(name)
    left, right = st.columns(2, gap="medium")
    with left, show.errors_in_place():
        days = curves.dates[[-1, max(-22, -len(curves.dates)), max(-251, -len(curves.dates))]]
        yields = {str(day.date()): curves.yields.loc[day] for day in days}
        show.chart(charts.curve_lines(yields, f"{name} curve", market.provenance), 320)
    with right, show.errors_in_place():
        show.chart(run("move", risk.factors.split_move, curves, str(curves.dates[-2:][0].date())).plot(), 320)


def today(by_position: PositionRisk) -> None:
    """The largest risks, and what the market did."""
    risks(by_position)
    moves()


def history(tag: str) -> None:
    """P&L and VaR on each of the last days, and the figures of the stored runs."""
    days = controls.switch("Last", {10: "2 weeks", 21: "Month", 63: "Quarter", 250: "Year"})
    start = periods.closes_ago(days)
    daily = run("daily", risk.daily_pnl, visit.books, market, start, by=tag)
    if not daily.is_actual:
        st.caption("There is one book, so it is taken as held throughout.")
    left, right = st.columns(2, gap="medium")
    with left:
        show.chart(daily.plot(), 320)
    with right, show.errors_in_place():
        settings = visit.settings | {"horizon": None, "paths": None}
        tested = run("tested", risk.backtest, visit.books, market, start, **settings)
        show.chart(tested.plot(), 320)
    if (by_group := daily.by_group) is not None:
        title = f"P&L by day and {tag} ({currency})"
        show.table(title, by_group.iloc[::-1], total=True, signed=True, rows=12)
    if len(stored := runs.figures()) > 1:
        title = "VaR and ES of the whole book in the stored runs"
        show.chart(
            lines(stored.rename(columns=heading), title, currency, market.provenance, markers=True), 300
        )


by_position = None
with show.errors_in_place():
    by_position = drill_down.position_risk()
if by_position is None:
    moves()
else:
    key_figures(by_position)
    left, right = st.columns([0.69, 0.31], gap="medium")
    with left:
        tag = groups(by_position)
    with right:
        with show.errors_in_place():
            limits.overview(limits.check())
        what_is_priced(by_position)
    show.tabs({"Today": partial(today, by_position), "History": partial(history, tag)})

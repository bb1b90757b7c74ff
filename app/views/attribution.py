"""The attribution page: the book's return against its benchmark's, by effect, sector and period."""

from typing import Any

import risk
from risk.config.attribution import FREQUENCIES
from risk.funds.attribution.effects import EFFECT_TITLES
from risk.workbench import benchmark_choice, controls, periods, relative, show
from risk.workbench.calls import run
from risk.workbench.visit import current

ADDED_UP: dict[str, Any] = {"places": 2, "total": True, "signed": True}

visit = current()
show.title(
    "Attribution",
    "Why the book's return differed from its benchmark's. "
    "The effects are linked over periods, so they add up to the difference of the compounded returns.",
)
market, benchmark = visit.market, visit.benchmark


def attribution() -> None:
    """The controls, the two returns and the effects."""
    with controls.row():
        start, end = periods.choose("month", offered=("week", "month", "year", "other"))
        frequency = controls.pick("Each", FREQUENCIES, "monthly", width=120)
        by = controls.pick(
            "Sectors", {None: "Automatic", **{tag: tag for tag in controls.groupings(visit.book)}}
        )
        units = relative.units("bp")
    chosen = {"frequency": frequency, "by": by, "units": units}
    found = run("attribution", risk.attribute_return, visit.books, benchmark, market, start, end, **chosen)
    own, other = f"{found.portfolio_return:+.2%}", f"{found.benchmark_return:+.2%}"
    show.headlines(
        show.Headline("Portfolio", own, f"{found.start} to {found.end}", tone=show.tone_of(own)),
        show.Headline("Benchmark", other, "held throughout", tone=show.tone_of(other)),
        show.money("Active return", found.by_effect.sum(), "the difference", signed=True),
    )

    def effects() -> None:
        with show.beside(found.plot(), 420, 0.66):
            show.table(
                f"Return ({found.currency})",
                found.summary().iloc[:, 0].rename("amount"),
                places=2,
                rows=22,
                signed=True,
            )

    def sectors() -> None:
        show.chart(found.plot_sectors(), 420)
        show.table(f"By sector ({found.currency})", found.by_sector.rename(columns=EFFECT_TITLES), **ADDED_UP)
        if len(found.selection):
            show.table(f"Issuer selection ({found.currency})", found.selection, **ADDED_UP)

    def by_period() -> None:
        show.chart(found.plot_periods(), 380)
        show.table(f"By period ({found.currency})", found.by_period.rename(columns=EFFECT_TITLES), **ADDED_UP)
        show.table("Returns", found.returns, percent=["portfolio", "benchmark"], signed=True)

    show.tabs({"Effects": effects, "By sector": sectors, "By period": by_period})


if benchmark is None:
    show.tabs({"Choose a benchmark": benchmark_choice.choose})
else:
    attribution()

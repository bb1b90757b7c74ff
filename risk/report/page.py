"""A report as one HTML page, with its charts and their script inside it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
from markupsafe import Markup

from risk.core.charts import least_height, with_values
from risk.core.errors import InputError
from risk.market.labels import as_title, chart_in_words, in_words
from risk.market.tenors import parse_tenor
from risk.report.fund import filing_age
from risk.report.glossary import Glossary, meaning
from risk.report.layout import Section
from risk.report.table_view import spans, tone, views

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Rows = list[dict[str, Any]]

_KEY_YEARS = (2, 5, 10, 30)
_MOST_BARS = 6
_HEIGHT = 310  # pixels


class Chart(NamedTuple):
    """A chart's JSON, in which Plotly has escaped every character that could end a script, and its size."""

    json: Markup
    height: int


def render_page(sections: list[tuple[str, str, Section]], **values: Any) -> bytes:
    """The page, from each section's key, title and content, and other `values`. All are escaped."""
    from plotly.offline import get_plotlyjs

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("risk.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"words": in_words, "as_title": as_title, "tone": tone}
    templates.globals |= {"spans": spans, "meaning": meaning, "short": _short, "amount": values["amount"]}
    by_key = {key: section for key, _, section in sections}

    def rows(section: str, key: str) -> Rows:
        table = by_key[section].tables.get(key) if section in by_key else None
        return table.records() if table else []

    # The first screen has all that there is of the questions, and says so if no limit is set.
    on_first_screen = ["questions"] if rows("limits", "checks") else ["questions", "limits"]
    page = templates.get_template("report.html").render(
        **values,
        rows=rows,
        curves=_key_points(rows("curves", "quotes")),
        sections=[part for part in sections if part[0] not in on_first_screen],
        views=views,
        largest=_largest,
        filing_age=filing_age,
        new_terms=Glossary().new_in,
        draw=_draw,
        plotly=Markup(get_plotlyjs()),
    )
    return page.encode(errors="replace")


def _short(amount: float) -> str:
    """A large amount for a tile, such as "354.7m" or "-15.20bn"."""
    return f"{amount / 1e9:,.2f}bn" if abs(amount) >= 1e9 else f"{amount / 1e6:.1f}m"


def _largest(rows: Rows, label: str, *keys: str) -> Rows:
    """Few enough rows for the first screen: without zeros, or else the largest and the sums of the others."""
    if len(rows) > _MOST_BARS:
        rows = [row for row in rows if any(row[key] for key in keys)] or rows
    if len(rows) <= _MOST_BARS:
        return rows
    ranked = sorted(rows, key=lambda row: -abs(row[keys[0]]))
    others = {key: sum(row[key] for row in ranked[_MOST_BARS - 1 :]) for key in keys}
    return [*ranked[: _MOST_BARS - 1], {label: "Others", **others}]


def _key_points(quotes: Rows) -> dict[str, Rows]:
    """For each curve, the quotes nearest to the usual benchmarks."""
    points: dict[str, Rows] = {}
    for name in dict.fromkeys(quote["curve"] for quote in quotes):
        own = {parse_tenor(quote["tenor"]).years: quote for quote in quotes if quote["curve"] == name}
        nearest = {min(own, key=lambda years: abs(years - key)) for key in _KEY_YEARS}
        points[name] = [own[years] for years in sorted(nearest)]
    return points


def _draw(make: Callable[[], "Figure"]) -> Chart | None:
    """A chart in words, with values on its bars and the height that they need."""
    try:
        chart = with_values(chart_in_words(make()))
    except InputError:
        return None
    return Chart(Markup(chart.to_json()), max(_HEIGHT, least_height(chart)))

"""Turns labels such as `vol:USD`, and codes such as `fx_forward`, into words for screens and reports."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from risk.market.credit.names import read_name
from risk.market.risk_factors import SERIES_KINDS, RiskFactor

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_CODES = {
    "agency_cmbs": "agency CMBS",
    "basis_swap": "basis swap",
    "fx_forward": "FX forward",
    "inflation_swap": "inflation swap",
    "monte-carlo": "Monte Carlo",
    "filtered-historical": "filtered historical",
    "factor-normal": "normal factors",
    "principal-risk-parity": "principal risk parity",
    "risk-parity": "risk parity",
    "min-variance": "minimum variance",
    "min-es": "least ES",
    "max-sharpe": "highest Sharpe ratio",
}
_SHORT_CODES = {"cashflow": "cash flow", "cds": "CDS", "frn": "FRN", "fx": "FX", "mbs": "MBS"}
_TENOR = r"\d+(?:\.\d+)?[DWMY](?:\d+M)?"
# A series' name is one word, except for names like "EUR IG", "USD swap", "EURIBOR 6M" and "IG from LQD".
_NAME = (
    r"(?:[A-Z]{3} (?:swap|IG|HY|emerging|mortgage|agency|municipal|government)\b"
    rf"|(?:TERM )?[A-Z]+ {_TENOR}\b|[\w^](?:[\w.:&/=-]*\w)?)(?: from [A-Z]+\b)?"
)
_SERIES = re.compile(rf"(?<![\w:])(?:{'|'.join(SERIES_KINDS)}):{_NAME}")
_OF_CURVE = re.compile(rf"(?<=\S):(?=(?:{_TENOR}|shift|twist|curvature|residual|PC\d+)\b)")
_INDEX = re.compile(r"\bBAML\w+")
_CODE = re.compile(rf"\b(?:{'|'.join(_CODES)})\b")


@lru_cache(maxsize=2**12)
def in_words(text: str) -> str:
    """A label, or a sentence with labels in it, as a screen or a report writes it.

    >>> in_words("vol:USD"), in_words("SOFR:shift"), in_words("spread:BAMLC0A4CBBB")
    ('USD rate volatility', 'SOFR shift', 'USD BBB credit spread')
    >>> in_words("Not in CS01: basis:CAD swap (3 fx_forward), at 14:30.")
    'Not in CS01: CAD swap basis (3 FX forward), at 14:30.'
    """
    text = _SERIES.sub(lambda found: RiskFactor.parse(found[0]).title, text)
    text = _INDEX.sub(lambda found: _index_title(found[0]), _OF_CURVE.sub(" ", text))
    return _CODE.sub(lambda found: _CODES[found[0]], text)


def as_title(label: str) -> str:
    """One of our own labels, such as a factor or a type of position, to start a row or to name a bar.

    >>> as_title("mbs"), as_title("tail shape"), as_title("corporate IG")
    ('MBS', 'Tail shape', 'Corporate IG')
    """
    text = in_words(_SHORT_CODES.get(label, label))
    return text[:1].upper() + text[1:]


def chart_in_words(chart: "Figure") -> "Figure":
    """Put a chart's title, legend and categories `in_words`, in place."""
    for trace in chart.data:
        _reword(trace, "name", "x", "y")
    _reword(chart.layout.title, "text")
    for axis in (*chart.select_xaxes(), *chart.select_yaxes()):
        _reword(axis, "categoryarray", "ticktext")
    return chart


def _reword(part: Any, *keys: str) -> None:
    for key in keys:
        held = getattr(part, key, None)
        if isinstance(held, str):
            part[key] = in_words(held)
        elif held is not None and len(held) and all(isinstance(each, str) for each in held):
            part[key] = [in_words(_SHORT_CODES.get(each, each)) for each in held]


def _index_title(code: str) -> str:
    name = read_name(code)
    return f"{name.currency} {name.rating or name.credit_class}" if name else code

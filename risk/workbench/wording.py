"""Figures and names as a page shows them."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from risk.config.var import METHODS
from risk.market.labels import in_words
from risk.report.layout import HEADINGS

_SCALES = ((1e12, "tn"), (1e9, "bn"))
_SETTINGS = {
    "as_of": "date",
    "answers": "answers about doubtful quotes",
    "method": "VaR method",
    "hedge": "report's hedge",
}
_HEADINGS = HEADINGS | {
    "fx": "FX",
    "id": "Position",
    "ytm": "Yield (%)",
    "z_score": "z-score",
    "mean_var": "Mean VaR",
    "worst_pnl": "Worst P&L",
    "half_life": "Half-life (days)",
    "percent_of_tier1": "Loss (% of Tier 1)",
}

_ARGUMENTS = {
    "DataFrame": "the table",
    "as_of": "date",
    "risk_free": "the return on cash",
    "expected_returns": "the expected returns",
    "net_assets": "net assets",
    "n_components": "the number of components",
}
_ARGUMENT = re.compile(rf"(?<![\w'\"/.-])({'|'.join(_ARGUMENTS)})(?![\w-]|\.\w)")
_FOR_PYTHON = re.compile(r" ?[A-Z][^.\n]*, pass \w+=.*?\.(?= [A-Z]|$)", re.MULTILINE)
_TO_BE_TYPED = re.compile(
    r"""((?:Use one of:|such as|like) .*?(?:\.\s|$)|(?<!\w)'[^'\n]*'|"[^"\n]*")""", re.MULTILINE
)


def readable(text: object) -> str:
    """A sentence of the library's without its labels and its advice for Python.

    A label stays where it is quoted or is an example, since a file would have to spell it so.

    >>> readable("Held still: vol:USD. Write one such as fx:EUR. To go on, pass skip_unsupported=True.")
    'Held still: USD rate volatility. Write one such as fx:EUR.'
    """
    parts = _TO_BE_TYPED.split(_FOR_PYTHON.sub("", str(text)))
    parts[::2] = [_ARGUMENT.sub(lambda found: _ARGUMENTS[found[0]], in_words(part)) for part in parts[::2]]
    return "".join(parts)


def choice(option: object) -> str:
    """An option of a control in words: "fx:EUR" is "EUR exchange rate", and "proxy_for" is "proxy for"."""
    text = readable(option)
    return text.replace("_", " ") if re.fullmatch(r"[a-z]+(_[a-z]+)+", text) else text


def cells_in_words(texts: pd.Series) -> pd.Series:
    """A column of text, made `readable`. Only the cells that may hold a label are looked at."""
    suspects = texts[texts.str.contains(r"\S:\S|_|[a-z]-[a-z]|BAML|DataFrame", na=False)].unique()
    reworded = {text: words for text in suspects if (words := readable(text)) != text}
    return texts.mask(texts.isin(reworded), texts.map(reworded)) if reworded else texts


def in_full(value: float | None) -> str:
    """A number as a box shows it for editing: 2,500,000 or 0.25, and nothing for None."""
    return "" if value is None else f"{value:,.15g}"


def escaped(text: object) -> str:
    """Text escaped for Streamlit's Markdown, so that it makes no emphasis, link, formula, emoji or tag."""
    escaped = re.sub(r"([\\`*_\[\]<>$~|#&!]|^[-+=])", r"\\\1", str(text), flags=re.MULTILINE)
    # Links and emoji are found after escapes are undone, so an invisible joiner breaks them instead.
    unlinked = re.sub(r"(?i)(:(?=\S)|@|www(?=\.))", "\\1\u2060", escaped)
    return re.sub(r"\s*\n\s*", "  \n", unlinked)


def amount(value: float, signed: bool = False) -> str:
    """Money for a headline: whole units, or four digits from a billion up.

    >>> amount(2213962.4), amount(-5.5231e12), amount(12.345, signed=True), amount(-1e-9)
    ('2,213,962', '-5.523 tn', '+12.35', '0')
    """
    if not math.isfinite(value):
        return "-"
    if abs(value) < 0.005:
        return "0"
    sign = "+" if signed else ""
    for scale, name in _SCALES:
        if abs(value) >= scale:
            return f"{value / scale:{sign}#.4g} {name}"
    return f"{value:{sign},.{0 if abs(value) >= 100 else 2}f}"


def heading(name: object) -> str:
    """A column's name for reading."""
    text = str(name)
    if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+", text) and text not in _HEADINGS:
        text = text.replace("_", " ")
    return _HEADINGS.get(text, in_words(text) if ":" in text else text[:1].upper() + text[1:])


def option_name(option: object) -> str:
    """One of the library's option values for reading: "risk-parity" is "Risk parity"."""
    return heading(in_words(str(option)).replace("-", " "))


def setting_words(changes: Mapping[str, object]) -> str:
    """A change of settings, as the workspace's log gives it.

    >>> setting_words({"confidence": 0.975, "limits": []})
    'Set the confidence to 97.5%; Changed the limits'
    """
    return "; ".join(_one_setting(name, value) for name, value in changes.items())


def _one_setting(name: str, value: object) -> str:
    title = _SETTINGS.get(name, name.replace("_", " "))
    if name == "method":
        value = METHODS.get(str(value), value)
    if name == "skip_unsupported":
        return "Left out the positions that cannot be priced"
    if isinstance(value, list | tuple | bool):
        return f"Changed the {title}"
    if value is None:
        value = "the latest" if name == "as_of" else "automatic"
    return f"Set the {title} to {f'{value * 100:g}%' if isinstance(value, float) else value}"

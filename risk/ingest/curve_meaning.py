"""What a series is, from what its file says about it: tenor, quote, kind and currency, or a look-alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from risk.ingest.tenor_labels import find_code
from risk.tables import words

_LOOK_ALIKES = {
    "bill rates on a bank discount basis": r"bank discount|discount basis|bills?\b.*\bdiscount|coupon "
    r"equivalent$",
    "discount factors": r"discount (factors?|function)|^df\b|\bdf$",
    "forward rates": r"forwards?|fwds?|terminzins\w*",
    "breakeven inflation rates": r"break ?evens?|bei \d+ ?y\w*|^be \d+ ?y\w*|expinf|"
    r"(implied|expected) inflation|"
    r"inflation (spot|zero|curve|swaps?|compensation|expectations?)|\d+ ?y\w* (inflation|bei?)$",
    "spreads": r"spreads?|oas|minus|term premi\w+|cds",
    "volatilities": r"swaptions?|vols?|volatility|volatilities",
    "changes or returns": r"changes?|chg|diffs?|(?<!real )returns?",
    "prices": r"futures?|(clean|dirty|bond) prices?|price per",
    "rates other than the curve's": r"mortgage|commercial paper|prime|cpi|gdp|dv01|duration|volume|"
    r"moving averages?|\d+ ?d(ays?)? [se]?ma",
}
_QUOTES = {
    "zero": r"zeros?|zerocoupon|spot|zc|rendobli[dm]|rendeidueb[dm]|nullkupon\w*|kassazins\w*",
    "par": r"par|constant maturity|cmt|benchmark",
}
_KINDS = {
    "real": r"real(?! (time|money|data|estate|world))|tips|inflation (indexed|linked|protected)|"
    r"index(ed)? linked|indexed|linkers?",
    "deposit": r"deposits?|depo|libor|euribor",
    "swap": r"\w*swaps?|irs",
    "ois": r"ois|sofr|sonia|estr|eonia|tona|saron|corra",
}
_CURRENCIES = {
    "USD": r"usd|ust|(?<!contact )us|u s|united states",
    "EUR": r"eur|euro(?! ?dollar)|ecb|bunds?|bundesbank|germany?|estr|euribor",
    "GBP": r"gbp|uk|gilts?|boe|bank of england|british|sterling|sonia",
    "JPY": r"jpy|jgb\w*|japan(ese)?|国債\w*",
    "CAD": r"cad|canada|canadian|cdn|boc",
    "AUD": r"aud|australian?|rba",
    "CHF": r"chf|swiss|snb",
    "NZD": r"nzd|new zealand|rbnz",
    "SEK": r"sek|sweden|swedish|riksbank",
    "NOK": r"nok|norway|norwegian|norges",
    **{code: code.lower() for code in ("DKK", "CNY", "HKD", "SGD", "KRW", "INR", "BRL", "MXN", "ZAR", "PLN")},
}
_UNITS = {
    "percent": r"%|percent|per cent|pct|prozent|pcpa",
    "bp": r"bps?|basis points?",
    "decimal": "decimals?$",
}
_COMPOUNDING = {
    "0": r"continuous(ly)?",
    "1": r"(?<!semi )annual(ly)? (compound\w*|coupons?)|compounded annually",
    "2": r"semi ?annual(ly)? compound\w*|compounded semi ?annually",
}


@dataclass(frozen=True)
class Meaning:
    """Each field is empty where the text says nothing, or several things."""

    look_alike: str = ""
    quote: str = ""
    kind: str = ""
    currency: str = ""
    unit: str = ""
    compounding: str = ""

    def otherwise(self, other: "Meaning") -> "Meaning":
        """This, with its gaps filled from a more general text. A stated quote is no look-alike."""
        fields = {name: value or getattr(other, name) for name, value in vars(self).items()}
        return Meaning(**fields | ({"look_alike": self.look_alike} if self.quote else {}))


def _said(text: str, vocabulary: dict[str, str]) -> list[str]:
    return [name for name, pattern in vocabulary.items() if re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text)]


def _one(text: str, vocabulary: dict[str, str]) -> str:
    found = _said(text, vocabulary)
    return found[0] if len(found) == 1 else ""


@lru_cache(maxsize=4096)
def _of_text(label: str) -> Meaning:
    code = find_code(label)
    prose = re.sub(r"https?://\S+|(?i:changing composition|to change|forward.(look|fill)\w*)", "", label)
    text = code[1].says if code else re.sub(r"(?<=[a-z])(?=\d+[ym])", " ", words(prose))  # fwd10y
    kinds = _said(text, _KINDS)
    mixed = "nominal" in text.split() and "real" in kinds
    return Meaning(
        next(iter(_said(text, _LOOK_ALIKES)), ""),
        _one(text, _QUOTES),
        "" if mixed else kinds[-1] if kinds else "nominal" if code or "nominal" in text.split() else "",
        code[1].currency if code else _one(text, _CURRENCIES),
        _one(text, _UNITS),
        _one(text, _COMPOUNDING),
    )


def of_labels(labels: Iterable[str]) -> Meaning:
    """What a series' own labels say. A publisher's code outranks any description."""
    meaning = Meaning()
    for label in sorted(labels, key=lambda label: not find_code(label)):
        meaning = meaning.otherwise(_of_text(label))
    return meaning


def of_title(title: str) -> Meaning:
    """What the text above a table says. Only a short line can be a title; longer ones are disclaimers."""
    lines = [line for line in title.splitlines()[:60] if len(line.split()) <= 16]
    said, coded = [_of_text(line) for line in lines], any(map(find_code, lines))
    fields = {name: {getattr(meaning, name) for meaning in said} - {""} for name in vars(Meaning())}
    if fields["quote"] and not any(meaning.quote and meaning.look_alike for meaning in said):
        fields["look_alike"] = set()
    if (
        not re.search(r"\b(rates?|yields?|curves?|spreads|factors|vols|returns|changes)\b", title.lower())
        and not coded
    ):
        fields["look_alike"] = set()
    fields["look_alike"] = set(sorted(fields["look_alike"])[:1])
    if not re.search(r"(?i)\b(yields?|rates?|curves?|tips|ois|swaps?)\b", title) and not coded:
        fields["kind"] = set()
    return Meaning(**{name: found.pop() for name, found in fields.items() if len(found) == 1})


def of_file_name(name: str) -> Meaning:
    """What a file's name says, which counts only where it is unmistakable."""
    text = words(name.rpartition(".")[0] or name)
    said = _of_text(text)
    real = said.kind != "real" or re.search(r"real (yield|rate|curve|spot|par|zero|daily)|tips|link", text)
    forward = re.search(r"\b(forward|fwd)s? (rate|curve)|\b(forwards|fwds?)\b|discount factor", text)
    return Meaning(said.look_alike if forward else "", said.quote, said.kind if real else "", said.currency)


def of_layout(names: Iterable[str]) -> Meaning:
    """The US Treasury's downloads say nothing about themselves, but their headers are unmistakable."""
    labels = set(names)
    if labels in ({"5 YR", "7 YR", "10 YR", "20 YR", "30 YR"}, {"5 YR", "7 YR", "10 YR", "20 YR"}):
        return Meaning(kind="real", currency="USD")
    if {"3 mo", "6 mo", "1 yr", "2 yr", "3 yr", "5 yr", "7 yr", "10 yr"} <= {words(name) for name in labels}:
        return Meaning(currency="USD")
    return Meaning()

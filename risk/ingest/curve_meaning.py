"""Reads what a series is from its labels, its table's title and its file's name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from risk.core.bundled import profile
from risk.ingest.tenor_labels import find_code
from risk.tables import Heading
from risk.tables.vocabulary import patterns, words


@dataclass(frozen=True)
class Meaning:
    """What some text says about a series. A field is empty if the text says nothing of it, or several things.

    `look_alike` names what the series is if it has tenors but is no yield, such as "forward rates". The other
    fields take the values of the arguments of `read_curves`.
    """

    look_alike: str = ""
    quote: str = ""
    kind: str = ""
    currency: str = ""
    unit: str = ""
    compounding: str = ""

    def otherwise(self, other: "Meaning") -> "Meaning":
        """Fill the empty fields from `other`, which comes from more general text, such as a title.

        A series whose own label states par or zero stays a yield, whatever `other` calls it.
        """
        fields = {name: value or getattr(other, name) for name, value in vars(self).items()}
        return Meaning(**fields | ({"look_alike": self.look_alike} if self.quote else {}))


def _all_matches(text: str, section: str) -> list[str]:
    return [name for name, forms in patterns("curves", section).items() if forms.search(text)]


def _only_match(text: str, section: str) -> str:
    found = _all_matches(text, section)
    return found[0] if len(found) == 1 else ""


@lru_cache(maxsize=4096)
def _of_text(label: str) -> Meaning:
    code = find_code(label)
    prose = re.sub(r"https?://\S+|(?i:changing composition|to change|forward.(look|fill)\w*)", "", label)
    text = code[1].says if code else re.sub(r"(?<=[a-z])(?=\d+[ym])", " ", words(prose))  # fwd10y
    kinds = _all_matches(text, "kind")
    says_nominal = "nominal" in text.split()
    if kinds:
        kind = "" if says_nominal and "real" in kinds else kinds[-1]
    else:
        kind = "nominal" if code or says_nominal else ""
    return Meaning(
        look_alike=next(iter(_all_matches(text, "look_alike")), ""),
        quote=_only_match(text, "quote"),
        kind=kind,
        currency=code[1].currency if code else _only_match(text, "currency"),
        unit=_only_match(text, "unit"),
        compounding=_only_match(text, "compounding"),
    )


def of_heading(heading: Heading) -> Meaning:
    """What a series' labels say. A label is read with its row's name, as in "Compounding, Annual"."""
    pairs = zip(heading.labels, heading.roles, strict=True)
    said = of_labels(f"{role} {label}" if "compound" in role.lower() else label for label, role in pairs)
    return said.otherwise(Meaning(quote=of_labels(heading.roles).quote))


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
    # How rates compound is often stated in a long note, so that is searched too.
    remarks = words(" ".join(re.findall(r"(?i).{0,30}compound.{0,30}", title[:20_000])))
    fields["compounding"] |= set(_all_matches(remarks, "compounding"))
    about = f"{title.lower()} {'rate' if coded else ''}"
    quoted = fields["quote"] and not any(meaning.quote and meaning.look_alike for meaning in said)
    if quoted or not re.search(r"\b(rates?|yields?|curves?|spreads|factors|vols|returns|changes)\b", about):
        fields["look_alike"] = set()
    fields["look_alike"] = set(sorted(fields["look_alike"])[:1])
    if not re.search(r"\b(yields?|rates?|curves?|tips|ois|swaps?)\b", about):
        fields["kind"] = set()
    return Meaning(**{name: found.pop() for name, found in fields.items() if len(found) == 1})


def of_file_name(name: str) -> Meaning:
    """What a file's name says. Words such as "real" and "forward" count only in a phrase about rates."""
    text = words(name.rpartition(".")[0] or name)
    said = _of_text(text)
    real = said.kind != "real" or re.search(r"real (yield|rate|curve|spot|par|zero|daily)|tips|link", text)
    forward = re.search(r"\b(forward|fwd)s? (rate|curve)|\b(forwards|fwds?)\b|discount factor", text)
    return replace(
        said, look_alike=said.look_alike if forward else "", kind=said.kind if real else "", unit=""
    )


def of_layout(names: Iterable[str]) -> Meaning:
    """Recognise the US Treasury's downloads by their headers, since they state no currency or kind."""
    labels, treasury = set(names), profile("curves")["treasury"]
    if labels in map(set, treasury["real"]):
        return Meaning(kind="real", currency="USD")
    if set(treasury["nominal"]) <= set(map(words, labels)):
        return Meaning(currency="USD")
    return Meaning()

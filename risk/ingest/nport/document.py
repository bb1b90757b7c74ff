"""The XML of a filing, as the fields of the fund and of each holding."""

import io
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any

from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.core.limits import POSITIONS

RULES = profile("nport")
_BLANK = frozenset(RULES["blank"])
_ROOT = re.compile(r"<(\w+:)?edgarSubmission\b")
_LARGEST = 1e18
_YEARS = range(1970, 2200)
# Nested parts repeat the names of a holding's own elements, so each has its own fields.
_PARTS = {
    "debtSec": "debt",
    "dbtSecRefInstruments": "reference",
    "repurchaseAgrmt": "repo",
    "derivativeInfo": "derivative",
    "descRefInstrmnt": "reference",
    "nestedDerivInfo": "underlying",
}
_IGNORED = {"securityLending", "counterparties", "repurchaseCollaterals", "derivAddlInfo", "returnInfo"}
_FUND = ("genInfo", "fundInfo", "signature")


class Fields(dict[str, str]):
    """Texts by element name, and by "element@attribute". Blanks, such as N/A, are left out."""

    def text(self, *names: str) -> str:
        """The text of the first of these fields that is given, or ""."""
        return next((self[name] for name in names if name in self), "")

    def number(self, *names: str) -> float:
        """The first of these fields that is given, as a number, or NaN."""
        try:
            value = float(self.text(*names).replace(",", ""))
        except ValueError:
            return math.nan
        return value if abs(value) < _LARGEST else math.nan

    def day(self, *names: str) -> date | None:
        """The first of these fields that is given, as a date, or None. A year such as 9999 means no date."""
        try:
            found = date.fromisoformat(self.text(*names)[:10])
        except ValueError:
            return None
        return found if found.year in _YEARS else None

    def currency(self, *names: str) -> str:
        """The first of these fields that is given, as a currency code, or ""."""
        code = self.text(*names).upper()
        return RULES["same_currency"].get(code, code)

    def says_yes(self, name: str) -> bool:
        """Whether a flag is set."""
        return self.text(name).upper().startswith("Y")


@dataclass
class Holding:
    """One investment: its `own` fields, and those of each part that it has."""

    own: Fields
    debt: Fields
    repo: Fields
    derivative: Fields
    reference: Fields
    underlying: Fields

    @cached_property
    def asset(self) -> str:
        """The form's code for its asset class, such as DBT."""
        return self.own.text("assetCat", "assetConditional@assetCat").upper()

    @cached_property
    def issuer(self) -> str:
        """The form's code for its kind of issuer, such as UST."""
        return self.own.text("issuerCat", "issuerConditional@issuerCat").upper()

    @cached_property
    def currency(self) -> str:
        """The currency of its balance."""
        return self.own.currency("curCd", "currencyConditional@curCd") or "USD"

    @cached_property
    def words(self) -> str:
        """Its name and title."""
        return f"{self.own.text('name')} ; {self.own.text('title')}"

    @cached_property
    def value(self) -> float:
        """Its value in dollars, as filed."""
        return self.own.number("valUSD")

    @cached_property
    def sign(self) -> int:
        """-1 if it is short. Filers show that in the profile, the balance or the value, and seldom in all."""
        short = self.own.text("payoffProfile").lower() == "short"
        return -1 if short or self.own.number("balance") < 0 or self.value < 0 else 1


@dataclass(frozen=True)
class Document:
    """The `fund`'s fields, those of each currency's risk `metrics`, and the `holdings`."""

    fund: Fields
    metrics: list[Fields]
    holdings: list[Holding]


def says(text: str, pattern: str) -> bool:
    """Whether a text has the words under a key of the profile's `words`, or else matches that pattern."""
    return bool(_compiled(pattern).search(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{RULES['words'].get(pattern, pattern)})(?![a-z0-9])", re.IGNORECASE)


def parse(text: str, name: str) -> Document:
    """Read a filing one holding at a time, so that its tree is never whole in memory."""
    from lxml import etree

    # Only the root element is parsed. That leaves out a submission's wrapper, and any DTD with its entities.
    start = _ROOT.search(text)
    closing = f"</{start[1] or ''}edgarSubmission>" if start else ""
    if not start or (end := text.find(closing, start.end())) < 0:
        raise InputError(f"{name} is cut off before the end of the filing. Download it again.")
    lines_before = "\n" * text.count("\n", 0, start.start())
    stream = io.BytesIO((lines_before + text[start.start() : end + len(closing)]).encode(errors="replace"))
    wanted = [f"{{*}}{tag}" for tag in ("invstOrSec", "curMetric", *_FUND)]
    safely = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": False}
    document = Document(Fields(), [], [])
    try:
        for _, element in etree.iterparse(
            stream, tag=wanted, remove_comments=True, remove_pis=True, **safely
        ):
            parts: dict[str, Fields] = defaultdict(Fields)
            _gather(element, parts, "own")
            if (tag := _local(element.tag)) == "invstOrSec":
                document.holdings.append(Holding(*(parts[part] for part in Holding.__dataclass_fields__)))
                POSITIONS.check(len(document.holdings), name)
            elif tag == "curMetric":
                document.metrics.append(parts["own"])
            else:
                document.fund.update(parts["own"])
            element.clear()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name} is not well-formed XML ({error.msg}). Download the filing again.") from None
    return document


def _local(tag: Any) -> str:
    return str(tag).rpartition("}")[2]


def _gather(parent: Any, parts: dict[str, Fields], part: str) -> None:
    """Put the texts and attributes under an element into `parts`. Of a repeated name, the first is kept."""
    fields = parts[part]
    for element in parent:
        tag = _local(element.tag)
        if tag in _IGNORED:
            continue
        for key, given in ((tag, element.text), *((f"{tag}@{name}", text) for name, text in element.items())):
            if given and (given := " ".join(given.split())).upper() not in _BLANK:
                fields.setdefault(key, given)
        if len(element):
            _gather(element, parts, part if part == "underlying" else _PARTS.get(tag, part))

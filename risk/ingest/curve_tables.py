"""One dated table to one curve: which series are its tenors, and what their figures mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.errors import InputError, listing, unknown
from risk.core.limits import MATURITY, TENORS
from risk.ingest import curve_meaning as meanings
from risk.ingest.curve_meaning import Meaning
from risk.ingest.tenor_labels import bare_number, find_code, tenor_in, unit_in
from risk.ingest.units import PERCENT_PER, refuse_look_alike, refuse_mixed_tenors, yield_unit
from risk.market.tenors import Tenor, parse_tenor
from risk.tables import Heading, Panel, words

_YIELD = re.compile(r"\b(yields?|rates?|value|mid|close|last|price|rendite|taux|zero|spot|par)\b")
_BETTER = (r"\b(yields?|yld|ytm|rates?|rendite|taux|收益率)\b", r"\b(mid|close|last)\b", _YIELD)
"""Of several columns for one tenor, those whose headers have these words are kept, in this order."""


class NotACurve(InputError):
    """A table that holds something else. Beside one that is a curve, it is passed over."""


@dataclass(frozen=True)
class Wanted:
    """What the caller states about the curve; see `read_curves`."""

    unit: str | None
    quote: str | None
    kind: str | None
    currency: str | None
    series: str | None
    tenor_unit: str | None
    columns: Mapping[str, str] | None


@dataclass(frozen=True, eq=False)
class Part:
    """The yields of one table in percent, with what the table says they are."""

    yields: pd.DataFrame
    meaning: Meaning
    place: str
    sheet: str
    notes: list[str]


@dataclass(frozen=True)
class _Quoted:
    heading: Heading
    tenor: Tenor
    meaning: Meaning


def curve_of(panel: Panel, wanted: Wanted) -> Part:
    """The curve in a dated table."""
    table = panel.table
    place, notes = table.place, table.notes
    tenors = _tenors(panel, wanted)
    named = meanings.of_file_name(table.name)
    layout = meanings.of_layout(heading.name for heading in panel.headings)
    general = meanings.of_title(f"{table.sheet}\n{panel.title}").otherwise(layout)
    found = [
        _Quoted(heading, tenor, meanings.of_labels(heading.labels).otherwise(general).otherwise(named))
        for heading, tenor in tenors.items()
    ]
    chosen = _one_curve(_yields_only(found, wanted, place), wanted, place, notes)
    TENORS.check(len(chosen), place)
    used = {quoted.heading for quoted in chosen}
    if left := [heading.name for heading in panel.headings if heading not in used]:
        notes.append(f"{place}: not part of the curve: {listing(dict.fromkeys(left), 6)}.")
    yields, marked = panel.frame([q.heading for q in chosen], [str(q.tenor) for q in chosen], small=True)
    if np.isnan(yields.to_numpy()).all():
        raise NotACurve(f"{place} has tenors and dates but no yields. Check that it was saved in full.")
    meaning = Meaning()
    for quoted in sorted(chosen, key=lambda quoted: quoted.meaning.kind == "deposit"):
        meaning = meaning.otherwise(quoted.meaning)
    bare = [name for name, unit in zip(yields.columns, marked, strict=True) if not unit]
    if bare and yields[bare].notna().any(axis=None):
        plain = yields[bare] if any(marked) else yields
        unit = wanted.unit
        if unit is None:
            refuse_look_alike(plain, place)
            published = bool(layout.currency) or any(map(find_code, chosen[0].heading.labels))
            unit = yield_unit(plain, meaning.unit, published, place)
            notes += [f"{place}: yields were converted to percent from unit={unit!r}."] * (unit != "percent")
        if unit != "percent":
            yields[bare] = (plain * PERCENT_PER[unit]).round(12)
    refuse_mixed_tenors(yields, place)
    if named.quote == meaning.quote == "zero" and not (wanted.quote or general.quote):
        notes.append(f"{place}: read as zero rates, as its name says. Give quote= if they are not.")
    if (wanted.quote or meaning.quote) == "zero" and meaning.compounding in ("1", "2"):
        times = int(meaning.compounding)
        yields = 100 * times * np.log1p(yields.clip(lower=-99) / 100 / times)
        notes.append(f"{place}: zero rates were converted to continuous compounding.")
    return Part(yields, meaning, place, table.sheet, notes)


def _tenors(panel: Panel, wanted: Wanted) -> dict[Heading, Tenor]:
    """The tenor of each series that has one."""
    place = panel.table.place
    if wanted.columns is not None:
        given = {words(label): parse_tenor(tenor_in(str(t)) or t) for label, t in wanted.columns.items()}
        mapped = {
            h: given[words(x)] for h in panel.headings for x in (*h.labels, h.name) if words(x) in given
        }
        if not mapped:
            labels = [heading.name for heading in panel.headings]
            raise NotACurve(f"{place}: {unknown('column', next(iter(wanted.columns), ''), labels)}")
        return mapped
    tenors, bare = {}, {}
    for heading in panel.headings:
        coded = next((found[0] for label in heading.labels if (found := find_code(label))), None)
        pairs = list(zip(heading.labels, heading.roles, strict=True))
        spoken = (tenor_in(label) for label, role in pairs if not re.search("(?i)format|freq|unit", role))
        if tenor := coded or next(filter(None, spoken), None):
            tenors[heading] = tenor
        elif numbers := [(n, role) for label, role in pairs if (n := bare_number(label))]:
            units = [(n, unit) for n, role in numbers if (unit := unit_in(role))]
            if units or bare_number(heading.keys[-1] if heading.keys else heading.name):
                bare[heading] = max(units, key=lambda pair: pair[1]) if units else (numbers[0][0], "")
    if bare:
        unit = _bare_unit([n for n, unit in bare.values() if not unit], panel, wanted)
        tenors |= {h: parse_tenor(f"{n:.10f}{own or unit}") for h, (n, own) in bare.items()}
    levels = [h for h in panel.headings if _YIELD.search(words(h.name)) and not h.keys]
    if not tenors and len(levels) == 1:
        stem = panel.table.name.rpartition(".")[0]
        coded = next((found[0] for x in (*panel.title.splitlines(), stem) if (found := find_code(x))), None)
        in_name = None if meanings.of_labels([stem]).look_alike else tenor_in(stem)
        if tenor := coded or tenor_in(panel.title) or tenor_in(panel.table.sheet) or in_name:
            about_yields = coded or re.search(
                "(?i)yield|rate|rendite", f"{panel.title} {stem} {levels[0].name}"
            )
            tenors = {levels[0]: tenor} if about_yields else {}
    if not tenors:
        raise NotACurve(
            f"{place} has no tenor among its series: {listing((h.name for h in panel.headings), 8)[:300]}. "
            "Label "
            "yields like 3M or 10Y, or give columns={label: tenor}. Prices are read with read_prices."
        )
    return tenors


def _bare_unit(numbers: list[float], panel: Panel, wanted: Wanted) -> str:
    """The unit of tenors that are only numbers: years, unless they could as well be months or days."""
    if wanted.tenor_unit or not numbers:
        return (wanted.tenor_unit or "years")[0].upper()
    if stated := unit_in(panel.title):
        return stated
    whole = all(number.is_integer() for number in numbers)
    usual_years = {2, 5} <= set(numbers) or {10, 30} <= set(numbers) or {2, 10} <= set(numbers)
    if max(numbers) <= MATURITY.most and (not whole or (usual_years and max(numbers) <= 50)):
        return "Y"
    if whole and max(numbers) <= 600 and {12, 24, 60, 120} <= set(numbers):
        return "M"
    raise InputError(
        f"{panel.table.place}: the tenors {listing((f'{n:g}' for n in dict.fromkeys(numbers)), 8)} have no "
        "unit. "
        "Give tenor_unit='years', 'months' or 'days'.",
        "tenor_unit",
        ("years", "months", "days"),
    )


def _yields_only(found: list[_Quoted], wanted: Wanted, place: str) -> list[_Quoted]:
    """Without look-alikes, unless the caller has picked the columns."""
    if wanted.columns is not None:
        return found
    if wanted.series:
        text = wanted.series.lower()
        exact = [q for q in found if any(text == label.lower() for label in q.heading.labels)]
        picked = exact or [q for q in found if any(text in label.lower() for label in q.heading.labels)]
        if not picked:
            raise NotACurve(f"{place}: no series has {wanted.series!r} in its labels. Check series=.")
        found = picked
    yields = [quoted for quoted in found if not quoted.meaning.look_alike]
    if not yields:
        raise NotACurve(
            f"{place} holds {found[0].meaning.look_alike} ({found[0].heading.name[:60]!r}), not par or zero "
            "yields. Use a file of the yield curve, or name the yields with columns={label: tenor}."
        )
    return yields


def _one_curve(found: list[_Quoted], wanted: Wanted, place: str, notes: list[str]) -> list[_Quoted]:
    """The series of one curve: that asked for, else nominal before swap and real, and zero before par."""
    if wanted.currency:
        found = [q for q in found if q.meaning.currency == wanted.currency] or found
    if len(currencies := sorted({q.meaning.currency for q in found} - {""})) > 1:
        message = f"{place} holds curves in {listing(currencies)}. Choose one with currency=."
        raise InputError(message, "currency", currencies)
    kinds = {"nominal": ("nominal", ""), "swap": ("swap", "ois", "deposit"), "real": ("real",)}
    for kind in [wanted.kind or ("swap" if wanted.quote == "swap" else "nominal"), *kinds]:
        if picked := [q for q in found if q.meaning.kind in kinds[kind]]:
            found = picked
            break
    if any(q.meaning.kind == "deposit" for q in found):
        swapped = {q.tenor for q in found if q.meaning.kind != "deposit"}
        found = [q for q in found if q.meaning.kind != "deposit" or q.tenor not in swapped]
        notes.append(f"{place}: deposit rates form the short end of the swap curve, as quoted.")
    if len({q.meaning.quote for q in found} - {""}) > 1:
        found = [q for q in found if q.meaning.quote == ("zero" if wanted.quote in (None, "zero") else "par")]
    for better in _BETTER if len({q.tenor for q in found}) < len(found) else ():
        named = [q for q in found if re.search(better, words(q.heading.labels[0]))]
        found = named if {q.tenor for q in named} == {q.tenor for q in found} else found
    if len({q.tenor for q in found}) < len(found):
        raise _several_curves(found, place)
    return found


def _several_curves(found: list[_Quoted], place: str) -> InputError:
    """Several series share a tenor, so the table holds several curves."""
    tenors = [quoted.tenor for quoted in found]
    twice = next(tenor for tenor in tenors if tenors.count(tenor) > 1)
    rivals = [quoted.heading for quoted in found if quoted.tenor == twice]
    common = set.intersection(*(set(_terms(heading)) for heading in rivals))
    choices = [next((term for term in _terms(h) if term not in common), h.name) for h in rivals]
    return InputError(
        f"{place} has {twice} more than once: {listing((h.name[:80] for h in rivals), 6)}. Remove one, or "
        f"choose a curve with series=, such as series={choices[0]!r}.",
        "series",
        list(dict.fromkeys(choices)),
    )


def _terms(heading: Heading) -> list[str]:
    return [term for label in (*heading.keys, *heading.labels) for term in re.split(r"[\s.]+", label)]

"""Reads one curve from a dated table: which series are its tenors, and what their figures mean."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from risk.core.bundled import profile
from risk.core.errors import InputError, listing, unknown
from risk.core.limits import MATURITY, TENORS
from risk.ingest import curve_meaning as meanings
from risk.ingest.curve_checks import refuse_look_alike, refuse_mixed_tenors, refuse_shifted_rows
from risk.ingest.curve_meaning import Meaning
from risk.ingest.tenor_labels import bare_number, find_code, tenor_in, unit_in, without_tenor
from risk.ingest.units import PERCENT_PER, yield_unit
from risk.market.tenors import Tenor, parse_tenor, tenor_years
from risk.tables import Heading, Panel, words

_PREFERRED = [re.compile(rf"\b({forms})\b") for forms in profile("curves")["preferred"]]
TIMES_A_YEAR = {"annual": 1, "semi-annual": 2, "quarterly": 4, "monthly": 12}
_NAME_COLUMNS = "To say which series are yields, pass columns={label: tenor}."
TENOR_UNITS = {"years": "Y", "months": "M", "days": "D", "business days": "B"}


class NotACurve(InputError):
    """A table that holds something else. Beside one that is a curve, it is passed over."""


@dataclass(frozen=True)
class CurveOptions:
    """What the caller states about the curve; see `read_curves`."""

    unit: str | None
    quote: str | None
    kind: str | None
    currency: str | None
    series: str | None
    tenor_unit: str | None
    columns: Mapping[str, str] | None
    compounding: str | None


@dataclass(frozen=True, eq=False)
class CurveTable:
    """The yields of one table in percent, with what the table says they are."""

    yields: pd.DataFrame
    meaning: Meaning
    place: str
    sheet: str
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Series:
    heading: Heading
    tenor: Tenor
    meaning: Meaning


def curve_of(panel: Panel, wanted: CurveOptions) -> CurveTable:
    """The curve in a dated table."""
    table = panel.table
    place, notes = table.place, table.notes
    tenors = _tenors(panel, wanted)
    named = meanings.of_file_name(table.name)
    layout = meanings.of_layout(heading.name for heading in panel.headings)
    general = meanings.of_title(f"{table.sheet}\n{panel.title}").otherwise(layout)
    found = [
        _Series(heading, tenor, meanings.of_heading(heading).otherwise(general).otherwise(named))
        for heading, tenor in tenors.items()
    ]
    chosen = _one_curve(found, wanted, place)
    if _repeated_tenor(chosen):
        raise _several_curves(found, chosen, wanted, place)
    if any(quoted.meaning.kind == "deposit" for quoted in chosen):
        notes.append(f"{place}: deposit rates form the short end of the swap curve, as quoted.")
    TENORS.check(len(chosen), place)
    used = {quoted.heading for quoted in chosen}
    left = {panel.own_name(heading): heading for heading in panel.headings if heading not in used}
    # Any column with a number in its name may be a tenor that was not recognised, so all of those are named.
    unsure = [name for name, heading in left.items() if heading not in tenors and re.search(r"\d", name)]
    if left:
        notes.append(
            f"{place}: not part of the curve: {listing(dict.fromkeys([*unsure, *left]), len(unsure) + 6)}."
        )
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
            if unit != "percent":
                notes.append(f"{place}: yields were converted to percent from unit={unit!r}.")
        if unit != "percent":
            yields[bare] = (plain * PERCENT_PER[unit]).round(12)
    refuse_mixed_tenors(yields, place)
    if not chosen[0].heading.keys:
        refuse_shifted_rows(yields, panel)
    if named.quote == meaning.quote == "zero" and not (wanted.quote or general.quote):
        notes.append(f"{place}: read as zero rates, as its name says. Give its quote if they are not.")
    if (wanted.quote or meaning.quote) == "zero" and wanted.kind != "inflation":
        stated = [wanted.compounding or quoted.meaning.compounding for quoted in chosen]
        for compounding in _make_continuous(yields, stated):
            notes.append(f"{place}: zero rates were converted from {compounding} to continuous compounding.")
    elif wanted.compounding:
        raise InputError(
            f"{place}: a compounding was given, which is only for zero rates.",
            "quote",
            ["zero"],
            purpose="If these are zero rates",
        )
    return CurveTable(yields, meaning, place, table.sheet, notes)


def _make_continuous(yields: pd.DataFrame, compoundings: list[str]) -> list[str]:
    """Convert each column of zero rates from its compounding, in place. Return those that needed it."""
    converted = []
    for tenor, years, compounding in zip(yields, tenor_years(yields.columns), compoundings, strict=True):
        if times := (1 / years if compounding == "simple" else TIMES_A_YEAR.get(compounding)):
            yields[tenor] = 100 * times * np.log1p((yields[tenor] / 100 / times).clip(lower=-0.99))
            converted.append(compounding)
    return converted


def _tenors(panel: Panel, wanted: CurveOptions) -> dict[Heading, Tenor]:
    """The tenor of each series that has one."""
    place = panel.table.place
    if wanted.columns is not None:
        given = {words(label): parse_tenor(tenor_in(str(t)) or t) for label, t in wanted.columns.items()}
        mapped = {
            h: given[words(x)]
            for h in panel.headings
            for x in (*h.labels, h.name, panel.own_name(h))
            if words(x) in given
        }
        if not mapped:
            labels = map(panel.own_name, panel.headings)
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
    # GACGB2 beside GACGB3M is a tenor of the same family that leaves out its unit.
    families = {
        without_tenor(label) for heading in tenors for label in heading.labels if re.search(r"\d", label)
    }
    for heading in (heading for heading in panel.headings if heading not in tenors):
        for label in heading.labels:
            lone = re.fullmatch(r"\D+([1-9]\d?|0[1-9])\D*", label)
            if lone and without_tenor(label) in families - {""}:
                bare.setdefault(heading, (float(lone[1]), ""))
    if dated := [n for n, _ in bare.values() if n > 1e7]:
        raise NotACurve(
            f"{place} lists maturity dates, such as {dated[0]:.0f}. Give yields by tenor, such as 10Y."
        )
    if bare:
        unit = _bare_unit([n for n, unit in bare.values() if not unit], panel, wanted)
        tenors |= {heading: _of_number(n, own or unit) for heading, (n, own) in bare.items()}
    tenors = _tenor_in_title(panel, tenors) or tenors
    if not tenors:
        names = listing(map(panel.own_name, panel.headings), 8)
        raise NotACurve(
            f"{place} has no tenor among its series: {names[:300]}. "
            "Label yields like 3M or 10Y. Prices are read with read_prices.",
            "columns",
            advice=_NAME_COLUMNS,
        )
    return {heading: tenors[heading] for heading in panel.headings if heading in tenors}


def _of_number(number: float, unit: str) -> Tenor:
    return Tenor.of_years(number / 252) if unit == "B" else parse_tenor(f"{number:.10f}{unit}")


def _tenor_in_title(panel: Panel, tenors: dict[Heading, Tenor]) -> dict[Heading, Tenor]:
    """The yield column of a file for one tenor, which only its title or its name gives.

    In such a file a label like "30D volatility" names a statistic's window, and not a tenor.
    """
    levels = [
        h for h in panel.headings if h not in tenors and not h.keys and _PREFERRED[-1].search(words(h.name))
    ]
    if not levels or any(t.months and not meanings.of_heading(h).look_alike for h, t in tenors.items()):
        return {}
    stem = panel.table.name.rpartition(".")[0]
    titles = [*panel.title.splitlines(), stem]
    if coded := next((found[0] for title in titles if (found := find_code(title))), None):
        return dict.fromkeys(levels, coded)
    in_name = None if meanings.of_labels([stem]).look_alike else tenor_in(stem)
    tenor = tenor_in(panel.title) or tenor_in(panel.table.sheet) or in_name
    about_yields = re.search(
        "(?i)yield|rate|rendite|security .* (index|govt)", " ".join([*titles, levels[0].name])
    )
    return {levels[0]: tenor} if tenor and about_yields and len(levels) == 1 else {}


def _bare_unit(numbers: list[float], panel: Panel, wanted: CurveOptions) -> str:
    """The unit of tenors that are only numbers: years, unless they could as well be months or days."""
    if wanted.tenor_unit or not numbers:
        return TENOR_UNITS[wanted.tenor_unit or "years"]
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
        "unit.",
        "tenor_unit",
        list(TENOR_UNITS),
    )


def _of_series(found: list[_Series], series: str) -> list[_Series]:
    """The series with this text as a label, or else as a word of one, or else anywhere in one."""
    text = series.lower()
    picked = set(
        [q for q in found if text in map(str.lower, q.heading.labels)]
        or [q for q in found if text in map(str.lower, _label_words(q.heading))]
        or [q for q in found if any(text in label.lower() for label in q.heading.labels)]
    )
    # The text may only settle a tenor that appears twice, as "2Y mid" does beside "2Y bid". The tenors that
    # appear once are then kept too, if the rest of their labels is like that of the two.
    tenors, ours = {q.tenor for q in picked}, {_other_words(q) for q in picked}
    theirs = {_other_words(q) for q in found if q.tenor in tenors and q not in picked}
    alike = ours & theirs or ({frozenset.intersection(*ours, *theirs)} - theirs if theirs else set())
    return [q for q in found if q in picked or (q.tenor not in tenors and _other_words(q) in alike)]


def _other_words(quoted: _Series) -> frozenset[str]:
    """The words in a series' labels, apart from its tenor."""
    return frozenset(word for label in quoted.heading.labels for word in without_tenor(label).split())


def _yields_only(found: list[_Series], wanted: CurveOptions, place: str) -> list[_Series]:
    """Drop the series that are no yields, such as forward rates, unless the caller picked the columns."""
    if wanted.columns is not None:
        return found
    if wanted.series and not (found := _of_series(found, wanted.series)):
        raise NotACurve(f"{place}: no series has {wanted.series!r} in its labels.", "series")
    yields = [quoted for quoted in found if not quoted.meaning.look_alike]
    if wanted.kind == "inflation":
        return [q for q in found if "inflation" in q.meaning.look_alike] or yields or found
    if not yields and found[0].meaning.look_alike == "breakeven inflation rates":
        raise NotACurve(
            f"{place} holds breakeven inflation rates ({found[0].heading.name[:60]!r}), not par or zero "
            "yields. Use a file of the yield curve.",
            "kind",
            ["inflation"],
            purpose="If they are zero-coupon inflation swap rates",
        )
    if not yields:
        raise NotACurve(
            f"{place} holds {found[0].meaning.look_alike} ({found[0].heading.name[:60]!r}), not par or zero "
            "yields. Use a file of the yield curve.",
            "columns",
            advice=_NAME_COLUMNS,
        )
    return yields


def _one_curve(found: list[_Series], wanted: CurveOptions, place: str) -> list[_Series]:
    """The series of one curve: that asked for, else nominal before swap and real, and zero before par."""
    found = _yields_only(found, wanted, place)
    if wanted.currency:
        found = [q for q in found if q.meaning.currency == wanted.currency] or found
    if len(currencies := sorted({q.meaning.currency for q in found} - {""})) > 1:
        cause = f"{place} holds curves in {listing(currencies)}."
        raise InputError(cause, "currency", currencies, purpose="To choose one")
    kinds = {"nominal": ("nominal", ""), "swap": ("swap", "ois", "deposit"), "real": ("real",)}
    kinds["inflation"] = ("swap", "nominal", "")
    for kind in [wanted.kind or ("swap" if wanted.quote == "swap" else "nominal"), *kinds]:
        if picked := [q for q in found if q.meaning.kind in kinds[kind]]:
            found = picked
            break
    if any(q.meaning.kind == "deposit" for q in found):
        swapped = {q.tenor for q in found if q.meaning.kind != "deposit"}
        found = [q for q in found if q.meaning.kind != "deposit" or q.tenor not in swapped]
    if len({q.meaning.quote for q in found} - {""}) > 1:
        found = [q for q in found if q.meaning.quote == ("zero" if wanted.quote in (None, "zero") else "par")]
    for better in _PREFERRED if _repeated_tenor(found) else ():
        named = [q for q in found if better.search(words(q.heading.labels[0]))]
        found = named if {q.tenor for q in named} == {q.tenor for q in found} else found
    return found


def _repeated_tenor(found: list[_Series]) -> Tenor | None:
    return next((tenor for tenor, count in Counter(q.tenor for q in found).items() if count > 1), None)


def _several_curves(
    found: list[_Series], chosen: list[_Series], wanted: CurveOptions, place: str
) -> InputError:
    """The error for series that share a tenor. It offers only those values of `series` that settle it."""
    twice = _repeated_tenor(chosen)
    rivals = [quoted.heading for quoted in chosen if quoted.tenor == twice][:50]
    choices = []
    for heading in rivals if wanted.columns is None else ():
        others = {term for rival in rivals if rival != heading for term in _label_words(rival)}
        for text in [*(term for term in _label_words(heading) if term not in others), *heading.labels][:12]:
            with suppress(InputError):
                left = _one_curve(found, replace(wanted, series=text), place)
                if not _repeated_tenor(left) and heading in [quoted.heading for quoted in left]:
                    choices.append(text)
                    break
    message = f"{place} has {twice} more than once: {listing((h.name[:80] for h in rivals), 6)}."
    if not choices:
        return InputError(f"{message} Keep one column for each tenor.")
    return InputError(f"{message} Remove one.", "series", choices, purpose="Or, to choose one")


def _label_words(heading: Heading) -> list[str]:
    return [term for label in (*heading.keys, *heading.labels) for term in re.split(r"[\s.]+", label)]

"""Yield-curve histories from files and DataFrames."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from risk.config.extrapolation import Extrapolation
from risk.core.bundled import profile
from risk.core.errors import InputError, check_choice, listing
from risk.ingest.curve_checks import is_fitted, refuse_change_of_unit
from risk.ingest.curve_meaning import of_layout
from risk.ingest.curve_tables import TENOR_UNITS, TIMES_A_YEAR, CurveOptions, CurveTable, NotACurve, curve_of
from risk.ingest.eiopa import eiopa_curve
from risk.ingest.units import PERCENT_PER
from risk.market.bond_markets import UsualCoupons
from risk.market.history import KINDS, QUOTES, CurveHistory
from risk.market.tenors import tenor_years
from risk.tables import Panel, ReadOptions, Source, join
from risk.tables.blocks import NoDatedTable
from risk.tables.dated import panels_of
from risk.tables.sources import read_files


def read_curves(
    source: Source | CurveHistory,
    *,
    unit: str | None = None,
    quote: str | None = None,
    currency: str | None = None,
    kind: str | None = None,
    coupons_per_year: int | None = None,
    compounding: str | None = None,
    extrapolation: Extrapolation | str | None = None,
    series: str | None = None,
    columns: Mapping[str, str] | None = None,
    tenor_unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> CurveHistory:
    r"""Read yields by date and tenor, wide or long. The result is in percent.

    Each option is inferred if the source leaves no doubt; otherwise an `InputError` names the option.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, a list of these, or CurveHistory
        CSV, TSV, Excel or Parquet. Several files are merged into one curve. EIOPA's workbook of risk-free
        rates gives the euro curve, or that of the country in `series`.
    unit : {"percent", "decimal", "bp"}
        Of the source's yields.
    quote : {"par", "zero", "swap"}
        A plain table is par, unless it is plainly fitted. Zero rates become continuous;
        "swap" is for swap rates against the overnight index, or the one that names the curve in a `Market`.
    currency : str
        A three-letter code.
    kind : {"nominal", "real", "swap", "inflation"}
        Like `quote` and `currency`, it also chooses among the curves of a file that holds several.
    coupons_per_year : {1, 2, 4}
        Of the bonds behind par yields. Unless the source says, a `Market` takes that of the currency's
        government bonds.
    compounding : {"continuous", "annual", "semi-annual", "quarterly", "monthly", "simple"}
        Of the file's zero rates; continuous unless the source says otherwise.
    extrapolation : Extrapolation or str
        How the curve goes on past its last tenor, such as "flat-zero" or "smith-wilson ufr=3.3 llp=20".
    series : str
        Keeps the series with this text in their labels, such as "mid" or "Germany".
    columns : mapping of label to tenor
        Keeps just these series, for labels that name no tenor.
    tenor_unit : {"years", "months", "days", "business days"}
        Of tenors that are only numbers.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    CurveHistory
        Yields in percent by date and tenor, with notes of what was inferred or left out.

    Raises
    ------
    InputError
        If the source is no curve, or could be read in two ways. `.option` names what settles that.

    Examples
    --------
    >>> import io
    >>> read_curves(io.StringIO("Datum;2J;10 Yr\n13.03.2023;4,03;3,55\n")).yields.iloc[0].to_dict()
    {'2Y': 4.03, '10Y': 3.55}
    """
    wanted = CurveOptions(
        None if unit is None else check_choice("unit", unit, PERCENT_PER),
        None if quote is None else check_choice("quote", quote, QUOTES),
        None if kind is None else check_choice("kind of curve", kind, KINDS),
        None if currency is None else _currency(currency),
        None if series is None else str(series),
        None if tenor_unit is None else check_choice("tenor unit", tenor_unit, TENOR_UNITS),
        columns,
        None
        if compounding is None
        else check_choice("compounding", compounding, profile("curves")["compounding"]),
    )
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns is {columns!r}. Give a mapping such as {{'long bond': '30Y'}}.")
    stated = {"quote": quote, "kind": kind, "currency": wanted.currency, "coupons_per_year": coupons_per_year}
    if not isinstance(source, CurveHistory):
        source = _history(source, ReadOptions(dayfirst, decimal, sheet, duplicates, encoding), wanted, stated)
    elif unit not in (None, "percent") or compounding not in (None, "continuous"):
        raise InputError(
            "A CurveHistory is already in percent and converted. Leave out unit= and compounding=."
        )
    changes: dict[str, Any] = {
        name: value for name, value in stated.items() if value not in (None, getattr(source, name))
    }
    if coupons_per_year is not None:  # once stated, a market may not replace it with its currency's
        changes["coupons_per_year"] = coupons_per_year
    if extrapolation is not None:
        changes["extrapolation"] = extrapolation
    return replace(source, **changes) if changes else source


def _currency(code: object) -> str:
    if not isinstance(code, str) or not re.fullmatch("[A-Za-z]{3}", code):
        raise InputError(f"currency is {code!r}. Give a three-letter code such as USD.")
    return code.upper()


def _history(
    source: Source, options: ReadOptions, wanted: CurveOptions, stated: Mapping[str, object]
) -> CurveHistory:
    parts, names = [], []
    for sheets in read_files(source, options):
        try:
            parts += _parts(panels_of(sheets, lambda header: of_layout(header[1:]).currency), wanted)
        except NoDatedTable:
            if not (published := eiopa_curve(sheets, options, wanted)):
                raise
            parts.append(published)
        names.append(sheets[0].name)
    said = {field: _shared_value(parts, field, stated.get(field)) for field in ("quote", "kind", "currency")}
    overnight = said["kind"] == "ois" and said["quote"] != "zero"
    times = {TIMES_A_YEAR.get(part.meaning.compounding, 0) for part in parts}
    coupons = times.pop() if times in ({1}, {2}, {4}) and said["quote"] != "zero" else UsualCoupons(2)
    history = CurveHistory(
        join([part.yields for part in parts], [part.place for part in parts], options.duplicates),
        quote=wanted.quote or ("swap" if overnight else said["quote"] or "par"),
        kind=wanted.kind or ("swap" if said["kind"] in ("ois", "deposit") else said["kind"] or "nominal"),
        coupons_per_year=coupons,
        currency=wanted.currency or said["currency"] or None,
        source=listing(dict.fromkeys(names), 3),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
    refuse_change_of_unit(history.yields, history.source)
    quoted = wanted.quote or any(part.meaning.quote for part in parts)
    if not quoted and history.kind != "swap" and is_fitted(history.yields):
        raise InputError(
            f"{history.source}: the yields are as smooth as a fitted curve, which is usually one of "
            "zero rates, but nothing says so.",
            "quote",
            ("zero", "par"),
        )
    if history.spacing == "daily":
        return history
    return replace(history, notes=(*history.notes, f"{history.source}: the dates are {history.spacing}."))


def _shared_value(parts: list[CurveTable], field: str, stated: object) -> str:
    """The quote, kind or currency that the tables state. Tables that disagree are refused."""
    said = {getattr(part.meaning, field): part.place for part in parts}
    if field == "kind" and {"swap", "ois"} & set(said):
        said.pop("deposit", None)
    if "" in said and (default := {"quote": "par", "kind": "nominal"}.get(field)) and not stated:
        said.setdefault(default, said[""])
    said.pop("", None)
    if len(said) > 1:
        found = " but ".join(f"{value} in {place}" for value, place in said.items())
        raise InputError(
            f"The {field} is {found}.",
            "curves",
            advice="Read each curve by itself, and pass them to Market by name.",
        )
    return next(iter(said), "")


def _parts(panels: list[Panel], wanted: CurveOptions) -> list[CurveTable]:
    """The tables of one file that make up its curve."""
    parts, refusals = [], []
    for panel in panels:
        try:
            parts.append(curve_of(panel, wanted))
        except NotACurve as refusal:
            refusals.append(refusal)
    if not parts:
        raise refusals[0]
    for field in ("kind", "quote", "currency"):
        parts = [p for p in parts if getattr(p.meaning, field) == getattr(wanted, field)] or parts
    longest = max(parts, key=_longest_tenor)
    parts = [part for part in parts if part is longest or not _covers(longest, part)]
    sheets = list(dict.fromkeys(part.sheet for part in parts))
    if len(sheets) > 1:
        try:
            for field in ("quote", "kind", "currency"):
                _shared_value(parts, field, None)
            join([part.yields for part in parts], sheets[:1] * len(parts))
        except InputError as error:
            cause = f"{panels[0].table.name} holds several curves: {listing(sheets)}."
            raise InputError(cause, "sheet", sheets, purpose="To choose one") from error
    if len(parts) < len(panels) and any(sheets):
        parts[0].notes.append(
            f"{panels[0].table.name}: the curve was taken from {listing(map(repr, sheets))}."
        )
    return parts


def _longest_tenor(part: CurveTable) -> float:
    return max(tenor_years(part.yields.columns))


def _covers(whole: CurveTable, part: CurveTable) -> bool:
    """Whether `part` repeats a stretch of `whole`, as a separate sheet for the short end does."""
    ours, theirs = whole.yields.align(part.yields, join="inner")
    apart = (ours - theirs).abs().max(axis=None) if ours.size else 1
    return bool(
        len(ours) == len(part.yields) and _longest_tenor(whole) > _longest_tenor(part) and apart < 1e-3
    )

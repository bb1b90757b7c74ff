"""Finds the columns of payments, and leaves out totals, other figures and repeats of the same payments."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats
from risk.core.errors import InputError, listing
from risk.core.limits import SizeLimit
from risk.ingest.liabilities.labels import Indexation, indexation_in, is_inflow, kind_of_time, says, scale_in
from risk.ingest.liabilities.layout import Layout
from risk.tables import words

IGNORE, TIME = "ignore", "time"
AMOUNT_COLUMNS = SizeLimit(200, "columns of amounts", "Add them up by kind.")
"""Each is compared with every run of its neighbours, to find totals."""
_FASTEST_INFLATION = 0.08
_WORDY = r"^[^#]*[A-Za-z]{4}|^[^#\d]+$|[cCrRlL][pP][iI]"  # and neither an amount nor a spreadsheet's error


@dataclass(frozen=True)
class Amounts:
    """A column of payments: its position `at`, its header, and its `values` by row, in money.

    `rounding` is half a unit in the last digit that the column shows.
    """

    at: int
    label: str
    values: Floats
    rounding: float
    stated: str | None  # what the caller says that it holds

    @cached_property
    def outgo(self) -> Floats:
        """The values with outflows positive and inflows negative, so that columns add up to a net figure."""
        return self.values * (-1 if (self.values.sum() < 0) != is_inflow(self.label) else 1)


def indexation_of(layout: Layout, label: str, stated: str | None) -> Indexation | None:
    """The indexation that the caller `stated` for a column, or else the one that its label names."""
    try:
        found = indexation_in(stated or label)
    except InputError as error:
        cause = f"{layout.table.place}: {(stated or label)[:60]!r} {error.cause}."
        raise _ask(cause, label, "nominal", "real", "LPI(0,5)") from None
    if stated and found is None:
        raise _ask(
            f"{layout.table.place}: {label} is said to be {stated!r}.", label, "nominal", "real", IGNORE
        )
    return found


def _ask(cause: str, label: str, *roles: str) -> InputError:
    return InputError(cause, "columns", [{label: role} for role in roles], purpose="To say what it holds")


def find_amounts(
    layout: Layout, stated: Mapping[str, str], scale: float | None
) -> tuple[list[Amounts], list[int]]:
    """The columns of payments, and the positions of the text columns that say what each row is."""
    table, used, keys, passed = layout.table, [], [], []
    for at, label in enumerate(layout.labels):
        role = stated.get(words(label))
        if at == layout.time or not table.has_value(at).any():
            continue
        if role == IGNORE or (not role and (kind_of_time(label) or says("columns", "other", label))):
            passed.append(label)
        elif table.text(at).dropna().str.contains(_WORDY).all():
            if (blank := table.text(at).isna()).any():
                cause = (
                    f"{table.where(int(blank.argmax()))}: {label or 'a cell'} is empty. Fill it on every row."
                )
                raise _ask(cause, label, IGNORE)
            keys.append(at)
        elif label or role:
            used.append(at)
        elif at > layout.time:  # before it, a column with no header only counts the rows
            raise InputError(f"{table.place}: column {at + 1} has figures but no header. Name it.")
    if not used:
        raise InputError(
            f"{table.place} has no column of payments among: {listing(filter(None, layout.labels))}.",
            "columns",
        )
    mark = table.decimal_mark(used)
    parsed = table.parse(used, mark, "amount")
    if parsed.percent.any():
        label = layout.labels[used[int(parsed.percent.any(axis=0).argmax())]]
        raise _ask(f"{table.place}: {label} holds percentages, not amounts.", label, IGNORE)
    for at, own in zip(used, parsed.values.T, strict=True):
        _check_gaps(layout, at, own)
    values = np.nan_to_num(parsed.values)
    if layout.total is not None:
        _check_total(layout, used, values, layout.total.parse(used, mark, "amount", strict=False).values[0])
    scales = _scales(layout, used, scale)
    columns = [
        Amounts(
            at, layout.labels[at], own * size, _rounding(own) * size, stated.get(words(layout.labels[at]))
        )
        for at, own, size in zip(used, values.T, scales, strict=True)
        if own.any()
    ]
    kept = _without_repeats(layout, columns)
    if passed := passed + [each.label for each in columns if not any(each is other for other in kept)]:
        table.notes.append(f"{table.place}: left out as totals or other figures: {listing(passed)}.")
    return kept, keys


def _check_gaps(layout: Layout, at: int, values: Floats) -> None:
    """Refuse an amount such as N/A, which is an unknown payment. A blank or a dash means no payment."""
    table, label = layout.table, layout.labels[at]
    gaps, paid = np.isnan(values), np.flatnonzero(~np.isnan(values))
    if (unknown := gaps & table.text(at).str.contains(r"\w", na=False).to_numpy(bool)).any():
        row = int(unknown.argmax())
        raise InputError(f"{table.where(row)}: {label} is {table.text(at)[row]!r}. Give the amount, or 0.")
    if len(paid) and (blank := table.text(at).isna()[paid[0] : paid[-1]]).any():
        table.notes.append(
            f"{table.where(int(blank.idxmax()))}: {label} is blank, which is taken as no payment."
        )


def _scales(layout: Layout, used: list[int], scale: float | None) -> list[float]:
    """Each column's scale: the user's, or else its header's, or else the title's."""
    if scale is not None:
        return [scale] * len(used)
    own = [scale_in(layout.labels[at], is_header=True) for at in used]
    general = {size for line in layout.title.splitlines() if (size := scale_in(line))}
    if None in own and (len(general) > 1 or (not general and any(own))):
        cause = f"{layout.table.place} does not give every column one scale."
        raise InputError(cause, "scale", sorted({1, *general, *filter(None, own)}))
    scales = [size or next(iter(general), 1.0) for size in own]
    if sizes := sorted(set(scales) - {1}):
        layout.table.notes.append(
            f"{layout.table.place}: amounts are in units of {listing(f'{x:,.0f}' for x in sizes)}."
        )
    return scales


def _rounding(values: Floats) -> float:
    """Half a unit in the last decimal place that the values use."""
    digits = next((n for n in range(7) if np.allclose(values, values.round(n), rtol=1e-13, atol=0)), 7)
    return 0.5 * 10.0**-digits


def _check_total(layout: Layout, used: list[int], values: Floats, totals: Floats) -> None:
    """Refuse a column whose rows do not add up to its total, since some rows may have been lost."""
    assert layout.total is not None
    for at, own, total in zip(used, values.T, totals, strict=True):
        slack = _rounding(own) * len(own) + _rounding(np.array([total])) + 1e-4 * np.abs(own).sum()
        if abs(own.sum() - total) > slack:
            raise InputError(
                f"{layout.total.where(0)}: {layout.labels[at]} is {total:,.10g}, but the rows above add up "
                f"to {own.sum():,.10g}. Check that no row is missing, or delete the line if it is no total."
            )


def _add_up(whole: list[Amounts], parts: list[Amounts]) -> bool:
    """Whether two groups of columns have the same sum on every row, within rounding and up to sign."""
    first, second = (np.sum([each.outgo for each in side], axis=0) for side in (whole, parts))
    slack = sum(each.rounding for each in (*whole, *parts)) + 1e-9 * np.abs(first)
    if slack.max() > 0.05 * np.abs(first).max():  # small whole numbers are not rounded ones
        slack = 1e-9 * np.abs(first)
    return any((np.abs(first - sign * second) <= slack).all() for sign in (1, -1))


def _is_sum(column: Amounts, others: list[Amounts], at_least: int) -> bool:
    """Whether a column is the sum of all others, of a run beside it, or of those with a word of its name."""
    before, after = [x for x in others if x.at < column.at][::-1], [x for x in others if x.at > column.at]
    groups = [side[:count] for side in (before, after) for count in range(at_least, len(side) + 1)]
    groups += [[x for x in others if word in words(x.label).split()] for word in words(column.label).split()]
    return any(len(group) >= at_least and _add_up([column], group) for group in (others, *groups))


def _without_repeats(layout: Layout, columns: list[Amounts]) -> list[Amounts]:
    """The columns without those that repeat others, so that each payment is counted once."""
    place = layout.table.place
    AMOUNT_COLUMNS.check(len(columns), place)
    totals = [x for x in columns if not x.stated and says("columns", "total", x.label)]
    kept = [x for x in columns if x.at not in {total.at for total in totals}]
    if not kept:
        kept, totals = totals, []
    for column in kept[::-1] if len(layout.table) > 1 else ():
        others = [x for x in kept if x is not column]
        kept = others if not column.stated and _is_sum(column, others, 2) else kept
    # The same payments may be split twice, by indexation and by kind of member. The first counts.
    with_index = [x for x in kept if x.stated or indexation_of(layout, x.label, None)]
    without_index = [x for x in kept if x.at not in {each.at for each in with_index}]
    if with_index and without_index and len(layout.table) > 1 and _add_up(with_index, without_index):
        kept, without_index = with_index, []
    for total in totals:
        if not _is_sum(total, kept, 1):
            raise _ask(
                f"{place}: {total.label} is not the sum of other columns.",
                total.label,
                IGNORE,
                "nominal",
                "real",
            )
    confirmed = len(kept) == 1 or any(_add_up([total], kept) for total in totals)
    for column in () if confirmed else without_index:
        if not is_inflow(column.label) and not says("columns", "outflow", column.label):
            cause = f"{place}: nothing shows that {column.label} holds payments."
            raise _ask(cause, column.label, "nominal", "real", IGNORE)
    if not confirmed:
        _refuse_assumptions(layout, [x for x in kept if not x.stated])
        _refuse_real_and_nominal(layout, [x for x in kept if not x.stated])
    linked = [x for x in columns if (said := indexation_of(layout, x.label, x.stated)) and said.linked_to]
    if linked and not {x.at for x in linked} & {x.at for x in kept}:
        cause = f"{place}: {linked[0].label} is linked, but is the sum of columns that do not say so."
        raise InputError(
            cause, "columns", [{x.label: "real" for x in without_index}], purpose="If they all are"
        )
    return kept


def _refuse_assumptions(layout: Layout, columns: list[Amounts]) -> None:
    """Ask about a bare "CPI" whose figures do not run off as payments do. It may be a rate or an index."""
    for column in columns:
        sizes = np.abs(column.values)
        steady = sizes.max() < 3 * sizes.min() or (np.diff(sizes) >= 0).all()
        if steady and says("columns", "bare_index", column.label):
            cause = (
                f"{layout.table.place}: {column.label} could be payments, or an assumption about inflation."
            )
            raise _ask(cause, column.label, IGNORE, column.label.removesuffix("%").strip(" ("))


def _refuse_real_and_nominal(layout: Layout, columns: list[Amounts]) -> None:
    """Ask about a nominal column that is a real one times a rising index. Both may be the same payments."""
    found = [(x, indexation_of(layout, x.label, None)) for x in columns]
    for real in (x for x, said in found if said and said.linked_to):
        for nominal in (x for x, said in found if not (said and said.linked_to)):
            large = (np.abs(real.values) > 100 * real.rounding) & (
                np.abs(nominal.values) > 100 * nominal.rounding
            )
            ratio = nominal.values[large] / real.values[large]
            if len(ratio) < 3 or not 0.99 < ratio[0] < 1 + _FASTEST_INFLATION or ratio[-1] < 1.02 * ratio[0]:
                continue
            if (np.abs(ratio[1:] / ratio[:-1] - 1 - _FASTEST_INFLATION / 3) < _FASTEST_INFLATION / 2).all():
                raise InputError(
                    f"{layout.table.place}: {nominal.label} is {real.label} grown at a steady rate, so they "
                    "may be the same payments in two kinds of money.",
                    "columns",
                    [{nominal.label: IGNORE}, {real.label: IGNORE}, {nominal.label: "nominal"}],
                    purpose="To keep one of them, or both",
                )

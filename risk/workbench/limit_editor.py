"""The grid in which a visitor sets limits, and its translation to and from `Limit`."""

from typing import Any

import pandas as pd
import streamlit as st

import risk
from risk.funds.var_rules import RULES
from risk.report import Limit
from risk.report.config import MEASURES
from risk.tables import read_number
from risk.workbench import editable_grid, show
from risk.workbench.visit import current
from risk.workbench.wording import in_full

_TEXT_COLUMNS = {
    "tenor": ("Tenor", "A range such as 2Y to 5Y or over 10Y, or for DV01 one tenor. Blank is all."),
    "issuer": ("Issuer", "Only this issuer's bonds and CDS."),
    "rating": ("Rating", "Such as BBB, BB and below, AA to A, IG, HY or unrated."),
    "each": ("For each", "A tag such as desk, issuer or rating: each of its groups has this limit."),
    "where": ("Only for", "Such as desk = Rates. Separate several with a semicolon."),
    "factor": ("Factor", "Of a factor limit: shift, twist or curvature. Blank is each."),
    "scenario": ("Scenario", "Of a stress limit. Blank is the worst."),
    "name": ("Name", "Optional."),
}
_SHARE, _OF_REFERENCE, _YEARS = "% of value", "% of benchmark's VaR", "years"


def edit() -> None:
    """A grid of the limits, with a button that keeps its changes."""
    rows = editable_grid.grid("limits", _as_rows(), pending="not kept yet", column_config=_columns())
    st.caption(
        "Add a limit in the last row: UCITS and SEC limits are among the measures. "
        "Select a row and press Delete to remove it. Building the report or storing a run keeps them too."
    )
    pressed = st.button("Keep these limits", icon=":material/check:")
    with show.errors_in_place():
        typed = _limits(rows) if pressed or editable_grid.edits("limits") else []
        if pressed:
            _keep(typed)
            show.rerun_with_message("The limits are set.")


def keep_typed() -> bool:
    """Save the limits typed in the grid, so that no report omits them. Return whether there were any."""
    if typed := editable_grid.edits("limits"):
        _keep(_limits(editable_grid.with_edits(_as_rows(), typed)[0]))
    return bool(typed)


def _keep(limits: list[Limit]) -> None:
    with editable_grid.applying("limits"):
        current().configure(limits=limits)


def _as_rows() -> pd.DataFrame:
    visit = current()
    rows = [
        {
            **limit.model_dump(),
            "measure": MEASURES[limit.measure],
            "limit": in_full(limit.limit * 100 if limit.share else limit.limit),
            "unit": _unit(limit) or visit.market.currency,
            "warning": limit.warning * 100,
            "where": "; ".join(f"{tag} = {group}" for tag, group in limit.where.items()) or None,
        }
        for limit in visit.config.limits
    ]
    kinds: dict[str, Any] = {"measure": "str", "limit": "str", "unit": "str", "warning": "Float64"}
    kinds |= {**dict.fromkeys(_TEXT_COLUMNS, "str"), "gross": "boolean", "worst": "Int64"}
    kinds |= {"confidence": "Float64", "horizon": "Int64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def _columns() -> dict[str, Any]:
    column, currency = st.column_config, current().market.currency
    return {
        "measure": column.SelectboxColumn("Measure", options=MEASURES.values(), default="VaR", required=True),
        "limit": column.TextColumn(
            "Limit",
            alignment="right",
            help="Such as 2.5m or 5%. Blank for a UCITS or SEC limit is the rule's own.",
        ),
        "unit": column.SelectboxColumn(
            "In", options=[currency, _SHARE, _OF_REFERENCE, _YEARS], default=currency, required=True
        ),
        "gross": column.CheckboxColumn(
            "Gross", default=False, help="Add longs and shorts, instead of netting."
        ),
        "worst": column.NumberColumn(
            "List", min_value=1, step=1, help="With For each: how many groups to list."
        ),
        "confidence": column.NumberColumn(
            "Confidence", help="Of VaR or ES, such as 0.95. Blank is the usual."
        ),
        "horizon": column.NumberColumn("Days", min_value=1, step=1, help="Of VaR or ES. Blank is the usual."),
        "warning": column.NumberColumn("Warn from (%)", default=80, min_value=1, max_value=100),
        **{name: column.TextColumn(label, help=hint) for name, (label, hint) in _TEXT_COLUMNS.items()},
    }


def _unit(limit: Limit) -> str | None:
    """What a limit's figure is in, or None for money."""
    if limit.measure in RULES and RULES[limit.measure].is_relative:
        return _OF_REFERENCE
    return _YEARS if limit.measure == "active_duration" else _SHARE if limit.share else None


def _limits(rows: pd.DataFrame) -> list[Limit]:
    limits = []
    for number, row in enumerate(rows.to_dict("records"), 1):
        try:
            limits.append(_limit(row))
        except risk.InputError as error:
            raise risk.InputError(f"Limits, row {number} ({row['measure']}): {error.cause}") from None
    return limits


def _limit(row: dict[str, Any]) -> Limit:
    given = {name: value for name, value in row.items() if pd.notna(value) and str(value).strip()}
    pairs = (part.partition("=") for part in given.get("where", "").split(";") if part.strip())
    given["measure"] = next(name for name, title in MEASURES.items() if title == row["measure"])
    unit = given.pop("unit", None)
    if unit == _YEARS and given["measure"] != "active_duration":
        raise risk.InputError(f"A limit on {row['measure']} is not in years. Choose another unit.")
    if "limit" in given:
        typed = str(given["limit"]).strip()
        is_share = unit in (_SHARE, _OF_REFERENCE) or given["measure"] in ("tracking_error", *RULES)
        if is_share or typed.lower().endswith(("%", "bp", "bps")):
            given |= {"share": True, "limit": round(read_number(typed, "the limit", "%") / 100, 14)}
        else:
            given["limit"] = read_number(typed, "the limit")
    elif given["measure"] not in RULES:
        raise risk.InputError("it has no amount. Type one under Limit, or delete the row.")
    given |= {name: int(given[name]) for name in ("worst", "horizon") if name in given}
    given["warning"] = given.get("warning", 80) / 100
    given["where"] = {tag.strip(): group.strip() for tag, _, group in pairs}
    return Limit(**given)

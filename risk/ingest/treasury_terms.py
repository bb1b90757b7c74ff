"""The terms of Treasury securities by CUSIP, from the list of their auctions."""

import re

import numpy as np
import pandas as pd

from risk.core.errors import listing

_CUSIP = r"^\W*(?:US)?(912[0-9A-Z]{5}\d)\d?(?:\W|$)"  # alone, or within an ISIN
_IDENTIFIERS = re.compile(r"^id$|cusip|isin|identifier", re.IGNORECASE)
_LONGEST_PERIOD = pd.Timedelta(days=184)


def terms_by_cusip(auctions: pd.DataFrame) -> pd.DataFrame:
    """A row for each security, in a book's columns, with the days on which it was `auctioned` and `issued`.

    `auctions` is by date, in the fields of the Treasury's service. A reopening repeats the first terms.
    """
    first = auctions.sort_index().reset_index().groupby("cusip").first()
    kinds = {
        "linker": first["inflation_index_security"] == "Yes",
        "frn": first["floating_rate"] == "Yes",
        "bill": first["security_type"].isin(["Bill", "CMB"]),
    }
    kind = pd.Series(np.select(list(kinds.values()), list(kinds), "bond"), first.index)
    is_long = first["first_int_payment_date"] - first["dated_date"] > _LONGEST_PERIOD
    terms = {
        "type": kind,
        "maturity": first["maturity_date"],
        "coupon": first["int_rate"].where(kind.isin(["bond", "linker"])),
        "start": first["dated_date"].where(kind != "bill"),
        "first_coupon": first["first_int_payment_date"].where(is_long),
        "margin": (100 * first["spread"]).round(8).where(kind == "frn"),
        "base_cpi": first["ref_cpi_on_dated_date"].where(kind == "linker"),
        "auctioned": first["date"],
        "issued": first["issue_date"],
    }
    # The list has no call terms, and the last callable bond went in 2009.
    return pd.DataFrame(terms)[first["callable"] != "Yes"]


def deliverable_issues(auctions: pd.DataFrame) -> pd.DataFrame:
    """The fixed-coupon notes and bonds, as `Market(issues=...)` takes them."""
    terms = terms_by_cusip(auctions).rename_axis("id").reset_index().rename(columns={"start": "dated"})
    notes = terms[(terms["type"] == "bond") & terms["coupon"].notna()].assign(currency="USD")
    return notes.set_axis(pd.DatetimeIndex(notes["issued"], name="date"))


def with_treasury_terms(
    positions: pd.DataFrame, auctions: pd.DataFrame | None, *, accreted: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """The positions with each Treasury's missing terms filled in, and a note if there were any.

    A term that a row states is kept, but the default type `bond` gives way to bill, linker or floater. If the
    figures are `accreted`, as in a filing, a TIPS already has its inflation in its face or its price, and so
    takes no base CPI.
    """
    if auctions is None or auctions.empty:
        return positions, []
    cusips = pd.Series(index=positions.index, dtype="str")
    for name in filter(_IDENTIFIERS.search, positions.columns):
        cusips = cusips.fillna(positions[name].astype("str").str.upper().str.extract(_CUSIP)[0])
    if cusips.isna().all():
        return positions, []
    terms = terms_by_cusip(auctions).drop(columns=["auctioned", "issued"])
    terms = terms.reindex(cusips).set_axis(positions.index)
    own = positions.reindex(columns=[*terms.columns, "index_ratio"])
    stated = own["type"].astype("str").fillna("bond")
    fits = terms["type"].notna() & ((stated == "bond") | (stated == terms["type"]))
    retyped = fits & (stated != terms["type"])
    terms["base_cpi"] = terms["base_cpi"].where(own["index_ratio"].isna() & (not accreted))
    terms["index_ratio"] = np.where((terms["type"] == "linker") & accreted, 1.0, np.nan)
    filled = {"type": own["type"].astype("str").mask(retyped, terms["type"])} if retyped.any() else {}
    for name in terms.columns.drop("type"):
        if (lacking := fits & own[name].isna() & terms[name].notna()).any():
            if own[name].isna().all():
                filled[name] = terms[name].where(lacking)
            else:  # beside tenors, dates are text
                filled[name] = own[name].mask(lacking, terms[name].astype(own[name].dtype))
    if (discounts := retyped & (terms["type"] == "bill") & own["coupon"].notna()).any():
        filled["coupon"] = filled.get("coupon", own["coupon"]).mask(discounts)
    if not filled:
        return positions, []
    note = (
        f"Treasuries' terms were completed from their CUSIPs by the list of auctions: {listing(filled, 8)}."
    )
    return positions.assign(**filled), [note]

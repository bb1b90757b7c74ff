"""How the balances of a bank's export are repaid: maturities, amortisation, and the behaviour of deposits."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, add_months
from risk.ingest.bank.export import RULES, Export
from risk.ingest.bank.products import Products
from risk.ingest.bank.rates import Columns, with_days
from risk.ingest.book_words import frequencies
from risk.tables import mapped

_STYLES = RULES["repayments"]
_LONGEST_IN_YEARS = 40
_INTEREST_ONLY = 1.05  # times a period's interest, which varies with the month's length


def _terms(export: Export, role: str, rows: Mask) -> tuple[Ints, Ints]:
    """The terms of some rows, as months and days. A term is in one of the two, and both are 0 without one.

    A term of a hundred years or more is a system's mark for none.
    """
    months = export.months(role, rows)
    given = months < 1200
    days = export.bare_periods(role) if export.header_has(role, "days") else np.zeros(len(rows))
    days = np.where(given & (days > 0), days, 0).astype(np.int64)
    months = np.where(given & (months > 0) & (days == 0), months, 0).astype(np.int64)
    if months.any() and export.has_no_unit(role):
        longest = np.nanmax(export.months(role, np.ones_like(rows)))
        cause = f"{export.label(role)} could be in months or in years. Add (months) or (years) to its header."
        export.refuse((months > 0) & (longest <= _LONGEST_IN_YEARS), cause)
    return months, days


def _term_ends(export: Export, role: str, rows: Mask) -> tuple[Mask, Ints]:
    """Which of some rows give a term that counts from their origination, and the day on which it ends."""
    months, days = _terms(export, role, rows)
    rows, start = (months > 0) | (days > 0), export.days("start")
    if rows.any():
        cause = f"{export.label(role)} counts from the origination date, which is missing. Add it."
        export.refuse(rows & (start == NO_DAY), cause)
    return rows, add_months(np.where(rows, start, 0), months) + days


def maturities(export: Export, rows: Mask) -> pd.Series:
    """Each row's date or tenor: from its balloon date, maturity, remaining term or original term, in turn."""
    dates = export.dates.get("maturity", export.table.blank())
    balloon = export.days("balloon_date")
    dates = with_days(dates, rows & (balloon != NO_DAY), balloon)
    months, days = _terms(export, "remaining_term", rows & dates.isna().to_numpy())
    for counts, unit in ((months, "M"), (days, "D")):
        if counts.any():
            dates = dates.astype("str").mask(counts > 0, pd.Series(counts).astype("str") + unit)
    return with_days(dates, *_term_ends(export, "original_term", rows & dates.isna().to_numpy()))


def payments_a_year(export: Export, rows: Mask) -> Floats:
    """The payment frequency of some rows, and NaN for others. Interest at maturity counts as yearly."""
    texts = export.text("frequency").where(rows)
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    if export.header_has("frequency", "months?|mos?"):
        numbers = 12 / np.where(numbers > 0, numbers, 12)
    elif export.has_no_unit("frequency") and not export.mapped_as("frequency") and (numbers == 1).any():
        label = export.label("frequency")
        cause = f"{label} is 1, which could be monthly or yearly. Write words, or add (months) to its header."
        export.refuse(numbers == 1, cause, {label: "frequency"}, purpose="If it is the payments a year")
    found = np.where(export.says("frequency", "at_maturity"), 1.0, np.fmax(numbers, frequencies(texts)))
    if (unread := texts.notna().to_numpy() & ~(found > 0)).any():
        cause = f"{export.label('frequency')} is {texts[unread.argmax()][:40]!r}."
        export.refuse(unread, f"{cause} Write monthly, quarterly, semi-annual, annual or at maturity.")
    return np.where(rows, found, np.nan)


def loan_columns(export: Export, products: Products, loans: Mask, interest: Floats, dated: Mask) -> Columns:
    """The book's columns for how loans amortise. `interest` is one period's, in the unit of the balances."""
    term_loans, blank = loans & dated, export.table.blank()
    stated = export.words("amortisation").which([f"^({each})$" for each in _STYLES.values()])
    if (unread := term_loans & (stated < 0) & (export.words("amortisation").codes >= 0)).any():
        cause = f"{export.label('amortisation')} is {export.text('amortisation')[unread.argmax()][:40]!r}."
        export.refuse(unread, f"{cause} Write level payment, straight line or interest only.")
    style = np.array([*_STYLES, ""])[stated]
    until = export.dates.get("interest_only_until", blank).where(term_loans)
    until = with_days(until, *_term_ends(export, "interest_only_term", term_loans & until.isna().to_numpy()))
    later = until.notna().to_numpy() & (
        export.days("interest_only_until") < np.maximum(export.days("maturity"), NO_DAY + 1)
    )
    style[(style == "bullet") & later] = "annuity"

    amortising = term_loans & (style != "bullet")
    last = export.dates.get("amortises_to", blank).where(amortising)
    last = with_days(last, *_term_ends(export, "amortisation_term", amortising & last.isna().to_numpy()))
    ballooning = amortising & (export.days("balloon_date") != NO_DAY) & last.isna().to_numpy()
    last = with_days(
        last, ballooning & (export.days("maturity") > export.days("balloon_date")), export.days("maturity")
    )
    open_rows = amortising & last.isna().to_numpy()
    balloon = export.amounts("balloon")
    balloon[~open_rows | (balloon == 0)] = np.nan
    # A payment may include escrow, so it counts only where nothing else says how fast the loan is repaid.
    payment = export.amounts("instalment")
    payment[~open_rows | (balloon > 0) | (payment == 0) | (style == "linear")] = np.nan
    interest_only = payment <= _INTEREST_ONLY * interest
    payment[interest_only] = np.nan

    shown = last.notna().to_numpy() | (balloon > 0) | (payment > 0) | later
    usual = products.field("amortisation", "")
    if (guessed := term_loans & (style == "") & ~shown & ~interest_only).any():
        export.note(
            f"{guessed.sum():,} of the loans do not say how they are repaid. Mortgages, property and "
            "consumer loans were taken to have level payments to maturity, and others to be repaid then."
        )
    style = np.select([style != "", shown, interest_only], [style, "annuity", "bullet"], usual)
    return {
        "amortisation": pd.Series(style, dtype="str").where(term_loans),
        "interest_only_until": until.where(later),
        "amortises_to": last,
        "balloon": balloon,
        "instalment": payment,
    }


def _shares(export: Export, role: str) -> Floats:
    """A role's values as fractions. A column is in percent if it says so or has a figure over 1.5."""
    values, marked = export.figures(role)
    in_percent = export.header_has(role, "%|pct|percent") or np.nanmax(values[~marked], initial=0) > 1.5
    return np.where(marked | in_percent, values / 100, values)


def behaviour_columns(
    export: Export, products: Products, kind: Floats, coupon: Floats, dated: Mask
) -> Columns:
    """The book's columns for prepayment and redemption, and for balances with no maturity."""
    account, overnight = kind == "account", (kind == "borrowing") & ~dated
    revolving = (kind == "loan") & ~dated
    life, decay = export.figures("life")[0], _shares(export, "decay")
    life = life / 12 if export.header_has("life", "months?|mos?") else life
    life = np.where(np.isnan(life), np.minimum(1 / np.where(decay > 0, decay, np.nan), 30), life)
    usual = products.field("life", np.nan)
    if (guessed := revolving & np.isnan(life) & ~np.isnan(usual)).any():
        export.note(
            f"{guessed.sum():,} cards or lines have no maturity or life, and were given a usual life."
        )

    categories = ("wholesale", "transactional", "retail")
    stated = export.words("deposit_category").which([f"^{name}$" for name in categories[:2]])
    wholesale = products.named("wholesale") | export.says("deposit_category", "wholesale")
    category = np.where(wholesale, "wholesale", products.field("category", ""))
    category = np.where(stated >= 0, np.array(categories)[stated], category)
    category[(category == "") & export.words("deposit_category").matching("retail|consumer|personal")] = (
        "retail"
    )
    beta = np.where(account, _shares(export, "beta"), np.nan)
    beta[account & np.isnan(beta) & (products.named("no_interest") | ~(coupon > 0))] = 0
    cpr = export.percents("cpr")
    return {
        "cpr": np.where((kind == "loan") | ((kind == "security") & (cpr > 0)), cpr, np.nan),
        "early_redemption": np.where(
            (kind == "deposit") & dated, export.percents("early_redemption"), np.nan
        ),
        "life": np.select([account, revolving], [life, np.where(guessed, usual, life)], np.nan),
        "core": np.select([account, overnight], [_shares(export, "core"), 0.0], np.nan),
        "beta": np.where(overnight, 1.0, beta),
        "deposit_category": mapped(
            pd.Series(category, dtype="str").where(account), lambda text: text or None
        ),
    }

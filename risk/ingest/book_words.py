"""The words in a holdings file's cells: kinds of instrument, directions and coupon frequencies."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.ingest.book_columns import Column, Roles
from risk.pricing.columns import SIDES, TYPES
from risk.pricing.contracts import find_contract
from risk.tables import Table, mapped, words
from risk.tables.cells import Texts, has_value

_SECURITISED = r"c?mbs|rmbs|abs|cmo|clo|cdo|tba|pass ?through|mortpass|securiti[sz]ed|(mortgage|asset) backed"
_EMBEDDED = r"(?<!non )callable|put+able|convertibles?|perpetual|perp|step ?up|fix(ed)? to float\w*"
_LINKED = (
    r"tips|tii|linkers?|(inflation|index|cpi) ?(linked|indexed|protected)|infl ix|cpi|i l|ilb|oat ?e?i|ukti"
)
_FLOATING = r"frns?|floaters?|floating|float|fltg|variable"
_BILL = r"t? ?bills?|discount notes?|commercial paper|cp|bubill"

# The first match counts. An empty type is one that is not priced, whatever else its name holds.
_TYPES = (
    ("swaption", r"swaptions?"),
    ("", rf"{_SECURITISED}|{_EMBEDDED}|mortgages?|cds|credit default|total return|preferred|loans?|repos?"),
    ("", r"fx|forwards?(?! start)|options?|warrants?|derivatives?|cross currency|xccy|basis"),
    (
        "",
        r"(inflation|equity|currency|variance|asset|cpi|commodity) (linked )?swaps?|cap floor|caps floors|"
        r"collar",
    ),
    ("future", r"futures?|fut"),
    ("swap", r"swaps?|irs|ois"),
    ("equity", r"equity|equities|stocks?|shares?|common|etfs?|adrs?|reits?|aktien?"),
    ("cap", r"^(interest rate |ir )?caps?$"),
    ("floor", r"^(interest rate |ir )?floors?$"),
    ("cash", r"cash(?! management)|currency|money market(?! instrument)|kasse"),
    ("", r"funds?"),
    ("linker", rf"{_LINKED}|inflation"),
    ("frn", _FLOATING),
    ("bill", _BILL),
    (
        "bond",
        r"t? ?bonds?|t? ?notes?|fixed|debts?|treasury|treasuries|ust|govt?|governments?|sovereigns?|gilts?|"
        r"bunds?|"
        r"jgbs?|corp|corporates?|credit|agency|agencies|supranationals?|munis?|municipals?|debentures?|"
        r"strips?|"
        r"zero|zcb|covered|mtn|\w*anleihen?|renten|obligations?|notesbonds",
    ),
)
_FINER = (
    ("securitised debt", _SECURITISED),
    ("bond with an option or a changing coupon", _EMBEDDED),
    ("linker", _LINKED),
    ("frn", r"frns?|floaters?|floating rate|fltg|^(floating|float|variable)$"),
    ("bill", r"t ?bills?|treasury bills?|^bills?$"),
)
_ANY_FINER = re.sub(r"\((?!\?)", "(?:", "|".join(p for _, p in _FINER).replace("(?<!non )", "")).replace(
    " ", "."
)
_FREQUENCIES = {
    1: r"a|y|annual(ly)?|yearly|1 ?y|12 ?m|p1y|jahrlich",
    2: r"s|sa|s a|semi|semi ?annual(ly)?|half ?yearly|6 ?m|p6m|halbjahrlich",
    4: r"q|quarterly|3 ?m|p3m",
    12: r"m|monthly|1 ?m|p1m",
    0: r"z|zero|zero coupon",
}
_SIDE_WORDS = {
    **{word: "pay" if sign > 0 else "receive" for word, sign in SIDES.items()},
    **dict.fromkeys(["pay fix", "fixed payer", "receive float", "receive floating", "payfixed"], "pay"),
    **dict.fromkeys(["rec fixed", "rcv", "recv", "fixed receiver", "pay float", "pay floating"], "receive"),
    **dict.fromkeys(["long", "l", "buy", "b", "bought", "kauf"], "long"),
    **dict.fromkeys(["short", "s", "sell", "sold", "sell short", "verkauf"], "short"),
}


def type_named(text: str) -> str:
    """The book type for a publisher's word. One that is not priced keeps its own name.

    >>> [type_named(text) for text in ("NotesBonds", "TIPS", "Agency Debts", "Agency MBS", "Bond Future")]
    ['bond', 'linker', 'bond', 'Agency MBS', 'future']
    """
    plain = words(text)
    return next((name for name, pattern in _TYPES if re.search(rf"\b({pattern})\b", plain)), "") or text


def find_types(table: Table, roles: Roles, sides: pd.Series, sections: pd.Series | None) -> pd.Series:
    """Each row's type. A broad class such as Fixed Income is narrowed by the other columns and the name."""
    stated = roles.get("type", [])
    if stated:
        written = pd.Series(first_filled(table, stated), dtype="str")
        loose = ~written.isin(TYPES).to_numpy() | (stated[0].rank > 0)
        types = mapped(written, type_named) if loose.any() else written
        if not loose.any():
            return _priceable(table, roles, types, loose) if "factor" in roles else types
    else:
        types, loose = _implied(table, roles, sides), np.ones(len(table), dtype=bool)
    hints = [table.text(column.at) for column in (*stated[1:], *roles.get("description", []))]
    for hint in hints if sections is None else [*hints, sections]:
        texts = pd.Series(hint.unique())
        if len(suspects := texts[texts.str.contains(_ANY_FINER, case=False)]):
            finer = mapped(hint.where(hint.isin(suspects)), _finer)
            types = types.mask(loose & (types == "bond") & finer.notna(), finer)
    return _priceable(table, roles, types, loose)


def _finer(text: str) -> str | None:
    plain = words(text)
    return next((name for name, pattern in _FINER if re.search(rf"\b({pattern})\b", plain)), None)


def first_filled(table: Table, columns: list[Column]) -> Texts:
    """The best column's cells. Unless it has the role's own name, the next best fill its gaps."""
    texts = table.cells(columns[0].at).text
    for column in columns[1:] if columns[0].rank else []:
        if words(column.label) not in ("term", "date") and not column.units:
            texts = pc.if_else(has_value(texts), texts, table.cells(column.at).text)
    return texts


def filled(table: Table, roles: Roles, *names: str) -> Mask:
    """The rows that have a value in any column of these roles."""
    masks = [table.has_value(column.at) for name in names for column in roles.get(name, [])]
    return np.any(masks, axis=0) if masks else np.zeros(len(table), dtype=bool)


def _implied(table: Table, roles: Roles, sides: pd.Series) -> pd.Series:
    """Without a type column, the terms that a row states show what it is."""
    dated, swap = filled(table, roles, "maturity"), sides.isin(["pay", "receive"]).to_numpy()
    cash = np.zeros(len(table), dtype=bool)
    for column in (*roles.get("description", []), *roles.get("id", []), *roles.get("ticker", [])):
        cash |= (
            table.text(column.at)
            .str.fullmatch(r"(?i)(?:[a-z]{3} )?cash(?: [a-z]{3}| balance)?")
            .to_numpy(bool)
        )
    shares = (
        ~dated
        & ~filled(table, roles, "coupon")
        & ("ticker" in roles and table.cells(roles["ticker"][0].at).filled)
    )
    choices = [cash & ~dated, shares, swap & filled(table, roles, "expiry"), swap]
    choices += [filled(table, roles, "index_ratio", "inflation"), filled(table, roles, "margin")]
    names = pd.array(["cash", "equity", "swaption", "swap", "linker", "frn", "bond"], dtype="str")
    return pd.Series(names.take(np.select(choices, range(6), 6)))


def _priceable(table: Table, roles: Roles, types: pd.Series, loose: Mask) -> pd.Series:
    """Positions that a publisher's file cannot fully describe get a type that says what they lack."""
    if "index_ratio" not in roles and "inflation" not in roles:
        types = types.mask(loose & (types == "linker"), "linker without an index ratio")
    if (futures := loose & (types == "future")).any():
        tickers = table.text(roles["ticker"][0].at) if "ticker" in roles else types
        known = [ticker for ticker in tickers[futures].dropna().unique() if find_contract(ticker) is not None]
        types = types.mask(futures & ~tickers.isin(known), "future on an unknown contract")
    if "factor" in roles and not any("current" in words(c.label) for c in roles.get("notional", [])):
        at = roles["factor"][0].at
        factors = table.parse([at], table.decimal_mark([at], [at]), strict=False).values[:, 0]
        types = types.mask((factors > 0) & (factors < 1) & (types == "bond"), "partly repaid bond")
    if (dated := loose & (types == "cash") & filled(table, roles, "maturity")).any():
        types = types.mask(dated, "money-market holding with a maturity")
    return types


def find_sides(table: Table, columns: list[Column]) -> tuple[pd.Series, pd.Series]:
    """Each row's "pay" or "receive", and its "long" or "short". Any of these columns may hold either."""
    sides = directions = table.blank()
    for column in columns:
        written = table.text(column.at).where(table.has_value(column.at))
        said = mapped(written, lambda text: _SIDE_WORDS.get(words(text)))
        odd = written.notna() & said.isna()
        if odd.any() and (said.notna().any() or words(column.label) not in ("position type", "direction")):
            row = int(odd.argmax())
            raise InputError(
                f"{table.where(row)}: {column.label} is {written[row][:40]!r}. Write pay or receive for a "
                "swap "
                "or swaption, and long or short for anything else."
            )
        sides = sides.fillna(said.where(said.isin(["pay", "receive"])))
        directions = directions.fillna(said.where(said.isin(["long", "short"])))
    return sides, directions


def frequencies(written: pd.Series) -> Floats:
    """Payments a year for words such as semi-annual or 6M; NaN for anything else."""
    codes, texts = pd.factorize(written)
    found = [next((n for n, p in _FREQUENCIES.items() if re.fullmatch(p, words(t))), np.nan) for t in texts]
    return np.array([*found, np.nan], dtype=float)[codes]

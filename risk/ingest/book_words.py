"""The words in a holdings file's cells: kinds of instrument, directions and coupon frequencies."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.ingest.book_columns import Column, Roles
from risk.pricing.columns import SIDES, TYPES
from risk.pricing.contracts import find_contract
from risk.tables import Table, mapped, words
from risk.tables.cells import TEXT, Texts, has_value, matches

_SECURITISED = (
    r"[cru]?mbs|abs|cmo|clo|cdo|tba|remics?|pass ?thr(ough|u)s?|mortpass|securiti[sz]ed|"
    r"(mortgage|asset) backed|gnma\d?|ginnie mae|hybrid arms?|"
    r"(fnma|fhlmc|mae|mac|gold|pc) (pool|[123][05] ?yr)|pool [a-z]{0,2}\d{4,6}|"
    r"(owner|receivables|master|issuance|mortgage|loan) trust"
)
_EMBEDDED = (
    r"(?<!non )(?<!not )callable|put+able|convertibles?|perpetual|perp|step ?up|sinkable|\d+nc\d+|"
    r"(fix|fixed|fxd) (to )?(float\w*|flt|frn)|\d+ var"
)
_DERIVATIVE = r"swaps?|swaptions?|irs|ois|rfr|cdx|cds|itraxx|futures|fut"
_YES = r"(?i)y|yes|true|1|x"
_LINKED = (
    r"tips|tii|linkers?|(inflation|index|cpi) ?(linked|indexed|protected)|infl ix|cpi|i l|ilb|oat ?e?i|ukti|"
    r"dbre?i|btpei|real return bonds?"
)
_LINKER_FUND = re.compile(rf"(?!.*\b(and|ex|excl\w*|no|non|nominals?)\b).*\b({_LINKED})\b.*\b(fund|etf)\b")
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
    ("equity", r"equity|equities|stocks?|stk|shares?|common|etfs?|adrs?|reits?|aktien?"),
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
    ("derivative without its terms", _DERIVATIVE),
    ("loan", r"term loans?|bank loans?"),
    ("frn", r"frns?|floaters?|floating rate|fltg|^(floating|float|variable|tf)$|^tf (\d+|float)"),
    ("bill", r"t ?bills?|(treasury|management) bills?|^bills?$"),
)
_ANY_FINER = re.sub(r"\(\?<!.*?\)", "", "|".join(p for _, p in _FINER)).replace(" ", ".")
"""A quick test on raw text that passes all that `_finer` would find."""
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
    **{f"short {word}": "short" for word in ("y", "yes", "true", "1")},
    **{f"short {word}": "long" for word in ("n", "no", "false", "0")},
    **dict.fromkeys(["long", "l", "buy", "b", "bought", "bot", "kauf"], "long"),
    **dict.fromkeys(["short", "s", "sell", "sold", "sld", "sell short", "verkauf"], "short"),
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
    else:
        types, loose = _implied(table, roles, sides), np.ones(len(table), dtype=bool)
    for column in roles.get("feature", []):  # a yes under Callable says its header
        said = table.text(column.at)
        types = _narrowed(types, said.mask(said.str.fullmatch(_YES), column.label), True)
    if loose.any():
        names = roles.get("description") or roles.get("id", [])[:1]
        hints = [table.text(column.at) for column in (*stated[1:], *names, *roles.get("ticker", []))]
        for hint in hints if sections is None else [*hints, sections]:
            types = _narrowed(types, hint, loose)
        if _LINKER_FUND.match(words(table.title.partition("\n")[0])) and not (types == "linker").any():
            types = types.mask(loose & (types == "bond"), "linker")
    return (
        _priceable(table, roles, types, loose) if loose.any() or {"factor", "status"} & set(roles) else types
    )


def _narrowed(types: pd.Series, hint: pd.Series, rows: Mask | bool) -> pd.Series:
    texts = pa.array(hint.unique(), TEXT)
    if not len(suspects := texts.filter(matches(texts, _ANY_FINER))):
        return types
    finer = mapped(hint.where(hint.isin(suspects.to_pylist())), _finer)
    return types.mask(rows & (types == "bond") & finer.notna(), finer)


def with_calls(types: pd.Series, calls: pd.Series, maturities: pd.Series | None) -> pd.Series:
    """A bond that can be called or put over a year early is no plain bond. A later call matters little."""
    ends = pd.NaT if maturities is None else pd.to_datetime(maturities, format="%Y-%m-%d", errors="coerce")
    early = calls.notna() & ~(ends - calls <= pd.Timedelta(days=366))
    return types.mask(early & (types == "bond"), _FINER[1][0])


def is_type(text: str) -> bool:
    """Whether the text names a kind of instrument, priced or not."""
    return any(re.search(rf"\b({pattern})\b", words(text)) for _, pattern in _TYPES)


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
            .str.fullmatch(r"(?i)(?:[a-z]{3} )?cash(?: [a-z]{3}| balance)?|u\.?s\.? dollars?")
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
    if "ticker" in roles and (shares := loose & (types == "equity")).any():
        options = matches(table.cells(roles["ticker"][0].at).text, r"\d{6}[cp]\d|\d/\d+ .*\b[cp][\d.]*$")
        types = types.mask(shares & options, "equity option")
    for column in roles.get("status", []):
        dead = matches(table.cells(column.at).text, r"^(cancel+ed|terminated|void|rejected|unwound|deleted)$")
        types = types.mask(dead, "trade that is not live")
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
        said = mapped(written, partial(_side, label=words(column.label)))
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


def _side(text: str, label: str) -> str | None:
    """The header may hold half the answer: Fixed under Pay Leg, or Y under Short."""
    verb = re.fullmatch(r"(?:is )?(pay|receive|short)(?: leg| flag)?(?: type)?", label)
    return _SIDE_WORDS.get(f"{verb[1]} {words(text)}" if verb else words(text))


def frequencies(written: pd.Series) -> Floats:
    """Payments a year for words such as semi-annual or 6M; NaN for anything else."""
    codes, texts = pd.factorize(written)
    found = [next((n for n, p in _FREQUENCIES.items() if re.fullmatch(p, words(t))), np.nan) for t in texts]
    return np.array([*found, np.nan], dtype=float)[codes]

"""The reader of volatilities, which gives surfaces and single series as one table by date."""

import re
from datetime import date

import pandas as pd

from risk.core.errors import InputError, check_choice, check_float, listing
from risk.dates.days import to_timestamp
from risk.ingest.curve_meaning import of_labels
from risk.ingest.series import join_panels, series_by_name, series_frame
from risk.ingest.units import PERCENT_PER
from risk.ingest.vols.blocks import FIGURES, MODELS, NORMAL, QUOTES, Block, in_market_units, model_in
from risk.ingest.vols.keys import keyed_block
from risk.ingest.vols.layouts import laid_out_blocks
from risk.market.indices import currency_in
from risk.market.volatility.quotes import find_quote
from risk.market.volatility.sabr import PARAMETERS
from risk.market.volatility.table import NO_DATE
from risk.tables import Heading, Panel, ReadOptions, Source, Table, join, words
from risk.tables.blocks import NoDatedTable
from risk.tables.dated import panels_of
from risk.tables.sources import choose_sheet, read_files

_SMILES = ("quotes", "sabr")
_LEAST_BP = 20  # a history whose median reaches this is in bp, as in `read_series`


def read_vols(
    source: Source,
    *,
    model: str | None = None,
    written_in: str | None = None,
    shift: float | None = None,
    currency: str | None = None,
    dated: date | str | None = None,
    smile: str = "quotes",
    series: str | None = None,
    unit: str = "bp",
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    duplicates: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read swaption and cap volatilities, SABR parameters, or single series such as MOVE.

    A surface may be a grid of expiry by tenor, a long table, a history with columns such as 1Yx10Y, or a
    market file of the Open Source Risk Engine. It may have 20,000 quotes a day, and 20 million in all.

    Parameters
    ----------
    source : path, folder, file object, DataFrame, or a list of these
        The tables, which are joined by date.
    model : {"normal", "lognormal"}
        Of a surface whose file does not say. It is taken as normal if its figures can be nothing else.
    written_in : {"bp", "percent", "decimal"}
        The file's unit. It is inferred if the figures leave no doubt.
    shift : float
        Of lognormal quotes and SABR parameters that state none, in percent.
    currency : str
        Of quotes that state none. By default a market takes them to be in its first curve's.
    dated : date or "YYYY-MM-DD"
        The date of quotes that state none. By default a market takes them as of its own date.
    smile : {"quotes", "sabr"}
        Whether a market interpolates a quoted smile, or fits SABR to it.
    series : str
        The index whose surface to take, such as "SOFR", where a file has several in one currency.
    unit : {"bp"}
        Of the result, as in `read_series`.
    dayfirst, decimal, sheet, duplicates, encoding : optional
        See `risk.tables.ReadOptions`.

    Returns
    -------
    DataFrame
        Date x quote, for `Market(vols=...)`. Normal volatilities are in bp a year, and lognormal ones in
        percent. Quotes are named like `USD:1Y:10Y`, `USD:1Y:10Y:+50bp` and `USD:cap:5Y:4%`, and a series
        keeps its name. The date is NaT where there is none. `.attrs` has the "source", "notes" and "smile".

    Raises
    ------
    InputError
        If the source is no such table, or could be read in two ways. `.option` names what settles that.

    Examples
    --------
    >>> import io
    >>> vols = read_vols(io.StringIO("USD as of 2024-03-19\nExpiry,2Y,10Y\n1M,1.125,0.93\n1Y,1.31,1.054\n"))
    >>> vols.loc["2024-03-19"].to_dict()
    {'USD:1M:2Y': 112.5, 'USD:1M:10Y': 93.0, 'USD:1Y:2Y': 131.0, 'USD:1Y:10Y': 105.4}
    """
    check_choice("unit of the result (that of the file is written_in)", unit, ("bp",))
    check_choice("smile", smile, _SMILES)
    if model is not None:
        check_choice("model", model, MODELS)
    if written_in is not None:
        check_choice("unit of the file", written_in, PERCENT_PER)
    if currency is not None and not re.fullmatch("[A-Za-z]{3}", str(currency)):
        raise InputError(f"currency is {currency!r}. Give a three-letter code such as USD.")
    if shift is not None and not 0 <= check_float("shift", shift) <= 20:
        raise InputError(f"shift is {shift!r}. Give it in percent, from 0 to 20: 3 for 3%.")
    undated = NO_DATE if dated is None else to_timestamp(dated, "dated")

    options = ReadOptions(dayfirst, decimal, sheet, duplicates, encoding)
    frames, places, files = [], [], []
    notes: list[str] = []

    def named(block: Block) -> pd.DataFrame:
        return _labelled_quotes(block, model, written_in, shift, currency, notes)

    def by_date(panel: Panel) -> pd.DataFrame:
        headings = series_by_name(panel)
        quoted = {name: heading for name, heading in headings.items() if find_quote(name)}
        singles = {name: heading for name, heading in headings.items() if name not in quoted}
        parts = [series_frame(panel, singles, "bp", written_in)] if singles or not quoted else []
        return pd.concat([*parts, *([named(_history(panel, quoted))] if quoted else [])], axis=1, sort=True)

    for sheets in read_files(source, options):
        files.append(sheets[0].name)
        blocks, panels = _tables(sheets, series, notes)
        for block in blocks:
            frames.append(named(block).set_axis(block.values.index.fillna(undated)))
            places.append(block.place)
        if panels:
            frames.append(join_panels([panels], options, by_date))
            places.append(files[-1])
            notes += frames[-1].attrs["notes"]
    name = listing(dict.fromkeys(files), 3)
    columns = {column for frame in frames for column in frame.columns}
    QUOTES.check(len(columns), name)
    FIGURES.check(len(columns) * len({day for frame in frames for day in frame.index}), name)
    try:
        table = join(frames, places, duplicates).dropna(how="all").sort_index()
    except InputError as error:
        if (stand_in := f" on {NO_DATE:%Y-%m-%d}") not in error.cause:
            raise
        cause = error.cause.replace(stand_in, "")
        raise InputError(cause, "duplicates", ("first", "last"), purpose="To keep one of them") from None
    if table.empty:
        raise InputError(f"{name} has no volatilities under its headers. Check that it was saved in full.")
    table = table.set_axis(table.index.where(table.index != NO_DATE)).rename_axis("date")
    table.attrs = {"source": name, "notes": tuple(dict.fromkeys(notes)), "smile": smile}
    if isinstance(source, pd.DataFrame) and source.attrs.get("simulated"):
        table.attrs["simulated"] = True
    return table


def _tables(sheets: list[Table], series: str | None, notes: list[str]) -> tuple[list[Block], list[Panel]]:
    """A file's tables of quotes, and the dated tables of its other sheets."""
    chosen = sheets[0].options.sheet
    blocks: list[Block] = []
    others = []
    for sheet in [choose_sheet(sheets, chosen)] if chosen is not None and len(sheets) > 1 else sheets:
        if found := [keyed] if (keyed := keyed_block(sheet, series)) else list(laid_out_blocks(sheet)):
            blocks += found
            notes += sheet.notes
        else:
            others.append(sheet)
    try:
        return blocks, panels_of(others) if others else []
    except NoDatedTable as error:
        if blocks:
            return blocks, []
        raise InputError(
            f"{error.cause} Nor is it a surface: a grid of expiry by tenor, or the columns expiry, "
            "tenor and vol."
        ) from None


def _history(panel: Panel, headings: dict[str, Heading]) -> Block:
    """A dated table whose columns are named like 1Yx10Y."""
    values, marked = panel.frame(list(headings.values()), list(headings), small=True)
    labels = [label for label in next(iter(headings.values())).labels if label not in headings]
    texts = [
        *labels,
        *panel.title.splitlines(),
        panel.table.sheet,
        words(panel.table.name.rpartition(".")[0]),
    ]
    named = next(filter(None, (currency_in(words(text)) for text in texts)), "")
    quotes = [
        quote._replace(currency=quote.currency or named) for name in headings if (quote := find_quote(name))
    ]
    if any(marked) and not all(
        own or values[name].isna().all() for name, own in zip(headings, marked, strict=True)
    ):
        raise InputError(
            f"{panel.table.place}: only some columns have % or bp in their cells. Write them all alike."
        )
    first = next(iter(headings))
    brackets = re.findall(r"[(\[].*?[)\]]", first)
    unit = "percent" if any(marked) else of_labels([*brackets, *texts[:-1]]).unit
    # The model comes from the text around the table. A heading that says "black" marks only its own column.
    model = next(filter(None, map(model_in, texts)), "")
    if not model and not unit and (model_in(first) == NORMAL or values.median(axis=None) >= _LEAST_BP):
        model = NORMAL
    return Block(panel.table.place, quotes, values, model, unit)


def _labelled_quotes(
    block: Block,
    model: str | None,
    unit: str | None,
    shift: float | None,
    currency: str | None,
    notes: list[str],
) -> pd.DataFrame:
    """A block as date x quote label, in bp or percent. The user's options fill in what the file lacks."""
    quotes, values = in_market_units(block, model, unit, notes)
    names = []
    for quote in quotes:
        shifted = quote.is_black or quote.point in PARAMETERS
        own = (quote.shift or shift or 0.0) if shifted else 0.0
        names.append(quote._replace(currency=quote.currency or (currency or "").upper(), shift=own).label)
    frame = pd.DataFrame(values, block.values.index, names)
    if frame.columns.has_duplicates:
        twice = listing(frame.columns[frame.columns.duplicated()], 4)
        raise InputError(f"{block.place}: {twice} is there more than once. Give each quote one column.")
    return frame

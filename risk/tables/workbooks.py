"""Reads Excel and OpenDocument workbooks into sheets of cells."""

import io
import re
import zipfile
import zlib

import numpy as np

from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.tables.cells import Cells
from risk.tables.table import ReadOptions, Table, as_input_error

DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
SHEET_CELLS = SizeLimit(50_000_000, "cells", "Delete stray cells far from the table, or save it as CSV.")


def read_workbook(data: bytes, name: str, options: ReadOptions) -> list[Table]:
    """The visible sheets that are not empty, or every sheet if the user asked for a particular one."""
    import python_calamine as calamine

    cause = f"{name} is damaged, locked by a password or not a workbook"
    with as_input_error((calamine.CalamineError, *DAMAGED_ZIP), cause, "Save it again as .xlsx or CSV."):
        data = _with_percent_text(data, name) if data.startswith(b"PK") else data
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            about.name: book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for about in book.sheets_metadata
            if about.typ == calamine.SheetTypeEnum.WorkSheet
            and (about.visible == calamine.SheetVisibleEnum.Visible or options.sheet is not None)
        }
    if not any(sheets.values()):
        raise InputError(f"{name} is empty. Check that it was saved in full.")
    tables = []
    for title, rows in sheets.items():
        values = ((getattr(cell, "value", cell) for cell in column) for column in zip(*rows, strict=True))
        columns = [Cells.of_objects(column) for column in values]
        tables.append(Table(name, columns, np.arange(1, len(rows) + 1), options, sheet=title))
    return [table for table in tables if len(table) or options.sheet is not None]


def _with_percent_text(data: bytes, name: str) -> bytes:
    """The workbook with percent-formatted numbers as the text that its user sees.

    calamine gives no formats, so 4.25% would come as 0.0425 with no sign of its unit. openpyxl gives them,
    but users would wait for it: 2.5 s against 1.1 s for 99 stocks over 19 years, and 0.75 s against 0.27 s
    for the Treasury's history.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()}
    styles = "|".join(_percent_styles(parts.get("xl/styles.xml", b"").decode(errors="replace"))).encode()
    percent_cell = (
        rb'(<c r="\w+" s="(?:%b)")(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>(-?\d+\.?\d*(?:[eE][-+]?\d+)?)</v>'
    )
    changed = False
    for part, xml in parts.items():
        if "worksheets/" in part and part.endswith(".xml"):
            _check_extent(xml, name)
            parts[part] = re.sub(percent_cell % styles, _as_percent, xml) if styles else xml
            changed |= parts[part] != xml
    if not changed:
        return data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for part, xml in parts.items():
            archive.writestr(part, xml)
    return buffer.getvalue()


def _percent_styles(styles: str) -> list[str]:
    """The numbers of the cell styles that show a value times 100."""
    formats = {"9", "10"}
    for attributes in re.findall(r"<numFmt ([^>]{0,500})>", styles):
        if "%" in re.sub(r"&quot;.*?&quot;|\\.", "", attributes):
            formats.update(re.findall(r'numFmtId="(\d+)"', attributes))
    cells = re.findall(r"<xf\b[^>]*>", styles.partition("<cellXfs")[2].partition("</cellXfs>")[0])
    return [str(at) for at, xf in enumerate(cells) if formats & set(re.findall(r'numFmtId="(\d+)"', xf))]


def _as_percent(cell: re.Match[bytes]) -> bytes:
    """The XML of a cell that holds 0.0425, rewritten to hold the text "4.25%"."""
    text = np.format_float_positional(float(cell[2]) * 100, 13, fractional=False, min_digits=None, trim="-")
    text += "0" * (len(text.partition(".")[2]) == 3)  # 4.125 could also be read as thousands
    return b'%b t="str"><v>%b%%</v>' % (cell[1], text.encode())


def _check_extent(xml: bytes, name: str) -> None:
    """Refuse a sheet whose rectangle is too large. One far-off cell in a tiny file could exhaust memory."""
    filled = rb'<(?:\w+:)?c r="([A-Z]{1,4})(\d{1,10})"[^>/]*>'
    letters, rows = zip(*re.findall(filled, xml) or [(b"", 0)], strict=True)
    last = max(set(letters), key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
    SHEET_CELLS.check(width * max(map(int, set(rows))), name)

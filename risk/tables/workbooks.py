"""Excel and OpenDocument workbooks to sheets of cells."""

import io
import re
import zipfile
import zlib

import numpy as np

from risk.core.errors import InputError
from risk.core.limits import Limit
from risk.tables.cells import Cells
from risk.tables.table import Options, Table

SHEET_CELLS = Limit(50_000_000, "cells", "Delete stray cells far from the table, or save it as CSV.")


def read_workbook(data: bytes, name: str, options: Options) -> list[Table]:
    """The visible sheets that hold anything; hidden ones too when a sheet is asked for."""
    import python_calamine as calamine

    try:
        _check_extent(data, name)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            about.name: book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for about in book.sheets_metadata
            if about.typ == calamine.SheetTypeEnum.WorkSheet
            and (about.visible == calamine.SheetVisibleEnum.Visible or options.sheet is not None)
        }
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} is damaged, locked by a password or not a workbook. Save it again as .xlsx or CSV."
        ) from error
    if not any(sheets.values()):
        raise InputError(f"{name} is empty. Check that it was saved in full.")
    return [
        Table(
            name,
            [Cells.of_objects(column) for column in zip(*rows, strict=True)],
            np.arange(1, len(rows) + 1),
            options,
            sheet=title,
        )
        for title, rows in sheets.items()
        if rows or options.sheet is not None
    ]


def _check_extent(data: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell in a tiny file could exhaust memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in archive.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                xml = archive.read(part)
                letters = max(
                    set(re.findall(rb' r="([A-Z]+)\d', xml)), key=lambda x: (len(x), x), default=b""
                )
                width = sum((letter - 64) * 26**i for i, letter in enumerate(letters[:4][::-1]))
                height = max(map(int, re.findall(rb'row r="(\d{1,10})', xml)), default=0)
                SHEET_CELLS.check(width * height, name)

"""A report as an Excel workbook. Text is written as text, so that none of it can run as a formula."""

import io
import math
from datetime import date
from typing import Any

import pandas as pd
import xlsxwriter

from risk.report.layout import Section

_SHEET_ROWS = 1_000_000
_FILLS = {"breach": "#F8D7C4", "unchecked": "#E3E3E3", "warning": "#FCEBC2"}
_HEADING = {"bold": True, "bg_color": "#1B2A3A", "font_color": "#FFFFFF"}
_WIDEST = 66


def render_workbook(sheets: dict[str, Section], caption: str) -> bytes:
    """An .xlsx file with a sheet for each section. A section too long for one sheet takes several."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        for title, section in sheets.items():
            longest = max((len(table.frame) for table in section.tables.values()), default=0)
            for part, start in enumerate(range(0, max(longest, 1), _SHEET_ROWS), 1):
                _Sheet(book, f"{title} {part}" if part > 1 else title, caption).fill(section, start)
    return stream.getvalue()


class _Sheet:
    def __init__(self, book: Any, title: str, caption: str) -> None:
        self.book, self.sheet, self.row = book, book.add_worksheet(title), 0
        self.widths: dict[int, int] = {}
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        self._line(title, bold=True, font_size=14)
        self._line(caption, font_color="#5A6675")

    def fill(self, section: Section, start: int) -> None:
        for note in filter(None, [section.missing, *section.notes]):
            self._line(note)
        for table in section.tables.values():
            self.row += 1
            self._line(table.title, bold=True)
            rows = table.frame.iloc[start : start + _SHEET_ROWS]
            if len(section.tables) == 1 and len(rows) > 20:
                self.sheet.freeze_panes(self.row + 1, 1)
                self.sheet.autofilter(self.row, 0, self.row + len(rows), rows.shape[1] - 1)
            for place, (name, column) in enumerate(table.frame.items()):
                heading, style = table.heading(str(name)), table.style(str(name), column)
                look = self.book.add_format(_HEADING | {"align": "right" if style else "left"})
                self.sheet.write_string(self.row, place, heading, look)
                self._column(place, heading, rows.iloc[:, place], style.excel if style else "General")
            self.row += len(rows) + 1
        for place, width in self.widths.items():
            self.sheet.set_column(place, place, min(width + 3, _WIDEST))

    def _line(self, text: str, **look: Any) -> None:
        self.sheet.write_string(self.row, 0, text, self.book.add_format(look))
        self.row += 1

    def _column(self, place: int, heading: str, cells: pd.Series, number_format: str) -> None:
        add, sheet = self.book.add_format, self.sheet
        number, day = add({"num_format": number_format}), add({"num_format": "yyyy-mm-dd", "align": "left"})
        fills = {word: add({"bg_color": fill}) for word, fill in _FILLS.items() if cells.name == "status"}
        width = max(len(heading), self.widths.get(place, 0), 10)
        for row, cell in enumerate(cells.tolist(), self.row + 1):
            if isinstance(cell, bool):
                sheet.write_boolean(row, place, cell)
            elif isinstance(cell, int | float):
                if math.isfinite(cell):
                    sheet.write_number(row, place, cell, number)
                    width = max(width, len(f"{cell:,.0f}"))
            elif pd.isna(cell):
                continue
            elif isinstance(cell, date):
                sheet.write_datetime(row, place, cell, day)
            else:
                sheet.write_string(row, place, str(cell), fills.get(cell))
                width = max(width, len(str(cell)))
        self.widths[place] = width

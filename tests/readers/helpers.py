import io

import pandas as pd


def file(content, name=None):
    """Text or bytes as an open file, as an upload arrives."""
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    if name:
        stream.name = name
    return stream


def workbook(sheets, percent=()):
    """An .xlsx of sheets, each a list of rows. Columns in `percent` get a percent format."""
    import xlsxwriter

    stream = file(b"", "book.xlsx")
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy", "in_memory": True}) as book:
        as_percent = book.add_format({"num_format": "0.000%"})
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    cached = ["#DIV/0!"] if cell == "=1/0" else []
                    sheet.write(i, j, cell, as_percent if j in percent else None, *cached)
    return stream


def day(text):
    return pd.Timestamp(text)

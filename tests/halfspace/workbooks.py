"""Workbooks in the xls and ods formats. Each sheet is a list of rows."""

import io
import zipfile

import xlwt


def old_workbook(**sheets):
    """A cell may be a pair of a value and its number format."""
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
            for place, cell in enumerate(row):
                if isinstance(cell, tuple):
                    sheet.write(number, place, cell[0], xlwt.easyxf(num_format_str=cell[1]))
                elif cell is not None:
                    sheet.write(number, place, cell)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _open_cell(cell):
    if isinstance(cell, bytes):
        return f"<table:table-cell {cell.decode()}/>"
    if isinstance(cell, str):
        text = f"<office:annotation>Why?</office:annotation><text:p>{cell}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
    value = "" if cell is None else f'office:value-type="float" office:value="{cell}"'
    return f"<table:table-cell {value}/>"


def open_workbook(styles="", repeats=1, manifest="", **sheets):
    """A cell may be the bytes of its attributes. As in LibreOffice's, empty cells fill a sheet."""
    rest = '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(
            f'<table:table-row table:number-rows-repeated="{repeats if number else 1}">'
            + "".join(map(_open_cell, row))
            + rest
            for number, row in enumerate(rows)
        )
        + f'<table:table-row table:number-rows-repeated="1048000">{rest}</table:table>'
        for name, rows in sheets.items()
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr("META-INF/manifest.xml", f'<manifest type="{kind}">{manifest}</manifest>')
        archive.writestr("content.xml", f"<office:document>{styles}{tables}</office:document>")
    return buffer.getvalue()

"""A workbook keeps 65% as 0.65 and a format, which the parser drops. This makes it the text 65%."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

_BUILT_IN = {"9", "10"}  # 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')  # A % in these does not scale the number.
_NUMBER_CELL = re.compile(
    rb"<(?P<tag>(?:\w+:)?)c(?P<attributes>\s[^<>]*)>(?:<(?P=tag)f\b[^<>]*>(?:[^<>]*</(?P=tag)f>)?)?"
    rb"<(?P=tag)v>(?P<value>-?\d{0,30}\.?\d{1,30}(?:[eE][-+]?\d{1,2})?)</(?P=tag)v>"
)
_STYLE = re.compile(rb"""\ss=["'](\d+)""")
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")


def with_percent_signs(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        if not (styles := _percent_styles(archive)):
            return path.read_bytes()

        def rewrite(cell: re.Match[bytes]) -> bytes:
            tag, attributes = cell["tag"], cell["attributes"]
            style, kind = _STYLE.search(attributes), _TYPE.search(attributes)
            if not style or int(style[1]) not in styles or (kind and kind[1] != b"n"):
                return cell[0]
            text = b"%.15g%%" % (100 * float(cell["value"]))
            return b'<%bc%b t="str"><%bv>%b</%bv>' % (
                tag,
                _TYPE.sub(b"", attributes),
                tag,
                text,
                tag,
            )

        with zipfile.ZipFile(copy := io.BytesIO(), "w") as changed:
            for name in archive.namelist():
                data = archive.read(name)
                changed.writestr(
                    name, _NUMBER_CELL.sub(rewrite, data) if "sheets/" in name else data
                )
    return copy.getvalue()


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    name = next((name for name in archive.namelist() if name.lower().endswith("/styles.xml")), None)
    if name is None:
        return set()
    root = ElementTree.fromstring(archive.read(name))
    formats = _BUILT_IN | {
        each.get("numFmtId")
        for each in root.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return {number for number, style in enumerate(styles) if style.get("numFmtId") in formats}

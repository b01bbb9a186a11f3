"""The xlsx parser drops number formats, so cells whose format matters are first made text."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from halfspace.tables.formats.number_formats import Shown, shown_as, shown_text

# A number in one of the styles that are put in its place.
_NUMBER_CELL = (
    rb"""<(?P<tag>(?:\w+:)?)c(?=[^<>]*\ss=["'](?P<style>%b)["'])(?P<attributes>\s[^<>]*)>\s*"""
    rb"(?:<(?P=tag)f\b[^<>]*>(?:[^<>]*</(?P=tag)f>)?\s*)?"
    rb"<(?P=tag)v>(?P<value>-?\d{0,30}\.?\d{1,30}(?:[eE][-+]?\d{1,3})?)</(?P=tag)v>"
)
_TYPE = re.compile(rb"""\st=["'](\w+)["']""")
_MOST_STYLES_LISTED = 50


def as_shown(path: Path) -> bytes:
    """The workbook, with its percentages, times and durations as text."""
    with zipfile.ZipFile(path) as archive:
        if not (styles := _styles(archive)):
            return path.read_bytes()
        listed = b"|".join(styles) if len(styles) <= _MOST_STYLES_LISTED else rb"\d+"
        cells = re.compile(_NUMBER_CELL % listed)

        def rewrite(cell: re.Match[bytes]) -> bytes:
            tag, attributes = cell["tag"], cell["attributes"]
            text = shown_text(float(cell["value"]), styles.get(cell["style"], "number"))
            if text is None or ((kind := _TYPE.search(attributes)) and kind[1] != b"n"):
                return cell[0]
            start = b'<%bc%b t="str">' % (tag, _TYPE.sub(b"", attributes))
            return b"%b<%bv>%b</%bv>" % (start, tag, text.encode(), tag)

        with zipfile.ZipFile(copy := io.BytesIO(), "w") as changed:
            for name in archive.namelist():
                data = archive.read(name)
                changed.writestr(name, cells.sub(rewrite, data) if "sheets/" in name else data)
    return copy.getvalue()


def _styles(archive: zipfile.ZipFile) -> dict[bytes, Shown]:
    """Those that the parser would misread, by their numbers."""
    name = next((name for name in archive.namelist() if name.lower().endswith("/styles.xml")), None)
    if name is None:
        return {}
    root = ElementTree.fromstring(archive.read(name))
    codes = {
        each.get("numFmtId"): each.get("formatCode")
        for each in root.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = (style.get("numFmtId", "0") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {
        b"%d" % place: shown
        for place, number in enumerate(formats)
        if (shown := shown_as(int(number), codes.get(number))) not in ("number", "date")
    }

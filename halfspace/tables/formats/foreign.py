"""Name the kinds of file that are not read, so that the refusal can say what to do instead."""

import re

from halfspace.errors import HalfspaceError

# Each pattern goes on past the opening letters, with which a table's first cell could start.
_SIGNATURES = {
    "an SPSS file": rb"\$FL[23].{60}(?:[\x02\x03]\0\0\0|\0\0\0[\x02\x03])|.{8}ENCRYPTEDSAV\x15\0"
    rb"|.{40,200}SPSS PORT FILE.{200,450}SPSSPORT",
    "a Stata file": rb"<stata_dta><header>|[\x66-\x73][\0-\x02]\x01\0",
    "a SAS file": rb"\0{12}\xc2\xea\x81[\x60\x63]|HEADER RECORD\*{7}LIB.{5}HEADER RECORD!{7}",
    "an R data file": rb"RD[ABX][23]\n[ABX]\n|X\n\0\0\0[\x02\x03]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file.{107}(?:IM|MI)",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a Python pickle": rb"\x80(?:[\x02\x03][c\]}(]|[\x04\x05]\x95)",
    "an Arrow or Feather file": rb"ARROW1\0\0",
    "an Avro file": rb"Obj\x01",
    "a numpy array": rb"\x93NUMPY",
    "an SQLite database": rb"SQLite format 3\0",
    "a PDF document": rb"%PDF-\d",
    "an image": rb"\x89PNG|\xff\xd8\xff",
}
_MARKUP = {"a web page": rb"(?i)<!doctype|<html", "an XML document": rb"<\?xml"}
_OTHER_PACKINGS = {"7z": rb"7z\xbc\xaf", "RAR": rb"Rar!\x1a\x07", "LZ4": rb"\x04\x22\x4d\x18"}
_ENCRYPTED_PARQUET = rb"PARE.{0,8}\0"


def not_read(what: str) -> HalfspaceError:
    detail = f"The file is {what}, which cannot be read: save it as CSV or Parquet."
    return HalfspaceError("unknown_format", detail)


def password_protected(what: str) -> HalfspaceError:
    detail = f"The {what} is password-protected. Save a copy with no password, and send that."
    return HalfspaceError("password_protected", detail)


def refuse_foreign(start: bytes, named_format: bool) -> None:
    """Markup is text, so it is let through where the user has named a format."""
    for what, signature in (_SIGNATURES if named_format else _SIGNATURES | _MARKUP).items():
        if re.match(signature, start, re.DOTALL):
            raise not_read(what)
    for name, signature in _OTHER_PACKINGS.items():
        if re.match(signature, start):
            detail = f"The file is packed with {name}. Unpack it, and send it plain or gzipped."
            raise HalfspaceError("unknown_format", detail)
    if re.match(_ENCRYPTED_PARQUET, start, re.DOTALL):
        raise password_protected("Parquet file")

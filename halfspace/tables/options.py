"""What a user may say about a file. Each option overrides what would be worked out from it."""

from typing import Annotated

from msgspec import Meta

from halfspace.errors import HalfspaceError, listing, quote
from halfspace.records import Record, choices
from halfspace.tables.formats import FORMATS
from solvers.spec import about

_CHOICES = {"format": FORMATS, "decimal": (".", ","), "dates": ("dmy", "mdy")}
_Text = Annotated[str, Meta(min_length=1, max_length=200)]


class ReadOptions(Record, frozen=True):
    format: Annotated[
        Annotated[str, choices(FORMATS)] | None,
        about("The file's format; csv is any delimited text."),
    ] = None
    header: Annotated[bool | None, about("Whether the first row names the columns.")] = None
    delimiter: Annotated[
        _Text | None, about("One character, or comma, semicolon, tab, bar or whitespace.")
    ] = None
    decimal: Annotated[
        Annotated[str, choices(_CHOICES["decimal"])] | None, about("The decimal mark.")
    ] = None
    encoding: Annotated[_Text | None, about("Such as cp1252. A byte-order mark overrides it.")] = (
        None
    )
    sheet: Annotated[_Text | None, about("A workbook's sheet, by name or by number from 1.")] = None
    member: Annotated[_Text | None, about("The file to read from a zip or tar archive.")] = None
    dates: Annotated[
        Annotated[str, choices(_CHOICES["dates"])] | None,
        about("Whether 01/02/2024 has the day (dmy) or the month (mdy) first."),
    ] = None

    def check(self) -> None:
        for name, valid in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *valid):
                detail = f"?{name}= cannot be {quote(value)}. Use one of {listing(valid)}."
                raise HalfspaceError("bad_option", detail)

"""A multipart body with one file. Werkzeug's own parser takes five times as long over it."""

from collections.abc import Callable
from typing import NamedTuple

from multipart import MultipartSegment, ParserError, ParserLimitReached, PushMultipartParser
from werkzeug.http import parse_options_header

from service.http.bodies import READ_BYTES, Body
from service.http.problems import ApiError
from service.settings import MIB

_MOST_PARTS = 100
_REMEDY = "Send one file, as curl -F file=@FILE does."


class Form(NamedTuple):
    filename: str
    charset: str | None
    fields: list[tuple[str, str]]


def read_form(body: Body, boundary: str, write: Callable[[bytes], object]) -> Form:
    """The file's bytes go to `write`."""
    try:
        files, fields = _read_parts(body, boundary, write)
    except ParserLimitReached:
        detail = f"A form may have {_MOST_PARTS} fields, each of up to {MIB:,} bytes. {_REMEDY}"
        raise ApiError(413, "form_too_large", detail) from None
    except ParserError as error:
        if isinstance(error.__context__, UnicodeDecodeError):
            detail = "A name in the form is not UTF-8. Rename the file, or use --data-binary @FILE."
            raise ApiError(422, "invalid_request", detail) from None
        detail = f"The multipart body is malformed or was cut short. {_REMEDY}"
        raise ApiError(400, "incomplete_body", detail) from None
    if len(files) != 1:
        raise ApiError(422, "one_file_expected", f"The form has {len(files)} files. {_REMEDY}")
    if not all(name for name, _ in fields):
        raise ApiError(422, "invalid_request", f"A field of the form has no name. {_REMEDY}")
    return Form(*files[0], [(name, value.decode(errors="replace")) for name, value in fields])


def _read_parts(
    body: Body, boundary: str, write: Callable[[bytes], object]
) -> tuple[list[tuple[str, str | None]], list[tuple[str, bytearray]]]:
    """Each file's name and charset, and each other field's name and value."""
    files, fields, is_file = [], [], False
    parser = PushMultipartParser(boundary, max_segment_count=_MOST_PARTS)
    for event in parser.parse_blocking(body.read, READ_BYTES):
        if isinstance(event, MultipartSegment):
            # Unlike the segment's own reading of the header, this one knows `filename*`.
            given = parse_options_header(event["Content-Disposition"])[1]
            if is_file := "filename" in given:
                files.append((given["filename"], event.charset))
            else:
                fields.append((event.name, bytearray()))
        elif event and is_file:
            write(event)
        elif event:
            fields[-1][1].extend(event)
            if len(fields[-1][1]) > MIB:
                raise ParserLimitReached
    return files, fields

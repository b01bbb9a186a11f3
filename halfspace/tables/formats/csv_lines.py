"""The lines of a text file, counted and of bounded length."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

from halfspace.errors import HalfspaceError
from halfspace.tables.formats.csv_dialect import split_rows

LONGEST_LINE = 16 << 20
_AHEAD_BYTES = 1 << 13
CURL_ADVICE = "curl -d strips line breaks: send the file with --data-binary @FILE or -F file=@FILE."


def read_line(stream: BinaryIO) -> bytes:
    line = stream.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        detail = f"The file has a line of more than {LONGEST_LINE >> 20} MiB. {CURL_ADVICE}"
        raise HalfspaceError("line_too_long", detail)
    return line


class Lines:
    """A stream's lines as text, counted, starting with those of a block already read."""

    def __init__(self, stream: BinaryIO, number: int, block: bytes = b"") -> None:
        self.stream, self.number = stream, number
        self.pending = deque(io.StringIO(block.decode(), newline=None))

    def __iter__(self) -> Iterator[str]:
        while True:
            if not self.pending:
                self.pending.extend(io.StringIO(read_line(self.stream).decode(), newline=None))
                if not self.pending:
                    return
            self.number += 1
            yield self.pending.popleft()

    def _ahead(self) -> Iterator[str]:
        """The coming lines, which are left to be read again."""
        yield from self.pending
        offset = self.stream.tell()
        while True:
            place = self.stream.tell()
            self.stream.seek(offset)
            data = self.stream.read(_AHEAD_BYTES) + read_line(self.stream)
            self.stream.seek(place)
            if not data:
                return
            offset += len(data)
            yield from io.StringIO(data.decode(), newline=None)

    def rows(self, delimiter: str, width: int | None = None) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of the line on which it starts."""
        line = self.number + 1
        try:
            for row in split_rows(self, delimiter, self._ahead, width):
                yield line, row
                line = self.number + 1
        except csv.Error:
            raise HalfspaceError(
                "bad_quotes",
                f"Line {line:,} has a quote that is not closed, or text after a closing quote. "
                'Put the whole cell in quotes, and double ("") each quote within it.',
            ) from None

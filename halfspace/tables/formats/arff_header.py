"""The attributes that an ARFF file declares."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from halfspace.errors import HalfspaceError, quote
from halfspace.limits import Limits
from halfspace.tables.formats.arff_tokens import QUOTED, comma_cells, tokens, unquote
from halfspace.tables.source import no_rows

EPOCH = "1970-01-01"

_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{|\w*)\s*(.*)", re.IGNORECASE)
_KINDS = {"{": "nominal", "real": "numeric", "integer": "numeric"}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    values: tuple[str, ...] = ()  # of a nominal one
    date_format: str = ""  # "" for ISO 8601

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out. For a string that is undefined."""
        if self.kind == "nominal":
            return self.values[0]
        return {"string": "", "date": EPOCH}.get(self.kind, "0")


def read_header(lines: Iterator[tuple[int, str]], limits: Limits) -> tuple[list[Attribute], int]:
    """The attributes, and the number of the line that ends them."""
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            return attributes, number
        if match := _ATTRIBUTE.match(line):
            attributes.append(_attribute(unquote(match[1]), match[2].lower(), match[3]))
            limits.check_columns(len(attributes))
    raise no_rows(" An ARFF file has its rows after a line that says @data.")


def _attribute(name: str, declared: str, rest: str) -> Attribute:
    kind = _KINDS.get(declared, declared)
    if kind == "relational":
        detail = f"The attribute {quote(name)} is relational: flatten it first."
        raise HalfspaceError("not_a_table", detail)
    if kind == "nominal":
        listed = rest.removesuffix("}")
        cells = comma_cells(listed)
        values = map(unquote, cells if len(cells) > 1 else tokens(listed) or cells)
        return Attribute(name, kind, (*values,))
    return Attribute(name, kind, date_format=unquote(rest) if kind == "date" else "")

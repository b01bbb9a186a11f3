"""JSON Lines, when asked for by name. By content, `json` finds it after the first value."""

from halfspace.tables.formats.json import BINARY
from halfspace.tables.formats.json import read_lines as read

__all__ = ["BINARY", "read", "recognises"]


def recognises(start: bytes) -> bool:
    return False

"""A cell that lists tags: `sso;api`, `sso | api`, `SSO, API` or `["sso", "api"]`."""

import re

from halfspace.tables.values.cells import MISSING_ANYWHERE, clean

SEPARATORS = ";|,"

_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_AROUND = " \t\r\n\"'[]{}"
_BLANK = {text.casefold() for text in MISSING_ANYWHERE}


def split_tags(text: str) -> list[str]:
    """Each one once, without case."""
    tags = (tag.strip(_AROUND) for tag in _SEPARATOR.split(clean(text).casefold()))
    return [tag for tag in dict.fromkeys(tags) if tag not in _BLANK]

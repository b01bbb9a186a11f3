"""Split a line of ARFF as Weka does: at commas and white space, up to a comment."""

import re

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{QUOTED}|[^\s,]++")
_CELL = re.compile(rf"(?:^|,)\s*+((?:\d++\s++)?(?:{QUOTED})(?=\s*+(?:,|$))|[^,]*+)")
_TAB_CELL = re.compile(rf"(?:^|\t) *+((?:{QUOTED})(?= *+(?:\t|$))|[^\t]*+)")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{QUOTED})|[^%])*+")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|u[0-9A-F]{4}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def comment_cuts_value(line: str) -> bool:
    """Whether the `%` that starts a comment directly follows an unquoted value, as in 50%."""
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return match is not None and match[0] != line and match[0][-1:] not in " \t,'\"}"


def tokens(text: str) -> list[str]:
    """With their quotes."""
    return _TOKEN.findall(text)


def comma_cells(text: str) -> list[str]:
    """As programs write them that leave a value with a space unquoted, or a missing one empty."""
    return _CELL.findall(text) if "'" in text or '"' in text else text.split(",")


def tab_cells(text: str) -> list[str]:
    return _TAB_CELL.findall(text)


def unquote(token: str) -> str:
    """Its value. Only a `?` with no quotes is missing, and gives ""."""
    token = token.strip()
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    return "" if token == "?" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))

"""A workbook keeps 65% as 0.65 and 18:00 as 0.75. A cell's number format says which is meant."""

import re
from typing import Literal

Shown = Literal["number", "percent", "date", "time", "duration"]

# The built-in formats that a file names by number alone (ECMA-376, 18.8.30).
_BUILT_IN: dict[int, Shown] = {
    **dict.fromkeys((9, 10), "percent"),
    **dict.fromkeys((14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 59)), "date"),
    **dict.fromkeys((18, 19, 20, 21, 32, 33), "time"),
    **dict.fromkeys((45, 46, 47), "duration"),
}
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)]")
_QUOTED = re.compile(r'"[^"]*"|[\\_*].')
_BRACKETED = re.compile(r"\[[^]]*]")  # a colour, a condition or a locale
_SECONDS_A_DAY = 86_400
# Serial numbers below this are before March 1900, where no real date is.
_FIRST_DATE = 61


def shown_as(number: int, code: str | None) -> Shown:
    """By a format's code where the file gives one, and else by its number."""
    if not code:
        return _BUILT_IN.get(number, "number")
    code = _QUOTED.sub("", code).lower()
    if _ELAPSED.search(code):
        return "duration"
    code = _BRACKETED.sub("", code)
    if "%" in code:
        return "percent"
    if "d" in code or "y" in code or ("m" in code and not {"h", "s"} & {*code}):
        return "date"
    return "time" if "h" in code else "duration" if "s" in code else "number"


def shown_text(value: float, shown: Shown) -> str | None:
    """A percentage, a time of day or seconds. None for a number, or a date with or without time."""
    if shown == "percent":
        return f"{100 * value:.15g}%"
    if shown == "duration":
        return f"{round(value * _SECONDS_A_DAY, 3):.15g}"
    if shown != "time" or not 0 <= value < _FIRST_DATE:
        return None
    seconds, milliseconds = divmod(round(value * _SECONDS_A_DAY * 1000), 1000)
    clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{milliseconds:03}" if milliseconds else clock

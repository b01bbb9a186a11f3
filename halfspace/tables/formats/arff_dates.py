"""An ARFF date's format is a pattern of Java's SimpleDateFormat, such as `yy-MM-dd`."""

import re
from typing import NamedTuple, Self

import polars as pl

_PART = re.compile(r"'((?:[^']|'')*)'|(([A-Za-z])\3*)|(.)")
_NUMBERS = {
    **{"y": "year", "Y": "year", "M": "month", "L": "month", "d": "day"},
    **{"H": "hour", "h": "hour", "K": "hour", "m": "minute", "s": "second", "S": "millisecond"},
}
_ZONE = r"(?P<zone>[A-Za-z]*[+-]\d\d(?::?\d\d)?|[A-Za-z]+)"
_WORDS = {"E": "[A-Za-z]+", "a": "(?P<half>[AaPp][Mm])", "z": _ZONE, "Z": _ZONE, "X": _ZONE}
_DATE_FIELDS = frozenset({"year", "month", "name", "day"})
_MONTH_NAME = "(?P<name>[A-Za-z]{3})[A-Za-z]*"
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


class DateFormat(NamedTuple):
    pattern: str  # as it was declared
    regex: str
    fields: frozenset[str]

    @classmethod
    def parse(cls, pattern: str) -> Self | None:
        """None if it has a field that is not supported, such as the week of the year."""
        parts, regex = _PART.findall(pattern), "^"
        for place, (quoted, run, letter, mark) in enumerate(parts):
            if not run:
                text = mark or quoted.replace("''", "'") or "'"
                regex += "".join(f"\\U{ord(each):08x}" for each in text)
            elif letter in "ML" and len(run) > 2:
                regex += _MONTH_NAME
            elif letter in _NUMBERS:
                # The number of letters is a field's width only where another number follows it.
                abuts = place + 1 < len(parts) and parts[place + 1][2] in _NUMBERS
                regex += rf"(?P<{_NUMBERS[letter]}>[0-9]{{{len(run) if abuts else '1,4'}}})"
            elif letter in _WORDS:
                regex += _WORDS[letter]
            else:
                return None
        names = re.findall(r"\(\?P<(\w+)>", regex)
        return cls(pattern, regex, frozenset(names)) if 0 < len(names) == len({*names}) else None

    def rewrite(self, cells: pl.Series) -> pl.Series:
        """In a form that reads only one way; null where a cell does not fit the format.

        A two-digit year stays one, so that its century is settled as in any other file.
        """
        found = cells.str.extract_groups(self.regex).struct.unnest()

        def field(name: str, default: str = "00") -> pl.Expr:
            return pl.col(name).str.zfill(2) if name in self.fields else pl.lit(default)

        def suffix(name: str, text: pl.Expr) -> list[pl.Expr]:
            return [text] if name in self.fields else []

        year, month, day = field("year", "1970"), field("month", "01"), field("day", "01")
        names = {f"{number:02}": name for number, name in enumerate(_MONTHS, 1)}
        name = field("name") if "name" in self.fields else month.replace(names)
        date = pl.format("{}-{}-{}", day, name, year)
        if "name" not in self.fields:
            iso = pl.format("{}-{}-{}", year, month, day)
            date = pl.when(year.str.len_bytes() == 2).then(date).otherwise(iso)
        time = pl.concat_str(
            pl.concat_str(field("hour"), field("minute"), field("second"), separator=":"),
            *suffix("millisecond", "." + pl.col("millisecond").str.zfill(3)),
            *suffix("half", " " + pl.col("half")),
            *suffix("zone", " " + pl.col("zone")),
        )
        if self.fields <= _DATE_FIELDS:
            whole = date
        elif self.fields.isdisjoint(_DATE_FIELDS):
            whole = time
        else:
            whole = pl.concat_str(date, time, separator=" ")
        return found.select(whole).to_series()

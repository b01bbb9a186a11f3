"""What the styles of an OpenDocument spreadsheet say about its values.

A cell's style names a number format, or inherits one. Both may be in styles.xml or in content.xml.
"""

from bisect import bisect_right
from datetime import datetime
from operator import itemgetter


def repeat_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)


class Styles:
    """Which sheets are hidden, and which of the cells that hold a time show it as a duration."""

    def __init__(self) -> None:
        self.hidden = set[str]()
        self.columns = list[tuple[int, str]]()  # where each run of the sheet's ends, and its style
        self.day_zero = datetime(1899, 12, 30)
        self._formats = dict[str, str]()  # by cell style
        self._is_duration = dict[str, bool]()  # by number format
        self._name = ""  # of the style or format that is being read
        self._wraps = False  # whether it is a time format whose hours start again at 24

    def add(self, tag: str, attributes: dict[str, str]) -> None:
        if "style:name" in attributes:
            self._name, self._wraps = attributes["style:name"], False
        if tag == "style:style" and attributes.get("style:family", "table-cell") == "table-cell":
            inherited = self._formats.get(attributes.get("style:parent-style-name", ""), "")
            self._formats[self._name] = attributes.get("style:data-style-name", inherited)
        elif tag == "number:time-style":
            self._is_duration[self._name] = True  # Until it is seen to show hours, up to 24.
            self._wraps = attributes.get("number:truncate-on-overflow") != "false"
        elif tag == "number:hours" and self._wraps:
            self._is_duration[self._name] = False
        elif tag == "style:map":  # A format in sections, such as [h]:mm;@, refers to its first.
            if self._is_duration.get(attributes.get("style:apply-style-name", "")):
                self._is_duration[self._name] = True
        elif tag == "style:table-properties" and attributes.get("table:display") == "false":
            self.hidden.add(self._name)
        elif tag == "table:null-date" and "table:date-value" in attributes:
            self.day_zero = datetime.fromisoformat(attributes["table:date-value"])
        elif tag == "table:table-column":
            end = self.columns[-1][0] if self.columns else 0
            end += repeat_count(attributes, "table:number-columns-repeated")
            self.columns.append((end, attributes.get("table:default-cell-style-name", "")))

    def is_duration(self, style: str | None, column: int) -> bool:
        run = bisect_right(self.columns, column, key=itemgetter(0))
        style = style or (self.columns[run][1] if run < len(self.columns) else "")
        return self._is_duration.get(self._formats.get(style, ""), False)

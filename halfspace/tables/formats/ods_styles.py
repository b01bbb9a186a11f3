"""What the styles of an OpenDocument spreadsheet say about its values."""

from bisect import bisect_right
from operator import itemgetter


def repeat_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)


class Styles:
    """Which sheets are hidden, and which of the cells that hold a time show it as a duration."""

    def __init__(self) -> None:
        self.hidden = set[str]()
        self.columns = list[tuple[int, str]]()  # where each run of the sheet's ends, and its style
        self._name, self._formats, self._is_duration = "", dict[str, str](), dict[str, bool]()
        self._wraps = True

    def add(self, tag: str, attributes: dict[str, str]) -> None:
        self._name = attributes.get("style:name", self._name)
        if tag == "style:style":
            self._formats[self._name] = attributes.get("style:data-style-name", "")
        elif tag == "number:time-style":
            self._is_duration[self._name] = True  # Until it is seen to show hours, up to 24.
            self._wraps = attributes.get("number:truncate-on-overflow") != "false"
        elif tag == "number:hours":
            self._is_duration[self._name] = not self._wraps
        elif tag == "style:table-properties" and attributes.get("table:display") == "false":
            self.hidden.add(self._name)
        elif tag == "table:table-column":
            end = self.columns[-1][0] if self.columns else 0
            end += repeat_count(attributes, "table:number-columns-repeated")
            self.columns.append((end, attributes.get("table:default-cell-style-name", "")))

    def is_duration(self, style: str | None, column: int) -> bool:
        run = bisect_right(self.columns, column, key=itemgetter(0))
        style = style or (self.columns[run][1] if run < len(self.columns) else "")
        return self._is_duration.get(self._formats.get(style, ""), False)

"""Figures and times as the pages write them. Each function is also a filter of the templates."""

import json
from typing import Any

from halfspace.tables.values.cells import cell_text


def percent(share: float | None) -> str:
    """Never 0% or 100% unless it is just that."""
    if share is None:
        return "–"
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.0%}"


def figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return "–" if value is None else f"{value:,}" if type(value) is int else cell_text(value)


def moment(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ") + " UTC"


def pretty(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)


def quoted(value: object) -> str:
    return f"“{cell_text(value)}”"


def series(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


FILTERS: dict[str, Any] = {
    each.__name__: each for each in (percent, figure, moment, pretty, quoted, cell_text)
}

"""When two spellings are the same category, label or column name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.errors import quote
from halfspace.tables.values.cells import BOOLEANS, cell_text, clean, is_plain_number

_TRUTH = {"true": "1", "false": "0"}
_ALWAYS_JOINED = {"1", "0", "yes", "no"}
ANSWERS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
# Full-width letters and half-width kana. NFKC on the whole text would also take x² for x2.
_OTHER_WIDTH = re.compile("[\u3000\uff00-\uffef]+")
_CLOCK = re.compile(r"(\d\d?)(:\d\d)(:\d\d)?", re.ASCII)


def folded(text: str) -> str:
    """Without case, or the width of its characters."""
    if not text.isascii():
        text = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return text.casefold()


def truth(text: str) -> bool | None:
    return ANSWERS.get(folded(text))


def loose(text: str) -> str:
    """What is left of clean text without case, width and the way of writing a number or time."""
    text = folded(text)
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if is_plain_number(text):
        return cell_text(float(text))
    if ":" in text and (time := _CLOCK.fullmatch(text)):
        return f"{time[1]:0>2}{time[2]}{time[3] or ':00'}"
    return _TRUTH.get(text, text)


class Spellings:
    """Finds text among known spellings: exactly, else loosely where only one fits."""

    def __init__(self, known: Sequence[str]) -> None:
        self.exact = {text: index for index, text in enumerate(known)}

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        for text, index in self.exact.items():
            key = loose(text)
            found[key] = None if key in found else index
        return found

    def find(self, text: str) -> int | None:
        index = self.exact.get(text)
        if index is None:
            text = clean(text)
            index = self.exact.get(text)
        return self._loose.get(loose(text)) if index is None else index

    def find_value(self, text: str) -> int | None:
        """As `find`, and `true`, `Y` and `1` are also `Yes` among answers to a yes-no question."""
        index = self.find(text)
        return self._answers.get(truth(clean(text))) if index is None else index

    @cached_property
    def _answers(self) -> dict[bool | None, int]:
        found = [
            (truth(text), index) for text, index in self.exact.items() if truth(text) is not None
        ]
        answers = dict(found)
        # Beside M, F is no answer. Nor are Y and T, beside each other.
        is_question = len(answers) == len(found) and (len(found) == 2 or len(self.exact) == 1)
        return answers if is_question else {}


def match_all(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Where each wanted name is among the present ones. No name serves two."""
    spellings, own = Spellings([clean(name) for name in present]), Spellings(wanted)
    places = [spellings.find(name) for name in wanted]
    return [
        place if place is not None and own.find(present[place]) == index else None
        for index, place in enumerate(places)
    ]


def rare_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each rare spelling that differs only in case or width from one common spelling, and that one.

    The spellings of a truth value, such as `TRUE`, `true` and `1`, join however common each is.
    """
    keys = set(map(folded, counts))
    if len(keys) == len(counts) and keys.isdisjoint(BOOLEANS):
        return {}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for text in counts:
        groups[_TRUTH.get(folded(text), folded(text))].append(text)
    joined: dict[str, str] = {}
    for key, group in groups.items():
        if len(group) > 1:
            common, *others = sorted(group, key=lambda text: (-counts[text], text))
            # Where two spellings are common, case carries meaning and the rare ones stay too.
            most = max(counts[common] // 10, min(counts[common] - 1, 1))
            if counts[others[0]] <= most or key in _ALWAYS_JOINED:
                joined.update(dict.fromkeys(others, common))
    return joined


def may_join(texts: pl.Series) -> NDArray[np.bool_]:
    """Which of many distinct texts `rare_spellings` needs to see."""
    keys = texts.str.normalize("NFKC").str.to_uppercase()
    answers = keys.is_in([text.upper() for pair in _TRUTH.items() for text in pair])
    return (keys.is_duplicated() | answers).to_numpy()


def joined_note(column: str, joined: Mapping[str, str]) -> str:
    pairs = [f"{quote(rare)} as {quote(common)}" for rare, common in list(joined.items())[:3]]
    more = f" and {len(joined) - 3:,} more" if len(joined) > 3 else ""
    return (
        f"Column {quote(column)}: rarer spellings count as the commonest: {', '.join(pairs)}{more}."
    )

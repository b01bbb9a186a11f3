"""Refusals, and the wording that they share."""

import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halfspace.model.report import Certificate

_LONGEST_QUOTE = 60
_MOST_COMPARED = 20_000


class HalfspaceError(Exception):
    """Input that cannot be used: `code` is stable, `detail` names the cause and the remedy."""

    def __init__(self, code: str, detail: str, *, certificate: "Certificate | None" = None) -> None:
        super().__init__(code, detail)
        self.certificate = certificate
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class LimitError(HalfspaceError):
    """Input past one of the operator's limits."""


def past_limit(code: str, what: str, limit: int, setting: str) -> LimitError:
    return LimitError(code, f"{what}: the limit is {limit:,}, set by {setting}.")


def quote(value: object) -> str:
    """A user's value, short and printable enough for a message."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "…"
    return repr(text)


def listing(values: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(quote(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def suggestion(name: object, known: Iterable[object], otherwise: str = "") -> str:
    """A sentence that offers the nearest known name, else `otherwise` or the known ones."""
    names = [str(each) for each in known]
    folded = {each[:_LONGEST_QUOTE].casefold(): each for each in names[:_MOST_COMPARED]}
    nearest = difflib.get_close_matches(str(name)[:_LONGEST_QUOTE].casefold(), folded, n=1)
    if nearest:
        return f"Did you mean {quote(folded[nearest[0]])}?"
    return otherwise or f"There are: {listing(names)}."


def in_validation_dataset(text: str) -> str:
    return f"In the validation dataset: {text}"

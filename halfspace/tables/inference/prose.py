"""Tell text that is worth reading from categories, and from identifiers, names and addresses."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from halfspace.tables.inference.people import are_addresses, are_names
from halfspace.tables.values.tags import SEPARATORS, split_tags

MOST_TAGS = 200  # More are read as words.

_FEW_LEVELS = 20
_LONG_TAIL = 0.05  # the chance that a new row's value is new
_FEWEST_SHARED_WORDS = 8
_LONGEST_NAME, _LONGEST_ADDRESS = 4.5, 12  # in words
# In scripts without spaces, a few characters count as a word.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{1,2}|[\u0e00-\u109f\u1780-\u17ff]{1,5}")
_CHUNK = re.compile(rf"[^\s={SEPARATORS}]+")
_LINK = re.compile(r"\S*(?:://|@)\S*")
_NO_WORD = re.compile(r"[\d_]|^\W*$")
# In any language, and with any weekday.
_DATE = re.compile(
    r"(?:\b[^\W\d]+,? +)?\b(?:\d\d?\.? (?:de )?[^\W\d]{3,}\.? (?:de )?"
    r"|[^\W\d]{3,}\.? +\d\d?,? (?:[\d:]{8} \w+ )?)(?:19|20)\d\d\b"
)


def count_tags(values: Sequence[str], unseen: float) -> int:
    """Of some distinct values: how many tags they are lists of, or 0 if they are not."""
    if len(values) < 4 or not any(mark in "".join(values) for mark in SEPARATORS):
        return 0
    lists = [*map(split_tags, values)]
    counts = Counter(tag for tags in lists for tag in tags)
    if 4 * sum(len(tags) > 1 for tags in lists) < len(lists) or counts.total() < 2 * len(counts):
        return 0
    # `Smith, John` and `LHR|JFK` have parts that recur too, but as many each time, in an order.
    parts = {1 + sum(map(value.count, SEPARATORS)) for value in values}
    keep_places = len({pair for tags in lists for pair in enumerate(tags)}) < 1.2 * len(counts)
    are_fields = len(parts) == 1 and (parts == {2} or keep_places or unseen < _LONG_TAIL)
    is_prose = fmean(tag.count(" ") for tag in counts) > 2.5
    are_links = 2 * sum(_LINK.search(tag) is not None for tag in counts) > len(counts)
    return 0 if are_fields or is_prose or are_links else len(counts)


def is_private(name: str, values: Sequence[str], are_lists: bool) -> bool:
    """Whether they are addresses or people's names. `name` is the column's, as words."""
    if are_lists:
        values = [*{tag for value in values for tag in split_tags(value)}]
    words = [*map(_words, values)]
    length = fmean(map(len, words))
    if length <= _LONGEST_ADDRESS and are_addresses(name, values):
        return True
    is_short = length <= _LONGEST_NAME and not _have_digits([_LINK.sub("", v) for v in values])
    return is_short and are_names(name, words)


def is_text(values: Sequence[str], common: Sequence[str], distinct: int, unseen: float) -> bool:
    """From some distinct values, the commonest ones, and the chance that a row's value is new."""
    if unseen <= 0.5 and distinct <= _FEW_LEVELS:
        return False
    words = [*map(_words, values)]
    length = fmean(map(len, words))
    titled = sum(word[0].isupper() for each in words for word in each) >= 0.8 * length * len(words)
    if length > _LONGEST_NAME or (length >= 3 and unseen > 0.5 and not titled):
        return True
    if unseen < _LONG_TAIL or distinct <= _FEW_LEVELS or length < 0.5:
        return False
    return _share_words(words) or (not _have_digits(values) and _are_misspelt(values, common))


def _words(value: str) -> list[str]:
    value = _LINK.sub(" ", value) if "@" in value or "://" in value else value
    value = _DATE.sub(" ", value) if "19" in value or "20" in value else value
    chunks = _CHUNK.findall(value if value.isascii() else _UNSPACED.sub(r" \g<0> ", value))
    return [chunk for chunk in chunks if not _NO_WORD.search(chunk)]


def _have_digits(values: Sequence[str]) -> bool:
    return 4 * sum(any(map(str.isdigit, value)) for value in values) > len(values)


def _share_words(words: Sequence[Sequence[str]]) -> bool:
    """As job titles and shops' names on a bank statement do."""
    counts = Counter(word for each in words for word in {*map(str.casefold, each)})
    shared = [count for count in counts.values() if count > 2]
    return len(shared) >= _FEWEST_SHARED_WORDS and sum(shared) >= 0.6 * counts.total()


def _are_misspelt(values: Sequence[str], common: Sequence[str]) -> bool:
    """Whether most of the others have half their pieces from one of the common values."""
    models = [*map(_pieces, common)]
    others = [_pieces(value) for value in values if value not in common]
    near = sum(any(2 * len(own & model) >= len(own) for model in models) for own in others)
    return 2 * near > len(others)


def _pieces(value: str) -> set[str]:
    padded = f"  {value.casefold()} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}

"""Tell text that is worth reading from categories, and from identifiers, names and addresses."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from halfspace.tables.values.tags import SEPARATORS, split_tags

MOST_TAGS = 200  # More are read as words.

_FEW_LEVELS = 20
_LONG_TAIL = 0.05  # the chance that a new row's value is new
_FEWEST_SHARED_WORDS = 8
_LONGEST_NAME, _LONGEST_ADDRESS = 4.5, 12  # in words
# In scripts without spaces, a few characters count as a word.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{1,2}|[\u0e00-\u109f\u1780-\u17ff]{1,5}")
_CHUNK = re.compile(rf"[^\s{SEPARATORS}]+")
_NO_WORD = re.compile(r"[\d@_=]|://|^\W*$")
_PERSON = re.compile(
    r"(?:(?:full|first|last|sur|user|display) ?)?name|(?:.* )?(?:by|(?:customer|client|user|patient"
    r"|person|passenger|employee|member|student|author|owner|contact|agent|assignee|reporter"
    r"|requester|sender|recipient|holder|applicant)(?: ?name)?)"
)
_PLACE = re.compile(r"\b(?:address|addr|adresse|street)(?: ?(?:line)? ?\d)?$")
_STREET = (
    r"street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square"
    r"|close|terrace|crescent|highway|hwy|parkway|suite|apt|rue"
)
_ADDRESS = re.compile(
    rf"(?i:^(?:\w+ )?\d+\w?,? (?:\S+ ){{0,4}}(?:{_STREET})\b|\bbox \d)"
    r"|(?i:(?:stra(?:ß|ss)e|str\.|weg|platz|gasse|allee|straat|laan|gatan|vägen) \d)"
    r"|^(?:Calle|Via|Rua|Avenida) .*\d|\b[A-Z]{2},? \d{4,5}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b"
    r"|^\d+\w?,? (?:[A-Z]\S* ){1,3}[A-Z]\S*,|[市区縣県].*\d+(?:号|號|丁目|番|-\d)"
)


def count_tags(values: Sequence[str]) -> int:
    """Of some distinct values: how many tags they are lists of, or 0 if they are not."""
    if len(values) < 4 or not any(mark in "".join(values) for mark in SEPARATORS):
        return 0
    lists = [*map(split_tags, values)]
    counts = Counter(tag for tags in lists for tag in tags)
    if 4 * sum(len(tags) > 1 for tags in lists) < len(lists) or counts.total() < 2 * len(counts):
        return 0
    # `Smith, John` has parts that recur too, but as many each time, and each keeps its place.
    places = {pair for tags in lists for pair in enumerate(tags)}
    are_fields = len({*map(len, lists)} - {0}) == 1 and len(places) < 1.2 * len(counts)
    is_prose = fmean(tag.count(" ") for tag in counts) > 2.5
    return 0 if are_fields or is_prose else len(counts)


def is_private(name: str, values: Sequence[str]) -> bool:
    """Whether they are addresses or people's names. `name` is the column's, as words."""
    words = [*map(_words, values)]
    length = fmean(map(len, words))
    if length <= _LONGEST_ADDRESS and _PLACE.search(name):
        return True
    if length <= _LONGEST_NAME and _PERSON.fullmatch(name) and not _have_digits(values):
        return True
    found = sum(_ADDRESS.search(value) is not None for value in values)
    return length <= _LONGEST_ADDRESS and found >= 0.6 * len(values)


def is_text(values: Sequence[str], common: Sequence[str], distinct: int, unseen: float) -> bool:
    """From some distinct values, the commonest ones, and the chance that a row's value is new."""
    if unseen <= 0.5 and distinct <= _FEW_LEVELS:
        return False
    words = [*map(_words, values)]
    length = fmean(map(len, words))
    titled = sum(word[0].isupper() for each in words for word in each) >= 0.8 * length * len(words)
    if length > _LONGEST_NAME or (length >= 3 and unseen > 0.5 and not titled):
        return True
    if unseen < _LONG_TAIL or distinct <= _FEW_LEVELS:
        return False
    return _share_words(words) or (not _have_digits(values) and _are_misspelt(values, common))


def _words(value: str) -> list[str]:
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

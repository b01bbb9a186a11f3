"""The one tokeniser: from texts to tokens, and from those to the hashes of their terms.

A token is a run of letters and digits, or one ideograph, mark of punctuation or symbol, in NFKC and
without case. The terms are the tokens, their pairs, and character n-grams (*pieces*) of three to
five, which serve misspellings, inflections and scripts without spaces. A term's *slot* is its hash
in 24 bits. That is too few to recover the term from, so a model does not reveal rare words.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SLOT_BITS = 24
PIECE_BIT = 1 << SLOT_BITS - 1
MOST_CHARACTERS = 1_000_000  # of a cell; the rest are not read

# What a character does: ends a token, is part of one, is one, or is passed over.
BREAK, LETTER, ALONE, SILENT = range(4)

END = "\0"  # a token after each text
_BATCH_CHARACTERS = 1 << 15  # A batch's terms stay in the processor's cache.
_TERMS_PER_CODE = 5
_IDEOGRAPHS = (0x3040, 0x30A0), (0x3400, 0xA000), (0xF900, 0xFB00)  # and hiragana
_NO_SPANS = np.empty((0, 2), np.int32)


class Terms(NamedTuple):
    """The tokens and hashed terms of a batch of texts."""

    codes: NDArray[np.uint32]  # its tokens, each after a space
    slots: NDArray[np.uint32]
    ends: NDArray[np.int32]  # 0, and where each text's slots end
    spans: NDArray[np.int32]  # where each term starts and stops in `codes`, if that was asked for

    @property
    def spelt(self) -> str:
        return self.codes.tobytes().decode("utf-32-le")

    @property
    def tokens(self) -> list[list[str]]:
        return [text.split() for text in self.spelt.split(END)[:-1]]

    @property
    def texts(self) -> NDArray[np.intp]:
        """For each slot, the index of its text."""
        return np.repeat(np.arange(len(self.ends) - 1), np.diff(self.ends))


def find_terms(texts: Sequence[str], every_piece: bool, spans: bool = False) -> Iterator[Terms]:
    """A batch at a time. A term that a text repeats comes once, unless `spans` are wanted."""
    from halfspace.features.text.kernels import hash_terms, split

    for batch in _batches(texts):
        whole = END.join([text[:MOST_CHARACTERS].replace(END, " ") for text in batch]) + END
        whole = unicodedata.normalize("NFKC", whole).casefold().replace("’", "'")
        given = np.frombuffer(whole.encode("utf-32-le", "replace"), np.uint32)
        codes = np.empty(2 * len(given) + 1, np.uint32)
        codes = codes[: split(given, _kinds(), codes)]
        room = _TERMS_PER_CODE * len(codes)
        slots, ends = np.empty(room, np.uint32), np.zeros(len(batch) + 1, np.int32)
        places = np.empty((room, 2), np.int32) if spans else _NO_SPANS
        hash_terms(codes, every_piece, slots, places, ends, np.empty(8 * room, np.uint32))
        yield Terms(codes, slots[: ends[-1]], ends, places[: ends[-1]])


def is_ideograph(token: str) -> bool:
    return len(token) == 1 and any(start <= ord(token) < stop for start, stop in _IDEOGRAPHS)


def is_word(token: str) -> bool:
    """Whether it is anything but punctuation. Numbers and symbols count."""
    return not unicodedata.category(token[0]).startswith("P")


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for stop, length in enumerate(map(len, texts), 1):
        if (size := size + length + 1) >= _BATCH_CHARACTERS and stop < len(texts):
            yield texts[start:stop]
            start, size = stop, 0
    if texts:
        yield texts[start:]


@cache
def _kinds() -> NDArray[np.uint8]:
    """The kind of each character of Unicode's basic plane. Any other is a token by itself."""
    by_category = dict.fromkeys("LMN", LETTER) | dict.fromkeys("ZC", BREAK)
    categories = map(unicodedata.category, map(chr, range(1 << 16)))
    kinds = np.array([by_category.get(each[0], ALONE) for each in categories], np.uint8)
    for start, stop in _IDEOGRAPHS:
        kinds[start:stop] = ALONE
    kinds[ord(END)] = ALONE
    # The soft hyphen, joiners, marks of direction and variation selectors.
    kinds[[0xAD, *range(0x200C, 0x2010), 0x2060, *range(0xFE00, 0xFE10), 0xFEFF]] = SILENT
    return kinds

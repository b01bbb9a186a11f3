"""The compiled loops that split texts and hash their terms. Import them only when needed.

Stored models hold these hashes, so nothing here may change what a text hashes to.
"""

import math

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats
from halfspace.features.text.terms import ALONE, BREAK, LETTER, PIECE_BIT, SILENT, SLOT_BITS
from solvers.compiling import formula, kernel

Codes = NDArray[np.uint32]
Places = NDArray[np.int32]

_END, _SPACE, _APOSTROPHE = 0, 32, 39
_BASE, _SPREAD = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_HALF, _UNUSED = np.uint64(32), np.uint64(64 - SLOT_BITS + 1)
_EDGE = np.uint64(1)  # It stands for the word before the first, and after the last.
_WORDS, _PIECES = np.uint32(0), np.uint32(PIECE_BIT)
_FREE = np.uint32(0xFFFFFFFF)


@kernel
def split(codes: Codes, kinds: NDArray[np.uint8], out: Codes) -> int:
    """Copy the code points with one space before each token. Returns how many that makes."""
    out[0], size, before = _SPACE, 1, BREAK
    for place, code in enumerate(codes):
        kind = kinds[code] if code < len(kinds) else ALONE
        if code == _APOSTROPHE and before == LETTER:  # The last code is an _END.
            after = codes[place + 1]
            kind = LETTER if after < len(kinds) and kinds[after] == LETTER else kind
        if kind == SILENT:
            continue
        if out[size - 1] != _SPACE and not kind == before == LETTER:
            out[size] = _SPACE
            size += 1
        if kind != BREAK:
            out[size] = code
            size += 1
        before = kind
    return size


@formula
def _mixed(value: np.uint64) -> np.uint64:
    value *= _SPREAD
    return (value ^ (value >> _HALF)) * _SPREAD


@formula
def _put(
    slots: Codes,
    spans: Places,
    size: int,
    group: np.uint32,
    value: np.uint64,
    start: int,
    stop: int,
) -> int:
    slots[np.uint64(size)] = np.uint32(_mixed(value) >> _UNUSED) | group
    if len(spans):
        spans[size, 0], spans[size, 1] = start, stop
    return size + 1


@formula
def _words(codes: Codes, start: int, stop: int, slots: Codes, spans: Places, size: int) -> int:
    """Each word, with the one before it, and with the one before that."""
    word, last, earlier = np.uint64(0), _EDGE, _EDGE
    at, last_at, earlier_at = start + 1, start, start
    for place in range(start + 1, stop):
        if codes[place] != _SPACE:
            word = word * _BASE + np.uint64(codes[place])
            continue
        size = _put(slots, spans, size, _WORDS, word, at, place)
        size = _put(slots, spans, size, _WORDS, _mixed(last) + word, last_at, place)
        if earlier_at > start:
            apart = _mixed(earlier) * _BASE + word
            size = _put(slots, spans, size, _WORDS, apart, earlier_at, place)
        word, last, earlier = np.uint64(0), word, last
        at, last_at, earlier_at = place + 1, at, last_at
    if last_at > start:
        size = _put(slots, spans, size, _WORDS, _mixed(last) + _EDGE, last_at, stop)
    return size


@formula
def _pieces(
    codes: Codes, start: int, stop: int, every: bool, slots: Codes, spans: Places, size: int
) -> int:
    """Runs of four characters in a word and its spaces. With `every`, of three, and any five."""
    for at in range(start, stop - 2):
        own = codes[at:]
        value = (np.uint64(own[0]) * _BASE + np.uint64(own[1])) * _BASE + np.uint64(own[2])
        if every and own[1] != _SPACE:
            size = _put(slots, spans, size, _PIECES, value, at, at + 3)
        if at + 4 <= stop:
            value = value * _BASE + np.uint64(own[3])
            if own[1] != _SPACE and own[2] != _SPACE:
                size = _put(slots, spans, size, _PIECES, value, at, at + 4)
        if every and at + 5 <= stop:
            size = _put(slots, spans, size, _PIECES, value * _BASE + np.uint64(own[4]), at, at + 5)
    return size


@formula
def _distinct(slots: Codes, start: int, stop: int, seen: Codes) -> int:
    """Close up the slots from `start` without their repeats. Returns where they now stop."""
    room = 16
    while room < 4 * (stop - start):
        room *= 2
    for place in range(room):
        seen[place] = _FREE
    size, mask = start, np.uint64(room - 1)
    for slot in slots[start:stop]:
        at = np.uint64(slot) & mask
        while seen[at] != _FREE and seen[at] != slot:
            at = (at + np.uint64(1)) & mask
        slots[np.uint64(size)] = slot
        size += seen[at] == _FREE
        seen[at] = slot
    return size


@kernel
def hash_terms(
    codes: Codes, every: bool, slots: Codes, spans: Places, ends: Places, seen: Codes
) -> None:
    """The slots of each text's terms, and where each text's end. `codes` are those of `split`.

    If there is room in `spans`, it gets where each term starts and stops, and repeats are kept.
    """
    start = size = text = 0
    for stop in range(len(codes)):
        if codes[stop] == _END:
            first = size
            size = _words(codes, start, stop, slots, spans, size)
            size = _pieces(codes, start, stop, every, slots, spans, size)
            size = size if len(spans) else _distinct(slots, first, size, seen)
            start, text = stop + 1, text + 1
            ends[text] = size


@kernel
def weigh(
    slots: Codes,
    ends: Places,
    known: Codes,
    directory: Places,
    factors: NDArray[np.float32],
    length: float,
    values: Floats,
    places: Places,
) -> None:
    """Make compressed rows of the known slots, whose pointers replace `ends`.

    A text's words, and then its pieces, are scaled to `length`, the unknown ones counted. `known`
    rises, and `directory` says where each range of slots starts in it. Both it and `factors` have
    one more entry, for the unknown.
    """
    shift, unknown = np.uint32(SLOT_BITS - round(math.log2(len(directory)))), len(known) - 1
    start = size = 0
    for text in range(1, len(ends)):
        first, words, pieces = size, 0.0, 0.0
        for slot in slots[start : ends[text]]:
            at = np.uint64(directory[slot >> shift])
            while known[at] < slot:
                at += np.uint64(1)
            is_known = known[at] == slot
            factor = factors[at if is_known else np.uint64(unknown)]
            words += factor * factor if slot < _PIECES else 0.0
            pieces += 0.0 if slot < _PIECES else factor * factor
            values[np.uint64(size)], places[np.uint64(size)] = factor, at
            size += is_known
        words, pieces = length / math.sqrt(words), length / math.sqrt(pieces)
        for place in range(first, size):
            values[place] *= words if known[np.uint64(places[place])] < _PIECES else pieces
        start, ends[text] = ends[text], size

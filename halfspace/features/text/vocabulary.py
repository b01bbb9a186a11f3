"""The terms that training found in one column, and what each counts for.

A term that a text has is worth idf · (0.2 + its divergence)^0.4, however often it occurs. The
divergence is of the classes of the rows that have it from those of all, relative to the usual.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.text.terms import PIECE_BIT, SLOT_BITS, Terms, find_terms

# The L2 norm that a text's words are scaled to, and its pieces too. An l2 of 1 then suits logistic.
_LENGTH = math.sqrt(8)
_PRIOR_ROWS, _FLOOR, _POWER = 4, 0.2, 0.4
_LEAST_FACTOR, _MOST_FACTOR = 1e-3, 1e3


class TokenFeatures(NamedTuple):
    """The features of some texts, shared out among their tokens."""

    tokens: list[list[str]]
    features: Sparse  # [tokens of all the texts, terms]


@dataclass
class Vocabulary:
    slots: bytes  # rising, as little-endian uint32
    factors: bytes  # for each slot and then for an unknown one, as little-endian float16
    every_piece: bool
    # Words and pairs that enough rows have. They only name features, and change no score.
    words: list[Annotated[str, Meta(min_length=1, max_length=100)]] = field(default_factory=list)

    @classmethod
    def learn(cls, texts: Sequence[str], y: Indices, most: int, every_piece: bool) -> Self:
        """Keep the `most` commonest terms, each with its factor."""
        keys, start = [np.empty(0, np.int64)], 0
        for terms in find_terms(texts, every_piece):
            own = y[start : (start := start + len(terms.ends) - 1)]
            keys.append(terms.slots.astype(np.int64) << 32 | np.repeat(own, np.diff(terms.ends)))
        (whole := np.concatenate(keys)).sort()
        firsts = _firsts(whole)
        pairs, counts = whole[firsts], np.diff(firsts, append=len(whole))
        slots, classes = pairs >> 32, pairs & 0xFFFFFFFF
        firsts = _firsts(slots)
        slots, rows = slots[firsts], np.add.reduceat(counts, firsts)
        factors = 1 + np.log((1 + len(texts)) / (1 + rows))
        factors *= (_FLOOR + _divergences(classes, counts, firsts, rows)) ** _POWER
        kept = np.sort(np.argsort(-rows, kind="stable")[:most]) if len(rows) > most else slice(None)
        factors = np.append(factors[kept], 1 + math.log(1 + len(texts)))
        return cls(
            slots[kept].astype("<u4").tobytes(), factors.astype("<f2").tobytes(), every_piece
        )

    @property
    def width(self) -> int:
        return len(self.slots) // 4

    def is_valid(self) -> bool:
        """Check the fields, which may come from an untrusted file."""
        if (len(self.slots), len(self.factors)) != (4 * self.width, 2 * self.width + 2):
            return False
        slots, factors = np.frombuffer(self.slots, "<u4"), np.frombuffer(self.factors, "<f2")
        rise = (slots[1:] > slots[:-1]).all() and (slots[-1:] < 1 << SLOT_BITS).all()
        factors = factors.astype(np.float32)
        return bool(rise and factors.min() >= _LEAST_FACTOR and factors.max() <= _MOST_FACTOR)

    def transform(self, texts: Sequence[str]) -> Sparse:
        """[texts, terms]. A row's entries are in the order of its text."""
        parts = [self._weigh(each.slots, each.ends) for each in find_terms(texts, self.every_piece)]
        if len(parts) == 1:
            return csr_array(parts[0], (len(texts), self.width))
        if not parts:
            return csr_array((0, self.width))
        values, places, ends = zip(*parts, strict=True)
        pointers = np.concatenate([[0], *map(np.diff, ends)]).cumsum()
        pointers = pointers.astype(np.int32) if pointers[-1] < 2**31 else pointers
        entries = np.concatenate(values), np.concatenate(places), pointers
        return csr_array(entries, (len(texts), self.width))

    def known_shares(self, texts: Sequence[str]) -> Floats:
        """Of each text's terms, the share that training found. It is 1 for a text with none."""
        found = [np.empty(0)]
        for terms in find_terms(texts, False):
            unknown = np.append(0, np.cumsum(self._places(terms.slots) < 0))
            found.append(1 - np.diff(unknown[terms.ends]) / np.diff(terms.ends).clip(1))
        return np.concatenate(found)

    def shares(self, texts: Sequence[str]) -> Iterator[TokenFeatures]:
        """A batch at a time. A term goes half to the token that it starts in, half to its last."""
        for terms in find_terms(texts, self.every_piece, spans=True):
            owners, tokens = terms.texts, terms.tokens
            keys, which, repeats = np.unique(
                owners << SLOT_BITS | terms.slots, return_inverse=True, return_counts=True
            )
            slots = (keys % (1 << SLOT_BITS)).astype(np.uint32)
            ends = np.searchsorted(keys >> SLOT_BITS, np.arange(len(tokens) + 1)).astype(np.int32)
            values, places, _ = self._weigh(slots, ends)
            known = self._places(slots) >= 0
            counted = known[which]
            entries = (known.cumsum() - 1)[which[counted]]
            halves = (values / repeats[known] / 2)[entries]
            # Each token follows a space, and so does the end of each text.
            at = np.cumsum(terms.codes == ord(" "))[terms.spans[counted] - np.array([0, 2])]
            at -= 1 + owners[counted, None]
            cells = at.ravel(), np.repeat(places[entries], 2)
            shape = sum(map(len, tokens)), self.width
            yield TokenFeatures(tokens, csr_array((np.repeat(halves, 2), cells), shape))

    def names(self) -> list[str]:
        """`^who` starts a text, `~fund_` is a piece that ends a word, and `#…` is not spelt out."""
        names = [f"#{slot:06x}" for slot in self._arrays[0][:-1].tolist()]
        for terms in find_terms(self.words, self.every_piece, spans=True):
            for place, name in zip(self._places(terms.slots).tolist(), _spelt(terms), strict=True):
                if place >= 0:
                    names[place] = name
        return names

    def _places(self, slots: NDArray[np.uint32]) -> Indices:
        """The index of each slot's feature, or -1 if it is unknown."""
        places = np.searchsorted(known := self._arrays[0], slots)
        return np.where(known[places] == slots, places, -1)

    def _weigh(self, slots: NDArray[np.uint32], ends: NDArray[np.int32]) -> tuple[Any, Any, Any]:
        from halfspace.features.text.kernels import weigh

        values, places = np.empty(len(slots)), np.empty(len(slots), np.int32)
        weigh(slots, ends, *self._arrays, _LENGTH, values, places)
        return values[: ends[-1]], places[: ends[-1]], ends

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.uint32], NDArray[np.int32], NDArray[np.float32]]:
        """As `kernels.weigh` takes them."""
        slots, bits = np.frombuffer(self.slots, "<u4"), min(self.width.bit_length() + 1, SLOT_BITS)
        sizes = np.bincount(slots >> SLOT_BITS - bits, minlength=1 << bits)
        return (
            np.append(slots, np.uint32(1 << SLOT_BITS)),
            (sizes.cumsum() - sizes).astype(np.int32),
            np.frombuffer(self.factors, "<f2").astype(np.float32),
        )


def warm_up() -> None:
    Vocabulary.learn(["a"], np.zeros(1, int), 1, True).transform(["a"])


def _firsts(ordered: Indices) -> Indices:
    """Where each run of equal values starts."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)


def _divergences(classes: Indices, counts: Indices, firsts: Indices, rows: Indices) -> Floats:
    """Each term's Kullback-Leibler divergence, from the classes that have it and their counts."""
    if not len(rows):
        return np.empty(0)
    usual = (np.bincount(classes, counts) / counts.sum())[classes]
    totals = rows + _PRIOR_ROWS
    shares = (counts + _PRIOR_ROWS * usual) / np.repeat(totals, np.diff(firsts, append=len(counts)))
    found = np.add.reduceat(shares * np.log(shares / usual), firsts)
    # The classes that lack the term keep only their share of the prior.
    kept = _PRIOR_ROWS / totals
    found += (1 - np.add.reduceat(usual, firsts)) * kept * np.log(kept)
    return np.asarray(found.clip(0) / (found @ rows / rows.sum()).clip(1e-9)).clip(max=1e4)


def _spelt(terms: Terms) -> Iterator[str]:
    whole = terms.spelt
    for slot, (start, stop) in zip(terms.slots.tolist(), terms.spans.tolist(), strict=True):
        text = whole[start:stop]
        if slot >= PIECE_BIT:
            yield "~" + text.replace(" ", "_")
        else:
            yield "^" * text.startswith(" ") + text.strip() + "$" * text.endswith(" ")

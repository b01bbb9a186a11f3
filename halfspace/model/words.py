"""The words and tags that decided a row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.features.text.terms import is_ideograph
from halfspace.features.used_columns import UsedColumn
from halfspace.model.discriminant import Discriminant
from halfspace.model.report import Word
from solvers.problem import dense

if TYPE_CHECKING:
    from halfspace.model.model import Model

MOST_WORDS = 5  # for a row


def deciding_words(
    model: Model, X: Matrix, texts: Mapping[str, Sequence[str]], chosen: Indices
) -> list[list[Word]]:
    """For each row, the words and tags that count most towards its chosen class."""
    found = [Counter[tuple[str, str]]() for _ in chosen]
    for name, vocabulary, weights in model.vocabularies:
        row = 0
        for tokens, features in vocabulary.shares(texts[name]):
            own = np.repeat(chosen[row : row + len(tokens)], [*map(len, tokens)])
            used = np.unique(features.indices)
            scores = towards(model.discriminant, features[:, used] @ weights[:, used].T)
            parts = iter(scores[np.arange(len(own)), own].tolist())
            for words in tokens:
                for word, part in _joined([*zip(words, parts, strict=False)]):
                    found[row][name, word] += part  # type: ignore[assignment]
                row += 1
    for column, flags, each in tag_contributions(model, X):
        rows, tags = flags.nonzero()
        by_class = towards(model.discriminant, each[rows, :, tags])
        scores = by_class[np.arange(len(rows)), chosen[rows]]
        for row, tag, score in zip(rows.tolist(), tags.tolist(), scores.tolist(), strict=True):
            found[row][column.name, column.levels[tag]] = score
    return [[Word(*key, n) for key, n in own.most_common(MOST_WORDS) if n > 0] for own in found]


def tag_contributions(model: Model, X: Matrix) -> Iterator[tuple[UsedColumn, Floats, Floats]]:
    """Each column of tags, its flags [rows, tags], and their scores [rows, functions, tags]."""
    encoder, weights, basis = model.encoder, model.discriminant.weights, model.discriminant.basis
    columns = [each for each in encoder.worded if each.kind == "tags"]
    by_signal = basis.by_signal(X, weights) if basis and columns else np.empty(0)
    for column in columns:
        places = np.flatnonzero(encoder.plain.owners == encoder.used.index(column.name))
        flags = dense(X[:, places])
        if basis:
            parts = np.zeros((len(flags), len(weights), len(places)))
            _, own, read = np.intersect1d(places, basis.scaled.places, return_indices=True)
            parts[:, :, own] = by_signal[:, :, read]
        else:
            parts = flags[:, None] * weights[:, places]
        yield column, flags, parts


def towards(discriminant: Discriminant, scores: Floats) -> Floats:
    """Parts of scores, as what they add to each class's lead: [parts, classes]."""
    if discriminant.positive is None:
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))
    return np.asarray(scores * ([-1, 1] if discriminant.positive else [1, -1]))


def _joined(parts: list[tuple[str, float]]) -> Iterator[tuple[str, float]]:
    """Neighbouring ideographs that each count for more than the mean are one word."""
    least = max(0.0, sum(part for _, part in parts) / max(1, len(parts)))
    for joins, run in groupby(parts, lambda pair: pair[1] > least and is_ideograph(pair[0])):
        if joins:
            characters, shares = zip(*run, strict=True)
            yield "".join(characters), sum(shares)
        else:
            yield from run

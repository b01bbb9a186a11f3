"""Working out a prediction, a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.features.block import Cells
from halfspace.features.encoder import Encoded
from halfspace.model.model import Model
from halfspace.model.reasons import find_reasons
from halfspace.model.words import deciding_words
from service.http.problems import ApiError
from service.settings import Settings
from store.encoding import Document

# An answer of more values is made in a child process, in blocks of so many.
BLOCK_VALUES = 500_000

_MOST_NOTES = 20
_VALUES_FOR_REASONS, _VALUES_FOR_WORDS = 30, 100  # Finding them takes as long as so many.


@dataclass(slots=True)
class InputRows:
    """Rows to score, in whatever form they came."""

    count: int
    blocks: Iterable[Encoded]
    """Lazy, so that too many rows are refused before any is encoded."""
    at_once: bool = True
    notes: Sequence[str] = ()
    echo: Mapping[str, Iterable[Any]] | None = None
    watch: Callable[[Cells, int, Floats], None] | None = None
    """Is given each block's cells, where its rows start among those, and their scores."""


def row_values(model: Model, options: Document) -> int:
    """What the answer holds for each row."""
    classes = len(model.classes)
    if "top" in options:
        values: int = 2 * min(options["top"], classes)
    else:
        values = classes if options.get("probabilities", True) else 1
    if include := options.get("include"):
        functions = len(model.discriminant.bias)
        values += functions * ("scores" in include and values < classes)
        # Each contribution is named, so it counts as several.
        values += 8 * functions * len(model.encoder.inputs) * ("contributions" in include)
        values += (_VALUES_FOR_REASONS + classes * len(model.encoder.used)) * ("reasons" in include)
        values += _VALUES_FOR_WORDS * _names_words(model, options)
    return values


def _names_words(model: Model, options: Document) -> bool:
    include = options.get("include", ())
    return "words" in include or ("contributions" in include and bool(model.encoder.worded))


def count_values(model: Model, rows: InputRows, options: Document, settings: Settings) -> int:
    """How many must be worked out, unless that is too many."""
    per_row = row_values(model, options) + rows.at_once * model.encoder.row_values
    if basis := model.discriminant.basis:  # Its features are never held, but they take time.
        per_row += rows.at_once * basis.width // 100
    if (values := rows.count * per_row) > settings.max_predict_values:
        raise ApiError(
            413,
            "answer_too_large",
            f"These rows need {values:,} values worked out, over the limit of "
            f"{settings.max_predict_values:,} (HALFSPACE_MAX_PREDICT_VALUES). Send fewer rows, or "
            "ask for less with top or probabilities.",
        )
    return max(values, rows.count * len(model.classes))


def answer_blocks(model: Model, rows: InputRows, options: Document) -> Iterator[Document]:
    """Each block's fields, as arrays. The notes of `rows` are complete once all are taken."""
    step, start = 1 + BLOCK_VALUES // max(row_values(model, options), len(model.classes)), 0
    for X, notes, cells in rows.blocks:
        if notes or rows.notes:
            rows.notes = [*dict.fromkeys([*rows.notes, *notes])][:_MOST_NOTES]
        count = X.shape[0]
        for first in range(0, count or 1, step):
            some = X if count <= step else X[first : first + step]
            scores = model.scores(some, start + first)
            fields = _fields(model, some, scores, options)
            if options.get("include"):
                own = cells if count <= step else cells.take(np.arange(first, first + len(scores)))
                fields |= _explanations(model, some, scores, own, fields["labels"], options)
            if rows.watch and count:
                rows.watch(cells, first, scores)
            yield fields
        start += count


def answer(model: Model, rows: InputRows, options: Document) -> Document:
    """The fields of all the rows."""
    first, *rest = answer_blocks(model, rows, options)
    return {n: np.concatenate([b[n] for b in (first, *rest)]) for n in first} if rest else first


def _fields(model: Model, X: Matrix, scores: Floats, options: Document) -> Document:
    include = options.get("include", ())
    fields: Document = {"labels": model.choose(scores, options.get("threshold"))}
    if "top" in options:
        probabilities = model.discriminant.probabilities(scores)
        fields["top_classes"] = top = _highest(probabilities, options["top"])
        fields["top_probabilities"] = np.take_along_axis(probabilities, top, axis=1)
    elif options.get("probabilities", True):
        fields["probabilities"] = model.discriminant.probabilities(scores)
    if "scores" in include:
        fields["scores"] = scores
    if "distances" in include:
        fields["distances"] = model.published.distances(scores)
    return fields


def _explanations(
    model: Model, X: Matrix, scores: Floats, cells: Cells, chosen: Indices, options: Document
) -> Document:
    include, fields, lists = options["include"], dict[str, Any](), dict[str, list[Any]]()
    if "contributions" in include or "reasons" in include:
        contributions = model.contributions(X)
        if "contributions" in include:
            fields["contributions"] = contributions
        if "reasons" in include:
            lists["reasons"] = find_reasons(model, contributions, scores, cells, chosen)
    if _names_words(model, options):
        texts = {each.name: cells.texts(each) for each in model.encoder.worded}
        lists["words"] = deciding_words(model, X, texts, chosen)
    return fields | {name: np.fromiter(own, object, len(own)) for name, own in lists.items()}


def _highest(values: Floats, count: int) -> Indices:
    """The places of each row's highest values, highest first."""
    if 4 * count >= values.shape[1]:
        return np.argsort(-values, axis=1, kind="stable")[:, :count]
    places = np.sort(np.argpartition(-values, count, axis=1)[:, :count], axis=1)
    return np.take_along_axis(places, _highest(np.take_along_axis(values, places, 1), count), 1)

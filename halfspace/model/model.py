"""A stored model, ready to answer."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfspace.features.encoder import Encoder
from halfspace.model.discriminant import Discriminant, Floats
from halfspace.tables.options import Limits
from halfspace.tables.values.cells import cell_text
from service.http.problems import ApiError
from store.encoding import Document, unpack
from store.repository import Record, Repository

# A stored model passed the limits of its day, and must open whatever they are now.
_NO_LIMITS = Limits(unpacked_bytes=1 << 60, columns=1 << 30, classes=1 << 30)
_OBJECT_OVERHEAD = 10  # Parsed JSON against its text.


@dataclass(frozen=True)
class Model:
    id: str
    classes: list[Any]
    encoder: Encoder
    discriminant: Discriminant
    size: int
    """Roughly, in bytes of memory."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to another process without the caches, which cannot all be pickled."""
        encoder = replace(self.encoder)
        return Model, (self.id, self.classes, encoder, self.discriminant, self.size)

    def scores(self, X: Any, first_row: int = 0) -> Floats:
        scores = self.discriminant.scores(X)
        # Also catches NaN. Scores this large would overflow on their way to probabilities.
        if not np.vdot(scores, scores) < np.inf:
            row = first_row + 1 + int(np.argmax(~(np.abs(scores) < 1e140).all(axis=1)))
            raise ApiError(422, "number_too_large", f"Row {row} has numbers too large to score.")
        return scores

    def choose(self, scores: Floats, threshold: float | None = None) -> NDArray[np.intp]:
        positive = self.discriminant.positive
        if threshold is None:
            return self.discriminant.choose(scores)
        if positive is None:
            detail = f"threshold is for two classes, and this model has {len(self.classes)}."
            raise ApiError(422, "invalid_request", detail)
        flagged = self.discriminant.probabilities(scores)[:, positive] >= threshold
        return np.where(flagged, positive, 1 - positive)

    def labels(self, chosen: NDArray[np.intp]) -> list[Any]:
        labels: list[Any] = self._class_array[chosen].tolist()
        return labels

    def answer_values(self, include: Collection[str]) -> int:
        """What one row adds to an answer. A contribution, being named, counts as several."""
        explained = len(self.discriminant.bias) * len(self.encoder.inputs)
        return len(self.classes) + 8 * explained * ("contributions" in include)

    @cached_property
    def encoded_values(self) -> int:
        """What one row adds to the feature matrix."""
        encoder = self.encoder
        return max(1, len(encoder.columns) ** encoder.degree if encoder.sparse else encoder.width)

    def contributions(self, X: Any) -> Floats:
        return self.discriminant.contributions(X, self.attribution[1])

    @cached_property
    def attribution(self) -> tuple[list[str], Any]:
        names, shares = self.encoder.attribution()
        return list(names), shares

    @cached_property
    def typed_classes(self) -> tuple[str, Any]:
        """The classes as one tensor, and its type as inference protocols name it."""
        kinds = {type(name) for name in self.classes}
        if kinds == {bool}:
            return "BOOL", np.array(self.classes)
        if kinds == {int} and max(map(abs, self.classes)) < 2**63:
            return "INT64", np.array(self.classes, np.int64)
        if float in kinds and kinds <= {int, float}:
            return "FP64", np.array(self.classes, np.float64)
        return "BYTES", np.array([*map(cell_text, self.classes)], dtype=object)

    @cached_property
    def _class_array(self) -> NDArray[np.object_]:
        return np.array(self.classes, dtype=object)

    @cached_property
    def published(self) -> Discriminant:
        """With the weights that users see, and so the units that distances are in."""
        solved = self.discriminant
        weights, bias = self.encoder.to_data_units(solved.weights, solved.bias)
        return replace(solved, weights=weights, bias=bias)

    def weights_document(self) -> Document:
        encoder, discriminant = self.encoder, self.published
        document = {
            "features": list(encoder.feature_names),
            "weights": discriminant.weights,
            "bias": discriminant.bias,
            "temperature": discriminant.temperature,
        }
        return document | ({"scaling": scaling} if (scaling := encoder.scaling()) else {})


def load_classifier(models: Repository, record: Record) -> Model:
    return Model(
        record.id,
        record.document["classes"],
        Encoder.from_json(models.read_json(record, "encoder"), _NO_LIMITS),
        Discriminant.from_arrays(unpack(models.read(record, "discriminant"))),
        _OBJECT_OVERHEAD * record.parts["encoder"] + record.parts["discriminant"],
    )

"""A trained classifier: its encoder, its discriminant and its report."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Matrix, shared_out, side_by_side
from halfspace.errors import HalfspaceError
from halfspace.features.encoder import Encoder
from halfspace.features.text.block import Text
from halfspace.features.text.vocabulary import Vocabulary
from halfspace.limits import Limits
from halfspace.model.batch import read_batch
from halfspace.model.discriminant import Discriminant, flag, inputs_in_use
from halfspace.model.drift import Reference
from halfspace.model.json_export import ExportedModel, read_export
from halfspace.model.report import Report, Standing
from halfspace.model.sample import Sample
from halfspace.records import Label, to_json
from halfspace.schemas import parse
from halfspace.tables.options import ReadOptions
from halfspace.tables.parts import temporary_storage
from halfspace.tables.python_data import opener
from halfspace.tables.source import ReadContext
from halfspace.tables.values.cells import cell_text
from halfspace.tables.values.json_text import parse_json
from solvers.results import History

if TYPE_CHECKING:
    from halfspace.model.effects import Effects
    from halfspace.model.evaluation import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    classes: list[Label]
    encoder: Encoder
    discriminant: Discriminant
    report: Report
    reference: Reference | None = None  # None for a model of format 1
    id: str = ""  # in the store that it was read from
    # Only a model that has just been trained has these.
    history: History | None = None
    sample: Sample | None = None
    leaderboard: list[Standing] | None = None

    def __repr__(self) -> str:
        return f"<Model of {self.encoder.label!r} by {self.report.training.solver}>"

    def predict(self, table: Any, *, threshold: float | None = None, **read: Any) -> NDArray[Any]:
        """The label of each row of a data frame or a file. `read` are the file's options."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise HalfspaceError("invalid_request", "threshold must be from 0 to 1.")
        kind, typed = self.typed_classes
        classes = self._class_array if kind == "BYTES" else typed
        return np.asarray(classes[self.choose(self._score_table(table, read), threshold)])

    def predict_proba(self, table: Any, **read: Any) -> Floats:
        """[rows, classes], in the order of `classes`."""
        return self.discriminant.probabilities(self._score_table(table, read))

    def evaluate(self, table: Any, **read: Any) -> "Evaluation":
        """The figures of validation on a labelled data frame or file, and its drift."""
        from halfspace.model.evaluation import evaluate_file

        context = _read_context(read)
        with opener(table) as source, temporary_storage() as storage:
            return evaluate_file(self, source, context, storage)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON export, which `halfspace.load` and POST /models take."""
        Path(path).write_bytes(to_json(ExportedModel.of(self)) + b"\n")

    def _score_table(self, table: Any, read: dict[str, Any]) -> Floats:
        if getattr(table, "shape", None) and not len(table):
            return np.empty((0, len(self.discriminant.bias)))
        context = _read_context(read)
        with opener(table) as source, temporary_storage() as storage:
            batch = read_batch(source, context, storage, self.encoder, ())
            notes, scores = [*batch.notes], list[Floats]()
            for X, more, _ in batch.chunks():
                scores.append(self.scores(X, sum(map(len, scores))))
                notes += more
        for note in dict.fromkeys(notes):
            warnings.warn(note, stacklevel=3)
        return np.concatenate(scores)

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one on the g(x) > 0 side."""
        index = self.discriminant.positive
        return None if index is None else self.classes[index]

    @property
    def weight(self) -> str | None:
        """The column that weighed its training rows."""
        return self.reference.weight if self.reference else None

    @cached_property
    def inputs_in_use(self) -> set[str]:
        return inputs_in_use(self.encoder, self.discriminant)

    @property
    def has_odds_ratios(self) -> bool:
        """Whether it is a linear logistic model of two classes."""
        is_linear = not (self.discriminant.basis or self.encoder.derived)
        return is_linear and len(self.classes) == 2 and self.report.training.solver == "logistic"

    def effects(self) -> "Effects":
        """What each input does to the score."""
        from halfspace.model.effects import find_effects

        return find_effects(self)

    def with_notes(self, notes: Sequence[str]) -> Model:
        return self.with_report(notes=[*dict.fromkeys(notes)])

    def with_report(self, **fields: Any) -> Model:
        return replace(self, report=msgspec.structs.replace(self.report, **fields))

    def scores(self, X: Matrix, first_row: int = 0) -> Floats:
        scores = self.discriminant.scores(X)
        # Also catches NaN. Scores this large would overflow on their way to probabilities.
        if not np.vdot(scores, scores) < np.inf:
            row = first_row + 1 + int(np.argmax(~(np.abs(scores) < 1e140).all(axis=1)))
            raise HalfspaceError("number_too_large", f"Row {row} has numbers too large to score.")
        return scores

    def choose(self, scores: Floats, threshold: float | None = None) -> NDArray[np.intp]:
        """By a given threshold, else by the model's decision, else the likeliest class."""
        positive, decision = self.discriminant.positive, self.report.decision
        threshold = decision.threshold if threshold is None and decision else threshold
        if threshold is None:
            return self.discriminant.choose(scores)
        if positive is None:
            detail = f"threshold is for two classes, and this model has {len(self.classes)}."
            raise HalfspaceError("invalid_request", detail)
        return flag(self.discriminant.probabilities(scores), positive, threshold)

    def labels(self, chosen: NDArray[np.intp]) -> list[Label]:
        labels: list[Label] = self._class_array[chosen].tolist()
        return labels

    def contributions(self, X: Matrix) -> Floats:
        """[rows, functions, used inputs]."""
        weights, basis = self.discriminant.weights, self.discriminant.basis
        if not basis:
            return shared_out(X, weights, self.encoder.attribution)
        return basis.contributions(X, weights) + self.encoder.shared_out_wide(X, weights)

    def features(self, base: Matrix) -> Matrix:
        """What the weights multiply, from plain and wide features."""
        if not (basis := self.discriminant.basis):
            return self.encoder.expand(base)
        learnt, start = basis.transform(base), self.encoder.plain.width
        return side_by_side([learnt, base[:, start:]]) if self.encoder.wide.width else learnt

    @cached_property
    def vocabularies(self) -> list[tuple[str, Vocabulary, Floats]]:
        """Each text column's name, terms and weights."""
        encoder, basis, found = self.encoder, self.discriminant.basis, []
        start = basis.width if basis else encoder.plain.width
        for block in encoder.wide.blocks:
            for name, each in block.vocabularies.items() if isinstance(block, Text) else ():
                found.append((name, each, self.discriminant.weights[:, start : start + each.width]))
                start += each.width
        return found

    @cached_property
    def typed_classes(self) -> tuple[str, Any]:
        """The classes as one tensor, and its type as inference protocols name it."""
        kinds = {type(name) for name in self.classes}
        if kinds == {bool}:
            return "BOOL", np.array(self.classes)
        if kinds == {int} and max(abs(int(name)) for name in self.classes) < 2**63:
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


def _read_context(options: dict[str, Any]) -> ReadContext:
    return ReadContext(parse(ReadOptions, options), Limits.from_environment())


def load(path: str | os.PathLike[str]) -> Model:
    """Read a JSON export."""
    limits = Limits.from_environment()
    return Model(*read_export(parse_json(Path(path).read_bytes(), limits.json_depth), limits))

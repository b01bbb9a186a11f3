"""What will be trained on, worked out and checked from the table's profile alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from halfspace.errors import HalfspaceError, in_validation_dataset, listing, quote, suggestion
from halfspace.features.learnt.basis import learnt_types
from halfspace.features.learnt.scaled import MOST_LEVELS, MOST_NUMBERS
from halfspace.features.selection import FeaturesSpec, Selection, select
from halfspace.features.size import Size, matrix_size
from halfspace.limits import Limits
from halfspace.records import Label
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.table import find_columns
from halfspace.tables.values.cells import is_plain_number
from halfspace.tables.values.spelling import Spellings
from halfspace.training.classes import (
    check_label,
    class_index,
    find_classes,
    label_advice,
    unknown_labels,
)
from halfspace.training.labels import label_notes, match_labels, spelt_apart
from halfspace.training.spec import TrainingSpec
from halfspace.training.weights import check_weights
from solvers.shape import Shape

# Finds a column by a name that may be loosely spelt. The second argument is the field that gave it.
_Find = Callable[[str, str], ColumnProfile]


@dataclass(frozen=True)
class Plan(Selection):
    classes: tuple[Label, ...]
    positive: int | None
    class_counts: tuple[int, ...]
    every_class: bool  # False where `classes` picked some of the label's values
    exact_labels: bool  # whether labels that differ in case are different classes
    group: str | None  # the columns that the spec's validation names
    time: str | None
    weight: str | None
    notes: tuple[str, ...]

    def class_index(self, value: object) -> int:
        return class_index(value, self.classes)

    def size(self, degree: int) -> Size:
        features = msgspec.structs.replace(self.features, degree=degree)
        return matrix_size(replace(self, features=features))

    def shape(self, degree: int, weighted: bool = False) -> Shape:
        features, nonzeros, exact, terms, in_terms = self.size(degree)
        if self.basis:
            kinds = (learnt_types()[name] for name in ("scaled", *self.basis))
            learnt = sum(kind.size(self.rows, self.signals, len(self.classes)) for kind in kinds)
            nonzeros = self.rows * learnt + in_terms if terms else None
            features, exact = learnt + terms, False
        sizes = self.rows, features, len(self.classes), nonzeros
        return Shape(*sizes, weighted, exact, signed=bool(self.monotone))

    @property
    def rough_row_bytes(self) -> int:
        """Bytes per row of a learnt basis's float32 matrix, with the copies a sparse one needs."""
        shape = self.shape(1)
        return 24 * shape.nonzeros // self.rows if shape.nonzeros else 4 * shape.features

    @property
    def has_text(self) -> bool:
        return bool(self.names("text"))

    @property
    def signals(self) -> int:
        """About how many plain features a learnt basis would read."""
        flags = sum(self.tags.values()) + min(sum(self.levels), MOST_LEVELS)
        return len(self.names("number", "date")) + flags

    @property
    def may_learn(self) -> bool:
        return self.features.basis != "linear" and not self.obstacle_to_basis()

    def obstacle_to_basis(self) -> str | None:
        if self.degree > 1:
            return "It goes with degree 1 only. Leave out features.degree or features.basis."
        numbers = self.sparse_width or len(self.names("number", "date"))
        if numbers > MOST_NUMBERS or self.sparse_width:
            return f"It takes up to {MOST_NUMBERS} numeric columns, and there are {numbers:,}."
        return None

    def with_basis(self, basis: tuple[str, ...]) -> Self:
        return replace(
            self, features=msgspec.structs.replace(self.features, basis=basis or "linear")
        )

    def with_counts(self, class_counts: Sequence[int]) -> Self:
        """The plan for a sample that has so many rows of each class."""
        rows, by_row = sum(class_counts), self.profile.nonzeros_by_row
        by_row = tuple((length, -(-count * rows // self.profile.rows)) for length, count in by_row)
        profile = msgspec.structs.replace(self.profile, nonzeros_by_row=by_row)
        return replace(self, profile=profile, rows=rows, class_counts=(*class_counts,))


def make_plan(profile: Profile, spec: TrainingSpec, limits: Limits) -> Plan:
    features, classes = spec.features, spec.classes
    if features.basis is None:
        searches = spec.solver == "auto" and features.degree is None and spec.validation
        features = msgspec.structs.replace(features, basis="auto" if searches else "linear")
    names = [column.name for column in profile.columns]
    spellings = Spellings(names)

    def find(name: str, field: str) -> ColumnProfile:
        place = spellings.find(name)
        if place is None:
            detail = f"{field} names {quote(name)}, which is no column. {suggestion(name, names)}"
            raise HalfspaceError("unknown_column", detail)
        return profile.columns[place]

    target = _label_column(profile, spec, find)
    features = _with_exact_names(features, find)
    if target.name not in features.categorical and classes is None:
        check_label(target, profile)
    exact = target.exact or target.name in features.categorical or spelt_apart(classes or ())
    counts = find_classes(target, classes, profile, limits, exact)
    method, group, time = spec.method, None, None
    if method and isinstance(method.group, str):
        group = find(method.group, "validation.group")
    if method and isinstance(method.time, str):
        time = find(method.time, "validation.time")
    _check_split_columns(target, group, time)
    roles = {column.name: role for role, column in (("group", group), ("time", time)) if column}
    weight = None if spec.weight is None else find(spec.weight, "weight")
    if weight:
        text = () if isinstance(features.text, bool) else features.text
        taken = {target.name, *roles, *features.keep, *features.categorical, *text}
        if weight.name in taken or profile.nonzeros is not None:
            detail = f"weight: The column {quote(weight.name)} has another use in this job."
            raise HalfspaceError("conflicting_features", detail)
        check_weights(weight, target)
        features = msgspec.structs.replace(features, drop=(*features.drop, weight.name))
    selection = select(profile, target.name, sum(counts.values()), features, roles)
    plan = Plan(
        **vars(selection),
        classes=tuple(counts),
        positive=_positive(spec, tuple(counts)),
        class_counts=tuple(counts.values()),
        every_class=classes is None,
        exact_labels=exact,
        group=group.name if group else None,
        time=time.name if time else None,
        weight=weight.name if weight else None,
        notes=_notes(selection, target, counts, exact),
    )
    if plan.degree > 1 and plan.sparse_width:
        raise HalfspaceError(
            "bad_degree",
            f"The products of {plan.sparse_width:,} sparse features are too many to train on. "
            "Set features.degree to 1.",
        )
    if len(plan.names("text")) == len(plan.used):  # A basis would have nothing to build on.
        plan = plan.with_basis(())
    _check_monotone(plan)
    wants_basis = plan.basis or (plan.features.basis == "auto" and plan.degree > 1)
    if wants_basis and (obstacle := plan.obstacle_to_basis()):
        raise HalfspaceError("bad_basis", f"features.basis: {obstacle}")
    cause = f"At features.degree {plan.degree} these columns make"
    limits.check_features(plan.size(plan.degree).features, cause)
    return plan


def _label_column(profile: Profile, spec: TrainingSpec, find: _Find) -> ColumnProfile:
    label = profile.label if spec.label is None else spec.label
    if label is None:
        detail = f"Name the column to predict in label. {label_advice(profile)}"
        raise HalfspaceError("label_required", detail)
    target = find(label, "label")
    if profile.nonzeros is not None and target.name != profile.label:
        detail = f"A LIBSVM file's label is its first field, {quote(profile.label)}."
        raise HalfspaceError("label_is_measurement", f"{detail} Leave label out.")
    if target.absent_from:
        detail = f"The label {quote(target.name)} is not in {listing(target.absent_from, 3)}."
        raise HalfspaceError("missing_column", detail)
    return target


def _with_exact_names(features: FeaturesSpec, find: _Find) -> FeaturesSpec:
    """With each column that it lists spelt as the table spells it."""
    listed = {
        field: tuple(find(name, f"features.{field}").name for name in given)
        for field in ("drop", "keep", "categorical", "text")
        if (given := getattr(features, field))
    }
    signs = {find(n, "features.monotone").name: s for n, s in (features.monotone or {}).items()}
    return msgspec.structs.replace(features, **listed, monotone=signs or None)


def _notes(
    selection: Selection, target: ColumnProfile, counts: dict[Label, int], exact: bool
) -> tuple[str, ...]:
    profile = selection.profile
    other = profile.rows - target.missing - selection.rows
    notes = label_notes(target.name, target.counts or {}, counts, target.missing, other, exact)
    in_use = {each.name for each in selection.used if each.type not in ("text", "tags")}
    notes += [column.note for column in profile.columns if column.note and column.name in in_use]
    notes += profile.absence_notes({*selection.used_names}, None)
    if lone := [value for value, count in counts.items() if count == 1 and profile.rows > 20]:
        notes.append(f"Only one row has the label {listing(lone)}. Check that it is no slip.")
    return tuple(notes)


def _check_monotone(plan: Plan) -> None:
    def refusal(fault: str) -> HalfspaceError:
        return HalfspaceError("bad_monotone", f"features.monotone {fault}.")

    if plan.monotone and len(plan.classes) > 2:
        raise refusal(
            f"is for two classes, and there are {len(plan.classes):,}. Pick two in classes"
        )
    if plan.monotone and plan.degree > 1:
        raise refusal('cannot hold for products. Use "basis": ["curves"] in place of a degree')
    numeric, kinds = {*plan.names("number", "date")}, {each.name: each.type for each in plan.used}
    unused = (
        "is not used: it is dropped or constant, or splits the rows and is not in features.keep"
    )
    for name in plan.monotone.keys() - numeric:
        what = f"is read as {kinds[name]}, which has no order" if name in kinds else unused
        raise refusal(f"needs numbers or dates that the model uses, and {quote(name)} {what}")


def _check_split_columns(
    label: ColumnProfile, group: ColumnProfile | None, time: ColumnProfile | None
) -> None:
    if label in (group, time):
        raise HalfspaceError("invalid_validation", "validation cannot split by the label itself.")
    if time and time.problem:
        raise HalfspaceError(*time.problem)
    if time and time.type not in ("number", "date"):
        detail = f"validation.time needs dates or numbers, and {quote(time.name)} has neither."
        raise HalfspaceError("invalid_validation", detail)
    for role, column in (("group", group), ("time", time)):
        if column and (column.type == "sparse" or column.ignore in ("constant", "empty")):
            detail = f"validation.{role} needs a column with two values or more."
            raise HalfspaceError("invalid_validation", detail)


def _positive(spec: TrainingSpec, classes: tuple[Label, ...]) -> int | None:
    if len(classes) == 2:
        given = spec.positive, spec.decision and spec.decision.label
        named = {class_index(value, classes) for value in given if value is not None}
        if len(named) > 1:
            detail = "decision.class is the positive class, so leave positive out."
            raise HalfspaceError("invalid_request", detail)
        return named.pop() if named else 1
    if spec.positive is not None or spec.decision:
        field = "decision" if spec.decision else "positive"
        raise HalfspaceError(
            f"{field}_needs_two_classes",
            f"{field} applies to two classes, and there are {len(classes):,}. Leave it out, or "
            "pick two in classes.",
        )
    return None


def check_compatible(plan: Plan, profile: Profile) -> None:
    """Refuse a validation dataset on which the planned model could not be scored."""
    try:
        _check_columns(plan, profile)
    except HalfspaceError as error:
        raise HalfspaceError(error.code, in_validation_dataset(error.detail)) from None


def _check_columns(plan: Plan, profile: Profile) -> None:
    # LIBSVM leaves out zeros, so none of its indexes is ever missing.
    indexed = plan.indexed or profile.nonzeros is not None
    used = [each for each in plan.used if not (indexed and (each.width or each.name.isdecimal()))]
    if plan.indexed and profile.nonzeros is None:
        used = list(plan.used)
    names = [column.name for column in profile.columns]
    places = find_columns([plan.label, *(each.name for each in used)], names)
    target, *columns = (profile.columns[place] for place in places)
    for wanted, column in zip(used, columns, strict=True):
        if wanted.type in ("category", "text", "tags") or column.missing == profile.rows:
            continue
        if column.problem:
            raise HalfspaceError(*column.problem)
        are_numbers = column.counts and all(map(is_plain_number, column.counts))
        if column.type != wanted.type and not (are_numbers and wanted.type == "number"):
            detail = f"Column {quote(column.name)} is of type {column.type}"
            raise HalfspaceError("wrong_type", f"{detail}, where the model needs a {wanted.type}.")
    if target.counts is None:
        detail = f"Column {quote(target.name)} has too many distinct values to be the label."
        raise HalfspaceError("unknown_class", detail)
    matches = match_labels(target.counts, plan.classes, plan.exact_labels)
    unknown = {text: n for text, n in target.counts.items() if text not in matches}
    if not matches or (unknown and plan.every_class):
        remedy = "list the classes to use in classes"
        raise unknown_labels(target.name, unknown, plan.classes, remedy)

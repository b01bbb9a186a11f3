"""What a job will train on, worked out and checked from the profile alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from halfspace.errors import HalfspaceError, counted, listing, quote, suggestion
from halfspace.features.products import MAX_DEGREE, count_terms
from halfspace.tables.options import Limits
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.table import find_columns
from halfspace.tables.values.cells import is_plain_number
from halfspace.tables.values.spelling import Spellings
from halfspace.training.classes import check_label, class_index, find_classes, likely_labels
from halfspace.training.labels import Label, label_notes, match_labels

# A matrix is sparse from this width on, if no more than this share of it is filled.
_SPARSE_WIDTH = 256
_SPARSE_SHARE = 0.1


@dataclass(frozen=True)
class Features:
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    degree: int = 1
    standardize: bool = True

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        """A degree that is still to be chosen starts at 1."""
        return cls(**{name: value for name, value in spec.items() if value is not None})


@dataclass(frozen=True)
class Input:
    name: str
    type: str  # number, category, date or sparse
    width: int | None = None  # of a sparse block


@dataclass(frozen=True)
class Ignored:
    name: str
    reason: str  # constant, empty, identifier or free text


@dataclass(frozen=True)
class Size:
    features: int
    nonzeros: int | None  # None where the matrix is dense
    exact: bool  # False where the training rows may lack some of the levels counted


@dataclass(frozen=True)
class Plan:
    label: str
    classes: tuple[Label, ...]
    positive: int | None
    class_counts: tuple[int, ...]
    inputs: tuple[Input, ...]
    ignored: tuple[Ignored, ...]
    features: Features
    notes: tuple[str, ...]
    used: tuple[Input, ...]  # the inputs that are not ignored
    levels: tuple[int, ...]  # at most how many each used category has
    every_class: bool  # False where `classes` picked some of the label's values
    profile: Profile

    @property
    def rows(self) -> int:
        return sum(self.class_counts)

    def class_index(self, value: object) -> int:
        return class_index(value, self.classes)

    def size(self, degree: int) -> Size:
        """An upper bound on the matrix at this degree."""
        numbers = sum(each.width or 1 for each in self.used) - len(self.levels)
        features = count_terms(numbers, self.levels, degree)
        by_row = self.profile.nonzeros_by_row or ((numbers, self.rows),)
        ones = [1] * len(self.levels)
        nonzeros = sum(rows * count_terms(min(n, numbers), ones, degree) for n, rows in by_row)
        cells = features * sum(rows for _, rows in by_row)
        is_sparse = features >= _SPARSE_WIDTH and nonzeros <= _SPARSE_SHARE * cells
        # Numbers that are too many to count are given one level for each row.
        exact = not self.levels or self.rows == self.profile.rows > max(self.levels)
        return Size(features, nonzeros if is_sparse or self.used[0].width else None, exact)

    def with_degree(self, degree: int) -> Self:
        if not 1 <= degree <= MAX_DEGREE:
            raise HalfspaceError("bad_degree", f"features.degree must be from 1 to {MAX_DEGREE}.")
        if degree > 1 and self.used[0].width:
            raise HalfspaceError(
                "bad_degree",
                f"The products of {self.used[0].width:,} sparse features are too many to train "
                "on. Set features.degree to 1.",
            )
        return replace(self, features=replace(self.features, degree=degree))


def make_plan(
    profile: Profile,
    label: str | None,
    features: Features,
    classes: Sequence[object] | None,
    positive: object,
    limits: Limits,
) -> Plan:
    names = [column.name for column in profile.columns]
    spellings = Spellings(names)

    def place_of(name: str, field: str) -> int:
        place = spellings.find(name)
        if place is None:
            detail = f"{field} names {quote(name)}, which is no column. {suggestion(name, names)}"
            raise HalfspaceError("unknown_column", detail)
        return place

    label = profile.label if label is None else label
    if label is None:
        detail = f"Name the column to predict in label. {likely_labels(profile)}"
        raise HalfspaceError("label_required", detail)
    target = profile.columns[place_of(label, "label")]
    if profile.nonzeros is not None and target.name != profile.label:
        detail = f"A LIBSVM file's label is its first field, {quote(profile.label)}."
        raise HalfspaceError("label_is_measurement", f"{detail} Leave label out.")
    drop, keep, categorical = (
        tuple(names[place_of(name, f"features.{field}")] for name in getattr(features, field))
        for field in ("drop", "keep", "categorical")
    )
    features = replace(features, drop=drop, keep=keep, categorical=categorical)
    if target.name not in categorical and classes is None:
        check_label(target, profile)
    counts = find_classes(target, classes, profile, limits)
    inputs, ignored, used, levels = _choose_inputs(profile, target, features)
    other = profile.rows - target.missing - sum(counts.values())
    notes = label_notes(target.name, target.counts or {}, target.missing, other)
    in_use = {each.name for each in used}
    notes += [column.note for column in profile.columns if column.note and column.name in in_use]
    if lone := [value for value, count in counts.items() if count == 1 and profile.rows > 20]:
        notes.append(f"Only one row has the label {listing(lone)}. Check that it is no slip.")
    plan = Plan(
        label=target.name,
        classes=tuple(counts),
        positive=_positive(positive, tuple(counts)),
        class_counts=tuple(counts.values()),
        inputs=inputs,
        ignored=ignored,
        features=features,
        notes=tuple(notes),
        used=used,
        levels=levels,
        every_class=classes is None,
        profile=profile,
    ).with_degree(features.degree)
    cause = f"At features.degree {features.degree} these columns make"
    limits.check_features(plan.size(features.degree).features, cause)
    return plan


def _positive(value: object, classes: tuple[Label, ...]) -> int | None:
    if len(classes) == 2:
        return 1 if value is None else class_index(value, classes)
    if value is not None:
        raise HalfspaceError(
            "positive_needs_two_classes",
            f"positive applies to two classes, and there are {len(classes):,}. Leave it out, or "
            "pick two in classes.",
        )
    return None


def _choose_inputs(
    profile: Profile, target: ColumnProfile, features: Features
) -> tuple[tuple[Input, ...], tuple[Ignored, ...], tuple[Input, ...], tuple[int, ...]]:
    drop, keep, categorical = set(features.drop), set(features.keep), set(features.categorical)
    if both := sorted(drop & (keep | categorical)):
        detail = f"features.drop lists {listing(both)}, and so does features.keep or categorical."
        raise HalfspaceError("conflicting_features", f"{detail} List each column once.")
    inputs, ignored, used, levels = [], [], [], []
    for column in profile.columns:
        if column is target or column.name in drop:
            continue
        as_category = column.name in categorical and column.type != "sparse"
        inputs.append(Input(column.name, "category" if as_category else column.type, column.width))
        asked_for = column.name in keep or (as_category and column.ignore != "empty")
        if column.ignore and not asked_for:
            ignored.append(Ignored(column.name, column.ignore))
            continue
        if column.problem and not as_category:
            raise HalfspaceError(*column.problem)
        used.append(inputs[-1])
        if inputs[-1].type == "category":
            levels.append(profile.rows if column.distinct is None else column.distinct)
    if not used:
        reasons = ", ".join(f"{quote(each.name)} ({each.reason})" for each in ignored[:8])
        raise HalfspaceError(
            "no_usable_columns",
            f"No column is left to train on. Ignored: {reasons}. List one in features.keep."
            if ignored
            else "No column is left to train on besides the label. Check features.drop, and that "
            "the dataset's columns were split as you meant (?delimiter=).",
        )
    return tuple(inputs), tuple(ignored), tuple(used), tuple(levels)


def check_compatible(plan: Plan, profile: Profile) -> None:
    """Refuse a validation dataset on which the planned model could not be scored."""
    try:
        _check_columns(plan, profile)
    except HalfspaceError as error:
        raise HalfspaceError(error.code, f"In the validation dataset: {error.detail}") from None


def _check_columns(plan: Plan, profile: Profile) -> None:
    # LIBSVM leaves out zeros, so none of its indexes is ever missing.
    indexed = plan.profile.nonzeros is not None or profile.nonzeros is not None
    used = [each for each in plan.used if not (indexed and (each.width or each.name.isdecimal()))]
    if plan.profile.nonzeros is not None and profile.nonzeros is None:
        used = list(plan.used)
    names = [column.name for column in profile.columns]
    places = find_columns([plan.label, *(each.name for each in used)], names)
    target, *columns = (profile.columns[place] for place in places)
    for wanted, column in zip(used, columns, strict=True):
        if wanted.type == "category" or column.missing == profile.rows:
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
    matches = match_labels(target.counts, plan.classes)
    unknown = [text for text in target.counts if text not in matches]
    if not matches or (unknown and plan.every_class):
        rows = counted(sum(target.counts[text] for text in unknown), "row")
        found = f"has {listing(unknown)} in {rows}" if unknown else "is empty"
        raise HalfspaceError(
            "unknown_class",
            f"The label {quote(target.name)} {found}, and the model's classes are "
            f"{listing(plan.classes)}. Spell them alike, or list the classes to use in classes.",
        )

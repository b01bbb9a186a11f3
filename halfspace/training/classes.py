"""The label column and its classes, from a profile alone."""

import re
from collections.abc import Mapping, Sequence

from halfspace.errors import HalfspaceError, counted, listing, quote, suggestion
from halfspace.limits import Limits
from halfspace.records import Label
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.values.cells import cell_text, json_number
from halfspace.training.labels import find_class, label_counts

_MANY_CLASSES = 20
_LIKELY_NAME = re.compile(r"^y$|label|class|target|outcome|species|result|churn", re.IGNORECASE)


def likely_labels(profile: Profile) -> list[ColumnProfile]:
    """The columns that could be the label, likeliest first."""
    last = len(profile.columns) - 1
    ranked = sorted(
        (not _LIKELY_NAME.search(column.name), place not in (0, last), len(column.counts), -place)
        for place, column in enumerate(profile.columns)
        if column.counts and len(column.counts) > 1
    )
    return [profile.columns[-rank[-1]] for rank in ranked]


def label_advice(profile: Profile) -> str:
    if names := [column.name for column in likely_labels(profile)]:
        return f"Likely columns: {listing(names, 5)}."
    return f"No column looks like one; there are {listing([c.name for c in profile.columns])}."


def class_index(value: object, classes: Sequence[Label]) -> int:
    index = find_class(value, classes)
    if index is None:
        hint = suggestion(cell_text(value), map(cell_text, classes))
        raise HalfspaceError("unknown_class", f"{quote(value)} is not one of the classes. {hint}")
    return index


def unknown_labels(
    label: str, unknown: Mapping[str, int], classes: Sequence[Label], remedy: str
) -> HalfspaceError:
    """`unknown` counts the rows of each value that is no class. With none, the column is empty."""
    rows = counted(sum(unknown.values()), "row")
    found = f"has {listing([*unknown])} in {rows}" if unknown else "is empty"
    return HalfspaceError(
        "unknown_class",
        f"The label {quote(label)} {found}, and the model's classes are {listing(classes)}. "
        f"Spell them alike, or {remedy}.",
    )


def check_label(column: ColumnProfile, profile: Profile) -> None:
    """Refuse a label that is likelier a slip than meant. The job can insist on it."""
    if column.problem and column.counts is not None:
        raise HalfspaceError(*column.problem)
    if column.type != "number" or column.written != "number" or not column.counts:
        return
    values, rarest = sorted(map(float, column.counts)), min(column.counts.values())
    # Many classes are either numbered from 0 or 1, or each well attested; ages and weights are not.
    are_numbered = values[0] in (0, 1) and values[-1] <= len(values)
    all_differ = len(values) == profile.rows - column.missing > 4
    if all_differ or (len(values) > _MANY_CLASSES and rarest < 5 and not are_numbered):
        raise HalfspaceError(
            "label_is_measurement",
            f"The label {quote(column.name)} looks like a measurement: it has {len(values):,} "
            f"values from {values[0]:g} to {values[-1]:g}. If each is a class, list the column in "
            f"features.categorical. {label_advice(profile)}",
        )


def find_classes(
    column: ColumnProfile,
    wanted: Sequence[object] | None,
    profile: Profile,
    limits: Limits,
    exact: bool,
) -> dict[Label, int]:
    """The classes to train on, sorted, and the number of rows in each."""
    if column.counts is None:
        raise _not_a_label(column, profile, limits)
    spelt = column.counts if column.exact else label_counts(column.counts, exact)
    counts = {_as_written(text, column): n for text, n in spelt.items()}
    classes = sorted(counts)
    if wanted is not None:
        classes = [classes[n] for n in sorted({class_index(value, classes) for value in wanted})]
    limits.check_classes(len(classes), f"The label {quote(column.name)}")
    if len(classes) < 2:
        found = f"only the class {quote(cell_text(classes[0]))}" if classes else "no values"
        remedy = label_advice(profile) if wanted is None else "List two or more in classes."
        raise HalfspaceError(
            "one_class",
            f"The label {quote(column.name)} has {found} to train on, and a classifier needs two "
            f"classes or more. {remedy}",
        )
    return {value: counts[value] for value in classes}


def _as_written(text: str, column: ColumnProfile) -> Label:
    if column.written == "number":
        return json_number(float(text))
    return text == "true" if column.written == "boolean" else text


def _not_a_label(column: ColumnProfile, profile: Profile, limits: Limits) -> HalfspaceError:
    distinct, subject = column.distinct or 0, f"The label {quote(column.name)}"
    if column.type == "category" or distinct <= _MANY_CLASSES:
        limits.check_classes(distinct, subject)
    if column.type == "category":
        detail = f"{subject} has {distinct:,} values in {profile.rows:,} rows, like an identifier."
        return HalfspaceError("label_is_identifier", f"{detail} {label_advice(profile)}")
    detail = f"{subject} is a measurement, not a set of classes: it has too many distinct values"
    if distinct > limits.classes:
        detail += f" ({distinct:,}, where HALFSPACE_MAX_CLASSES allows {limits.classes:,})"
    return HalfspaceError(
        "label_is_measurement",
        f"{detail}. Cut it into ranges first, or name another column. {label_advice(profile)}",
    )

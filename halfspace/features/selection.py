"""Which of a table's columns become features, decided from its profile alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from halfspace.errors import HalfspaceError, listing, quote
from halfspace.features import BASES
from halfspace.features.roles import is_recurring_code, is_repeating_identifier
from halfspace.records import Record, choices
from halfspace.tables.profile import ColumnProfile, ColumnType, Profile
from solvers.spec import about

Names = tuple[str, ...]
InputType = Literal[ColumnType, "text", "tags"]


class FeaturesSpec(Record, frozen=True):
    drop: Annotated[Names, about("Columns to leave out; they are no inputs of the model.")] = ()
    keep: Annotated[Names, about("Columns to use though they would be ignored.")] = ()
    categorical: Annotated[Names, about("Columns of numbers to treat as categories.")] = ()
    text: Annotated[
        Names | bool,
        about("Columns to read as text, besides those that are seen to be. false: read none so."),
    ] = ()
    monotone: Annotated[
        dict[str, Annotated[int, Meta(ge=-1, le=1)]] | None,
        about("By column, 1 or -1: the positive class's probability never falls, or never rises."),
    ] = None
    degree: Annotated[
        Annotated[int, Meta(ge=1, le=10)] | None,
        about("Use all products up to this degree. By default 1, or `auto` chooses."),
    ] = None
    basis: Annotated[
        Literal["linear", "auto"]
        | Annotated[tuple[Annotated[str, choices(BASES)], ...], Meta(min_length=1, max_length=8)]
        | None,
        about("The features to learn. `auto` for the solver `auto` with no degree, else `linear`."),
    ] = None
    standardize: Annotated[
        bool, about("Centre numbers and divide by their standard deviation.")
    ] = True

    def __post_init__(self) -> None:
        if self.text is True:
            raise ValueError("Give a list of columns for text, or false.")
        if 0 in (self.monotone or {}).values():
            raise ValueError("Give 1 or -1 for each column of monotone.")


class Input(Record, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1)]
    type: InputType
    width: Annotated[int | None, about("Of a sparse block.")] = None


class Ignored(Record, frozen=True, forbid_unknown_fields=True):
    name: str
    reason: str  # constant, empty, identifier, free text, group or time


@dataclass(frozen=True)
class Selection:
    profile: Profile
    label: str
    rows: int  # that will be trained on
    features: FeaturesSpec
    inputs: tuple[Input, ...]
    ignored: tuple[Ignored, ...]
    used: tuple[Input, ...]  # the inputs that are not ignored
    levels: tuple[int, ...]  # at most how many each used category has

    @property
    def degree(self) -> int:
        """A degree that is still to be chosen starts at 1."""
        return 1 if self.features.degree is None else self.features.degree

    @property
    def basis(self) -> tuple[str, ...]:
        """The blocks to learn. A basis that is still to be chosen starts with none."""
        given = self.features.basis
        return tuple(name for name in BASES if name in given) if isinstance(given, tuple) else ()

    @property
    def indexed(self) -> bool:
        """Whether the table is a LIBSVM file's, whose numbers are held by index."""
        return self.profile.nonzeros is not None

    @property
    def sparse_width(self) -> int | None:
        """For a wide LIBSVM file, the width of its one sparse input."""
        return self.used[0].width

    @property
    def used_names(self) -> list[str]:
        return [each.name for each in self.used]

    @property
    def tags(self) -> dict[str, int]:
        """At most how many each used list of tags has."""
        names = {*self.names("tags")}
        return {each.name: each.tags for each in self.profile.columns if each.name in names}

    @property
    def monotone(self) -> Mapping[str, int]:
        return self.features.monotone or {}

    def names(self, *types: str) -> list[str]:
        return [each.name for each in self.used if each.type in types]


def select(
    profile: Profile, label: str, rows: int, features: FeaturesSpec, roles: Mapping[str, str]
) -> Selection:
    """`roles` gives the reason to ignore each column that validation splits by."""
    drop, keep, categorical = set(features.drop), set(features.keep), set(features.categorical)
    text = set(() if isinstance(features.text, bool) else features.text)
    for field, both, others in (
        ("drop", drop & (keep | categorical), "keep or categorical"),
        ("text", text & (drop | categorical), "drop or categorical"),
    ):
        if both:
            names = listing(sorted(both))
            detail = f"features.{field} lists {names}, and so does features.{others}."
            raise HalfspaceError("conflicting_features", f"{detail} List each column once.")
    if text and profile.nonzeros is not None:
        raise HalfspaceError("conflicting_features", "features.text: A LIBSVM file has no text.")
    inputs, ignored, used, levels = [], [], [], []
    decided = {*roles, *keep, *(features.monotone or ())}
    for column in profile.columns:
        if column.name == label or column.name in drop:
            continue
        as_category = column.name in categorical and column.type != "sparse"
        if features.basis != "linear" and column.name not in decided:
            as_category |= is_recurring_code(column, profile.rows)
        repeats = "identifier" if is_repeating_identifier(column, profile.rows) else None
        found_text = column.is_text and features.text is not False and not (as_category or repeats)
        as_text = column.name in text or found_text
        kind = _text_type(column) if as_text else "category" if as_category else column.type
        inputs.append(Input(column.name, kind, column.width))
        named = column.name in text or as_category
        asked_for = column.name in keep or (named and column.ignore != "empty")
        reason = roles.get(column.name) or (None if found_text else column.ignore or repeats)
        if reason and not asked_for:
            ignored.append(Ignored(column.name, reason))
            continue
        if column.problem and not named:
            raise HalfspaceError(*column.problem)
        used.append(inputs[-1])
        if inputs[-1].type == "category":
            levels.append(profile.rows if column.distinct is None else column.distinct)
    if not used:
        reasons = ", ".join(f"{quote(each.name)} ({each.reason})" for each in ignored[:8])
        raise HalfspaceError(
            "no_usable_columns",
            f"No column is left to train on. Ignored: {reasons}. List one in features.text to read "
            "its words, or in features.keep to use it as it is."
            if ignored
            else "No column is left to train on besides the label. Check features.drop, and that "
            "the dataset's columns were split as you meant (?delimiter=).",
        )
    return Selection(profile, label, rows, features, (*inputs,), (*ignored,), (*used,), (*levels,))


def _text_type(column: ColumnProfile) -> InputType:
    return "tags" if column.tags else "text"

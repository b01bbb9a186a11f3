"""Several datasets as one, whose rows follow one another. Columns match by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import structs
from scipy.sparse import csr_array

from halfspace.errors import HalfspaceError, quote
from halfspace.limits import Limits
from halfspace.tables.columns import WORDS, Column, Notation, as_text
from halfspace.tables.dataset import Dataset, Layout, StoredColumn
from halfspace.tables.inference.cleanup import tally_columns
from halfspace.tables.inference.profiling import profile_columns
from halfspace.tables.parts import Part
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.reading import with_indexes
from halfspace.tables.values.spelling import match_all

_MICROSECONDS_IN_A_DAY = 86_400e6
_CODES = {"number", "code"}  # One file may have postcodes with a leading zero, and another none.


class _Member(NamedTuple):
    """A column as one of the datasets has it."""

    dataset: str
    stored: StoredColumn
    profile: ColumnProfile


def union(datasets: Mapping[str, Dataset], limits: Limits, exact: bool) -> Dataset:
    """From datasets by their names, which messages use.

    Its profile is what theirs suggest or, if `exact`, what a pass over the rows shows. A column
    whose types or units clash gets a `problem`, so that only a job which needs it is refused.
    """
    first, *others = datasets.values()
    if not others:
        return first
    if len({each.profile.nonzeros is None for each in datasets.values()}) > 1:
        raise HalfspaceError("datasets_differ", "LIBSVM files can be joined only to one another.")
    rows = {name: each.rows for name, each in datasets.items()}
    groups = {name: _with_date_order(members) for name, members in _matched(datasets).items()}
    limits.check_columns(len(groups))
    columns = [_stored(name, place, own) for place, (name, own) in enumerate(groups.items())]
    profiles = [_profile(name, members, rows) for name, members in groups.items()]
    sources = [
        (n, part) for n, each in datasets.items() for part in range(len(each.layout.part_rows))
    ]
    members = [
        {each.dataset: each.stored for each in own if _is_filled(each)} for own in groups.values()
    ]
    width = max(each.layout.block_width for each in datasets.values())

    def part(number: int, places: Sequence[int]) -> Part:
        name, own_number = sources[number]
        own = {place: members[place][name] for place in places if name in members[place]}
        found = datasets[name].part(own_number, [each.place for each in own.values()])
        cells = {
            place: _converted(found.columns[each.place], each, columns[place])
            for place, each in own.items()
            if each.place in found.columns
        }
        if (block := found.block) is not None:
            block = csr_array((block.data, block.indices, block.indptr), (found.rows, width))
        return Part(found.rows, cells, block)

    part_rows = tuple(count for each in datasets.values() for count in each.layout.part_rows)
    profile = Profile(sum(rows.values()), (*profiles,), {}, label=first.profile.label)
    whole = Dataset(profile, Layout((*columns,), part_rows, width), part)
    if exact:
        found = profile_columns(whole, tally_columns(whole, limits.classes), limits.classes, None)
        profile = structs.replace(
            profile, columns=(*map(_corrected, profiles, found, strict=True),)
        )
    if first.profile.nonzeros is not None:
        lengths = sum(
            (Counter(dict(d.profile.nonzeros_by_row)) for d in datasets.values()), Counter[int]()
        )
        start = min(each.profile.first_index for each in datasets.values())
        profile = with_indexes(profile, range(start, width), lengths, limits)
    return replace(whole, profile=profile)


def _matched(datasets: Mapping[str, Dataset]) -> dict[str, list[_Member]]:
    groups: dict[str, list[_Member]] = {}
    for name, dataset in datasets.items():
        known, pairs = [*groups], zip(dataset.layout.columns, dataset.profile.columns, strict=False)
        places = match_all([each.name for each in dataset.layout.columns], known)
        for place, (stored, profile) in zip(places, pairs, strict=True):
            key = stored.name if place is None else known[place]
            groups.setdefault(key, []).append(_Member(name, stored, profile))
    return groups


def _is_filled(member: _Member) -> bool:
    return member.profile.ignore != "empty"


def _filled(members: list[_Member]) -> list[_Member]:
    """A column with no cells has no type of its own."""
    return [*filter(_is_filled, members)] or members[:1]


def _with_date_order(members: list[_Member]) -> list[_Member]:
    """A short file's dates may not show whether the day comes first, where the others' do."""
    orders = {each.stored.notation.order for each in members if each.profile.type == "date"}
    if len(orders - {None}) != 1:
        return members
    (order,) = orders - {None}

    def settled(member: _Member) -> _Member:
        name, stored, profile = member
        if profile.problem[:1] == ("ambiguous_dates",):
            profile = structs.replace(profile, problem=(), ignore=None, counts=None)
        notation = replace(stored.notation, order=order)
        return _Member(name, structs.replace(stored, notation=notation), profile)

    return [settled(each) if each.profile.type == "date" else each for each in members]


def _stored(name: str, place: int, members: list[_Member]) -> StoredColumn:
    """The latest dataset's notation is the one that new rows will have."""
    own = [each.stored for each in _filled(members)]
    kinds = {each.notation.kind for each in own}
    if len(kinds) > 1:
        return StoredColumn(name, place, False, Notation("code") if kinds <= _CODES else WORDS)
    if kinds == {"word"} and len({each.notation for each in own}) > 1:
        return StoredColumn(name, place, False, WORDS)
    are_alike = len({(each.is_plain, each.notation) for each in own}) == 1
    is_plain = own[-1].is_plain if are_alike else kinds == {"number"}
    return StoredColumn(name, place, is_plain, own[-1].notation)


def _converted(column: Column, own: StoredColumn, whole: StoredColumn) -> Column:
    if whole.is_plain:
        return column if column.is_plain else Column("", column.numbers(own.notation))
    if not isinstance(column.values, pl.Series):
        return Column("", pl.Series(column.texts(slice(None)), dtype=pl.String))
    if whole.notation.kind != "date" or own.notation == whole.notation:
        return Column("", as_text(column.values))
    moments = pl.Series(np.round(column.numbers(own.notation) * _MICROSECONDS_IN_A_DAY))
    return Column("", as_text(moments.cast(pl.Int64, strict=False).cast(pl.Datetime("us"))))


def _profile(name: str, members: list[_Member], rows: Mapping[str, int]) -> ColumnProfile:
    """Where theirs leave it open, it is one that gets a job accepted."""
    own, notation = [each.profile for each in _filled(members)], _stored(name, 0, members).notation
    lacking = [dataset for dataset in rows if all(each.dataset != dataset for each in members)]
    missing = sum(each.profile.missing for each in members) + sum(rows[each] for each in lacking)
    counts = sum((Counter(each.counts) for each in own), Counter[str]())
    reasons, written = {each.ignore for each in own}, {each.written for each in own}
    ignore = reasons.pop() if len(reasons) == 1 else None
    if ignore == "constant" and (len(counts) > 1 or missing):
        ignore = None
    known = [each.distinct for each in own if each.distinct is not None]
    distinct = len(counts) if all(each.counts for each in own) else sum(known)
    sizes = [each.text_bytes for each in own if each.text_bytes]
    return ColumnProfile(
        name,
        own[0].type if notation.kind in ("number", "date") else "category",
        missing,
        distinct if len(known) == len(own) else None,
        dict(counts) if any(each.counts is not None for each in own) else None,
        written.pop() if len(written) == 1 else "text",
        ignore,
        _problem(name, _filled(members)),
        text_bytes=sum(sizes) or None,
        worded=any(each.is_text for each in own),
        tags=max(each.tags for each in own),
        negative=any(each.negative for each in own),
        absent_from=(*lacking,),
        exact=notation.exact,
    )


def _problem(name: str, members: list[_Member]) -> tuple[str, ...]:
    def holds(member: _Member) -> str:
        unit, kind = member.stored.notation.unit, member.profile.type
        if kind == "number":
            return f"numbers in {quote(unit)}" if unit else "numbers with no unit"
        return "dates" if kind == "date" else "text"

    first, kinds = members[0], {each.stored.notation.kind for each in members}
    for member in members:
        if holds(member) != holds(first) and kinds != _CODES:
            return "datasets_differ", (
                f"The column {quote(name)} has {holds(first)} in {first.dataset}, and "
                f"{holds(member)} in {member.dataset}. Write them alike, or list the column in "
                "features.drop or features.categorical."
            )
    for member in members:
        if problem := member.profile.problem:
            return problem[0], f"In {member.dataset}: {problem[1]}"
    for member, other in product([m for m in members if m.profile.mark_is_guessed], members):
        if other.stored.notation.decimal not in (
            None,
            mark := member.stored.notation.decimal or ".",
        ):
            return "ambiguous_numbers", (
                f"The column {quote(name)} does not show its decimal mark in {member.dataset}, "
                f"where it was taken to be {quote(mark)}, and has another in {other.dataset}. "
                f"Send {member.dataset} again with ?decimal=, or ?decimal=. to name its mark."
            )
    return ()


def _corrected(estimate: ColumnProfile, found: ColumnProfile) -> ColumnProfile:
    """With what only the files could show: their own types, and numbers that count their rows."""
    is_counter = (estimate.type, estimate.ignore) == ("number", "identifier")
    return structs.replace(
        found,
        written=estimate.written if estimate.written != "number" else found.written,
        ignore=estimate.ignore if is_counter or estimate.problem else found.ignore,
        problem=estimate.problem or found.problem,
        absent_from=estimate.absent_from,
    )

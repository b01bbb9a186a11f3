"""Which class each row belongs to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Indices
from halfspace.errors import counted, listing
from halfspace.records import Label
from halfspace.tables.table import Table
from halfspace.tables.values.cells import cell_text, clean
from halfspace.tables.values.spelling import Spellings, folded, joined_note, rare_spellings, truth

_FULL_STOPS = ".。．｡"


@dataclass(frozen=True)
class Labelled:
    rows: Indices
    y: Indices  # for each of `rows`, an index into the classes
    notes: tuple[str, ...]


def _without_stop(text: str) -> str:
    return (
        text[:-1].rstrip()
        if len(text) > 1 and text[-1] in _FULL_STOPS and text[-2] != "."
        else text
    )


def _has_stop(text: str) -> bool:
    return _without_stop(text) != text


def _key(text: str) -> str:
    """What the spellings of one label share."""
    return _without_stop(folded(text))


def _joined(counts: Mapping[str, int], exact: bool) -> dict[str, str]:
    """Each other spelling of a label, and the commonest. If `exact`, only rare ones join."""
    keys = {text: _key(text) for text in counts}
    if all(truth(key) is not None for key in keys.values()):
        # N is short for No only beside it: beside T and F it could be a third answer.
        initials = {key[0] for key in keys.values() if len(key) > 1}
        keys = {
            t: str(truth(k)) if len(k) > 1 or k in initials or k.isdigit() else k
            for t, k in keys.items()
        }
    if exact or len(set(keys.values())) < 2:  # As in AA, Aa and aa, case is all that differs.
        return rare_spellings(counts)
    commonest: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        commonest.setdefault(keys[text], text)
    return {text: commonest[key] for text, key in keys.items() if commonest[key] != text}


def spelt_apart(classes: Sequence[object]) -> bool:
    """Whether two of these classes differ only in case, width or a full stop."""
    texts = {cell_text(each) for each in classes}
    return len({*map(_key, texts)}) < len(texts)


def label_counts(counts: Mapping[str, int], exact: bool) -> Counter[str]:
    """The counts once other spellings have joined the commonest."""
    joined, merged = _joined(counts, exact), Counter[str]()
    for text, count in counts.items():
        merged[joined.get(text, text)] += count
    return merged


def match_labels(
    counts: Mapping[str, int], classes: Sequence[Label], exact: bool
) -> dict[str, int]:
    """The class of each label that has one.

    If `exact`, a class that the labels spell exactly takes in no other common spelling: with `AA`
    as a class, rows labelled `aa` belong to another.
    """
    joined = _joined(counts, exact)
    known = {cell_text(value): index for index, value in enumerate(classes)}
    common = {text for text in counts if text not in joined}
    absent = [text for text in known if text not in common]
    spellings, bare = Spellings(absent), Spellings([*map(_without_stop, absent)])
    matches = {}
    for text in counts:
        name = text if text in known else joined.get(text, text)
        if name not in known:
            place = spellings.find_value(name)
            place = bare.find_value(_without_stop(name)) if place is None else place
            if place is None:
                continue
            name = absent[place]
        matches[text] = known[name]
    return matches


def find_class(value: object, classes: Sequence[Label]) -> int | None:
    return Spellings([cell_text(each) for each in classes]).find_value(clean(cell_text(value)))


def label_notes(
    label: str,
    counts: Mapping[str, int],
    classes: Iterable[Label],
    missing: int,
    other: int,
    exact: bool,
) -> list[str]:
    joined, known = _joined(counts, exact), {*map(cell_text, classes)}
    joined = {text: common for text, common in joined.items() if not {text, common} <= known}
    notes = [joined_note(label, joined)] if joined else []
    if joined.items() - _joined(counts, exact=True).items():
        notes[0] += " To keep them apart, list the label in features.categorical."
    if missing:
        notes.append(f"Left out {counted(missing, 'row')} with no label.")
    if other:
        notes.append(f"Left out {counted(other, 'row')} of other classes.")
    return notes


def labelled_rows(
    table: Table, label: str, classes: Sequence[Label], exact: bool = False
) -> Labelled:
    (column,) = table.find([label])
    codes, texts = column.categories
    # Spellings are judged on the whole dataset, of which this may be a part.
    whole = next(each for each in table.profile.columns if each.name == column.name)
    counts = column.counts() if whole.counts is None else whole.counts
    exact = exact or spelt_apart(classes)
    matches = match_labels(counts, classes, exact)
    y = np.array([matches.get(text, -1) for text in texts], np.int64).take(codes)
    rows = np.flatnonzero(y >= 0)
    present, matched = sum(counts.values()), sum(counts[text] for text in matches)
    missing = table.profile.rows - present
    notes = label_notes(label, counts, classes, missing, present - matched, exact)
    joined = _joined(counts, exact)
    stopped = [
        text
        for text, index in matches.items()
        if text not in joined and _has_stop(text) != _has_stop(cell_text(classes[index]))
    ]
    if stopped:
        notes.append(
            f"The labels {listing(stopped, 3)} differ from the model's classes by a final full "
            "stop. They were matched without it."
        )
    return Labelled(rows, y if len(rows) == len(y) else y[rows], tuple(notes))

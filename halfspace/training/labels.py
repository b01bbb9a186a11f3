"""Which class each row belongs to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Indices
from halfspace.errors import counted, listing
from halfspace.records import Label
from halfspace.tables.table import Table
from halfspace.tables.values.cells import cell_text, clean
from halfspace.tables.values.spelling import Spellings, joined_note, rare_spellings


@dataclass(frozen=True)
class Labelled:
    rows: Indices
    y: Indices  # for each of `rows`, an index into the classes
    notes: tuple[str, ...]


def label_counts(counts: Mapping[str, int]) -> Counter[str]:
    """The counts once rare spellings have joined common ones."""
    joined, merged = rare_spellings(counts), Counter[str]()
    for text, count in counts.items():
        merged[joined.get(text, text)] += count
    return merged


def match_labels(counts: Mapping[str, int], classes: Sequence[Label]) -> dict[str, int]:
    """The class of each label that has one.

    A class that the labels spell exactly takes in no other common spelling: with `AA` as a class,
    rows labelled `aa` belong to another.
    """
    joined = rare_spellings(counts)
    exact = {cell_text(value): index for index, value in enumerate(classes)}
    common = {text for text in counts if text not in joined}
    absent = [text for text in exact if text not in common]
    spellings = Spellings(absent)
    matches = {}
    for text in counts:
        name = text if text in exact else joined.get(text, text)
        if name not in exact:
            place = spellings.find(name)
            place = spellings.find(name.removesuffix(".")) if place is None else place
            if place is None:
                continue
            name = absent[place]
        matches[text] = exact[name]
    return matches


def find_class(value: object, classes: Sequence[Label]) -> int | None:
    return Spellings([cell_text(each) for each in classes]).find(clean(cell_text(value)))


def label_notes(label: str, counts: Mapping[str, int], missing: int, other: int) -> list[str]:
    joined = rare_spellings(counts)
    notes = [joined_note(label, joined)] if joined else []
    if missing:
        notes.append(f"Left out {counted(missing, 'row')} with no label.")
    if other:
        notes.append(f"Left out {counted(other, 'row')} of other classes.")
    return notes


def labelled_rows(table: Table, label: str, classes: Sequence[Label]) -> Labelled:
    (column,) = table.find([label])
    codes, texts = column.categories
    counts = column.counts()
    matches = match_labels(counts, classes)
    y = np.array([matches.get(text, -1) for text in texts], np.int64).take(codes)
    rows = np.flatnonzero(y >= 0)
    present = sum(counts.values())
    notes = label_notes(label, counts, table.rows - present, present - len(rows))
    stopped = [
        text
        for text, index in matches.items()
        if text.endswith(".") and not cell_text(classes[index]).endswith(".")
    ]
    if stopped:
        notes.append(
            f"The labels {listing(stopped, 3)} end in a full stop, unlike the model's classes. "
            "They were matched without it."
        )
    return Labelled(rows, y if len(rows) == len(y) else y[rows], tuple(notes))

"""Sum up a typed column: what is missing, whether it could be a label, whether to use it."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl
from msgspec import structs

from halfspace.arrays import Indices, some_rows
from halfspace.errors import counted
from halfspace.overlap import in_threads
from halfspace.tables.columns import Column, Notation, as_text
from halfspace.tables.dataset import Dataset, StoredColumn
from halfspace.tables.inference.prose import MOST_TAGS, count_tags, is_private, is_text
from halfspace.tables.inference.summary import MOST_FRACTIONAL_CLASSES, NumberSummary
from halfspace.tables.inference.tally import Tally
from halfspace.tables.profile import ColumnProfile, ColumnType
from halfspace.tables.values.cells import cell_text, is_code, is_plain_number
from halfspace.tables.values.spelling import joined_note, may_join, rare_spellings

# Values whose spread is within this share of their size differ only by rounding.
ROUNDING = 16 * float(np.finfo(np.float64).eps)
_COUNTER_ROWS = 50
_FEW_CODES = 20
_FEWEST_TEXTS = 4
_VALUES_JUDGED, _COMMON_JUDGED, _START_JUDGED = 200, 50, 300
_MAY_BE_BLANK = r"(?i)^\s*#|^[^0-9a-z]*(?:n.?a.?|n|null|none)?[^0-9a-z]*$"
_MOST_RESPELT = 2000  # Among more, two ways to write one number are counted as two values.
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_ID_NAME = re.compile(
    r"(?:.* )?(?:id|uuid|guid|identifier)|id .*|index|idx|key|unnamed \d+|index level \d+"
    r"|(?:row|record|serial|sl|sr|s) ?(?:names?|number|num|no|nr|index)|row"
    r"|(?:customer|user|client|patient|order|account|employee|passenger|invoice|row)"
    r"(?:id| number| no)"
)


def name_words(name: str) -> str:
    """`customerID` and `Customer_id` as `customer id`."""
    return _WORD_BREAK.sub(" ", name[-200:]).strip().lower()


def names_identifier(name: str) -> bool:
    return _ID_NAME.fullmatch(name_words(name)) is not None


def profile_columns(
    dataset: Dataset,
    tallies: Mapping[int, Tally],
    most_classes: int,
    index: int | None,
    line_of: Callable[[int], int | None] | None = None,
) -> list[ColumnProfile]:
    """`index` is the place of a first column that the header leaves unnamed, as pandas and R do."""
    columns = dataset.layout.columns
    numeric = [each for each in columns if each.notation.kind in ("number", "date")]
    summaries = {each.place: NumberSummary(Tally(len(numeric), most_classes)) for each in numeric}
    # A tally of some of the values cannot tell how many cells are blank.
    blanks = {n: 0 for n, tally in tallies.items() if tally.share < 1 and n not in summaries}
    unread = dataset.having(lambda each: each.place in summaries or each.place in blanks)

    def add(place: int, cells: Column) -> None:
        if place in summaries:
            summaries[place].add(cells)
        else:
            blanks[place] += _count_blanks(cells)

    for table in unread.tables():
        pairs = zip(unread.layout.columns, table.columns, strict=True)
        in_threads([partial(add, stored.place, cells) for stored, cells in pairs], table.is_long)
    profiles = []
    for column in columns:
        tally, summary = tallies.get(column.place), summaries.get(column.place)
        if summary:
            profile = _profile_numbers(column, summary, most_classes, column.place == index)
            if tally:
                profile = _as_written(profile, column.notation, summary, tally, most_classes)
            if tally and summary.first_stray:
                line = line_of(summary.first_stray[0]) if line_of else None
                profile = _with_strays(profile, column.notation, summary, line)
        else:
            blank = blanks.get(column.place)
            profile = _profile_categories(column, tallies[column.place], blank, most_classes)
        profiles.append(structs.replace(profile, text_bytes=tally.text_bytes if tally else None))
    return profiles


def _count_blanks(column: Column) -> int:
    cells = as_text(pl.Series(column.values))
    short = cells.filter(cells.str.contains(_MAY_BE_BLANK))
    return int((column.notation.categories(short) == "").sum())


def _category_counts(
    tally: Tally, notation: Notation, as_written: bool = False
) -> tuple[pl.Series, Indices]:
    """The tally's categories and how often each occurs, missing cells aside."""
    texts, counts = notation.categories(tally.texts, as_written), tally.counts
    if not texts.equals(tally.texts):
        frame = pl.DataFrame({"text": texts, "count": counts})
        texts, summed = frame.group_by("text", maintain_order=True).sum()
        counts = summed.to_numpy()
    present = texts != ""
    return texts.filter(present), counts[present.to_numpy()]


def _as_written(
    profile: ColumnProfile,
    notation: Notation,
    summary: NumberSummary,
    tally: Tally,
    most_classes: int,
) -> ColumnProfile:
    """Add to the profile of a column's numbers what its text shows."""
    counts, distinct = None, tally.distinct(summary.rows - summary.missing)
    if tally.share == 1 and distinct <= _MOST_RESPELT + most_classes:
        distinct = len(_category_counts(tally, notation, as_written=True)[0])
        texts, frequency = _category_counts(tally, notation)
        if profile.counts is not None and len(texts) <= most_classes:
            counts = dict(zip(texts, frequency.tolist(), strict=True))
    is_plain = notation.kind == "number" and not notation.unit and not summary.strays
    return structs.replace(
        profile, distinct=distinct, counts=counts, written="number" if is_plain else "text"
    )


def _with_strays(
    profile: ColumnProfile, notation: Notation, summary: NumberSummary, line: int | None
) -> ColumnProfile:
    """`line` is that of the first cell that cannot be read."""
    assert summary.first_stray
    refusal = notation.refusal(summary.first_stray[0], profile.name, summary.first_stray[1])
    where = f", starting at line {line:,}" if line else ""
    detail = (
        f"{refusal.detail} The column has {counted(summary.strays, 'such cell')}{where}. To "
        "train on the file as it is, list the column in features.drop or features.categorical."
    )
    ignore = profile.ignore if profile.ignore == "identifier" else None
    return structs.replace(profile, problem=(refusal.code, detail), ignore=ignore)


def _profile_numbers(
    column: StoredColumn, summary: NumberSummary, most_classes: int, is_index: bool
) -> ColumnProfile:
    kind: ColumnType = "date" if column.notation.kind == "date" else "number"
    present, whole = summary.present, summary.whole
    if not present:
        return ColumnProfile(column.name, kind, summary.missing, 0, {}, ignore="empty")
    distinct, counts = None, None
    if tally := summary.tally:
        distinct = tally.distinct(present)
        most = most_classes if whole else min(most_classes, MOST_FRACTIONAL_CLASSES)
        if distinct <= min(most, max(10 if whole else 2, present // 2)):
            pairs = sorted(zip(tally.values.to_list(), tally.counts.tolist(), strict=True))
            counts = {cell_text(value): count for value, count in pairs}
    ignore = None
    if summary.high - summary.low <= ROUNDING * max(abs(summary.low), abs(summary.high)):
        ignore = "constant"
    elif whole and kind == "number":
        counts_up = summary.counts_up and summary.rows >= _COUNTER_ROWS
        # A musical key or a `has_id` flag has such a name too, but only a few values.
        varied = (distinct or 0) > min(_FEW_CODES, present / 2)
        is_index = is_index and distinct == summary.rows
        if counts_up or is_index or (varied and names_identifier(column.name)):
            ignore = "identifier"
    profile = ColumnProfile(column.name, kind, summary.missing, distinct, counts, ignore=ignore)
    return structs.replace(profile, negative=bool(summary.low < 0))


def _profile_categories(
    column: StoredColumn, tally: Tally, missing: int | None, most_classes: int
) -> ColumnProfile:
    texts, frequency = _category_counts(tally, column.notation)
    missing = tally.rows - int(frequency.sum()) if missing is None else missing
    present = tally.rows - missing
    rivals = may_join(texts) if len(texts) > most_classes else np.ones(len(texts), np.bool_)
    spellings = dict(zip(texts.filter(rivals), frequency[rivals].tolist(), strict=True))
    joined = {} if column.notation.exact else rare_spellings(spellings)
    distinct = (len(texts) if tally.share == 1 else tally.distinct(present)) - len(joined)
    counts, numeric = None, False
    if distinct <= min(most_classes, max(10, present // 2)):
        counts = dict(zip(texts, frequency.tolist(), strict=True))
        numeric = all(is_plain_number(text) and not is_code(text) for text in counts)
        numeric = numeric and len({float(text) for text in counts} - {np.inf, -np.inf}) == len(
            counts
        )
    # What marks an identifier is that a new row would not share a value with any known row,
    # however many levels there are. The share of values seen once estimates that chance.
    unseen = np.sum(frequency == 1) * (distinct + len(joined)) / max(1, len(texts) * present)
    profile = ColumnProfile(
        column.name,
        "category",
        missing,
        distinct,
        counts,
        "number" if numeric else "text",
        _reason_to_ignore(column.name, texts, float(unseen), distinct, present, missing),
        note=joined_note(column.name, joined) if joined else None,
        exact=column.notation.exact,
    )
    may_be_text = present >= _FEWEST_TEXTS and distinct > 1 and not names_identifier(column.name)
    return _with_text(profile, texts, frequency, float(unseen)) if may_be_text else profile


def _with_text(
    profile: ColumnProfile, texts: pl.Series, frequency: Indices, unseen: float
) -> ColumnProfile:
    """Say whether its values are text, or lists of tags."""
    values = texts[some_rows(len(texts), _VALUES_JUDGED)].str.head(_START_JUDGED).to_list()
    order = np.argsort(-frequency, kind="stable")[:_COMMON_JUDGED]
    common = texts[order[frequency[order] > 2]].str.head(_START_JUDGED).to_list()
    tags = count_tags(values, unseen)
    is_read = tags or is_text(values, common, profile.distinct or 0, unseen)
    if not is_read or is_private(name_words(profile.name), values, bool(tags)):
        return structs.replace(profile, ignore=profile.ignore and "identifier")
    most = tags if len(values) == len(texts) else min(2 * tags, MOST_TAGS)
    return structs.replace(profile, worded=True, tags=most if tags <= 0.75 * MOST_TAGS else 0)


def _reason_to_ignore(
    name: str, texts: pl.Series, unseen: float, distinct: int, present: int, missing: int
) -> str | None:
    if not present:
        return "empty"
    # One value beside blanks is a tick box, and tells as much as two values do.
    if distinct == 1:
        return None if missing else "constant"
    sample = texts.head(200).to_list()
    is_prose = sum(text.count(" ") for text in sample) >= 3 * len(sample)
    if is_prose and unseen > 0.5 and present >= _FEWEST_TEXTS:
        return "free text"
    if names_identifier(name) and 2 * distinct > present:
        return "identifier"
    if (present >= 50 and unseen > 0.5) or (present >= 10 and unseen > 0.9):
        return "identifier"
    return None

"""Count rows in the bins of the training distribution, and say how far they have moved from it.

The measure is the population stability index, Σ (p − q) log(p/q) over the bins' shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from scipy.special import chdtri

from halfspace.arrays import Floats, Indices
from halfspace.features import used_columns
from halfspace.features.block import Cells
from halfspace.features.encoder import Encoder
from halfspace.features.text.block import Text
from halfspace.features.used_columns import UsedColumn
from halfspace.records import Record
from halfspace.tables.values.tags import split_tags
from solvers.spec import about

# Every column, and the score, has these bins. From ORDINARY on, they are its own.
MISSING, UNSEEN, BELOW, ABOVE, ORDINARY = range(5)
BINS = 20
OWN_BINS = BINS - ORDINARY

_MATTERS = 0.1  # By custom, a lower index is no real change.
_FALSE_ALARMS = 1e-4  # the chance that steady traffic is called drifted, over all the columns
_LEAST_SHARE = 1e-4
_ROUNDING = 1e-6  # as by a float32 tensor
_FOREIGN, _CHARACTERS_JUDGED = 0.1, 60  # A text whose start has fewer known terms is unseen.

_Counts = Annotated[
    list[Annotated[float, Meta(ge=0, le=1e15)]], Meta(min_length=BINS, max_length=BINS)
]
_Place = Annotated[int, Meta(ge=0, lt=2**31)]


class Binning(Record, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column or the score is binned, and the training rows' counts."""

    name: str = ""
    edges: Annotated[list[float], Meta(max_length=OWN_BINS - 1)] = []  # noqa: RUF012
    # Levels or classes with a bin of their own, rising. All others share the first.
    levels: Annotated[list[_Place], Meta(max_length=OWN_BINS - 1)] = []  # noqa: RUF012
    # Under the rows' weights, and without, as traffic has none. The score has these both for rows
    # that the model saw and for validation's, since it is surer of the first.
    counts: Annotated[list[_Counts], Meta(max_length=4)] = []  # noqa: RUF012
    moves_on: bool = False  # as a date does, so that later values are no drift

    def of_numbers(self, values: Floats) -> Indices:
        return np.where(np.isnan(values), MISSING, ORDINARY + np.searchsorted(self.edges, values))

    def of_levels(self, levels: Indices) -> Indices:
        own = np.append(self.levels, -3)
        places = np.searchsorted(own[:-1], levels)
        bins: Indices = ORDINARY + (1 + places) * (own[places] == levels)
        bins[levels == used_columns.MISSING] = MISSING
        bins[levels == used_columns.UNSEEN] = UNSEEN
        return bins

    def of_cells(self, column: UsedColumn, values: Floats | Indices) -> Indices:
        """`values` are those of `values_of`."""
        if column.kind == "category":
            return self.of_levels(np.asarray(values, np.intp))
        bins = self.of_numbers(np.asarray(values, float))
        if not column.is_numeric:
            bins[values == used_columns.UNSEEN] = UNSEEN
        elif column.range:
            low, high = column.range
            bins[values < low - _ROUNDING * abs(low)] = BELOW
            bins[values > high + _ROUNDING * abs(high)] = ABOVE
        return bins

    def of_probabilities(self, probabilities: Floats) -> Indices:
        """By the second class's, or among more classes by the likeliest."""
        if probabilities.shape[1] == 2:
            return self.of_numbers(probabilities[:, 1])
        return self.of_levels(probabilities.argmax(axis=1))


class Reference(Record, frozen=True, forbid_unknown_fields=True):
    """What later rows are compared with."""

    columns: list[Binning]  # one for each of the encoder's, but none for LIBSVM data
    score: Binning
    commonest: _Place  # class
    every_class: bool  # False where the job picked some of the label's values
    weight: str | None  # the column of row weights
    # The mean contributions, [functions, used inputs], from which reasons are measured.
    typical: list[list[Annotated[float, Meta(ge=-1e300, le=1e300)]]] = []  # noqa: RUF012

    def fits(self, columns: Sequence[UsedColumn], classes: int) -> bool:
        """Whether it suits these columns and classes. It may come from an untrusted file."""
        names = [each.name for each in self.columns]
        fits = names in ([], [each.name for each in columns]) and self.commonest < classes
        pairs = zip(self.columns, columns, strict=False)
        fits = fits and all(max(own.levels, default=-1) < len(c.levels) for own, c in pairs)
        for each in (*self.columns, self.score):
            rise = all((np.diff(values) > 0).all() for values in (each.edges, each.levels))
            has_rows = each.counts and all(sum(counts) >= 1e-3 for counts in each.counts)
            fits = bool(fits and rise and has_rows and np.isfinite(each.edges).all())
        return fits


@dataclass
class Counts:
    """The weighted counts of some rows in each bin."""

    bins: Floats  # [columns and then the score, BINS]
    squares: float = 0.0  # the sum of the counted rows' squared weights

    @classmethod
    def none(cls, reference: Reference) -> Self:
        return cls(np.zeros((len(reference.columns) + 1, BINS)))

    @property
    def rows(self) -> float:
        return float(self.bins[-1].sum())

    def add(self, other: Counts) -> None:
        self.bins += other.bins
        self.squares += other.squares


class Shares(Record, frozen=True):
    missing: float
    unseen: Annotated[float, about("Categories, tags or scripts that training did not have.")]
    out_of_range: Annotated[float, about("Numbers and dates beyond those of training.")]


class ScoreDrift(Record, frozen=True):
    psi: Annotated[float, about("The population stability index.")]
    drifted: Annotated[bool, about("Whether it is over 0.1, and beyond chance for so many rows.")]


class ColumnDrift(Record, frozen=True):
    name: str
    psi: float
    drifted: bool
    missing: float
    unseen: float
    out_of_range: float
    training: Shares


class Drift(Record, frozen=True):
    score: ScoreDrift
    columns: Annotated[list[ColumnDrift], about("The used inputs, most drifted first.")]


def values_of(cells: Cells, encoder: Encoder) -> list[Floats | Indices]:
    """Each column's numbers, its levels, or the lengths of its texts. LIBSVM data has none."""
    columns = () if encoder.indexes else encoder.columns
    found: dict[str, Floats | Indices] = {}
    numeric = [each for each in columns if each.is_numeric]
    categories = [each for each in columns if each.kind == "category"]
    for some, read in (numeric, cells.numbers), (categories, cells.levels):
        found.update(zip([each.name for each in some], read(some).T, strict=True) if some else ())
    for column in (each for each in columns if each.name not in found):
        found[column.name] = _lengths(cells.texts(column), column, encoder)
    return [found[each.name] for each in columns]


def _lengths(texts: Sequence[str], column: UsedColumn, encoder: Encoder) -> Floats:
    """Each text's length, or UNSEEN if it has an unknown tag or mostly unknown terms."""
    lengths = np.array([len(text.strip()) or np.nan for text in texts], float)
    if column.kind == "tags":
        known = {*column.levels}
        novel = {text for text in {*texts} if not known.issuperset(split_tags(text))}
        unseen = np.array([text in novel for text in texts], bool)
    else:
        block = encoder.block(Text)
        assert block
        starts = [text[:_CHARACTERS_JUDGED] for text in texts]
        unseen = block.vocabularies[column.name].known_shares(starts) < _FOREIGN
    return np.where(unseen, used_columns.UNSEEN, lengths)


def count(
    reference: Reference, encoder: Encoder, cells: Cells, probabilities: Floats, weights: Floats
) -> Counts:
    columns = zip(reference.columns, encoder.columns, values_of(cells, encoder), strict=False)
    found = [binning.of_cells(column, values) for binning, column, values in columns]
    found.append(reference.score.of_probabilities(probabilities))
    bins = np.array([np.bincount(each, weights, BINS) for each in found], float)
    return Counts(bins, float(weights @ weights))


def compare(reference: Reference, counts: Counts) -> Drift:
    # Scale the counts to Kish's effective sample size.
    bins = counts.bins * (counts.rows / counts.squares if counts.squares else 0.0)
    chance, columns = _FALSE_ALARMS / len(bins), []
    for binning, own in zip(reference.columns, bins, strict=False):
        shares, training = _shares(own), _shares(np.array(binning.counts[0]))
        own_shares = shares.missing, shares.unseen, shares.out_of_range
        psi, drifted = _nearest(binning, own, chance)
        columns.append(ColumnDrift(binning.name, psi, drifted, *own_shares, training))
    score = ScoreDrift(*_nearest(reference.score, bins[-1], chance))
    return Drift(score, sorted(columns, key=lambda each: (not each.drifted, -each.psi)))


def _nearest(binning: Binning, counts: Floats, chance: float) -> tuple[float, bool]:
    """The PSI and its verdict, against the nearest of the reference's sets of counts."""
    tests = []
    for known in map(np.array, binning.counts):
        own = counts
        if binning.moves_on:
            own, known = (np.append(c[:ABOVE], c[ABOVE:].sum()) for c in (own, known))
        elif (spare := (_shares(known).unseen - _shares(own).unseen) * known.sum()) > 0:
            # Training's share of unseen levels is an estimate, which may well be high.
            known[[UNSEEN, ORDINARY]] += -spare, spare
        tests.append(_test(own, known, chance))
    return min(tests, key=lambda test: test[::-1])


def _shares(counts: Floats) -> Shares:
    shares = (counts / (counts.sum() or 1)).tolist()
    return Shares(shares[MISSING], shares[UNSEEN], shares[BELOW] + shares[ABOVE])


def _test(ours: Floats, theirs: Floats, chance: float) -> tuple[float, bool]:
    """The PSI, and whether it is both large and significant. By chance it is (1/n + 1/m) χ²."""
    used = ours + theirs > 1e-9
    if not ours.any() or (bins := int(used.sum())) < 2:
        return 0.0, False
    both = np.array([ours[used], theirs[used]])
    sizes = both.sum(axis=1, keepdims=True)
    # Half a row for each bin, spread as all the rows are, keeps an empty bin's logarithm finite.
    padded = (both + bins / 2 * both.sum(axis=0) / sizes.sum()) / (sizes + bins / 2)
    p, q = np.maximum(padded, np.maximum(_LEAST_SHARE, np.minimum(0.5 / sizes, padded[::-1])))
    psi, noise = float((p - q) @ np.log(p / q)), float(np.sum(1 / sizes))
    return psi, bool(psi > max(_MATTERS + noise * (bins - 1), noise * chdtri(bins - 1, chance)))

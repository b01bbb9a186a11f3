"""What each input does to the score."""

import math
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, UnsetType, structs
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Matrix, first_columns, side_by_side
from halfspace.errors import listing
from halfspace.features.calendar import Calendar
from halfspace.features.codes import Codes
from halfspace.features.learnt.curves import Curves
from halfspace.features.selection import InputType
from halfspace.features.used_columns import UsedColumn
from halfspace.model.drift import ORDINARY, Binning
from halfspace.model.model import Model
from halfspace.model.report import Word
from halfspace.records import Record
from halfspace.tables.values.dates import as_date
from solvers.problem import dense
from solvers.spec import about

_EVEN_POINTS = 9
_MOST_LEVELS, _MOST_INDEXES = 1000, 50
_MOST_ROWS, _MOST_FEATURES = 200, 400_000_000  # averaged over; worked out in all

Change = Annotated[float | list[float], about("In the score, or with more classes in each.")]
_Ratio = Annotated[float | None, about("In a linear logistic model of two classes.")]
_Interval = Annotated[list[float] | None, about("95%, for the ratio. Null if the rows give none.")]


class Point(Record, frozen=True):
    value: float | str
    effect: Change


class Level(Record, frozen=True):
    level: str
    effect: Change
    odds_ratio: _Ratio | UnsetType = UNSET
    interval: _Interval | UnsetType = UNSET


class Effect(Record, frozen=True):
    name: str
    type: InputType
    used: Annotated[bool, about("False if all its weights are 0.")]
    reference: Annotated[float | str | None, about("The value whose effect is 0.")] = None
    points: list[Point] | UnsetType = UNSET
    missing: Annotated[Change, about("The effect of a blank.")] | UnsetType = UNSET
    levels: list[Level] | UnsetType = UNSET
    words: dict[str, list[Word]] | UnsetType = UNSET
    odds_ratio: _Ratio | UnsetType = UNSET
    interval: _Interval | UnsetType = UNSET


class Effects(Record, frozen=True):
    items: list[Effect]
    notes: list[str]


def find_effects(model: Model) -> Effects:
    encoder, notes = model.encoder, []
    if not encoder.columns:
        return Effects(
            [_of_indexes(model)], [f"These are its largest weights, up to {_MOST_INDEXES}."]
        )
    known = model.reference.columns if model.reference else []
    binnings = known or [Binning()] * len(encoder.columns)
    grids = [_grid(model, *pair) for pair in zip(encoder.columns, binnings, strict=True)]
    named = [_named_values(model, column) for column in encoder.columns]
    grids = [[*grid, *own.values()] for grid, own in zip(grids, named, strict=True)]
    basis, in_use = model.discriminant.basis, model.inputs_in_use
    if encoder.derived or (basis and not all(block.additive for block in basis.blocks)):
        scores = _averaged(model, grids, binnings)
        notes.append(
            "Inputs interact in this model, so each effect is a mean over rows that are made up "
            "from the training distribution. For a given row, ask /predict for contributions."
        )
    else:
        parts = model.contributions(_encoded(model, grids))
        scores = (parts[: len(grid), :, place] for place, grid in enumerate(grids))
    items = [
        _effect(model, column, grid, [*names], own[1:] - own[0], column.name in in_use)
        for column, grid, names, own in zip(encoder.columns, grids, named, scores, strict=True)
    ]
    if model.has_odds_ratios:
        items = [_with_ratios(model, place, item) for place, item in enumerate(items)]
        notes += _on_intervals(model, items)
    return Effects(items, notes)


def _grid(model: Model, column: UsedColumn, binning: Binning) -> list[Any]:
    """The reference, a blank, and then the values to report."""
    if column.kind == "category":
        intervals, counts = model.report.intervals, binning.counts
        commonest = binning.levels[np.argmax(counts[0][ORDINARY + 1 :])] if binning.levels else 0
        if intervals and intervals.bounds:
            commonest = intervals.references.get(column.name, 0)
        # One level beside blanks is a tick box.
        reference = column.levels[commonest] if len(column.levels) > 1 else None
        places = dict.fromkeys([commonest, *binning.levels, *range(len(column.levels))])
        kept = sorted([*places][:_MOST_LEVELS]) if column.levels else []
        return [reference, None, *(column.levels[place] for place in kept)]
    if not column.is_numeric:
        return [None, None, *column.levels]
    low, high = column.range or (column.fill - 2 * column.scale, column.fill + 2 * column.scale)
    values = [*np.linspace(low, high, _EVEN_POINTS), *binning.edges, column.fill]
    if basis := model.discriminant.basis:
        names, read = model.encoder.plain.names, basis.scaled.places
        curves = (c for block in basis.blocks if isinstance(block, Curves) for c in block.curves)
        values += [knot for c in curves if names[read[c.signal]] == column.name for knot in c.knots]
    if parts := _calendar(model, column):  # The curve keeps to the reference's weekday and hour.
        if "month" in parts:
            values += [*np.arange(low, high, max(30.4, (high - low) / 120))]
        values = [*column.fill + 7 * np.round((np.array(values) - column.fill) / 7)]
    return [_as_cell(column, column.fill), None, *(_as_cell(column, v) for v in np.unique(values))]


def _calendar(model: Model, column: UsedColumn) -> Sequence[str]:
    block = model.encoder.block(Calendar)
    return dict(zip(block.inputs, block.parts, strict=True)).get(column.name, ()) if block else ()


def _named_values(model: Model, column: UsedColumn) -> dict[str, float | str]:
    """A number's codes, or the weekdays and hours around a date's reference."""
    if (codes := model.encoder.block(Codes)) and column.name in codes.inputs:
        return {str(code): float(code) for code in codes.values[codes.inputs.index(column.name)]}
    parts, days = _calendar(model, column), dict[str, float]()
    if "weekday" in parts:
        days |= {f"{as_date(day):%a}": day for day in (column.fill + n for n in range(-3, 4))}
    if "hour" in parts:
        days |= {f"{hour:02}:00": column.fill // 1 + hour / 24 for hour in range(24)}
    return {name: _as_cell(column, day) for name, day in days.items()}


def _as_cell(column: UsedColumn, value: float) -> float | str:
    if column.kind != "date":
        return float(value)
    time = timedelta(seconds=min(round(value % 1 * 86_400), 86_399))
    return f"{as_date(value // 1)} {time!s:0>8}".removesuffix(" 00:00:00")


def _encoded(model: Model, cells: list[list[Any]]) -> Matrix:
    """Each column's cells side by side, the shorter ones padded."""
    rows = max(map(len, cells))
    pairs = zip(model.encoder.columns, cells, strict=True)
    return model.encoder.encode_columns(
        {c.name: own + [None] * (rows - len(own)) for c, own in pairs}
    ).X


def _averaged(model: Model, grids: list[list[Any]], binnings: list[Binning]) -> Iterator[Floats]:
    """Partial dependence: for each input, the mean score with each of its values in every row."""
    encoder, rng = model.encoder, np.random.default_rng(0)
    width, terms = encoder.plain.width, encoder.wide.width
    work = sum(map(len, grids)) * (encoder.width - terms + width)
    count = int(np.clip(_MOST_FEATURES // work, 1, _MOST_ROWS))
    made_up = [
        _drawn(*own, count, rng) for own in zip(encoder.columns, binnings, grids, strict=True)
    ]
    others, values = (
        dense(first_columns(_encoded(model, each), width)) for each in (made_up, grids)
    )
    for place, grid in enumerate(grids):
        own, scores = encoder.plain.owners == place, []
        for value in values[: len(grid)]:
            rows = np.where(own, value, others)
            rows = side_by_side([rows, csr_array((count, terms))]) if terms else rows
            scores.append(model.discriminant.scores(encoder.expand(rows)).mean(axis=0))
        yield np.array(scores)


def _drawn(
    column: UsedColumn, binning: Binning, grid: list[Any], count: int, rng: np.random.Generator
) -> list[Any]:
    """Draw values from the training distribution. If none was kept, repeat the typical value."""
    if not binning.counts or not (column.range or binning.levels):
        return [grid[0]] * count
    counts = np.array(binning.counts[0][ORDINARY + (column.kind == "category") :]) + 1e-9
    if column.range:
        edges = np.array([column.range[0], *binning.edges, column.range[1]])
        ends = np.append(0, counts[: len(edges) - 1].cumsum())
        points = (rng.permutation(count) + 0.5) / count * ends[-1]
        # The outer bins reach to the extremes, where few rows are.
        low, high = edges[[1, -2] if len(edges) > 5 else [0, -1]]
        return [_as_cell(column, v) for v in np.interp(points, ends, edges).clip(low, high)]
    shares = counts[: len(binning.levels)]
    return [column.levels[n] for n in rng.choice(binning.levels, count, p=shares / shares.sum())]


def _effect(
    model: Model, column: UsedColumn, grid: list[Any], names: list[str], changes: Floats, used: bool
) -> Effect:
    missing, *others = (changes[:, 0] if changes.shape[1] == 1 else changes).tolist()
    effect = Effect(column.name, column.kind, used, grid[0])
    pairs = [*zip(grid[2:], others, strict=True)]
    if column.is_numeric:
        points = [Point(*pair) for pair in pairs[: len(pairs) - len(names)]]
        levels = [*map(Level, names, others[len(points) :], strict=True)] or UNSET
        return structs.replace(effect, points=points, levels=levels, missing=missing)
    if column.kind != "text":
        return structs.replace(effect, levels=[Level(*pair) for pair in pairs], missing=missing)
    by_class = (model.report.words or {}).items()
    words = {name: [each for each in own if each.column == column.name] for name, own in by_class}
    return structs.replace(effect, words=words)


def _of_indexes(model: Model) -> Effect:
    weights, names = model.discriminant.weights, model.encoder.feature_names
    places = np.argsort(-np.abs(weights).max(axis=0), kind="stable")[:_MOST_INDEXES].tolist()
    levels = [
        Level(names[n], weights[:, n].squeeze().tolist()) for n in places if weights[:, n].any()
    ]
    return Effect(model.encoder.used[0], "sparse", bool(weights.any()), levels=levels)


def _with_ratios(model: Model, place: int, effect: Effect) -> Effect:
    column, intervals = model.encoder.columns[place], model.report.intervals
    start = int(np.searchsorted(model.encoder.plain.owners, place))

    def ratios(change: Any, feature: int) -> dict[str, Any]:
        own = change / model.discriminant.temperature
        bounds = intervals.bounds[feature] if intervals and intervals.bounds else None
        ends = bounds and [min(bounds[0] / column.scale, own), max(bounds[1] / column.scale, own)]
        interval = [*map(_exp, ends)] if ends else [None]
        return {"odds_ratio": _exp(own), "interval": None if None in interval else interval}

    if column.is_numeric:
        return structs.replace(effect, **ratios(float(model.published.weights[0, start]), start))
    if not effect.levels:
        return effect
    places = column.spellings.exact
    levels = [
        structs.replace(e, **ratios(e.effect, start + places[e.level])) for e in effect.levels
    ]
    return structs.replace(effect, levels=levels)


def _exp(value: float) -> float | None:
    return math.exp(value) if value < 700 else None


def _on_intervals(model: Model, items: list[Effect]) -> list[str]:
    if not (intervals := model.report.intervals):
        return ["This model is from a release that kept no intervals. Train it again for them."]
    if not intervals.bounds:
        return [intervals.note]
    options, method = model.report.training.options, "The intervals are Wald's, at 95%."
    if options.get("l2") or options.get("l1") or model.report.monotone:
        method = (
            "A penalty or a constraint pulls this model's odds ratios towards 1. Each interval is "
            "Wald's, at 95%, for the same columns fitted with neither, and is widened if need be "
            "to hold the model's own ratio."
        )
    open_ended = [
        item.name
        for item in items
        if None in (item.interval, *(level.interval for level in item.levels or ()))
    ]
    caveat = (
        f"Some effects of {listing(open_ended)} have no interval: the rows do not bound them, "
        "since columns are collinear or the classes are separated there."
    )
    return [method + intervals.note, caveat] if open_ended else [method + intervals.note]

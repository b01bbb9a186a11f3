"""The self-contained JSON form of a model. What is read is not trusted."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import msgspec
import numpy as np
import orjson
from msgspec import UNSET, Meta, UnsetType

from halfspace.arrays import Floats
from halfspace.errors import HalfspaceError
from halfspace.features.block import require
from halfspace.features.encoder import Encoder
from halfspace.limits import Limits
from halfspace.model.discriminant import Discriminant
from halfspace.model.drift import Reference
from halfspace.model.report import Intervals, Report
from halfspace.records import Label, to_json
from halfspace.tables.values.cells import cell_text
from solvers.spec import about

if TYPE_CHECKING:
    from halfspace.model.model import Model

VERSION = 1
_COLUMN_FIELDS = {"fill", "centre", "scale", "levels", "decimal", "unit", "order"}


class ExportedModel(Report, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal["halfspace-model"]
    version: int
    classes: Annotated[list[Label], Meta(min_length=2)]
    positive: Annotated[Label | None, about("Of two classes, the one on the g(x) > 0 side.")]
    encoder: Annotated[dict[str, Any], about("How a row becomes features.")]
    weights: Annotated[list[list[float]], about("On the encoder's features.")]
    bias: list[float]
    temperature: Annotated[float, Meta(ge=1e-150, le=1e150)]
    reference: Annotated[dict[str, Any], about("What drift is measured from.")] | UnsetType = UNSET

    @classmethod
    def of(cls, model: Model) -> Self:
        discriminant = model.discriminant
        return cls(
            **msgspec.structs.asdict(model.report),
            format="halfspace-model",
            version=VERSION,
            classes=model.classes,
            positive=model.positive,
            encoder=msgspec.to_builtins(model.encoder),
            weights=discriminant.weights.tolist(),
            bias=discriminant.bias.tolist(),
            temperature=discriminant.temperature,
            reference=msgspec.to_builtins(model.reference) or UNSET,
        )


def read_export(
    given: object, limits: Limits
) -> tuple[list[Label], Encoder, Discriminant, Report, Reference | None]:
    """The parts of a `Model`, from parsed JSON."""
    if not isinstance(given, dict) or given.get("format") != "halfspace-model":
        raise _invalid("This is not what GET /models/{ref}/export gives.")
    if (version := given.get("version")) != VERSION:
        raise _invalid(f"This release reads version {VERSION}, not {str(version)[:20]}.")
    try:
        file = msgspec.convert(given, ExportedModel)
        # Through JSON, where NaN is null: what is accepted here must read back from the store.
        reported = {name: given[name] for name in Report.__struct_fields__ if name in given}
        report = msgspec.json.decode(to_json(reported), type=Report)
        encoder = read_encoder(file.encoder, limits)
        reference = msgspec.convert(file.reference, Reference) if file.reference else None
    except (msgspec.ValidationError, orjson.JSONEncodeError) as error:
        raise _invalid(f"The model is not valid: {str(error)[:300]}.") from None
    classes = file.classes
    limits.check_classes(len(classes), "The model")
    finite = all(math.isfinite(name) for name in classes if isinstance(name, float))
    if not finite or len({cell_text(name) for name in classes}) < len(classes):
        raise _invalid("classes must be distinct and finite.")
    two = len(classes) == 2
    if (file.positive not in classes) if two else (file.positive is not None):
        raise _invalid("positive must be one of two classes, and null for more.")
    if report.decision and not (two and report.decision.label == file.positive):
        raise _invalid("decision.class must be the positive one of two classes.")
    if report.intervals and not _intervals_fit(report.intervals, encoder):
        raise _invalid("intervals do not fit the model's features.")
    widths = [*map(len, reference.typical)] if reference else []
    is_typical = widths in ([], [len(encoder.used)] * (1 if two else len(classes)))
    if reference and not (is_typical and reference.fits(encoder.columns, len(classes))):
        raise _invalid("reference does not fit the model's columns and classes.")
    if report.validation:
        _matrix(report.validation.confusion, "validation.confusion", len(classes), len(classes))
    functions = 1 if two else len(classes)
    discriminant = Discriminant(
        _matrix(file.weights, "weights", functions, encoder.width),
        _matrix([file.bias], "bias", 1, functions)[0],
        None if file.positive is None else classes.index(file.positive),
        file.temperature,
        encoder.basis,
    )
    return classes, encoder, discriminant, report, reference


def read_encoder(given: dict[str, Any], limits: Limits) -> Encoder:
    try:
        encoder = msgspec.convert(given, Encoder)
        encoder.check(limits)
        # The records' defaults are for building them. In a file, a field left out is damage.
        whole = all(column.keys() >= _COLUMN_FIELDS for column in given["columns"])
        require(whole, f"each column needs {', '.join(sorted(_COLUMN_FIELDS))}")
    except msgspec.ValidationError as error:
        raise _invalid(f"The model's encoder is not valid: {str(error)[:300]}.") from None
    return encoder


def _intervals_fit(intervals: Intervals, encoder: Encoder) -> bool:
    levels = {each.name: len(each.levels) for each in encoder.columns}
    are_known = all(0 <= n < levels.get(name, 0) for name, n in intervals.references.items())
    are_pairs = all(each is None or len(each) == 2 for each in intervals.bounds)
    return are_known and are_pairs and len(intervals.bounds) in (0, encoder.plain.width)


def _matrix(rows: list[list[Any]], name: str, height: int, width: int) -> Floats:
    fits = len(rows) == height and all(len(row) == width for row in rows)
    if not fits or not np.isfinite(matrix := np.array(rows, float)).all():
        raise _invalid(f"{name} must be {height} x {width} finite numbers.")
    return matrix


def _invalid(detail: str) -> HalfspaceError:
    return HalfspaceError("bad_model", detail)

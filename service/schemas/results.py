"""Jobs, models, histories and names, as the API gives them."""

from marshmallow import Schema, fields, validate
from webargs.fields import DelimitedList

from halfspace.features import BASES
from halfspace.model.report import Decision, Failure, Report, Standing, Training, Validation
from halfspace.schemas import Choice, List, Strict, schema_of
from halfspace.training.spec import JobSpec
from service.schemas.base import MATRIX, NUMBERS, SCALAR, about
from store.jobs import ENDINGS, UNFINISHED

_TRAINING, _VALIDATION = schema_of(Training), schema_of(Validation)


def _objects(text: str, *keys: str) -> fields.Raw:
    return fields.Raw(
        metadata=about(text, type="array", items={"type": "object", "required": keys})
    )


class Progress(Schema):
    phase = fields.String(required=True)
    fraction = fields.Float(
        metadata=about("An estimate of the share that is done. It never falls.")
    )
    iteration = fields.Integer(allow_none=True)
    criterion = fields.Float(allow_none=True)
    errors = fields.Integer(allow_none=True)


class Promotion(Schema):
    name = fields.String(required=True)
    promoted = fields.Boolean(required=True)
    reason = fields.String(required=True)
    previous = fields.String(allow_none=True, metadata=about("The name's model until then."))


class Job(Schema):
    id = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(UNFINISHED + ENDINGS))
    model = fields.String(required=True, allow_none=True)
    spec = fields.Dict(
        required=True, metadata=about("The request, with defaults filled in.", title="Request")
    )
    attempts = fields.Integer(required=True)
    progress = fields.Nested(Progress, allow_none=True)
    training = fields.Nested(_TRAINING, allow_none=True)
    validation = fields.Nested(_VALIDATION, allow_none=True)
    decision = fields.Nested(schema_of(Decision))
    leaderboard = List(fields.Nested(schema_of(Standing)), metadata=about("Best first."))
    promotion = fields.Nested(Promotion, allow_none=True)
    notes = fields.List(fields.String())
    error = fields.Nested(schema_of(Failure), allow_none=True)
    created_at = fields.String(required=True)
    started_at = fields.String(allow_none=True)
    finished_at = fields.String(allow_none=True)


class History(Schema):
    iteration = fields.Raw(required=True, metadata=NUMBERS)
    criterion = fields.Raw(required=True, metadata=NUMBERS)
    errors = fields.Raw(required=True, metadata=NUMBERS)
    step = fields.Raw(required=True, metadata=NUMBERS)
    seconds = fields.Raw(required=True, metadata=NUMBERS)
    weights = fields.Raw(
        metadata=about(
            "Of small models, in the data's units, bias first: a vector for each point with two "
            "classes, and a vector per class with more.",
            type="array",
            items={"type": "array", "items": {}},
        )
    )
    trace = fields.Raw(
        metadata=about(
            "With `solver.trace`, for each update its `pass`, its `row` (from 1, or null for a "
            "batch) and the `weights` after it.",
            type="array",
            items={"type": "object", "required": ["pass", "row", "weights"]},
        )
    )


_BASIS = {"oneOf": [{"const": "linear"}, {"type": "array", "items": {"enum": list(BASES)}}]}


class ModelSummary(Schema):
    id = fields.String(required=True)
    job = fields.String(allow_none=True, metadata=about("Null for an imported model."))
    dataset = fields.Raw(
        allow_none=True, metadata={"type": ["string", "array"], "items": {"type": "string"}}
    )
    label = fields.String(required=True)
    classes = fields.Raw(required=True, metadata={"type": "array", "items": SCALAR})
    positive = schema_of(JobSpec)().fields["positive"]
    degree = fields.Integer(required=True)
    basis = fields.Raw(
        dump_default="linear", metadata=about("`linear`, or the learnt blocks.", **_BASIS)
    )
    training = fields.Nested(_TRAINING, required=True)
    validation = fields.Nested(_VALIDATION, allow_none=True)
    decision = fields.Nested(schema_of(Decision))
    notes = fields.List(fields.String())
    created_at = fields.String(required=True)


class ModelDetail(ModelSummary):
    inputs = _objects("Every column but the label and `drop`, in file order.", "name", "type")
    ignored = _objects("Inputs that do not affect the score.", "name", "reason")
    importance = schema_of(Report)().fields["importance"]
    monotone = schema_of(Report)().fields["monotone"]
    words = schema_of(Report)().fields["words"]
    features = fields.Raw(metadata={"type": "array", "items": {"type": "string"}})
    weights = fields.Raw(metadata=about("One row for two classes, else one per class.", **MATRIX))
    bias = fields.Raw(metadata=NUMBERS)
    ranges = fields.Dict(metadata=about("Each number's least and greatest in training."))
    scaling = fields.Dict(metadata=about("What comes before products or a learnt basis."))
    temperature = fields.Float(metadata=about("Probabilities are softmax(scores / temperature)."))


class Target(Schema):
    model = fields.String(required=True)
    moved_at = fields.String(required=True)


class Name(Schema):
    name = fields.String(required=True)
    model = fields.String(required=True)
    moved_at = fields.String(required=True)
    earlier = fields.List(fields.Nested(Target), metadata=about("Newest first; not in lists."))


class NameMove(Strict):
    model = fields.String(required=True, validate=validate.Length(1, 64))


class ExportQuery(Strict):
    format = fields.String(load_default="json", validate=Choice(("json", "onnx", "sql")))
    echo = fields.List(
        fields.String(validate=validate.Length(1)),
        load_default=list,
        metadata=about("For `sql`: columns of the table to give too, such as its key."),
    )


class PlotQuery(Strict):
    compare = DelimitedList(
        fields.String(),
        load_default=list,
        validate=validate.Length(max=8),
        metadata=about("For `convergence`: other jobs or models to overlay, separated by commas."),
    )
    update = fields.Integer(
        load_default=0,
        validate=validate.Range(0),
        metadata=about("For `update`: which of the trace, from 1. 0 is the start."),
    )
    x = fields.String(
        load_default=None, metadata=about("For `regions` and `update`: a numeric input.")
    )
    y = fields.String(load_default=None, metadata=about("Another, with `x`."))


class Readiness(Schema):
    ready = fields.Boolean(required=True)
    workers = fields.Integer(required=True, metadata=about("Live worker processes."))
    queued = fields.Integer(required=True)
    running = fields.Integer(required=True)


class WaitQuery(Strict):
    wait = fields.Float(
        load_default=0,
        validate=validate.Range(0),
        metadata=about("Answer as soon as the job ends, or after this many seconds (50 at most)."),
    )

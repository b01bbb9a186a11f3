"""Jobs, models, histories and names, as the API gives them."""

from marshmallow import Schema, fields, validate
from webargs.fields import DelimitedList

from service.schemas.base import MATRIX, NUMBERS, SCALAR, Choice, Strict, about, scalar
from store.jobs import ENDINGS, UNFINISHED

STOPS = ("separated", "converged", "not_separable", "max_iter", "max_seconds")


def _objects(text: str, *keys: str) -> fields.Raw:
    return fields.Raw(
        metadata=about(text, type="array", items={"type": "object", "required": keys})
    )


class Training(Schema):
    solver = fields.String(required=True)
    stop = fields.String(required=True, validate=validate.OneOf(STOPS))
    separable = fields.Boolean(allow_none=True, metadata=about("Null unless proved."))
    iterations = fields.Integer()
    updates = fields.Integer(allow_none=True)
    errors = fields.Integer(metadata=about("Training rows that the model predicts wrongly."))
    criterion = fields.Float(allow_none=True)
    margin = fields.Float(allow_none=True)
    seconds = fields.Float(metadata=about("The final fit alone."))
    rows = fields.Integer()
    options = fields.Dict(metadata=about("The solver's options, with the rate that it used."))
    certificate = fields.Dict(metadata=about("Proof that no linear machine separates the rows."))


class ClassFigures(Schema):
    precision = fields.Float(required=True, allow_none=True)
    recall = fields.Float(required=True, allow_none=True)
    f1 = fields.Float(required=True, allow_none=True)
    rows = fields.Integer(required=True)


class Threshold(Schema):
    threshold = fields.Float(required=True)
    flagged = fields.Float(required=True, metadata=about("The share of rows called positive."))
    precision = fields.Float(required=True, allow_none=True)
    recall = fields.Float(required=True, allow_none=True)


class Importance(Schema):
    name = fields.String(required=True)
    importance = fields.Float(required=True)


class Validation(Schema):
    method = fields.String(required=True, validate=validate.OneOf(("folds", "holdout", "dataset")))
    rows = fields.Integer(metadata=about("Rows scored."))
    accuracy = fields.Float(required=True)
    baseline_accuracy = fields.Float(metadata=about("Of always choosing the commonest class."))
    balanced_accuracy = fields.Float()
    log_loss = fields.Float(allow_none=True)
    auc = fields.Float(allow_none=True)
    confusion = fields.Raw(
        required=True, metadata=about("True class by row, predicted by column.", **MATRIX)
    )
    per_class = fields.Dict(fields.String(), fields.Nested(ClassFigures))
    thresholds = fields.List(fields.Nested(Threshold), metadata=about("For two classes."))


class Progress(Schema):
    phase = fields.String(required=True)
    fraction = fields.Float(metadata=about("The share of the job's fits that are done."))
    iteration = fields.Integer(allow_none=True)
    criterion = fields.Float(allow_none=True)
    errors = fields.Integer(allow_none=True)


class JobError(Schema):
    code = fields.String(required=True)
    detail = fields.String(required=True)
    certificate = fields.Dict(metadata=about("With `not_separable`: `rows` and `weights`."))


class Promotion(Schema):
    name = fields.String(required=True)
    promoted = fields.Boolean(required=True)
    reason = fields.String(required=True)
    previous = fields.String(allow_none=True, metadata=about("The name's model until then."))


class Job(Schema):
    id = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(UNFINISHED + ENDINGS))
    model = fields.String(required=True, allow_none=True)
    spec = fields.Dict(required=True, metadata=about("The request, with defaults filled in."))
    attempts = fields.Integer(required=True)
    progress = fields.Nested(Progress, allow_none=True)
    training = fields.Nested(Training, allow_none=True)
    validation = fields.Nested(Validation, allow_none=True)
    leaderboard = _objects("Of a comparison, best first.", "solver", "degree", "status")
    promotion = fields.Nested(Promotion, allow_none=True)
    notes = fields.List(fields.String())
    error = fields.Nested(JobError, allow_none=True)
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
        )
    )


class ModelSummary(Schema):
    id = fields.String(required=True)
    job = fields.String(allow_none=True, metadata=about("Null for an imported model."))
    dataset = fields.String(allow_none=True)
    label = fields.String(required=True)
    classes = fields.Raw(required=True, metadata={"type": "array", "items": SCALAR})
    positive = scalar("Of two classes, the one on the g(x) > 0 side.", allow_none=True)
    degree = fields.Integer(required=True)
    training = fields.Nested(Training, required=True)
    validation = fields.Nested(Validation, allow_none=True)
    notes = fields.List(fields.String())
    created_at = fields.String(required=True)


class Model(ModelSummary):
    inputs = _objects("Every column but the label and `drop`, in file order.", "name", "type")
    ignored = _objects("Inputs that do not affect the score.", "name", "reason")
    importance = fields.List(
        fields.Nested(Importance), metadata=about("Inputs by their share of the scores' spread.")
    )
    features = fields.Raw(metadata={"type": "array", "items": {"type": "string"}})
    weights = fields.Raw(metadata=about("One row for two classes, else one per class.", **MATRIX))
    bias = fields.Raw(metadata=NUMBERS)
    scaling = fields.Dict(metadata=about("Above degree 1: what comes before the products."))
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
    format = fields.String(load_default="json", validate=Choice(("json", "onnx")))


class PlotQuery(Strict):
    compare = DelimitedList(
        fields.String(),
        load_default=list,
        validate=validate.Length(max=8),
        metadata=about("For `convergence`: other jobs or models to overlay, separated by commas."),
    )
    x = fields.String(load_default=None, metadata=about("For `regions`: a numeric input."))
    y = fields.String(load_default=None, metadata=about("For `regions`: another, with `x`."))


class Readiness(Schema):
    ready = fields.Boolean(required=True)
    workers = fields.Integer(required=True, metadata=about("Live worker processes."))
    queued = fields.Integer(required=True)
    running = fields.Integer(required=True)

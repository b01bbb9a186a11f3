"""Whether a solver can take a problem of some shape, and its cost in work and memory."""

from dataclasses import replace

from solvers.catalog import SOLVERS, resolve
from solvers.errors import SolverError, invalid
from solvers.history import MAX_PATH_WEIGHTS, MAX_TRACED_ROWS
from solvers.shape import MAX_ORDER, Shape, hessian_form, in_sample_space, memory_length
from solvers.spec import SolverSpec


def check(spec: SolverSpec, shape: Shape) -> SolverSpec:
    """Resolve the spec, refusing whatever can be known to be wrong before the data is read."""
    spec = resolve(spec)
    if shape.weighted and not SOLVERS[spec.name].class_weights:
        raise invalid(
            f"class_weight has no meaning for {spec.name}, which allows no errors to weigh. "
            "Leave it out, or choose svm."
        )
    if shape.signed and spec.step != "auto":
        raise invalid(
            "features.monotone needs a solver with the step auto, such as logistic, svm or "
            "least_squares at their defaults."
        )
    if shape.streamed and not streams(spec):
        raise SolverError("too_large", f"{spec.name} needs all the rows in memory at once.")
    if spec.targets not in (None, "ones") and shape.classes > 2:
        raise invalid(
            f"targets other than ones need two classes, and there are {shape.classes}. "
            "Leave targets out, or choose two with classes."
        )
    if isinstance(spec.targets, tuple) and len(spec.targets) != shape.rows:
        raise invalid(
            f"targets has {len(spec.targets):,} numbers for {shape.rows:,} training rows. "
            "Give one per row."
        )
    if spec.trace and (shape.rows > MAX_TRACED_ROWS or shape.unknowns > MAX_PATH_WEIGHTS):
        raise invalid(
            f"trace is for up to {MAX_TRACED_ROWS:,} rows and {MAX_PATH_WEIGHTS} weights, and this "
            f"has {shape.rows:,} and {shape.unknowns:,}. Leave it out, or use a smaller table."
        )
    width = shape.features + 1
    lengths = [len(row) for row in spec.init or () if isinstance(row, tuple)]
    if lengths and not shape.exact:
        width = min(width, lengths[0])
    if lengths and lengths != [width] * shape.functions:
        rows = "one list" if shape.functions == 1 else f"{shape.functions} lists, one per class,"
        raise invalid(f"init must be {rows} of {width:,} numbers: the bias, then each weight.")
    if spec.factors_hessian and (order := _order(spec, shape)) > MAX_ORDER + 1:
        what = "step newton" if spec.step else spec.name
        remedy = "Leave step out" if spec.step else "Choose svm"
        raise SolverError(
            "too_large",
            f"{what} would factor a {order:,} x {order:,} matrix, and the limit is "
            f"{MAX_ORDER:,}. {remedy}, or use fewer features.",
        )
    return spec


def streams(spec: SolverSpec) -> bool:
    """Whether it can fit rows that are read a part at a time."""
    return SOLVERS[spec.name].streams and not isinstance(spec.targets, tuple)


def effort(spec: SolverSpec, shape: Shape) -> float:
    """A rough cost of a default second-order fit, in the units of `Shape.work`."""
    reduced = _reduced(spec, shape)
    form = hessian_form(reduced, shared=SOLVERS[spec.name].loss.quadratic)
    side = {"full": _order(spec, shape), "blocks": reduced.features, "diagonal": 0}[form]
    sampled = max(min(shape.rows, 8 * side), shape.features)
    # Matrix products run about five times as fast as a pass does.
    return 30 * shape.work + (sampled + 3 * side) * side**2 / 5


def fit_bytes(spec: SolverSpec, shape: Shape) -> int:
    """Estimate the memory that a fit needs, X included."""
    matrix = 8 * shape.rows * shape.features if shape.nonzeros is None else 12 * shape.nonzeros
    return matrix + working_bytes(spec, shape)


def working_bytes(spec: SolverSpec, shape: Shape) -> int:
    """Estimate the memory that a fit needs beyond X."""
    spec = resolve(spec)
    numbers = 4_000_000 + shape.rows * (6 + 4 * shape.functions) + 12 * shape.unknowns
    if shape.nonzeros is not None:
        numbers += 2 * shape.nonzeros
    if not SOLVERS[spec.name].loss.curvature:
        return 8 * numbers
    if spec.l1 or shape.signed:  # Either the columns, or the working set's Hessian.
        return 8 * (numbers + 2 * (shape.nonzeros or 0) + 6 * min(shape.unknowns, 2500) ** 2)
    reduced = _reduced(spec, shape)
    form = hessian_form(reduced, shared=SOLVERS[spec.name].loss.quadratic)
    if reduced is not shape:
        numbers += 4 * shape.rows**2
    if spec.factors_hessian or form == "full":
        numbers += 5 * _order(spec, shape) ** 2
    elif form == "blocks":
        numbers += 2 * reduced.unknowns * reduced.features
    if not spec.factors_hessian:
        subsample = shape.rows * shape.features // 7 if shape.nonzeros is None else 0
        numbers += 2 * memory_length(reduced.unknowns) * reduced.unknowns + subsample
    return 8 * numbers


def _reduced(spec: SolverSpec, shape: Shape) -> Shape:
    if spec.init is None and in_sample_space(shape, exact=spec.factors_hessian):
        return replace(shape, features=shape.rows, nonzeros=None)
    return shape


def _order(spec: SolverSpec, shape: Shape) -> int:
    reduced = _reduced(spec, shape)
    return reduced.features + 1 if SOLVERS[spec.name].loss.quadratic else reduced.unknowns

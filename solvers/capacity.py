"""What the size of a problem allows: which optimisers fit, and how much memory they need."""

from dataclasses import dataclass, replace
from typing import Literal

from solvers.errors import SolverError
from solvers.procedures.procedure import RATED_STEPS, SOLVERS
from solvers.spec import Spec, invalid, resolve

# The side of the largest square matrix that an exact optimiser factors.
MAX_ORDER = 5000


@dataclass(frozen=True)
class Shape:
    """The size of a problem. `nonzeros` is None for a dense matrix."""

    rows: int
    features: int
    classes: int
    nonzeros: int | None = None
    weighted: bool = False
    exact: bool = True  # False where `features` is only an upper bound

    @property
    def functions(self) -> int:
        """The number k of discriminant functions."""
        return 1 if self.classes == 2 else self.classes

    @property
    def unknowns(self) -> int:
        return self.functions * (self.features + 1)

    @property
    def work(self) -> int:
        """The cost of one pass in multiply-adds, counting 20 for the loss of each score."""
        entries = self.rows * self.features if self.nonzeros is None else 4 * self.nonzeros
        return (entries + 20 * self.rows) * self.functions + self.unknowns


def is_exact(spec: Spec) -> bool:
    """Whether the optimiser factors a matrix of all the unknowns, however many they are."""
    return spec.step in (None, "newton")


def in_sample_space(shape: Shape, *, exact: bool) -> bool:
    """Whether to work in the span of the rows, which has fewer dimensions than the features."""
    return shape.features > max(shape.rows, 100) and shape.rows <= (MAX_ORDER if exact else 1000)


def hessian_form(shape: Shape, *, shared: bool) -> Literal["full", "blocks", "diagonal"]:
    """How much of the Hessian is worth factoring. Under least squares, classes share one block."""
    widest = 2500 if shape.nonzeros is None else 600
    if shared:
        return "full" if shape.features <= 2 * widest else "diagonal"
    if shape.features > widest or shape.unknowns * shape.features > MAX_ORDER**2:
        return "diagonal"
    return "full" if shape.functions == 1 or shape.unknowns <= 1200 else "blocks"


def memory_length(unknowns: int) -> int:
    """The steps that L-BFGS remembers: fewer where reading them rivals a pass over the data."""
    return 20 if unknowns < 50_000 else 5


def check(spec: Spec, shape: Shape) -> None:
    """Refuse whatever can be known to be wrong before the data is read."""
    check_resolved(resolve(spec), shape)


def check_resolved(spec: Spec, shape: Shape) -> None:
    if shape.weighted and not SOLVERS[spec.name].class_weights:
        raise invalid(
            f"class_weight has no meaning for {spec.name}, which allows no errors to weigh. "
            "Leave it out, or choose svm."
        )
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
    width = shape.features + 1
    if spec.init and not shape.exact:
        width = min(width, len(spec.init[0]))
    if spec.init is not None and [len(row) for row in spec.init] != [width] * shape.functions:
        rows = "one list" if shape.functions == 1 else f"{shape.functions} lists, one per class,"
        raise invalid(f"init must be {rows} of {width:,} numbers: the bias, then each weight.")
    if is_exact(spec) and (order := _order(spec, shape)) > MAX_ORDER + 1:
        what = "step newton" if spec.step else spec.name
        remedy = "Leave step out" if spec.step else "Choose svm"
        raise SolverError(
            "too_large",
            f"{what} would factor a {order:,} x {order:,} matrix, and the limit is "
            f"{MAX_ORDER:,}. {remedy}, or use fewer features.",
        )


def effort(spec: Spec, shape: Shape) -> float:
    """A rough cost of a default second-order fit, in the units of `Shape.work`."""
    reduced = _reduced(spec, shape)
    form = hessian_form(reduced, shared=spec.name == "least_squares")
    side = {"full": _order(spec, shape), "blocks": reduced.features, "diagonal": 0}[form]
    sampled = max(min(shape.rows, 8 * side), shape.features)
    # Matrix products run about five times as fast as a pass does.
    return 30 * shape.work + (sampled + 3 * side) * side**2 / 5


def fit_bytes(spec: Spec, shape: Shape) -> int:
    """Estimate the memory that a fit needs, X included."""
    matrix = 8 * shape.rows * shape.features if shape.nonzeros is None else 12 * shape.nonzeros
    return matrix + working_bytes(spec, shape)


def working_bytes(spec: Spec, shape: Shape) -> int:
    """Estimate the memory that a fit needs beyond X."""
    spec = resolve(spec)
    numbers = 4_000_000 + shape.rows * (6 + 4 * shape.functions) + 12 * shape.unknowns
    if shape.nonzeros is not None:
        numbers += 2 * shape.nonzeros
    if spec.step in RATED_STEPS and spec.name == "perceptron":
        return 8 * numbers
    reduced = _reduced(spec, shape)
    form = hessian_form(reduced, shared=spec.name == "least_squares")
    if reduced is not shape:
        numbers += 4 * shape.rows**2
    if is_exact(spec) or form == "full":
        numbers += 5 * _order(spec, shape) ** 2
    elif form == "blocks":
        numbers += 2 * reduced.unknowns * reduced.features
    if not is_exact(spec):
        subsample = shape.rows * shape.features // 7 if shape.nonzeros is None else 0
        numbers += 2 * memory_length(reduced.unknowns) * reduced.unknowns + subsample
    return 8 * numbers


def _reduced(spec: Spec, shape: Shape) -> Shape:
    if spec.init is None and in_sample_space(shape, exact=is_exact(spec)):
        return replace(shape, features=shape.rows, nonzeros=None)
    return shape


def _order(spec: Spec, shape: Shape) -> int:
    reduced = _reduced(spec, shape)
    return reduced.features + 1 if spec.name == "least_squares" else reduced.unknowns

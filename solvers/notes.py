"""What a user should be told about how a run ended."""

from collections.abc import Iterator

from solvers.criteria.criterion import Iterate
from solvers.driver import Run
from solvers.spec import Spec


def notes_on(spec: Spec, run: Run, point: Iterate, separable: bool | None) -> Iterator[str]:
    """`point` is the one that is returned."""
    if spec.margin == 0 and spec.name != "perceptron" and run.stop != "separated":
        yield (
            "With margin 0 the criterion is least at a = 0, which is no solution: descent cannot "
            "leave it and may slide into it. Give a positive margin."
        )
    if not point.weights[:, 1:].any():
        yield "All weights are zero, so the model gives every row the same class."
    if run.stop == "not_separable":
        yield "No hyperplane splits these classes. svm and logistic are made for such data."
    elif run.stop == "stalled":
        yield (
            "The run ended early and short of its goal, since rounding hides any further progress. "
            "Standardise the features, or raise tol."
        )
    elif run.stop in ("max_iter", "max_seconds"):
        yield _cut_short(spec, run, separable)
    elif run.stop == "separated" and spec.name == "logistic":
        yield (
            "The classes are separable, so with l2 0 there is no optimum and the probabilities "
            "are overconfident. Give a positive l2."
        )
    if point is not run.last:
        yield (
            f"The weights are those of iteration {run.best_iteration:,}, "
            "which made the fewest training errors."
        )


def _cut_short(spec: Spec, run: Run, separable: bool | None) -> str:
    ended = f"The run reached {run.stop} after {run.iterations:,} passes"
    if spec.name in ("perceptron", "ho_kashyap"):
        if separable:
            return f"{ended}. The data is separable: raise {run.stop}, or choose max_margin."
        return f"{ended} without separating the classes. max_margin can tell if that is possible."
    if spec.rate is not None and run.last.criterion > run.first.criterion:
        return f"{ended} with a higher criterion than at the start. Lower rate."
    faster = ", or leave update and step out" if spec.step not in (None, "auto") else ""
    if spec.name == "least_squares" and not (faster or spec.l2):
        faster = ", or give a positive l2"
    return f"{ended} without converging. Raise {run.stop}{faster}."

"""Fit a linear machine: the entry point of the package."""

import numpy as np

from solvers.capacity import check_resolved
from solvers.criteria.criterion import Criterion, Iterate, criterion_for
from solvers.driver import Driver, Run, Watch
from solvers.errors import SolverError
from solvers.history import MAX_PATH_WEIGHTS, HistoryRecorder
from solvers.notes import notes_on
from solvers.optimisers.descent import safe_rate
from solvers.optimisers.hard_margin import MarginSearch, certify, decide_separability
from solvers.problem import Problem, finite, margins
from solvers.procedures.smooth import Pairing, margin_plan, plan
from solvers.results import Fit, Floats
from solvers.spec import Spec, resolve

__all__ = ["Problem", "fit", "warm_up"]


def fit(
    spec: Spec,
    problem: Problem,
    *,
    seed: int = 0,
    warm: Fit | None = None,
    watch: Watch | None = None,
    quick: bool = False,
) -> Fit:
    """Train the solver that `spec` names, or raise SolverError.

    `warm` is a fit to similar data, used as the start where the optimum is unique. `watch` is
    called between iterations and during long ones, with a function that returns the history so
    far; whatever it raises ends the fit. `quick` is for fits that are only scored: it loosens the
    default tolerance, and leaves out the margin and the path of the weights.
    """
    spec = resolve(spec)
    check_resolved(spec, problem.shape)
    driver = Driver(spec.max_seconds, watch)
    shows_path = not quick and problem.shape.unknowns <= MAX_PATH_WEIGHTS

    def execute(chosen: Pairing) -> Run:
        recorder = HistoryRecorder(chosen.coordinates.to_original if shows_path else None)
        return driver.run(chosen.optimiser, chosen.rule, recorder)

    # Overflow is an outcome here, found by looking at the criterion.
    with np.errstate(all="ignore"):
        try:
            criterion = criterion_for(spec, problem, driver.tick)
            chosen = plan(spec, criterion, seed, warm, quick)
            run = execute(chosen)
            remarks: tuple[str, ...] = ()
            if isinstance(chosen.optimiser, MarginSearch) and run.stop in ("stalled", "diverged"):
                _require_separable(chosen.optimiser, criterion, driver)
                chosen = margin_plan(spec, criterion, rescale=True)
                run, remarks = execute(chosen), (_RESCALED,)
            _require_bounded(spec, criterion, chosen, run, driver)
            return _result(spec, criterion, chosen, run, driver, remarks, quick)
        except (FloatingPointError, OverflowError, np.linalg.LinAlgError) as error:
            raise _overflow() from error


def warm_up() -> None:
    """Compile or load both kernels. Each has one signature, for dense and sparse data alike."""
    problem = Problem(np.array([[0.0], [1.0]]), np.array([0, 1]), 2)
    for name in ("perceptron", "logistic"):
        fit(Spec(name), problem)


_RESCALED = (
    "The columns differ too much in scale for the widest margin to be found in their own units. "
    "This is the widest with every column at unit size; set features.standardize to true."
)


def _overflow() -> SolverError:
    return SolverError(
        "invalid_data",
        "The features, init or margin are too large to compute with. "
        "Set features.standardize to true, or use smaller numbers.",
    )


def _require_separable(search: MarginSearch, criterion: Criterion, driver: Driver) -> None:
    """Raise unless the data is separable after all, and rounding alone ended the search."""
    certificate = certify(criterion.problem, search.proof, criterion.tick)
    if certificate is None:
        separable, certificate = decide_separability(criterion)
        if separable:
            return
    if certificate is None:
        raise SolverError(
            "undecided",
            "The classes come so close that rounding decides whether a hyperplane splits them. "
            "Choose svm, whose soft margin needs no such answer.",
            history=driver.history(),
        )
    raise SolverError(
        "not_separable",
        "No hyperplane splits these classes, so max_margin has no answer; the certificate proves "
        "it. Choose svm, whose soft margin allows errors, or raise features.degree.",
        certificate=certificate,
        history=driver.history(),
    )


def _require_bounded(
    spec: Spec, criterion: Criterion, chosen: Pairing, run: Run, driver: Driver
) -> None:
    """Raise if the run blew up, or was on its way to when it reached its limit."""
    rated = chosen.rate is not None and spec.update is not None
    soaring = rated and spec.name != "perceptron"
    soaring = soaring and run.last.criterion > 1e6 * max(run.first.criterion, criterion.unit)
    if run.stop != "diverged" and not soaring:
        return
    if not rated:
        raise _overflow()
    advice = 1.0 if spec.name == "perceptron" else safe_rate(criterion, spec.update)
    if chosen.rate is not None and chosen.rate <= advice:
        raise _overflow()
    raise SolverError(
        "diverged",
        f"The criterion blew up: rate {chosen.rate:g} is too large for this data. "
        f"Set rate to {advice:.2g} or less, or leave it out to have a safe one chosen.",
        history=driver.history(),
    )


def _result(
    spec: Spec,
    criterion: Criterion,
    chosen: Pairing,
    run: Run,
    driver: Driver,
    remarks: tuple[str, ...],
    quick: bool,
) -> Fit:
    point = run.best if spec.keep == "best" else run.last
    weights = finite(chosen.coordinates.to_original(point.weights))
    separable, certificate = chosen.rule.separability
    if point.least > 0 and point.least > chosen.coordinates.problem.rounding(
        point.weights, driver.tick
    ):
        separable = True
    margin = None if quick else _margin(criterion.on(chosen.coordinates.problem), point)
    return Fit(
        weights=weights[:, 1:].copy(),
        bias=weights[:, 0].copy(),
        stop="max_iter" if run.stop == "stalled" or run.stop == "diverged" else run.stop,
        separable=separable,
        iterations=run.iterations,
        updates=run.last.updates,
        errors=point.errors,
        criterion=point.criterion,
        margin=margin,
        seconds=driver.seconds(),
        rate=chosen.rate,
        history=driver.history(),
        notes=remarks + tuple(notes_on(spec, run, point, separable)),
        support=chosen.optimiser.support() if isinstance(chosen.optimiser, MarginSearch) else None,
        certificate=certificate,
    )


def _margin(criterion: Criterion, point: Iterate) -> float | None:
    """The least (g_own − g_other)/‖w_own − w_other‖, or None where a normal is zero."""
    problem, normals = criterion.problem, point.weights[:, 1:]
    if problem.classes == 2:
        least = np.float64(point.least) / np.linalg.norm(normals)
    else:
        apart: Floats = np.array([np.linalg.norm(normals - own, axis=1) for own in normals])
        nearest = []
        for rows, block in problem.blocks(criterion.tick):
            scores = block @ normals.T
            scores += point.weights[:, 0]
            distances = margins(scores, problem.y[rows])
            distances /= apart.take(problem.y[rows], axis=0)
            nearest.append(distances.min())
        least = np.min(nearest)
    return float(least) if np.isfinite(least) else None

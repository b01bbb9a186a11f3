"""Fit a linear machine: the entry point of the package."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from solvers.capacity import check
from solvers.catalog import SOLVERS
from solvers.criteria.criterion import Criterion, Iterate
from solvers.criteria.kesler import margins
from solvers.driver import Driver, Run, Watch
from solvers.errors import SolverError
from solvers.history import MAX_PATH_WEIGHTS, HistoryRecorder
from solvers.optimisers.descent import safe_rate
from solvers.problem import Matrix, Problem, Tick, finite, product
from solvers.procedures.procedure import Context, Pairing
from solvers.results import Fit, Floats, Integers
from solvers.spec import SolverSpec
from solvers.streaming import StreamedCriterion, StreamedProblem
from solvers.threads import one_blas_thread
from solvers.tracing import Tracer
from solvers.trees.boosting import boost
from solvers.trees.workspace import Binned


def fit(
    spec: SolverSpec,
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
    far and with the share of the fit that seems done; whatever it raises ends the fit. `quick` is
    for fits that are only scored: it loosens the default tolerance, and leaves out the margin, the
    path of the weights and the trace.
    """
    spec = check(spec, problem.shape)
    procedure, driver = SOLVERS[spec.name], Driver(spec.max_seconds, watch)
    shows_path = not quick and problem.shape.unknowns <= MAX_PATH_WEIGHTS

    tracer: Tracer | None = None

    def execute(pairing: Pairing) -> Run:
        nonlocal tracer
        to_original, points = pairing.coordinates.to_original, pairing.optimiser
        if spec.trace and shows_path:
            points = (tracer := Tracer(to_original)).follow(points)
        return driver.run(
            points, pairing.rule, HistoryRecorder(to_original if shows_path else None)
        )

    # Overflow is an outcome here, found by looking at the criterion.
    is_tiny = problem.shape.work < 50_000  # BLAS would use one thread anyway.
    with np.errstate(all="ignore"), nullcontext() if is_tiny else one_blas_thread():
        try:
            criterion = _criterion(spec, problem, driver.tick)
            context = Context(spec, criterion, seed, warm, quick)
            run = execute(pairing := procedure.pair(context))
            if second := procedure.retry(context, pairing, run):
                run = execute(pairing := second)
            _require_bounded(context, pairing, run)
            result = _result(context, pairing, run, driver)
            return tracer.added_to(result, criterion, spec, seed) if tracer else result
        except SolverError as error:
            error.history = driver.history()
            raise
        except (FloatingPointError, OverflowError, np.linalg.LinAlgError) as error:
            raise _overflow() from error


def _criterion(spec: SolverSpec, problem: Problem, tick: Tick) -> Criterion:
    criterion_of = partial(SOLVERS[spec.name].criterion, spec, tick=tick)
    if not isinstance(problem, StreamedProblem):
        return criterion_of(problem)
    sample = criterion_of(problem.sample)
    return StreamedCriterion(problem, sample.loss, sample.terms, sample.penalty, tick, criterion_of)


def warm_up() -> None:
    """Compile or load the kernels. Each has one signature, for dense and sparse data alike."""
    problem = Problem(np.array([[0.0], [1.0]]), np.array([0, 1]), 2)
    for name in ("perceptron", "logistic"):
        fit(SolverSpec(name), problem)
    fit(SolverSpec("logistic", tol=0.1), replace(problem, X=csr_array(problem.X, dtype=np.float32)))
    fit(SolverSpec("logistic", l1=0.1), problem)
    rows = Binned(np.array([[0], [1]], np.uint16), np.array([0, 2]), np.array([True]))
    next(boost(rows, problem.y, None, np.zeros((1, 2)), np.random.default_rng(0)))


def _overflow() -> SolverError:
    return SolverError(
        "invalid_data",
        "The features, init or margin are too large to compute with. "
        "Set features.standardize to true, or use smaller numbers.",
    )


def _require_bounded(context: Context, pairing: Pairing, run: Run) -> None:
    """Raise if the run blew up, or was on its way to when it reached its limit."""
    criterion, update, rate = context.criterion, context.spec.update, pairing.rate
    curved = criterion.loss.curvature > 0  # No rate makes descent on a straight loss diverge.
    soaring = run.last.criterion > 1e6 * max(run.first.criterion, criterion.unit)
    if run.stop != "diverged" and not (rate and update and curved and soaring):
        return
    if not (rate and update) or rate <= (safe := safe_rate(criterion, update) if curved else 1.0):
        raise _overflow()
    raise SolverError(
        "diverged",
        f"The criterion blew up: rate {rate:g} is too large for this data. "
        f"Set rate to {safe:.2g} or less, or leave it out to have a safe one chosen.",
    )


def _result(context: Context, pairing: Pairing, run: Run, driver: Driver) -> Fit:
    spec, inner = context.spec, pairing.coordinates.problem
    point = run.best if spec.keep == "best" else run.last
    weights = finite(pairing.coordinates.to_original(point.weights))
    separable, certificate = pairing.rule.separability
    if point.least > 0 and point.least > inner.rounding(point.weights, driver.tick):
        separable = True
    return Fit(
        weights=weights[:, 1:].copy("K"),
        bias=weights[:, 0].copy(),
        stop="max_iter" if run.stop == "stalled" or run.stop == "diverged" else run.stop,
        separable=separable,
        iterations=run.iterations,
        updates=run.last.updates,
        errors=point.errors,
        criterion=point.criterion,
        margin=None if context.quick else _margin(context.criterion.on(inner), point),
        seconds=driver.seconds(),
        rate=pairing.rate,
        history=driver.history(),
        notes=(*pairing.notes, *_notes(spec, run, point, separable)),
        support=pairing.support() if pairing.support else None,
        certificate=certificate,
    )


def _notes(spec: SolverSpec, run: Run, point: Iterate, separable: bool | None) -> Iterator[str]:
    """What a user should be told about how a run ended. `point` is the one that is returned."""
    procedure = SOLVERS[spec.name]
    yield from procedure.notes(spec, run)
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
        advice = procedure.advice(spec, run, separable)
        yield f"The run reached {run.stop} after {run.iterations:,} passes{advice}"
    if point is not run.last:
        yield (
            f"The weights are those of iteration {run.best_iteration:,}, "
            "which made the fewest training errors."
        )


def _margin(criterion: Criterion, point: Iterate) -> float | None:
    """The least (g_own − g_other)/‖w_own − w_other‖, or None where a normal is zero."""
    problem, normals = criterion.problem, point.weights[:, 1:]
    if problem.classes == 2:
        least = np.float64(point.least) / np.linalg.norm(normals)
    else:
        apart: Floats = np.array([np.linalg.norm(normals - own, axis=1) for own in normals])

        def nearest(y: Integers, blocks: Iterator[tuple[slice, Matrix]]) -> float:
            found = []
            for rows, block in blocks:
                scores = product(block, normals.T)
                scores += point.weights[:, 0]
                distances = margins(scores, y[rows])
                distances /= apart.take(y[rows], axis=0)
                found.append(distances.min())
            return float(np.min(found))

        runs = (p.in_runs(partial(nearest, p.y), criterion.tick) for p in problem.parts())
        least = np.min([*chain.from_iterable(runs)])
    return float(least) if np.isfinite(least) else None

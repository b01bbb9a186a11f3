"""Gradient descent a ← a − η∇J, by the batch or by the sample."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, count

import numpy as np
from numpy.typing import NDArray

from solvers.criteria.arguments import EMPTY_TALLY, Rows, Schedule, State, frozen
from solvers.criteria.criterion import Criterion, Iterate
from solvers.history import may_be_recorded
from solvers.optimisers.line_search import backtrack
from solvers.problem import Problem
from solvers.results import Floats, Integers
from solvers.spec import SolverSpec

# The multiply-adds in one call of the compiled loop, which cannot be interrupted.
_CALL_WORK = 50_000_000
_FEW_PASSES = 20
_PAIRED_FEATURES = 50_000  # Two vectors of more weights overflow the second-level cache.

# From some points' iterations and least margins, whether the run may stop at each.
MayEnd = Callable[[Integers, Floats], NDArray[np.bool_]]


def gradient_descent(
    criterion: Criterion, spec: SolverSpec, seed: int, may_end: MayEnd | None = None
) -> tuple[Iterator[Iterate], float | None]:
    """The descent that a spec's `update` and `step` name, and its rate if it has one.

    With `may_end`, it leaves out the points that can neither end the run, be its best nor be in its
    history.
    """
    start = _start(criterion, spec)
    if spec.step == "optimal":
        return optimal(criterion, start), None
    rate = spec.rate or safe_rate(criterion, spec.update)
    if spec.update == "single":
        return single(criterion, start, spec, rate, seed, may_end), rate
    return batch(criterion, start, spec, rate), rate


def batch(criterion: Criterion, start: Floats, spec: SolverSpec, rate: float) -> Iterator[Iterate]:
    """Fixed or decreasing steps along the whole gradient."""
    here, mean = criterion.evaluate(start), start
    yield here.at
    for k in count(1):
        step = _step(rate, spec.step == "decreasing", k)
        here = criterion.evaluate(here.at.weights - step * here.gradient)
        point = here.at
        if spec.keep == "average":
            mean = mean + (point.weights - mean) / k
            point = criterion.evaluate(mean).at
        yield point._replace(step=step, updates=k)


def optimal(criterion: Criterion, start: Floats) -> Iterator[Iterate]:
    """η = ‖∇J‖² / ∇JᵀH∇J, halved where J would rise."""
    here, step = criterion.evaluate(start), 0.0
    for k in count():
        yield here.at._replace(step=step, updates=k)
        curvature = criterion.curvature_along(here.gradient, here)
        steepness = float(np.vdot(here.gradient, here.gradient))
        # Far out, the logistic loss is straight to the last bit.
        step = steepness / curvature if curvature > 1e-100 * steepness else 1.0
        if (found := backtrack(criterion, here, -step * here.gradient, halve=True)) is None:
            return
        here, step = found[0], step * found[1]


def single(
    criterion: Criterion,
    start: Floats,
    spec: SolverSpec,
    rate: float,
    seed: int,
    may_end: MayEnd | None,
) -> Iterator[Iterate]:
    """A step for each sample, and one for the penalty at the start of each pass."""
    state = initial_state(criterion, start, seed)
    if spec.keep == "average":
        state = state._replace(moments=np.zeros_like(start))
    schedule = _schedule(criterion, spec, rate)
    if criterion.problem.shape.streamed:
        return streamed_passes(criterion, schedule, state, np.random.default_rng(seed))
    return passes(criterion, schedule, state, ahead=True, may_end=may_end)


def single_updates(
    criterion: Criterion, spec: SolverSpec, rate: float, seed: int, last_pass: int
) -> Iterator[tuple[int, int, Floats]]:
    """The steps of `single`, one by one: the pass, the row (-1 for the penalty) and the weights."""
    from solvers.criteria import kernels

    state, rows = initial_state(criterion, _start(criterion, spec), seed), _rows(criterion.problem)
    schedule, reached = _schedule(criterion, spec, rate), np.empty_like(state.weights)
    visit = kernels.visit_two_classes if len(state.weights) == 1 else kernels.visit_machine
    for k in range(1, last_pass + 1):
        criterion.tick()
        step, tally = _step(rate, schedule.decreasing, k), EMPTY_TALLY.copy()
        kernels.open_pass(state, 0, step * schedule.l2, reached)
        if not np.array_equal(reached, state.weights):
            yield k, -1, state.weights.copy()
        if schedule.shuffle:
            kernels.shuffle(state.order, state.random)
        for place, row in enumerate(state.order.tolist()):
            before = tally[-1]
            span = kernels.Span(place, place + 1, 0, step)
            visit(rows, criterion.terms, state, span, reached, tally)
            if tally[-1] > before:
                yield k, row, state.weights.copy()


def _start(criterion: Criterion, spec: SolverSpec) -> Floats:
    return criterion.zero() if spec.init is None else np.array(spec.init)


def _schedule(criterion: Criterion, spec: SolverSpec, rate: float) -> Schedule:
    return Schedule(rate, spec.step == "decreasing", bool(spec.shuffle), criterion.penalty.l2)


def initial_state(criterion: Criterion, start: Floats, seed: int) -> State:
    shape, unused = criterion.problem.shape, np.empty((0, 0))
    random = np.array([(int(seed) + 1) * 0x9E3779B97F4A7C15 % 2**64], dtype=np.uint64)
    order, scratch = np.arange(len(criterion.terms.y)), np.empty((4, shape.functions))
    is_wide = _PAIRED_FEATURES < shape.features < (shape.nonzeros or 0) / 2
    pays = is_wide and shape.functions == 1 and not shape.streamed
    pairs = np.empty((shape.features + 1, 2)) if pays else unused
    return State(start.copy(), unused, unused, order, random, scratch, pairs)


def passes(
    criterion: Criterion,
    schedule: Schedule,
    state: State,
    *,
    ahead: bool,
    may_end: MayEnd | None = None,
) -> Iterator[Iterate]:
    """After each pass, yield the point that it began at. `ahead` batches short passes."""
    from solvers.criteria.kernels import descend

    shape = criterion.problem.shape
    rows = criterion.problem.remember("rows", lambda: _rows(criterion.problem))
    visits = max(1, _CALL_WORK * shape.rows // shape.work)
    most = max(1, min(visits // shape.rows, 4096, 250_000 // shape.unknowns)) if ahead else 1
    done, updates, shown, lowest = 0, 0, -1, np.inf
    while True:
        # Passes made beyond the end of the run are wasted, so look ahead only by a share of it.
        batched = min(most, max(done // 4, 100_000 // shape.work, 1))
        path = np.empty((batched, *state.weights.shape))
        tallies = np.repeat(EMPTY_TALLY[None], batched, axis=0)
        began, end = time.perf_counter(), (done + batched) * shape.rows
        for begin in range(done * shape.rows, end, visits):
            criterion.tick()
            stop = min(begin + visits, end)
            descend(rows, criterion.terms, schedule, state, begin, stop, path, tallies)
        pace = (time.perf_counter() - began) / batched
        before = [*accumulate(tallies[:, -1].tolist(), initial=updates)]
        places: Iterable[int] = range(batched)
        if may_end and done and batched > _FEW_PASSES:
            numbers, (_, _, costs, leasts, _) = np.arange(done, done + batched), tallies.T
            wanted = costs <= np.minimum.accumulate(np.minimum(costs, lowest))
            wanted |= may_be_recorded(numbers) | may_end(numbers, leasts)
            wanted[-1] = True  # So that the driver sees the time, and any overflow.
            places = np.flatnonzero(wanted).tolist()
        for place in places:
            k, tally, clock = done + place, tallies[place].tolist(), began + pace * (place + 1)
            point = _point(criterion, schedule, path[place], tally, k, int(before[place]))
            yield Iterate(*point, clock=clock, passes=k - shown)
            shown, lowest = k, min(lowest, point[3])
        done, updates = done + batched, before[-1]


def streamed_passes(
    criterion: Criterion, schedule: Schedule, state: State, rng: np.random.Generator
) -> Iterator[Iterate]:
    """As `passes`. A shuffle mixes the parts, and then the rows within each."""
    from solvers.criteria import kernels

    visit = kernels.visit_two_classes if len(state.weights) == 1 else kernels.visit_machine
    visits = updates = 0
    for done in count():
        reached, tally = np.empty_like(state.weights), EMPTY_TALLY.copy()
        rate = _step(schedule.rate, schedule.decreasing, done + 1)
        kernels.open_pass(state, visits, rate * schedule.l2, reached)
        for part in criterion.parts(rng if schedule.shuffle else None):
            criterion.tick()
            rows = part.problem.shape.rows
            own = state._replace(
                order=rng.permutation(rows) if schedule.shuffle else np.arange(rows)
            )
            span = kernels.Span(0, rows, visits, rate)
            visit(_rows(part.problem), part.terms, own, span, reached, tally)
            visits += rows
        yield Iterate(*_point(criterion, schedule, reached, tally.tolist(), done, updates))
        updates += int(tally[-1])


def _point(
    criterion: Criterion,
    schedule: Schedule,
    weights: Floats,
    tally: list[float],
    done: int,
    updates: int,
) -> tuple[Floats, float, int, float, float, float, int]:
    """The first fields of an `Iterate`."""
    value, errors, cost, least, _ = tally
    value += criterion.penalty.value(weights)
    step = _step(schedule.rate, schedule.decreasing, done) if done else 0.0
    return weights, value, int(errors), cost, least, step, updates


def safe_rate(criterion: Criterion, update: str | None) -> float:
    """1/L, where L bounds the curvature along any step: half the rate at which descent diverges."""
    problem, tick = criterion.problem, criterion.tick
    curvature = criterion.loss.curvature_bound(problem.classes, single=update == "single")

    def parts() -> Iterator[tuple[Problem, Floats | float]]:
        return ((p.problem, 1.0 if p.factors is None else p.factors) for p in criterion.parts())

    if update == "single":
        longest = max(float((f * part.squared_lengths(tick)).max()) for part, f in parts())
        return 1 / max(curvature * longest, criterion.penalty.l2)
    vector = np.random.default_rng(0).normal(size=(1, problem.shape.features + 1))
    for _ in range(20):  # the power method on YᵀY
        unit, vector = vector / np.linalg.norm(vector), np.zeros_like(vector)
        for part, factors in parts():
            vector += part.combine((factors * part.scores(unit, tick).T).T, tick)
    return 1 / (curvature * float(np.linalg.norm(vector)) + criterion.penalty.l2)


def _step(rate: float, decreasing: bool, k: int) -> float:
    return rate / k if decreasing else rate


def _rows(problem: Problem) -> Rows:
    X = problem.X
    if problem.shape.nonzeros is None:
        values, columns, starts = X.reshape(-1), np.empty(0, np.int32), np.empty(0)
    else:
        values, columns, starts = X.data, X.indices.astype(np.int32, copy=False), X.indptr
    return Rows(
        frozen(values, np.float64), frozen(columns).view(np.uint32), frozen(starts, np.int64)
    )

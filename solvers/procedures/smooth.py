"""What the procedures with a differentiable criterion share: any optimiser, run to the minimum."""

from collections.abc import Iterator

import numpy as np

from solvers.driver import Run
from solvers.errors import invalid
from solvers.linalg.conditioning import as_given, centred, translated, well_posed
from solvers.optimisers.descent import gradient_descent
from solvers.optimisers.dual_ascent import dual_ascent, suits_dual
from solvers.optimisers.logistic_dual import logistic_dual, suits_logistic_dual
from solvers.optimisers.newton import newton, quasi_newton, subsample_start
from solvers.optimisers.proximal import proximal_newton
from solvers.procedures.procedure import (
    BATCH,
    DESCENT,
    LIMITS,
    SECOND_ORDER,
    SINGLE,
    TOLERANCE,
    Context,
    Pairing,
    Procedure,
)
from solvers.results import Floats
from solvers.shape import Shape, in_sample_space
from solvers.spec import SolverSpec
from solvers.stopping import SECOND_ORDER_PASSES, Optimality, affordable_passes

SMOOTH = {**DESCENT, **LIMITS, "tol": TOLERANCE}


class Smooth(Procedure):
    # Where every sample keeps pulling at the optimum, single steps settle only if they shrink.
    combinations: tuple[tuple[str, str], ...] = SECOND_ORDER + BATCH + SINGLE[::-1]

    def pair(self, context: Context) -> Pairing:
        spec, criterion = context.spec, context.criterion
        if spec.step in ("auto", "newton"):
            route = self._second_order if criterion.penalty.is_smooth else self._proximal
            pairing = route(context)
            if context.quick and context.tol != spec.tol:  # A rough fit needs no safety factor.
                points = (point._replace(safety_factor=1.0) for point in pairing.optimiser)
                return pairing._replace(optimiser=points)
            return pairing
        optimiser, rate = gradient_descent(criterion, spec, context.seed)
        limit = spec.max_iter or affordable_passes(criterion.problem.shape, 1e9, 20, 10_000)
        rule = Optimality(criterion, criterion, limit, context.tol)
        return Pairing(optimiser, as_given(criterion.problem), rule, rate)

    def check(self, spec: SolverSpec) -> None:
        if spec.l1 and spec.step != "auto":
            remedy = "Leave update, step and rate out."
            raise invalid(f"l1 has no gradient at 0, so it needs the step auto. {remedy}")

    def second_order_passes(self, spec: SolverSpec, shape: Shape) -> int:
        return SECOND_ORDER_PASSES

    def notes(self, spec: SolverSpec, run: Run) -> Iterator[str]:
        if spec.margin == 0 and run.stop != "separated":
            yield (
                "With margin 0 the criterion is least at a = 0, which is no solution: descent "
                "cannot leave it and may slide into it. Give a positive margin."
            )

    def advice(self, spec: SolverSpec, run: Run, separable: bool | None) -> str:
        if spec.rate is not None and run.last.criterion > run.first.criterion:
            return " with a higher criterion than at the start. Lower rate."
        faster = ", or leave update and step out" * (spec.step != "auto")
        if not faster and self.loss.quadratic and not spec.l2:
            faster = ", or give a positive l2"
        return f" without converging. Raise {run.stop}{faster}."

    def _second_order(self, context: Context) -> Pairing:
        spec, criterion = context.spec, context.criterion
        problem, exact = criterion.problem, spec.factors_hessian
        coordinates = (
            centred(problem) if spec.init else well_posed(problem, criterion.tick, exact=exact)
        )
        inner = criterion.on(coordinates.problem)
        limit = spec.max_iter or self.second_order_passes(spec, problem.shape)
        rule = Optimality(criterion, inner, limit, context.tol)
        if not (spec.init or exact) and suits_dual(inner):
            return Pairing(dual_ascent(inner), coordinates, rule)
        if not (spec.init or exact) and suits_logistic_dual(inner):
            points = logistic_dual(inner, context.tol, limit, context.seed)
            return Pairing(points, coordinates, rule)
        if spec.init:
            start = translated(np.array(spec.init), inner.problem.origin)
        elif exact:
            start = inner.zero()
        elif (warm := self._warm_start(context)) is not None:
            start = translated(warm, inner.problem.origin)
        else:
            start = subsample_start(inner)
        return Pairing((newton if exact else quasi_newton)(inner, start), coordinates, rule)

    def _proximal(self, context: Context) -> Pairing:
        spec, criterion = context.spec, context.criterion
        coordinates = centred(criterion.problem)
        inner = criterion.on(coordinates.problem)
        start = np.array(spec.init) if spec.init else self._warm_start(context)
        start = inner.zero() if start is None else translated(start, inner.problem.origin)
        rule = Optimality(criterion, inner, spec.max_iter or SECOND_ORDER_PASSES, context.tol)
        return Pairing(proximal_newton(inner, start), coordinates, rule)

    def _warm_start(self, context: Context) -> Floats | None:
        """A similar fit's weights, where the start changes the work and not the answer."""
        spec, warm, shape = context.spec, context.warm, context.criterion.problem.shape
        if warm is None or warm.weights.shape != (shape.functions, shape.features):
            return None
        unique = spec.l2 and spec.keep == "last" and spec.max_iter is None
        moved = in_sample_space(shape, exact=False) and not shape.float32
        if not unique or self.loss.quadratic or moved:
            return None
        weights = np.ascontiguousarray(warm.augmented)
        return weights if shape.classes == 2 or spec.l1 else weights - weights.mean(axis=0)

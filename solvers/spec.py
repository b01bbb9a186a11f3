"""A choice of solver and options, and the rules that complete or refuse it."""

from dataclasses import dataclass
from typing import Any

from solvers.errors import SolverError
from solvers.options import OPTIONS
from solvers.procedures.procedure import RATED_STEPS, SOLVERS, default_keep


@dataclass(frozen=True)
class Spec:
    """None means that an option is not given, does not apply, or is derived from the data."""

    name: str
    update: str | None = None
    step: str | None = None
    rate: float | None = None
    shuffle: bool | None = None
    keep: str | None = None
    init: tuple[tuple[float, ...], ...] | None = None
    max_iter: int | None = None
    max_seconds: float | None = None
    tol: float | None = None
    margin: float | None = None
    targets: str | tuple[float, ...] | None = None
    l2: float | None = None

    def options(self) -> dict[str, Any]:
        """The name and every option that applies to this solver, ready for JSON."""
        applicable = SOLVERS[self.name].defaults
        return {"name": self.name} | {key: _listed(getattr(self, key)) for key in applicable}


def resolve(spec: Spec) -> Spec:
    """Fill in the defaults that do not depend on data, and refuse what has no meaning."""
    if spec.name not in SOLVERS:
        raise invalid(f"There is no solver {spec.name!r}. Choose from {', '.join(SOLVERS)}.")
    method = SOLVERS[spec.name]
    given = {
        option: _parse(spec.name, option, value)
        for option in OPTIONS
        if (value := getattr(spec, option)) is not None
    }
    if method.combinations:
        update, step = _combination(spec)
        given.update(update=update, step=step)
        given.setdefault("keep", default_keep(spec.name, update, step))
    if spec.name == "ho_kashyap":
        if given.get("rate", 0) > 1:
            raise invalid("ho_kashyap converges only for a rate of at most 1. Lower rate.")
        if spec.keep == "average":
            raise invalid("ho_kashyap has no noise to average away. Set keep to last or best.")
    return Spec(spec.name, **(method.defaults | given))


def invalid(detail: str) -> SolverError:
    return SolverError("invalid_solver", detail)


def _parse(name: str, option: str, value: Any) -> Any:
    applicable = SOLVERS[name].defaults
    if option not in applicable:
        raise invalid(
            f"{option} has no meaning for {name}, whose options are {', '.join(applicable)}. "
            "Leave it out."
        )
    try:
        return OPTIONS[option].parse(value)
    except ValueError as error:
        raise invalid(f"{option} must be {error}.") from None


def _combination(spec: Spec) -> tuple[str, str]:
    """The first valid (update, step) that agrees with everything the spec gives."""
    combinations = SOLVERS[spec.name].combinations
    needs_rate = spec.rate is not None or spec.keep == "average"
    for update, step in combinations:
        agrees = spec.update in (None, update) and spec.step in (None, step)
        if agrees and (step in RATED_STEPS or not needs_rate):
            return update, step
    if all(step != spec.step for _, step in combinations):
        reason = "needs curvature, and the perceptron's J_p is piecewise linear"
        remedy = "choose squared_perceptron"
    elif spec.update == "single":
        reason = "needs the gradient and Hessian of all samples, so update single cannot use it"
        remedy = "set update to batch"
    elif spec.rate is not None:
        reason, remedy = "finds its own length, so rate has no meaning", "leave rate out"
    else:
        reason, remedy = "has no noise for keep average to smooth", "set keep to last"
    raise invalid(f"step {spec.step} {reason}. Set step to fixed or decreasing, or {remedy}.")


def _listed(value: Any) -> Any:
    return [_listed(entry) for entry in value] if isinstance(value, tuple) else value

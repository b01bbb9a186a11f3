"""The solvers by name, and the rules that complete or refuse a spec. Does not load numba."""

import re
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from solvers.errors import invalid
from solvers.procedures import NAMES
from solvers.procedures.procedure import Procedure
from solvers.spec import SolverSpec

SOLVERS: dict[str, Procedure] = {
    name: import_module(f"solvers.procedures.{name}").PROCEDURE for name in NAMES
}
OPTIONS: dict[str, Any] = {
    field.name: field.type for field in msgspec.structs.fields(SolverSpec)[1:]
}

_RATED_STEPS = ("fixed", "decreasing")
_WORDS = {"`int | null`": "a whole number", ">=": "at least", "<=": "at most", ">": "greater than"}


def resolve(spec: SolverSpec) -> SolverSpec:
    """Fill in the defaults that do not depend on data, and refuse what has no meaning."""
    if spec.name not in SOLVERS:
        raise invalid(f"There is no solver {spec.name!r}. Choose from {', '.join(SOLVERS)}.")
    procedure = SOLVERS[spec.name]
    given = {
        option: _parse(spec.name, option, value)
        for option in OPTIONS
        if (value := getattr(spec, option)) is not None
    }
    if procedure.combinations:
        given["update"], given["step"] = pair = _combination(spec)
        # Where descent may cycle, the last weights are arbitrary.
        cycles = not procedure.loss.curvature or pair == ("single", "fixed")
        given.setdefault("keep", "best" if cycles else "last")
    spec = SolverSpec(spec.name, **{**procedure.defaults, **given})
    procedure.check(spec)
    return spec


def options_of(spec: SolverSpec) -> dict[str, Any]:
    """The name and every option that applies to this solver."""
    return {key: getattr(spec, key) for key in ("name", *SOLVERS[spec.name].defaults)}


def describe() -> list[dict[str, Any]]:
    """Describe every solver, ready for JSON."""
    return [
        {
            "name": name,
            "minimises": procedure.minimises,
            "choose_when": procedure.choose_when,
            "options": {
                option: {"default": default, "help": OPTIONS[option].__metadata__[0].description}
                for option, default in options_of(resolve(SolverSpec(name))).items()
                if option != "name"
            },
            "combinations": [{"update": u, "step": s} for u, s in procedure.combinations],
            "class_weights": procedure.class_weights,
        }
        for name, procedure in SOLVERS.items()
    ]


def _parse(name: str, option: str, value: Any) -> Any:
    applicable = SOLVERS[name].defaults
    if option not in applicable:
        raise invalid(
            f"{option} has no meaning for {name}, whose options are {', '.join(applicable)}. "
            "Leave it out."
        )
    if isinstance(value, float) and not np.isfinite(value):
        raise invalid(f"{option} must be finite.")
    try:
        value = msgspec.convert(value, OPTIONS[option])
    except msgspec.ValidationError as error:
        fault = re.sub("|".join(map(re.escape, _WORDS)), lambda found: _WORDS[found[0]], str(error))
        raise invalid(f"{option}: {fault}.") from None
    if option != "init" or all(isinstance(row, tuple) for row in value):
        return value
    if any(isinstance(row, tuple) for row in value):
        raise invalid("init must be a list of numbers, bias first, or one such list per class.")
    return (value,)


def _combination(spec: SolverSpec) -> tuple[str, str]:
    """The first valid (update, step) that agrees with everything the spec gives."""
    combinations = SOLVERS[spec.name].combinations
    needs_rate = spec.rate is not None or spec.keep == "average"
    for update, step in combinations:
        agrees = spec.update in (None, update) and spec.step in (None, step)
        if agrees and (step in _RATED_STEPS or not needs_rate):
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

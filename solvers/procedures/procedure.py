"""The table of solvers: their options, defaults and valid combinations."""

from dataclasses import dataclass
from typing import Any

from solvers.options import OPTIONS

TOLERANCE = 1e-8
RATED_STEPS = ("fixed", "decreasing")


@dataclass(frozen=True)
class Procedure:
    """One solver.

    `defaults` has every option that applies, with None where the default depends on the data or
    on other options. `combinations` lists the valid (update, step) pairs in order of preference:
    a spec gets the first that agrees with the options it gives.
    """

    minimises: str
    choose_when: str
    defaults: dict[str, Any]
    combinations: tuple[tuple[str, str], ...] = ()
    class_weights: bool = True


_LIMITS: dict[str, Any] = {"max_iter": None, "max_seconds": None}
_DESCENT = {
    "update": None,
    "step": None,
    "rate": None,
    "shuffle": True,
    "keep": None,
    "init": None,
    **_LIMITS,
}
_SMOOTH = {**_DESCENT, "tol": TOLERANCE}

_BATCH = (("batch", "fixed"), ("batch", "decreasing"))
_SINGLE = (("single", "fixed"), ("single", "decreasing"))
_CURVED = (("batch", "auto"), ("batch", "optimal"), ("batch", "newton"))
# Where every sample keeps pulling at the optimum, single steps settle only if they shrink.
_REGRESSION = _CURVED + _BATCH + _SINGLE[::-1]

SOLVERS: dict[str, Procedure] = {
    "perceptron": Procedure(
        "J_p = Σ (b − a·y) over a·y ≤ b",
        "The classes may be separable and any separating hyperplane will do.",
        {**_DESCENT, "rate": 1.0, "margin": 0.0},
        _SINGLE + _BATCH,
    ),
    "squared_perceptron": Procedure(
        "J_q = Σ (b − a·y)² over a·y ≤ b",
        "You want the perceptron's aim with a smooth criterion, which has an optimum on any data.",
        {**_SMOOTH, "margin": 1.0},
        _CURVED + _BATCH + _SINGLE,
    ),
    "relaxation": Procedure(
        "J_r = ½ Σ (b − a·y)² / ‖y‖² over a·y ≤ b",
        "As squared_perceptron, where the longest rows should not dominate.",
        {**_SMOOTH, "margin": 1.0},
        _CURVED + _SINGLE + _BATCH,
    ),
    "least_squares": Procedure(
        "J_s = ‖Ya − b‖²",
        "You want the quickest fit, or Fisher's direction. It can miss a separating hyperplane.",
        {**_SMOOTH, "targets": "ones", "l2": 0.0},
        _REGRESSION,
    ),
    "ho_kashyap": Procedure(
        "J_s = ‖Ya − b‖² over a and b > 0",
        "You want a separating hyperplane if there is one, and a usable model if there is none.",
        {"rate": 0.5, "keep": "last", **_LIMITS, "tol": TOLERANCE},
    ),
    "max_margin": Procedure(
        "‖w‖ with every a·y ≥ 1",
        "You want the widest separating hyperplane, or proof that none exists.",
        {**_LIMITS, "tol": TOLERANCE},
        class_weights=False,
    ),
    "svm": Procedure(
        "Σ max(0, 1 − a·y)² + (l2/2)‖w‖²",
        "The classes overlap and accuracy matters most.",
        {**_SMOOTH, "l2": 1.0},
        _REGRESSION,
    ),
    "logistic": Procedure(
        "Σ log(1 + exp(−a·y)) + (l2/2)‖w‖²",
        "You need probabilities, or have no reason to choose another.",
        {**_SMOOTH, "l2": 1.0},
        _REGRESSION,
    ),
}


def default_keep(name: str, update: str, step: str) -> str:
    """Keep the best weights wherever the data may make the method cycle."""
    cycles = name == "perceptron" or (update, step) == ("single", "fixed")
    return "best" if cycles else "last"


def describe() -> list[dict[str, Any]]:
    """Describe every solver, ready for JSON."""
    return [_describe(name, method) for name, method in SOLVERS.items()]


def _describe(name: str, method: Procedure) -> dict[str, Any]:
    defaults = dict(method.defaults)
    if method.combinations:
        update, step = method.combinations[0]
        defaults.update(update=update, step=step, keep=default_keep(name, update, step))
    return {
        "name": name,
        "minimises": method.minimises,
        "choose_when": method.choose_when,
        "options": {
            option: {"default": default, "help": OPTIONS[option].help}
            for option, default in defaults.items()
        },
        "combinations": [{"update": update, "step": step} for update, step in method.combinations],
        "class_weights": method.class_weights,
    }

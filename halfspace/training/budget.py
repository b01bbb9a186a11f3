"""How many rows `auto` learns a basis from. Work is counted, not timed, so that it repeats."""

from halfspace.training.task import Task

SEARCH_ROWS, FINAL_ROWS, SCORED_ROWS = 40_000, 200_000, 40_000
_MOST_SCORES = 600_000  # rows times discriminant functions, while searching
_FEWEST_ROWS_PER_CLASS = 5
_MOST_CLASSES = 200


def can_learn(task: Task, splits: int) -> bool:
    plan = task.plan
    enough = min(plan.rows, most_rows(task, splits)) >= _FEWEST_ROWS_PER_CLASS * len(plan.classes)
    return enough and len(plan.classes) <= _MOST_CLASSES and plan.may_learn


def most_rows(task: Task, splits: int | None) -> int:
    """The most rows in each of `splits` matrices held at once or, with None, in the final fit."""
    plan = task.plan.with_basis(("curves", "radial"))
    shape = plan.shape(1)
    rows = min(SEARCH_ROWS, _MOST_SCORES // shape.functions)
    rows *= 1 if splits else FINAL_ROWS // SEARCH_ROWS
    # A row has its features in single precision, and its signals in three forms.
    row_bytes = plan.rough_row_bytes + 20 * plan.signals
    return min(rows, task.limits.job_memory_bytes // (3 * row_bytes * (splits or 1)))

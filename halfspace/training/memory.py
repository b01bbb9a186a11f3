"""How many of a dataset's rows a job holds in memory, judged from its profile alone."""

from dataclasses import replace

from halfspace.errors import HalfspaceError
from halfspace.features import BASES
from halfspace.features.roles import is_event_date, is_repeating_identifier
from halfspace.limits import Limits
from halfspace.tables.profile import Profile
from halfspace.training.plan import Plan
from halfspace.training.spec import TrainingSpec
from solvers.capacity import fit_bytes, streams

_FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS, _MOST_SAMPLE_BYTES = 1000, 1_000_000, 500 << 20
_PARTS_BYTES = 64 << 20  # for those that are being read and encoded
_HEADROOM = 0.5  # Of what the rows take, for the splits and the scores of validation.
_TEXT_CELL_BYTES = 32  # beside its characters: its place, and its number or its level


def needed_columns(plan: Plan, profile: Profile) -> list[str]:
    """The label and weights, the inputs that are used, and whatever validation may split by."""
    splitting = (
        column.name
        for column in profile.columns
        if is_event_date(column) or is_repeating_identifier(column, profile.rows)
    )
    roles = plan.label, plan.weight, plan.group, plan.time
    names = *roles, *plan.used_names, *splitting
    return [*dict.fromkeys(filter(None, names))]


def sized_plan(spec: TrainingSpec, plan: Plan) -> Plan:
    """The plan with the widest basis that a completed spec may fit to all its rows."""
    if spec.named_solvers and spec.features.basis == "auto" and plan.may_learn:
        return plan.with_basis(BASES)
    # `auto` learns a basis from as many rows as fit in memory.
    return plan if spec.named_solvers else plan.with_basis(())


def needed_bytes(spec: TrainingSpec, plan: Plan, rows: int) -> int:
    """The memory that a completed spec needs to hold `rows` rows, and to stream any others."""
    sized, share = sized_plan(spec, plan), rows / plan.rows
    shape = sized.shape(sized.degree)
    nonzeros = shape.nonzeros and round(shape.nonzeros * share)
    shape = replace(shape, rows=rows, nonzeros=nonzeros, streamed=share < 1)
    fit = max(fit_bytes(solver, shape) for solver in spec.solvers_or_logistic)
    return round(share * _table_bytes(plan)) + fit + _PARTS_BYTES * shape.streamed


def held_rows(spec: TrainingSpec, plan: Plan, limits: Limits) -> int:
    """All of them, or the size of the sample that a job holds while it streams the rest."""
    limit, whole = limits.job_memory_bytes, needed_bytes(spec, plan, plan.rows)
    fixed, rows = needed_bytes(spec, plan, 1), min(plan.rows // 2, _MOST_SAMPLE_ROWS)
    unable = [solver.name for solver in spec.solvers_or_logistic if not streams(solver)]
    if not unable and whole + _HEADROOM * (whole - fixed + _PARTS_BYTES) > limit:
        room = min(_MOST_SAMPLE_BYTES, (limit - fixed) / 3)
        while rows >= _FEWEST_SAMPLE_ROWS:
            if needed_bytes(spec, plan, rows) - fixed <= room:
                return rows
            rows = rows * 3 // 4
    if whole <= limit:
        return plan.rows
    features = sized_plan(spec, plan).shape(plan.degree).features
    name = unable[0] if unable else spec.solvers_or_logistic[0].name
    remedy = "Lower features.degree, or use fewer features."
    if unable:
        remedy = (
            "It needs all the rows at once, as a list of targets does. logistic, svm, "
            "least_squares and the descent methods can read them a part at a time."
        )
    raise HalfspaceError(
        "too_large",
        f"At degree {plan.degree} this is {plan.rows:,} rows by {features:,} features, for which "
        f"{name} needs about {least_bytes(spec, plan):,} bytes; a job may use {limit:,} "
        f"(HALFSPACE_MAX_JOB_MEMORY_BYTES). {remedy}",
    )


def least_bytes(spec: TrainingSpec, plan: Plan) -> int:
    """The least limit on a job's memory under which `held_rows` refuses nothing."""
    whole, rows = needed_bytes(spec, plan, plan.rows), 2 * _FEWEST_SAMPLE_ROWS
    if plan.rows < 2 * rows or not all(map(streams, spec.solvers_or_logistic)):
        return whole
    return min(whole, 3 * needed_bytes(spec, plan, rows) - 2 * needed_bytes(spec, plan, 1))


def most_scored_rows(plan: Plan, held: int, limits: Limits) -> int:
    """How many rows of a validation dataset a job may hold."""
    size = plan.size(plan.degree)
    matrix = 12 * size.nonzeros if size.nonzeros else 8 * size.features * plan.rows
    row_bytes = (_table_bytes(plan) + matrix) / plan.rows + 64 * len(plan.classes)
    most = max(_FEWEST_SAMPLE_ROWS, round(limits.job_memory_bytes / 4 / row_bytes))
    return most if held == plan.rows else min(most, held)


def _table_bytes(plan: Plan) -> int:
    profile = plan.profile
    names = {plan.label} if plan.indexed else {*needed_columns(plan, profile)}
    sizes = (column.text_bytes for column in profile.columns if column.name in names)
    rows = profile.rows
    cells = sum(8 * rows if size is None else _TEXT_CELL_BYTES * rows + size for size in sizes)
    return cells + 24 * (profile.nonzeros or 0)

"""Whether one model can take the place of another without its callers noticing."""

from collections.abc import Sequence

from halfspace.errors import quote
from halfspace.model.model import Model


def would_shift(present: Sequence[str], new: Sequence[str]) -> bool:
    """Whether array rows written for the present inputs would fit the new, yet be misread."""
    return len(present) == len(new) and list(present) != list(new)


def breaks_callers(present: Model, new: Model) -> str | None:
    """A sentence on requests that the present model takes, and the new would refuse or misread."""
    old_names, new_names = ([each.name for each in m.encoder.inputs] for m in (present, new))
    if would_shift(old_names, new_names):
        return "The present model has as many inputs, but other names or another order."
    if (present.encoder.indexes is None) != (new.encoder.indexes is None):
        return "Only one of the two models takes LIBSVM rows."
    before = {column.name: column for column in present.encoder.columns}
    for column in () if new.encoder.indexes else new.encoder.columns:
        name, old = quote(column.name), before.get(column.name)
        if old is None:
            return f"The new model needs the column {name}, which callers need not send now."
        if not column.is_numeric:
            continue
        if column.kind != old.kind:
            return f"The new model takes only {column.kind}s in {name}, which is a {old.kind} now."
        if old.unit not in ("", column.unit):
            return f"The new model refuses values in {quote(old.unit)} in the column {name}."
        if old.order not in (None, column.order):
            return f"The new model does not read the dates in {name} as {old.order}."
    if len(old_names) != len(new_names):
        return (
            f"The new model has {len(new_names):,} inputs and the present one {len(old_names):,}, "
            "so callers' array rows would be refused."
        )
    if present.positive is not None and new.positive is None:
        return "The new model has more than two classes, so it would refuse a threshold."
    return None

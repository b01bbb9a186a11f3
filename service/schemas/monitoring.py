"""Asking for an evaluation or for drift."""

from typing import Annotated

from marshmallow import fields, validate

from halfspace.model.drift import Drift
from halfspace.records import Record
from halfspace.schemas import Strict
from halfspace.training.spec import Ids, listed
from solvers.spec import about
from store.traffic import KEPT_HOURS

DEFAULT_HOURS = 24


class EvaluateRequest(Record, frozen=True):
    dataset: Annotated[Ids, about("An id, or a list whose rows are taken together.")]

    def __post_init__(self) -> None:
        listed(self.dataset)


class DriftQuery(Strict):
    hours = fields.Float(
        load_default=DEFAULT_HOURS,
        validate=validate.Range(0, KEPT_HOURS),
        metadata={"description": "The window. It starts at the whole hour before."},
    )


class LiveDrift(Record, frozen=True):
    model: str
    hours: float
    rows: Annotated[int, about("Predicted in the window, by all API processes.")]
    drift: Drift

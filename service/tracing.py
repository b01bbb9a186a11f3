"""A stored trace, as the page and the plot of its updates need it."""

import numpy as np

from halfspace.model.model import Model
from halfspace.model.sample import Sample
from halfspace.tables.values.cells import cell_text
from service.http.problems import ApiError
from solvers.problem import dense
from store.encoding import Document


def steps(history: Document | None) -> list[Document]:
    """The start, and then each update."""
    if not history or "trace" not in history:
        detail = 'This model has no trace. Train it with "trace": true in its solver.'
        raise ApiError(422, "no_trace", detail)
    return [{"pass": 0, "row": None, "weights": history["weights"][0]}, *history["trace"]]


def rows(model: Model, sample: Sample) -> dict[str, Document]:
    """By its number, each row's class and the values (1, x) that the published weights multiply."""
    width = model.encoder.width
    slopes, offsets = model.encoder.to_data_units(np.eye(width), np.zeros(width))
    values = (dense(model.features(sample.plain)) - offsets) / slopes.diagonal()
    told = zip(np.asarray(sample.origins).tolist(), sample.y, values.round(9).tolist(), strict=True)
    return {
        str(n + 1): {"class": cell_text(model.classes[c]), "values": [1, *x]} for n, c, x in told
    }

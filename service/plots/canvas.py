"""What the plots share: the subject, colours and markers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from halfspace.model.discriminant import Discriminant
from halfspace.model.model import Model
from halfspace.model.sample import Sample
from halfspace.model.storage import load_model, load_sample
from halfspace.tables.values.cells import cell_text
from service.http.problems import ApiError
from service.plots.captions import captions
from store.encoding import Document
from store.repository import Entry
from store.store import Store

INK = "#1c2430"
# Okabe and Ito's, which people with any common kind of colour blindness can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8c7b00", "#555555")
_MARKERS = "os^Dv<>P"


@dataclass(frozen=True)
class Subject:
    store: Store
    record: Entry
    options: Document

    @cached_property
    def model(self) -> Model:
        return self.store.models.load(self.record.id, load_model)

    @property
    def class_names(self) -> list[str]:
        return captions(map(cell_text, self.record.document["classes"]), 22)

    def sample(self) -> Sample:
        if not self.record.document["dataset"]:
            raise unavailable("An imported model has no training rows to draw.")
        if "sample" not in self.record.parts:
            raise unavailable("The rows to draw were erased when the model's dataset was deleted.")
        return load_sample(self.model, self.store.models.read(self.record, "sample"))

    def sample_remark(self, shown: int) -> str:
        rows = self.record.document["training"]["rows"]
        return f" ({shown:,} of {rows:,} rows)" if shown < rows else ""

    def validation(self, what: str) -> Document:
        validation: Document | None = self.record.document["validation"]
        if not validation:
            raise unavailable(f"This model was not validated, so it has no {what}.")
        return validation

    def discriminant_at(self, recorded: object) -> Discriminant:
        """With the weights of one point of the history."""
        final = self.model.discriminant
        rows = np.array(recorded, float).reshape(len(final.bias), -1)
        weights, bias = self.model.encoder.from_data_units(rows[:, 1:], rows[:, 0])
        return replace(final, weights=weights, bias=bias)

    def history(self) -> Document:
        history: Document | None = self.store.models.read_json(self.record, "history")
        if not history:
            raise unavailable("An imported model has no history.")
        return history


def unavailable(detail: str) -> ApiError:
    return ApiError(422, "plot_unavailable", detail)


def colours(count: int) -> list[str]:
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    # Stepping by the golden ratio keeps neighbours in the list apart.
    return [to_hex(colormaps["turbo"](0.03 + 0.94 * (n * 0.618 % 1))) for n in range(count)]


def span(values: NDArray[np.float64], points: int, pad: float = 0.08) -> NDArray[np.float64]:
    """Evenly spaced points that cover the values, with some room around them."""
    room = pad * float(np.ptp(values)) or 1.0
    return np.linspace(values.min() - room, values.max() + room, points)


def marker(index: int) -> Any:
    return _MARKERS[index % len(_MARKERS)]

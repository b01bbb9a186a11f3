"""What the plots share: the subject, colours, and users' text made safe to draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from halfspace.model.model import Model
from halfspace.model.sample import Sample
from halfspace.model.storage import load_model, load_sample
from halfspace.tables.values.cells import cell_text
from service.http.problems import ApiError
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
        return [caption(cell_text(name), 22) for name in self.record.document["classes"]]

    def sample(self) -> Sample:
        if not self.record.document["dataset"]:
            raise unavailable("An imported model has no training rows to draw.")
        if "sample" not in self.record.parts:
            raise unavailable("The rows to draw were erased when the model's dataset was deleted.")
        return load_sample(self.model, self.store.models.read(self.record, "sample"))

    def sample_remark(self, shown: int) -> str:
        rows = self.record.document["training"]["rows"]
        return f" ({shown:,} of {rows:,} rows)" if shown < rows else ""

    def history(self) -> Document:
        history: Document | None = self.store.models.read_json(self.record, "history")
        if not history:
            raise unavailable("An imported model has no history.")
        return history


def unavailable(detail: str) -> ApiError:
    return ApiError(422, "plot_unavailable", detail)


def caption(text: str, most: int = 34) -> str:
    """Control characters would break an SVG, and a legend hides what starts with `_`."""
    text = "".join(c if c.isprintable() else " " for c in text)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return " " + text if text.startswith("_") else text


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

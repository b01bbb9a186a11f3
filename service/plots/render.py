"""From a plot's name to the bytes of an image."""

import io
import warnings
from collections.abc import Callable

import msgspec
from matplotlib import rc_context
from matplotlib.figure import Figure

from halfspace.model.report import Certificate
from halfspace.training.spec import JobSpec
from halfspace.training.task import make_task
from service.backend import Backend
from service.ingestion import open_datasets
from service.plots.canvas import Subject
from service.plots.certificate import certificate
from service.plots.charts import confusion, convergence, weights
from service.plots.effects import effects
from service.plots.path import path
from service.plots.probabilities import calibration, gains
from service.plots.regions import regions, update
from store.encoding import Document
from store.repository import Entry

_PLOTS = {
    plot.__name__: plot
    for plot in (
        convergence,
        regions,
        update,
        path,
        weights,
        effects,
        confusion,
        gains,
        calibration,
    )
}
_STYLE = {
    "text.parse_math": False,  # A dollar sign in a column's name is a dollar sign.
    "svg.fonttype": "none",  # The browser has the fonts for other scripts.
    "svg.hashsalt": "halfspace",
    "font.size": 9,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def of_model(backend: Backend, format_: str, record: Entry, plot: str, options: Document) -> bytes:
    return _image(format_, lambda f: _PLOTS[plot](f, Subject(backend.store, record, options)))


def of_certificate(
    backend: Backend, format_: str, records: list[Entry], spec: Document, proof: Document
) -> bytes:
    job = msgspec.convert(spec, JobSpec)
    if job.method and job.method.dataset:
        job = msgspec.structs.replace(job, validation=None, decision=None)
    task = make_task(open_datasets(backend, records, exact=True), job, None, backend.limits)
    return _image(format_, lambda f: certificate(f, task, msgspec.convert(proof, Certificate)))


def _image(format_: str, draw: Callable[[Figure], None]) -> bytes:
    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        draw(figure := Figure(figsize=(7, 4.8), layout="constrained"))
        undated = {"Date": None, "Creator": None} if format_ == "svg" else {"Software": None}
        figure.savefig(image, format=format_, dpi=130, metadata=undated)
    return image.getvalue()

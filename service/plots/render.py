"""From a plot's name to the bytes of an image."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.figure import Figure

from service.plots.canvas import Subject
from service.plots.charts import confusion, convergence, weights
from service.plots.effects import effects
from service.plots.path import path
from service.plots.regions import regions
from store.encoding import Document
from store.store import Store

_PLOTS = {plot.__name__: plot for plot in (convergence, regions, path, weights, effects, confusion)}


def render(store: Store, ref: str, plot: str, format_: str, options: Document) -> bytes:
    image = io.BytesIO()
    style = {
        "text.parse_math": False,  # A dollar sign in a column's name is a dollar sign.
        "svg.fonttype": "none",  # The browser has the fonts for other scripts.
        "svg.hashsalt": "halfspace",
        "font.size": 9,
        "figure.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with rc_context(style), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(7, 4.8), layout="constrained")
        _PLOTS[plot](figure, Subject(store, store.model(ref), options))
        undated = {"Date": None, "Creator": None} if format_ == "svg" else {"Software": None}
        figure.savefig(image, format=format_, dpi=130, metadata=undated)
    return image.getvalue()

"""A stored history as JSON or CSV."""

import numpy as np

from halfspace.tables.writing import write_csv
from service.http.replies import Environ, Reply, csv_reply, json_reply, wants_csv
from store.encoding import Document

SERIES = ("iteration", "criterion", "errors", "step", "seconds")


def history_reply(history: Document | None, environ: Environ) -> Reply:
    history = history or {name: [] for name in SERIES}
    if not wants_csv(environ):
        return json_reply(history)
    columns = {name: history[name] for name in SERIES}
    if "weights" in history:
        weights = np.array(history["weights"], dtype=float)
        # w0 is the bias; with several classes, w2_0 is the third class's.
        for index in np.ndindex(weights.shape[1:]):
            columns["w" + "_".join(map(str, index))] = weights[(slice(None), *index)]
    return csv_reply(write_csv(columns))

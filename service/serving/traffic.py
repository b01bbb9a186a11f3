"""Count what each model is asked, for its drift, without slowing the answers.

A request only leaves its rows on a list. A thread bins them and writes the counts to Redis.
"""

import logging
import secrets
import threading
import time
import zlib
from contextlib import suppress
from operator import itemgetter
from random import random

import numpy as np

from halfspace.arrays import Floats, some_rows
from halfspace.features.block import Cells
from halfspace.model import drift
from halfspace.model.drift import Counts
from halfspace.model.model import Model
from halfspace.model.storage import load_reference
from service.schemas.monitoring import LiveDrift
from service.serving.answers import InputRows
from store import traffic
from store.connection import Connection
from store.errors import UNREACHABLE, StoreError
from store.quota import Quota
from store.store import Store

log = logging.getLogger(__name__)

_PERIOD = 2
# For each model in a period: the cells that are binned, and those that may wait for that.
_BINNED_CELLS, _HELD_CELLS = 40_000, 400_000
_FEWEST_BINNED_ROWS, _FEWEST_HELD = 200, 4
_CELLS_FOR_A_REQUEST = 200

# A request's priority, cells, first row among those, and scores.
_Request = tuple[float, Cells, int, Floats]


class Sample:
    """A model's latest requests or, where they are many, a priority sample (Duffield et al.).

    A request's priority is its rows over a uniform number. Those above the threshold are kept, and
    each then stands for its own rows or for the threshold's worth, whichever is more.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._width = model, len(model.encoder.columns) + len(model.discriminant.bias)
        self._requests: list[_Request] = []
        self._rows, self._held, self._threshold = 0, 0, 0.0

    def add(self, cells: Cells, first: int, scores: Floats) -> None:
        self._rows += (rows := len(scores))
        if (priority := rows / (1 - random())) > self._threshold:
            self._requests.append((priority, cells, first, scores))
            self._held += _CELLS_FOR_A_REQUEST + rows * self._width
            if self._held > _HELD_CELLS and len(self._requests) >= 2 * _FEWEST_HELD:
                self._halve()

    def _halve(self) -> None:
        self._requests.sort(key=itemgetter(0), reverse=True)
        self._threshold = self._requests[half := len(self._requests) // 2][0]
        del self._requests[half:]
        self._held = sum(_CELLS_FOR_A_REQUEST + len(r[3]) * self._width for r in self._requests)

    def counts(self) -> Counts:
        model, reference = self.model, self.model.reference
        assert reference
        masses = np.array([max(len(each[3]), self._threshold) for each in self._requests], float)
        masses *= self._rows / masses.sum()
        room = max(_FEWEST_BINNED_ROWS, _BINNED_CELLS // self._width) / max(1, self._rows)
        parts, scores, weights = [], [], []
        for (_, cells, first, own), mass in zip(self._requests, masses.tolist(), strict=True):
            if len(own) > 1:
                some = np.arange(len(own))[some_rows(len(own), int(room * mass) + 1)]
                cells, own = cells.take(first + some), own[some]
            elif len(cells.rows) > 1:
                cells = cells.take(np.array([first]))
            parts.append(cells)
            scores.append(own)
            weights += [mass / len(own)] * len(own)
        chances = model.discriminant.probabilities(np.concatenate(scores))
        cells = parts[0].joined(parts)
        return drift.count(reference, model.encoder, cells, chances, np.array(weights))


def count_as_scored(model: Model, rows: InputRows) -> Counts | None:
    """For work that may be in a child process: counts that fill as the rows pass, for its reply."""
    if not model.reference:
        return None
    counts = Counts.none(model.reference)

    def watch(cells: Cells, first: int, scores: Floats) -> None:
        (sample := Sample(model)).add(cells, first, scores)
        counts.add(sample.counts())

    rows.watch = watch
    return counts


class Traffic:
    """This process's share of the counts."""

    def __init__(self, connection: Connection, quota: Quota) -> None:
        self._connection, self._quota, self._process = connection, quota, secrets.token_hex(6)
        self._samples: dict[str, Sample] = {}
        self._hours: dict[tuple[str, int], Counts] = {}  # by model and hour
        self._unwritten: set[tuple[str, int]] = set()
        self._lock, self._flushing = threading.Lock(), threading.Lock()

    def see(self, model: Model, cells: Cells, first: int, scores: Floats) -> None:
        if model.reference:
            with self._lock:
                if (sample := self._samples.get(model.id)) is None:
                    sample = self._samples[model.id] = Sample(model)
                sample.add(cells, first, scores)

    def add(self, model: Model, counts: Counts | None) -> None:
        if model.reference and counts and counts.squares:
            place = model.id, traffic.this_hour()
            with self._lock:
                self._hours.setdefault(place, Counts.none(model.reference)).add(counts)
                self._unwritten.add(place)

    def flush(self) -> None:
        """What cannot be written now, as while Redis is down or full, waits for the next time."""
        with self._flushing:
            with self._lock:
                samples, self._samples = self._samples, {}
            for sample in samples.values():
                self.add(sample.model, sample.counts())
            with suppress(*UNREACHABLE, StoreError):
                self._write()

    def flush_for_ever(self) -> None:
        while True:
            time.sleep(_PERIOD)
            try:
                self.flush()
            except Exception:
                log.exception("could not count the latest predictions")

    def _write(self) -> None:
        with self._lock:
            places, hour = [*self._unwritten], traffic.this_hour()
            self._hours = {
                p: counts
                for p, counts in self._hours.items()
                if p[1] >= hour - 1 or p in self._unwritten
            }
        if places:
            self._quota.require(self._connection, 0)
        for place in places:
            with self._lock:
                counts = self._hours[place]
                record = np.append(counts.bins, counts.squares).astype("<f8").tobytes()
                squares = counts.squares
            traffic.write(self._connection, *place, self._process, zlib.compress(record, 1))
            with self._lock:
                if counts.squares == squares:
                    self._unwritten.discard(place)


def live_drift(store: Store, model: str, hours: float) -> LiveDrift | None:
    """Over all processes. None if the model has no reference."""
    if not (reference := store.models.load(model, load_reference)):
        return None
    total = Counts.none(reference)
    for record in traffic.read(store.connection, model, hours):
        values = np.frombuffer(zlib.decompress(record), "<f8")
        total.add(Counts(values[:-1].reshape(total.bins.shape), float(values[-1])))
    return LiveDrift(model, hours, round(total.rows), drift.compare(reference, total))

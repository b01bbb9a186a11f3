"""The models that this process keeps ready, by id and by name."""

import threading
from collections import OrderedDict
from contextlib import suppress

from redis import ConnectionError as RedisConnectionError

from halfspace.model.model import Model
from halfspace.model.storage import load_model
from halfspace.records import to_json
from service.serving.version import VersionWatch
from store.connection import Connection
from store.errors import UNREACHABLE, StoreError
from store.names import Names
from store.store import Store

STALE_NOTE = "Redis is out of reach, so this is the last model known under that name or id."

_TIMEOUT_SECONDS = 1  # A Redis that is silent for this long counts as out of reach.
_OBJECT_OVERHEAD = 10  # Parsed JSON against its text.


class ModelCache:
    def __init__(self, store: Store, url: str, max_bytes: int) -> None:
        self._store = store
        self._names = Names(Connection(url, _TIMEOUT_SECONDS))
        self._free_bytes = max_bytes
        self._models: OrderedDict[str, Model] = OrderedDict()
        # A name or id -> the model's id, the store's version when that was so, and the last move.
        self._refs: dict[str, tuple[str, bytes, bytes | None]] = {}
        self.watch = VersionWatch(self._names)
        self._loading = threading.Lock()

    def get(self, ref: str) -> tuple[Model, tuple[str, ...]]:
        """The model, and any note for the caller."""
        (watch := self.watch).catch_up()
        id_, version, _ = self._refs.get(ref, (ref, None, None))
        model = self._models.get(id_)
        if not watch.is_redis_down:
            if model and version == watch.version:
                with suppress(KeyError):  # Evicted just now.
                    self._models.move_to_end(id_)
                return model, ()
            with suppress(*UNREACHABLE):
                return self._look_up(ref), ()
        if model is None:
            raise RedisConnectionError
        return model, (STALE_NOTE,)

    def _look_up(self, ref: str) -> Model:
        version = self.watch.version
        try:
            model = self._resolve(ref)
        except StoreError:
            if ref in self._refs or ref in self._models:
                self._refs[ref] = ("", version, None)
            self._names.settle()
            raise
        move, (id_, _, earlier) = self._names.last_move(ref), self._refs.get(ref, ("", b"", None))
        if (id_, earlier) != (model.id, move):  # It may have moved away and back.
            self._names.settle()  # The reply names the model, so it too reports the move.
        self._refs[ref] = (model.id, version, move)
        return model

    def _resolve(self, ref: str) -> Model:
        id_ = self._names.resolve(ref)
        while True:
            try:
                return self._models.get(id_) or self._load(id_)
            except StoreError:  # The name may have moved on, and its model gone, in between.
                missing, id_ = id_, self._names.resolve(ref)
                if id_ == missing:
                    raise

    def _load(self, id_: str) -> Model:
        with self._loading:
            if model := self._models.get(id_):
                return model
            model = self._store.models.load(id_, load_model)
            self._free_bytes -= _size(model)
            while self._free_bytes < 0 and self._models:
                self._free_bytes += _size(self._models.popitem(last=False)[1])
            self._models[id_] = model
            if len(self._refs) > 4 * len(self._models) + 1000:
                self._refs = {r: v for r, v in self._refs.copy().items() if v[0] in self._models}
            return model


def _size(model: Model) -> int:
    """Roughly, in bytes of memory."""
    parsed = _OBJECT_OVERHEAD * len(to_json([model.encoder, model.report]))
    weights = model.discriminant.weights
    is_copied = model.encoder.sparse and not weights.flags.f_contiguous  # to score sparse rows by
    return parsed + weights.nbytes * (1 + is_copied)

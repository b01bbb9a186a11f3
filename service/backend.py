"""What one API process shares among its requests."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from flask import current_app

from halfspace import machine
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.options import ReadOptions
from halfspace.tables.parts import temporary_storage
from halfspace.tables.reading import read_dataset
from halfspace.tables.source import ReadContext
from service.http import scratch
from service.http.clients import Client
from service.http.concurrency import ConcurrencyLimit
from service.http.memo import Memo
from service.http.replies import Environ
from service.http.stalls import Stalls
from service.http.uploads import Upload, Uploads
from service.processes.allowance import for_upload
from service.processes.pool import ProcessPool, make_forker
from service.serving.cache import ModelCache
from service.serving.traffic import Traffic
from service.settings import Settings
from service.sweeper import sweep_for_ever
from service.waiting import Waiting
from store.queue import Queue
from store.quota import Quota
from store.store import Store

_READERS = max(2, machine.cores() // 2)
_MOST_DRAWINGS = 256  # Each waits on a thread. A browser asks for six at a time.
_MEMO_BYTES = 32 << 20


class Backend:
    def __init__(self, settings: Settings) -> None:
        url = str(settings.redis_url)
        self.settings = settings
        self.limits = settings.limits
        self.quota = Quota(
            settings.max_storage_bytes, settings.redis_folder, settings.min_free_disk_bytes
        )
        self.store = Store(url, settings.object_store)
        self.queue = Queue(url, self.store.connection)
        self.models = ModelCache(self.store, url, settings.model_cache_bytes)
        self.traffic = Traffic(self.store.connection, self.quota)
        self.uploads = Uploads(settings, self.quota)
        self._forker = make_forker(settings)
        self.readers = ProcessPool(settings, self._forker, _READERS)
        self.waiting = Waiting(self.store.jobs, settings.max_waiters)
        self.stalls = Stalls(settings.port, settings.stall_seconds)
        self.plotters = ProcessPool(settings, self._forker, 1)
        self.drawings = ConcurrencyLimit(_MOST_DRAWINGS, "plots being drawn")
        self._memo = Memo(_MEMO_BYTES)

    def drawn(
        self, key: Hashable, environ: Environ, task: Callable[..., bytes], *arguments: Any
    ) -> bytes:
        """`task(backend, *arguments)` in the drawing process, once for each key but None."""
        if found := self._memo.peek(key):
            return found
        make = partial(self.plotters.run, task, *arguments, client=Client(environ))
        with self.drawings.take():
            return make() if key is None else self._memo.get(key, make)

    def process[T](
        self, task: Callable[..., T], upload: Upload, *arguments: Any, heavy: bool = False
    ) -> T:
        """`task(backend, upload, *arguments)`: here for a small file, else in a child process."""
        if allowance := for_upload(upload, self.settings, heavy):
            return self.readers.run(
                task, upload, *arguments, allowance=allowance, client=upload.client
            )
        if upload.client:
            upload.client.require()
        return task(self, upload, *arguments)

    def warm_up(self) -> None:
        """polars is slow the first time."""
        with scratch.folder(self.settings.scratch) as folder, temporary_storage() as storage:
            (sample := folder / "sample").write_text("x,y\n0.5,a\n1,b\n")
            read_dataset(file_opener(sample), ReadContext(ReadOptions(), self.limits), storage)

    def start(self) -> None:
        self._forker.start()
        self.readers.prepare()
        self.warm_up()
        sweep = partial(sweep_for_ever, self.store, self.queue, self.quota, self.settings)
        for task in (sweep, self.waiting.listen, self.stalls.watch, self.traffic.flush_for_ever):
            threading.Thread(target=task, daemon=True).start()


def backend() -> Backend:
    found: Backend = current_app.extensions["halfspace"]
    return found

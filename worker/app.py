"""The Celery application and the life of its processes."""

import gc
import logging
import os
import threading
import time
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from redis import RedisError

from solvers.fit import warm_up
from store import workers
from store.queue import TASK, celery_app
from store.scheduling import claim_next
from store.store import Store
from worker.attempt import attempt

log = logging.getLogger(__name__)

_URL = os.environ["HALFSPACE_REDIS_URL"]
_ID = os.environ["HALFSPACE_WORKER_ID"]
_BEAT_SECONDS = 2

app = celery_app(_URL)
app.conf.update(
    worker_proc_alive_timeout=300,  # A child that is spawned, not forked, may have to compile.
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_redirect_stdouts=False,
    worker_lost_wait=1,
)


@cache
def _store(pid: int) -> Store:
    return Store(_URL, os.environ.get("HALFSPACE_OBJECT_STORE"))


def _claim_and_work() -> None:
    store = _store(os.getpid())
    try:
        claim = claim_next(store.connection, _ID)
    except RedisError as error:
        log.warning("could not claim a job: %s", type(error).__name__)  # It will be sent again.
        return
    if claim:
        attempt(store, claim)


def _set_up_logging(**_: Any) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s worker %(message)s")
    logging.getLogger("worker").setLevel(logging.INFO)
    # Celery reports each lost connection with pages of traceback.
    logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL)


def _start_child(**_: Any) -> None:
    warm_up()
    threading.Thread(target=_beat, daemon=True).start()


def _beat() -> None:
    while True:
        with suppress(RedisError):
            workers.beat(_store(os.getpid()).connection, _ID, os.getpid())
        time.sleep(_BEAT_SECONDS)


def _hand_back(**_: Any) -> None:
    """On SIGTERM. The children find their leases gone and stop."""
    with suppress(RedisError):
        workers.retire(_store(os.getpid()).connection, _ID)


app.task(name=TASK)(_claim_and_work)
signals.setup_logging.connect(_set_up_logging)
signals.worker_process_init.connect(_start_child)
signals.worker_shutting_down.connect(_hand_back)


def run() -> None:
    # Celery's warning against root is about pickled messages, and ours carry no data at all.
    warnings.simplefilter("ignore", SecurityWarning)
    warm_up()  # Before the fork, so that a replacement child is ready at once.
    gc.freeze()
    worker = app.Worker(
        concurrency=int(os.environ["HALFSPACE_WORKERS"]),
        pool="prefork",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)

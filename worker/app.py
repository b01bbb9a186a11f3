"""The Celery application and the life of its processes."""

import gc
import logging
import os
import threading
import time
import warnings
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from celery import signals
from celery.exceptions import SecurityWarning
from redis import RedisError

from halfspace.compiled import warm_up_training
from store import workers
from store.memory import MemoryBudget
from store.queue import TASK, Queue, celery_app
from store.scheduling import Capacity
from store.store import Store
from worker.admission import admit
from worker.attempt import attempt
from worker.watchdog import Watchdog

log = logging.getLogger(__name__)

_URL = os.environ["HALFSPACE_REDIS_URL"]
_ID = os.environ["HALFSPACE_WORKER_ID"]
_CAPACITY = Capacity(
    int(os.environ["HALFSPACE_WORKERS"]), int(os.environ["HALFSPACE_MAX_JOB_MEMORY_BYTES"])
)
_BUDGET = MemoryBudget(
    Path(os.environ["HALFSPACE_SCRATCH"]), int(os.environ["HALFSPACE_MEMORY_BYTES"])
)
_BEAT_SECONDS = 2
_FROZEN_BEATS = 7  # Longer than a lease, so that the process has lost its job by then.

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


@cache
def _queue(pid: int) -> Queue:
    return Queue(_URL, _store(pid).connection)


def _pass_on() -> None:
    _queue(os.getpid()).pass_on()


def _claim_and_work() -> None:
    store = _store(os.getpid())
    with ExitStack() as stack:
        try:
            job = stack.enter_context(admit(store.connection, _ID, _CAPACITY, _BUDGET, _pass_on))
        except (RedisError, OSError) as error:  # The message will be sent again.
            cause = error if isinstance(error, OSError) else type(error).__name__
            log.warning("could not claim a job: %s", cause)
            return
        if job:
            attempt(store, *job)


def _set_up_logging(**_: Any) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s worker %(message)s")
    logging.getLogger("worker").setLevel(logging.INFO)
    # Celery reports each lost connection, and each try at a replica, with pages of traceback.
    logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL + 1)


def _start_child(**_: Any) -> None:
    warm_up_training()


def _start_beating(**_: Any) -> None:
    threading.Thread(target=_beat, daemon=True).start()


def _beat() -> None:
    """In the main process, without which the pool's processes get no work."""
    watchdog = Watchdog(psutil.Process(), _FROZEN_BEATS)
    while True:
        with suppress(RedisError):
            workers.beat(_store(os.getpid()).connection, _ID, *_CAPACITY)
        time.sleep(_BEAT_SECONDS)
        watchdog.check()


def _hand_back(**_: Any) -> None:
    """On SIGTERM. The children find their leases gone and stop."""
    with suppress(RedisError):
        workers.retire(_store(os.getpid()).connection, _ID)


app.task(name=TASK)(_claim_and_work)
signals.setup_logging.connect(_set_up_logging)
signals.worker_process_init.connect(_start_child)
signals.worker_ready.connect(_start_beating)
signals.worker_shutting_down.connect(_hand_back)


def run() -> None:
    # Celery's warning against root is about pickled messages, and ours carry no data at all.
    warnings.simplefilter("ignore", SecurityWarning)
    warm_up_training()  # Before the fork, so that a replacement child is ready at once.
    gc.freeze()
    worker = app.Worker(
        concurrency=_CAPACITY.slots + 1,  # The spare slot: see `store.scheduling`.
        pool="prefork",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)

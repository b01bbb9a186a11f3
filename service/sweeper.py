"""The upkeep that each API process does: overdue jobs, lost messages, retention and the disk."""

import logging
import threading
import time

from service.http.problems import as_problem
from service.http.scratch import remove_abandoned
from service.settings import Settings
from store.errors import UNREACHABLE, StoreError
from store.log import compact
from store.queue import Queue
from store.quota import Quota
from store.store import Store

log = logging.getLogger(__name__)

_PERIOD = 0.5
_TIDY_SECONDS = 5
# Workers could not renew their leases while Redis was down, so they get time to do it.
_GRACE_SECONDS = 2


def sweep_for_ever(store: Store, queue: Queue, quota: Quota, settings: Settings) -> None:
    threading.Thread(target=_tidy_for_ever, args=(store, quota, settings), daemon=True).start()
    queue.wake()  # The first job then finds every connection open.
    short, redis_down = 0, False
    while True:
        try:
            if redis_down:
                store.connection.check_format()
                log.info("Redis is back")
                redis_down = False
                time.sleep(_GRACE_SECONDS)
            for job in store.jobs.reclaim():
                log.warning("job=%s lost its worker", job)
                queue.wake()
            # A message in transit is briefly uncounted, so act only on a shortfall seen twice.
            earlier, short = short, queue.shortfall()
            for _ in range(min(earlier, short)):
                queue.wake()
        except Exception as error:
            if not (known := as_problem(error)):
                log.exception("the sweep failed")
            elif not redis_down:
                log.warning("%s", known.detail.removesuffix(" Try again shortly."))
                redis_down = True
        time.sleep(_PERIOD)


def _tidy_for_ever(store: Store, quota: Quota, settings: Settings) -> None:
    """In a thread of its own, so that overdue jobs never wait for a slow disk or bucket."""
    while True:
        began = time.monotonic()
        try:
            remove_abandoned(settings.scratch)
            if settings.retain_days:
                store.expire(settings.retain_days * 86400)
            compact(store.connection, quota)
            for dataset in store.files.sweep() if store.files else ():
                log.info("dataset=%s had files left behind, which are now erased", dataset)
        except UNREACHABLE:
            pass
        except StoreError as error:
            log.warning("could not tidy the store: %s", error.detail)
        except Exception:
            log.exception("could not tidy the store")
        # A large log is then being rewritten for a fifth of the time at most.
        time.sleep(max(_TIDY_SECONDS, 4 * (time.monotonic() - began)))

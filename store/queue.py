"""The Celery queue, whose messages say only that there is a job to claim.

Celery's own redelivery is left off. It takes minutes after a kill, runs a long task several times
at once, and loops for ever on a task that kills its process; leases do that work instead.
"""

import logging
import os
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import redis as kombu_redis
from redis import RedisError

from store.connection import Connection
from store.keys import PREFIX, key
from store.transport import connection_options

TASK = "halfspace.claim"
_QUEUE = "wakeups"

log = logging.getLogger(__name__)


class _Channel(kombu_redis.Channel):  # type: ignore[misc]
    """Kombu reads a Redis URL in a way of its own, so it is given the store's reading instead."""

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        options = connection_options(self.connection.client.transport_options["url"], 5)
        self.connection_class = options.pop("connection_class")
        theirs = super()._connparams(asynchronous)
        return {"db": 0, **options, "connection_class": theirs["connection_class"]} | {
            "health_check_interval": theirs["health_check_interval"]
        }


class Transport(kombu_redis.Transport):  # type: ignore[misc]
    Channel = _Channel


def celery_app(url: str) -> Any:
    # Celery lets these overrule its configuration, and they can only be another project's.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("halfspace", set_as_current=False, fixups=[])
    app.conf.update(
        broker_url="redis://localhost",  # Unused: see `_Channel`.
        broker_transport=f"{__name__}:Transport",
        broker_transport_options={
            "url": url,
            "global_keyprefix": PREFIX,
            "ack_emulation": False,
            "priority_steps": [0],
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app


class Queue:
    def __init__(self, url: str, connection: Connection) -> None:
        self._app = celery_app(url)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._connection = connection

    def wake(self) -> None:
        """Send one message. A failure is no loss, since `shortfall` will count it."""
        try:
            self._app.send_task(TASK)
        except (OperationalError, RedisError) as error:
            log.warning("could not wake a worker: %s", type(error).__name__)

    def pass_on(self) -> None:
        """Replace a message that was taken and not used, unless there are enough without it."""
        if self.shortfall():
            self.wake()

    def shortfall(self) -> int:
        """How many waiting jobs have no message. Busy workers leave theirs in the list."""
        pipe = self._connection.redis.pipeline()
        jobs, messages = pipe.zcard(key("queued")).llen(key(_QUEUE)).execute()
        return max(0, int(jobs - messages))

"""The Celery queue, whose messages say only that there is a job to claim.

Celery's own redelivery is left off. It takes minutes after a kill, runs a long task several times
at once, and loops for ever on a task that kills its process; leases do that work instead.
"""

import logging
from typing import Any
from urllib.parse import parse_qs, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from store.connection import Connection
from store.keys import PREFIX, key

TASK = "halfspace.claim"
_QUEUE = "wakeups"

log = logging.getLogger(__name__)


def celery_app(url: str) -> Any:
    app = Celery("halfspace", set_as_current=False)
    app.conf.update(
        broker_url=_broker_url(url),
        broker_transport_options={
            "global_keyprefix": PREFIX,
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": 5,
            "socket_connect_timeout": 1,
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


def _broker_url(url: str) -> str:
    """Kombu's spelling of a redis-py URL."""
    parts = urlsplit(url)
    if parts.scheme == "unix":
        database = parse_qs(parts.query).get("db", ["0"])[0]
        return f"redis+socket://{parts.netloc}{parts.path}?virtual_host={database}"
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
        # Kombu would not verify the server unless told to.
        return url + ("&" if parts.query else "?") + "ssl_cert_reqs=required"
    return url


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

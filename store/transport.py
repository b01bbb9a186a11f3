"""The options of a connection to Redis, for the store and for Celery alike, and failover."""

import os
from functools import cache
from typing import Any

import redis
from redis.connection import parse_url
from redis.exceptions import MasterDownError, ReadOnlyError

from store.errors import Demoted, StoreError


class _FollowsPrimary(redis.connection.AbstractConnection):
    """After a failover the address leads to a new primary, and open connections to a replica.

    A replica still answers reads. So from the first write that one refuses until one that a
    primary takes, no connection is used twice.
    """

    is_demoted = False
    failovers = 0
    _opened_after = 0

    def connect(self) -> None:
        """The pool calls this each time that it lends the connection."""
        if _FollowsPrimary.is_demoted or self._opened_after != _FollowsPrimary.failovers:
            self._opened_after = _FollowsPrimary.failovers
            self.disconnect()  # type: ignore[no-untyped-call]
        super().connect()  # type: ignore[no-untyped-call]

    def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().read_response(*arguments, **options)
        except (ReadOnlyError, MasterDownError) as error:
            _FollowsPrimary.is_demoted = True
            self.disconnect()  # type: ignore[no-untyped-call]
            raise Demoted(str(error)) from None
        except redis.ResponseError as error:
            if not str(error).startswith("NOREPLICAS"):  # A new primary may have none yet.
                raise
            self.disconnect()  # type: ignore[no-untyped-call]
            raise redis.ConnectionError(str(error)) from None


def found_primary() -> None:
    """A write has just succeeded."""
    if _FollowsPrimary.is_demoted:
        _FollowsPrimary.failovers += 1
        _FollowsPrimary.is_demoted = False


@cache
def _following_primary(kind: type) -> type:
    return type(kind.__name__, (_FollowsPrimary, kind), {})


def connection_options(url: str, timeout: float) -> dict[str, Any]:
    """Keywords for a redis-py pool. A URL that is not redis-py's raises ValueError."""
    given = parse_url(url)  # type: ignore[no-untyped-call]
    for option in given.keys() & {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}:
        if not os.access(given[option], os.R_OK):
            raise StoreError("redis_refused", f"The Redis URL's {option} is no readable file.")
    return {
        "socket_timeout": timeout,
        "socket_connect_timeout": min(timeout, 1),
        **given,
        "connection_class": _following_primary(given.get("connection_class", redis.Connection)),
        "protocol": 2,
        "decode_responses": False,
    }

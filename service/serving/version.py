"""How this process learns that a name has moved. `store.names` explains why it is never late."""

import secrets
import threading
import time
from contextlib import suppress

from redis import RedisError

from store.errors import UNREACHABLE, StoreError
from store.names import ENROLMENT_SECONDS, READER_TRUST_SECONDS, TRUST_SECONDS, Names

_POLL_SECONDS = 0.8 * TRUST_SECONDS
_RENEW_SECONDS = 2  # An enrolment is renewed so often, if a request has come in the meantime.


class VersionWatch:
    """The store's version. While requests come, a thread reads it, so that none waits for Redis."""

    def __init__(self, names: Names) -> None:
        self.version = b""
        self.is_redis_down = False
        self._names, self._reader = names, secrets.token_hex(6)
        self._trusted_until = self._enrolled_until = self._asked = 0.0
        self._is_following = False
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Make `version` one that may be used now, unless Redis is down."""
        self._asked = asked = time.monotonic()
        if self._is_following and (asked < self._trusted_until or self.is_redis_down):
            return
        with self._lock:
            if asked >= self._trusted_until and not self.is_redis_down:
                self._read()
            if not self._is_following:
                threading.Thread(target=self._follow, daemon=True).start()
                self._is_following = True

    def _read(self) -> None:
        """Under the lock, so that an older version never replaces a newer."""
        started = time.monotonic()
        try:
            self.version = self._names.version()
        except UNREACHABLE:
            self.is_redis_down, self._enrolled_until = True, 0.0
            return
        as_reader = min(started + READER_TRUST_SECONDS, self._enrolled_until)
        self._trusted_until, self.is_redis_down = max(started + TRUST_SECONDS, as_reader), False

    def _follow(self) -> None:
        """Until the enrolment has lapsed, since every move waits for an enrolled reader."""
        told, tried = self.version, 0.0
        while True:
            with self._lock:
                now = time.monotonic()
                is_busy = now < self._asked + _RENEW_SECONDS
                if not (is_busy or self.is_redis_down or now < self._enrolled_until):
                    self._is_following = False
                    return
                with suppress(Exception):  # A request will meet it too, and report it.
                    self._read()
            is_due = self.version != told or (is_busy and now > tried + _RENEW_SECONDS)
            if is_due and not self.is_redis_down:
                told, tried = self.version, time.monotonic()
                # A Redis that takes no writes leaves the short trust.
                with suppress(RedisError, StoreError):
                    self._names.enrol(self._reader, told)
                    self._enrolled_until = tried + ENROLMENT_SECONDS
            else:
                time.sleep(_POLL_SECONDS)

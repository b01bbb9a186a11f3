"""How this process learns that a name has moved. `store.names` explains why it is never late."""

import math
import secrets
import threading
import time
from contextlib import suppress

from redis import RedisError

from store.errors import UNREACHABLE, StoreError
from store.names import ENROLMENT_SECONDS, READER_TRUST_SECONDS, TRUST_SECONDS, Names

_POLL_SECONDS = 0.8 * TRUST_SECONDS
_RENEW_SECONDS = 2  # An enrolment is renewed so often, and given up after so long with no request.


class VersionWatch:
    """The store's version. While requests come, a thread reads it, so that none waits for Redis."""

    def __init__(self, names: Names) -> None:
        self.version = b""
        self.is_redis_down = False
        self.may_enrol = False  # Not a child process, which may be killed in the course of things.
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
            if not self._is_following and (self.may_enrol or self.is_redis_down):
                threading.Thread(target=self._follow, daemon=True).start()
                self._is_following = True

    def withdraw(self) -> None:
        """Go back to the short trust, so that no move waits for this process."""
        with self._lock:
            was_enrolled = self._enrolled_until
            self._trusted_until = self._enrolled_until = 0.0
        if was_enrolled:
            with suppress(RedisError):  # Then the enrolment lapses.
                self._names.withdraw(self._reader)

    def _read(self) -> None:
        """Under the lock, so that an older version never replaces a newer."""
        started = time.monotonic()
        # Only an enrolment from before the reading is sure to have held up any later move.
        as_reader = min(started + READER_TRUST_SECONDS, self._enrolled_until)
        try:
            self.version = self._names.version()
        except UNREACHABLE:
            self.is_redis_down, self._enrolled_until = True, 0.0
            return
        self._trusted_until, self.is_redis_down = max(started + TRUST_SECONDS, as_reader), False

    def _follow(self) -> None:
        """For as long as requests come, or Redis is down."""
        told, tried = self.version, -math.inf
        while True:
            is_busy = self.may_enrol and time.monotonic() < self._asked + _RENEW_SECONDS
            if not is_busy:
                self.withdraw()
            with self._lock:
                if not (is_busy or self.is_redis_down):
                    self._is_following = False
                    return
                with suppress(Exception):  # A request will meet it too, and report it.
                    self._read()
            is_due = self.version != told or time.monotonic() > tried + _RENEW_SECONDS
            if is_busy and is_due and not self.is_redis_down:
                told, tried = self.version, time.monotonic()
                # A Redis that takes no writes leaves the short trust.
                with suppress(RedisError, StoreError):
                    self._names.enrol(self._reader, told)
                    self._enrolled_until = tried + ENROLMENT_SECONDS
            else:
                time.sleep(_POLL_SECONDS)

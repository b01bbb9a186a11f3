"""The errors that the store raises, and what Redis's own errors mean."""

import ssl

import redis

# Redis is down, loading or out of reach; the same call may succeed later.
UNREACHABLE = (redis.ConnectionError, redis.TimeoutError)


class Demoted(redis.ConnectionError):
    """The server is a replica, as the old primary is after a failover."""


class StoreError(Exception):
    """A refusal with a stable code and a detail that is fit to show to a user."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


def not_found(kind: str, ref: str) -> StoreError:
    return StoreError(f"{kind}_not_found", f"There is no {kind} {ref[:80]!r}; see GET /{kind}s.")


def explain(error: redis.RedisError) -> StoreError | None:
    """None for an error that is Halfspace's own fault."""
    text, cause = str(error), error.__cause__ or error.__context__
    if isinstance(error, redis.AuthenticationError):
        return StoreError("redis_refused", "Redis refused the user or password in the Redis URL.")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return StoreError(
            "redis_refused",
            f"Redis's TLS certificate was rejected: {cause.verify_message.rstrip('.')}. Use the "
            "name in the certificate, and give its authority as ?ssl_ca_certs=FILE in the URL.",
        )
    if isinstance(cause, ssl.SSLError) and cause.reason and "EOF" not in cause.reason:
        return StoreError(
            "redis_refused",
            f"TLS with Redis failed: {cause.reason}. If it asks for a client certificate, give "
            "?ssl_certfile=FILE&ssl_keyfile=FILE in the URL.",
        )
    if isinstance(error, Demoted):
        return StoreError("store_unavailable", "Redis is a read-only replica. Try again shortly.")
    if isinstance(cause, ssl.SSLError | ConnectionResetError) or "closed by server" in text:
        return StoreError(
            "store_unavailable",
            "Redis hung up. Unless it is restarting, see whether it wants TLS (rediss://) or a "
            "client certificate. Try again shortly.",
        )
    if isinstance(error, UNREACHABLE):
        return StoreError("store_unavailable", "Redis is out of reach. Try again shortly.")
    if isinstance(error, redis.OutOfMemoryError) or "OOM " in text or "MISCONF" in text:
        return StoreError("store_full", "Redis is out of memory or disk. Free some of either.")
    if isinstance(error, redis.exceptions.NoPermissionError) or "ACL failure" in text:
        return StoreError("redis_refused", f"Redis's ACL refuses a command: {text[-200:]}")
    return None

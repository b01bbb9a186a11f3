"""The errors that the store raises."""

import redis

# Redis is down, loading or out of reach; the same call may succeed later.
UNREACHABLE = (redis.ConnectionError, redis.TimeoutError)


class StoreError(Exception):
    """A refusal with a stable code and a detail that is fit to show to a user."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


def not_found(kind: str, ref: str) -> StoreError:
    return StoreError(f"{kind}_not_found", f"There is no {kind} {ref[:80]!r}; see GET /{kind}s.")

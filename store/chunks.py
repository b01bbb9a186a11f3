"""Large values, in chunks small enough that no write stalls Redis's other clients."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np

from store.connection import Connection
from store.errors import UNREACHABLE
from store.keys import key
from store.quota import Quota

Bytes = bytes | bytearray | memoryview
Parts = Mapping[str, Iterable[Bytes]]

CHUNK = (1 << 20) - 1024  # With Redis's header, this fills one 1 MiB allocation.
_IN_FLIGHT = 3  # Several chunks at once, so that neither side waits for the other.
ABANDONED_SECONDS = 120

# Make staged chunks permanent. False when some have expired.
KEEP = f"""
local function keep_chunks(id, parts)
  local expected = 0
  for _, size in pairs(cjson.decode(parts)) do expected = expected + math.ceil(size / {CHUNK}) end
  if redis.call('HLEN', key('chunks', id)) ~= expected then return false end
  redis.call('PERSIST', key('chunks', id))
  return true
end
"""

_DISCARD = """
if redis.call('TTL', key('chunks', ARGV[1])) >= 0 then redis.call('DEL', key('chunks', ARGV[1])) end
"""


class ChunkWriter:
    """The chunks of one record, until it is published."""

    def __init__(self, connection: Connection, quota: Quota, id_: str) -> None:
        self._connection, self._quota, self._id = connection, quota, id_

    def renew(self) -> None:
        # XX: published chunks have no expiry, and must not get one.
        self._connection.redis.expire(key("chunks", self._id), ABANDONED_SECONDS, xx=True)

    def put(self, name: str, data: Bytes) -> None:
        _write(self._connection, self._quota, self._id, {name: [data]})

    def get(self, name: str, size: int) -> memoryview | None:
        return read(self._connection, self._id, name, size)

    def clear(self) -> None:
        self._connection.run(_DISCARD, self._id)

    def seal(self) -> None:
        """A chunk is durable once it is put."""

    def close(self, published: bool) -> None:
        self.clear()


@contextmanager
def staged(
    connection: Connection, quota: Quota, id_: str, parts: Parts
) -> Iterator[dict[str, int]]:
    """Write the parts and yield their sizes. They vanish unless the block publishes them."""
    try:
        yield _write(connection, quota, id_, parts)
    finally:
        with suppress(*UNREACHABLE):  # Then they expire.
            connection.run(_DISCARD, id_)


def _write(connection: Connection, quota: Quota, id_: str, parts: Parts) -> dict[str, int]:
    def send(chunks: dict[str, Bytes]) -> None:
        quota.require(connection, sum(map(len, chunks.values())))
        pipe = connection.redis.pipeline()
        pipe.hset(key("chunks", id_), mapping=chunks)
        pipe.expire(key("chunks", id_), ABANDONED_SECONDS)
        pipe.execute()

    sizes = dict.fromkeys(parts, 0)
    tails: dict[str, Bytes] = {}  # Each part's short last chunk. A small record is one write.
    sending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_IN_FLIGHT) as writers:
        for part, pieces in parts.items():
            for number, chunk in enumerate(_rechunk(pieces)):
                sizes[part] += len(chunk)
                if len(chunk) < CHUNK:
                    tails[f"{part}:{number}"] = chunk
                    continue
                if len(sending) > _IN_FLIGHT:
                    sending.popleft().result()
                sending.append(writers.submit(send, {f"{part}:{number}": chunk}))
    for write in sending:
        write.result()
    if tails:
        send(tails)
    return sizes


def _rechunk(pieces: Iterable[Bytes]) -> Iterator[Bytes]:
    """Cut a stream into whole chunks, copying only what straddles two pieces."""
    rest = bytearray()
    for piece in filter(len, pieces):
        view = memoryview(piece).cast("B")
        if rest:
            room = CHUNK - len(rest)
            rest += view[:room]
            view = view[room:]
            if len(rest) < CHUNK:
                continue
            yield memoryview(rest)
        whole = len(view) - len(view) % CHUNK
        for start in range(0, whole, CHUNK):
            yield view[start : start + CHUNK]
        rest = bytearray(view[whole:])
    if rest:
        yield memoryview(rest)


def read(connection: Connection, id_: str, part: str, size: int) -> memoryview | None:
    """One part, or None when it was deleted meanwhile."""
    buffer = np.empty(size, np.uint8)  # Unlike a bytearray, it gets huge pages.

    def fetch(start: int) -> bool:
        chunk = connection.redis.hget(key("chunks", id_), f"{part}:{start // CHUNK}")
        if chunk is not None:
            buffer[start : start + CHUNK] = np.frombuffer(chunk, np.uint8)  # Without the GIL.
        return chunk is not None

    with ThreadPoolExecutor(_IN_FLIGHT) as readers:
        fetched = (readers.map if size > _IN_FLIGHT * CHUNK else map)(fetch, range(0, size, CHUNK))
        return buffer.data if all(fetched) else None

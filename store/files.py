"""Parts kept as files in an object store, and the erasing of those that no record owns.

ID/NAME         a part
ID/.published   an empty mark, made once the record exists
places/PLACE    an empty mark with a random name, by which this object store is recognised

A file is erased only when `loose` in Redis lists it, never because Redis does not know it. So a
Redis that is empty, or another that shares the object store, harms nothing. `loose` holds
`ID PLACE` from before the first file is written until it is published, and from a delete until the
last file is gone. Its score is the end of the writer's lease, or one of the two constants below.
"""

import fcntl
import secrets
import zlib
from contextlib import nullcontext, suppress

from redis import RedisError

from store.chunks import Bytes
from store.connection import Connection
from store.errors import StoreError
from store.keys import key
from store.objects import Folder, ObjectStore
from store.quota import Quota

LEASE_SECONDS = 60
LAPSED, DELETED = 0, -1
PUBLISHED, PLACES = ".published", "places"

_LEASE_END = f"now() + {LEASE_SECONDS * 10**6}"
_BEGIN = f"redis.call('ZADD', key('loose'), 'NX', {_LEASE_END}, ARGV[1])"

_HELD = f"""
local function held(loose)
  return tonumber(redis.call('ZSCORE', key('loose'), loose) or {LAPSED}) > {LAPSED}
end
"""
_RENEW = (
    _HELD + f"if held(ARGV[1]) then redis.call('ZADD', key('loose'), {_LEASE_END}, ARGV[1]) end"
)

# Take staged files off the list. False when the sweep has been at them.
KEEP = (
    _HELD
    + """
local function keep_files(id, place)
  local loose = id .. ' ' .. place
  return held(loose) and redis.call('ZREM', key('loose'), loose) == 1
end
"""
)

_DISCARD = f"""
if redis.call('EXISTS', key('dataset', ARGV[1])) == 1 then return false end
return redis.call('ZADD', key('loose'), {DELETED}, ARGV[2])
"""

_DUE = f"""
for _, loose in ipairs(redis.call('ZRANGEBYSCORE', key('loose'), '({LAPSED}', now())) do
  redis.call('ZADD', key('loose'), {LAPSED}, loose)
end
return redis.call('ZRANGEBYSCORE', key('loose'), '-inf', {LAPSED}, 'WITHSCORES')
"""


class Files:
    def __init__(self, connection: Connection, objects: ObjectStore) -> None:
        self.connection = connection
        self.objects = objects

    def place(self) -> str:
        """Two processes that name a new object store at once give it two names, and both hold."""
        if places := self.objects.names(PLACES):
            return min(places)
        self.objects.put(PLACES, place := secrets.token_hex(8), b"")
        self.objects.sync(PLACES)
        return place

    def is_place(self, place: str) -> bool:
        return place in self.objects.names(PLACES)

    def read(self, id_: str, part: str, checksum: int) -> memoryview | None:
        """None when the part is missing or is not as it was written."""
        data = self.objects.get(id_, part)
        return data if data is not None and zlib.crc32(data) == checksum else None

    def erase(self, id_: str, place: str) -> None:
        """Of a deleted dataset. What cannot be erased now is left to the sweep."""
        with suppress(StoreError, OSError, RedisError):
            if self.is_place(place):
                self._erase(id_, place)

    def sweep(self) -> list[str]:
        """Erase what killed uploads and deletes left, and return their ids."""
        due, erased = self.connection.run(_DUE), []
        places = self.objects.names(PLACES) if due else []
        for loose, score in zip(due[::2], due[1::2], strict=True):
            id_, place = loose.decode().split()
            if place not in places:
                continue
            if int(score) == LAPSED and PUBLISHED in self.objects.names(id_):
                # This Redis is a copy from the middle of an upload that went on to succeed.
                self.connection.redis.zrem(key("loose"), loose)
                continue
            with suppress(BlockingIOError):
                self._erase(id_, place)
                erased.append(id_)
        return erased

    def _erase(self, id_: str, place: str) -> None:
        objects, shared = self.objects, fcntl.LOCK_SH | fcntl.LOCK_NB
        # A backup holds the lock while it copies the folder.
        with objects.lock(shared) if isinstance(objects, Folder) else nullcontext():
            objects.erase(id_)
        self.connection.redis.zrem(key("loose"), f"{id_} {place}")


class FileWriter:
    """The files of one dataset, until it is published."""

    def __init__(self, files: Files, quota: Quota, id_: str) -> None:
        self._files, self._objects, self._quota, self._id = files, files.objects, quota, id_
        self._place = files.place()
        self._loose = f"{id_} {self._place}"
        self._checksums: dict[str, int] = {}
        files.connection.run(_BEGIN, self._loose)

    def renew(self) -> None:
        self._files.connection.run(_RENEW, self._loose)

    def put(self, name: str, data: Bytes) -> None:
        if isinstance(self._objects, Folder):
            self._quota.require_disk(self._objects.root, len(data))
        self._checksums[name] = zlib.crc32(data)
        self._objects.put(self._id, name, data)

    def get(self, name: str, size: int) -> memoryview | None:
        data = self._objects.get(self._id, name)
        return data if data is not None and len(data) == size else None

    def clear(self) -> None:
        self._checksums.clear()
        self._objects.erase(self._id)

    def seal(self) -> dict[str, object] | None:
        if self._checksums:
            self._objects.sync(self._id)
        return {"place": self._place, "checksums": self._checksums}

    def close(self, published: bool) -> None:
        if published:
            with suppress(StoreError, OSError):
                self._objects.put(self._id, PUBLISHED, b"")
        # Only Redis knows: a publish whose reply was lost may have happened.
        if self._files.connection.run(_DISCARD, self._id, self._loose) is not None:
            self._files.erase(self._id, self._place)

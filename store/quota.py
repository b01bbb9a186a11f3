"""Refusing a write before Redis runs out of memory or disk, which it does not survive well."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from store.connection import Connection
from store.errors import StoreError

_SHARE_OF_MAXMEMORY = 0.8


@dataclass(frozen=True)
class Usage:
    used: int
    limit: int


@dataclass(frozen=True)
class Quota:
    max_bytes: int
    folder: Path | None = None
    """Where Redis keeps its log, when that disk can be seen from here."""
    min_free_bytes: int = 0

    def usage(self, connection: Connection) -> Usage:
        """Ask Redis rather than keep a count: its figure includes uploads in flight."""
        memory = _memory(connection)
        overheads = ("used_memory_startup", "mem_clients_normal", "mem_not_counted_for_evict")
        used = max(0, memory["used_memory"] - sum(memory.get(name, 0) for name in overheads))
        ceiling = int(memory["maxmemory"] * _SHARE_OF_MAXMEMORY) - memory["used_memory_startup"]
        return Usage(used, min(self.max_bytes, ceiling) if memory["maxmemory"] else self.max_bytes)

    def require(self, connection: Connection, size: int) -> None:
        usage = self.usage(connection)
        if usage.used + size > usage.limit:
            raise StoreError(
                "store_full",
                f"The store holds {usage.used:,} of at most {usage.limit:,} bytes "
                "(HALFSPACE_MAX_STORAGE_BYTES, or 80% of Redis's maxmemory) and has no room for "
                f"{size:,} more. Delete datasets, jobs or models, or raise the limit.",
            )
        if self.folder:
            # The log takes the new bytes, and rewriting it takes a copy of everything.
            self.require_disk(self.folder, usage.used + 2 * size)

    def require_disk(self, folder: Path, size: int) -> None:
        free = shutil.disk_usage(folder).free
        if free < self.min_free_bytes + size:
            raise StoreError(
                "disk_full",
                f"The disk has {free:,} bytes free. This needs {size:,}, and "
                f"{self.min_free_bytes:,} must stay free (HALFSPACE_MIN_FREE_DISK_BYTES). "
                "Delete datasets, jobs or models, or free some disk space.",
            )


def _memory(connection: Connection) -> dict[str, int]:
    """INFO's figures. MEMORY STATS, which no ACL counts as dangerous, has all but the limit."""
    if connection.has_info:
        return dict(connection.redis.info("memory"))
    stats = connection.redis.memory_stats()
    return {
        "used_memory": stats["total.allocated"],
        "used_memory_startup": stats["startup.allocated"],
        "mem_clients_normal": stats["clients.normal"],
        "mem_not_counted_for_evict": stats["aof.buffer"],
        "maxmemory": 0,
    }

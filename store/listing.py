"""Paging through an index, newest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from store.connection import Connection
from store.encoding import Document
from store.keys import key


@dataclass(frozen=True)
class Page:
    items: list[Document]
    next: str | None


def page(
    connection: Connection,
    kind: str,
    fields: Sequence[str],
    render: Callable[[str, list[Any]], Document],
    limit: int,
    after: str | None,
) -> Page:
    """`render(id, values of fields)` for each entry. The first field is one that all have."""
    newest = f"({after}" if after else "+inf"
    entries = connection.redis.zrevrangebyscore(
        key("index", kind), newest, "-inf", start=0, num=limit + 1, withscores=True
    )
    ids = [id_.decode() for id_, _ in entries[:limit]]
    pipe = connection.redis.pipeline(transaction=False)
    for id_ in ids:
        pipe.hmget(key(kind, id_), fields)
    items = [render(id_, row) for id_, row in zip(ids, pipe.execute(), strict=True) if row[0]]
    return Page(items, str(int(entries[limit - 1][1])) if len(entries) > limit else None)


def older_than(connection: Connection, kind: str, seconds: float) -> list[str]:
    cutoff = (connection.redis.time()[0] - seconds) * 1e6
    return [id_.decode() for id_ in connection.redis.zrangebyscore(key("index", kind), 0, cutoff)]

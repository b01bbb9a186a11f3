"""Overlap the making of one item with the use of the one before it."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """The items, each made on another thread. One or two are not worth the thread."""
    rest = iter(items)
    yield from islice(rest, 1)
    if not (ready := [*islice(rest, 1)]):
        return
    with ThreadPoolExecutor(1) as maker:
        while ready:
            following = maker.submit(lambda: [*islice(rest, 1)])
            yield ready.pop()
            ready = following.result()

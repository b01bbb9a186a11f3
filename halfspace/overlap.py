"""Two ways to overlap work on threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice

from halfspace.machine import cores

_cores = cache(cores)


def read_ahead[T](items: Iterable[T]) -> Iterator[T]:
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


def in_threads(calls: Sequence[Callable[[], object]], worthwhile: bool) -> None:
    """Make calls that do not depend on one another, and that mostly release the GIL."""
    if not worthwhile or len(calls) < 2:
        for call in calls:
            call()
        return
    with ThreadPoolExecutor(min(_cores(), len(calls))) as pool:
        for future in [*map(pool.submit, calls)]:
            future.result()

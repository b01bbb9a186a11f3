"""Taking a job once this worker has a slot for it, and this machine the memory."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from store.claims import Claim
from store.connection import Connection
from store.jobs import JobRequest
from store.memory import MemoryBudget, Share, for_jobs
from store.scheduling import Capacity, claim_next, worth_waiting

_RETRY_SECONDS = (0.05, 0.15)  # Not in step, or two could keep taking each other's memory.


@contextmanager
def admit(
    connection: Connection,
    worker: str,
    capacity: Capacity,
    budget: MemoryBudget,
    pass_on: Callable[[], None],
) -> Iterator[tuple[Claim, Share] | None]:
    """The next job, and its share of the memory until the block ends. None if no job is waiting.

    A process that must wait passes its message on, in case another worker is free. It then takes
    no more messages, so they do not go round and round.
    """
    share: Share

    def limit(order: JobRequest) -> int:
        return capacity.job_memory_bytes if order.limits.by_worker else order.limits.memory_bytes

    def reserve(order: JobRequest) -> bool:
        nonlocal share
        held.close()
        share = held.enter_context(budget.share("small_job" if order.small else "job"))
        return share.try_grow(
            min(order.memory or limit(order), limit(order), for_jobs(budget.size))
        )

    with ExitStack() as held:
        passed_on = False
        while not (claim := claim_next(connection, worker, capacity, reserve)):
            held.close()
            if not worth_waiting(connection, worker):
                break
            if not passed_on:
                pass_on()
                passed_on = True
            time.sleep(random.uniform(*_RETRY_SECONDS))
        if claim:
            limits = replace(claim.order.limits, memory_bytes=limit(claim.order))
            claim = replace(claim, order=replace(claim.order, limits=limits))
        yield (claim, share) if claim else None

"""Clocks, memory, pinning and tables."""

import os
import platform
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".venv-bench" / "bin"
CORES = sorted(os.sched_getaffinity(0))


def describe_machine() -> None:
    import scipy.linalg  # noqa: F401  Loads the BLAS that is reported below.

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(
        f"{processor[1] if processor else platform.machine()}, {len(CORES)} cores, BLAS {kernels}"
    )
    libraries = (f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "granian"))
    print(f"Python {platform.python_version()}", *libraries, sep=", ")


def timed(work: Callable[[], Any], budget: float = 1.0, most: int = 25) -> tuple[float, Any]:
    """The median seconds of as many runs as fit the budget, and the last result."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median_low(times), result


@contextmanager
def pinned(*cores: int) -> Iterator[None]:
    """Processes that are started inside the block keep to these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def peak_bytes(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024


@contextmanager
def memory_peak(family: Callable[[], list[psutil.Process]]) -> Iterator[list[int]]:
    """The most that some processes held together during the block, as the list's one item.

    It is their proportional set size, in which a page that several share counts once.
    """
    peak, done = [0], threading.Event()

    def size(process: psutil.Process) -> int:
        try:
            found = re.search(
                r"Pss:\s*(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            )
        except OSError:
            return 0
        return int(found[1]) * 1024 if found else 0

    def watch() -> None:
        while True:
            peak[0] = max(peak[0], sum(map(size, family())))
            if done.wait(0.25):
                return

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def heading(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"

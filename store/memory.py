"""A machine's memory budget, of which its jobs and the API's child processes hold shares.

A share is a file in one folder, locked by its holder, so it is free once that process ends. Its
name gives its kind and the most that it may grow to. Its length is its size in KiB, so that it is
read and changed in one step and takes no disk. A share grows first and is checked afterwards:
with a lock around the two steps, one frozen process would stop all the others.
"""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

Kind = Literal["job", "small_job", "request"]

_KIB = 1024


def for_jobs(budget: int) -> int:
    """What long jobs may hold together. The rest is kept for requests and small jobs."""
    return budget * 5 // 6


class _Held(NamedTuple):
    kind: str
    most: int
    size: int


class MemoryBudget:
    def __init__(self, scratch: Path, size: int) -> None:
        self.size = size
        self._folder = scratch / f"halfspace-memory-{os.getuid()}"

    @contextmanager
    def share(self, kind: Kind, most: int = 0) -> Iterator[Share]:
        """An empty share. One that will grow after its work has started says how far, in `most`."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._folder.lstat().st_uid != os.getuid():
            raise PermissionError(f"{self._folder} is another user's. Set HALFSPACE_SCRATCH.")
        path = self._folder / f"{kind}-{most}-{secrets.token_hex(8)}"
        new = path.with_name(f".{path.name}")  # Named only once locked, or it would look abandoned.
        with new.open("xb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            new.rename(path)
            try:
                yield Share(self, kind, file)
            finally:
                path.unlink(missing_ok=True)

    def jobs(self) -> int:
        """How many are running on this machine."""
        return sum(each.kind != "request" for each in self._held())

    def allows(self, kind: Kind) -> bool:
        """Whether the shares fit, and every request could grow to its most once others have ended.

        That is the banker's algorithm. Without it, requests could each wait for the others' memory.
        """
        held = list(self._held())
        jobs = sum(each.size for each in held if each.kind == "job")
        if kind == "job" and jobs > for_jobs(self.size):
            return False
        # Jobs that have outgrown their part must not hold up every upload until they end.
        room = self.size - min(jobs, for_jobs(self.size))
        free = room - sum(each.size for each in held if each.kind != "job")
        if free < 0:
            return False
        needs = ((min(h.most, room) - h.size, h.size) for h in held if h.kind != "job")
        for need, size in sorted(needs):
            if need > free:
                return False
            free += size
        return True

    def _held(self) -> Iterator[_Held]:
        for path in self._folder.glob("[!.]*"):
            with suppress(FileNotFoundError), path.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()
                except BlockingIOError:
                    kind, most, _ = path.name.split("-")
                    if size := os.fstat(file.fileno()).st_size:
                        yield _Held(kind, int(most), size * _KIB)


class Share:
    def __init__(self, budget: MemoryBudget, kind: Kind, file: BinaryIO) -> None:
        self.budget, self.size = budget, 0
        self._kind, self._file = kind, file

    def try_grow(self, size: int) -> bool:
        """Hold `size` bytes in all, if the budget has room for them now."""
        before = self.size
        self.resize(size)
        if not self.budget.allows(self._kind):
            self.resize(before)
        return self.size == size

    def resize(self, size: int) -> None:
        """Without asking, as for memory that is already in use."""
        self._file.truncate(size // _KIB)
        self.size = size

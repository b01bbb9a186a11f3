"""The memory and cores that this process may use: its container's, or else the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_SELF = Path("/proc/self")


def memory(proc: Path = _SELF) -> int:
    limits = [psutil.virtual_memory().total]
    for group in _cgroups(proc, "memory"):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def cores(proc: Path = _SELF) -> int:
    """A quota of part of a core is rounded up."""
    affinity = getattr(os, "sched_getaffinity", None)
    limits = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    for group in _cgroups(proc, "cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def own_memory(process: psutil.Process) -> int:
    """Resident bytes, less those of mapped files, which the kernel can take back at any time."""
    usage = process.memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))


def _numbers(group: Path, *files: str) -> list[int]:
    """No limit is written `max` in cgroup v2 and -1 in v1, and both are left out."""
    words = [word for name in files for line in _lines(group / name) for word in line.split()]
    return [int(word) for word in words if word.isdecimal()]


def _cgroups(proc: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's cgroup and its ancestors, under v1 and v2."""
    memberships = (line.split(":", 2) for line in _lines(proc / "cgroup"))
    paths = {name: path for _, names, path in memberships for name in names.split(",")}
    for line in _lines(proc / "mountinfo"):
        _, _, _, root, mount, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            own = PurePosixPath(paths.get("" if kind == "cgroup2" else controller, root))
            # A container may see only its own part of the tree, mounted at the top.
            inner = own.relative_to(root) if own.is_relative_to(root) else PurePosixPath()
            yield from (Path(mount, each) for each in (inner, *inner.parents))


def _lines(file: Path) -> list[str]:
    with suppress(OSError):
        return file.read_text(errors="surrogateescape").splitlines()
    return []

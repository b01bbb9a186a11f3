import mmap
import os

import psutil
import pytest

from halfspace import machine

GIB = 1 << 30
V2 = "30 24 0:26 {root} {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
V1 = (
    "37 36 0:33 {root} {top}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "40 36 0:36 {root} {top}/memory rw - cgroup cgroup rw,memory\n"
)
IN_V1 = "4:memory:/pod/app\n2:cpu,cpuacct:/pod/app\n0::/\n"


@pytest.mark.parametrize(
    ("mounts", "root", "membership", "files", "expected"),
    [
        (V2, "/", "0::/\n", {"memory.max": GIB, "cpu.max": "150000 100000"}, (GIB, 2)),
        (V2, "/", "0::/\n", {"memory.max": "max", "cpu.max": "max 100000"}, (None, 64)),
        (
            *(V2, "/", "0::/pod/app\n"),
            {
                "pod/memory.max": GIB,
                "pod/app/memory.max": 2 * GIB,
                "pod/cpu.max": "800000 100000",
                "pod/app/cpu.max": "300000 100000",
                "other/memory.max": 1,
            },
            (GIB, 3),
        ),
        (
            *(V1, "/", IN_V1),
            {
                "memory/pod/memory.limit_in_bytes": GIB,
                "memory/pod/app/memory.limit_in_bytes": 2**63 - 4096,
                "cpu/pod/cpu.cfs_quota_us": 20_000,
                "cpu/pod/cpu.cfs_period_us": 100_000,
                "cpu/pod/app/cpu.cfs_quota_us": -1,
                "cpu/pod/app/cpu.cfs_period_us": 100_000,
            },
            (GIB, 1),
        ),
        (V1, "/pod/app", IN_V1, {"memory/memory.limit_in_bytes": GIB}, (GIB, 64)),
        ("", "/", "", {}, (None, 64)),
    ],
    ids=["v2", "v2 unlimited", "v2 ancestors", "v1 ancestors", "v1 container", "no cgroups"],
)
def test_the_tightest_limit_of_a_cgroup_and_its_ancestors_holds(
    tmp_path, monkeypatch, mounts, root, membership, files, expected
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "mountinfo").write_text(mounts.format(root=root, top=tmp_path / "sys"))
    (tmp_path / "cgroup").write_text(membership)
    for name, content in files.items():
        (file := tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")
    memory, cores = expected
    assert machine.memory(tmp_path) == (memory or psutil.virtual_memory().total)
    assert machine.cores(tmp_path) == cores


def test_a_mapped_file_is_not_a_processs_own_memory(tmp_path):
    (file := tmp_path / "rows").write_bytes(bytes(size := 64 << 20))
    before = machine.own_memory(process := psutil.Process())
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as rows:
        assert rows.find(b"x") == -1
        assert machine.own_memory(process) - before < size / 2
        # Mapped afresh, since malloc may hand out memory that is resident already.
        with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as copy:
            copy.write(rows)
            assert machine.own_memory(process) - before > size / 2

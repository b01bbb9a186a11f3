"""`halfspace serve` with a full disk, a frozen worker and a Redis that crashed."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from service.processes import watches
from store.keys import key
from tests.harness import Process, Service, eventually, expect, refused, running
from tests.tables import XOR


class Confined(Service):
    """In the mount namespace of another process."""

    def __init__(self, holder, folder, **settings):
        self.prefix = ["nsenter", f"--target={holder.popen.pid}", "--mount"]
        super().__init__(folder, **settings)

    def start(self):
        self.command = [*self.prefix, *self.command[-2:]]
        super().start()


@pytest.fixture
def small_disk(tmp_path):
    """A process for which tmp_path/disk is a file system of 64 MB."""
    (disk := tmp_path / "disk").mkdir()
    mount = ["unshare", "--mount", "sh", "-c", f"mount -t tmpfs -o size=64m tmpfs {disk}"]
    if not shutil.which("nsenter") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a file system")
    mount[-1] += " && echo mounted && exec sleep 600"
    with Process(mount, tmp_path / "mount.log") as holder:
        eventually(lambda: "mounted" in holder.output())
        holder.disk = Path(f"/proc/{holder.popen.pid}/root{disk}")
        yield holder


def fill(path):
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    assert shutil.disk_usage(path.parent).free == 0


def test_a_completely_full_disk_refuses_writes_and_all_else_goes_on(small_disk, tmp_path):
    with Confined(small_disk, tmp_path / "disk", workers=1, min_free_disk_bytes=2**20) as service:
        api, filler = service.api, small_disk.disk / "filler"
        datasets = [api.upload(XOR) for _ in range(3)]
        api.train(datasets[0], name="kept")
        for dataset in datasets[1:]:
            fill(filler)
            for reply in (
                api.post("/datasets", content=XOR),
                api.post("/jobs", json={"dataset": dataset, "label": "y"}),
            ):
                assert refused(507, reply) == "disk_full"
            for path in ("/readyz", "/metrics", "/", "/jobs", f"/datasets/{dataset}/rows"):
                assert api.get(path).is_success
            assert api.predict("kept", [[0, 1]])["notes"] == []
            expect(204, api.delete(f"/datasets/{dataset}"))
            eventually(lambda: "is full" in service.output().rpartition("is ready")[2])
            if dataset == datasets[1]:
                service.stop()
                fill(filler)
                service.start()
        filler.unlink()
        api.train(api.upload(XOR))
        eventually(lambda: "has room again" in service.output())
        assert "restarting" not in service.output()
        assert "Traceback" not in service.output()


def test_a_frozen_worker_is_replaced_and_a_crashed_redis_is_cleared_up_after(tmp_path):
    with Service(tmp_path, workers=1) as service:
        api, dataset = service.api, service.api.upload(XOR)
        frozen = [service.part("worker"), *service.children("worker")]
        os.killpg(frozen[0].pid, signal.SIGSTOP)
        job = api.submit(dataset)

        (redis := service.part("redis")).suspend()
        (temporary := service.data / "temp-rewriteaof-123.aof").write_text("rows")
        (log,) = service.data.glob("appendonlydir/*.incr.aof")
        with log.open("ab") as file:
            file.write(b"*1\r\n$5\r\nMULTI\r\n*2\r\n$3\r\nDEL\r\n$7\r\nphantom\r\n*1\r\n$4\r\nEX")
        redis.kill()

        assert api.finish(job)["status"] == "succeeded"
        assert not any(map(running, frozen))
        assert service.output().count("The worker is frozen") == 1
        assert not temporary.exists()
        assert b"phantom" not in log.read_bytes()


def test_a_running_worker_is_frozen_once_its_own_heartbeats_stop(redis_server, monkeypatch):
    monkeypatch.setattr(watches, "_CHECK_SECONDS", 0)
    redis, watch = redis_server.client, watches.WorkerWatch(redis_server.url)
    earlier, own = (f"{socket.gethostname()}:{worker}:0" for worker in ("earlier", "own"))

    def frozen():
        return any(watch.is_frozen(os.getpid()) for _ in range(20))

    redis.zadd(key("workers"), {earlier: "inf", "elsewhere:other:0": "inf"})
    watch.prepare()
    assert not frozen()  # It is still starting.
    redis.zadd(key("workers"), {own: "inf"})
    assert not frozen()
    redis.zrem(key("workers"), own)
    assert frozen()
    redis_server.kill()
    assert not frozen()

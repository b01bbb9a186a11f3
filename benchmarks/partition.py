"""Two APIs and two workers, each in a network namespace, share a Redis; one worker is cut off.

Needs root and iproute2: `python -m benchmarks.partition`. Every address is inside namespaces that
this script makes and removes.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.harness import HALFSPACE, Client, Process, Redis, environment, eventually
from tests.tables import XOR, slow

HOSTS = ("redis", "api1", "api2", "worker1", "worker2", "client")
KEY = "partition-key"


def ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


def address(host: str) -> str:
    return f"10.77.0.{HOSTS.index(host) + 1}"


def build(stack: ExitStack, prefix: str) -> None:
    switch = f"{prefix}switch"
    for name in (switch, *(prefix + host for host in HOSTS)):
        ip("netns", "add", name)
        stack.callback(ip, "netns", "delete", name)
    ip("-n", switch, "link", "add", "bridge0", "up", "type", "bridge")
    for host in HOSTS:
        ip(
            "-n",
            switch,
            "link",
            "add",
            host,
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            prefix + host,
        )
        ip("-n", switch, "link", "set", host, "master", "bridge0", "up")
        ip("-n", prefix + host, "address", "add", f"{address(host)}/24", "dev", "eth0")
        for link in ("eth0", "lo"):
            ip("-n", prefix + host, "link", "set", link, "up")


def exercise(stack: ExitStack, prefix: str, folder: Path) -> None:
    def start(host: str, part: str) -> Process:
        env = environment(redis_url=redis.url, host=address(host), api_key=KEY, workers=1)
        command = ["ip", "netns", "exec", prefix + host, HALFSPACE, part]
        return stack.enter_context(Process(command, folder / f"{host}.log", env))

    inside = ("ip", "netns", "exec", f"{prefix}redis")
    redis = stack.enter_context(Redis(folder, address("redis"), inside))
    parts = [start("api1", "api"), start("api2", "api"), first := start("worker1", "worker")]
    one, other = (Client(f"http://{address(host)}:8000", KEY) for host in ("api1", "api2"))
    one.await_workers()
    other.await_workers()
    dataset = one.upload(XOR)
    job = other.submit(dataset, name="xor", **slow(12))
    one.await_training(job)
    parts.append(second := start("worker2", "worker"))
    one.await_workers(2)

    ip("-n", f"{prefix}switch", "link", "set", "worker1", "nomaster")
    cut = time.monotonic()
    one.await_training(job, attempt=2)
    print(f"The job ran again on the other worker {time.monotonic() - cut:.1f} s after the cut.")
    time.sleep(5)  # The first worker finishes its fit, and tries to commit.
    ip("-n", f"{prefix}switch", "link", "set", "worker1", "master", "bridge0")
    ended = other.finish(job)
    assert [model["id"] for model in one.read("/models")["items"]] == [ended["model"]]
    assert one.predict("xor", [[0, 1]])["model"] == other.predict("xor", [[0, 1]])["model"]
    assert f"job={job} succeeded" not in first.output()
    second.stop()
    after = one.submit(dataset)
    eventually(lambda: f"job={after} succeeded" in first.output())
    assert not any(secret in part.output() for part in parts for secret in (KEY, redis.PASSWORD))
    print("It ended with one model, and the worker that was cut off took the next job.")


if __name__ == "__main__":
    with ExitStack() as cleanup:
        if sys.argv[1:]:
            exercise(
                cleanup, sys.argv[1], Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            )
        else:
            build(cleanup, names := f"halfspace{os.getpid()}-")
            ip(
                "netns",
                "exec",
                f"{names}client",
                sys.executable,
                "-m",
                "benchmarks.partition",
                names,
            )

"""Load on a local server: flat out with wrk, or at a steady rate."""

import http.client
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measuring import CORES, pinned

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
{headers}
function done(summary, latency)
  local e = summary.errors
  print("RESULT", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e6,
    e.connect + e.read + e.write + e.status)
end
"""


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


def flat_out(call: Call, folder: Path, seconds: int) -> tuple[float, float]:
    """Requests a second and the p99 in seconds, over 16 connections, from the last core."""
    (folder / "body").write_bytes(call.body)
    headers = "\n".join(
        f'wrk.headers["{name}"] = "{value}"' for name, value in call.headers.items()
    )
    (folder / "post.lua").write_text(_SCRIPT.format(body=folder / "body", headers=headers))
    command = [
        "wrk",
        "-t1",
        "-c16",
        f"-d{seconds}s",
        "--timeout=20s",
        "-s",
        str(folder / "post.lua"),
    ]
    with pinned(CORES[-1]):
        output = subprocess.run([*command, call.url], capture_output=True, text=True, check=True)
    found = re.search(r"RESULT\s+(\S+)\s+(\S+)\s+0\b", output.stdout)
    assert found, output.stdout
    return float(found[1]), float(found[2])


@contextmanager
def steady(port: int, body: bytes, rate: int, callers: int = 20) -> Iterator[list[float]]:
    """Call /predict during the block. Latencies count from when each call was due."""
    latencies: list[float] = []
    done, start = threading.Event(), time.perf_counter()

    def call(due: float) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        while not done.wait(due - time.perf_counter()):
            connection.request("POST", "/predict", body)
            response = connection.getresponse()
            failed = b"labels" not in response.read()
            latencies.append(float("inf") if failed else time.perf_counter() - due)
            due += callers / rate

    threads = [threading.Thread(target=call, args=(start + n / rate,)) for n in range(callers)]
    for thread in threads:
        thread.start()
    try:
        yield latencies
    finally:
        done.set()
        for thread in threads:
            thread.join()

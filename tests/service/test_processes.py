"""`halfspace serve` and the parts on their own, started and stopped as an operator would."""

import gzip
import shutil
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.http import scratch
from store.keys import key
from tests.harness import (
    HALFSPACE,
    Client,
    Process,
    Service,
    environment,
    eventually,
    expect,
    free_port,
    listens,
    refused,
    running,
)
from tests.tables import XOR, slow


def fails(*arguments, **settings):
    command, env = [HALFSPACE, *arguments], environment(**settings)
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_the_printed_commands_work_as_pasted(service, tmp_path):
    lines = service.output().partition("predict:\n\n")[2].splitlines()[:3]
    result = subprocess.run(
        ["sh", "-ec", "\n".join(lines)], capture_output=True, text=True, cwd=tmp_path
    )
    assert '"labels":["setosa"]' in result.stdout


def test_the_private_redis_is_the_owners_alone(service):
    assert stat.S_IMODE(service.data.stat().st_mode) == 0o700
    assert stat.S_IMODE((service.data / "redis.sock").stat().st_mode) == 0o600
    assert service.part("redis").net_connections("inet") == []


def test_a_taken_folder_or_port_gets_a_plain_message(service, tmp_path):
    assert "Another Halfspace" in fails("serve", data=service.data, port=free_port())
    assert "--port" in fails("serve", data=tmp_path, port=service.port)


def test_stopping_or_killing_leaves_no_process_and_a_restart_finds_everything(tmp_path):
    with Service(tmp_path / ("deep" * 40), workers=1) as service:
        dataset = service.api.upload(XOR)
        for number in (signal.SIGINT, signal.SIGKILL):
            model = service.api.train(dataset, name="kept")
            assert service.api.get("/models/kept/plots/weights.svg").status_code == 200
            family = service.family()
            folders = [
                *service.scratch.glob("*-tmp-*"),
                (service.data / "redis.sock").resolve().parent,
            ]
            service.stop(number)
            if number == signal.SIGKILL:
                eventually(lambda: not any(map(running, family)))  # noqa: B023
            assert not any(map(running, family))
            service.start()
            assert service.api.read("/models/kept") == model
            eventually(lambda: not any(folder.exists() for folder in folders))  # noqa: B023
        assert "Traceback" not in service.output()


def test_a_scratch_folder_is_removed_only_when_no_process_holds_it(tmp_path):
    with scratch.folder(tmp_path) as held:
        shutil.copytree(held, f"{held}-abandoned")
        scratch.remove_abandoned(tmp_path)
        assert list(tmp_path.iterdir()) == [held]
    assert not held.exists()


def test_a_low_limit_on_open_files_is_raised(tmp_path, redis_server):
    env = environment(redis_url=redis_server.url, port=(port := free_port()))
    command = ["sh", "-c", f"ulimit -Sn 64; exec {HALFSPACE} api"]
    with Process(command, tmp_path / "api.log", env), ExitStack() as stack:
        eventually(lambda: listens(port))
        for _ in range(100):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert Client(f"http://127.0.0.1:{port}").read("/readyz")["ready"]


def test_a_dead_api_is_restarted_and_a_stopping_one_finishes_its_requests(tmp_path):
    with Service(tmp_path, workers=1) as service:
        for victim in (lambda: service.children("api")[0], lambda: service.part("api")):
            (server,) = service.children("api")
            victim().kill()
            eventually(lambda: not running(server) and service.api.get("/healthz").is_success)  # noqa: B023
        job = service.api.submit(service.api.upload(XOR), **slow())
        with (
            ThreadPoolExecutor() as pool,
            socket.create_connection(("127.0.0.1", service.port)) as slow_one,
        ):
            waiter = pool.submit(Client(service.url).read, f"/jobs/{job}", wait=50)
            head = (
                f"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(XOR)}\r\n\r\n"
            )
            slow_one.sendall((head + XOR[:5]).encode())
            service.api.await_training(job)
            eventually(lambda: list(service.scratch.glob("*/upload")))
            service.popen.terminate()
            assert waiter.result()["status"] == "running"
            slow_one.sendall(XOR[5:].encode())
            assert slow_one.recv(100).startswith(b"HTTP/1.1 201")
        assert service.popen.wait() == 0


@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_parts_share_an_outside_redis_and_ride_out_its_absence(tmp_path, redis_server, outage):
    ports = [free_port(), free_port()]
    with ExitStack() as stack:

        def start(part, **settings):
            env = environment(redis_url=redis_server.url, workers=1, **settings)
            return stack.enter_context(Process([HALFSPACE, part], tmp_path / "parts.log", env))

        parts = [start("worker"), *(start("api", port=port) for port in ports)]
        one, other = (Client(f"http://127.0.0.1:{port}") for port in ports)
        one.await_workers()
        other.await_workers()
        dataset = one.upload(XOR)
        model = other.train(dataset, name="xor")
        assert one.predict("xor", [[0, 1]])["notes"] == []

        redis_server.kill() if outage == "killed" else redis_server.send(signal.SIGSTOP)
        eventually(lambda: one.predict("xor", [[0, 1]])["notes"])
        assert one.predict("xor", [[0, 1]])["model"] == model["id"]
        expect(200, one.get("/healthz"))
        down = one.get("/readyz")
        assert (refused(503, down), "Retry-After" in down.headers) == ("store_unavailable", True)

        redis_server.start() if outage == "killed" else redis_server.send(signal.SIGCONT)
        other.await_workers()
        newer = other.train(dataset, name="xor")
        assert one.predict("xor", [[0, 1]])["model"] == newer["id"]
        public = [
            word
            for part in parts
            for p in part.family()
            for word in psutil.Process(p.pid).cmdline()
        ]
    assert redis_server.PASSWORD not in " ".join([*public, down.text, parts[0].output()])


def test_a_wrong_password_or_a_newer_store_stops_a_part_plainly(redis_server):
    wrong = fails("worker", redis_url=redis_server.url.replace("4242", "0000"))
    assert ("password" in wrong, "sesame" in wrong) == (True, False)
    redis_server.client.set(key("format"), 99)
    assert "format 99" in fails("api", redis_url=redis_server.url, port=free_port())


def test_metrics_add_up_over_the_api_processes(service, api):
    def read():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}

    before = read()
    for _ in range(20):
        with Client(service.url) as fresh:  # Each connection may reach either process.
            fresh.head("/healthz")  # No other test asks this.
    api.train(api.upload(XOR))
    gains = {
        ("halfspace_requests_total", "/healthz", "200", "HEAD"): 20,
        ("halfspace_request_seconds_count", "/healthz", "HEAD"): 20,
        ("halfspace_request_seconds_bucket", "/healthz", "60.0", "HEAD"): 20,
        ("halfspace_jobs_total", "succeeded"): 1,
    }
    eventually(lambda: all(read().get(s) == before.get(s, 0) + n for s, n in gains.items()))
    after, seconds = read(), ("halfspace_request_seconds_sum", "/healthz", "HEAD")
    assert after[seconds] > before.get(seconds, 0)
    assert after["halfspace_queue_depth",] == 0
    assert 0 < after["halfspace_storage_bytes",] < after["halfspace_storage_limit_bytes",]


def test_the_logs_tie_a_request_to_its_job(service, api):
    spec = {"dataset": api.upload(XOR), "label": "y"}
    response = api.post("/jobs?wait=50", json=spec, headers={"X-Request-Id": "trace-7"})
    assert response.headers["X-Request-Id"] == "trace-7"
    eventually(
        lambda: f"worker request=trace-7 job={response.json()['id']} succeeded" in service.output()
    )


def test_a_dying_child_process_fails_only_the_request_that_it_was_working_on(tmp_path):
    packed = gzip.compress(XOR.encode())
    with Service(tmp_path, workers=1) as service, ThreadPoolExecutor() as pool:
        (busy,) = eventually(service.pool)
        (forker := busy.parent()).suspend()  # Or it would wake its child for the task.
        busy.suspend()
        upload = pool.submit(Client(service.url).post, "/datasets", content=packed)
        eventually(lambda: service.shares("request"))
        service.api.train(service.api.upload(XOR))
        busy.kill()
        forker.resume()
        assert refused(503, upload.result(), "died") == "work_interrupted"
        service.api.upload(packed)
        for victim in (*service.pool(), forker):
            victim.kill()
            eventually(lambda: not running(victim))  # noqa: B023
            assert service.api.read(f"/datasets/{service.api.upload(packed)}")["rows"] == 4

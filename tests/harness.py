"""Real processes for tests and benchmarks: the service, its parts, and a client."""

import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
import redis

from service.processes.private_redis import DURABLE, find_server

ROOT = Path(__file__).parent.parent
IRIS = ROOT / "examples" / "iris.csv"
HALFSPACE = str(Path(sys.executable).with_name("halfspace"))
PATIENCE = 120


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, patience=PATIENCE, pause=0.05):
    """The first true value of `condition`. The patience only turns a hang into a failure."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(pause)
    raise AssertionError("the condition never held")


def environment(**settings):
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("HALFSPACE_")}
    inherited["PATH"] = f"{Path(HALFSPACE).parent}{os.pathsep}{inherited['PATH']}"
    return inherited | {f"HALFSPACE_{name.upper()}": str(v) for name, v in settings.items()}


def certificate(folder):
    """A self-signed one for localhost, and its key."""
    cert, secret = folder / "cert.pem", folder / "key.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    files = ["-addext", "subjectAltName=DNS:localhost", "-out", cert, "-keyout", secret]
    subprocess.run(["openssl", *words.split(), *files], check=True, capture_output=True)
    return cert, secret


def listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def running(process):
    with suppress(psutil.NoSuchProcess):
        # Its first thread is a zombie while the others, which hold its files open, still end.
        has_ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not has_ended
    return False


class Process:
    """A command with its output in a file. Leaving the block ends it and all that it started."""

    def __init__(self, command, log, env=None, cwd=None):
        self.command, self.log, self.env, self.cwd = [*map(str, command)], Path(log), env, cwd
        self.start()

    def start(self):
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.env,
                cwd=self.cwd,
                start_new_session=True,
            )

    def family(self):
        with suppress(psutil.NoSuchProcess):
            top = psutil.Process(self.popen.pid)
            return [top, *top.children(recursive=True)]
        return []

    def send(self, number):
        """To the whole family, as when a machine freezes or loses power."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        if self.popen.poll() is None:
            self.send(signal.SIGKILL)
        self.popen.wait()

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        return self.popen.wait(PATIENCE)

    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A clean stop takes two seconds, and has tests of its own."""
        family = self.family() if self.popen.poll() is None else []
        self.kill()
        eventually(lambda: not any(map(running, family)), pause=0.01)


class Client(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        limits = httpx.Limits(max_connections=None)
        super().__init__(
            base_url=url, headers=headers, timeout=PATIENCE, limits=limits, trust_env=False
        )

    def read(self, path, **params):
        return expect(200, self.get(path, params=params))

    def upload(self, content, **params):
        content = content.read_bytes() if isinstance(content, Path) else content
        return expect(201, self.post("/datasets", content=content, params=params))["id"]

    def submit(self, dataset, label="y", **spec):
        return expect(202, self.post("/jobs", json={"dataset": dataset, "label": label, **spec}))[
            "id"
        ]

    def finish(self, job):
        def ended():
            found = self.get(f"/jobs/{job}", params={"wait": 10}).json()
            return found.get("status") in ("succeeded", "failed", "cancelled") and found

        return eventually(ended, self.timeout.read or math.inf)

    def run(self, dataset, label="y", **spec):
        return self.finish(self.submit(dataset, label, **spec))

    def train(self, dataset, label="y", **spec):
        job = self.run(dataset, label, **spec)
        assert job["status"] == "succeeded", job["error"]
        return self.read(f"/models/{job['model']}")

    def predict(self, model, rows, **options):
        ref = model if isinstance(model, str) else model["id"]
        return expect(200, self.post("/predict", json={"model": ref, "rows": rows, **options}))

    def await_training(self, job, attempt=1):
        def training():
            found = self.get(f"/jobs/{job}").json()
            started = (found.get("progress") or {}).get("iteration")
            return started and found["attempts"] == attempt and found

        return eventually(training)

    def await_workers(self, count=1):
        eventually(lambda: self.get("/readyz").json().get("workers", 0) >= count)


def expect(status, response):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(status, response, *words):
    """The problem's code, having checked its form and that its detail holds the words."""
    problem = expect(status, response)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"], problem["detail"]
    return problem["code"]


class Service(Process):
    """`halfspace serve` on a folder and a port of its own."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data, self.scratch = folder / "data", folder / "scratch"
        self.api = Client(self.url, settings.get("api_key"))
        env = environment(port=self.port, data=self.data, scratch=self.scratch, **settings)
        super().__init__([HALFSPACE, "serve"], folder / "serve.log", env)

    def start(self):
        starts = self.output().count("is ready") if self.log.exists() else 0
        super().start()
        eventually(
            lambda: self.popen.poll() is not None or self.output().count("is ready") > starts,
            pause=0.01,
        )
        assert self.popen.poll() is None, self.output()

    @property
    def redis(self):
        return redis.Redis(unix_socket_path=str((self.data / "redis.sock").resolve()))

    def part(self, name):
        """The main process of `api`, `worker` or `redis`."""

        def matches(process):
            with suppress(psutil.NoSuchProcess):
                words = process.cmdline() or [""]
                return words[-1] == name or (name == "redis" and "-server" in words[0])

        top = psutil.Process(self.popen.pid)
        return eventually(lambda: next(filter(matches, top.children()), None))

    def pool(self):
        """The children to which a lone API process hands its heavy work."""
        (server,) = self.children("api")
        return [c for forker in server.children() for c in forker.children() if running(c)]

    def shares(self, kind):
        """The sizes of the shares of the memory budget that are held, by their holders' ids."""
        held = {}
        for process in self.family():
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                for path in (Path(file.path) for file in process.open_files() if file.mode == "w"):
                    if path.name.startswith(f"{kind}-") and (size := path.stat().st_size):
                        held[process.pid] = held.get(process.pid, 0) + 1024 * size
        return held

    def children(self, name):
        """The pool children of the worker, or the processes that serve the API."""
        found = []
        for child in self.part(name).children():
            with suppress(psutil.NoSuchProcess):
                if running(child) and "resource_tracker" not in " ".join(child.cmdline()):
                    found.append(child)
        return found


class Redis(Process):
    """A durable Redis with a password, on TCP."""

    PASSWORD = "open-sesame-4242"

    def __init__(self, folder, host="127.0.0.1", prefix=(), **options):
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"redis://:{self.PASSWORD}@{host}:{port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        options = (
            DURABLE
            | {"port": port, "bind": host, "dir": folder, "requirepass": self.PASSWORD}
            | options
        )
        words = [word for name, value in options.items() for word in (f"--{name}", value)]
        super().__init__([*prefix, find_server(), *words], folder / "redis.log")


class Nginx(Process):
    """With the manual's configuration, and so with TLS, in front of a port."""

    def __init__(self, folder, port, upstream):
        if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
            pytest.skip("nginx is not installed")
        self.certificate, _ = certificate(folder)
        self.url = f"https://localhost:{port}"
        manual = (ROOT / "docs" / "team.md").read_text()
        server = manual.partition("```nginx")[2].partition("```")[0]
        for theirs, ours in {
            "443": f"127.0.0.1:{port}",
            "/etc/ssl/halfspace": str(folder),
            "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        }.items():
            server = server.replace(theirs, ours, 2 if "ssl" in theirs else 1)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; "
            f"events {{}} http {{ access_log off; {paths} {server} }}"
        )
        super().__init__(
            [program, "-e", "stderr", "-c", folder / "nginx.conf"], folder / "nginx.log"
        )
        eventually(lambda: listens(port))

"""`halfspace serve`: start Redis, a worker and the API, restart any that dies, and end them all."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from service.processes.launch import DRAIN_SECONDS, PYTHON, require_free_port, require_known_format
from service.processes.private_redis import private_redis
from service.processes.reaper import signal_group
from service.settings import Settings, SettingsError
from service.summary import first_steps
from store import workers
from store.connection import Connection
from store.errors import UNREACHABLE

_RESTART_SECONDS = 1


@dataclass
class _Child:
    name: str
    start: Callable[[], "subprocess.Popen[bytes]"]
    process: "subprocess.Popen[bytes]"
    started: float = field(default_factory=time.monotonic)


class _Supervisor:
    def __init__(self, inherited: tuple[int, ...]) -> None:
        self.stopping = False
        self._children: list[_Child] = []
        self._inherited = inherited
        self._reaper = subprocess.Popen(
            [*PYTHON, "service.processes.reaper"],
            stdin=subprocess.PIPE,
            bufsize=0,
            process_group=0,
            pass_fds=inherited,
        )
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: setattr(self, "stopping", True))

    def add(self, name: str, command: list[str], environment: dict[str, str] | None = None) -> None:
        def start() -> "subprocess.Popen[bytes]":
            # A group of its own: Ctrl-C comes here only, and the children are stopped in order.
            return subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                process_group=0,
                pass_fds=self._inherited,
            )

        self._children.append(_Child(name, start, start()))
        self._tell_reaper()

    def wait_for(self, ready: Callable[[], object], hint: str) -> None:
        """A child that dies this early would only die again."""
        while not self.stopping:
            with suppress(*UNREACHABLE):
                if ready():
                    return
            for child in self._children:
                if child.process.poll() is not None:
                    raise SettingsError(f"The {child.name} could not start. {hint}")
            time.sleep(0.02)

    def watch(self) -> None:
        while not self.stopping:
            for child in self._children:
                may_restart = time.monotonic() - child.started > _RESTART_SECONDS
                if may_restart and (status := child.process.poll()) is not None:
                    print(f"The {child.name} ended ({status}); restarting it.", file=sys.stderr)
                    signal_group(child.process.pid, signal.SIGKILL)
                    child.process, child.started = child.start(), time.monotonic()
                    self._tell_reaper()
            time.sleep(0.1)

    def stop(self) -> None:
        """In reverse order, so that the API drains and jobs are handed back while Redis is up."""
        while self._children:
            process = self._children[-1].process
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(DRAIN_SECONDS + 1)
            signal_group(process.pid, signal.SIGKILL)
            process.wait()
            self._children.pop()
            self._tell_reaper()
        self._reaper.communicate()

    def _tell_reaper(self) -> None:
        assert self._reaper.stdin
        groups = " ".join(str(child.process.pid) for child in self._children)
        with suppress(BrokenPipeError):
            self._reaper.stdin.write(f"{groups}\n".encode())


def supervise(settings: Settings) -> None:
    settings.check()
    os.umask(0o077)
    with ExitStack() as stack:
        redis = None if settings.redis_url else stack.enter_context(private_redis(settings.data))
        require_free_port(settings)
        supervisor = _Supervisor((redis.lock,) if redis else ())
        stack.callback(supervisor.stop)
        if redis:
            settings = replace(
                settings,
                redis_url=redis.url,
                redis_folder=settings.data,
                object_store=settings.object_store or str(settings.data / "datasets"),
            )
            supervisor.add("Redis server", redis.command)
            private = Connection(redis.url)
            supervisor.wait_for(private.redis.ping, f"See {settings.data / 'redis.log'}.")
            if supervisor.stopping:
                return
            workers.forget_all(private)
        require_known_format(str(settings.redis_url))
        connection = Connection(str(settings.redis_url))
        supervisor.add("worker", [*PYTHON, "service", "worker"], settings.environment())
        supervisor.add("API", [*PYTHON, "service", "api"], settings.environment())
        supervisor.wait_for(
            lambda: _listening(settings) and workers.alive(connection), "Its message is above."
        )
        if not supervisor.stopping:
            print(_greeting(settings), flush=True)
        supervisor.watch()


def _listening(settings: Settings) -> bool:
    url = urlsplit(settings.local_url)
    with suppress(OSError), socket.create_connection((str(url.hostname), settings.port), 1):
        return True
    return False


def _greeting(settings: Settings) -> str:
    # A wheel carries the examples inside the package; a checkout has them beside it.
    places = (folder / "examples" / "iris.csv" for folder in Path(__file__).parents[1:3])
    iris = next(filter(Path.exists, places))
    steps = first_steps(settings.local_url, bool(settings.api_key), str(iris))
    return f"Halfspace is ready at {settings.local_url}. Upload, train and predict:\n\n{steps}\n"

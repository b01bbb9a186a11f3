"""`halfspace serve`: start Redis, a worker and the API, restart what fails, and end them all."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from service.processes.launch import (
    DRAIN_SECONDS,
    PYTHON,
    WORKER,
    raise_file_limit,
    require_free_port,
    require_usable_redis,
    worker_environment,
)
from service.processes.private_redis import DATASETS, private_redis
from service.processes.reaper import signal_group
from service.processes.watches import DiskWatch, WorkerWatch, has_room, say
from service.settings import Settings, SettingsError
from service.summary import first_steps
from store import workers
from store.connection import Connection
from store.errors import UNREACHABLE

_RESTART_SECONDS = 1


@dataclass
class _Child:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    prepare: Callable[[], bool]
    """Called before each start. False when the disk is too full for one."""
    process: subprocess.Popen[bytes]
    started: float = field(default_factory=time.monotonic)
    ended: bool = False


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

    def add(
        self,
        name: str,
        command: list[str],
        prepare: Callable[[], bool],
        environment: dict[str, str] | None = None,
    ) -> _Child:
        def start() -> subprocess.Popen[bytes]:
            # A group of its own: Ctrl-C comes here only, and the children are stopped in order.
            return subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                process_group=0,
                pass_fds=self._inherited,
            )

        if not prepare():
            raise SettingsError(f"The disk is too full for the {name} to start. Free some space.")
        self._children.append(_Child(name, start, prepare, start()))
        self._tell_reaper()
        return self._children[-1]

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

    def watch(self, checks: list[Callable[[], None]]) -> None:
        while not self.stopping:
            for check in checks:
                check()
            for child in self._children:
                may_restart = time.monotonic() - child.started > _RESTART_SECONDS
                if may_restart and child.process.poll() is not None:
                    self._restart(child)
            time.sleep(0.1)

    def _restart(self, child: _Child) -> None:
        if not child.ended:
            signal_group(child.process.pid, signal.SIGKILL)
        ready = child.prepare()
        if not child.ended:
            when = "" if ready else " once its disk, which is full, has room"
            say(f"The {child.name} ended ({child.process.returncode}); restarting it{when}.")
        child.ended, child.started = not ready, time.monotonic()
        if ready:
            child.process = child.start()
        self._tell_reaper()

    def stop(self) -> None:
        """In reverse order, so that the API drains and jobs are handed back while Redis is up."""
        while self._children:
            if not self._children[-1].ended:
                process = self._children[-1].process
                signal_group(process.pid, signal.SIGCONT)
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
        groups = " ".join(str(child.process.pid) for child in self._children if not child.ended)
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
        checks = []
        if redis:
            settings = replace(
                settings,
                redis_url=redis.url,
                redis_folder=settings.data,
                object_store=settings.object_store or str(settings.data / DATASETS),
            )
            disk = DiskWatch(settings.data, settings.min_free_disk_bytes)
            checks.append(disk.check)
            supervisor.add("Redis server", redis.command, disk.prepare)
            private = Connection(redis.url)
            supervisor.wait_for(private.redis.ping, f"See {settings.data / 'redis.log'}.")
            if supervisor.stopping:
                return
            disk.check()
            workers.forget_all(private)
        require_usable_redis(str(settings.redis_url))
        connection = Connection(str(settings.redis_url))
        raise_file_limit()
        heartbeats = WorkerWatch(str(settings.redis_url))
        worker = supervisor.add("worker", WORKER, heartbeats.prepare, worker_environment(settings))
        checks.append(partial(_end_if_frozen, worker, heartbeats))
        api = [*PYTHON, "service", "api"]
        supervisor.add("API", api, partial(has_room, settings.scratch), settings.environment())
        supervisor.wait_for(
            lambda: _listening(settings) and workers.alive(connection), "Its message is above."
        )
        if not supervisor.stopping:
            print(_greeting(settings), flush=True)
        supervisor.watch(checks)


def _end_if_frozen(worker: _Child, heartbeats: WorkerWatch) -> None:
    if worker.process.poll() is None and heartbeats.is_frozen(worker.process.pid):
        say("The worker is frozen; ending it.")
        signal_group(worker.process.pid, signal.SIGKILL)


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

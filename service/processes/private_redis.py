"""The data folder of `halfspace serve`, and the Redis that only it can reach."""

import fcntl
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from service.http import scratch
from service.settings import SettingsError

DURABLE = {
    "appendonly": "yes",
    "appendfsync": "always",  # With everysec, kill -9 loses acknowledged writes.
    "aof-use-rdb-preamble": "no",  # Plain commands, which other server versions can load.
    "auto-aof-rewrite-min-size": "1gb",
    "save": "",
}

DATASETS = "datasets"
UNFINISHED_BACKUP = "unfinished-backup"

_LEFTOVER_SECONDS = 10
_SOCKETS = Path("/tmp")  # A socket's path has about 100 bytes, too few for a deep data folder.


@dataclass(frozen=True)
class PrivateRedis:
    command: list[str]
    url: str
    lock: int
    """Whoever inherits this keeps the next supervisor waiting."""


@contextmanager
def private_redis(folder: Path) -> Iterator[PrivateRedis]:
    server = find_server()
    if (folder / UNFINISHED_BACKUP).exists():
        raise SettingsError(f"{folder} is a backup that was not finished. Use another.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise SettingsError(f"Cannot use {folder} for data: {error.strerror}.") from None
    # Redis would start twice on one folder without complaint. A killed supervisor's children take
    # a moment to end, so they hold a second lock, which is worth waiting for.
    with (
        _locked(folder / "serve.lock", 0),
        _locked(folder / "redis.lock", _LEFTOVER_SECONDS) as lock,
        scratch.folder(_SOCKETS) as sockets,
    ):
        scratch.remove_abandoned(_SOCKETS)
        socket = sockets / "redis.sock"
        link = folder / "redis.sock"
        link.unlink(missing_ok=True)
        link.symlink_to(socket)
        options = DURABLE | {
            "port": "0",
            "unixsocket": str(socket),
            "unixsocketperm": "600",
            "dir": str(folder),
            "logfile": "redis.log",
            "loglevel": "warning",
        }
        arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
        try:
            yield PrivateRedis([server, *arguments], f"unix://{socket}", lock)
        finally:
            link.unlink(missing_ok=True)


def find_server() -> str:
    for server in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        about = subprocess.run([server, "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"v=(\d+)", about)) and int(version[1]) >= 7:
            return server
    raise SettingsError(
        "No redis-server or valkey-server, 7.0 or later, is on PATH. Install one (apt install "
        "redis-server, brew install redis, conda install redis-server), or give --redis-url."
    )


@contextmanager
def _locked(path: Path, timeout: float) -> Iterator[int]:
    lock = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + timeout
    try:
        while not _try_lock(lock):
            if time.monotonic() >= deadline:
                raise SettingsError(
                    f"Another Halfspace is using {path.parent}. Stop it, or choose another "
                    "folder with --data."
                )
            time.sleep(0.05)
        yield lock
    finally:
        os.close(lock)


def _try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

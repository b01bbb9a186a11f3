"""`halfspace backup`: a data folder as it was at one moment, whether or not it is being served."""

import fcntl
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from service.processes import aof
from service.processes.private_redis import DATASETS, UNFINISHED_BACKUP, private_redis
from service.settings import SettingsError
from store import log
from store.errors import UNREACHABLE
from store.files import PLACES, PUBLISHED, Files
from store.keys import key
from store.objects import Folder, fsync
from store.repository import Entry
from store.store import Store


def back_up(data: Path, target: Path, object_store: str | None) -> list[str]:
    """Return what is wrong with each dataset whose files could not be copied."""
    if not aof.exists(data):
        raise SettingsError(f"{data} is not a data folder of `halfspace serve`. Give --data.")
    if target.exists() and any(path.name != "lost+found" for path in target.iterdir()):
        raise SettingsError(f"{target} is not empty. Give a new folder.")
    work = target / UNFINISHED_BACKUP
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(0o700)
    work.mkdir()
    try:
        lacking = _copy(data, work, object_store or str(data / DATASETS))
        for name in (DATASETS, aof.FOLDER):
            if (work / name).exists():
                (work / name).rename(target / name)
        fsync(target)
    finally:
        shutil.rmtree(work)
    fsync(target)
    fsync(target.parent)
    return lacking


def _copy(data: Path, work: Path, object_store: str) -> list[str]:
    with private_redis(work) as redis, ExitStack() as stack:
        store = Store(redis.url, object_store)
        assert store.files
        if isinstance(source := store.files.objects, Folder) and source.root.exists():
            stack.enter_context(source.lock(fcntl.LOCK_EX))  # Deletes leave their files for now.
        aof.copy(data, work)
        aof.repair(work)
        with subprocess.Popen(redis.command, stdin=subprocess.DEVNULL) as server:
            try:
                _await_loading(store, server, work)
                datasets = _settle(store)
            finally:
                server.terminate()
        copy = Folder(work / DATASETS)
        copied = (_copy_files(store.files, each, copy) for each in datasets if each.files)
        return list(filter(None, copied))


def _await_loading(store: Store, server: subprocess.Popen[bytes], work: Path) -> None:
    while server.poll() is None:
        with suppress(*UNREACHABLE):
            store.connection.check_format()
            return
        time.sleep(0.02)
    raise SettingsError(f"Redis cannot load the log:\n{(work / 'redis.log').read_text()}")


def _settle(store: Store) -> list[Entry]:
    """Rid the copy of what was deleted or unfinished, and list its datasets."""
    redis = store.connection.redis
    redis.delete(key("loose"), key("unerased"))
    if not log.rewrite(store.connection):
        raise SettingsError("Redis could not write the copy of its log. Is the disk full?")
    return [
        store.datasets.get(id_.decode()) for id_ in redis.zrange(key("index", "dataset"), 0, -1)
    ]


def _copy_files(source: Files, dataset: Entry, copy: Folder) -> str | None:
    assert dataset.files
    if not source.is_place(place := dataset.files["place"]):
        return f"{dataset.id} is in another object store. Give it as --object-store."
    lacking = []
    for part, checksum in dataset.files["checksums"].items():
        if (data := source.read(dataset.id, part, checksum)) is None:
            lacking.append(part)
        else:
            copy.put(dataset.id, part, data)
    for group, mark in ((dataset.id, PUBLISHED), (PLACES, place)):
        copy.put(group, mark, b"")
        copy.sync(group)
    return f"{dataset.id} has missing or damaged parts: {', '.join(lacking)}." if lacking else None

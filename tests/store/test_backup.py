import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from service.backup import back_up
from service.processes.private_redis import UNFINISHED_BACKUP, private_redis
from service.settings import SettingsError
from store import log
from store.quota import Quota
from store.store import Store
from tests.harness import Process, eventually


@contextmanager
def opened(data, object_store=None):
    with private_redis(data) as redis, Process(redis.command, data.with_suffix(".log")):
        store = Store(redis.url, object_store or str(data / "datasets"))
        eventually(store.connection.redis.ping)
        yield store


def add(store, number=0):
    parts = {f"rows-{n}": [b"%d" % number * 1000] for n in range(3)}
    return store.datasets.add({"number": number}, parts, Quota(1 << 30)).id


def numbers_in(data):
    """Of its datasets, having checked that they are whole and that it holds no others."""
    with opened(data) as store:
        entries = [store.datasets.get(each["id"]) for each in store.datasets.page(1000).items]
        for entry in entries:
            for part in entry.parts:
                assert store.datasets.read(entry, part) == b"%d" % entry.document["number"] * 1000
    assert {path.name for path in data.glob("datasets/ds_*")} == {entry.id for entry in entries}
    return sorted(entry.document["number"] for entry in entries)


def test_a_backup_is_of_one_moment_amid_uploads_deletes_and_rewrites(tmp_path):
    data, done = tmp_path / "data", threading.Event()
    with opened(data) as store, ThreadPoolExecutor() as pool:
        ids = [add(store, number) for number in range(5)]

        def churn():
            while not done.is_set():
                ids.append(add(store, len(ids)))
                store.datasets.delete(ids[-6])

        def rewrite():
            while not done.is_set():
                log.rewrite(store.connection)

        tasks = [pool.submit(churn), pool.submit(rewrite)]
        try:
            for name in "abc":
                assert back_up(data, tmp_path / name, None) == []
        finally:
            done.set()
        for task in tasks:
            task.result()
        store.files.sweep()
    for name in "abc":
        found = numbers_in(tmp_path / name)
        assert found in ([*range(found[0], found[0] + count)] for count in (5, 6))
    assert len(numbers_in(data)) == 5


def test_datasets_in_a_bucket_are_copied_when_it_is_given_and_named_when_not(tmp_path, bucket):
    with opened(data := tmp_path / "data", bucket) as store:
        dataset = add(store, 7)
    (lacking,) = back_up(data, tmp_path / "without", None)
    assert dataset in lacking and "--object-store" in lacking
    assert back_up(data, tmp_path / "with", bucket) == []
    assert numbers_in(tmp_path / "with") == [7]


def test_damage_a_used_target_and_an_unfinished_backup_are_named(tmp_path):
    with opened(data := tmp_path / "data") as store:
        (data / "datasets" / add(store) / "rows-1").write_text("other")
    (lacking,) = back_up(data, copy := tmp_path / "copy", None)
    assert "rows-1" in lacking
    with pytest.raises(SettingsError, match="not empty"):
        back_up(data, copy, None)
    with pytest.raises(SettingsError, match="not a data folder"):
        back_up(tmp_path / "none", tmp_path / "other", None)
    (copy / UNFINISHED_BACKUP).mkdir()
    with pytest.raises(SettingsError, match="not finished"), opened(copy):
        pass

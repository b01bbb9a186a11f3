"""Datasets' parts in Redis, a folder and S3."""

import os
import shutil
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from store import staging
from store.errors import StoreError
from store.files import PUBLISHED
from store.idempotency import IdempotencyKey
from store.keys import key
from store.quota import Quota
from store.store import Store
from tests.harness import IRIS, Client, Service, eventually, expect, free_port, refused

ROOMY = Quota(1 << 30)
anywhere = pytest.mark.parametrize("location", ["redis", "folder", "bucket"], indirect=True)
in_files = pytest.mark.parametrize("location", ["folder", "bucket"], indirect=True)


@pytest.fixture
def location(request, tmp_path):
    kind = getattr(request, "param", "folder")
    if kind == "bucket":
        return request.getfixturevalue("bucket")
    return str(tmp_path / "datasets") if kind == "folder" else None


@pytest.fixture
def store(redis_server, location):
    return Store(redis_server.url, location)


def add(store, once=None):
    return store.datasets.add({}, {"rows": [b"some rows"]}, ROOMY, once)


def held(store):
    """The datasets of which anything is stored."""
    if not store.files:
        return {
            name.decode().rpartition(":")[2] for name in store.connection.redis.keys("*chunks*")
        }
    if root := getattr(store.files.objects, "root", None):
        return {path.name for path in root.glob("ds_*")}
    groups = {each["path"].split("/")[0] for each in store.files.objects._client.list().collect()}
    return groups - {"places"}


def lapse(store):
    redis = store.connection.redis
    redis.zadd(key("loose"), dict.fromkeys(redis.zrange(key("loose"), 0, -1), 1))


def code(call, *arguments):
    with pytest.raises(StoreError) as caught:
        call(*arguments)
    return caught.value.code


@anywhere
def test_parts_are_read_back_before_and_after_they_are_published_and_go_with_a_delete(store):
    parts = {"empty": b"", "small": b"x", "large": os.urandom(3_000_000)}
    with store.datasets.staged(ROOMY) as stage:
        for name in ("small", "forgotten"):
            stage.write(name, bytes(2_000_000))
        stage.clear()
        for name, data in parts.items():
            stage.write(name, data)
        assert {name: stage.read(name) for name in parts} == parts
        assert store.datasets.page(9).items == []
        entry = stage.publish({"name": "n"}, None)
    assert {name: store.datasets.read(entry, name) for name in entry.parts} == parts
    if store.files:
        assert set(store.files.objects.names(entry.id)) == {*parts, PUBLISHED}
    store.datasets.delete(entry.id)
    assert held(store) == set()
    assert code(store.datasets.read, entry, "small") == "dataset_not_found"


@anywhere
def test_an_unpublished_or_repeated_upload_leaves_nothing(store):
    with store.datasets.staged(ROOMY) as stage:
        stage.write("rows", b"some rows")
        stage.read("rows")
    first, second = (add(store, IdempotencyKey("k", "same")) for _ in range(2))
    assert held(store) == {first.id} == {second.id}
    assert not store.connection.redis.exists(key("loose"))


@pytest.mark.parametrize("location", ["redis", "folder"], indirect=True)
def test_a_write_without_room_is_refused_and_leaves_nothing(store):
    tight = Quota(3_000_000, min_free_bytes=1 << 60)
    refusal = code(store.datasets.add, {}, {"rows": [bytes(9_000_000)]}, tight)
    assert (refusal, held(store)) == ("disk_full" if store.files else "store_full", set())


@in_files
def test_the_sweep_spares_an_upload_until_its_lease_ends_and_then_it_cannot_publish(store):
    with store.datasets.staged(ROOMY) as stage:
        stage.write("rows", b"some rows")
        stage.read("rows")
        assert store.files.sweep() == []
        (dataset,) = held(store)
        eventually(lambda: lapse(store) or store.files.sweep() == [dataset])
        assert held(store) == set()
        stage.write("more", b"more rows")
        assert code(stage.publish, {}) == "write_interrupted"
    assert held(store) == set()


def test_a_slow_upload_renews_its_lease(store, monkeypatch):
    monkeypatch.setattr(staging, "_RENEW_SECONDS", 0.01)
    with store.datasets.staged(ROOMY):
        lapse(store)
        eventually(lambda: store.connection.redis.zcount(key("loose"), 2, "+inf"))
        assert store.files.sweep() == []


@in_files
def test_a_redis_that_is_empty_or_restored_from_mid_upload_erases_nothing(store):
    redis = store.connection.redis
    with store.datasets.staged(ROOMY) as stage:
        stage.write("rows", b"some rows")
        older = redis.dump(key("loose"))
        entry = stage.publish({})
    redis.flushall()
    assert store.files.sweep() == []
    redis.restore(key("loose"), 0, older)
    lapse(store)
    assert (store.files.sweep(), held(store)) == ([], {entry.id})


def test_another_object_store_is_named_and_leaves_a_delete_to_the_right_one(
    store, redis_server, tmp_path
):
    entry = add(store)
    others = [Store(redis_server.url, place) for place in (None, str(tmp_path / "other"))]
    for other in others:
        assert code(other.datasets.read, entry, "rows") == "object_store_mismatch"
    others[1].datasets.delete(entry.id)
    assert (others[1].files.sweep(), held(store)) == ([], {entry.id})
    assert (store.files.sweep(), held(store)) == ([entry.id], set())


@in_files
def test_a_damaged_or_missing_part_is_named(store):
    entry = add(store)
    store.files.objects.put(entry.id, "rows", b"some r0ws")
    assert code(store.datasets.read, entry, "rows") == "dataset_damaged"
    store.files.objects.erase(entry.id)
    assert code(store.datasets.read, entry, "rows") == "dataset_damaged"


def test_a_folder_can_be_moved(store, redis_server, location, tmp_path):
    entry = add(store)
    moved = Store(redis_server.url, shutil.move(location, tmp_path / "moved").as_uri())
    assert moved.datasets.read(entry, "rows") == b"some rows"
    moved.datasets.delete(entry.id)
    assert held(moved) == set()


@pytest.mark.parametrize("url", ["s3://key:sesame@b/p", "s3://b/p?secret=sesame", "ftp://sesame"])
def test_a_url_that_is_not_an_object_store_is_refused_without_being_quoted(url):
    with pytest.raises(StoreError, match="HALFSPACE_OBJECT_STORE") as caught:
        Store("redis://127.0.0.1:1", url)
    assert "sesame" not in caught.value.detail


def test_wrong_credentials_are_named_and_not_quoted(redis_server, bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StoreError, match="HTTP 403") as caught:
        add(Store(redis_server.url, bucket))
    assert caught.value.code == "object_store_refused"
    assert os.environ["AWS_ACCESS_KEY_ID"] not in caught.value.detail


class Relay(socketserver.ThreadingTCPServer):
    """A way to a local port that can be cut."""

    daemon_threads = True

    def __init__(self, port):
        self.port, self.cut, self.dropped = port, False, 0
        super().__init__(("127.0.0.1", free_port()), None)

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            threading.Thread(target=self.pass_on, args=(server, client), daemon=True).start()
            self.pass_on(client, server)

    def pass_on(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.cut:
                sink.sendall(data)
            self.dropped += bool(data)


def test_a_service_on_s3_rides_out_its_absence(bucket, s3_server, monkeypatch, tmp_path):
    relay = Relay(int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]))
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.server_address[1]}")
    with relay, Service(tmp_path, workers=1, object_store=bucket) as service:
        api, dataset = service.api, service.api.upload(IRIS)
        children = service.children("worker")
        for child in children:
            child.suspend()
        job = api.submit(dataset, "species", solver="logistic")
        relay.cut = True
        for child in children:
            child.resume()
        with ThreadPoolExecutor() as pool:
            upload = pool.submit(Client(service.url).post, "/datasets", content=IRIS.read_bytes())
            replies = [
                api.post("/jobs", json={"dataset": dataset, "label": "species"}),
                upload.result(),
            ]
        assert {refused(503, reply) for reply in replies} == {"object_store_unavailable"}
        eventually(lambda: relay.dropped > 15)  # More than the library's own attempts.
        relay.cut = False
        assert api.finish(job)["status"] == "succeeded"
        store = Store(f"unix://{(service.data / 'redis.sock').resolve()}", bucket)
        assert held(store) == {dataset}
        expect(204, api.delete(f"/datasets/{dataset}"))
        assert held(store) == set()
        relay.shutdown()
    for secret in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert os.environ[secret] not in service.output() + replies[0].text

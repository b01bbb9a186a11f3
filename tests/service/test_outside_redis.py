"""Redis as others set it up: sockets, TLS, ACLs, replicas and memory limits."""

from contextlib import ExitStack

import pytest
import redis

from service.processes.launch import require_usable_redis
from service.settings import SettingsError
from store.connection import Connection
from store.keys import key
from store.queue import Queue
from store.requirements import _NEEDED
from tests.harness import Redis, Service, certificate, eventually, expect, free_port, refused
from tests.tables import XOR, slow


def refusal(url):
    with pytest.raises(SettingsError) as caught:
        require_usable_redis(url)
    assert Redis.PASSWORD not in str(caught.value)
    return str(caught.value)


def with_user(server, *rules):
    eventually(server.client.ping)
    server.client.execute_command("ACL", "SETUSER", "app", "reset", "on", ">p@ss", *rules)
    return server.url.replace(f":{Redis.PASSWORD}", "app:p%40ss")


@pytest.fixture
def sockets(tmp_path_factory):
    return tmp_path_factory.mktemp("s")  # A socket's path must be short.


def test_the_queue_reads_each_form_of_url_as_the_store_does(tmp_path, sockets):
    with Redis(tmp_path, unixsocket=sockets / "r") as server:
        eventually(server.client.ping)
        address, password = server.url.partition("@")[2].removesuffix("/0"), Redis.PASSWORD
        for database, url in enumerate(
            (
                f"redis://:{password}@{address}",
                f"redis://:{password}@{address}/1?socket_timeout=9&health_check_interval=3",
                f"redis://{address}?db=2&password={password}&decode_responses=True&protocol=3",
                f"unix://{sockets}/r?password={password}&db=3",
                f"unix://default:{password}@{sockets}/r?db=4",
            )
        ):
            assert require_usable_redis(url) == []
            Queue(url, Connection(url)).wake()
            chosen = redis.Redis.from_url(f"redis://:{password}@{address}/{database}")
            assert chosen.llen(key("wakeups")) == 1
        assert "out of range" in refusal(f"redis://:{password}@{address}/99")
        assert "must look like" in refusal(f"{server.url}?nonsense=1")


def test_tls_is_verified_and_a_rejected_certificate_is_named(tmp_path):
    cert, secret = certificate(tmp_path)
    tls = {"port": (port := free_port()), "cert-file": cert, "key-file": secret}
    tls |= {"ca-cert-file": cert}
    with Redis(tmp_path, **{f"tls-{name}": value for name, value in tls.items()}) as server:
        eventually(lambda: server.popen.poll() is not None or server.client.ping())
        if server.popen.poll() is not None:
            pytest.skip("this Redis was built without TLS")
        url = f"rediss://:{Redis.PASSWORD}@localhost:{port}/0"
        assert "certificate was rejected: self" in refusal(url)
        assert "no readable file" in refusal(f"{url}?ssl_ca_certs={cert}.missing")
        url += f"?ssl_ca_certs={cert}"
        assert "mismatch" in refusal(url.replace("localhost", "127.0.0.1"))
        url += f"&ssl_certfile={cert}&ssl_keyfile={secret}"
        assert require_usable_redis(url) == []
        Queue(url, Connection(url)).wake()
        assert server.client.llen(key("wakeups")) == 1


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("~* +@all -@scripting", "evalsha"),
        ("~other:* +@all", "key"),
        ("~* +@all -@blocking -exec -zcount", "BRPOP, ZCOUNT"),
        ("~* +@all -@dangerous -memory", "MEMORY"),
    ],
)
def test_what_an_acl_lacks_is_named(redis_server, rules, words):
    assert words in refusal(with_user(redis_server, *rules.split()))


def test_a_redis_that_cannot_save_is_not_taken_for_an_acl(tmp_path):
    (tmp_path / "dump.rdb").mkdir()
    with Redis(tmp_path, save="3600 1") as server:
        eventually(server.client.ping)
        server.client.bgsave()
        eventually(lambda: server.client.info()["rdb_last_bgsave_status"] == "err")
        assert "memory or disk" in refusal(server.url)


def test_a_cluster_is_refused_by_name(tmp_path):
    options = {"cluster-enabled": "yes", "cluster-port": free_port()}
    with Redis(tmp_path, **options) as server:
        eventually(server.client.ping)
        assert "cluster" in refusal(server.url)


def test_the_least_acl_serves_among_another_projects_variables(tmp_path, redis_server, monkeypatch):
    commands = " ".join([*_NEEDED.values(), "EVALSHA SCRIPT|LOAD SELECT MEMORY|STATS"])
    rules = [f"+{name}" for name in commands.split()]
    url = with_user(redis_server, "~halfspace:*", *rules).removesuffix("/0") + "?db=2"
    for name in ("BROKER_URL", "BROKER_WRITE_URL", "BROKER_READ_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", redis_server.url)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "shop.settings")
    with Service(tmp_path, workers=1, redis_url=url) as service:
        api = service.api
        dataset = api.upload(XOR)
        model = api.train(dataset, name="xor")
        assert api.predict("xor", [[0, 1]])["model"] == model["id"]
        for path in ("/readyz", "/metrics", "/", "/names/xor", "/models/xor/drift", "/jobs"):
            assert api.get(path).status_code == 200
        for path in (f"/datasets/{dataset}", "/names/xor", f"/models/{model['id']}"):
            expect(204, api.delete(path))
        assert [*redis_server.client.info("keyspace")] == ["db2"]
        denied = {entry["object"].partition("|")[0] for entry in redis_server.client.acl_log()}
        assert denied <= {"info", "client", "publish"}
        assert "forbids INFO" in service.output() and "will poll" in service.output()

        redis_server.client.config_set("maxmemory", 1)
        assert refused(507, api.post("/datasets", content=XOR)) == "store_full"
        redis_server.client.config_set("maxmemory", 0)
        redis_server.client.execute_command("ACL", "SETUSER", "app", "-HSET")
        assert refused(503, api.get("/readyz"), "HSET") == "redis_refused"
        assert refused(503, api.post("/datasets", content=XOR), "ACL") == "redis_refused"
    assert "Traceback" not in service.output()


def test_a_failover_loses_no_fit_and_leaves_no_connection_behind(tmp_path, sockets):
    with ExitStack() as stack:
        old, new = (
            stack.enter_context(
                Redis(
                    tmp_path / name,
                    unixsocket=sockets / name,
                    masterauth=Redis.PASSWORD,
                    **{"repl-diskless-sync-delay": 0},
                )
            )
            for name in ("old", "new")
        )

        def follow(replica, primary):
            eventually(lambda: replica.client.ping() and primary.client.ping())
            replica.client.replicaof("127.0.0.1", primary.client.config_get("port")["port"])

        follow(new, old)
        (address := sockets / "primary").symlink_to(sockets / "old")  # As a name in DNS would.
        url = f"unix://{address}?password={Redis.PASSWORD}"
        service = stack.enter_context(Service(tmp_path, workers=1, redis_url=url))
        api = service.api
        dataset = api.upload(XOR)
        first = api.train(dataset, name="xor")
        assert api.predict("xor", [[0, 1]])["model"] == first["id"]
        job = api.submit(dataset, name="xor", **slow(3))
        api.await_training(job)
        eventually(lambda: new.client.hget(key("job", job), "status") == b"running")

        old.client.replicaof("127.0.0.1", free_port())  # It never hears from the new one.
        new.client.replicaof("NO", "ONE")
        assert refused(503, api.post("/datasets", content=XOR)) == "store_unavailable"
        assert refused(503, api.get("/readyz"), "replica") == "store_unavailable"
        assert api.predict("xor", [[0, 1]])["model"] == first["id"]
        # The fit ends meanwhile, and the replica refuses the first write of its model.
        eventually(lambda: old.client.info("commandstats")["cmdstat_hset"]["rejected_calls"] > 1)
        address.unlink()
        address.symlink_to(sockets / "new")

        ended = api.finish(job)
        assert (ended["status"], ended["attempts"]) == ("succeeded", 1)
        assert api.predict("xor", [[0, 1]])["model"] == ended["model"]
        assert api.train(dataset, name="xor")["id"] == api.predict("xor", [[0, 1]])["model"]
    assert "Traceback" not in service.output()

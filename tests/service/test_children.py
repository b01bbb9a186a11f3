"""The API's child processes: their limits, their queues, and clients that hang up."""

import gzip
import io
import lzma
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import xlsxwriter
from werkzeug.datastructures import MultiDict
from werkzeug.test import EnvironBuilder

from service.http.problems import ApiError
from service.http.uploads import Upload, Uploads
from service.processes.allowance import Allowance, for_upload
from service.processes.pool import ProcessPool, make_forker
from service.settings import GIB, MIB, Settings
from store.errors import StoreError
from store.memory import MemoryBudget
from store.quota import Quota
from tests.harness import Client, Service, eventually, refused, running
from tests.tables import XOR
from tests.tasks import await_file, hold, spin

PACKED = gzip.compress(XOR.encode())
ROOMY = Allowance(400 * MIB, 600, "HALFSPACE_MAX_READ_SECONDS")


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("pool")
    return Settings(redis_url="unix:///unused", scratch=scratch, memory_bytes=600 * MIB)


@pytest.fixture(scope="module")
def pool(settings):
    return ProcessPool(settings, make_forker(settings), 1)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    with Service(folder, workers=1, max_read_memory_bytes=40 * MIB) as service:
        yield service


@pytest.mark.parametrize(
    ("memory", "setting"), [(200 * MIB, "MAX_READ_MEMORY_BYTES"), (GIB, "MEMORY_BYTES")]
)
def test_a_child_that_outgrows_its_allowance_or_the_budget_is_refused(pool, memory, setting):
    with pytest.raises(ApiError, match=f"413, 'memory_limit'.*HALFSPACE_{setting}"):
        pool.run(hold, 2 * GIB, allowance=ROOMY._replace(memory_bytes=memory))


def test_a_child_is_ended_at_its_deadline(pool):
    with pytest.raises(ApiError, match=r"413, 'time_limit'.*HALFSPACE_MAX_READ_SECONDS"):
        pool.run(spin, allowance=ROOMY._replace(seconds=0.2))


def test_a_child_is_kept_unless_it_stays_large(pool):
    first = pool.run(hold, MIB)
    assert pool.run(hold, 200 * MIB) == first
    assert pool.run(hold, 200 * MIB, True) == first
    assert pool.run(hold, MIB) != first


def test_a_child_is_paused_until_a_job_gives_up_the_memory_that_it_needs(settings, pool):
    child = psutil.Process(pool.run(hold, MIB))
    with ThreadPoolExecutor() as threads:
        with MemoryBudget(settings.scratch, settings.memory_bytes).share("job") as job:
            assert job.try_grow(500 * MIB)
            result = threads.submit(pool.run, hold, 200 * MIB, allowance=ROOMY)
            eventually(lambda: child.status() == psutil.STATUS_STOPPED)
            assert not result.done()
        assert result.result() == child.pid


def test_quick_work_and_other_tasks_do_not_queue_behind_long_work(pool, tmp_path):
    started, release, long = tmp_path / "started", tmp_path / "release", ROOMY._replace(quick=False)
    with ThreadPoolExecutor() as threads:
        blocker = threads.submit(pool.run, await_file, started, release, allowance=long)
        eventually(started.exists)
        pool.run(await_file, started, started, allowance=ROOMY)
        pool.run(hold, MIB, allowance=long)
        assert not blocker.done()
        release.touch()


@pytest.mark.parametrize(
    ("start", "size", "options", "memory"),
    [
        (b"a,b\n1,2\n", 100_000, {}, None),
        (b'{"a":1}\n{"b":2}\n', 1000, {}, None),
        (b'{"a":1}\n{"b":2}\n', 100_000, {}, 768 * MIB),
        (b"@relation r\n@attribute a numeric\n", 100_000, {}, 768 * MIB),
        (b"a,b\n1,2\n", 100_000, {"format": "jsonl"}, 768 * MIB),
        (PACKED, 100, {}, 768 * MIB),
        (b"a,b\n1,2\n", 10 * GIB, {}, 2 * GIB),
        (b'{"a":1}\n{"b":2}\n', 10 * GIB, {}, 2 * GIB),
        (b'[{"a":1},\n{"b":2},\n', GIB, {}, 20 * GIB),
        (gzip.compress(b'[{"a":1},\n{"b":2},\n'), 10 * MIB, {}, 4000 * MIB),
        (b"PK\x03\x04", 20 * MIB, {}, 4000 * MIB),
        (lzma.compress(b"[]"), 10 * MIB, {}, 4000 * MIB),
    ],
    ids=range(12),
)
def test_an_allowance_follows_the_format_and_the_size(tmp_path, start, size, options, memory):
    with (path := tmp_path / "upload").open("wb") as file:
        file.write(start * (100_000 // len(start)))
        file.truncate(size)
    allowance = for_upload(Upload(path, None, None, MultiDict(options)), Settings())
    assert (allowance and allowance.memory_bytes) == memory
    assert allowance is None or allowance.seconds >= size / MIB


def test_a_file_that_needs_more_memory_than_it_may_have_is_refused_by_the_limits_name(capped):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, text = book.add_worksheet(), "word " * 6000
        for row in range(3000):
            sheet.write_row(row, 0, [text, row % 2])
    response = capped.api.post("/datasets", content=file.getvalue())
    assert refused(413, response, "HALFSPACE_MAX_READ_MEMORY_BYTES") == "memory_limit"
    assert capped.shares("request") == {}
    capped.api.upload(PACKED)


def request(body, more=""):
    head = (
        f"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n{more}\r\n"
    )
    return head.encode() + body


@pytest.mark.parametrize("keyed", [False, True])
def test_an_abandoned_upload_is_stored_only_if_it_has_an_idempotency_key(capped, keyed):
    def count():
        with Client(capped.url) as api:
            return len(api.read("/datasets")["items"])

    before, idle = count(), eventually(capped.pool)
    frozen = [idle[0].parent(), *idle]
    for process in frozen:
        process.suspend()
    with socket.create_connection(("127.0.0.1", capped.port)) as connection:
        connection.sendall(request(PACKED, more="Idempotency-Key: again\r\n" * keyed))
        eventually(lambda: capped.shares("request"))
    eventually(lambda: keyed or not all(map(running, idle)))
    for process in filter(running, frozen):
        process.resume()
    eventually(lambda: not list(capped.scratch.glob("*/upload")))
    assert count() == before + keyed


def test_pipelined_uploads_and_one_that_does_not_wait_to_continue_are_not_taken_for_gone(capped):
    last = request(PACKED, more="Expect: 100-continue\r\nConnection: close\r\n")
    with socket.create_connection(("127.0.0.1", capped.port), 60) as connection:
        connection.sendall(request(PACKED) * 2 + last)
        assert connection.makefile().read().count("HTTP/1.1 201") == 3


def test_a_body_with_no_length_stops_where_the_disk_would_be_too_full(tmp_path):
    class Shrinking(Quota):
        def require_disk(self, folder, size):
            used = sum(file.stat().st_size for file in folder.iterdir())
            Quota(1, None, 1 << 60 if used > MIB else 0).require_disk(folder, size)

    form = {"file": (io.BytesIO(bytes(40 * MIB)), "zeros")}
    environ = EnvironBuilder("/datasets", method="POST", data=form).get_environ()
    environ["HTTP_TRANSFER_ENCODING"] = "chunked"
    uploads = Uploads(Settings(scratch=tmp_path), Shrinking(1))
    with pytest.raises(StoreError, match="MIN_FREE_DISK_BYTES"), uploads.receive(environ):
        pass
    assert list(tmp_path.iterdir()) == []

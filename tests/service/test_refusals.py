"""A refusal reaches a client that is still sending, directly and through the manual's nginx."""

import http.client
import ssl
from contextlib import closing

from tests.harness import Nginx, free_port

BODY = b"x" * 5_000_000
EARLY = {"/datasets?nope=1": 422, "/predict?model=nobody": 404, "/nowhere": 404}


def statuses(connect):
    """http.client sends the whole body before it reads, and fails on a broken pipe."""

    def status(path):
        with closing(connect()) as connection:
            connection.request("POST", path, BODY)
            return connection.getresponse().status

    return {path: {status(path) for _ in range(8)} for path in EARLY}


def test_directly(service):
    found = statuses(lambda: http.client.HTTPConnection("127.0.0.1", service.port))
    assert found == {path: {status} for path, status in EARLY.items()}


def test_through_nginx(service, tmp_path):
    with Nginx(tmp_path, port := free_port(), service.port) as nginx:
        trust = ssl.create_default_context(cafile=nginx.certificate)
        found = statuses(lambda: http.client.HTTPSConnection("localhost", port, context=trust))
    assert found == {path: {status} for path, status in EARLY.items()}

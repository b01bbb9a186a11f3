"""Make a large reply in a child process, where it neither holds the GIL nor fills the API."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from service.backend import Backend
from service.http import scratch
from service.http.clients import Client
from service.http.replies import Environ, Reply
from service.http.spooling import Spool, opened

# A body that takes longer to parse than a small prediction can wait.
LARGE_BODY_BYTES = 2 << 20


def in_child(
    backend: Backend, environ: Environ, task: Callable[..., Any], *arguments: Any
) -> Reply:
    """`task(backend, spool, *arguments)`."""
    with scratch.folder(backend.settings.scratch) as folder:
        return opened(
            backend.readers.run(_spooled, folder, task, arguments, client=Client(environ))
        )


def _spooled(backend: Backend, folder: Path, task: Callable[..., Reply], arguments: Any) -> Reply:
    spool = Spool(folder, backend.quota)
    reply = task(backend, spool, *arguments)
    if isinstance(reply.body, bytes) and len(reply.body) > LARGE_BODY_BYTES:
        return reply._replace(body=spool.finish([reply.body]))
    return reply

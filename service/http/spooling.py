"""Large replies wait on disk: a child process writes one, and the API sends it as it is taken."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from werkzeug.wsgi import FileWrapper

from service.http.replies import Reply
from store.quota import Quota

_CHUNK = 1 << 20
# The server sends many chunks before it turns to another connection, so they must be small.
_SENT_CHUNK = 1 << 16


class Spool:
    """A reply's body, in a scratch folder. A short one never leaves memory."""

    def __init__(self, folder: Path, quota: Quota) -> None:
        self._path, self._quota = folder / "reply", quota
        self._pending = bytearray()

    def side_file(self) -> IO[bytes]:
        """For text that `move` will add later."""
        return tempfile.SpooledTemporaryFile(_CHUNK, dir=str(self._path.parent))

    def write(self, data: bytes, side_file: IO[bytes] | None = None) -> None:
        if side_file:
            self._require_disk(len(data))
            side_file.write(data)
            return
        self._pending += data
        if len(self._pending) >= _CHUNK:
            self._flush()

    def move(self, side_file: IO[bytes]) -> None:
        with side_file:
            side_file.seek(0)
            while data := side_file.read(_CHUNK):
                self.write(data)

    def finish(self, last: Iterable[bytes] = ()) -> bytes | Path:
        for data in last:
            self.write(data)
        if not self._path.exists():
            return bytes(self._pending)
        self._flush()
        return self._path

    def _flush(self) -> None:
        self._require_disk(len(self._pending))
        with self._path.open("ab") as file:
            file.write(self._pending)
        self._pending.clear()

    def _require_disk(self, size: int) -> None:
        self._quota.require_disk(self._path.parent, size)


def opened(reply: Reply) -> Reply:
    """With any file of its body open, so that its folder can be removed."""
    if not isinstance(reply.body, Path):
        return reply
    length = "Content-Length", str(reply.body.stat().st_size)
    body = FileWrapper(reply.body.open("rb"), _SENT_CHUNK)
    return reply._replace(headers=[*reply.headers, length], body=body)

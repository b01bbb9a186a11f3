"""Object stores: a folder, or a bucket in S3, GCS or Azure. An object's path is GROUP/NAME."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import obstore.store
from obstore import exceptions

from store.chunks import Bytes
from store.errors import StoreError

_SCHEMES = ("s3", "gs", "az")


class Folder:
    """Not obstore's own, which does not fsync."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, group: str, name: str, data: Bytes) -> None:
        if not self.root.exists():
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            fsync(self.root.parent)
        (self.root / group).mkdir(exist_ok=True)
        with (self.root / group / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def sync(self, group: str) -> None:
        """Make the names of the group's objects as durable as their contents."""
        fsync(self.root / group)
        fsync(self.root)

    def get(self, group: str, name: str) -> memoryview | None:
        # Not mmap: each map would hold a descriptor, and a bad sector would be a SIGBUS.
        with suppress(FileNotFoundError):
            return memoryview((self.root / group / name).read_bytes())
        return None

    def names(self, group: str) -> list[str]:
        with suppress(FileNotFoundError):
            return [path.name for path in (self.root / group).iterdir()]
        return []

    def erase(self, group: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.root / group)
            fsync(self.root)

    @contextmanager
    def lock(self, how: int) -> Iterator[None]:
        handle = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(handle, how)
            yield
        finally:
            os.close(handle)


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def _client(self) -> Any:
        """Made on first use, since its threads would not survive a fork."""
        # No `client_options`: they would replace those from variables, such as AWS_ALLOW_HTTP.
        return obstore.store.from_url(
            self._url, retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
        )

    def put(self, group: str, name: str, data: Bytes) -> None:
        with _named_errors():  # A multipart upload that is killed leaves pieces that no list shows.
            self._client.put(f"{group}/{name}", data, use_multipart=False)

    def sync(self, group: str) -> None:
        """An object is durable once it is put."""

    def get(self, group: str, name: str) -> memoryview | None:
        with _named_errors(), suppress(FileNotFoundError, exceptions.NotFoundError):
            return memoryview(self._client.get(f"{group}/{name}").bytes())
        return None

    def names(self, group: str) -> list[str]:
        with _named_errors():
            return [each["path"].rpartition("/")[2] for each in self._client.list(group).collect()]

    def erase(self, group: str) -> None:
        if paths := [f"{group}/{name}" for name in self.names(group)]:
            with _named_errors(), suppress(FileNotFoundError, exceptions.NotFoundError):
                self._client.delete(paths)


ObjectStore = Folder | Bucket


def open_object_store(location: str) -> ObjectStore:
    if "://" not in location:
        return Folder(Path(location).absolute())
    with suppress(ValueError):
        url = urlsplit(location)
        if url.scheme == "file" and not url.netloc:
            return Folder(Path(unquote(url.path)))
        if url.scheme in _SCHEMES and re.fullmatch(r"[\w.-]+", url.netloc) and not url.query:
            return Bucket(location)
    raise StoreError(
        "invalid_object_store",
        "HALFSPACE_OBJECT_STORE must be a folder, or a URL such as s3://BUCKET/PREFIX, with gs:// "
        "or az:// alike. Credentials go in the provider's own variables.",
    )


def fsync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def _named_errors() -> Iterator[None]:
    """The library's messages quote requests and replies, and so may quote credentials."""
    try:
        yield
    except (exceptions.BaseError, OSError, ValueError) as error:
        status = re.search(r"status code: (\d{3})", str(error))
        cause = f"HTTP {status[1]}" if status else type(error).__name__
        if status:
            passing = status[1] in ("408", "429") or status[1].startswith("5")
        else:
            passing = isinstance(error, exceptions.GenericError)
        if passing:
            detail = f"The object store is out of reach ({cause}). Try again shortly."
            raise StoreError("object_store_unavailable", detail) from None
        raise StoreError(
            "object_store_refused",
            f"The object store refused the request ({cause}). Check HALFSPACE_OBJECT_STORE, "
            "that its bucket exists, and the credentials.",
        ) from None

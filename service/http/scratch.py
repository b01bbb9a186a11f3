"""Private temporary folders, which are cleared away even when their process is killed.

A folder is in use while it is locked. A process id would not tell: a restarted container reuses
the same ids.
"""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "halfspace-tmp-"


@contextmanager
def folder(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    new = Path(tempfile.mkdtemp(dir=root))  # Named only once locked, or it would look abandoned.
    with _locked(new, fcntl.LOCK_SH):
        path = new.rename(root / (_PREFIX + secrets.token_hex(8)))
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)


def remove_abandoned(root: Path) -> None:
    for path in root.glob(_PREFIX + "*"):
        with suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(path)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)

"""Private temporary folders, which do not outlive their process even when it is killed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil


@contextmanager
def folder(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"halfspace-scratch-{os.getpid()}-", dir=root) as path:
        yield Path(path)


def remove_abandoned(root: Path) -> None:
    for path in root.glob("halfspace-scratch-*"):
        owner = re.match(r"halfspace-scratch-(\d+)-", path.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            shutil.rmtree(path, ignore_errors=True)

"""The files of a private Redis's append-only log: repairing, copying and keeping room for them."""

import ctypes
import mmap
import os
import re
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from store.log import RESERVE_BYTES
from store.objects import fsync

FOLDER = "appendonlydir"

_MANIFEST = "appendonly.aof.manifest"
_LISTED = re.compile(r"^file (\S+) seq \d+ type [bi]\b", re.MULTILINE)
_MULTI, _EXEC = b"*1\r\n$5\r\nMULTI\r\n", b"*1\r\n$4\r\nEXEC\r\n"
_HEADER = re.compile(rb"[*$](\d+)\r\n")
_CUT_HEADER = re.compile(rb"([*$](\d+\r?)?)?\Z")
_FALLOC_FL_KEEP_SIZE = 1


def exists(data: Path) -> bool:
    return (data / FOLDER / _MANIFEST).exists()


def repair(data: Path) -> None:
    """Undo what a crash left. Redis must not be running."""
    for temporary in data.glob("temp-rewriteaof-*.aof"):
        temporary.unlink()
    # Redis drops a last command that was cut short, but keeps the transaction that it was in. The
    # next EXEC to be appended then commits that half, at the restart after this one.
    if (path := _open_file(data)) and (size := path.stat().st_size):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as log:
            whole = _whole_length(log)
        if whole < size:
            os.truncate(path, whole)
            fsync(path)


def _whole_length(log: mmap.mmap) -> int:
    """Up to the end of the last whole transaction or lone command.

    Damage that is not a cut is left for Redis to report, since acknowledged writes may follow it.
    """
    at = whole = max(0, log.rfind(_EXEC))
    in_transaction = False
    with suppress(ValueError):
        while (end := _command_end(log, at)) is not None:
            if end - at <= len(_MULTI) and log[at:end] in (_MULTI, _EXEC):
                in_transaction = log[at:end] == _MULTI
            at = end
            whole = whole if in_transaction else end
        return whole
    return len(log)


def _command_end(log: mmap.mmap, at: int) -> int | None:
    """None when the log ends first. A command is `*COUNT`, then `$LENGTH` and each argument."""
    arguments = None
    while arguments != 0:
        if not (header := _HEADER.match(log, at)):
            if _CUT_HEADER.match(log, at):
                return None
            raise ValueError
        at = header.end()
        if arguments is None:
            arguments = int(header[1])
        else:
            at, arguments = at + int(header[1]) + 2, arguments - 1
    return at if at <= len(log) else None


def copy(data: Path, target: Path) -> None:
    """The log as it was at one moment, whatever Redis is doing.

    Its files only grow, and one that is open stays readable when a rewrite deletes it.
    """
    manifest = data / FOLDER / _MANIFEST
    (target / FOLDER).mkdir()
    while True:
        listing = manifest.read_text()
        with ExitStack() as stack:
            try:
                files = {
                    name: stack.enter_context((data / FOLDER / name).open("rb"))
                    for name in _LISTED.findall(listing)
                }
            except FileNotFoundError:
                if manifest.read_text() == listing:
                    raise
                continue
            for name, file in files.items():
                with (target / FOLDER / name).open("wb") as copied:
                    shutil.copyfileobj(file, copied)
        (target / FOLDER / _MANIFEST).write_text(listing)
        return


def reserve(data: Path, spare_bytes: int) -> None:
    """Keep disk space allocated past the log's end, but not the disk's last `spare_bytes`.

    Redis exits when it cannot append. No other program can take this space, so on a full disk it
    goes on answering, and can still record a delete.
    """
    with suppress(FileNotFoundError):  # A rewrite has just ended.
        if sys.platform == "linux" and (path := _open_file(data)):
            status = path.stat()
            held = max(0, status.st_blocks * 512 - status.st_size)
            wanted = min(RESERVE_BYTES, held + shutil.disk_usage(data).free - spare_bytes)
            if held < 0.9 * wanted:
                span = map(ctypes.c_int64, (status.st_size, wanted))
                with path.open("r+b") as file:  # `os.posix_fallocate` would lengthen the file.
                    ctypes.CDLL(None).fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, *span)


def release(data: Path) -> None:
    """Give back what `reserve` took. Redis must not be running."""
    if path := _open_file(data):
        os.truncate(path, path.stat().st_size)


def _open_file(data: Path) -> Path | None:
    """The file that Redis appends to."""
    names = _LISTED.findall((data / FOLDER / _MANIFEST).read_text()) if exists(data) else []
    last = data / FOLDER / names[-1] if names else None
    return last if last and last.name.endswith(".incr.aof") and last.exists() else None

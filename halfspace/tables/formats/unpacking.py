"""From a compressed file or an archive to the file within it, inside the limits on size."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tarfile import TarError
from typing import Any, NamedTuple
from zipfile import BadZipFile

from halfspace.errors import HalfspaceError
from halfspace.tables.formats.archives import is_document, tar_member, zip_member
from halfspace.tables.formats.decoding import read_start
from halfspace.tables.formats.xz import XzReader
from halfspace.tables.source import ReadContext

_CHUNK = 1 << 20
_START_BYTES = 512
_MOST_LAYERS = 3  # as in a gzipped table in a tar.gz
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile)


class Packing(NamedTuple):
    name: str
    signature: bytes  # a pattern
    # Gives a stream of the file within, and that file's name if this is an archive.
    open: Callable[[Path, ReadContext, list[str]], AbstractContextManager[tuple[Any, str | None]]]


class Unpacked(NamedTuple):
    path: Path
    read_as: dict[str, str]
    notes: list[str]


@contextmanager
def _stream(codec: Any, path: Path, *_: object) -> Iterator[tuple[Any, None]]:
    with path.open("rb") as file, codec.open(file) as stream:
        yield stream, None
        if file.read(1):  # bz2 stops in silence at a later stream that is damaged.
            raise EOFError


@contextmanager
def _xz_stream(path: Path, *_: object) -> Iterator[tuple[XzReader, None]]:
    with path.open("rb") as file:
        yield XzReader(file), None


_PACKINGS = (
    Packing("gzip", rb"\x1f\x8b", partial(_stream, gzip)),
    Packing("bzip2", rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", partial(_stream, bz2)),
    Packing("xz", rb"\xfd7zXZ\0", _xz_stream),
    # The second is a skippable frame, with which pzstd starts a file.
    Packing("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", partial(_stream, zstd)),
    Packing("zip", rb"PK\x03\x04|PK\x05\x06", zip_member),
    Packing("tar", rb"(?s).{257}ustar(?:\x0000|  \0)", tar_member),
)


def packing_of(start: bytes) -> Packing | None:
    return next((each for each in _PACKINGS if re.match(each.signature, start)), None)


def unpack(path: Path, context: ReadContext) -> Unpacked:
    """The file itself if it is not packed, and else a copy of its contents beside it."""
    layers, read_as, notes = list[str](), dict[str, str](), list[str]()
    while packing := packing_of(read_start(path, _START_BYTES)):
        if packing.name == "zip" and is_document(path):
            break
        if len(layers) == _MOST_LAYERS or ("member" in read_as and packing.name in ("zip", "tar")):
            detail = f"The file is packed as {packing.name} within {layers[-1]}. Unpack it first."
            raise HalfspaceError("unknown_format", detail)
        target = path.with_name(path.name + ".unpacked")
        with _naming_damage(packing), packing.open(path, context, notes) as (stream, member):
            _copy(stream, target, context)
        path, layers = target, [*layers, packing.name]
        read_as |= {"compression": ", ".join(layers)} | ({"member": member} if member else {})
    return Unpacked(path, read_as, notes)


def _copy(stream: Any, target: Path, context: ReadContext) -> None:
    with target.open("wb") as plain:
        while chunk := stream.read(_CHUNK):
            context.check_size(plain.tell() + len(chunk))
            context.require_disk(len(chunk))
            plain.write(chunk)


@contextmanager
def _naming_damage(packing: Packing) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, TarError):
        raise HalfspaceError(
            "unreadable_file",
            f"The {packing.name} file is damaged or cut short. With curl, use --data-binary or -F.",
        ) from None

"""An xz file may have null bytes after each of its streams, which `lzma.open` cannot pass."""

import lzma
from typing import BinaryIO

_PACKED_BYTES = 1 << 16


class XzReader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end of the file."""
        while True:
            packed = b""
            if self._stream.eof:
                if not (packed := self._after_padding()):
                    return b""
                self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            elif self._stream.needs_input and not (packed := self._file.read(_PACKED_BYTES)):
                raise EOFError
            if data := self._stream.decompress(packed, size):
                return data

    def _after_padding(self) -> bytes:
        start = self._stream.unused_data.lstrip(b"\0")
        while not start and (packed := self._file.read(_PACKED_BYTES)):
            start = packed.lstrip(b"\0")
        return start

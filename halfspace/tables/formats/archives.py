"""Find the one table among the files of a zip or tar archive."""

import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from halfspace.errors import HalfspaceError, listing, quote, suggestion
from halfspace.tables.formats.foreign import password_protected
from halfspace.tables.source import ReadContext, no_rows
from halfspace.tables.values.spelling import Spellings

# What file managers and office programs leave behind.
_LITTER = re.compile(
    r"(?:^|/)(?:__MACOSX/|\._|\.DS_Store$|~\$|Thumbs\.db$|desktop\.ini$)", re.IGNORECASE
)
_HIDDEN = re.compile(r"(?:^|/)\.[^./]")
_NO_TABLE = re.compile(
    r"(?:^|/)(?:read.?me|licen[cs]e|copying|citation|index)(?:\.txt)?$"
    r"|\.(?:md|rst|names|info|pdf|docx?|rtf|html?|xml|ya?ml|png|jpe?g|gif|svg|py|r|ipynb)$",
    re.IGNORECASE,
)
_DOCUMENT_PARTS = {"[content_types].xml", "xl/workbook.xml", "meta-inf/manifest.xml"}
_MOST_TAR_ENTRIES = 10_000
_ENCRYPTED = 1  # among a zip entry's flags


def is_document(path: Path) -> bool:
    """Whether a zip file is a workbook or the like, which its format reads as it is."""
    try:
        with zipfile.ZipFile(path) as archive:
            return not _DOCUMENT_PARTS.isdisjoint(map(str.lower, archive.namelist()))
    except zipfile.BadZipFile:
        return False


def check_entry(entry: zipfile.ZipInfo) -> None:
    """Refuse what zipfile cannot unpack a little at a time."""
    if entry.flag_bits & _ENCRYPTED:
        raise password_protected("zip archive")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise HalfspaceError(
            "unknown_format",
            f"In the zip archive, {quote(entry.filename)} is packed by a method other than "
            "Deflate. Unpack it, and send it plain or gzipped.",
        )


@contextmanager
def zip_member(
    path: Path, context: ReadContext, notes: list[str]
) -> Iterator[tuple[IO[bytes], str]]:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if entry.file_size]
        entry = entries[_choose([each.filename for each in entries], context, notes)]
        check_entry(entry)
        context.check_size(entry.file_size)
        with archive.open(entry) as stream:
            yield stream, entry.filename


@contextmanager
def tar_member(
    path: Path, context: ReadContext, notes: list[str]
) -> Iterator[tuple[IO[bytes] | None, str]]:
    with tarfile.open(path, "r:") as archive:
        entries = [*islice(archive, _MOST_TAR_ENTRIES + 1)]
        if len(entries) > _MOST_TAR_ENTRIES:
            detail = f"The archive has over {_MOST_TAR_ENTRIES:,} files. Send the table alone."
            raise HalfspaceError("several_tables", detail)
        entries = [entry for entry in entries if entry.isfile() and entry.size]
        entry = entries[_choose([each.name for each in entries], context, notes)]
        yield archive.extractfile(entry), entry.name


def _choose(names: Sequence[str], context: ReadContext, notes: list[str]) -> int:
    """The place of the file that the options name, or else of the only one that may be a table."""
    files = {name: place for place, name in enumerate(names)}
    kept = [name for name in files if not _LITTER.search(name)]
    visible = [name for name in kept if not _HIDDEN.search(name)]
    if files and (wanted := context.options.member) is not None:
        return files[_named(wanted, [*files], visible)]
    if not kept:
        raise no_rows(" The archive is empty.")
    # Hidden files are a last resort, and those in hidden folders come before such as .gitignore.
    undotted = [name for name in kept if not PurePosixPath(name).name.startswith(".")]
    tables = _may_be_tables(visible) or _may_be_tables(undotted) or visible or kept
    if len(tables) > 1:
        detail = f"The archive holds {listing(tables)}. Name the one to read with ?member=."
        raise HalfspaceError("several_tables", detail)
    if others := [name for name in visible if name != tables[0]]:
        notes.append(f"Read {quote(tables[0])} from the archive, and not {listing(others, 3)}.")
    return files[tables[0]]


def _may_be_tables(names: list[str]) -> list[str]:
    return [name for name in names if not _NO_TABLE.search(name)]


def _named(wanted: str, names: list[str], visible: list[str]) -> str:
    """By its path, or without its folders where only one file is so named."""
    if (place := Spellings(names).find(wanted)) is not None:
        return names[place]
    found = [name for name in names if PurePosixPath(name).name == wanted]
    found = [name for name in visible if PurePosixPath(name).name == wanted] or found
    if len(found) != 1:
        hint = suggestion(wanted, found or visible or names)
        raise HalfspaceError("unknown_member", f"The archive has no file {quote(wanted)}. {hint}")
    return found[0]
